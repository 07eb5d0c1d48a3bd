/* Brings a frame's samples into a team's registers. Every way gives the same bits, since which one
 * a frame takes depends on how the stream was cut into jobs. */
#pragma once

#include "cuda/kernels/fused-frames.cuh"
#include "cuda/kernels/fused-shape.cuh"

template <class Shape, class Load>
SPEC_DEVICE void
load_points (Complex *points, Load load)
{
  SPEC_UNROLL
  for (int i = 0; i < Shape::LOADED; i++)
    points[i] = load (Shape::first_pass_point (i));
}

template <class Shape, class Sample>
SPEC_DEVICE void
load_adjacent (const uint8_t *start, Complex *points)
{
  load_points<Shape> (points, [=] (int point) {
    return load_samples<Sample> (start + 2 * sizeof (Sample) * point, sizeof (Sample));
  });
}

/* Steps one pointer through memory: an address for each sample would not fit the registers. */
template <class Shape, class Sample>
SPEC_DEVICE void
load_strided (const uint8_t *at, uint32_t stride, Complex *points)
{
  const auto register_of = [] (int n) {
    return n % Shape::ROUNDS * Shape::FIRST + n / Shape::ROUNDS;
  };
  SPEC_UNROLL
  for (int n = 0; n < Shape::LOADED; n++) {
    if (n > 0) {
      const int step =
          Shape::first_pass_point (register_of (n)) - Shape::first_pass_point (register_of (n - 1));
      at = opaque (at + 2 * step * stride);
    }
    points[register_of (n)] = load_samples<Sample> (at, stride);
  }
}

template <class Shape>
SPEC_DEVICE void
load_direct_real (const SpecSource &source, const SpecFusedSegment &segment, Item frame,
    unsigned loader, Complex *points)
{
  const uint8_t *start = direct_address (source, segment, frame, 2 * loader);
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
  convert_words<Shape::LOADED> (source, segment, frame.channel, points);
}

/* One load brings both halves of a point. */
template <class Shape>
SPEC_DEVICE void
load_direct_iq (const SpecSource &source, const SpecFusedSegment &segment, Item frame,
    unsigned loader, Complex *points)
{
  const uint8_t *start = direct_address (source, segment, frame, loader);
  if (source.format == SPEC_FORMAT_F32) {
    load_points<Shape> (points, [=] (int point) { return load_point (start, point); });
  } else if (source.format == SPEC_FORMAT_S16) {
    load_points<Shape> (points, [=] (int point) {
      const int32_t pair = load_input<int32_t> (start + 4 * point);
      return Complex{(float) (int16_t) pair, (float) (pair >> 16)};
    });
  } else {
    const uint32_t zero = source.format == SPEC_FORMAT_U8 ? 0x8080 : 0;
    load_points<Shape> (points, [=] (int point) {
      const uint32_t pair = load_input<uint16_t> (start + 2 * point) ^ zero;
      return Complex{(float) (int8_t) pair, (float) (int8_t) (pair >> 8)};
    });
  }
}

/* Reads the transform's whole span, even where the window is shorter. */
template <class Shape>
SPEC_DEVICE void
load_direct (const SpecSource &source, const SpecFusedSegment &segment, Item frame, unsigned rank,
    Complex *points)
{
  if constexpr (Shape::IS_IQ)
    load_direct_iq<Shape> (source, segment, frame, Shape::loader_of (rank), points);
  else
    load_direct_real<Shape> (source, segment, frame, Shape::loader_of (rank), points);
}

/* Writes a frame's samples to shared memory, after any stream pre-emphasis. For I/Q it writes the
 * window's channel to every second float. */
template <class Shape>
SPEC_DEVICE void
buffer_frame (const SpecSource &source, const Window &window, unsigned rank, float *buffered)
{
  SPEC_NO_UNROLL
  for (unsigned n = rank; n < Shape::SIZE; n += READ_BATCH * Shape::TEAM) {
    float samples[READ_BATCH];
    read_window (source, window, (int32_t) (n - source.window_offset), Shape::TEAM, samples);
    SPEC_UNROLL
    for (int i = 0; i < READ_BATCH; i++)
      if (Shape::SIZE % (READ_BATCH * Shape::TEAM) == 0 || n + i * Shape::TEAM < Shape::SIZE)
        buffered[(n + i * Shape::TEAM) << Shape::IS_IQ] = samples[i];
  }
}
