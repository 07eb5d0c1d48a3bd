#include "cuda/kernels/entries.h"

#include "cuda/kernels/clip.cuh"
#include "cuda/kernels/cufft-frames.cuh"
#include "cuda/kernels/fused.cuh"
#include "cuda/kernels/resample-cubic.cuh"
#include "cuda/kernels/resample-polyphase.cuh"
#include "cuda/kernels/rows.cuh"

/* Launch bounds cap registers by naming the blocks that must fit a multiprocessor's 65536. */
SPEC_CONSTEXPR int
blocks_for (int threads, int registers)
{
  return 65536 / (threads * registers);
}

template <class Shape, int Registers>
__global__ void
__launch_bounds__ (Shape::THREADS, blocks_for (Shape::THREADS, Registers))
    fused_kernel (const __grid_constant__ SpecFusedArgs args)
{
  extern __shared__ Quad shared[];
  run_fused_block<Shape> (
      args, args.segments[blockIdx.y], blockIdx.x, reinterpret_cast<float *> (shared));
}

#define DEFINE_STAGE(id, function, Args, registers)                                                \
  __global__ void __launch_bounds__ (                                                              \
      SPEC_STAGE_THREADS, blocks_for (SPEC_STAGE_THREADS, registers))                              \
      function##_kernel (const __grid_constant__ Args args)                                        \
  {                                                                                                \
    function (args, blockIdx.x *SPEC_STAGE_THREADS + threadIdx.x);                                 \
  }
SPEC_STAGE_KERNELS (DEFINE_STAGE)

#define DEFINE_RESAMPLING(id, function, Args, registers)                                           \
  __global__ void __launch_bounds__ (                                                              \
      SPEC_RESAMPLE_THREADS, blocks_for (SPEC_RESAMPLE_THREADS, registers))                        \
      function##_kernel (const __grid_constant__ Args args)                                        \
  {                                                                                                \
    extern __shared__ Quad shared[];                                                               \
    function (args, args.stretches[blockIdx.y], blockIdx.x, reinterpret_cast<float *> (shared));   \
  }
SPEC_RESAMPLING_KERNELS (DEFINE_RESAMPLING)

#define STAGE_ENTRY(id, function, Args, registers) (const void *) function##_kernel,
#define FUSED_ENTRY(size, first, middle, last, threads, registers, keeps, sets)                    \
  (const void *) fused_kernel<FusedShape<size, first, middle, last, threads, keeps>, registers>,

static const void *const entries[] = {SPEC_STAGE_KERNELS (STAGE_ENTRY)
        SPEC_RESAMPLING_KERNELS (STAGE_ENTRY) SPEC_FUSED_KERNELS (FUSED_ENTRY)};

const void *
spec_kernel_entry (unsigned kernel)
{
  return entries[kernel];
}
