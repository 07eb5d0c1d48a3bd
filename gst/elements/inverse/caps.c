#include "gst/elements/inverse/caps.h"

#include <gst/audio/audio.h>

#include "engine/plan/choices.h"
#include "engine/synthesis/tables.h"

static gboolean
read_window (SpecChoices *choices, const GstCaps *caps, GError **error)
{
  g_autofree gdouble *values = NULL;
  guint count = 0;
  if (!gpu_spectrogram_caps_get_window_values (caps, &values, &count, error))
    return FALSE;
  g_autoptr (SpecTable) window = values ? spec_table_new (1, count, values, NULL) : NULL;
  if (window)
    spec_choices_set_table (choices, spec_setting_find ("window-values"), window);
  return TRUE;
}

/* A setting that the caps leave out has its default. The only table can be the window. */
static gboolean
read_choices (SpecChoices *choices, const GstCaps *caps, GError **error)
{
  for (guint i = 0; i < SPEC_N_ANALYSIS_SETTINGS; i++) {
    const GValue *value =
        gst_structure_get_value (gst_caps_get_structure (caps, 0), spec_setting_name (i));
    if (!value || spec_setting_is_table (i))
      continue;
    g_autofree char *text = gst_value_serialize (value);
    if (!spec_choices_set_text (choices, i, text ? text : "", error))
      return FALSE;
  }
  return read_window (choices, caps, error);
}

SpecPlan *
spec_inverse_read_caps (const GstCaps *caps, const GpuSpectrogramInfo *info, GError **error)
{
  if (info->exact_rate != info->rate) {
    g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
        "The spectra have rate=" SPEC_RATE_FORMAT
        ", but the rates of GStreamer's audio are whole and below "
        "2^31. Use the inverse of C or Python.",
        info->exact_rate);
    return NULL;
  }
  g_auto (SpecChoices) choices = {0};
  if (!read_choices (&choices, caps, error))
    return NULL;
  SpecSettings settings;
  spec_choices_resolve (&choices, &settings);

  /* The inverse does not depend on the analysis's input. This one also suits I/Q and pairs. */
  const SpecInput input = {.format = SPEC_FORMAT_F32,
      .channels = MAX (spec_settings_count_least_channels (&settings), 2),
      .rate = info->rate};
  g_autoptr (SpecPlan) plan = spec_plan_new (&settings, &input, error);
  if (!plan || !spec_task_check (SPEC_TASK_INVERSE, plan, error))
    return NULL;
  if (plan->output.bins == info->bins && plan->center_offset == info->center_offset)
    return g_steal_pointer (&plan);
  g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
      "The spectrogram's caps have bins=%u and center-offset=%d, but their settings give %u and "
      "%" G_GINT64_FORMAT ". Pass the caps of gpuspectrogram on as they are.",
      info->bins, info->center_offset, plan->output.bins, plan->center_offset);
  return NULL;
}

/* GstAudioInfo holds no positions for more than 64 channels, so the caps are written here. */
GstCaps *
spec_inverse_describe_audio (const GstCaps *caps, const GpuSpectrogramInfo *info)
{
  guint64 mask = 0;
  gst_structure_get (
      gst_caps_get_structure (caps, 0), "channel-mask", GST_TYPE_BITMASK, &mask, NULL);
  if ((guint) __builtin_popcountll (mask) != info->channels)
    mask = info->channels == 2 ? gst_audio_channel_get_fallback_mask (2) : 0;

  GstCaps *audio = gst_caps_new_simple ("audio/x-raw", "format", G_TYPE_STRING, GST_AUDIO_NE (F32),
      "layout", G_TYPE_STRING, "interleaved", "rate", G_TYPE_INT, info->rate, "channels",
      G_TYPE_INT, info->channels, NULL);
  if (info->channels > 1)
    gst_caps_set_simple (audio, "channel-mask", GST_TYPE_BITMASK, mask, NULL);
  return audio;
}
