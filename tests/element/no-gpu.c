/* The real GPU code where it can reach no GPU. Each test needs a process in which CUDA has not
 * started yet. They mean most on a machine that does have one. */
#include <sys/wait.h>
#include <unistd.h>

#include "engine/backend/gpu.h"
#include "tests/element/rig.h"
#include "tests/support/suite.h"

/* With `auto` the CPU runs, and with `gpu` the error is the GPU code's own account. */
static void
check_without_gpu (gint device)
{
  g_autoptr (GError) cause = NULL;
  fail_if (spec_gpu_start (device, &cause));

  g_autoptr (SpecRig) automatic = spec_rig_new ("backend=auto", NULL);
  g_object_set (automatic->element, "device", device, NULL);
  automatic->claimed_duration = GST_CLOCK_TIME_NONE;
  spec_rig_set_input (automatic, &SPEC_RIG_MONO);
  const SpecRigRun run = spec_rig_run (automatic, spec_signal_noise (3000, 0.5, 1), 0);
  spec_rig_check (automatic, &run, 0);
  fail_unless (spec_rig_runs_on (automatic, "cpu"));
  if (spec_gpu_is_installed ())
    spec_rig_expect_message (automatic, GST_MESSAGE_WARNING, cause->message);

  g_autofree char *properties = g_strdup_printf ("backend=gpu device=%d", device);
  g_autoptr (SpecRig) forced = spec_rig_new (properties, NULL);
  fail_if (forced->harness);
  spec_rig_expect_message (forced, GST_MESSAGE_ERROR, cause->message);
}

GST_START_TEST (test_no_visible_device)
{
  g_setenv ("CUDA_VISIBLE_DEVICES", "", TRUE);
  check_without_gpu (0);
}
GST_END_TEST

GST_START_TEST (test_device_that_does_not_exist)
{
  check_without_gpu (99);
}
GST_END_TEST

GST_START_TEST (test_child_of_a_process_that_started_cuda)
{
  spec_gpu_start (0, NULL);
  const pid_t child = fork ();
  if (child == 0) {
    check_without_gpu (0);
    _exit (0);
  }
  int status = -1;
  assert_equals_int (waitpid (child, &status, 0), child);
  assert_equals_int (status, 0);
}
GST_END_TEST

int
main (int argc, char **argv)
{
  spec_rig_init_forking (&argc, &argv);

  Suite *suite = suite_create ("no-gpu");
  TCase *tcase = spec_rig_add_tcase (suite, "no-gpu");
  tcase_add_test (tcase, test_no_visible_device);
  tcase_add_test (tcase, test_device_that_does_not_exist);
  tcase_add_test (tcase, test_child_of_a_process_that_started_cuda);
  return spec_run_suite (suite);
}
