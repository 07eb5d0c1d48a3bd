#include "cli/input.h"

#include <gst/audio/audio.h>

#include "cli/arguments.h"
#include "cli/cancellation.h"
#include "cli/options.h"
#include "engine/base/error.h"
#include "engine/plan/settings.h"
#include "gst/elements/post-error.h"

static guint64 start_time;
static guint64 end_time = GST_CLOCK_TIME_NONE;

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

/* What the probe on the source's pad keeps. */
typedef struct {
  SpecPipeline *pipeline;
  SpecInputRateFunc on_rate;
  GstAudioInfo audio;
  gboolean is_mixed;
  SpecCancellation cancellation;
} Watch;

static SpecFormat
get_format (const GstAudioInfo *audio)
{
  const gboolean is_float = GST_AUDIO_INFO_IS_FLOAT (audio);
  switch (GST_AUDIO_INFO_WIDTH (audio)) {
    case 8:
      return GST_AUDIO_INFO_IS_SIGNED (audio) ? SPEC_FORMAT_S8 : SPEC_FORMAT_U8;
    case 16:
      return SPEC_FORMAT_S16;
    case 24:
      return SPEC_FORMAT_S24;
    case 32:
      return is_float ? SPEC_FORMAT_F32 : SPEC_FORMAT_S32;
    default:
      return SPEC_FORMAT_F64;
  }
}

static gboolean
adapt_to_caps (Watch *watch, GstCaps *caps, GError **error)
{
  GstElement *analysis = watch->pipeline->analysis;
  gboolean is_iq = FALSE;
  gdouble center = 0;
  gint channel_mode = 0;
  g_object_get (watch->pipeline->source, "iq", &is_iq, "center-frequency", &center, NULL);
  if (is_iq && !spec_arguments_have_set (analysis, "input")) {
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    spec_arguments_set_default (analysis, "input", "iq");
    spec_arguments_set_default (
        analysis, "center-frequency", g_ascii_dtostr (text, sizeof text, center));
  }

  gint rate = 0;
  gint channels = 0;
  gst_structure_get_int (gst_caps_get_structure (caps, 0), "channels", &channels);
  if (channels > SPEC_MAX_CHANNELS)
    return spec_refuse_settings (error,
        "The input has %d channels, and at most %d can be analysed.", channels, SPEC_MAX_CHANNELS);
  gst_structure_get_int (gst_caps_get_structure (caps, 0), "rate", &rate);
  g_object_get (analysis, "channel-mode", &channel_mode, NULL);
  watch->is_mixed =
      channel_mode == SPEC_CHANNELS_MIX && !is_iq && gst_audio_info_from_caps (&watch->audio, caps);
  return !watch->on_rate || watch->on_rate (watch->pipeline, rate, error);
}

static void
watch_samples (Watch *watch, GstBuffer *buffer)
{
  GstMapInfo map;
  if (!watch->is_mixed || !gst_buffer_map (buffer, &map, GST_MAP_READ))
    return;
  spec_cancellation_add (&watch->cancellation, map.data, map.size / watch->audio.bpf,
      watch->audio.channels, get_format (&watch->audio));
  gst_buffer_unmap (buffer, &map);
}

static GstPadProbeReturn
on_source_data (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  Watch *watch = data;
  GstElement *source = watch->pipeline->source;
  if (info->type & GST_PAD_PROBE_TYPE_BUFFER) {
    watch_samples (watch, GST_PAD_PROBE_INFO_BUFFER (info));
    return GST_PAD_PROBE_OK;
  }

  GstEvent *event = GST_PAD_PROBE_INFO_EVENT (info);
  const char *warning = spec_cancellation_get_warning (&watch->cancellation);
  if (GST_EVENT_TYPE (event) == GST_EVENT_EOS && warning)
    GST_ELEMENT_WARNING (source, STREAM, FAILED, ("%s", warning), (NULL));
  if (GST_EVENT_TYPE (event) != GST_EVENT_CAPS)
    return GST_PAD_PROBE_OK;

  GstCaps *caps = NULL;
  g_autoptr (GError) error = NULL;
  gst_event_parse_caps (event, &caps);
  if (adapt_to_caps (watch, caps, &error))
    return GST_PAD_PROBE_OK;
  SPEC_POST_ERROR (source, error);
  gst_event_unref (event);
  GST_PAD_PROBE_INFO_FLOW_RETURN (info) = GST_FLOW_ERROR;
  return GST_PAD_PROBE_HANDLED;
}

/* A source in READY keeps a seek until it starts, so that a pipe can take one too. */
void
spec_input_seek (SpecPipeline *pipeline, GstClockTime start, GstClockTime end)
{
  gst_element_set_state (pipeline->source, GST_STATE_READY);
  gst_element_send_event (pipeline->source,
      gst_event_new_seek (1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH | GST_SEEK_FLAG_ACCURATE,
          GST_SEEK_TYPE_SET, (gint64) start,
          GST_CLOCK_TIME_IS_VALID (end) ? GST_SEEK_TYPE_SET : GST_SEEK_TYPE_NONE, (gint64) end));
}

SpecPipeline *
spec_input_open (
    const char *location, const char *downstream, SpecInputRateFunc on_rate, GError **error)
{
  if (end_time <= start_time) {
    spec_refuse_usage (error, "--end must lie after --start.");
    return NULL;
  }
  GstElement *source = gst_parse_launch ("recordingsrc", error);
  SpecPipeline *pipeline = source ? spec_pipeline_new (source, downstream, error) : NULL;
  if (!pipeline)
    return NULL;
  g_object_set (source, "location", location, NULL);
  spec_arguments_apply_reading (source);
  pipeline->start = start_time;
  pipeline->end = end_time;
  if (start_time > 0 || GST_CLOCK_TIME_IS_VALID (end_time))
    spec_input_seek (pipeline, start_time, end_time);

  Watch *watch = g_new0 (Watch, 1);
  watch->pipeline = pipeline;
  watch->on_rate = on_rate;
  g_autoptr (GstPad) pad = gst_element_get_static_pad (source, "src");
  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
      on_source_data, watch, g_free);
  return pipeline;
}
