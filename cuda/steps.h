/* A job's kernels, launched one after another. Each reads what the last one wrote. */
#pragma once

#include "cuda/gpu-backend.h"

typedef struct {
  SpecGpuBackend *backend;
  const SpecGpuJob *job;
  SpecStatus status; /* once it is a failure, nothing more is launched */
  guint turn;        /* the scratch buffer to write next */
  const float *rows;
  guint width;
} SpecSteps;

/* Loads the kernels and builds the table that spec_steps_finish () needs. */
gboolean spec_steps_prepare (SpecGpuBackend *backend, GError **error);
gboolean spec_steps_load (SpecGpuBackend *backend, SpecGpuKernel kernel, GError **error);

/* Where the next kernel writes its rows of `width`. The one that `ends_linear` also takes the log:
 * `log` says how. */
float *spec_steps_advance (SpecSteps *steps, guint width, gboolean ends_linear, SpecLogArgs *log);

/* Launches a step kernel. Its arguments start with their SpecTiling. */
void spec_steps_launch (SpecSteps *steps, SpecGpuKernel kernel, void *args);

/* Fills in a step's input, output and log, and launches it. */
void spec_steps_run (
    SpecSteps *steps, SpecGpuKernel kernel, SpecStepArgs *args, guint width, gboolean ends_linear);

/* The rest of the average, from parts of `span` frames, and the DCT. */
SpecStatus spec_steps_finish (SpecSteps *steps, guint span);

SpecTiling spec_tiling (guint rows, guint columns);
SpecBins spec_bins (const SpecPlan *plan);
SpecParts spec_parts (const SpecGpuJob *job, guint span);

static inline guint
spec_divide_up (guint count, guint unit)
{
  return (count + unit - 1) / unit;
}

/* The part that holds `frame`. */
static inline guint
spec_part_of (const SpecParts *parts, guint frame)
{
  return frame / parts->group * parts->per_group + frame % parts->group / parts->span;
}

static inline guint
spec_part_count (const SpecParts *parts)
{
  return spec_part_of (parts, parts->frames - 1) + 1;
}

/* Whether a whole window of little-endian samples goes to the FFT just as it is stored. */
gboolean spec_source_is_plain (const SpecSource *source, const SpecPlan *plan);
