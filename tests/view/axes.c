/* Tones lie where the frequency axis says, and ticks, names and titles are drawn as promised. */
#include "tests/view/fixture.h"

static gdouble
identity (gdouble hz)
{
  return hz;
}

static gdouble
htk_mel (gdouble hz)
{
  return 2595 * log10 (1 + hz / 700);
}

static gdouble
slaney_mel (gdouble hz)
{
  return hz < 1000 ? 3 * hz / 200 : 15 + 27 * log (hz / 1000) / log (6.4);
}

#define IQ "input=iq, bins=80, first-frequency=-8000.0, last-frequency=7800.0"
#define HTK_BANDS "axis=mel, mel-scale=htk, bins=40"

static const struct {
  const char *scale;
  const char *fields;
  guint bin;
  gdouble hz;
  gdouble (*warp) (gdouble hz);
  gdouble low;
  gdouble high;
  gboolean on_tick;
} tones[] = {
    {"auto", "", 20, 2000, identity, 0, 8000, TRUE},
    {"linear", "", 0, 0, identity, 0, 8000, TRUE},
    {"linear", "", 80, 8000, identity, 0, 8000, TRUE},
    {"log", "", 10, 1000, log, 100, 8000, TRUE},
    {"log", "", 2, 200, log, 100, 8000, TRUE},
    {"log", "bins=8001, fft-size=16000", 5000, 5000, log, 8000 / 1200.0, 8000, TRUE},
    {"mel", "", 40, 4000, slaney_mel, 0, 8000, TRUE},
    {"mel", "mel-scale=htk", 10, 1000, htk_mel, 0, 8000, TRUE},
    {"auto", "first-frequency=3000.0, last-frequency=5000.0, bins=21", 10, 4000, identity, 3000,
        5000, TRUE},
    {"auto", "first-frequency=3000.0, last-frequency=3000.0, bins=1", 0, 3000, identity, 2950, 3050,
        TRUE},
    {"auto", IQ, 20, -4000, identity, -8000, 7800, TRUE},
    {"log", IQ, 40, 0, identity, -8000, 7800, TRUE},
    {"auto",
        IQ ", center-frequency=1e10, first-frequency=9999992000.0, last-frequency=10000007800.0",
        40, 1e10, identity, 9999992000, 10000007800, TRUE},
    /* Band 19's centre is 20/41 of the way up in mel. */
    {"auto", HTK_BANDS, 19, 1693.1, htk_mel, 0, 8000, FALSE},
    {"linear", HTK_BANDS, 19, 1693.1, identity, 0, 8000, FALSE},
};

static gboolean
is_inked (const Picture *picture, gint x, gint y)
{
  return picture_get_color (picture, x, y) != picture_get_color (picture, 0, 0);
}

static guint
count_ink (const Picture *picture, gint left, gint top, gint right, gint bottom)
{
  guint count = 0;
  for (gint y = top; y < bottom; y++)
    for (gint x = left; x < right; x++)
      count += is_inked (picture, x, y);
  return count;
}

GST_START_TEST (test_tone_lies_at_its_frequency)
{
  g_autofree char *properties =
      g_strdup_printf (GRAY "mode=overview frequency-scale=%s", tones[__i__].scale);
  g_autoptr (View) view = view_new (properties, SMALL, tones[__i__].fields);
  view_push_tone (view, 10, 0, tones[__i__].bin);
  g_autoptr (Picture) picture = view_finish (view);
  assert_near (picture->min_frequency, tones[__i__].low, 1e-6);
  assert_near (picture->max_frequency, tones[__i__].high, 1e-6);

  gdouble (*warp) (gdouble) = tones[__i__].warp;
  const gdouble low = warp (tones[__i__].low);
  const gdouble place =
      (warp (tones[__i__].hz) - low) / (warp (tones[__i__].high) - low) * picture->panel_height;
  const gint row = MIN (place + 1e-6, picture->panel_height - 1);
  assert_near (picture_find_loudest_row (picture, 0, 100), place, 0.51);
  fail_unless_equals_int (picture_get_gray (picture, 0, 100, row), 255);

  const gint y = picture->y + picture->panel_height - 1 - row;
  if (tones[__i__].on_tick) {
    fail_unless (is_inked (picture, picture->x - 4, y), "no tick points at the tone");
    fail_if (
        is_inked (picture, picture->x - 4, y - 1) || is_inked (picture, picture->x - 4, y + 1));
    fail_unless (
        count_ink (picture, picture->x - 14, y - 5, picture->x - 6, y + 5) > 0, "no label");
  }
}
GST_END_TEST;

/* The third of five bands is loud, and fills the middle fifth of the panel. */
GST_START_TEST (test_band_fills_its_edges)
{
  static const char *const fields[] = {
      "axis=bands, bands=octave, bins=5, first-frequency=251.18864315, last-frequency=3981.0717055",
      "axis=bands, bands=third-octave, bins=5, first-frequency=630.957344, "
      "last-frequency=1584.89319",
      "axis=bands, bands=millidecade, bins=5, first-frequency=1001.151956, "
      "last-frequency=1010.415557",
      "axis=filterbank, bins=5"};
  g_autoptr (View) view =
      view_new (GRAY "mode=overview axes=false", "width=16, height=100", fields[__i__]);
  view_push_tone (view, 1, 0, 2);
  g_autoptr (Picture) picture = view_finish (view);
  for (gint row = 0; row < 100; row++)
    fail_unless_equals_int (picture_get_gray (picture, 0, 8, row), row / 20 == 2 ? 255 : 0);
}
GST_END_TEST;

GST_START_TEST (test_every_bin_shows_where_many_share_a_row)
{
  const guint bins = 301;
  g_autoptr (View) view =
      view_new (GRAY "mode=overview axes=false", "width=301, height=47", "bins=301, fft-size=600");
  for (guint bin = 0; bin < bins; bin++)
    view_push_tone (view, 1, 0, bin);
  g_autoptr (Picture) picture = view_finish (view);
  for (guint bin = 0; bin < bins; bin++)
    fail_unless_equals_int (picture_get_gray (picture, 0, bin, MIN (bin * 47 / 300, 46)), 255);
}
GST_END_TEST;

GST_START_TEST (test_channels_stack_first_to_last)
{
  static const guint counts[] = {2, 6, 64, 256};
  const guint channels = counts[__i__];
  g_autofree char *fields = g_strdup_printf ("channels=%u", channels);
  g_autoptr (View) view = view_new (GRAY "mode=overview", "", fields);
  GstBuffer *frames = view_new_frames (view, channels, QUIET);
  for (guint c = 0; c < channels; c++)
    for (guint bin = 0; bin < BINS; bin++)
      view_set_value (view, frames, c, c, bin, 1);
  view_push (view, frames);

  g_autoptr (Picture) picture = view_finish (view);
  for (guint c = 0; c < channels; c++)
    assert_near (
        picture_find_loudest_column (picture, c, 0), (c + 0.5) / channels * picture->plot_width, 1);
  const gint right = picture->x + picture->plot_width;
  fail_unless (count_ink (picture, right + 3, picture->y, right + 30,
                   picture->y + picture->panel_height) > 0,
      "the first channel has no name");
}
GST_END_TEST;

GST_START_TEST (test_frequency_labels)
{
  static const struct {
    SpecPlotAxis axis;
    gdouble length;
    const char *labels;
  } cases[] = {
      {{SPEC_SCALE_LINEAR, FALSE, 0, 22050, SPEC_MARKS_FREQUENCIES}, 20, "kHz 0 5 10 15 20"},
      {{SPEC_SCALE_LINEAR, FALSE, 0, 150000, SPEC_MARKS_FREQUENCIES}, 10, "kHz 0 50 100 150"},
      {{SPEC_SCALE_LINEAR, FALSE, 2900, 5000, SPEC_MARKS_FREQUENCIES}, 20,
          "kHz 3.0 3.5 4.0 4.5 5.0"},
      {{SPEC_SCALE_LINEAR, FALSE, 49.5, 50.5, SPEC_MARKS_FREQUENCIES}, 10,
          "Hz 49.6 49.8 50.0 50.2 50.4"},
      {{SPEC_SCALE_LOG, FALSE, 43, 22050, SPEC_MARKS_FREQUENCIES}, 20,
          "Hz 10k 1k 100 20k 2k 200 5k 500 50"},
      {{SPEC_SCALE_LOG, FALSE, 0.05, 50, SPEC_MARKS_FREQUENCIES}, 6, "Hz 10 1 0.1"},
      {{SPEC_SCALE_MEL, TRUE, 0, 8000, SPEC_MARKS_FREQUENCIES}, 30, "Hz 0 1k 4k 2k 8k 500 250"},
      {{SPEC_SCALE_LINEAR, FALSE, -24000, 23990, SPEC_MARKS_FREQUENCIES}, 15,
          "kHz −20 −10 0 10 20"},
      {{SPEC_SCALE_LINEAR, FALSE, 433.8e6, 434.05e6, SPEC_MARKS_FREQUENCIES}, 10,
          "MHz 433.80 433.85 433.90 433.95 434.00 434.05"},
      {{SPEC_SCALE_LINEAR, FALSE, 2.427e9, 2.447e9, SPEC_MARKS_FREQUENCIES}, 15,
          "GHz 2.430 2.435 2.440 2.445"},
      {{SPEC_SCALE_LOG, FALSE, 22.4, 22387, SPEC_MARKS_OCTAVES}, 20,
          "Hz 31.5 63 125 250 500 1k 2k 4k 8k 16k"},
      {{SPEC_SCALE_LOG, FALSE, 708, 3548, SPEC_MARKS_THIRD_OCTAVES}, 20,
          "Hz 800 1k 1.25k 1.6k 2k 2.5k 3.15k"},
      {{SPEC_SCALE_LINEAR, FALSE, -0.5, 3.5, SPEC_MARKS_ROWS}, 30, "Filterbank row 0 1 2 3"},
  };
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    SpecTicks ticks;
    spec_ticks_for_frequency (&ticks, &cases[i].axis, cases[i].length);
    assert_labels (&ticks, cases[i].labels);
  }
}
GST_END_TEST;

GST_START_TEST (test_time_and_level_labels)
{
  static const struct {
    gdouble from;
    gdouble to;
    const char *labels;
  } cases[] = {
      {0, 0.4, "s 0.0 0.1 0.2 0.3 0.4"},
      {0, 0.0011, "ms 0.0 0.5 1.0"},
      {-7, 3, "s 0 2"},
      {0, 9.995, "s 0 2 4 6 8 10"},
      {0, 75, "s 0 15 30 45 60 75"},
      {0, 290, "min:s 0:00 1:00 2:00 3:00 4:00"},
      {119.2, 121, "min:s 1:59.5 2:00.0 2:00.5 2:01.0"},
      {0, 3600, "h:min:s 0:00:00 0:30:00 1:00:00"},
      {0, 500000, "h:min:s 0:00:00 48:00:00 96:00:00"},
  };
  SpecTicks ticks;
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    spec_ticks_for_time (&ticks, cases[i].from, cases[i].to, 30);
    assert_labels (&ticks, cases[i].labels);
  }
  spec_ticks_for_levels (&ticks, -45, 45, 15);
  assert_labels (&ticks, "dB −40 −20 0 20 40");
  assert_near (ticks.ticks[2].position, 0.5, 1e-9);
}
GST_END_TEST;

static Picture *
draw_title (const char *title)
{
  g_autoptr (View) view = view_new ("mode=overview", SMALL, "");
  g_object_set (view->harness->element, "title", title, NULL);
  view_push_level (view, 1, QUIET);
  return view_finish (view);
}

static guint
count_title_ink (const char *title)
{
  g_autoptr (Picture) picture = draw_title (title);
  return count_ink (picture, picture->x, 0, picture->x + picture->plot_width, picture->y - 2);
}

GST_START_TEST (test_title_is_plain_text)
{
  fail_unless_equals_int (count_title_ink (NULL), 0);
  const guint letter = count_title_ink ("x");
  fail_unless (letter > 0);
  /* As markup, each of these would be one character, or nothing. */
  fail_unless (count_title_ink ("<b>x</b>") > 4 * letter);
  fail_unless (count_title_ink ("&#120;") > 3 * letter);
  fail_unless (count_title_ink ("<a & %s %n \xff\xfe") > 4 * letter);
}
GST_END_TEST;

GST_START_TEST (test_long_title_stays_above_the_plot)
{
  g_autoptr (GString) title = g_string_new (NULL);
  for (guint i = 0; i < 5000; i++)
    g_string_append (title, "é\n");
  g_autoptr (Picture) plain = draw_title ("x");
  g_autoptr (Picture) picture = draw_title (title->str);
  const gsize skip = (gsize) picture->y * picture->width * 4;
  fail_unless (
      memcmp (plain->map.data + skip, picture->map.data + skip, plain->map.size - skip) == 0);
  fail_unless (count_ink (picture, picture->width / 2, 0, picture->width, picture->y / 2) > 0);
}
GST_END_TEST;

GST_START_TEST (test_sizes)
{
  static const struct {
    const char *properties;
    const char *video;
    const char *fields;
    gint width;
    gint height;
    gboolean has_axes;
  } cases[] = {
      {"", "", "", 1280, 720, TRUE},
      {"mode=overview", "", "channels=6", 1280, 960, TRUE},
      {"", "width=800", "", 800, 450, TRUE},
      {"", "height=180", "", 320, 180, TRUE},
      {"axes=false", "width=333, height=77", "", 333, 77, FALSE},
      {"title=x", "width=16, height=16", "channels=16", 16, 16, FALSE},
  };
  g_autoptr (View) view =
      view_new (cases[__i__].properties, cases[__i__].video, cases[__i__].fields);
  view_push_level (view, 1, QUIET);
  g_autoptr (Picture) picture = view_finish (view);
  fail_unless_equals_int (picture->width, cases[__i__].width);
  fail_unless_equals_int (picture->height, cases[__i__].height);
  fail_unless_equals_int (picture->plot_width < picture->width, cases[__i__].has_axes);
  if (!cases[__i__].has_axes)
    fail_unless_equals_int (picture->panel_height * view->channels, picture->height);
}
GST_END_TEST;

void
add_axes_tests (TCase *tcase)
{
  tcase_add_loop_test (tcase, test_tone_lies_at_its_frequency, 0, G_N_ELEMENTS (tones));
  tcase_add_loop_test (tcase, test_band_fills_its_edges, 0, 4);
  tcase_add_test (tcase, test_every_bin_shows_where_many_share_a_row);
  tcase_add_loop_test (tcase, test_channels_stack_first_to_last, 0, 4);
  tcase_add_test (tcase, test_frequency_labels);
  tcase_add_test (tcase, test_time_and_level_labels);
  tcase_add_test (tcase, test_title_is_plain_text);
  tcase_add_test (tcase, test_long_title_stays_above_the_plot);
  tcase_add_loop_test (tcase, test_sizes, 0, 6);
}
