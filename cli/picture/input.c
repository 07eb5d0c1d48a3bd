#include "cli/picture/input.h"

#include "cli/arguments.h"
#include "gst/elements/elements.h"

/* What the probe on the source's pad keeps. */
typedef struct {
  SpecPipeline *pipeline;
  SpecInputRateFunc on_rate;
} Watch;

static gboolean
adapt_to_caps (Watch *watch, GstCaps *caps, GError **error)
{
  GstElement *analysis = watch->pipeline->analysis;
  gboolean is_iq = FALSE;
  gdouble center = 0;
  g_object_get (watch->pipeline->source, "iq", &is_iq, "center-frequency", &center, NULL);
  if (is_iq)
    spec_arguments_set_default (analysis, "input", "iq");
  char text[G_ASCII_DTOSTR_BUF_SIZE];
  SpecInputKind input = SPEC_INPUT_REAL;
  g_object_get (analysis, "input", &input, NULL);
  if (is_iq && input == SPEC_INPUT_IQ)
    spec_arguments_set_default (
        analysis, "center-frequency", g_ascii_dtostr (text, sizeof text, center));

  gint rate = 0;
  gint channels = 0;
  gst_structure_get_int (gst_caps_get_structure (caps, 0), "channels", &channels);
  if (channels > SPEC_MAX_CHANNELS)
    return spec_refuse_settings (error,
        "The input has %d channels, and at most %d can be analysed.", channels, SPEC_MAX_CHANNELS);
  gst_structure_get_int (gst_caps_get_structure (caps, 0), "rate", &rate);
  return watch->on_rate (watch->pipeline, rate, error);
}

static GstPadProbeReturn
on_source_event (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  Watch *watch = data;
  GstElement *source = watch->pipeline->source;
  GstEvent *event = GST_PAD_PROBE_INFO_EVENT (info);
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
  gint64 start, end;
  if (!spec_arguments_get_part (&start, &end, error))
    return NULL;
  GstElement *source = gst_parse_launch ("recordingsrc", error);
  SpecPipeline *pipeline = source ? spec_pipeline_new (source, downstream, error) : NULL;
  if (!pipeline)
    return NULL;
  g_object_set (source, "location", location, NULL);
  spec_arguments_apply_reading (source);
  pipeline->start = start;
  pipeline->end = end ? (GstClockTime) end : GST_CLOCK_TIME_NONE;
  if (start || end)
    spec_input_seek (pipeline, pipeline->start, pipeline->end);

  Watch *watch = g_new0 (Watch, 1);
  watch->pipeline = pipeline;
  watch->on_rate = on_rate;
  g_autoptr (GstPad) pad = gst_element_get_static_pad (source, "src");
  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, on_source_event, watch, g_free);
  return pipeline;
}
