/* The executor on its own, with no GStreamer. */
#pragma once

#include "engine/run/executor.h"
#include "tests/support/environment.h"
#include "tests/support/reference.h"
#include "tests/support/settings.h"

/* The default options, with the back end that tests/support/environment.h names. */
SpecOptions engine_test_options (void);

/* Fails the test unless `output` is all that the plan should make of the signal. */
void assert_run_is_right (const SpecPlan *plan, const SpecSignal *signal, const float *output);

void add_clip_tests (void);
void add_run_tests (void);
void add_small_card_tests (void);
void add_stream_tests (void);
