/* The C API, on host memory, on a CUDA stream and piece by piece. */
#include <math.h>

#include "api/analyzer.h"
#include "cuda/api.h"
#include "tests/cuda/double.h"
#include "tests/support/environment.h"

#define SIGNALS 4
#define LONGEST 1500
#define VALUES 3 /* for each sample, of which a layout may use fewer */

static const gint64 lengths[SIGNALS] = {LONGEST, 0, 90, 777};
static gint16 noise[SIGNALS][VALUES * LONGEST];

typedef struct {
  const char *settings;
  GpuSpectrogramLayout layout;
} Case;

#define S16 GPU_SPECTROGRAM_SAMPLE_INT16
#define MEL "padding=reflect mel-bands=6 log=log10 "

static const Case cases[] = {
    {"", {S16, .channels = 1}},
    {"output=complex", {S16, 1, .sample_stride = 4}},
    {MEL "rate=11025", {S16, 1, .sample_stride = 6}},
    {MEL "channel-mode=mix", {S16, 2, 2, 2 * LONGEST}},
    {MEL "average=0 mfcc=3 batch-frames=9", {S16, .channels = 2}},
    {"average=20 average-mode=max batch-frames=7", {S16, 3, 2, 2 * LONGEST}},
    {"average-time=30000000 log=db batch-frames=5 clip-frames=2", {S16, .channels = 1}},
    {MEL "clip-frames=8 clip-step=3 clip-normalize=whisper", {S16, .channels = 2}},
    {MEL "clip-frames=3 clip-step=8 average=2 clip-layout=bins-frames", {S16, .channels = 1}},
    {MEL "clip-normalize=mean-std clip-mean=2 clip-mfcc=4 clip-frames=5", {S16, .channels = 2}},
    {MEL "clip-normalize=per-band", {S16, .channels = 2}},
};

static GpuSpectrogramAnalyzer *
make_analyzer (const char *text, const char *backend)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GpuSpectrogramSettings) settings = gpu_spectrogram_settings_new ();
  /* The test double clears all its memory, so the batches are kept small. */
  g_autofree char *all =
      g_strdup_printf ("fft-size=128 hop-size=40 batch-frames=64 backend=%s %s", backend, text);
  g_auto (GStrv) words = g_strsplit_set (g_strstrip (all), " =", -1);
  for (char **word = words; *word; word += 2)
    g_assert_true (gpu_spectrogram_settings_set (settings, word[0], word[1], NULL));
  GpuSpectrogramAnalyzer *analyzer = gpu_spectrogram_analyzer_new (settings, 16000, &error);
  g_assert_no_error (error);
  return analyzer;
}

static gsize
count_bytes (const GpuSpectrogramAnalyzer *analyzer, const Case *c, guint signal)
{
  GpuSpectrogramShape shape;
  gpu_spectrogram_analyzer_get_shape (analyzer, c->layout.channels, lengths[signal], &shape);
  return shape.bytes;
}

static void
pull (GpuSpectrogramStream *stream, GByteArray *output)
{
  GpuSpectrogramShape shape;
  gpu_spectrogram_stream_get_shape (stream, &shape);
  g_autofree guint8 *piece = g_malloc (shape.bytes);
  gpu_spectrogram_stream_pull (stream, piece);
  g_byte_array_append (output, piece, shape.bytes);
}

/* Streams share no cutting of frames or clips with calls on whole signals, so each checks the
 * other. The engine's own tests hold both to the reference. */
static void
assert_equals_stream (const Case *c, guint signal, const float *actual, gsize bytes)
{
  const GpuSpectrogramLayout *layout = &c->layout;
  const gssize step = layout->sample_stride ? layout->sample_stride / 2 : layout->channels;
  const gssize channel_step = layout->channel_stride ? layout->channel_stride / 2 : 1;
  g_autoptr (GpuSpectrogramAnalyzer) analyzer = make_analyzer (c->settings, "cpu");
  g_autoptr (GpuSpectrogramStream) stream =
      gpu_spectrogram_stream_new (analyzer, S16, layout->channels, 0, NULL);
  g_autoptr (GByteArray) output = g_byte_array_new ();
  for (gint64 i = 0; i < lengths[signal]; i++) {
    gint16 sample[VALUES];
    for (guint channel = 0; channel < layout->channels; channel++)
      sample[channel] = noise[signal][i * step + channel * channel_step];
    g_assert_true (gpu_spectrogram_stream_push (stream, sample, 1, NULL));
    if (i % 300 == 0)
      pull (stream, output);
  }
  g_assert_true (gpu_spectrogram_stream_finish (stream, NULL));
  pull (stream, output);

  g_assert_cmpuint (output->len, ==, bytes);
  const float *expected = (const float *) output->data;
  for (gsize i = 0; i < bytes / sizeof (float); i++)
    g_assert_cmpfloat_with_epsilon (actual[i], expected[i], 1e-3 + 1e-4 * fabsf (expected[i]));
}

static void
check_on_host (GpuSpectrogramAnalyzer *analyzer, const Case *c)
{
  g_autoptr (GError) error = NULL;
  GpuSpectrogramSignal signals[SIGNALS];
  for (guint i = 0; i < SIGNALS; i++)
    signals[i] = (GpuSpectrogramSignal){
        noise[i], lengths[i], .output = g_malloc (count_bytes (analyzer, c, i))};
  gpu_spectrogram_analyzer_run (analyzer, &c->layout, signals, SIGNALS, &error);
  g_assert_no_error (error);
  for (guint i = 0; i < SIGNALS; i++) {
    assert_equals_stream (c, i, signals[i].output, count_bytes (analyzer, c, i));
    g_free (signals[i].output);
  }
}

static void
test_on_host (gconstpointer data)
{
  const Case *c = data;
  g_autoptr (GpuSpectrogramAnalyzer) analyzer = make_analyzer (c->settings, spec_test_backend ());
  check_on_host (analyzer, c);
}

static void *
allocate (gsize size)
{
  return size ? spec_gpu_alloc (0, SPEC_MEMORY_DEVICE, size, NULL) : NULL;
}

static void
test_on_a_cuda_stream (gconstpointer data)
{
  const Case *c = data;
  g_autoptr (GError) error = NULL;
  g_autoptr (GpuSpectrogramAnalyzer) analyzer = make_analyzer (c->settings, spec_test_backend ());
  guint8 *samples = allocate (sizeof noise);
  g_assert_true (spec_gpu_copy (0, samples, noise, sizeof noise, NULL));
  GpuSpectrogramSignal signals[SIGNALS];
  for (guint i = 0; i < SIGNALS; i++)
    signals[i] = (GpuSpectrogramSignal){samples + i * sizeof noise[0], lengths[i],
        .output = allocate (count_bytes (analyzer, c, i))};

  GpuSpectrogramCuda cuda = {0};
  gsize size;
  g_assert_cmpint (spec_cuda->stream_new ((SpecCudaStream **) &cuda.stream), ==, SPEC_STATUS_OK);
  gpu_spectrogram_analyzer_get_workspace_size (
      analyzer, &c->layout, signals, SIGNALS, 0, &size, &error);
  g_assert_no_error (error);
  if (size > 0)
    g_assert_false (
        gpu_spectrogram_analyzer_enqueue (analyzer, &c->layout, signals, SIGNALS, &cuda, NULL));
  cuda.workspace = allocate (size);
  cuda.workspace_size = size;

  const guint64 allocations = spec_double_use ().device_allocations;
  gpu_spectrogram_analyzer_enqueue (analyzer, &c->layout, signals, SIGNALS, &cuda, &error);
  g_assert_no_error (error);
  g_assert_cmpuint (spec_double_use ().device_allocations, ==, allocations);
  g_assert_cmpint (spec_cuda->stream_sync (cuda.stream), ==, SPEC_STATUS_OK);
  g_assert_cmpstr (gpu_spectrogram_analyzer_get_backend (analyzer), ==, spec_test_backend ());

  for (guint i = 0; i < SIGNALS; i++) {
    const gsize bytes = count_bytes (analyzer, c, i);
    g_autofree float *output = g_malloc (bytes);
    g_assert_true (!bytes || spec_gpu_copy (0, output, signals[i].output, bytes, NULL));
    assert_equals_stream (c, i, output, bytes);
    spec_gpu_free (0, SPEC_MEMORY_DEVICE, signals[i].output);
  }
  spec_cuda->stream_free (cuda.stream);
  spec_gpu_free (0, SPEC_MEMORY_DEVICE, cuda.workspace);
  spec_gpu_free (0, SPEC_MEMORY_DEVICE, samples);
}

static void
test_workspace_is_bounded (void)
{
  g_autoptr (GpuSpectrogramAnalyzer) analyzer = make_analyzer (
      MEL "batch-frames=0 rate=8000 average=5 mfcc=3 clip-frames=100", spec_test_backend ());
  const GpuSpectrogramSignal year = {.length = (gint64) 16000 * 3600 * 24 * 365};
  gsize size;
  g_assert_true (gpu_spectrogram_analyzer_get_workspace_size (
      analyzer, &cases[0].layout, &year, 1, 0, &size, NULL));
  g_assert_cmpuint (size, <=, 96 << 20);
}

static void
test_workspace_suffices_for_shorter_signals (void)
{
  for (const Case *c = cases; c < cases + G_N_ELEMENTS (cases); c++) {
    g_autofree char *settings = g_strdup_printf ("batch-frames=0 %s", c->settings);
    g_autoptr (GpuSpectrogramAnalyzer) analyzer = make_analyzer (settings, spec_test_backend ());
    const GpuSpectrogramLayout layout = {S16, .channels = c->layout.channels};
    gsize of_shorter = 0, size;
    for (GpuSpectrogramSignal signal = {0}; signal.length < 1 << 26; of_shorter = size) {
      g_assert_true (gpu_spectrogram_analyzer_get_workspace_size (
          analyzer, &layout, &signal, 1, 0, &size, NULL));
      g_assert_cmpuint (size, >=, of_shorter);
      signal.length = 5 * signal.length + 100;
    }
  }
}

/* Signals that lie at even steps are analysed together. */
static void
test_workspace_ignores_addresses (void)
{
  enum {
    COUNT = 8,
    MOST_LENGTH = 40000
  };
  for (const Case *c = cases; c < cases + G_N_ELEMENTS (cases); c++) {
    g_autofree char *settings = g_strdup_printf ("batch-frames=0 %s", c->settings);
    g_autoptr (GpuSpectrogramAnalyzer) analyzer = make_analyzer (settings, spec_test_backend ());
    const GpuSpectrogramLayout layout = {S16, .channels = c->layout.channels};
    for (gint64 length = 200; length < MOST_LENGTH; length += length / 2) {
      GpuSpectrogramShape shape;
      gpu_spectrogram_analyzer_get_shape (analyzer, layout.channels, length, &shape);
      g_autofree gint16 *samples = g_new (gint16, COUNT * length * layout.channels);
      g_autofree guint8 *output = g_malloc (COUNT * shape.bytes + 1);
      GpuSpectrogramSignal nowhere[COUNT], packed[COUNT];
      for (guint i = 0; i < COUNT; i++) {
        nowhere[i] = (GpuSpectrogramSignal){.length = length};
        packed[i] = (GpuSpectrogramSignal){
            samples + i * length * layout.channels, length, .output = output + i * shape.bytes};
      }
      gsize promised, needed;
      g_assert_true (gpu_spectrogram_analyzer_get_workspace_size (
          analyzer, &layout, nowhere, COUNT, 0, &promised, NULL));
      g_assert_true (gpu_spectrogram_analyzer_get_workspace_size (
          analyzer, &layout, packed, COUNT, 0, &needed, NULL));
      g_assert_cmpuint (promised, >=, needed);
    }
  }
}

static gpointer
check_repeatedly (gpointer analyzer)
{
  for (guint i = 0; i < 3; i++)
    check_on_host (analyzer, &cases[0]);
  return NULL;
}

static void
test_threads_share_an_analyzer (void)
{
  g_autoptr (GpuSpectrogramAnalyzer) analyzer = make_analyzer ("", "cpu");
  GThread *other = g_thread_new ("other", check_repeatedly, analyzer);
  check_repeatedly (analyzer);
  g_thread_join (other);
}

static void
test_refusals_leave_the_analyzer_usable (void)
{
  const struct {
    GpuSpectrogramLayout layout;
    GpuSpectrogramSignal signal;
    GpuSpectrogramError code;
  } wrong[] = {
      {{S16, .channels = 0}, {noise, .length = 9}, GPU_SPECTROGRAM_ERROR_SETTINGS},
      {{99, .channels = 1}, {noise, .length = 9}, GPU_SPECTROGRAM_ERROR_SETTINGS},
      {{S16, .channels = 1}, {noise, .length = -1}, GPU_SPECTROGRAM_ERROR_SETTINGS},
      {{S16, .channels = 1}, {(guint8 *) noise + 1, .length = 9}, GPU_SPECTROGRAM_ERROR_LAYOUT},
      {{S16, 1, .sample_stride = -2}, {noise, .length = 9}, GPU_SPECTROGRAM_ERROR_LAYOUT},
      {{S16, 2, 6, 2}, {noise, .length = 9}, GPU_SPECTROGRAM_ERROR_LAYOUT},
      {{S16, 2, 2, 16}, {noise, .length = 9}, GPU_SPECTROGRAM_ERROR_LAYOUT},
      {{S16, .channels = 1}, {NULL, 200, .output = noise}, GPU_SPECTROGRAM_ERROR_SETTINGS},
      {{S16, .channels = 1}, {noise, 200, .output = NULL}, GPU_SPECTROGRAM_ERROR_SETTINGS},
  };
  g_autoptr (GpuSpectrogramAnalyzer) analyzer = make_analyzer ("", "cpu");
  for (guint i = 0; i < G_N_ELEMENTS (wrong); i++) {
    g_autoptr (GError) error = NULL;
    g_assert_false (
        gpu_spectrogram_analyzer_run (analyzer, &wrong[i].layout, &wrong[i].signal, 1, &error));
    g_assert_error (error, GPU_SPECTROGRAM_ERROR, (gint) wrong[i].code);
  }
  check_on_host (analyzer, &cases[0]);
}

static void
test_null_is_no_stream_and_no_array (void)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GpuSpectrogramAnalyzer) analyzer = make_analyzer ("", "cpu");
  g_autoptr (GpuSpectrogramStream) stream = gpu_spectrogram_stream_new (analyzer, S16, 1, 0, NULL);
  g_assert_false (gpu_spectrogram_stream_push (stream, NULL, 9, &error));
  g_assert_error (error, GPU_SPECTROGRAM_ERROR, GPU_SPECTROGRAM_ERROR_SETTINGS);
  g_autoptr (GpuSpectrogramSettings) settings = gpu_spectrogram_settings_new ();
  g_assert_false (gpu_spectrogram_settings_set_array (settings, "filterbank", NULL, 2, 2, NULL));
}

static void
test_many_strides_keep_few_runners (void)
{
  g_autoptr (GpuSpectrogramAnalyzer) analyzer = make_analyzer ("", "cpu");
  for (guint step = 2; step < 40; step++) {
    gint16 packed[128];
    for (gsize i = 0; i < G_N_ELEMENTS (packed); i++)
      packed[i] = ((const gint16 *) noise)[i * step];
    float actual[65], expected[65];
    const GpuSpectrogramLayout strided = {S16, 1, .sample_stride = 2 * (gssize) step};
    const GpuSpectrogramSignal signals[] = {
        {noise, 128, .output = actual}, {packed, 128, .output = expected}};
    g_assert_true (gpu_spectrogram_analyzer_run (analyzer, &strided, &signals[0], 1, NULL));
    g_assert_true (gpu_spectrogram_analyzer_run (analyzer, &cases[0].layout, &signals[1], 1, NULL));
    g_assert_cmpmem (actual, sizeof actual, expected, sizeof expected);
  }
  g_assert_cmpuint (g_slist_length (analyzer->idle), <=, 8);
}

static void
test_audio_frames_and_tables (void)
{
  g_autoptr (GpuSpectrogramAnalyzer) analyzer =
      make_analyzer (MEL "pad-to-multiple=4000 clip-normalize=mean-std clip-mean=2", "cpu");
  g_assert_cmpint (gpu_spectrogram_analyzer_count_audio_frames (analyzer, 0), ==, 0);
  g_assert_cmpint (gpu_spectrogram_analyzer_count_audio_frames (analyzer, 400), ==, 10);
  g_assert_cmpint (gpu_spectrogram_analyzer_count_audio_frames (analyzer, 401), ==, 11);

  guint rows, columns;
  g_assert_null (gpu_spectrogram_analyzer_get_array (analyzer, "filterbank", &rows, &columns));
  g_assert_null (gpu_spectrogram_analyzer_get_array (analyzer, "fft-size", &rows, &columns));
  const double *mean = gpu_spectrogram_analyzer_get_array (analyzer, "clip-mean", &rows, &columns);
  g_assert_true (mean && *mean == 2 && rows == 1 && columns == 1);
}

/* It takes a core far longer to compute than its few bytes take to reach a GPU and come back. */
static const Case heavy = {"fft-size=1024 hop-size=1 average=0 threads=1", {S16, .channels = 1}};

static void
test_auto_takes_the_quicker (void)
{
  g_autoptr (GpuSpectrogramAnalyzer) analyzer = make_analyzer (heavy.settings, "auto");
  float output[513];
  for (guint i = 0; i < 5; i++) {
    spec_double_machine.has_started = i > 0;
    const GpuSpectrogramSignal signal = {noise, i % 2 ? 1024 : LONGEST, .output = output};
    g_assert_true (gpu_spectrogram_analyzer_run (analyzer, &heavy.layout, &signal, 1, NULL));
    g_assert_cmpstr (
        gpu_spectrogram_analyzer_get_backend (analyzer), ==, i % 2 || i == 0 ? "cpu" : "fused");
  }
}

static const SpecCudaApi *working_api;
static guint launches_left;

static SpecStatus
launch_until_failure (const SpecLaunch *launch, SpecCudaStream *stream)
{
  launches_left -= launches_left > 0;
  return launches_left ? working_api->launch (launch, stream) : SPEC_STATUS_LAUNCH_FAILED;
}

/* The rows are the columns of a matrix, so each job has some frames of all of them. */
static void
test_the_gpu_fails_among_an_arrays_jobs (void)
{
  const char *const backends[] = {"cpu", "auto", "fused"};
  const GpuSpectrogramLayout layout = {S16, 1, .sample_stride = 2 * VALUES};
  float output[G_N_ELEMENTS (backends)][VALUES * 30 * 513];
  SpecCudaApi failing = *(working_api = spec_cuda);
  failing.launch = launch_until_failure;
  spec_cuda = &failing;
  spec_double_machine.has_started = TRUE;
  for (guint i = 0; i < G_N_ELEMENTS (backends); i++) {
    g_autoptr (GpuSpectrogramAnalyzer) analyzer =
        make_analyzer ("fft-size=1024 window-size=16 window-align=left hop-size=1 average=50 "
                       "threads=1 batch-frames=900",
            backends[i]);
    const GpuSpectrogramArray array = {noise, VALUES, 2, LONGEST, .output = output[i]};
    launches_left = 4;
    g_assert_cmpint (
        gpu_spectrogram_analyzer_run_array (analyzer, &layout, &array, NULL), ==, i < 2);
    g_assert_cmpint (gpu_spectrogram_analyzer_get_fall_back (analyzer) != NULL, ==, i == 1);
  }
  spec_cuda = working_api;
  for (gsize i = 0; i < G_N_ELEMENTS (output[0]); i++)
    g_assert_cmpfloat_with_epsilon (output[1][i], output[0][i], 1e-4 * output[0][i]);
}

/* Both a whole signal and a stream say why the CPU ran, unless the machine has no GPU at all. */
static void
test_a_fall_back_is_told (void)
{
  const SpecStatus starts[] = {SPEC_STATUS_OLD_DRIVER, SPEC_STATUS_NO_DRIVER, SPEC_STATUS_OK};
  spec_double_machine.has_started = TRUE;
  for (guint i = 0; i < G_N_ELEMENTS (starts); i++) {
    spec_double_machine.start_status = starts[i];
    g_autoptr (GpuSpectrogramAnalyzer) analyzer = make_analyzer (heavy.settings, "auto");
    check_on_host (analyzer, &heavy);
    g_autoptr (GpuSpectrogramStream) stream =
        gpu_spectrogram_stream_new (analyzer, S16, 1, LONGEST, NULL);
    const char *cause = gpu_spectrogram_analyzer_get_fall_back (analyzer);
    g_assert_cmpstr (gpu_spectrogram_stream_get_fall_back (stream), ==, cause);
    if (starts[i] == SPEC_STATUS_OLD_DRIVER)
      g_assert_true (cause && strstr (cause, "Install driver 580"));
    else
      g_assert_null (cause);
  }
}

int
main (int argc, char **argv)
{
  spec_test_start ();
  g_test_init (&argc, &argv, NULL);
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  for (guint i = 0; i < SIGNALS; i++)
    for (guint j = 0; j < VALUES * LONGEST; j++)
      noise[i][j] = (gint16) g_rand_int (random);

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autofree char *host = g_strdup_printf ("/host/%u", i);
    g_autofree char *device = g_strdup_printf ("/cuda-stream/%u", i);
    g_test_add_data_func (host, &cases[i], test_on_host);
    if (spec_test_on_gpu ())
      g_test_add_data_func (device, &cases[i], test_on_a_cuda_stream);
  }
  if (spec_test_on_gpu ()) {
    g_test_add_func ("/bounded-workspace", test_workspace_is_bounded);
    g_test_add_func ("/any-addresses", test_workspace_ignores_addresses);
    g_test_add_func ("/shorter-signals", test_workspace_suffices_for_shorter_signals);
  } else {
    g_test_add_func ("/threads", test_threads_share_an_analyzer);
    g_test_add_func ("/refusals", test_refusals_leave_the_analyzer_usable);
    g_test_add_func ("/null", test_null_is_no_stream_and_no_array);
    g_test_add_func ("/strides", test_many_strides_keep_few_runners);
    g_test_add_func ("/audio-frames-and-tables", test_audio_frames_and_tables);
  }
  if (spec_test_on_gpu () && spec_cuda != &spec_cuda_native) {
    g_test_add_func ("/fall-back", test_a_fall_back_is_told);
    g_test_add_func ("/auto", test_auto_takes_the_quicker);
    g_test_add_func ("/failure", test_the_gpu_fails_among_an_arrays_jobs);
  }
  return g_test_run ();
}
