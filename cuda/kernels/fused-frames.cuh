/* What the compiled shapes and the planned kernel share on the way in: which frame is whose, and
 * how its stored words become samples. */
#pragma once

#include "cuda/kernels/source.cuh"
#include "cuda/kernels/values.cuh"

struct Task {
  FrameRange frames;
  uint32_t channel;
};

/* Items past the segment's end repeat its last, which keeps every barrier uniform. */
SPEC_DEVICE Task
task_of (const SpecFusedArgs &args, const SpecFusedSegment &segment, uint32_t item)
{
  const Item split = split_item (smaller (item, segment.items - 1), args.source.channels);
  if (args.span == 1)
    return {{split.index, 1}, split.channel};
  return {frames_of_part (segment.parts, split.index), split.channel};
}

/* Frame `step` of an item, or its last. */
SPEC_DEVICE Item
frame_of (const SpecFusedArgs &args, const SpecFusedSegment &segment, uint32_t item, unsigned step)
{
  const Task task = task_of (args, segment, item);
  return {task.frames.first + smaller (step, task.frames.count - 1), task.channel};
}

SPEC_DEVICE bool
is_direct_set (const SpecFusedSegment &segment, uint32_t first_item)
{
  return first_item - segment.first_direct_item < segment.direct_items;
}

/* Sample `n` of a frame of a direct set, counted from the start of its transform. */
SPEC_DEVICE const uint8_t *
direct_address (const SpecSource &source, const SpecFusedSegment &segment, Item frame, uint32_t n)
{
  const SpecSamples &samples = segment.samples;
  const uint32_t start = (uint32_t) samples.window_start - (uint32_t) samples.first_sample -
      source.window_offset + frame.index * source.hop;
  const uint32_t channel = segment.s16_stereo ? 0 : frame.channel;
  return address_of (source, samples.data + channel * samples.channel_stride, start + n);
}

/* Asks for the last `prefetch_bytes` up to the end of a later frame, a cache line a thread. */
SPEC_DEVICE void
prefetch_frame (
    const SpecFusedArgs &args, const SpecFusedSegment &segment, uint32_t frame, unsigned rank)
{
  constexpr unsigned LINE_BYTES = 128;
  const SpecSource &source = args.source;
  const uint32_t last = source.window_offset + source.window_size - 1;
  if (rank * LINE_BYTES < args.prefetch_bytes && frame < segment.samples.end_inner_frame)
    prefetch (direct_address (source, segment, {frame, 0}, last) - rank * LINE_BYTES);
}

template <int Count, class Convert>
SPEC_DEVICE void
convert_each (Complex *points, Convert convert)
{
  SPEC_UNROLL
  for (int i = 0; i < Count; i++)
    points[i] = {(float) convert (bit_cast<uint32_t> (points[i].re)),
        (float) convert (bit_cast<uint32_t> (points[i].im))};
}

/* Turns 32-bit words, which were loaded as if they were F32, into samples. */
template <int Count>
SPEC_DEVICE void
convert_words (
    const SpecSource &source, const SpecFusedSegment &segment, uint32_t channel, Complex *points)
{
  if (segment.s16_stereo) {
    const uint32_t weights = source.mixed == 2 ? 0x0101 : 1 << 8 * channel;
    convert_each<Count> (points, [=] (uint32_t word) { return weigh_halves (word, weights); });
  } else if (source.format != SPEC_FORMAT_F32) {
    const unsigned sign_bits = source.format == SPEC_FORMAT_S24_32 ? 8 : 0;
    convert_each<Count> (
        points, [=] (uint32_t word) { return (int32_t) (word << sign_bits) >> sign_bits; });
  }
}

template <class Sample>
SPEC_DEVICE Complex
load_samples (const uint8_t *at, uint32_t stride)
{
  return {(float) load_input<Sample> (at), (float) load_input<Sample> (at + stride)};
}

/* Bit 2 i is set if the real half of a thread's point i lies within the window, and the next bit if
 * the other half does. The window's table has these behind its weights. */
struct WindowMask {
  uint32_t words[4];

  SPEC_DEVICE bool covers (int half) const
  {
    return words[half / 32] >> half % 32 & 1;
  }

  SPEC_DEVICE float clear_outside (float sample, int half) const
  {
    return keep_if_set (sample, words[half / 32], 1U << half % 32);
  }
};

template <int Count>
SPEC_DEVICE WindowMask
load_mask (const float *window, unsigned stride)
{
  return bit_cast<WindowMask> (load_table (window, (Count + 1) / 2 * stride));
}

/* A weight of zero would not do: a NaN beside the window must not reach the frame. */
template <int Count>
SPEC_DEVICE void
clear_outside_window (const WindowMask &mask, Complex *points)
{
  SPEC_UNROLL
  for (int i = 0; i < Count; i++)
    points[i] = {
        mask.clear_outside (points[i].re, 2 * i), mask.clear_outside (points[i].im, 2 * i + 1)};
}
