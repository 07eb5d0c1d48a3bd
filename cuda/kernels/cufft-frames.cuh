/* The kernels before and after cuFFT. A row of their tiling is an item, and a column a point. */
#pragma once

#include "cuda/kernels/frames.cuh"
#include "cuda/kernels/tiles.cuh"

/* Calls `work (item, portion, points)`, where the last are the item's in the scratch. */
template <class Work>
SPEC_DEVICE void
with_tile (const SpecTransformArgs &args, uint32_t thread, Work work)
{
  const Tile tile = tile_of (args.tiling, thread);
  const uint32_t end = smaller (args.tiling.columns, tile.first + args.tiling.depth * tile.step);
  if (tile.row < args.tiling.rows)
    work (tile.row, portion_below (end, tile.first, tile.step),
        reinterpret_cast<Complex *> (args.scratch) + (uint64_t) tile.row * args.points);
}

SPEC_DEVICE void
gather_frames (const SpecTransformArgs &args, uint32_t thread)
{
  with_tile (args, thread, [&] (uint32_t item, Portion portion, Complex *points) SPEC_INLINED {
    read_points<SPEC_TILE_DEPTH> (
        args, item, portion, [&] (uint32_t nth, Complex value) { points[portion[nth]] = value; });
  });
}

SPEC_DEVICE void
take_spectrum (const SpecTransformArgs &args, uint32_t thread)
{
  with_tile (args, thread, [&] (uint32_t item, Portion portion, Complex *points) SPEC_INLINED {
    take_bins<4> (
        args, item, portion, [&] (uint32_t nth) { return load_point (points, portion[nth]); },
        [&] (uint32_t nth) {
          return load_point (points, portion[nth] ? args.points - portion[nth] : 0);
        });
  });
}
