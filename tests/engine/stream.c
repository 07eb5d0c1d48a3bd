/* A stream whose producer consumes too. The element's tests cover one with a thread. */
#include "engine/run/stream.h"

#include "tests/engine/suites.h"

typedef struct {
  GByteArray *output;
  guint runs_started;
} Collector;

static void
take_frames (gpointer data, const SpecFrames *frames)
{
  Collector *collector = data;
  collector->runs_started += frames->starts_run;
  g_byte_array_append (collector->output, frames->block->data, frames->size);
  spec_block_release (frames->block);
}

static void
take_error (gpointer data, const GError *error)
{
  g_assert_no_error (error);
}

static void
test_pieces_of_any_size (gconstpointer settings)
{
  static const SpecStreamFuncs funcs = {.take_frames = take_frames, .take_error = take_error};
  const SpecInput input = {SPEC_FORMAT_S16, .channels = 2, .rate = 16000};
  g_autoptr (SpecPlan) plan = spec_test_plan (settings, &input);
  g_autoptr (GByteArray) output = g_byte_array_new ();
  Collector collector = {.output = output};
  SpecOptions options = engine_test_options ();
  options.batch_frames = 2;
  g_autoptr (SpecStream) stream = spec_stream_new (SPEC_PRODUCER_CONSUMES, &funcs, &collector);
  g_assert_true (
      spec_stream_open (stream, plan, &options, &(SpecWorkload){.use = SPEC_USE_STREAM}, NULL));

  for (guint run = 1; run <= 2; run++) {
    const SpecSignal signal = spec_signal_noise (6000 / run, 0.5, run);
    for (gint64 done = 0, count = 1; done < signal.length; done += count) {
      count = MIN (count * 3, signal.length - done);
      g_autofree guint8 *samples = spec_signal_encode (&signal, &input, done, count, NULL);
      g_assert_true (
          spec_stream_push (stream, &(SpecChunk){.data = samples, .count = count}, NULL));
    }
    g_assert_true (spec_stream_end_run (stream) && spec_stream_drain (stream));
    g_assert_cmpuint (collector.runs_started, ==, run);
    g_assert_cmpuint (output->len, ==,
        spec_plan_count_output_frames (plan, signal.length) *
            spec_shape_frame_bytes (&plan->output));
    assert_run_is_right (plan, &signal, (const float *) output->data);
    g_byte_array_set_size (output, 0);
  }
}

/* Random framing, with intervals from one hop to a few windows. Returns NULL if it is refused. */
static SpecPlan *
draw_interval_plan (GRand *random)
{
  const SpecInput input = {SPEC_FORMAT_S16, .channels = 1, .rate = 16000};
  const gint window = g_rand_int_range (random, 4, 65), hop = g_rand_int_range (random, 1, 80);
  const gint rate = g_rand_boolean (random) ? 16000 : 11025;
  g_autofree char *text = g_strdup_printf ("fft-size=64 window-size=%d hop-size=%d rate=%d "
                                           "window-align=%d padding=%d drop-last-frame=%d "
                                           "pad-to-multiple=%d average-align=%d average-time=%.0f",
      window, hop, rate, g_rand_boolean (random),
      g_rand_int_range (random, 0, SPEC_PADDING_CAUSAL + 1), g_rand_boolean (random),
      g_rand_int_range (random, 0, 4) ? 0 : 300,
      g_rand_int_range (random, SPEC_AVERAGE_BY_CENTER, SPEC_AVERAGE_BY_SHARE + 1),
      (hop + g_rand_int_range (random, 0, 2) * g_rand_double_range (random, 0, 200)) * 1e9 / rate);
  const SpecSettings settings = spec_test_settings (text);
  g_test_message ("%s", text);
  return spec_plan_new (&settings, &input, NULL);
}

typedef struct {
  GByteArray *output;
  GArray *times;
} Rows;

static void
take_row (gpointer data, const SpecFrames *frames)
{
  Rows *rows = data;
  g_array_append_val (rows->times, frames->times);
  g_byte_array_append (rows->output, frames->block->data, frames->size);
  spec_block_release (frames->block);
}

/* Gives the signal in random pieces and batches. With `drift`, UTC steps by that in its middle. */
static void
stream_rows (SpecPlan *plan, const SpecSignal *signal, gint64 drift, GRand *random, Rows *rows)
{
  static const SpecStreamFuncs funcs = {.take_frames = take_row, .take_error = take_error};
  SpecOptions options = engine_test_options ();
  options.batch_frames = g_rand_int_range (random, 1, 40);
  g_autoptr (SpecStream) stream = spec_stream_new (SPEC_PRODUCER_CONSUMES, &funcs, rows);
  g_assert_true (
      spec_stream_open (stream, plan, &options, &(SpecWorkload){.use = SPEC_USE_STREAM}, NULL));
  g_assert_true (spec_stream_set_clock (stream, &(SpecClock){.is_utc = TRUE}));

  const gint64 middle = signal->length / 2;
  for (gint64 done = 0, count; done < signal->length; done += count) {
    if (done == middle && done > 0)
      g_assert_true (spec_stream_set_clock (stream, &(SpecClock){drift, TRUE, -drift, 0, FALSE}));
    count = g_rand_int_range (random, 1, 400);
    count = MIN (count, (done < middle ? middle : signal->length) - done);
    g_autofree guint8 *samples = spec_signal_encode (signal, &plan->input, done, count, NULL);
    g_assert_true (spec_stream_push (stream, &(SpecChunk){.data = samples, .count = count}, NULL));
  }
  g_assert_true (spec_stream_end_run (stream) && spec_stream_end_intervals (stream));
  g_assert_true (spec_stream_drain (stream));
}

static void
assert_every_interval_has_its_row (const SpecPlan *plan, const SpecSignal *signal, GArray *times)
{
  gint64 audio = 0;
  for (guint i = 0; i < times->len; i++) {
    const SpecFrameTimes *row = &g_array_index (times, SpecFrameTimes, i);
    g_assert_cmpuint (row->utc, ==, i * plan->settings.average_time);
    audio += (gint64) row->audio_time;
  }
  const gint64 all = spec_plan_samples_to_time (plan, spec_plan_run_samples (plan, signal->length));
  g_assert_cmpint (ABS (audio - all), <=, times->len);
}

static void
test_random_intervals (void)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  const guint rounds = engine_test_options ().backend == SPEC_CHOOSE_CPU ? 1500 : 9;
  for (guint round = 0; round < rounds; round++) {
    g_autoptr (SpecPlan) plan = draw_interval_plan (random);
    const SpecSignal signal = spec_signal_noise (g_rand_int_range (random, 1, 1500), 0.5, round);
    if (!plan)
      continue;
    /* Drift could shrink an interval of one sample to none, which has no audio for a row. */
    const gboolean drifts = round % 2 && plan->settings.hop_size > 1;
    const gint64 drift = drifts ? g_rand_int_range (random, -30000000, 30000000) : 0;

    g_autoptr (GByteArray) output = g_byte_array_new ();
    g_autoptr (GArray) times = g_array_new (FALSE, FALSE, sizeof (SpecFrameTimes));
    g_autoptr (GArray) other_times = g_array_new (FALSE, FALSE, sizeof (SpecFrameTimes));
    stream_rows (plan, &signal, drift, random, &(Rows){output, times});
    if (drift == 0) {
      g_assert_cmpint (times->len, ==, spec_plan_count_output_frames (plan, signal.length));
      assert_run_is_right (plan, &signal, (const float *) output->data);
    }
    if (plan->settings.average_align != SPEC_AVERAGE_INSIDE &&
        spec_plan_count_frames (plan, signal.length) > 0)
      assert_every_interval_has_its_row (plan, &signal, times);

    stream_rows (plan, &signal, drift, random, &(Rows){output, other_times});
    g_assert_cmpmem (times->data, times->len * sizeof (SpecFrameTimes), other_times->data,
        other_times->len * sizeof (SpecFrameTimes));
  }
}

void
add_stream_tests (void)
{
  g_test_add_func ("/stream/intervals", test_random_intervals);
  g_test_add_data_func ("/stream/frames", "fft-size=128 padding=reflect", test_pieces_of_any_size);
  g_test_add_data_func (
      "/stream/long-average", "fft-size=128 average=25 log=db", test_pieces_of_any_size);
}
