/* The passes of a fused FFT, each for one thread of a team. */
#pragma once

#include "cuda/kernels/butterflies.cuh"
#include "cuda/kernels/fused-tables.cuh"

template <class Shape>
SPEC_DEVICE void
first_pass (const SpecFusedArgs &args, const RankTables<Shape> &tables, unsigned rank,
    Complex *points, Complex *exchange)
{
  SPEC_UNROLL
  for (int i = 0; i < Shape::HELD; i += 2) {
    const Quad weights = tables.window.pair (args.window, rank, i / 2);
    points[i] = {points[i].re * weights.low.re, points[i].im * weights.low.im};
    points[i + 1] = {points[i + 1].re * weights.high.re, points[i + 1].im * weights.high.im};
  }
  SPEC_UNROLL
  for (int butterfly = 0; butterfly < Shape::HELD / Shape::FIRST; butterfly++) {
    Complex *x = points + butterfly * Shape::FIRST;
    fft<Shape::FIRST> (x);
    SPEC_UNROLL
    for (int k = 0; k < Shape::FIRST; k++)
      exchange[k * Shape::ROW + butterfly * Shape::TEAM + rank] = x[k];
  }
}

/* A thread stays in one row, so all its butterflies share their twiddles. */
template <class Shape>
SPEC_DEVICE void
middle_pass (
    const SpecFusedArgs &args, const RankTables<Shape> &tables, unsigned rank, Complex *exchange)
{
  constexpr int BUTTERFLIES = Shape::HELD / Shape::MIDDLE;
  const unsigned row = rank % Shape::FIRST;
  Quad *places =
      reinterpret_cast<Quad *> (exchange + row * Shape::ROW + rank / Shape::FIRST * BUTTERFLIES);
  Complex twiddles[Shape::MIDDLE];
  tables.middle.read (args.middle_twiddles, row, twiddles);

  SPEC_UNROLL
  for (int pair = 0; pair < BUTTERFLIES / 2; pair++) {
    Complex low[Shape::MIDDLE], high[Shape::MIDDLE];
    SPEC_UNROLL
    for (int j = 0; j < Shape::MIDDLE; j++) {
      const Quad both = places[pair + j * Shape::LAST / 2];
      low[j] = j ? both.low * twiddles[j] : both.low;
      high[j] = j ? both.high * twiddles[j] : both.high;
    }
    fft<Shape::MIDDLE> (low);
    fft<Shape::MIDDLE> (high);
    SPEC_UNROLL
    for (int j = 0; j < Shape::MIDDLE; j++)
      places[pair + j * Shape::LAST / 2] = {low[j], high[j]};
  }
}

template <class Shape>
SPEC_DEVICE void
load_column (const Complex *exchange, unsigned column, Complex *points)
{
  const Quad *pairs = reinterpret_cast<const Quad *> (
      exchange + column % Shape::FIRST * Shape::ROW + column / Shape::FIRST * Shape::LAST);
  SPEC_UNROLL
  for (int j = 0; j < Shape::LAST; j += 2) {
    const Quad pair = pairs[j / 2];
    points[j] = pair.low;
    points[j + 1] = pair.high;
  }
}

/* A thread takes a column and its mirror image, which hold the pairs that split_real () needs, so
 * no further exchange follows. Rank 0 takes the two columns that are their own mirrors. */
template <class Shape>
SPEC_DEVICE void
load_columns (const Complex *exchange, unsigned rank, Complex *points)
{
  load_column<Shape> (exchange, rank, points);
  load_column<Shape> (exchange, rank ? Shape::COLUMNS - rank : Shape::TEAM, points + Shape::LAST);
}

/* Leaves bin rank + q x COLUMNS in register q, and POINTS minus that bin in register LAST + q. From
 * q = LAST / 2 on, rank 0 holds what a thread numbered TEAM would. It also returns the one bin that
 * has no pair, POINTS / 2. I/Q needs no split, so there the bins are the transform's points. */
template <class Shape>
SPEC_DEVICE Complex
last_pass (
    const SpecFusedArgs &args, const RankTables<Shape> &tables, unsigned rank, Complex *points)
{
  constexpr int R = Shape::LAST;
  Complex column[R], mirror[R], twiddles[R];
  tables.last.read (args.last_twiddles, rank, twiddles);

  /* The mirror column's twiddles are the conjugates, but for a factor that only rotates its
   * outputs by one place. So mirror[-q] pairs with column[q]. */
  SPEC_UNROLL
  for (int j = 0; j < R; j++) {
    column[j] = j && rank ? points[j] * twiddles[j] : points[j];
    mirror[j] = j ? points[R + j] * conjugate (twiddles[j]) : points[R];
  }
  fft<R> (column);
  fft<R> (mirror);

  if constexpr (!Shape::IS_IQ)
    tables.split.read (args.split_twiddles, rank, twiddles);
  SPEC_UNROLL
  for (int q = 0; q < R; q++) {
    points[q] = rank == 0 && q >= R / 2 ? mirror[(q + 1) % R] : column[q];
    points[R + q] = rank == 0 && q < R / 2 ? column[(R - q) % R] : mirror[(R - q) % R];
    if constexpr (!Shape::IS_IQ)
      split_real (points[q], points[R + q], twiddles[q]);
  }
  return Shape::IS_IQ ? column[R / 2] : Complex{2 * column[R / 2].re, -2 * column[R / 2].im};
}
