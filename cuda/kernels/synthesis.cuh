/* The fused synthesis: spectra in, overlap-added samples out. It runs the passes of a compiled
 * shape on folded rows, as engine/backend/steps.h explains.
 *
 * A block makes a stretch of one line. It works through the frames in rounds, with a frame for each
 * team, and starts with the earlier frames that reach into the stretch. A round finishes the
 * positions up to the next round's first frame. What its frames add to later positions waits in a
 * ring in shared memory. With two teams, a window of 8 and a hop of 2:
 *
 *   position   0 1 2 3 4 5 6 7 8 9
 *   ring       r r r r r r              from the round before
 *   team 0     a a a a a a a a
 *   team 1         b b b b b b b b
 *   goes to    output  ring . . . . */
#pragma once

#include "cuda/kernels/reanalysis.cuh"

SPEC_CONSTEXPR unsigned
find_real_row (int size)
{
#define IS_SUCH_ROW(other, first, middle, last, threads, registers, twiddles, sets, use)           \
  (other) == size && 2 * (first) * (middle) * (last) == size &&SPEC_FOR_##use == SPEC_FOR_ANY,
  const bool matches[] = {SPEC_FUSED_KERNELS (IS_SUCH_ROW)};
  unsigned row = 0;
  while (!matches[row])
    row++;
  return row;
}

/* A synthesis has its windows outside the passes. */
template <class Shape>
SPEC_DEVICE void
weigh_points (const SpecSynthesisArgs &, unsigned, Complex *)
{
}

/* A thread's bins are a team apart, and rank 0 has the Nyquist bin too. Those of a whole row that
 * needs no weighing are all loaded at once. */
template <class Shape>
SPEC_DEVICE void
fold_row (const SpecSpectra &spectra, SpectrumRow row, unsigned rank, float *folded)
{
  constexpr int INNER = 2 * Shape::LAST, BATCH = INNER / (INNER / 11 + 1) + 1;
  static_assert (INNER * Shape::TEAM == Shape::POINTS);
  if (spectra.gradients || spectra.count < Shape::BINS) {
    SPEC_NO_UNROLL
    for (uint32_t first = rank; first < Shape::BINS; first += BATCH * Shape::TEAM)
      fold_bins<BATCH> (spectra, row, first, Shape::TEAM, Shape::BINS, Shape::SIZE, folded);
    return;
  }
  Complex values[INNER];
  SPEC_UNROLL
  for (int i = 0; i < INNER; i++)
    values[i] = load_point_once (row.bins + 2 * rank, i * Shape::TEAM);
  if (rank == 0)
    fold_bin (
        spectra, Shape::POINTS, load_point (row.bins, Shape::POINTS), true, Shape::SIZE, folded);
  SPEC_UNROLL
  for (int i = 0; i < INNER; i++)
    fold_bin (spectra, rank + i * Shape::TEAM, values[i], i == 0 && rank == 0, Shape::SIZE, folded);
}

/* Folds the bins into a row. That also unfolds a folded row's transform into its samples, which are
 * then multiplied by `weights`. */
template <class Shape>
SPEC_DEVICE void
store_folded (unsigned rank, const Complex *bins, const float *weights, float *row)
{
  static_assert (Shape::ROW_FLOATS > Shape::SIZE, "Bin 0's mirror goes behind the row.");
  using Held = HeldBins<Shape>;
  float rising[Held::COUNT], falling[Held::COUNT];
  SPEC_UNROLL
  for (int i = 0; i < Held::COUNT; i++) {
    rising[i] = bins[i].re - bins[i].im;
    falling[i] = bins[i].re + bins[i].im;
  }
  const auto weigh = [&] (uint32_t half, float *samples) SPEC_INLINED {
    float own[Held::COUNT];
    Held::template load<Held::COUNT> (weights, half, rank, 0, own);
    SPEC_UNROLL
    for (int i = 0; i < Held::COUNT; i++)
      samples[i] *= own[i];
  };
  /* Loads queue behind stores, so both halves are weighed first where that does not spill. */
  constexpr bool WEIGHS_FIRST = Shape::LAST == 16;
  if (weights)
    weigh (0, rising);
  if (weights && WEIGHS_FIRST)
    weigh (1, falling);
  store_bins<Shape> (rank, rising, rising[Held::MIDDLE], row);
  if (weights && !WEIGHS_FIRST)
    weigh (1, falling);
  store_bins<Shape, -1> (rank, falling, falling[Held::MIDDLE], row + Shape::SIZE);
}

template <class Shape>
SPEC_DEVICE void
fold_given_rows (const SpecOverlap &batch, const Round &round, float *shared)
{
  Shape::on_teams ([&] (unsigned, unsigned team, unsigned rank) {
    const SpecSpectra &spectra = batch.spectra;
    const SpectrumRow row = find_spectrum_row (spectra, round.signal, round.row_of (batch, team));

    /* The team's next row goes to the L2 cache meanwhile. */
    if (round.frame_of (team) + Shape::TEAMS < batch.frames &&
        (round.frame + Shape::TEAMS) * (int32_t) batch.windows.hop < round.end_position) {
      const Complex *next = reinterpret_cast<const Complex *> (row.bins) +
          Shape::TEAMS * batch.channels * spectra.count;
      SPEC_UNROLL
      for (int i = 0; i < (Shape::LAST + 7) / 8; i++) {
        const uint32_t bin = (rank + i * Shape::TEAM) * (CACHE_LINE_BYTES / sizeof (Complex));
        prefetch (reinterpret_cast<const uint8_t *> (next + smaller (bin, spectra.count - 1)));
      }
    }
    fold_row<Shape> (spectra, row, rank, shared + team * Shape::ROW_FLOATS);
  });
}

/* Leaves each team's weighed samples in its row. A gradient goes through the same passes twice. */
template <class Shape>
SPEC_DEVICE void
transform_round (const SpecSynthesisArgs &args, const Round &round, float *shared)
{
  TeamPoints<Shape> points;
  if (args.batch.analysed.samples) {
    load_analysed_frames<Shape> (args, round, points, shared);
  } else {
    fold_given_rows<Shape> (args.batch, round, shared);
    barrier ();
    load_from_rows<Shape> (points, shared);
  }

  SPEC_NO_UNROLL
  for (uint32_t is_analysis = args.batch.analysed.samples != nullptr;; is_analysis = opaque (0U)) {
    run_early_passes<Shape> (args, points, shared);
    barrier ();
    PerThread<HeldBins<Shape>, Shape::THREADS> bins;
    Shape::load_on_teams ([&] (unsigned thread, unsigned, unsigned rank) {
      Complex *held = bins[thread].at;
      held[HeldBins<Shape>::MIDDLE] = last_pass<Shape> (args, rank, points[thread].at);
      SPEC_UNROLL
      for (int i = 0; i < HeldBins<Shape>::MIDDLE; i++)
        held[i] = points[thread].at[i];
    });
    const auto store_rows = [&] (const float *weights) SPEC_INLINED {
      Shape::on_teams ([&] (unsigned thread, unsigned team, unsigned rank) {
        store_folded<Shape> (rank, bins[thread].at, weights, shared + team * Shape::ROW_FLOATS);
      });
      barrier ();
    };
    if (!is_analysis) {
      store_rows (args.batch.windows.by_bin);
      return;
    }
    weigh_reanalysed_bins<Shape> (args, round, bins, shared);
    store_rows (nullptr);
    load_from_rows<Shape> (points, shared);
  }
}

/* The neighbouring positions that a thread adds at a time. */
template <int Count>
struct alignas (Count * sizeof (float)) Sums {
  float at[Count];
};

/* The weights have the envelope's gains in them already, as those are where no frame is missing. */
SPEC_DEVICE float
correct_gain (const SpecOverlap &batch, int32_t position, float sum)
{
  const SpecWindows &windows = batch.windows;
  if (!spec_overlap_divides (&batch, position) || position < 0 ||
      spec_envelope_is_steady (&windows, position, 1))
    return sum;
  const float steady = windows.envelope.gains[(uint32_t) position % windows.hop];
  return sum * fast_divide (spec_envelope_gain (&windows, position), steady);
}

/* Whether the sums at `count` positions from `first` on go to the output just as they are. */
SPEC_DEVICE bool
is_inner (const SpecOverlap &batch, const Round &round, int32_t first, int32_t count)
{
  return first >= round.first_position && first + count <= round.end_position &&
      first >= batch.carried_end &&
      (!batch.windows.envelope.gains || spec_envelope_is_steady (&batch.windows, first, count));
}

/* Writes the sums at the positions from `offset` into the round, where the stretch has those. */
template <int Count>
SPEC_DEVICE void
write_sums (const SpecSynthesisArgs &args, const Round &round, uint32_t offset, Sums<Count> sums)
{
  const SpecOverlap &batch = args.batch;
  const int32_t position = round.frame * (int32_t) batch.windows.hop + (int32_t) offset;
  if (position + Count <= round.first_position || position >= round.end_position)
    return;
  float *line = spec_overlap_find_output (&batch, round.signal, round.channel);
  const auto place_of = [&] (int i) {
    return line + (int64_t) (position + i - batch.first_position) * batch.channels;
  };

  const auto is_own = [&] (int i) {
    return position + i >= round.first_position && position + i < round.end_position;
  };
  if (!is_inner (batch, round, position, Count)) {
    SPEC_UNROLL
    for (int i = 0; i < Count; i++) {
      const float carried = is_own (i) && position + i < batch.carried_end ? *place_of (i) : 0;
      sums.at[i] = correct_gain (batch, position + i, carried + sums.at[i]);
    }
  }

  SPEC_UNROLL
  for (int i = 0; i < Count; i++)
    if (is_own (i))
      *place_of (i) = sums.at[i];
}

/* Adds the round's frames at the positions from `offset` into it, in their order. A few loads at a
 * time overlap, and a frame that is not there counts as zeros. */
template <class Shape, int Count>
SPEC_DEVICE Sums<Count>
add_teams (const SpecSynthesisArgs &args, const Round &round, uint32_t offset, const float *shared,
    Sums<Count> sums)
{
  constexpr int BATCH = Shape::TEAMS < 4 ? Shape::TEAMS : 4;
  const SpecWindows &windows = args.batch.windows;
  const auto add_batch = [&] (int32_t first, auto reaches) SPEC_INLINED {
    const float *row = shared + windows.window_offset + offset;
    const int32_t step = Shape::ROW_FLOATS - (int32_t) windows.hop;
    Sums<Count> samples[BATCH] = {};
    SPEC_UNROLL
    for (int i = 0; i < BATCH; i++)
      if (reaches (first + i))
        samples[i] = *reinterpret_cast<const Sums<Count> *> (row + (first + i) * step);
    SPEC_UNROLL
    for (int i = 0; i < BATCH * Count; i++)
      sums.at[i % Count] += samples[i / Count].at[i % Count];
  };
  if constexpr (Shape::TEAMS == BATCH) {
    add_batch (0, [&] (int32_t team) {
      return team >= round.first_team && team < round.end_team &&
          offset - team * windows.hop < windows.window_size;
    });
  } else {
    const uint32_t overlap = windows.window_size - windows.hop;
    const int32_t first = offset < overlap ? 0 : divide (offset - overlap, args.hop_reciprocal);
    const int32_t started = divide (offset, args.hop_reciprocal) + 1;
    const int32_t end = started < round.end_team ? started : round.end_team;
    SPEC_NO_UNROLL
    for (int32_t next = first > round.first_team ? first : round.first_team; next < end;
         next += BATCH)
      add_batch (next, [=] (int32_t team) { return team < end; });
  }
  return sums;
}

/* The ring holds a whole number of the block's turns. So the thread that writes a place of it is
 * the one that has read that place in this round. */
template <class Shape, int Count>
SPEC_DEVICE void
add_round (const SpecSynthesisArgs &args, const Round &round, unsigned thread, float *shared)
{
  constexpr uint32_t TURN = Shape::THREADS * Count;
  const SpecOverlap &batch = args.batch;
  const uint32_t hop = batch.windows.hop, overlap = batch.windows.window_size - hop;
  const uint32_t finished = Shape::TEAMS * hop, carried = round.is_first ? 0 : overlap;
  const auto wrap = [&] (uint32_t place) { return smaller (place, place - args.ring_floats); };
  const auto kept_at = [&] (uint32_t place) {
    return reinterpret_cast<Sums<Count> *> (shared + Shape::BLOCK_FLOATS + place);
  };
  const auto add_at = [&] (uint32_t offset, uint32_t place) SPEC_INLINED {
    return add_teams<Shape> (
        args, round, offset, shared, offset < carried ? *kept_at (place) : Sums<Count>{});
  };

  uint32_t offset = thread * Count, place = wrap (round.ring_start + offset);
  const auto take_turn = [&] (auto take, Sums<Count> sums) SPEC_INLINED {
    take (sums);
    offset += TURN;
    place = wrap (place + TURN);
  };

  /* With few teams, the loads of two turns overlap. */
  const auto add_until = [&] (uint32_t end, auto take) SPEC_INLINED {
    constexpr bool TAKES_TWO = Shape::TEAMS <= 2 && Count > 1;
    SPEC_NO_UNROLL
    while (offset < end) {
      const Sums<Count> sums = add_at (offset, place);
      const Sums<Count> next = TAKES_TWO ? add_at (offset + TURN, wrap (place + TURN)) : sums;
      take_turn (take, sums);
      if (TAKES_TWO && offset < end)
        take_turn (take, next);
    }
  };

  /* Most rounds write whole quads, side by side, that need no correction. */
  const int32_t start = round.frame * (int32_t) hop;
  float *output = spec_overlap_find_output (&batch, round.signal, round.channel) +
      (start - batch.first_position);
  if (is_inner (batch, round, start, finished) && batch.channels == 1 &&
      reinterpret_cast<uintptr_t> (output) % sizeof (Sums<Count>) == 0)
    add_until (finished, [&] (Sums<Count> sums) {
      store_output (reinterpret_cast<Sums<Count> *> (output + offset), sums);
    });
  SPEC_NO_UNROLL
  while (offset < finished)
    take_turn ([&] (Sums<Count> sums) SPEC_INLINED { write_sums (args, round, offset, sums); },
        add_at (offset, place));
  add_until (finished + overlap, [&] (Sums<Count> sums) { *kept_at (place) = sums; });
}

template <class Shape>
SPEC_DEVICE void
run_synthesis_block (const SpecSynthesisArgs &args, uint32_t block, float *shared)
{
  const SpecOverlap &batch = args.batch;
  const int32_t hop = (int32_t) batch.windows.hop;
  const Item stretch = split_item (block, args.line_stretches);
  const Item line = split_item (stretch.index, batch.channels);
  const int32_t frames = (int32_t) spec_overlap_count_frames (&batch, line.index);
  const int32_t first = args.first_frame + (int32_t) (stretch.channel * args.stretch_frames);
  const int32_t earliest = first - (int32_t) args.earlier_frames;

  Round round = {line.index, line.channel,
      earliest > 0    ? earliest
          : first < 0 ? first
                      : 0,
      0, 0, (int32_t) spec_greater (first * hop, batch.first_position),
      (int32_t) spec_lesser ((first + (int32_t) args.stretch_frames) * hop,
          batch.first_position + (int32_t) batch.positions),
      0, true};
  SPEC_NO_UNROLL
  for (; round.frame * hop < round.end_position; round.frame += Shape::TEAMS) {
    round.first_team = round.frame < 0 ? -round.frame : 0;
    round.end_team = frames - round.frame < Shape::TEAMS ? frames - round.frame : Shape::TEAMS;
    if (round.first_team < round.end_team)
      transform_round<Shape> (args, round, shared);
    phase<Shape::THREADS> ([&] (unsigned thread) SPEC_INLINED {
      if (args.adds_quads)
        add_round<Shape, 4> (args, round, thread, shared);
      else
        add_round<Shape, 1> (args, round, thread, shared);
    });
    round.ring_start += args.ring_step;
    round.ring_start = smaller (round.ring_start, round.ring_start - args.ring_floats);
    round.is_first = false;
  }
}

#define DEFINE_SYNTHESIS(unused, size, threads)                                                    \
  SPEC_DEVICE void synthesise_##size (                                                             \
      const SpecSynthesisArgs &args, uint32_t block, float *shared)                                \
  {                                                                                                \
    using Shape = ShapeOfRow<find_real_row (size), threads>;                                       \
    run_synthesis_block<Shape> (args, block, shared);                                              \
  }
SPEC_SYNTHESIS_SIZES (DEFINE_SYNTHESIS, )
