#include "tests/view/fixture.h"

#define WATERFALL GRAY "duration=2000000000 "
#define TINY "width=200, height=40, framerate=25/1"
#define PICTURE (40 * GST_MSECOND)

/* Exactly the pictures from number `from` up to `end` wait, at `fps_n` / `fps_d` from `anchor`. */
static void
assert_pictures (View *view, GstClockTime anchor, guint from, guint end, gint fps_n, gint fps_d)
{
  fail_unless_equals_int (gst_harness_buffers_in_queue (view->harness), end - from);
  for (guint i = from; i < end; i++) {
    g_autoptr (GstBuffer) buffer = gst_harness_pull (view->harness);
    const GstClockTime pts = GST_BUFFER_PTS (buffer);
    fail_unless_equals_uint64 (pts, anchor + i * GST_SECOND * fps_d / fps_n);
    fail_unless_equals_uint64 (
        pts + GST_BUFFER_DURATION (buffer), anchor + (i + 1) * GST_SECOND * fps_d / fps_n);
  }
}

GST_START_TEST (test_frame_rate)
{
  static const struct {
    gint fps_n;
    gint fps_d;
    guint buffer_frames;
    guint pictures;
  } cases[] = {{25, 1, 1, 75}, {30000, 1001, 300, 90}, {240, 1, 3, 720}, {1, 2, 50, 2}};
  g_autofree char *video = g_strdup_printf (
      "width=32, height=16, framerate=%d/%d", cases[__i__].fps_n, cases[__i__].fps_d);
  g_autoptr (View) view = view_new ("", video, "");
  while (view->frames_pushed < 300)
    view_push_level (view, cases[__i__].buffer_frames, QUIET);
  gst_harness_push_event (view->harness, gst_event_new_eos ());
  assert_pictures (view, 0, 0, cases[__i__].pictures, cases[__i__].fps_n, cases[__i__].fps_d);
}
GST_END_TEST;

GST_START_TEST (test_click_enters_on_time_and_scrolls)
{
  g_autoptr (View) view = view_new (WATERFALL, SMALL ", framerate=25/1", "");
  for (guint i = 0; i < 70; i++) {
    view_push_level (view, 1, QUIET);
    view_push_level (view, 1, i == 12 ? 1 : QUIET);
    view_push_level (view, 2, QUIET);
    g_autoptr (Picture) picture = view_pull_latest (view);
    fail_unless_equals_uint64 (GST_BUFFER_PTS (picture->buffer), i * PICTURE);
    assert_near (picture->end_time, (i + 1) * 0.04, 2.001 / picture->plot_width);
    assert_near (picture->end_time - picture->start_time, 2, 1e-9);

    const gdouble column = picture_find_loudest_column (picture, 0, 20);
    if (i < 12 || i >= 62)
      fail_unless (isnan (column), "picture %u shows the click", i);
    else
      assert_near (column, picture_find_column (picture, 0.495), 0.75);
    for (gint x = MAX (0, ceil (picture_find_column (picture, 0))); x < picture->plot_width; x++)
      g_assert_true (picture_has_data (picture, 0, x, 0));

    /* The tick of 1 s scrolls with the data. */
    if (i >= 25)
      fail_if (picture_get_color (picture, picture->x + picture_find_column (picture, 1) + 1e-6,
                   picture->y + picture->panel_height + 2) == picture_get_color (picture, 0, 0));
  }
}
GST_END_TEST;

GST_START_TEST (test_slow_spectra_keep_the_rate)
{
  g_autoptr (View) view = view_new (WATERFALL, TINY, "average=300, framerate=1/3");
  view_push_level (view, 1, 1);
  fail_unless_equals_int (gst_harness_buffers_received (view->harness), 75);
  g_autoptr (Picture) picture = view_pull_latest (view);
  for (gint column = 0; column < picture->plot_width; column++)
    fail_unless_equals_int (picture_get_gray (picture, 0, column, 5), 255);
}
GST_END_TEST;

/* Half a second that is missing: first with a GAP event, then without. */
GST_START_TEST (test_gap_scrolls_by_as_no_data)
{
  g_autoptr (View) view = view_new (WATERFALL, TINY, "");
  view_push_level (view, 100, QUIET);
  if (__i__ == 0) {
    gst_harness_push_event (view->harness, gst_event_new_gap (GST_SECOND, GST_SECOND / 2));
    fail_unless_equals_int (gst_harness_buffers_received (view->harness), 37);
  }
  view->frames_pushed += 50;
  view_push_level (view, 50, 1);
  fail_unless_equals_int (gst_harness_buffers_received (view->harness), 50);
  g_autoptr (Picture) picture = view_pull_latest (view);
  fail_unless_equals_int (picture_get_gray (picture, 0, 99, 5), 0);
  for (gint column = 100; column < 150; column++)
    fail_if (picture_has_data (picture, 0, column, 5));
  fail_unless_equals_int (picture_get_gray (picture, 0, 150, 5), 255);
}
GST_END_TEST;

GST_START_TEST (test_early_gap_prerolls_and_ends_nothing)
{
  g_autoptr (View) view = view_new (WATERFALL, TINY, "");
  gst_harness_push_event (view->harness, gst_event_new_gap (0, 0));
  g_autoptr (GstEvent) gap = view_pull_event (view, GST_EVENT_GAP);
  fail_unless (gap);

  /* Spectra for a time that was announced as a gap are drawn all the same. */
  gst_harness_push_event (view->harness, gst_event_new_gap (0, GST_SECOND));
  view_push_level (view, 200, 1);
  g_autoptr (Picture) picture = view_pull_latest (view);
  fail_unless_equals_int (picture_get_gray (picture, 0, 0, 5), 255);
}
GST_END_TEST;

GST_START_TEST (test_vast_hole_is_jumped)
{
  g_autoptr (View) view = view_new (WATERFALL, TINY, "");
  view_push_level (view, 8, QUIET);
  assert_pictures (view, 0, 0, 2, 25, 1);
  view->frames_pushed = 100 * 86400;
  view_push_level (view, 8, QUIET);
  assert_pictures (view, 86400 * GST_SECOND, 0, 2, 25, 1);
  g_autoptr (GstEvent) gap = view_pull_event (view, GST_EVENT_GAP);
  fail_unless (gap);
}
GST_END_TEST;

GST_START_TEST (test_seek_clears_and_restamps)
{
  const GstClockTime target = 61230 * GST_MSECOND;
  g_autoptr (View) view = view_new (WATERFALL, TINY, "");
  view_push_level (view, 102, 1);
  assert_pictures (view, 0, 0, 25, 25, 1);
  view_seek (view, target, target + 100 * GST_MSECOND, __i__ == 0);
  /* A flush drops the begun picture; a plain new segment drains it. */
  assert_pictures (view, 0, 25, 25 + __i__, 25, 1);

  view_push_level (view, 30, QUIET);
  assert_pictures (view, target, 0, 2, 25, 1);
  g_autoptr (Picture) picture = view_finish (view);
  fail_unless_equals_uint64 (GST_BUFFER_DURATION (picture->buffer), 20 * GST_MSECOND);
  assert_near (picture->end_time, 61.35, 0.0101);
  fail_unless (isnan (picture_find_loudest_column (picture, 0, 5)));
}
GST_END_TEST;

GST_START_TEST (test_late_pictures_are_dropped_but_not_their_audio)
{
  g_autoptr (View) view = view_new (WATERFALL, TINY, "");
  view_push_level (view, 20, QUIET);
  assert_pictures (view, 0, 0, 5, 25, 1);
  gst_harness_push_upstream_event (
      view->harness, gst_event_new_qos (GST_QOS_TYPE_UNDERFLOW, 2, 5 * PICTURE, 4 * PICTURE));
  view_push_level (view, 10, QUIET);
  view_push_level (view, 1, 1);
  view_push_level (view, 29, QUIET);

  fail_unless_equals_int (gst_harness_buffers_in_queue (view->harness), 1);
  g_autoptr (Picture) picture = view_pull_latest (view);
  fail_unless_equals_uint64 (GST_BUFFER_PTS (picture->buffer), 14 * PICTURE);
  fail_unless (GST_BUFFER_IS_DISCONT (picture->buffer));
  assert_near (
      picture_find_loudest_column (picture, 0, 5), picture_find_column (picture, 0.305), 0.75);
  for (guint64 i = 1; i <= 9; i++) {
    g_autoptr (GstMessage) message = gst_bus_pop_filtered (view->bus, GST_MESSAGE_QOS);
    guint64 dropped = 0;
    fail_unless (message);
    gst_message_parse_qos_stats (message, NULL, NULL, &dropped);
    fail_unless_equals_uint64 (dropped, i);
  }

  view_seek (view, 0, GST_CLOCK_TIME_NONE, TRUE);
  view_push_level (view, 8, QUIET);
  assert_pictures (view, 0, 0, 2, 25, 1);
}
GST_END_TEST;

/* A quiet second with a loud point at 0.505 s and 2 kHz. */
static void
push_point (View *view)
{
  GstBuffer *frames = view_new_frames (view, 100, QUIET);
  view_set_value (view, frames, 50, 0, 20, 1);
  view_push (view, frames);
}

static void
assert_point (const Picture *picture, gdouble height, gdouble tolerance)
{
  const gdouble column = picture_find_column (picture, 0.505);
  const gdouble row = picture_find_loudest_row (picture, 0, column);
  assert_near (row, height * picture->panel_height, tolerance);
  assert_near (picture_find_loudest_column (picture, 0, row), column, tolerance);
}

GST_START_TEST (test_resizing_keeps_the_past_and_the_clock)
{
  g_autoptr (View) view = view_new (WATERFALL, "width=480, height=270, framerate=25/1", "");
  push_point (view);
  assert_pictures (view, 0, 0, 25, 25, 1);

  view_set_video (view, SMALL ", framerate=10/1");
  view_push_level (view, 10, QUIET);
  g_autoptr (Picture) larger = view_pull_latest (view);
  fail_unless_equals_int (larger->width, 640);
  fail_unless_equals_uint64 (GST_BUFFER_PTS (larger->buffer), GST_SECOND);
  assert_point (larger, 0.25, 1.5);

  view_set_video (view, "width=100, height=30, framerate=10/1");
  view_push_level (view, 20, QUIET);
  assert_pictures (view, GST_SECOND, 1, 3, 10, 1);
  view_push_level (view, 10, QUIET);
  g_autoptr (Picture) smaller = view_pull_latest (view);
  fail_unless_equals_int (smaller->height, 30);
  assert_point (smaller, 0.25, 1);
}
GST_END_TEST;

GST_START_TEST (test_properties_change_while_playing)
{
  g_autoptr (View) view = view_new (WATERFALL "axes=false", "width=400, height=200", "");
  push_point (view);
  g_object_set (view->harness->element, "duration", GST_SECOND, NULL);
  gst_util_set_object_arg (G_OBJECT (view->harness->element), "frequency-scale", "log");
  view_push_level (view, 10, QUIET);
  g_autoptr (Picture) zoomed = view_pull_latest (view);
  assert_near (zoomed->end_time - zoomed->start_time, 1, 1e-9);
  assert_point (zoomed, log (2000 / 100.0) / log (8000 / 100.0), 1.5);

  g_object_set (view->harness->element, "min-level", 10.0, NULL);
  view_push_level (view, 10, QUIET);
  view_assert_message (view, GST_MESSAGE_WARNING, "min-level=10");
  g_object_set (view->harness->element, "max-level", 20.0, NULL);
  view_push_level (view, 10, QUIET);
  g_autoptr (Picture) dark = view_pull_latest (view);
  assert_near (dark->min_level, 10, 0);
  fail_unless (isnan (picture_find_loudest_row (dark, 0, picture_find_column (dark, 0.505))));
}
GST_END_TEST;

GST_START_TEST (test_new_spectra_keep_the_past_unless_the_unit_changes)
{
  g_autoptr (View) view = view_new (WATERFALL "axes=false", "width=200, height=160", "");
  push_point (view);
  fail_unless (view_set_caps (view, "bins=21, last-frequency=4000.0, output=magnitude"));
  view_push_level (view, 10, 0);
  g_autoptr (Picture) cropped = view_pull_latest (view);
  assert_point (cropped, 0.5, 1.5);

  fail_unless (view_set_caps (view, "scaling=density"));
  view_push_level (view, 10, 0);
  g_autoptr (Picture) density = view_pull_latest (view);
  fail_unless_equals_string (density->unit, "dB/Hz");
  fail_if (picture_has_data (density, 0, picture_find_column (density, 0.505), 40));
}
GST_END_TEST;

/* The latency is enough for every picture, and no more than a frame too much. */
GST_START_TEST (test_latency_covers_the_wait)
{
  g_autoptr (View) view = view_new (WATERFALL, TINY, __i__ ? "center-offset=0" : "");
  gst_harness_set_upstream_latency (view->harness, 7 * GST_MSECOND);
  const GstClockTime latency = gst_harness_query_latency (view->harness) - 7 * GST_MSECOND;
  g_autoptr (GstMessage) message = gst_bus_pop_filtered (view->bus, GST_MESSAGE_LATENCY);
  fail_unless (message);
  for (guint frame = 0; frame < 41; frame++) {
    view_push_level (view, 1, QUIET);
    g_autoptr (GstBuffer) buffer = gst_harness_try_pull (view->harness);
    if (buffer)
      assert_near (GST_BUFFER_PTS (buffer) + latency - frame * FRAME, FRAME / 2.0, FRAME / 2.0);
  }
  fail_unless_equals_int (gst_harness_buffers_received (view->harness), 10);
}
GST_END_TEST;

void
add_waterfall_tests (TCase *tcase)
{
  tcase_add_loop_test (tcase, test_frame_rate, 0, 4);
  tcase_add_test (tcase, test_click_enters_on_time_and_scrolls);
  tcase_add_test (tcase, test_slow_spectra_keep_the_rate);
  tcase_add_loop_test (tcase, test_gap_scrolls_by_as_no_data, 0, 2);
  tcase_add_test (tcase, test_early_gap_prerolls_and_ends_nothing);
  tcase_add_test (tcase, test_vast_hole_is_jumped);
  tcase_add_loop_test (tcase, test_seek_clears_and_restamps, 0, 2);
  tcase_add_test (tcase, test_late_pictures_are_dropped_but_not_their_audio);
  tcase_add_test (tcase, test_resizing_keeps_the_past_and_the_clock);
  tcase_add_test (tcase, test_properties_change_while_playing);
  tcase_add_test (tcase, test_new_spectra_keep_the_past_unless_the_unit_changes);
  tcase_add_loop_test (tcase, test_latency_covers_the_wait, 0, 2);
}
