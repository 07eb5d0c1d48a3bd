#include "tests/analysis/suites.h"

const SpecInput mono_16k = {SPEC_FORMAT_F32, .channels = 1, .rate = 16000};

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_set_nonfatal_assertions ();
  add_settings_tests ();
  add_refusal_tests ();
  add_window_tests ();
  add_plan_tests ();
  add_level_tests ();
  add_reference_tests ();
  return g_test_run ();
}
