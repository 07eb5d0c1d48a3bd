/* The fused kernels with compiled shapes. The build compiles this file SPEC_SHARDS times, each time
 * for its share of the tuning table's rows. */
#include "cuda/kernels/entries.h"
#include "cuda/kernels/fused.cuh"

/* Before Hopper, a first radix of 42 would spill under its row's cap. */
#if defined __CUDA_ARCH__ && __CUDA_ARCH__ < 900
#define CAP_OF(first, registers) ((first) == 42 ? 168 : (registers))
#else
#define CAP_OF(first, registers) (registers)
#endif

template <class Shape, int Registers>
__global__ void
SPEC_LAUNCH_BOUNDS (Shape::THREADS, CAP_OF (Shape::FIRST, Registers))
    fused_kernel (const __grid_constant__ SpecFusedArgs args)
{
  extern __shared__ Quad shared[];
  run_fused_block<Shape> (
      args, args.segments[blockIdx.y], blockIdx.x, reinterpret_cast<float *> (shared));
}

template <unsigned Row>
static const void *
find_entry (unsigned row)
{
  if constexpr (Row < FUSED_ROW_COUNT)
    return row == Row ? (const void *) fused_kernel<ShapeOfRow<Row>, FUSED_ROWS[Row].registers>
                      : find_entry<Row + SPEC_SHARDS> (row);
  else
    return nullptr;
}

template <>
const void *
spec_compiled_entry<SPEC_SHARD> (unsigned row)
{
  return find_entry<SPEC_SHARD> (row);
}
