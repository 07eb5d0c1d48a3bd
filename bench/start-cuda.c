/* A process that only starts CUDA: the least that any GPU pipeline adds to its run time. */
#include "engine/backend/gpu.h"

int
main (void)
{
  g_autoptr (GError) error = NULL;
  if (spec_gpu_start (0, &error))
    return 0;
  g_printerr ("%s\n", error->message);
  return 1;
}
