/* The one description of each analysis setting. Only this folder and the tests include it. */
#pragma once

#include "engine/plan/settings.h"

typedef enum {
  SPEC_SETTING_INT,
  SPEC_SETTING_TIME, /* a guint64 of nanoseconds, below 2^53 */
  SPEC_SETTING_DOUBLE,
  SPEC_SETTING_BOOLEAN,
  SPEC_SETTING_ENUM,
  SPEC_SETTING_TABLE,
} SpecSettingKind;

typedef struct {
  const char *name;
  const char *label;
  gsize offset; /* of the field in SpecSettings; booleans and enums are stored as a gint */
  SpecSettingKind kind;
  gdouble minimum;
  gdouble maximum;
  gdouble fallback;
  const char *enum_type_name;
  const GEnumValue *enum_values; /* in the order of their values, from 0 */
  SpecTable *(*read_table) (const char *path, GError **error);
  const char *text;
} SpecSetting;

extern const SpecSetting spec_setting_table[SPEC_SETTING_COUNT];

/* These serve every kind of setting but a table, since a double holds all their values exactly. */
gdouble spec_setting_read (const SpecSetting *setting, const SpecSettings *settings);
void spec_setting_write (const SpecSetting *setting, SpecSettings *settings, gdouble value);

/* Copies one setting's field. A table is borrowed: no reference is taken or released. */
void spec_setting_assign (const SpecSetting *setting, SpecSettings *to, const SpecSettings *from);

/* Returns the value as gst-launch-1.0 spells it. */
char *spec_setting_format (const SpecSetting *setting, gdouble value);

/* Sets an error that lists what the setting takes instead of `value`, and returns FALSE. */
gboolean spec_setting_refuse (const SpecSetting *setting, const char *value, GError **error);
