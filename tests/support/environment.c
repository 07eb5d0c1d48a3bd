#include "tests/support/environment.h"

#include <stdio.h>
#include <stdlib.h>

#include "engine/backend/gpu.h"
#include "tests/cuda/double.h"

static gboolean
is_on (const char *variable)
{
  const char *value = g_getenv (variable);
  return value && *value && !g_str_equal (value, "0");
}

const char *
spec_test_backend (void)
{
  static const char *const known[] = {"cpu", "fused", "cufft", "gpu"};
  const char *name = g_getenv ("GPUSPECTROGRAM_TEST_BACKEND");
  if (!name || !*name)
    return known[0];
  for (guint i = 0; i < G_N_ELEMENTS (known); i++) {
    if (g_str_equal (name, known[i]))
      return known[i];
  }
  g_printerr ("GPUSPECTROGRAM_TEST_BACKEND=%s is not cpu, fused, cufft or gpu.\n", name);
  exit (EXIT_FAILURE);
}

gboolean
spec_test_on_gpu (void)
{
  return !g_str_equal (spec_test_backend (), "cpu");
}

gboolean
spec_test_on_double (void)
{
  return is_on ("GPUSPECTROGRAM_TEST_DOUBLE");
}

G_GNUC_NORETURN static void
leave_without_gpu (const char *cause)
{
  const gboolean required = is_on ("GPUSPECTROGRAM_REQUIRE_GPU");
  /* After g_test_init (), newer releases of GLib turn what g_print () prints into a comment. */
  printf ("%s These tests need a GPU. %s\n", required ? "Bail out!" : "1..0 # SKIP", cause);
  exit (required ? EXIT_FAILURE : EXIT_SUCCESS);
}

void
spec_test_require_gpu (void)
{
  static gboolean started;
  if (started)
    return;
  started = TRUE;

  /* CUDA does not survive a fork. */
  g_setenv ("CK_FORK", "no", TRUE);
  if (spec_test_on_double ())
    spec_double_install ();

  g_autoptr (GError) error = NULL;
  if (!spec_gpu_start (0, &error))
    leave_without_gpu (error->message);
}

void
spec_test_start (void)
{
  if (spec_test_on_gpu ())
    spec_test_require_gpu ();
}
