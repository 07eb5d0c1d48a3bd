#include "cuda/kernels/fused.cuh"
#include "tests/cuda/double-kernels.h"

#define FUSED(size, first, middle, last, threads, registers, twiddles, sets, use)                  \
  run_fused_block<                                                                                 \
      FusedShape<size, first, middle, last, threads, SPEC_TWIDDLES_##twiddles, SPEC_FOR_##use>>,

void
run_compiled_on_host (
    unsigned row, const SpecFusedArgs &args, unsigned segment, unsigned block, float *shared)
{
  static void (*const kernels[]) (const SpecFusedArgs &, const SpecFusedSegment &, uint32_t,
      float *) = {SPEC_FUSED_KERNELS (FUSED)};
  kernels[row](args, args.segments[segment], block, shared);
}
