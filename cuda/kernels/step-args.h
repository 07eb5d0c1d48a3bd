/* The kernels of the steps from spectra back to samples, and what the host hands to them. */
#pragma once

#include "cuda/kernels/args.h"
#include "cuda/kernels/tuning.h"
#include "engine/backend/steps.h"

#define SPEC_MEANS_THREADS 512

/* clang-format off */

/* These sizes have a fused synthesis, with the passes that their row of the tuning table has for any
 * use, and so many threads. More teams in a block share more of its ring and of its earlier frames.
 * Those of size 800 hold 41 bins a thread, and need more registers. */
#define SPEC_SYNTHESIS_SIZES(Y, X) \
  Y (X, 16, 32) Y (X, 32, 32) Y (X, 64, 32) Y (X, 128, 64) Y (X, 256, 32) Y (X, 320, 32) \
  Y (X, 400, 64) Y (X, 480, 32) Y (X, 512, 32) Y (X, 640, 32) Y (X, 800, 64) Y (X, 960, 32) \
  Y (X, 1024, 64) Y (X, 1200, 64) Y (X, 1920, 64) Y (X, 2048, 128) Y (X, 4096, 128) \
  Y (X, 8192, 256)

/* Rows of the list in kernel-list.h. The first ones are in the order of SpecStepKind. */
#define SPEC_SYNTHESIS_KERNEL(X, size, threads) \
  X (SPEC_KERNEL_SYNTHESISE_##size, synthesise_##size, SpecSynthesisArgs, threads, \
      (size) == 800 ? 168 : 128)
#define SPEC_STEP_KERNELS(X) \
  X (SPEC_KERNEL_BAND_GRADIENTS, take_band_gradients, SpecStepArgs, SPEC_STAGE_THREADS, 64) \
  X (SPEC_KERNEL_FOLD,           fold_spectra,        SpecStepArgs, SPEC_STAGE_THREADS, 128) \
  X (SPEC_KERNEL_MEANS,          find_means,          SpecStepArgs, SPEC_MEANS_THREADS, 64) \
  X (SPEC_KERNEL_OVERLAP_ADD,    overlap_add,         SpecStepArgs, SPEC_STAGE_THREADS, 96) \
  X (SPEC_KERNEL_GATHER_IMAGES,  gather_images,       SpecStepArgs, SPEC_STAGE_THREADS, 64) \
  X (SPEC_KERNEL_SPREAD,         spread_gradients,    SpecStepArgs, SPEC_STAGE_THREADS, 64) \
  X (SPEC_KERNEL_HALVE_EDGES,    halve_edges,         SpecStepArgs, SPEC_STAGE_THREADS, 64) \
  SPEC_SYNTHESIS_SIZES (SPEC_SYNTHESIS_KERNEL, X)

/* clang-format on */

typedef struct {
  SpecTiling tiling;
  SpecStep step;
  SpecDivisor by_hop; /* for overlap-add */
} SpecStepArgs;

/* A block makes one stretch of a line's positions. That starts where a frame does, or would. */
typedef struct {
  SpecOverlap batch;
  const float *middle_twiddles;
  const float *last_twiddles;
  const float *split_twiddles;
  uint32_t hop_reciprocal;
  uint32_t earlier_frames; /* that reach into a stretch */
  uint32_t ring_floats;
  uint32_t ring_step; /* how far a round moves on in the ring, less any whole laps */
  bool adds_quads;    /* the hop and the window's ends are multiples of 4 */

  int32_t first_frame; /* of a line's first stretch; it may be negative */
  uint32_t stretch_frames;
  uint32_t line_stretches;

  /* For a batch that has its analysed samples. These are as in SpecFusedArgs. */
  const float *analysis_window;
  SpecBins bins;
  SpecFilterbankArgs filterbank;
  uint32_t values;
  uint32_t band_start; /* in a team's row */
} SpecSynthesisArgs;

/* A thread of a synthesis holds 2 x last + 1 bins, and tables have whole quads for them. */
#define SPEC_HELD_QUADS(last) ((last) / 2 + 1)

/* The bin in register `i` of a team's thread `rank`. last_pass () has an example. */
SPEC_INLINE uint32_t
spec_held_bin (uint32_t columns, uint32_t last, uint32_t rank, uint32_t i)
{
  const uint32_t q = i % last, points = columns * last;
  const bool is_upper = rank == 0 && q >= SPEC_UPPER_REGISTER (columns, last);
  const uint32_t bin = (is_upper ? columns / 2 : rank) + q * columns;
  return i < last ? bin : i < 2 * last ? points - bin : points / 2;
}
