/* The passes of the planned kernel, which has code for each radix and takes all else from its
 * arguments. A pass shares the butterflies of all the block's frames out among its threads. */
#pragma once

#include "cuda/kernels/fused-frames.cuh"
#include "cuda/kernels/tuning.h"
#include "cuda/kernels/twiddles.cuh"

template <int Value>
struct Radix {
  static constexpr int VALUE = Value;
};

/* In a switch over a list of radices: calls `run` with the radix as a type. */
#define RUN_RADIX(value)                                                                           \
  case value:                                                                                      \
    run (Radix<value> ());                                                                         \
    break;

/* A loop of at most one turn. From a plain condition the compiler would make instructions that take
 * their time whether or not they are wanted. */
template <class Work>
SPEC_DEVICE void
branch_if (bool is_wanted, Work work)
{
  SPEC_NO_UNROLL
  for (uint32_t turns = opaque ((uint32_t) is_wanted); turns > 0; turns = opaque (turns - 1))
    work ();
}

template <int R>
SPEC_DEVICE void
gather_points (const Complex *first, unsigned stride, Complex *x)
{
  SPEC_UNROLL
  for (int j = 0; j < R; j++)
    x[j] = first[j * stride];
}

/* Its addresses are worked out afresh, since keeping those of the loads would spill. */
template <int R>
SPEC_DEVICE void
scatter_points (const Complex *x, Complex *first, unsigned stride)
{
  stride = opaque (stride);
  SPEC_UNROLL
  for (int j = 0; j < R; j++)
    first[j * stride] = x[j];
}

/* Loads the samples at every `step` bytes, each with the one `bytes` behind it. It steps one
 * pointer through memory: an address for each sample would not fit the registers. */
template <int R, class Sample>
SPEC_DEVICE void
load_every (const uint8_t *at, uint32_t step, uint32_t bytes, Complex *x)
{
  SPEC_UNROLL
  for (int j = 0; j < R; j++) {
    if (j > 0)
      at = opaque (at + step);
    x[j] = load_samples<Sample> (at, bytes);
  }
}

/* Where a butterfly of the first pass finds its samples: in the input, or at its own places. */
struct FirstButterfly {
  const uint8_t *samples; /* NULL in a buffered set */
  uint32_t channel;
  const float *window;
  Complex *places;
};

template <int R>
SPEC_DEVICE void
run_first_butterfly (
    const SpecFusedArgs &args, const SpecFusedSegment &segment, const FirstButterfly &butterfly)
{
  const uint32_t stride = args.planned.first_butterflies, bytes = args.source.sample_stride;
  const uint32_t step = 2 * stride * bytes;
  Complex x[R];
  if (!butterfly.samples) {
    gather_points<R> (butterfly.places, args.planned.pitch, x);
  } else if (args.source.sample_bytes == 2 && !segment.s16_stereo) {
    load_every<R, int16_t> (butterfly.samples, step, bytes, x);
  } else {
    if (segment.load == SPEC_LOAD_WORD_PAIRS) {
      const Complex *at = reinterpret_cast<const Complex *> (butterfly.samples);
      const int32_t points = (int32_t) opaque (stride);
      SPEC_UNROLL
      for (int j = 0; j < R; j++)
        x[j] = load_point (at + (int64_t) j * points, 0);
    } else {
      load_every<R, float> (butterfly.samples, step, bytes, x);
    }
    convert_words<R> (args.source, segment, butterfly.channel, x);
  }
  apply_window<R> (butterfly.window, opaque (stride), x);
  branch_if (
      args.is_prepared, [&] { clear_outside_window<R> (butterfly.window, opaque (stride), x); });
  fft<R> (x);
  scatter_points<R> (x, butterfly.places, args.planned.pitch);
}

template <bool IsWide>
SPEC_DEVICE void
run_first_pass (const SpecFusedArgs &args, const SpecFusedSegment &segment, uint32_t first_item,
    unsigned step, unsigned thread, Complex *exchange)
{
  const SpecPlannedShape &shape = args.planned;
  const bool is_direct = is_direct_set (segment, first_item);
  if (is_direct)
    prefetch_frame (args, segment, {first_item + shape.frames - 1, 0}, thread);

  SPEC_NO_UNROLL
  for (unsigned index = thread; index < shape.frames * shape.first_butterflies;
       index += shape.threads) {
    const unsigned nth = divide (index, shape.first_butterflies_reciprocal);
    const unsigned place = index - nth * shape.first_butterflies;
    FirstButterfly butterfly = {
        nullptr, 0, args.window + 4 * place, exchange + nth * shape.frame_pitch + place};
    if (is_direct) {
      const Item frame = frame_of (args, segment, first_item + nth, step);
      butterfly.samples = direct_address (args.source, segment, frame, 2 * place);
      butterfly.channel = frame.channel;
    }
    const auto run = [&] (auto radix) SPEC_INLINED {
      constexpr int R = decltype (radix)::VALUE;
      if constexpr (IsWide == (R == SPEC_WIDE_RADIX))
        run_first_butterfly<R> (args, segment, butterfly);
    };
    switch (shape.first) {
      SPEC_FIRST_RADICES (RUN_RADIX)
    }
  }
}

template <int R>
SPEC_DEVICE void
run_middle_butterflies (const SpecFusedArgs &args, unsigned thread, Complex *exchange)
{
  const SpecPlannedShape &shape = args.planned;
  const unsigned count = shape.frames * shape.first * shape.last;
  const auto load_butterfly = [&] (unsigned index) {
    return load_input<uint32_t> (args.butterflies + smaller (index, count - 1));
  };
  uint32_t next = load_butterfly (thread);
  SPEC_NO_UNROLL
  for (unsigned index = thread; index < count; index += shape.threads) {
    Complex *places = exchange + (next & 0xffff);
    Complex x[R];
    const auto twiddles = derive_twiddles<R> (args.middle_twiddles + 4 * (next >> 16), shape.first);
    next = load_butterfly (index + shape.threads);
    gather_points<R> (places, opaque (shape.last), x);
    twiddled_fft<R> (x, twiddles);
    scatter_points<R> (x, places, shape.last);
  }
}

template <bool IsWide>
SPEC_DEVICE void
run_middle_pass (const SpecFusedArgs &args, unsigned thread, Complex *exchange)
{
  const auto run = [&] (auto radix) SPEC_INLINED {
    constexpr int R = decltype (radix)::VALUE;
    if constexpr (!IsWide || R % 7 == 0)
      run_middle_butterflies<R> (args, thread, exchange);
  };
  switch (args.planned.middle) {
    SPEC_MIDDLE_RADICES (RUN_RADIX)
  }
}

/* A SpecColumnPair, unpacked. */
struct ColumnPair {
  uint32_t place, mirror_place, column, frame;
  Complex split_twiddle;
};

SPEC_DEVICE ColumnPair
load_column_pair (const SpecFusedArgs &args, unsigned index)
{
  const Quad words = load_table (reinterpret_cast<const float *> (args.column_pairs), index);
  const uint32_t places = bit_cast<uint32_t> (words.low.re),
                 rest = bit_cast<uint32_t> (words.low.im);
  return {places & 0xffff, places >> 16, rest & 0xffff, rest >> 16, words.high};
}

/* As a compiled shape's last_pass (), but a column that is its own mirror image is simply taken
 * twice. Leaves bin column + q x columns in bins[q], and `points` minus that bin in bins[R + q]. */
template <int R>
SPEC_DEVICE void
run_last_butterflies (
    const SpecFusedArgs &args, const ColumnPair &pair, const Complex *exchange, Complex *bins)
{
  constexpr Roots<R, 2 * R> turns;
  const auto twiddles =
      derive_twiddles<R> (args.last_twiddles + 4 * pair.column, args.planned.columns / 2 + 1);
  gather_points<R> (exchange + pair.place, 1, bins);
  gather_points<R> (exchange + pair.mirror_place, 1, bins + R);
  twiddled_fft<R> (bins, twiddles);
  mirrored_fft<R> (bins + R, twiddles);
  SPEC_UNROLL
  for (int q = 0; q < R; q++) {
    split_real (bins[q], bins[R + q], q ? pair.split_twiddle * turns[q] : pair.split_twiddle);
  }
}
