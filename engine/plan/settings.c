/* Finds settings in the table, and reads, writes and copies their fields. */
#include "engine/plan/setting-table.h"

#define FIELD(type, setting, settings) G_STRUCT_MEMBER (type, settings, (setting)->offset)

G_STATIC_ASSERT (offsetof (SpecAllSettings, analysis) == 0);

const char *
spec_setting_name (guint index)
{
  return spec_setting_table[index].name;
}

gint
spec_setting_find (const char *name)
{
  for (gint i = 0; i < SPEC_N_SETTINGS; i++)
    if (g_str_equal (spec_setting_name (i), name))
      return i;
  return -1;
}

gint
spec_setting_find_spelled (const char *name, SpecSpelling spelling)
{
  g_autofree char *hyphenated = g_strdelimit (g_strdup (name), "_", '-');
  for (gint i = 0; i < SPEC_N_SETTINGS; i++)
    if (g_str_equal (spec_spell_as (spec_setting_name (i), spelling), hyphenated))
      return i;
  return -1;
}

SpecSettingGroup
spec_setting_group (guint index)
{
  const gsize offset = spec_setting_table[index].offset;
  if (offset >= offsetof (SpecAllSettings, reading))
    return SPEC_GROUP_READING;
  if (offset >= offsetof (SpecAllSettings, clip))
    return SPEC_GROUP_CLIP;
  return offset >= offsetof (SpecAllSettings, options) ? SPEC_GROUP_RUNNING : SPEC_GROUP_ANALYSIS;
}

gboolean
spec_setting_is_table (guint index)
{
  return spec_setting_table[index].kind == SPEC_SETTING_TABLE;
}

SpecNumber
spec_setting_read (const SpecSetting *setting, gconstpointer settings)
{
  switch (setting->kind) {
    case SPEC_SETTING_DOUBLE:
    case SPEC_SETTING_RATE:
      return FIELD (const gdouble, setting, settings);
    case SPEC_SETTING_UINT64:
      return FIELD (const guint64, setting, settings);
    case SPEC_SETTING_UINT:
      return FIELD (const guint, setting, settings);
    default:
      return FIELD (const gint, setting, settings);
  }
}

void
spec_setting_write (const SpecSetting *setting, SpecAllSettings *settings, SpecNumber value)
{
  switch (setting->kind) {
    case SPEC_SETTING_DOUBLE:
    case SPEC_SETTING_RATE:
      FIELD (gdouble, setting, settings) = (gdouble) value;
      break;
    case SPEC_SETTING_UINT64:
      FIELD (guint64, setting, settings) = (guint64) value;
      break;
    case SPEC_SETTING_UINT:
      FIELD (guint, setting, settings) = (guint) value;
      break;
    default:
      FIELD (gint, setting, settings) = (gint) value;
  }
}

void
spec_number_to_value (SpecNumber number, GValue *value)
{
  switch (G_VALUE_TYPE (value)) {
    case G_TYPE_INT:
      g_value_set_int (value, (gint) number);
      break;
    case G_TYPE_UINT:
      g_value_set_uint (value, (guint) number);
      break;
    case G_TYPE_UINT64:
      g_value_set_uint64 (value, (guint64) number);
      break;
    case G_TYPE_DOUBLE:
      g_value_set_double (value, (gdouble) number);
      break;
    case G_TYPE_BOOLEAN:
      g_value_set_boolean (value, number != 0);
      break;
    default:
      g_value_set_enum (value, (gint) number);
  }
}

void
spec_setting_to_value (guint index, gconstpointer settings, GValue *value)
{
  const SpecSetting *setting = &spec_setting_table[index];
  static const GType types[] = {[SPEC_SETTING_INT] = G_TYPE_INT,
      [SPEC_SETTING_UINT] = G_TYPE_UINT,
      [SPEC_SETTING_UINT64] = G_TYPE_UINT64,
      [SPEC_SETTING_DOUBLE] = G_TYPE_DOUBLE,
      [SPEC_SETTING_RATE] = G_TYPE_INT,
      [SPEC_SETTING_BOOLEAN] = G_TYPE_BOOLEAN,
      [SPEC_SETTING_ENUM] = G_TYPE_INT,
      [SPEC_SETTING_TEXT] = G_TYPE_STRING,
      [SPEC_SETTING_TABLE] = G_TYPE_STRING};
  if (G_VALUE_TYPE (value) == G_TYPE_INVALID)
    g_value_init (value, types[setting->kind]);
  if (G_VALUE_HOLDS_STRING (value))
    g_value_take_string (value, spec_setting_to_text (setting, settings));
  else
    spec_number_to_value (spec_setting_read (setting, settings), value);
}

SpecTable *
spec_settings_get_table (const SpecSettings *settings, guint index)
{
  return spec_setting_is_table (index) ? FIELD (SpecTable *, &spec_setting_table[index], settings)
                                       : NULL;
}

void
spec_settings_copy (SpecSettings *to, const SpecSettings *from)
{
  for (guint i = 0; i < SPEC_N_ANALYSIS_SETTINGS; i++) {
    spec_table_ref (spec_settings_get_table (from, i));
    spec_table_unref (spec_settings_get_table (to, i));
  }
  *to = *from;
}

void
spec_settings_clear (SpecSettings *settings)
{
  static const SpecSettings zeros;
  spec_settings_copy (settings, &zeros);
}

gboolean
spec_settings_equal (const SpecSettings *a, const SpecSettings *b)
{
  for (guint i = 0; i < SPEC_N_ANALYSIS_SETTINGS; i++) {
    const SpecSetting *setting = &spec_setting_table[i];
    gboolean same;
    if (setting->kind == SPEC_SETTING_TABLE)
      same = spec_table_equal (spec_settings_get_table (a, i), spec_settings_get_table (b, i));
    else if (setting->kind == SPEC_SETTING_TEXT)
      same = FIELD (const char *, setting, a) == FIELD (const char *, setting, b);
    else
      same = spec_setting_read (setting, a) == spec_setting_read (setting, b);
    if (!same)
      return FALSE;
  }
  return TRUE;
}

gboolean
spec_backend_choice_parse (const char *name, SpecBackendChoice *choice)
{
  SpecNumber value;
  if (!spec_setting_parse (&spec_setting_table[spec_setting_find ("backend")], name, &value, NULL))
    return FALSE;
  *choice = (SpecBackendChoice) value;
  return TRUE;
}
