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
    *value = self.log.enabled ? spec_log_gradient (self.log, *value, gradient) : gradient;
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
      tiling.columns, size, batch.folded + (uint64_t) tile.row * size);
}

/* Sample `n` under the window of a row, times its weight. */
SPEC_DEVICE float
weigh_unfolded (const SpecOverlap &batch, uint32_t row, uint32_t n)
{
  const SpecWindows &windows = batch.windows;
  const uint32_t place = windows.window_offset + n, bin = smaller (place, windows.size - place);
  const Complex value = load_point (batch.transformed, row * (windows.size / 2 + 1) + bin);
  return load_input<float> (windows.window + n) * (value.re + (bin < place ? value.im : -value.im));
}

/* Takes such a sample back through frame pre-emphasis and remove-dc. */
SPEC_DEVICE float
undo_conditioning (const SpecOverlap &batch, uint32_t row, uint32_t n, float sample)
{
  if (batch.frame_preemphasis != 0) {
    const float next = n + 1 < batch.windows.window_size ? weigh_unfolded (batch, row, n + 1) : 0;
    sample -= batch.frame_preemphasis * (n == 0 ? sample + next : next);
  }
  return batch.removes_dc ? sample - batch.means[row] : sample;
}

/* Finds each row's mean after pre-emphasis. A row has 2 to the `rank_bits` threads. Each adds some
 * of its samples up, and a tree adds the threads' sums. */
SPEC_DEVICE void
find_means (const SpecStepArgs &args, uint32_t block, float *shared)
{
  constexpr int BATCH = 16;
  const SpecOverlap &batch = args.step.batch;
  const uint32_t bits = args.tiling.rank_bits, ranks = 1U << bits,
                 count = batch.windows.window_size;
  const auto row_of = [=] (unsigned thread) {
    return block * (SPEC_MEANS_THREADS >> bits) + (thread >> bits);
  };
  phase<SPEC_MEANS_THREADS> ([&] (unsigned thread) {
    const uint32_t row = smaller (row_of (thread), args.step.rows - 1);
    float sum = 0;
    SPEC_NO_UNROLL
    for (uint32_t first = thread & (ranks - 1); first < count; first += BATCH * ranks) {
      float part = 0;
      SPEC_UNROLL
      for (int i = 0; i < BATCH; i++) {
        const float sample = weigh_unfolded (batch, row, smaller (first + i * ranks, count - 1));
        part += first + i * ranks < count ? sample : 0;
      }
      sum += part;
    }
    shared[thread] = sum;
  });
  for (unsigned half = ranks / 2; half > 0; half /= 2)
    phase<SPEC_MEANS_THREADS> ([&] (unsigned thread) {
      if ((thread & (ranks - 1)) < half)
        shared[thread] += shared[thread + half];
    });
  on_each_thread (SPEC_MEANS_THREADS, [&] (unsigned thread) {
    if ((thread & (ranks - 1)) == 0 && row_of (thread) < args.step.rows)
      batch.means[row_of (thread)] =
          fast_divide (shared[thread] * (1 - batch.frame_preemphasis), (float) count);
  });
}

/* A position's `latest` frame is the last that starts at or before it. A thread adds the frames
 * that lie so many `back` from those, for all its positions at once, so that the loads overlap. */
SPEC_DEVICE void
overlap_add (const SpecStepArgs &args, uint32_t thread)
{
  constexpr int DEPTH = SPEC_TILE_DEPTH;
  const SpecOverlap &batch = args.step.batch;
  const SpecWindows &windows = batch.windows;
  const Tile tile = tile_of (args.tiling, thread);
  if (tile.row >= args.tiling.rows)
    return;
  const Item line = split_item (tile.row, batch.channels);
  const uint32_t frames = spec_overlap_count_frames (&batch, line.index);
  const uint32_t first_row = line.index * batch.frames * batch.channels + line.channel;
  const auto is_own = [&] (int i) { return tile.first + i * tile.step < args.tiling.columns; };
  const auto position_of = [&] (int i) {
    return batch.first_position + (int32_t) (tile.first + i * tile.step);
  };
  const auto output_of = [&] (int i) {
    return spec_overlap_find_output (&batch, line.index, line.channel) +
        (uint64_t) (tile.first + i * tile.step) * batch.channels;
  };

  float sums[DEPTH];
  int32_t latest[DEPTH];
  SPEC_UNROLL
  for (int i = 0; i < DEPTH; i++) {
    sums[i] = is_own (i) && position_of (i) < batch.carried_end ? *output_of (i) : 0;
    latest[i] = position_of (i) < 0 ? -1 : (int32_t) divide (position_of (i), args.by_hop);
  }
  const int32_t most_back = (int32_t) divide (windows.window_size - 1, args.by_hop);
  const int32_t least_back = latest[0] < (int32_t) frames ? 0 : latest[0] + 1 - (int32_t) frames;
  const bool is_conditioned = batch.removes_dc || batch.frame_preemphasis != 0;
  SPEC_NO_UNROLL
  for (int32_t back = most_back < latest[DEPTH - 1] ? most_back : latest[DEPTH - 1];
       back >= least_back; back--) {
    const auto for_each_sample = [&] (auto take) SPEC_INLINED {
      SPEC_UNROLL
      for (int i = 0; i < DEPTH; i++) {
        const uint32_t frame = latest[i] - back, n = position_of (i) - frame * windows.hop;
        if (frame < frames && n < windows.window_size)
          take (i, first_row + frame * batch.channels, n);
      }
    };
    float samples[DEPTH] = {};
    for_each_sample (
        [&] (int i, uint32_t row, uint32_t n) { samples[i] = weigh_unfolded (batch, row, n); });
    if (is_conditioned)
      for_each_sample ([&] (int i, uint32_t row, uint32_t n) {
        samples[i] = undo_conditioning (batch, row, n, samples[i]);
      });
    SPEC_UNROLL
    for (int i = 0; i < DEPTH; i++)
      sums[i] += samples[i];
  }

  const bool is_steady = windows.envelope.gains && position_of (DEPTH - 1) < batch.final_end &&
      position_of (0) >= 0 &&
      spec_envelope_is_steady (&windows, position_of (0), (DEPTH - 1) * (int32_t) tile.step + 1);
  SPEC_UNROLL
  for (int i = 0; i < DEPTH; i++) {
    if (is_steady)
      sums[i] *=
          load_input<float> (windows.envelope.gains + (position_of (i) - latest[i] * windows.hop));
    else if (is_own (i) && spec_overlap_divides (&batch, position_of (i)))
      sums[i] *= spec_envelope_gain (&windows, position_of (i));
  }
  SPEC_UNROLL
  for (int i = 0; i < DEPTH; i++)
    if (is_own (i))
      *output_of (i) = sums[i];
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
  const uint32_t columns = args.tiling.columns;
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
