#include "engine/run/averager.h"

#include "engine/cpu/average.h"
#include "engine/cpu/row-stages.h"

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
spec_averager_add (SpecAverager *self, const float *frame, guint frames)
{
  const SpecAverageStage stage = self->plan->average->average;
  const gsize count = count_totals (self->plan);
  const gdouble weight = stage.takes_maximum ? 1 : frames;
  for (gsize i = 0; i < count; i++)
    self->totals[i] = spec_average_add (stage.takes_maximum, self->totals[i], frame[i] * weight);
  self->frames += frames;
  return self->frames == stage.frames;
}

void
spec_averager_finish (SpecAverager *self, float *output)
{
  const SpecPlan *plan = self->plan;
  g_autofree float *even = g_new (float, spec_cpu_row_scratch_floats (plan, plan->average, 0));
  g_autofree float *odd = g_new (float, spec_cpu_row_scratch_floats (plan, plan->average, 1));
  for (gsize channel = 0; channel < plan->output.channels; channel++)
    spec_cpu_finish_average (spec_cpu_kernel_family (0), plan, spec_plan_stages_end (plan),
        self->totals + channel * spec_shape_values (&plan->average->output), self->frames,
        &(SpecRowScratch){{even, odd}},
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
