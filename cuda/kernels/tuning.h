/* The fused kernels, with the constants that shape them. Launch bounds, launches and tables all
 * come from here. */
#pragma once

/* Where a compiled shape finds the twiddles that split its packed transform into the real one. */
typedef enum {
  SPEC_TWIDDLES_READ,    /* in a table */
  SPEC_TWIDDLES_DERIVED, /* by multiplying, which spares the L1 cache and some registers */
} SpecTwiddles;

/* What a compiled shape is for. A size has one for any use, and may have others for special ones.
 */
typedef enum {
  SPEC_FOR_ANY,
  SPEC_FOR_BANDS,    /* a filterbank without an average */
  SPEC_FOR_AVERAGES, /* its totals stay in registers */

  /* These two take only the power of whole windows of unmixed F32, with nothing done before the
   * window and no average. Without the code for all else, they are quicker. */
  SPEC_FOR_PLAIN_BANDS,
  SPEC_FOR_PLAIN_BINS, /* all of them, as they are */
} SpecFusedUse;

/* clang-format off */

/* A fused kernel treats `size` real samples as size / 2 complex points, in passes of radix
 * first x middle x last (a middle radix of 1 is no pass). A thread holds 2 x last points. Where
 * the radices multiply to `size` itself, the kernel is for I/Q, whose samples are its points.
 * `registers` caps a thread's registers. `sets` is the most sets of frames that a block works
 * through, one after the other.
 *
 * The comments give the time in ms for an hour at 48 kHz with a hop of a quarter on an H200, in
 * bursts too short to reach its power limit. Then comes how much longer other choices took.
 *
 *   size, first, middle, last, threads, registers, twiddles, sets, use */
#define SPEC_FUSED_KERNELS(X) \
  X (16,     2,  1,  4,  32, 128, READ,    2, ANY) \
  X (18,     3,  1,  3,  32, 128, READ,    2, ANY) \
  X (20,     2,  1,  5,  32, 128, READ,    2, ANY) \
  X (24,     2,  1,  6,  32, 128, READ,    2, ANY) \
  X (28,     2,  1,  7,  32, 128, READ,    2, ANY) \
  X (30,     3,  1,  5,  32, 128, READ,    2, ANY) \
  X (32,     4,  1,  4,  32, 128, READ,    2, ANY) \
  X (36,     6,  1,  3,  32, 128, READ,    2, ANY) \
  X (40,     4,  1,  5,  32, 128, READ,    2, ANY) \
  X (42,     3,  1,  7,  32, 128, READ,    2, ANY) \
  X (48,     4,  1,  6,  32, 128, READ,    2, ANY) \
  X (50,     5,  1,  5,  32, 128, READ,    2, ANY) \
  X (54,     3,  1,  9,  32, 128, READ,    2, ANY) \
  X (56,     4,  1,  7,  32, 128, READ,    2, ANY) \
  X (60,     6,  1,  5,  32, 128, READ,    2, ANY) \
  X (64,     8,  1,  4,  32, 128, READ,    2, ANY)      /* 0.96; 64 threads the same */ \
  X (128,    8,  1,  8,  64,  96, DERIVED, 2, ANY)      /* 0.94; 32 threads +4%, 16 x 4 +24% */ \
  X (256,   16,  1,  8,  32, 128, READ,    2, ANY)      /* 0.77; 96 registers the same */ \
  X (320,   16,  1, 10,  32, 128, DERIVED, 1, ANY)      /* 0.88; 20 x 8 +13%; 96 registers spill */ \
  X (400,   20,  1, 10,  64,  96, DERIVED, 1, ANY)      /* 0.88; with mel, 32 threads +5% */ \
  X (400,   20,  1, 10,  64,  96, DERIVED, 1, PLAIN_BANDS) /* on an H100, ANY +12% */ \
  X (480,   16,  1, 15,  32, 128, READ,    1, ANY)      /* 0.74 */ \
  X (512,   16,  1, 16,  64, 128, DERIVED, 2, ANY)      /* 0.74; 128 threads +7%; with mel,
                                                           16 x 2 x 8 +11% and 32 x 8 +40% */ \
  X (640,   32,  1, 10,  32, 128, DERIVED, 1, ANY)      /* 0.89; 20 x 16 +13% */ \
  X (800,   20,  1, 20,  64, 128, READ,    1, ANY)      /* 0.89; 32 threads +3%, 20 x 2 x 10 +10% */ \
  X (882,   21,  1, 21, 128, 128, DERIVED, 1, ANY)      /* 1.00; 64 threads +7% */ \
  X (960,   32,  1, 15,  32, 128, READ,    1, ANY)      /* 0.73 */ \
  X (1024,  32,  1, 16,  32, 128, READ,    1, ANY)      /* 0.67; deriving +2%, 96 registers +4% */ \
  X (1024,  32,  1, 16,  32, 128, DERIVED, 1, AVERAGES) /* 0.67; totals in shared memory +10% */ \
  X (1024,  32,  1, 16,  32, 128, READ,    1, PLAIN_BINS)  /* on an H100, ANY +4% */ \
  X (1200,  20,  3, 10,  64, 128, DERIVED, 1, ANY)      /* 1.03; 10 x 6 x 10 +1%; 40 x 15 spills */ \
  X (1764,  42,  1, 21,  64, 168, DERIVED, 1, ANY)      /* 1.01; 128 registers spill */ \
  X (1920,  32,  2, 15,  64, 128, READ,    1, ANY)      /* 0.86 */ \
  X (2048,  16,  4, 16,  64, 128, READ,    1, ANY)      /* 0.78; 32 threads +2% */ \
  X (2048,  16,  4, 16, 128,  96, DERIVED, 2, BANDS)    /* with 128 bands, 64 threads +2% and
                                                           128 registers +5% */ \
  X (2048,  16,  4, 16, 128,  96, DERIVED, 2, PLAIN_BANDS) /* on an H100, BANDS +4% */ \
  X (2400,  20,  6, 10,  64,  96, READ,    1, ANY)      /* 1.01; 12 x 10 x 10 +5%, 20 x 3 x 20 +9% */ \
  X (4096,  32,  4, 16,  64, 128, READ,    1, ANY)      /* 0.84; 2 sets +4%, 128 threads +4% */ \
  X (4096,  32,  4, 16,  64, 128, DERIVED, 1, AVERAGES) /* 0.82; 168 registers +2% */ \
  X (4096,  32,  4, 16,  64, 128, READ,    1, PLAIN_BINS)  /* on an H100, ANY +4% */ \
  X (4800,  20,  6, 20,  64, 128, DERIVED, 1, ANY)      /* 1.05; 168 registers +7% */ \
  X (8192,  32,  8, 16, 128, 128, DERIVED, 1, ANY)      /* 0.91; 2 sets +5% */ \
  X (16384, 32, 16, 16, 256, 128, DERIVED, 1, ANY)      /* 1.02; 2 sets +9% */ \
  X (32768, 32, 32, 16, 512, 128, DERIVED, 1, ANY) \
  /* I/Q takes the shape of the real kernel with as many points, and splits nothing. */ \
  X (64,     8,  1,  8,  32, 128, DERIVED, 2, ANY) \
  X (128,   16,  1,  8,  32, 128, DERIVED, 2, ANY) \
  X (256,   16,  1, 16,  32, 128, DERIVED, 1, ANY) \
  X (512,   32,  1, 16,  32, 128, DERIVED, 1, ANY) \
  X (1024,  16,  4, 16,  64, 128, DERIVED, 1, ANY) \
  X (2048,  32,  4, 16,  64, 128, DERIVED, 1, ANY) \
  X (4096,  32,  8, 16, 128, 128, DERIVED, 1, ANY) \
  X (8192,  32, 16, 16, 256, 128, DERIVED, 1, ANY)

/* The planned kernel takes every other even size with no prime factor above 7, from the least size
 * to so many points. Those are a product of a first radix, any middle ones, and a last one. */
#define SPEC_PLANNED_LEAST_SIZE 16
#define SPEC_PLANNED_MOST_POINTS 24000
#define SPEC_MOST_FILTERED_POINTS 17000 /* beside more, a row of bins may not fit any card */
#define SPEC_MOST_MIDDLE_PASSES 3
#define SPEC_PLANNED_MOST_THREADS 512
#define SPEC_PLANNED_REGISTERS 128
#define SPEC_FIRST_RADICES(X) \
  X (3) X (4) X (5) X (6) X (7) X (8) X (9) X (10) X (12) X (14) X (15) X (16) X (18) X (20) \
  X (21) X (24) X (25) X (27) X (28) X (30) X (32) X (35)
#define SPEC_MIDDLE_RADICES(X) \
  X (3) X (4) X (5) X (6) X (7) X (8) X (9) X (10) X (12) X (14) X (15) X (16) X (18) X (20) \
  X (21) X (24) X (25) X (27) X (28) X (30) X (32)
#define SPEC_LAST_RADICES(X) \
  X (2) X (3) X (4) X (5) X (6) X (7) X (8) X (9) X (10) X (12) X (14) X (15) X (16)

/* Measured shapes for whole spectra, where the planner's own choice took a tenth longer on an H200,
 * or was among the slowest of all.
 *
 *   size, first, middle, last, threads, frames */
#define SPEC_MEASURED_PLANS(X) \
  X (162,    9,  1,  9,  32, 12) X (560,   35,  1,  8,  64,  7) X (648,   27,  1, 12, 128,  9) \
  X (768,   24,  1, 16,  32,  2) X (784,   28,  1, 14,  32,  2) X (810,   27,  1, 15,  32,  2) \
  X (864,   27,  1, 16,  32,  2) X (980,   35,  1, 14, 128,  7) X (1000,  10, 10,  5,  64,  5) \
  X (1080,  12,  5,  9,  32,  2) X (1458,   9,  9,  9,  64,  3) X (1470,  21,  7,  5,  96,  5) \
  X (1536,  16,  6,  8, 128,  5) X (1620,  15,  9,  6, 128,  7) X (2240,  20,  7,  8,  96,  4) \
  X (2250,  25,  9,  5,  96,  4) X (2268,  18,  7,  9,  64,  2) X (2304,  16,  9,  8, 128,  5) \
  X (2450,  25,  7,  7, 128,  5) X (3136,  28,  8,  7,  96,  3) X (3430,  35,  7,  7, 128,  2) \
  X (3888,  27,  9,  8, 128,  3) X (4374,  27,  9,  9,  96,  1) X (4536,  21, 12,  9,  64,  1) \
  X (4860,  27,  9, 10, 128,  2) X (5832,  27,  9, 12, 128,  2) X (5880,  28, 15,  7, 128,  2) \
  X (6000,  25, 15,  8, 128,  2) X (6480,  18, 15, 12, 160,  2) X (6720,  28, 15,  8, 128,  1) \
  X (6860,  35, 14,  7, 128,  1) X (7350,  35,  7, 15, 128,  1) X (7500,  25, 10, 15, 128,  1) \
  X (7560,  21, 15, 12,  96,  1) X (11760, 35, 14, 12, 128,  1) \
  X (12096, 24, 21, 12, 128,  1) X (12250, 35, 25,  7, 160,  1) X (12600, 30, 21, 10, 160,  1) \
  X (13122, 27, 27,  9, 160,  1) X (13230, 21, 21, 15, 160,  1) X (13500, 30, 25,  9, 160,  1) \
  X (13608, 27, 21, 12, 160,  1) X (14700, 35, 14, 15, 160,  1) X (15750, 21, 25, 15, 160,  1) \
  X (15876, 21, 27, 14, 160,  1) X (16200, 27, 25, 12, 192,  1)

/* clang-format on */

/* Every supported GPU gives a block this much shared memory, and Hopper gives it the most. */
#define SPEC_LEAST_SHARED_BYTES (64 << 10)
#define SPEC_MOST_SHARED_BYTES (227 << 10)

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

/* The floats that start each team on the bank after its neighbour's last, as far as the alignment
 * of its loads allows. */
#define SPEC_TEAM_SHIFT(team, last) (2 * ((last) % 2 ? (team) : (team) + (team) % 2) % 32)

/* Room for a team's exchange. */
#define SPEC_TEAM_FLOATS(first, middle, last)                                                      \
  ((2 * (first) *SPEC_EXCHANGE_PITCH (middle, last) + 33) / 32 * 32 +                              \
      SPEC_TEAM_SHIFT (SPEC_TEAM_THREADS (first, middle), last))

/* All of a block's exchanges, in whole quads. */
#define SPEC_BLOCK_FLOATS(first, middle, last, threads)                                            \
  (((threads) / SPEC_TEAM_THREADS (first, middle) * SPEC_TEAM_FLOATS (first, middle, last) + 3) /  \
      4 * 4)

/* Real spectra are stored 4 bytes a thread, so their rows lie half as many banks apart. Those of
 * the smallest teams would then all start on the same bank. */
#define SPEC_ROW_FLOATS(first, middle, last)                                                       \
  (SPEC_TEAM_FLOATS (first, middle, last) / 4 * 4 -                                                \
      (SPEC_TEAM_THREADS (first, middle) < 4 ? 0                                                   \
                                             : (SPEC_TEAM_THREADS (first, middle) + 3) / 4 * 4))

/* With an even number of columns, two are their own mirror images, and rank 0 takes both. The
 * second one's bins start at this register. */
#define SPEC_UPPER_REGISTER(columns, last) ((columns) % 2 ? (last) : ((last) + 1) / 2)

/* A thread's totals for an average: whole quads for its two columns, and the middle bin. */
#define SPEC_TOTAL_FLOATS(last) (((last) + 1) / 2 * 4 + 1)
