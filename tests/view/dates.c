/* A stream that tells its UTC gets dates on its time axis. */
#include "gst/lib/internal.h"
#include "tests/view/fixture.h"

#define LEAP_DAY (G_GINT64_CONSTANT (1709164800) * GST_SECOND) /* 2024-02-29 00:00 */
#define HOUR 3600
#define DAY 86400
#define MINUTES "average-time=(guint64)60000000000, framerate=1/60"

GST_START_TEST (test_date_labels)
{
  static const struct {
    gdouble from;
    gdouble to;
    const char *name;
    const char *labels;
  } cases[] = {
      {HOUR, HOUR + 1, "Time on 2024-02-29", "UTC 01:00:00.0 01:00:00.5 01:00:01.0"},
      {50, 110, "Time on 2024-02-29", "UTC 00:01:00 00:01:15 00:01:30 00:01:45"},
      {0, DAY, "Time on 2024-02-29", "UTC 00:00 06:00 12:00 18:00 00:00"},
      {-HOUR, 3 * HOUR, "Time from 2024-02-28", "UTC 23:00 2024-02-29 01:00 02:00 03:00"},
      {-DAY, 2 * DAY, "Date", "UTC 2024-02-28 2024-02-29 2024-03-01 2024-03-02"},
      {0, 25 * DAY, "Date", "UTC 2024-03-04 2024-03-11 2024-03-18 2024-03-25"},
      {0, 400 * DAY, "Date", "UTC 2024-04 2024-07 2024-10 2025-01 2025-04"},
      {0, 1500 * DAY, "Date", "UTC 2025 2026 2027 2028"},
  };
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    SpecTicks ticks;
    spec_ticks_for_dates (&ticks, LEAP_DAY, cases[i].from, cases[i].to, 30);
    fail_unless_equals_string (ticks.name, cases[i].name);
    assert_labels (&ticks, cases[i].labels);
  }
  SpecTicks ticks;
  spec_ticks_for_dates (&ticks, LEAP_DAY - 6 * HOUR * GST_SECOND, 0, 3 * DAY, 30);
  assert_near (ticks.ticks[1].position, 30.0 / 72, 1e-9);
}
GST_END_TEST;

static guint64
get_start_utc (View *view)
{
  g_autoptr (GstStructure) geometry = NULL;
  guint64 utc = 0;
  g_object_get (view->harness->element, "geometry", &geometry, NULL);
  fail_unless (gst_structure_get_uint64 (geometry, "start-utc", &utc));
  return utc;
}

static void
push_dated (View *view, guint count, gint64 utc)
{
  GstBuffer *frames = view_new_frames (view, count, QUIET);
  spec_buffer_add_utc (frames, utc);
  view_push (view, frames);
}

/* Two recordings of 10 s start 30 s apart. First the timestamps show the gap, then only UTC. */
GST_START_TEST (test_gap_between_recordings_keeps_its_length)
{
  g_autoptr (View) view = view_new (GRAY "mode=overview", SMALL, "");
  push_dated (view, 1000, LEAP_DAY);
  if (__i__ == 0)
    view->frames_pushed += 2000;
  push_dated (view, 1000, LEAP_DAY + 30 * GST_SECOND);
  g_autoptr (Picture) picture = view_finish (view);
  fail_unless_equals_uint64 (get_start_utc (view), LEAP_DAY);
  assert_near (picture->end_time, 40, 1e-6);
  for (guint time = 0; time < 40; time++)
    fail_unless_equals_int (
        picture_has_data (picture, 0, picture_find_column (picture, time + 0.5), 5),
        time < 10 || time >= 30);
}
GST_END_TEST;

/* The recording starts at 00:00:20, and the minute from 00:02 has no audio. */
GST_START_TEST (test_minutes_of_the_clock_lie_at_their_dates)
{
  g_autoptr (View) view = view_new (GRAY "mode=overview", SMALL, MINUTES);
  static const gint minutes[] = {0, 1, 3};
  for (guint i = 0; i < G_N_ELEMENTS (minutes); i++) {
    GstBuffer *row = view_new_frames (view, 1, i == 1 ? 1 : QUIET);
    GST_BUFFER_PTS (row) = MAX (0, 60 * minutes[i] - 20) * GST_SECOND;
    GST_BUFFER_DURATION (row) = (i == 0 ? 40 : 60) * GST_SECOND;
    spec_buffer_add_utc (row, LEAP_DAY + 60 * minutes[i] * GST_SECOND);
    view_push (view, row);
  }
  g_autoptr (Picture) picture = view_finish (view);
  fail_unless_equals_uint64 (get_start_utc (view), LEAP_DAY + 20 * GST_SECOND);
  assert_near (picture->end_time, 220, 1e-6);
  assert_near (picture_find_loudest_column (picture, 0, 5), picture_find_column (picture, 70), 1);
  fail_if (picture_has_data (picture, 0, picture_find_column (picture, 130), 5));
}
GST_END_TEST;

GST_START_TEST (test_waterfall_tells_the_date)
{
  g_autoptr (View) view =
      view_new ("duration=1000000000", "width=100, height=16, framerate=1/1", "");
  push_dated (view, 300, LEAP_DAY);
  assert_near (get_start_utc (view) - LEAP_DAY, 2 * GST_SECOND, FRAME);
}
GST_END_TEST;

GST_START_TEST (test_dates_can_be_turned_off)
{
  g_autoptr (View) view =
      view_new (__i__ ? "mode=overview" : "mode=overview dates=false", "image/svg+xml, " SMALL, "");
  push_dated (view, 100, LEAP_DAY);
  g_autoptr (GString) svg = view_finish_document (view);
  assert_svg_text (svg, __i__ ? "Time on 2024-02-29 (UTC)" : "Time (s)");
}
GST_END_TEST;

void
add_dates_tests (TCase *tcase)
{
  tcase_add_test (tcase, test_date_labels);
  tcase_add_loop_test (tcase, test_gap_between_recordings_keeps_its_length, 0, 2);
  tcase_add_test (tcase, test_minutes_of_the_clock_lie_at_their_dates);
  tcase_add_test (tcase, test_waterfall_tells_the_date);
  tcase_add_loop_test (tcase, test_dates_can_be_turned_off, 0, 2);
}
