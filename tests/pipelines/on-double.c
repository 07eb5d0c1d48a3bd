/* Linked into a copy of the command, this puts the CUDA test double in the GPU's place. Launches
 * fail from number $GPUSPECTROGRAM_TEST_FAILING_LAUNCH on, and their count is printed at the exit.
 * With $GPUSPECTROGRAM_TEST_HANG, the GPU hangs there instead. With
 * $GPUSPECTROGRAM_TEST_COLD_CUDA, CUDA is yet to start. */
#include "tests/cuda/double.h"

static const SpecCudaApi *healthy;
static SpecCudaApi failing;
static gint launches; /* atomic */
static gint first_failure = G_MAXINT;
static gboolean hangs;

static SpecStatus
query_or_hang (SpecCudaStream *stream)
{
  return g_atomic_int_get (&launches) >= first_failure ? SPEC_STATUS_NOT_READY
                                                       : healthy->stream_sync (stream);
}

static SpecStatus
launch (const SpecLaunch *what, SpecCudaStream *stream)
{
  return g_atomic_int_add (&launches, 1) + 1 >= first_failure && !hangs
      ? SPEC_STATUS_LAUNCH_FAILED
      : healthy->launch (what, stream);
}

static void
print_launches (void)
{
  g_printerr ("%d launches\n", g_atomic_int_get (&launches));
}

__attribute__ ((constructor)) static void
install (void)
{
  const char *number = g_getenv ("GPUSPECTROGRAM_TEST_FAILING_LAUNCH");
  if (number)
    first_failure = (gint) g_ascii_strtoll (number, NULL, 10);
  spec_double_install ();
  spec_double_machine.has_started = !g_getenv ("GPUSPECTROGRAM_TEST_COLD_CUDA");
  healthy = spec_cuda;
  failing = *healthy;
  failing.launch = launch;
  hangs = g_getenv ("GPUSPECTROGRAM_TEST_HANG") != NULL;
  if (hangs)
    failing.stream_query = query_or_hang;
  spec_cuda = &failing;
  atexit (print_launches);
}
