/* Brings a frame of I/Q into a team's registers, one sample to a point. */
#pragma once

#include "cuda/kernels/fused-load.cuh"

/* For SPEC_LOAD_IQ_PAIRS: one load brings both halves of a point. */
template <class Shape>
SPEC_DEVICE void
load_direct_iq (const SpecSource &source, const SpecSamples &samples, uint32_t frame, unsigned rank,
    Complex *points)
{
  const Window window = window_of (source, samples, frame, 0);
  const uint8_t *start =
      address_of (source, window.channel, (uint32_t) (window.start - samples.first_sample) + rank);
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

/* Takes the buffered I or Q samples into that half of each point. */
template <class Shape, float Complex::*Half>
SPEC_DEVICE void
load_buffered_component (
    const SpecSource &source, unsigned rank, const float *buffered, Complex *points)
{
  const float *samples = buffered + rank;
  SPEC_UNROLL
  for (int i = 0; i < Shape::HELD; i++)
    points[i].*Half = samples[Shape::first_pass_point (i)];
  if (!is_conditioned (source))
    return;

  const float mean = buffered_mean<Shape> (source, buffered);
  SPEC_UNROLL
  for (int i = 0; i < Shape::HELD; i++)
    points[i].*Half =
        condition (source, points[i].*Half, samples[Shape::first_pass_point (i) - 1], mean);
}
