/* What cannot be drawn gets one clear error, and nothing that a pipeline can send does harm. */
#include "gst/lib/internal.h"
#include "tests/support/effort.h"
#include "tests/view/fixture.h"

static const struct {
  const char *properties;
  const char *video;
  const char *fields;
  const char *words;
} refusals[] = {
    {"", SMALL, "axis=mfcc, bins=13, log=ln", "mfcc=0"},
    {"mode=overview", SMALL, "average=0, framerate=0/1", "average=0"},
    {"", SMALL, "bins=2000000000", "bins"},
    {"", SMALL, "channels=0", "channels"},
    {"", SMALL, "rate=fast", "rate"},
    {"", SMALL, "last-frequency=9000.0", "last-frequency"},
    {"", SMALL, "output=phase", "output"},
    {"min-level=-20 max-level=-20", SMALL, "", "min-level=-20 must be below max-level=-20"},
    {"", "width=100, height=100", "channels=200", "200 to 8192 high"},
    {"", "format=I420", "", "videoconvert"},
    {"", "image/svg+xml", "", "SVG and PDF need mode=overview"},
    {"mode=spectrum percentiles=5,fifty", SMALL, "", "percentiles=\"5,fifty\""},
    {"mode=spectrum percentiles=101", SMALL, "", "from 0 to 100"},
    {"mode=spectrum percentiles=1,2,3,4,5,6,7,8,9,10", SMALL, "", "up to 9"},
    {"mode=spectrum", SMALL, "channels=4, bins=524289, fft-size=1048576", "Lower fft-size"},
    {"", "framerate=0/1", "", "frame rate above 0"},
};

GST_START_TEST (test_refusal_names_its_cause_once)
{
  g_autoptr (View) view = view_new (refusals[__i__].properties, refusals[__i__].video, NULL);
  fail_if (view_set_caps (view, refusals[__i__].fields));
  GstSegment segment;
  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_harness_push_event (view->harness, gst_event_new_segment (&segment));
  fail_unless_equals_int (
      gst_harness_push (view->harness, gst_buffer_new ()), GST_FLOW_NOT_NEGOTIATED);
  view_assert_message (view, GST_MESSAGE_ERROR, refusals[__i__].words);
  fail_if (view_pop_message (view, GST_MESSAGE_ERROR));
}
GST_END_TEST;

GST_START_TEST (test_bad_buffers)
{
  g_autoptr (View) view = view_new ("", SMALL, "");
  view_push (view, gst_buffer_new ());
  GstBuffer *cut = view_new_frames (view, 2, 1);
  gst_buffer_set_size (cut, 400);
  fail_unless_equals_int (gst_harness_push (view->harness, cut), GST_FLOW_ERROR);
  view_assert_message (view, GST_MESSAGE_ERROR, "400 bytes");

  GstBuffer *late = view_new_frames (view, 2, 1);
  GST_BUFFER_PTS (late) = G_MAXUINT64 - 5;
  fail_unless_equals_int (gst_harness_push (view->harness, late), GST_FLOW_ERROR);
  view_assert_message (view, GST_MESSAGE_ERROR, "timestamp");
}
GST_END_TEST;

GST_START_TEST (test_bad_segments)
{
  g_autoptr (View) view = view_new ("", SMALL, "");
  GstSegment segment;
  gst_segment_init (&segment, __i__ ? GST_FORMAT_BYTES : GST_FORMAT_TIME);
  segment.rate = __i__ ? 1 : -1;
  gst_harness_push_event (view->harness, gst_event_new_segment (&segment));
  view_assert_message (view, GST_MESSAGE_ERROR, "forwards, from a segment in time");
}
GST_END_TEST;

GST_START_TEST (test_overview_refuses_a_second_unit)
{
  g_autoptr (View) view = view_new ("mode=overview", SMALL, "");
  view_push_level (view, 10, 1);
  fail_if (view_set_caps (view, "scaling=density"));
  view_assert_message (view, GST_MESSAGE_ERROR, "scaling");
}
GST_END_TEST;

#define PICK(random, ...) pick (random, (const char *const[]){__VA_ARGS__, NULL})

static const char *
pick (GRand *random, const char *const *choices)
{
  return choices[g_rand_int_range (random, 0, g_strv_length ((char **) choices))];
}

static guint64
pick_time (GRand *random, guint64 usual)
{
  if (g_rand_int_range (random, 0, 8) > 0)
    return usual;
  const guint64 bits = (guint64) g_rand_int (random) << 32 | g_rand_int (random);
  return g_rand_boolean (random) ? bits >> g_rand_int_range (random, 0, 12) : bits >> 34;
}

static void
send_random_caps (View *view, GRand *random)
{
  g_autofree char *fields = g_strjoin (", ",
      PICK (random, "channels=1", "channels=2", "channels=7", "channels=256"),
      PICK (random, "bins=1", "bins=2", "bins=81", "bins=300"),
      PICK (random, "axis=linear", "axis=linear", "axis=mel", "axis=mel, mel-scale=kaldi",
          "axis=filterbank", "input=iq"),
      PICK (random, "output=power", "output=magnitude", "output=complex", "log=ln", "log=db"),
      PICK (random, "first-frequency=0.0", "first-frequency=1e-300", "first-frequency=7999.9999999",
          "last-frequency=1e-300", "first-frequency=8000.0", "first-frequency=300.0",
          "rate=2147483647, last-frequency=1e9", "rate=1, last-frequency=0.5, hop-size=16777216"),
      PICK (random, "average=1", "average=1", "average=3", "average=2147483647", "hop-size=1",
          "center-offset=-16777216", "center-offset=16777216", "fft-size=1048576", "bins=-1",
          "window-size=1", "average-time=(guint64)1", "average-time=(guint64)18000000000000000000"),
      NULL);
  view_set_caps (view, fields);
}

static void
send_random_buffer (View *view, GRand *random)
{
  static const float values[] = {0, 1, -1, 1e-42f, 3e38f, -3e38f, NAN, INFINITY, -INFINITY};
  if ((gint) view->bins < 0)
    return;
  const guint count = 2 * g_rand_int_range (random, 1, 4);
  GstBuffer *frames = view_new_frames (view, count + 1, g_rand_double (random));
  for (guint frame = 0; frame < count; frame++)
    view_set_value (view, frames, frame, 0, g_rand_int_range (random, 0, view->bins),
        values[g_rand_int_range (random, 0, G_N_ELEMENTS (values))]);
  /* At any alignment, and now and then of the wrong size. */
  gst_buffer_resize (frames, g_rand_int_range (random, 0, 4),
      count * view->channels * view->bins * sizeof (float) - !g_rand_int_range (random, 0, 10));
  GST_BUFFER_PTS (frames) = pick_time (random, GST_BUFFER_PTS (frames));
  GST_BUFFER_DURATION (frames) = pick_time (random, GST_CLOCK_TIME_NONE);
  if (!g_rand_int_range (random, 0, 8))
    GST_BUFFER_FLAG_SET (frames, GST_BUFFER_FLAG_DISCONT);
  if (!g_rand_int_range (random, 0, 4))
    spec_buffer_add_utc (frames, pick_time (random, 1700000000 * GST_SECOND));
  gst_harness_push (view->harness, frames);
}

static void
set_random_property (View *view, GRand *random)
{
  g_auto (GStrv) setting = g_strsplit (
      PICK (random, "frequency-scale=log", "frequency-scale=mel", "frequency-scale=linear",
          "axes=false", "axes=true", "title=<b>", "title=", "duration=10000000",
          "duration=31622400000000000", "min-level=1e300", "min-level=-inf", "max-level=1e-300",
          "min-level=0", "max-level=inf", "theme=light", "colormap=grey", "pooling=mean",
          "pooling=max", "font-size=1", "font-size=500", "font-size=0", "percentiles=0,100",
          "percentiles="),
      "=", 2);
  gst_util_set_object_arg (G_OBJECT (view->harness->element), setting[0], setting[1]);
}

static void
take_random_step (View *view, GRand *random)
{
  const GstClockTime now = view->frames_pushed * FRAME;
  switch (g_rand_int_range (random, 0, 12)) {
    case 0:
    case 1:
      send_random_caps (view, random);
      break;
    case 2:
      set_random_property (view, random);
      break;
    case 3:
      view_set_video (view,
          PICK (random, "width=16, height=[16, 256]", "width=260, height=[130, 300]",
              "width=17, height=300, framerate=1/86400", "width=64, framerate=60/1"));
      break;
    case 4:
      gst_harness_push_event (
          view->harness, gst_event_new_gap (pick_time (random, now), pick_time (random, FRAME)));
      break;
    case 5:
      if (g_rand_boolean (random))
        gst_harness_push_event (view->harness, gst_event_new_eos ());
      view_seek (view, pick_time (random, 0), GST_CLOCK_TIME_NONE, TRUE);
      break;
    case 6:
      gst_harness_push_upstream_event (
          view->harness, gst_event_new_qos (GST_QOS_TYPE_UNDERFLOW, 1, FRAME, now));
      break;
    default:
      send_random_buffer (view, random);
  }
}

/* A sink that has had enough, so that hours of made-up time take no hours. */
static GstPadProbeReturn
refuse_long_bursts (GstPad *pad, GstPadProbeInfo *info, gpointer harness)
{
  if (gst_harness_buffers_in_queue (harness) < 8)
    return GST_PAD_PROBE_OK;
  gst_buffer_unref (GST_PAD_PROBE_INFO_BUFFER (info));
  GST_PAD_PROBE_INFO_FLOW_RETURN (info) = GST_FLOW_EOS;
  return GST_PAD_PROBE_HANDLED;
}

/* The sanitizers judge the random steps; the picture at the end shows that no harm stays. */
GST_START_TEST (test_random_streams)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (__i__);
  static const char *const modes[] = {"mode=waterfall", "mode=overview", "mode=spectrum"};
  g_autoptr (View) view = view_new (modes[__i__ % 3], "width=260, height=256", "");
  gst_pad_add_probe (
      view->harness->sinkpad, GST_PAD_PROBE_TYPE_BUFFER, refuse_long_bursts, view->harness, NULL);
  for (guint step = 0; step < 150; step++) {
    take_random_step (view, random);
    while (gst_harness_buffers_in_queue (view->harness) > 0)
      gst_buffer_unref (gst_harness_pull (view->harness));
  }

  g_object_set (view->harness->element, "min-level", -60.0, "max-level", 0.0, "duration",
      GST_SECOND, "frequency-scale", 1, "font-size", 0, "pooling", 0, NULL);
  gst_util_set_object_arg (G_OBJECT (view->harness->element), "colormap", "gray");
  view_set_video (view, "width=200, height=100");
  view_seek (view, 0, GST_CLOCK_TIME_NONE, TRUE);
  fail_unless (view_set_caps (view, ""));
  view_push_tone (view, 10, 0, 20);
  g_autoptr (Picture) picture = view_finish (view);
  assert_near (picture->max_frequency, 8000, 0);
  if (__i__ % 3 < 2)
    assert_near (picture_find_loudest_row (picture, 0, picture->plot_width - 2),
        picture->panel_height / 4.0, 0.51);
}
GST_END_TEST;

void
add_faults_tests (TCase *tcase)
{
  const gint rounds = spec_test_is_thorough () ? 400 : 9;
  tcase_add_loop_test (tcase, test_refusal_names_its_cause_once, 0, G_N_ELEMENTS (refusals));
  tcase_add_test (tcase, test_bad_buffers);
  tcase_add_loop_test (tcase, test_bad_segments, 0, 2);
  tcase_add_test (tcase, test_overview_refuses_a_second_unit);
  tcase_add_loop_test (tcase, test_random_streams, 0, rounds);
}
