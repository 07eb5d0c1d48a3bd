/* The passes of a compiled shape, each for one thread of a team. */
#pragma once

#include "cuda/kernels/fused-tables.cuh"

template <class Shape>
SPEC_DEVICE void
first_pass (const SpecFusedArgs &args, unsigned rank, Complex *points, Complex *exchange)
{
  apply_window<Shape::LOADED> (args.window + 4 * rank, Shape::TEAM, points);
  SPEC_UNROLL
  for (int round = 0; round < Shape::ROUNDS; round++) {
    Complex *x = points + round * Shape::FIRST;
    fft<Shape::FIRST> (x);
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
  Complex twiddles[Shape::MIDDLE];
  read_rank_table<Shape::MIDDLE, Shape::FIRST> (args.middle_twiddles, row, twiddles);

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
        x[i][j] = j ? unit.at[i] * twiddles[j] : unit.at[i];
    }
    SPEC_UNROLL
    for (int i = 0; i < Unit::COUNT; i++)
      fft<Shape::MIDDLE> (x[i]);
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

/* Leaves bin rank + q x COLUMNS in register q, and POINTS minus that bin in register LAST + q. From
 * q = UPPER on, rank 0 holds what a thread numbered TEAM would. That leaves out bin POINTS / 2,
 * which has no pair, and is returned. I/Q needs no split, so there the bins are the transform's
 * points. */
template <class Shape>
SPEC_DEVICE Complex
last_pass (
    const SpecFusedArgs &args, const LastTwiddles<Shape> &tables, unsigned rank, Complex *points)
{
  constexpr int R = Shape::LAST, UPPER = Shape::UPPER;
  const bool has_own_mirrors = UPPER < R && rank == 0;
  Complex column[R], mirror[R], twiddles[R];
  tables.get_last (args, rank, twiddles);

  /* The mirror column's twiddles are the conjugates, but for a factor that only rotates its
   * outputs by one place. So mirror[-q] pairs with column[q]. */
  SPEC_UNROLL
  for (int j = 0; j < R; j++) {
    column[j] = j && !has_own_mirrors ? points[j] * twiddles[j] : points[j];
    mirror[j] = j ? points[R + j] * conjugate (twiddles[j]) : points[R];
  }
  fft<R> (column);
  fft<R> (mirror);

  if constexpr (!Shape::IS_IQ)
    tables.get_split (args, rank, twiddles);
  SPEC_UNROLL
  for (int q = 0; q < R; q++) {
    points[q] = has_own_mirrors && q >= UPPER ? mirror[(q + 1) % R] : column[q];
    points[R + q] = has_own_mirrors && q < UPPER ? column[(R - q) % R] : mirror[(R - q) % R];
    if constexpr (!Shape::IS_IQ)
      split_real (points[q], points[R + q], twiddles[q]);
  }
  const Complex middle = R % 2 ? mirror[(R + 1) / 2] : column[R / 2];
  return Shape::IS_IQ ? middle : Complex{2 * middle.re, -2 * middle.im};
}
