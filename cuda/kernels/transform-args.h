/* The kernels that take frames from samples to bins and no further, and what the host hands to
 * them. They serve the sizes that have no fused kernel. */
#pragma once

#include "cuda/kernels/args.h"

#define SPEC_FOUR_STEP_THREADS 256
#define SPEC_FRAME_LINE_THREADS 512 /* the most, where a block's lines are whole frames */

/* Rows of the list in kernel-list.h. */
/* clang-format off */
#define SPEC_TRANSFORM_KERNELS(X) \
  X (SPEC_KERNEL_SUMS,     sum_windows,        SpecTransformArgs, SPEC_STAGE_THREADS,     128) \
  X (SPEC_KERNEL_GATHER,   gather_frames,      SpecTransformArgs, SPEC_STAGE_THREADS,     128) \
  X (SPEC_KERNEL_SPECTRUM, take_spectrum,      SpecTransformArgs, SPEC_STAGE_THREADS,      72) \
  X (SPEC_KERNEL_COLUMNS,  transform_columns,  SpecTransformArgs, SPEC_FOUR_STEP_THREADS, 128) \
  X (SPEC_KERNEL_ROWS,     transform_rows,     SpecTransformArgs, SPEC_FOUR_STEP_THREADS,  80) \
  X (SPEC_KERNEL_CHIRP,    transform_by_chirp, SpecTransformArgs, SPEC_FRAME_LINE_THREADS, 128) \
  X (SPEC_KERNEL_MIXED_RADIX, transform_mixed_radix, SpecTransformArgs, SPEC_FRAME_LINE_THREADS, 128)

#define SPEC_PASS_RADICES(X) \
  X (2) X (3) X (4) X (5) X (6) X (7) X (8) X (9) X (10) X (12) X (14) X (15) X (16) X (20)

/* Passes come in this order. The last radix is then odd, which keeps its threads on their own banks. */
#define SPEC_MIXED_RADICES(X) \
  X (2) X (4) X (6) X (8) X (10) X (12) X (14) X (16) \
  X (3) X (5) X (7) X (9) X (11) X (13) X (15) X (17) X (19) X (21) X (23) X (25) X (29) X (31)
/* clang-format on */

/* The radix of the chirp kernel's innermost pass, which is not in its list of passes. */
#define SPEC_CHIRP_RADIX 16

#define SPEC_MAX_PASSES 5

/* In a table of places: the bin is the conjugate of the point there. This is a float's sign bit. */
#define SPEC_CONJUGATE_PLACE 0x80000000U

/* See passes.cuh. */
typedef struct {
  uint32_t radix;
  uint32_t stride;
  uint32_t stride_reciprocal;
  uint32_t butterflies; /* of a line */
  uint32_t twiddles;    /* where the pass's own start in the table, in floats */
} SpecPass;

/* The lines of points that a block transforms in shared memory. */
typedef struct {
  uint32_t threads;
  uint32_t count;
  uint32_t count_bits; /* for the four-step kernels, whose count is a power of two */
  uint32_t length;
  uint32_t pitch; /* points from one line to the next */
  uint32_t team;  /* where the lines are whole frames: the threads that read and store one */
  uint32_t team_reciprocal;
  uint32_t pass_count;
  SpecPass passes[SPEC_MAX_PASSES];
} SpecLines;

/* How a frame's samples become points. */
typedef struct {
  SpecSource source; /* counts I and Q as channels of their own */
  SpecSamples samples;
  uint32_t frames; /* of one signal */
  SpecDivisor by_frames;
  const float *window;   /* a weight for each half of each point */
  const float *chirp;    /* a complex factor for each point, after the window; or NULL */
  uint64_t second_bytes; /* from a point's first sample to its second; 0 if it has only one */
  uint32_t point_bytes;
  bool is_direct; /* inner frames need no step but remove-dc and the window */
  bool has_pairs; /* and that is whole, and their points lie in memory just as they are */

  /* For remove-dc: each window is added up in pieces, and each piece by 2^team_bits threads. */
  uint32_t pieces;
  uint32_t team_bits;
  float *sums;
} SpecFrameArgs;

/* How a frame's transform becomes its row of bins. */
typedef struct {
  SpecBins bins;
  uint32_t negative_bins; /* of I/Q, which are the transform's last points */
  const float *split_twiddles;
  SpecLogArgs log;
  float *output;
} SpecSpectrumArgs;

typedef struct {
  SpecTiling tiling; /* for the kernels round cuFFT */
  uint32_t items;
  uint32_t points;  /* of a frame */
  uint32_t outputs; /* the points that give bins: all for I/Q, and else those up to the middle */
  bool packed;      /* two samples a point; else one, which is complex only for I/Q */
  SpecFrameArgs frame;
  SpecSpectrumArgs spectrum;
  float *scratch; /* the items' points, between two kernels */

  SpecLines lines;
  const float *twiddles;
  union {
    struct {
      uint32_t height, width;
      uint32_t pitch;  /* points from one row to the next in the scratch */
      uint32_t shares; /* of an item: tiles of columns, or rows with their mirror images */
      SpecDivisor by_shares;
      const uint32_t *places; /* where a line's passes leave each of its bins */
    } four_step;
    struct {
      const float *chirp;
      const float *filter;
      uint32_t filter_reciprocal; /* of the innermost pass's butterflies in a line */
    } chirp;
    struct {
      uint32_t gap; /* the unused points behind each stretch of the first pass */
      uint32_t butterfly_reciprocals[SPEC_MAX_PASSES];
      const uint32_t *places;
    } mixed_radix;
  };
} SpecTransformArgs;
