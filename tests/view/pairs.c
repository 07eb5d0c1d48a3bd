/* Coherence and cross-spectra, whose panels are pairs of channels. */
#include "gst/lib/internal.h"
#include "tests/view/fixture.h"

#define COHERENCE "output=coherence, "
#define OVERVIEW "colormap=gray mode=overview "
#define SVG "image/svg+xml, width=1280"
#define SHADE (1.0 / 256)

static const char *const modes[] = {OVERVIEW, "colormap=gray duration=1000000000"};

GST_START_TEST (test_coherence_is_linear_and_silence_is_no_data)
{
  g_autoptr (View) view = view_new (modes[__i__], SMALL, COHERENCE "channels=3");
  GstBuffer *frames = view_new_frames (view, 100, 0.25f);
  for (guint i = 0; i < 100 * BINS; i++) {
    view_set_value (view, frames, i / BINS, 1, i % BINS, i % BINS < BINS / 2 ? 0 : 1);
    view_set_value (view, frames, i / BINS, 2, i % BINS, NAN);
  }
  view_push (view, frames);
  g_autoptr (Picture) picture = view_finish (view);
  fail_unless (picture->min_level == 0 && picture->max_level == 1 && !*picture->unit);
  assert_near (picture_get_level (picture, 0, 200, 20), 0.25, SHADE);
  fail_unless_equals_int (picture_get_gray (picture, 1, 200, 2), 0);
  fail_unless_equals_int (picture_get_gray (picture, 1, 200, picture->panel_height - 2), 255);
  fail_if (picture_has_data (picture, 2, 200, 20));
}
GST_END_TEST;

/* Every other value is 0.2, one in four is 0.8, and one in four is not known. */
GST_START_TEST (test_a_pixel_shows_the_mean_coherence)
{
  g_autofree char *properties = g_strconcat (modes[__i__ / 2], " axes=false", NULL);
  g_autoptr (View) view = view_new (properties, "width=16, height=16",
      COHERENCE "bins=64, fft-size=126, rate=1600000, last-frequency=800000.0");
  const gboolean along_time = __i__ % 2;
  static const float values[] = {0.2f, 0.8f, 0.2f, NAN};
  g_autofree float *all = g_new (float, 10000 * 64);
  for (guint i = 0; i < 10000 * 64; i++)
    all[i] = values[(along_time ? i / 64 : i) % 4];
  view_push (view, gst_buffer_new_memdup (all, 10000 * 64 * sizeof *all));
  g_autoptr (Picture) picture = view_finish (view);
  assert_near (picture_get_level (picture, 0, 8, 8), 0.4, 2 * SHADE);
}
GST_END_TEST;

GST_START_TEST (test_the_ends_of_the_scale_count_in_coherence)
{
  g_autoptr (View) view = view_new (OVERVIEW "min-level=0.9", SMALL, COHERENCE "channels=1");
  view_push_level (view, 10, 0.97f);
  g_autoptr (Picture) picture = view_finish (view);
  fail_unless (picture->min_level == 0.9 && picture->max_level == 1);
  assert_near (picture_get_level (picture, 0, 200, 20), 0.97, 0.001);

  g_autoptr (View) in_db = view_new (GRAY, SMALL, NULL);
  fail_if (view_set_caps (in_db, COHERENCE "channels=1"));
  view_assert_message (in_db, GST_MESSAGE_ERROR, "min-level=-60 does not suit coherence");
}
GST_END_TEST;

GST_START_TEST (test_statistics_of_coherence)
{
  g_autoptr (View) view = view_new ("mode=spectrum axes=false percentiles=25,50",
      "image/svg+xml, width=800, height=1000", COHERENCE "channels=1");
  for (guint i = 0; i < 400; i++)
    view_push_level (view, 1, powf ((float) (i * 7 % 400 + 1) / 400, 2));
  view_push_level (view, 50, NAN);

  /* The mean, the maximum, which lies on the frame, and the two percentiles. */
  static const gdouble lines[] = {0.3346, 1, 0.25, 0.0625};
  g_autoptr (GString) svg = view_finish_document (view);
  for (guint i = 0; i < G_N_ELEMENTS (lines); i++)
    assert_near (1 - read_svg_line (svg, i, 400) / 1000, lines[i], 0.003);
}
GST_END_TEST;

/* The square of the second magnitude is too small for a float. */
GST_START_TEST (test_a_cross_spectrum_shows_its_magnitude_as_a_power)
{
  g_autoptr (View) view = view_new (__i__ ? OVERVIEW "pooling=mean" : OVERVIEW, SMALL,
      "output=cross, scaling=density, channels=3");
  g_object_set (view->harness->element, "min-level", -256.0, "max-level", 0.0, NULL);
  static const float parts[3][2] = {{1e-3f, 0}, {-6e-25f, 8e-25f}, {0, -1e-9f}};
  g_autofree float *values = g_new (float, 4000 * 3 * BINS * 2);
  for (guint i = 0; i < 4000 * 3 * BINS * 2; i++)
    values[i] = parts[i / (2 * BINS) % 3][i % 2];
  view_push (view, gst_buffer_new_memdup (values, 4000 * 3 * BINS * 2 * sizeof *values));
  g_autoptr (Picture) picture = view_finish (view);
  fail_unless_equals_string (picture->unit, "dB/Hz");
  static const gdouble levels[] = {-30, -240, -90};
  for (guint pair = 0; pair < 3; pair++)
    assert_near (picture_get_level (picture, pair, 450, 20), levels[pair], 0.6);
}
GST_END_TEST;

static const struct {
  const char *mode;
  const char *fields;
  const char *texts[4];
} names[] = {
    {OVERVIEW, COHERENCE "channels=1", {"Channels 1&2", "Coherence", "0.0", "1.0"}},
    {"mode=spectrum", COHERENCE "channels=3", {"Channels 1&3", "Channels 2&3", "Coherence", "0.4"}},
    {OVERVIEW, COHERENCE "channels=3, reference-channel=1",
        {"Channels 2&1", "Channels 2&2", "Channels 2&3", "Coherence"}},
    {OVERVIEW, "output=cross, scaling=full-scale, channels=36",
        {"1&1", "2&8", "8&8", "Cross-spectrum (dBFS)"}},
};

GST_START_TEST (test_panels_and_the_scale_are_named)
{
  g_autoptr (View) view = view_new (names[__i__].mode, SVG, names[__i__].fields);
  view_push_level (view, 2, 0.5f);
  g_autoptr (GString) svg = view_finish_document (view);
  for (guint i = 0; i < G_N_ELEMENTS (names->texts); i++)
    assert_svg_text (svg, names[__i__].texts[i]);
  fail_if (view_pop_message (view, GST_MESSAGE_WARNING));
}
GST_END_TEST;

GST_START_TEST (test_too_many_pairs_name_the_remedy)
{
  g_autoptr (View) crowded = view_new (OVERVIEW, SMALL, COHERENCE "channels=120");
  view_assert_message (
      crowded, GST_MESSAGE_WARNING, "120 pairs of channels. Set reference-channel");

  g_autoptr (View) low = view_new (OVERVIEW, SMALL, NULL);
  fail_if (view_set_caps (low, COHERENCE "channels=2016"));
  view_assert_message (low, GST_MESSAGE_ERROR, "2016 pairs of channels. Set reference-channel");

  g_autoptr (View) any_size = view_new ("", "", NULL);
  fail_if (view_set_caps (any_size, "output=cross, channels=32896"));
  view_assert_message (any_size, GST_MESSAGE_ERROR, "32896 pairs of channels");
}
GST_END_TEST;

GST_START_TEST (test_one_picture_keeps_its_pairs)
{
  static const char *const changes[] = {
      "channels=3", COHERENCE "channels=6", COHERENCE "channels=3, reference-channel=0"};
  g_autoptr (View) view =
      view_new (__i__ % 2 ? OVERVIEW : "mode=spectrum", SVG, COHERENCE "channels=3");
  view_push_level (view, 2, 0.5f);
  fail_if (view_set_caps (view, changes[__i__ / 2]));
  view_assert_message (view, GST_MESSAGE_ERROR, "changed in the middle");
}
GST_END_TEST;

/* The second row holds one frame, whose coherence is 1 whatever the audio. */
GST_START_TEST (test_an_average_that_is_cut_short_is_left_out)
{
  g_autoptr (View) view = view_new ("mode=spectrum axes=false percentiles=\"\"",
      "image/svg+xml, width=800, height=1000",
      __i__ ? COHERENCE "average-time=(guint64)320000000" : COHERENCE "average=32");
  static const guint frames[] = {32, 1, 8};
  static const float coherences[] = {0.1f, 1, 0.3f};
  for (guint row = 0; row < 3; row++) {
    GstBuffer *buffer = view_new_frames (view, 1, coherences[row]);
    GST_BUFFER_PTS (buffer) = row * 32 * FRAME;
    GST_BUFFER_DURATION (buffer) = (__i__ ? 32 : frames[row]) * FRAME;
    if (__i__)
      spec_buffer_add_audio_time (buffer, frames[row] * FRAME);
    view_push (view, buffer);
  }
  g_autoptr (GString) svg = view_finish_document (view);
  assert_near (1 - read_svg_line (svg, 0, 400) / 1000, 0.2, 0.001);
  assert_near (1 - read_svg_line (svg, 1, 400) / 1000, 0.3, 0.001);
}
GST_END_TEST;

void
add_pairs_tests (TCase *tcase)
{
  tcase_add_loop_test (tcase, test_coherence_is_linear_and_silence_is_no_data, 0, 2);
  tcase_add_loop_test (tcase, test_a_pixel_shows_the_mean_coherence, 0, 4);
  tcase_add_test (tcase, test_the_ends_of_the_scale_count_in_coherence);
  tcase_add_test (tcase, test_statistics_of_coherence);
  tcase_add_loop_test (tcase, test_a_cross_spectrum_shows_its_magnitude_as_a_power, 0, 2);
  tcase_add_loop_test (tcase, test_panels_and_the_scale_are_named, 0, G_N_ELEMENTS (names));
  tcase_add_test (tcase, test_too_many_pairs_name_the_remedy);
  tcase_add_loop_test (tcase, test_one_picture_keeps_its_pairs, 0, 6);
  tcase_add_loop_test (tcase, test_an_average_that_is_cut_short_is_left_out, 0, 2);
}
