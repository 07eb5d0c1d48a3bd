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
      SpecTrim trim;
      const SpecFrameRange row =
          spec_framing_find_row (framing, run, args.first_row + interval, &trim);
      const uint32_t first = count_before (row.first, args.first_frame, args.frames);
      args.groups[signal * args.tiling.columns + interval] = {
          first, count_before (row.end, args.first_frame, args.frames) - first};
      if (args.trims)
        args.trims[signal * args.tiling.columns + interval] =
            spec_trim_cut (trim, row, {args.first_frame, args.first_frame + args.frames});
    }
    if (interval > 0)
      return;

    const int64_t rows = spec_framing_count_rows (framing, run);
    if (args.counts)
      args.counts[signal] = is_valid ? rows : -1;
    if (args.extents)
      args.extents[signal] = {is_valid ? run.samples : -1, run.length, run.frames};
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

/* All ones are a NaN in both types. Whole quads are stored where the tail has them, and halves at
 * its two ends. */
SPEC_DEVICE void
fill_tails (const SpecTailArgs &args, uint32_t thread)
{
  for_tile (args.tiling, thread, [&] (uint32_t signal, uint32_t rank) {
    const uint32_t frames = args.ends[signal].output_frames, ranks = args.tiling.columns;
    const bool is_wrong = frames == SPEC_WRONG_LENGTH;
    const uint64_t bytes = (uint64_t) args.frames * args.frame_bytes;
    uint8_t *end = static_cast<uint8_t *> (args.output) + (signal + 1) * bytes;
    uint8_t *begin = end - bytes + (is_wrong ? 0 : (uint64_t) frames * args.frame_bytes);
    const uint32_t word = is_wrong ? UINT32_MAX : 0;
    const Complex pair = {bit_cast<float> (word), bit_cast<float> (word)};

    const uint64_t head = spec_lesser (-(uintptr_t) begin % sizeof (Quad), end - begin);
    const uint64_t quads = (end - begin - head) / sizeof (Quad);
    SPEC_UNROLL_BY (4)
    for (uint64_t i = rank; i < quads; i += ranks)
      reinterpret_cast<Quad *> (begin + head)[i] = {pair, pair};
    uint8_t *half = begin + 2 * rank + (2 * rank < head ? 0 : quads * sizeof (Quad));
    if (half < end)
      *reinterpret_cast<uint16_t *> (half) = word;
  });
}
