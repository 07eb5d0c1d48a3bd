/* The kernels for signals and intervals of different lengths. The first runs before all others, and
 * tells them where each ends. The second runs last, and fills the output behind the ends. */
#pragma once

#include "cuda/kernels/tiles.cuh"

SPEC_DEVICE void
measure_signals (const SpecMeasureArgs &args, uint32_t thread)
{
  const SpecFraming *framing = &args.framing;
  for_tile (args.tiling, thread, [&] (uint32_t signal, uint32_t interval) {
    const int64_t given = args.lengths ? args.lengths[signal] : args.listed[signal];
    const bool is_valid = given >= 0 && given <= args.padded_samples;
    const int64_t samples = is_valid ? given : 0;
    const SpecExtent run = spec_framing_measure (framing, samples);
    if (args.groups) {
      const SpecFrameRange row = spec_framing_row_frames (framing, run, args.first_row + interval);
      const uint32_t first = count_before (row.first, args.first_frame, args.frames);
      args.groups[signal * args.tiling.columns + interval] = {
          first, count_before (row.end, args.first_frame, args.frames) - first};
    }
    if (interval > 0)
      return;

    const int64_t rows = spec_framing_count_rows (framing, run);
    if (args.counts)
      args.counts[signal] = is_valid ? rows : -1;
    if (!args.ends)
      return;
    const uint32_t frames = count_before (run.frames, args.first_frame, args.frames);
    args.ends[signal] = {run.samples, run.length,
        count_before (samples, args.first_sample, args.sample_count), frames,
        count_before (
            spec_framing_count_frames_within (framing, run.samples), args.first_frame, frames),
        is_valid ? count_before (rows, args.first_row, args.rows) : SPEC_WRONG_LENGTH};
  });
}

/* All ones are a NaN in both types. */
template <class Value>
SPEC_DEVICE void
fill_tail (const SpecTailArgs &args, uint32_t signal, uint32_t rank)
{
  const uint32_t frames = args.ends[signal].output_frames;
  const bool is_wrong = frames == SPEC_WRONG_LENGTH;
  const uint64_t end = (uint64_t) args.frames * args.frame_values;
  Value *output = static_cast<Value *> (args.output) + signal * end;
  SPEC_UNROLL_BY (4)
  for (uint64_t i = (is_wrong ? 0 : (uint64_t) frames * args.frame_values) + rank; i < end;
       i += args.tiling.columns)
    output[i] = is_wrong ? (Value) UINT32_MAX : 0;
}

SPEC_DEVICE void
fill_tails (const SpecTailArgs &args, uint32_t thread)
{
  for_tile (args.tiling, thread, [&] (uint32_t signal, uint32_t rank) {
    if (args.halves)
      fill_tail<uint16_t> (args, signal, rank);
    else
      fill_tail<uint32_t> (args, signal, rank);
  });
}
