#include "tests/cuda/double-kernels.h"

#include "cuda/kernels/fused.cuh"
#include "cuda/kernels/steps.cuh"

template <class Args, void Step (const Args &, uint32_t)>
static void
run_step (const void *args, unsigned block, float *)
{
  for (unsigned thread = 0; thread < SPEC_STEP_THREADS; thread++)
    Step (*static_cast<const Args *> (args), block * SPEC_STEP_THREADS + thread);
}

template <class Shape>
static void
run_fused (const void *args, unsigned block, float *shared)
{
  run_fused_block<Shape> (*static_cast<const SpecFusedArgs *> (args), block, shared);
}

#define STEP(id, function, Args, registers) run_step<Args, function>,
#define FUSED(size, first, middle, last, threads, registers, keeps, sets)                          \
  run_fused<FusedShape<size, first, middle, last, threads, keeps>>,

static void (*const kernels[]) (const void *, unsigned, float *) = {
    SPEC_STEP_KERNELS (STEP) SPEC_FUSED_KERNELS (FUSED)};

void
spec_double_run_block (unsigned kernel, const void *args, unsigned block, float *shared)
{
  kernels[kernel](args, block, shared);
}
