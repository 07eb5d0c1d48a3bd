/* The settings as text, spelled as gst-launch-1.0 spells properties. */
#include <math.h>

#include "engine/base/error.h"
#include "engine/plan/setting-table.h"

char *
spec_setting_format (const SpecSetting *setting, gdouble value)
{
  const gboolean in_range = value >= setting->minimum && value <= setting->maximum;
  if (setting->kind == SPEC_SETTING_ENUM && in_range)
    return g_strdup (setting->enum_values[(guint) value].value_nick);
  if (setting->kind == SPEC_SETTING_BOOLEAN && in_range)
    return g_strdup (value != 0 ? "true" : "false");

  char text[G_ASCII_DTOSTR_BUF_SIZE];
  g_ascii_formatd (text, sizeof text, setting->kind == SPEC_SETTING_TIME ? "%.0f" : "%.15g", value);
  if (g_ascii_strtod (text, NULL) != value)
    g_ascii_dtostr (text, sizeof text, value);
  return g_strdup (text);
}

gboolean
spec_setting_refuse (const SpecSetting *setting, const char *value, GError **error)
{
  g_autoptr (GString) allowed = g_string_new (NULL);
  g_autofree char *first = spec_setting_format (setting, setting->minimum);
  g_autofree char *last = spec_setting_format (setting, setting->maximum);

  if (setting->kind != SPEC_SETTING_ENUM && setting->kind != SPEC_SETTING_BOOLEAN) {
    g_string_printf (allowed, "a %snumber from %s to %s",
        setting->kind == SPEC_SETTING_DOUBLE ? "" : "whole ", first, last);
  } else {
    g_string_append (allowed, first);
    for (guint i = 1; i < (guint) setting->maximum; i++)
      g_string_append_printf (allowed, ", %s", setting->enum_values[i].value_nick);
    g_string_append_printf (allowed, " or %s", last);
  }
  g_set_error (error, SPEC_ERROR, SPEC_ERROR_SETTINGS, "%s=%s is not valid. Use %s.", setting->name,
      value, allowed->str);
  return FALSE;
}

static gboolean
parse_value (const SpecSetting *setting, const char *text, gdouble *value)
{
  if (setting->kind == SPEC_SETTING_ENUM || setting->kind == SPEC_SETTING_BOOLEAN) {
    for (guint i = 0; i <= (guint) setting->maximum; i++) {
      g_autofree char *word = spec_setting_format (setting, i);
      if (g_ascii_strcasecmp (word, text) == 0) {
        *value = i;
        return TRUE;
      }
    }
  }

  char *end;
  *value = g_ascii_strtod (text, &end);
  return end != text && *end == '\0' && *value >= setting->minimum && *value <= setting->maximum &&
      (setting->kind == SPEC_SETTING_DOUBLE || *value == floor (*value));
}

static gboolean
refuse_name (const char *text, GError **error)
{
  return spec_refuse_settings (error,
      "\"%s\" sets no analysis property. Write name=value, with a name that "
      "\"gst-inspect-1.0 gpuspectrogram\" lists.",
      text);
}

gboolean
spec_choices_set_text (SpecChoices *choices, const char *name, const char *text, GError **error)
{
  const gint index = spec_setting_find (name);
  if (index < 0) {
    g_autofree char *pair = g_strconcat (name, "=", text, NULL);
    return refuse_name (pair, error);
  }

  const SpecSetting *setting = &spec_setting_table[index];
  if (setting->kind == SPEC_SETTING_TABLE) {
    g_auto (GValue) path = G_VALUE_INIT;
    g_value_set_string (g_value_init (&path, G_TYPE_STRING), text);
    spec_choices_set (choices, index, &path);
    return TRUE;
  }

  gdouble value;
  if (!parse_value (setting, text, &value))
    return spec_setting_refuse (setting, text, error);
  spec_setting_write (setting, &choices->values, value);
  choices->is_set |= G_GUINT64_CONSTANT (1) << index;
  return TRUE;
}

gboolean
spec_choices_parse (SpecChoices *choices, const char *text, GError **error)
{
  g_auto (GStrv) pairs = g_strsplit_set (text, " \t\n", -1);
  g_auto (SpecChoices) parsed = {0};
  spec_choices_copy (&parsed, choices);
  for (char **pair = pairs; *pair; pair++) {
    if (!**pair)
      continue;
    g_auto (GStrv) parts = g_strsplit (*pair, "=", 2);
    if (!parts[1])
      return refuse_name (*pair, error);
    if (!spec_choices_set_text (&parsed, parts[0], parts[1], error))
      return FALSE;
  }
  spec_choices_copy (choices, &parsed);
  return TRUE;
}
