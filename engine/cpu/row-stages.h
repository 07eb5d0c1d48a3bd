/* Takes one row through a range of a plan's row stages. */
#pragma once

#include "engine/cpu/kernel.h"

/* Two rows that the stages write in turn. */
typedef struct {
  float *rows[2];
} SpecRowScratch;

/* The floats that row `index` of the scratch must hold for the stages from `first` on. */
gsize spec_cpu_row_scratch_floats (const SpecPlan *plan, const SpecStage *first, guint index);

/* The row of the scratch that a stage writes, unless it is the last. */
static inline float *
spec_cpu_stage_output (const SpecPlan *plan, const SpecStage *stage, const SpecRowScratch *scratch)
{
  return scratch->rows[(stage - plan->stages) % 2];
}

/* Runs the stages from `first` to before `end`, none of which is the average. The result goes to
 * `output`, or where that is NULL it may stay in the scratch. Returns the result. */
const float *spec_cpu_run_row_stages (SpecCpuKernelFamily kernels, const SpecPlan *plan,
    const SpecStage *first, const SpecStage *end, const float *row, const SpecRowScratch *scratch,
    float *output);

/* Finishes the average of `frames` frames of one channel from its totals, and resets them. Then
 * runs the stages that follow, up to `end`. */
void spec_cpu_finish_average (SpecCpuKernelFamily kernels, const SpecPlan *plan,
    const SpecStage *end, gdouble *totals, guint64 frames, const SpecRowScratch *scratch,
    float *output);
