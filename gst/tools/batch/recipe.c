#include "gst/tools/batch/recipe.h"

#include "engine/plan/settings.h"

#define CLIP_PREFIX "clip."

/* Without a channel mask, the converters refuse three or more channels. Resampling in an integer
 * format would add error. */
#define RESAMPLER                                                                                  \
  "capssetter caps=audio/x-raw,channel-mask=(bitmask)0 ! audioconvert "                            \
  "! audio/x-raw,format=F32LE ! audioresample ! "

struct SpecRecipe {
  char **settings;
  gboolean clips;
  gint rate;
  SpecSignature *signature;
};

static gboolean
set_property (GstElement *element, const char *setting, GError **error)
{
  g_auto (GStrv) parts = g_strsplit (setting, "=", 2);
  const char *factory = GST_OBJECT_NAME (gst_element_get_factory (element));
  GParamSpec *pspec = parts[0] && parts[1]
      ? g_object_class_find_property (G_OBJECT_GET_CLASS (element), parts[0])
      : NULL;
  if (!pspec || !(pspec->flags & G_PARAM_WRITABLE) || pspec->owner_type == GST_TYPE_OBJECT) {
    g_set_error (error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
        "\"%s\" is not NAME=VALUE for a property that `gst-inspect-1.0 %s` lists.", setting,
        factory);
    return FALSE;
  }

  g_auto (GValue) value = G_VALUE_INIT;
  g_value_init (&value, pspec->value_type);
  if (!*parts[1] || !gst_value_deserialize (&value, parts[1]) ||
      g_param_value_validate (pspec, &value)) {
    g_set_error (error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
        "%s cannot be \"%s\"; `gst-inspect-1.0 %s` lists its values.", parts[0], parts[1], factory);
    return FALSE;
  }
  g_object_set_property (G_OBJECT (element), pspec->name, &value);
  return TRUE;
}

/* Users' text reaches the elements as property values only, never through this description. */
GstElement *
spec_recipe_make_pipeline (const SpecRecipe *recipe, GError **error)
{
  g_autofree char *description = g_strdup_printf (
      "filesrc name=source ! decodebin name=decoder caps=audio/x-raw expose-all-streams=false "
      "identity name=audio ! %sgpuspectrogram name=analysis ! %sspectrogramsink name=sink",
      recipe->rate ? RESAMPLER : "", recipe->clips ? "spectrogramclip name=clip ! " : "");
  GstElement *made = gst_parse_launch_full (description, NULL, GST_PARSE_FLAG_FATAL_ERRORS, error);
  if (!made)
    return NULL;
  g_autoptr (GstElement) pipeline = gst_object_ref_sink (made);

  for (char **setting = recipe->settings; *setting; setting++) {
    const gboolean for_clip = g_str_has_prefix (*setting, CLIP_PREFIX);
    g_autoptr (GstElement) element =
        gst_bin_get_by_name (GST_BIN (pipeline), for_clip ? "clip" : "analysis");
    if (!set_property (element, *setting + (for_clip ? strlen (CLIP_PREFIX) : 0), error))
      return NULL;
  }
  return g_steal_pointer (&pipeline);
}

/* Reads back the effective settings, and refuses those that would fail on every file. */
static gboolean
read_settings (SpecRecipe *recipe, GstBin *pipeline, GError **error)
{
  g_autoptr (GstElement) analysis = gst_bin_get_by_name (pipeline, "analysis");
  g_autoptr (GstElement) clip = gst_bin_get_by_name (pipeline, "clip");
  SpecChoices choices = {0};
  for (guint i = 0; i < SPEC_SETTING_COUNT; i++) {
    g_auto (GValue) value = G_VALUE_INIT;
    g_object_get_property (G_OBJECT (analysis), spec_setting_name (i), &value);
    spec_choices_set (&choices, i, &value);
  }
  recipe->rate = choices.values.rate;
  recipe->signature = spec_signature_new (analysis, clip);
  return spec_settings_check (&choices.values, error);
}

SpecRecipe *
spec_recipe_new (char **settings, GError **error)
{
  g_autoptr (SpecRecipe) recipe = g_new0 (SpecRecipe, 1);
  recipe->settings = settings;
  for (char **setting = settings; *setting; setting++)
    recipe->clips |= g_str_has_prefix (*setting, CLIP_PREFIX);

  g_autoptr (GstElement) pipeline = spec_recipe_make_pipeline (recipe, error);
  if (!pipeline || !read_settings (recipe, GST_BIN (pipeline), error))
    return NULL;
  return g_steal_pointer (&recipe);
}

void
spec_recipe_free (SpecRecipe *recipe)
{
  g_clear_pointer (&recipe->signature, spec_signature_free);
  g_free (recipe);
}

gboolean
spec_recipe_resamples (const SpecRecipe *recipe)
{
  return recipe->rate != 0;
}

const SpecSignature *
spec_recipe_get_signature (const SpecRecipe *recipe)
{
  return recipe->signature;
}
