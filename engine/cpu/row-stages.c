#include "engine/cpu/row-stages.h"

#include "engine/cpu/average.h"

gsize
spec_cpu_row_scratch_floats (const SpecPlan *plan, const SpecStage *first, guint index)
{
  gsize floats = 0;
  for (const SpecStage *stage = first; stage + 1 < spec_plan_stages_end (plan); stage++)
    if ((stage - plan->stages) % 2 == index)
      floats = MAX (floats, spec_shape_values (&stage->output));
  return floats;
}

/* The widest kernel that knows the kind does the work. */
static SpecCpuRowFunc
find_row_func (SpecCpuKernelFamily kernels, SpecStageKind kind)
{
  while (!kernels[0]->row_funcs[kind])
    kernels++;
  return kernels[0]->row_funcs[kind];
}

const float *
spec_cpu_run_row_stages (SpecCpuKernelFamily kernels, const SpecPlan *plan, const SpecStage *first,
    const SpecStage *end, const float *row, const SpecRowScratch *scratch, float *output)
{
  for (const SpecStage *stage = first; stage < end; stage++) {
    float *next =
        output && stage + 1 == end ? output : spec_cpu_stage_output (plan, stage, scratch);
    find_row_func (kernels, stage->kind) (stage, row, next);
    row = next;
  }
  return row;
}

void
spec_cpu_finish_average (SpecCpuKernelFamily kernels, const SpecPlan *plan, const SpecStage *end,
    gdouble *totals, guint64 frames, const SpecRowScratch *scratch, float *output)
{
  const SpecStage *stage = plan->average;
  float *row = stage + 1 == end ? output : spec_cpu_stage_output (plan, stage, scratch);
  spec_average_finish (
      stage->average.takes_maximum, totals, spec_shape_values (&stage->input), frames, row);
  spec_cpu_run_row_stages (kernels, plan, stage + 1, end, row, scratch, output);
}
