/* The kernels that make clips: the first two measure them, and the last writes their tensors. */
#pragma once

#include "cuda/kernels/clip-args.h"
#include "cuda/kernels/tiles.cuh"
#include "engine/plan/half.h"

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

SPEC_DEVICE float
load_value (const SpecClipArgs &args, const SpecGpuClip &clip, uint32_t frame, uint32_t column)
{
  const uint64_t index = (uint64_t) frame * (args.channels * args.bins * args.parts) + column;
  return args.halves ? spec_half_to_float (load_input<SpecHalf> (
                           static_cast<const SpecHalf *> (clip.frames) + index))
                     : load_input<float> (static_cast<const float *> (clip.frames) + index);
}

/* A row is one stretch of one clip. */
SPEC_DEVICE void
measure_clips (const SpecClipArgs &args, uint32_t thread)
{
  const uint32_t columns = args.tiling.columns;
  for_tile (args.tiling, thread, [&] (uint32_t row, uint32_t column) {
    const SpecGpuClip &clip = args.clips[row / SPEC_CLIP_STRETCHES];
    const double first = clip.real_frames ? load_value (args, clip, 0, column) : 0;
    float maximum = -INFINITY;
    SpecBandSums sums = {};
    SPEC_UNROLL_BY (4)
    for (uint32_t i = row % SPEC_CLIP_STRETCHES; i < clip.real_frames; i += SPEC_CLIP_STRETCHES) {
      const float x = load_value (args, clip, i, column);
      maximum = spec_clip_raise_maximum (maximum, x);
      if (args.how.measures_bands) {
        sums.sum += x - first;
        sums.squares += (x - first) * (x - first);
      }
    }
    if (args.how.measures_bands)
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
    args.scales[row * columns + column] = {load_value (args, clip, 0, column) + offset,
        spec_clip_band_scale (squares < 0 ? 0 : squares, clip.real_frames)};
  });
}

SPEC_DEVICE float
find_clip_maximum (const SpecClipArgs &args, uint32_t clip)
{
  return args.how.range > 0 ? spec_clip_add_padding (args.how, from_sortable (args.maxima[clip]),
                                  args.clips[clip].real_frames, args.frames)
                            : 0;
}

/* `owner` is a clip and its channel, and `value` counts the numbers of one frame of that channel.
 */
SPEC_DEVICE float
normalize_value (
    const SpecClipArgs &args, Item owner, uint32_t frame, uint32_t value, float maximum)
{
  const SpecGpuClip &clip = args.clips[owner.index];
  if (frame >= clip.real_frames)
    return spec_clip_scale_padding (args.how, maximum);

  const uint32_t column = owner.channel * args.bins * args.parts + value;
  const float x = load_value (args, clip, frame, column);
  if (args.how.measures_bands)
    return spec_clip_standardize (
        args.scales[(uint64_t) owner.index * args.channels * args.bins + column], x);
  if (args.how.standardizes_bands)
    return spec_clip_standardize (args.given_scales[value], x);
  return args.how.scales ? spec_clip_scale (args.how, maximum, x) : x;
}

/* A row is a line of a tensor's innermost size, so that neighbouring threads write neighbours. */
SPEC_DEVICE void
write_clips (const SpecClipArgs &args, uint32_t thread)
{
  const uint32_t lines = args.frames_first ? args.frames : args.output_bins; /* of a channel */
  for_tile (args.tiling, thread, [&] (uint32_t row, uint32_t place) {
    const Item plane = split_item (row, lines);
    const Item owner = split_item (plane.index, args.channels);
    const Item value = split_item (place, args.parts);
    const uint32_t frame = args.frames_first ? plane.channel : value.index;
    const uint32_t bin = args.frames_first ? value.index : plane.channel;
    const float maximum = find_clip_maximum (args, owner.index);

    float x = 0;
    if (args.dct) {
      SPEC_NO_UNROLL
      for (uint32_t band = 0; band < args.bins; band++)
        x += normalize_value (args, owner, frame, band, maximum) *
            load_input<float> (args.dct + band * args.output_bins + bin);
    } else {
      x = normalize_value (args, owner, frame, bin * args.parts + value.channel, maximum);
    }

    void *tensor = args.clips[owner.index].tensor;
    const uint64_t line = (uint64_t) owner.channel * lines + plane.channel;
    const uint64_t index = line * args.tiling.columns + place;
    if (args.halves)
      static_cast<SpecHalf *> (tensor)[index] = spec_half_from_float (x);
    else
      static_cast<float *> (tensor)[index] = x;
  });
}
