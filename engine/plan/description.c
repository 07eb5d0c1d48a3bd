#include "engine/plan/description.h"

#include <string.h>

#include "engine/plan/band-scale.h"

const char *const spec_axis_names[] = {"linear", "mel", "mfcc", "bands", "filterbank", NULL};

/* Bins are evenly spaced on their axis's own scale: bin b lies at the place origin + b * step. */
typedef struct {
  gdouble origin;
  gdouble step;
} Spacing;

static gdouble
hz_to_place (const SpecFrequencyGrid *grid, gdouble hz)
{
  if (grid->kind == SPEC_AXIS_MEL)
    return spec_hz_to_mel (grid->mel_scale == SPEC_MEL_SLANEY, hz);
  if (grid->kind == SPEC_AXIS_BANDS)
    return spec_band_hz_to_place (grid->bands, hz);
  return hz;
}

static gdouble
place_to_hz (const SpecFrequencyGrid *grid, gdouble place)
{
  if (grid->kind == SPEC_AXIS_MEL)
    return spec_mel_to_hz (grid->mel_scale == SPEC_MEL_SLANEY, place);
  if (grid->kind == SPEC_AXIS_BANDS)
    return spec_band_place_to_hz (grid->bands, place);
  return place;
}

static Spacing
get_spacing (const SpecFrequencyGrid *grid)
{
  const gdouble first = hz_to_place (grid, grid->first_frequency);
  const gdouble width = hz_to_place (grid, grid->last_frequency) - first;
  switch (grid->kind) {
    case SPEC_AXIS_LINEAR:
      return (Spacing){first, grid->bins > 1 ? width / (grid->bins - 1) : grid->bin_width};
    case SPEC_AXIS_MEL:
      return (Spacing){first + width / (grid->bins + 1), width / (grid->bins + 1)};
    case SPEC_AXIS_BANDS:
      return (Spacing){round (first), 1};
    default:
      return (Spacing){NAN, NAN};
  }
}

gdouble
spec_grid_get_frequency (const SpecFrequencyGrid *grid, gdouble bin)
{
  const Spacing spacing = get_spacing (grid);
  return place_to_hz (grid, spacing.origin + bin * spacing.step);
}

gdouble
spec_grid_get_bin (const SpecFrequencyGrid *grid, gdouble frequency)
{
  const Spacing spacing = get_spacing (grid);
  return (hz_to_place (grid, frequency) - spacing.origin) / spacing.step;
}

void
spec_grid_get_edges (const SpecFrequencyGrid *grid, guint bin, gdouble *lower, gdouble *upper)
{
  const gdouble reach = grid->kind == SPEC_AXIS_MEL ? 1 : 0.5;
  *lower = spec_grid_get_frequency (grid, bin - reach);
  *upper = spec_grid_get_frequency (grid, bin + reach);
}

const char *
spec_name_unit (
    SpecAxisKind axis, SpecOutput output, SpecScaling scaling, SpecWeighting weighting, SpecLog log)
{
  /* By log, then scaling: none, density, spectrum, full-scale. */
  static const char *const power[4][4] = {
      {"power", "power/Hz", "power", "power re full scale"},
      {"dB", "dB/Hz", "dB", "dBFS"},
      {"log10(power)", "log10(power/Hz)", "log10(power)", "log10(power re full scale)"},
      {"ln(power)", "ln(power/Hz)", "ln(power)", "ln(power re full scale)"},
  };
  static const char *const magnitude[4][4] = {
      {"magnitude", "magnitude/sqrt(Hz)", "magnitude", "magnitude re full scale"},
      {"dB", "dB/Hz", "dB", "dBFS"},
      {"log10(magnitude)", "log10(magnitude/sqrt(Hz))", "log10(magnitude)",
          "log10(magnitude re full scale)"},
      {"ln(magnitude)", "ln(magnitude/sqrt(Hz))", "ln(magnitude)", "ln(magnitude re full scale)"},
  };
  /* For A and C weighting, by scaling. */
  static const char *const weighted_db[2][4] = {
      {"dB(A)", "dB(A)/Hz", "dB(A)", "dBFS(A)"},
      {"dB(C)", "dB(C)/Hz", "dB(C)", "dBFS(C)"},
  };
  if (axis == SPEC_AXIS_CEPSTRAL)
    return "cepstral coefficient";
  if (output == SPEC_OUTPUT_COMPLEX)
    return "complex amplitude";
  if (output == SPEC_OUTPUT_COHERENCE)
    return "coherence";

  /* A band's level is a mean square, as that of scaling=spectrum is. */
  if (scaling == SPEC_SCALING_BAND)
    scaling = SPEC_SCALING_SPECTRUM;
  if (weighting != SPEC_WEIGHTING_NONE && log == SPEC_LOG_DB)
    return weighted_db[weighting == SPEC_WEIGHTING_C][scaling];
  return (output == SPEC_OUTPUT_MAGNITUDE ? magnitude : power)[log][scaling];
}

gdouble
spec_log2_factor (SpecLog log, SpecUnit unit)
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

gdouble *
spec_decode_window (const char *text, guint count)
{
  gsize size = 0;
  g_autofree guchar *bytes = text ? g_base64_decode (text, &size) : NULL;
  if (!bytes || size != count * sizeof (gdouble))
    return NULL;
  g_autofree gdouble *values = g_new (gdouble, count);
  for (guint i = 0; i < count; i++) {
    guint64 word;
    memcpy (&word, bytes + i * sizeof word, sizeof word);
    word = GUINT64_FROM_LE (word);
    memcpy (&values[i], &word, sizeof word);
    if (!isfinite (values[i]))
      return NULL;
  }
  return g_steal_pointer (&values);
}
