/* A lane's share of the window and the twiddles. Tables hold a lane's values two to a quad, with
 * the lanes side by side (cuda/tables.c). */
#pragma once

#include "cuda/kernels/fused-shape.cuh"

/* `Count` values, which are either kept in registers or read again for each frame. */
template <int Count, int Lanes, bool IsKept>
struct LaneTable {
  Quad kept[IsKept ? Count / 2 : 1];

  SPEC_DEVICE void keep (const float *table, unsigned lane)
  {
    SPEC_UNROLL
    for (int i = 0; i < (IsKept ? Count / 2 : 0); i++)
      kept[i] = load_table (table + 4 * lane, i * Lanes);
  }

  /* Values 2 i and 2 i + 1. */
  SPEC_DEVICE Quad pair (const float *table, unsigned lane, int i) const
  {
    return IsKept ? kept[i] : load_table (table + 4 * lane, i * Lanes);
  }

  SPEC_DEVICE void read (const float *table, unsigned lane, Complex *values) const
  {
    SPEC_UNROLL
    for (int i = 0; i < Count / 2; i++) {
      const Quad both = pair (table, lane, i);
      values[2 * i] = both.low;
      values[2 * i + 1] = both.high;
    }
  }
};

template <class Shape>
struct LaneTables {
  LaneTable<Shape::HELD, Shape::TEAM, false> window;
  LaneTable<Shape::MIDDLE, Shape::FIRST, false> middle;
  LaneTable<Shape::LAST, Shape::TEAM, Shape::KEEPS_TWIDDLES> last, split;

  SPEC_DEVICE void keep (const SpecFusedArgs &args, unsigned lane)
  {
    last.keep (args.last_twiddles, lane);
    split.keep (args.split_twiddles, lane);
  }
};
