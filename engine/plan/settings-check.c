/* Refuses settings that contradict each other, whatever the input. */
#include <float.h>
#include <math.h>

#include "engine/base/error.h"
#include "engine/plan/setting-table.h"

/* A window that peaks outside this range would take the power of ordinary audio out of a float. */
#define LOWEST_WINDOW_PEAK 1e-12
#define HIGHEST_WINDOW_PEAK 1e12

/* Relative to the sum of its magnitudes, a window's sum below this may be float32 rounding. */
#define LEAST_WINDOW_SUM 1e-6

static gboolean
check_table_was_read (const SpecSetting *setting, const SpecTable *table, GError **error)
{
  if (!table || !table->fault)
    return TRUE;
  g_autofree char *name = g_filename_display_name (table->path);
  return spec_refuse_settings (
      error, "%s=%s cannot be used. %s", spec_spell (setting->name), name, table->fault);
}

static gboolean
check_ranges (const SpecSettings *settings, GError **error)
{
  for (guint i = 0; i < SPEC_N_ANALYSIS_SETTINGS; i++) {
    const SpecSetting *setting = &spec_setting_table[i];
    if (setting->kind == SPEC_SETTING_TABLE || setting->kind == SPEC_SETTING_TEXT) {
      if (!check_table_was_read (setting, spec_settings_get_table (settings, i), error))
        return FALSE;
      continue;
    }
    const SpecNumber value = spec_setting_read (setting, settings);
    if (!(value >= setting->minimum && value <= setting->maximum)) {
      g_autofree char *text = spec_setting_format (setting, value);
      return spec_setting_refuse (setting, text, error);
    }
  }
  return TRUE;
}

gboolean
spec_settings_check_none_of (const SpecSettings *s, const char *subject, const char *const *others,
    const char *other_remedy, GError **error)
{
  g_autoptr (GString) found = g_string_new (NULL);
  g_autoptr (GString) remedy = g_string_new (NULL);
  for (; *others; others++) {
    const guint index = spec_setting_find (*others);
    const SpecSetting *setting = &spec_setting_table[index];
    const char *name = spec_spell (setting->name);
    if (spec_settings_get_table (s, index)) {
      g_string_append_printf (found, " %s", name);
      g_string_append_printf (remedy, " %s=\"\"", name);
    } else if (!spec_setting_is_table (index) &&
        spec_setting_read (setting, s) != setting->fallback) {
      g_autofree char *value = spec_setting_format (setting, spec_setting_read (setting, s));
      g_autofree char *off = spec_setting_format (setting, setting->fallback);
      g_string_append_printf (found, " %s=%s", name, value);
      g_string_append_printf (remedy, " %s=%s", name, off);
    }
  }
  if (found->len == 0)
    return TRUE;
  return spec_refuse_settings (error, "%s cannot be combined with%s. Set%s%s.", subject, found->str,
      remedy->str, other_remedy);
}

static gboolean
check_combinations (const SpecSettings *s, GError **error)
{
  g_autofree char *no_average_time = spec_message (", or {average-time}=0");
  g_autofree char *output_name =
      spec_setting_format (&spec_setting_table[spec_setting_find ("output")], s->output);
  g_autofree char *output = g_strconcat ("output=", output_name, NULL);
  const gboolean has_pairs = spec_output_has_pairs (s->output);
  const struct {
    gboolean applies;
    const char *subject;
    const char *others[12];
    const char *other_remedy;
  } rules[] = {
      {s->output == SPEC_OUTPUT_COMPLEX, "output=complex",
          {"scaling", "weighting", "calibration", "mel-bands", "bands", "filterbank", "average",
              "average-time", "log", "mfcc"},
          ", or use output=power or output=magnitude"},
      {has_pairs, output, {"channel-mode", "average-mode", "log", "mfcc", "output-format"}, ""},
      {!has_pairs, output, {"reference-channel"}, ", or use output=cross or output=coherence"},
      {s->output != SPEC_OUTPUT_MAGNITUDE, output, {"power-floor"}, ", or use output=magnitude"},
      {s->average_time != 0, spec_spell ("average-time"), {"average"}, no_average_time},
      {s->input == SPEC_INPUT_IQ, "input=iq", {"mel-bands", "bands"}, ""},
      {s->filterbank != NULL, "filterbank", {"mel-bands", "bands"}, ""},
      {s->bands != SPEC_BANDS_NONE, "bands", {"mel-bands", "mfcc", has_pairs ? NULL : "output"},
          ""},
  };
  for (guint i = 0; i < G_N_ELEMENTS (rules); i++) {
    if (rules[i].applies &&
        !spec_settings_check_none_of (
            s, rules[i].subject, rules[i].others, rules[i].other_remedy, error))
      return FALSE;
  }
  return s->output != SPEC_OUTPUT_COHERENCE || s->average != 1 || s->average_time != 0 ||
      spec_refuse_settings (error,
          "output=coherence needs an average, since that of one frame is always 1. Set average to "
          "a number of frames, or to 0 for all of them, or set {average-time}.");
}

static gboolean
check_frequency_range (const SpecSettings *s, GError **error)
{
  const gboolean minimum_is_lower = s->min_frequency <= s->max_frequency;
  if (s->input == SPEC_INPUT_REAL && MIN (s->min_frequency, s->max_frequency) < 0)
    return spec_refuse_settings (error,
        "%s=%.10g is negative, but only input=iq has negative frequencies. Set it to 0 or more.",
        spec_spell (minimum_is_lower ? "min-frequency" : "max-frequency"),
        MIN (s->min_frequency, s->max_frequency));
  if (s->max_frequency != 0 && !minimum_is_lower)
    return spec_refuse_settings (error,
        "{min-frequency}=%.10g is above {max-frequency}=%.10g. Lower the first or raise the "
        "second.",
        s->min_frequency, s->max_frequency);
  return TRUE;
}

/* A file's reader has seen to all this, but an array comes as the caller made it. */
static gboolean
check_calibration (const SpecTable *curve, GError **error)
{
  if (curve->rows == 0 || curve->columns != 2)
    return spec_refuse_settings (error,
        "The calibration's shape is (%u, %u). It must have rows of Hz and dB.", curve->rows,
        curve->columns);
  for (gsize i = 0; i < curve->rows; i++) {
    const gdouble *row = curve->values + 2 * i;
    if (!isfinite (row[0]) || (i > 0 && row[0] <= row[-2]) ||
        !(fabs (row[1]) <= SPEC_MAX_SENSITIVITY_DB))
      return spec_refuse_settings (error,
          "Row %zu of the calibration is %.10g Hz and %.10g dB. The frequencies must rise, and the "
          "levels be within %d dB of 0.",
          i, row[0], row[1], SPEC_MAX_SENSITIVITY_DB);
  }
  return TRUE;
}

static gboolean
check_filterbank (const SpecSettings *s, GError **error)
{
  const SpecTable *matrix = s->filterbank;
  const guint bins = spec_settings_count_bins (s);
  g_autofree char *remake = spec_message ("Make it for this size, or change {fft-size}.");
  if (matrix->columns != bins)
    return spec_refuse_settings (error,
        "The filterbank's shape is (%u, %u), but {fft-size}=%d gives %u bins, and it needs a "
        "column for each. %s",
        matrix->rows, matrix->columns, s->fft_size, bins,
        matrix->rows == bins ? "Transpose it." : remake);
  const guint least_rows = MAX (s->mfcc, 1);
  if (matrix->rows < least_rows || matrix->rows > SPEC_MAX_FILTERBANK_ROWS)
    return spec_refuse_settings (error,
        "The filterbank has %u rows. With mfcc=%d, it must have from %u to %d.", matrix->rows,
        s->mfcc, least_rows, SPEC_MAX_FILTERBANK_ROWS);
  return TRUE;
}

static gboolean
check_window_length (const SpecSettings *s, GError **error)
{
  const SpecTable *window = s->window_values;
  const gsize length = spec_table_count_values (window);
  if (MIN (window->rows, window->columns) != 1 || length > SPEC_MAX_FFT_SIZE)
    return spec_refuse_settings (error,
        "The shape of {window-values} is (%u, %u). It must be a vector of 1 to %d numbers.",
        window->rows, window->columns, SPEC_MAX_FFT_SIZE);
  if (length != (gsize) s->window_size)
    return spec_refuse_settings (error,
        "{window-values} has %zu numbers, but {window-size}=%d. Leave {window-size} out, or set it "
        "to %zu.",
        length, s->window_size, length);
  if (s->window_size > s->fft_size)
    return spec_refuse_settings (error,
        "{window-values} has %zu numbers, which is more than {fft-size}=%d. Set {fft-size} to at "
        "least %zu.",
        length, s->fft_size, length);
  return TRUE;
}

static gboolean
check_window_weights (const SpecSettings *s, GError **error)
{
  gdouble sum = 0, sum_of_magnitudes = 0, peak = 0;
  for (gint i = 0; i < s->window_size; i++) {
    const gdouble weight = s->window_values->values[i];
    if (!isfinite (weight))
      return spec_refuse_settings (
          error, "{window-values} has %g at index %d. All its numbers must be finite.", weight, i);
    sum += weight;
    sum_of_magnitudes += fabs (weight);
    peak = MAX (peak, fabs (weight));
  }
  if (peak == 0)
    return spec_refuse_settings (
        error, "{window-values} holds only zeros, so every spectrum would be zero.");
  if (peak < LOWEST_WINDOW_PEAK || peak > HIGHEST_WINDOW_PEAK)
    return spec_refuse_settings (error,
        "{window-values} peaks at %g, which float32 spectra have no room for. Scale it to a peak "
        "from %g to %g; 1 is usual.",
        peak, LOWEST_WINDOW_PEAK, HIGHEST_WINDOW_PEAK);
  if ((s->scaling == SPEC_SCALING_SPECTRUM || s->scaling == SPEC_SCALING_FULL_SCALE) &&
      fabs (sum) < LEAST_WINDOW_SUM * sum_of_magnitudes)
    return spec_refuse_settings (error,
        "scaling=%s divides by the window's sum, but {window-values} sums to zero. Set scaling to "
        "density, band or none.",
        s->scaling == SPEC_SCALING_SPECTRUM ? "spectrum" : "full-scale");
  return TRUE;
}

static gboolean
check_custom_window (const SpecSettings *s, GError **error)
{
  if (!s->window_values)
    return spec_refuse_settings (
        error, "window=custom needs {window-values}. Set that, or choose another window.");
  if (s->window != SPEC_WINDOW_CUSTOM) {
    g_autofree char *name =
        spec_setting_format (&spec_setting_table[spec_setting_find ("window")], s->window);
    return spec_refuse_settings (
        error, "window=%s and {window-values} both give the window. Leave one of them out.", name);
  }
  return check_window_length (s, error) && check_window_weights (s, error);
}

static gboolean
check_mfcc (const SpecSettings *s, GError **error)
{
  if (!s->filterbank && s->mel_bands < s->mfcc)
    return spec_refuse_settings (error,
        "mfcc=%d needs as many mel bands, but {mel-bands}=%d. Set {mel-bands} to at least %d, or "
        "mfcc to at most %d.",
        s->mfcc, s->mel_bands, s->mfcc, s->mel_bands);
  if (s->log == SPEC_LOG_NONE)
    return spec_refuse_settings (
        error, "mfcc=%d needs log mel bands, but log=none. Set log to db, log10 or ln.", s->mfcc);
  return TRUE;
}

gboolean
spec_settings_check (const SpecSettings *s, GError **error)
{
  if (!check_ranges (s, error))
    return FALSE;
  if ((s->window_values || s->window == SPEC_WINDOW_CUSTOM) && !check_custom_window (s, error))
    return FALSE;
  if (s->window_size > s->fft_size)
    return spec_refuse_settings (error,
        "{window-size}=%d is longer than {fft-size}=%d. Set {window-size} to at most %d, or "
        "{fft-size} to at least %d.",
        s->window_size, s->fft_size, s->fft_size, s->window_size);
  if (!check_combinations (s, error) || !check_frequency_range (s, error) ||
      (s->calibration && !check_calibration (s->calibration, error)) ||
      (s->filterbank && !check_filterbank (s, error)))
    return FALSE;
  if (s->power_floor > 0 && s->power_floor < FLT_MIN)
    return spec_refuse_settings (error,
        "{power-floor}=%g is too small for float32 spectra. Set it to at least 1.2e-38, or to 0.",
        s->power_floor);
  if (s->log != SPEC_LOG_NONE && s->log_floor < FLT_MIN)
    return spec_refuse_settings (error,
        "{log-floor}=%g is too small for float32 spectra. Set it to at least 1.2e-38.",
        s->log_floor);
  if (s->output_format == SPEC_OUTPUT_FLOAT16 && s->log == SPEC_LOG_NONE)
    return spec_refuse_settings (error,
        "{output-format}=float16 has too little range for spectra without a logarithm. Set log to "
        "db, log10 or ln, or use {output-format}=float32.");
  return s->mfcc == 0 || check_mfcc (s, error);
}
