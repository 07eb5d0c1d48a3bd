#include "cli/pipeline.h"

#include <gst/audio/audio.h>

#include "cli/arguments.h"
#include "cli/array.h"
#include "cli/terminal.h"

/* A signal and the progress are looked at this often. */
#define POLL_PERIOD (50 * GST_MSECOND)

/* After a live source's error, the pipeline has this long to reach its end. */
#define TIME_FOR_LAST_ROWS (5 * G_TIME_SPAN_SECOND)

SpecPipeline *
spec_pipeline_new (GstElement *source, const char *downstream, char **settings, GError **error)
{
  g_autoptr (SpecPipeline) self = g_new0 (SpecPipeline, 1);
  self->source = self->feed = gst_object_ref_sink (source);
  self->end = GST_CLOCK_TIME_NONE;
  const gboolean has_spectra = g_str_equal (G_OBJECT_TYPE_NAME (source), "GstSpectrogramSrc");
  g_autofree char *description =
      g_strconcat (has_spectra ? "" : "gpuspectrogram name=analysis ! ", downstream, NULL);
  g_autoptr (GError) cause = NULL;
  GstElement *bin = gst_parse_launch_full (description, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &cause);
  if (!bin) {
    g_set_error (error, cause->domain, cause->code,
        "GStreamer says: %s. `gpuspectrogram check` shows what is installed.", cause->message);
    return NULL;
  }
  self->bin = gst_object_ref_sink (bin);
  self->analysis = spec_pipeline_get (self, "analysis");
  gst_bin_add (self->bin, source);
  return spec_arguments_apply (self->bin, settings, &self->choices, error) ? g_steal_pointer (&self)
                                                                           : NULL;
}

void
spec_pipeline_free (SpecPipeline *self)
{
  if (self->bin)
    gst_element_set_state (GST_ELEMENT (self->bin), GST_STATE_NULL);
  gst_clear_object (&self->bin);
  gst_object_unref (self->source);
  spec_choices_clear (&self->choices);
  g_free (self);
}

GstElement *
spec_pipeline_get (SpecPipeline *self, const char *name)
{
  g_autoptr (GstElement) element = gst_bin_get_by_name (self->bin, name);
  return element;
}

GstClockTime
spec_pipeline_find_length (const SpecPipeline *self)
{
  gint64 duration = -1;
  gst_element_query_duration (self->source, GST_FORMAT_TIME, &duration);
  const GstClockTime end = MIN ((GstClockTime) duration, self->end);
  return GST_CLOCK_TIME_IS_VALID (end) ? end - MIN (end, self->start) : GST_CLOCK_TIME_NONE;
}

/* Stock elements leave the system's own words, such as "No space left on device", to the text for
 * debugging. */
static GError *
parse_error (GstMessage *message)
{
  g_autoptr (GError) error = NULL;
  g_autofree char *details = NULL;
  gst_message_parse_error (message, &error, &details);
  const char *cause = details ? strstr (details, "system error: ") : NULL;
  return cause ? g_error_new (error->domain, error->code, "%s (%s)", error->message, cause)
               : g_steal_pointer (&error);
}

/* Returns whether the message ends the playing. `failure` keeps the first error. */
static gboolean
handle_message (SpecPipeline *self, GstMessage *message, GError **failure)
{
  g_autoptr (GError) warning = NULL;
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR && !*failure) {
    *failure = parse_error (message);
  } else if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_WARNING) {
    gst_message_parse_warning (message, &warning, NULL);
    if (self->held_warnings)
      g_ptr_array_add (self->held_warnings, g_strdup (warning->message));
    else
      spec_say ("WARNING: %s", warning->message);
  } else if (gst_message_has_name (message, "spectrogramsink-file")) {
    const GstStructure *file = gst_message_get_structure (message);
    spec_array_report (gst_structure_get_string (file, "location"), NULL,
        gst_structure_get_string (file, "shape"), gst_structure_get_string (file, "dimensions"));
  }
  return GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR ||
      GST_MESSAGE_TYPE (message) == GST_MESSAGE_EOS;
}

static void
show_progress (const SpecPipeline *self)
{
  gint64 position = -1;
  if (!gst_element_query_position (self->source, GST_FORMAT_TIME, &position) ||
      position < (gint64) self->start)
    return;
  const GstClockTime length = spec_pipeline_find_length (self);
  spec_show_position ((gdouble) (position - self->start) / GST_SECOND,
      GST_CLOCK_TIME_IS_VALID (length) ? (gdouble) length / GST_SECOND : -1);
}

static void end_sources (GstBin *bin);

/* A sound card would first wait for its next block of audio, which may never come. So its EOS
 * starts at its pad. */
static void
end_source (const GValue *value, gpointer data)
{
  GstElement *source = g_value_get_object (value);
  if (GST_IS_BIN (source))
    end_sources (GST_BIN (source));
  else if (GST_IS_AUDIO_BASE_SRC (source))
    gst_pad_push_event (GST_BASE_SRC_PAD (source), gst_event_new_eos ());
  else
    gst_element_send_event (source, gst_event_new_eos ());
}

static void
end_sources (GstBin *bin)
{
  g_autoptr (GstIterator) sources = gst_bin_iterate_sources (bin);
  while (gst_iterator_foreach (sources, end_source, NULL) == GST_ITERATOR_RESYNC)
    gst_iterator_resync (sources);
}

/* When a live source fails while it plays, the rows that are on their way can still be written. */
static gboolean
leaves_rows (const SpecPipeline *self, GstMessage *message)
{
  GstState state = GST_STATE_NULL;
  gst_element_get_state (GST_ELEMENT (self->bin), &state, NULL, 0);
  return self->is_live && state == GST_STATE_PLAYING &&
      GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR &&
      gst_object_has_as_ancestor (message->src, GST_OBJECT (self->source));
}

static void
wait_for_the_end (SpecPipeline *self, GstBus *bus, GError **failure)
{
  spec_catch_signals ();
  gint64 deadline = G_MAXINT64;
  for (gboolean has_sent_eos = FALSE; g_get_monotonic_time () < deadline;) {
    g_autoptr (GstMessage) message = gst_bus_timed_pop (bus, POLL_PERIOD);
    if (!message)
      show_progress (self);
    else if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_LATENCY)
      gst_bin_recalculate_latency (self->bin);
    else if (handle_message (self, message, failure) && !leaves_rows (self, message))
      return;

    const int number = spec_get_caught_signal ();
    if (number && !self->is_live) {
      g_set_error (failure, SPEC_SIGNAL_ERROR, number, "Stopped before the input's end.");
      return;
    }
    if (*failure)
      deadline = MIN (deadline, g_get_monotonic_time () + TIME_FOR_LAST_ROWS);
    if ((number || *failure) && !has_sent_eos) {
      end_sources (self->bin);
      has_sent_eos = TRUE;
    }
  }
}

gboolean
spec_pipeline_play (SpecPipeline *self, GError **error)
{
  if (self->analysis && !gst_element_link (self->feed, self->analysis)) {
    g_set_error (
        error, GST_CORE_ERROR, GST_CORE_ERROR_NEGOTIATION, "The source gives no raw audio.");
    return FALSE;
  }
  GstElement *pipeline = GST_ELEMENT (self->bin);
  g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);
  GError *failure = NULL;
  const gboolean started =
      gst_element_set_state (pipeline, GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE;
  if (started)
    wait_for_the_end (self, bus, &failure);
  for (GstMessage *message; (message = gst_bus_pop (bus)); gst_message_unref (message))
    handle_message (self, message, &failure);
  gst_element_set_state (pipeline, GST_STATE_NULL);

  if (self->analysis) {
    g_autoptr (GstStructure) stats = NULL;
    g_object_get (self->analysis, "stats", &stats, NULL);
    self->backend = g_intern_string (gst_structure_get_string (stats, "backend"));
    gst_structure_get_uint64 (stats, "frames", &self->frames);
  }

  if (failure)
    g_propagate_error (error, failure);
  else if (!started)
    g_set_error (error, GST_CORE_ERROR, GST_CORE_ERROR_STATE_CHANGE, "The pipeline did not start.");
  return started && !failure;
}
