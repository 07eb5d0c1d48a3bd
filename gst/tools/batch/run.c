#include "gst/tools/batch/run.h"

/* Stated lengths are often a little off, and for MP3 may be a guess. */
#define LENGTH_TOLERANCE GST_SECOND

/* GStreamer's converters crash on more. */
#define MOST_RESAMPLED_CHANNELS 63

/* Takes the first audio track; in a chained Ogg file, each link's in turn. */
static void
on_pad_added (GstElement *decoder, GstPad *pad, gpointer audio)
{
  if (!gst_pad_is_linked (audio))
    gst_pad_link (pad, audio);
}

/* With nothing linked, the sink would wait for ever. */
static void
on_no_more_pads (GstElement *decoder, gpointer audio)
{
  if (!gst_pad_is_linked (audio))
    GST_ELEMENT_ERROR (
        decoder, STREAM, WRONG_TYPE, ("It holds no audio that can be analysed."), (NULL));
}

static GstPadProbeReturn
refuse_many_channels (GstPad *pad, GstPadProbeInfo *info, gpointer decoder)
{
  GstEvent *event = GST_PAD_PROBE_INFO_EVENT (info);
  GstCaps *caps = NULL;
  gint channels = 0;
  if (GST_EVENT_TYPE (event) != GST_EVENT_CAPS)
    return GST_PAD_PROBE_OK;
  gst_event_parse_caps (event, &caps);
  gst_structure_get_int (gst_caps_get_structure (caps, 0), "channels", &channels);
  if (channels <= MOST_RESAMPLED_CHANNELS)
    return GST_PAD_PROBE_OK;
  GST_ELEMENT_ERROR (decoder, STREAM, FORMAT,
      ("It has %d channels, and GStreamer resamples at most %d. With rate=0, it is analysed at its "
       "own rate.",
          channels, MOST_RESAMPLED_CHANNELS),
      (NULL));
  return GST_PAD_PROBE_DROP;
}

/* On a file that ends inside its header, wavparse sends no segment and never ends. */
static GstPadProbeReturn
require_segment (GstPad *pad, GstPadProbeInfo *info, gpointer decoder)
{
  g_autoptr (GstEvent) segment = gst_pad_get_sticky_event (pad, GST_EVENT_SEGMENT, 0);
  if (!segment)
    GST_ELEMENT_ERROR (decoder, STREAM, DEMUX, ("The file ends inside its header."), (NULL));
  return GST_PAD_PROBE_REMOVE;
}

static GstPadProbeReturn
add_duration (GstPad *pad, GstPadProbeInfo *info, gpointer decoded)
{
  const GstBuffer *buffer = GST_PAD_PROBE_INFO_BUFFER (info);
  if (GST_BUFFER_DURATION_IS_VALID (buffer))
    *(GstClockTime *) decoded += GST_BUFFER_DURATION (buffer);
  return GST_PAD_PROBE_OK;
}

static void
set_location (GstBin *pipeline, const char *name, const char *location)
{
  g_autoptr (GstElement) element = gst_bin_get_by_name (pipeline, name);
  g_object_set (element, "location", location, NULL);
}

/* The decoder's own message is the same for a picture as for audio that it cannot decode. */
static void
explain_missing_plugin (GError **error, const char *missing)
{
  g_clear_error (error);
  g_set_error (error, GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN,
      "It holds no audio that the installed plugins can decode%s%s.", missing ? "; missing: " : "",
      missing ? missing : "");
}

static gboolean
play_to_the_end (GstElement *pipeline, SpecRunNotes *notes, GError **error)
{
  g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);
  g_autofree char *missing = NULL;
  const gboolean started =
      gst_element_set_state (pipeline, GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE;
  for (;;) {
    g_autoptr (GstMessage) message = gst_bus_timed_pop (bus, started ? GST_CLOCK_TIME_NONE : 0);
    g_autoptr (GError) cause = NULL;
    if (!message) {
      g_set_error (
          error, GST_CORE_ERROR, GST_CORE_ERROR_STATE_CHANGE, "The pipeline did not start.");
      return FALSE;
    }
    if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_EOS)
      return TRUE;
    if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR) {
      gst_message_parse_error (message, &cause, NULL);
      if (g_error_matches (cause, GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN))
        explain_missing_plugin (&cause, missing);
      g_propagate_error (error, g_steal_pointer (&cause));
      return FALSE;
    }
    if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_WARNING && !notes->warning) {
      gst_message_parse_warning (message, &cause, NULL);
      notes->warning = g_strdup (cause->message);
    } else if (!missing && gst_message_has_name (message, "missing-plugin")) {
      missing = g_strdup (gst_structure_get_string (gst_message_get_structure (message), "name"));
    }
  }
}

/* Decoders take the end of a cut file for the end of the audio. */
static char *
warn_if_cut (GstPad *audio, GstClockTime decoded)
{
  gint64 stated = 0;
  if (!gst_pad_peer_query_duration (audio, GST_FORMAT_TIME, &stated) || decoded == 0 ||
      stated <= (gint64) (decoded + LENGTH_TOLERANCE))
    return NULL;
  return g_strdup_printf ("The audio ends after %.1f s, but the file says that it lasts %.1f s.",
      (gdouble) decoded / GST_SECOND, (gdouble) stated / GST_SECOND);
}

gboolean
spec_run_file (const SpecRecipe *recipe, const char *input, const char *output, SpecRunNotes *notes,
    GError **error)
{
  g_autoptr (GstElement) pipeline = spec_recipe_make_pipeline (recipe, error);
  if (!pipeline)
    return FALSE;
  g_autoptr (GstElement) decoder = gst_bin_get_by_name (GST_BIN (pipeline), "decoder");
  g_autoptr (GstElement) audio = gst_bin_get_by_name (GST_BIN (pipeline), "audio");
  g_autoptr (GstElement) analysis = gst_bin_get_by_name (GST_BIN (pipeline), "analysis");
  g_autoptr (GstPad) pad = gst_element_get_static_pad (audio, "sink");
  GstClockTime decoded = 0;
  set_location (GST_BIN (pipeline), "source", input);
  set_location (GST_BIN (pipeline), "sink", output);
  g_signal_connect (decoder, "pad-added", G_CALLBACK (on_pad_added), pad);
  g_signal_connect (decoder, "no-more-pads", G_CALLBACK (on_no_more_pads), pad);
  if (spec_recipe_resamples (recipe))
    gst_pad_add_probe (
        pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, refuse_many_channels, decoder, NULL);
  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER, require_segment, decoder, NULL);
  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER, add_duration, &decoded, NULL);

  const gboolean ended = play_to_the_end (pipeline, notes, error);
  if (ended && !notes->warning)
    notes->warning = warn_if_cut (pad, decoded);
  g_object_get (analysis, "active-backend", &notes->backend, NULL);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  return ended;
}
