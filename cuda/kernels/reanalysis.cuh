/* The first half of a gradient's round. It analyses the frames again, and multiplies each bin by
 * what the gradient of its level comes to, so that no spectrum ever goes to device memory.
 *
 * The bins stay in registers. With a filterbank, a team's row holds:
 *
 *   | the bins' levels | partial sums of wide bands | the bands, and then their gradients |
 *                                                   ^ band_start */
#pragma once

#include "cuda/kernels/round.cuh"

/* Copies a frame's samples to shared memory, wherever padding takes them from. `start` is the run
 * position of its transform. */
template <class Shape>
SPEC_DEVICE void
buffer_padded_frame (const SpecAnalysed &analysed, const float *line, SpecExtent run, int64_t start,
    unsigned rank, float *buffered)
{
  constexpr int EACH = Shape::SIZE / Shape::TEAM, BATCH = EACH % 8 ? 10 : 8;
  static_assert (EACH % BATCH == 0 && EACH * Shape::TEAM == Shape::SIZE);
  SPEC_NO_UNROLL
  for (unsigned first = rank; first < Shape::SIZE; first += BATCH * Shape::TEAM) {
    float samples[BATCH];
    SPEC_UNROLL
    for (int i = 0; i < BATCH; i++) {
      const uint64_t index =
          spec_padded_index (analysed.padding, start + first + i * Shape::TEAM, run.length);
      samples[i] = index < (uint64_t) run.samples
          ? load_input<float> (line + index * analysed.sample_stride)
          : 0;
    }
    SPEC_UNROLL
    for (int i = 0; i < BATCH; i++)
      buffered[first + i * Shape::TEAM] = samples[i];
  }
}

/* Leaves each team's windowed frame in its registers. */
template <class Shape>
SPEC_DEVICE void
load_analysed_frames (
    const SpecSynthesisArgs &args, const Round &round, TeamPoints<Shape> &points, float *shared)
{
  const SpecOverlap &batch = args.batch;
  const SpecAnalysed &analysed = batch.analysed;
  const SpecExtent run = batch.extents ? batch.extents[round.signal] : analysed.extent;
  const float *line =
      analysed.samples + round.signal * analysed.stride + round.channel * analysed.channel_stride;
  const auto start_of = [&] (unsigned team) {
    return analysed.start + (int64_t) round.frame_of (team) * batch.windows.hop;
  };

  if (analysed.sample_stride == 1 && start_of (0) >= 0 &&
      start_of (Shape::TEAMS - 1) + Shape::SIZE <= run.samples) {
    const bool are_aligned =
        (reinterpret_cast<uintptr_t> (line + start_of (0)) / sizeof (float) | batch.windows.hop) %
            2 ==
        0;
    Shape::load_on_teams ([&] (unsigned thread, unsigned team, unsigned rank) {
      const float *first = line + start_of (team) + 2 * Shape::loader_of (rank);
      if (are_aligned)
        load_points<Shape> (
            points[thread].at, [=] (int point) { return load_point (first, point); });
      else
        load_adjacent<Shape, float> (reinterpret_cast<const uint8_t *> (first), points[thread].at);

      /* The next round's new samples go to the L2 cache meanwhile. */
      const uint32_t ahead = thread * (CACHE_LINE_BYTES / sizeof (float));
      const int64_t next = start_of (Shape::TEAMS - 1) + Shape::SIZE + ahead;
      if (ahead < Shape::TEAMS * batch.windows.hop && next < run.samples)
        prefetch (reinterpret_cast<const uint8_t *> (line + next));
    });
  } else {
    Shape::on_teams ([&] (unsigned, unsigned team, unsigned rank) {
      buffer_padded_frame<Shape> (
          analysed, line, run, start_of (team), rank, shared + team * Shape::ROW_FLOATS);
    });
    barrier ();
    load_from_rows<Shape> (points, shared);
  }

  Shape::load_on_teams ([&] (unsigned thread, unsigned team, unsigned rank) {
    const SpecSpectra &spectra = batch.spectra;
    const float *given =
        find_spectrum_row (spectra, round.signal, round.row_of (batch, team)).gradients;
    const uint32_t ahead =
        smaller (rank * (CACHE_LINE_BYTES / sizeof (float)), spectra.gradient_count - 1);
    prefetch (reinterpret_cast<const uint8_t *> (given + ahead));
    const float *window = args.analysis_window + 4 * rank;
    if (batch.windows.window_size < Shape::SIZE)
      clear_outside_window<Shape::LOADED> (window, Shape::TEAM, points[thread].at);
    apply_window<Shape::LOADED, false> (window, Shape::TEAM, points[thread].at);
  });
}

/* The filterbank's pieces leave each band in its row. */
template <int Group>
SPEC_DEVICE void
write_band (const SpecSynthesisArgs &args, unsigned band, const Rows &rows, float *sums)
{
  SPEC_UNROLL
  for (int row = 0; row < Group; row++)
    rows.first[row * rows.pitch + args.band_start + band] = sums[row];
}

template <class Shape>
SPEC_DEVICE void
store_reanalysed_levels (
    const SpecSynthesisArgs &args, unsigned rank, const Complex *bins, float *row)
{
  Levels<Shape> levels;
  levels.take_powers (args.bins, rank, bins, bins[HeldBins<Shape>::MIDDLE]);
  if (args.bins.value == SPEC_BIN_MAGNITUDE)
    levels.change_each ([&] (float power, int) { return magnitude_of (args.bins, power); });
  store_levels<Shape> (rank, levels, false, row);
}

/* Without a log, the bands' gradients are the given ones. */
template <class Shape>
SPEC_DEVICE void
store_band_gradients (
    const SpecSynthesisArgs &args, const float *given, unsigned rank, float *bands)
{
  constexpr int BATCH = 5;
  const SpecBandGradients &self = args.batch.analysed.bands;
  SPEC_NO_UNROLL
  for (uint32_t first = rank; first < args.values; first += BATCH * Shape::TEAM) {
    float gradients[BATCH];
    load_band_gradients<BATCH> (self, given, args.values, first, Shape::TEAM, gradients);
    const auto is_band = [&] (int i) { return first + i * Shape::TEAM < args.values; };
    float *own = bands + first;
    if (self.log.enabled) {
      SPEC_UNROLL
      for (int i = 0; i < BATCH; i++)
        gradients[i] =
            spec_log_gradient (self.log, is_band (i) ? own[i * Shape::TEAM] : 0, gradients[i]);
    }
    SPEC_UNROLL
    for (int i = 0; i < BATCH; i++)
      if (is_band (i))
        own[i * Shape::TEAM] = gradients[i];
  }
}

/* Weighs the bins in the registers from `First` on, a few at a time. `given` are the gradients of
 * the bands in shared memory, or else those of the kept bins. */
template <class Shape, int First = 0>
SPEC_DEVICE void
weigh_held_bins (const SpecSpectra &spectra, const float *given, const float *bands, unsigned rank,
    Complex *bins)
{
  using Held = HeldBins<Shape>;
  constexpr int LEFT = Held::COUNT - First, COUNT = LEFT < 12 ? LEFT : 8;
  float sums[COUNT];
  if (spectra.terms == 0) {
    SPEC_UNROLL
    for (int i = 0; i < COUNT; i++) {
      const uint32_t place = Held::number_of (rank, First + i) - spectra.first;
      sums[i] = place < spectra.count ? load_input<float> (given + place) : 0;
    }
  } else {
    uint32_t first_bands[COUNT];
    Held::template load<COUNT> (spectra.first_bands, 0, rank, First, first_bands);
    SPEC_UNROLL
    for (int i = 0; i < COUNT; i++)
      sums[i] = 0;
    SPEC_NO_UNROLL
    for (uint32_t term = 0; term < spectra.terms; term++) {
      float weights[COUNT];
      Held::template load<COUNT> (spectra.weights, term, rank, First, weights);
      SPEC_UNROLL
      for (int i = 0; i < COUNT; i++)
        sums[i] = fmaf (weights[i], (bands + term)[first_bands[i]], sums[i]);
    }
  }

  const auto is_edge = [=] (int i) { return Held::is_edge (rank, First + i); };
  weigh_bins<COUNT> (spectra, sums, is_edge, bins + First);
  SPEC_UNROLL
  for (int i = 0; i < COUNT; i++)
    if (is_edge (i))
      bins[First + i] = {bins[First + i].re * spectra.edge_gain, 0};
  if constexpr (COUNT < LEFT)
    weigh_held_bins<Shape, First + COUNT> (spectra, given, bands, rank, bins);
}

/* Takes the bins of the analysis to those whose synthesis is the gradient. No row is read after. */
template <class Shape>
SPEC_DEVICE void
weigh_reanalysed_bins (const SpecSynthesisArgs &args, const Round &round,
    PerThread<HeldBins<Shape>, Shape::THREADS> &bins, float *shared)
{
  const SpecOverlap &batch = args.batch;
  const auto given_to = [&] (unsigned team) {
    const SpecSpectra &spectra = batch.spectra;
    return find_spectrum_row (spectra, round.signal, round.row_of (batch, team)).gradients;
  };
  const auto bands_of = [&] (unsigned team) {
    return shared + team * Shape::ROW_FLOATS + args.band_start;
  };
  if (batch.analysed.bands.log.enabled) {
    Shape::on_teams ([&] (unsigned thread, unsigned team, unsigned rank) {
      store_reanalysed_levels<Shape> (
          args, rank, bins[thread].at, shared + team * Shape::ROW_FLOATS);
    });
    /* The bins leave no registers for the sums of more rows. */
    constexpr int GROUP = Shape::TEAMS % 4 == 0 ? 4 : Shape::TEAMS % 3 == 0 ? 3 : Shape::TEAMS;
    write_bands<Shape, GROUP> (args, {shared, Shape::ROW_FLOATS, Shape::TEAMS, shared});
    barrier ();
  }
  if (batch.spectra.terms) {
    Shape::on_teams ([&] (unsigned, unsigned team, unsigned rank) {
      store_band_gradients<Shape> (args, given_to (team), rank, bands_of (team));
    });
    barrier ();
  }
  Shape::load_on_teams ([&] (unsigned thread, unsigned team, unsigned rank) {
    weigh_held_bins<Shape> (batch.spectra, given_to (team), bands_of (team), rank, bins[thread].at);
  });
  barrier ();
}
