/* Settings and inputs for tests. */
#pragma once

#include "engine/plan/choices.h"
#include "engine/plan/plan.h"

/* The effective settings for "name=value name=value". Aborts on a mistake in the text. Made-up
 * tables need no file: write calibration=@curve, filterbank=@12x513 for a matrix of that shape, or
 * window-values=@400 for a window of that length. */
SpecSettings spec_test_settings (const char *text);

/* The shortest text that spec_test_settings () turns into `settings`. */
char *spec_settings_to_string (const SpecSettings *settings);

/* The plan for such text. Aborts if the plan is refused. */
SpecPlan *spec_test_plan (const char *text, const SpecInput *input);

/* Any format, byte order and layout, with 1 to 6 channels at a common rate. */
SpecInput spec_test_random_input (GRand *random);

/* Settings that work with `input`, as text. They draw on every analysis step and preset. */
char *spec_test_random_settings (GRand *random, const SpecInput *input, gint fft_size);

/* The same, but now and then with a made-up window, which an element cannot take as text. */
char *spec_test_random_settings_with_tables (GRand *random, const SpecInput *input, gint fft_size);
