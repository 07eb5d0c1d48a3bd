/* The one description of every setting, and the one grammar of their values. The elements'
 * properties, the command's arguments, the C API and Python's keywords all come from it. */
#pragma once

#include "engine/base/error.h"
#include "engine/clip/format.h"
#include "engine/plan/rate.h"
#include "engine/plan/settings.h"
#include "engine/run/options.h"

/* How to read recordings whose files do not tell everything. */
typedef struct {
  char *time_format; /* or NULL */
  gdouble utc_offset;
  gdouble sample_rate;
  char *raw_format; /* or NULL */
  guint channels;   /* 0 if it is not told */
} SpecReadingSettings;

/* A value for every setting. */
typedef struct {
  SpecSettings analysis;
  SpecOptions options;
  SpecClipFormat clip;
  guint64 clip_memory_limit;
  SpecReadingSettings reading;
} SpecAllSettings;

typedef enum {
  SPEC_GROUP_ANALYSIS, /* these come first in the table */
  SPEC_GROUP_RUNNING,
  SPEC_GROUP_CLIP,
  SPEC_GROUP_READING,
} SpecSettingGroup;

typedef enum {
  SPEC_SETTING_INT,
  SPEC_SETTING_UINT,
  SPEC_SETTING_UINT64,
  SPEC_SETTING_DOUBLE,
  SPEC_SETTING_RATE, /* a double, but an element's property is whole, as the rate in its caps is */
  SPEC_SETTING_BOOLEAN,
  SPEC_SETTING_ENUM,
  SPEC_SETTING_TEXT,
  SPEC_SETTING_TABLE,
} SpecSettingKind;

/* The value of a setting that is neither a text nor a table. It holds any double or guint64. */
typedef long double SpecNumber;

typedef struct {
  const char *name; /* as the command spells it: "fft-size", "clip.step" or "--sample-rate" */
  const char *label;
  gsize offset; /* of the field in SpecAllSettings; booleans and enums are stored as a gint */
  SpecSettingKind kind;
  SpecNumber minimum;
  SpecNumber maximum;
  SpecNumber fallback;
  const char *enum_type_name;
  const GEnumValue *enum_values; /* in the order of their values, from 0 */
  const char *text;
} SpecSetting;

#define SPEC_N_SETTINGS (SPEC_N_ANALYSIS_SETTINGS + 22)

extern const SpecSetting spec_setting_table[SPEC_N_SETTINGS];

SpecSettingGroup spec_setting_group (guint index);

static inline gboolean
spec_setting_is_real (const SpecSetting *setting)
{
  return setting->kind == SPEC_SETTING_DOUBLE || setting->kind == SPEC_SETTING_RATE;
}

/* Returns the index of the setting that is called `name` in that spelling, or -1. As in GObject's
 * properties, an underscore may stand for a hyphen. */
gint spec_setting_find_spelled (const char *name, SpecSpelling spelling);

void spec_setting_write (const SpecSetting *setting, SpecAllSettings *settings, SpecNumber value);

/* In these two, `settings` is a SpecAllSettings. For a setting of the analysis it may also be a
 * SpecSettings. */
SpecNumber spec_setting_read (const SpecSetting *setting, gconstpointer settings);

/* Returns the value as spec_setting_parse () takes it. A table gives its file's name or its one
 * number. NULL stands for no text, no table, or an array that came from no file. */
char *spec_setting_to_text (const SpecSetting *setting, gconstpointer settings);

/* Stores the value that a setting has in `settings`, which is as for spec_setting_read ().
 * Initialises `value` too, if it is G_VALUE_INIT; an enum then becomes an int. */
void spec_setting_to_value (guint index, gconstpointer settings, GValue *value);

/* `value` holds a number, a boolean or an enum. */
void spec_number_to_value (SpecNumber number, GValue *value);

/* The text reads back as exactly `value`, in any locale. */
char *spec_format_double (gdouble value);

char *spec_setting_format (const SpecSetting *setting, SpecNumber value);

/* The grammar. A number is decimal, with or without a fraction and an exponent, or hexadecimal, or
 * "min" or "max". A boolean is true, yes, t or 1, or false, no, f or 0. An enum is its nick, its
 * description or its number. Case does not matter. A whole number that gst-launch-1.0 would read as
 * another one, because it takes 010 for octal, is refused. */
gboolean spec_setting_parse (
    const SpecSetting *setting, const char *text, SpecNumber *value, GError **error);

/* Sets an error that lists what the setting takes instead of `text`, and returns FALSE. */
gboolean spec_setting_refuse (const SpecSetting *setting, const char *text, GError **error);

/* Returns the words that an enum or a boolean takes. For other settings the list is empty. */
GPtrArray *spec_setting_list_words (const SpecSetting *setting);
