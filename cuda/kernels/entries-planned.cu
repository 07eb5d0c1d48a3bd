#include "cuda/kernels/entries.h"
#include "cuda/kernels/launch-bounds.cuh"
#include "cuda/kernels/planned.cuh"

template <bool IsWide>
__global__ void
SPEC_LAUNCH_BOUNDS (SPEC_PLANNED_MOST_THREADS (IsWide), SPEC_PLANNED_REGISTERS (IsWide))
    planned_kernel (const __grid_constant__ SpecFusedArgs args)
{
  extern __shared__ Quad shared[];
  run_planned_block<IsWide> (
      args, args.segments[blockIdx.y], blockIdx.x, reinterpret_cast<float *> (shared));
}

const void *
spec_planned_entry (bool is_wide)
{
  return is_wide ? (const void *) planned_kernel<true> : (const void *) planned_kernel<false>;
}
