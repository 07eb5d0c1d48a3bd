#include "gst/elements/spectrogram/averager.h"

#include <math.h>

static gsize
count_totals (const SpecPlan *plan)
{
  return (gsize) plan->output_channels * plan->linear_values;
}

void
spec_averager_init (SpecAverager *self, const SpecPlan *plan)
{
  *self = (SpecAverager){.plan = plan};
  if (plan->settings.average != 1)
    self->totals = g_new (gdouble, count_totals (plan));
}

void
spec_averager_clear (SpecAverager *self)
{
  g_clear_pointer (&self->totals, g_free);
}

gboolean
spec_averager_add (SpecAverager *self, const float *row, guint frames)
{
  const SpecSettings *settings = &self->plan->settings;
  const gsize count = count_totals (self->plan);
  gdouble *totals = self->totals;

  /* No power or magnitude is below zero, so that starts a maximum too. */
  if (self->frames == 0)
    memset (totals, 0, count * sizeof *totals);
  if (settings->average_mode == SPEC_AVERAGE_MEAN) {
    for (gsize i = 0; i < count; i++)
      totals[i] += (gdouble) row[i] * frames;
  } else {
    for (gsize i = 0; i < count; i++)
      if (row[i] > totals[i] || isnan (row[i]))
        totals[i] = row[i];
  }
  self->frames += frames;
  return self->frames == (guint64) settings->average;
}

GstMemory *
spec_averager_finish (SpecAverager *self)
{
  const SpecPlan *plan = self->plan;
  if (plan->settings.average_mode == SPEC_AVERAGE_MEAN)
    for (gsize i = 0; i < count_totals (plan); i++)
      self->totals[i] /= (gdouble) self->frames;
  self->frames = 0;

  const gsize size = sizeof (float) * plan->output_channels * plan->output_values;
  float *frame = g_malloc (size);
  for (gsize channel = 0; channel < plan->output_channels; channel++)
    spec_plan_finish (
        plan, self->totals + channel * plan->linear_values, frame + channel * plan->output_values);
  return gst_memory_new_wrapped (0, frame, size, 0, size, frame, g_free);
}
