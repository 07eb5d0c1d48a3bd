/* The element among real neighbours, and beside others of its kind. */
#include <gst/app/gstappsink.h>

#include "tests/element/cases.h"

#define STREAMS 16

typedef struct {
  GstElement *pipeline;
  GstElement *element;
  GstAppSink *sink;
} Pipeline;

static void
clear_pipeline (Pipeline *self)
{
  gst_element_set_state (self->pipeline, GST_STATE_NULL);
  gst_object_unref (self->sink);
  gst_object_unref (self->element);
  gst_object_unref (self->pipeline);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Pipeline, clear_pipeline)

static Pipeline
launch (const char *upstream, const char *properties, GstState state)
{
  g_autofree char *description =
      g_strdup_printf ("%s ! gpuspectrogram name=element backend=%s %s ! appsink name=sink "
                       "sync=false max-buffers=2",
          upstream, spec_rig_backend (), properties);
  g_autoptr (GError) error = NULL;
  Pipeline self = {.pipeline = gst_parse_launch (description, &error)};
  fail_if (error, "%s", error->message);
  spec_rig_watch (self.pipeline);
  self.element = gst_bin_get_by_name (GST_BIN (self.pipeline), "element");
  self.sink = GST_APP_SINK (gst_bin_get_by_name (GST_BIN (self.pipeline), "sink"));
  gst_element_set_state (self.pipeline, state);
  return self;
}

static void
expect_preroll (const Pipeline *self)
{
  assert_equals_int (gst_element_get_state (self->pipeline, NULL, NULL, SPEC_RIG_PATIENCE),
      GST_STATE_CHANGE_SUCCESS);
}

/* `field` is "rate" or "input-rate". */
static gint
pull_rate (const Pipeline *self, const char *field)
{
  g_autoptr (GstSample) sample = gst_app_sink_try_pull_sample (self->sink, SPEC_RIG_PATIENCE);
  gint rate = 0;
  fail_unless (sample);
  gst_structure_get_int (gst_caps_get_structure (gst_sample_get_caps (sample), 0), field, &rate);
  return rate;
}

static const char *const prerolling[] = {
    "average=0", "average=5000", "max-latency=3600000000000", "max-latency=0"};

/* The second branch gets its first buffer only once the element lets go of the thread, and then
 * holds that thread. */
GST_START_TEST (test_preroll_behind_a_tee)
{
  g_auto (Pipeline) self =
      launch ("audiotestsrc ! tee name=tee", prerolling[__i__], GST_STATE_NULL);
  g_autoptr (GstElement) tee = gst_bin_get_by_name (GST_BIN (self.pipeline), "tee");
  GstElement *second = gst_element_factory_make ("fakesink", NULL);
  gst_bin_add (GST_BIN (self.pipeline), second);
  fail_unless (gst_element_link (tee, second));
  gst_element_set_state (self.pipeline, GST_STATE_PAUSED);
  expect_preroll (&self);
}
GST_END_TEST

/* The second branch's queue is full long before it holds a frame's worth. */
GST_START_TEST (test_preroll_behind_a_tee_on_tiny_buffers)
{
  g_auto (Pipeline) self =
      launch ("audiotestsrc samplesperbuffer=2 ! tee name=tee ! queue ! fakesink tee. ! queue", "",
          GST_STATE_PAUSED);
  expect_preroll (&self);
}
GST_END_TEST

GST_START_TEST (test_seeks_and_queries_in_time_only)
{
  g_auto (Pipeline) self = launch ("audiotestsrc", "", GST_STATE_PAUSED);
  expect_preroll (&self);
  for (GstClockTime target = 9 * GST_SECOND; target > 0; target -= GST_SECOND) {
    fail_unless (
        gst_element_seek_simple (self.pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, target));
    g_autoptr (GstSample) sample = gst_app_sink_try_pull_preroll (self.sink, SPEC_RIG_PATIENCE);
    GstBuffer *buffer = gst_sample_get_buffer (sample);
    assert_equals_uint64 (GST_BUFFER_PTS (buffer), target);
    assert_equals_uint64 (GST_BUFFER_OFFSET (buffer), 0);
    fail_unless (GST_BUFFER_IS_DISCONT (buffer));
  }

  g_autoptr (GstPad) srcpad = gst_element_get_static_pad (self.element, "src");
  gint64 position;
  fail_unless (gst_pad_query_position (srcpad, GST_FORMAT_TIME, &position));
  fail_if (gst_pad_query_position (srcpad, GST_FORMAT_BYTES, &position));
  fail_if (gst_element_seek_simple (self.pipeline, GST_FORMAT_BYTES, GST_SEEK_FLAG_FLUSH, 0));
}
GST_END_TEST

static GstSample *
pull_first_frames (const char *upstream)
{
  g_auto (Pipeline) self = launch (upstream,
      "preset=whisper resampler=torchaudio batch-frames=4 max-latency=3600000000000",
      GST_STATE_PLAYING);
  GstSample *sample = gst_app_sink_try_pull_sample (self.sink, SPEC_RIG_PATIENCE);
  fail_unless (sample);
  return sample;
}

GST_START_TEST (test_own_resampler_acts_behind_audioresample)
{
  g_autoptr (GstSample) alone = pull_first_frames ("audiotestsrc ! audio/x-raw,rate=44100");
  g_autoptr (GstSample) behind =
      pull_first_frames ("audiotestsrc ! audio/x-raw,rate=44100 ! audioresample");
  fail_unless (gst_caps_is_equal (gst_sample_get_caps (alone), gst_sample_get_caps (behind)));
  gfloat frame[80];
  assert_equals_uint64 (
      gst_buffer_extract (gst_sample_get_buffer (alone), 0, frame, sizeof frame), sizeof frame);
  assert_equals_int (gst_buffer_memcmp (gst_sample_get_buffer (behind), 0, frame, sizeof frame), 0);
}
GST_END_TEST

GST_START_TEST (test_upstream_converts_only_without_a_resampler)
{
  g_auto (Pipeline) self = launch ("audiotestsrc ! audio/x-raw,rate=44100 ! audioresample",
      "preset=whisper resampler=none batch-frames=4", GST_STATE_PLAYING);
  assert_equals_int (pull_rate (&self, "input-rate"), 16000);
  g_autoptr (GstCaps) offered = gst_pad_query_caps (self.element->sinkpads->data, NULL);
  g_autoptr (GstCaps) required = gst_caps_from_string ("audio/x-raw, rate=16000");
  fail_unless (gst_caps_is_subset (offered, required));

  g_object_set (self.element, "rate", 8000, NULL);
  while (pull_rate (&self, "input-rate") != 8000)
    continue;
  gst_util_set_object_arg (G_OBJECT (self.element), "resampler", "hq");
  while (pull_rate (&self, "input-rate") != 44100)
    continue;
  assert_equals_int (pull_rate (&self, "rate"), 8000);
}
GST_END_TEST

GST_START_TEST (test_file_at_the_wrong_rate_gets_the_reason)
{
  g_auto (Pipeline) self =
      launch ("audiotestsrc ! audio/x-raw,rate=44100 ! wavenc ! wavparse ! audioconvert",
          "rate=8000 resampler=none", GST_STATE_PAUSED);
  g_autoptr (GstBus) bus = gst_element_get_bus (self.pipeline);
  g_autoptr (GstMessage) message =
      gst_bus_timed_pop_filtered (bus, SPEC_RIG_PATIENCE, GST_MESSAGE_ERROR);
  g_autoptr (GError) error = NULL;
  gst_message_parse_error (message, &error, NULL);
  fail_unless (strstr (error->message, "rate=8000"), "%s", error->message);
}
GST_END_TEST

GST_START_TEST (test_slider_on_a_live_source)
{
  g_auto (Pipeline) self =
      launch ("audiotestsrc is-live=true samplesperbuffer=256", "fft-size=128", GST_STATE_PLAYING);
  for (gint hop = 33; hop < 43; hop++) {
    g_object_set (self.element, "hop-size", hop, NULL);
    for (gint seen = 0; seen != hop;) {
      g_autoptr (GstSample) sample = gst_app_sink_try_pull_sample (self.sink, SPEC_RIG_PATIENCE);
      fail_unless (sample);
      gst_structure_get_int (
          gst_caps_get_structure (gst_sample_get_caps (sample), 0), "hop-size", &seen);
    }
  }
}
GST_END_TEST

static SpecRigRun
stream_run (const SpecRig *rig, guint stream)
{
  return spec_rig_run (rig, spec_signal_tone (3000, 0.5, 0.01 + 0.02 * stream), 0);
}

/* Only pushes: Check cannot fail a test from another thread. */
static gpointer
feed_stream (gpointer data)
{
  SpecRig *rig = data;
  gst_harness_set_src_caps (rig->harness, spec_rig_input_caps (&rig->input));
  const SpecRigRun run =
      stream_run (rig, GPOINTER_TO_UINT (g_object_get_data (G_OBJECT (rig->element), "stream")));
  for (gint64 first = 0; first < run.signal.length; first += 500)
    gst_harness_push (rig->harness, spec_run_buffer (&run, first, 500));
  gst_harness_push_event (rig->harness, gst_event_new_eos ());
  return NULL;
}

GST_START_TEST (test_streams_started_together_equal_their_solo_runs)
{
  static const char properties[] = "fft-size=512 batch-frames=4";
  SpecRig *rigs[STREAMS];
  GThread *threads[STREAMS];
  for (guint i = 0; i < STREAMS; i++) {
    rigs[i] = spec_rig_new (properties, NULL);
    rigs[i]->input = SPEC_RIG_MONO;
    g_object_set_data (G_OBJECT (rigs[i]->element), "stream", GUINT_TO_POINTER (i));
  }
  for (guint i = 0; i < STREAMS; i++)
    threads[i] = g_thread_new ("upstream", feed_stream, rigs[i]);
  for (guint i = 0; i < STREAMS; i++)
    g_thread_join (threads[i]);

  for (guint i = 0; i < STREAMS; i++) {
    g_autoptr (SpecRig) rig = rigs[i];
    g_autoptr (SpecRig) solo = spec_rig_new (properties, &SPEC_RIG_MONO);
    const SpecRigRun run = stream_run (rig, i);
    g_autoptr (GBytes) together = spec_rig_take_run (rig, &run);
    g_autoptr (GBytes) alone = spec_rig_analyse (solo, &run, 500);
    fail_unless (spec_rig_runs_on (rig, "cufft") || g_bytes_equal (together, alone));
  }
}
GST_END_TEST

void
add_pipeline_tests (TCase *tcase)
{
  ADD_TABLE_TEST (tcase, test_preroll_behind_a_tee, prerolling);
  tcase_add_test (tcase, test_preroll_behind_a_tee_on_tiny_buffers);
  tcase_add_test (tcase, test_seeks_and_queries_in_time_only);
  tcase_add_test (tcase, test_own_resampler_acts_behind_audioresample);
  tcase_add_test (tcase, test_upstream_converts_only_without_a_resampler);
  tcase_add_test (tcase, test_file_at_the_wrong_rate_gets_the_reason);
  tcase_add_test (tcase, test_slider_on_a_live_source);
  tcase_add_test (tcase, test_streams_started_together_equal_their_solo_runs);
}
