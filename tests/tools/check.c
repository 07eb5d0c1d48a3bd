/* gpuspectrogram-check's report on the machines that the CUDA test double can pretend to be. Each
 * case needs a process of its own, as CUDA starts once. */
#include <gst/check/gstcheck.h>
#include <math.h>

#include "engine/cpu/cpu.h"
#include "gst/tools/check/report.h"
#include "gst/tools/check/self-test.h"
#include "tests/cuda/double.h"

/* The text matches the regular expression `pattern`. */
static void
expect_report (gint device, gboolean require_gpu, gboolean ok, const char *pattern)
{
  g_autoptr (JsonObject) report = spec_report_new (device, require_gpu);
  g_autofree char *text = spec_report_to_text (report);
  if (json_object_get_boolean_member (report, "ok") != ok ||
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

static float spoiler;

static gboolean
submit_and_spoil (SpecBackend *backend, guint lane, const SpecJob *job, GError **error)
{
  const gboolean done = spec_backend_cpu.submit (backend, lane, job, error);
  job->output[100] *= spoiler;
  return done;
}

GST_START_TEST (one_wrong_number_fails_the_self_test)
{
  static const float spoilers[] = {1.01f, NAN};
  SpecBackendClass faulty = spec_backend_cpu;
  faulty.submit = submit_and_spoil;
  for (guint i = 0; i < G_N_ELEMENTS (spoilers); i++) {
    g_autoptr (GError) error = NULL;
    gdouble worst = 0;
    spoiler = spoilers[i];
    fail_if (spec_self_test (&faulty, 0, &worst, &error));
    fail_unless (strstr (error->message, "fft-size=1024 are wrong"));
  }
}
GST_END_TEST

static Suite *
check_suite (void)
{
  Suite *suite = suite_create ("gpuspectrogram-check");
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
  return suite;
}

GST_CHECK_MAIN (check);
