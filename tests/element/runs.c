/* What ends a run, and what does not. */
#include "tests/element/cases.h"

/* With no timer, frames leave only for the reason under test. */
#define PADDED "fft-size=256 padding=reflect max-latency=3600000000000"

#define LENGTH 2000
#define DURATION (LENGTH * GST_SECOND / 16000)

static SpecRigRun
tone_run (const SpecRig *rig, gdouble cycles, GstClockTime start)
{
  return spec_rig_run (rig, spec_signal_tone (LENGTH, 0.5, cycles), start);
}

static GstEvent *
new_segment (void)
{
  GstSegment segment;
  gst_segment_init (&segment, GST_FORMAT_TIME);
  return gst_event_new_segment (&segment);
}

static GstEvent *
new_segment_done (void)
{
  return gst_event_new_segment_done (GST_FORMAT_TIME, DURATION);
}

static GstEvent *
new_gap (void)
{
  return gst_event_new_gap (DURATION, 0);
}

static GstEvent *(*const enders[]) (void) = {new_segment, new_segment_done, new_gap};

GST_START_TEST (test_event_ends_the_run_and_follows_its_frames)
{
  g_autoptr (SpecRig) rig = spec_rig_new (PADDED, &SPEC_RIG_MONO);
  const SpecRigRun a = tone_run (rig, 0.1, 0);
  const SpecRigRun b = tone_run (rig, 0.3, DURATION);
  GstEvent *event = enders[__i__]();
  const GstEventType type = GST_EVENT_TYPE (event);

  spec_rig_push_run (rig, &a, 300);
  spec_rig_send (rig, event);
  spec_rig_expect_run (rig, &a);
  spec_rig_expect_event (rig, type);
  spec_rig_check (rig, &b, 300);
}
GST_END_TEST

static const struct {
  GstClockTimeDiff jump;
  GstBufferFlags flags;
} breaks[] = {{0, GST_BUFFER_FLAG_DISCONT}, {41 * GST_MSECOND, 0}, {-41 * GST_MSECOND, 0}};

GST_START_TEST (test_discont_or_jump_ends_the_run)
{
  g_autoptr (SpecRig) rig = spec_rig_new (PADDED, &SPEC_RIG_MONO);
  const SpecRigRun a = tone_run (rig, 0.1, 0);
  const SpecRigRun b = tone_run (rig, 0.3, DURATION + breaks[__i__].jump);
  GstBuffer *buffer = spec_run_buffer (&b, 0, LENGTH);
  GST_BUFFER_FLAG_SET (buffer, breaks[__i__].flags);

  spec_rig_push_run (rig, &a, 300);
  spec_rig_push (rig, buffer);
  spec_rig_finish (rig);
  spec_rig_expect_run (rig, &a);
  spec_rig_expect_run (rig, &b);
  spec_rig_expect_event (rig, GST_EVENT_EOS);
}
GST_END_TEST

GST_START_TEST (test_other_events_end_nothing)
{
  g_autoptr (SpecRig) rig = spec_rig_new (PADDED, &SPEC_RIG_MONO);
  const SpecRigRun run = tone_run (rig, 0.1, 0);
  spec_rig_push (rig, spec_run_buffer (&run, 0, 300));
  spec_rig_push (rig, spec_run_buffer (&run, 300, 700));
  spec_rig_send (rig, gst_event_new_tag (gst_tag_list_new (GST_TAG_TITLE, "A tone", NULL)));
  spec_rig_set_input (rig, &SPEC_RIG_MONO);
  spec_rig_send (rig, gst_event_new_stream_group_done (1));
  spec_rig_set (rig, "fft-size=256 alignment-threshold=0");
  spec_rig_push (rig, spec_run_buffer (&run, 1000, 1000));
  spec_rig_finish (rig);

  g_bytes_unref (spec_rig_take_rows (rig, &run, 0, 14));
  spec_rig_expect_event (rig, GST_EVENT_TAG);
  g_bytes_unref (spec_rig_take_rows (rig, &run, 14, 32));
  spec_rig_expect_event (rig, GST_EVENT_EOS);
}
GST_END_TEST

static const char *const flushed_settings[] = {PADDED, "fft-size=256 average=0 batch-frames=4"};

GST_START_TEST (test_flush_drops_what_is_pending)
{
  g_autoptr (SpecRig) rig = spec_rig_new (flushed_settings[__i__], &SPEC_RIG_MONO);
  const SpecRigRun a = tone_run (rig, 0.1, 0);
  const SpecRigRun b = tone_run (rig, 0.3, 7 * GST_SECOND);
  spec_rig_push_run (rig, &a, 300);
  spec_rig_flush (rig, b.start);
  spec_rig_check (rig, &b, 300);
}
GST_END_TEST

GST_START_TEST (test_flush_keeps_a_queued_tag)
{
  g_autoptr (SpecRig) rig = spec_rig_new (PADDED, &SPEC_RIG_MONO);
  const SpecRigRun run = tone_run (rig, 0.1, 0);
  g_atomic_int_set (&rig->blocked, TRUE);
  spec_rig_push (rig, spec_run_buffer (&run, 0, 300));
  gst_buffer_unref (spec_rig_pull (rig));
  spec_rig_send (rig, gst_event_new_tag (gst_tag_list_new (GST_TAG_TITLE, "A tone", NULL)));
  spec_rig_flush (rig, 0);

  spec_rig_expect_event (rig, GST_EVENT_TAG);
  spec_rig_check (rig, &run, 0);
}
GST_END_TEST

GST_START_TEST (test_old_frames_leave_under_old_caps)
{
  g_autoptr (SpecRig) rig = spec_rig_new (PADDED, &SPEC_RIG_MONO);
  const SpecRigRun a = tone_run (rig, 0.1, 0);
  spec_rig_push_run (rig, &a, 300);
  spec_rig_set_input (rig, &(SpecInput){.format = SPEC_FORMAT_S16, .channels = 6, .rate = 48000});
  const SpecRigRun b = tone_run (rig, 0.03, DURATION);

  spec_rig_expect_run (rig, &a);
  spec_rig_check (rig, &b, 300);
}
GST_END_TEST

GST_START_TEST (test_settings_change_while_playing)
{
  static const char *const changes[] = {"fft-size=512 window-size=400", "mel-bands=20",
      "fft-size=128 window-size=100", "average=0", "preset=kaldi"};
  g_autoptr (SpecRig) rig = spec_rig_new (PADDED, &SPEC_RIG_MONO);
  SpecRigRun runs[G_N_ELEMENTS (changes)];
  for (guint i = 0; i < G_N_ELEMENTS (changes); i++) {
    spec_rig_set (rig, changes[i]);
    runs[i] = tone_run (rig, 0.05 * (i + 1), i * DURATION);
    spec_rig_push_run (rig, &runs[i], 700);
  }
  spec_rig_finish (rig);
  for (guint i = 0; i < G_N_ELEMENTS (changes); i++)
    spec_rig_expect_run (rig, &runs[i]);
}
GST_END_TEST

GST_START_TEST (test_half_made_change_is_never_seen)
{
  g_autoptr (SpecRig) rig = spec_rig_new (PADDED " window-size=200", &SPEC_RIG_MONO);
  const SpecRigRun a = tone_run (rig, 0.1, 0);
  g_object_freeze_notify (G_OBJECT (rig->element));
  spec_rig_set (rig, "fft-size=128");
  spec_rig_push_run (rig, &a, 300);
  spec_rig_set (rig, "window-size=100");
  g_object_thaw_notify (G_OBJECT (rig->element));

  const SpecRigRun b = tone_run (rig, 0.3, DURATION);
  spec_rig_push_run (rig, &b, 300);
  spec_rig_finish (rig);
  spec_rig_expect_run (rig, &a);
  spec_rig_expect_run (rig, &b);
}
GST_END_TEST

GST_START_TEST (test_restart_equals_a_fresh_run)
{
  g_autoptr (SpecRig) rig = spec_rig_new (PADDED, &SPEC_RIG_MONO);
  const SpecRigRun a = tone_run (rig, 0.1, GST_SECOND);
  spec_rig_push (rig, spec_run_buffer (&a, 0, 300));
  gst_buffer_unref (spec_rig_pull (rig));
  spec_rig_push (rig, spec_run_buffer (&a, 300, 300));

  gst_element_set_state (rig->element, GST_STATE_READY);
  assert_equals_uint64 (spec_rig_stat (rig, "host-bytes"), 0);
  assert_equals_uint64 (spec_rig_stat (rig, "device-bytes"), 0);
  /* The frames that were ready may have left on the way down. */
  while (g_async_queue_length (rig->log) > 0)
    gst_mini_object_unref (g_async_queue_pop (rig->log));
  gst_element_set_state (rig->element, GST_STATE_PLAYING);
  spec_rig_send (rig, gst_event_new_stream_start ("again"));
  spec_rig_set_input (rig, &SPEC_RIG_MONO);
  spec_rig_send (rig, new_segment ());

  const SpecRigRun b = tone_run (rig, 0.3, GST_CLOCK_TIME_NONE);
  spec_rig_check (rig, &b, 300);
  assert_equals_uint64 (spec_rig_stat (rig, "frames"), 32);
}
GST_END_TEST

void
add_run_tests (TCase *tcase)
{
  ADD_TABLE_TEST (tcase, test_event_ends_the_run_and_follows_its_frames, enders);
  ADD_TABLE_TEST (tcase, test_discont_or_jump_ends_the_run, breaks);
  tcase_add_test (tcase, test_other_events_end_nothing);
  ADD_TABLE_TEST (tcase, test_flush_drops_what_is_pending, flushed_settings);
  tcase_add_test (tcase, test_flush_keeps_a_queued_tag);
  tcase_add_test (tcase, test_old_frames_leave_under_old_caps);
  tcase_add_test (tcase, test_settings_change_while_playing);
  tcase_add_test (tcase, test_half_made_change_is_never_seen);
  tcase_add_test (tcase, test_restart_equals_a_fresh_run);
}
