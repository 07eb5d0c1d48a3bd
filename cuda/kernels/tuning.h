/* Every kernel, with the constants that shape it. Launch bounds, launches and tables all come from
 * here. */
#pragma once

/* clang-format off */

/* A fused kernel treats `size` real samples as size / 2 complex points, in passes of radix
 * first x middle x last (a middle radix of 1 is no pass). A thread holds 2 x last points. Where
 * the radices multiply to `size` itself, the kernel is for I/Q, whose samples are its points.
 * `registers` caps a thread's registers. With `keeps`, the last pass's twiddles stay in registers
 * from frame to frame. `sets` is the most sets of frames that a block works through: neighbouring
 * sets overlap, so their samples may still be in the L1 cache.
 *
 * The comments give the registers used, a block's shared memory and the occupancy on sm_90, then how
 * much longer other choices took with data on an H100 or H200. A higher occupancy has not paid.
 * 64 points a thread leave too few warps, and so does keeping the window too, in 255 registers.
 *
 *   size, first, middle, last, threads, registers, keeps, sets */
#define SPEC_FUSED_KERNELS(X) \
  X (128,   8, 1,  8,  32, 128, 0,  8) /*  94,  5376 B, 31%; 64 threads of 80 registers +16% */ \
  X (256,  16, 1,  8,  32, 128, 0,  8) /*  93,  5376 B, 31%; 64 threads of 80 registers +6% */ \
  X (400,  20, 1, 10,  32, 128, 0, 32) /*  95,  6000 B, 31%; 64 threads +5%, 2 sets +5% */ \
  X (512,  16, 1, 16,  32, 128, 0,  8) /* 128,  9472 B, 25%; 16 x 2 x 8 +5% */ \
  X (1024, 32, 1, 16,  32, 168, 1, 16) /* 168,  9216 B, 19%; 64 threads +5%, 4 sets +12%;
                                          not keeping +3%, but -7% for S16 stereo */ \
  X (2048, 16, 4, 16,  64, 128, 0,  2) /* 128, 16896 B, 25%; 32 threads +5%, 32 x 32 +29%,
                                          keeping +6%, 8 sets +2% */ \
  X (4096, 32, 4, 16,  64, 128, 0,  2) /* 128, 16896 B, 25%; 16 x 8 x 16 +2%, 64 x 32 +6%;
                                          keeping -4%, but +9% for S16 stereo */ \
  X (8192, 32, 8, 16, 128, 128, 0,  2) /* 128, 33408 B, 25%; 16 x 16 x 16 +3%, keeping +1%,
                                          8 sets +2% */ \
  /* I/Q takes the shape of the real kernel with as many points. */ \
  X (64,    8,  1,  8,  32, 128, 0,  8) \
  X (128,  16,  1,  8,  32, 128, 0,  8) \
  X (256,  16,  1, 16,  32, 128, 0,  8) \
  X (512,  32,  1, 16,  32, 168, 0, 16) \
  X (1024, 16,  4, 16,  64, 128, 0,  2) \
  X (2048, 32,  4, 16,  64, 128, 0,  2) \
  X (4096, 32,  8, 16, 128, 128, 0,  2) \
  X (8192, 32, 16, 16, 256, 128, 0,  2)

/* The kernels before and after cuFFT, and those of the row stages. They take no shared memory and
 * wait on global memory, so their caps only keep every architecture from spilling. The comments
 * give the registers used and the occupancy on sm_90.
 *
 *   id, function, arguments, registers */
#define SPEC_STAGE_KERNELS(X) \
  X (SPEC_KERNEL_SUMS,         sum_windows,      SpecGatherArgs, 128) /*  96,  31% */ \
  X (SPEC_KERNEL_GATHER,       gather_frames,    SpecGatherArgs, 168) /* 125,  25% */ \
  X (SPEC_KERNEL_GATHER_PLAIN, gather_plain,     SpecGatherArgs,  64) /*  56,  56% */ \
  X (SPEC_KERNEL_SPECTRUM,     take_spectrum,    SpecRowArgs,     72) /*  62,  50% */ \
  X (SPEC_KERNEL_FILTERBANK,   apply_filterbank, SpecRowArgs,     64) /*  38,  75% */ \
  X (SPEC_KERNEL_AVERAGE,      average_parts,    SpecRowArgs,     64) /*  28, 100% */ \
  X (SPEC_KERNEL_MERGE,        merge_average,    SpecRowArgs,     64) /*  16, 100% */ \
  X (SPEC_KERNEL_DCT,          apply_dct,        SpecRowArgs,     64) /*  36,  75% */ \
  X (SPEC_KERNEL_FLOAT16,      round_to_halves,  SpecRowArgs,     64) \
  X (SPEC_KERNEL_MEASURE_CLIPS, measure_clips,    SpecClipArgs,    64) \
  X (SPEC_KERNEL_SCALE_BANDS,  scale_bands,      SpecClipArgs,    64) \
  X (SPEC_KERNEL_WRITE_CLIPS,  write_clips,      SpecClipArgs,    64)

/* The two methods of resampling. With 64 registers the polyphase kernel takes up to 15% less time on
 * an H200, but it spills. 64 periods a warp took 30% longer with `hq`.
 *
 *   id, function, arguments, registers */
#define SPEC_RESAMPLING_KERNELS(X) \
  X (SPEC_KERNEL_POLYPHASE, resample_polyphase, SpecResampleArgs, 96) \
  X (SPEC_KERNEL_CUBIC,     resample_cubic,     SpecResampleArgs, 96)

/* clang-format on */

#define SPEC_RESAMPLE_THREADS 320

/* A warp of the polyphase kernel computes one group of outputs in each of this many periods. */
#define SPEC_WARP_PERIODS 32

/* Every supported GPU gives a block this much shared memory. */
#define SPEC_POLYPHASE_SHARED_BYTES (64 << 10)

#define SPEC_STAGE_THREADS 128

/* Frames that one thread adds up in float32 before a second kernel merges them in float64. */
#define SPEC_PART_FRAMES 16

/* From this many threads a team, plain power is stored straight from registers, which saves 3 to
 * 7%. Smaller teams store too few bytes at a time: size 512 took 10% longer. */
#define SPEC_LEAST_STORING_TEAM 10

#define SPEC_KERNEL_ID(id, function, arguments, registers) id,
typedef enum {
  SPEC_STAGE_KERNELS (SPEC_KERNEL_ID)
  SPEC_RESAMPLING_KERNELS (SPEC_KERNEL_ID) SPEC_KERNEL_FIRST_FUSED
} SpecGpuKernel;

/* What follows from a fused kernel's row, for the host and the kernel alike. A team of threads
 * transforms one frame. */
#define SPEC_TEAM_THREADS(first, middle) ((first) * (middle) / 2)

/* Room for the padded exchange, or for the samples and a sum from each thread; plus what starts
 * each team on the bank after its neighbour's last. */
#define SPEC_TEAM_FLOATS(first, middle, last)                                                      \
  (((first) * (2 * (middle) * (last) + ((middle) < 8 ? 4 : (middle) / 2 + 1)) + 31) / 32 * 32 +    \
      (first) * (middle) % 32)
