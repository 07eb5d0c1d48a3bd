/* The one description of each analysis setting. Private to this folder. */
#pragma once

#include "engine/plan/settings.h"

typedef enum {
  SPEC_SETTING_INT,
  SPEC_SETTING_DOUBLE,
  SPEC_SETTING_BOOLEAN,
  SPEC_SETTING_ENUM,
} SpecSettingKind;

typedef struct {
  const char *name;
  const char *label;
  gsize offset; /* in SpecSettings, of a gdouble or else of something the size of a gint */
  SpecSettingKind kind;
  gdouble minimum;
  gdouble maximum;
  gdouble fallback;
  const char *enum_type_name;
  const GEnumValue *enum_values; /* in the order of their values, from 0 */
  const char *text;
} SpecSetting;

extern const SpecSetting spec_setting_table[SPEC_SETTING_COUNT];

/* A double holds the value of every kind of setting exactly. */
gdouble spec_setting_read (const SpecSetting *setting, const SpecSettings *settings);
void spec_setting_write (const SpecSetting *setting, SpecSettings *settings, gdouble value);

/* The value as gst-launch-1.0 spells it. */
char *spec_setting_format (const SpecSetting *setting, gdouble value);

/* The error for a value, given as text, that the setting does not take. Returns FALSE. */
gboolean spec_setting_refuse (const SpecSetting *setting, const char *value, GError **error);
