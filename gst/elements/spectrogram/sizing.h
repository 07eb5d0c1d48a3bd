/* How large batches are, and how many are held at once. */
#pragma once

#include "engine/backend/backend.h"
#include "gst/elements/spectrogram/options.h"

#define SPEC_MAX_SLOTS (SPEC_MAX_LANES + 2)

/* Input buffers from this size on are read where they lie, if the back end can. Below it, the
 * extra job for the seam costs more than the copy. */
#define SPEC_IN_PLACE_BYTES (1 << 20)

/* What upstream says of the stream. It tunes sizes only, so it may be wrong. */
typedef struct {
  gboolean live;
  GstClockTime duration;
} SpecStreamHints;

typedef struct {
  guint frames;
  guint lanes;
  guint slots;
  guint spare_outputs;  /* host blocks that downstream may hold, besides one for each lane */
  guint device_outputs; /* the most device blocks that are of use */
} SpecSizes;

extern const SpecSizes spec_smallest_sizes;

/* Leaves `reserved` bytes of the memory limit for the CPU back end. The smallest sizes must fit
 * beside them. */
void spec_sizes_choose (SpecSizes *sizes, const SpecPlan *plan, const SpecOptions *options,
    const SpecStreamHints *hints, gboolean on_gpu, guint64 reserved);

/* The host memory that these sizes take, without the back end's own. */
guint64 spec_sizes_host_bytes (const SpecSizes *sizes, const SpecPlan *plan);
