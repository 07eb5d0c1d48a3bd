/* The code of the kernels in kernel-list.h, and how a block runs each kind. */
#pragma once

#include "cuda/kernels/chirp.cuh"
#include "cuda/kernels/clip.cuh"
#include "cuda/kernels/cufft-frames.cuh"
#include "cuda/kernels/four-step.cuh"
#include "cuda/kernels/kernel-list.h"
#include "cuda/kernels/matrix.cuh"
#include "cuda/kernels/mixed-radix.cuh"
#include "cuda/kernels/pairs.cuh"
#include "cuda/kernels/resample.cuh"
#include "cuda/kernels/rows.cuh"
#include "cuda/kernels/signals.cuh"
#include "cuda/kernels/sliding.cuh"
#include "cuda/kernels/splice.cuh"
#include "cuda/kernels/synthesis.cuh"
#include "cuda/kernels/tally.cuh"
#include "cuda/kernels/trend.cuh"
#include "cuda/kernels/unpack.cuh"

/* `segment` is the block's row of the grid. */
struct BlockPlace {
  unsigned threads, segment, block;
  float *shared;
};

template <class Args, void Work (const Args &, uint32_t)>
SPEC_DEVICE void
run_block (const Args &args, BlockPlace place)
{
  on_each_thread (place.threads,
      [&] (unsigned thread) SPEC_INLINED { Work (args, place.block * place.threads + thread); });
}

template <class Args, void Work (const Args &, uint32_t, float *)>
SPEC_DEVICE void
run_block (const Args &args, BlockPlace place)
{
  Work (args, place.block, place.shared);
}

template <class Args, void Work (const Args &, const SpecClipSet &, uint32_t, float *)>
SPEC_DEVICE void
run_block (const Args &args, BlockPlace place)
{
  Work (args, args.sets[place.segment], place.block, place.shared);
}

template <class Args, void Work (const Args &, const SpecTrendSegment &, uint32_t, float *)>
SPEC_DEVICE void
run_block (const Args &args, BlockPlace place)
{
  Work (args, args.segments[place.segment], place.block, place.shared);
}

template <class Args, void Work (const Args &, const SpecResampleStretch &, uint32_t, float *)>
SPEC_DEVICE void
run_block (const Args &args, BlockPlace place)
{
  Work (args, args.stretches[place.segment], place.block, place.shared);
}
