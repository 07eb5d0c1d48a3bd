/* The fused kernels with compiled shapes. The build compiles this file SPEC_SHARDS times, each time
 * for its share of the tuning table's rows. */
#include "cuda/kernels/entries.h"
#include "cuda/kernels/fused.cuh"

template <class Shape, int Registers>
__global__ void
SPEC_LAUNCH_BOUNDS (Shape::THREADS, Registers)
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
