/* The parts of the element's suite. CK_RUN_CASE picks one by its file's name. */
#pragma once

#include "tests/element/rig.h"

#define ADD_TABLE_TEST(tcase, test, table)                                                         \
  tcase_add_loop_test (tcase, test, 0, G_N_ELEMENTS (table))

/* `after_each` may be NULL. */
Suite *new_element_suite (SFun after_each);
TCase *add_part (Suite *suite, const char *name, SFun after_each);

void add_framing_tests (TCase *tcase);
void add_input_tests (TCase *tcase);
void add_run_tests (TCase *tcase);
void add_time_tests (TCase *tcase);
void add_flow_tests (TCase *tcase);
void add_setting_tests (TCase *tcase);
void add_memory_tests (TCase *tcase);
void add_pipeline_tests (TCase *tcase);
