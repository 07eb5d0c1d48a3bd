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
template <bool MayAverage = true>
SPEC_DEVICE Task
task_of (const SpecFusedArgs &args, const SpecFusedSegment &segment, uint32_t item)
{
  const Item split = split_item (smaller (item, segment.items - 1), args.source.channels);
  if (!MayAverage || args.span == 1)
    return {{split.index, 1}, split.channel};
  return {frames_of_part (segment.parts, split.index), split.channel};
}

/* Frame `step` of an item, or its last. */
template <bool MayAverage = true>
SPEC_DEVICE Item
frame_of (const SpecFusedArgs &args, const SpecFusedSegment &segment, uint32_t item, unsigned step)
{
  const Task task = task_of<MayAverage> (args, segment, item);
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
  const uintptr_t channel = segment.origin + frame.channel * segment.channel_bytes;
  return reinterpret_cast<const uint8_t *> (
      channel + (uint64_t) (frame.index * source.hop + n) * source.sample_stride);
}

/* Asks for one cache line, counted back from the end of the frame that is fetched ahead. */
SPEC_DEVICE void
prefetch_frame (
    const SpecFusedArgs &args, const SpecFusedSegment &segment, Item current, unsigned line)
{
  constexpr unsigned LINE_BYTES = 128;
  const SpecSource &source = args.source;
  const Item frame = {current.index + args.prefetch.frames, current.channel};
  const uint32_t last = source.window_offset + source.window_size - 1;
  if (line * LINE_BYTES < args.prefetch.bytes && frame.index < segment.samples.end_inner_frame)
    prefetch (direct_address (source, segment, frame, last) - line * LINE_BYTES);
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

/* A weight of zero would not do: a NaN beside the window must not reach the frame.
 *
 * The window's table has a mask behind its weights. Bit 2 i is set if the real half of a thread's
 * point i lies within the window, and the next bit if the other half does. */
template <int Count>
SPEC_DEVICE void
clear_outside_window (const float *window, unsigned stride, Complex *points)
{
  struct Mask {
    uint32_t words[4];
  };
  const Mask mask = bit_cast<Mask> (load_table (window, (Count + 1) / 2 * stride));
  const auto clear = [&] (float sample, int half) {
    return keep_if_set (sample, mask.words[half / 32], 1U << half % 32);
  };
  SPEC_UNROLL
  for (int i = 0; i < Count; i++)
    points[i] = {clear (points[i].re, 2 * i), clear (points[i].im, 2 * i + 1)};
}
