/* The element's suite, on the back end that the environment names. */
#include "tests/element/cases.h"
#include "tests/support/suite.h"

int
main (int argc, char **argv)
{
  spec_rig_init (&argc, &argv);
  Suite *suite = suite_create ("gpuspectrogram");
  add_framing_tests (spec_rig_add_tcase (suite, "framing"));
  add_input_tests (spec_rig_add_tcase (suite, "input"));
  add_run_tests (spec_rig_add_tcase (suite, "runs"));
  add_time_tests (spec_rig_add_tcase (suite, "times"));
  add_dropout_tests (spec_rig_add_tcase (suite, "dropouts"));
  add_resampling_tests (spec_rig_add_tcase (suite, "resampling"));
  add_interval_tests (spec_rig_add_tcase (suite, "intervals"));
  add_live_tests (spec_rig_add_tcase (suite, "live"));
  add_meta_tests (spec_rig_add_tcase (suite, "metas"));
  add_pair_tests (spec_rig_add_tcase (suite, "pairs"));
  add_flow_tests (spec_rig_add_tcase (suite, "flow"));
  add_setting_tests (spec_rig_add_tcase (suite, "settings"));
  add_memory_tests (spec_rig_add_tcase (suite, "memory"));
  add_tensor_tests (spec_rig_add_tcase (suite, "tensors"));
  add_clip_tests (spec_rig_add_tcase (suite, "clips"));
  add_inverse_tests (spec_rig_add_tcase (suite, "inverse"));
  add_pipeline_tests (spec_rig_add_tcase (suite, "pipelines"));
  return spec_run_suite (suite);
}
