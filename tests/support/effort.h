/* How much the tests try. effort.py reads the same variables.
 *
 *   GPUSPECTROGRAM_TEST_THOROUGH=1   the thorough run: full sweeps, and many more rounds
 *   GPUSPECTROGRAM_TEST_SEED=N       a random test's first round, to draw a failed one again
 *   GPUSPECTROGRAM_TEST_ROUNDS=N     exactly so many rounds */
#pragma once

#include <glib.h>

static inline guint
spec_test_number (const char *variable, guint otherwise)
{
  const char *text = g_getenv (variable);
  return text && *text ? g_ascii_strtoull (text, NULL, 10) : otherwise;
}

static inline gboolean
spec_test_is_thorough (void)
{
  return spec_test_number ("GPUSPECTROGRAM_TEST_THOROUGH", 0) != 0;
}

static inline guint
spec_test_first_seed (void)
{
  return spec_test_number ("GPUSPECTROGRAM_TEST_SEED", 1);
}

/* How often a random or repeated test goes round. */
static inline guint
spec_test_rounds_of (guint usual, guint thorough)
{
  return spec_test_number (
      "GPUSPECTROGRAM_TEST_ROUNDS", spec_test_is_thorough () ? thorough : usual);
}

static inline guint
spec_test_rounds (guint usual)
{
  return spec_test_rounds_of (usual, 10 * usual);
}
