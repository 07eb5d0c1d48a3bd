/* The row stages, which follow the spectrum. */
#include <float.h>
#include <math.h>

#include "engine/base/arithmetic.h"
#include "engine/plan/builder.h"
#include "engine/plan/dct.h"

gboolean
spec_store_weight (gdouble weight, float *stored, GError **error)
{
  if (!(fabs (weight) <= FLT_MAX))
    return spec_refuse_settings (error,
        "The filterbank, with any calibration, weighs a bin by %g, which float32 spectra cannot "
        "hold. Scale it down.",
        weight);
  /* A denormal would slow every frame down. */
  *stored = fabs (weight) < FLT_MIN ? 0 : (float) weight;
  return TRUE;
}

/* Narrows the spectrum, which is the plan's last stage, to the bins that a filter reads. */
static void
drop_unread_bins (SpecPlan *plan, SpecFilter *filters, guint bands)
{
  guint first = G_MAXUINT;
  guint end = 0;
  for (guint i = 0; i < bands; i++) {
    first = MIN (first, filters[i].first_bin);
    end = MAX (end, filters[i].first_bin + filters[i].count);
  }
  for (guint i = 0; i < bands; i++)
    filters[i].first_bin -= first;
  plan->output.axis.first_bin += (gint) first;
  plan->output.bins = end - first;
  plan->stages[plan->stage_count - 1].output = plan->output;
}

void
spec_plan_append_filterbank (
    SpecPlan *plan, SpecFilterbankStage filterbank, guint bands, SpecAxis axis)
{
  if (plan->spectrum + 1 == spec_plan_stages_end (plan))
    drop_unread_bins (plan, filterbank.filters, bands);
  SpecShape output = plan->output;
  output.bins = bands;
  output.axis = axis;
  spec_plan_append (plan, SPEC_STAGE_FILTERBANK, output)->filterbank = filterbank;
}

gboolean
spec_plan_add_average (SpecPlan *plan, GError **error)
{
  const SpecSettings *s = &plan->settings;
  if (s->average == 1)
    return TRUE;
  SpecStage *stage = spec_plan_append (plan, SPEC_STAGE_AVERAGE, plan->output);
  stage->average = (SpecAverageStage){s->average, s->average_mode == SPEC_AVERAGE_MAX};
  plan->average = stage;
  return TRUE;
}

/* What turns the logarithm to base 2 into the one that is asked for. */
static gdouble
log2_factor (SpecLog log, SpecUnit unit)
{
  switch (log) {
    case SPEC_LOG_DB:
      return (unit == SPEC_UNIT_AMPLITUDE ? 20 : 10) * G_LN2 / G_LN10;
    case SPEC_LOG_LOG10:
      return G_LN2 / G_LN10;
    default:
      return G_LN2;
  }
}

gboolean
spec_plan_add_log (SpecPlan *plan, GError **error)
{
  const SpecSettings *s = &plan->settings;
  if (s->log == SPEC_LOG_NONE)
    return TRUE;

  const gdouble factor = log2_factor (s->log, plan->output.unit);
  const gboolean adds_floor = s->log_floor_mode == SPEC_FLOOR_ADD;
  SpecShape logs = plan->output;
  logs.unit = SPEC_UNIT_LOGARITHM;
  spec_plan_append (plan, SPEC_STAGE_LOG, logs)->log = (SpecLogStage){
      .floor = adds_floor ? 0 : (float) s->log_floor,
      .of_floor = (float) (factor * log2 (s->log_floor)),
      .addend = adds_floor ? (float) s->log_floor : 0,
      .factor = (float) factor,
  };
  return TRUE;
}

gboolean
spec_plan_add_dct (SpecPlan *plan, GError **error)
{
  const guint coefficients = plan->settings.mfcc;
  const guint bands = plan->output.bins;
  if (coefficients == 0)
    return TRUE;

  const guint stride = spec_round_up (coefficients, SPEC_DCT_COLUMN_UNIT);
  float *matrix = spec_plan_new_table (plan, (gsize) coefficients * bands, sizeof *matrix);
  float *columns = spec_plan_new_table (plan, (gsize) stride * bands, sizeof *columns);
  for (guint k = 0; k < coefficients; k++)
    for (guint band = 0; band < bands; band++)
      matrix[k * bands + band] = columns[band * stride + k] = spec_dct_weight (k, band, bands);

  SpecShape cepstrum = plan->output;
  cepstrum.bins = coefficients;
  cepstrum.axis = (SpecAxis){.kind = SPEC_AXIS_CEPSTRAL};
  spec_plan_append (plan, SPEC_STAGE_DCT, cepstrum)->dct = (SpecDctStage){matrix, columns, stride};
  return TRUE;
}

gboolean
spec_plan_add_float16 (SpecPlan *plan, GError **error)
{
  SpecShape halves = plan->output;
  halves.type = SPEC_TYPE_FLOAT16;
  if (plan->settings.output_format == SPEC_OUTPUT_FLOAT16)
    spec_plan_append (plan, SPEC_STAGE_FLOAT16, halves);
  return TRUE;
}
