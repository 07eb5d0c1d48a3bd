/* The kernels that make clips, and what the host hands to them. */
#pragma once

#include "cuda/kernels/args.h"
#include "engine/clip/normalize.h"

/* Rows of the list in kernel-list.h. */
/* clang-format off */
#define SPEC_CLIP_KERNELS(X) \
  X (SPEC_KERNEL_MEASURE_CLIPS, measure_clips, SpecClipArgs, SPEC_STAGE_THREADS, 64) \
  X (SPEC_KERNEL_SCALE_BANDS,   scale_bands,   SpecClipArgs, SPEC_STAGE_THREADS, 64) \
  X (SPEC_KERNEL_WRITE_CLIPS,   write_clips,   SpecClipArgs, SPEC_STAGE_THREADS, 64)
/* clang-format on */

/* A clip's real frames are summed up in this many stretches, each by a thread of its own. */
#define SPEC_CLIP_STRETCHES 32

typedef struct {
  const void *frames;
  void *tensor;
  uint32_t real_frames;
} SpecGpuClip;

typedef struct {
  double sum; /* of the distances from the band's first value */
  double squares;
} SpecBandSums;

/* A column is one value of a frame. */
typedef struct {
  SpecTiling tiling;
  SpecNormalization how;
  uint32_t frames;
  uint32_t channels;
  uint32_t bins;
  uint32_t output_bins;
  uint32_t parts; /* numbers a bin */
  bool frames_first;
  bool halves; /* the frames and the tensor are float16 */

  const SpecBandScale *given_scales; /* [bins], or NULL */
  const float *dct;                  /* [bins][output_bins], or NULL */

  uint32_t *maxima;      /* [clips], in a form that sorts as integers do; they start as 0 */
  SpecBandSums *sums;    /* [clips][SPEC_CLIP_STRETCHES][columns] */
  SpecBandScale *scales; /* [clips][columns] */
  SpecGpuClip clips[SPEC_MAX_SEGMENTS];
} SpecClipArgs;
