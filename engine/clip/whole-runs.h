/* Makes the clips of runs that lie whole in memory, on the host or on a GPU. */
#pragma once

#include "engine/backend/gpu.h"
#include "engine/run/executor.h"
#include "engine/run/pool.h"

typedef struct {
  const SpecClipFormat *format;
  SpecExecutor *executor;
  const SpecGpuClipper *clipper; /* only for device memory */

  /* A run's `output` has room for its clips. Where the clip is the whole run, `frames` may give it
   * more frames than the run has, which are zeros. */
  const SpecRun *runs;
  gsize count;

  const SpecOptions *options; /* for the threads and the memory limit */

  /* A room of the usual size stays here for the next call, since fresh pages are slow to fill. */
  SpecBlock **host_room;
} SpecClipWork;

/* The device memory that the work needs. */
gsize spec_clip_work_count_workspace (const SpecClipWork *work);

/* `caller` is NULL for host memory. */
gboolean spec_clip_work_do (
    const SpecClipWork *work, const SpecCallerStream *caller, GError **error);
