/* The kernels of the row stages. */
#pragma once

#include "cuda/kernels/tiles.cuh"
#include "engine/plan/half.h"

/* Sums in blocks, so that a band of half a million bins keeps its accuracy. */
SPEC_DEVICE float
dot_product (const float *a, const float *b, uint32_t count)
{
  constexpr uint32_t BLOCK = 256;
  float total = 0;
  for (uint32_t begin = 0; begin < count; begin += BLOCK) {
    const uint32_t end = smaller (count, begin + BLOCK);
    float sum = 0;
    SPEC_UNROLL_BY (4)
    for (uint32_t i = begin; i < end; i++)
      sum += load_input<float> (a + i) * load_input<float> (b + i);
    total += sum;
  }
  return total;
}

SPEC_DEVICE void
apply_filterbank (const SpecRowArgs &args, uint32_t thread)
{
  fill_tile (args, thread, [&] (uint32_t row, uint32_t column) {
    const SpecFilter band = args.filters[column];
    return dot_product (
        input_row (args, row) + band.first_bin, args.table + band.first_weight, band.count);
  });
}

SPEC_DEVICE void
apply_dct (const SpecRowArgs &args, uint32_t thread)
{
  fill_tile (args, thread, [&] (uint32_t row, uint32_t column) {
    return dot_product (
        input_row (args, row), args.table + column * args.input_width, args.input_width);
  });
}

SPEC_DEVICE void
round_to_halves (const SpecRowArgs &args, uint32_t thread)
{
  SpecHalf *output = reinterpret_cast<SpecHalf *> (args.output);
  for_tile (args.tiling, thread, [&] (uint32_t row, uint32_t column) {
    output[(uint64_t) row * args.tiling.columns + column] =
        spec_half_from_float (load_input<float> (input_row (args, row) + column));
  });
}

/* Merges the means or maxima of short parts into those of longer ones. */
SPEC_DEVICE void
average_parts (const SpecRowArgs &args, uint32_t thread)
{
  const SpecParts &from = args.average.from;
  const uint32_t channels = args.average.channels;
  fill_tile (args, thread, [&] (uint32_t row, uint32_t column) {
    const Item item = split_item (row, channels);
    const FrameRange frames = frames_of_part (args.average.to, item.index);
    const uint32_t first_part =
        frames.first / from.group * from.per_group + frames.first % from.group / from.span;
    const float *part = input_row (args, first_part * channels + item.channel) + column;
    const float share = fast_divide (1, (float) frames.count);

    float maximum = load_input<float> (part);
    double mean = 0;
    SPEC_UNROLL_BY (8)
    for (uint32_t done = 0, i = 0; done < frames.count; done += from.span, i++) {
      const float value = load_input<float> (part + (uint64_t) i * channels * args.input_width);
      maximum = maximum_of (maximum, value);
      mean += value * (share * (float) smaller (from.span, frames.count - done));
    }
    return args.average.maximum ? maximum : (float) mean;
  });
}

/* Adds one batch's mean or maximum to the totals, and gives that of all the batches so far. */
SPEC_DEVICE void
merge_average (const SpecRowArgs &args, uint32_t thread)
{
  fill_tile (args, thread, [&] (uint32_t row, uint32_t column) {
    const float value = input_row (args, row)[column];
    double &total = args.merge.totals[(uint64_t) row * args.input_width + column];
    if (args.merge.maximum) {
      total = args.merge.is_first ? value : maximum_of ((float) total, value);
      return (float) total;
    }
    total = (args.merge.is_first ? 0 : total) + value * args.merge.frames;
    return (float) (total * args.merge.share);
  });
}
