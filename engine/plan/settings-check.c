/* Refuses settings that contradict each other, whatever the input. */
#include <float.h>

#include "engine/base/error.h"
#include "engine/plan/setting-table.h"

static char *
format_named (const SpecSettings *settings, const char *name)
{
  const SpecSetting *setting = &spec_setting_table[spec_setting_find (name)];
  return spec_setting_format (setting, spec_setting_read (setting, settings));
}

static gboolean
check_table_was_read (const SpecSetting *setting, const SpecTable *table, GError **error)
{
  if (!table || !table->fault)
    return TRUE;
  g_autofree char *name = g_filename_display_name (table->path);
  return spec_refuse_settings (
      error, "%s=%s cannot be used. %s", setting->name, name, table->fault);
}

static gboolean
check_ranges (const SpecSettings *settings, GError **error)
{
  for (guint i = 0; i < SPEC_SETTING_COUNT; i++) {
    const SpecSetting *setting = &spec_setting_table[i];
    if (setting->kind == SPEC_SETTING_TABLE) {
      if (!check_table_was_read (setting, spec_settings_get_table (settings, i), error))
        return FALSE;
      continue;
    }
    const gdouble value = spec_setting_read (setting, settings);
    if (!(value >= setting->minimum && value <= setting->maximum)) {
      g_autofree char *text = spec_setting_format (setting, value);
      return spec_setting_refuse (setting, text, error);
    }
  }
  return TRUE;
}

/* One message names all the settings that conflict, because a preset brings several of them. */
static gboolean
check_complex (const SpecSettings *s, GError **error)
{
  const struct {
    gboolean is_on;
    const char *name;
    const char *off;
  } steps[] = {
      {s->scaling != SPEC_SCALING_NONE, "scaling", "none"},
      {s->mel_bands != 0, "mel-bands", "0"},
      {s->average != 1, "average", "1"},
      {s->log != SPEC_LOG_NONE, "log", "none"},
      {s->mfcc != 0, "mfcc", "0"},
  };
  g_autoptr (GString) found = g_string_new (NULL);
  g_autoptr (GString) remedy = g_string_new (NULL);
  for (guint i = 0; i < G_N_ELEMENTS (steps); i++) {
    if (!steps[i].is_on)
      continue;
    g_autofree char *value = format_named (s, steps[i].name);
    g_string_append_printf (found, " %s=%s", steps[i].name, value);
    g_string_append_printf (remedy, " %s=%s", steps[i].name, steps[i].off);
  }
  if (found->len == 0)
    return TRUE;
  return spec_refuse_settings (error,
      "output=complex cannot be combined with%s. Set%s, or use output=power or output=magnitude.",
      found->str, remedy->str);
}

static gboolean
check_mfcc (const SpecSettings *s, GError **error)
{
  if (s->mel_bands < s->mfcc)
    return spec_refuse_settings (error,
        "mfcc=%d needs as many mel bands, but mel-bands=%d. Set mel-bands to at least %d, or mfcc "
        "to at most %d.",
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
  if (s->window_size > s->fft_size)
    return spec_refuse_settings (error,
        "window-size=%d is longer than fft-size=%d. Set window-size to at most %d, or fft-size to "
        "at least %d.",
        s->window_size, s->fft_size, s->fft_size, s->window_size);
  if (s->output == SPEC_OUTPUT_COMPLEX && !check_complex (s, error))
    return FALSE;
  if (s->max_frequency > 0 && s->min_frequency > s->max_frequency)
    return spec_refuse_settings (error,
        "min-frequency=%.10g is above max-frequency=%.10g. Lower the first or raise the second.",
        s->min_frequency, s->max_frequency);
  if (s->log != SPEC_LOG_NONE && s->log_floor < FLT_MIN)
    return spec_refuse_settings (error,
        "log-floor=%g is too small for float32 spectra. Set it to at least 1.2e-38.", s->log_floor);
  return s->mfcc == 0 || check_mfcc (s, error);
}
