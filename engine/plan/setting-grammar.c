/* The values of settings as text. */
#include <errno.h>
#include <math.h>

#include "engine/base/nearest.h"
#include "engine/plan/setting-table.h"

/* Each is false and then true. Messages use the first pair. */
static const char *const truth_words[][2] = {{"false", "true"}, {"no", "yes"}, {"f", "t"}};

static gboolean
is_in_range (const SpecSetting *setting, SpecNumber value)
{
  if (setting->kind == SPEC_SETTING_RATE)
    return value == 0 || spec_rate_is_in_range ((gdouble) value);
  return value >= setting->minimum && value <= setting->maximum;
}

static gboolean
takes_words (const SpecSetting *setting)
{
  return setting->kind == SPEC_SETTING_ENUM || setting->kind == SPEC_SETTING_BOOLEAN;
}

/* Fifteen digits give back any number that a person has typed. */
char *
spec_format_double (gdouble value)
{
  char text[G_ASCII_DTOSTR_BUF_SIZE];
  g_ascii_formatd (text, sizeof text, "%.15g", value);
  if (g_ascii_strtod (text, NULL) != value)
    g_ascii_dtostr (text, sizeof text, value);
  return g_strdup (text);
}

char *
spec_setting_format (const SpecSetting *setting, SpecNumber value)
{
  if (setting->kind == SPEC_SETTING_ENUM && is_in_range (setting, value))
    return g_strdup (setting->enum_values[(guint) value].value_nick);
  if (setting->kind == SPEC_SETTING_BOOLEAN && is_in_range (setting, value))
    return g_strdup (truth_words[0][value != 0]);
  return spec_setting_is_real (setting) ? spec_format_double ((gdouble) value)
                                        : g_strdup_printf ("%.0Lf", value);
}

char *
spec_setting_to_text (const SpecSetting *setting, gconstpointer settings)
{
  if (setting->kind == SPEC_SETTING_TEXT)
    return g_strdup (G_STRUCT_MEMBER (char *const, settings, setting->offset));
  if (setting->kind != SPEC_SETTING_TABLE)
    return spec_setting_format (setting, spec_setting_read (setting, settings));

  const SpecTable *table = G_STRUCT_MEMBER (SpecTable *const, settings, setting->offset);
  if (table && !table->path && table->rows * table->columns == 1)
    return spec_format_double (table->values[0]);
  return table ? g_strdup (table->path) : NULL;
}

GPtrArray *
spec_setting_list_words (const SpecSetting *setting)
{
  GPtrArray *words = g_ptr_array_new_with_free_func (g_free);
  for (const GEnumValue *each = setting->enum_values; each && each->value_nick; each++)
    g_ptr_array_add (words, g_strdup (each->value_nick));
  for (guint i = 0; setting->kind == SPEC_SETTING_BOOLEAN && i < 2; i++)
    g_ptr_array_add (words, g_strdup (truth_words[0][i]));
  return words;
}

gboolean
spec_setting_refuse (const SpecSetting *setting, const char *text, GError **error)
{
  g_autoptr (GPtrArray) words = spec_setting_list_words (setting);
  g_autoptr (GString) allowed = g_string_new (NULL);
  for (guint i = 0; i < words->len; i++) {
    if (i > 0)
      g_string_append (allowed, i + 1 < words->len ? ", " : " or ");
    g_string_append (allowed, words->pdata[i]);
  }
  if (setting->kind == SPEC_SETTING_RATE) {
    g_string_printf (allowed, "0, or a number from %g to %g", SPEC_MIN_RATE, SPEC_MAX_RATE);
  } else if (words->len == 0) {
    g_autofree char *first = spec_setting_format (setting, setting->minimum);
    g_autofree char *last = spec_setting_format (setting, setting->maximum);
    g_string_printf (allowed, "a %snumber from %s to %s",
        spec_setting_is_real (setting) ? "" : "whole ", first, last);
  }
  g_autofree char *hint = spec_hint_nearest (text, words, NULL);
  return spec_refuse_settings (error, "%s=%s is not valid. Use %s.%s%s", spec_spell (setting->name),
      text, allowed->str, hint ? " " : "", hint ? hint : "");
}

static gboolean
is_word (const char *text, const char *word)
{
  return g_ascii_strcasecmp (text, word) == 0;
}

/* This and the next return NaN for text that they do not understand. */
static SpecNumber
parse_word (const SpecSetting *setting, const char *text)
{
  if (!takes_words (setting))
    return is_word (text, "min") ? setting->minimum
        : is_word (text, "max")  ? setting->maximum
                                 : NAN;
  for (const GEnumValue *each = setting->enum_values; each && each->value_nick; each++)
    if (is_word (text, each->value_nick) || is_word (text, each->value_name))
      return each->value;
  for (guint i = 0; setting->kind == SPEC_SETTING_BOOLEAN && i < G_N_ELEMENTS (truth_words); i++)
    if (is_word (text, truth_words[i][FALSE]) || is_word (text, truth_words[i][TRUE]))
      return is_word (text, truth_words[i][TRUE]);
  return NAN;
}

static SpecNumber
parse_double (const char *text)
{
  char *end;
  const gdouble value = g_ascii_strtod (text, &end);
  return end != text && *end == '\0' ? value : NAN;
}

/* A rate may be a quotient, such as 1/3. */
static SpecNumber
parse_rate (const char *text)
{
  g_auto (GStrv) terms = g_strsplit (text, "/", 2);
  if (g_strv_length (terms) < 2)
    return parse_double (text);
  const gdouble rate = (gdouble) parse_double (terms[0]) / (gdouble) parse_double (terms[1]);
  return rate > 0 ? rate : NAN;
}

/* This is exact for all 64 bits, which a double is not. With a `base` of 0, it reads as C and
 * gst-launch-1.0 do. */
static SpecNumber
parse_digits (const char *text, guint base)
{
  char *end;
  errno = 0;
  const gboolean is_negative = strchr (text, '-') != NULL;
  const SpecNumber value = is_negative ? (SpecNumber) g_ascii_strtoll (text, &end, base)
                                       : (SpecNumber) g_ascii_strtoull (text, &end, base);
  return end != text && *end == '\0' && errno == 0 ? value : NAN;
}

gboolean
spec_setting_parse (const SpecSetting *setting, const char *text, SpecNumber *value, GError **error)
{
  const gboolean is_whole = !spec_setting_is_real (setting);
  *value = parse_word (setting, text);
  if (isnan (*value) && setting->kind != SPEC_SETTING_DOUBLE) {
    const SpecNumber decimal = parse_digits (text, 10);
    const SpecNumber launched = parse_digits (text, 0);
    if (islessgreater (decimal, launched))
      return spec_refuse_settings (error,
          "%s=%s could be %.0Lf or, as an octal number, %.0Lf. Write it without a leading zero.",
          spec_spell (setting->name), text, decimal, launched);
    *value = launched;
  }
  if (isnan (*value))
    *value = setting->kind == SPEC_SETTING_RATE ? parse_rate (text) : parse_double (text);
  return (is_in_range (setting, *value) && (!is_whole || *value == floorl (*value))) ||
      spec_setting_refuse (setting, text, error);
}
