/* Holds the presets, through the element, to values that the libraries made (see make-fixtures),
 * and a day's mean to its true value. */
#include <gst/check/gstcheck.h>
#include <gst/check/gstharness.h>
#include <math.h>

#include "gst/elements/elements.h"
#include "tests/support/compare.h"
#include "tests/support/environment.h"
#include "tests/support/reference.h"
#include "tests/support/settings.h"
#include "tests/support/suite.h"

#define SECONDS_A_DAY 86400

static GKeyFile *fixture_index;
static GStrv fixture_names;

/* Sends `size` bytes, made by repeating `period`, and returns all the floats that come out. */
static GArray *
analyse_repeated (const char *pipeline, const SpecInput *input, GBytes *period, guint64 size)
{
  g_autofree char *description =
      g_strdup_printf ("gpuspectrogram backend=%s %s", spec_test_backend (), pipeline);
  g_autofree char *caps = g_strdup_printf ("audio/x-raw,layout=interleaved,format=%s,rate=%u,"
                                           "channels=%u",
      spec_input_format_name (input), (guint) input->rate, input->channels);
  GstHarness *harness = gst_harness_new_parse (description);
  gst_harness_set_live (harness, FALSE);
  gst_harness_set_src_caps_str (harness, caps);

  for (guint64 sent = 0; sent < size; sent += g_bytes_get_size (period)) {
    GstBuffer *buffer = gst_buffer_new_wrapped_bytes (period);
    gst_buffer_set_size (buffer, MIN (size - sent, g_bytes_get_size (period)));
    fail_unless_equals_int (gst_harness_push (harness, buffer), GST_FLOW_OK);
  }
  fail_unless (gst_harness_push_event (harness, gst_event_new_eos ()));

  GArray *floats = g_array_new (FALSE, FALSE, sizeof (float));
  GstBuffer *buffer;
  while (gst_harness_pull_until_eos (harness, &buffer) && buffer) {
    GstMapInfo map;
    fail_unless (gst_buffer_map (buffer, &map, GST_MAP_READ));
    g_array_append_vals (floats, map.data, map.size / sizeof (float));
    gst_buffer_unmap (buffer, &map);
    gst_buffer_unref (buffer);
  }
  gst_harness_teardown (harness);
  return floats;
}

static GBytes *
read_fixture (const char *name, const char *suffix)
{
  const char *folder = g_getenv ("GPUSPECTROGRAM_TEST_FIXTURES");
  g_autofree char *path = g_strconcat (folder ? folder : ".", "/", name, suffix, NULL);
  g_autoptr (GError) error = NULL;
  char *contents;
  gsize size;
  if (!g_file_get_contents (path, &contents, &size, &error))
    g_error ("%s. Set GPUSPECTROGRAM_TEST_FIXTURES to tests/parity/fixtures.", error->message);
  return g_bytes_new_take (contents, size);
}

static void
assert_close (const char *name, const float *actual, const float *stored, gsize count)
{
  g_autofree char *metric = g_key_file_get_string (fixture_index, name, "metric", NULL);
  const gdouble limit = g_key_file_get_double (fixture_index, name, "limit", NULL);
  g_autofree gdouble *expected = g_new (gdouble, count);
  gsize beyond = 0, far_beyond = 0;
  for (gsize i = 0; i < count; i++) {
    expected[i] = stored[i];
    beyond += !(fabs (actual[i] - expected[i]) <= limit);
    far_beyond += !(fabs (actual[i] - expected[i]) <= 30 * limit);
  }

  if (g_str_equal (metric, "relative L2")) {
    const gdouble error = spec_relative_error (actual, expected, count);
    fail_unless (error <= limit, "%s is off by %g", name, error);
    return;
  }
  /* A median alone would let a whole frame be wrong. This signal has no valley deep enough to
   * excuse a large error. */
  const gsize allowed = g_str_equal (metric, "median") ? count / 2 : 0;
  fail_unless (beyond <= allowed && far_beyond == 0,
      "%s: of %zu values, %zu are off by over %g and %zu by far more", name, count, beyond, limit,
      far_beyond);
}

GST_START_TEST (test_preset)
{
  const char *name = fixture_names[__i__];
  const guint64 samples = g_key_file_get_uint64 (fixture_index, name, "samples", NULL);
  const SpecInput input = {SPEC_FORMAT_S16, .channels = 2,
      .rate = g_key_file_get_integer (fixture_index, name, "rate", NULL)};
  g_autofree char *pipeline = g_key_file_get_string (fixture_index, name, "pipeline", NULL);
  g_autoptr (GBytes) signal = read_fixture ("signal", ".s16");
  g_autoptr (GArray) output =
      analyse_repeated (pipeline, &input, signal, samples * input.channels * sizeof (gint16));
  fail_unless_equals_int (
      output->len, g_key_file_get_integer (fixture_index, name, "values", NULL));

  g_autoptr (GBytes) ends = read_fixture (name, ".f32");
  const float *stored = g_bytes_get_data (ends, NULL);
  const gsize kept = g_bytes_get_size (ends) / sizeof (float) / 2;
  assert_close (name, &g_array_index (output, float, 0), stored, kept);
  assert_close (name, &g_array_index (output, float, output->len - kept), stored + kept, kept);
}
GST_END_TEST;

/* The noise repeats, so the mean of a day is the mean of one period, which the reference can give.
 * Repeated terms are also the worst for a running sum, since their rounding does not cancel. */
static void
check_day_mean (guint rate, gint fft_size)
{
  const gint64 period = 1 << 18;
  const SpecInput input = {SPEC_FORMAT_S16, .channels = 1, .rate = rate};
  const SpecSignal noise = spec_signal_noise (period, 0.5, 1);
  gsize size;
  guint8 *encoded = spec_signal_encode (&noise, &input, 0, period, &size);
  g_autoptr (GBytes) bytes = g_bytes_new_take (encoded, size);

  g_autofree char *text = g_strdup_printf ("preset=welch log=db fft-size=%d", fft_size);
  g_autoptr (GArray) mean =
      analyse_repeated (text, &input, bytes, (guint64) SECONDS_A_DAY * rate * sizeof (gint16));

  /* One period's frames, the last of which reaches into the next period. */
  const gint64 length = period + fft_size / 2;
  g_autofree gdouble *samples = g_new (gdouble, length);
  for (gint64 i = 0; i < length; i++)
    samples[i] = noise.at (&noise, i % period, 0);
  const SpecSignal wrapped = spec_signal_from_samples (samples, length, 1);
  const SpecSettings settings = spec_test_settings (text);
  g_autoptr (SpecReference) reference = spec_reference_new (&settings, &input, &wrapped);
  g_autofree gdouble *expected = spec_reference_compute (reference, 0, 1);

  fail_unless_equals_int (mean->len, fft_size / 2 + 1);
  gdouble worst = 0;
  for (guint bin = 0; bin < mean->len; bin++) {
    const gdouble error = fabs (g_array_index (mean, float, bin) - expected[bin]);
    fail_unless (error <= 0.01, "bin %u is off by %g dB", bin, error);
    worst = MAX (worst, error);
  }
  g_print ("# 24 hours at %u Hz, fft-size=%d: off by %.1e dB at most\n", rate, fft_size, worst);
}

/* The cheap form has over a million frames too, but few samples in each. */
GST_START_TEST (test_day_mean)
{
  if (spec_test_is_thorough ())
    check_day_mean (48000, 256);
  else
    check_day_mean (1000, 128);
}
GST_END_TEST;

int
main (int argc, char **argv)
{
  spec_test_start ();
  gst_check_init (&argc, &argv);
  spec_elements_register (NULL);

  g_autoptr (GBytes) text = read_fixture ("index", ".ini");
  g_autoptr (GKeyFile) index = fixture_index = g_key_file_new ();
  gsize fixtures = 0;
  if (g_key_file_load_from_bytes (index, text, G_KEY_FILE_NONE, NULL))
    fixture_names = g_key_file_get_groups (index, &fixtures);
  g_assert (fixtures > 0);

  Suite *suite = suite_create ("parity");
  TCase *cases = tcase_create ("general");
  suite_add_tcase (suite, cases);
  tcase_set_timeout (cases, 600);
  tcase_add_loop_test (cases, test_preset, 0, fixtures);
  if (spec_test_on_double ())
    g_print ("# Left out on the test double: the mean of a day\n");
  else
    tcase_add_test (cases, test_day_mean);

  const int status = spec_run_suite (suite);
  g_strfreev (fixture_names);
  return status;
}
