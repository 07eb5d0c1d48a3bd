/* spectrogramclip, on made-up frames whose numbers count up. */
#include <glib/gstdio.h>
#include <gst/check/check.h>
#include <math.h>

#include "engine/plan/half.h"
#include "gst/elements/elements.h"
#include "gst/lib/gpuspectrogram.h"
#include "gst/lib/internal.h"
#include "tests/lib/caps.h"
#include "tests/support/environment.h"
#include "tests/support/suite.h"

#define CHANNELS 2
#define BINS 3
#define FRAME_FLOATS (CHANNELS * BINS)
#define PERIOD (10 * GST_MSECOND)

static GstHarness *harness;
static GstBus *bus;

static void
stop (void)
{
  g_clear_pointer (&harness, gst_harness_teardown);
  if (bus)
    gst_bus_set_flushing (bus, TRUE);
  gst_clear_object (&bus);
}

static void
send_segment (void)
{
  GstSegment segment;
  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_harness_push_event (harness, gst_event_new_segment (&segment));
}

static void
send_caps (GstCaps *caps)
{
  gst_harness_push_event (harness, gst_event_new_caps (caps));
  gst_caps_unref (caps);
}

static void
start_with_caps (const char *properties, GstCaps *caps)
{
  stop ();
  g_autofree char *description = g_strconcat ("spectrogramclip ", properties, NULL);
  g_autoptr (GstElement) clip = gst_object_ref_sink (gst_parse_launch (description, NULL));
  bus = gst_bus_new ();
  gst_element_set_bus (clip, bus);
  harness = gst_harness_new_with_element (clip, "sink", "src");
  send_caps (caps);
  send_segment ();
}

static void
start (const char *properties, const char *caps_changes)
{
  start_with_caps (properties, spec_test_caps (caps_changes));
}

static GstBuffer *
make_frames (gsize from, gsize count)
{
  return spec_test_counting_buffer (from * FRAME_FLOATS, count * FRAME_FLOATS, from * PERIOD);
}

static void
push_frames (gsize from, gsize count)
{
  fail_unless_equals_int (gst_harness_push (harness, make_frames (from, count)), GST_FLOW_OK);
}

static float *
pull_values (gsize count, GstBuffer **clip)
{
  g_autoptr (GstBuffer) buffer = gst_harness_try_pull (harness);
  fail_unless (buffer);
  fail_unless_equals_uint64 (gst_buffer_get_size (buffer), count * sizeof (float));
  float *values = g_new (float, count);
  gst_buffer_extract (buffer, 0, values, count * sizeof (float));
  if (clip)
    *clip = g_steal_pointer (&buffer);
  return values;
}

/* Returns whether the clip starts a run. */
static gboolean
expect_clip (gsize from, gsize real_frames, gsize frames, gboolean bins_first)
{
  g_autoptr (GstBuffer) clip = NULL;
  g_autofree float *values = pull_values (frames * FRAME_FLOATS, &clip);
  fail_unless_equals_uint64 (GST_BUFFER_PTS (clip), from * PERIOD);
  fail_unless_equals_uint64 (GST_BUFFER_DURATION (clip), real_frames * PERIOD);
  fail_unless_equals_uint64 (GST_BUFFER_OFFSET_END (clip) - GST_BUFFER_OFFSET (clip), real_frames);
  for (gsize i = 0; i < frames * FRAME_FLOATS; i++) {
    const gsize channel = i / (frames * BINS);
    const gsize frame = bins_first ? i % frames : i / BINS % frames;
    const gsize bin = bins_first ? i / frames % BINS : i % BINS;
    const gsize number = (from + frame) * FRAME_FLOATS + channel * BINS + bin;
    g_assert_cmpfloat (values[i], ==, frame < real_frames ? number : 0);
  }
  return GST_BUFFER_IS_DISCONT (clip);
}

static void
expect_caps (const char *fields)
{
  g_autofree char *text =
      g_strconcat ("other/tensors, format=static, num_tensors=1, types=float32, ", fields, NULL);
  g_autoptr (GstCaps) expected = gst_caps_from_string (text);
  g_autoptr (GstCaps) actual = gst_pad_get_current_caps (harness->sinkpad);
  gst_check_caps_equal (actual, expected);
}

GST_START_TEST (any_length_step_and_buffering)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  for (guint trial = 0; trial < 400; trial++) {
    const gint frames = g_rand_int_range (random, 1, 40);
    const gint step = g_rand_int_range (random, 0, 50);
    const gint total = g_rand_int_range (random, 0, 120);
    const gboolean bins_first = g_rand_boolean (random);
    g_autofree char *properties = g_strdup_printf (
        "frames=%d step=%d layout=%s", frames, step, bins_first ? "bins-frames" : "frames-bins");
    start (properties, NULL);
    for (gint next = 0, count = 0; next < total; next += count) {
      count = g_rand_int_range (random, 0, total - next + 1) / g_rand_int_range (random, 1, 9);
      push_frames (next, count);
    }
    gst_harness_push_event (harness, gst_event_new_eos ());

    for (gint from = 0, covered = 0; from < total && covered < total;
         covered = from + frames, from += step ? step : frames)
      fail_unless_equals_int (
          expect_clip (from, MIN (frames, total - from), frames, bins_first), from == 0);
    fail_unless_equals_int (gst_harness_buffers_in_queue (harness), 0);
  }
}
GST_END_TEST

GST_START_TEST (caps_are_nnstreamers)
{
  start ("frames=50 step=40", NULL);
  expect_caps ("dimensions=(string)3:50:2, framerate=5/2");
  start ("frames=50 layout=bins-frames", NULL);
  expect_caps ("dimensions=(string)50:3:2, framerate=2/1");
}
GST_END_TEST

GST_START_TEST (complex_pairs_stay_together)
{
  static const float expected[] = {0, 1, 4, 5, 0, 0, 2, 3, 6, 7, 0, 0};
  start ("frames=3 layout=bins-frames", "output=complex, channels=1, bins=2");
  expect_caps ("dimensions=(string)2:3:2:1, framerate=100/3");
  gst_harness_push (harness, spec_test_counting_buffer (0, 8, 0));
  gst_harness_push_event (harness, gst_event_new_eos ());
  g_autofree float *values = pull_values (12, NULL);
  g_assert_cmpmem (values, sizeof expected, expected, sizeof expected);
}
GST_END_TEST

static void
expect_values (const float *expected, gsize count)
{
  gst_harness_push_event (harness, gst_event_new_eos ());
  g_autofree float *values = pull_values (count, NULL);
  for (gsize i = 0; i < count; i++)
    g_assert_cmpfloat_with_epsilon (values[i], expected[i], 1e-5);
}

GST_START_TEST (mean_from_a_file_and_std_from_a_number)
{
  static const char npy[] = "\x93NUMPY\1\0\x39\0"
                            "{'descr': '|i1', 'fortran_order': False, 'shape': (3,),}\n\1\3\7";
  g_autofree char *path = NULL;
  g_close (g_file_open_tmp ("mean-XXXXXX.npy", &path, NULL), NULL);
  fail_unless (g_file_set_contents (path, npy, sizeof npy - 1, NULL));
  g_autofree char *properties =
      g_strdup_printf ("frames=2 normalize=mean-std mean=%s std=0.5", path);

  start (properties, NULL);
  push_frames (0, 1);
  expect_values ((const float[]){-2, -4, -10, 0, 0, 0, 4, 2, -4, 0, 0, 0}, 12);

  start (properties, "bins=4");
  g_unlink (path);
  spec_test_expect_message (bus, GST_MESSAGE_ERROR, "mean has 3 numbers, but the spectra have 4");
}
GST_END_TEST

/* The floor makes the frame {100, 20, 20}, and the padding {20, 20, 20}. */
GST_START_TEST (mfcc_follows_normalize)
{
  static const float frame[] = {100, 0, -50};
  start ("frames=2 normalize=top-db mfcc=2 layout=bins-frames", "channels=1, log=db");
  expect_caps ("dimensions=(string)2:2:1, framerate=50/1");
  gst_harness_push (harness, gst_buffer_new_memdup (frame, sizeof frame));
  expect_values ((const float[]){140 / sqrtf (3), 60 / sqrtf (3), 80 / sqrtf (2), 0}, 4);
}
GST_END_TEST

GST_START_TEST (halves_give_halves)
{
  SpecHalf frames[2], expected[3];
  spec_halves_from_floats ((const float[]){2, -1}, 2, frames);
  spec_halves_from_floats ((const float[]){1.5f, 0.75f, -0.5f}, 3, expected);
  start ("frames=3 normalize=whisper", "format=F16LE, channels=1, bins=1, log=log10");
  expect_caps ("types=float16, dimensions=(string)1:3:1, framerate=100/3");
  gst_harness_push (harness, gst_buffer_new_memdup (frames, sizeof frames));
  gst_harness_push_event (harness, gst_event_new_eos ());
  g_autoptr (GstBuffer) clip = gst_harness_pull (harness);
  gst_check_buffer_data (clip, expected, sizeof expected);
}
GST_END_TEST

/* Of 13 frames in three buffers, the first 7 hold audio. */
GST_START_TEST (each_clip_counts_its_audio_frames)
{
  static const gint64 expected[] = {5, 4, 1, 0};
  start ("frames=5 step=3", NULL);
  push_frames (0, 4);
  for (gsize from = 4; from <= 10; from += 6) {
    GstBuffer *buffer = make_frames (from, from == 4 ? 6 : 3);
    spec_buffer_add_audio_frames (buffer, from == 4 ? 3 : 0);
    gst_harness_push (harness, buffer);
  }
  gst_harness_push_event (harness, gst_event_new_eos ());
  for (guint i = 0; i < G_N_ELEMENTS (expected); i++) {
    g_autoptr (GstBuffer) clip = gst_harness_pull (harness);
    fail_unless_equals_int64 (gpu_spectrogram_buffer_get_audio_frames (clip), expected[i]);
  }
}
GST_END_TEST

static const struct {
  const char *properties, *caps, *words;
} model_refusals[] = {
    {"normalize=mean-std", NULL, "needs mean or std"},
    {"mean=1", NULL, "Set normalize=mean-std"},
    {"normalize=mean-std std=0", NULL, "above 0"},
    {"normalize=mean-std mean=nan", NULL, "must be finite"},
    {"normalize=mean-std mean=1,5", NULL, "mean=1,5 is neither a number nor"},
    {"mfcc=2", "log=none", "needs log bands"},
    {"mfcc=4", "log=db", "but the spectra have 3"},
};

GST_START_TEST (bad_statistics_and_mfcc_are_refused)
{
  g_autofree char *description =
      g_strconcat ("spectrogramclip ", model_refusals[__i__].properties, NULL);
  g_autoptr (GstElement) clip = gst_object_ref_sink (gst_parse_launch (description, NULL));
  if (model_refusals[__i__].caps) {
    start (model_refusals[__i__].properties, model_refusals[__i__].caps);
  } else {
    bus = gst_bus_new ();
    gst_element_set_bus (clip, bus);
    fail_if (gst_element_set_state (clip, GST_STATE_PAUSED));
    gst_element_set_state (clip, GST_STATE_NULL);
  }
  spec_test_expect_message (bus, GST_MESSAGE_ERROR, model_refusals[__i__].words);
}
GST_END_TEST

GST_START_TEST (normalizations)
{
  /* Three frames of one band, and one of padding. */
  static const struct {
    const char *normalize, *log;
    float in[3], out[4];
  } rows[] = {
      {"whisper", "log10", {2, -1, -9}, {1.5f, 0.75f, -0.5f, -0.5f}},
      {"whisper", "log10", {-4, -5, -9}, {0, -0.25f, -1.25f, -1.5f}},
      {"whisper", "log10", {2, NAN, INFINITY}, {1.5f, NAN, INFINITY, -0.5f}},
      {"ast", "ln", {-4.2677393f, 4.8702555f, NAN}, {0, 1, NAN, 0.4670324f}},
      {"per-band", "ln", {1, 3, 5}, {-0.999995f, 0, 0.999995f, 0}},
      {"per-band", "ln", {7, 7, 7}, {0, 0, 0, 0}},
      {"top-db", "db", {-10, -95, -50}, {-10, -90, -50, -90}},
  };
  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    g_autofree char *properties = g_strconcat ("frames=4 normalize=", rows[i].normalize, NULL);
    g_autofree char *changes = g_strconcat ("channels=1, bins=1, log=", rows[i].log, NULL);
    start (properties, changes);
    gst_harness_push (harness, gst_buffer_new_memdup (rows[i].in, sizeof rows[i].in));
    gst_harness_push_event (harness, gst_event_new_eos ());
    g_autofree float *out = pull_values (4, NULL);
    for (guint k = 0; k < 4; k++)
      fail_unless (out[k] == rows[i].out[k] || fabsf (out[k] - rows[i].out[k]) < 1e-6f ||
              (isnan (out[k]) && isnan (rows[i].out[k])),
          "row %u, frame %u is %.8g", i, k, out[k]);
    fail_if (gst_bus_pop_filtered (bus, GST_MESSAGE_WARNING));
  }
  start ("frames=4 normalize=whisper", "log=db");
  spec_test_expect_message (bus, GST_MESSAGE_WARNING, "log=log10");
}
GST_END_TEST

GST_START_TEST (no_clip_spans_two_runs)
{
  start ("frames=4", NULL);
  push_frames (0, 1);
  GstBuffer *fresh = make_frames (10, 2);
  GST_BUFFER_FLAG_SET (fresh, GST_BUFFER_FLAG_DISCONT);
  gst_harness_push (harness, fresh);
  fail_unless (expect_clip (0, 1, 4, FALSE));

  gst_harness_push_event (harness, gst_event_new_gap (12 * PERIOD, PERIOD));
  fail_unless (expect_clip (10, 2, 4, FALSE));

  push_frames (20, 3);
  send_segment ();
  fail_unless (expect_clip (20, 3, 4, FALSE));

  push_frames (30, 1);
  gst_harness_push_event (harness, gst_event_new_gap (31 * PERIOD, 0));
  push_frames (31, 1);
  send_caps (spec_test_caps ("bins=5"));
  fail_unless (expect_clip (30, 2, 4, FALSE));
  expect_caps ("dimensions=(string)5:4:2, framerate=25/1");
}
GST_END_TEST

static guint
count_gaps (void)
{
  guint gaps = 0;
  for (GstEvent *event; (event = gst_harness_try_pull_event (harness)); gst_event_unref (event))
    gaps += GST_EVENT_TYPE (event) == GST_EVENT_GAP;
  return gaps;
}

GST_START_TEST (a_gap_prerolls_and_a_flush_drops)
{
  start ("frames=4", NULL);
  push_frames (0, 1);
  fail_unless_equals_int (count_gaps (), 1);
  push_frames (1, 1);
  fail_unless_equals_int (count_gaps (), 0);

  /* As at a pause. */
  gst_harness_push_event (harness, gst_event_new_gap (2 * PERIOD, 0));
  g_autoptr (GstEvent) gap = gst_harness_pull_event (harness);
  GstClockTime time = GST_CLOCK_TIME_NONE;
  gst_event_parse_gap (gap, &time, NULL);
  fail_unless_equals_uint64 (time, 0);

  gst_harness_push_event (harness, gst_event_new_flush_start ());
  gst_harness_push_event (harness, gst_event_new_flush_stop (TRUE));
  send_segment ();
  push_frames (50, 1);
  fail_unless_equals_int (count_gaps (), 1);
  push_frames (51, 3);
  fail_unless (expect_clip (50, 4, 4, FALSE));
}
GST_END_TEST

GST_START_TEST (a_whole_run_up_to_the_limit)
{
  start ("memory-limit=250", NULL);
  push_frames (0, 7);
  push_frames (7, 3);
  send_segment ();
  expect_clip (0, 10, 10, FALSE);
  expect_caps ("dimensions=(string)3:10:2, framerate=0/1");

  fail_unless_equals_int (gst_harness_push (harness, make_frames (0, 11)), GST_FLOW_ERROR);
  spec_test_expect_message (bus, GST_MESSAGE_ERROR, "10 frames that fit memory-limit=250");
  gst_harness_push_event (harness, gst_event_new_eos ());
  fail_unless_equals_int (gst_harness_buffers_in_queue (harness), 0);
}
GST_END_TEST

GST_START_TEST (latency_is_one_clip)
{
  start ("frames=300", NULL);
  g_autoptr (GstMessage) message = gst_bus_pop_filtered (bus, GST_MESSAGE_LATENCY);
  fail_unless (message);
  gst_harness_set_upstream_latency (harness, GST_MSECOND);
  fail_unless_equals_uint64 (gst_harness_query_latency (harness), 300 * PERIOD + GST_MSECOND);
}
GST_END_TEST

GST_START_TEST (each_refusal_is_one_error)
{
  static const char *const rows[][3] = {
      {"frames=2147483647", NULL, "memory-limit=51539607528"},
      {"normalize=ast", "output=complex", "normalize=ast"},
      {"frames=1", "bins=0", "bins="},
      {"frames=1", "bins=5", "24 bytes"},
  };
  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    start (rows[i][0], rows[i][1]);
    fail_if (gst_harness_push (harness, make_frames (0, 1)) == GST_FLOW_OK);
    spec_test_expect_message (bus, GST_MESSAGE_ERROR, rows[i][2]);
    fail_if (gst_bus_pop_filtered (bus, GST_MESSAGE_ERROR));
  }
}
GST_END_TEST

GST_START_TEST (step_without_frames_fails_the_state_change)
{
  start ("", NULL);
  gst_element_set_state (harness->element, GST_STATE_READY);
  g_object_set (harness->element, "step", 5, NULL);
  assert_equals_int (
      gst_element_set_state (harness->element, GST_STATE_PAUSED), GST_STATE_CHANGE_FAILURE);
  spec_test_expect_message (bus, GST_MESSAGE_ERROR, "step=5");
}
GST_END_TEST

GST_START_TEST (made_up_input_works_or_is_an_error)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (2);
  for (guint trial = 0; trial < spec_test_rounds (1000); trial++) {
    g_autofree char *properties = g_strdup_printf ("frames=%u normalize=%u", trial % 3, trial % 5);
    start_with_caps (properties, spec_test_made_up_caps (random));
    const GstFlowReturn flow = gst_harness_push (harness,
        spec_test_counting_buffer (0, 3 * g_rand_int_range (random, 0, 9), -(guint64) (trial % 4)));
    gst_harness_push_event (harness, gst_event_new_eos ());
    g_autoptr (GstMessage) error = gst_bus_pop_filtered (bus, GST_MESSAGE_ERROR);
    fail_unless ((flow == GST_FLOW_OK) == !error, "trial %u", trial);
  }
}
GST_END_TEST

static Suite *
clip_suite (void)
{
  Suite *suite = suite_create ("spectrogramclip");
  TCase *cases = tcase_create ("clips");
  spec_elements_register (NULL);
  suite_add_tcase (suite, cases);
  tcase_add_checked_fixture (cases, NULL, stop);
  tcase_add_test (cases, any_length_step_and_buffering);
  tcase_add_test (cases, caps_are_nnstreamers);
  tcase_add_test (cases, complex_pairs_stay_together);
  tcase_add_test (cases, normalizations);
  tcase_add_test (cases, mean_from_a_file_and_std_from_a_number);
  tcase_add_test (cases, mfcc_follows_normalize);
  tcase_add_test (cases, halves_give_halves);
  tcase_add_test (cases, each_clip_counts_its_audio_frames);
  tcase_add_loop_test (
      cases, bad_statistics_and_mfcc_are_refused, 0, G_N_ELEMENTS (model_refusals));
  tcase_add_test (cases, no_clip_spans_two_runs);
  tcase_add_test (cases, a_gap_prerolls_and_a_flush_drops);
  tcase_add_test (cases, a_whole_run_up_to_the_limit);
  tcase_add_test (cases, latency_is_one_clip);
  tcase_add_test (cases, each_refusal_is_one_error);
  tcase_add_test (cases, step_without_frames_fails_the_state_change);
  tcase_add_test (cases, made_up_input_works_or_is_an_error);
  return suite;
}

SPEC_CHECK_MAIN (clip)
