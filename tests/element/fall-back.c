/* Choosing a back end, and leaving one that fails. Then the whole suite, on the stand-in GPU. */
#include "gst/lib/gpuspectrogram.h"
#include "tests/element/cases.h"
#include "tests/element/stand-in.h"

#define WORKS (-1)
#define SMALL "fft-size=128 batch-frames=4 "

static SpecRun
noise_run (const SpecRig *rig)
{
  return spec_rig_run (rig, spec_signal_noise (128 + 23 * 32, 0.5, 1), 0);
}

static const struct {
  const char *properties;
  gint fused;
  gint cufft;
  guint gpus;
  const char *runs; /* or NULL for an error */
  gboolean warns;
  const char *cause;
} choices[] = {
    {"backend=auto", WORKS, WORKS, 1, "fused", FALSE, "fastest"},
    {"backend=auto", SPEC_ERROR_UNSUPPORTED, WORKS, 1, "cufft", FALSE, "refuses fused"},
    {"backend=auto", SPEC_ERROR_NO_GPU, SPEC_ERROR_NO_GPU, 0, "cpu", FALSE, "refuses cufft"},
    {"backend=auto", SPEC_ERROR_NO_GPU, SPEC_ERROR_NO_GPU, 1, "cpu", TRUE, "refuses cufft"},
    {"backend=auto", SPEC_ERROR_UNSUPPORTED, SPEC_ERROR_NO_GPU, 1, "cpu", TRUE, "refuses cufft"},
    {"backend=auto", WORKS, SPEC_ERROR_NO_GPU, 1, "fused", FALSE, "fastest"},
    {"backend=auto", SPEC_ERROR_NO_MEMORY, WORKS, 1, "cpu", TRUE, "refuses fused"},
    {"backend=gpu", SPEC_ERROR_UNSUPPORTED, WORKS, 1, "cufft", FALSE, "refuses fused"},
    {"backend=gpu", SPEC_ERROR_UNSUPPORTED, SPEC_ERROR_NO_GPU, 1, NULL, FALSE, "refuses cufft"},
    {"backend=gpu", SPEC_ERROR_NO_MEMORY, WORKS, 1, NULL, FALSE, "refuses fused"},
    {"backend=fused", SPEC_ERROR_UNSUPPORTED, WORKS, 1, NULL, FALSE, "refuses fused"},
    {"backend=cufft", WORKS, WORKS, 1, "cufft", FALSE, "asks"},
    {"backend=cpu", WORKS, WORKS, 1, "cpu", FALSE, "asks"},
};

GST_START_TEST (test_best_path_left)
{
  spec_stand_in.fused_refusal = choices[__i__].fused;
  spec_stand_in.cufft_refusal = choices[__i__].cufft;
  spec_stand_in.gpus = choices[__i__].gpus;
  g_autoptr (SpecRig) rig = spec_rig_new (choices[__i__].properties, &SPEC_RIG_MONO);
  fail_unless (spec_rig_runs_on (rig, choices[__i__].runs));
  if (!choices[__i__].runs) {
    assert_equals_int (gst_harness_push (rig->harness, gst_buffer_new ()), GST_FLOW_ERROR);
    spec_rig_expect_message (rig, GST_MESSAGE_ERROR, choices[__i__].cause);
    return;
  }

  /* New settings choose again, but do not warn again. */
  spec_rig_set (rig, "fft-size=128");
  const SpecRun run = noise_run (rig);
  spec_rig_check (rig, &run, 0);
  if (choices[__i__].warns)
    spec_rig_expect_message (rig, GST_MESSAGE_WARNING, choices[__i__].cause);
  g_autoptr (GstStructure) stats = NULL;
  g_object_get (rig->element, "stats", &stats, NULL);
  fail_unless (strstr (gst_structure_get_string (stats, "reason"), choices[__i__].cause));
}
GST_END_TEST

/* Each makes six jobs of the run, and so twelve calls. */
static const char *const failing_settings[] = {
    SMALL, SMALL "output-memory=device", SMALL "average=8 log=db", SMALL "max-latency=0"};

/* Holds downstream back until the queue has filled, so that the failure meets every lane busy. */
static void
push_with_full_lanes (SpecRig *rig, const SpecRun *run)
{
  g_atomic_int_set (&rig->blocked, TRUE);
  gst_harness_push (rig->harness, spec_run_buffer (run, 0, 128 + 15 * 32));
  g_atomic_int_set (&rig->blocked, FALSE);
  gst_harness_push (rig->harness, spec_run_buffer (run, 128 + 15 * 32, 8 * 32));
  spec_rig_finish (rig);
}

GST_START_TEST (test_auto_loses_nothing_whichever_call_fails)
{
  for (gint call = 1; call <= 12; call++) {
    spec_stand_in.calls = 0;
    spec_stand_in.failing_call = call;
    g_autoptr (SpecRig) rig = spec_rig_new ("backend=auto", NULL);
    spec_rig_set (rig, failing_settings[__i__]);
    spec_rig_set_input (rig, &SPEC_RIG_MONO);
    const SpecRun run = noise_run (rig);
    push_with_full_lanes (rig, &run);

    spec_rig_expect_run (rig, &run);
    spec_rig_expect_message (rig, GST_MESSAGE_WARNING, "has failed. The CPU takes over.");
    fail_unless (spec_rig_runs_on (rig, "cpu"));
    assert_equals_uint64 (spec_rig_stat (rig, "fall-backs"), 1);
    assert_equals_uint64 (spec_rig_stat (rig, "device-bytes"), 0);
  }
  assert_equals_int (spec_stand_in.most_in_flight, 3);
}
GST_END_TEST

GST_START_TEST (test_forced_back_end_posts_one_error_and_recovers_after_a_flush)
{
  for (gint call = 1; call <= 12; call++) {
    spec_stand_in.calls = 0;
    spec_stand_in.failing_call = call;
    g_autoptr (SpecRig) rig = spec_rig_new (failing_settings[__i__], &SPEC_RIG_MONO);
    const SpecRun run = noise_run (rig);
    push_with_full_lanes (rig, &run);
    spec_rig_expect_message (rig, GST_MESSAGE_ERROR, "The stand-in has failed.");

    spec_rig_flush (rig, 0);
    spec_rig_expect_event (rig, GST_EVENT_EOS);
    spec_rig_check (rig, &run, 0);
  }
}
GST_END_TEST

GST_START_TEST (test_smaller_batches_than_asked_for)
{
  spec_stand_in.granted_frames = 5;
  g_autofree char *properties = g_strdup_printf ("fft-size=128 average=%d", __i__);
  g_autoptr (SpecRig) rig = spec_rig_new (properties, &SPEC_RIG_MONO);
  const SpecRun run = noise_run (rig);
  spec_rig_check (rig, &run, 10000);
}
GST_END_TEST

GST_START_TEST (test_gpu_runs_without_pinned_or_spare_memory)
{
  spec_stand_in.no_pinned_memory = spec_stand_in.no_device_memory = TRUE;
  g_autoptr (SpecRig) rig = spec_rig_new (SMALL "output-memory=device", &SPEC_RIG_MONO);
  const SpecRun run = noise_run (rig);
  spec_rig_check (rig, &run, 0);
  fail_unless (spec_rig_runs_on (rig, "fused"));
}
GST_END_TEST

GST_START_TEST (test_large_plain_input_is_copied)
{
  g_autoptr (SpecRig) rig = spec_rig_new ("fft-size=128 hop-size=9000", &SPEC_RIG_MONO);
  const SpecRun run = spec_rig_run (rig, spec_signal_noise (300000, 0.5, 1), 0);
  spec_rig_check (rig, &run, run.signal.length);
  assert_equals_uint64 (spec_rig_stat (rig, "batches-in-place"), 0);
}
GST_END_TEST

GST_START_TEST (test_download_happens_once_and_on_demand)
{
  g_autoptr (SpecRig) rig = spec_rig_new (SMALL "output-memory=device", &SPEC_RIG_MONO);
  const SpecRun run = noise_run (rig);
  spec_rig_push_run (rig, &run, 0);
  g_autoptr (GstBuffer) buffer = spec_rig_pull (rig);
  gpu_spectrogram_tensor_free (gpu_spectrogram_buffer_to_dlpack (buffer, rig->caps, NULL));
  assert_equals_int (g_atomic_int_get (&spec_stand_in.downloads), 0);

  float value;
  for (gsize offset = 0; offset < 8; offset += 4)
    assert_equals_int (gst_buffer_extract (buffer, offset, &value, 4), 4);
  assert_equals_int (g_atomic_int_get (&spec_stand_in.downloads), 1);
}
GST_END_TEST

GST_START_TEST (test_new_settings_hold_no_more_than_the_first)
{
  g_autoptr (SpecRig) rig = spec_rig_new (SMALL "output-memory=device", &SPEC_RIG_MONO);
  const guint held = spec_stand_in_count_held ();
  for (gint size = 129; size < 200; size++) {
    g_object_set (rig->element, "fft-size", size, NULL);
    spec_rig_push (rig, gst_buffer_new ());
  }
  assert_equals_int (spec_stand_in_count_held (), held);
}
GST_END_TEST

static void
check_nothing_is_held (void)
{
  assert_equals_int (spec_stand_in_count_held (), 0);
  spec_stand_in_reset ();
}

int
main (int argc, char **argv)
{
  spec_rig_init (&argc, &argv);
  Suite *suite = new_element_suite (check_nothing_is_held);
  TCase *tcase = add_part (suite, "fall-back", check_nothing_is_held);
  ADD_TABLE_TEST (tcase, test_best_path_left, choices);
  ADD_TABLE_TEST (tcase, test_auto_loses_nothing_whichever_call_fails, failing_settings);
  ADD_TABLE_TEST (
      tcase, test_forced_back_end_posts_one_error_and_recovers_after_a_flush, failing_settings);
  tcase_add_loop_test (tcase, test_smaller_batches_than_asked_for, 0, 8);
  tcase_add_test (tcase, test_gpu_runs_without_pinned_or_spare_memory);
  tcase_add_test (tcase, test_large_plain_input_is_copied);
  tcase_add_test (tcase, test_download_happens_once_and_on_demand);
  tcase_add_test (tcase, test_new_settings_hold_no_more_than_the_first);
  return gst_check_run_suite (suite, "gpuspectrogram", __FILE__);
}
