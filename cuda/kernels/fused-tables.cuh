/* A thread's share of the twiddles. Tables hold a thread's values two to a quad, with the threads
 * side by side (cuda/tables.c). */
#pragma once

#include "cuda/kernels/butterflies.cuh"
#include "cuda/kernels/fused-shape.cuh"

template <int Count, int Ranks>
SPEC_DEVICE void
read_rank_table (const float *table, unsigned rank, Complex *values)
{
  SPEC_UNROLL
  for (int i = 0; i < Count; i += 2) {
    const Quad both = load_table (table + 4 * rank, i / 2 * Ranks);
    values[i] = both.low;
    if (i + 1 < Count)
      values[i + 1] = both.high;
  }
}

/* Those of the last pass, and those of the split that follows it. */
template <class Shape>
struct LastTwiddles {
  static constexpr int R = Shape::LAST;
  static constexpr bool ARE_KEPT = Shape::TWIDDLES == SPEC_TWIDDLES_KEPT;
  Complex kept_last[ARE_KEPT ? R : 1], kept_split[ARE_KEPT ? R : 1];

  SPEC_DEVICE void keep (const SpecFusedArgs &args, unsigned rank)
  {
    read_rank_table<R, Shape::TEAM> (args.last_twiddles, rank, kept_last);
    read_rank_table<R, Shape::TEAM> (args.split_twiddles, rank, kept_split);
  }

  static SPEC_DEVICE void copy (const Complex *kept, Complex *twiddles)
  {
    SPEC_UNROLL
    for (int j = 0; j < R; j++)
      twiddles[j] = kept[j];
  }

  SPEC_DEVICE void get_last (const SpecFusedArgs &args, unsigned rank, Complex *twiddles) const
  {
    if constexpr (ARE_KEPT)
      copy (kept_last, twiddles);
    else if constexpr (Shape::TWIDDLES == SPEC_TWIDDLES_READ)
      read_rank_table<R, Shape::TEAM> (args.last_twiddles, rank, twiddles);
    else
      derive_twiddles<R> (args.last_twiddles + 4 * rank, Shape::TEAM, twiddles);
  }

  SPEC_DEVICE void get_split (const SpecFusedArgs &args, unsigned rank, Complex *twiddles) const
  {
    if constexpr (ARE_KEPT) {
      copy (kept_split, twiddles);
    } else if constexpr (Shape::TWIDDLES == SPEC_TWIDDLES_READ) {
      read_rank_table<R, Shape::TEAM> (args.split_twiddles, rank, twiddles);
    } else {
      /* The table holds those of registers 0 and UPPER, and constant turns give the others. */
      constexpr Roots<R, 2 * R> turns;
      const Quad firsts = load_table (args.split_twiddles, rank);
      SPEC_UNROLL
      for (int q = 0; q < R; q++) {
        const Complex first = q < Shape::UPPER ? firsts.low : firsts.high;
        twiddles[q] = q % Shape::UPPER ? first * turns[q % Shape::UPPER] : first;
      }
    }
  }
};
