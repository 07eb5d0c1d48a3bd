/* Timestamps, segments and latency. */
#include "tests/element/cases.h"
#include "tests/support/environment.h"

static const GstClockTime starts[] = {10 * GST_SECOND, GST_CLOCK_TIME_NONE};

GST_START_TEST (test_an_hour_does_not_drift)
{
  const SpecInput input = {.format = SPEC_FORMAT_U8, .channels = 1, .rate = 44100};
  const gint64 seconds = spec_test_on_double () ? 20 : 3600;
  const gint64 step = 100003;
  g_autoptr (SpecRig) rig = spec_rig_new ("fft-size=2 hop-size=512 batch-frames=999", &input);
  const SpecRigRun run =
      spec_rig_run (rig, spec_signal_noise (seconds * 44100, 0, 0), starts[__i__]);

  g_autoptr (GstBuffer) silence = spec_run_buffer (&run, 0, step);
  for (gint64 first = 0; first < run.signal.length; first += step) {
    GstBuffer *buffer = gst_buffer_copy_region (
        silence, GST_BUFFER_COPY_MEMORY, 0, MIN (step, run.signal.length - first));
    if (GST_CLOCK_TIME_IS_VALID (run.start))
      GST_BUFFER_PTS (buffer) = spec_run_time (&run, first);
    spec_rig_push (rig, buffer);
  }
  spec_rig_finish (rig);
  spec_rig_expect_run (rig, &run);
}
GST_END_TEST

static const GstClockTimeDiff drifts[] = {GST_MSECOND, -GST_MSECOND};

GST_START_TEST (test_drift_moves_the_times_and_keeps_the_framing)
{
  /* Buffer k completes frame k - 1, and buffer 40 is the first to be 40 ms off. */
  g_autoptr (SpecRig) rig = spec_rig_new ("fft-size=256 hop-size=128", &SPEC_RIG_MONO);
  SpecRigRun run = spec_rig_run (rig, spec_signal_noise (60 * 128, 0.5, 1), GST_SECOND);
  for (gint k = 0; k < 60; k++) {
    GstBuffer *buffer = spec_run_buffer (&run, k * 128, 128);
    GST_BUFFER_PTS (buffer) += k * drifts[__i__];
    spec_rig_push (rig, buffer);
  }
  spec_rig_finish (rig);

  g_bytes_unref (spec_rig_take_rows (rig, &run, 0, 39));
  run.start += 40 * drifts[__i__];
  g_bytes_unref (spec_rig_take_rows (rig, &run, 39, 59));
  spec_rig_expect_event (rig, GST_EVENT_EOS);
}
GST_END_TEST

GST_START_TEST (test_runs_without_timestamps_follow_each_other)
{
  g_autoptr (SpecRig) rig = spec_rig_new ("", &SPEC_RIG_MONO);
  SpecRigRun run = spec_rig_run (rig, spec_signal_noise (4000, 0.5, 1), GST_CLOCK_TIME_NONE);
  for (guint i = 0; i < 2; i++) {
    GstBuffer *buffer = spec_run_buffer (&run, 0, 4000);
    GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_DISCONT);
    spec_rig_push (rig, buffer);
  }
  spec_rig_send (rig, gst_event_new_gap (500 * GST_MSECOND, GST_SECOND));
  spec_rig_push_run (rig, &run, 0);
  spec_rig_finish (rig);

  static const guint milliseconds[] = {0, 250, 1500};
  for (guint i = 0; i < G_N_ELEMENTS (milliseconds); i++) {
    run.start = milliseconds[i] * GST_MSECOND;
    spec_rig_expect_run (rig, &run);
  }
}
GST_END_TEST

/* Returns the segment that comes out. */
static GstSegment
pass_segment (SpecRig *rig, GstFormat format, guint64 start, guint64 stop)
{
  GstSegment segment;
  gst_segment_init (&segment, format);
  segment.start = start;
  segment.stop = stop;
  GstEvent *event = gst_event_new_segment (&segment);
  const guint32 seqnum = gst_event_get_seqnum (event);
  spec_rig_expect_event (rig, GST_EVENT_SEGMENT);
  spec_rig_send (rig, event);

  g_autoptr (GstEvent) passed = spec_rig_pull_event (rig, GST_EVENT_SEGMENT);
  assert_equals_int (gst_event_get_seqnum (passed), seqnum);
  gst_event_copy_segment (passed, &segment);
  assert_equals_int (segment.format, GST_FORMAT_TIME);
  return segment;
}

GST_START_TEST (test_bytes_segment_becomes_time)
{
  g_autoptr (SpecRig) rig = spec_rig_new ("", &SPEC_RIG_MONO);
  assert_equals_uint64 (pass_segment (rig, GST_FORMAT_BYTES, 128000, -1).start, 2 * GST_SECOND);
  SpecRigRun run = spec_rig_run (rig, spec_signal_noise (2000, 0.5, 1), GST_CLOCK_TIME_NONE);
  spec_rig_push_run (rig, &run, 0);
  spec_rig_finish (rig);
  run.start = 2 * GST_SECOND;
  spec_rig_expect_run (rig, &run);
}
GST_END_TEST

static gdouble
from_1600_on (const SpecSignal *signal, gint64 position, guint channel)
{
  const SpecSignal *whole = signal->data;
  return whole->at (whole, position + 1600, channel);
}

GST_START_TEST (test_audio_is_clipped_to_the_segment)
{
  const SpecInput input = {
      .format = SPEC_FORMAT_S16, .planar = __i__, .channels = 2, .rate = 16000};
  g_autoptr (SpecRig) rig = spec_rig_new ("fft-size=256", &input);
  const GstSegment segment =
      pass_segment (rig, GST_FORMAT_TIME, 100 * GST_MSECOND, 300 * GST_MSECOND);
  assert_equals_uint64 (segment.stop, 300 * GST_MSECOND);

  const SpecRigRun whole = spec_rig_run (rig, spec_signal_noise (8000, 0.5, 1), 0);
  const SpecRigRun inside = spec_rig_run (
      rig, (SpecSignal){.at = from_1600_on, .length = 3200, .data = &whole.signal}, segment.start);
  spec_rig_push_run (rig, &whole, 700);
  spec_rig_finish (rig);
  spec_rig_expect_run (rig, &inside);
  spec_rig_expect_event (rig, GST_EVENT_EOS);
}
GST_END_TEST

GST_START_TEST (test_audio_past_a_segment_without_frames_brings_a_gap)
{
  g_autoptr (SpecRig) rig = spec_rig_new ("", &SPEC_RIG_MONO);
  pass_segment (rig, GST_FORMAT_TIME, GST_SECOND, 1020 * GST_MSECOND);
  const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (3000, 0.5, 1), GST_SECOND);
  spec_rig_push_run (rig, &run, 1000);
  g_autoptr (GstEvent) gap = spec_rig_pull_event (rig, GST_EVENT_GAP);
  GstClockTime start;
  gst_event_parse_gap (gap, &start, NULL);
  assert_equals_uint64 (start, run.start);
}
GST_END_TEST

GST_START_TEST (test_padded_frames_lie_inside_the_segment)
{
  g_autoptr (SpecRig) rig =
      spec_rig_new ("fft-size=128 hop-size=80 padding=zero pad-to-multiple=800", &SPEC_RIG_MONO);
  GstSegment segment = pass_segment (rig, GST_FORMAT_TIME, 0, GST_MSECOND);
  assert_equals_uint64 (segment.stop, GST_MSECOND);
  const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (16, 0.5, 1), 0);
  spec_rig_push_run (rig, &run, 0);
  spec_rig_finish (rig);
  g_autoptr (GstEvent) update = spec_rig_pull_event (rig, GST_EVENT_SEGMENT);
  gst_event_copy_segment (update, &segment);
  fail_unless (segment.stop > spec_run_time (&run, 800));
  spec_rig_expect_run (rig, &run);
}
GST_END_TEST

GST_START_TEST (test_reverse_playback_is_refused)
{
  g_autoptr (SpecRig) rig = spec_rig_new ("", &SPEC_RIG_MONO);
  fail_if (gst_harness_push_upstream_event (rig->harness,
      gst_event_new_seek (-1, GST_FORMAT_TIME, 0, GST_SEEK_TYPE_SET, 0, GST_SEEK_TYPE_SET, 100)));
  spec_rig_expect_message (rig, GST_MESSAGE_WARNING, "forwards");

  GstSegment segment;
  gst_segment_init (&segment, GST_FORMAT_TIME);
  segment.rate = -1;
  spec_rig_send (rig, gst_event_new_segment (&segment));
  spec_rig_expect_message (rig, GST_MESSAGE_ERROR, "backwards");
  assert_equals_int (gst_harness_push (rig->harness, gst_buffer_new ()), GST_FLOW_ERROR);
}
GST_END_TEST

static void
expect_latency (SpecRig *rig, guint milliseconds)
{
  g_autoptr (GstMessage) message = gst_bus_pop_filtered (rig->bus, GST_MESSAGE_LATENCY);
  fail_unless (message);
  assert_equals_uint64 (gst_harness_query_latency (rig->harness), milliseconds * GST_MSECOND);
}

GST_START_TEST (test_latency_is_answered_and_announced)
{
  g_autoptr (SpecRig) rig = spec_rig_new ("fft-size=400 hop-size=160", &SPEC_RIG_MONO);
  gst_harness_set_upstream_latency (rig->harness, 100 * GST_MSECOND);
  expect_latency (rig, 100 + 25 + 20 + 5);
  spec_rig_set (rig, "max-latency=0");
  expect_latency (rig, 100 + 25 + 5);
  spec_rig_set (rig, "average=4 drop-last-frame=true");
  spec_rig_push (rig, gst_buffer_new ());
  expect_latency (rig, 100 + 25 + 40 + 5);
  spec_rig_set (rig, "average=1 drop-last-frame=false padding=causal");
  spec_rig_push (rig, gst_buffer_new ());
  expect_latency (rig, 100 + 10 + 5);
}
GST_END_TEST

GST_START_TEST (test_late_first_frame_is_announced_by_a_gap)
{
  g_autoptr (SpecRig) rig = spec_rig_new (__i__ ? "average=0" : "average=100", &SPEC_RIG_MONO);
  const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (3000, 0.5, 1), GST_SECOND);
  spec_rig_push (rig, spec_run_buffer (&run, 0, 10));
  g_autoptr (GstEvent) gap = spec_rig_pull_event (rig, GST_EVENT_GAP);
  GstClockTime start;
  gst_event_parse_gap (gap, &start, NULL);
  assert_equals_uint64 (start, run.start);

  spec_rig_push (rig, spec_run_buffer (&run, 10, 2990));
  spec_rig_finish (rig);
  spec_rig_expect_run (rig, &run);
}
GST_END_TEST

GST_START_TEST (test_pause_within_a_long_average_brings_a_gap)
{
  g_autoptr (SpecRig) rig =
      spec_rig_new (__i__ ? "hop-size=1024 average=0" : "hop-size=1024 average=8", &SPEC_RIG_MONO);
  const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (12 * 1024, 0.5, 1), GST_SECOND);
  const gint64 rows = __i__ ? 0 : 1;
  spec_rig_push_run (rig, &run, 1024);
  spec_rig_expect_event (rig, GST_EVENT_GAP);
  if (rows)
    g_bytes_unref (spec_rig_take_rows (rig, &run, 0, rows));

  gst_element_set_state (rig->element, GST_STATE_PAUSED);
  g_autoptr (GstEvent) gap = spec_rig_pull_event (rig, GST_EVENT_GAP);
  GstClockTime start;
  GstClockTime duration;
  gst_event_parse_gap (gap, &start, &duration);
  assert_equals_uint64 (start, spec_run_time (&run, rows * 8 * 1024));
  assert_equals_uint64 (duration, 0);

  gst_element_set_state (rig->element, GST_STATE_PLAYING);
  spec_rig_finish (rig);
  g_bytes_unref (spec_rig_take_rows (rig, &run, rows, rows + 1));
}
GST_END_TEST

void
add_time_tests (TCase *tcase)
{
  ADD_TABLE_TEST (tcase, test_an_hour_does_not_drift, starts);
  ADD_TABLE_TEST (tcase, test_drift_moves_the_times_and_keeps_the_framing, drifts);
  tcase_add_test (tcase, test_runs_without_timestamps_follow_each_other);
  tcase_add_test (tcase, test_bytes_segment_becomes_time);
  tcase_add_loop_test (tcase, test_audio_is_clipped_to_the_segment, FALSE, TRUE + 1);
  tcase_add_test (tcase, test_audio_past_a_segment_without_frames_brings_a_gap);
  tcase_add_test (tcase, test_padded_frames_lie_inside_the_segment);
  tcase_add_test (tcase, test_reverse_playback_is_refused);
  tcase_add_test (tcase, test_latency_is_answered_and_announced);
  tcase_add_loop_test (tcase, test_late_first_frame_is_announced_by_a_gap, 0, 2);
  tcase_add_loop_test (tcase, test_pause_within_a_long_average_brings_a_gap, 0, 2);
}
