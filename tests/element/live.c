/* Where the input's UTC comes from, and input that stops. tests/pipelines/test_live.py has a real
 * sound server. */
#include "gst/elements/spectrogram/silence.h"
#include "gst/elements/spectrogram/utc.h"
#include "gst/lib/gpuspectrogram.h"
#include "tests/element/cases.h"

#define MS ((gint64) GST_MSECOND)
#define SECOND ((gint64) GST_SECOND)
#define NOON (1714564800 * SECOND)
#define SAMPLES_A_MS 16

#define FRAMING "fft-size=128 hop-size=64 "
#define ROW (100 * MS)
#define ROWS FRAMING "average-time=100000000"

static gint64
get_utc_now (void)
{
  return g_get_real_time () * 1000;
}

static SpecRig *
new_live_rig (const char *properties)
{
  SpecRig *rig = spec_rig_new (properties, NULL);
  gst_harness_set_live (rig->harness, TRUE);
  spec_rig_set_input (rig, &SPEC_RIG_MONO);
  return rig;
}

static GstBuffer *
new_audio (const SpecRig *rig, GstClockTime pts, gint ms)
{
  const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (ms * SAMPLES_A_MS, 0.5, 1), pts);
  return spec_run_buffer (&run, 0, run.signal.length);
}

static GstBuffer *
add_reference (GstBuffer *buffer, const char *name, GstClockTime time)
{
  g_autoptr (GstCaps) reference = gst_caps_from_string (name);
  gst_buffer_add_reference_timestamp_meta (buffer, reference, time, GST_CLOCK_TIME_NONE);
  return buffer;
}

static gint64
pull_utc (SpecRig *rig)
{
  g_autoptr (GstBuffer) buffer = spec_rig_pull (rig);
  return (gint64) gpu_spectrogram_buffer_get_utc (buffer);
}

static void
assert_between (gint64 time, gint64 earliest, gint64 latest)
{
  g_assert_cmpint (time, >=, earliest - 2 * MS);
  g_assert_cmpint (time, <=, latest + 2 * MS);
}

static const struct {
  const char *name;
  gint64 time;
  gboolean counts;
} references[] = {
    {"timestamp/x-unix", NOON, TRUE},
    {"timestamp/x-ntp, host=camera", NOON + 2208988800 * SECOND, TRUE},
    {"timestamp/x-ptp, version=IEEE1588-2008, domain=0", NOON + 37 * SECOND, TRUE},
    /* These senders count from when they were switched on. */
    {"timestamp/x-ntp", 3600 * SECOND * 24 * 365 * 30, FALSE},
    {"timestamp/x-ntp", (2208988800 + 3600) * SECOND, FALSE},
    {"timestamp/x-ptp", 3600 * SECOND, FALSE},
    {"timestamp/x-decklink-stream", NOON, FALSE},
};

GST_START_TEST (test_a_reference_comes_before_the_system_clock)
{
  g_autoptr (SpecRig) rig = new_live_rig (FRAMING);
  const gint64 before = get_utc_now ();
  spec_rig_push (
      rig, add_reference (new_audio (rig, 0, 8), references[__i__].name, references[__i__].time));
  if (!references[__i__].counts) {
    const gint64 utc = pull_utc (rig);
    assert_between (utc, before, get_utc_now ());
    return;
  }
  assert_equals_int64 (pull_utc (rig), NOON);
  spec_rig_push (rig, new_audio (rig, 8 * MS, 4));
  assert_equals_int64 (pull_utc (rig), NOON + 4 * MS);
}
GST_END_TEST

/* The pipeline has run for a minute, and a buffer of 500 ms arrives. */
static const struct {
  GstClockTime pts;
  gint64 age;
} stamps[] = {
    {57 * SECOND, 3 * SECOND},
    {60 * SECOND, 0},
    /* Only its arrival tells the time of these. */
    {GST_CLOCK_TIME_NONE, 500 * MS},
    {0, 500 * MS},
    {NOON, 500 * MS},
};

GST_START_TEST (test_live_audio_is_dated_by_the_system_clock)
{
  g_autoptr (SpecRig) rig = new_live_rig (FRAMING);
  gst_harness_set_time (rig->harness, 60 * SECOND);
  const gint64 before = get_utc_now ();
  spec_rig_push (rig, new_audio (rig, stamps[__i__].pts, 500));
  const gint64 after = get_utc_now ();
  assert_between (pull_utc (rig) + stamps[__i__].age, before, after);
}
GST_END_TEST

/* How the system's clock moves against the pipeline's, in ms: with each buffer, and once. */
static const struct {
  gint drift, step;
  gboolean breaks_run;
} clocks[] = {{1, 0, FALSE}, {-1, 0, FALSE}, {0, 1000, FALSE}, {0, -1000, FALSE}, {0, -1000, TRUE},
    {0, 3600000, FALSE}, {0, -3600000, FALSE}};

/* The audio comes faster than real time, and the pipeline's clock is set to make up for that. */
GST_START_TEST (test_rows_follow_the_system_clock_and_keep_all_audio)
{
  const gint count = 100, buffer_ms = 80;
  const gint64 first_pts = 7200 * SECOND, start = get_utc_now ();
  g_autoptr (SpecRig) rig = new_live_rig (ROWS);
  gint64 shift = 0, most_late = 0;
  for (gint i = 0; i < count; i++) {
    shift += (clocks[__i__].drift * 3 + (i == 10 ? clocks[__i__].step : 0)) * MS;
    GstBuffer *buffer = new_audio (rig, first_pts + i * buffer_ms * MS, buffer_ms);
    if (i == 10 && clocks[__i__].breaks_run)
      GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_DISCONT);
    const gint64 now = get_utc_now ();
    gst_element_set_base_time (rig->element, 0);
    g_autoptr (GstClock) clock =
        gst_test_clock_new_with_start_time (first_pts + (i == 0 ? 0 : now - start - shift));
    gst_element_set_clock (rig->element, clock);
    spec_rig_push (rig, buffer);
    most_late = MAX (most_late, get_utc_now () - (i == 0 ? start : now));
  }
  spec_rig_finish (rig);

  gint64 last = 0, audio = 0, last_audio = 0, leaps = 0;
  while (audio < count * buffer_ms * MS) {
    g_autoptr (GstBuffer) row = spec_rig_pull (rig);
    const gint64 utc = (gint64) gpu_spectrogram_buffer_get_utc (row);
    assert_equals_int64 (utc % ROW, 0);
    leaps += last && utc != last + ROW;
    last = utc;
    audio += last_audio = (gint64) gpu_spectrogram_buffer_get_audio_time (row);
  }
  spec_rig_expect_event (rig, GST_EVENT_EOS);
  assert_equals_int64 (audio, count * buffer_ms * MS);
  assert_equals_int64 (leaps, ABS (clocks[__i__].step) > 5000);
  /* Drift is followed once it reaches alignment-threshold, and then from the next row on. */
  assert_between (last + last_audio - start - audio - shift, -55 * MS, 55 * MS + most_late);
}
GST_END_TEST

/* A day of buffers from a card that is 200 ppm off, with up to 80 ms of jitter. After an hour it
 * loses a minute, and after two it is a minute late and catches up. */
GST_START_TEST (test_arrivals_show_drift_and_outages)
{
  const gint64 block = 100 * MS, hour = 3600 * SECOND, minute = 60 * SECOND;
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  SpecUtcFinder finder = {0};
  gint64 recorded = 0, arrival = 0;
  for (gint64 end = block; end < 24 * hour; end += block) {
    recorded += block + (__i__ ? block : -block) / 5000 + (end == hour ? minute : 0);
    const gint64 delay = end == 2 * hour ? minute : g_rand_int_range (random, 0, 80) * MS;
    arrival = MAX (arrival, recorded + delay);
    const gint64 found = end + spec_utc_follow_arrival (&finder, end, arrival);
    if (arrival - recorded < 80 * MS)
      g_assert_cmpint (ABS (found - recorded), <, 80 * MS);
  }
}
GST_END_TEST

/* Pulls GAP events until they reach `end`. They must follow each other from `start`. */
static void
expect_gaps (SpecRig *rig, GstClockTime start, GstClockTime end)
{
  while (start < end) {
    g_autoptr (GstEvent) gap = spec_rig_pull_event (rig, GST_EVENT_GAP);
    GstClockTime time, duration;
    gst_event_parse_gap (gap, &time, &duration);
    assert_equals_uint64 (time, start);
    start += duration;
  }
  assert_equals_uint64 (start, end);
}

static void
expect_row (SpecRig *rig, gint start_ms, gint audio_ms)
{
  g_autoptr (GstBuffer) row = spec_rig_pull (rig);
  assert_equals_uint64 (gpu_spectrogram_buffer_get_utc (row), NOON + start_ms * MS);
  assert_equals_uint64 (gpu_spectrogram_buffer_get_audio_time (row), audio_ms * MS);
}

static void
push_from_noon (SpecRig *rig, gint start_ms, gint ms)
{
  spec_rig_push (rig,
      add_reference (new_audio (rig, start_ms * MS, ms), "timestamp/x-unix", NOON + start_ms * MS));
}

/* The input stops within a row. The 80 ms that come next were only late, or follow a hole. No row
 * may hold audio of another interval. */
static const struct {
  gint start_ms; /* or 0 if no more comes */
  struct {
    gint start_ms, audio_ms;
  } rows[2];
} resumptions[] = {{70, {{0, 30}, {100, 50}}}, {320, {{300, 80}}}, {0}};

GST_START_TEST (test_a_row_is_sent_when_the_input_stops)
{
  g_autoptr (SpecRig) rig = new_live_rig (ROWS " padding=zero");
  gst_harness_set_time (rig->harness, 150 * MS);
  push_from_noon (rig, 0, 70);
  expect_row (rig, 0, 70);
  expect_gaps (rig, 70 * MS, 150 * MS);

  if (resumptions[__i__].start_ms)
    push_from_noon (rig, resumptions[__i__].start_ms, 80);
  spec_rig_finish (rig);
  for (guint i = 0; i < 2 && resumptions[__i__].rows[i].audio_ms; i++)
    expect_row (rig, resumptions[__i__].rows[i].start_ms, resumptions[__i__].rows[i].audio_ms);
  spec_rig_expect_event (rig, GST_EVENT_EOS);
}
GST_END_TEST

/* Returns how long the input may then stay away, in ms. */
static gint64
arrive_after (SpecSilence *silence, gint64 ms)
{
  spec_silence_add_arrival (silence, silence->last_arrival + ms * 1000, 10000);
  return (spec_silence_get_deadline (silence) - silence->last_arrival) / 1000;
}

GST_START_TEST (test_bursts_are_waited_for_and_outages_are_not)
{
  SpecSilence silence = {0};
  const gint64 usual = arrive_after (&silence, 10);
  g_assert_cmpint (usual, <=, 500);
  assert_equals_int64 (arrive_after (&silence, 60000), usual);

  g_assert_cmpint (arrive_after (&silence, 3000), >, 3000);
  for (guint i = 0; i < 300; i++)
    g_assert_cmpint (arrive_after (&silence, 10), >, 3000);
  for (guint i = 0; i < 30000; i++)
    arrive_after (&silence, 10);
  assert_equals_int64 (arrive_after (&silence, 10), usual);
}
GST_END_TEST

GST_START_TEST (test_audio_that_was_only_late_keeps_its_run)
{
  g_autoptr (SpecRig) rig = new_live_rig (FRAMING);
  const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (1280, 0.5, 1), 0);
  gst_harness_set_time (rig->harness, 600 * MS);
  spec_rig_push (rig, spec_run_buffer (&run, 0, 640));
  g_bytes_unref (spec_rig_take_rows (rig, &run, 0, 9));
  expect_gaps (rig, 40 * MS, 600 * MS);
  spec_rig_push (rig, spec_run_buffer (&run, 640, 640));
  g_bytes_unref (spec_rig_take_rows (rig, &run, 9, 19));
}
GST_END_TEST

/* A pause, a flush and the end each come while the task sends gaps. */
GST_START_TEST (test_stopped_input_meets_flushes_and_states)
{
  g_autoptr (SpecRig) rig = new_live_rig (ROWS);
  gst_harness_use_systemclock (rig->harness);
  gst_element_set_base_time (rig->element, gst_clock_get_time (GST_ELEMENT_CLOCK (rig->element)));
  push_from_noon (rig, 0, 70);
  expect_row (rig, 0, 70);
  spec_rig_expect_event (rig, GST_EVENT_GAP);

  gst_element_set_state (rig->element, GST_STATE_PAUSED);
  g_usleep (60 * G_TIME_SPAN_MILLISECOND);
  gst_element_set_state (rig->element, GST_STATE_PLAYING);
  spec_rig_flush (rig, 200 * MS);
  push_from_noon (rig, 200, 50);
  expect_row (rig, 200, 50);
  g_autoptr (GstEvent) gap = spec_rig_pull_event (rig, GST_EVENT_GAP);
  GstClockTime start;
  gst_event_parse_gap (gap, &start, NULL);
  assert_equals_uint64 (start, 250 * MS);
}
GST_END_TEST

void
add_live_tests (TCase *tcase)
{
  ADD_TABLE_TEST (tcase, test_a_reference_comes_before_the_system_clock, references);
  ADD_TABLE_TEST (tcase, test_live_audio_is_dated_by_the_system_clock, stamps);
  ADD_TABLE_TEST (tcase, test_rows_follow_the_system_clock_and_keep_all_audio, clocks);
  tcase_add_loop_test (tcase, test_arrivals_show_drift_and_outages, 0, 2);
  ADD_TABLE_TEST (tcase, test_a_row_is_sent_when_the_input_stops, resumptions);
  tcase_add_test (tcase, test_bursts_are_waited_for_and_outages_are_not);
  tcase_add_test (tcase, test_audio_that_was_only_late_keeps_its_run);
  tcase_add_test (tcase, test_stopped_input_meets_flushes_and_states);
}
