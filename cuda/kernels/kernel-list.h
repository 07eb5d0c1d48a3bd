/* Every kernel but the fused ones, which tuning.h has. Launch bounds, launches and the test double
 * all come from this list. */
#pragma once

#include "cuda/kernels/clip-args.h"
#include "cuda/kernels/pair-args.h"
#include "cuda/kernels/splice-args.h"
#include "cuda/kernels/step-args.h"
#include "cuda/kernels/transform-args.h"
#include "cuda/kernels/trend-args.h"

/* clang-format off */

/* A function takes its arguments, and then either the thread's number in the grid, or the block's
 * number and its shared memory. `registers` caps a thread's registers, mostly just to keep every
 * architecture from spilling.
 *
 * With 64 registers the polyphase kernel takes up to 15% less time on an H200, but it spills.
 *
 *   id, function, arguments, threads, registers */
#define SPEC_LISTED_KERNELS(X) \
  SPEC_TRANSFORM_KERNELS (X) \
  SPEC_CLIP_KERNELS (X) \
  SPEC_STEP_KERNELS (X) \
  SPEC_PAIR_KERNELS (X) \
  SPEC_TREND_KERNELS (X) \
  X (SPEC_KERNEL_FILTERBANK,      apply_filterbank,   SpecRowArgs,      SPEC_BAND_THREADS,     64) \
  X (SPEC_KERNEL_AVERAGE,         average_parts,      SpecRowArgs,      SPEC_STAGE_THREADS,    64) \
  X (SPEC_KERNEL_MERGE,           merge_average,      SpecRowArgs,      SPEC_STAGE_THREADS,    64) \
  X (SPEC_KERNEL_SMALL_TILES,     multiply_small_tiles, SpecRowArgs,    SPEC_STAGE_THREADS,    96) \
  X (SPEC_KERNEL_LARGE_TILES,     multiply_large_tiles, SpecRowArgs,    SPEC_STAGE_THREADS,   168) \
  X (SPEC_KERNEL_ADD_CHUNKS,      add_chunks,         SpecRowArgs,      SPEC_STAGE_THREADS,    64) \
  X (SPEC_KERNEL_FLOAT16,         round_to_halves,    SpecRowArgs,      SPEC_STAGE_THREADS,    64) \
  X (SPEC_KERNEL_MEASURE_SIGNALS, measure_signals,    SpecMeasureArgs,  SPEC_STAGE_THREADS,    96) \
  X (SPEC_KERNEL_FILL_TAILS,      fill_tails,         SpecTailArgs,     SPEC_STAGE_THREADS,    64) \
  X (SPEC_KERNEL_SPLICE,          splice_rows,        SpecSpliceArgs,   SPEC_STAGE_THREADS,    64) \
  X (SPEC_KERNEL_COPY_ROWS,       copy_rows,          SpecCopyArgs,     SPEC_STAGE_THREADS,    64) \
  X (SPEC_KERNEL_TALLY,           tally_rows,         SpecTallyArgs,    SPEC_STAGE_THREADS,    64) \
  X (SPEC_KERNEL_UNPACK,          unpack_samples,     SpecResampleArgs, SPEC_RESAMPLE_THREADS, 96) \
  X (SPEC_KERNEL_SLIDING,         resample_sliding,   SpecResampleArgs, SPEC_SLIDING_THREADS,  96) \
  X (SPEC_KERNEL_POLYPHASE,       resample_polyphase, SpecResampleArgs, SPEC_RESAMPLE_THREADS, 96) \
  X (SPEC_KERNEL_CUBIC,           resample_cubic,     SpecResampleArgs, SPEC_RESAMPLE_THREADS, 96) \
  X (SPEC_KERNEL_WIDEN,           widen_resampled,    SpecResampleArgs, SPEC_RESAMPLE_THREADS, 96)

/* clang-format on */

#define SPEC_KERNEL_ID(id, function, arguments, threads, registers) id,
typedef enum {
  SPEC_LISTED_KERNELS (SPEC_KERNEL_ID) SPEC_KERNEL_FIRST_FUSED,
  SPEC_KERNEL_PLANNED = SPEC_KERNEL_FIRST_FUSED,
  SPEC_KERNEL_FIRST_COMPILED
} SpecGpuKernel;
