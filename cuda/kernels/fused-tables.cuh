/* A thread's share of the window and the twiddles. Tables hold a thread's values two to a quad,
 * with the threads side by side (cuda/tables.c). */
#pragma once

#include "cuda/kernels/fused-shape.cuh"

/* `Count` values, which are either kept in registers or read again for each frame. */
template <int Count, int Ranks, bool IsKept>
struct RankTable {
  Quad kept[IsKept ? Count / 2 : 1];

  SPEC_DEVICE void keep (const float *table, unsigned rank)
  {
    SPEC_UNROLL
    for (int i = 0; i < (IsKept ? Count / 2 : 0); i++)
      kept[i] = load_table (table + 4 * rank, i * Ranks);
  }

  /* Values 2 i and 2 i + 1. */
  SPEC_DEVICE Quad pair (const float *table, unsigned rank, int i) const
  {
    return IsKept ? kept[i] : load_table (table + 4 * rank, i * Ranks);
  }

  SPEC_DEVICE void read (const float *table, unsigned rank, Complex *values) const
  {
    SPEC_UNROLL
    for (int i = 0; i < Count / 2; i++) {
      const Quad both = pair (table, rank, i);
      values[2 * i] = both.low;
      values[2 * i + 1] = both.high;
    }
  }
};

template <class Shape>
struct RankTables {
  RankTable<Shape::HELD, Shape::TEAM, false> window;
  RankTable<Shape::MIDDLE, Shape::FIRST, false> middle;
  RankTable<Shape::LAST, Shape::TEAM, Shape::KEEPS_TWIDDLES> last, split;

  SPEC_DEVICE void keep (const SpecFusedArgs &args, unsigned rank)
  {
    last.keep (args.last_twiddles, rank);
    split.keep (args.split_twiddles, rank);
  }
};
