/* Adds frames to the averages of live rows, as engine/backend/tally.h describes. */
#pragma once

#include "cuda/kernels/splice.cuh"

/* Frames are added one by one in float64, so the chunks' lengths do not change a sum. */
SPEC_DEVICE void
tally_rows (const SpecTallyArgs &args, uint32_t thread)
{
  const SpecTallyRows &rows = args.rows;
  for_tile (args.tiling, thread, [&] (uint32_t number, uint32_t column) {
    const uint32_t listed = args.first_row + number;
    const uint32_t index = find_entry (args.tallies, args.count, listed);
    const SpecTally &tally = args.tallies[index];
    const uint32_t row = listed - (index > 0 ? args.tallies[index - 1].end_row : args.first_row);
    const uint64_t own = (uint64_t) (tally.first_row + row) * rows.values + column;
    const float *fresh =
        rows.frames + (uint64_t) (tally.first_frame + row * tally.stride) * rows.values + column;

    double total = !tally.starts ? rows.totals[own] : rows.takes_maximum ? -INFINITY : 0;
    const int32_t first = -(int32_t) tally.takes_last, end = (int32_t) tally.frames;
    SPEC_UNROLL_BY (4)
    for (int32_t i = first; i < end; i++) {
      const float value = *(i < 0 ? rows.last_frames + own : fresh + (uint64_t) i * rows.values);
      const double weight =
          spec_trim_weigh (spec_trim_cut (tally.trim, {first, end}, {i, i + 1}), 1);
      total = rows.takes_maximum ? maximum_of ((float) total, value) : total + value * weight;
    }
    if (rows.means) {
      rows.means[(uint64_t) listed * rows.values + column] =
          (float) (rows.takes_maximum ? total : total / tally.weight);
    } else {
      rows.totals[own] = total;
      rows.last_frames[own] = fresh[(uint64_t) end * rows.values];
    }
  });
}
