/* Reads, writes and copies settings, and presents them as GObject properties. */
#include "engine/plan/setting-table.h"

#define TABLE_FIELD(setting, settings) G_STRUCT_MEMBER (SpecTable *, settings, (setting)->offset)

gdouble
spec_setting_read (const SpecSetting *setting, const SpecSettings *settings)
{
  if (setting->kind == SPEC_SETTING_DOUBLE)
    return G_STRUCT_MEMBER (const gdouble, settings, setting->offset);
  if (setting->kind == SPEC_SETTING_TIME)
    return (gdouble) G_STRUCT_MEMBER (const guint64, settings, setting->offset);
  return G_STRUCT_MEMBER (const gint, settings, setting->offset);
}

void
spec_setting_write (const SpecSetting *setting, SpecSettings *settings, gdouble value)
{
  if (setting->kind == SPEC_SETTING_DOUBLE)
    G_STRUCT_MEMBER (gdouble, settings, setting->offset) = value;
  else if (setting->kind == SPEC_SETTING_TIME)
    G_STRUCT_MEMBER (guint64, settings, setting->offset) = (guint64) value;
  else
    G_STRUCT_MEMBER (gint, settings, setting->offset) = (gint) value;
}

void
spec_setting_assign (const SpecSetting *setting, SpecSettings *to, const SpecSettings *from)
{
  if (setting->kind == SPEC_SETTING_TABLE)
    TABLE_FIELD (setting, to) = TABLE_FIELD (setting, from);
  else
    spec_setting_write (setting, to, spec_setting_read (setting, from));
}

/* Looks the type up by name before registering it, because a process may hold this code twice: in
 * a plugin and in a program. */
static GType
enum_type (const SpecSetting *setting)
{
  static GMutex lock;
  g_mutex_lock (&lock);
  GType type = g_type_from_name (setting->enum_type_name);
  if (!type)
    type = g_enum_register_static (setting->enum_type_name, setting->enum_values);
  g_mutex_unlock (&lock);
  return type;
}

static GType
value_type (const SpecSetting *setting)
{
  switch (setting->kind) {
    case SPEC_SETTING_INT:
      return G_TYPE_INT;
    case SPEC_SETTING_TIME:
      return G_TYPE_UINT64;
    case SPEC_SETTING_DOUBLE:
      return G_TYPE_DOUBLE;
    case SPEC_SETTING_BOOLEAN:
      return G_TYPE_BOOLEAN;
    case SPEC_SETTING_TABLE:
      return G_TYPE_STRING;
    default:
      return enum_type (setting);
  }
}

const char *
spec_setting_name (guint index)
{
  return spec_setting_table[index].name;
}

gint
spec_setting_find (const char *name)
{
  for (gint i = 0; i < SPEC_SETTING_COUNT; i++) {
    if (g_str_equal (spec_setting_table[i].name, name))
      return i;
  }
  return -1;
}

gboolean
spec_setting_is_table (guint index)
{
  return spec_setting_table[index].kind == SPEC_SETTING_TABLE;
}

GParamSpec *
spec_setting_new_param_spec (guint index)
{
  /* GST_PARAM_MUTABLE_PLAYING, which this folder cannot include. */
  const GParamFlags mutable_playing = 1 << (G_PARAM_USER_SHIFT + 4);
  const GParamFlags flags = G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | mutable_playing;
  const SpecSetting *s = &spec_setting_table[index];

  switch (s->kind) {
    case SPEC_SETTING_INT:
      return g_param_spec_int (s->name, s->label, s->text, (gint) s->minimum, (gint) s->maximum,
          (gint) s->fallback, flags);
    case SPEC_SETTING_TIME:
      return g_param_spec_uint64 (s->name, s->label, s->text, 0, (guint64) s->maximum, 0, flags);
    case SPEC_SETTING_DOUBLE:
      return g_param_spec_double (
          s->name, s->label, s->text, s->minimum, s->maximum, s->fallback, flags);
    case SPEC_SETTING_BOOLEAN:
      return g_param_spec_boolean (s->name, s->label, s->text, s->fallback != 0, flags);
    case SPEC_SETTING_TABLE:
      return g_param_spec_string (s->name, s->label, s->text, NULL, flags);
    default:
      return g_param_spec_enum (
          s->name, s->label, s->text, enum_type (s), (gint) s->fallback, flags);
  }
}

static gdouble
number_from_value (SpecSettingKind kind, const GValue *value)
{
  switch (kind) {
    case SPEC_SETTING_INT:
      return g_value_get_int (value);
    case SPEC_SETTING_TIME:
      return (gdouble) g_value_get_uint64 (value);
    case SPEC_SETTING_DOUBLE:
      return g_value_get_double (value);
    case SPEC_SETTING_BOOLEAN:
      return g_value_get_boolean (value) != FALSE;
    default:
      return g_value_get_enum (value);
  }
}

static SpecTable *
load_table (const SpecSetting *setting, const char *path)
{
  if (!path || !*path)
    return NULL;
  g_autoptr (GError) error = NULL;
  SpecTable *table = setting->read_table (path, &error);
  return table ? table : spec_table_new_unreadable (path, error->message);
}

void
spec_choices_set (SpecChoices *choices, guint index, const GValue *value)
{
  const SpecSetting *setting = &spec_setting_table[index];
  if (setting->kind == SPEC_SETTING_TABLE) {
    g_autoptr (SpecTable) table = load_table (setting, g_value_get_string (value));
    spec_choices_set_table (choices, index, table);
    return;
  }
  spec_setting_write (setting, &choices->values, number_from_value (setting->kind, value));
  choices->is_set |= G_GUINT64_CONSTANT (1) << index;
}

void
spec_choices_set_table (SpecChoices *choices, guint index, SpecTable *table)
{
  g_return_if_fail (spec_setting_is_table (index));
  SpecTable *before = spec_settings_get_table (&choices->values, index);
  TABLE_FIELD (&spec_setting_table[index], &choices->values) = spec_table_ref (table);
  spec_table_unref (before);
  choices->is_set |= G_GUINT64_CONSTANT (1) << index;
}

void
spec_choices_unset (SpecChoices *choices, guint index)
{
  if (spec_setting_is_table (index))
    spec_choices_set_table (choices, index, NULL);
  choices->is_set &= ~(G_GUINT64_CONSTANT (1) << index);
}

void
spec_choices_copy (SpecChoices *to, const SpecChoices *from)
{
  spec_settings_copy (&to->values, &from->values);
  to->is_set = from->is_set;
}

void
spec_choices_clear (SpecChoices *choices)
{
  spec_settings_clear (&choices->values);
  choices->is_set = 0;
}

void
spec_settings_copy (SpecSettings *to, const SpecSettings *from)
{
  for (guint i = 0; i < SPEC_SETTING_COUNT; i++) {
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

SpecTable *
spec_settings_get_table (const SpecSettings *settings, guint index)
{
  return spec_setting_is_table (index) ? TABLE_FIELD (&spec_setting_table[index], settings) : NULL;
}

void
spec_settings_get (const SpecSettings *settings, guint index, GValue *value)
{
  const SpecSetting *setting = &spec_setting_table[index];
  if (G_VALUE_TYPE (value) == G_TYPE_INVALID)
    g_value_init (value, value_type (setting));
  if (setting->kind == SPEC_SETTING_TABLE) {
    const SpecTable *table = TABLE_FIELD (setting, settings);
    g_value_set_string (value, table ? table->path : NULL);
    return;
  }

  const gdouble number = spec_setting_read (setting, settings);
  switch (setting->kind) {
    case SPEC_SETTING_INT:
      g_value_set_int (value, (gint) number);
      break;
    case SPEC_SETTING_TIME:
      g_value_set_uint64 (value, (guint64) number);
      break;
    case SPEC_SETTING_DOUBLE:
      g_value_set_double (value, number);
      break;
    case SPEC_SETTING_BOOLEAN:
      g_value_set_boolean (value, number != 0);
      break;
    default:
      g_value_set_enum (value, (gint) number);
  }
}

gboolean
spec_settings_equal (const SpecSettings *a, const SpecSettings *b)
{
  for (guint i = 0; i < SPEC_SETTING_COUNT; i++) {
    const SpecSetting *setting = &spec_setting_table[i];
    const gboolean same = setting->kind == SPEC_SETTING_TABLE
        ? spec_table_equal (TABLE_FIELD (setting, a), TABLE_FIELD (setting, b))
        : spec_setting_read (setting, a) == spec_setting_read (setting, b);
    if (!same)
      return FALSE;
  }
  return TRUE;
}
