/* The resampling stage on the GPU. One launch writes a job's samples at the analysis rate to a
 * buffer of planar floats, and the method's kernels then cut their frames from that. */
#pragma once

#include "cuda/gpu-backend.h"

/* Chooses and loads a kernel, and builds its tables. `input` describes the plan's input. */
gboolean spec_gpu_resampler_prepare (SpecGpuBackend *backend, SpecSource input, GError **error);

/* Lists the buffer in `arena`, for jobs of up to `frames` frames. */
void spec_gpu_resampler_add_scratch (SpecGpuBackend *backend, SpecArena *arena, guint frames);

/* Launches the kernel, and points the samples of `gpu_job`'s segments at what it writes. */
SpecStatus spec_gpu_resample (SpecGpuBackend *backend, const SpecJob *job, SpecGpuJob *gpu_job);
