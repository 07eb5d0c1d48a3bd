/* The reference's windows and mel bank, from their textbook formulas. */
#include <math.h>

#include "tests/support/reference-parts.h"

/* Of a mel weight, for bins that lie on an edge but for rounding. */
#define WEIGHT_ERROR 1e-9

/* I0 (x) / e^x is the mean of e^(x (cos t - 1)) over a half turn, on which the midpoint rule
 * converges once its steps resolve the peak at t = 0. */
static gdouble
scaled_i0 (gdouble x)
{
  const gint steps = 12 + (gint) (5 * sqrt (x));
  gdouble sum = 0;
  for (gint i = 0; i < steps; i++) {
    const gdouble sine = sin (G_PI * (i + 0.5) / steps / 2);
    sum += exp (-2 * x * sine * sine);
  }
  return sum / steps;
}

/* `place` runs from 0 to 1 across the window. */
static gdouble
window_at (SpecWindow window, gdouble parameter, gdouble place)
{
  const gdouble t = 2 * G_PI * place;
  switch (window) {
    case SPEC_WINDOW_HANN:
      return 0.5 - 0.5 * cos (t);
    case SPEC_WINDOW_HAMMING:
      return 0.54 - 0.46 * cos (t);
    case SPEC_WINDOW_BLACKMAN:
      return 0.42 - 0.5 * cos (t) + 0.08 * cos (2 * t);
    case SPEC_WINDOW_BLACKMAN_HARRIS:
      return 0.35875 - 0.48829 * cos (t) + 0.14128 * cos (2 * t) - 0.01168 * cos (3 * t);
    case SPEC_WINDOW_FLAT_TOP:
      return 0.21557895 - 0.41663158 * cos (t) + 0.277263158 * cos (2 * t) -
          0.083578947 * cos (3 * t) + 0.006947368 * cos (4 * t);
    case SPEC_WINDOW_KAISER: {
      const gdouble x = 2 * parameter * sqrt (place * (1 - place));
      return exp (x - parameter) * scaled_i0 (x) / scaled_i0 (parameter);
    }
    case SPEC_WINDOW_TUKEY: {
      const gdouble alpha = fmin (parameter, 1), edge = fmin (place, 1 - place);
      return edge < alpha / 2 ? 0.5 - 0.5 * cos (2 * G_PI * edge / alpha) : 1;
    }
    case SPEC_WINDOW_POVEY:
      return pow (0.5 - 0.5 * cos (t), 0.85);
    default:
      return 1;
  }
}

void
spec_reference_build_window (SpecReference *r)
{
  const SpecSettings *s = &r->settings;
  const gdouble intervals = s->window_size - (s->window_symmetric ? 1 : 0);
  r->window = g_new (gdouble, s->window_size);
  for (gint n = 0; n < s->window_size; n++) {
    if (s->window_values)
      r->window[n] = s->window_values->values[n];
    else
      r->window[n] =
          s->window_size == 1 ? 1 : window_at (s->window, s->window_parameter, n / intervals);
    r->window_sum += r->window[n];
    r->window_squares += r->window[n] * r->window[n];
  }
}

static gdouble
to_mel (SpecMelScale scale, gdouble hz)
{
  if (scale == SPEC_MEL_SLANEY)
    return hz < 1000 ? 3 * hz / 200 : 15 + 27 * log (hz / 1000) / log (6.4);
  return 1127 * log (1 + hz / 700);
}

static gdouble
to_hz (SpecMelScale scale, gdouble mel)
{
  if (scale == SPEC_MEL_SLANEY)
    return mel < 15 ? 200 * mel / 3 : 1000 * pow (6.4, (mel - 15) / 27);
  return 700 * (exp (mel / 1127) - 1);
}

static gdouble
band_height (const SpecSettings *s, const gdouble *edges, gint band)
{
  if (band < 0 || band >= s->mel_bands)
    return 0;
  return s->mel_normalize ? 2 / (edges[band + 2] - edges[band]) : 1;
}

void
spec_reference_build_mel (SpecReference *r)
{
  const SpecSettings *s = &r->settings;
  const gdouble lowest = to_mel (s->mel_scale, s->min_frequency);
  const gdouble step = (to_mel (s->mel_scale, s->max_frequency) - lowest) / (s->mel_bands + 1);
  g_autofree gdouble *edges = g_new0 (gdouble, s->mel_bands + 2);
  for (gint i = 0; i < s->mel_bands + 2; i++)
    edges[i] = to_hz (s->mel_scale, lowest + i * step);

  r->linear_values = s->mel_bands;
  for (gint bin = 0; bin < r->bins; bin++) {
    const gdouble hz = spec_reference_bin_hz (r, bin);
    if (hz <= s->min_frequency || hz >= s->max_frequency)
      continue;
    const gdouble steps = (to_mel (s->mel_scale, hz) - lowest) / step;
    const gint band = MIN ((gint) steps, s->mel_bands);
    const gdouble way = s->mel_scale == SPEC_MEL_KALDI
        ? steps - band
        : (hz - edges[band]) / (edges[band + 1] - edges[band]);

    /* The bin is on the rising side of `band`, and so on the falling side of the one before. */
    const gdouble rising = way * band_height (s, edges, band);
    const gdouble falling = (1 - way) * band_height (s, edges, band - 1);
    const gdouble slack = WEIGHT_ERROR * (rising + falling);
    if (band < s->mel_bands)
      spec_reference_add_weight (r, band, bin, rising, slack);
    if (band > 0)
      spec_reference_add_weight (r, band - 1, bin, falling, slack);
  }
}
