/* The caps reader, through the shared library, as applications use it. */
#include <gpuspectrogram.h>
#include <gst/check/gstcheck.h>
#include <math.h>

#include "tests/lib/caps.h"
#include "tests/support/suite.h"

#define OCTAVES "axis=bands, bands=octave, first-frequency=125.89, last-frequency=501.19"
#define MILLIDECADES "axis=bands, bands=millidecade, first-frequency=433.0, last-frequency=435.01"

static GpuSpectrogramInfo *
read_caps (const char *changes, GError **error)
{
  g_autoptr (GstCaps) caps = spec_test_caps (changes);
  return gpu_spectrogram_info_new_from_caps (caps, error);
}

GST_START_TEST (shapes_and_sizes)
{
  g_autoptr (GpuSpectrogramInfo) info = read_caps ("output=complex", NULL);
  g_autoptr (GError) error = NULL;
  gsize frames = 0;
  fail_unless_equals_uint64 (info->frame_bytes, 2 * 3 * 8);
  fail_unless (gpu_spectrogram_info_count_frames (info, 480, &frames, NULL));
  fail_unless_equals_uint64 (frames, 10);
  fail_if (gpu_spectrogram_info_count_frames (info, 484, &frames, &error));
  fail_unless (strstr (error->message, "484"));
}
GST_END_TEST

GST_START_TEST (pairs)
{
  static const struct {
    const char *changes;
    guint value_bytes, index, first, second;
    const char *unit;
  } rows[] = {
      {"output=cross, channels=1", 8, 0, 0, 0, "power"},
      {"output=cross, channels=6, scaling=density", 8, 4, 1, 2, "power/Hz"},
      {"output=cross, channels=32896", 8, 32895, 255, 255, "power"},
      {"output=coherence, channels=6", 4, 3, 1, 2, "coherence"},
      {"output=coherence, channels=32640, axis=mel", 4, 32639, 254, 255, "coherence"},
      {"output=coherence, channels=5, reference-channel=3", 4, 1, 3, 1, "coherence"},
  };
  guint one, other;
  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    g_autoptr (GpuSpectrogramInfo) info = read_caps (rows[i].changes, NULL);
    fail_unless_equals_uint64 (info->frame_bytes, info->channels * 3 * rows[i].value_bytes);
    fail_unless_equals_string (info->unit, rows[i].unit);
    fail_unless (gpu_spectrogram_info_get_pair (info, rows[i].index, &one, &other));
    fail_unless (one == rows[i].first && other == rows[i].second, "%s", rows[i].changes);
    fail_if (gpu_spectrogram_info_get_pair (info, info->channels, &one, &other));
  }
  g_autoptr (GpuSpectrogramInfo) power = read_caps (NULL, NULL);
  fail_if (gpu_spectrogram_info_get_pair (power, 0, &one, &other));
}
GST_END_TEST

GST_START_TEST (frequencies)
{
  /* The mel centres are librosa.mel_frequencies (82, fmin, fmax=8000, htk)[bin + 1]. */
  static const struct {
    const char *changes;
    gdouble bin, hz;
  } rows[] = {
      {NULL, 1, 4000},
      {"first-frequency=1000.0, last-frequency=2000.0", 1.5, 1750},
      {"bins=1, first-frequency=4000.0, last-frequency=4000.0", 0.5, 6000},
      {"axis=mel, bins=80", 0, 37.23921026},
      {"axis=mel, bins=80", 79, 7698.59321831},
      {"axis=mel, bins=80, mel-scale=htk", 40, 1806.48051495},
      {"axis=mel, bins=80, mel-scale=kaldi, first-frequency=20.0", 3, 114.28009329},
      {OCTAVES, 1, 251.18864315},
      {OCTAVES, 2.5, 707.94578438},
      {MILLIDECADES, 1, 434},
      {MILLIDECADES, 1.25, 434.25511209},
      {MILLIDECADES, 1.5, 434.51022417},
      {MILLIDECADES, 2, 435.01076063},
      {"input=iq, bins=4, first-frequency=-8000.0, last-frequency=4000.0", 1, -4000},
      {"input=iq, center-frequency=1e8, first-frequency=99996000.0, last-frequency=100004000.0", 1,
          1e8},
  };
  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    g_autoptr (GpuSpectrogramInfo) info = read_caps (rows[i].changes, NULL);
    g_assert_cmpfloat_with_epsilon (
        gpu_spectrogram_info_get_frequency (info, rows[i].bin), rows[i].hz, 1e-6);
    g_assert_cmpfloat_with_epsilon (
        gpu_spectrogram_info_get_bin (info, rows[i].hz), rows[i].bin, 1e-6);
  }
  for (guint i = 0; i < 2; i++) {
    g_autoptr (GpuSpectrogramInfo) info = read_caps (i ? "axis=mfcc" : "axis=filterbank", NULL);
    fail_if (gpu_spectrogram_info_has_frequencies (info));
    fail_unless (isnan (gpu_spectrogram_info_get_frequency (info, 1)));
  }
}
GST_END_TEST

GST_START_TEST (edges)
{
  static const struct {
    const char *changes;
    gdouble lower, upper;
  } first_bins[] = {
      {NULL, -2000, 2000},
      {"axis=mel, bins=80", 0, 74.47842052},
      {OCTAVES, 89.12509381, 177.82794100},
      {MILLIDECADES, 432.5, 433.5},
  };
  for (guint i = 0; i < G_N_ELEMENTS (first_bins); i++) {
    g_autoptr (GpuSpectrogramInfo) info = read_caps (first_bins[i].changes, NULL);
    gdouble lower, upper;
    gpu_spectrogram_info_get_edges (info, 0, &lower, &upper);
    g_assert_cmpfloat_with_epsilon (lower, first_bins[i].lower, 1e-6);
    g_assert_cmpfloat_with_epsilon (upper, first_bins[i].upper, 1e-6);
  }
}
GST_END_TEST

GST_START_TEST (times)
{
  g_autoptr (GpuSpectrogramInfo) info = read_caps ("rate=44100, hop-size=512, average=3", NULL);
  fail_unless_equals_uint64 (gpu_spectrogram_info_get_frame_time (info, 5, 1), 5 + 34829932);
  fail_unless_equals_uint64 (
      gpu_spectrogram_info_get_frame_time (info, 0, 44100000), 1536000 * GST_SECOND);
  fail_unless_equals_uint64 (
      gpu_spectrogram_info_get_frame_time (info, GST_CLOCK_TIME_NONE, 1), GST_CLOCK_TIME_NONE);
  for (guint bits = 40; bits < 64; bits++)
    fail_unless_equals_uint64 (
        gpu_spectrogram_info_get_frame_time (info, 1, (guint64) 1 << bits), GST_CLOCK_TIME_NONE);

  g_autoptr (GpuSpectrogramInfo) minutes = read_caps ("average-time=(guint64)60000000000", NULL);
  fail_unless_equals_uint64 (
      gpu_spectrogram_info_get_frame_time (minutes, 5, 2), 5 + 120 * GST_SECOND);
}
GST_END_TEST

GST_START_TEST (units)
{
  static const char *const rows[][2] = {{NULL, "power"}, {"scaling=density, log=db", "dB/Hz"},
      {"scaling=full-scale, log=db, output=magnitude", "dBFS"},
      {"scaling=density, output=magnitude", "magnitude/sqrt(Hz)"}, {"log=ln", "ln(power)"},
      {"scaling=band", "power"}, {"scaling=band, weighting=a, log=db", "dB(A)"}};
  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    g_autoptr (GpuSpectrogramInfo) info = read_caps (rows[i][0], NULL);
    fail_unless_equals_string (info->unit, rows[i][1]);
  }
}
GST_END_TEST

GST_START_TEST (a_refusal_names_the_field)
{
  static const char *const changes[] = {"format=F64LE", "channels=0", "channels=257", "bins=-1",
      "bins=2147483647", "bins=[1,5]", "bins=three", "rate=0", "hop-size=0", "average=-1",
      "framerate=100", "axis=bark", "log=log2", "first-frequency=(double)nan",
      "last-frequency=8001.0", "last-frequency=0.0", "output=complex, log=db",
      "first-frequency=-1.0", "average-time=1", "axis=mel, input=iq", "bands=none, axis=bands",
      "first-frequency=0.0, axis=bands, bands=octave",
      "last-frequency=8000.0, axis=bands, bands=millidecade", "channels=4, output=cross",
      "channels=32896, output=coherence", "channels=3, output=cross, reference-channel=3",
      "log=db, output=coherence, channels=1", "reference-channel=256, output=cross"};
  for (guint i = 0; i < G_N_ELEMENTS (changes); i++) {
    g_autoptr (GError) error = NULL;
    g_autofree char *field = g_strndup (changes[i], strcspn (changes[i], "=") + 1);
    fail_if (read_caps (changes[i], &error), "%s was accepted", changes[i]);
    fail_unless (strstr (error->message, field), "%s: %s", changes[i], error->message);
  }

  static const char *const others[] = {"ANY", "EMPTY", "audio/x-raw", "audio/x-spectrogram"};
  for (guint i = 0; i < G_N_ELEMENTS (others); i++) {
    g_autoptr (GError) error = NULL;
    g_autoptr (GstCaps) caps = gst_caps_from_string (others[i]);
    fail_if (gpu_spectrogram_info_new_from_caps (caps, &error));
    fail_unless (g_error_matches (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT));
  }
  fail_if (gpu_spectrogram_info_new_from_caps (NULL, NULL));
}
GST_END_TEST

GST_START_TEST (window_values)
{
  /* The first text is NumPy's encoding of 0.1 and -2, and the last holds a NaN. */
  static const struct {
    const char *changes;
    gboolean is_valid;
    guint count;
  } rows[] = {
      {"window=custom, window-size=2, window-values-base64=\"mpmZmZmZuT8AAAAAAAAAwA==\"", TRUE, 2},
      {"window=hann", TRUE, 0},
      {"window=custom, window-size=2", FALSE, 0},
      {"window=custom, window-size=3, window-values-base64=\"mpmZmZmZuT8AAAAAAAAAwA==\"", FALSE, 0},
      {"window=custom, window-size=1, window-values-base64=\"AAAAAAAA+H8=\"", FALSE, 0},
  };
  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    g_autoptr (GstCaps) caps = spec_test_caps (rows[i].changes);
    g_autoptr (GError) error = NULL;
    g_autofree gdouble *values = NULL;
    guint count;
    fail_unless_equals_int (
        gpu_spectrogram_caps_get_window_values (caps, &values, &count, &error), rows[i].is_valid);
    fail_unless_equals_int (error == NULL, rows[i].is_valid);
    fail_unless_equals_int (count, rows[i].count);
    fail_unless (count ? values[0] == 0.1 && values[1] == -2 : values == NULL);
  }
}
GST_END_TEST

static Suite *
info_suite (void)
{
  Suite *suite = suite_create ("info");
  TCase *cases = tcase_create ("caps");
  suite_add_tcase (suite, cases);
  tcase_add_test (cases, shapes_and_sizes);
  tcase_add_test (cases, pairs);
  tcase_add_test (cases, frequencies);
  tcase_add_test (cases, edges);
  tcase_add_test (cases, times);
  tcase_add_test (cases, units);
  tcase_add_test (cases, window_values);
  tcase_add_test (cases, a_refusal_names_the_field);
  return suite;
}

SPEC_CHECK_MAIN (info)
