#include "tests/cuda/double-kernels.h"

#include "cuda/kernels/clip.cuh"
#include "cuda/kernels/cufft-frames.cuh"
#include "cuda/kernels/fused.cuh"
#include "cuda/kernels/planned.cuh"
#include "cuda/kernels/resample.cuh"
#include "cuda/kernels/rows.cuh"
#include "cuda/kernels/signals.cuh"

template <class Args, void Stage (const Args &, uint32_t)>
static void
run_stage (const void *args, unsigned, unsigned block, float *)
{
  for (unsigned thread = 0; thread < SPEC_STAGE_THREADS; thread++)
    Stage (*static_cast<const Args *> (args), block * SPEC_STAGE_THREADS + thread);
}

template <void Resample (const SpecResampleArgs &, const SpecResampleStretch &, uint32_t, float *)>
static void
run_resampling (const void *args, unsigned segment, unsigned block, float *shared)
{
  const SpecResampleArgs &all = *static_cast<const SpecResampleArgs *> (args);
  Resample (all, all.stretches[segment], block, shared);
}

template <void Block (const SpecFusedArgs &, const SpecFusedSegment &, uint32_t, float *)>
static void
run_fused (const void *args, unsigned segment, unsigned block, float *shared)
{
  const SpecFusedArgs &fused = *static_cast<const SpecFusedArgs *> (args);
  Block (fused, fused.segments[segment], block, shared);
}

#define STAGE(id, function, Args, registers) run_stage<Args, function>,
#define RESAMPLING(id, function, Args, registers) run_resampling<function>,
#define FUSED(size, first, middle, last, threads, registers, twiddles, sets, use)                  \
  run_fused<run_fused_block<                                                                       \
      FusedShape<size, first, middle, last, threads, SPEC_TWIDDLES_##twiddles, SPEC_FOR_##use>>>,

static void (*const kernels[]) (const void *, unsigned, unsigned, float *) = {
    SPEC_STAGE_KERNELS (STAGE) SPEC_RESAMPLING_KERNELS (RESAMPLING)
        run_fused<run_planned_block<false>>,
    run_fused<run_planned_block<true>>, SPEC_FUSED_KERNELS (FUSED)};

void
spec_double_run_block (
    unsigned kernel, const void *args, unsigned segment, unsigned block, float *shared)
{
  kernels[kernel](args, segment, block, shared);
}
