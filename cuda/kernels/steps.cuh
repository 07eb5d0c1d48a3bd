/* The kernels of the steps in engine/backend/steps.h, for any size. */
#pragma once

#include "cuda/kernels/step-args.h"
#include "cuda/kernels/tiles.cuh"

SPEC_DEVICE void
take_band_gradients (const SpecStepArgs &args, uint32_t thread)
{
  const SpecBandGradients &self = args.step.bands;
  const uint32_t bands = args.tiling.columns;
  const Tile tile = tile_of (args.tiling, thread);
  if (tile.row >= args.tiling.rows)
    return;
  const Item row = split_item (tile.row, self.signal_rows);
  const float *given = self.gradients + row.index * self.gradient_stride +
      (uint64_t) row.channel * (self.coefficients ? self.coefficients : bands);
  float *values = self.bands + (uint64_t) tile.row * bands;

  /* Columns past the tile's end repeat the row's last, so that all the loads overlap. */
  const auto band_of = [&] (int i) { return smaller (tile.first + i * tile.step, bands - 1); };
  const auto is_own = [&] (int i) {
    return i < (int) args.tiling.depth && tile.first + i * tile.step < bands;
  };
  float inputs[SPEC_TILE_DEPTH], gradients[SPEC_TILE_DEPTH];
  SPEC_UNROLL
  for (int i = 0; i < SPEC_TILE_DEPTH; i++) {
    inputs[i] = is_own (i) ? values[band_of (i)] : 1;
    gradients[i] = self.coefficients ? 0 : load_input<float> (given + band_of (i));
  }
  SPEC_NO_UNROLL
  for (uint32_t k = 0; k < self.coefficients; k++) {
    const float factor = load_input<float> (given + k), *weights = self.dct + k * bands;
    SPEC_UNROLL
    for (int i = 0; i < SPEC_TILE_DEPTH; i++)
      gradients[i] = fmaf (factor, load_input<float> (weights + band_of (i)), gradients[i]);
  }
  SPEC_UNROLL
  for (int i = 0; i < SPEC_TILE_DEPTH; i++)
    if (is_own (i))
      values[band_of (i)] = spec_log_gradient (self.log, inputs[i], gradients[i]);
}

/* Where one row's bins and gradients lie. */
struct SpectrumRow {
  const float *bins, *gradients;
};

SPEC_DEVICE SpectrumRow
find_spectrum_row (const SpecSpectra &spectra, uint32_t signal, uint32_t row)
{
  return {spectra.bins + signal * spectra.stride + (uint64_t) row * spectra.count * 2,
      spectra.gradients ? spectra.gradients + signal * spectra.gradient_stride +
              (uint64_t) row * spectra.gradient_count
                        : nullptr};
}

/* The gradients of the levels of the bins at these places in a row. */
template <int Count>
SPEC_DEVICE void
load_level_gradients (
    const SpecSpectra &spectra, const float *given, const uint32_t *places, float *sums)
{
  if (spectra.terms == 0) {
    SPEC_UNROLL
    for (int i = 0; i < Count; i++)
      sums[i] = load_input<float> (given + places[i]);
    return;
  }
  uint32_t bands[Count];
  SPEC_UNROLL
  for (int i = 0; i < Count; i++) {
    bands[i] = load_input<uint32_t> (spectra.first_bands + places[i]);
    sums[i] = 0;
  }
  const float *weights = spectra.weights;
  SPEC_NO_UNROLL
  for (uint32_t term = 0; term < spectra.terms; term++, weights += spectra.count, given++) {
    SPEC_UNROLL
    for (int i = 0; i < Count; i++)
      sums[i] = fmaf (load_input<float> (opaque (weights) + places[i]),
          load_input<float> (opaque (given) + bands[i]), sums[i]);
  }
}

SPEC_DEVICE void
fold_bin (const SpecSpectra &spectra, uint32_t bin, Complex value, bool is_edge, uint32_t size,
    float *folded)
{
  folded[bin] = is_edge ? value.re * spectra.edge_gain : value.re - value.im;
  if (!is_edge)
    folded[size - bin] = value.re + value.im;
}

/* Folds those of the bins first, first + step and so on that lie before `end`. A bin outside the
 * kept ones reads the last of those, so that no load needs a condition, and counts as zero. */
template <int Count>
SPEC_DEVICE void
fold_bins (const SpecSpectra &spectra, SpectrumRow row, uint32_t first, uint32_t step, uint32_t end,
    uint32_t size, float *folded)
{
  const auto bin_of = [=] (int i) { return first + i * step; };
  const auto is_edge = [=] (int i) { return (i == 0 && first == 0) || 2 * bin_of (i) == size; };
  uint32_t places[Count];
  Complex values[Count];
  SPEC_UNROLL
  for (int i = 0; i < Count; i++) {
    places[i] = smaller (bin_of (i) - spectra.first, spectra.count - 1);
    values[i] = load_point (opaque (row.bins), places[i]);
  }

  if (row.gradients) {
    float sums[Count];
    load_level_gradients<Count> (spectra, row.gradients, places, sums);
    const auto weigh_each = [&] (auto find_factor, bool takes_log) SPEC_INLINED {
      SpecSpectra known = spectra;
      known.log.enabled = takes_log;
      SPEC_UNROLL
      for (int i = 0; i < Count; i++) {
        const float power = values[i].re * values[i].re + values[i].im * values[i].im;
        const float factor =
            find_factor (&known, is_edge (i) ? power * spectra.edge_share : power, sums[i]);
        values[i] = {values[i].re * factor, values[i].im * factor};
      }
    };
    const auto of_power = [] (auto... all) { return spec_power_gradient (all...); };
    const auto of_magnitude = [] (auto... all) { return spec_magnitude_gradient (all...); };
    if (spectra.is_magnitude && spectra.log.enabled)
      weigh_each (of_magnitude, true);
    else if (spectra.is_magnitude)
      weigh_each (of_magnitude, false);
    else if (spectra.log.enabled)
      weigh_each (of_power, true);
    else
      weigh_each (of_power, false);
  }

  SPEC_UNROLL
  for (int i = 0; i < Count; i++) {
    const bool is_kept = bin_of (i) - spectra.first == places[i];
    if (bin_of (i) < end)
      fold_bin (spectra, bin_of (i), is_kept ? values[i] : Complex{}, is_edge (i), size, folded);
  }
}

SPEC_DEVICE void
fold_spectra (const SpecStepArgs &args, uint32_t thread)
{
  const SpecOverlap &batch = args.step.batch;
  const SpecTiling &tiling = args.tiling;
  const uint32_t size = batch.windows.size;
  const Tile tile = tile_of (tiling, thread);
  if (tile.row >= tiling.rows)
    return;
  const Item row = split_item (tile.row, batch.frames * batch.channels);
  fold_bins<SPEC_TILE_DEPTH> (batch.spectra,
      find_spectrum_row (batch.spectra, row.index, row.channel), tile.first, tile.step,
      smaller (tiling.columns, tile.first + tiling.depth * tile.step), size,
      batch.folded + (uint64_t) tile.row * size);
}

/* A block takes a row. Each thread adds its samples up, and a tree adds the threads' sums. */
SPEC_DEVICE void
find_means (const SpecStepArgs &args, uint32_t row, float *shared)
{
  const SpecOverlap &batch = args.step.batch;
  phase<SPEC_STAGE_THREADS> ([&] (unsigned thread) {
    float sum = 0;
    for (uint32_t n = thread; n < batch.windows.window_size; n += SPEC_STAGE_THREADS)
      sum += spec_overlap_weigh (&batch, row, n);
    shared[thread] = sum;
  });
  for (unsigned half = SPEC_STAGE_THREADS / 2; half > 0; half /= 2)
    phase<SPEC_STAGE_THREADS> ([&] (unsigned thread) {
      if (thread < half)
        shared[thread] += shared[thread + half];
    });
  on_each_thread (SPEC_STAGE_THREADS, [&] (unsigned thread) {
    if (thread == 0)
      batch.means[row] = spec_overlap_mean (&batch, shared[0]);
  });
}

SPEC_DEVICE float
divide_if_final (const SpecOverlap &batch, int32_t position, float sum)
{
  return batch.windows.envelope.gains && position < batch.final_end
      ? sum * spec_envelope_gain (&batch.windows, position)
      : sum;
}

SPEC_DEVICE void
overlap_add (const SpecStepArgs &args, uint32_t thread)
{
  const SpecOverlap &batch = args.step.batch;
  for_tile (args.tiling, thread, [&] (uint32_t number, uint32_t column) {
    const Item line = split_item (number, batch.channels);
    const int32_t position = batch.first_position + (int32_t) column;
    float *output = spec_overlap_find_output (&batch, line.index, line.channel) +
        (uint64_t) column * batch.channels;
    float sum = position < batch.carried_end ? *output : 0;
    const uint32_t hop = batch.windows.hop, started = position < 0 ? 0 : position / hop + 1;
    const uint32_t end = smaller (spec_overlap_count_frames (&batch, line.index), started);
    SPEC_UNROLL_BY (2)
    for (uint32_t frame = spec_overlap_find_frame (&batch, position); frame < end; frame++)
      sum += spec_overlap_read (&batch,
          (line.index * batch.frames + frame) * batch.channels + line.channel,
          position - frame * hop);
    *output = divide_if_final (batch, position, sum);
  });
}

SPEC_DEVICE void
gather_images (const SpecStepArgs &args, uint32_t thread)
{
  const SpecGather &self = args.step.gather;
  const Tile tile = tile_of (args.tiling, thread);
  if (tile.row >= args.tiling.rows)
    return;
  const Item line = split_item (tile.row, self.channels);
  const SpecFrameRange plain = spec_gather_find_plain (&self, line.index);
  const uint32_t last = tile.first + (SPEC_TILE_DEPTH - 1) * tile.step;
  if (args.tiling.depth < SPEC_TILE_DEPTH || tile.first < plain.first ||
      last >= spec_lesser (plain.end, args.tiling.columns)) {
    for_tile (args.tiling, thread,
        [&] (uint32_t, uint32_t sample) { spec_gather (&self, line.index, line.channel, sample); });
    return;
  }
  float gradients[SPEC_TILE_DEPTH];
  SPEC_UNROLL
  for (int i = 0; i < SPEC_TILE_DEPTH; i++)
    gradients[i] = load_input<float> (
        spec_gather_find_padded (&self, line.index, line.channel, tile.first + i * tile.step));
  SPEC_UNROLL
  for (int i = 0; i < SPEC_TILE_DEPTH; i++)
    *spec_gather_find_output (&self, line.index, line.channel, tile.first + i * tile.step) =
        gradients[i];
}

SPEC_DEVICE void
spread_gradients (const SpecStepArgs &args, uint32_t thread)
{
  for_tile (args.tiling, thread, [&] (uint32_t number, uint32_t column) {
    const Item line = split_item (number, args.step.spread.channels);
    spec_spread (&args.step.spread, line.index, line.channel, column, args.tiling.columns);
  });
}

SPEC_DEVICE void
halve_edges (const SpecStepArgs &args, uint32_t thread)
{
  for_tile (args.tiling, thread,
      [&] (uint32_t row, uint32_t) { spec_halve_edges (&args.step.edges, row); });
}
