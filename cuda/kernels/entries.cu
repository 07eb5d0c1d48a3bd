#include "cuda/kernels/entries.h"

#include "cuda/kernels/clip.cuh"
#include "cuda/kernels/cufft-frames.cuh"
#include "cuda/kernels/resample.cuh"
#include "cuda/kernels/rows.cuh"
#include "cuda/kernels/signals.cuh"
#include "cuda/kernels/tuning.h"

#define DEFINE_STAGE(id, function, Args, registers)                                                \
  __global__ void SPEC_LAUNCH_BOUNDS (SPEC_STAGE_THREADS, registers)                               \
      function##_kernel (const __grid_constant__ Args args)                                        \
  {                                                                                                \
    function (args, blockIdx.x *SPEC_STAGE_THREADS + threadIdx.x);                                 \
  }
SPEC_STAGE_KERNELS (DEFINE_STAGE)

#define DEFINE_RESAMPLING(id, function, Args, registers)                                           \
  __global__ void SPEC_LAUNCH_BOUNDS (SPEC_RESAMPLE_THREADS, registers)                            \
      function##_kernel (const __grid_constant__ Args args)                                        \
  {                                                                                                \
    extern __shared__ Quad shared[];                                                               \
    function (args, args.stretches[blockIdx.y], blockIdx.x, reinterpret_cast<float *> (shared));   \
  }
SPEC_RESAMPLING_KERNELS (DEFINE_RESAMPLING)

#define STAGE_ENTRY(id, function, Args, registers) (const void *) function##_kernel,
static const void *const entries[] = {
    SPEC_STAGE_KERNELS (STAGE_ENTRY) SPEC_RESAMPLING_KERNELS (STAGE_ENTRY)};

template <unsigned Shard = 0>
static const void *
find_compiled_entry (unsigned row)
{
  const void *entry = spec_compiled_entry<Shard> (row);
  if constexpr (Shard + 1 < SPEC_SHARDS)
    return entry ? entry : find_compiled_entry<Shard + 1> (row);
  else
    return entry;
}

const void *
spec_kernel_entry (unsigned kernel)
{
  if (kernel >= SPEC_KERNEL_FIRST_COMPILED)
    return find_compiled_entry (kernel - SPEC_KERNEL_FIRST_COMPILED);
  if (kernel >= SPEC_KERNEL_PLANNED)
    return spec_planned_entry (kernel == SPEC_KERNEL_PLANNED_WIDE);
  return entries[kernel];
}
