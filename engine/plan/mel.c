/* The filterbank of mel triangles. */
#include <math.h>

#include "engine/plan/builder.h"
#include "engine/plan/mel-scale.h"

/* The outer edges are exact, so that a bin on one of them gets no weight from rounding. */
static gdouble
edge_frequency (const SpecSettings *s, gint edge)
{
  if (edge == 0)
    return s->min_frequency;
  if (edge == s->mel_bands + 1)
    return s->max_frequency;
  const bool slaney = s->mel_scale == SPEC_MEL_SLANEY;
  const gdouble low = spec_hz_to_mel (slaney, s->min_frequency);
  const gdouble high = spec_hz_to_mel (slaney, s->max_frequency);
  return spec_mel_to_hz (slaney, low + (high - low) * edge / (s->mel_bands + 1));
}

/* A frequency's place on the axis along which a triangle's sides are straight. */
static gdouble
straightened (const SpecSettings *s, gdouble hz)
{
  return s->mel_scale == SPEC_MEL_KALDI ? spec_hz_to_mel (false, hz) : hz;
}

/* Writes a triangle's weights from `weights` on. Returns FALSE if no bin lies under it. */
static gboolean
build_filter (const SpecPlan *plan, SpecBand band, SpecFilter *filter, float *weights)
{
  const SpecSettings *s = &plan->settings;
  const SpecAxis *bins = &plan->output.axis;
  const gdouble low = straightened (s, band.lower_edge), high = straightened (s, band.upper_edge);
  const gdouble centre = straightened (s, band.centre);
  const gdouble height = s->mel_normalize ? 2 / (band.upper_edge - band.lower_edge) : 1;
  const guint last_bin = plan->output.bins - 1;
  const guint below = MIN ((guint) (band.lower_edge * bins->fft_size / bins->rate), last_bin);

  for (guint bin = below; bin <= last_bin; bin++) {
    const gdouble at = straightened (s, spec_axis_get_band (bins, bin).centre);
    if (at >= high)
      break;
    if (at <= low)
      continue;
    if (filter->count == 0)
      filter->first_bin = bin;
    weights[filter->count++] =
        (float) (height * MIN ((at - low) / (centre - low), (high - at) / (high - centre)));
  }
  if (filter->count > 0)
    return TRUE;

  /* The one zero weight goes on the next bin up, which keeps the filters in rising order. */
  const gboolean is_past_below = spec_axis_get_band (bins, below).centre <= band.lower_edge;
  filter->first_bin = MIN (below + is_past_below, last_bin);
  filter->count = 1;
  return FALSE;
}

static void
warn_of_empty_bands (SpecPlan *plan, guint empty_bands)
{
  const SpecSettings *s = &plan->settings;
  /* AST was trained with one empty band, so there is nothing to mend. */
  if (empty_bands == 0 || (s->preset == SPEC_PRESET_AST && empty_bands == 1))
    return;

  /* The first band is the narrowest, and a band wider than the bins' spacing holds a bin. */
  const gdouble narrowest = edge_frequency (s, 2) - edge_frequency (s, 0);
  const gdouble enough = floor (s->rate / narrowest) + 1;
  g_autofree char *remedy = enough <= SPEC_MAX_FFT_SIZE
      ? g_strdup_printf ("raise fft-size to %.0f or more", enough)
      : g_strdup ("widen the range from min-frequency to max-frequency");
  spec_plan_warn (plan,
      "With mel-bands=%d and fft-size=%d at %d Hz, no bin falls in %u of the "
      "bands, which will read as silence. Lower mel-bands, or %s.",
      s->mel_bands, s->fft_size, s->rate, empty_bands, remedy);
}

gboolean
spec_plan_add_mel (SpecPlan *plan, GError **error)
{
  const SpecSettings *s = &plan->settings;
  if (s->mel_bands == 0)
    return TRUE;

  SpecBand *bands = spec_plan_new_table (plan, s->mel_bands, sizeof *bands);
  SpecFilter *filters = spec_plan_new_table (plan, s->mel_bands, sizeof *filters);
  /* A bin lies in at most two bands, and an empty band has one weight. */
  float *weights = spec_plan_new_table (plan, 2 * plan->output.bins + s->mel_bands, sizeof (float));
  guint weight_count = 0, empty_bands = 0;
  for (gint i = 0; i < s->mel_bands; i++) {
    bands[i] =
        (SpecBand){edge_frequency (s, i), edge_frequency (s, i + 1), edge_frequency (s, i + 2)};
    filters[i].first_weight = weight_count;
    empty_bands += !build_filter (plan, bands[i], &filters[i], weights + weight_count);
    weight_count += filters[i].count;
  }

  warn_of_empty_bands (plan, empty_bands);
  spec_plan_append_filterbank (plan, (SpecFilterbankStage){filters, weights, weight_count},
      s->mel_bands, (SpecAxis){SPEC_AXIS_MEL, .bands = bands});
  return TRUE;
}
