/* The kernels of remove-trend, and what the host hands to them. */
#pragma once

#include "cuda/kernels/args.h"

#define SPEC_TREND_THREADS 256

/* A thread holds so many of a window's samples at a time. */
#define SPEC_TREND_FLOATS 16
#define SPEC_TREND_DOUBLES 8

/* Each thread has room for two sums in float64, and two in float32. */
#define SPEC_TREND_SHARED_BYTES (2 * (sizeof (double) + sizeof (float)) * SPEC_TREND_THREADS)

/* Rows of the list in kernel-list.h. */
/* clang-format off */
#define SPEC_TREND_KERNELS(X) \
  X (SPEC_KERNEL_TRENDS,      remove_trends,      SpecTrendArgs, SPEC_TREND_THREADS, 80) \
  X (SPEC_KERNEL_WIDE_TRENDS, remove_wide_trends, SpecTrendArgs, SPEC_TREND_THREADS, 128)
/* clang-format on */

typedef struct {
  SpecSamples samples;
  uint32_t frames; /* of one signal */
  SpecDivisor by_frames;
  float *output; /* [signals][channels][frames][pitch] */
} SpecTrendSegment;

/* Each row of the grid's blocks works on one segment. */
typedef struct {
  SpecSource source; /* counts I and Q as channels of their own */
  SpecTrendFit fit;
  uint32_t team_bits;  /* 2^team_bits threads share a window, */
  uint32_t chunks;     /* and take it in so many turns */
  uint32_t pitch;      /* samples from one window to the next, in the output */
  bool writes_pairs;   /* the only two channels, I and Q, lie side by side there */
  SpecSignalEnd *ends; /* the source's, as they apply to the output */
  SpecTrendSegment segments[SPEC_MAX_SEGMENTS];
} SpecTrendArgs;
