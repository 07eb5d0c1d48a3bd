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

/* Waits until nothing reads shared memory any more, not even the rows of the set before. */
template <class Shape>
SPEC_DEVICE void
reclaim_shared_memory ()
{
  if constexpr (Shape::USE != SPEC_FOR_BANDS)
    wait_for_copies ();
  barrier ();
}

/* Loads frame `step`, or the last, of each item of the set. */
template <class Shape>
SPEC_DEVICE void
load_set (const SpecFusedArgs &args, const SpecFusedSegment &segment, uint32_t first_item,
    unsigned step, TeamPoints<Shape> &points, float *shared)
{
  const auto frame_of_team = [&] (unsigned team) {
    return frame_of<Shape::MAY_AVERAGE> (args, segment, first_item + team, step);
  };
  const bool is_direct = is_direct_set (segment, first_item);
  if (is_direct) {
    Shape::load_on_teams ([&] (unsigned thread, unsigned team, unsigned rank) {
      const Item frame = frame_of_team (team);
      load_direct<Shape> (args.source, segment, frame, rank, points[thread].at);
      prefetch_frame (args, segment, frame, rank + frame.channel * args.prefetch.channel_lines);
    });
  } else {
    reclaim_shared_memory<Shape> ();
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
  if (args.is_prepared) {
    reclaim_shared_memory<Shape> ();
    prepare_frames<Shape> (args, segment, is_direct, points, shared, frame_of_team);
  }
}

/* Runs all but the last pass, and leaves each thread its two columns. No barrier follows. */
template <class Shape>
SPEC_DEVICE void
run_early_passes (const SpecFusedArgs &args, TeamPoints<Shape> &points, float *shared)
{
  Shape::load_on_teams ([&] (unsigned thread, unsigned, unsigned rank) {
    first_pass<Shape> (args, rank, points[thread].at);
  });
  reclaim_shared_memory<Shape> ();
  Shape::on_teams ([&] (unsigned thread, unsigned team, unsigned rank) {
    store_first_pass<Shape> (rank, points[thread].at, exchange_of<Shape> (shared, team));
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

/* Adds this round's levels to the totals. The last round leaves their average in `levels`. */
template <class Shape>
SPEC_DEVICE void
average_levels (const SpecFusedArgs &args, uint32_t frames, unsigned round, unsigned thread,
    Levels<Shape> &levels, Totals<Shape> &totals, float *shared)
{
  if (round < frames)
    totals.add (args.maximum, thread, shared, levels);
  if (round + 1 < args.rounds)
    return;
  const float factor = average_factor (args, frames);
  levels = totals.get (thread, shared);
  levels.change_each ([=] (float total, int) { return factor * total; });
}

/* A block works in rounds: through one set after another, or when averaging, through the frames of
 * its only set. */
template <class Shape>
SPEC_DEVICE void
run_fused_block (
    const SpecFusedArgs &args, const SpecFusedSegment &segment, uint32_t block, float *shared)
{
  const bool is_averaging = Shape::USE == SPEC_FOR_ANY ? args.span > 1 : Shape::KEEPS_TOTALS;
  const uint32_t begin = block * args.items_per_block;

  PerThread<Totals<Shape>, Shape::THREADS> totals;
  if (is_averaging)
    on_each_thread (
        Shape::THREADS, [&] (unsigned thread) { totals[thread].set (thread, shared, {}); });

  SPEC_NO_UNROLL
  for (unsigned round = 0; round < args.rounds; round++) {
    const uint32_t first_item = begin + (is_averaging ? 0 : round * Shape::TEAMS);
    if (first_item >= segment.items)
      break;
    TeamPoints<Shape> points;
    load_set<Shape> (args, segment, first_item, round, points, shared);
    run_early_passes<Shape> (args, points, shared);

    const bool fills_rows = !is_averaging || round + 1 == args.rounds;
    float *output = segment.output + (uint64_t) first_item * args.values;
    if (fills_rows)
      barrier ();
    Shape::on_teams ([&] (unsigned thread, unsigned team, unsigned rank) {
      const Complex *bins = points[thread].at;
      const Complex middle = last_pass<Shape> (args, rank, points[thread].at);
      float *row = row_of<Shape> (args, team, shared, output);
      Levels<Shape> levels;

      /* The commonest kinds of row have a branch each, in which the compiler can spread the stores
       * among the arithmetic. That saves up to 8%. */
      if (!Shape::KEEPS_TOTALS && args.rows == SPEC_ROWS_POWER) {
        levels.take_powers (args.bins, rank, bins, middle);
        store_levels<Shape> (args, rank, levels, row);
      } else if (Shape::USE == SPEC_FOR_ANY && args.rows == SPEC_ROWS_LOG_POWER) {
        levels.take_powers (args.bins, rank, bins, middle);
        levels.take_logs (args.log);
        store_levels<Shape> (args, rank, levels, row);
      } else if (Shape::USE == SPEC_FOR_ANY && args.rows == SPEC_ROWS_COMPLEX) {
        store_bins<Shape> (rank, bins, middle, reinterpret_cast<Complex *> (row));
      } else {
        levels.take_powers (args.bins, rank, bins, middle);
        if (args.bins.value == SPEC_BIN_MAGNITUDE)
          levels.change_each ([] (float power, int) { return fast_sqrt (power); });
        if (is_averaging)
          average_levels<Shape> (args, task_of (args, segment, first_item + team).frames.count,
              round, thread, levels, totals[thread], shared);
        if (!fills_rows)
          return;
        if (writes_whole_rows<Shape> (args) && args.log.enabled)
          levels.take_logs (args.log);
        store_levels<Shape> (args, rank, levels, row);
      }
    });
    if (fills_rows)
      write_rows<Shape> (args, smaller (Shape::TEAMS, segment.items - first_item), shared, output);
  }
  if constexpr (Shape::USE != SPEC_FOR_BANDS)
    wait_for_copies ();
}
