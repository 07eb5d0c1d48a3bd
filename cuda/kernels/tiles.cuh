/* How the threads of a stage kernel share out rows and columns. Such a kernel is a function of the
 * thread's number in the grid, and no thread waits for another. */
#pragma once

#include "cuda/kernels/values.cuh"

/* A thread's columns are first, first + step, ... */
struct Tile {
  uint32_t row, first, step;
};

SPEC_DEVICE Tile
tile_of (const SpecTiling &tiling, uint32_t thread)
{
  const uint32_t ranks = 1U << tiling.rank_bits;
  const Item tile = split_item (thread >> tiling.rank_bits, tiling.tiles);
  return {tile.index, tile.channel * ranks * tiling.depth + (thread & (ranks - 1)), ranks};
}

/* Calls `work (row, column)` for each of the thread's columns. */
template <class Work>
SPEC_DEVICE void
for_tile (const SpecTiling &tiling, uint32_t thread, Work work)
{
  const Tile tile = tile_of (tiling, thread);
  if (tile.row >= tiling.rows)
    return;
  const uint32_t end = smaller (tiling.columns, tile.first + tiling.depth * tile.step);
  SPEC_NO_UNROLL
  for (uint32_t column = tile.first; column < end; column += tile.step)
    work (tile.row, column);
}

/* Stores `value (row, column)` for each of the thread's columns. If a log is the next stage, this
 * takes it too. */
template <class Value>
SPEC_DEVICE void
fill_tile (const SpecRowArgs &args, uint32_t thread, Value value)
{
  for_tile (args.tiling, thread, [&] (uint32_t row, uint32_t column) {
    args.output[(uint64_t) row * args.tiling.columns + column] =
        log_if_enabled (args.log, value (row, column));
  });
}

SPEC_DEVICE const float *
input_row (const SpecRowArgs &args, uint32_t row)
{
  return args.input + (uint64_t) row * args.input_width;
}
