/* The parts of the element's suite. GST_CHECKS picks tests by name. */
#pragma once

#include "tests/element/rig.h"

void add_framing_tests (TCase *tcase);
void add_input_tests (TCase *tcase);
void add_run_tests (TCase *tcase);
void add_time_tests (TCase *tcase);
void add_dropout_tests (TCase *tcase);
void add_resampling_tests (TCase *tcase);
void add_interval_tests (TCase *tcase);
void add_inverse_tests (TCase *tcase);
void add_live_tests (TCase *tcase);
void add_meta_tests (TCase *tcase);
void add_pair_tests (TCase *tcase);
void add_flow_tests (TCase *tcase);
void add_setting_tests (TCase *tcase);
void add_memory_tests (TCase *tcase);
void add_tensor_tests (TCase *tcase);
void add_clip_tests (TCase *tcase);
void add_pipeline_tests (TCase *tcase);
