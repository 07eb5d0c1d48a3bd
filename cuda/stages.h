/* Launches the kernels of one segment, one after another. Each reads what the last one wrote.
 *
 * A method launches its own kernels for the start of the plan. The row stages that are left run
 * from the table in stages.c. */
#pragma once

#include "cuda/gpu-backend.h"

/* How far a segment has come. */
typedef struct {
  SpecGpuBackend *backend;
  const SpecGpuJob *job;
  const SpecGpuSegment *segment;
  SpecStatus status;     /* once it is a failure, nothing more is launched */
  const SpecStage *next; /* the first stage that no kernel has completed */

  gsize scratch_offset; /* where the segment's part of each scratch buffer starts, in floats */
  guint turn;           /* the scratch buffer to write next */

  /* What the last kernel wrote. Each row holds the average of up to `span` frames. */
  const float *rows;
  guint width;
  guint span;
} SpecProgress;

/* Loads the kernels and builds the tables of the row stages from `first` on. */
gboolean spec_stages_prepare (SpecGpuBackend *backend, const SpecStage *first, GError **error);
gboolean spec_stages_load (SpecGpuBackend *backend, SpecGpuKernel kernel, GError **error);

/* How many kernels the row stages from `first` on may launch for one segment. `span` frames have
 * been averaged before them. */
guint spec_stages_count_launches (const SpecPlan *plan, const SpecStage *first, guint span);

/* Returns where a kernel writes its rows of `width`. First set `next` and `span` to what they will
 * be after that kernel. If a log comes next, the kernel takes it too, and `log` says how. */
float *spec_stages_advance (SpecProgress *progress, guint width, SpecLogArgs *log);

/* Launches a stage kernel. Its arguments start with their SpecTiling. */
void spec_stages_launch (SpecProgress *progress, SpecGpuKernel kernel, void *args);

/* Advances, fills in the kernel's input, output and log, and launches it. */
void spec_stages_run (SpecProgress *progress, SpecGpuKernel kernel, SpecRowArgs *args, guint width);

/* Runs all the stages that are left. */
SpecStatus spec_stages_finish (SpecProgress *progress);

SpecTiling spec_tiling (guint rows, guint columns);

/* The launch of a kernel whose arguments start with their SpecTiling. */
SpecLaunch spec_tiled_launch (SpecGpuKernel kernel, void *function, void *args);

SpecBins spec_bins (const SpecPlan *plan);

static inline SpecParts
spec_parts (guint frames, guint group, guint span)
{
  return (SpecParts){frames, group, span, spec_divide_up (group, span)};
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
