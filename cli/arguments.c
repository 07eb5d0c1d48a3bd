#include "cli/arguments.h"

#include "cli/nearest.h"
#include "engine/base/error.h"

typedef struct {
  const char *name; /* in the bin */
  const char *prefix;
  const char *factory;
} Target;

static const Target targets[] = {
    {"analysis", "", "gpuspectrogram"},
    {"clip", "clip.", "spectrogramclip"},
    {"view", "view.", "spectrogramview"},
};

static gboolean
is_setting (const GParamSpec *property)
{
  return property && (property->flags & G_PARAM_WRITABLE) &&
      property->owner_type != GST_TYPE_OBJECT;
}

/* Returns NULL if the element's plugin is missing. A plugin's classes are never freed. */
static GObjectClass *
load_class (const Target *target)
{
  g_autoptr (GstElement) element = gst_element_factory_make (target->factory, NULL);
  return element ? G_OBJECT_GET_CLASS (gst_object_ref_sink (element)) : NULL;
}

static GParamSpec *
find_setting (GObjectClass *klass, const char *name)
{
  GParamSpec *property = klass ? g_object_class_find_property (klass, name) : NULL;
  return is_setting (property) ? property : NULL;
}

/* The target whose prefix `name` has, or else the analysis. */
static const Target *
find_target (const char *name)
{
  for (guint i = 1; i < G_N_ELEMENTS (targets); i++)
    if (g_str_has_prefix (name, targets[i].prefix))
      return &targets[i];
  return &targets[0];
}

gboolean
spec_arguments_mention (char **settings, const char *element)
{
  for (char **setting = settings; *setting; setting++)
    if (g_str_equal (find_target (*setting)->name, element))
      return TRUE;
  return FALSE;
}

static void
list_names (const Target *target, const char *prefix, GPtrArray *names)
{
  GObjectClass *klass = load_class (target);
  guint count = 0;
  g_autofree GParamSpec **properties =
      klass ? g_object_class_list_properties (klass, &count) : NULL;
  for (guint i = 0; i < count; i++)
    if (is_setting (properties[i]))
      g_ptr_array_add (names, g_strconcat (prefix, properties[i]->name, NULL));
}

void
spec_arguments_list_names (const char *element, GPtrArray *names)
{
  for (guint i = 0; i < G_N_ELEMENTS (targets); i++)
    if (g_str_equal (targets[i].name, element))
      list_names (&targets[i], targets[i].prefix, names);
}

static void
list_words (GParamSpec *property, GPtrArray *words)
{
  if (G_IS_PARAM_SPEC_ENUM (property)) {
    const GEnumClass *choices = G_PARAM_SPEC_ENUM (property)->enum_class;
    for (guint i = 0; i < choices->n_values; i++)
      g_ptr_array_add (words, g_strdup (choices->values[i].value_nick));
  } else if (G_IS_PARAM_SPEC_BOOLEAN (property)) {
    g_ptr_array_add (words, g_strdup ("true"));
    g_ptr_array_add (words, g_strdup ("false"));
  }
}

void
spec_arguments_list_words (const char *name, GPtrArray *words)
{
  const Target *target = find_target (name);
  GParamSpec *property = find_setting (load_class (target), name + strlen (target->prefix));
  if (property)
    list_words (property, words);
}

static char *
describe_values (GParamSpec *property)
{
  if (G_IS_PARAM_SPEC_INT (property)) {
    const GParamSpecInt *range = G_PARAM_SPEC_INT (property);
    return g_strdup_printf ("a whole number from %d to %d", range->minimum, range->maximum);
  }
  if (G_IS_PARAM_SPEC_UINT (property)) {
    const GParamSpecUInt *range = G_PARAM_SPEC_UINT (property);
    return g_strdup_printf ("a whole number from %u to %u", range->minimum, range->maximum);
  }
  if (G_IS_PARAM_SPEC_UINT64 (property))
    return g_strdup_printf (
        "a whole number of %" G_GUINT64_FORMAT " or more", G_PARAM_SPEC_UINT64 (property)->minimum);
  if (G_IS_PARAM_SPEC_DOUBLE (property)) {
    const GParamSpecDouble *range = G_PARAM_SPEC_DOUBLE (property);
    return g_strdup_printf ("a number from %g to %g", range->minimum, range->maximum);
  }
  g_autoptr (GPtrArray) words = g_ptr_array_new_with_free_func (g_free);
  list_words (property, words);
  if (words->len == 0)
    return g_strdup ("a value as gst-launch-1.0 spells it");
  g_ptr_array_add (words, NULL);
  g_autofree char *list = g_strjoinv (", ", (char **) words->pdata);
  return g_strconcat ("one of ", list, NULL);
}

static gboolean
refuse_value (GParamSpec *property, const char *name, const char *text, GError **error)
{
  g_autoptr (GPtrArray) words = g_ptr_array_new_with_free_func (g_free);
  list_words (property, words);
  g_autofree char *values = describe_values (property);
  g_autofree char *advice = g_strdup_printf ("Use %s.", values);
  g_autofree char *hint = spec_hint_nearest (text, words, advice);
  return spec_refuse_settings (error, "%s cannot be \"%s\". %s", name, text, hint);
}

/* GStreamer's parser takes the quotes off a string, and reads -1 as the largest unsigned value. */
static gboolean
parse_value (GParamSpec *property, const char *text, GValue *value)
{
  g_value_init (value, property->value_type);
  if (G_VALUE_HOLDS_STRING (value)) {
    g_value_set_string (value, text);
    return TRUE;
  }
  const gboolean is_unsigned = G_VALUE_HOLDS_UINT (value) || G_VALUE_HOLDS_UINT64 (value);
  return *text && !(is_unsigned && strchr (text, '-')) && gst_value_deserialize (value, text) &&
      !g_param_value_validate (property, value);
}

static GQuark
quark_for_mark (const char *name)
{
  g_autofree char *key = g_strconcat ("spec-argument-", name, NULL);
  return g_quark_from_string (key);
}

gboolean
spec_arguments_have_set (GstElement *element, const char *name)
{
  return g_object_get_qdata (G_OBJECT (element), quark_for_mark (name)) != NULL;
}

void
spec_arguments_set_default (GstElement *element, const char *name, const char *text)
{
  if (!spec_arguments_have_set (element, name))
    gst_util_set_object_arg (G_OBJECT (element), name, text);
}

static gboolean
refuse_name (GstBin *bin, const char *name, GError **error)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GstElement) view = gst_bin_get_by_name (bin, "view");
  spec_arguments_list_names ("analysis", names);
  spec_arguments_list_names (view ? "view" : "clip", names);
  if (view)
    list_names (find_target ("view."), "", names);
  g_autofree char *advice =
      g_strdup_printf ("`gst-inspect-1.0 %s` lists them.", find_target (name)->factory);
  g_autofree char *hint = spec_hint_nearest (name, names, advice);
  return spec_refuse_settings (error, "There is no setting \"%s\". %s", name, hint);
}

static gboolean
apply (GstBin *bin, const char *name, const char *text, GError **error)
{
  const Target *named = find_target (name);
  const Target *end = *named->prefix ? named + 1 : targets + G_N_ELEMENTS (targets);
  for (const Target *target = named; target < end; target++) {
    g_autoptr (GstElement) element = gst_bin_get_by_name (bin, target->name);
    if (!element && target == named)
      return spec_refuse_settings (
          error, "%s has no use here, since there is no %s.", name, target->name);
    GParamSpec *property =
        element ? find_setting (G_OBJECT_GET_CLASS (element), name + strlen (named->prefix)) : NULL;
    if (!property)
      continue;

    g_auto (GValue) value = G_VALUE_INIT;
    if (!parse_value (property, text, &value))
      return refuse_value (property, name, text, error);
    g_object_set_property (G_OBJECT (element), property->name, &value);
    g_object_set_qdata (G_OBJECT (element), quark_for_mark (property->name), element);
    return TRUE;
  }
  return refuse_name (bin, name, error);
}

gboolean
spec_arguments_apply (GstBin *bin, char **settings, GError **error)
{
  for (char **setting = settings; *setting; setting++) {
    g_auto (GStrv) parts = g_strsplit (*setting, "=", 2);
    if (!parts[0] || !parts[1])
      return spec_refuse_settings (
          error, "\"%s\" is not a setting. Write NAME=VALUE, such as fft-size=2048.", *setting);
    if (!apply (bin, parts[0], parts[1], error))
      return FALSE;
  }
  return TRUE;
}
