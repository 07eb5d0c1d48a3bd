/* The filterbank of octave, third-octave or hybrid millidecade bands. */
#include "engine/plan/builder.h"

/* In Hz: where octaves and third-octaves start without a min-frequency, and at the very lowest. */
#define USUAL_LOWEST_CENTRE 10
#define LOWEST_CENTRE 1e-6

/* In bands. With it, a limit typed with ten digits of a band's centre still includes that band. */
#define SLACK 1e-6

static SpecBand
get_band (SpecBands scale, gint number)
{
  return (SpecBand){spec_band_place_to_hz (scale, number - 0.5),
      spec_band_place_to_hz (scale, number), spec_band_place_to_hz (scale, number + 0.5)};
}

static gdouble
get_lowest_centre (const SpecSettings *s)
{
  if (s->bands == SPEC_BANDS_MILLIDECADE)
    return s->min_frequency;
  return s->min_frequency == 0 ? USUAL_LOWEST_CENTRE : MAX (s->min_frequency, LOWEST_CENTRE);
}

/* Writes a band's weights from `weights` on. */
static SpecFilter
build_filter (const SpecPlan *plan, SpecBand band, float *weights)
{
  const SpecAxis *bins = &plan->output.axis;
  const gdouble bin_width = spec_axis_bin_width (bins);
  /* With scaling=band each bin holds a mean square already, so the band adds up shares of them. */
  const gdouble divisor =
      plan->settings.scaling == SPEC_SCALING_BAND ? bin_width : band.upper_edge - band.lower_edge;

  const guint last_bin = plan->output.bins - 1;
  SpecFilter filter = {
      .first_bin = MIN ((guint) MAX (band.lower_edge / bin_width + 0.5, 0), last_bin)};
  for (guint bin = filter.first_bin; bin <= last_bin; bin++) {
    const SpecBand covered = spec_axis_get_band (bins, bin);
    const gdouble shared =
        MIN (band.upper_edge, covered.upper_edge) - MAX (band.lower_edge, covered.lower_edge);
    if (shared <= 0 && filter.count > 0)
      break;
    weights[filter.count++] = (float) (MAX (shared, 0) / divisor);
  }
  return filter;
}

/* Bands never get narrower towards the top, so the narrow ones come first. */
static void
warn_of_narrow_bands (SpecPlan *plan, const SpecBand *bands, guint count)
{
  const SpecSettings *s = &plan->settings;
  guint narrow = 0;
  while (narrow < count &&
      (bands[narrow].upper_edge - bands[narrow].lower_edge) * s->fft_size < s->rate)
    narrow++;
  if (narrow == 0)
    return;

  const gdouble enough = ceil (s->rate / (bands[0].upper_edge - bands[0].lower_edge));
  g_autofree char *remedy = enough <= SPEC_MAX_FFT_SIZE
      ? g_strdup_printf ("fft-size to %.0f or more, or raise min-frequency", enough)
      : g_strdup ("min-frequency");
  spec_plan_warn (plan,
      "With fft-size=%d at %d Hz, the lowest %u of the %u bands are narrower than a bin, so they "
      "only repeat its level. Raise %s.",
      s->fft_size, s->rate, narrow, count, remedy);
}

gboolean
spec_plan_add_bands (SpecPlan *plan, GError **error)
{
  const SpecSettings *s = &plan->settings;
  if (s->bands == SPEC_BANDS_NONE)
    return TRUE;

  const gint first = (gint) ceil (spec_band_hz_to_place (s->bands, get_lowest_centre (s)) - SLACK);
  const gint last = (gint) floor (MIN (spec_band_hz_to_place (s->bands, s->max_frequency) + SLACK,
      spec_band_hz_to_place (s->bands, s->rate / 2.0) - 0.5));
  if (first > last)
    return spec_refuse_settings (error,
        "No band has its centre from %.10g to %.10g Hz and ends below half the rate of %d Hz. "
        "Lower min-frequency, or raise max-frequency.",
        get_lowest_centre (s), s->max_frequency, s->rate);

  const guint count = last - first + 1;
  SpecBand *bands = spec_plan_new_table (plan, count, sizeof *bands);
  SpecFilter *filters = spec_plan_new_table (plan, count, sizeof *filters);
  /* Neighbours share one bin, or two where rounding puts their edge on the wrong side. */
  float *weights = spec_plan_new_table (plan, plan->output.bins + 2 * count, sizeof *weights);
  guint weight_count = 0;
  for (guint i = 0; i < count; i++) {
    bands[i] = get_band (s->bands, first + (gint) i);
    filters[i] = build_filter (plan, bands[i], weights + weight_count);
    filters[i].first_weight = weight_count;
    weight_count += filters[i].count;
  }

  warn_of_narrow_bands (plan, bands, count);
  spec_plan_append_filterbank (plan, (SpecFilterbankStage){filters, weights, weight_count}, count,
      (SpecAxis){SPEC_AXIS_BANDS, .bands = bands});
  return TRUE;
}
