/* What the host hands to the kernels that make clips. C and C++ both read this. */
#pragma once

#include "cuda/kernels/args.h"
#include "engine/clip/normalize.h"

/* A clip's real frames are summed up in this many stretches, each by a thread of its own. */
#define SPEC_CLIP_STRETCHES 32

typedef struct {
  const float *frames;
  float *tensor;
  uint32_t real_frames;
} SpecGpuClip;

typedef struct {
  double sum; /* of the distances from the band's first value */
  double squares;
} SpecBandSums;

typedef struct {
  double mean;
  double scale;
} SpecBandScale;

/* A column is one value of a frame. */
typedef struct {
  SpecTiling tiling;
  SpecNormalization how;
  uint32_t frames;
  uint32_t channels;
  uint32_t bins;
  uint32_t parts; /* floats a bin */
  bool frames_first;

  uint32_t *maxima;      /* [clips], in a form that sorts as integers do; they start as 0 */
  SpecBandSums *sums;    /* [clips][SPEC_CLIP_STRETCHES][columns] */
  SpecBandScale *scales; /* [clips][columns] */
  SpecGpuClip clips[SPEC_MAX_SEGMENTS];
} SpecClipArgs;
