#include "cli/arguments.h"

#include "cli/options.h"
#include "engine/base/nearest.h"
#include "io/tables/tables.h"

#define VIEW_PREFIX "view."

static SpecChoices reading;

static gboolean
take_reading_option (const char *option, const char *text, gpointer data, GError **error)
{
  return spec_choices_set_text (&reading, spec_setting_find (option), text, error);
}

const GOptionEntry spec_reading_options[] = {
    {"time-format", 0, 0, G_OPTION_ARG_CALLBACK, take_reading_option,
        "How a file's name tells its start, such as %Y%m%d_%H%M%S", "FORMAT"},
    {"utc-offset", 0, 0, G_OPTION_ARG_CALLBACK, take_reading_option,
        "The recorder's clock is this far ahead of UTC", "HOURS"},
    {"sample-rate", 0, 0, G_OPTION_ARG_CALLBACK, take_reading_option,
        "The rate of input without a header, or of a .npy file", "HZ"},
    {"raw-format", 0, 0, G_OPTION_ARG_CALLBACK, take_reading_option,
        "The samples of input without a header: cu8, cf32, ri16_le and the like", "FORMAT"},
    {"channels", 0, 0, G_OPTION_ARG_CALLBACK, take_reading_option,
        "The channels of input without a header, or of a .npy file", "N"},
    {0},
};

const SpecReadingSettings *
spec_arguments_get_reading (void)
{
  return &reading.values.reading;
}

static guint64 start_time;
static guint64 end_time = G_MAXUINT64;

static gboolean
parse_limit (const char *option, const char *text, gpointer data, GError **error)
{
  return spec_options_parse_time (
      option, text, g_str_equal (option, "--start") ? &start_time : &end_time, error);
}

const GOptionEntry spec_part_options[] = {
    {"start", 0, 0, G_OPTION_ARG_CALLBACK, parse_limit,
        "Start this far into the input, such as 90 or 1:30", "TIME"},
    {"end", 0, 0, G_OPTION_ARG_CALLBACK, parse_limit, "Stop this far into the input", "TIME"},
    {0},
};

gboolean
spec_arguments_get_part (gint64 *start, gint64 *end, GError **error)
{
  *start = (gint64) start_time;
  *end = end_time == G_MAXUINT64 ? 0 : (gint64) end_time;
  return end_time > start_time || spec_refuse_usage (error, "--end must lie after --start.");
}

/* Returns "analysis", "clip" or "view". */
static const char *
name_element (const char *setting)
{
  if (g_str_has_prefix (setting, VIEW_PREFIX))
    return "view";
  return g_str_has_prefix (setting, "clip.") ? "clip" : "analysis";
}

gboolean
spec_arguments_mention (char **settings, const char *start)
{
  for (char **setting = settings; *setting; setting++)
    if (g_str_has_prefix (*setting, start))
      return TRUE;
  return FALSE;
}

/* The view's settings are not in the table, because the view is a plugin of its own. Returns NULL
 * if that is missing, or the subcommand has no GStreamer. A plugin's classes are never freed. */
static GObjectClass *
load_view (void)
{
  g_autoptr (GstElement) view =
      gst_is_initialized () ? gst_element_factory_make ("spectrogramview", NULL) : NULL;
  return view ? G_OBJECT_GET_CLASS (gst_object_ref_sink (view)) : NULL;
}

static gboolean
is_setting (const GParamSpec *property)
{
  return property && (property->flags & G_PARAM_WRITABLE) &&
      property->owner_type != GST_TYPE_OBJECT;
}

#define RANGE(kind, spec)                                                                          \
  (SpecSetting)                                                                                    \
  {                                                                                                \
    name, NULL, 0, SPEC_SETTING_##kind, (spec)->minimum, .maximum = (spec)->maximum                \
  }

/* Describes a property of the view as the table would, so that the same grammar reads it. */
static SpecSetting
describe_property (const char *name, GParamSpec *property)
{
  if (G_IS_PARAM_SPEC_UINT (property))
    return RANGE (UINT, G_PARAM_SPEC_UINT (property));
  if (G_IS_PARAM_SPEC_UINT64 (property))
    return RANGE (UINT64, G_PARAM_SPEC_UINT64 (property));
  if (G_IS_PARAM_SPEC_DOUBLE (property))
    return RANGE (DOUBLE, G_PARAM_SPEC_DOUBLE (property));
  if (G_IS_PARAM_SPEC_BOOLEAN (property))
    return (SpecSetting){name, .kind = SPEC_SETTING_BOOLEAN, .maximum = TRUE};
  if (!G_IS_PARAM_SPEC_ENUM (property))
    return (SpecSetting){name, .kind = SPEC_SETTING_TEXT};
  SpecSetting setting = RANGE (ENUM, G_PARAM_SPEC_ENUM (property)->enum_class);
  setting.enum_values = G_PARAM_SPEC_ENUM (property)->enum_class->values;
  return setting;
}

/* Returns -1 if no NAME=VALUE has this name. */
static gint
find_in_table (const char *name)
{
  const gint index = spec_setting_find_spelled (name, SPEC_SPELLING_COMMAND);
  return index >= 0 && spec_setting_group (index) != SPEC_GROUP_READING ? index : -1;
}

static gboolean
find_setting (const char *name, SpecSetting *setting)
{
  const gint index = find_in_table (name);
  GObjectClass *view = g_str_has_prefix (name, VIEW_PREFIX) ? load_view () : NULL;
  GParamSpec *property =
      view ? g_object_class_find_property (view, name + strlen (VIEW_PREFIX)) : NULL;
  if (index >= 0)
    *setting = spec_setting_table[index];
  else if (is_setting (property))
    *setting = describe_property (name, property);
  return index >= 0 || is_setting (property);
}

void
spec_arguments_list_names (const char *element, GPtrArray *names)
{
  for (guint i = 0; i < SPEC_N_SETTINGS; i++)
    if (spec_setting_group (i) != SPEC_GROUP_READING &&
        g_str_equal (name_element (spec_setting_name (i)), element))
      g_ptr_array_add (names, g_strdup (spec_setting_name (i)));

  GObjectClass *view = g_str_equal (element, "view") ? load_view () : NULL;
  guint count = 0;
  g_autofree GParamSpec **properties = view ? g_object_class_list_properties (view, &count) : NULL;
  for (guint i = 0; i < count; i++)
    if (is_setting (properties[i]))
      g_ptr_array_add (names, g_strconcat (VIEW_PREFIX, properties[i]->name, NULL));
}

GPtrArray *
spec_arguments_list_words (const char *name)
{
  SpecSetting setting;
  return find_setting (name, &setting) ? spec_setting_list_words (&setting) : g_ptr_array_new ();
}

/* `other` is the element that the subcommand has besides the analysis. */
static gboolean
refuse_name (const char *name, const char *other, GError **error)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new_with_free_func (g_free);
  spec_arguments_list_names ("analysis", names);
  spec_arguments_list_names (other, names);
  const char *element = name_element (name);
  g_autofree char *advice = g_str_equal (element, "analysis")
      ? g_strdup ("`gst-inspect-1.0 gpuspectrogram` lists them.")
      : g_strdup_printf ("`gst-inspect-1.0 spectrogram%s` lists them.", element);

  g_autofree char *prefixed = g_strconcat (other, ".", name, NULL);
  SpecSetting setting;
  g_autofree char *hint =
      spec_hint_nearest (find_setting (prefixed, &setting) ? prefixed : name, names, advice);
  return spec_refuse_settings (error, "There is no setting \"%s\". %s", name, hint);
}

static gboolean
check_whole_rate (const char *name, gdouble rate, GError **error)
{
  return spec_rate_is_int (rate) ||
      spec_refuse_settings (error,
          "%s cannot be " SPEC_RATE_FORMAT
          " here, because GStreamer's rates are whole and below 2^31. "
          "features and levels take any rate, and picture draws what they write.",
          name, rate);
}

/* `name` may have a prefix, and `text` is read by the grammar of `setting`. */
static gboolean
set_property (GstElement *element, const char *name, const SpecSetting *setting, const char *text,
    GError **error)
{
  const char *dot = strchr (name, '.');
  GParamSpec *property =
      g_object_class_find_property (G_OBJECT_GET_CLASS (element), dot ? dot + 1 : name);
  g_auto (GValue) value = G_VALUE_INIT;
  SpecNumber number;
  g_value_init (&value, property->value_type);
  if (G_VALUE_HOLDS_STRING (&value))
    g_value_set_string (&value, text);
  else if (spec_setting_parse (setting, text, &number, error) &&
      (setting->kind != SPEC_SETTING_RATE || check_whole_rate (name, (gdouble) number, error)))
    spec_number_to_value (number, &value);
  else
    return FALSE;
  g_object_set_property (G_OBJECT (element), property->name, &value);
  return TRUE;
}

static gboolean
take_setting (GstBin *bin, const char *name, const char *text, SpecChoices *choices, GError **error)
{
  g_autoptr (GstElement) element = bin ? gst_bin_get_by_name (bin, name_element (name)) : NULL;
  g_autoptr (GstElement) view = bin ? gst_bin_get_by_name (bin, "view") : NULL;
  SpecSetting setting;
  if (bin ? !element : g_str_has_prefix (name, VIEW_PREFIX))
    return spec_refuse_settings (
        error, "%s has no use here, since there is no %s.", name, name_element (name));
  if (!find_setting (name, &setting))
    return refuse_name (name, view ? "view" : "clip", error);
  if (element && !set_property (element, name, &setting, text, error))
    return FALSE;

  /* The element has read a table's file, which may be a pipe that can be read only once. */
  const gint index = find_in_table (name);
  const gboolean is_used_up = element && setting.kind == SPEC_SETTING_TABLE;
  if (is_used_up && *text && g_str_equal (setting.name, "window-values")) {
    /* The other sizes are chosen around the window's, which only the element knows. */
    gint length = 0;
    g_object_get (element, "window-size", &length, NULL);
    spec_choices_set_number (choices, spec_setting_find ("window-size"), length);
  }
  return index < 0 || spec_choices_read (choices, index, is_used_up ? NULL : text, error);
}

gboolean
spec_arguments_apply (GstBin *bin, char **settings, SpecChoices *choices, GError **error)
{
  spec_choices_copy (choices, &reading);
  g_autoptr (GstElement) analysis = bin ? gst_bin_get_by_name (bin, "analysis") : NULL;
  if (analysis && !check_whole_rate ("--sample-rate", reading.values.reading.sample_rate, error))
    return FALSE;
  for (char **argument = settings; *argument; argument++) {
    g_auto (GStrv) parts = g_strsplit (*argument, "=", 2);
    if (g_strv_length (parts) < 2)
      return spec_refuse_settings (
          error, "\"%s\" is not a setting. Write NAME=VALUE, such as fft-size=2048.", *argument);
    if (!take_setting (bin, parts[0], parts[1], choices, error))
      return FALSE;
  }
  return TRUE;
}

gboolean
spec_arguments_parse (char **settings, SpecChoices *choices, GError **error)
{
  return spec_arguments_apply (NULL, settings, choices, error);
}

void
spec_arguments_set_properties (
    GstElement *element, const SpecChoices *choices, SpecSettingGroup group)
{
  for (guint i = 0; i < SPEC_N_SETTINGS; i++) {
    if (spec_setting_group (i) != group || choices->chooser[i] == SPEC_CHOSEN_BY_NOBODY ||
        spec_setting_is_table (i))
      continue;
    g_auto (GValue) value = G_VALUE_INIT;
    spec_setting_to_value (i, &choices->values, &value);
    g_object_set_property (
        G_OBJECT (element), spec_spell_as (spec_setting_name (i), SPEC_SPELLING_PROPERTY), &value);
  }
}
