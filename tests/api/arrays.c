/* Arrays of signals, with and without lengths, against one CPU call for each signal. The engine's
 * own tests hold that call to the reference. */
#include <math.h>

#include "api/analyzer.h"
#include "cuda/api.h"
#include "cuda/kernels/args.h"
#include "tests/api/trials.h"
#include "tests/cuda/double.h"
#include "tests/support/environment.h"

#define ROUNDS spec_test_rounds (spec_test_on_double () ? 60 : 450)
#define POISON 0x7b /* as floats and as halves, a large number */

/* An array in host memory, whose padding is NaN or very loud. */
typedef struct {
  GpuSpectrogramLayout layout;
  GpuSpectrogramArray array;
  gsize sample_bytes;
  GpuSpectrogramShape shape;
} Trial;

static Trial
draw_trial (GRand *random, const GpuSpectrogramAnalyzer *analyzer)
{
  const gboolean is_float = !one_in (random, 3), is_half = is_float && one_in (random, 4);
  const gssize size = is_float && !is_half ? 4 : 2;
  const gssize channels =
      one_in (random, analyzer->plan->products ? 1 : 3) ? g_rand_int_range (random, 2, 4) : 1;
  const gssize count = one_in (random, 20) ? SPEC_LISTED_LENGTHS + 3 + 600 * is_float
                                           : g_rand_int_range (random, 1, 9);
  const gssize length = g_rand_int_range (random, 0, count > 9 || one_in (random, 3) ? 300 : 4000);
  const gssize spare = g_rand_int_range (random, 0, 3);

  const GpuSpectrogramSampleType type = is_half ? GPU_SPECTROGRAM_SAMPLE_FLOAT16
      : is_float                                ? GPU_SPECTROGRAM_SAMPLE_FLOAT32
                                                : GPU_SPECTROGRAM_SAMPLE_INT16;
  Trial t = {{type, channels, size * channels, size},
      .array = {.count = count, .stride = (length + spare) * channels * size, .length = length}};
  t.sample_bytes = count * t.array.stride;
  if (channels > 1 && one_in (random, 2)) {
    t.layout.sample_stride = size;
    t.layout.channel_stride = MAX (length + spare, 1) * size;
  } else if (channels == 1 && one_in (random, 4)) {
    t.layout.sample_stride = count * size;
    t.array.stride = size;
  }

  gint64 *lengths = one_in (random, 2) ? g_new (gint64, count) : NULL;
  guint8 *samples = g_malloc (t.sample_bytes + 1);
  memset (samples, is_float ? 0xff : 0x7f, t.sample_bytes);
  for (gssize signal = 0; signal < count; signal++) {
    const gssize own = !lengths || one_in (random, 5)
        ? length
        : g_rand_int_range (random, 0, (gint) (one_in (random, 4) ? MIN (length, 3) : length) + 1);
    if (lengths)
      lengths[signal] = own;
    for (gssize i = 0; i < own * channels; i++) {
      void *at = samples + signal * t.array.stride + i / channels * t.layout.sample_stride +
          i % channels * t.layout.channel_stride;
      if (is_half)
        *(SpecHalf *) at = spec_half_from_float ((float) g_rand_double_range (random, -0.1, 0.1));
      else if (is_float)
        *(float *) at = (float) g_rand_double_range (random, -0.1, 0.1);
      else
        *(gint16 *) at = (gint16) g_rand_int_range (random, -3000, 3000);
    }
  }
  gpu_spectrogram_analyzer_get_shape (analyzer, channels, length, &t.shape);
  t.array.samples = samples;
  t.array.output = memset (g_malloc (count * t.shape.bytes + 1), POISON, count * t.shape.bytes);
  t.array.lengths = lengths;
  t.array.frames = lengths ? g_new0 (gint64, count) : NULL;
  return t;
}

static void
clear_trial (Trial *t)
{
  g_free ((void *) t->array.samples);
  g_free (t->array.output);
  g_free ((void *) t->array.lengths);
  g_free (t->array.frames);
}

/* Whether value `i` of an output lies outside that of a shorter signal. */
static gboolean
lies_past_end (const GpuSpectrogramShape *shape, const GpuSpectrogramShape *own, gsize i)
{
  i /= shape->type == GPU_SPECTROGRAM_VALUE_COMPLEX64 ? 2 : 1;
  const gsize row = shape->order == GPU_SPECTROGRAM_ORDER_CLIPS_BINS_FRAMES ? 1
      : shape->order == GPU_SPECTROGRAM_ORDER_CLIPS                         ? shape->bins
                                                    : shape->bins * shape->channels;
  return (gint64) (i / row) % shape->frames >= own->frames ||
      (gint64) (i / shape->bins / shape->channels) / shape->frames >= own->clips;
}

static void
check_signal (const Trial *t, GpuSpectrogramAnalyzer *on_cpu, gsize signal)
{
  const GpuSpectrogramArray *array = &t->array;
  g_autofree void *expected = g_malloc0 (t->shape.bytes + 1);
  const GpuSpectrogramSignal alone = {(const guint8 *) array->samples + signal * array->stride,
      array->lengths ? array->lengths[signal] : array->length, expected, array->length};
  g_assert_true (gpu_spectrogram_analyzer_run (on_cpu, &t->layout, &alone, 1, NULL));
  GpuSpectrogramShape own;
  gpu_spectrogram_analyzer_get_shape (on_cpu, t->layout.channels, alone.length, &own);
  if (array->frames)
    g_assert_cmpint (array->frames[signal], ==, own.signal_frames);

  const gboolean halves = t->shape.type == GPU_SPECTROGRAM_VALUE_FLOAT16;
  const gsize count = t->shape.bytes / (halves ? 2 : 4);
  const void *actual = (const guint8 *) array->output + signal * t->shape.bytes;
  float peak = 0;
  for (gsize i = 0; i < count; i++)
    peak = MAX (peak, fabsf (read_value (&t->shape, expected, i)));
  /* Only a run of a few samples has bands that hold nothing but rounding, whose logs may differ. */
  const gboolean is_faint = alone.length < 40 && t->shape.bins <= 5;
  for (gsize i = 0; i < count; i++) {
    const float wanted = read_value (&t->shape, expected, i),
                got = read_value (&t->shape, actual, i);
    const gboolean is_tail = lies_past_end (&t->shape, &own, i);
    const float tolerance = is_tail ? 0 : is_faint ? 30 : peak * (halves ? 2e-3F : 1e-4F) + 1e-6F;
    if (!(fabsf (got - wanted) <= tolerance))
      g_error ("value %zu of signal %zu, of length %" G_GINT64_FORMAT ", is %g and not %g", i,
          signal, alone.length, got, wanted);
  }
}

/* Returns the launches that it took, on the double. */
static guint64
run_on_device (GpuSpectrogramAnalyzer *analyzer, const Trial *t, gboolean lengths_on_device)
{
  g_autoptr (GError) error = NULL;
  GpuSpectrogramArray array = t->array;
  const gsize output_bytes = array.count * t->shape.bytes,
              list_bytes = array.count * sizeof (gint64);
  array.samples = upload (array.samples, t->sample_bytes);
  array.output = upload (array.output, output_bytes);
  array.lengths_on_device = lengths_on_device && array.lengths;
  if (array.lengths_on_device) {
    array.lengths = upload (array.lengths, list_bytes);
    array.frames = upload (array.frames, list_bytes);
  }

  GpuSpectrogramCuda cuda = {0};
  gpu_spectrogram_analyzer_get_array_workspace_size (
      analyzer, &t->layout, &array, 0, &cuda.workspace_size, &error);
  g_assert_no_error (error);
  if (cuda.workspace_size)
    cuda.workspace = spec_gpu_alloc (0, SPEC_MEMORY_DEVICE, cuda.workspace_size, NULL);
  const guint64 before = spec_double_use ().launches;
  gpu_spectrogram_analyzer_enqueue_array (analyzer, &t->layout, &array, &cuda, &error);
  gboolean is_refused = FALSE;
  for (gsize i = 0; array.checks_lengths && i < array.count; i++)
    is_refused |= t->array.lengths[i] < 0 || t->array.lengths[i] > array.length;
  g_assert_cmpint (error != NULL, ==, is_refused);
  g_assert_true (!error || strstr (error->message, "but each row has"));
  g_assert_true (spec_gpu_wait_for_default_stream (0, NULL));

  download (t->array.output, array.output, output_bytes);
  if (array.lengths_on_device) {
    download (t->array.frames, array.frames, list_bytes);
    spec_gpu_free (0, SPEC_MEMORY_DEVICE, (void *) array.lengths);
  }
  spec_gpu_free (0, SPEC_MEMORY_DEVICE, (void *) array.samples);
  spec_gpu_free (0, SPEC_MEMORY_DEVICE, cuda.workspace);
  return spec_double_use ().launches - before;
}

static void
test_each_signal_as_if_alone (void)
{
  for (guint seed = 0; seed < ROUNDS; seed++) {
    g_autoptr (GRand) random = g_rand_new_with_seed (seed);
    g_autofree char *analysis = draw_settings (random);
    g_autofree char *settings = seed % 3 == 2 ? draw_clips (random, analysis)
        : seed % 6 == 1                       ? draw_pairs (random, analysis)
                                              : g_strdup (analysis);
    g_autoptr (GpuSpectrogramAnalyzer) analyzer = make_analyzer (settings, spec_test_backend ());
    g_autoptr (GpuSpectrogramAnalyzer) on_cpu = make_analyzer (settings, "cpu");
    const gboolean on_device = spec_test_on_gpu () && !one_in (random, 3);
    Trial t = draw_trial (random, analyzer);
    g_test_message ("%u:%s, %zu x %" G_GINT64_FORMAT " x %u%s", seed, settings, t.array.count,
        t.array.length, t.layout.channels, t.array.lengths ? " with lengths" : "");
    if (on_device)
      run_on_device (analyzer, &t, one_in (random, 2));
    else
      g_assert_true (gpu_spectrogram_analyzer_run_array (analyzer, &t.layout, &t.array, NULL));
    for (gsize signal = 0; signal < t.array.count; signal++)
      check_signal (&t, on_cpu, signal);
    clear_trial (&t);
  }
}

/* Silent signals of 200 samples, each with a length. */
static Trial
make_plain_trial (const GpuSpectrogramAnalyzer *analyzer, gsize count, guint channels)
{
  const gssize stride = (gssize) sizeof (float) * 200 * channels;
  Trial t = {
      {GPU_SPECTROGRAM_SAMPLE_FLOAT32, .channels = channels}, .sample_bytes = count * stride};
  gpu_spectrogram_analyzer_get_shape (analyzer, channels, 200, &t.shape);
  gint64 *lengths = g_new (gint64, count);
  for (gsize i = 0; i < count; i++)
    lengths[i] = 200;
  t.array = (GpuSpectrogramArray){g_malloc0 (t.sample_bytes), count, stride, 200,
      g_malloc0 (count * t.shape.bytes), lengths, .frames = g_new0 (gint64, count)};
  return t;
}

/* The first signal's maximum is still to be taken when the second one's log is due. */
static void
test_one_frame_beside_several (void)
{
  const char *settings = " fft-size=64 mel-bands=5 log=ln average=0 average-mode=max";
  g_autoptr (GpuSpectrogramAnalyzer) analyzer = make_analyzer (settings, spec_test_backend ());
  g_autoptr (GpuSpectrogramAnalyzer) on_cpu = make_analyzer (settings, "cpu");
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  Trial t = make_plain_trial (analyzer, 2, 1);
  for (gsize i = 0; i < t.sample_bytes / sizeof (float); i++)
    ((float *) t.array.samples)[i] = (float) g_rand_double_range (random, -0.1, 0.1);
  ((gint64 *) t.array.lengths)[1] = 64;
  g_assert_true (gpu_spectrogram_analyzer_run_array (analyzer, &t.layout, &t.array, NULL));
  check_signal (&t, on_cpu, 0);
  check_signal (&t, on_cpu, 1);
  clear_trial (&t);
}

/* Blocks of the four-step kernels skip frames behind a signal's end, and some hold two signals. */
static void
test_lengths_at_a_large_size (gconstpointer settings)
{
  static const gint64 lengths[] = {130, 0, 47, 200, 1};
  g_autoptr (GpuSpectrogramAnalyzer) analyzer = make_analyzer (settings, "fused");
  g_autoptr (GpuSpectrogramAnalyzer) on_cpu = make_analyzer (settings, "cpu");
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  Trial t = make_plain_trial (analyzer, G_N_ELEMENTS (lengths), 2);
  for (gsize i = 0; i < t.sample_bytes / sizeof (float); i++)
    ((float *) t.array.samples)[i] = (float) g_rand_double_range (random, -0.1, 0.1);
  memcpy ((gint64 *) t.array.lengths, lengths, sizeof lengths);
  run_on_device (analyzer, &t, TRUE);
  for (gsize signal = 0; signal < t.array.count; signal++)
    check_signal (&t, on_cpu, signal);
  clear_trial (&t);
}

static void
test_wrong_lengths (gconstpointer settings)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GpuSpectrogramAnalyzer) analyzer = make_analyzer (settings, spec_test_backend ());
  Trial t = make_plain_trial (analyzer, 3, 1);
  ((gint64 *) t.array.lengths)[0] = 201;
  ((gint64 *) t.array.lengths)[2] = -1;
  g_assert_false (gpu_spectrogram_analyzer_run_array (analyzer, &t.layout, &t.array, &error));
  g_assert_error (error, GPU_SPECTROGRAM_ERROR, GPU_SPECTROGRAM_ERROR_SETTINGS);

  if (spec_test_on_gpu ()) {
    run_on_device (analyzer, &t, TRUE);
    const gint64 frames[] = {-1, 3, -1};
    g_assert_cmpmem (t.array.frames, sizeof frames, frames, sizeof frames);
    const gsize values = t.shape.bytes / sizeof (float);
    for (gsize i = 0; i < 3 * values; i++)
      g_assert_cmpint (isnan (((float *) t.array.output)[i]) != 0, ==, i / values != 1);

    t.array.checks_lengths = TRUE;
    run_on_device (analyzer, &t, TRUE);
    ((gint64 *) t.array.lengths)[0] = ((gint64 *) t.array.lengths)[2] = 200;
    run_on_device (analyzer, &t, TRUE);
  }
  clear_trial (&t);
}

static void
test_launches_do_not_grow_with_the_signals (void)
{
  const char *const cases[] = {" mel-bands=5 log=ln mfcc=3 output-format=float16", " average=0",
      " average-time=4000000", " rate=8000 padding=reflect", " clip-normalize=per-band",
      " clip-frames=2 clip-step=1 clip-normalize=top-db clip-layout=bins-frames"};
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autofree char *settings =
        g_strconcat (" fft-size=64 hop-size=32 batch-frames=0", cases[i], NULL);
    g_autoptr (GpuSpectrogramAnalyzer) analyzer = make_analyzer (settings, "fused");
    Trial t = make_plain_trial (analyzer, 300, 1);
    g_assert_cmpuint (run_on_device (analyzer, &t, TRUE), <=, 10);
    clear_trial (&t);
  }
}

/* The first clips lie so far apart that each has a set. The others do not fit the room at once:
 * neither all the signals, nor in the last case all of one. */
static void
test_clips_in_several_sets (void)
{
  static const struct {
    const char *settings;
    gsize count;
    guint channels;
  } cases[] = {{" fft-size=64 clip-frames=3 clip-step=90 clip-normalize=whisper", 15, 1},
      {" fft-size=512 output=complex clip-layout=bins-frames", 24, 1},
      {" fft-size=512 output=complex clip-frames=50", 1, 24}};
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GRand) random = g_rand_new_with_seed (i);
    g_autofree char *settings =
        g_strconcat (" hop-size=1 padding=zero memory-limit=8388608", cases[i].settings, NULL);
    g_autoptr (GpuSpectrogramAnalyzer) analyzer = make_analyzer (settings, "fused");
    g_autoptr (GpuSpectrogramAnalyzer) on_cpu = make_analyzer (settings, "cpu");
    Trial t = make_plain_trial (analyzer, cases[i].count, cases[i].channels);
    for (gsize k = 0; k < t.sample_bytes / sizeof (float); k++)
      ((float *) t.array.samples)[k] = (float) g_rand_double_range (random, -0.1, 0.1);
    for (gsize k = 0; k < t.array.count; k++)
      ((gint64 *) t.array.lengths)[k] -= (gint64) (4 * k + 1);
    for (guint on_device = 0; on_device < 2; on_device++) {
      memset (t.array.output, POISON, t.array.count * t.shape.bytes);
      if (on_device)
        g_assert_cmpuint (run_on_device (analyzer, &t, TRUE), >=, spec_test_on_double () ? 10 : 0);
      else
        g_assert_true (gpu_spectrogram_analyzer_run_array (on_cpu, &t.layout, &t.array, NULL));
      for (gsize signal = 0; signal < t.array.count; signal++)
        check_signal (&t, on_cpu, signal);
    }
    clear_trial (&t);
  }
}

/* These signals are too long for a batch, so a few frames of several are unpacked together. */
static void
test_long_interleaved_signals (void)
{
  enum {
    COUNT = 21
  };
  const char *const cases[] = {" output=complex", " mel-bands=5 log=ln mfcc=3", " average=0",
      " average=3 average-mode=max", " average-time=4000000", " clip-normalize=per-band"};
  for (guint i = 0; i < 2 * G_N_ELEMENTS (cases); i++) {
    g_autoptr (GRand) random = g_rand_new_with_seed (i);
    g_autofree char *settings =
        g_strconcat (" fft-size=64 hop-size=2 padding=reflect batch-frames=96", cases[i / 2], NULL);
    g_autoptr (GpuSpectrogramAnalyzer) analyzer = make_analyzer (settings, spec_test_backend ());
    g_autoptr (GpuSpectrogramAnalyzer) on_cpu = make_analyzer (settings, "cpu");
    Trial t = make_plain_trial (analyzer, COUNT, 1);
    t.layout.sample_stride = COUNT * sizeof (float);
    t.layout.channel_stride = t.array.stride = sizeof (float);
    for (gsize k = 0; k < t.sample_bytes / sizeof (float); k++)
      ((float *) t.array.samples)[k] = (float) g_rand_double_range (random, -0.1, 0.1);
    for (gsize k = 0; k < COUNT; k++)
      ((gint64 *) t.array.lengths)[k] -= (gint64) (7 * k);
    if (i % 2) {
      g_free ((void *) g_steal_pointer (&t.array.lengths));
      g_clear_pointer (&t.array.frames, g_free);
    }
    run_on_device (analyzer, &t, TRUE);
    for (gsize signal = 0; signal < COUNT; signal++)
      check_signal (&t, on_cpu, signal);
    clear_trial (&t);
  }
}

/* So many share the resampler's blocks, and the last block has fewer than the others. */
static void
test_many_short_signals_resampled (void)
{
  enum {
    COUNT = 803
  };
  const char *const settings =
      " rate=22050 fft-size=32 hop-size=90 padding=zero output=complex batch-frames=0";
  g_autoptr (GpuSpectrogramAnalyzer) analyzer = make_analyzer (settings, "fused");
  g_autoptr (GpuSpectrogramAnalyzer) on_cpu = make_analyzer (settings, "cpu");
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  Trial t = make_plain_trial (analyzer, COUNT, 1);
  for (gsize k = 0; k < t.sample_bytes / sizeof (float); k++)
    ((float *) t.array.samples)[k] = (float) g_rand_double_range (random, -0.1, 0.1);
  for (gsize k = 0; k < COUNT; k += 2)
    ((gint64 *) t.array.lengths)[k] = g_rand_int_range (random, 0, 200);
  run_on_device (analyzer, &t, TRUE);
  for (gsize signal = 0; signal < COUNT; signal++)
    check_signal (&t, on_cpu, signal);
  clear_trial (&t);
}

/* A graph refers to the tables of the runner that it has captured. */
static void
test_only_captured_runners_pile_up (void)
{
  g_autoptr (GpuSpectrogramAnalyzer) analyzer =
      make_analyzer (" fft-size=64 hop-size=200 channel-mode=mix", "fused");
  GpuSpectrogramCuda cuda = {0};
  g_assert_cmpint (spec_cuda->stream_new ((SpecCudaStream **) &cuda.stream), ==, SPEC_STATUS_OK);
  for (guint channels = 1; channels < 40; channels++) {
    const GpuSpectrogramLayout layout = {GPU_SPECTROGRAM_SAMPLE_FLOAT32, .channels = channels};
    spec_double_machine.is_capturing = channels == 1;
    g_assert_true (gpu_spectrogram_analyzer_enqueue (analyzer, &layout, NULL, 0, &cuda, NULL));
  }
  spec_cuda->stream_free (cuda.stream);
  g_assert_cmpuint (g_slist_length (analyzer->idle), ==, 17);
  const SpecRunner *oldest = g_slist_last (analyzer->idle)->data;
  g_assert_cmpuint (oldest->kind.input.channels, ==, 1);
}

static void
test_strides_share_a_runner (void)
{
  g_autoptr (GpuSpectrogramAnalyzer) analyzer =
      make_analyzer (" fft-size=64", spec_test_backend ());
  for (gsize rows = 2; rows < 258; rows++) {
    const GpuSpectrogramLayout layout = {GPU_SPECTROGRAM_SAMPLE_FLOAT32, 1, 4 * (gssize) rows, 4};
    const GpuSpectrogramArray array = {.count = rows, .stride = 4, .length = 64};
    gsize size;
    g_assert_true (gpu_spectrogram_analyzer_get_array_workspace_size (
        analyzer, &layout, &array, 0, &size, NULL));
  }
  g_assert_cmpuint (g_slist_length (analyzer->idle), ==, 1);
}

int
main (int argc, char **argv)
{
  spec_test_start ();
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/as-if-alone", test_each_signal_as_if_alone);
  g_test_add_data_func ("/wrong-lengths/frames", " fft-size=64 hop-size=64", test_wrong_lengths);
  g_test_add_data_func ("/wrong-lengths/clips",
      " fft-size=64 hop-size=64 clip-frames=2 clip-normalize=per-band", test_wrong_lengths);
  g_test_add_func ("/one-frame", test_one_frame_beside_several);
  if (spec_test_on_gpu ()) {
    g_test_add_func ("/strides", test_strides_share_a_runner);
    g_test_add_func ("/long-interleaved", test_long_interleaved_signals);
  }
  if (g_str_equal (spec_test_backend (), "fused")) {
    g_test_add_data_func ("/four-steps/real", " fft-size=48020 hop-size=70 padding=zero",
        test_lengths_at_a_large_size);
    g_test_add_data_func ("/four-steps/iq",
        " fft-size=30375 hop-size=40 padding=reflect input=iq average=2",
        test_lengths_at_a_large_size);
    g_test_add_data_func ("/mixed-radix",
        " fft-size=4375 hop-size=40 padding=reflect input=iq average=2",
        test_lengths_at_a_large_size);
    g_test_add_func ("/short-resampled", test_many_short_signals_resampled);
    g_test_add_func ("/several-sets", test_clips_in_several_sets);
  }
  if (spec_test_on_double () && g_str_equal (spec_test_backend (), "fused")) {
    g_test_add_func ("/launches", test_launches_do_not_grow_with_the_signals);
    g_test_add_func ("/captured-runners", test_only_captured_runners_pile_up);
  }
  return g_test_run ();
}
