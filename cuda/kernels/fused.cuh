/* The fused kernel of a compiled shape: samples in, finished values out, with the frame in
 * registers between. A block takes a set of neighbouring items at a time, one for each of its
 * teams.
 *
 * Shared memory holds each team's exchange, which also serves for its buffered samples and its row
 * of bins. When averaging, the totals follow. */
#pragma once

#include "cuda/kernels/fused-finish.cuh"
#include "cuda/kernels/fused-passes.cuh"
#include "cuda/kernels/fused-prepare.cuh"

template <class Shape>
SPEC_DEVICE Complex *
exchange_of (float *shared, unsigned team)
{
  return reinterpret_cast<Complex *> (shared + team * Shape::TEAM_FLOATS);
}

/* Loads frame `step`, or the last, of each item of the set. Afterwards no thread reads shared
 * memory any more, not even the rows of the set before. */
template <class Shape>
SPEC_DEVICE void
load_set (const SpecFusedArgs &args, const SpecFusedSegment &segment, uint32_t first_item,
    unsigned step, TeamPoints<Shape> &points, float *shared)
{
  const auto frame_of_team = [&] (unsigned team) {
    return frame_of (args, segment, first_item + team, step);
  };
  const bool is_direct = is_direct_set (segment, first_item);
  if (is_direct) {
    Shape::load_on_teams ([&] (unsigned thread, unsigned team, unsigned rank) {
      const Item frame = frame_of_team (team);
      load_direct<Shape> (args.source, segment, frame, rank, points[thread].at);
      if (args.prefetch_bytes)
        prefetch_frame (args, segment, frame.index + (args.span > 1 ? 1 : Shape::TEAMS), rank);
    });
  } else {
    barrier ();
    Shape::on_teams ([&] (unsigned, unsigned team, unsigned rank) {
      constexpr unsigned COMPONENTS = Shape::IS_IQ ? 2 : 1;
      const Item frame = frame_of_team (team);
      SPEC_NO_UNROLL
      for (unsigned i = 0; i < COMPONENTS; i++)
        buffer_frame<Shape> (args.source,
            window_of (args.source, segment.samples, frame.index, frame.channel * COMPONENTS + i),
            rank, shared + team * Shape::TEAM_FLOATS + i);
    });
    barrier ();
    Shape::load_on_teams ([&] (unsigned thread, unsigned team, unsigned rank) {
      const Complex *buffered = exchange_of<Shape> (shared, team) + Shape::loader_of (rank);
      load_points<Shape> (points[thread].at, [=] (int point) { return buffered[point]; });
    });
  }
  barrier ();
  if (args.is_prepared)
    prepare_frames<Shape> (args, segment, is_direct, points, shared, frame_of_team);
}

/* Runs all but the last pass, and leaves each thread its two columns. No barrier follows. */
template <class Shape>
SPEC_DEVICE void
run_early_passes (const SpecFusedArgs &args, TeamPoints<Shape> &points, float *shared)
{
  Shape::on_teams ([&] (unsigned thread, unsigned team, unsigned rank) {
    first_pass<Shape> (args, rank, points[thread].at, exchange_of<Shape> (shared, team));
  });
  barrier ();
  if constexpr (Shape::MIDDLE > 1) {
    Shape::on_teams ([&] (unsigned, unsigned team, unsigned rank) {
      middle_pass<Shape> (args, rank, exchange_of<Shape> (shared, team));
    });
    barrier ();
  }
  Shape::load_on_teams ([&] (unsigned thread, unsigned team, unsigned rank) {
    load_columns<Shape> (exchange_of<Shape> (shared, team), rank, points[thread].at);
  });
}

/* A block works in rounds: through one set after another, or when averaging, through the frames of
 * its only set. */
template <class Shape>
SPEC_DEVICE void
run_fused_block (
    const SpecFusedArgs &args, const SpecFusedSegment &segment, uint32_t block, float *shared)
{
  const bool is_averaging = Shape::USE == SPEC_FOR_ANY ? args.span > 1 : Shape::KEEPS_TOTALS;
  const bool is_plain_power = Shape::USE == SPEC_FOR_ANY && args.is_plain_power;
  const uint32_t begin = block * args.items_per_block;

  PerThread<LastTwiddles<Shape>, Shape::THREADS> twiddles;
  PerThread<Totals<Shape>, Shape::THREADS> totals;
  Shape::load_on_teams ([&] (unsigned thread, unsigned, unsigned rank) {
    if constexpr (Shape::TWIDDLES == SPEC_TWIDDLES_KEPT)
      twiddles[thread].keep (args, rank);
    if (is_averaging)
      totals[thread].set (thread, shared, {});
  });

  SPEC_NO_UNROLL
  for (unsigned round = 0; round < args.rounds; round++) {
    const uint32_t first_item = begin + (is_averaging ? 0 : round * Shape::TEAMS);
    if (first_item >= segment.items)
      return;
    TeamPoints<Shape> points;
    load_set<Shape> (args, segment, first_item, round, points, shared);
    run_early_passes<Shape> (args, points, shared);

    const bool fills_rows = is_averaging ? round + 1 == args.rounds : !is_plain_power;
    barrier ();
    Shape::on_teams ([&] (unsigned thread, unsigned team, unsigned rank) {
      const Complex *bins = points[thread].at;
      const Complex middle = last_pass<Shape> (args, twiddles[thread], rank, points[thread].at);
      if (Shape::USE == SPEC_FOR_ANY && args.bins.value == SPEC_BIN_COMPLEX) {
        store_bins<Shape> (rank, bins, middle, exchange_of<Shape> (shared, team));
        return;
      }

      const uint32_t item = first_item + team;
      Levels<Shape> levels;
      if (is_plain_power) {
        /* Each branch takes the powers itself, so that these stores are spread among them. */
        if (item < segment.items) {
          levels.take_powers (args.bins, rank, bins, middle);
          store_levels<Shape> (rank, levels, segment.output + (uint64_t) item * Shape::BINS);
        }
        return;
      }
      levels.take_powers (args.bins, rank, bins, middle);
      if (args.bins.value == SPEC_BIN_MAGNITUDE)
        levels.change_each ([] (float power, int) { return fast_sqrt (power); });
      if (is_averaging) {
        const uint32_t frames = task_of (args, segment, item).frames.count;
        if (round < frames)
          totals[thread].add (args.maximum, thread, shared, levels);
        if (!fills_rows)
          return;
        const float factor = average_factor (args, frames);
        levels = totals[thread].get (thread, shared);
        levels.change_each ([=] (float total, int) { return factor * total; });
      }
      store_row<Shape> (team, rank, levels, shared);
    });
    if (fills_rows)
      write_rows<Shape> (args, smaller (Shape::TEAMS, segment.items - first_item), shared,
          segment.output + (uint64_t) first_item * args.values);
  }
}
