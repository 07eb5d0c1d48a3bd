/* The kernels that make clips, and what the host hands to them. */
#pragma once

#include "cuda/kernels/args.h"
#include "engine/clip/normalize.h"
#include "engine/clip/set.h"

/* Rows of the list in kernel-list.h. */
/* clang-format off */
#define SPEC_CLIP_KERNELS(X) \
  X (SPEC_KERNEL_FIND_MAXIMA,   find_maxima,   SpecClipArgs, SPEC_STAGE_THREADS, 64) \
  X (SPEC_KERNEL_MEASURE_BANDS, measure_bands, SpecClipArgs, SPEC_STAGE_THREADS, 64) \
  X (SPEC_KERNEL_WRITE_CLIPS,   write_clips,   SpecClipArgs, SPEC_STAGE_THREADS, 96)
/* clang-format on */

/* A clip is measured in a tree, with a launch for each level. A node of level 0 takes 2^bits of the
 * clip's values, or of a band's frames, and a later one takes as many nodes of the level below. */
#define SPEC_MAXIMUM_BITS 10
#define SPEC_BAND_BITS 6

/* So many threads share a node of the maximum's tree. */
#define SPEC_MAXIMUM_TEAM 32

/* The nodes that `count` things make on a level. `count` is not 0. */
SPEC_INLINE uint32_t
spec_count_nodes (uint64_t count, uint32_t bits, uint32_t level)
{
  return (uint32_t) ((count - 1) >> bits * (level + 1)) + 1;
}

typedef struct {
  double sum; /* of the distances from the band's first value */
  double squares;
} SpecBandSums;

/* The root holds a scale in the end. */
typedef union {
  SpecBandSums sums;
  SpecBandScale scale;
} SpecBandNode;

/* A block writes a tile of so many rows and columns. A row is one channel of one frame. */
#define SPEC_CLIP_TILE_ROWS 64
#define SPEC_CLIP_TILE_COLUMNS 32
#define SPEC_CLIP_TILE_PITCH (SPEC_CLIP_TILE_ROWS + 4)

/* What a block works out once for each row. */
typedef struct {
  const void *input; /* NULL if it is not a real frame */
  uint32_t scales;   /* the place of its first band's */
  float level;       /* its floor; or without input, what it is filled with */
} SpecClipRow;

typedef struct {
  float values[SPEC_CLIP_TILE_COLUMNS][SPEC_CLIP_TILE_PITCH];
  SpecClipRow rows[SPEC_CLIP_TILE_ROWS];
  uint64_t outputs[SPEC_CLIP_TILE_ROWS]; /* the place of each row's first value in the tensors */
} SpecClipTile;

/* What all the clips of a format have in common. */
typedef struct {
  SpecNormalization how;
  uint32_t channels;
  uint32_t width; /* these two count the numbers in a row */
  uint32_t output_width;
  bool is_complex;
  bool halves; /* the frames and the tensors are float16 */
  bool frames_first;
  void *given_scales; /* a SpecBandScale for each band, or NULL */
  void *dct;          /* floats as [width][output_width], or NULL */
} SpecClipRecipe;

/* Each row of the grid's blocks works on one set. */
typedef struct {
  SpecClipRecipe recipe;
  uint32_t level;
  bool is_last_level;
  SpecClipSet sets[SPEC_MAX_SEGMENTS];
} SpecClipArgs;
