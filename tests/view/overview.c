#include "tests/view/fixture.h"

#define OVERVIEW GRAY "mode=overview"

static void
push_click (View *view, guint before, guint after)
{
  view_push_level (view, before, QUIET);
  view_push_level (view, 1, 1);
  view_push_level (view, after, QUIET);
}

static void
assert_click_at (const Picture *picture, gdouble time)
{
  const gdouble column = picture_find_loudest_column (picture, 0, 20);
  assert_near (column, picture_find_column (picture, time), 0.75);
  fail_unless_equals_int (picture_get_gray (picture, 0, column, 20), 255);
}

/* From a frame that is 50 pixels wide to 700 frames in a pixel. */
GST_START_TEST (test_one_loud_frame_shows_at_its_time)
{
  static const guint lengths[] = {10, 513, 4097, 360000};
  const guint count = lengths[__i__];
  const guint click = count * 0.618;
  g_autoptr (View) view = view_new (OVERVIEW, SMALL, "bins=5");
  GstBuffer *frames = view_new_frames (view, count, QUIET);
  for (guint bin = 0; bin < 5; bin++)
    view_set_value (view, frames, click, 0, bin, 1);
  view_push (view, frames);
  fail_unless_equals_int (gst_harness_buffers_received (view->harness), 0);

  g_autoptr (Picture) picture = view_finish (view);
  fail_unless_equals_int (gst_harness_buffers_received (view->harness), 1);
  fail_unless_equals_uint64 (GST_BUFFER_PTS (picture->buffer), 0);
  assert_near (GST_BUFFER_DURATION (picture->buffer), count * FRAME, 1);
  assert_near (picture->start_time, 0, 1e-9);
  assert_near (picture->end_time, count / 100.0, 1e-9);
  assert_click_at (picture, (click + 0.5) / 100);

  guint lit = 0;
  for (gint column = 0; column < picture->plot_width; column++)
    lit += picture_get_gray (picture, 0, column, 20) > 0;
  assert_near (lit, (gdouble) picture->plot_width / count, 1.5);
}
GST_END_TEST;

GST_START_TEST (test_click_lies_on_its_tick)
{
  /* Frame 390's window is centred on 4 s. */
  g_autoptr (View) view = view_new (OVERVIEW, SMALL, "center-offset=1600, fft-size=3200");
  push_click (view, 390, 650);
  g_autoptr (Picture) picture = view_finish (view);
  assert_click_at (picture, 4);
  fail_unless (picture_has_data (picture, 0, 0, 0));

  const gint x = picture->x + picture_find_column (picture, 4);
  const gint y = picture->y + picture->panel_height + 2;
  const guint32 background = picture_get_color (picture, 0, 0);
  fail_if (picture_get_color (picture, x, y) == background);
  fail_unless (picture_get_color (picture, x - 1, y) == background);
  fail_unless (picture_get_color (picture, x + 1, y) == background);
}
GST_END_TEST;

GST_START_TEST (test_buffer_sizes_change_nothing)
{
  static const guint sizes[] = {6000, 1, 75};
  g_autoptr (Picture) whole = NULL;
  for (guint i = 0; i < G_N_ELEMENTS (sizes); i++) {
    g_autoptr (View) view = view_new (OVERVIEW " axes=false", "width=90, height=16", "bins=3");
    g_autoptr (GRand) random = g_rand_new_with_seed (1);
    while (view->frames_pushed < 6000) {
      GstBuffer *frames = view_new_frames (view, sizes[i], QUIET);
      for (guint frame = 0; frame < sizes[i]; frame++)
        view_set_value (view, frames, frame, 0, 1, pow (g_rand_double (random), 200));
      if (i > 0)
        GST_BUFFER_PTS (frames) = GST_CLOCK_TIME_NONE;
      view_push (view, frames);
    }
    g_autoptr (Picture) picture = view_finish (view);
    if (whole)
      fail_unless (memcmp (whole->map.data, picture->map.data, whole->map.size) == 0);
    else
      whole = g_steal_pointer (&picture);
  }
}
GST_END_TEST;

#define BARE OVERVIEW " axes=false"
#define NARROW "width=100, height=16"
/* Frames that are centred on their timestamps, as with padding. */
#define CENTRED "bins=3, center-offset=0"

/* If early frames were pooled into more columns than later ones, noise would show a step. */
GST_START_TEST (test_each_frame_lights_one_column)
{
  g_autoptr (View) view = view_new (BARE, NARROW, CENTRED);
  GstBuffer *frames = view_new_frames (view, 790, QUIET);
  for (guint frame = 20; frame < 790; frame += 19)
    view_set_value (view, frames, frame, 0, 1, 1);
  view_push (view, frames);
  g_autoptr (Picture) picture = view_finish (view);
  guint lit = 0;
  for (gint column = 0; column < picture->plot_width; column++)
    lit += picture_get_gray (picture, 0, column, 8) > 0;
  fail_unless_equals_int (lit, 41);
}
GST_END_TEST;

/* At these lengths, the stream ends early in a slot of the history. */
GST_START_TEST (test_first_and_last_frames_show)
{
  const guint count = 4096 + __i__;
  g_autoptr (View) view = view_new (BARE, NARROW, __i__ % 2 ? "bins=3" : CENTRED);
  view_push_level (view, 1, 1);
  view_push_level (view, count - 2, QUIET);
  view_push_level (view, 1, 1);
  g_autoptr (Picture) picture = view_finish (view);
  fail_unless_equals_int (picture_get_gray (picture, 0, 0, 8), 255);
  fail_unless_equals_int (picture_get_gray (picture, 0, picture->plot_width - 1, 8), 255);
}
GST_END_TEST;

/* A recording starts each second, for 50 s, and that of the 20th second is missing. */
GST_START_TEST (test_narrow_pauses_of_a_duty_cycle_are_filled)
{
  const gboolean is_narrow = __i__;
  g_autoptr (View) view =
      view_new (BARE, is_narrow ? "width=250, height=16" : "width=1000, height=16", "bins=3");
  for (guint second = 0; second < 50; second++) {
    view->frames_pushed = 100 * second;
    if (second != 20)
      view_push_level (view, 10, second == 30 ? 1 : QUIET);
  }
  g_autoptr (Picture) picture = view_finish (view);
  fail_if (picture_has_data (picture, 0, picture_find_column (picture, 20.5), 8));
  const gint pause = picture_find_column (picture, 30.7);
  fail_unless_equals_int (picture_has_data (picture, 0, pause, 8), is_narrow);
  if (is_narrow)
    fail_unless_equals_int (picture_get_gray (picture, 0, pause, 8), 255);
}
GST_END_TEST;

GST_START_TEST (test_font_that_leaves_no_axes_is_a_warning)
{
  g_autoptr (View) view = view_new (OVERVIEW " font-size=40", SMALL, "");
  view_push_level (view, 10, QUIET);
  g_autoptr (Picture) picture = view_finish (view);
  view_assert_message (view, GST_MESSAGE_WARNING, "no room for axes with font-size=40");
}
GST_END_TEST;

GST_START_TEST (test_averages_span_their_frames)
{
  g_autoptr (View) view = view_new (OVERVIEW, SMALL, "average=100, framerate=1/1");
  GstBuffer *frames = view_new_frames (view, 4, QUIET);
  view_set_value (view, frames, 1, 0, 0, 1);
  GST_BUFFER_DURATION (frames) = 3200 * GST_MSECOND;
  view_push (view, frames);
  g_autoptr (Picture) picture = view_finish (view);
  assert_near (picture->end_time, 3.2, 1e-9);
  assert_near (picture_find_loudest_column (picture, 0, 0), picture_find_column (picture, 1.5), 1);
}
GST_END_TEST;

GST_START_TEST (test_holes_and_gaps_keep_their_time)
{
  g_autoptr (View) view = view_new (OVERVIEW, SMALL, "");
  view_push_level (view, 100, QUIET);
  view->frames_pushed += 100;
  push_click (view, 50, 49);
  gst_harness_push_event (view->harness, gst_event_new_gap (3 * GST_SECOND, GST_SECOND));
  g_autoptr (Picture) picture = view_finish (view);
  assert_near (picture->end_time, 4, 1e-9);
  assert_click_at (picture, 2.505);
  for (guint part = 0; part < 4; part++)
    fail_unless_equals_int (
        picture_has_data (picture, 0, picture_find_column (picture, part + 0.5), 0), part % 2 == 0);
}
GST_END_TEST;

GST_START_TEST (test_seek_starts_afresh)
{
  g_autoptr (View) view = view_new (OVERVIEW, SMALL, "");
  view_push_level (view, 300, 1);
  view_seek (view, 60 * GST_SECOND, 62 * GST_SECOND, TRUE);
  push_click (view, 50, 200);
  g_autoptr (Picture) picture = view_finish (view);
  assert_near (picture->start_time, 60, 1e-9);
  assert_near (picture->end_time, 62, 1e-9);
  assert_click_at (picture, 60.505);
  fail_unless_equals_uint64 (GST_BUFFER_PTS (picture->buffer), 60 * GST_SECOND);
}
GST_END_TEST;

GST_START_TEST (test_segments_follow_one_another)
{
  g_autoptr (View) view = view_new (OVERVIEW, SMALL, "");
  view_push_level (view, 300, QUIET);
  view_seek (view, 0, 10 * GST_SECOND, FALSE);
  push_click (view, 50, 49);
  g_autoptr (Picture) picture = view_finish (view);
  assert_near (picture->end_time, 4, 1e-9);
  assert_click_at (picture, 3.505);
}
GST_END_TEST;

GST_START_TEST (test_a_later_stream_time_is_a_gap)
{
  g_autoptr (View) view = view_new (OVERVIEW, SMALL, "");
  view_push_level (view, 100, QUIET);
  GstSegment segment;
  gst_segment_init (&segment, GST_FORMAT_TIME);
  segment.time = 2 * GST_SECOND;
  fail_unless (gst_harness_push_event (view->harness, gst_event_new_segment (&segment)));
  view_push_level (view, 100, QUIET);
  g_autoptr (Picture) picture = view_finish (view);
  assert_near (picture->end_time, 4, 1e-9);
  fail_if (picture_has_data (picture, 0, picture->plot_width / 2, 5));
}
GST_END_TEST;

GST_START_TEST (test_new_rate_and_channels_widen_the_picture)
{
  g_autoptr (View) view = view_new (OVERVIEW, SMALL, "");
  view_push_tone (view, 100, 0, 40);
  fail_unless (view_set_caps (view,
      "rate=32000, fft-size=320, hop-size=320, center-offset=160, last-frequency=16000.0, "
      "channels=2"));
  view_push_tone (view, 100, 1, 60);
  fail_unless (view_set_caps (view, ""));
  view_push_tone (view, 100, 0, 20);

  g_autoptr (Picture) picture = view_finish (view);
  const gint third = picture->plot_width / 3;
  assert_near (picture->max_frequency, 16000, 0);
  assert_near (picture_find_loudest_row (picture, 0, 10), picture->panel_height / 4.0, 1);
  assert_near (picture_find_loudest_row (picture, 1, third + 10), picture->panel_height * 0.75, 1);
  assert_near (
      picture_find_loudest_row (picture, 0, 2 * third + 10), picture->panel_height / 8.0, 1);
  fail_if (picture_has_data (picture, 0, 10, picture->panel_height - 1));
  fail_if (picture_has_data (picture, 1, 10, 0));
}
GST_END_TEST;

GST_START_TEST (test_resizing_keeps_what_was_drawn)
{
  g_autoptr (View) view = view_new (OVERVIEW, SMALL, "");
  push_click (view, 3000, 2000);
  view_set_video (view, "width=300, height=200");
  g_autoptr (Picture) picture = view_finish (view);
  fail_unless_equals_int (picture->width, 300);
  assert_click_at (picture, 30.005);
}
GST_END_TEST;

GST_START_TEST (test_one_early_gap_lets_sinks_preroll)
{
  g_autoptr (View) view = view_new (OVERVIEW, SMALL, "");
  view_push_level (view, 1, QUIET);
  g_autoptr (GstEvent) first = view_pull_event (view, GST_EVENT_GAP);
  fail_unless (first);
  view_push_level (view, 100, QUIET);
  fail_if (view_pull_event (view, GST_EVENT_GAP));
}
GST_END_TEST;

GST_START_TEST (test_no_frames_is_a_warning)
{
  g_autoptr (View) view = view_new (OVERVIEW, SMALL, NULL);
  fail_unless (view_set_caps (view, ""));
  g_autoptr (Picture) picture = view_finish (view);
  view_assert_message (view, GST_MESSAGE_WARNING, "before its first spectrum");
  fail_if (picture_has_data (picture, 0, 10, 10));

  g_autoptr (View) without_caps = view_new (OVERVIEW, SMALL, NULL);
  fail_unless (gst_harness_push_event (without_caps->harness, gst_event_new_eos ()));
  view_assert_message (without_caps, GST_MESSAGE_WARNING, "no picture");
}
GST_END_TEST;

void
add_overview_tests (TCase *tcase)
{
  tcase_add_loop_test (tcase, test_one_loud_frame_shows_at_its_time, 0, 4);
  tcase_add_test (tcase, test_click_lies_on_its_tick);
  tcase_add_test (tcase, test_buffer_sizes_change_nothing);
  tcase_add_test (tcase, test_each_frame_lights_one_column);
  tcase_add_loop_test (tcase, test_first_and_last_frames_show, 1, 3);
  tcase_add_loop_test (tcase, test_narrow_pauses_of_a_duty_cycle_are_filled, 0, 2);
  tcase_add_test (tcase, test_font_that_leaves_no_axes_is_a_warning);
  tcase_add_test (tcase, test_averages_span_their_frames);
  tcase_add_test (tcase, test_holes_and_gaps_keep_their_time);
  tcase_add_test (tcase, test_seek_starts_afresh);
  tcase_add_test (tcase, test_segments_follow_one_another);
  tcase_add_test (tcase, test_a_later_stream_time_is_a_gap);
  tcase_add_test (tcase, test_new_rate_and_channels_widen_the_picture);
  tcase_add_test (tcase, test_resizing_keeps_what_was_drawn);
  tcase_add_test (tcase, test_one_early_gap_lets_sinks_preroll);
  tcase_add_test (tcase, test_no_frames_is_a_warning);
}
