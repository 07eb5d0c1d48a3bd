#include "tests/robustness/driver.h"

#include <unistd.h>

#include "engine/plan/setting-table.h"
#include "tests/robustness/cases.h"
#include "tests/support/settings.h"

static GstBusSyncReply
count_message (GstBus *bus, GstMessage *message, gpointer data)
{
  SpecDriver *driver = data;
  const gboolean is_error = GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR;
  g_autoptr (GError) error = NULL;
  if (is_error)
    gst_message_parse_error (message, &error, NULL);
  else if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_WARNING)
    gst_message_parse_warning (message, &error, NULL);

  /* Random settings and runs often earn these warnings. A window that lies wholly in the padding
   * has no coherence, and the checker holds each such NaN to the reference. */
  const char *earned =
      "no bin falls in|narrower than a bin|too few samples for one frame|Coherence is NaN";
  if (error && (is_error || !g_regex_match_simple (earned, error->message, 0, 0))) {
    ++*(is_error ? &driver->errors : &driver->warnings);
    g_clear_error (&driver->last_message);
    driver->last_message = g_steal_pointer (&error);
  }
  gst_message_unref (message);
  return GST_BUS_DROP;
}

static GstFlowReturn
receive_buffer (GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
  SpecDriver *driver = gst_pad_get_element_private (pad);
  g_autoptr (GstBuffer) owned = buffer;
  if (driver->on_buffer)
    return driver->on_buffer (driver, owned);
  spec_checker_take (&driver->checker, owned);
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
  const SpecDriver *driver = gst_pad_get_element_private (pad);
  if (GST_QUERY_TYPE (query) == GST_QUERY_LATENCY)
    gst_query_set_latency (query, driver->is_live, 0, GST_CLOCK_TIME_NONE);
  else if (GST_QUERY_TYPE (query) == GST_QUERY_DURATION)
    gst_query_set_duration (query, GST_FORMAT_TIME, driver->duration);
  else if (GST_QUERY_TYPE (query) == GST_QUERY_ACCEPT_CAPS)
    gst_query_set_accept_caps_result (query, TRUE);
  else
    return gst_pad_query_default (pad, parent, query);
  return TRUE;
}

static GstPad *
new_pad (SpecDriver *driver, GstPadDirection direction)
{
  GstPad *pad = gst_object_ref_sink (gst_pad_new (NULL, direction));
  gst_pad_set_element_private (pad, driver);
  gst_pad_set_event_function (pad, receive_event);
  gst_pad_set_query_function (pad, answer_query);
  return pad;
}

SpecDriver *
spec_driver_new (const char *options, const char *settings, const SpecInput *input)
{
  SpecDriver *driver = g_new0 (SpecDriver, 1);
  g_autofree char *description =
      g_strdup_printf ("gpuspectrogram backend=%s %s", spec_rig_backend (), options);
  driver->element = gst_object_ref_sink (
      gst_parse_launch_full (description, NULL, GST_PARSE_FLAG_FATAL_ERRORS, NULL));
  driver->input = *input;
  driver->duration = GST_CLOCK_TIME_NONE;
  const SpecSettings effective = spec_test_settings (settings);
  spec_driver_set_settings (driver, &effective);

  g_autoptr (GstBus) bus = gst_bus_new ();
  gst_bus_set_sync_handler (bus, count_message, driver, NULL);
  gst_element_set_bus (driver->element, bus);

  driver->upstream = new_pad (driver, GST_PAD_SRC);
  driver->downstream = new_pad (driver, GST_PAD_SINK);
  gst_pad_set_chain_function (driver->downstream, receive_buffer);
  gst_pad_link_full (driver->upstream, driver->element->sinkpads->data, GST_PAD_LINK_CHECK_NOTHING);
  gst_pad_link_full (
      driver->element->srcpads->data, driver->downstream, GST_PAD_LINK_CHECK_NOTHING);
  return driver;
}

void
spec_driver_free (SpecDriver *driver)
{
  spec_driver_stop (driver, GST_STATE_NULL);
  gst_object_unref (driver->element);
  gst_object_unref (driver->upstream);
  gst_object_unref (driver->downstream);
  spec_checker_clear (&driver->checker);
  g_clear_error (&driver->last_message);
  g_free (driver);
}

/* An element takes a table only from a file, which it reads at once. */
static void
set_window_values (GObject *element, const SpecTable *window)
{
  g_autofree char *header =
      g_strdup_printf ("{'descr': '%cf8', 'fortran_order': False, 'shape': (%u,)}\n",
          G_BYTE_ORDER == G_BIG_ENDIAN ? '>' : '<', window->columns);
  g_autoptr (GString) npy = g_string_new (NULL);
  g_string_printf (npy, "\x93NUMPY\1%c%c%c%s", 0, (int) strlen (header), 0, header);
  g_string_append_len (
      npy, (const char *) window->values, (gssize) (window->columns * sizeof (gdouble)));

  g_autofree char *path = NULL;
  const int file = g_file_open_tmp ("window-XXXXXX.npy", &path, NULL);
  spec_expect (write (file, npy->str, npy->len) == (gssize) npy->len, "no file for a window");
  close (file);
  g_object_set (element, "window-values", path, NULL);
  unlink (path);
}

void
spec_driver_set_settings (SpecDriver *driver, const SpecSettings *settings)
{
  GObject *object = G_OBJECT (driver->element);
  driver->settings = *settings;
  g_object_freeze_notify (object);
  for (guint i = 0; i < SPEC_N_ANALYSIS_SETTINGS; i++) {
    g_auto (GValue) value = G_VALUE_INIT;
    spec_setting_to_value (i, settings, &value);
    g_object_set_property (object, spec_setting_name (i), &value);
  }
  if (settings->window_values)
    set_window_values (object, settings->window_values);
  g_object_thaw_notify (object);
}

void
spec_driver_start (SpecDriver *driver)
{
  gst_pad_set_active (driver->downstream, TRUE);
  const guint errors = driver->errors;
  driver->refused_to_start =
      gst_element_set_state (driver->element, GST_STATE_PLAYING) != GST_STATE_CHANGE_SUCCESS;
  if (driver->refused_to_start) {
    spec_expect (driver->errors == errors + 1, "the element does not start, and does not say why");
    return;
  }
  gst_pad_set_active (driver->upstream, TRUE);
  gst_pad_push_event (driver->upstream, gst_event_new_stream_start ("robustness"));
  spec_driver_send_caps (driver);
  spec_driver_send_segment (driver, 0);
}

/* From the sink to the source, as a pipeline does. */
void
spec_driver_stop (SpecDriver *driver, GstState state)
{
  gst_pad_set_active (driver->downstream, FALSE);
  spec_expect (gst_element_set_state (driver->element, state) == GST_STATE_CHANGE_SUCCESS,
      "the element does not stop");
  gst_pad_set_active (driver->upstream, FALSE);
}

gboolean
spec_driver_send_caps (SpecDriver *driver)
{
  g_autoptr (GstCaps) caps = spec_rig_input_caps (&driver->input);
  return gst_pad_push_event (driver->upstream, gst_event_new_caps (caps));
}

gboolean
spec_driver_send_segment (SpecDriver *driver, GstClockTime start)
{
  GstSegment segment;
  gst_segment_init (&segment, GST_FORMAT_TIME);
  segment.start = segment.time = start;
  return gst_pad_push_event (driver->upstream, gst_event_new_segment (&segment));
}

SpecRigRun
spec_driver_expect (SpecDriver *driver, SpecSignal signal, GstClockTime start)
{
  const SpecRigRun run = {driver->settings, driver->input, signal, start};
  spec_checker_expect (&driver->checker, &run);
  return run;
}

void
spec_driver_push_run (SpecDriver *driver, SpecSignal signal, gint64 step)
{
  const SpecRigRun run = spec_driver_expect (driver, signal, 0);
  GstFlowReturn flow = GST_FLOW_OK;
  for (gint64 first = 0; first < signal.length && flow == GST_FLOW_OK; first += step)
    flow = gst_pad_push (
        driver->upstream, spec_run_buffer (&run, first, MIN (step, signal.length - first)));
}

gboolean
spec_driver_drain (SpecDriver *driver)
{
  g_autoptr (GstQuery) query = gst_query_new_drain ();
  return gst_pad_peer_query (driver->upstream, query);
}

void
spec_driver_end (SpecDriver *driver)
{
  gst_pad_push_event (driver->upstream, gst_event_new_eos ());
  spec_driver_drain (driver);
}

static void
expect_messages (const SpecDriver *driver, guint errors, guint warnings)
{
  spec_expect (driver->errors == errors && driver->warnings == warnings,
      "%u errors and %u warnings on %s, not %u and %u; the last: %s", driver->errors,
      driver->warnings, spec_driver_get_backend (driver), errors, warnings,
      spec_driver_get_message (driver));
}

void
spec_driver_finish (SpecDriver *driver)
{
  spec_driver_end (driver);
  spec_expect (GST_PAD_IS_EOS (driver->downstream), "no EOS came");
  expect_messages (driver, 0, 0);
  spec_checker_expect_complete (&driver->checker);
}

gboolean
spec_driver_finish_or_give_way (SpecDriver *driver)
{
  g_auto (GValue) backend = G_VALUE_INIT;
  g_object_get_property (G_OBJECT (driver->element), "backend", &backend);
  g_autofree char *name = gst_value_serialize (&backend);

  spec_driver_end (driver);
  spec_expect (driver->refused_to_start || GST_PAD_IS_EOS (driver->downstream), "no EOS came");
  const gboolean is_on_cpu = spec_driver_get_backend (driver) == g_intern_static_string ("cpu");
  const gboolean has_failed = !g_str_equal (name, "auto") && (driver->errors > 0 || is_on_cpu);
  expect_messages (driver, has_failed, is_on_cpu && !has_failed);
  if (!has_failed)
    spec_checker_expect_complete (&driver->checker);
  return is_on_cpu || has_failed;
}

const char *
spec_driver_get_message (const SpecDriver *driver)
{
  return driver->last_message ? driver->last_message->message : "none";
}

gint64
spec_driver_get_stat (const SpecDriver *driver, const char *name)
{
  g_autoptr (GstStructure) stats = NULL;
  g_auto (GValue) number = G_VALUE_INIT;
  g_object_get (driver->element, "stats", &stats, NULL);
  g_value_transform (gst_structure_get_value (stats, name), g_value_init (&number, G_TYPE_INT64));
  return g_value_get_int64 (&number);
}

const char *
spec_driver_get_backend (const SpecDriver *driver)
{
  g_autofree char *active = NULL;
  g_object_get (driver->element, "active-backend", &active, NULL);
  return g_intern_string (active ? active : "no back end");
}
