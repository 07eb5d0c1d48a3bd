/* What the host hands to the resampling kernels. C and C++ both read this. */
#pragma once

#include "cuda/kernels/args.h"
#include "cuda/kernels/tuning.h"
#include "engine/plan/kernel-types.h"

/* The cubic kernel passes its input through shared memory in chunks of this many samples. */
#define SPEC_CUBIC_CHUNK 2560
#define SPEC_CUBIC_SHARED_FLOATS (SPEC_CUBIC_CHUNK + SPEC_CUBIC_CHUNK / 32)

/* The outputs that one segment needs, and the input that it holds. Other inputs are zeros. */
typedef struct {
  const uint8_t *samples;
  uint64_t channel_stride; /* bytes */
  uint32_t sample_count;

  /* The polyphase kernel starts with a whole period, and drops its first `skipped` outputs. The
   * cubic kernel starts with the first output, which has this phase. */
  int32_t first_input; /* counted from the first of `samples` */
  uint32_t skipped;
  uint32_t phase;

  uint32_t outputs;
  uint32_t output_stride; /* floats from one channel to the next */
  float *output;
} SpecResampleStretch;

typedef struct {
  SpecPolyphase shape;
  uint32_t block_periods;
  uint32_t pitch_reciprocal; /* 2^32 / pitch, rounded up */
  const uint32_t *starts;
} SpecPolyphaseArgs;

typedef struct {
  uint32_t up;
  uint32_t down;
  uint32_t taps;
  uint32_t last_full_phase; /* later phases have one tap less */
  uint32_t pieces;
  double pieces_a_tick;
} SpecCubicArgs;

/* Each row of the grid's blocks works on one stretch. */
typedef struct {
  SpecSource source;  /* only its format and its channels count */
  const float *table; /* the polyphase weights, or cubics as [taps][pieces][SPEC_CUBIC_TERMS] */
  union {
    SpecPolyphaseArgs polyphase;
    SpecCubicArgs cubic;
  };
  SpecResampleStretch stretches[SPEC_MAX_SEGMENTS];
} SpecResampleArgs;
