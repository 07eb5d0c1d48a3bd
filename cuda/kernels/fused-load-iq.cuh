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

/* Calls `take (register, sample)` for the thread's share of the buffered I or Q samples. */
template <class Shape, class Take>
SPEC_DEVICE void
for_each_buffered (const SpecSource &source, unsigned rank, const float *buffered, Take take)
{
  const float *samples = buffered + rank;
  if (!is_conditioned (source)) {
    SPEC_UNROLL
    for (int i = 0; i < Shape::HELD; i++)
      take (i, samples[Shape::first_pass_point (i)]);
    return;
  }
  const float mean = buffered_mean<Shape> (source, buffered);
  SPEC_UNROLL
  for (int i = 0; i < Shape::HELD; i++) {
    const int point = Shape::first_pass_point (i);
    take (i, condition (source, samples[point], samples[point - 1], mean));
  }
}

/* While Q is being buffered, I waits behind the samples and their sums. Registers would spill. */
template <class Shape>
SPEC_DEVICE float *
parked_samples (float *buffered, unsigned rank)
{
  static_assert (BUFFERED_OFFSET + 2 * Shape::SIZE + Shape::TEAM <= Shape::TEAM_FLOATS);
  return buffered + Shape::SIZE + Shape::TEAM + rank;
}

template <class Shape>
SPEC_DEVICE void
park_buffered_i (const SpecSource &source, unsigned rank, float *buffered)
{
  float *parked = parked_samples<Shape> (buffered, rank);
  for_each_buffered<Shape> (source, rank, buffered,
      [=] (int i, float sample) { parked[Shape::first_pass_point (i)] = sample; });
}

template <class Shape>
SPEC_DEVICE void
load_buffered_iq (const SpecSource &source, unsigned rank, float *buffered, Complex *points)
{
  const float *parked = parked_samples<Shape> (buffered, rank);
  for_each_buffered<Shape> (source, rank, buffered, [=] (int i, float sample) {
    points[i] = {parked[Shape::first_pass_point (i)], sample};
  });
}
