/* The reference's weighting, calibration, bands and user's filterbank. */
#include <math.h>

#include "tests/support/reference-parts.h"

/* In dB, before the normalisation to 1 kHz: equations E.1 and E.6 of IEC 61672-1. */
static gdouble
weighting_db (SpecWeighting weighting, gdouble hz)
{
  const gdouble f = hz * hz, f1 = pow (20.598997, 2), f2 = pow (107.65265, 2);
  const gdouble f3 = pow (737.86223, 2), f4 = pow (12194.217, 2);
  if (weighting == SPEC_WEIGHTING_C)
    return 20 * log10 (f4 * f / ((f + f1) * (f + f4)));
  return 20 * log10 (f4 * f * f / ((f + f1) * sqrt (f + f2) * sqrt (f + f3) * (f + f4)));
}

static gdouble
sensitivity_db (const SpecTable *curve, gdouble hz)
{
  gdouble db = curve->values[1];
  for (gsize i = 1; i < curve->rows; i++) {
    const gdouble *from = curve->values + 2 * (i - 1), *to = from + 2;
    db += (to[1] - from[1]) * CLAMP ((hz - from[0]) / (to[0] - from[0]), 0, 1);
  }
  return db;
}

gdouble
spec_reference_bin_gain (const SpecReference *r, gint bin)
{
  const SpecSettings *s = &r->settings;
  const gdouble hz = spec_reference_bin_hz (r, bin) + (r->is_iq ? s->center_frequency : 0);
  gdouble db = s->calibration ? -sensitivity_db (s->calibration, hz) : 0;
  if (s->weighting != SPEC_WEIGHTING_NONE)
    db += weighting_db (s->weighting, hz) - weighting_db (s->weighting, 1000);
  return pow (10, db / 10);
}

static void
add_band (SpecReference *r, gdouble low, gdouble centre, gdouble high)
{
  const SpecSettings *s = &r->settings;
  const gdouble least =
      s->min_frequency || s->bands == SPEC_BANDS_MILLIDECADE ? s->min_frequency : 10;
  if (centre < least * (1 - 1e-12) || centre > s->max_frequency * (1 + 1e-12) ||
      high > s->rate / 2.0)
    return;

  const gdouble spacing = (gdouble) s->rate / s->fft_size;
  for (gint bin = MAX ((gint) (low / spacing) - 1, 0); bin < r->bins && (bin - 1) * spacing < high;
       bin++) {
    const gdouble shared = fmin (high, (bin + 0.5) * spacing) - fmax (low, (bin - 0.5) * spacing);
    gdouble weight = shared / (high - low);
    /* The bins hold the density times their own width; the band wants it times the band's. */
    if (s->scaling == SPEC_SCALING_BAND)
      weight *= (high - low) / spacing;
    if (shared > 0)
      spec_reference_add_weight (r, r->linear_values, bin, weight, 0);
  }
  r->linear_values++;
}

void
spec_reference_build_bands (SpecReference *r)
{
  if (r->settings.bands == SPEC_BANDS_MILLIDECADE) {
    for (gint hz = 0; hz <= 434; hz++)
      add_band (r, hz - 0.5, hz, hz < 434 ? hz + 0.5 : pow (10, 2.638));
    for (gint k = 2638; k < 10000; k++)
      add_band (r, pow (10, k / 1000.0), pow (10, (k + 0.5) / 1000), pow (10, (k + 1) / 1000.0));
    return;
  }
  const gdouble ratio = pow (10, r->settings.bands == SPEC_BANDS_OCTAVE ? 0.3 : 0.1);
  for (gint k = -70; k < 70; k++) {
    const gdouble centre = 1000 * pow (ratio, k);
    add_band (r, centre / sqrt (ratio), centre, centre * sqrt (ratio));
  }
}

void
spec_reference_build_matrix (SpecReference *r)
{
  const SpecTable *matrix = r->settings.filterbank;
  r->linear_values = matrix->rows;
  for (guint band = 0; band < matrix->rows; band++) {
    for (gint bin = r->first_kept; bin < r->first_kept + r->kept; bin++)
      spec_reference_add_weight (
          r, band, bin, matrix->values[(gsize) band * matrix->columns + bin], 0);
  }
}
