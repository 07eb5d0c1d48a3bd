/* average-time, and UTC on its way through the element. */
#include <math.h>

#include "gst/lib/gpuspectrogram.h"
#include "gst/lib/internal.h"
#include "tests/element/cases.h"
#include "tests/support/settings.h"

#define MS GST_MSECOND
#define SAMPLES_A_MS 16
#define NOON ((GstClockTime) 1714564800 * GST_SECOND)

/* Windows of 8 ms, every 4 ms, in intervals of 100 ms. */
#define FRAMING "fft-size=128 hop-size=64 "
#define TENTHS FRAMING "average-time=100000000 "
#define BINS 65

/* Frames [first, end) of a run that count for a row. */
typedef struct {
  const SpecRigRun *run;
  gint first, end;
} Part;

/* The times are in ms, and `utc` counts from NOON. */
typedef struct {
  gint pts, duration, utc, audio;
  gboolean discont;
  Part parts[2];
} Row;

#define NO_UTC G_MININT

static SpecRigRun
make_run (const SpecRig *rig, gint start_ms, gint length_ms)
{
  return spec_rig_run (
      rig, spec_signal_noise (length_ms * SAMPLES_A_MS, 0.5, start_ms), start_ms * MS);
}

/* Pushes from `from_ms` to `to_ms` into the run. The run's start is `utc_ms` after NOON. */
static void
push (SpecRig *rig, const SpecRigRun *run, gint from_ms, gint to_ms, gint utc_ms)
{
  GstBuffer *buffer =
      spec_run_buffer (run, from_ms * SAMPLES_A_MS, (to_ms - from_ms) * SAMPLES_A_MS);
  if (utc_ms != NO_UTC)
    spec_buffer_add_utc (buffer, NOON + (utc_ms + from_ms) * MS);
  spec_rig_push (rig, buffer);
}

static void
assert_mean_of_parts (GstBuffer *buffer, const Part *parts)
{
  gdouble sums[BINS] = {0};
  gint frames = 0;
  for (const Part *part = parts; part < parts + 2 && part->run; part++) {
    const SpecSettings settings = spec_test_settings (FRAMING);
    g_autoptr (SpecReference) reference =
        spec_reference_new (&settings, &part->run->input, &part->run->signal);
    g_autofree gdouble *powers =
        spec_reference_compute (reference, part->first, part->end - part->first);
    for (gint i = 0; i < (part->end - part->first) * BINS; i++)
      sums[i % BINS] += powers[i];
    frames += part->end - part->first;
  }

  float values[BINS];
  assert_equals_int (gst_buffer_get_size (buffer), sizeof values);
  gst_buffer_extract (buffer, 0, values, sizeof values);
  for (gint bin = 0; bin < BINS; bin++)
    fail_unless (fabs (values[bin] * frames / sums[bin] - 1) < 1e-4, "bin %d is off", bin);
}

static void
expect_row (SpecRig *rig, Row row)
{
  g_autoptr (GstBuffer) buffer = spec_rig_pull (rig);
  assert_equals_uint64 (GST_BUFFER_PTS (buffer), row.pts * MS);
  assert_equals_uint64 (GST_BUFFER_DURATION (buffer), row.duration * MS);
  assert_equals_uint64 (gpu_spectrogram_buffer_get_utc (buffer),
      row.utc == NO_UTC ? GST_CLOCK_TIME_NONE : NOON + row.utc * MS);
  assert_equals_uint64 (gpu_spectrogram_buffer_get_audio_time (buffer), row.audio * MS);
  assert_equals_int (GST_BUFFER_IS_DISCONT (buffer), row.discont);
  assert_mean_of_parts (buffer, row.parts);
}

static void
expect_end (SpecRig *rig)
{
  spec_rig_expect_event (rig, GST_EVENT_EOS);
}

/* Batches that are shorter than an interval, and longer; and buffers likewise. */
static const struct {
  const char *properties;
  gint step_ms;
} cuts[] = {{TENTHS "batch-frames=1", 250}, {TENTHS "batch-frames=7", 5}, {TENTHS, 250},
    {TENTHS "max-latency=0", 1}};

GST_START_TEST (test_a_row_for_each_interval_of_utc)
{
  g_autoptr (SpecRig) rig = spec_rig_new (cuts[__i__].properties, &SPEC_RIG_MONO);
  const SpecRigRun run = make_run (rig, 0, 250);
  for (gint ms = 0; ms < 250; ms += cuts[__i__].step_ms)
    push (rig, &run, ms, ms + cuts[__i__].step_ms, 30);

  /* Frame k has its centre at 4 k + 4 ms. Whole rows come without waiting for more. */
  expect_row (rig, (Row){0, 70, 0, 70, TRUE, {{&run, 0, 17}}});
  expect_row (rig, (Row){70, 100, 100, 100, FALSE, {{&run, 17, 42}}});
  spec_rig_finish (rig);
  expect_row (rig, (Row){170, 100, 200, 80, FALSE, {{&run, 42, 61}}});
  expect_end (rig);

  g_autoptr (GpuSpectrogramInfo) info = gpu_spectrogram_info_new_from_caps (rig->caps, NULL);
  fail_unless (info->average_time == 100 * MS && info->fps_n == 10 && info->fps_d == 1);
}
GST_END_TEST

GST_START_TEST (test_inside_leaves_out_the_frames_that_straddle_a_boundary)
{
  g_autofree char *properties = g_strconcat (cuts[__i__].properties, " average-align=inside", NULL);
  g_autoptr (SpecRig) rig = spec_rig_new (properties, &SPEC_RIG_MONO);
  const SpecRigRun run = make_run (rig, 0, 250);
  for (gint ms = 0; ms < 250; ms += cuts[__i__].step_ms)
    push (rig, &run, ms, ms + cuts[__i__].step_ms, 30);
  expect_row (rig, (Row){0, 70, 0, 70, TRUE, {{&run, 0, 16}}});
  expect_row (rig, (Row){70, 100, 100, 100, FALSE, {{&run, 18, 41}}});
  spec_rig_finish (rig);
  expect_row (rig, (Row){170, 100, 200, 80, FALSE, {{&run, 43, 61}}});
  expect_end (rig);
}
GST_END_TEST

GST_START_TEST (test_an_interval_without_a_centre_takes_the_nearest_frame)
{
  g_autoptr (SpecRig) rig = spec_rig_new (TENTHS, &SPEC_RIG_MONO);
  const SpecRigRun run = make_run (rig, 0, 104);
  push (rig, &run, 0, 104, 98);
  spec_rig_finish (rig);
  expect_row (rig, (Row){0, 2, 0, 2, TRUE, {{&run, 0, 1}}});
  expect_row (rig, (Row){2, 100, 100, 100, FALSE, {{&run, 0, 25}}});
  expect_row (rig, (Row){102, 100, 200, 2, FALSE, {{&run, 24, 25}}});
  expect_end (rig);
}
GST_END_TEST

GST_START_TEST (test_rows_span_runs_and_skip_empty_intervals)
{
  g_autoptr (SpecRig) rig = spec_rig_new (TENTHS "alignment-threshold=0", &SPEC_RIG_MONO);
  const SpecRigRun first = make_run (rig, 0, 20), second = make_run (rig, 60, 40);
  const SpecRigRun too_short = make_run (rig, 195, 7), third = make_run (rig, 400, 8);
  push (rig, &first, 0, 20, NO_UTC);
  spec_rig_send (rig, gst_event_new_gap (20 * MS, 40 * MS));
  push (rig, &second, 0, 40, NO_UTC);
  push (rig, &too_short, 0, 7, NO_UTC);
  push (rig, &third, 0, 8, NO_UTC);
  expect_row (rig, (Row){0, 100, NO_UTC, 60, TRUE, {{&first, 0, 4}, {&second, 0, 9}}});

  /* A GAP that passes the interval's end completes its row. */
  spec_rig_send (rig, gst_event_new_gap (408 * MS, 92 * MS));
  expect_row (rig, (Row){400, 100, NO_UTC, 8, TRUE, {{&third, 0, 1}}});
  spec_rig_finish (rig);
  expect_end (rig);
  spec_rig_expect_message (rig, GST_MESSAGE_WARNING, "1 had too few samples");
}
GST_END_TEST

static void
start_segment (SpecRig *rig)
{
  GstSegment segment;
  gst_segment_init (&segment, GST_FORMAT_TIME);
  spec_rig_send (rig, gst_event_new_segment (&segment));
}

/* As behind concat, whose files each start at time 0. */
GST_START_TEST (test_a_row_spans_segments_only_if_the_clock_goes_on)
{
  g_autoptr (SpecRig) rig = spec_rig_new (TENTHS, &SPEC_RIG_MONO);
  const SpecRigRun run = make_run (rig, 0, 40);
  push (rig, &run, 0, 40, 0);
  start_segment (rig);
  push (rig, &run, 0, 40, 40);
  for (gint i = 0; i < 2; i++) {
    start_segment (rig);
    push (rig, &run, 0, 40, NO_UTC);
  }
  spec_rig_finish (rig);
  expect_row (rig, (Row){0, 60, 0, 80, TRUE, {{&run, 0, 9}, {&run, 0, 9}}});
  for (gint i = 0; i < 2; i++) {
    spec_rig_expect_event (rig, GST_EVENT_SEGMENT);
    expect_row (rig, (Row){0, 100, NO_UTC, 40, TRUE, {{&run, 0, 9}}});
  }
  expect_end (rig);
}
GST_END_TEST

/* The clock steps by 48 ms in the second row, and the next two rows make up for it, each by
 * six hops. */
GST_START_TEST (test_drift_drops_no_frame_and_repeats_no_row)
{
  g_autoptr (SpecRig) rig = spec_rig_new (TENTHS, &SPEC_RIG_MONO);
  const SpecRigRun run = make_run (rig, 0, 480);
  push (rig, &run, 0, 120, 0);
  push (rig, &run, 120, 480, __i__ ? 48 : -48);
  spec_rig_finish (rig);
  expect_row (rig, (Row){0, 100, 0, 100, TRUE, {{&run, 0, 24}}});
  expect_row (rig, (Row){100, 100, 100, 100, FALSE, {{&run, 24, 49}}});
  if (__i__) {
    expect_row (rig, (Row){176, 100, 200, 76, FALSE, {{&run, 49, 68}}});
    expect_row (rig, (Row){252, 100, 300, 76, FALSE, {{&run, 68, 87}}});
    expect_row (rig, (Row){352, 100, 400, 100, FALSE, {{&run, 87, 112}}});
    expect_row (rig, (Row){452, 100, 500, 28, FALSE, {{&run, 112, 119}}});
  } else {
    expect_row (rig, (Row){224, 100, 200, 124, FALSE, {{&run, 49, 80}}});
    expect_row (rig, (Row){348, 100, 300, 124, FALSE, {{&run, 80, 111}}});
    expect_row (rig, (Row){448, 100, 400, 32, FALSE, {{&run, 111, 119}}});
  }
  expect_end (rig);
}
GST_END_TEST

GST_START_TEST (test_a_leap_of_utc_leaves_the_timestamps_in_order)
{
  g_autoptr (SpecRig) rig = spec_rig_new (TENTHS, &SPEC_RIG_MONO);
  const SpecRigRun run = make_run (rig, 1000, 80);
  push (rig, &run, 0, 40, 0);
  push (rig, &run, 40, 80, 3600000 - 36);
  spec_rig_finish (rig);
  expect_row (rig, (Row){1000, 100, 0, 40, TRUE, {{&run, 0, 9}}});
  expect_row (rig, (Row){1036, 100, 3600000, 40, TRUE, {{&run, 9, 19}}});
  expect_end (rig);
}
GST_END_TEST

GST_START_TEST (test_a_flush_drops_the_open_row)
{
  g_autoptr (SpecRig) rig = spec_rig_new (TENTHS "batch-frames=2", &SPEC_RIG_MONO);
  const SpecRigRun dropped = make_run (rig, 0, 40), kept = make_run (rig, 52, 20);
  push (rig, &dropped, 0, 40, 0);
  spec_rig_flush (rig, 52 * MS);
  push (rig, &kept, 0, 20, NO_UTC);
  spec_rig_set (rig, "average-time=0");
  push (rig, &dropped, 0, 1, NO_UTC);
  expect_row (rig, (Row){52, 48, NO_UTC, 20, TRUE, {{&kept, 0, 4}}});
}
GST_END_TEST

GST_START_TEST (test_utc_travels_with_the_frames)
{
  g_autoptr (SpecRig) rig = spec_rig_new (
      __i__ ? FRAMING "batch-frames=3 average=5" : FRAMING "batch-frames=3", &SPEC_RIG_MONO);
  const SpecRigRun run = make_run (rig, 500, 132);
  push (rig, &run, 0, 20, 7);
  push (rig, &run, 20, 64, NO_UTC);
  push (rig, &run, 64, 132, 1007);
  spec_rig_finish (rig);

  /* The step comes with frame 15, which is the first that needs the third buffer. */
  for (GstClockTime elapsed = 0; elapsed < 32 * 4 * MS;) {
    g_autoptr (GstBuffer) buffer = spec_rig_pull (rig);
    assert_equals_uint64 (gpu_spectrogram_buffer_get_utc (buffer),
        NOON + elapsed + (elapsed < 60 * MS ? 7 : 1007) * MS);
    assert_equals_uint64 (gpu_spectrogram_buffer_get_audio_time (buffer), GST_CLOCK_TIME_NONE);
    elapsed += GST_BUFFER_DURATION (buffer);
  }
  expect_end (rig);
}
GST_END_TEST

void
add_interval_tests (TCase *tcase)
{
  ADD_TABLE_TEST (tcase, test_a_row_for_each_interval_of_utc, cuts);
  ADD_TABLE_TEST (tcase, test_inside_leaves_out_the_frames_that_straddle_a_boundary, cuts);
  tcase_add_test (tcase, test_an_interval_without_a_centre_takes_the_nearest_frame);
  tcase_add_test (tcase, test_rows_span_runs_and_skip_empty_intervals);
  tcase_add_test (tcase, test_a_row_spans_segments_only_if_the_clock_goes_on);
  tcase_add_loop_test (tcase, test_drift_drops_no_frame_and_repeats_no_row, 0, 2);
  tcase_add_test (tcase, test_a_leap_of_utc_leaves_the_timestamps_in_order);
  tcase_add_test (tcase, test_a_flush_drops_the_open_row);
  tcase_add_loop_test (tcase, test_utc_travels_with_the_frames, 0, 2);
}
