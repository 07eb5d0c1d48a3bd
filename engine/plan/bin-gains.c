/* Frequency weighting and calibration, which multiply each bin by a constant. They become part of
 * the weights of a filterbank, so they need no stage of their own. */
#include <math.h>

#include "engine/plan/builder.h"

/* In Hz, from IEC 61672-1. C has the outer two poles twice each, and A adds the inner two. */
#define LOW_POLE 20.598997
#define LOWER_A_POLE 107.65265
#define UPPER_A_POLE 737.86223
#define HIGH_POLE 12194.217

/* The power that a first-order high-pass filter lets through. */
static gdouble
high_pass (gdouble hz, gdouble pole)
{
  return hz * hz / (hz * hz + pole * pole);
}

static gdouble
filter_power (SpecWeighting weighting, gdouble hz)
{
  const gdouble low_pass = high_pass (HIGH_POLE, hz);
  const gdouble c = pow (high_pass (hz, LOW_POLE) * low_pass, 2);
  return weighting == SPEC_WEIGHTING_C
      ? c
      : c * high_pass (hz, LOWER_A_POLE) * high_pass (hz, UPPER_A_POLE);
}

/* The curve's rows are Hz and dB, in rising order. */
static gdouble
interpolate_sensitivity (const SpecTable *curve, gdouble hz)
{
  const gdouble (*points)[2] = (const gdouble (*)[2]) curve->values;
  guint below = 0, above = curve->rows - 1;
  if (hz <= points[below][0])
    return points[below][1];
  if (hz >= points[above][0])
    return points[above][1];
  while (above - below > 1) {
    const guint middle = (below + above) / 2;
    *(points[middle][0] <= hz ? &below : &above) = middle;
  }
  const gdouble way = (hz - points[below][0]) / (points[above][0] - points[below][0]);
  return points[below][1] + way * (points[above][1] - points[below][1]);
}

static gdouble *
new_gains (const SpecSettings *s, const SpecShape *spectrum)
{
  gdouble *gains = g_new (gdouble, spectrum->bins);
  for (guint bin = 0; bin < spectrum->bins; bin++) {
    const gdouble hz = spec_axis_get_band (&spectrum->axis, bin).centre;
    gdouble power = 1;
    if (s->weighting != SPEC_WEIGHTING_NONE)
      power = filter_power (s->weighting, hz) / filter_power (s->weighting, 1000);
    if (s->calibration)
      power *= pow (10, -interpolate_sensitivity (s->calibration, hz) / 10);
    gains[bin] = spectrum->unit == SPEC_UNIT_POWER ? power : sqrt (power);
  }
  return gains;
}

/* A filterbank that passes each bin on as it is. */
static void
append_identity (SpecPlan *plan)
{
  const guint bins = plan->output.bins;
  SpecFilter *filters = spec_plan_new_table (plan, bins, sizeof *filters);
  float *weights = spec_plan_new_table (plan, bins, sizeof *weights);
  for (guint bin = 0; bin < bins; bin++) {
    filters[bin] = (SpecFilter){bin, 1, bin};
    weights[bin] = 1;
  }
  spec_plan_append_filterbank (
      plan, (SpecFilterbankStage){filters, weights, bins}, bins, plan->output.axis);
}

gboolean
spec_plan_add_bin_gains (SpecPlan *plan, GError **error)
{
  const SpecSettings *s = &plan->settings;
  if (s->weighting == SPEC_WEIGHTING_NONE && !s->calibration)
    return TRUE;
  if (!spec_plan_leading_filterbank (plan))
    append_identity (plan);

  const SpecStage *stage = spec_plan_leading_filterbank (plan);
  g_autofree gdouble *gains = new_gains (s, &stage->input);
  for (guint i = 0; i < stage->output.bins; i++) {
    const SpecFilter filter = stage->filterbank.filters[i];
    float *weights = stage->filterbank.weights + filter.first_weight;
    for (guint k = 0; k < filter.count; k++) {
      if (!spec_store_weight (weights[k] * gains[filter.first_bin + k], &weights[k], error))
        return FALSE;
    }
  }
  return TRUE;
}
