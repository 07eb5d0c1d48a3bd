/* The kernels of the row stages. */
#pragma once

#include "cuda/kernels/tiles.cuh"
#include "engine/plan/half.h"

/* Adds up a task's terms in each of the rows from `first_row` on. */
SPEC_DEVICE void
add_band_terms (const SpecRowArgs &args, const SpecBandTask &task, uint32_t first_row, float *sums)
{
  SPEC_NO_UNROLL
  for (uint32_t done = 0; done < task.terms; done += SPEC_BAND_TERMS) {
    SPEC_UNROLL
    for (int i = 0; i < SPEC_BAND_TERMS; i++) {
      /* A term past the end reads the last one again, so that no load needs a condition. */
      const uint32_t at = smaller (done + i, task.terms - 1) * task.team;
      const float weight = load_input<float> (args.table + (task.first_weight + at));
      SPEC_UNROLL
      for (int r = 0; r < SPEC_BAND_ROWS; r++) {
        const float *row = input_row (args, smaller (first_row + r, args.tiling.rows - 1));
        const float bin = load_input<float> (row + (task.first_bin + at));
        sums[r] = done + i < task.terms ? fmaf (weight, bin, sums[r]) : sums[r];
      }
    }
  }
}

/* A team of threads shares each band, and a wider band has a larger team. For bins 10 to 29 it has
 * four threads: the first takes bins 10, 14 ... 26, the second 11, 15 ... 27, and so on. Then each
 * adds up the team's sums for one row. A row of the tiling's tiles serves SPEC_BAND_ROWS rows. */
SPEC_DEVICE void
apply_filterbank (const SpecRowArgs &args, uint32_t block, float *shared)
{
  constexpr int PITCH = SPEC_BAND_THREADS + 1;
  const SpecTiling &tiling = args.tiling;
  struct Work {
    uint32_t first_row, band, team;
  };
  PerThread<Work, SPEC_BAND_THREADS> works;
  phase<SPEC_BAND_THREADS> ([&] (unsigned thread) SPEC_INLINED {
    const uint32_t bits = tiling.rank_bits;
    const Item tile =
        split_item (block * (SPEC_BAND_THREADS >> bits) + (thread >> bits), tiling.tiles);
    const uint32_t number = (tile.channel << bits) + (thread & ((1U << bits) - 1));
    works[thread] = {tiling.rows, 0, 1};
    if (number >= args.bands.count)
      return;
    const SpecBandTask task = bit_cast<SpecBandTask> (
        load_table (reinterpret_cast<const float *> (args.bands.tasks), number));
    works[thread] = {tile.index * SPEC_BAND_ROWS, task.band, task.team};
    float sums[SPEC_BAND_ROWS] = {};
    add_band_terms (args, task, works[thread].first_row, sums);
    SPEC_UNROLL
    for (int r = 0; r < SPEC_BAND_ROWS; r++)
      shared[r * PITCH + thread] = sums[r];
  });
  on_each_thread (SPEC_BAND_THREADS, [&] (unsigned thread) {
    const Work work = works[thread];
    const uint32_t rank = thread & (work.team - 1);
    const uint32_t rows =
        smaller (SPEC_BAND_ROWS, tiling.rows - smaller (work.first_row, tiling.rows));
    SPEC_NO_UNROLL
    for (uint32_t r = rank; r < rows; r += work.team) {
      float sum = 0;
      SPEC_UNROLL_BY (4)
      for (uint32_t i = 0; i < work.team; i++)
        sum += shared[r * PITCH + thread - rank + i];
      args.output[(uint64_t) (work.first_row + r) * tiling.columns + work.band] =
          log_if_enabled (args.log, sum);
    }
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

constexpr int PART_BATCH = 16;

/* Hands `count` values to `take` in batches, so that their loads overlap. */
template <class Take>
SPEC_DEVICE void
for_each_batch (const float *first, uint32_t step, uint32_t count, float filler, Take take)
{
  SPEC_NO_UNROLL
  for (int32_t left = (int32_t) count; left > 0; left -= PART_BATCH) {
    float values[PART_BATCH];
    SPEC_UNROLL
    for (int i = 0; i < PART_BATCH; i++)
      values[i] = i < left ? load_input<float> (first + (uint64_t) i * step) : filler;
    take (values);
    first += (uint64_t) PART_BATCH * step;
  }
}

/* How much of a part's first and last frame counts for other rows. */
SPEC_DEVICE SpecTrim
find_trim (const SpecRowArgs &args, uint32_t signal, const Part &part)
{
  const SpecGpuSignals &signals = args.average.signals;
  const SpecFrameRange frames = {part.into_group, part.into_group + part.count};
  if (!args.average.trims)
    return spec_trim_cut (args.average.trim, {0, args.average.from.frames}, frames);
  const uint32_t group = signal * signals.group_stride + part.group;
  return spec_trim_cut (bit_cast<SpecTrim> (load_point (args.average.trims, group)),
      {0, load_input<uint32_t> (&signals.groups[group].count)}, frames);
}

/* The mean of `frames` frames, from the means of their parts, which have up to `span` each. */
SPEC_DEVICE float
average_trimmed (const float *part, uint32_t step, uint32_t span, uint32_t frames, SpecTrim trim)
{
  const float scale = (float) (1 / spec_trim_weigh (trim, frames));
  float mean = 0;
  SPEC_UNROLL_BY (4)
  for (uint32_t done = 0; done < frames; done += span, part += step) {
    const uint32_t count = smaller (span, frames - done);
    const SpecTrim own = spec_trim_cut (trim, {0, frames}, {done, done + count});
    mean = fmaf (load_input<float> (part), ((float) count - own.head - own.tail) * scale, mean);
  }
  return mean;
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
    const uint32_t step = channels * args.input_width;
    const uint32_t whole = frames.count / from.span, rest = frames.count - whole * from.span;

    if (args.average.maximum) {
      /* Powers and magnitudes are not negative, but a user's filterbank may make them so. */
      float maximum = -INFINITY;
      for_each_batch (part, step, whole + (rest > 0), -INFINITY, [&] (const float *values) {
        SPEC_UNROLL
        for (int i = 0; i < PART_BATCH; i++)
          maximum = maximum_of (maximum, values[i]);
      });
      return maximum;
    }
    const SpecTrim trim = find_trim (args, signal, frames);
    if (trim.head > 0 || trim.tail > 0)
      return average_trimmed (part, step, from.span, frames.count, trim);
    const float share = fast_divide (1, (float) frames.count), weight = share * (float) from.span;
    const float last = rest ? load_input<float> (part + (uint64_t) whole * step) : 0;
    double mean = 0;
    for_each_batch (part, step, whole, 0, [&] (const float *values) {
      float sum = 0;
      SPEC_UNROLL
      for (int i = 0; i < PART_BATCH; i++)
        sum = fmaf (values[i], weight, sum);
      mean += sum;
    });
    return (float) (rest ? mean + last * (share * (float) rest) : mean);
  });
}

/* Adds one batch's mean or maximum to the totals, and gives that of all the batches so far. */
SPEC_DEVICE void
merge_average (const SpecRowArgs &args, uint32_t thread)
{
  const bool maximum = args.average.maximum;
  const Part part = find_part (args.average.signals, args.average.from, 0, 0);
  const double frames = spec_trim_weigh (find_trim (args, 0, part), part.count);
  fill_tile (args, thread, [&] (uint32_t row, uint32_t column) {
    SpecTotal &kept = args.average.totals[(uint64_t) row * args.input_width + column];
    SpecTotal total = args.average.is_first ? SpecTotal{maximum ? -INFINITY : 0, 0} : kept;
    if (part.count > 0) {
      const float value = input_row (args, row)[column];
      total.value =
          maximum ? maximum_of ((float) total.value, value) : total.value + (double) value * frames;
      total.frames += frames;
    }
    kept = total;
    return (float) (maximum ? total.value : total.value / total.frames);
  });
}
