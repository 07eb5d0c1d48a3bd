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

/* A thread's bins of one row: first, first + step and so on. Those outside the kept ones read the
 * last that is kept, so that no load needs a condition, and are folded as zeros. */
struct BinReader {
  const SpecSpectra &spectra;
  const float *bins, *gradients;
  uint32_t first, step;

  SPEC_DEVICE BinReader (
      const SpecSpectra &all, uint32_t signal, uint32_t row, uint32_t first_bin, uint32_t bin_step)
      : spectra (all), bins (all.bins + signal * all.stride + (uint64_t) row * all.count * 2),
        gradients (all.gradients
                ? all.gradients + signal * all.gradient_stride + (uint64_t) row * all.gradient_count
                : nullptr),
        first (first_bin), step (bin_step)
  {
  }

  SPEC_DEVICE uint32_t bin (int i) const
  {
    return first + i * step;
  }
  SPEC_DEVICE uint32_t kept (int i) const
  {
    return smaller (bin (i) - spectra.first, spectra.count - 1);
  }
  SPEC_DEVICE Complex load (int i) const
  {
    return load_point (bins, kept (i));
  }

  /* The gradients of the levels of `Count` bins from number `start` on. */
  template <int Count>
  SPEC_DEVICE void load_gradients (int start, float *sums) const
  {
    if (spectra.terms == 0) {
      SPEC_UNROLL
      for (int i = 0; i < Count; i++)
        sums[i] = load_input<float> (gradients + kept (start + i));
      return;
    }
    uint32_t bands[Count];
    SPEC_UNROLL
    for (int i = 0; i < Count; i++) {
      bands[i] = load_input<uint32_t> (spectra.first_bands + kept (start + i));
      sums[i] = 0;
    }
    const float *weights = spectra.weights, *given = gradients;
    SPEC_NO_UNROLL
    for (uint32_t term = 0; term < spectra.terms; term++, weights += spectra.count, given++) {
      SPEC_UNROLL
      for (int i = 0; i < Count; i++)
        sums[i] = fmaf (load_input<float> (weights + kept (start + i)),
            load_input<float> (given + bands[i]), sums[i]);
    }
  }

  /* Multiplies those bins by what their gradients come to. `is_edge (i)` is for bin (i). */
  template <int Count, class IsEdge>
  SPEC_DEVICE void weigh (int start, Complex *points, IsEdge is_edge) const
  {
    float sums[Count];
    load_gradients<Count> (start, sums);
    const auto weigh_each = [&] (auto find_factor) SPEC_INLINED {
      SPEC_UNROLL
      for (int i = 0; i < Count; i++) {
        Complex &point = points[start + i];
        const float power = point.re * point.re + point.im * point.im;
        const float factor =
            find_factor (is_edge (start + i) ? power * spectra.edge_share : power, sums[i]);
        point = {point.re * factor, point.im * factor};
      }
    };
    if (spectra.is_magnitude)
      weigh_each (
          [&] (float power, float sum) { return spec_magnitude_gradient (&spectra, power, sum); });
    else
      weigh_each (
          [&] (float power, float sum) { return spec_power_gradient (&spectra, power, sum); });
  }

  /* Stores bin (i) in a folded row of `size`. */
  SPEC_DEVICE void fold (int i, Complex point, bool is_edge, uint32_t size, float *folded) const
  {
    if (bin (i) - spectra.first >= spectra.count)
      point = {0, 0};
    folded[bin (i)] = is_edge ? point.re * spectra.edge_gain : point.re - point.im;
    if (!is_edge)
      folded[size - bin (i)] = point.re + point.im;
  }
};

SPEC_DEVICE void
fold_spectra (const SpecStepArgs &args, uint32_t thread)
{
  const SpecOverlap &batch = args.step.batch;
  const uint32_t size = batch.windows.size;
  const Tile tile = tile_of (args.tiling, thread);
  if (tile.row >= args.tiling.rows)
    return;
  const Item row = split_item (tile.row, batch.frames * batch.channels);
  const BinReader reader (batch.spectra, row.index, row.channel, tile.first, tile.step);
  const auto is_edge = [&] (int i) { return reader.bin (i) == 0 || 2 * reader.bin (i) == size; };
  Complex points[SPEC_TILE_DEPTH];
  SPEC_UNROLL
  for (int i = 0; i < SPEC_TILE_DEPTH; i++)
    points[i] = reader.load (i);
  if (reader.gradients)
    reader.weigh<SPEC_TILE_DEPTH> (0, points, is_edge);
  SPEC_UNROLL
  for (int i = 0; i < SPEC_TILE_DEPTH; i++)
    if (i < (int) args.tiling.depth && reader.bin (i) < args.tiling.columns)
      reader.fold (i, points[i], is_edge (i), size, batch.folded + (uint64_t) tile.row * size);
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
