/* The kernels of cross-spectra and coherence, and what the host hands to them. */
#pragma once

#include "cuda/kernels/args.h"
#include "engine/plan/pairs.h"

#define SPEC_PRODUCT_THREADS 256

/* clang-format off */
#define SPEC_PAIR_KERNELS(X) \
  X (SPEC_KERNEL_PRODUCTS_2, multiply_2_by_2, SpecProductArgs, SPEC_PRODUCT_THREADS,  64) \
  X (SPEC_KERNEL_PRODUCTS_4, multiply_4_by_4, SpecProductArgs, SPEC_PRODUCT_THREADS, 128) \
  X (SPEC_KERNEL_PRODUCTS_8, multiply_8_by_8, SpecProductArgs, SPEC_PRODUCT_THREADS, 255) \
  X (SPEC_KERNEL_COHERENCE,  take_coherence,  SpecRowArgs,     SPEC_STAGE_THREADS,    64)
/* clang-format on */

/* A tile is a square of the matrix of pairs, with `side` channels down and as many across. Its
 * entry in the table has the channels down, those across, and then for each cell the output's row,
 * or SPEC_UNWANTED_PAIR. With 3 channels and a side of 2, and "-" for an unwanted cell:
 *
 *   down   across   cells
 *   0 1    0 1      0 1 - 3
 *   0 1    2 2      2 - 4 -
 *   2 2    2 2      5 - - -
 *
 * A channel is given as the bins from a frame's start to its spectrum. */
#define SPEC_TILE_WORDS(side) ((side) * (2 + (side)))
#define SPEC_UNWANTED_PAIR UINT32_MAX

typedef struct {
  const float *spectra; /* [signals][frames][channels][bins] */
  float *output;        /* [signals][parts][pairs][bins]: the mean of each part's products */
  const uint32_t *tiles;
  uint32_t tile_count;
  uint32_t items; /* the bins of all parts of all signals */
  uint32_t channels;
  uint32_t pairs;
  uint32_t bins;
  uint32_t halved_bins[2];
  SpecGpuSignals signals;
  SpecParts parts;
} SpecProductArgs;
