/* The rig's element, and what goes into it. */
#include "tests/element/rig.h"

#include "gst/elements/elements.h"
#include "tests/support/environment.h"

void
spec_rig_init (int *argc, char ***argv)
{
  spec_test_start ();
  gst_check_init (argc, argv);
  if (!spec_elements_register (NULL))
    g_error ("The elements cannot be registered.");
}

void
spec_rig_init_forking (int *argc, char ***argv)
{
  g_unsetenv ("GPUSPECTROGRAM_TEST_BACKEND");
  g_setenv ("CK_FORK", "yes", TRUE);
  spec_rig_init (argc, argv);
}

const char *
spec_rig_backend (void)
{
  return g_str_equal (spec_test_backend (), "fused") ? "gpu" : spec_test_backend ();
}

static GPtrArray *watched;

void
spec_rig_watch (GstElement *element)
{
  GWeakRef *reference = g_new (GWeakRef, 1);
  g_weak_ref_init (reference, element);
  if (!watched)
    watched = g_ptr_array_new_with_free_func (g_free);
  g_ptr_array_add (watched, reference);
}

static void
stop_leftovers (void)
{
  for (guint i = 0; watched && i < watched->len; i++) {
    g_autoptr (GstElement) element = g_weak_ref_get (watched->pdata[i]);
    if (element)
      gst_element_set_state (element, GST_STATE_NULL);
    g_weak_ref_clear (watched->pdata[i]);
  }
  g_clear_pointer (&watched, g_ptr_array_unref);
}

TCase *
spec_rig_add_tcase (Suite *suite, const char *name)
{
  TCase *tcase = tcase_create (name);
  tcase_set_timeout (tcase, 300);
  tcase_add_checked_fixture (tcase, stop_leftovers, stop_leftovers);
  tcase_add_unchecked_fixture (tcase, NULL, stop_leftovers);
  suite_add_tcase (suite, tcase);
  return tcase;
}

static GstPadProbeReturn
answer_duration (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  const SpecRig *rig = data;
  if (GST_QUERY_TYPE (info->data) != GST_QUERY_DURATION)
    return GST_PAD_PROBE_OK;
  gst_query_set_duration (info->data, GST_FORMAT_TIME, rig->claimed_duration);
  return GST_PAD_PROBE_HANDLED;
}

static GstPadProbeReturn
log_output (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  SpecRig *rig = data;
  if (GST_IS_EVENT (info->data)) {
    if (GST_EVENT_IS_SERIALIZED (info->data))
      g_async_queue_push (rig->log, gst_event_ref (info->data));
    return GST_PAD_PROBE_OK;
  }

  info->ABI.abi.flow_ret = g_atomic_int_get (&rig->flow);
  g_atomic_pointer_set (&rig->pusher, g_thread_self ());
  g_async_queue_push (rig->log, info->data);
  while (g_atomic_int_get (&rig->blocked) && gst_pad_is_active (pad))
    g_usleep (200);
  return GST_PAD_PROBE_HANDLED;
}

/* On GStreamer 1.28 such a message holds the last reference to a harness pad. Freeing that inside
 * gst_bus_pop_filtered () posts another message, and deadlocks. */
static GstBusSyncReply
drop_structure_change (GstBus *bus, GstMessage *message, gpointer data)
{
  if (GST_MESSAGE_TYPE (message) != GST_MESSAGE_STRUCTURE_CHANGE)
    return GST_BUS_PASS;
  gst_message_unref (message);
  return GST_BUS_DROP;
}

SpecRig *
spec_rig_new (const char *properties, const SpecInput *input)
{
  SpecRig *rig = g_new0 (SpecRig, 1);
  rig->element = gst_object_ref_sink (gst_element_factory_make ("gpuspectrogram", NULL));
  spec_rig_watch (rig->element);
  rig->log = g_async_queue_new_full ((GDestroyNotify) gst_mini_object_unref);
  rig->bus = gst_bus_new ();
  gst_bus_set_sync_handler (rig->bus, drop_structure_change, NULL, NULL);
  gst_element_set_bus (rig->element, rig->bus);
  gst_util_set_object_arg (G_OBJECT (rig->element), "backend", spec_rig_backend ());
  spec_rig_set (rig, properties);

  g_autoptr (GstPad) srcpad = gst_element_get_static_pad (rig->element, "src");
  gst_pad_add_probe (srcpad, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
      log_output, rig, NULL);
  spec_rig_start (rig, input);
  return rig;
}

gboolean
spec_rig_start (SpecRig *rig, const SpecInput *input)
{
  if (gst_element_set_state (rig->element, GST_STATE_PAUSED) == GST_STATE_CHANGE_FAILURE) {
    gst_element_set_state (rig->element, GST_STATE_NULL);
    return FALSE;
  }
  rig->harness = gst_harness_new_with_element (rig->element, "sink", "src");
  gst_harness_set_live (rig->harness, FALSE);
  rig->claimed_duration = GST_SECOND;
  gst_pad_add_probe (
      rig->harness->srcpad, GST_PAD_PROBE_TYPE_QUERY_UPSTREAM, answer_duration, rig, NULL);
  if (input)
    spec_rig_set_input (rig, input);
  return TRUE;
}

void
spec_rig_free (SpecRig *rig)
{
  g_atomic_int_set (&rig->blocked, FALSE);
  g_clear_pointer (&rig->harness, gst_harness_teardown);
  GstMessage *stray = gst_bus_pop_filtered (rig->bus, GST_MESSAGE_ERROR | GST_MESSAGE_WARNING);
  fail_if (stray, "unexpected: %s", gst_structure_to_string (gst_message_get_structure (stray)));

  gst_bus_set_flushing (rig->bus, TRUE);
  gst_object_unref (rig->element);
  gst_object_unref (rig->bus);
  gst_clear_caps (&rig->caps);
  g_async_queue_unref (rig->log);
  g_free (rig);
}

void
spec_rig_set (SpecRig *rig, const char *properties)
{
  GObject *object = G_OBJECT (rig->element);
  g_auto (GStrv) words = g_strsplit (properties, " ", -1);
  g_object_freeze_notify (object);
  for (char **word = words; *word; word++) {
    if (**word == '\0')
      continue;
    g_auto (GStrv) pair = g_strsplit (*word, "=", 2);
    fail_unless (g_object_class_find_property (G_OBJECT_GET_CLASS (object), pair[0]), "%s", *word);
    gst_util_set_object_arg (object, pair[0], pair[1]);
    /* This refuses the running properties, which is as it should be. */
    spec_choices_parse (&rig->choices, *word, NULL);
  }
  g_object_thaw_notify (object);
}

GstCaps *
spec_rig_input_caps (const SpecInput *input)
{
  return gst_caps_new_simple ("audio/x-raw", "format", G_TYPE_STRING,
      spec_input_format_name (input), "rate", G_TYPE_INT, (gint) input->rate, "channels",
      G_TYPE_INT, input->channels, "layout", G_TYPE_STRING,
      input->planar ? "non-interleaved" : "interleaved", NULL);
}

void
spec_rig_set_input (SpecRig *rig, const SpecInput *input)
{
  g_autoptr (GstCaps) caps = spec_rig_input_caps (input);
  if (rig->input.channels == 0)
    gst_harness_set_src_caps (rig->harness, gst_caps_ref (caps));
  else
    spec_rig_send (rig, gst_event_new_caps (caps));
  rig->input = *input;
}

SpecRigRun
spec_rig_run (const SpecRig *rig, SpecSignal signal, GstClockTime start)
{
  SpecRigRun run = {.input = rig->input, .signal = signal, .start = start};
  spec_choices_resolve (&rig->choices, &run.settings);
  return run;
}

GstClockTime
spec_run_time (const SpecRigRun *run, gint64 position)
{
  const GstClockTime start = GST_CLOCK_TIME_IS_VALID (run->start) ? run->start : 0;
  return start + gst_util_uint64_scale (position, GST_SECOND, run->input.rate);
}

GstBuffer *
spec_run_buffer (const SpecRigRun *run, gint64 first, gint64 count)
{
  if (count == 0)
    return gst_buffer_new ();
  gsize size;
  guint8 *data = spec_signal_encode (&run->signal, &run->input, first, count, &size);
  GstBuffer *buffer = gst_buffer_new_wrapped (data, size);
  if (GST_CLOCK_TIME_IS_VALID (run->start))
    GST_BUFFER_PTS (buffer) = spec_run_time (run, first);
  return buffer;
}

void
spec_rig_push (SpecRig *rig, GstBuffer *buffer)
{
  /* Not an assertion, since Check records each one that holds. */
  const GstFlowReturn flow = gst_harness_push (rig->harness, buffer);
  if (flow != GST_FLOW_OK)
    fail ("the push returned %s: %s", gst_flow_get_name (flow),
        spec_rig_take_message (rig, GST_MESSAGE_ERROR, ""));
}

void
spec_rig_push_run (SpecRig *rig, const SpecRigRun *run, gint64 step)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (run->signal.length);
  for (gint64 first = 0, count; first < run->signal.length; first += count) {
    const gint64 wanted = step ? step : g_rand_int_range (random, 0, 4 << g_rand_int (random) % 11);
    count = MIN (wanted, run->signal.length - first);
    spec_rig_push (rig, spec_run_buffer (run, first, count));
  }
}

void
spec_rig_send (SpecRig *rig, GstEvent *event)
{
  fail_unless (gst_harness_push_event (rig->harness, event));
}

void
spec_rig_drain (SpecRig *rig)
{
  g_autoptr (GstQuery) query = gst_query_new_drain ();
  fail_unless (gst_pad_peer_query (rig->harness->srcpad, query));
}

void
spec_rig_finish (SpecRig *rig)
{
  spec_rig_send (rig, gst_event_new_eos ());
  spec_rig_drain (rig);
}

void
spec_rig_flush (SpecRig *rig, GstClockTime start)
{
  if (!GST_PAD_IS_FLUSHING (rig->harness->srcpad))
    spec_rig_send (rig, gst_event_new_flush_start ());
  g_atomic_int_set (&rig->blocked, FALSE);
  spec_rig_send (rig, gst_event_new_flush_stop (TRUE));
  for (gint left = g_async_queue_length (rig->log); left > 0; left--) {
    GstMiniObject *entry = g_async_queue_pop (rig->log);
    if (GST_IS_BUFFER (entry))
      gst_mini_object_unref (entry);
    else
      g_async_queue_push (rig->log, entry);
  }
  rig->offset = 0;

  GstSegment segment;
  gst_segment_init (&segment, GST_FORMAT_TIME);
  segment.start = segment.time = start;
  spec_rig_send (rig, gst_event_new_segment (&segment));
}

guint64
spec_rig_stat (const SpecRig *rig, const char *name)
{
  g_autoptr (GstStructure) stats = NULL;
  g_object_get (rig->element, "stats", &stats, NULL);
  const GValue *value = gst_structure_get_value (stats, name);
  fail_unless (value, "the stats have no %s", name);
  return G_VALUE_HOLDS_UINT (value) ? g_value_get_uint (value) : g_value_get_uint64 (value);
}

gboolean
spec_rig_runs_on (const SpecRig *rig, const char *backend)
{
  g_autofree char *active = NULL;
  g_object_get (rig->element, "active-backend", &active, NULL);
  return g_strcmp0 (active, backend) == 0;
}
