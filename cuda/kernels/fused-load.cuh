/* Brings a frame into a team's registers. Every way gives the same bits, since which one a frame
 * takes depends on how the stream was cut into jobs. */
#pragma once

#include "cuda/kernels/fused-shape.cuh"
#include "cuda/kernels/source.cuh"

template <class Shape, class Load>
SPEC_DEVICE void
load_points (Complex *points, Load load)
{
  SPEC_UNROLL
  for (int i = 0; i < Shape::HELD; i++)
    points[i] = load (Shape::first_pass_point (i));
}

template <class Shape, class Sample>
SPEC_DEVICE void
load_adjacent (const uint8_t *start, Complex *points)
{
  const Sample *samples = reinterpret_cast<const Sample *> (start);
  load_points<Shape> (points, [=] (int point) {
    return Complex{(float) load_input<Sample> (samples + 2 * point),
        (float) load_input<Sample> (samples + 2 * point + 1)};
  });
}

/* Steps one pointer through memory: an address for each sample would not fit the registers. */
template <class Shape, class Sample>
SPEC_DEVICE void
load_strided (const uint8_t *at, uint32_t stride, Complex *points)
{
  constexpr int BUTTERFLIES = Shape::HELD / Shape::FIRST;
  SPEC_UNROLL
  for (int i = 0; i < Shape::HELD; i++) {
    points[i % BUTTERFLIES * Shape::FIRST + i / BUTTERFLIES] = {
        (float) load_input<Sample> (at), (float) load_input<Sample> (at + stride)};
    at = opaque (at + 2 * Shape::TEAM * stride);
  }
}

template <class Shape, class Convert>
SPEC_DEVICE void
convert_words (Complex *points, Convert convert)
{
  SPEC_UNROLL
  for (int i = 0; i < Shape::HELD; i++)
    points[i] = {(float) convert (bit_cast<uint32_t> (points[i].re)),
        (float) convert (bit_cast<uint32_t> (points[i].im))};
}

/* For inner frames with a whole window and nothing to do before it. */
template <class Shape>
SPEC_DEVICE void
load_direct (const SpecSource &source, const SpecFusedSegment &segment, uint32_t frame,
    uint32_t channel, unsigned rank, Complex *points)
{
  const Window window =
      window_of (source, segment.samples, frame, segment.s16_stereo ? 0 : channel);
  const uint8_t *start = address_of (
      source, window.channel, (uint32_t) (window.start - window.samples.first_sample) + 2 * rank);

  if (segment.load == SPEC_LOAD_WORD_PAIRS) {
    load_points<Shape> (points, [=] (int point) { return load_point (start, point); });
  } else if (segment.load == SPEC_LOAD_WORDS) {
    load_adjacent<Shape, float> (start, points);
  } else if (segment.load == SPEC_LOAD_STRIDED_WORDS) {
    load_strided<Shape, float> (start, source.sample_stride, points);
  } else if (segment.load == SPEC_LOAD_S16) {
    load_adjacent<Shape, int16_t> (start, points);
    return;
  } else {
    load_strided<Shape, int16_t> (start, source.sample_stride, points);
    return;
  }

  if (segment.s16_stereo) {
    const uint32_t weights = source.mixed == 2 ? 0x0101 : 1 << 8 * channel;
    convert_words<Shape> (points, [=] (uint32_t word) { return weigh_halves (word, weights); });
  } else if (source.format != SPEC_FORMAT_F32) {
    const unsigned sign_bits = source.format == SPEC_FORMAT_S24_32 ? 8 : 0;
    convert_words<Shape> (
        points, [=] (uint32_t word) { return (int32_t) (word << sign_bits) >> sign_bits; });
  }
}

/* Asks for the end of an inner frame, which its predecessors do not hold, a cache line a thread. */
template <class Shape>
SPEC_DEVICE void
prefetch_frame (
    const SpecFusedArgs &args, const SpecSamples &samples, uint32_t frame, unsigned rank)
{
  constexpr unsigned LINE_BYTES = 128;
  const SpecSource &source = args.source;
  const Window window = window_of (source, samples, frame, 0);
  const uint32_t last = (uint32_t) (window.start - window.samples.first_sample) + Shape::SIZE - 1;
  if (rank * LINE_BYTES < args.prefetch_bytes)
    prefetch (address_of (source, window.channel, last) - rank * LINE_BYTES);
}

/* A buffered frame starts this far into the team's shared memory, leaving room for sample -1. */
constexpr int BUFFERED_OFFSET = 2;

/* Writes the frame's SIZE samples to `buffered`, and behind them each thread's sum. */
template <class Shape>
SPEC_DEVICE void
buffer_frame (const SpecSource &source, const Window &window, unsigned rank, float *buffered)
{
  float sum = 0;
  SPEC_NO_UNROLL
  for (unsigned n = rank; n < Shape::SIZE; n += READ_BATCH * Shape::TEAM) {
    float samples[READ_BATCH];
    read_window (source, window, (int32_t) (n - source.window_offset), Shape::TEAM, samples);
    SPEC_UNROLL
    for (int i = 0; i < READ_BATCH; i++) {
      buffered[n + i * Shape::TEAM] = samples[i];
      sum += samples[i];
    }
  }
  buffered[Shape::SIZE + rank] = sum;
}

/* Frame pre-emphasis takes the sample before the window to equal the first. */
SPEC_DEVICE void
repeat_first_sample (const SpecSource &source, float *buffered)
{
  float *window = buffered + source.window_offset;
  buffered[-1] = 0;
  window[-1] = window[0];
}

/* What remove-dc subtracts, which is 0 without it. */
template <class Shape>
SPEC_DEVICE float
buffered_mean (const SpecSource &source, const float *buffered)
{
  if (!source.remove_dc)
    return 0;
  float sum = 0;
  SPEC_UNROLL
  for (int i = 0; i < Shape::TEAM; i++)
    sum += buffered[Shape::SIZE + i];
  return fast_divide (sum, (float) source.window_size);
}

template <class Shape>
SPEC_DEVICE void
load_buffered (const SpecSource &source, unsigned rank, const float *buffered, Complex *points)
{
  const Complex *pairs = reinterpret_cast<const Complex *> (buffered) + rank;
  load_points<Shape> (points, [=] (int point) { return pairs[point]; });
  if (!is_conditioned (source))
    return;

  const float mean = buffered_mean<Shape> (source, buffered);
  /* What this makes of the zeros outside the window, the window's own zeros remove. */
  const float *before = buffered + 2 * rank - 1;
  SPEC_UNROLL
  for (int i = 0; i < Shape::HELD; i++)
    points[i] = {condition (source, points[i].re, before[2 * Shape::first_pass_point (i)], mean),
        condition (source, points[i].im, points[i].re, mean)};
}
