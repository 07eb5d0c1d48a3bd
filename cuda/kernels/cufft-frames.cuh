/* The kernels before and after cuFFT: they make windowed frames, and take their spectra. */
#pragma once

#include "cuda/kernels/butterflies.cuh"
#include "cuda/kernels/cufft-args.h"
#include "cuda/kernels/source.cuh"
#include "cuda/kernels/tiles.cuh"

static_assert (SPEC_TILE_DEPTH == READ_BATCH);

SPEC_DEVICE Frame
frame_of_row (const SpecGatherArgs &args, uint32_t row)
{
  return locate_item (args.source, row, args.frames, args.by_frames);
}

/* Each rank of a row sums its share of the window, for remove-dc. */
SPEC_DEVICE void
sum_windows (const SpecGatherArgs &args, uint32_t thread)
{
  const Tile tile = tile_of (args.tiling, thread);
  if (tile.row >= args.tiling.rows)
    return;
  const Window window = open_window (args.source, args.samples, frame_of_row (args, tile.row));
  double sum = 0;
  for (uint32_t n = tile.first; n < args.source.window_size; n += READ_BATCH * tile.step) {
    float samples[READ_BATCH], batch = 0;
    read_window (args.source, window, (int32_t) n, (int32_t) tile.step, samples);
    SPEC_UNROLL
    for (int i = 0; i < READ_BATCH; i++)
      batch += samples[i];
    sum += batch;
  }
  args.sums[thread] = (float) sum;
}

/* gather_frames () for a segment of packed inner frames of adjacent F32 samples, with a whole
 * window and nothing to do before it. */
SPEC_DEVICE void
gather_plain (const SpecGatherArgs &args, uint32_t thread)
{
  const Tile tile = tile_of (args.tiling, thread);
  if (tile.row >= args.tiling.rows)
    return;
  const Window window = window_of (args.source, args.samples, frame_of_row (args, tile.row));
  const float *samples =
      reinterpret_cast<const float *> (window.channel) + (window.offset + window.start);
  Complex *output =
      reinterpret_cast<Complex *> (args.output) + (uint64_t) tile.row * args.tiling.columns;

  Complex points[SPEC_TILE_DEPTH];
  SPEC_UNROLL
  for (int i = 0; i < SPEC_TILE_DEPTH; i++) {
    const uint32_t point = smaller (tile.first + i * tile.step, args.tiling.columns - 1);
    const Complex weights = load_point (args.window, point);
    points[i] = {load_input<float> (samples + 2 * point) * weights.re,
        load_input<float> (samples + 2 * point + 1) * weights.im};
  }
  SPEC_UNROLL
  for (int i = 0; i < SPEC_TILE_DEPTH; i++)
    if (tile.first + i * tile.step < args.tiling.columns)
      output[tile.first + i * tile.step] = points[i];
}

SPEC_DEVICE float
window_mean (const SpecGatherArgs &args, uint32_t row)
{
  float sum = 0;
  for (uint32_t i = 0; i < args.sums_per_item; i++)
    sum += args.sums[(uint64_t) row * args.sums_per_item + i];
  return fast_divide (sum, (float) args.source.window_size);
}

/* Windowed frames for cuFFT: a row is an item, a column one of its points. For I/Q the source
 * counts I and Q as channels, so two rows fill the halves of one frame's points. */
SPEC_DEVICE void
gather_frames (const SpecGatherArgs &args, uint32_t thread)
{
  const SpecSource &source = args.source;
  const Tile tile = tile_of (args.tiling, thread);
  if (tile.row >= args.tiling.rows)
    return;
  const Window window = open_window (source, args.samples, frame_of_row (args, tile.row));
  const Item frame = split_item (tile.row, source.is_iq ? 2 : 1);
  float *output = args.output + 2 * (uint64_t) frame.index * args.tiling.columns + frame.channel;

  /* A packed point's halves are samples 2p and 2p + 1. Frame pre-emphasis needs the sample before
   * each, so it reads one half earlier first. */
  const float mean = window_mean (args, tile.row);
  const int32_t per_point = args.packed ? 2 : 1, step = per_point * (int32_t) tile.step;
  float previous[READ_BATCH] = {};
  SPEC_NO_UNROLL
  for (int32_t half = source.frame_preemphasis != 0 ? -1 : 0; half < per_point; half++) {
    const int32_t first = per_point * (int32_t) tile.first + half - (int32_t) source.window_offset;
    float samples[READ_BATCH];
    read_window (source, window, first, step, samples);
    SPEC_UNROLL
    for (int i = 0; i < READ_BATCH; i++) {
      const uint32_t point = tile.first + i * tile.step;
      const float before = first + i * step == 0 ? samples[i] : previous[i];
      previous[i] = samples[i];
      if (half < 0 || point >= args.tiling.columns)
        continue;
      output[2 * point + half] = condition (source, samples[i], before, mean) *
          load_input<float> (args.window + per_point * point + half);
      if (!args.packed && !source.is_iq)
        output[2 * point + 1] = 0;
    }
  }
}

SPEC_DEVICE void
store_bin (const SpecRowArgs &args, uint32_t row, uint32_t bin, Complex value, bool is_edge)
{
  const SpecBins &bins = args.spectrum.bins;
  if (bin - bins.first >= bins.count)
    return;
  const uint64_t index = (uint64_t) row * bins.count + (bin - bins.first);
  if (bins.value == SPEC_BIN_COMPLEX) {
    args.output[2 * index] = value.re;
    args.output[2 * index + 1] = value.im;
    return;
  }
  const float power = power_of (bins, value, is_edge);
  args.output[index] = log_if_enabled (
      args.log, bins.value == SPEC_BIN_MAGNITUDE ? magnitude_of (bins, power) : power);
}

/* The kept bins of cuFFT's output. With packed frames, a column is a bin and its mirror. */
SPEC_DEVICE void
take_spectrum (const SpecRowArgs &args, uint32_t thread)
{
  const Tile tile = tile_of (args.tiling, thread);
  if (tile.row >= args.tiling.rows)
    return;
  const float *row = input_row (args, tile.row);
  const uint32_t points = args.input_width / 2;

  Complex bins[SPEC_TILE_DEPTH] = {}, mirrors[SPEC_TILE_DEPTH] = {};
  SPEC_UNROLL
  for (int i = 0; i < SPEC_TILE_DEPTH; i++) {
    const uint32_t k = tile.first + i * tile.step;
    if (k < args.tiling.columns)
      bins[i] = load_point (row, k);
    if (k < args.tiling.columns && args.spectrum.packed)
      mirrors[i] = load_point (row, k ? points - k : 0);
  }
  SPEC_UNROLL
  for (int i = 0; i < SPEC_TILE_DEPTH; i++) {
    const uint32_t k = tile.first + i * tile.step;
    if (k >= args.tiling.columns)
      continue;
    if (args.spectrum.packed) {
      split_real (bins[i], mirrors[i], load_point (args.table, k));
      if (2 * k != points)
        store_bin (args, tile.row, points - k, mirrors[i], k == 0);
    }
    const uint32_t bin = k + args.spectrum.negative_bins;
    store_bin (args, tile.row, bin < points ? bin : bin - points, bins[i], k == 0);
  }
}
