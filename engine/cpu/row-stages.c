/* Takes one row through a range of a plan's row stages, and finishes averages. */
#include "engine/cpu/state.h"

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

gsize
spec_cpu_count_frame_bytes (const SpecPlan *plan)
{
  const SpecStage *last = spec_plan_stages_end (plan) - 1;
  return last->kind == SPEC_STAGE_COHERENCE ? spec_shape_frame_bytes (&last->input) : 0;
}

gsize
spec_cpu_count_totals (const SpecPlan *plan)
{
  const SpecShape *shape = plan->average ? &plan->average->output : NULL;
  return shape ? (gsize) spec_shape_values (shape) * (plan->products ? shape->channels : 1) : 0;
}

static void
finish_row (SpecCpuKernelFamily kernels, const SpecPlan *plan, const SpecStage *end,
    gdouble *totals, gdouble weight, const SpecRowScratch *scratch, float *output)
{
  const SpecStage *stage = plan->average;
  float *row = stage + 1 == end ? output : spec_cpu_stage_output (plan, stage, scratch);
  const gsize count = spec_shape_values (&stage->input);
  const gdouble scale = stage->average.takes_maximum ? 1 : 1 / weight;
  for (gsize i = 0; i < count; i++)
    row[i] = (float) (totals[i] * scale);
  spec_average_reset (stage->average.takes_maximum, totals, count);
  spec_cpu_run_row_stages (kernels, plan, stage + 1, end, row, scratch, output);
}

void
spec_cpu_finish_average (SpecCpuKernelFamily kernels, const SpecPlan *plan, const SpecStage *end,
    gdouble *totals, gdouble weight, const SpecRowScratch *scratch, float *output)
{
  const gboolean takes_coherence = end[-1].kind == SPEC_STAGE_COHERENCE;
  const SpecStage *rows_end = end - takes_coherence;
  float *rows = takes_coherence ? scratch->frame : output;
  const gsize values = spec_shape_values (&plan->average->output);
  for (gsize row = 0; row * values < spec_cpu_count_totals (plan); row++)
    finish_row (kernels, plan, rows_end, totals + row * values, weight, scratch,
        rows + row * spec_shape_values (&rows_end[-1].output));
  if (takes_coherence)
    spec_cpu_take_coherence (rows_end, rows, output);
}

static gsize
count_totals (const SpecPlan *plan)
{
  return (gsize) plan->average->output.channels * spec_shape_values (&plan->average->output);
}

void
spec_averager_init (SpecAverager *self, const SpecPlan *plan)
{
  *self = (SpecAverager){.plan = plan};
  if (!plan->average)
    return;
  self->totals = g_new (gdouble, count_totals (plan));
  spec_average_reset (plan->average->average.takes_maximum, self->totals, count_totals (plan));
}

void
spec_averager_clear (SpecAverager *self)
{
  g_free (self->totals);
  *self = (SpecAverager){0};
}

gboolean
spec_averager_add (SpecAverager *self, const float *frame, guint frames, SpecTrim trim)
{
  const SpecAverageStage stage = self->plan->average->average;
  const gsize count = count_totals (self->plan);
  const gdouble weight = stage.takes_maximum ? 1 : spec_trim_weigh (trim, frames);
  for (gsize i = 0; i < count; i++)
    self->totals[i] = spec_average_add (stage.takes_maximum, self->totals[i], frame[i] * weight);
  self->weight = (self->frames ? self->weight : 0) + weight;
  self->frames += frames;
  return self->frames == stage.frames;
}

void
spec_averager_finish (SpecAverager *self, float *output)
{
  const SpecPlan *plan = self->plan;
  g_autofree float *even = g_new (float, spec_cpu_row_scratch_floats (plan, plan->average, 0));
  g_autofree float *odd = g_new (float, spec_cpu_row_scratch_floats (plan, plan->average, 1));
  g_autofree float *frame = g_malloc (spec_cpu_count_frame_bytes (plan));
  for (gsize channel = 0; channel < (plan->products ? 1 : plan->output.channels); channel++)
    spec_cpu_finish_average (spec_cpu_kernel_family (0), plan, spec_plan_stages_end (plan),
        self->totals + channel * spec_shape_values (&plan->average->output), self->weight,
        &(SpecRowScratch){{even, odd}, frame},
        (float *) ((guint8 *) output + channel * spec_shape_channel_bytes (&plan->output)));
  self->frames = 0;
}

void
spec_averager_drop_group (SpecAverager *self)
{
  if (self->frames > 0)
    spec_average_reset (
        self->plan->average->average.takes_maximum, self->totals, count_totals (self->plan));
  self->frames = 0;
}
