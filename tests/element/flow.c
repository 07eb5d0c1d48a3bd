/* When frames leave, on which thread, and what happens when downstream will not have them. */
#include "tests/element/cases.h"

#define SMALL "fft-size=128 hop-size=128 "
#define NO_TIMER "max-latency=3600000000000 "

static void
push_frames (SpecRig *rig, const SpecRigRun *run, gint64 first, gint64 end)
{
  for (gint64 frame = first; frame < end; frame++)
    spec_rig_push (rig, spec_run_buffer (run, frame * 128, 128));
}

static void
expect_frames (SpecRig *rig, const SpecRigRun *run, gint64 first, gint64 end)
{
  g_bytes_unref (spec_rig_take_rows (rig, run, first, end));
}

static SpecRigRun
endless_run (const SpecRig *rig)
{
  return spec_rig_run (rig, spec_signal_noise (G_MAXINT, 0.5, 1), 0);
}

GST_START_TEST (test_first_frame_leaves_early_and_the_rest_in_batches)
{
  g_autoptr (SpecRig) rig = spec_rig_new (SMALL NO_TIMER "batch-frames=10", &SPEC_RIG_MONO);
  const SpecRigRun run = endless_run (rig);
  push_frames (rig, &run, 0, 1);
  expect_frames (rig, &run, 0, 1);
  push_frames (rig, &run, 1, 33);
  expect_frames (rig, &run, 1, 30);
  assert_equals_uint64 (spec_rig_stat (rig, "batches"), 4);

  spec_rig_drain (rig);
  assert_equals_uint64 (spec_rig_stat (rig, "frames"), 33);
  expect_frames (rig, &run, 30, 33);
}
GST_END_TEST

GST_START_TEST (test_stalled_source_holds_no_frame_back)
{
  g_autoptr (SpecRig) rig = spec_rig_new (SMALL "max-latency=2000000", NULL);
  gst_harness_set_live (rig->harness, __i__);
  spec_rig_set_input (rig, &SPEC_RIG_MONO);
  const SpecRigRun run = endless_run (rig);
  for (gint64 first = 0; first < 60; first += 3) {
    push_frames (rig, &run, first, first + 3);
    expect_frames (rig, &run, first, first + 3);
  }
}
GST_END_TEST

GST_START_TEST (test_steady_trickle_does_not_put_the_deadline_off)
{
  g_autoptr (SpecRig) rig = spec_rig_new (SMALL "max-latency=20000000 batch-frames=5000", NULL);
  rig->claimed_duration = GST_CLOCK_TIME_NONE;
  spec_rig_set_input (rig, &SPEC_RIG_MONO);
  const SpecRigRun run = endless_run (rig);
  gint64 frames = 0;
  for (; frames < 4000 && spec_rig_stat (rig, "frames") <= 1; frames++) {
    push_frames (rig, &run, frames, frames + 1);
    g_usleep (2000);
  }
  fail_unless (frames < 4000);
}
GST_END_TEST

GST_START_TEST (test_lower_max_latency_holds_for_waiting_frames)
{
  g_autoptr (SpecRig) rig = spec_rig_new (SMALL NO_TIMER, &SPEC_RIG_MONO);
  const SpecRigRun run = endless_run (rig);
  push_frames (rig, &run, 0, 3);
  spec_rig_set (rig, "max-latency=1000000");
  push_frames (rig, &run, 3, 4);
  expect_frames (rig, &run, 0, 4);
}
GST_END_TEST

GST_START_TEST (test_zero_latency_stays_on_the_pushing_thread)
{
  g_autoptr (SpecRig) rig = spec_rig_new (SMALL "max-latency=0", &SPEC_RIG_MONO);
  const SpecRigRun run = endless_run (rig);

  /* The task may take a frame if it happens to be awake still. */
  guint direct = 0;
  for (gint64 frame = 0; frame < 50; frame++) {
    spec_rig_drain (rig);
    g_usleep (500);
    push_frames (rig, &run, frame, frame + 1);
    expect_frames (rig, &run, frame, frame + 1);
    direct += g_atomic_pointer_get (&rig->pusher) == g_thread_self ();
    fail_if (frame == 0 && direct, "a sink may preroll on the first frame, and keep the thread");
  }
  fail_unless (direct > 25, "only %u of 50", direct);
}
GST_END_TEST

static gpointer
push_until_refused (gpointer data)
{
  SpecRig *rig = data;
  const SpecRigRun run = endless_run (rig);
  GstFlowReturn flow = GST_FLOW_OK;
  for (gint64 first = 0; flow == GST_FLOW_OK; first += 1000)
    flow = gst_harness_push (rig->harness, spec_run_buffer (&run, first, 1000));
  return GINT_TO_POINTER (flow);
}

GST_START_TEST (test_flush_or_stop_frees_a_blocked_upstream)
{
  g_autoptr (SpecRig) rig = spec_rig_new (SMALL "batch-frames=2", &SPEC_RIG_MONO);
  g_atomic_int_set (&rig->blocked, TRUE);
  GThread *upstream = g_thread_new ("upstream", push_until_refused, rig);
  gst_buffer_unref (spec_rig_pull (rig));
  g_usleep (20000);

  if (__i__)
    gst_element_set_state (rig->element, GST_STATE_READY);
  else
    spec_rig_send (rig, gst_event_new_flush_start ());
  assert_equals_int (GPOINTER_TO_INT (g_thread_join (upstream)), GST_FLOW_FLUSHING);
  if (__i__)
    return;

  spec_rig_flush (rig, 0);
  const SpecRigRun run = spec_rig_run (rig, spec_signal_tone (2000, 0.5, 0.1), 0);
  spec_rig_check (rig, &run, 0);
}
GST_END_TEST

static const GstFlowReturn refusals[] = {
    GST_FLOW_ERROR, GST_FLOW_EOS, GST_FLOW_NOT_LINKED, GST_FLOW_NOT_NEGOTIATED};

GST_START_TEST (test_refusal_reaches_upstream_and_eos_still_passes)
{
  g_autoptr (SpecRig) rig = spec_rig_new (SMALL "batch-frames=2", &SPEC_RIG_MONO);
  g_atomic_int_set (&rig->flow, refusals[__i__]);
  assert_equals_int (GPOINTER_TO_INT (push_until_refused (rig)), refusals[__i__]);
  spec_rig_finish (rig);
  fail_unless (GST_PAD_IS_EOS (rig->harness->sinkpad));
}
GST_END_TEST

GST_START_TEST (test_refusal_of_the_last_frames_is_an_error)
{
  g_autoptr (SpecRig) rig = spec_rig_new (SMALL "average=0", &SPEC_RIG_MONO);
  const SpecRigRun run = endless_run (rig);
  g_atomic_int_set (&rig->flow, GST_FLOW_NOT_NEGOTIATED);
  push_frames (rig, &run, 0, 3);
  spec_rig_finish (rig);
  spec_rig_expect_message (rig, GST_MESSAGE_ERROR, "");
}
GST_END_TEST

GST_START_TEST (test_output_goes_on_after_relinking)
{
  g_autoptr (SpecRig) rig = spec_rig_new (SMALL, &SPEC_RIG_MONO);
  const SpecRigRun run = endless_run (rig);
  for (gint64 frame = 0; frame < 4; frame++) {
    g_atomic_int_set (&rig->flow, frame < 2 ? GST_FLOW_NOT_LINKED : GST_FLOW_OK);
    gst_harness_push (rig->harness, spec_run_buffer (&run, frame * 128, 128));
    spec_rig_drain (rig);
  }
  push_frames (rig, &run, 4, 5);
  expect_frames (rig, &run, 0, 5);
}
GST_END_TEST

GST_START_TEST (test_new_segment_lifts_downstream_eos)
{
  g_autoptr (SpecRig) rig = spec_rig_new (SMALL, &SPEC_RIG_MONO);
  const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (128, 0.5, 1), 0);
  g_atomic_int_set (&rig->flow, GST_FLOW_EOS);
  gst_harness_push (rig->harness, spec_run_buffer (&run, 0, 128));
  spec_rig_drain (rig);
  spec_rig_expect_run (rig, &run);

  GstSegment segment;
  gst_segment_init (&segment, GST_FORMAT_TIME);
  g_atomic_int_set (&rig->flow, GST_FLOW_OK);
  spec_rig_send (rig, gst_event_new_segment (&segment));
  spec_rig_check (rig, &run, 0);
}
GST_END_TEST

GST_START_TEST (test_next_stream_starts_after_the_last_frames)
{
  g_autoptr (SpecRig) rig = spec_rig_new (SMALL "average=0", &SPEC_RIG_MONO);
  const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (512, 0.5, 1), 0);
  push_frames (rig, &run, 0, 3);
  spec_rig_send (rig, gst_event_new_stream_start ("next"));
  push_frames (rig, &run, 3, 4);
  if (__i__) {
    spec_rig_drain (rig);
    spec_rig_expect_event (rig, GST_EVENT_GAP);
    spec_rig_flush (rig, 0);
  } else {
    GstSegment segment;
    gst_segment_init (&segment, GST_FORMAT_TIME);
    spec_rig_send (rig, gst_event_new_segment (&segment));
    spec_rig_expect_run (rig, &run);
  }
  spec_rig_expect_event (rig, GST_EVENT_STREAM_START);
  spec_rig_expect_event (rig, GST_EVENT_SEGMENT);
}
GST_END_TEST

void
add_flow_tests (TCase *tcase)
{
  tcase_add_test (tcase, test_first_frame_leaves_early_and_the_rest_in_batches);
  tcase_add_loop_test (tcase, test_stalled_source_holds_no_frame_back, FALSE, TRUE + 1);
  tcase_add_test (tcase, test_steady_trickle_does_not_put_the_deadline_off);
  tcase_add_test (tcase, test_lower_max_latency_holds_for_waiting_frames);
  tcase_add_test (tcase, test_zero_latency_stays_on_the_pushing_thread);
  tcase_add_loop_test (tcase, test_flush_or_stop_frees_a_blocked_upstream, 0, 2);
  ADD_TABLE_TEST (tcase, test_refusal_reaches_upstream_and_eos_still_passes, refusals);
  tcase_add_test (tcase, test_refusal_of_the_last_frames_is_an_error);
  tcase_add_test (tcase, test_output_goes_on_after_relinking);
  tcase_add_test (tcase, test_new_segment_lifts_downstream_eos);
  tcase_add_loop_test (tcase, test_next_stream_starts_after_the_last_frames, FALSE, TRUE + 1);
}
