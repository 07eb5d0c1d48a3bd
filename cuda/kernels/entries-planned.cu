#include "cuda/kernels/entries.h"
#include "cuda/kernels/planned.cuh"

/* Before Hopper, the wide build needs 168 registers. Launch bounds can only ask for that cap by
 * allowing a larger block than is ever launched. */
#if defined __CUDA_ARCH__ && __CUDA_ARCH__ < 900
constexpr int WIDE_THREADS = 384, WIDE_REGISTERS = 168;
#else
constexpr int WIDE_THREADS = SPEC_PLANNED_MOST_THREADS, WIDE_REGISTERS = SPEC_PLANNED_REGISTERS;
#endif

template <bool IsWide>
__global__ void SPEC_LAUNCH_BOUNDS ((IsWide ? WIDE_THREADS : SPEC_PLANNED_MOST_THREADS),
    (IsWide ? WIDE_REGISTERS : SPEC_PLANNED_REGISTERS))
    planned_kernel (const __grid_constant__ SpecFusedArgs args)
{
  extern __shared__ Quad shared[];
  run_planned_block<IsWide> (
      args, args.segments[blockIdx.y], blockIdx.x, reinterpret_cast<float *> (shared));
}

const void *
spec_planned_entry (unsigned build)
{
  return build ? (const void *) planned_kernel<true> : (const void *) planned_kernel<false>;
}
