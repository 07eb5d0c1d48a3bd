/* Colours stand for true dB, in every unit, and the open ends of the colour bar suit the data. */
#include "gst/view/levels.h"
#include "gst/view/scene.h"
#include "tests/view/fixture.h"

/* Each is -20 dB. */
static const struct {
  const char *fields;
  float value;
  const char *unit;
} units[] = {
    {"", 0.01f, "dB"},
    {"output=magnitude", 0.1f, "dB"},
    {"log=db", -20, "dB"},
    {"output=magnitude, log=db, scaling=full-scale", -20, "dBFS"},
    {"log=log10, scaling=density", -2, "dB/Hz"},
    {"output=magnitude, log=log10, scaling=spectrum", -1, "dB"},
    {"log=ln", -2 * G_LN10, "dB"},
    {"output=magnitude, log=ln, scaling=density", -G_LN10, "dB/Hz"},
    {"output=complex", -0.1 / G_SQRT2, "dB"},
};

GST_START_TEST (test_units)
{
  g_autoptr (View) view = view_new (GRAY "mode=overview", SMALL, units[__i__].fields);
  view_push_level (view, 4, units[__i__].value);
  g_autoptr (Picture) picture = view_finish (view);
  assert_near (picture_get_gray (picture, 0, 50, 50), 255 * 40 / 60.0, 1);
  fail_unless_equals_string (picture->unit, units[__i__].unit);

  /* The colour bar has that shade at the height of -20 dB, with a tick beside it. */
  const gint y = picture->y + picture->panel_height - 1 - picture->panel_height * 2 / 3;
  const guint32 background = picture_get_color (picture, 0, 0);
  gint x = picture->x + picture->plot_width + 2;
  while (picture_get_color (picture, x, y) == background)
    x++;
  assert_near (picture_get_color (picture, x + 3, y) & 0xff, 255 * 40 / 60.0, 1);
  while (picture_get_color (picture, x, y + 2) != background)
    x++;
  fail_unless (picture_get_color (picture, x + 1, y) != background);
}
GST_END_TEST;

GST_START_TEST (test_levels_are_exact_across_the_range_of_floats)
{
  g_autoptr (GstCaps) caps = new_spectrogram_caps ("bins=7500, fft-size=15000");
  g_autoptr (GpuSpectrogramInfo) info = gpu_spectrogram_info_new_from_caps (caps, NULL);
  const SpecPlotAxis axis = spec_axis_for_spectra (info, SPEC_SCALE_LINEAR);
  SpecColumns *columns = spec_columns_new (info, &axis, info->bins, SPEC_POOLING_MAX);
  g_autofree float *power = g_new (float, info->bins);
  for (guint i = 0; i < info->bins; i++)
    power[i] = pow (10, (i / 10.0 - 375) / 10);

  const SpecLevel *levels = spec_columns_reduce (columns, (const guint8 *) power, 1);
  gdouble worst = 0;
  for (guint i = 0; i < info->bins; i++)
    worst = fmax (worst, fabs ((gdouble) levels[i] / SPEC_LEVELS_PER_DB - (i / 10.0 - 375)));
  assert_near (worst, 0, 0.016);
  spec_columns_free (columns);
}
GST_END_TEST;

static const struct {
  const char *properties;
  float floor;
  float peak;
  gdouble low;
  gdouble high;
} ranges[] = {
    {"", 2e-3f, 2e4f, -30, 45},     /* unscaled power */
    {"", 2e-13f, 2e-7f, -130, -65}, /* a density */
    {"", 2e10f, 2e17f, 100, 175},   /* micropascals */
    {"", 1e-20f, 0.9f, -90, 0},     /* no more than 90 dB */
    {"", 0, 0, -90, 0},
    {"", 2, 2, 0, 40},
    {"", 2e-3f, INFINITY, -30, 10},
    {"min-level=-12", 2e-3f, 2e4f, -12, 45},
    {"min-level=70", 2e-3f, 2e4f, 70, 75},
    {"max-level=33", 2e-3f, 2e4f, -30, 33},
    {"max-level=-50", 2e-3f, 2e4f, -90, -50},
};

GST_START_TEST (test_open_levels_suit_the_data)
{
  g_autofree char *properties = g_strconcat ("mode=overview ", ranges[__i__].properties, NULL);
  g_autoptr (View) view = view_new (properties, "width=320, height=180", "");
  GstBuffer *frames = view_new_frames (view, 100, ranges[__i__].floor);
  view_set_value (view, frames, 50, 0, 30, ranges[__i__].peak);
  view_push (view, frames);
  g_autoptr (Picture) picture = view_finish (view);
  assert_near (picture->min_level, ranges[__i__].low, 0);
  assert_near (picture->max_level, ranges[__i__].high, 0);
}
GST_END_TEST;

GST_START_TEST (test_narrow_range_stops_at_full_scale)
{
  g_autoptr (View) view = view_new ("mode=overview", "width=320, height=180", "scaling=full-scale");
  view_push_level (view, 10, 0.02f);
  g_autoptr (Picture) picture = view_finish (view);
  assert_near (picture->min_level, -40, 0);
  assert_near (picture->max_level, 0, 0);
}
GST_END_TEST;

/* The top quarter is 50 dB down: throughout, as after a low-pass filter, or only at times. */
GST_START_TEST (test_empty_band_is_not_the_noise_floor)
{
  g_autoptr (View) view = view_new ("mode=overview", SMALL, "");
  GstBuffer *frames = view_new_frames (view, 100, 2);
  for (guint frame = 0; frame < (__i__ ? 50 : 100); frame++)
    for (guint bin = 60; bin < BINS; bin++)
      view_set_value (view, frames, frame, 0, bin, 2e-5f);
  view_push (view, frames);
  g_autoptr (Picture) picture = view_finish (view);
  assert_near (picture->min_level, __i__ ? -50 : 0, 0);
}
GST_END_TEST;

static Picture *
play_tone_over_noise (View *view, guint count, float peak)
{
  GstBuffer *frames = view_new_frames (view, count, 2e-6f);
  for (guint frame = 0; frame < count; frame++)
    view_set_value (view, frames, frame, 0, 30, peak);
  view_push (view, frames);
  return view_pull_latest (view);
}

GST_START_TEST (test_waterfall_levels_hold_still_but_never_clip)
{
  g_autoptr (View) view =
      view_new ("colormap=gray duration=1000000000 axes=false", "width=100, height=80", "");
  g_autoptr (Picture) first = play_tone_over_noise (view, 50, 0.5f);
  assert_near (first->max_level, 0, 0);
  g_autoptr (Picture) softer = play_tone_over_noise (view, 150, 0.05f);
  assert_near (softer->max_level, 0, 0);

  /* What is already on show gets the new colours too. */
  g_autoptr (Picture) louder = play_tone_over_noise (view, 20, 50);
  assert_near (louder->min_level, -60, 0);
  assert_near (louder->max_level, 20, 0);
  assert_near (picture_get_gray (louder, 0, 5, 30), 256 * (60 - 13.01) / 80, 1);

  g_autoptr (Picture) later = play_tone_over_noise (view, 150, 0.005f);
  assert_near (later->max_level, -20, 0);
}
GST_END_TEST;

GST_START_TEST (test_nan_is_no_data_and_hides_nothing)
{
  g_autoptr (View) view =
      view_new (GRAY "mode=overview axes=false", "width=16, height=16", __i__ ? "log=db" : "");
  view_push_level (view, 500, NAN);
  GstBuffer *frames = view_new_frames (view, 500, NAN);
  view_set_value (view, frames, 280, 0, 42, 1);
  view_set_value (view, frames, 400, 0, 42, INFINITY);
  view_push (view, frames);
  g_autoptr (Picture) picture = view_finish (view);
  fail_if (picture_has_data (picture, 0, 3, 8));
  fail_unless_equals_int (picture_get_gray (picture, 0, 12, 8), 255);
  fail_unless_equals_int (picture_get_gray (picture, 0, 14, 8), 255);
}
GST_END_TEST;

static gdouble
get_luma (guint32 color)
{
  return 0.2126 * pow (color >> 16 & 0xff, 2.2) + 0.7152 * pow (color >> 8 & 0xff, 2.2) +
      0.0722 * pow (color & 0xff, 2.2);
}

GST_START_TEST (test_louder_is_lighter_and_never_looks_like_no_data)
{
  for (SpecColormap map = 0; map <= SPEC_COLORMAP_GRAY_INVERTED; map++) {
    for (SpecTheme theme = 0; theme <= SPEC_THEME_LIGHT; theme++) {
      SpecPalette palette;
      spec_palette_init (&palette, map, theme);
      for (guint i = 0; i < SPEC_SHADES; i++) {
        fail_if (palette.shades[i] == palette.no_data);
        if (i >= 4)
          fail_unless_equals_int (get_luma (palette.shades[i]) < get_luma (palette.shades[i - 4]),
              map == SPEC_COLORMAP_GRAY_INVERTED);
      }
    }
  }
}
GST_END_TEST;

void
add_levels_tests (TCase *tcase)
{
  tcase_add_loop_test (tcase, test_units, 0, G_N_ELEMENTS (units));
  tcase_add_test (tcase, test_levels_are_exact_across_the_range_of_floats);
  tcase_add_loop_test (tcase, test_open_levels_suit_the_data, 0, G_N_ELEMENTS (ranges));
  tcase_add_test (tcase, test_narrow_range_stops_at_full_scale);
  tcase_add_loop_test (tcase, test_empty_band_is_not_the_noise_floor, 0, 2);
  tcase_add_test (tcase, test_waterfall_levels_hold_still_but_never_clip);
  tcase_add_loop_test (tcase, test_nan_is_no_data_and_hides_nothing, 0, 2);
  tcase_add_test (tcase, test_louder_is_lighter_and_never_looks_like_no_data);
}
