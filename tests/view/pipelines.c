/* Whole pipelines, from audio through gpuspectrogram. */
#include <gst/app/app.h>

#include "tests/view/fixture.h"

#define RATE 16000
#define AUDIO "audio/x-raw,format=F32LE,layout=interleaved,rate=16000,channels=1"
#define PATIENCE (60 * GST_SECOND)

static GstElement *
play (const char *description)
{
  g_autoptr (GError) error = NULL;
  GstElement *pipeline = gst_object_ref_sink (gst_parse_launch (description, &error));
  fail_if (error, "%s", error ? error->message : "");
  fail_if (gst_element_set_state (pipeline, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE);
  return pipeline;
}

static void
finish (GstElement *pipeline)
{
  g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);
  g_autoptr (GstMessage) message =
      gst_bus_timed_pop_filtered (bus, PATIENCE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  fail_unless (message && GST_MESSAGE_TYPE (message) == GST_MESSAGE_EOS);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  gst_object_unref (pipeline);
}

/* Frees the pipeline. Returns its first warning, or NULL if it ends without one. */
static char *
wait_for_warning (GstElement *pipeline)
{
  g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);
  g_autoptr (GstMessage) message = gst_bus_timed_pop_filtered (
      bus, PATIENCE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR | GST_MESSAGE_WARNING);
  fail_unless (message && GST_MESSAGE_TYPE (message) != GST_MESSAGE_ERROR);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  gst_object_unref (pipeline);
  g_autoptr (GError) warning = NULL;
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_WARNING)
    gst_message_parse_warning (message, &warning, NULL);
  return warning ? g_strdup (warning->message) : NULL;
}

/* Three seconds of a 2 kHz tone at -40 dBFS, with a click at 1.5 s. */
static void
push_signal (GstElement *pipeline)
{
  float *samples = g_new (float, 3 * RATE);
  for (guint i = 0; i < 3 * RATE; i++)
    samples[i] = 0.01 * sin (2 * G_PI * 2000 * i / RATE) + (i == 3 * RATE / 2);
  g_autoptr (GstElement) source = gst_bin_get_by_name (GST_BIN (pipeline), "source");
  gst_app_src_push_buffer (
      GST_APP_SRC (source), gst_buffer_new_wrapped (samples, 3 * RATE * sizeof *samples));
  gst_app_src_end_of_stream (GST_APP_SRC (source));
}

static Picture *
pull_last_picture (GstElement *pipeline)
{
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  g_autoptr (GstElement) view = gst_bin_get_by_name (GST_BIN (pipeline), "view");
  g_autoptr (GstSample) last = NULL;
  for (GstSample *next; (next = gst_app_sink_try_pull_sample (GST_APP_SINK (sink), PATIENCE));) {
    g_clear_pointer (&last, gst_sample_unref);
    last = next;
  }
  fail_unless (last);
  return picture_new (
      view, gst_buffer_ref (gst_sample_get_buffer (last)), gst_sample_get_caps (last));
}

static const struct {
  const char *analysis;
  const char *view;
  gdouble tone_db; /* NaN where it has no simple value */
  gdouble row_tolerance;
} cases[] = {
    {"scaling=full-scale", "mode=overview", -40, 0.75},
    {"scaling=full-scale padding=reflect output=magnitude log=ln", "duration=2000000000", -40,
        0.75},
    /* The amplitude times a quarter of the size. */
    {"output=complex hop-size=100", "mode=overview", 8.165, 0.75},
    {"scaling=full-scale min-frequency=1000 max-frequency=7000 hop-size=32 average=3 "
     "average-mode=max",
        "mode=overview", -40, 0.75},
    {"preset=whisper", "mode=overview frequency-scale=linear", NAN, 2},
    {"preset=kaldi mel-bands=80 padding=kaldi", "frequency-scale=linear", NAN, 2},
};

GST_START_TEST (test_tone_and_click_land_where_the_axes_say)
{
  g_autofree char *description = g_strdup_printf (
      "appsrc name=source caps=" AUDIO " ! gpuspectrogram backend=cpu %s ! "
      "spectrogramview name=view colormap=gray %s ! video/x-raw," SMALL ",framerate=5/1 ! "
      "appsink name=sink sync=false",
      cases[__i__].analysis, cases[__i__].view);
  GstElement *pipeline = play (description);
  push_signal (pipeline);
  g_autoptr (Picture) p = pull_last_picture (pipeline);
  finish (pipeline);

  const gdouble rows_per_hz = p->panel_height / (p->max_frequency - p->min_frequency);
  const gint column = picture_find_column (p, 2.5);
  const gdouble row = picture_find_loudest_row (p, 0, column);
  assert_near (row, (2000 - p->min_frequency) * rows_per_hz, cases[__i__].row_tolerance);
  if (!isnan (cases[__i__].tone_db))
    assert_near (picture_get_level (p, 0, column, row), cases[__i__].tone_db, 0.25);
  /* The loudest frame is the one whose centre is nearest: within half a hop. */
  assert_near (picture_find_loudest_column (p, 0, (6000 - p->min_frequency) * rows_per_hz),
      picture_find_column (p, 1.5), 0.75 + picture_find_column (p, p->start_time + 0.005));
}
GST_END_TEST;

/* The other branch's queue fills long before the picture comes, and pngenc holds GAP events back.
 */
GST_START_TEST (test_pictures_work_beside_another_branch)
{
  static const char *const branches[] = {"mode=overview ! video/x-raw,width=64 ! fakesink",
      "mode=overview ! video/x-raw,width=64 ! videoconvert ! pngenc ! fakesink async=false",
      "mode=spectrum ! video/x-raw,width=64 ! ( videoconvert ! jpegenc ) ! fakesink async=false",
      "mode=waterfall ! video/x-raw,width=64 ! videoconvert ! jpegenc ! avimux ! fakesink",
      "mode=overview ! image/svg+xml,width=64 ! fakesink"};
  g_autofree char *description =
      g_strconcat ("audiotestsrc num-buffers=200 ! tee name=t ! queue ! fakesink "
                   "t. ! queue ! gpuspectrogram backend=cpu ! spectrogramview ",
          branches[__i__], NULL);
  g_autofree char *warning = wait_for_warning (play (description));
  fail_if (warning, "%s", warning);
}
GST_END_TEST;

GST_START_TEST (test_sink_that_stalls_the_start_is_named)
{
  g_autofree char *warning = wait_for_warning (
      play ("audiotestsrc ! tee name=t ! queue ! ( fakesink ) t. ! queue ! "
            "gpuspectrogram backend=cpu ! spectrogramview mode=overview ! video/x-raw,width=64 ! "
            "( videoconvert ! pngenc ) ! fakesink name=picture"));
  fail_unless (warning && strstr (warning, "Set async=false on picture,"));

  fail_if (wait_for_warning (
      play ("audiotestsrc num-buffers=2 ! gpuspectrogram backend=cpu ! "
            "spectrogramview mode=overview ! video/x-raw,width=64 ! videoconvert ! pngenc ! "
            "fakesink")));
}
GST_END_TEST;

GST_START_TEST (test_sink_is_left_alone)
{
  GstElement *pipeline =
      play ("audiotestsrc num-buffers=2 ! tee name=t ! queue ! fakesink t. ! queue ! "
            "gpuspectrogram backend=cpu ! "
            "spectrogramview mode=overview ! video/x-raw,width=64 ! "
            "videoconvert ! pngenc ! fakesink name=sink");
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  gboolean async = FALSE;
  g_object_get (sink, "async", &async, NULL);
  fail_unless (async);
  finish (pipeline);
}
GST_END_TEST;

/* Each analysis of the three seconds leaves some time under no window. */
GST_START_TEST (test_time_under_no_window_is_a_gap)
{
  static const struct {
    const char *analysis;
    gdouble end;
    gdouble gaps[2];
    gdouble drawn[2];
  } analyses[] = {
      {"fft-size=16000 window-size=256 hop-size=64", 3, {0.48, 2.52}, {0.5, 2.5}},
      {"fft-size=16000 window-size=8000 hop-size=1000", 3, {0.24, 2.76}, {0.26, 2.74}},
      {"fft-size=1600 hop-size=8000", 2.8, {0.11, 0.99}, {0.09, 1.01}},
  };
  g_autofree char *description = g_strdup_printf (
      "appsrc name=source caps=" AUDIO " ! gpuspectrogram backend=cpu %s ! spectrogramview "
      "name=view colormap=gray mode=overview ! video/x-raw," SMALL
      " ! appsink name=sink sync=false",
      analyses[__i__].analysis);
  GstElement *pipeline = play (description);
  push_signal (pipeline);
  g_autoptr (Picture) p = pull_last_picture (pipeline);
  finish (pipeline);
  assert_near (p->start_time, 0, 1e-6);
  assert_near (p->end_time, analyses[__i__].end, 1e-6);
  for (guint i = 0; i < 2; i++) {
    fail_if (picture_has_data (p, 0, picture_find_column (p, analyses[__i__].gaps[i]), 5));
    fail_unless (picture_has_data (p, 0, picture_find_column (p, analyses[__i__].drawn[i]), 5));
  }
}
GST_END_TEST;

void
add_pipelines_tests (TCase *tcase)
{
  tcase_add_loop_test (tcase, test_tone_and_click_land_where_the_axes_say, 0, G_N_ELEMENTS (cases));
  tcase_add_loop_test (tcase, test_pictures_work_beside_another_branch, 0, 5);
  tcase_add_test (tcase, test_sink_is_left_alone);
  tcase_add_test (tcase, test_sink_that_stalls_the_start_is_named);
  tcase_add_loop_test (tcase, test_time_under_no_window_is_a_gap, 0, 3);
}
