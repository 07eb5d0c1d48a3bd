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

#include "cuda/kernels/fused.cuh"
#include "cuda/kernels/steps.cuh"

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

/* A synthesis weighs its samples after the transform. */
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
  const Complex last = load_point (row.bins, Shape::POINTS);
  SPEC_UNROLL
  for (int i = 0; i < INNER; i++)
    values[i] = load_point (row.bins + 2 * rank, i * Shape::TEAM);
  SPEC_UNROLL
  for (int i = 0; i < INNER; i++)
    fold_bin (spectra, rank + i * Shape::TEAM, values[i], i == 0 && rank == 0, Shape::SIZE, folded);
  if (rank == 0)
    fold_bin (spectra, Shape::POINTS, last, true, Shape::SIZE, folded);
}

/* The bins from last_pass () are twice the transform's. */
template <class Shape>
SPEC_DEVICE void
store_samples (unsigned rank, const Complex *bins, Complex middle, float *row)
{
  static_assert (Shape::ROW_FLOATS > Shape::SIZE, "Bin 0's mirror goes behind the row.");
  float rising[2 * Shape::LAST], falling[2 * Shape::LAST];
  SPEC_UNROLL
  for (int i = 0; i < 2 * Shape::LAST; i++) {
    rising[i] = 0.5F * (bins[i].re - bins[i].im);
    falling[i] = 0.5F * (bins[i].re + bins[i].im);
  }
  store_bins<Shape> (rank, rising, 0.5F * (middle.re - middle.im), row);
  store_bins<Shape, -1> (rank, falling, 0.5F * (middle.re + middle.im), row + Shape::SIZE);
}

/* One round of a block. Its teams from `first_team` to before `end_team` have a frame. */
struct Round {
  uint32_t signal, channel;
  int32_t frame; /* of team 0 */
  int32_t first_team, end_team;
  int32_t first_position, end_position; /* of the block's stretch */
  uint32_t ring_start;                  /* the place of the round's first position */
  bool is_first;
};

/* Leaves each team's frame of samples in its row. A team without a frame repeats another's. */
template <class Shape>
SPEC_DEVICE void
transform_round (const SpecSynthesisArgs &args, const Round &round, float *shared)
{
  const SpecOverlap &batch = args.batch;
  Shape::on_teams ([&] (unsigned, unsigned team, unsigned rank) {
    const int32_t own = (int32_t) team < round.first_team ? round.first_team : (int32_t) team;
    const uint32_t frame = round.frame + (own < round.end_team ? own : round.end_team - 1);
    const SpecSpectra &spectra = batch.spectra;
    const SpectrumRow row =
        find_spectrum_row (spectra, round.signal, frame * batch.channels + round.channel);

    /* The team's next row goes to the L2 cache meanwhile. */
    if (frame + Shape::TEAMS < batch.frames &&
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
  barrier ();
  TeamPoints<Shape> points;
  Shape::load_on_teams ([&] (unsigned thread, unsigned team, unsigned rank) {
    const Complex *folded = reinterpret_cast<const Complex *> (shared + team * Shape::ROW_FLOATS) +
        Shape::loader_of (rank);
    load_points<Shape> (points[thread].at, [=] (int point) { return folded[point]; });
  });
  run_early_passes<Shape> (args, points, shared);
  barrier ();
  Shape::on_teams ([&] (unsigned thread, unsigned team, unsigned rank) {
    const Complex middle = last_pass<Shape> (args, rank, points[thread].at);
    store_samples<Shape> (rank, points[thread].at, middle, shared + team * Shape::ROW_FLOATS);
  });
  barrier ();
}

/* The neighbouring positions that a thread adds at a time. */
template <int Count>
struct alignas (Count * sizeof (float)) Sums {
  float at[Count];

  static SPEC_DEVICE Sums load (const float *table)
  {
    if constexpr (Count == 1)
      return {{load_input<float> (table)}};
    else
      return bit_cast<Sums> (load_table (table, 0));
  }
};

/* Writes the sums at the positions from `offset` into the round, where the stretch has those. */
template <int Count>
SPEC_DEVICE void
write_sums (const SpecSynthesisArgs &args, const Round &round, uint32_t offset, Sums<Count> sums)
{
  const SpecOverlap &batch = args.batch;
  const SpecWindows &windows = batch.windows;
  const int32_t position = round.frame * (int32_t) windows.hop + (int32_t) offset;
  if (position + Count <= round.first_position || position >= round.end_position)
    return;
  float *line = spec_overlap_find_output (&batch, round.signal, round.channel);
  const auto place_of = [&] (int i) {
    return line + (int64_t) (position + i - batch.first_position) * batch.channels;
  };

  const float *gains = windows.envelope.gains;
  const bool is_inner = position >= round.first_position &&
      position + Count <= round.end_position && position >= batch.carried_end &&
      (!gains ||
          (position + Count <= batch.final_end &&
              spec_envelope_is_steady (&windows, position, Count)));
  if (!is_inner) {
    SPEC_UNROLL
    for (int i = 0; i < Count; i++) {
      if (position + i >= round.first_position && position + i < round.end_position) {
        const float carried = position + i < batch.carried_end ? *place_of (i) : 0;
        *place_of (i) = divide_if_final (batch, position + i, carried + sums.at[i]);
      }
    }
    return;
  }

  if (gains) {
    const auto own =
        Sums<Count>::load (gains + (offset - divide (offset, args.hop_reciprocal) * windows.hop));
    SPEC_UNROLL
    for (int i = 0; i < Count; i++)
      sums.at[i] *= own.at[i];
  }
  if (batch.channels == 1 && reinterpret_cast<uintptr_t> (place_of (0)) % sizeof sums == 0) {
    *reinterpret_cast<Sums<Count> *> (place_of (0)) = sums;
    return;
  }
  SPEC_UNROLL
  for (int i = 0; i < Count; i++)
    *place_of (i) = sums.at[i];
}

/* The ring holds a whole number of the block's turns. So the thread that writes a place of it is
 * the one that has read that place in this round. */
template <class Shape, int Count>
SPEC_DEVICE void
add_round (const SpecSynthesisArgs &args, const Round &round, unsigned thread, float *shared)
{
  const SpecWindows &windows = args.batch.windows;
  const uint32_t hop = windows.hop, overlap = windows.window_size - hop;
  const uint32_t finished = Shape::TEAMS * hop, carried = round.is_first ? 0 : overlap;
  const float *rows = shared + windows.window_offset;
  float *ring = shared + Shape::BLOCK_FLOATS;
  uint32_t place = round.ring_start + thread * Count;

  SPEC_NO_UNROLL
  for (uint32_t offset = thread * Count; offset < finished + overlap;
       offset += Shape::THREADS * Count, place += Shape::THREADS * Count) {
    place -= place < args.ring_floats ? 0 : args.ring_floats;
    Sums<Count> &kept = *reinterpret_cast<Sums<Count> *> (ring + place);
    Sums<Count> sums = {};
    if (offset < carried)
      sums = kept;
    const auto add = [&] (int32_t team) SPEC_INLINED {
      const uint32_t n = offset - team * hop;
      const auto weights = Sums<Count>::load (windows.window + n);
      const auto samples =
          *reinterpret_cast<const Sums<Count> *> (rows + team * Shape::ROW_FLOATS + n);
      SPEC_UNROLL
      for (int i = 0; i < Count; i++)
        sums.at[i] = fmaf (weights.at[i], samples.at[i], sums.at[i]);
    };
    if constexpr (Shape::TEAMS <= 4) {
      SPEC_UNROLL
      for (int team = 0; team < Shape::TEAMS; team++)
        if (team >= round.first_team && team < round.end_team &&
            offset - team * hop < windows.window_size)
          add (team);
    } else {
      const int32_t first = offset < overlap ? 0 : divide (offset - overlap, args.hop_reciprocal);
      const int32_t started = divide (offset, args.hop_reciprocal) + 1;
      const int32_t end = started < round.end_team ? started : round.end_team;
      SPEC_UNROLL_BY (2)
      for (int32_t team = first > round.first_team ? first : round.first_team; team < end; team++)
        add (team);
    }
    if (offset >= finished)
      kept = sums;
    else
      write_sums<Count> (args, round, offset, sums);
  }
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
    round.ring_start = (round.ring_start + Shape::TEAMS * hop) % args.ring_floats;
    round.is_first = false;
  }
}

#define DEFINE_SYNTHESIS(unused, size, threads)                                                    \
  SPEC_DEVICE void synthesise_##size (                                                             \
      const SpecSynthesisArgs &args, uint32_t block, float *shared)                                \
  {                                                                                                \
    using Shape = ShapeOfRow<find_real_row (size)>;                                                \
    static_assert (Shape::THREADS == (threads));                                                   \
    run_synthesis_block<Shape> (args, block, shared);                                              \
  }
SPEC_SYNTHESIS_SIZES (DEFINE_SYNTHESIS, )
