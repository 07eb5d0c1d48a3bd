/* Runs the kernels of the list on the host, and passes the fused ones on. Each family is compiled
 * on its own, as it is for the GPU. */
#include "tests/cuda/double-kernels.h"

#include "cuda/kernels/listed.cuh"

void
spec_double_run_block (
    unsigned kernel, const void *args, unsigned segment, unsigned block, float *shared)
{
#define RUN(id, function, Args, threads, registers)                                                \
  case id:                                                                                         \
    run_block<Args, function> (                                                                    \
        *static_cast<const Args *> (args), {threads, segment, block, shared});                     \
    return;
  switch (kernel) {
    SPEC_LISTED_KERNELS (RUN)
  }

  const SpecFusedArgs &fused = *static_cast<const SpecFusedArgs *> (args);
  if (kernel < SPEC_KERNEL_FIRST_COMPILED)
    run_planned_on_host (fused, segment, block, shared);
  else
    run_compiled_on_host (kernel - SPEC_KERNEL_FIRST_COMPILED, fused, segment, block, shared);
}
