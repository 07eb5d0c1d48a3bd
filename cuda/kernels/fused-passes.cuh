/* The passes of a compiled shape, each for one thread of a team. */
#pragma once

#include "cuda/kernels/fused-shape.cuh"
#include "cuda/kernels/twiddles.cuh"

template <class Shape>
SPEC_DEVICE void
first_pass (const SpecFusedArgs &args, unsigned rank, Complex *points)
{
  apply_window<Shape::LOADED> (args.window + 4 * rank, Shape::TEAM, points);
  SPEC_UNROLL
  for (int round = 0; round < Shape::ROUNDS; round++)
    fft<Shape::FIRST> (points + round * Shape::FIRST);
}

template <class Shape>
SPEC_DEVICE void
store_first_pass (unsigned rank, const Complex *points, Complex *exchange)
{
  SPEC_UNROLL
  for (int round = 0; round < Shape::ROUNDS; round++) {
    const Complex *x = points + round * Shape::FIRST;
    SPEC_UNROLL
    for (int k = 0; k < Shape::FIRST; k++)
      if (Shape::owns_butterfly (rank, round))
        exchange[k * Shape::PITCH + Shape::first_butterfly (round) + rank] = x[k];
  }
}

/* The neighbouring points that one access to the exchange moves: two, where they are aligned. */
template <class Shape>
struct alignas (Shape::LAST % 2 ? 8 : 16) Neighbours {
  static constexpr int COUNT = Shape::LAST % 2 ? 1 : 2;
  Complex at[COUNT];
};

/* A thread stays in one row, so all its butterflies share their twiddles. */
template <class Shape>
SPEC_DEVICE void
middle_pass (const SpecFusedArgs &args, unsigned rank, Complex *exchange)
{
  using Unit = Neighbours<Shape>;
  constexpr int UNITS = Shape::LAST / Unit::COUNT, SHARERS = Shape::TEAM / Shape::FIRST;
  constexpr int TURNS = (UNITS + SHARERS - 1) / SHARERS;
  const unsigned row = rank % Shape::FIRST, first_unit = rank / Shape::FIRST * TURNS;
  Unit *places = reinterpret_cast<Unit *> (exchange + row * Shape::PITCH) + first_unit;
  const auto twiddles =
      derive_twiddles<Shape::MIDDLE> (args.middle_twiddles + 4 * row, Shape::FIRST);

  SPEC_UNROLL
  for (int turn = 0; turn < TURNS; turn++) {
    if ((Shape::TEAM - 1) / Shape::FIRST * TURNS + turn >= UNITS && first_unit + turn >= UNITS)
      break;
    Complex x[Unit::COUNT][Shape::MIDDLE];
    SPEC_UNROLL
    for (int j = 0; j < Shape::MIDDLE; j++) {
      const Unit unit = places[turn + j * UNITS];
      SPEC_UNROLL
      for (int i = 0; i < Unit::COUNT; i++)
        x[i][j] = unit.at[i];
    }
    SPEC_UNROLL
    for (int i = 0; i < Unit::COUNT; i++)
      twiddled_fft<Shape::MIDDLE> (x[i], twiddles);
    SPEC_UNROLL
    for (int j = 0; j < Shape::MIDDLE; j++) {
      Unit unit;
      SPEC_UNROLL
      for (int i = 0; i < Unit::COUNT; i++)
        unit.at[i] = x[i][j];
      places[turn + j * UNITS] = unit;
    }
  }
}

template <class Shape>
SPEC_DEVICE void
load_column (const Complex *exchange, unsigned column, Complex *points)
{
  using Unit = Neighbours<Shape>;
  const Unit *units = reinterpret_cast<const Unit *> (
      exchange + column % Shape::FIRST * Shape::PITCH + column / Shape::FIRST * Shape::LAST);
  SPEC_UNROLL
  for (int j = 0; j < Shape::LAST / Unit::COUNT; j++) {
    const Unit unit = units[j];
    SPEC_UNROLL
    for (int i = 0; i < Unit::COUNT; i++)
      points[j * Unit::COUNT + i] = unit.at[i];
  }
}

/* A thread takes a column and its mirror image, which hold the pairs that split_real () needs, so
 * no further exchange follows. Rank 0 takes the two columns that are their own mirrors, or twice
 * the only one. */
template <class Shape>
SPEC_DEVICE void
load_columns (const Complex *exchange, unsigned rank, Complex *points)
{
  constexpr unsigned OWN_MIRROR = Shape::COLUMNS % 2 ? 0 : Shape::TEAM;
  load_column<Shape> (exchange, rank, points);
  load_column<Shape> (exchange, rank ? Shape::COLUMNS - rank : OWN_MIRROR, points + Shape::LAST);
}

/* The factors that split_real () takes for a thread's pairs of bins. Tables hold a thread's values
 * two to a quad, with the threads side by side (cuda/tables.c). */
template <class Shape>
SPEC_DEVICE void
get_split_twiddles (const SpecFusedArgs &args, unsigned rank, Complex *twiddles)
{
  constexpr int R = Shape::LAST;
  const float *table = args.split_twiddles + 4 * rank;
  if constexpr (Shape::TWIDDLES == SPEC_TWIDDLES_READ) {
    SPEC_UNROLL
    for (int q = 0; q < R; q += 2) {
      const Quad both = load_table (table, q / 2 * Shape::TEAM);
      twiddles[q] = both.low;
      if (q + 1 < R)
        twiddles[q + 1] = both.high;
    }
  } else {
    /* The table holds those of registers 0 and UPPER, and constant turns give the others. */
    constexpr Roots<R, 2 * R> turns;
    const Quad firsts = load_table (table, 0);
    SPEC_UNROLL
    for (int q = 0; q < R; q++) {
      const Complex first = q < Shape::UPPER ? firsts.low : firsts.high;
      twiddles[q] = q % Shape::UPPER ? first * turns[q % Shape::UPPER] : first;
    }
  }
}

/* Leaves bin rank + q x COLUMNS in register q, and POINTS minus that bin in register LAST + q. From
 * q = UPPER on, rank 0 holds what a thread numbered TEAM would. That leaves out bin POINTS / 2,
 * which has no pair, and is returned. I/Q needs no split, so there the bins are the transform's
 * points. */
template <class Shape>
SPEC_DEVICE Complex
last_pass (const SpecFusedArgs &args, unsigned rank, Complex *points)
{
  constexpr int R = Shape::LAST, UPPER = Shape::UPPER;
  const bool has_own_mirrors = UPPER < R && rank == 0;
  Complex column[R], mirror[R], twiddles[R];
  const Twiddles<R> last_twiddles = derive_twiddles<R> (args.last_twiddles + 4 * rank, Shape::TEAM);
  SPEC_UNROLL
  for (int j = 0; j < R; j++) {
    column[j] = points[j];
    mirror[j] = points[R + j];
  }
  twiddled_fft<R> (column, last_twiddles, !has_own_mirrors);
  mirrored_fft<R> (mirror, last_twiddles);

  if constexpr (!Shape::IS_IQ)
    get_split_twiddles<Shape> (args, rank, twiddles);
  SPEC_UNROLL
  for (int q = 0; q < R; q++) {
    points[q] = has_own_mirrors && q >= UPPER ? mirror[R - 1 - q] : column[q];
    points[R + q] = has_own_mirrors && q < UPPER ? column[(R - q) % R] : mirror[q];
    if constexpr (!Shape::IS_IQ)
      split_real (points[q], points[R + q], twiddles[q]);
  }
  const Complex middle = R % 2 ? mirror[R / 2] : column[R / 2];
  return Shape::IS_IQ ? middle : Complex{2 * middle.re, -2 * middle.im};
}
