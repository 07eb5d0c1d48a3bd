/* The kernels that make clips: the first two measure them, and the last writes their tensors. */
#pragma once

#include "cuda/kernels/clip-args.h"
#include "cuda/kernels/tiles.cuh"

/* Maps floats to integers of the same order. No float maps to 0. */
SPEC_DEVICE uint32_t
to_sortable (float x)
{
  const uint32_t bits = bit_cast<uint32_t> (x);
  return bits >> 31 ? ~bits : bits | 1U << 31;
}

SPEC_DEVICE float
from_sortable (uint32_t key)
{
  return key == 0 ? -INFINITY : bit_cast<float> (key >> 31 ? key & ~(1U << 31) : ~key);
}

/* A row is one stretch of one clip. */
SPEC_DEVICE void
measure_clips (const SpecClipArgs &args, uint32_t thread)
{
  const uint32_t columns = args.tiling.columns;
  for_tile (args.tiling, thread, [&] (uint32_t row, uint32_t column) {
    const SpecGpuClip &clip = args.clips[row / SPEC_CLIP_STRETCHES];
    const float *band = clip.frames + column;
    const double first = clip.real_frames ? load_input<float> (band) : 0;
    float maximum = -INFINITY;
    SpecBandSums sums = {};
    SPEC_UNROLL_BY (4)
    for (uint32_t i = row % SPEC_CLIP_STRETCHES; i < clip.real_frames; i += SPEC_CLIP_STRETCHES) {
      const float x = load_input<float> (band + (uint64_t) i * columns);
      maximum = spec_clip_raise_maximum (maximum, x);
      if (args.how.standardizes_bands) {
        sums.sum += x - first;
        sums.squares += (x - first) * (x - first);
      }
    }
    if (args.how.standardizes_bands)
      args.sums[(uint64_t) row * columns + column] = sums;
    else
      raise_atomically (args.maxima + row / SPEC_CLIP_STRETCHES, to_sortable (maximum));
  });
}

/* A row is one clip. */
SPEC_DEVICE void
scale_bands (const SpecClipArgs &args, uint32_t thread)
{
  const uint64_t columns = args.tiling.columns;
  for_tile (args.tiling, thread, [&] (uint32_t row, uint32_t column) {
    const SpecGpuClip &clip = args.clips[row];
    if (clip.real_frames == 0)
      return;
    SpecBandSums total = {};
    SPEC_UNROLL_BY (4)
    for (uint32_t i = 0; i < SPEC_CLIP_STRETCHES; i++) {
      const SpecBandSums sums = args.sums[(row * SPEC_CLIP_STRETCHES + i) * columns + column];
      total.sum += sums.sum;
      total.squares += sums.squares;
    }
    const double offset = total.sum / clip.real_frames;
    const double squares = total.squares - offset * total.sum;
    args.scales[row * columns + column] = {clip.frames[column] + offset,
        spec_clip_band_scale (squares < 0 ? 0 : squares, clip.real_frames)};
  });
}

/* A row is a line of a tensor's innermost size, so that neighbouring threads write neighbours. */
SPEC_DEVICE void
write_clips (const SpecClipArgs &args, uint32_t thread)
{
  const uint32_t lines = args.frames_first ? args.frames : args.bins; /* of a channel */
  const uint32_t columns = args.channels * args.bins * args.parts;
  for_tile (args.tiling, thread, [&] (uint32_t row, uint32_t place) {
    const Item plane = split_item (row, lines);
    const Item owner = split_item (plane.index, args.channels);
    const Item value = split_item (place, args.parts);
    const SpecGpuClip &clip = args.clips[owner.index];
    const uint32_t frame = args.frames_first ? plane.channel : value.index;
    const uint32_t bin = args.frames_first ? value.index : plane.channel;
    const uint32_t column = (owner.channel * args.bins + bin) * args.parts + value.channel;

    float x = args.how.padding;
    if (frame < clip.real_frames) {
      x = load_input<float> (clip.frames + (uint64_t) frame * columns + column);
      if (args.how.standardizes_bands) {
        const SpecBandScale band = args.scales[(uint64_t) owner.index * columns + column];
        x = (float) ((x - band.mean) * band.scale);
      }
    }
    if (args.how.scales) {
      float maximum = args.how.range > 0 ? from_sortable (args.maxima[owner.index]) : 0;
      if (clip.real_frames < args.frames)
        maximum = spec_clip_raise_maximum (maximum, args.how.padding);
      x = spec_clip_scale (args.how, maximum, x);
    }
    const uint64_t line = (uint64_t) owner.channel * lines + plane.channel;
    clip.tensor[line * args.tiling.columns + place] = x;
  });
}
