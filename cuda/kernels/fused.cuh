/* The fused kernel: samples in, finished values out, with the frame in registers between. A block
 * takes a set of neighbouring items at a time, one for each of its teams.
 *
 * Shared memory holds each team's exchange; when averaging, each team's frame count and totals
 * follow. */
#pragma once

#include "cuda/kernels/fused-finish.cuh"
#include "cuda/kernels/fused-load-iq.cuh"

struct Task {
  FrameRange frames;
  uint32_t channel;
};

/* Teams past the segment's end repeat its last item, which keeps every barrier uniform. */
SPEC_DEVICE Task
task_of (const SpecFusedArgs &args, const SpecFusedSegment &segment, uint32_t item)
{
  const Item split = split_item (smaller (item, segment.items - 1), args.source.channels);
  if (args.span == 1)
    return {{split.index, 1}, split.channel};
  return {frames_of_part (segment.parts, split.index), split.channel};
}

/* Transforms frame `step`, or the last, of each item of the set. Plain power goes to the output;
 * any other spectrum is left in shared memory. */
template <class Shape>
SPEC_DEVICE void
transform_set (const SpecFusedArgs &args, const SpecFusedSegment &segment,
    PerThread<RankTables<Shape>, Shape::THREADS> &tables, uint32_t first_item, unsigned step,
    bool is_direct, float *shared)
{
  PerThread<typename Shape::Points, Shape::THREADS> points;
  const auto region = [=] (unsigned team) { return shared + team * Shape::TEAM_FLOATS; };
  const auto buffered = [=] (unsigned team) { return region (team) + BUFFERED_OFFSET; };
  const auto exchange = [=] (unsigned team) { return reinterpret_cast<Complex *> (region (team)); };

  const auto frame_of = [&] (unsigned team) {
    const Task task = task_of (args, segment, first_item + team);
    return Item{task.frames.first + smaller (step, task.frames.count - 1), task.channel};
  };

  /* A signal has one component, or two for I/Q. */
  const auto buffer_frames = [&] (uint32_t components, uint32_t component) {
    Shape::team_phase ([&] (unsigned, unsigned team, unsigned rank) {
      const Item frame = frame_of (team);
      buffer_frame<Shape> (args.source,
          window_of (
              args.source, segment.samples, frame.index, frame.channel * components + component),
          rank, buffered (team));
    });
    if (is_conditioned (args.source))
      Shape::team_phase ([&] (unsigned, unsigned team, unsigned rank) {
        if (rank == 0)
          repeat_first_sample (args.source, buffered (team));
      });
  };

  if (is_direct) {
    Shape::loading_phase ([&] (unsigned thread, unsigned team, unsigned rank) {
      const Item frame = frame_of (team);
      if constexpr (Shape::IS_IQ)
        load_direct_iq<Shape> (args.source, segment.samples, frame.index, rank, points[thread].at);
      else
        load_direct<Shape> (
            args.source, segment, frame.index, frame.channel, rank, points[thread].at);
      if (args.prefetch_bytes && frame.index + Shape::TEAMS < segment.samples.end_inner_frame)
        prefetch_frame<Shape> (args, segment.samples, frame.index + Shape::TEAMS, rank);
    });
  } else if constexpr (Shape::IS_IQ) {
    buffer_frames (2, 0);
    Shape::team_phase ([&] (unsigned, unsigned team, unsigned rank) {
      park_buffered_i<Shape> (args.source, rank, buffered (team));
    });
    buffer_frames (2, 1);
    Shape::loading_phase ([&] (unsigned thread, unsigned team, unsigned rank) {
      load_buffered_iq<Shape> (args.source, rank, buffered (team), points[thread].at);
    });
  } else {
    buffer_frames (1, 0);
    Shape::loading_phase ([&] (unsigned thread, unsigned team, unsigned rank) {
      load_buffered<Shape> (args.source, rank, buffered (team), points[thread].at);
    });
  }
  Shape::team_phase ([&] (unsigned thread, unsigned team, unsigned rank) {
    first_pass<Shape> (args, tables[thread], rank, points[thread].at, exchange (team));
  });
  if constexpr (Shape::MIDDLE > 1)
    Shape::team_phase ([&] (unsigned thread, unsigned team, unsigned rank) {
      middle_pass<Shape> (args, tables[thread], rank, exchange (team));
    });
  Shape::loading_phase ([&] (unsigned thread, unsigned team, unsigned rank) {
    load_columns<Shape> (exchange (team), rank, points[thread].at);
  });
  Shape::team_phase ([&] (unsigned thread, unsigned team, unsigned rank) {
    const Complex middle = last_pass<Shape> (args, tables[thread], rank, points[thread].at);
    const uint32_t item = first_item + team;
    if (!args.is_plain_power)
      store_spectrum<Shape> (args.bins, team, rank, points[thread].at, middle, shared);
    else if (item < segment.items)
      store_power<Shape> (args.bins, rank, points[thread].at, middle,
          segment.output + (uint64_t) item * Shape::BINS);
  });
}

/* A block works in rounds: through one set after another, or when averaging, through the frames of
 * its only set. */
template <class Shape>
SPEC_DEVICE void
run_fused_block (
    const SpecFusedArgs &args, const SpecFusedSegment &segment, uint32_t block, float *shared)
{
  uint32_t *part_frames = reinterpret_cast<uint32_t *> (shared + Shape::TEAMS * Shape::TEAM_FLOATS);
  float *totals = reinterpret_cast<float *> (part_frames + Shape::TEAMS);
  const bool is_averaging = args.span > 1;
  const uint32_t begin = block * args.items_per_block;
  const auto items_from = [&] (uint32_t item) {
    return smaller (Shape::TEAMS, segment.items - item);
  };
  const auto output_of = [&] (uint32_t item) {
    return segment.output + (uint64_t) item * args.values;
  };

  PerThread<RankTables<Shape>, Shape::THREADS> tables;
  if constexpr (Shape::KEEPS_TWIDDLES)
    Shape::loading_phase (
        [&] (unsigned thread, unsigned, unsigned rank) { tables[thread].keep (args, rank); });

  if (is_averaging)
    phase<Shape::THREADS> ([&] (unsigned thread) {
      if (thread < Shape::TEAMS)
        part_frames[thread] = task_of (args, segment, begin + thread).frames.count;
    });

  SPEC_NO_UNROLL
  for (unsigned round = 0; round < args.rounds; round++) {
    const uint32_t first_item = begin + (is_averaging ? 0 : round * Shape::TEAMS);
    if (first_item >= segment.items)
      return;
    const bool is_direct = first_item - segment.first_direct_item < segment.direct_items;
    transform_set<Shape> (args, segment, tables, first_item, round, is_direct, shared);
    if (args.is_plain_power)
      continue;
    phase<Shape::THREADS> ([&] (unsigned thread) {
      if (is_averaging)
        add_frames<Shape> (args, thread, round, part_frames, shared, totals);
      else
        write_frames<Shape> (args, thread, items_from (first_item), shared, output_of (first_item));
    });
  }

  if (is_averaging)
    phase<Shape::THREADS> ([&] (unsigned thread) {
      write_totals<Shape> (
          args, thread, items_from (begin), part_frames, totals, output_of (begin));
    });
}
