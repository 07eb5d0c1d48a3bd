/* The C API's extractor, against an analyzer on the same samples. */
#include <glib/gstdio.h>

#include "api/gpuspectrogram-analyzer.h"
#include "tests/support/environment.h"

#define RATE 16000
#define SHORT 5000
#define LONG 1200000 /* enough for the analysis to get a thread of its own */

static gint16 noise[LONG];

typedef struct {
  gint64 samples;         /* that can be read */
  gint64 fails_at;        /* the byte at which reading fails, or 0 */
  guint stops_after;      /* so many questions whether to go on, or 0 */
  guint takes;            /* so many deliveries of rows, or 0 for all */
  double stops_at_second; /* or 0 */
  gint64 analysable;      /* the samples that were read before the latest question */
  guint warnings;
  GByteArray *rows;
} Caller;

static gssize
read_noise (void *data, gint64 offset, void *buffer, gsize size)
{
  const Caller *caller = data;
  size = MIN ((gint64) size, MAX (2 * caller->samples - offset, 0));
  if (caller->fails_at && offset + (gint64) size > caller->fails_at)
    return -1;
  memcpy (buffer, (const guint8 *) noise + offset, size);
  return (gssize) size;
}

static gboolean
take_rows (void *data, const GpuSpectrogramShape *shape, const void *values)
{
  Caller *caller = data;
  g_byte_array_append (caller->rows, values, shape->bytes);
  return caller->takes == 0 || --caller->takes > 0;
}

static gboolean
goes_on (void *data, double seconds, double all_seconds)
{
  Caller *caller = data;
  if (caller->stops_at_second > 0 && seconds >= caller->stops_at_second)
    return FALSE;
  caller->analysable = (gint64) (seconds * RATE);
  return caller->stops_after == 0 || --caller->stops_after > 0;
}

static void
warn (void *data, GpuSpectrogramWarning kind, const char *text)
{
  ((Caller *) data)->warnings++;
}

static GpuSpectrogramSettings *
make_settings (const char *text)
{
  const char *backend = g_getenv ("GPUSPECTROGRAM_TEST_BACKEND");
  GpuSpectrogramSettings *settings = gpu_spectrogram_settings_new ();
  g_autofree char *all = g_strdup_printf ("raw-format=ri16_le sample-rate=%d fft-size=64 "
                                          "hop-size=700 batch-frames=64 log=db backend=%s %s",
      RATE, backend ? backend : "cpu", text);
  g_auto (GStrv) words = g_strsplit_set (g_strstrip (all), " =", -1);
  for (char **word = words; *word; word += 2)
    g_assert_true (gpu_spectrogram_settings_set (settings, word[0], word[1], NULL));
  return settings;
}

static GpuSpectrogramRequest
make_request (Caller *caller, gboolean is_pipe)
{
  return (GpuSpectrogramRequest){.location = "noise",
      .read = read_noise,
      .size = is_pipe ? -1 : 2 * caller->samples,
      .take_rows = take_rows,
      .warn = warn,
      .goes_on = goes_on,
      .data = caller};
}

static void
assert_as_analyzer (GpuSpectrogramExtractor *extractor, const GpuSpectrogramSettings *settings,
    gint64 samples, gboolean is_pipe)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GByteArray) rows = g_byte_array_new ();
  Caller caller = {.samples = samples, .rows = rows};
  GpuSpectrogramRequest request = make_request (&caller, is_pipe);
  request.describes = TRUE;
  const GpuSpectrogramSummary *summary =
      gpu_spectrogram_extractor_run (extractor, &request, &error);
  g_assert_no_error (error);
  g_assert_cmpuint (caller.warnings, ==, 0);
  g_assert_null (summary->incomplete_reason);
  g_assert_cmpfloat (summary->seconds, ==, (double) samples / RATE);
  g_assert_nonnull (strstr (summary->description, "\"runs\""));

  g_autoptr (GpuSpectrogramAnalyzer) analyzer = gpu_spectrogram_analyzer_new (settings, RATE, NULL);
  GpuSpectrogramShape shape;
  gpu_spectrogram_analyzer_get_shape (analyzer, 1, samples, &shape);
  g_assert_cmpint (summary->shape.clips, ==, shape.clips);
  g_assert_cmpint (summary->shape.frames, ==, shape.frames);
  g_assert_cmpint (summary->shape.signal_frames, ==, shape.signal_frames);
  g_assert_cmpuint (rows->len, ==, shape.bytes);
  g_autofree float *expected = g_malloc (shape.bytes);
  g_assert_true (gpu_spectrogram_analyzer_run (analyzer,
      &(GpuSpectrogramLayout){GPU_SPECTROGRAM_SAMPLE_INT16, .channels = 1},
      &(GpuSpectrogramSignal){noise, samples, .output = expected}, 1, NULL));
  for (gsize i = 0; i < shape.bytes / sizeof (float); i++)
    g_assert_cmpfloat_with_epsilon (((const float *) rows->data)[i], expected[i], 0.01);
}

/* A failure in the middle of a clip or an average must leave nothing to the next recording. */
static void
test_recordings_in_turn (gconstpointer text)
{
  g_autoptr (GpuSpectrogramSettings) settings = make_settings (text);
  g_autoptr (GpuSpectrogramExtractor) extractor = gpu_spectrogram_extractor_new (settings, NULL);
  g_autoptr (GByteArray) rows = g_byte_array_new ();
  const struct {
    Caller caller;
    GpuSpectrogramError code;
  } failures[] = {
      {{LONG, .fails_at = LONG}, GPU_SPECTROGRAM_ERROR_FILE},
      {{LONG, .stops_after = 12}, GPU_SPECTROGRAM_ERROR_STOPPED},
      {{LONG / 2, .stops_after = 8}, GPU_SPECTROGRAM_ERROR_STOPPED},
      {{LONG, .takes = 1}, GPU_SPECTROGRAM_ERROR_STOPPED},
  };
  assert_as_analyzer (extractor, settings, SHORT, FALSE);
  assert_as_analyzer (extractor, settings, LONG, TRUE);
  for (guint i = 0; i < G_N_ELEMENTS (failures); i++) {
    g_autoptr (GError) error = NULL;
    Caller caller = failures[i].caller;
    caller.rows = rows;
    const GpuSpectrogramRequest request = make_request (&caller, FALSE);
    g_assert_null (gpu_spectrogram_extractor_run (extractor, &request, &error));
    g_assert_error (error, GPU_SPECTROGRAM_ERROR, (gint) failures[i].code);
    assert_as_analyzer (extractor, settings, caller.samples, FALSE);
  }
}

/* The samples that came before a fault are analysed, and with a stop, all their whole frames. */
static void
test_nothing_read_is_lost (void)
{
  g_autoptr (GpuSpectrogramSettings) settings = make_settings ("");
  g_autoptr (GpuSpectrogramExtractor) extractor = gpu_spectrogram_extractor_new (settings, NULL);
  const Caller failures[] = {{LONG, .fails_at = LONG}, {LONG, .stops_at_second = 30}};
  for (guint i = 0; i < 2 * G_N_ELEMENTS (failures); i++) {
    g_autoptr (GByteArray) rows = g_byte_array_new ();
    Caller caller = failures[i / 2];
    caller.rows = rows;
    const GpuSpectrogramRequest request = make_request (&caller, i % 2);
    g_assert_null (gpu_spectrogram_extractor_run (extractor, &request, NULL));
    const gint64 frames = rows->len / (33 * sizeof (float));
    g_assert_cmpint (frames, >=, (caller.analysable - 64) / 700 + 1);
    g_assert_cmpint (frames, >, 400);
  }
}

static void
test_refusals (void)
{
  g_autofree char *folder = g_dir_make_tmp (NULL, NULL);
  g_autofree char *output = g_build_filename (folder, "out.npy", NULL);
  g_autofree char *beyond = g_build_filename (folder, "no/out.npy", NULL);
  g_autoptr (GpuSpectrogramSettings) settings = gpu_spectrogram_settings_new ();
  g_autoptr (GpuSpectrogramExtractor) extractor = gpu_spectrogram_extractor_new (settings, NULL);
  Caller caller = {.samples = 50};
  const struct {
    GpuSpectrogramRequest request;
    GpuSpectrogramError code;
  } refusals[] = {
      {{beyond, .output = output}, GPU_SPECTROGRAM_ERROR_NOT_FOUND},
      {{folder, .output = beyond}, GPU_SPECTROGRAM_ERROR_FILE},
      {{"noise", read_noise, 100, .output = output, .data = &caller},
          GPU_SPECTROGRAM_ERROR_NOT_AUDIO},
      {{folder, .start = 5, .end = 5}, GPU_SPECTROGRAM_ERROR_SETTINGS},
      {{folder, .start = -1}, GPU_SPECTROGRAM_ERROR_SETTINGS},
  };
  for (guint i = 0; i < G_N_ELEMENTS (refusals); i++) {
    g_autoptr (GError) error = NULL;
    g_assert_null (gpu_spectrogram_extractor_run (extractor, &refusals[i].request, &error));
    g_assert_error (error, GPU_SPECTROGRAM_ERROR, (gint) refusals[i].code);
  }
  /* This also shows that no output was left behind. */
  g_assert_cmpint (g_rmdir (folder), ==, 0);

  g_autoptr (GError) error = NULL;
  gpu_spectrogram_settings_set (settings, "window-size", "5000", NULL);
  g_assert_null (gpu_spectrogram_extractor_new (settings, &error));
  g_assert_error (error, GPU_SPECTROGRAM_ERROR, GPU_SPECTROGRAM_ERROR_SETTINGS);
}

int
main (int argc, char **argv)
{
  spec_test_start ();
  g_test_init (&argc, &argv, NULL);
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  for (guint i = 0; i < LONG; i++)
    noise[i] = (gint16) g_rand_int (random);

  g_test_add_data_func ("/frames", "padding=reflect", test_recordings_in_turn);
  g_test_add_data_func ("/average", "average=300", test_recordings_in_turn);
  g_test_add_data_func ("/clock", "average-time=7e9", test_recordings_in_turn);
  g_test_add_data_func ("/clips", "clip-frames=90 clip-step=70", test_recordings_in_turn);
  g_test_add_data_func ("/whole-clip", "clip-normalize=top-db", test_recordings_in_turn);
  g_test_add_func ("/nothing-read-is-lost", test_nothing_read_is_lost);
  g_test_add_func ("/refusals", test_refusals);
  return g_test_run ();
}
