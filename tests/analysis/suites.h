#pragma once

#include "tests/support/settings.h"

extern const SpecInput mono_16k;

void add_settings_tests (void);
void add_refusal_tests (void);
void add_window_tests (void);
void add_plan_tests (void);
void add_level_tests (void);
void add_reference_tests (void);
