/* Properties, the caps that they make, and the errors for those that cannot work. */
#include "gst/lib/internal.h"
#include "tests/element/cases.h"

static const struct {
  const char *properties;
  const char *fields;
} described[] = {
    {"",
        "rate=48000, channels=2, bins=513, framerate=375/2, axis=linear, first-frequency=0.0, "
        "last-frequency=24000.0, center-offset=512, fft-size=1024, window-size=1024, hop-size=256, "
        "output=power, window=hann, remove-dc=false, log-floor=1e-10, max-frequency=24000.0"},
    {"preset=librosa channel-mode=mix min-frequency=30 average=3",
        "channels=1, bins=128, framerate=125/4, axis=mel, first-frequency=30.0, center-offset=0, "
        "preset=librosa, mel-scale=slaney, padding=zero"},
    {"mel-bands=40 log=ln mfcc=13 average=0", "bins=13, axis=mfcc, framerate=0/1"},
    {"output=complex min-frequency=1000 max-frequency=1500",
        "bins=11, first-frequency=1031.25, last-frequency=1500.0"},
    {"hop-size=16777213 average=1009", "framerate=6089/2147413708"},
    {"bands=millidecade fft-size=48000 min-frequency=10 max-frequency=400 average-time=60000000000",
        "bins=391, axis=bands, first-frequency=10.0, last-frequency=400.0, framerate=1/60, "
        "average=1"},
    {"input=iq center-frequency=1e6 fft-size=4",
        "channels=1, bins=4, axis=linear, first-frequency=976000.0, last-frequency=1012000.0"},
};

GST_START_TEST (test_caps_describe_the_numbers)
{
  const SpecInput input = {.format = SPEC_FORMAT_S16, .channels = 2, .rate = 48000};
  g_autoptr (SpecRig) rig = spec_rig_new (described[__i__].properties, &input);
  g_autofree char *text =
      g_strconcat ("audio/x-spectrogram, format=F32LE, ", described[__i__].fields, NULL);
  g_autoptr (GstCaps) wanted = gst_caps_from_string (text);
  spec_rig_expect_event (rig, GST_EVENT_CAPS);
  fail_unless (gst_caps_is_subset (rig->caps, wanted), "%s", gst_caps_to_string (rig->caps));
  g_autoptr (GstCaps) promised = gst_pad_get_pad_template_caps (rig->element->srcpads->data);
  fail_unless (gst_caps_is_subset (rig->caps, promised));
  for (guint i = 0; i < SPEC_N_ANALYSIS_SETTINGS; i++)
    fail_unless (
        gst_structure_has_field (gst_caps_get_structure (rig->caps, 0), spec_setting_name (i)));
}
GST_END_TEST

GST_START_TEST (test_getters_give_effective_values)
{
  g_autoptr (SpecRig) rig = spec_rig_new ("mel-bands=128 preset=whisper", NULL);
  gint bands;
  gint window;
  gint hop;
  g_object_get (rig->element, "mel-bands", &bands, "window-size", &window, "hop-size", &hop, NULL);
  assert_equals_int (bands, 128);
  assert_equals_int (window, 400);
  assert_equals_int (hop, 160);
}
GST_END_TEST

static const char *const refused[][2] = {
    {"max-frequency=14000", "max-frequency=14000"},
    {"rate=8000 resampler=none", "resampler=none"},
    {"rate=15", "factor of at most 1000"},
    {"fft-size=64 window-size=16 memory-limit=850", "it needs memory-limit="},
};

GST_START_TEST (test_impossible_setting_is_one_error_and_can_be_mended)
{
  g_autoptr (SpecRig) rig = spec_rig_new (refused[__i__][0], &SPEC_RIG_MONO);
  for (guint i = 0; i < 3; i++)
    assert_equals_int (gst_harness_push (rig->harness, gst_buffer_new ()), GST_FLOW_ERROR);
  spec_rig_expect_message (rig, GST_MESSAGE_ERROR, refused[__i__][1]);

  spec_rig_set (rig, "max-frequency=0 window-size=0 log=none mfcc=0 rate=0 memory-limit=99999999");
  spec_rig_flush (rig, 0);
  const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (2000, 0.5, 1), 0);
  spec_rig_check (rig, &run, 0);
}
GST_END_TEST

static const char *const refused_at_any_rate[][2] = {
    {"fft-size=256 window-size=257", "window-size=257"},
    {"output=complex log=db", "output=complex"},
    {"mfcc=13", "mfcc=13"},
    {"window-size=2 window-symmetric=true", "window-size=2"},
    {"rate=16000 max-frequency=14000", "max-frequency=14000"},
    {"memory-limit=1000", "memory-limit=1000 is too small for any input"},
};

GST_START_TEST (test_what_is_wrong_at_any_rate_fails_the_state_change)
{
  g_autoptr (SpecRig) rig = spec_rig_new (refused_at_any_rate[__i__][0], &SPEC_RIG_MONO);
  fail_if (rig->harness);
  spec_rig_expect_message (rig, GST_MESSAGE_ERROR, refused_at_any_rate[__i__][1]);

  spec_rig_set (rig, "max-frequency=0 window-size=0 log=none mfcc=0 memory-limit=99999999");
  fail_unless (spec_rig_start (rig, &SPEC_RIG_MONO));
  const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (2000, 0.5, 1), 0);
  spec_rig_check (rig, &run, 0);
}
GST_END_TEST

/* A source sends EOS after an error too, so only this event tells a sink that frames are missing.
 */
GST_START_TEST (test_error_in_mid_stream_marks_the_result_incomplete)
{
  g_autoptr (SpecRig) rig = spec_rig_new ("", &SPEC_RIG_MONO);
  const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (2000, 0.5, 1), 0);
  spec_rig_push_run (rig, &run, 0);
  spec_rig_set (rig, "window-size=5000");
  assert_equals_int (gst_harness_push (rig->harness, gst_buffer_new ()), GST_FLOW_ERROR);
  spec_rig_expect_run (rig, &run);
  g_autoptr (GstEvent) event = spec_rig_pull_event (rig, GST_EVENT_CUSTOM_DOWNSTREAM);
  fail_unless (strstr (spec_incomplete_event_get_reason (event), "window-size=5000"));
  spec_rig_expect_message (rig, GST_MESSAGE_ERROR, "window-size=5000");
}
GST_END_TEST

static gboolean
unset (SpecRig *rig, const char *name)
{
  gboolean known = FALSE;
  g_signal_emit_by_name (rig->element, "unset-property", name, &known);
  return known;
}

GST_START_TEST (test_unset_property_follows_the_preset_again)
{
  g_autoptr (SpecRig) rig = spec_rig_new ("fft-size=1024 max-latency=5", &SPEC_RIG_MONO);
  spec_rig_set (rig, "preset=whisper");
  fail_unless (unset (rig, "fft-size") && unset (rig, "max-latency"));
  fail_if (unset (rig, "fft-sise") || unset (rig, "stats") || unset (rig, "name"));
  spec_choices_unset (&rig->choices, spec_setting_find ("fft-size"));

  gint size;
  guint64 latency;
  g_object_get (rig->element, "fft-size", &size, "max-latency", &latency, NULL);
  assert_equals_int (size, 400);
  assert_equals_uint64 (latency, 20 * GST_MSECOND);
  const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (2000, 0.5, 1), 0);
  spec_rig_check (rig, &run, 0);
}
GST_END_TEST

typedef struct {
  GstElement *element;
  gint stop; /* atomic */
} Setters;

static gpointer
set_pairs (gpointer data)
{
  Setters *setters = data;
  while (!g_atomic_int_get (&setters->stop)) {
    g_object_set (setters->element, "window-size", 512, "fft-size", 512, NULL);
    g_object_set (setters->element, "fft-size", 128, "window-size", 128, NULL);
  }
  return NULL;
}

static gpointer
set_others (gpointer data)
{
  Setters *setters = data;
  while (!g_atomic_int_get (&setters->stop))
    g_object_set (setters->element, "alignment-threshold", GST_SECOND, "input-gain", 1.0, NULL);
  return NULL;
}

/* Half of either pair has a window that is longer than the FFT, which would be an error. */
GST_START_TEST (test_pair_is_taken_whole_while_another_thread_sets)
{
  g_autoptr (SpecRig) rig = spec_rig_new ("backend=cpu threads=1", &SPEC_RIG_MONO);
  Setters setters = {.element = rig->element};
  GThread *pairs = g_thread_new ("pairs", set_pairs, &setters);
  GThread *others = g_thread_new ("others", set_others, &setters);
  const gint64 end = g_get_monotonic_time () + G_USEC_PER_SEC / 2;
  GstFlowReturn flow = GST_FLOW_OK;
  while (flow == GST_FLOW_OK && g_get_monotonic_time () < end)
    flow = gst_harness_push (rig->harness, gst_buffer_new ());
  g_atomic_int_set (&setters.stop, TRUE);
  g_thread_join (pairs);
  g_thread_join (others);
  assert_equals_int (flow, GST_FLOW_OK);
}
GST_END_TEST

GST_START_TEST (test_settings_are_checked_at_each_caps_change)
{
  const SpecInput fast = {.format = SPEC_FORMAT_F32, .channels = 1, .rate = 48000};
  g_autoptr (SpecRig) rig = spec_rig_new ("max-frequency=14000 padding=zero", &fast);
  const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (2000, 0.5, 1), 0);
  spec_rig_push_run (rig, &run, 0);
  spec_rig_set_input (rig, &SPEC_RIG_MONO);
  spec_rig_expect_message (rig, GST_MESSAGE_ERROR, "max-frequency=14000");
  spec_rig_expect_run (rig, &run);
}
GST_END_TEST

GST_START_TEST (test_empty_mel_band_is_a_warning)
{
  g_autoptr (SpecRig) rig = spec_rig_new ("fft-size=256 mel-bands=128", &SPEC_RIG_MONO);
  const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (1000, 0.5, 1), 0);
  spec_rig_check (rig, &run, 0);
  spec_rig_expect_message (rig, GST_MESSAGE_WARNING, "mel-bands=128");
}
GST_END_TEST

static GstPadProbeReturn
offer_whatever_is_wanted (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  GstCaps *wanted = NULL;
  if (GST_QUERY_TYPE (info->data) == GST_QUERY_CAPS)
    gst_query_parse_caps (info->data, &wanted);
  if (!wanted)
    return GST_PAD_PROBE_OK;
  gst_query_set_caps_result (info->data, wanted);
  return GST_PAD_PROBE_HANDLED;
}

static void
claim_to_resample (SpecRig *rig)
{
  gst_pad_add_probe (rig->harness->srcpad, GST_PAD_PROBE_TYPE_QUERY_UPSTREAM,
      offer_whatever_is_wanted, NULL, NULL);
}

GST_START_TEST (test_rate_that_never_comes_is_an_error)
{
  g_autoptr (SpecRig) rig = spec_rig_new ("hop-size=8000 resampler=none", &SPEC_RIG_MONO);
  if (__i__)
    claim_to_resample (rig);
  const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (10 * 16000, 0.5, 1), 0);
  spec_rig_set (rig, "rate=8000");
  GstFlowReturn flow = GST_FLOW_OK;
  for (gint64 first = 0; first < run.signal.length && flow == GST_FLOW_OK; first += 16000)
    flow = gst_harness_push (rig->harness, spec_run_buffer (&run, first, 16000));
  assert_equals_int (flow, GST_FLOW_ERROR);
  spec_rig_expect_message (rig, GST_MESSAGE_ERROR, "rate=8000");
  assert_equals_uint64 (spec_rig_stat (rig, "frames"), __i__ ? 5 * 16000 / 8000 : 0);
}
GST_END_TEST

/* Upstream could supply the new rate, but the resampler is to act. */
GST_START_TEST (test_new_rate_is_resampled_at_once)
{
  g_autoptr (SpecRig) rig = spec_rig_new ("resampler=ffmpeg fft-size=256", &SPEC_RIG_MONO);
  claim_to_resample (rig);
  const guint requests = gst_harness_upstream_events_received (rig->harness);
  spec_rig_set (rig, "rate=8000");
  const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (2000, 0.5, 1), 0);
  spec_rig_check (rig, &run, 0);
  assert_equals_int (gst_harness_upstream_events_received (rig->harness), requests);
}
GST_END_TEST

/* Setting every property to its declared default changes nothing. */
GST_START_TEST (test_declared_defaults_are_the_defaults)
{
  g_autoptr (SpecRig) rig = spec_rig_new ("", &SPEC_RIG_MONO);
  for (guint i = 0; i < SPEC_N_ANALYSIS_SETTINGS; i++) {
    GParamSpec *property =
        g_object_class_find_property (G_OBJECT_GET_CLASS (rig->element), spec_setting_name (i));
    fail_unless (property->flags & GST_PARAM_MUTABLE_PLAYING);
    g_object_set_property (
        G_OBJECT (rig->element), property->name, g_param_spec_get_default_value (property));
  }
  const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (2000, 0.5, 1), 0);
  spec_rig_check (rig, &run, 0);
}
GST_END_TEST

static const char *const second_rates[] = {"rate=16000", "rate=22050"};

/* A queue upstream still holds the caps for the first rate when the second is set. */
GST_START_TEST (test_rate_may_change_again_before_its_caps_come)
{
  g_autoptr (SpecRig) rig = spec_rig_new ("rate=16000 resampler=none", &SPEC_RIG_MONO);
  claim_to_resample (rig);
  spec_rig_set (rig, "rate=8000");
  spec_rig_push (rig, gst_buffer_new ());
  SpecInput input = SPEC_RIG_MONO;
  input.rate = 8000;
  rig->input = input;
  const SpecRigRun between = spec_rig_run (rig, spec_signal_noise (2000, 0.5, 1), 0);
  spec_rig_set (rig, second_rates[__i__]);
  spec_rig_push (rig, gst_buffer_new ());

  const guint requests = gst_harness_upstream_events_received (rig->harness);
  spec_rig_set_input (rig, &input);
  assert_equals_int (gst_harness_upstream_events_received (rig->harness), requests + 1);
  spec_rig_push_run (rig, &between, 0);

  gint rate = 0;
  g_object_get (rig->element, "rate", &rate, NULL);
  input.rate = rate;
  spec_rig_set_input (rig, &input);
  spec_rig_expect_run (rig, &between);
  const SpecRigRun last = spec_rig_run (rig, spec_signal_noise (2000, 0.5, 2), GST_SECOND);
  spec_rig_check (rig, &last, 0);
}
GST_END_TEST

/* Returns FALSE for a property that has no ends. */
static gboolean
get_extreme (const GParamSpec *pspec, gboolean top, GValue *value)
{
  g_value_init (value, pspec->value_type);
  if (G_IS_PARAM_SPEC_INT (pspec))
    g_value_set_int (value, top ? G_MAXINT : G_MININT);
  else if (G_IS_PARAM_SPEC_UINT (pspec))
    g_value_set_uint (value, top ? G_MAXUINT : 0);
  else if (G_IS_PARAM_SPEC_UINT64 (pspec))
    g_value_set_uint64 (value, top ? G_MAXUINT64 : 0);
  else if (G_IS_PARAM_SPEC_DOUBLE (pspec))
    g_value_set_double (value, top ? G_MAXDOUBLE : -G_MAXDOUBLE);
  else
    return FALSE;
  g_param_value_validate ((GParamSpec *) pspec, value);
  return TRUE;
}

static void
try_extreme (const char *name, const GValue *value)
{
  /* These keep the run that the largest pad-to-multiple makes short. */
  const gboolean pads = g_str_equal (name, "pad-to-multiple");
  g_autoptr (SpecRig) rig = spec_rig_new (pads ? "hop-size=16777216" : "", NULL);
  g_object_set_property (G_OBJECT (rig->element), name, value);
  spec_rig_set_input (rig, &SPEC_RIG_MONO);
  const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (1100, 0.5, 1), 0);
  const GstFlowReturn flow = gst_harness_push (rig->harness, spec_run_buffer (&run, 0, 1100));
  gst_harness_query_latency (rig->harness);
  spec_rig_finish (rig);

  if (flow != GST_FLOW_OK)
    spec_rig_expect_message (rig, GST_MESSAGE_ERROR, name);
  else if ((g_str_equal (name, "mel-bands") && g_value_get_int (value) > 0) ||
      g_str_equal (name, "center-frequency"))
    spec_rig_expect_message (rig, GST_MESSAGE_WARNING, name);
  else if (!g_str_equal (name, "fft-size"))
    fail_unless (spec_rig_stat (rig, "frames") > 0, "no frames with an extreme %s", name);
}

GST_START_TEST (test_each_property_at_its_ends)
{
  g_autoptr (GstElement) element = gst_element_factory_make ("gpuspectrogram", NULL);
  guint count;
  g_autofree GParamSpec **pspecs =
      g_object_class_list_properties (G_OBJECT_GET_CLASS (element), &count);
  for (guint i = 0; i < 2 * count; i++) {
    g_auto (GValue) value = G_VALUE_INIT;
    if (get_extreme (pspecs[i / 2], i % 2, &value))
      try_extreme (pspecs[i / 2]->name, &value);
  }
}
GST_END_TEST

static void
count_notification (gint *count)
{
  g_atomic_int_inc (count);
}

GST_START_TEST (test_active_backend_notifies)
{
  gint notifications = 0;
  g_autoptr (SpecRig) rig = spec_rig_new ("", NULL);
  g_signal_connect_swapped (
      rig->element, "notify::active-backend", G_CALLBACK (count_notification), &notifications);
  fail_unless (spec_rig_runs_on (rig, NULL));
  spec_rig_set_input (rig, &SPEC_RIG_MONO);
  assert_equals_int (g_atomic_int_get (&notifications), 1);
  const char *backend = spec_rig_backend ();
  fail_unless (spec_rig_runs_on (rig, g_str_equal (backend, "gpu") ? "fused" : backend));
}
GST_END_TEST

void
add_setting_tests (TCase *tcase)
{
  ADD_TABLE_TEST (tcase, test_caps_describe_the_numbers, described);
  tcase_add_test (tcase, test_getters_give_effective_values);
  ADD_TABLE_TEST (tcase, test_impossible_setting_is_one_error_and_can_be_mended, refused);
  ADD_TABLE_TEST (
      tcase, test_what_is_wrong_at_any_rate_fails_the_state_change, refused_at_any_rate);
  tcase_add_test (tcase, test_error_in_mid_stream_marks_the_result_incomplete);
  tcase_add_test (tcase, test_unset_property_follows_the_preset_again);
  tcase_add_test (tcase, test_pair_is_taken_whole_while_another_thread_sets);
  tcase_add_test (tcase, test_settings_are_checked_at_each_caps_change);
  tcase_add_test (tcase, test_empty_mel_band_is_a_warning);
  tcase_add_loop_test (tcase, test_rate_that_never_comes_is_an_error, FALSE, TRUE + 1);
  tcase_add_test (tcase, test_new_rate_is_resampled_at_once);
  tcase_add_test (tcase, test_declared_defaults_are_the_defaults);
  ADD_TABLE_TEST (tcase, test_rate_may_change_again_before_its_caps_come, second_rates);
  tcase_add_test (tcase, test_each_property_at_its_ends);
  tcase_add_test (tcase, test_active_backend_notifies);
}
