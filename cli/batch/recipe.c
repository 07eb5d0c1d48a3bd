#include "cli/batch/recipe.h"

#include "cli/arguments.h"
#include "cli/reading.h"
#include "engine/plan/plan.h"

static void
read_settings (GstElement *analysis, SpecSettings *settings)
{
  g_auto (SpecChoices) choices = {0};
  for (guint i = 0; i < SPEC_SETTING_COUNT; i++) {
    g_auto (GValue) value = G_VALUE_INIT;
    if (!spec_arguments_have_set (analysis, spec_setting_name (i)))
      continue;
    g_object_get_property (G_OBJECT (analysis), spec_setting_name (i), &value);
    spec_choices_set (&choices, i, &value);
  }
  SpecSettings borrowed;
  spec_choices_resolve (&choices, &borrowed);
  spec_settings_copy (settings, &borrowed);
}

/* The element refuses to start with settings that no input would suit. */
static gboolean
check_clip (GstElement *clip, GError **error)
{
  g_autoptr (GstBus) bus = gst_bus_new ();
  gst_element_set_bus (clip, bus);
  gst_element_set_state (clip, GST_STATE_PAUSED);
  g_autoptr (GstMessage) failure = gst_bus_pop_filtered (bus, GST_MESSAGE_ERROR);
  gst_element_set_bus (clip, NULL);
  gst_element_set_state (clip, GST_STATE_NULL);
  if (failure)
    gst_message_parse_error (failure, error, NULL);
  return !failure;
}

/* The elements never run. They check the arguments, so that these mean what they do elsewhere. */
SpecRecipe *
spec_recipe_new (char **arguments, GError **error)
{
  GstElement *made = gst_parse_bin_from_description_full (spec_arguments_mention (arguments, "clip")
          ? "gpuspectrogram name=analysis ! spectrogramclip name=clip"
          : "gpuspectrogram name=analysis",
      FALSE, NULL, GST_PARSE_FLAG_FATAL_ERRORS, error);
  g_autoptr (GstBin) bin = made ? gst_object_ref_sink (made) : NULL;
  if (!bin || !spec_arguments_apply (bin, arguments, error))
    return NULL;

  g_autoptr (GstElement) analysis = gst_bin_get_by_name (bin, "analysis");
  g_autoptr (SpecRecipe) recipe = g_new0 (SpecRecipe, 1);
  if (!spec_reading_get_options (&recipe->reading, error))
    return NULL;
  SpecOptions *options = &recipe->options;
  *options = spec_default_options;
  g_object_get (analysis, "backend", &options->backend, "device", &options->device, "batch-frames",
      &options->batch_frames, "memory-limit", &options->memory_limit, "threads", &options->threads,
      "gpu-timeout", &options->gpu_timeout, NULL);
  read_settings (analysis, &recipe->settings);
  recipe->has_own_input = spec_arguments_have_set (analysis, "input");
  recipe->has_own_center = spec_arguments_have_set (analysis, "center-frequency");
  recipe->has_own_floor = spec_arguments_have_set (analysis, "log-floor");
  recipe->clip = gst_bin_get_by_name (bin, "clip");
  recipe->signature = spec_signature_new (analysis, recipe->clip, &recipe->reading);
  if (recipe->settings.average_time != 0 && recipe->clip) {
    spec_refuse_settings (error,
        "In a batch, average-time cannot be combined with clip settings. Set average instead, or "
        "run \"gpuspectrogram features\" on each file.");
    return NULL;
  }
  if (recipe->clip && !check_clip (recipe->clip, error))
    return NULL;
  return spec_plan_check_settings (&recipe->settings, error) ? g_steal_pointer (&recipe) : NULL;
}

void
spec_recipe_free (SpecRecipe *recipe)
{
  spec_settings_clear (&recipe->settings);
  gst_clear_object (&recipe->clip);
  g_clear_pointer (&recipe->signature, spec_signature_free);
  g_free (recipe);
}
