/* Runs a suite of GStreamer's Check and reports it in TAP, which gst_check_run_suite () cannot. */
#pragma once

#include <gst/check/gstcheck.h>

/* Frees the suite, and returns the exit status. */
static inline int
spec_run_suite (Suite *suite)
{
  SRunner *runner = srunner_create (suite);
  srunner_set_tap (runner, "-");
  srunner_run_all (runner, CK_SILENT);
  const int failures = srunner_ntests_failed (runner);
  srunner_free (runner);
  g_thread_pool_stop_unused_threads ();
  return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* Takes the place of GST_CHECK_MAIN. */
#define SPEC_CHECK_MAIN(name)                                                                      \
  int main (int argc, char **argv)                                                                 \
  {                                                                                                \
    gst_check_init (&argc, &argv);                                                                 \
    return spec_run_suite (name##_suite ());                                                       \
  }
