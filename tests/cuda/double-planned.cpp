#include "cuda/kernels/planned.cuh"
#include "tests/cuda/double-kernels.h"

void
run_planned_on_host (const SpecFusedArgs &args, unsigned segment, unsigned block, float *shared)
{
  run_planned_block (args, args.segments[segment], block, shared);
}
