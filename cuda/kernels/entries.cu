#include "cuda/kernels/entries.h"

#include "cuda/kernels/listed.cuh"

#define DEFINE_KERNEL(id, function, Args, threads, registers)                                      \
  __global__ void SPEC_LAUNCH_BOUNDS (threads, registers)                                          \
      function##_kernel (const __grid_constant__ Args args)                                        \
  {                                                                                                \
    extern __shared__ Quad shared[];                                                               \
    run_block<Args, function> (                                                                    \
        args, {threads, blockIdx.y, blockIdx.x, reinterpret_cast<float *> (shared)});              \
  }
SPEC_LISTED_KERNELS (DEFINE_KERNEL)

#define ENTRY(id, function, Args, threads, registers) (const void *) function##_kernel,
static const void *const entries[] = {SPEC_LISTED_KERNELS (ENTRY)};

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
  if (kernel == SPEC_KERNEL_PLANNED)
    return spec_planned_entry ();
  return entries[kernel];
}
