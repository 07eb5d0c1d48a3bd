#include "tests/element/cases.h"

TCase *
add_part (Suite *suite, const char *name, SFun after_each)
{
  TCase *tcase = tcase_create (name);
  tcase_set_timeout (tcase, 300);
  tcase_add_unchecked_fixture (tcase, NULL, spec_rig_stop_leftovers);
  if (after_each)
    tcase_add_checked_fixture (tcase, NULL, after_each);
  suite_add_tcase (suite, tcase);
  return tcase;
}

Suite *
new_element_suite (SFun after_each)
{
  Suite *suite = suite_create ("gpuspectrogram");
  add_framing_tests (add_part (suite, "framing", after_each));
  add_input_tests (add_part (suite, "input", after_each));
  add_run_tests (add_part (suite, "runs", after_each));
  add_time_tests (add_part (suite, "times", after_each));
  add_flow_tests (add_part (suite, "flow", after_each));
  add_setting_tests (add_part (suite, "settings", after_each));
  add_memory_tests (add_part (suite, "memory", after_each));
  add_pipeline_tests (add_part (suite, "pipelines", after_each));
  return suite;
}
