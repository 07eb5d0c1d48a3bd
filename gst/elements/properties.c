#include "gst/elements/properties.h"

#include "io/tables/tables.h"

/* Looks the type up by name before registering it, because a process may hold this code twice: in
 * the plugin and in the command. GObject initialises one class at a time, so this needs no lock. */
static GType
get_enum_type (const SpecSetting *setting)
{
  const GType type = g_type_from_name (setting->enum_type_name);
  return type ? type : g_enum_register_static (setting->enum_type_name, setting->enum_values);
}

static gboolean
may_change_while_playing (guint index)
{
  static const char *const running[] = {"max-latency", "alignment-threshold", NULL};
  return spec_setting_group (index) == SPEC_GROUP_ANALYSIS ||
      g_strv_contains (running, spec_setting_name (index));
}

static GParamSpec *
new_param_spec (guint index)
{
  const SpecSetting *s = &spec_setting_table[index];
  const char *name = spec_spell_as (s->name, SPEC_SPELLING_PROPERTY);
  const GParamFlags flags = G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS |
      (may_change_while_playing (index) ? GST_PARAM_MUTABLE_PLAYING : GST_PARAM_MUTABLE_READY);
  switch (s->kind) {
    case SPEC_SETTING_INT:
      return g_param_spec_int (
          name, s->label, s->text, (gint) s->minimum, (gint) s->maximum, (gint) s->fallback, flags);
    case SPEC_SETTING_UINT:
      return g_param_spec_uint (name, s->label, s->text, (guint) s->minimum, (guint) s->maximum,
          (guint) s->fallback, flags);
    case SPEC_SETTING_UINT64:
      return g_param_spec_uint64 (name, s->label, s->text, (guint64) s->minimum,
          (guint64) s->maximum, (guint64) s->fallback, flags);
    case SPEC_SETTING_DOUBLE:
      return g_param_spec_double (name, s->label, s->text, (gdouble) s->minimum,
          (gdouble) s->maximum, (gdouble) s->fallback, flags);
    case SPEC_SETTING_RATE:
      return spec_setting_group (index) == SPEC_GROUP_READING
          ? g_param_spec_uint (name, s->label, s->text, 0, G_MAXINT, 0, flags)
          : g_param_spec_int (name, s->label, s->text, 0, G_MAXINT, 0, flags);
    case SPEC_SETTING_BOOLEAN:
      return g_param_spec_boolean (name, s->label, s->text, s->fallback != 0, flags);
    case SPEC_SETTING_ENUM:
      return g_param_spec_enum (
          name, s->label, s->text, get_enum_type (s), (gint) s->fallback, flags);
    default:
      return g_param_spec_string (name, s->label, s->text, NULL, flags);
  }
}

void
spec_properties_install_group (GObjectClass *klass, SpecSettingGroup group)
{
  for (guint i = 0; i < SPEC_N_SETTINGS; i++) {
    if (spec_setting_group (i) != group)
      continue;
    GParamSpec *property = new_param_spec (i);
    g_object_class_install_property (klass, i + 1, property);
    if (G_IS_PARAM_SPEC_ENUM (property))
      gst_type_mark_as_plugin_api (property->value_type, 0);
  }
}

static SpecNumber
get_number (const GValue *value)
{
  switch (G_VALUE_TYPE (value)) {
    case G_TYPE_INT:
      return g_value_get_int (value);
    case G_TYPE_UINT:
      return g_value_get_uint (value);
    case G_TYPE_UINT64:
      return g_value_get_uint64 (value);
    case G_TYPE_DOUBLE:
      return g_value_get_double (value);
    case G_TYPE_BOOLEAN:
      return g_value_get_boolean (value) != FALSE;
    default:
      return g_value_get_enum (value);
  }
}

void
spec_properties_set_choice (SpecChoices *choices, guint id, const GValue *value)
{
  if (G_VALUE_HOLDS_STRING (value))
    spec_choices_read (choices, id - 1, g_value_get_string (value), NULL);
  else
    spec_choices_set_number (choices, id - 1, get_number (value));
}

void
spec_properties_get_choice (const SpecChoices *choices, guint id, GValue *value)
{
  SpecAllSettings settings;
  spec_choices_resolve_all (choices, &settings);
  spec_setting_to_value (id - 1, &settings, value);
}
