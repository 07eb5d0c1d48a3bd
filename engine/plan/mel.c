/* The mel filter bank, stored as each band's run of non-zero weights. */
#include <math.h>

#include "engine/plan/mel-scale.h"
#include "engine/plan/plan-parts.h"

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

/* Appends the band's weights, and returns FALSE if no bin lies in it. */
static gboolean
build_band (SpecPlan *plan, gint index)
{
  const SpecSettings *s = &plan->settings;
  const gdouble low_hz = edge_frequency (s, index), high_hz = edge_frequency (s, index + 2);
  const gdouble low = straightened (s, low_hz), high = straightened (s, high_hz);
  const gdouble centre = straightened (s, edge_frequency (s, index + 1));
  const gdouble height = s->mel_normalize ? 2 / (high_hz - low_hz) : 1;
  const guint last_bin = s->fft_size / 2;
  const guint below = MIN ((guint) (low_hz * s->fft_size / plan->input.rate), last_bin);

  SpecMelBand *band = &plan->mel_bands[index];
  *band = (SpecMelBand){.first_bin = below, .first_weight = plan->mel_weight_count};
  for (guint bin = below; bin <= last_bin; bin++) {
    const gdouble at = straightened (s, spec_plan_bin_frequency (plan, bin));
    if (at >= high)
      break;
    if (at <= low)
      continue;
    if (band->count++ == 0)
      band->first_bin = bin;
    plan->mel_weights[plan->mel_weight_count++] =
        (float) (height * MIN ((at - low) / (centre - low), (high - at) / (high - centre)));
  }
  if (band->count > 0)
    return TRUE;

  /* Keeps the bands' first bins in rising order. */
  band->first_bin = MIN (below + (spec_plan_bin_frequency (plan, below) <= low_hz), last_bin);
  band->count = 1;
  plan->mel_weights[plan->mel_weight_count++] = 0;
  return FALSE;
}

static char *
new_empty_band_warning (const SpecPlan *plan, guint empty_bands)
{
  const SpecSettings *s = &plan->settings;
  /* AST was trained with one empty band, so there is nothing to mend. */
  if (empty_bands == 0 || (s->preset == SPEC_PRESET_AST && empty_bands == 1))
    return NULL;

  /* The first band is the narrowest, and a band wider than the bins' spacing holds a bin. */
  const gdouble narrowest = edge_frequency (s, 2) - edge_frequency (s, 0);
  const gdouble enough = floor (plan->input.rate / narrowest) + 1;
  g_autofree char *remedy = enough <= SPEC_MAX_FFT_SIZE
      ? g_strdup_printf ("raise fft-size to %.0f or more", enough)
      : g_strdup ("widen the range from min-frequency to max-frequency");
  return g_strdup_printf ("With mel-bands=%d and fft-size=%d at %u Hz, no bin falls in %u of the "
                          "bands, which will read as silence. Lower mel-bands, or %s.",
      s->mel_bands, s->fft_size, plan->input.rate, empty_bands, remedy);
}

void
spec_plan_build_mel (SpecPlan *plan)
{
  const SpecSettings *s = &plan->settings;
  plan->mel_bands = g_new (SpecMelBand, s->mel_bands);
  /* A bin lies in at most two bands, and an empty band has one weight. */
  plan->mel_weights = g_new (float, 2 * (s->fft_size / 2 + 1) + s->mel_bands);

  guint empty_bands = 0, first_bin = G_MAXUINT, end_bin = 0;
  for (gint i = 0; i < s->mel_bands; i++) {
    empty_bands += !build_band (plan, i);
    const SpecMelBand *band = &plan->mel_bands[i];
    first_bin = MIN (first_bin, band->first_bin);
    end_bin = MAX (end_bin, band->first_bin + band->count);
  }
  plan->mel_weights = g_renew (float, plan->mel_weights, plan->mel_weight_count);
  plan->first_bin = first_bin;
  plan->kept_bins = end_bin - first_bin;
  plan->warning = new_empty_band_warning (plan, empty_bands);
}
