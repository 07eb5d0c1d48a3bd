/* The stages that weigh bins: mel bands, other bands, a matrix, and weighting and calibration. */
#include <float.h>
#include <math.h>

#include "engine/plan/band-scale.h"
#include "engine/plan/builder.h"

/* Rounds a filterbank's weight to a float, or refuses one that does not fit. */
static gboolean
store_weight (gdouble weight, float *stored, GError **error)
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

/* Appends a filterbank with `bands` filters, whose tables the plan owns already. */
static void
append_filterbank (SpecPlan *plan, SpecFilterbankStage filterbank, guint bands, SpecAxis axis)
{
  if (plan->spectrum + 1 == spec_plan_stages_end (plan))
    drop_unread_bins (plan, filterbank.filters, bands);
  SpecShape output = plan->output;
  output.bins = bands;
  output.axis = axis;
  spec_plan_append (plan, SPEC_STAGE_FILTERBANK, output)->filterbank = filterbank;
}

/* The filterbank of mel triangles. */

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
build_triangle (const SpecPlan *plan, SpecBand band, SpecFilter *filter, float *weights)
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
      ? spec_message ("raise {fft-size} to %.0f or more", enough)
      : spec_message ("widen the range from {min-frequency} to {max-frequency}");
  spec_plan_warn (plan,
      "With {mel-bands}=%d and {fft-size}=%d at " SPEC_RATE_FORMAT " Hz, no bin falls in %u of the "
      "bands, which will read as silence. Lower {mel-bands}, or %s.",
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
    empty_bands += !build_triangle (plan, bands[i], &filters[i], weights + weight_count);
    weight_count += filters[i].count;
  }

  warn_of_empty_bands (plan, empty_bands);
  append_filterbank (plan, (SpecFilterbankStage){filters, weights, weight_count}, s->mel_bands,
      (SpecAxis){SPEC_AXIS_MEL, .bands = bands});
  return TRUE;
}

/* The filterbank of octave, third-octave or hybrid millidecade bands. */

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
      ? spec_message ("{fft-size} to %.0f or more, or raise {min-frequency}", enough)
      : spec_message ("{min-frequency}");
  spec_plan_warn (plan,
      "With {fft-size}=%d at " SPEC_RATE_FORMAT
      " Hz, the lowest %u of the %u bands are narrower than a bin, so they "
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
        "No band has its centre from %.10g to %.10g Hz and ends below half the rate "
        "of " SPEC_RATE_FORMAT " Hz. "
        "Lower {min-frequency}, or raise {max-frequency}.",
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
  append_filterbank (plan, (SpecFilterbankStage){filters, weights, weight_count}, count,
      (SpecAxis){SPEC_AXIS_BANDS, .bands = bands});
  return TRUE;
}

/* The filterbank that a user gives as a matrix. */

/* Leaves out the zeros at both ends of a row. */
static SpecFilter
find_filter (const gdouble *row, guint count)
{
  guint first = 0;
  while (first + 1 < count && row[first] == 0)
    first++;
  while (count > first + 1 && row[count - 1] == 0)
    count--;
  return (SpecFilter){first, count - first, 0};
}

gboolean
spec_plan_add_matrix (SpecPlan *plan, GError **error)
{
  const SpecTable *matrix = plan->settings.filterbank;
  if (!matrix)
    return TRUE;

  /* The frequency range has cropped the spectrum, and the columns outside it go unused. */
  const gdouble *kept = matrix->values + spec_plan_first_kept_bin (plan);
  SpecFilter *filters = spec_plan_new_table (plan, matrix->rows, sizeof *filters);
  guint weight_count = 0;
  for (gsize i = 0; i < matrix->rows; i++) {
    filters[i] = find_filter (kept + i * matrix->columns, plan->output.bins);
    filters[i].first_weight = weight_count;
    weight_count += filters[i].count;
  }

  float *weights = spec_plan_new_table (plan, weight_count, sizeof *weights);
  for (gsize i = 0; i < matrix->rows; i++) {
    for (guint k = 0; k < filters[i].count; k++) {
      const gdouble weight = kept[i * matrix->columns + filters[i].first_bin + k];
      if (!store_weight (weight, &weights[filters[i].first_weight + k], error))
        return FALSE;
    }
  }
  append_filterbank (plan, (SpecFilterbankStage){filters, weights, weight_count}, matrix->rows,
      (SpecAxis){.kind = SPEC_AXIS_FILTERBANK});
  return TRUE;
}

/* Frequency weighting and calibration, which multiply each bin by a constant. They become part of
 * the weights of a filterbank, so they need no stage of their own. */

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
  append_filterbank (plan, (SpecFilterbankStage){filters, weights, bins}, bins, plan->output.axis);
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
      if (!store_weight (weights[k] * gains[filter.first_bin + k], &weights[k], error))
        return FALSE;
    }
  }
  return TRUE;
}
