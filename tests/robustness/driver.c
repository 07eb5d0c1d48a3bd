#include "tests/robustness/driver.h"

#include "tests/robustness/cases.h"
#include "tests/support/settings.h"

static GstBusSyncReply
count_message (GstBus *bus, GstMessage *message, gpointer data)
{
  SpecDriver *self = data;
  const gboolean is_error = GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR;
  g_autoptr (GError) error = NULL;
  if (is_error)
    gst_message_parse_error (message, &error, NULL);
  else if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_WARNING)
    gst_message_parse_warning (message, &error, NULL);

  if (error && (is_error || !strstr (error->message, "no bin falls in"))) {
    ++*(is_error ? &self->errors : &self->warnings);
    g_clear_error (&self->last_message);
    self->last_message = g_steal_pointer (&error);
  }
  gst_message_unref (message);
  return GST_BUS_DROP;
}

static GstFlowReturn
receive_buffer (GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
  SpecDriver *self = gst_pad_get_element_private (pad);
  g_autoptr (GstBuffer) owned = buffer;
  if (self->on_buffer)
    return self->on_buffer (self, owned);
  spec_checker_take (&self->checker, owned);
  return GST_FLOW_OK;
}

/* A seek is answered as a source would begin to: the rest of the flush is the caller's. */
static gboolean
receive_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  if (GST_EVENT_TYPE (event) == GST_EVENT_SEEK)
    gst_pad_push_event (pad, gst_event_new_flush_start ());
  gst_event_unref (event);
  return TRUE;
}

static gboolean
answer_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  const SpecDriver *self = gst_pad_get_element_private (pad);
  if (GST_QUERY_TYPE (query) == GST_QUERY_LATENCY)
    gst_query_set_latency (query, self->is_live, 0, GST_CLOCK_TIME_NONE);
  else if (GST_QUERY_TYPE (query) == GST_QUERY_DURATION)
    gst_query_set_duration (query, GST_FORMAT_TIME, self->duration);
  else if (GST_QUERY_TYPE (query) == GST_QUERY_ACCEPT_CAPS)
    gst_query_set_accept_caps_result (query, TRUE);
  else
    return gst_pad_query_default (pad, parent, query);
  return TRUE;
}

static GstPad *
new_pad (SpecDriver *self, GstPadDirection direction)
{
  GstPad *pad = gst_object_ref_sink (gst_pad_new (NULL, direction));
  gst_pad_set_element_private (pad, self);
  gst_pad_set_event_function (pad, receive_event);
  gst_pad_set_query_function (pad, answer_query);
  return pad;
}

SpecDriver *
spec_driver_new (const char *options, const char *settings, const SpecInput *input)
{
  SpecDriver *self = g_new0 (SpecDriver, 1);
  g_autofree char *description =
      g_strdup_printf ("gpuspectrogram backend=%s %s", spec_rig_backend (), options);
  self->element = gst_object_ref_sink (
      gst_parse_launch_full (description, NULL, GST_PARSE_FLAG_FATAL_ERRORS, NULL));
  self->input = *input;
  self->duration = GST_CLOCK_TIME_NONE;
  const SpecSettings effective = spec_test_settings (settings);
  spec_driver_set_settings (self, &effective);

  g_autoptr (GstBus) bus = gst_bus_new ();
  gst_bus_set_sync_handler (bus, count_message, self, NULL);
  gst_element_set_bus (self->element, bus);

  self->upstream = new_pad (self, GST_PAD_SRC);
  self->downstream = new_pad (self, GST_PAD_SINK);
  gst_pad_set_chain_function (self->downstream, receive_buffer);
  gst_pad_link_full (self->upstream, self->element->sinkpads->data, GST_PAD_LINK_CHECK_NOTHING);
  gst_pad_link_full (self->element->srcpads->data, self->downstream, GST_PAD_LINK_CHECK_NOTHING);
  return self;
}

void
spec_driver_free (SpecDriver *self)
{
  spec_driver_stop (self, GST_STATE_NULL);
  gst_object_unref (self->element);
  gst_object_unref (self->upstream);
  gst_object_unref (self->downstream);
  spec_checker_clear (&self->checker);
  g_clear_error (&self->last_message);
  g_free (self);
}

void
spec_driver_set_settings (SpecDriver *self, const SpecSettings *settings)
{
  GObject *object = G_OBJECT (self->element);
  self->settings = *settings;
  g_object_freeze_notify (object);
  for (guint i = 0; i < SPEC_SETTING_COUNT; i++) {
    g_auto (GValue) value = G_VALUE_INIT;
    spec_settings_get (settings, i, &value);
    g_object_set_property (object, spec_setting_name (i), &value);
  }
  g_object_thaw_notify (object);
}

void
spec_driver_start (SpecDriver *self)
{
  gst_pad_set_active (self->downstream, TRUE);
  spec_expect (gst_element_set_state (self->element, GST_STATE_PLAYING) == GST_STATE_CHANGE_SUCCESS,
      "the element does not start");
  gst_pad_set_active (self->upstream, TRUE);
  gst_pad_push_event (self->upstream, gst_event_new_stream_start ("robustness"));
  spec_driver_send_caps (self);
  spec_driver_send_segment (self, 0);
}

/* From the sink to the source, as a pipeline does. */
void
spec_driver_stop (SpecDriver *self, GstState state)
{
  gst_pad_set_active (self->downstream, FALSE);
  spec_expect (gst_element_set_state (self->element, state) == GST_STATE_CHANGE_SUCCESS,
      "the element does not stop");
  gst_pad_set_active (self->upstream, FALSE);
}

gboolean
spec_driver_send_caps (SpecDriver *self)
{
  g_autoptr (GstCaps) caps = spec_rig_input_caps (&self->input);
  return gst_pad_push_event (self->upstream, gst_event_new_caps (caps));
}

gboolean
spec_driver_send_segment (SpecDriver *self, GstClockTime start)
{
  GstSegment segment;
  gst_segment_init (&segment, GST_FORMAT_TIME);
  segment.start = segment.time = start;
  return gst_pad_push_event (self->upstream, gst_event_new_segment (&segment));
}

SpecRun
spec_driver_expect (SpecDriver *self, SpecSignal signal, GstClockTime start)
{
  const SpecRun run = {self->settings, self->input, signal, start};
  spec_checker_expect (&self->checker, &run);
  return run;
}

void
spec_driver_push_run (SpecDriver *self, SpecSignal signal, gint64 step)
{
  const SpecRun run = spec_driver_expect (self, signal, 0);
  GstFlowReturn flow = GST_FLOW_OK;
  for (gint64 first = 0; first < signal.length && flow == GST_FLOW_OK; first += step)
    flow = gst_pad_push (
        self->upstream, spec_run_buffer (&run, first, MIN (step, signal.length - first)));
}

gboolean
spec_driver_drain (SpecDriver *self)
{
  g_autoptr (GstQuery) query = gst_query_new_drain ();
  return gst_pad_peer_query (self->upstream, query);
}

void
spec_driver_end (SpecDriver *self)
{
  gst_pad_push_event (self->upstream, gst_event_new_eos ());
  spec_driver_drain (self);
}

static void
expect_messages (const SpecDriver *self, guint errors, guint warnings)
{
  spec_expect (self->errors == errors && self->warnings == warnings,
      "%u errors and %u warnings on %s, not %u and %u; the last: %s", self->errors, self->warnings,
      spec_driver_get_backend (self), errors, warnings, spec_driver_get_message (self));
}

void
spec_driver_finish (SpecDriver *self)
{
  spec_driver_end (self);
  spec_expect (GST_PAD_IS_EOS (self->downstream), "no EOS came");
  expect_messages (self, 0, 0);
  spec_checker_expect_complete (&self->checker);
}

gboolean
spec_driver_finish_or_give_way (SpecDriver *self)
{
  g_auto (GValue) backend = G_VALUE_INIT;
  g_object_get_property (G_OBJECT (self->element), "backend", &backend);
  g_autofree char *name = gst_value_serialize (&backend);

  spec_driver_end (self);
  spec_expect (GST_PAD_IS_EOS (self->downstream), "no EOS came");
  const gboolean is_on_cpu = spec_driver_get_backend (self) == g_intern_static_string ("cpu");
  const gboolean has_failed = !g_str_equal (name, "auto") && (self->errors > 0 || is_on_cpu);
  expect_messages (self, has_failed, is_on_cpu && !has_failed);
  if (!has_failed)
    spec_checker_expect_complete (&self->checker);
  return is_on_cpu || has_failed;
}

const char *
spec_driver_get_message (const SpecDriver *self)
{
  return self->last_message ? self->last_message->message : "none";
}

gint64
spec_driver_get_stat (const SpecDriver *self, const char *name)
{
  g_autoptr (GstStructure) stats = NULL;
  g_auto (GValue) number = G_VALUE_INIT;
  g_object_get (self->element, "stats", &stats, NULL);
  g_value_transform (gst_structure_get_value (stats, name), g_value_init (&number, G_TYPE_INT64));
  return g_value_get_int64 (&number);
}

const char *
spec_driver_get_backend (const SpecDriver *self)
{
  g_autofree char *active = NULL;
  g_object_get (self->element, "active-backend", &active, NULL);
  return g_intern_string (active ? active : "no back end");
}
