/* Cross-spectra and coherence on their way through the element. */
#include <dlpack/dlpack.h>
#include <math.h>

#include "gst/lib/gpuspectrogram.h"
#include "gst/lib/internal.h"
#include "tests/element/cases.h"
#include "tests/support/settings.h"

#define MS GST_MSECOND
#define SAMPLES_A_MS 16
#define NOON ((GstClockTime) 1714564800 * GST_SECOND)

/* Windows of 8 ms, every 4 ms. */
#define FRAMING "fft-size=128 hop-size=64 "
#define BINS 65

static const SpecInput three = {.format = SPEC_FORMAT_S16, .channels = 3, .rate = 16000};

static SpecRigRun
make_run (const SpecRig *rig, gint start_ms, gint length_ms)
{
  return spec_rig_run (
      rig, spec_signal_noise (length_ms * SAMPLES_A_MS, 0.5, start_ms), start_ms * MS);
}

static const struct {
  const char *properties;
  guint pairs;
  guint second_pair[2];
} cases[] = {
    {FRAMING "output=cross batch-frames=3", 6, {0, 1}},
    {FRAMING "output=cross average=4 scaling=density output-memory=device", 6, {0, 1}},
    {FRAMING "output=cross average=0 reference-channel=2 batch-frames=4 mel-bands=9", 3, {2, 1}},
    {FRAMING "output=coherence average=5 output-memory=device", 3, {0, 2}},
    {FRAMING "output=coherence average=9 batch-frames=2 output-memory=device", 3, {0, 2}},
    {FRAMING "output=coherence average=6 reference-channel=1 bands=octave min-frequency=400", 3,
        {1, 1}},
};

/* No average reaches across the gap. */
GST_START_TEST (test_pairs_on_both_sides_of_a_gap)
{
  g_autoptr (SpecRig) rig = spec_rig_new (cases[__i__].properties, &three);
  const SpecRigRun before = make_run (rig, 0, 100), after = make_run (rig, 300, 60);
  spec_rig_push_run (rig, &before, 0);
  spec_rig_send (rig, gst_event_new_gap (100 * MS, 200 * MS));
  spec_rig_expect_run (rig, &before);
  spec_rig_check (rig, &after, 0);

  g_autoptr (GpuSpectrogramInfo) info = gpu_spectrogram_info_new_from_caps (rig->caps, NULL);
  guint pair[2];
  assert_equals_int (info->channels, cases[__i__].pairs);
  fail_unless (gpu_spectrogram_info_get_pair (info, 1, &pair[0], &pair[1]));
  fail_unless (memcmp (pair, cases[__i__].second_pair, sizeof pair) == 0);
}
GST_END_TEST

GST_START_TEST (test_cross_spectra_are_a_complex_tensor_where_they_were_made)
{
  g_autoptr (SpecRig) rig = spec_rig_new (cases[1].properties, &three);
  const SpecRigRun run = make_run (rig, 0, 20);
  spec_rig_push_run (rig, &run, run.signal.length);
  spec_rig_finish (rig);
  g_autoptr (GstBuffer) buffer = spec_rig_pull (rig);
  DLManagedTensor *managed = gpu_spectrogram_buffer_to_dlpack (buffer, rig->caps, NULL);
  const DLTensor *tensor = &managed->dl_tensor;
  fail_unless (tensor->dtype.code == kDLComplex && tensor->dtype.bits == 64);
  fail_unless (tensor->shape[0] == 1 && tensor->shape[1] == 6 && tensor->shape[2] == BINS);
  assert_equals_int (tensor->device.device_type == kDLCUDA, !spec_rig_runs_on (rig, "cpu"));
  gpu_spectrogram_tensor_free (managed);
}
GST_END_TEST

/* Adds the cross-spectra of a run's frames [first, end), in float64. */
static void
add_products (gdouble sums[6][BINS][2], const SpecRigRun *run, gint first, gint end)
{
  const SpecSettings settings = spec_test_settings (FRAMING "output=cross");
  g_autoptr (SpecReference) reference = spec_reference_new (&settings, &run->input, &run->signal);
  g_autofree gdouble *products = spec_reference_compute (reference, first, end - first);
  for (gint i = 0; i < (end - first) * 6 * BINS * 2; i++)
    sums[i / (2 * BINS) % 6][i / 2 % BINS][i % 2] += products[i];
}

static void
expect_coherence (SpecRig *rig, gdouble sums[6][BINS][2], gint utc_ms, gint audio_ms)
{
  g_autoptr (GstBuffer) buffer = spec_rig_pull (rig);
  assert_equals_uint64 (gpu_spectrogram_buffer_get_utc (buffer), NOON + utc_ms * MS);
  assert_equals_uint64 (gpu_spectrogram_buffer_get_audio_time (buffer), audio_ms * MS);
  float values[3][BINS];
  assert_equals_int (gst_buffer_get_size (buffer), sizeof values);
  gst_buffer_extract (buffer, 0, values, sizeof values);

  /* Each pair's cross-spectrum, and the powers of its two channels. */
  static const guint rows[3][3] = {{1, 0, 3}, {2, 0, 5}, {4, 3, 5}};
  for (guint i = 0; i < 3 * BINS; i++) {
    const guint *row = rows[i / BINS], bin = i % BINS;
    const gdouble expected = pow (hypot (sums[row[0]][bin][0], sums[row[0]][bin][1]), 2) /
        (sums[row[1]][bin][0] * sums[row[2]][bin][0]);
    g_assert_cmpfloat_with_epsilon (values[i / BINS][bin], expected, 1e-5);
  }
}

static void
push_dated (SpecRig *rig, const SpecRigRun *run)
{
  for (gint64 first = 0; first < run->signal.length; first += 10 * SAMPLES_A_MS) {
    GstBuffer *buffer = spec_run_buffer (run, first, 10 * SAMPLES_A_MS);
    spec_buffer_add_utc (buffer, NOON + 30 * MS + GST_BUFFER_PTS (buffer));
    spec_rig_push (rig, buffer);
  }
}

static const char *const live_options[] = {"max-latency=0", "batch-frames=7 output-memory=device"};

/* Frame k of a run has its centre at 4 k + 4 ms. The second row joins both sides of a gap. */
GST_START_TEST (test_live_coherence_follows_the_clock)
{
  g_autoptr (SpecRig) rig = spec_rig_new (FRAMING "output=coherence average-time=100000000", NULL);
  spec_rig_set (rig, live_options[__i__]);
  gst_harness_set_live (rig->harness, TRUE);
  spec_rig_set_input (rig, &three);
  const SpecRigRun before = make_run (rig, 0, 100), after = make_run (rig, 130, 100);
  gdouble sums[3][6][BINS][2] = {0};
  add_products (sums[0], &before, 0, 17);
  add_products (sums[1], &before, 17, 24);
  add_products (sums[1], &after, 0, 9);
  add_products (sums[2], &after, 9, 24);

  push_dated (rig, &before);
  spec_rig_send (rig, gst_event_new_gap (100 * MS, 30 * MS));
  push_dated (rig, &after);
  expect_coherence (rig, sums[0], 0, 70);
  expect_coherence (rig, sums[1], 100, 70);
  spec_rig_finish (rig);
  expect_coherence (rig, sums[2], 200, 60);
}
GST_END_TEST

GST_START_TEST (test_the_output_changes_while_playing)
{
  static const char *const changes[] = {"output=cross", "output=coherence average=4",
      "reference-channel=2", "output=power reference-channel=-1"};
  g_autoptr (SpecRig) rig = spec_rig_new (FRAMING, &three);
  for (guint i = 0; i < G_N_ELEMENTS (changes); i++) {
    spec_rig_set (rig, changes[i]);
    const SpecRigRun run = make_run (rig, 100 * i, 50);
    spec_rig_push_run (rig, &run, 0);
    spec_rig_send (rig, gst_event_new_gap ((100 * i + 50) * MS, 50 * MS));
    spec_rig_expect_run (rig, &run);
  }
}
GST_END_TEST

void
add_pair_tests (TCase *tcase)
{
  ADD_TABLE_TEST (tcase, test_pairs_on_both_sides_of_a_gap, cases);
  tcase_add_test (tcase, test_cross_spectra_are_a_complex_tensor_where_they_were_made);
  ADD_TABLE_TEST (tcase, test_live_coherence_follows_the_clock, live_options);
  tcase_add_test (tcase, test_the_output_changes_while_playing);
}
