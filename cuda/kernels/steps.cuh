/* The kernels of the steps in engine/backend/steps.h, for any size. */
#pragma once

#include "cuda/kernels/step-args.h"
#include "cuda/kernels/tiles.cuh"

/* The gradients of the logs of a row's bands first, first + step and so on. Those past the row's
 * end repeat its last, so that all the loads overlap. */
template <int Count>
SPEC_DEVICE void
load_band_gradients (const SpecBandGradients &self, const float *given, uint32_t bands,
    uint32_t first, uint32_t step, float *gradients)
{
  const auto band_of = [&] (int i) { return smaller (first + i * step, bands - 1); };
  SPEC_UNROLL
  for (int i = 0; i < Count; i++)
    gradients[i] = self.coefficients ? 0 : load_input<float> (given + band_of (i));
  SPEC_NO_UNROLL
  for (uint32_t k = 0; k < self.coefficients; k++) {
    const float factor = load_input<float> (given + k), *weights = self.dct + k * bands;
    SPEC_UNROLL
    for (int i = 0; i < Count; i++)
      gradients[i] = fmaf (factor, load_input<float> (weights + band_of (i)), gradients[i]);
  }
}

SPEC_DEVICE void
take_band_gradients (const SpecStepArgs &args, uint32_t thread)
{
  const SpecBandGradients &self = args.step.bands;
  const uint32_t bands = args.tiling.columns;
  for_tile (args.tiling, thread, [&] (uint32_t number, uint32_t band) {
    const Item row = split_item (number, self.signal_rows);
    const float *given = self.gradients + row.index * self.gradient_stride +
        (uint64_t) row.channel * (self.coefficients ? self.coefficients : bands);
    float gradient, *value = self.bands + (uint64_t) number * bands + band;
    load_band_gradients<1> (self, given, bands, band, 0, &gradient);
    *value = spec_log_gradient (self.log, *value, gradient);
  });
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

/* Multiplies each bin by what its level's gradient, in `sums`, comes to. */
template <int Count, class IsEdge>
SPEC_DEVICE void
weigh_bins (const SpecSpectra &spectra, const float *sums, IsEdge is_edge, Complex *values)
{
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
    weigh_bins<Count> (spectra, sums, is_edge, values);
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

/* Sample `n` under the window of a row, times its weight. */
SPEC_DEVICE float
weigh_unfolded (const SpecOverlap *batch, uint64_t row, uint32_t n)
{
  const SpecWindows *windows = &batch->windows;
  const uint32_t place = windows->window_offset + n;
  const bool is_mirrored = 2 * place > windows->size;
  const float *bin = batch->transformed +
      2 * (row * (windows->size / 2 + 1) + (is_mirrored ? windows->size - place : place));
  return windows->window[n] * (is_mirrored ? bin[0] + bin[1] : bin[0] - bin[1]);
}

/* The same, taken back through frame pre-emphasis and remove-dc. */
SPEC_DEVICE float
read_unfolded (const SpecOverlap *batch, uint64_t row, uint32_t n)
{
  float sample = weigh_unfolded (batch, row, n);
  if (batch->frame_preemphasis != 0) {
    const bool is_last = n + 1 == batch->windows.window_size;
    const float next = is_last ? 0 : weigh_unfolded (batch, row, n + 1);
    sample -= batch->frame_preemphasis * (n == 0 ? sample + next : next);
  }
  return batch->removes_dc ? sample - batch->means[row] : sample;
}

/* A row's mean after pre-emphasis, from the sum of its weighed samples. */
SPEC_DEVICE float
find_row_mean (const SpecOverlap *batch, float sum)
{
  return spec_quotient (sum * (1 - batch->frame_preemphasis), (float) batch->windows.window_size);
}

/* A block takes a row. Each thread adds its samples up, and a tree adds the threads' sums. */
SPEC_DEVICE void
find_means (const SpecStepArgs &args, uint32_t row, float *shared)
{
  const SpecOverlap &batch = args.step.batch;
  phase<SPEC_STAGE_THREADS> ([&] (unsigned thread) {
    float sum = 0;
    for (uint32_t n = thread; n < batch.windows.window_size; n += SPEC_STAGE_THREADS)
      sum += weigh_unfolded (&batch, row, n);
    shared[thread] = sum;
  });
  for (unsigned half = SPEC_STAGE_THREADS / 2; half > 0; half /= 2)
    phase<SPEC_STAGE_THREADS> ([&] (unsigned thread) {
      if (thread < half)
        shared[thread] += shared[thread + half];
    });
  on_each_thread (SPEC_STAGE_THREADS, [&] (unsigned thread) {
    if (thread == 0)
      batch.means[row] = find_row_mean (&batch, shared[0]);
  });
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
      sum += read_unfolded (&batch,
          (line.index * batch.frames + frame) * batch.channels + line.channel,
          position - frame * hop);
    *output = spec_overlap_divides (&batch, position)
        ? sum * spec_envelope_gain (&batch.windows, position)
        : sum;
  });
}

/* In all but very short runs, a sample has at most one mirror image beyond each end. */
SPEC_DEVICE void
gather_images (const SpecStepArgs &args, uint32_t thread)
{
  const SpecGather &self = args.step.gather;
  const Tile tile = tile_of (args.tiling, thread);
  if (tile.row >= args.tiling.rows)
    return;
  const Item line = split_item (tile.row, self.channels);
  const SpecExtent run = self.extents ? self.extents[line.index] : self.extent;
  const int64_t end = self.first_sample + self.end_position;
  const bool mirrors = spec_padding_mirrors (self.padding);
  if (self.stream_preemphasis != 0 || run.samples < 0 ||
      (mirrors && (-self.first_position >= run.length - 1 || end >= 2 * run.length - 1))) {
    for_tile (args.tiling, thread,
        [&] (uint32_t, uint32_t sample) { spec_gather (&self, line.index, line.channel, sample); });
    return;
  }

  /* These count from the first sample that is written, and stop well outside the padded ones. */
  const auto place = [&] (int64_t position) {
    return (int32_t) spec_lesser (spec_greater (position - self.first_sample, -(1 << 29)), 1 << 29);
  };
  const int32_t repeats_edge = self.padding == SPEC_PADDING_KALDI, samples = place (run.samples);
  const int32_t start = place (0), last = place (run.length - 1);
  const float *padded = spec_gather_find_padded (&self, line.index, line.channel, 0);
  const auto read = [&] (bool exists, int32_t position) {
    return exists && position >= self.first_position && position < self.end_position
        ? load_input<float> (padded + position * (int32_t) self.padded_channels)
        : 0;
  };
  const uint32_t columns =
      smaller (args.tiling.columns, tile.first + args.tiling.depth * tile.step);
  float gradients[SPEC_TILE_DEPTH];
  SPEC_UNROLL
  for (int i = 0; i < SPEC_TILE_DEPTH; i++) {
    const int32_t at = (int32_t) (tile.first + i * tile.step);
    gradients[i] = read (at < (int32_t) columns && at < samples, at);
  }
  const int32_t reach = (int32_t) tile.first + (SPEC_TILE_DEPTH - 1) * (int32_t) tile.step;
  if (mirrors &&
      (2 * start - (int32_t) tile.first >= self.first_position ||
          2 * last - reach < self.end_position)) {
    SPEC_UNROLL
    for (int i = 0; i < SPEC_TILE_DEPTH; i++) {
      const int32_t at = (int32_t) (tile.first + i * tile.step);
      const int32_t before = 2 * start - at - repeats_edge, behind = 2 * last - at + repeats_edge;
      gradients[i] += read (at < samples && before < start, before) +
          read (at < samples && behind > last, behind);
    }
  }
  float *output = spec_gather_find_output (&self, line.index, line.channel, 0);
  SPEC_UNROLL
  for (int i = 0; i < SPEC_TILE_DEPTH; i++)
    if (tile.first + i * tile.step < columns)
      output[(uint64_t) (tile.first + i * tile.step) * self.sample_stride] = gradients[i];
}

SPEC_DEVICE void
spread_gradients (const SpecStepArgs &args, uint32_t thread)
{
  for_tile (args.tiling, thread, [&] (uint32_t number, uint32_t column) {
    const SpecSpread &self = args.step.spread;
    const Item line = split_item (number, self.channels);
    const int64_t sample = self.first_sample + column;
    float gradient = 0;
    if (sample >= 0 && sample < self.length)
      gradient = self.samples[line.index * self.stride + sample * self.channels + line.channel] *
          2 * spec_envelope_gain (&self.windows, (int32_t) (column - self.windows.window_offset));
    self.padded[((uint64_t) line.index * args.tiling.columns + column) * self.channels +
        line.channel] = gradient;
  });
}

SPEC_DEVICE void
halve_edges (const SpecStepArgs &args, uint32_t thread)
{
  for_tile (args.tiling, thread,
      [&] (uint32_t row, uint32_t) { spec_halve_edges (&args.step.edges, row); });
}
