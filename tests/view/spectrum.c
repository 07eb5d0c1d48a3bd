/* mode=spectrum: its lines lie at the right levels, still and moving. */
#include "gst/view/scene.h"
#include "tests/view/fixture.h"

#define SPECTRUM "mode=spectrum min-level=-60 max-level=10 "
/* Without axes, a point of a line lies at x = Hz / 10 and y = (10 - dB) * 10. */
#define BARE_SVG "image/svg+xml, width=800, height=700"

/* The level of the line that is drawn `number`th from the top of the pile, in a column. */
static gdouble
read_line (const GString *svg, guint number, guint column)
{
  return 10 - read_svg_line (svg, number, column) / 10;
}

GST_START_TEST (test_lines_are_the_mean_the_maximum_and_the_percentiles)
{
  g_autoptr (View) view =
      view_new (SPECTRUM "axes=false percentiles=\"<90, 12.5,50>\"", BARE_SVG, "");
  /* The levels are spread evenly from -50 to -10 dB, and bin 20 is 15 dB higher. */
  const guint count = 800;
  gdouble sum = 0;
  for (guint i = 0; i < count; i++) {
    const gdouble power = pow (10, -5 + 4 * (i * 7 % count + 0.5) / count);
    GstBuffer *frame = view_new_frames (view, 1, power);
    view_set_value (view, frame, 0, 0, 20, power * pow (10, 1.5));
    view_push (view, frame);
    sum += power;
  }
  view_push_level (view, 100, NAN);

  g_autoptr (GString) svg = view_finish_document (view);
  const gdouble levels[] = {10 * log10 (sum / count), -10.025, -14, -30, -45};
  for (guint i = 0; i < G_N_ELEMENTS (levels); i++) {
    assert_near (read_line (svg, i, 500), levels[i], 0.1);
    assert_near (read_line (svg, i, 200), levels[i] + 15, 0.1);
  }
}
GST_END_TEST;

GST_START_TEST (test_legend_and_axes_are_named)
{
  g_autoptr (View) view = view_new ("mode=spectrum percentiles=1,22,12,99.9",
      "image/svg+xml, width=1280", "scaling=density, weighting=a");
  view_push_tone (view, 2, 0, 20);
  g_autoptr (GString) svg = view_finish_document (view);
  static const char *const texts[] = {"Mean", "Maximum", "1st percentile", "12th percentile",
      "22nd percentile", "99.9th percentile", "Frequency (kHz)", "Level (dB(A)/Hz)", "−60", "0"};
  for (guint i = 0; i < G_N_ELEMENTS (texts); i++)
    assert_svg_text (svg, texts[i]);
}
GST_END_TEST;

GST_START_TEST (test_one_average_is_one_line)
{
  g_autoptr (View) view =
      view_new (SPECTRUM "axes=false", BARE_SVG, "average=0, framerate=0/1, center-offset=0");
  view_push_level (view, 1, 0.01f);
  g_autoptr (GString) svg = view_finish_document (view);
  assert_near (read_line (svg, 0, 100), -20, 0.02);
  fail_unless (strstr (svg->str, "<polyline") == g_strrstr (svg->str, "<polyline"));
}
GST_END_TEST;

/* The level of the highest pixel with this colour in the middle column, or NaN. */
static gdouble
find_line (const Picture *picture, guint32 color)
{
  for (gint y = 0; y < picture->height; y++) {
    const guint32 found = picture_get_color (picture, picture->width / 2, y);
    if (found == (color & 0xffffff))
      return 10 - (y + 0.5) * 70 / picture->height;
  }
  return NAN;
}

/* These levels lie in the middle of a row of pixels. */
GST_START_TEST (test_moving_spectrum_holds_the_maximum_until_a_seek)
{
  SpecPalette palette;
  spec_palette_init (&palette, SPEC_COLORMAP_MAGMA, SPEC_THEME_DARK);
  g_autoptr (View) view = view_new (
      SPECTRUM "axes=false percentiles=\"\"", "width=80, height=70, framerate=10/1", "log=db");
  view_push_level (view, 10, -5.5f);
  view_push_level (view, 90, -40.5f);
  fail_unless_equals_int (gst_harness_buffers_received (view->harness), 10);
  g_autoptr (Picture) picture = view_pull_latest (view);
  fail_unless_equals_uint64 (GST_BUFFER_PTS (picture->buffer), 900 * GST_MSECOND);
  assert_near (find_line (picture, palette.maximum), -5.5, 0);
  assert_near (find_line (picture, palette.mean), -15.5, 0);
  assert_near (find_line (picture, palette.latest), -40.5, 0);

  view_seek (view, GST_SECOND, GST_CLOCK_TIME_NONE, TRUE);
  view_push_level (view, 1, -20.5f);
  view_push_level (view, 19, -100);
  g_autoptr (Picture) after = view_pull_latest (view);
  assert_near (find_line (after, palette.maximum), -20.5, 0);
}
GST_END_TEST;

GST_START_TEST (test_spectrum_moves_if_it_is_live)
{
  g_autoptr (View) view = view_new ("mode=spectrum", "width=64", NULL);
  gst_harness_set_live (view->harness, __i__);
  fail_unless (view_set_caps (view, ""));
  view_seek (view, 0, GST_CLOCK_TIME_NONE, FALSE);
  view_push_level (view, 100, QUIET);
  gst_harness_push_event (view->harness, gst_event_new_eos ());
  fail_unless_equals_int (gst_harness_buffers_received (view->harness), __i__ ? 30 : 1);
}
GST_END_TEST;

GST_START_TEST (test_still_spectrum_refuses_other_bins)
{
  g_autoptr (View) view = view_new ("mode=spectrum", SMALL ", framerate=0/1", "");
  view_push_level (view, 10, 1);
  fail_unless (view_set_caps (view, "hop-size=80"));
  fail_if (view_set_caps (view, "bins=41, fft-size=80"));
  view_assert_message (view, GST_MESSAGE_ERROR, "cannot be averaged");
}
GST_END_TEST;

void
add_spectrum_tests (TCase *tcase)
{
  tcase_add_test (tcase, test_lines_are_the_mean_the_maximum_and_the_percentiles);
  tcase_add_test (tcase, test_legend_and_axes_are_named);
  tcase_add_test (tcase, test_one_average_is_one_line);
  tcase_add_test (tcase, test_moving_spectrum_holds_the_maximum_until_a_seek);
  tcase_add_loop_test (tcase, test_spectrum_moves_if_it_is_live, 0, 2);
  tcase_add_test (tcase, test_still_spectrum_refuses_other_bins);
}
