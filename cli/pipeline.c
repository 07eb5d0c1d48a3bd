#include "cli/pipeline.h"

#include <glib-unix.h>
#include <signal.h>

#include "cli/terminal.h"

#define PROGRESS_MS 100

typedef struct {
  SpecPipeline *pipeline;
  gboolean ended;
  GError *error;
} Playing;

SpecPipeline *
spec_pipeline_new (GstElement *source, const char *downstream, GError **error)
{
  g_autoptr (SpecPipeline) self = g_new0 (SpecPipeline, 1);
  self->source = self->feed = gst_object_ref_sink (source);
  self->end = GST_CLOCK_TIME_NONE;
  g_autofree char *description = g_strconcat ("gpuspectrogram name=analysis ! ", downstream, NULL);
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
  return g_steal_pointer (&self);
}

void
spec_pipeline_free (SpecPipeline *self)
{
  if (self->bin)
    gst_element_set_state (GST_ELEMENT (self->bin), GST_STATE_NULL);
  gst_clear_object (&self->bin);
  gst_object_unref (self->source);
  gst_clear_structure (&self->written);
  g_free (self);
}

GstElement *
spec_pipeline_get (SpecPipeline *self, const char *name)
{
  g_autoptr (GstElement) element = gst_bin_get_by_name (self->bin, name);
  return element;
}

static void
handle_message (Playing *playing, GstMessage *message)
{
  g_autoptr (GError) cause = NULL;
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_EOS) {
    playing->ended = TRUE;
  } else if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR && !playing->error) {
    gst_message_parse_error (message, &playing->error, NULL);
    playing->ended = TRUE;
  } else if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_WARNING) {
    gst_message_parse_warning (message, &cause, NULL);
    spec_say ("WARNING: %s", cause->message);
  } else if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_LATENCY && !playing->ended) {
    gst_bin_recalculate_latency (playing->pipeline->bin);
  } else if (gst_message_has_name (message, "spectrogramsink-file")) {
    gst_clear_structure (&playing->pipeline->written);
    playing->pipeline->written = gst_structure_copy (gst_message_get_structure (message));
  }
}

static gboolean
on_message (GstBus *bus, GstMessage *message, gpointer playing)
{
  handle_message (playing, message);
  return G_SOURCE_CONTINUE;
}

static void
handle_waiting_messages (Playing *playing, GstBus *bus)
{
  for (GstMessage *message; (message = gst_bus_pop (bus)); gst_message_unref (message))
    handle_message (playing, message);
}

/* Removing the handler restores the signal's default, so that a second one ends the process. */
static gboolean
handle_signal (Playing *playing, int number)
{
  if (playing->pipeline->is_live) {
    gst_element_send_event (GST_ELEMENT (playing->pipeline->bin), gst_event_new_eos ());
  } else if (!playing->ended) {
    playing->ended = TRUE;
    playing->error = g_error_new (SPEC_SIGNAL_ERROR, number, "Stopped before the input's end.");
  }
  return G_SOURCE_REMOVE;
}

static gboolean
on_sigint (gpointer playing)
{
  return handle_signal (playing, SIGINT);
}

static gboolean
on_sigterm (gpointer playing)
{
  return handle_signal (playing, SIGTERM);
}

static gboolean
on_progress_due (gpointer data)
{
  const SpecPipeline *self = ((Playing *) data)->pipeline;
  gint64 position = -1;
  gint64 duration = -1;
  if (!gst_element_query_position (self->source, GST_FORMAT_TIME, &position) ||
      position < (gint64) self->start)
    return G_SOURCE_CONTINUE;
  gst_element_query_duration (self->source, GST_FORMAT_TIME, &duration);
  const GstClockTime end = MIN ((GstClockTime) duration, self->end);
  spec_show_position ((gdouble) (position - self->start) / GST_SECOND,
      GST_CLOCK_TIME_IS_VALID (end) ? ((gdouble) end - self->start) / GST_SECOND : -1);
  return G_SOURCE_CONTINUE;
}

static void
wait_for_the_end (Playing *playing, GstBus *bus)
{
  const struct {
    GSource *source;
    GSourceFunc callback;
  } watches[] = {
      {gst_bus_create_watch (bus), G_SOURCE_FUNC (on_message)},
      {g_unix_signal_source_new (SIGINT), on_sigint},
      {g_unix_signal_source_new (SIGTERM), on_sigterm},
      {g_timeout_source_new (PROGRESS_MS), on_progress_due},
  };
  g_autoptr (GMainContext) context = g_main_context_new ();
  for (guint i = 0; i < G_N_ELEMENTS (watches); i++) {
    g_source_set_callback (watches[i].source, watches[i].callback, playing, NULL);
    g_source_attach (watches[i].source, context);
    g_source_unref (watches[i].source);
  }
  while (!playing->ended)
    g_main_context_iteration (context, TRUE);
}

static void
read_stats (SpecPipeline *self)
{
  g_autoptr (GstStructure) stats = NULL;
  g_object_get (self->analysis, "stats", &stats, NULL);
  self->backend = g_intern_string (gst_structure_get_string (stats, "backend"));
  gst_structure_get_uint64 (stats, "frames", &self->frames);
}

gboolean
spec_pipeline_play (SpecPipeline *self, GError **error)
{
  if (!gst_element_link (self->feed, self->analysis)) {
    g_set_error (
        error, GST_CORE_ERROR, GST_CORE_ERROR_NEGOTIATION, "The source gives no raw audio.");
    return FALSE;
  }
  GstElement *pipeline = GST_ELEMENT (self->bin);
  g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);
  Playing playing = {.pipeline = self};
  if (gst_element_set_state (pipeline, GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE)
    wait_for_the_end (&playing, bus);
  handle_waiting_messages (&playing, bus);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  read_stats (self);

  if (!playing.ended)
    playing.error =
        g_error_new (GST_CORE_ERROR, GST_CORE_ERROR_STATE_CHANGE, "The pipeline did not start.");
  if (!playing.error)
    return TRUE;
  g_propagate_error (error, playing.error);
  return FALSE;
}
