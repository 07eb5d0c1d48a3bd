/* What the resampler hands to a kernel. engine/plan/polyphase.h describes the two methods. */
#pragma once

#include "engine/plan/resampling-tables.h"

/* The periods that the widest kernel computes at once. The others divide it. */
#define SPEC_CPU_PERIODS 12

/* Each row of a table of cubics is a multiple of this long. */
#define SPEC_CUBIC_BATCH 16

typedef struct {
  SpecPolyphase shape;
  float *weights;
  guint32 *starts;
} SpecPolyphaseTable;

typedef struct {
  guint pieces;
  guint row_floats;
  float *terms; /* [pieces][SPEC_CUBIC_TERMS][row_floats] */
} SpecCubicTable;

/* Makes `count` samples at half the rate of 2 * (count + SPEC_HALVING_REACH) - 1. `output` may be
 * `input`, and is written up to the next multiple of SPEC_HALVING_BATCH. */
#define SPEC_HALVING_BATCH 128
typedef void (*SpecHalveFunc) (
    const float *weights, const float *input, gsize count, float *output);

/* Computes whole periods. It may write up to SPEC_POLYPHASE_GROUP floats past the last. */
typedef void (*SpecMultiplyFunc) (
    const SpecPolyphaseTable *table, const float *input, guint periods, float *output);

/* Computes `count` outputs. `input` starts with the first one's taps, and `phase` is its phase. It
 * may read up to SPEC_CUBIC_BATCH floats past the last tap, and ignores them. */
typedef void (*SpecInterpolateFunc) (const SpecResampling *resampling, const SpecCubicTable *table,
    const float *input, guint phase, guint count, float *output);
