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
  tcase_add_test (tcase, test_averages_span_their_frames);
  tcase_add_test (tcase, test_holes_and_gaps_keep_their_time);
  tcase_add_test (tcase, test_seek_starts_afresh);
  tcase_add_test (tcase, test_segments_follow_one_another);
  tcase_add_test (tcase, test_new_rate_and_channels_widen_the_picture);
  tcase_add_test (tcase, test_resizing_keeps_what_was_drawn);
  tcase_add_test (tcase, test_one_early_gap_lets_sinks_preroll);
  tcase_add_test (tcase, test_no_frames_is_a_warning);
}
