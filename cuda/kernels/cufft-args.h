/* The kernels before and after cuFFT, and what the host hands to them. */
#pragma once

#include "cuda/kernels/args.h"

/* Rows of the list in kernel-list.h. */
/* clang-format off */
#define SPEC_CUFFT_KERNELS(X) \
  X (SPEC_KERNEL_SUMS,         sum_windows,   SpecGatherArgs, SPEC_STAGE_THREADS, 128) \
  X (SPEC_KERNEL_GATHER,       gather_frames, SpecGatherArgs, SPEC_STAGE_THREADS, 168) \
  X (SPEC_KERNEL_GATHER_PLAIN, gather_plain,  SpecGatherArgs, SPEC_STAGE_THREADS,  64) \
  X (SPEC_KERNEL_SPECTRUM,     take_spectrum, SpecRowArgs,    SPEC_STAGE_THREADS,  72)
/* clang-format on */

typedef struct {
  SpecTiling tiling;
  SpecSource source;
  SpecSamples samples;
  uint32_t frames; /* of one signal */
  SpecDivisor by_frames;
  const float *window;    /* fft_size long */
  bool packed;            /* two samples a point; else one, which is complex only for I/Q */
  uint32_t sums_per_item; /* 0 without remove-dc */
  float *sums;
  float *output;
} SpecGatherArgs;
