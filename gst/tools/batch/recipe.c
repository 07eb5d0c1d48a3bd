#include "gst/tools/batch/recipe.h"

#include "engine/plan/settings.h"
#include "gst/tools/command/arguments.h"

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

  if (!spec_arguments_apply (GST_BIN (pipeline), recipe->settings, error))
    return NULL;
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
  recipe->clips = spec_arguments_mention (settings, "clip");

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
