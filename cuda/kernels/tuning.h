/* Every kernel, with the constants that shape it. Launch bounds, launches and tables all come from
 * here. */
#pragma once

/* A fused kernel treats `size` real samples as size / 2 complex points, in passes of radix
 * first x middle x last (a middle radix of 1 is no pass). A thread holds 2 x last points.
 * `registers` caps a thread's registers, and so sets the occupancy.
 *
 *   size, first, middle, last, threads, registers */
/* clang-format off */
#define SPEC_FUSED_KERNELS(X) \
  X (128,   8,  1,  8,  32, 128) \
  X (256,  16,  1,  8,  32, 128) \
  X (400,  20,  1, 10,  32, 128) \
  X (512,  16,  1, 16,  32, 128) \
  X (1024, 32,  1, 16,  32, 128) \
  X (2048, 16,  4, 16,  64, 128) \
  X (4096, 32,  4, 16,  64, 128) \
  X (8192, 32,  8, 16, 128, 128)

/* The kernels round cuFFT, and the averaging and DCT that both back ends use.
 *
 *   id, function, arguments, registers */
#define SPEC_STEP_KERNELS(X) \
  X (SPEC_KERNEL_SUMS,         sum_windows,   SpecGatherArgs, 128) \
  X (SPEC_KERNEL_GATHER,       gather_frames, SpecGatherArgs, 168) \
  X (SPEC_KERNEL_GATHER_PLAIN, gather_plain,  SpecGatherArgs,  64) \
  X (SPEC_KERNEL_SPECTRUM,     take_spectrum, SpecStepArgs,    72) \
  X (SPEC_KERNEL_MEL,          apply_mel,     SpecStepArgs,    64) \
  X (SPEC_KERNEL_AVERAGE,      average_parts, SpecStepArgs,    64) \
  X (SPEC_KERNEL_DCT,          apply_dct,     SpecStepArgs,    64)
/* clang-format on */

#define SPEC_STEP_THREADS 128

/* Frames that one thread adds up in float32 before a second kernel merges them in float64. */
#define SPEC_PART_FRAMES 16

/* The most sets of frames that a fused block works through. Neighbouring sets overlap, so their
 * samples are still in the L1 cache. */
#define SPEC_SETS_PER_BLOCK 8

#define SPEC_STEP_ID(id, function, arguments, registers) id,
typedef enum {
  SPEC_STEP_KERNELS (SPEC_STEP_ID) SPEC_KERNEL_FIRST_FUSED
} SpecKernel;

/* What follows from a fused kernel's row, for the host and the kernel alike. A team of threads
 * transforms one frame. */
#define SPEC_TEAM_THREADS(first, middle) ((first) * (middle) / 2)

/* Room for the padded exchange, or for the samples and a sum from each lane; plus what starts each
 * team on the bank after its neighbour's last. */
#define SPEC_TEAM_FLOATS(first, middle, last)                                                      \
  (((first) * (2 * (middle) * (last) + ((middle) < 8 ? 4 : (middle) / 2 + 1)) + 31) / 32 * 32 +    \
      (first) * (middle) % 32)
