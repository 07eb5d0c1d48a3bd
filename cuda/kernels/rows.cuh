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
round_to_halves (const SpecRowArgs &args, uint32_t thread)
{
  /* The rows are one run of values here, so that a warp always reads whole cache lines. */
  const uint64_t count = (uint64_t) args.tiling.rows * args.tiling.columns;
  const uint64_t first = (uint64_t) (thread / 32) * 32 * SPEC_TILE_DEPTH + thread % 32;
  float values[SPEC_TILE_DEPTH];
  SPEC_UNROLL
  for (uint32_t i = 0; i < SPEC_TILE_DEPTH; i++)
    values[i] = first + 32 * i < count ? load_input<float> (args.input + first + 32 * i) : 0;
  SPEC_UNROLL
  for (uint32_t i = 0; i < SPEC_TILE_DEPTH; i++)
    if (first + 32 * i < count)
      reinterpret_cast<SpecHalf *> (args.output)[first + 32 * i] = spec_half_from_float (values[i]);
}

/* Merges the means or maxima of short parts into those of longer ones. */
SPEC_DEVICE void
average_parts (const SpecRowArgs &args, uint32_t thread)
{
  const SpecParts &from = args.average.from, &to = args.average.to;
  const uint32_t channels = args.average.channels;
  fill_tile (args, thread, [&] (uint32_t row, uint32_t column) {
    const Item item = split_item (row, channels);
    const uint32_t signal = item.index / to.count;
    const Part frames = find_part (args.average.signals, to, signal, item.index % to.count);
    const uint32_t first_part = signal * from.count +
        (from.span == 1 ? frames.first
                        : frames.group * from.per_group + frames.into_group / from.span);
    const float *part = input_row (args, first_part * channels + item.channel) + column;
    const float share = fast_divide (1, (float) frames.count);

    /* Powers and magnitudes are not negative, but a user's filterbank may make them so. */
    float maximum = -INFINITY;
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
  const bool maximum = args.average.maximum;
  const uint32_t frames = find_part (args.average.signals, args.average.from, 0, 0).count;
  fill_tile (args, thread, [&] (uint32_t row, uint32_t column) {
    SpecTotal &kept = args.average.totals[(uint64_t) row * args.input_width + column];
    SpecTotal total = args.average.is_first ? SpecTotal{maximum ? -INFINITY : 0, 0} : kept;
    if (frames > 0) {
      const float value = input_row (args, row)[column];
      total.value =
          maximum ? maximum_of ((float) total.value, value) : total.value + (double) value * frames;
      total.frames += frames;
    }
    kept = total;
    return (float) (maximum ? total.value : total.value / total.frames);
  });
}
