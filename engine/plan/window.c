/* Window shapes, and the constant factors that a plan folds into them. */
#include "engine/plan/builder.h"

#include <float.h>
#include <math.h>

/* A window peaks at 1, so a weight below this is only rounding error. */
#define NEGLIGIBLE 1e-12

/* With a lower peak than this, weights that matter would be too small for a float. */
#define LOWEST_PEAK 1e-30

/* The first keeps the power of full-scale integers within a float at the largest size. Floats may
 * be tiny, so the second only keeps the weights there. */
#define HIGHEST_INTEGER_GAIN 1e12
#define HIGHEST_FLOAT_GAIN 1e30

#define COSINE_TERMS 5

static const gdouble cosine_terms[][COSINE_TERMS] = {
    [SPEC_WINDOW_HANN] = {0.5, 0.5},
    [SPEC_WINDOW_HAMMING] = {0.54, 0.46},
    [SPEC_WINDOW_BLACKMAN] = {0.42, 0.5, 0.08},
    [SPEC_WINDOW_BLACKMAN_HARRIS] = {0.35875, 0.48829, 0.14128, 0.01168},
    [SPEC_WINDOW_FLAT_TOP] = {0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368},
    [SPEC_WINDOW_RECTANGULAR] = {1},
};

/* Here and below, `distance` runs from 0 at the window's centre to 1 at its ends. */
static gdouble
cosine_sum (SpecWindow window, gdouble distance)
{
  const gdouble *terms = cosine_terms[window];
  gdouble sum = terms[0];
  for (guint k = 1; k < COSINE_TERMS && terms[k] != 0; k++)
    sum += terms[k] * cos (G_PI * k * distance);
  return sum;
}

/* I0 (x) / e^x, which stays finite where I0 overflows. It sums the power series, or for large x
 * the asymptotic series. */
static gdouble
scaled_bessel_i0 (gdouble x)
{
  const gboolean large = x > 30;
  gdouble sum = 1, term = 1;
  for (guint k = 1; term > sum * DBL_EPSILON; k++) {
    term *= large ? (k - 0.5) * (k - 0.5) / (2 * k * x) : x * x / (4.0 * k * k);
    sum += term;
  }
  return large ? sum / sqrt (2 * G_PI * x) : sum * exp (-x);
}

static gdouble
kaiser (gdouble beta, gdouble distance)
{
  const gdouble x = beta * sqrt (1 - distance * distance);
  return exp (x - beta) * scaled_bessel_i0 (x) / scaled_bessel_i0 (beta);
}

static gdouble
tukey (gdouble alpha, gdouble distance)
{
  const gdouble taper = MIN (alpha, 1);
  const gdouble from_end = 1 - distance;
  return from_end >= taper ? 1 : cosine_sum (SPEC_WINDOW_HANN, 1 - from_end / taper);
}

static gdouble
weight_at (const SpecSettings *s, gdouble distance)
{
  switch (s->window) {
    case SPEC_WINDOW_KAISER:
      return kaiser (s->window_parameter, distance);
    case SPEC_WINDOW_TUKEY:
      return tukey (s->window_parameter, distance);
    case SPEC_WINDOW_POVEY:
      return pow (cosine_sum (SPEC_WINDOW_HANN, distance), 0.85);
    default:
      return cosine_sum (s->window, distance);
  }
}

static gdouble *
new_window (const SpecSettings *s)
{
  const gint size = s->window_size;
  if (s->window_values)
    return g_memdup2 (s->window_values->values, size * sizeof (gdouble));
  const gint period = s->window_symmetric ? size - 1 : size;
  gdouble *window = g_new (gdouble, size);
  for (gint i = 0; i < size; i++) {
    if (size == 1)
      window[i] = 1;
    else
      window[i] = 2 * i > period ? window[period - i] : weight_at (s, 1 - 2.0 * i / period);
  }
  return window;
}

gdouble
spec_window_measure_bandwidth (const SpecSettings *s)
{
  g_autofree gdouble *window = new_window (s);
  gdouble sum = 0, sum_of_squares = 0;
  for (gint i = 0; i < s->window_size; i++) {
    sum += window[i];
    sum_of_squares += window[i] * window[i];
  }
  return sum_of_squares / (sum * sum);
}

static gdouble
sample_scale (const SpecPlan *plan)
{
  const SpecFormat format = plan->input.format;
  const gdouble mean = (gdouble) spec_plan_decoded_channels (plan) / plan->input.channels;
  if (spec_format_is_float (format))
    return mean;
  const gint bits = format == SPEC_FORMAT_S24_32 ? 24 : 8 * (gint) spec_format_bytes (format);
  return ldexp (mean, 1 - bits);
}

/* Includes the doubling of a one-sided spectrum. */
static gdouble
power_scale (const SpecPlan *plan, gdouble sum, gdouble sum_of_squares)
{
  const gdouble sides = plan->settings.input == SPEC_INPUT_IQ ? 1 : 2;
  switch (plan->settings.scaling) {
    case SPEC_SCALING_DENSITY:
      return sides / (plan->settings.rate * sum_of_squares);
    case SPEC_SCALING_BAND:
      return sides / (plan->settings.fft_size * sum_of_squares);
    case SPEC_SCALING_SPECTRUM:
      return sides / (sum * sum);
    case SPEC_SCALING_FULL_SCALE:
      return sides * sides / (sum * sum);
    default:
      return 1;
  }
}

gboolean
spec_window_check (const SpecSettings *s, GError **error)
{
  if (s->window_values)
    return TRUE;
  /* A named window is highest in its middle, so the sample nearest to that decides. */
  const gint period = s->window_symmetric ? s->window_size - 1 : s->window_size;
  const gint middle = period / 2;
  if (s->window_size == 1 || fabs (weight_at (s, 1 - 2.0 * middle / period)) >= NEGLIGIBLE)
    return TRUE;
  if (s->window == SPEC_WINDOW_KAISER)
    return spec_refuse_settings (error,
        "{window-parameter}=%.10g makes a Kaiser window of {window-size}=%d zero at every sample. "
        "Lower {window-parameter}; 8.6 is usual.",
        s->window_parameter, s->window_size);
  return spec_refuse_settings (error,
      "{window-size}=%d leaves only the zeros at the ends of this window. Set {window-size} to at "
      "least 3, or {window-symmetric}=false.",
      s->window_size);
}

gboolean
spec_window_fill (const SpecPlan *plan, float *weights, GError **error)
{
  const SpecSettings *s = &plan->settings;
  if (!spec_window_check (s, error))
    return FALSE;
  g_autofree gdouble *window = new_window (s);
  gdouble sum = 0, sum_of_squares = 0, peak = 0;
  for (gint i = 0; i < s->window_size; i++) {
    sum += window[i];
    sum_of_squares += window[i] * window[i];
    peak = MAX (peak, fabs (window[i]));
  }

  const gdouble scale = sample_scale (plan) * sqrt (power_scale (plan, sum, sum_of_squares));
  const gdouble lowest_gain = LOWEST_PEAK / (scale * peak);
  const gdouble gain = s->input_gain / spec_plan_decode_scale (plan);
  const SpecFormat format = plan->input.format;
  gdouble highest_gain = format == SPEC_FORMAT_F32 || format == SPEC_FORMAT_F16
      ? HIGHEST_FLOAT_GAIN
      : HIGHEST_INTEGER_GAIN;
  /* Unless a scaling divides it out, the peak of a user's window is a gain too. */
  if (s->window_values && s->scaling == SPEC_SCALING_NONE && peak > 1)
    highest_gain /= pow (10, ceil (log10 (peak)));
  if (fabs (gain) > highest_gain)
    return spec_refuse_settings (error,
        "{input-gain}=%g is too large for float32 spectra. Set it to at most %.0e.", s->input_gain,
        highest_gain);
  if (gain != 0 && fabs (gain) < lowest_gain)
    return spec_refuse_settings (error,
        "{input-gain}=%g is too small for float32 spectra. Set it to at least %.0e.", s->input_gain,
        pow (10, ceil (log10 (lowest_gain))));

  for (gint i = 0; i < s->window_size; i++) {
    const gdouble value = window[i] * scale * gain;
    /* A denormal would slow every frame down. */
    weights[i] = fabs (value) < FLT_MIN ? 0 : (float) value;
  }
  return TRUE;
}
