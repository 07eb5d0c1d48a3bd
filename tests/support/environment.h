/* Which back end a test program runs on, and what it does without a GPU.
 *
 *   GPUSPECTROGRAM_TEST_BACKEND=cpu|fused|cufft|gpu   the back end (default cpu)
 *   GPUSPECTROGRAM_TEST_DOUBLE=1                      GPU back ends run on the CUDA test double
 *   GPUSPECTROGRAM_REQUIRE_GPU=1                      having no GPU is a failure, not a skip */
#pragma once

#include <glib.h>

#include "tests/support/effort.h"

/* Call this first in main (), before gst_check_init (). For a GPU back end it does
 * spec_test_require_gpu (). */
void spec_test_start (void);

/* For programs that need a GPU whatever the back end. Installs the test double if asked to, turns
 * off Check's forking and starts CUDA. Without a GPU it exits, with a skip or a failure. */
void spec_test_require_gpu (void);

/* A value for the element's `backend` property. */
const char *spec_test_backend (void);

gboolean spec_test_on_gpu (void);

/* The double is slow: keep the work small where this is true. */
gboolean spec_test_on_double (void);
