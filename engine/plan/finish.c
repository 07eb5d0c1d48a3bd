/* The steps after averaging: the log and the DCT. */
#include <math.h>

#include "engine/plan/plan-parts.h"

static gdouble
log2_factor (const SpecSettings *s)
{
  switch (s->log) {
    case SPEC_LOG_DB:
      return (s->output == SPEC_OUTPUT_MAGNITUDE ? 20 : 10) * G_LN2 / G_LN10;
    case SPEC_LOG_LOG10:
      return G_LN2 / G_LN10;
    default:
      return G_LN2;
  }
}

static float *
new_dct (gint coefficients, gint bands)
{
  float *dct = g_new (float, (gsize) coefficients *bands);
  for (gint k = 0; k < coefficients; k++) {
    const gdouble norm = sqrt ((k == 0 ? 1.0 : 2.0) / bands);
    for (gint band = 0; band < bands; band++)
      dct[k * bands + band] = (float) (norm * cos (G_PI * k * (band + 0.5) / bands));
  }
  return dct;
}

void
spec_plan_build_finish (SpecPlan *plan)
{
  const SpecSettings *s = &plan->settings;
  if (s->log == SPEC_LOG_NONE)
    return;
  plan->log2_factor = (float) log2_factor (s);
  plan->log_floor = (float) s->log_floor;
  plan->log_of_floor = (float) (log2_factor (s) * log2 (s->log_floor));
  if (s->mfcc)
    plan->dct = new_dct (s->mfcc, s->mel_bands);
}

static gdouble
take_log (const SpecSettings *s, gdouble value)
{
  if (s->log == SPEC_LOG_NONE)
    return value;
  if (s->log_floor_mode == SPEC_FLOOR_ADD)
    value += s->log_floor;
  else if (value < s->log_floor) /* false for NaN, which so stays NaN */
    value = s->log_floor;
  return log2_factor (s) * log2 (value);
}

void
spec_plan_finish (const SpecPlan *plan, const gdouble *linear, float *output)
{
  const guint count = plan->linear_values;
  if (!plan->dct) {
    for (guint i = 0; i < count; i++)
      output[i] = (float) take_log (&plan->settings, linear[i]);
    return;
  }

  gdouble logs[SPEC_MAX_MEL_BANDS];
  for (guint band = 0; band < count; band++)
    logs[band] = take_log (&plan->settings, linear[band]);
  for (guint k = 0; k < plan->output_values; k++) {
    gdouble sum = 0;
    for (guint band = 0; band < count; band++)
      sum += plan->dct[k * count + band] * logs[band];
    output[k] = (float) sum;
  }
}
