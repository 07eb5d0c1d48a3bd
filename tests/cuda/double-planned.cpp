#include "cuda/kernels/planned.cuh"
#include "tests/cuda/double-kernels.h"

void
run_planned_on_host (
    unsigned build, const SpecFusedArgs &args, unsigned segment, unsigned block, float *shared)
{
  (build ? run_planned_block<true> : run_planned_block<false>) (args, args.segments[segment], block,
      shared);
}
