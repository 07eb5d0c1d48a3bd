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

void
add_stream_tests (void)
{
  g_test_add_data_func ("/stream/frames", "fft-size=128 padding=reflect", test_pieces_of_any_size);
  g_test_add_data_func (
      "/stream/long-average", "fft-size=128 average=25 log=db", test_pieces_of_any_size);
}
