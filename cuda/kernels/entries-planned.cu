#include "cuda/kernels/entries.h"
#include "cuda/kernels/planned.cuh"

__global__ void
SPEC_LAUNCH_BOUNDS (SPEC_PLANNED_MOST_THREADS, SPEC_PLANNED_REGISTERS)
    planned_kernel (const __grid_constant__ SpecFusedArgs args)
{
  extern __shared__ Quad shared[];
  run_planned_block (
      args, args.segments[blockIdx.y], blockIdx.x, reinterpret_cast<float *> (shared));
}

const void *
spec_planned_entry ()
{
  return (const void *) planned_kernel;
}
