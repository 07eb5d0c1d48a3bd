/* Streams of many rows that come and go, against one call for each whole signal. */
#include <math.h>

#include "tests/api/trials.h"
#include "tests/cuda/double.h"
#include "tests/support/environment.h"

#define POISON 0x7b /* as floats and as halves, a large number */
#define NOISE_VALUES (1 << 16)

/* So many channels make a stream cut long averages into parts, and long chunks into slices. */
#define MANY_CHANNELS 32
#define SLICED_LENGTH 66000

typedef struct {
  GByteArray *samples; /* these two are of the signal so far */
  GByteArray *output;
} Row;

typedef struct {
  GRand *random;
  GpuSpectrogramAnalyzer *analyzer;
  GpuSpectrogramStream *stream;
  GpuSpectrogramLayout layout;
  gsize sample_bytes;
  gsize row_count;
  Row *rows;
  gboolean on_device;
  gboolean has_same_bits;
  gboolean has_clip_axis;
} Trial;

static gint64
draw_length (GRand *random, gint64 most)
{
  return one_in (random, 5) ? 0 : g_rand_int_range (random, 0, (gint) most + 1);
}

/* Each value is drawn from a table, which is far quicker than drawing it afresh. */
static void
fill_with_noise (const Trial *t, guint8 *to, gsize values)
{
  static gint16 noise[NOISE_VALUES];
  if (noise[0] == 0) {
    g_autoptr (GRand) random = g_rand_new_with_seed (1);
    for (gsize i = 0; i < NOISE_VALUES; i++)
      noise[i] = (gint16) (g_rand_int_range (random, -3000, 3000) | 1);
  }
  const gsize size = t->sample_bytes / t->layout.channels, start = g_rand_int (t->random);
  for (gsize i = 0; i < values; i++, to += size) {
    const gint16 whole = noise[(start + i) % (NOISE_VALUES - 1)];
    const float single = whole / 32768.0F;
    if (size == sizeof single)
      memcpy (to, &single, sizeof single);
    else
      memcpy (to, &whole, sizeof whole);
  }
}

static void
check_signal (const Trial *t, gsize index)
{
  const Row *row = &t->rows[index];
  GpuSpectrogramSignal whole = {row->samples->data, .length = row->samples->len / t->sample_bytes};
  GpuSpectrogramShape shape;
  gpu_spectrogram_analyzer_get_shape (t->analyzer, t->layout.channels, whole.length, &shape);
  g_autofree void *expected = whole.output = g_malloc (shape.bytes + 1);
  g_assert_true (gpu_spectrogram_analyzer_run (t->analyzer, &t->layout, &whole, 1, NULL));
  g_assert_cmpuint (row->output->len, ==, shape.bytes);

  const gboolean halves = shape.type == GPU_SPECTROGRAM_VALUE_FLOAT16;
  const gsize count = shape.bytes / (halves ? 2 : 4);
  float peak = 0;
  for (gsize i = 0; i < count; i++)
    peak = MAX (peak, fabsf (read_value (&shape, expected, i)));
  /* Only a run of a few samples has bands that hold nothing but rounding, whose logs may differ. */
  const gboolean is_faint = whole.length < 40 && shape.bins <= 5;
  const float tolerance = t->has_same_bits ? 0
      : is_faint                           ? 30
                                           : peak * (halves ? 2e-3F : 1e-4F) + 1e-6F;
  for (gsize i = 0; i < count; i++) {
    const float wanted = read_value (&shape, expected, i),
                got = read_value (&shape, row->output->data, i);
    if (!(fabsf (got - wanted) <= tolerance))
      g_error ("value %zu of %zu in row %zu, of length %" G_GINT64_FORMAT ", is %.9g and not %.9g",
          i, count, index, whole.length, got, wanted);
  }
  g_byte_array_set_size (row->samples, 0);
  g_byte_array_set_size (row->output, 0);
}

/* Keeps a row's share of a push's output. All the rest must be zeros. */
static void
collect (const Trial *t, Row *row, const GpuSpectrogramShape *shape, guint8 *output, gint64 count)
{
  const gint64 room = t->has_clip_axis ? shape->clips : shape->frames;
  g_assert_cmpint (count, <=, room);
  if (room == 0)
    return;
  /* A clip of a whole signal has its frames in each channel, or even in each bin. */
  const gsize lines = t->has_clip_axis || shape->order == GPU_SPECTROGRAM_ORDER_FRAMES
      ? 1
      : shape->channels * (shape->order == GPU_SPECTROGRAM_ORDER_CLIPS ? 1 : shape->bins);
  const gsize line_bytes = shape->bytes / lines, own_bytes = line_bytes / room * count;
  for (guint8 *line = output; line < output + shape->bytes; line += line_bytes) {
    g_byte_array_append (row->output, line, own_bytes);
    for (gsize i = own_bytes; i < line_bytes; i++)
      g_assert_cmpuint (line[i], ==, 0);
  }
}

static void
push_from_host (const Trial *t, GpuSpectrogramChunks chunks, gsize output_bytes)
{
  g_autoptr (GError) error = NULL;
  void *output = chunks.output;
  if (t->on_device) {
    chunks.samples = upload (chunks.samples, t->row_count * chunks.stride);
    chunks.output = upload (output, output_bytes);
  }
  gpu_spectrogram_stream_push_rows (t->stream, &chunks, NULL, &error);
  g_assert_no_error (error);
  if (t->on_device) {
    g_assert_true (spec_gpu_wait_for_default_stream (0, NULL));
    download (output, chunks.output, output_bytes);
    spec_gpu_free (0, SPEC_MEMORY_DEVICE, (void *) chunks.samples);
  }
}

/* One row in `odd_rows` has a shorter chunk, or ends. 0 keeps them in step. */
static void
push (const Trial *t, gint64 length, gint odd_rows, gboolean all_end)
{
  const gsize rows = t->row_count;
  const gsize stride = length * t->sample_bytes + (one_in (t->random, 4) ? 3 : 0);
  g_autofree guint8 *samples = memset (g_malloc (rows * stride + 1), 0xff, rows * stride);
  g_autofree gint64 *lengths = g_new (gint64, rows), *counts = g_new (gint64, rows);
  g_autofree guint8 *ends = g_malloc (rows);
  for (gsize i = 0; i < rows; i++) {
    const gboolean is_short = odd_rows && one_in (t->random, odd_rows);
    lengths[i] = is_short ? draw_length (t->random, length) : length;
    ends[i] = all_end || (odd_rows && one_in (t->random, 3 * odd_rows));
    fill_with_noise (t, samples + i * stride, lengths[i] * t->layout.channels);
    g_byte_array_append (t->rows[i].samples, samples + i * stride, lengths[i] * t->sample_bytes);
  }

  GpuSpectrogramChunks chunks = {samples, (gssize) stride, length, odd_rows ? lengths : NULL,
      odd_rows || all_end ? ends : NULL, .counts = counts};
  GpuSpectrogramShape shape;
  g_assert_true (gpu_spectrogram_stream_get_rows_shape (t->stream, &chunks, &shape, NULL));
  g_autofree guint8 *output = chunks.output =
      memset (g_malloc (rows * shape.bytes + 1), POISON, rows * shape.bytes);
  push_from_host (t, chunks, rows * shape.bytes);
  for (gsize i = 0; i < rows; i++) {
    collect (t, &t->rows[i], &shape, output + i * shape.bytes, counts[i]);
    if (ends[i])
      check_signal (t, i);
  }
}

static Trial
open_trial (GRand *random, const char *settings, gsize rows, guint channels, gboolean on_device)
{
  g_autoptr (GError) error = NULL;
  const gboolean is_float = channels == MANY_CHANNELS || !one_in (random, 3);
  Trial t = {random, make_analyzer (settings, spec_test_backend ()),
      .layout = {is_float ? GPU_SPECTROGRAM_SAMPLE_FLOAT32 : GPU_SPECTROGRAM_SAMPLE_INT16,
          channels},
      (gsize) channels * (is_float ? 4 : 2), rows, g_new (Row, rows), on_device,
      .has_clip_axis = strstr (settings, "clip-frames") != NULL};
  /* Clips are made by other code on the host, averages in another order, and cuFFT's kernels depend
   * on the batch. */
  t.has_same_bits = !(on_device && strstr (settings, "clip-")) && !strstr (settings, "average") &&
      !g_str_equal (spec_test_backend (), "cufft");
  t.stream = gpu_spectrogram_stream_new_rows (
      t.analyzer, t.layout.type, channels, rows, 0, on_device ? 0 : GPU_SPECTROGRAM_HOST, &error);
  g_assert_no_error (error);
  for (gsize i = 0; i < rows; i++)
    t.rows[i] = (Row){g_byte_array_new (), g_byte_array_new ()};
  return t;
}

static void
close_trial (Trial *t)
{
  gpu_spectrogram_analyzer_free (t->analyzer);
  gpu_spectrogram_stream_free (t->stream);
  for (gsize i = 0; i < t->row_count; i++) {
    g_byte_array_unref (t->rows[i].samples);
    g_byte_array_unref (t->rows[i].output);
  }
  g_free (t->rows);
}

static void
test_each_signal_as_if_whole (void)
{
  for (guint seed = 0; seed < spec_test_rounds (spec_test_on_double () ? 20 : 200); seed++) {
    g_autoptr (GRand) random = g_rand_new_with_seed (seed);
    g_autofree char *usual = draw_settings (random);
    /* These rates are halved first, take cubics, and rise. */
    g_autofree char *analysis = g_strconcat (usual,
        strstr (usual, "average-time")
            ? ""
            : PICK (random, "", "", "", " rate=3200", " rate=7919", " rate=24000"),
        one_in (random, 8) ? " padding=vocoder" : "", NULL);
    g_autofree char *settings = seed % 4 == 3 ? draw_clips (random, analysis)
        : seed % 8 == 2                       ? draw_pairs (random, analysis)
                                              : g_strdup (analysis);
    const gsize rows = seed % 40 == 9 ? 300 : g_rand_int_range (random, 1, 8);
    const guint channels =
        one_in (random, strstr (settings, "cross") ? 1 : 4) ? g_rand_int_range (random, 2, 4) : 1;
    const gint odd_rows = one_in (random, 4) ? 0 : g_rand_int_range (random, 1, 6);
    const gint longest = rows > 8 || one_in (random, 3) ? 90 : 600;
    g_test_message ("%u:%s, %zu rows of %u channels", seed, settings, rows, channels);
    spec_double_machine.pinned_capacity = seed % 10 ? G_MAXINT32 : 0;
    Trial t = open_trial (random, settings, rows, channels, spec_test_on_gpu () && seed % 5);
    for (gint left = g_rand_int_range (random, 0, 12); left >= 0; left--)
      push (&t, draw_length (random, longest), odd_rows, left == 0);
    close_trial (&t);
  }
}

static void
test_long_chunks_and_averages (void)
{
  const char *const averages[] = {" average=0 rate=11025", " average-time=1100000000",
      " average=50 average-mode=max clip-frames=2", " average=1",
      " average-time=900000000 average-align=inside",
      " average-time=1100010000 average-align=share fft-size=320"};
  for (guint seed = 0; seed < spec_test_rounds (G_N_ELEMENTS (averages) + 1); seed++) {
    g_autoptr (GRand) random = g_rand_new_with_seed (seed);
    g_autofree char *settings = g_strconcat (" fft-size=64 hop-size=300 channel-mode=mix",
        PICK (random, " padding=none", " padding=reflect", " padding=kaldi batch-frames=11"),
        averages[seed % G_N_ELEMENTS (averages)], NULL);
    g_test_message ("%u:%s", seed, settings);
    Trial t = open_trial (random, settings, 2, MANY_CHANNELS, spec_test_on_gpu () && seed % 6 < 5);
    for (gint left = 5; left >= 0; left--)
      push (&t, left == 3 ? SLICED_LENGTH : g_rand_int_range (random, 0, 9000), 3, left == 0);
    close_trial (&t);
  }
}

/* So many rows add up single frames. Those of many pairs do not all fit the stream's room at once,
 * and they make even a short average a long one. */
static void
test_averages_of_many_rows (void)
{
  const char *const averages[] = {" average=0 average-mode=max", " average-time=12600000",
      " average-time=15010000 average-align=share hop-size=13", " average=0",
      " average-time=40000000 average-align=inside", " average-time=20000000 average-mode=max"};
  for (guint seed = 0; seed < spec_test_rounds (G_N_ELEMENTS (averages)); seed++) {
    g_autoptr (GRand) random = g_rand_new_with_seed (seed);
    g_autofree char *usual = draw_settings (random);
    g_autofree char *analysis = g_strconcat (usual, " average=1 average-time=0 average-mode=mean",
        " average-align=center", averages[seed % G_N_ELEMENTS (averages)], NULL);
    g_autofree char *settings = seed % 7 == 2 ? draw_pairs (random, analysis)
        : seed % 7 == 5                       ? draw_clips (random, analysis)
                                              : g_strdup (analysis);
    const gsize rows = seed % 5 == 1 ? 140 : 6;
    g_test_message ("%u:%s", seed, settings);
    Trial t = open_trial (random, settings, rows, seed % 7 == 2 ? 2 : 1, spec_test_on_gpu ());
    for (gint left = 6; left >= 0; left--)
      push (&t, draw_length (random, rows > 6 ? 100 : 500), left < 5 ? 3 : 0, left == 0);
    close_trial (&t);
  }

  g_autoptr (GRand) random = g_rand_new_with_seed (0);
  Trial t = open_trial (random,
      " fft-size=64 hop-size=300 output=coherence average=25 padding=zero pad-to-multiple=500", 5,
      MANY_CHANNELS, spec_test_on_gpu ());
  for (gint left = 2; left >= 0; left--)
    push (&t, left == 1 ? 8000 : 700, left < 2 ? 2 : 0, left == 0);
  close_trial (&t);
}

/* A stream of silence on the double, whose work is counted. */
typedef struct {
  guint64 launches; /* the most of a push, but for the first two */
  gsize bytes;      /* that it holds in the end */
} Cost;

/* Row i of the first chunk is shorter by i times `skew`. With `one_goes_on`, only the first row has
 * samples after that. */
static Cost
measure_cost (const char *settings, gsize rows, gint64 length, guint pushes, gint64 skew,
    gboolean one_goes_on)
{
  g_autoptr (GpuSpectrogramAnalyzer) analyzer = make_analyzer (settings, "fused");
  g_autofree float *silence = g_new0 (float, length);
  float *samples = upload (silence, length * sizeof (float));
  const gsize before = spec_double_use ().device_bytes;
  g_autoptr (GpuSpectrogramStream) stream = gpu_spectrogram_stream_new_rows (
      analyzer, GPU_SPECTROGRAM_SAMPLE_FLOAT32, 1, rows, length, 0, NULL);
  g_autofree gint64 *lengths = g_new (gint64, rows);
  Cost cost = {0};
  for (guint i = 0; i < pushes; i++) {
    for (gsize row = 0; row < rows; row++)
      lengths[row] =
          i == 0 ? length - (gint64) row * skew % length : length * (row == 0 || !one_goes_on);
    GpuSpectrogramChunks chunks = {samples, 0, length, .lengths = lengths};
    GpuSpectrogramShape shape;
    g_assert_true (gpu_spectrogram_stream_get_rows_shape (stream, &chunks, &shape, NULL));
    chunks.output = spec_gpu_alloc (0, SPEC_MEMORY_DEVICE, rows * shape.bytes + 1, NULL);
    const guint64 launches = spec_double_use ().launches;
    g_assert_true (gpu_spectrogram_stream_push_rows (stream, &chunks, NULL, NULL));
    g_assert_true (spec_gpu_wait_for_default_stream (0, NULL));
    cost.launches = MAX (cost.launches, i > 1 ? spec_double_use ().launches - launches : 0);
    spec_gpu_free (0, SPEC_MEMORY_DEVICE, chunks.output);
  }
  cost.bytes = spec_double_use ().device_bytes - before;
  spec_gpu_free (0, SPEC_MEMORY_DEVICE, samples);
  g_test_message (
      "%zu rows of%s: %u launches, %zu bytes", rows, settings, (guint) cost.launches, cost.bytes);
  return cost;
}

static void
test_averages_share_their_launches (void)
{
  const char *const averages[] = {" average=0", " average=40 mel-bands=3 log=db",
      " average-time=100000000", " average-time=100010000 average-align=share hop-size=30"};
  for (guint i = 0; i < G_N_ELEMENTS (averages); i++) {
    g_autofree char *settings = g_strconcat (" fft-size=32 hop-size=32", averages[i], NULL);
    g_assert_cmpuint (measure_cost (settings, 1024, 330, 6, 0, FALSE).launches, <=, 6);
  }
  /* Here every row is somewhere else, and a launch has room for the lists of only 100 to 240. */
  g_assert_cmpuint (
      measure_cost (" fft-size=32 hop-size=32 average-time=100000000", 1024, 320, 6, 37, FALSE)
          .launches,
      <=, 32);
}

static void
test_memory_of_many_rows (void)
{
  const char *const settings[] = {" fft-size=400 hop-size=160 average=100",
      " fft-size=512 hop-size=256 average-time=1000000000", " fft-size=400 hop-size=16000",
      " fft-size=400 hop-size=16000 average-time=10000000000"};
  for (guint i = 0; i < G_N_ELEMENTS (settings); i++)
    g_assert_cmpuint (measure_cost (settings[i], 1024, 1280, 2, 0, FALSE).bytes, <, 100000000);

  /* A row of the longest's size for all would take 270 MB. */
  const Cost whole =
      measure_cost (" fft-size=128 hop-size=160 clip-normalize=whisper", 1024, 1280, 128, 0, TRUE);
  g_assert_cmpuint (whole.bytes, <, 100000000);
}

static void
test_wrong_chunks_change_nothing (void)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (0);
  Trial t = open_trial (random, " fft-size=64", 2, 1, spec_test_on_gpu ());
  push (&t, 100, 0, FALSE);
  float room[1000];
  const GpuSpectrogramChunks wrong[] = {{room, .length = -1, .output = room},
      {room, .length = 9, .lengths = (gint64[]){9, 10}, .output = room},
      {room, .length = 9, .lengths = (gint64[]){-1, 9}, .output = room},
      {.length = 9, .output = room}, {room, .length = 99}};
  for (guint i = 0; i < G_N_ELEMENTS (wrong); i++) {
    g_autoptr (GError) error = NULL;
    g_assert_false (gpu_spectrogram_stream_push_rows (t.stream, &wrong[i], NULL, &error));
    g_assert_error (error, GPU_SPECTROGRAM_ERROR, GPU_SPECTROGRAM_ERROR_SETTINGS);
  }
  g_assert_false (gpu_spectrogram_stream_push (t.stream, room, 9, NULL));
  g_assert_null (gpu_spectrogram_stream_new_rows (t.analyzer, t.layout.type, 1, 0, 0, 0, NULL));
  push (&t, 100, 0, TRUE);
  close_trial (&t);
}

/* The double runs a stream's work only when something waits for it. So the output stays as it was
 * after a push that does not wait, and is wrong if a push does not follow the one before. */
static void
test_pushes_follow_each_other_without_waiting (void)
{
  enum {
    ROWS = 500,
    LENGTH = 64,
    PUSHES = 6
  };
  g_autoptr (GpuSpectrogramAnalyzer) analyzer =
      make_analyzer (" fft-size=64 hop-size=64 window=rectangular padding=zero", "fused");
  spec_double_machine.devices = 4;
  g_autoptr (GpuSpectrogramStream) stream = gpu_spectrogram_stream_new_rows (
      analyzer, GPU_SPECTROGRAM_SAMPLE_FLOAT32, 1, ROWS, LENGTH, 3, NULL);
  float *samples = spec_gpu_alloc (3, SPEC_MEMORY_DEVICE, LENGTH * sizeof (float), NULL);
  float *output = spec_gpu_alloc (3, SPEC_MEMORY_DEVICE, sizeof (float) * ROWS * 2 * 33, NULL);
  for (gsize i = 0; i < LENGTH; i++)
    samples[i] = 1;
  SpecCudaStream *cuda_streams[PUSHES];
  guint8 ends[ROWS] = {0};
  GpuSpectrogramChunks chunks = {samples, 0, LENGTH, .ends = ends, .output = output};
  for (gsize i = 0; i < PUSHES; i++) {
    g_assert_cmpint (spec_cuda->stream_new (&cuda_streams[i]), ==, SPEC_STATUS_OK);
    ends[i + 1] = i > 0;
    const SpecDoubleUse before = spec_double_use ();
    output[0] = -1;
    g_assert_true (gpu_spectrogram_stream_push_rows (stream, &chunks, cuda_streams[i], NULL));
    g_assert_cmpfloat (output[0], ==, -1);
    g_assert_cmpuint (spec_double_use ().launches - before.launches, <=, i ? 4 : 2);
    g_assert_true (i == 0 || spec_double_use ().device_allocations == before.device_allocations);
    ends[i + 1] = FALSE;
  }
  spec_double_machine.is_capturing = TRUE;
  g_assert_false (gpu_spectrogram_stream_push_rows (stream, &chunks, cuda_streams[0], NULL));
  g_assert_cmpint (spec_cuda->stream_sync (cuda_streams[PUSHES - 1]), ==, SPEC_STATUS_OK);
  g_assert_cmpfloat_with_epsilon (output[0], LENGTH * LENGTH, 0.1);
  for (gsize i = 0; i < PUSHES; i++)
    spec_cuda->stream_free (cuda_streams[i]);
  spec_gpu_free (3, SPEC_MEMORY_DEVICE, samples);
  spec_gpu_free (3, SPEC_MEMORY_DEVICE, output);
}

int
main (int argc, char **argv)
{
  spec_test_start ();
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/as-if-whole", test_each_signal_as_if_whole);
  if (!spec_test_on_double () || g_str_equal (spec_test_backend (), "fused"))
    g_test_add_func ("/long", test_long_chunks_and_averages);
  g_test_add_func ("/many-averages", test_averages_of_many_rows);
  g_test_add_func ("/wrong-chunks", test_wrong_chunks_change_nothing);
  if (spec_test_on_double () && g_str_equal (spec_test_backend (), "fused")) {
    g_test_add_func ("/launches", test_averages_share_their_launches);
    g_test_add_func ("/memory", test_memory_of_many_rows);
    g_test_add_func ("/no-wait", test_pushes_follow_each_other_without_waiting);
  }
  return g_test_run ();
}
