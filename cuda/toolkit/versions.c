/* Prints the release of the CUDA headers and that of the linked runtime. It needs no driver. */
#include <cuda_runtime_api.h>
#include <stdio.h>

static void
print_release (int version)
{
  printf ("%d.%d\n", version / 1000, version % 1000 / 10);
}

int
main (void)
{
  int runtime = 0;
  cudaRuntimeGetVersion (&runtime);
  print_release (CUDART_VERSION);
  print_release (runtime);
  return 0;
}
