/* The pieces of an inverse stream against the inverse of whole signals. */
#include "tests/api/trials.h"
#include "tests/cuda/double.h"
#include "tests/support/environment.h"

typedef struct {
  GpuSpectrogramInverseStream *stream;
  gboolean on_device;
  GpuSpectrogramInverse whole;
  gsize frame_floats;
  gint64 frames; /* these two count what has passed */
  gint64 samples;
} Trial;

/* Pushes the next frames of the whole, and checks the samples that come. */
static void
push (Trial *t, GpuSpectrogramInverseChunk chunk)
{
  const GpuSpectrogramInverse *whole = &t->whole;
  g_autoptr (GError) error = NULL;
  gint64 count = 0;
  gpu_spectrogram_inverse_stream_count_samples (t->stream, &chunk, &count, &error);
  g_assert_no_error (error);
  g_assert_cmpint (t->samples + count, <=, whole->length);

  const gsize in = chunk.frames * t->frame_floats, out = count * whole->channels;
  const gsize in_bytes = whole->count * in * 4, out_bytes = whole->count * out * 4;
  g_autofree float *spectra = g_malloc (in_bytes + 1);
  g_autofree float *samples = memset (g_malloc (out_bytes + 1), 0xff, out_bytes);
  for (gsize row = 0; row < whole->count; row++)
    memcpy (spectra + row * in,
        (float *) whole->spectra + (row * whole->frames + t->frames) * t->frame_floats, in * 4);
  chunk.spectra = t->on_device ? upload (spectra, in_bytes) : spectra;
  chunk.samples = t->on_device ? upload (samples, out_bytes) : samples;
  gpu_spectrogram_inverse_stream_push (t->stream, &chunk, NULL, &error);
  g_assert_no_error (error);
  if (t->on_device) {
    g_assert_true (spec_gpu_wait_for_default_stream (0, NULL));
    download (spectra, (void *) chunk.spectra, in_bytes);
    download (samples, chunk.samples, out_bytes);
  }

  /* cuFFT chooses its kernels by the size of a batch. */
  const gboolean is_exact = !spec_test_on_gpu () || spec_test_on_double ();
  for (gsize row = 0; row < whole->count; row++) {
    const float *expected = whole->samples + (row * whole->length + t->samples) * whole->channels;
    if (is_exact)
      g_assert_cmpmem (samples + row * out, out * 4, expected, out * 4);
    for (gsize i = 0; i < out && !is_exact; i++)
      g_assert_cmpfloat_with_epsilon (samples[row * out + i], expected[i], 1e-5);
  }
  t->frames += chunk.frames;
  t->samples += count;
}

static void
check_signals (Trial *t, GpuSpectrogramAnalyzer *analyzer, GRand *random, gint64 length)
{
  GpuSpectrogramInverse *whole = &t->whole;
  GpuSpectrogramShape shape;
  gpu_spectrogram_analyzer_get_shape (analyzer, whole->channels, length, &shape);
  const gboolean has_length = !one_in (random, 3);
  t->frame_floats = (gsize) 2 * shape.bins * whole->channels;
  t->frames = t->samples = 0;
  whole->frames = shape.frames;
  whole->length =
      has_length ? length : gpu_spectrogram_analyzer_count_samples (analyzer, shape.frames);
  const gsize floats = whole->count * whole->frames * t->frame_floats;
  g_autofree float *spectra = whole->spectra = g_new (float, floats + 1);
  g_autofree float *samples = whole->samples =
      g_new (float, whole->count * whole->length * whole->channels + 1);
  for (gsize i = 0; i < floats; i++)
    spectra[i] = (float) g_rand_double_range (random, -1, 1);
  g_assert_true (gpu_spectrogram_analyzer_invert (analyzer, whole, NULL, NULL));

  for (gboolean ends = FALSE; !ends;) {
    const gint64 drawn = g_rand_int_range (random, 0, one_in (random, 3) ? 90 : 5);
    const gint64 frames = MIN (drawn, whole->frames - t->frames);
    ends = t->frames + frames == whole->frames && one_in (random, 2);
    push (t,
        (GpuSpectrogramInverseChunk){
            frames, .ends = ends, .has_length = ends && has_length, .length = length});
  }
  g_assert_cmpint (t->samples, ==, whole->length);
}

static void
test_pieces (void)
{
  static const gint sizes[] = {2, 16, 67, 64, 400, 256, 512};
  for (guint round = 0; round < spec_test_rounds (spec_test_on_double () ? 14 : 140); round++) {
    g_autoptr (GRand) random = g_rand_new_with_seed (round);
    const gint size = sizes[round % G_N_ELEMENTS (sizes)];
    const gint window =
        one_in (random, 2) ? size : g_rand_int_range (random, size / 2 + 1, size + 1);
    const gint hop = g_rand_int_range (random, window / 9 + 1, window + 1);
    g_autofree char *settings = g_strdup_printf (
        " output=complex window=hamming fft-size=%d window-size=%d hop-size=%d padding=%s%s%s",
        size, window, hop, PICK (random, "none", "zero", "reflect", "kaldi", "vocoder", "causal"),
        PICK (random, "", "", " window-align=left", " batch-frames=5"),
        PICK (random, "", "", " drop-last-frame=true", " pad-to-multiple=700"));
    g_test_message ("round %u:%s", round, settings);
    g_autoptr (GpuSpectrogramAnalyzer) analyzer = make_analyzer (settings, spec_test_backend ());
    Trial t = {.on_device = spec_test_on_gpu () && round % 3,
        .whole = {g_rand_int_range (random, 1, 4), .channels = g_rand_int_range (random, 1, 3)}};
    g_autoptr (GpuSpectrogramInverseStream) stream = t.stream = gpu_spectrogram_inverse_stream_new (
        analyzer, t.whole.channels, t.whole.count, 4, t.on_device ? 0 : GPU_SPECTROGRAM_HOST, NULL);
    g_assert_nonnull (stream);
    check_signals (&t, analyzer, random, g_rand_int_range (random, 0, 120 * hop));
    check_signals (&t, analyzer, random, g_rand_int_range (random, 0, 2 * size));
  }
}

static gint64
count (GpuSpectrogramInverseStream *stream, GpuSpectrogramInverseChunk chunk)
{
  gint64 samples = -1;
  gpu_spectrogram_inverse_stream_count_samples (stream, &chunk, &samples, NULL);
  return samples;
}

static void
test_samples_come_at_once (void)
{
  static const struct {
    const char *settings;
    gint64 of_ten_frames;
  } cases[] = {{" hop-size=16", 160}, {" hop-size=16 padding=reflect", 128},
      {" hop-size=16 padding=causal", 112}, {" hop-size=48 padding=reflect", 432},
      {" hop-size=16 padding=reflect pad-to-multiple=100", 101}};
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autofree char *settings =
        g_strconcat (" output=complex fft-size=64", cases[i].settings, NULL);
    g_autoptr (GpuSpectrogramAnalyzer) analyzer = make_analyzer (settings, "cpu");
    g_autoptr (GpuSpectrogramInverseStream) stream =
        gpu_spectrogram_inverse_stream_new (analyzer, 1, 1, 0, GPU_SPECTROGRAM_HOST, NULL);
    g_assert_cmpint (
        count (stream, (GpuSpectrogramInverseChunk){.frames = 10}), ==, cases[i].of_ten_frames);
  }
}

static void
test_refusals_change_nothing (void)
{
  g_autoptr (GpuSpectrogramAnalyzer) of_power = make_analyzer ("", "cpu");
  g_autoptr (GpuSpectrogramAnalyzer) analyzer = make_analyzer (" output=complex fft-size=8", "cpu");
  g_assert_null (gpu_spectrogram_inverse_stream_new (of_power, 1, 1, 0, SPEC_HOST, NULL));
  g_autoptr (GpuSpectrogramAnalyzer) too_long =
      make_analyzer (" output=complex pad-to-multiple=100000 memory-limit=1000000", "cpu");
  g_assert_null (gpu_spectrogram_inverse_stream_new (too_long, 1, 1, 0, SPEC_HOST, NULL));
  g_assert_null (gpu_spectrogram_inverse_stream_new (analyzer, 0, 1, 0, SPEC_HOST, NULL));
  g_assert_null (gpu_spectrogram_inverse_stream_new (analyzer, 1, 0, 0, SPEC_HOST, NULL));
  g_assert_null (gpu_spectrogram_inverse_stream_new (analyzer, 1, 1, 0, 0, NULL));

  g_autoptr (GpuSpectrogramInverseStream) stream =
      gpu_spectrogram_inverse_stream_new (analyzer, 1, 1, 0, SPEC_HOST, NULL);
  double spectra[3 * 5] = {0};
  float samples[16];
  const GpuSpectrogramInverseChunk wrong[] = {{-1, spectra, .samples = samples},
      {1, .samples = samples}, {1, .spectra = spectra},
      {1, spectra, samples, .has_length = TRUE, .length = 9}, {0, NULL, samples, TRUE, TRUE, 5}};
  g_assert_true (gpu_spectrogram_inverse_stream_push (
      stream, &(GpuSpectrogramInverseChunk){3, spectra, .samples = samples}, NULL, NULL));
  for (guint i = 0; i < G_N_ELEMENTS (wrong); i++) {
    g_autoptr (GError) error = NULL;
    gpu_spectrogram_inverse_stream_push (stream, &wrong[i], NULL, &error);
    g_assert_error (error, GPU_SPECTROGRAM_ERROR, GPU_SPECTROGRAM_ERROR_SETTINGS);
    g_assert_cmpint (count (stream, (GpuSpectrogramInverseChunk){.ends = TRUE}), ==, 6);
  }
}

/* A large chunk is read where it lies, so the stream's memory does not grow with it. */
static void
test_large_chunks_on_a_gpu (void)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (0);
  g_autoptr (GpuSpectrogramAnalyzer) analyzer = make_analyzer (
      " output=complex fft-size=2048 window=hamming batch-frames=16", spec_test_backend ());
  const gint64 frames = 270;
  Trial t = {gpu_spectrogram_inverse_stream_new (analyzer, 1, 2, frames, 0, NULL), TRUE,
      {2, 1, 2 * frames, .length = gpu_spectrogram_analyzer_count_samples (analyzer, 2 * frames)},
      .frame_floats = 2050};
  const gsize floats = t.frame_floats * 4 * frames;
  g_autofree float *spectra = t.whole.spectra = g_new (float, floats);
  g_autofree float *samples = t.whole.samples = g_new (float, 2 * t.whole.length);
  for (gsize i = 0; i < floats; i++)
    spectra[i] = (float) g_rand_double_range (random, -1, 1);
  g_assert_true (gpu_spectrogram_analyzer_invert (analyzer, &t.whole, NULL, NULL));
  const gsize before = spec_double_use ().device_bytes;
  push (&t, (GpuSpectrogramInverseChunk){.frames = frames});
  push (&t, (GpuSpectrogramInverseChunk){frames, .ends = TRUE});
  g_assert_cmpint (t.samples, ==, t.whole.length);
  if (spec_test_on_double ())
    g_assert_cmpuint (spec_double_use ().device_bytes - before, <, 2 << 20);
  gpu_spectrogram_inverse_stream_free (t.stream);
}

int
main (int argc, char **argv)
{
  spec_test_start ();
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/inverse-streams/pieces", test_pieces);
  if (spec_test_on_gpu ()) {
    g_test_add_func ("/inverse-streams/large-chunks", test_large_chunks_on_a_gpu);
  } else {
    g_test_add_func ("/inverse-streams/at-once", test_samples_come_at_once);
    g_test_add_func ("/inverse-streams/refusals", test_refusals_change_nothing);
  }
  return g_test_run ();
}
