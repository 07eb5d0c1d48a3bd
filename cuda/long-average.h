/* Merges the batches of a long average on the caller's CUDA stream, where nobody waits to merge
 * them on the host. Each batch's frame goes to `batch_average`, and is added to totals in float64.
 */
#pragma once

#include "cuda/gpu-backend.h"

/* These two do nothing for a back end that has no use for them. */
gboolean spec_long_average_prepare (SpecGpuBackend *self, GError **error);
void spec_long_average_add_workspace (SpecGpuBackend *self);

/* Where a partial job lies in its group of frames. */
typedef struct {
  guint64 frames_before;
  gboolean ends_group;
} SpecGroupPlace;

/* Follows the enqueueing of a partial job, which has this one segment. At the group's end, this
 * runs the stages after the average, and writes the segment's output. */
gboolean spec_long_average_merge (SpecBackend *backend, const SpecSegment *segment,
    SpecGroupPlace place, const SpecCallerStream *caller, GError **error);
