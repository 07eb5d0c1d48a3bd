/* Every kernel, with the constants that shape it. Launch bounds, launches and tables all come from
 * here. */
#pragma once

/* Where the twiddles of a fused kernel's last pass come from. */
typedef enum {
  SPEC_TWIDDLES_READ,    /* a table, for each frame */
  SPEC_TWIDDLES_KEPT,    /* registers, from frame to frame */
  SPEC_TWIDDLES_DERIVED, /* products of a few, whose table leaves more of the L1 cache free */
} SpecTwiddles;

/* What a compiled shape is for. A size has one for any use, and may have others for special ones.
 */
typedef enum {
  SPEC_FOR_ANY,
  SPEC_FOR_BANDS,    /* a filterbank without an average */
  SPEC_FOR_AVERAGES, /* its totals stay in registers */
} SpecFusedUse;

/* clang-format off */

/* A fused kernel treats `size` real samples as size / 2 complex points, in passes of radix
 * first x middle x last (a middle radix of 1 is no pass). A thread holds 2 x last points. Where
 * the radices multiply to `size` itself, the kernel is for I/Q, whose samples are its points.
 * `registers` caps a thread's registers. `sets` is the most sets of frames that a block works
 * through: neighbouring sets overlap, so their samples may still be in the L1 cache.
 *
 * The comments give the time in ms for an hour at 48 kHz with a hop of a quarter on an H200, then
 * how much longer other choices took on an H100 or H200; under 5% is near the noise. A higher
 * occupancy has not paid. 64 points a thread leave too few warps, and so does keeping the window
 * too, in 255 registers. `gpuspectrogram check` prints each kernel's registers and occupancy.
 *
 *   size, first, middle, last, threads, registers, twiddles, sets, use */
#define SPEC_FUSED_KERNELS(X) \
  X (64,     8,  1,  4,  32, 128, KEPT,    32, ANY)     /* 1.10; 4 x 8 +47% */ \
  X (128,    8,  1,  8,  32, 128, READ,     8, ANY)     /* 1.05; 64 threads of 80 registers +16% */ \
  X (256,   16,  1,  8,  32, 128, READ,     8, ANY)     /* 0.85; 64 threads of 80 registers +6% */ \
  X (320,   20,  1,  8,  32, 128, KEPT,    16, ANY)     /* 0.99; 16 x 10 +3% */ \
  X (400,   20,  1, 10,  32, 128, READ,    16, ANY)     /* 1.00; 64 threads +5%; keeping -7%,
                                                           but +10% with mel */ \
  X (480,   16,  1, 15,  32, 128, READ,     8, ANY)     /* 0.89; 24 x 10 +4% */ \
  X (512,   16,  1, 16,  32, 128, READ,     8, ANY)     /* 0.85; 16 x 2 x 8 +5% */ \
  X (640,   32,  1, 10,  32, 128, READ,     8, ANY)     /* 0.92; 20 x 16 +16% */ \
  X (800,   20,  2, 10,  64, 128, READ,     8, ANY)     /* 1.06; 20 x 20 +2% */ \
  X (882,   21,  1, 21,  64, 168, READ,     8, ANY)     /* 1.30; 21 x 3 x 7 +2% */ \
  X (960,   32,  1, 15,  32, 128, READ,     8, ANY)     /* 0.83 */ \
  X (1024,  32,  1, 16,  32, 168, KEPT,    16, ANY)     /* 0.79; 64 threads +5%, 4 sets +12%;
                                                           reading +3%, but -7% for S16 stereo */ \
  X (1200,  10,  6, 10,  32, 128, READ,     8, ANY)     /* 1.08; 40 x 15 +6% */ \
  X (1764,  42,  1, 21,  64, 168, READ,     4, ANY)     /* 1.15 */ \
  X (1920,  32,  2, 15,  64, 128, READ,     4, ANY)     /* 0.96; 16 x 4 x 15 the same */ \
  X (2048,  16,  4, 16,  64, 128, READ,     2, ANY)     /* 0.89; 32 threads +5%, 32 x 32 +29%,
                                                           keeping +6%, 8 sets +2% */ \
  X (2048,  16,  4, 16, 128, 128, DERIVED,  8, BANDS)   /* with 128 bands, 64 threads +6% */ \
  X (2400,  20,  6, 10,  64, 128, READ,     4, ANY)     /* 1.08; 30 x 4 x 10 +19% */ \
  X (4096,  32,  4, 16,  64, 128, READ,     2, ANY)     /* 0.93; 16 x 8 x 16 +2%, 64 x 32 +6%;
                                                           keeping -4%, but +9% for S16 stereo */ \
  X (4096,  32,  4, 16,  64, 168, DERIVED,  1, AVERAGES)/* 0.87; totals in shared memory +6%,
                                                           and +27% for 32 channels */ \
  X (4800,  20,  6, 20,  64, 168, DERIVED,  4, ANY)     /* 1.19; 24 x 10 x 10 +7% */ \
  X (8192,  32,  8, 16, 128, 128, READ,     2, ANY)     /* 0.99; 16 x 16 x 16 +3%, keeping +1%,
                                                           8 sets +2% */ \
  X (16384, 32, 16, 16, 256, 128, DERIVED,  2, ANY)     /* 1.21 */ \
  /* I/Q takes the shape of the real kernel with as many points. */ \
  X (64,     8,  1,  8,  32, 128, READ,     8, ANY) \
  X (128,   16,  1,  8,  32, 128, READ,     8, ANY) \
  X (256,   16,  1, 16,  32, 128, DERIVED,  8, ANY)     /* reading spills with CUDA 12.2 */ \
  X (512,   32,  1, 16,  32, 168, READ,    16, ANY) \
  X (1024,  16,  4, 16,  64, 128, READ,     2, ANY) \
  X (2048,  32,  4, 16,  64, 128, READ,     2, ANY) \
  X (4096,  32,  8, 16, 128, 128, READ,     2, ANY) \
  X (8192,  32, 16, 16, 256, 128, DERIVED,  2, ANY)

/* The planned kernel takes every other even size in this range with no prime factor above 7. Half
 * of each is a product of a first, a middle and a last radix from these lists, or of only two. */
#define SPEC_PLANNED_LEAST_SIZE 64
#define SPEC_PLANNED_MOST_SIZE 16384
#define SPEC_PLANNED_MOST_SETS 4
#define SPEC_FIRST_RADICES(X) \
  X (7) X (8) X (9) X (10) X (12) X (14) X (15) X (16) X (18) X (20) X (21) X (24) X (25) X (27) \
  X (28) X (30) X (32) X (35) X (49)
#define SPEC_MIDDLE_RADICES(X) \
  X (3) X (4) X (5) X (6) X (7) X (8) X (9) X (10) X (12) X (14) X (15) X (16) X (18) X (20) \
  X (21) X (25) X (27)
#define SPEC_LAST_RADICES(X) \
  X (4) X (5) X (6) X (7) X (8) X (9) X (10) X (12) X (14) X (15) X (16)

/* The sizes with four factors of 7 need a first radix of 49, and that needs more registers. So it
 * has a wide build of the kernel to itself, whose other radices are multiples of 7. */
#define SPEC_WIDE_RADIX 49
#define SPEC_PLANNED_MOST_THREADS(is_wide) ((is_wide) ? 192 : 256)
#define SPEC_PLANNED_REGISTERS(is_wide) ((is_wide) ? 168 : 128)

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

/* The same for the planned kernel, in pairs of columns a frame. */
#define SPEC_LEAST_STORING_PAIRS 7

#define SPEC_KERNEL_ID(id, function, arguments, registers) id,
typedef enum {
  SPEC_STAGE_KERNELS (SPEC_KERNEL_ID)
  SPEC_RESAMPLING_KERNELS (SPEC_KERNEL_ID) SPEC_KERNEL_FIRST_FUSED,
  SPEC_KERNEL_PLANNED = SPEC_KERNEL_FIRST_FUSED,
  SPEC_KERNEL_PLANNED_WIDE,
  SPEC_KERNEL_FIRST_COMPILED
} SpecGpuKernel;

/* What follows from a fused kernel's row, for the host and the kernel alike. A team of threads
 * transforms one frame. */
#define SPEC_TEAM_THREADS(first, middle) (((first) * (middle) + 1) / 2)

/* The threads of a team that load, and how many butterflies of the first pass each of them runs. */
#define SPEC_LOADERS(first, middle, last)                                                          \
  ((middle) * (last) < SPEC_TEAM_THREADS (first, middle) ? (middle) * (last)                       \
                                                         : SPEC_TEAM_THREADS (first, middle))
#define SPEC_FIRST_ROUNDS(first, middle, last)                                                     \
  (((middle) * (last) -1) / SPEC_LOADERS (first, middle, last) + 1)

/* The points from one row of the exchange to the next. That is an odd number of loads, which take
 * two points each if `last` is even, so that threads in neighbouring rows use different banks. */
#define SPEC_EXCHANGE_PITCH(middle, last)                                                          \
  ((last) % 2 ? (middle) * (last) | 1 : (middle) * (last) / 4 * 4 + 2)

/* Room for the exchange, plus what starts each team on the bank after its neighbour's last. */
#define SPEC_TEAM_FLOATS(first, middle, last)                                                      \
  ((2 * (first) *SPEC_EXCHANGE_PITCH (middle, last) + 33) / 32 * 32 +                              \
      (2 * SPEC_TEAM_THREADS (first, middle) + 2) / 4 * 4 % 32)

/* Real spectra are stored 4 bytes a thread, so their rows lie half as many banks apart. */
#define SPEC_ROW_FLOATS(first, middle, last)                                                       \
  (SPEC_TEAM_FLOATS (first, middle, last) - (SPEC_TEAM_THREADS (first, middle) + 3) / 4 * 4)

/* With an even number of columns, two are their own mirror images, and rank 0 takes both. The
 * second one's bins start at this register. */
#define SPEC_UPPER_REGISTER(columns, last) ((columns) % 2 ? (last) : ((last) + 1) / 2)

/* A thread's totals for an average: whole quads for its two columns, and the middle bin. */
#define SPEC_TOTAL_FLOATS(last) (((last) + 1) / 2 * 4 + 1)
