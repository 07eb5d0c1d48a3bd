/* The report of `check` on the machines that the CUDA test double can pretend to be. Each
 * case needs a process of its own, as CUDA starts once. */
#include <gst/check/gstcheck.h>
#include <math.h>

#include "cli/check/report.h"
#include "cuda/kernels/args.h"
#include "cuda/kernels/kernel-list.h"
#include "tests/cuda/double.h"
#include "tests/support/suite.h"

/* The text matches the regular expression `pattern`. */
static void
expect_report (gint device, gboolean require_gpu, gboolean ok, const char *pattern)
{
  g_autoptr (json_object) report = spec_report_new (device, require_gpu);
  g_autofree char *text = spec_report_to_text (report);
  if (json_object_get_boolean (json_object_object_get (report, "ok")) != ok ||
      !g_regex_match_simple (pattern, text, G_REGEX_DOTALL, 0)) {
    g_printerr ("%s", text);
    ck_abort_msg ("expected %s, and %s", ok ? "a pass" : "a failure", pattern);
  }
}

GST_START_TEST (two_healthy_gpus)
{
  spec_double_machine.devices = 2;
  expect_report (SPEC_EVERY_DEVICE, TRUE, TRUE,
      "GPU 0: .*MiB free.*occupancy\n[^\n]*\\d+%.*GPU 1: .*fused on GPU 0 +OK.*cufft on GPU 1 +OK");
  fail_unless (spec_double_use ().launches > 0);
  fail_unless_equals_uint64 (spec_double_use ().device_bytes, 0);
}
GST_END_TEST

GST_START_TEST (no_driver)
{
  spec_double_machine.start_status = SPEC_STATUS_NO_DRIVER;
  expect_report (SPEC_EVERY_DEVICE, FALSE, TRUE, "fused +not available: No NVIDIA driver");
  expect_report (SPEC_EVERY_DEVICE, TRUE, FALSE, "a GPU is required");
}
GST_END_TEST

GST_START_TEST (no_cufft)
{
  spec_double_machine.has_cufft = FALSE;
  expect_report (
      0, TRUE, TRUE, "fused on GPU 0 +OK.*cufft on GPU 0 +not available.*LD_LIBRARY_PATH");
}
GST_END_TEST

GST_START_TEST (kernels_for_another_card)
{
  spec_double_machine.has_kernels = FALSE;
  expect_report (0, TRUE, FALSE, "fused on GPU 0 +not available.*gpu_archs");
}
GST_END_TEST

GST_START_TEST (an_absent_device)
{
  expect_report (99, FALSE, FALSE, "fused on GPU 99 +FAILED: device=99.*--device");
}
GST_END_TEST

GST_START_TEST (a_full_card)
{
  spec_double_machine.device_capacity = 1024;
  expect_report (0, FALSE, FALSE, "fused on GPU 0 +FAILED.*Free some of the card's memory");
}
GST_END_TEST

static const SpecCudaApi *sound_api;
static float spoiler;

/* Spoils one number of what comes back from the GPU. */
static SpecStatus
copy_and_spoil (const SpecCopy *copy, SpecCudaStream *stream)
{
  const SpecStatus status = sound_api->copy (copy, stream);
  sound_api->stream_sync (stream);
  if (copy->width == 3 * 2 * 513 * sizeof (float))
    ((float *) copy->to)[100] *= spoiler;
  return status;
}

/* Moves each filterbank's weights by one place, as a fault in the engine's mel table might. */
static SpecStatus
launch_with_wrong_mel (const SpecLaunch *launch, SpecCudaStream *stream)
{
  if (launch->kernel == SPEC_KERNEL_FILTERBANK)
    ((SpecRowArgs *) launch->args)->table++;
  return sound_api->launch (launch, stream);
}

static void
expect_wrong_numbers (const SpecCudaApi *faulty, const char *settings)
{
  g_autoptr (GError) error = NULL;
  gdouble worst = 0;
  spec_cuda = faulty;
  fail_if (spec_self_test (&spec_backend_cufft, 0, &worst, &error));
  spec_cuda = sound_api;
  fail_unless (strstr (error->message, settings) && strstr (error->message, "are wrong"));
}

GST_START_TEST (one_wrong_number_fails_the_self_test)
{
  static const float spoilers[] = {1.01f, NAN};
  sound_api = spec_cuda;
  SpecCudaApi faulty = *sound_api;
  faulty.copy = copy_and_spoil;
  for (guint i = 0; i < G_N_ELEMENTS (spoilers); i++) {
    spoiler = spoilers[i];
    expect_wrong_numbers (&faulty, "fft-size=1024");
  }
}
GST_END_TEST

GST_START_TEST (a_wrong_mel_fails_the_self_test)
{
  sound_api = spec_cuda;
  SpecCudaApi faulty = *sound_api;
  faulty.launch = launch_with_wrong_mel;
  expect_wrong_numbers (&faulty, "preset=whisper");
}
GST_END_TEST

static Suite *
check_suite (void)
{
  Suite *suite = suite_create ("check");
  TCase *cases = tcase_create ("report");
  suite_add_tcase (suite, cases);
  tcase_add_checked_fixture (cases, spec_double_install, NULL);
  tcase_add_test (cases, two_healthy_gpus);
  tcase_add_test (cases, no_driver);
  tcase_add_test (cases, no_cufft);
  tcase_add_test (cases, kernels_for_another_card);
  tcase_add_test (cases, an_absent_device);
  tcase_add_test (cases, a_full_card);
  tcase_add_test (cases, one_wrong_number_fails_the_self_test);
  tcase_add_test (cases, a_wrong_mel_fails_the_self_test);
  return suite;
}

SPEC_CHECK_MAIN (check)
