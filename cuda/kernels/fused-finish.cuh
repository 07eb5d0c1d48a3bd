/* From the bins in a compiled shape's registers to the output. All but plain power passes through
 * rows in shared memory, where the whole block crops it, applies a filterbank and takes the log. */
#pragma once

#include "cuda/kernels/fused-rows.cuh"
#include "cuda/kernels/fused-shape.cuh"

/* The powers or magnitudes of a thread's bins, in the order of last_pass (). The middle one comes
 * last, behind whole quads of the others. */
template <class Shape>
struct Levels {
  static constexpr int MIDDLE = SPEC_TOTAL_FLOATS (Shape::LAST) - 1;
  float at[MIDDLE + 1];

  SPEC_DEVICE void take_powers (
      const SpecBins &bins, unsigned rank, const Complex *points, Complex middle)
  {
    SPEC_UNROLL
    for (int i = 0; i < 2 * Shape::LAST; i++)
      at[i] = power_of (bins, points[i], i % Shape::LAST == 0 && rank == 0);
    at[MIDDLE] = power_of (bins, middle, false);
  }

  template <class Change>
  SPEC_DEVICE void change_each (Change change)
  {
    SPEC_UNROLL
    for (int i = 0; i < 2 * Shape::LAST; i++)
      at[i] = change (at[i], i);
    at[MIDDLE] = change (at[MIDDLE], MIDDLE);
  }
};

/* The halves of an I/Q spectrum change places, so that its frequencies rise. */
template <class Shape, class Bin>
SPEC_DEVICE void
store_bins (unsigned rank, const Bin *bins, Bin middle, Bin *row)
{
  const unsigned upper_rank = rank ? rank : Shape::TEAM;
  SPEC_UNROLL
  for (int q = 0; q < Shape::LAST; q++) {
    const int column = (int) (q < Shape::UPPER ? rank : upper_rank);
    const int shift = !Shape::IS_IQ ? 0 : q < Shape::UPPER ? Shape::POINTS / 2 : -Shape::POINTS / 2;
    /* With an odd number of columns, rank 0 holds each of its bins twice. */
    if (Shape::UPPER == Shape::LAST && 2 * q > Shape::LAST && rank == 0)
      continue;
    (row + column)[q * Shape::COLUMNS + shift] = bins[q];
    (row + (Shape::POINTS - column))[-q * Shape::COLUMNS - shift] = bins[Shape::LAST + q];
  }
  if (Shape::UPPER < Shape::LAST && rank == 0)
    row[Shape::IS_IQ ? 0 : Shape::POINTS / 2] = middle;
}

template <class Shape>
SPEC_DEVICE void
store_levels (unsigned rank, const Levels<Shape> &levels, float *row)
{
  store_bins<Shape> (rank, levels.at, levels.at[Levels<Shape>::MIDDLE], row);
}

template <class Shape>
SPEC_DEVICE void
store_row (unsigned team, unsigned rank, const Levels<Shape> &levels, float *shared)
{
  float *row = shared + team * Shape::ROW_FLOATS;
  store_levels<Shape> (rank, levels, row);
  /* A filter reads the last bin's whole quad, where another frame's NaN might be left. */
  SPEC_UNROLL
  for (int i = Shape::BINS; i % 4; i++)
    if (rank == 0)
      row[i] = 0;
}

/* A thread's running totals for an average. They lie behind the exchanges, with the threads side by
 * side, unless the shape keeps them in registers. */
template <class Shape>
struct Totals {
  static constexpr int MIDDLE = Levels<Shape>::MIDDLE;
  Levels<Shape> kept;

  /* Where a thread's totals from number `i` on lie. */
  template <class Value>
  static SPEC_DEVICE Value &place (int i, unsigned thread, float *shared)
  {
    return reinterpret_cast<Value *> (
        shared + Shape::TEAMS * Shape::TEAM_FLOATS + i * Shape::THREADS)[thread];
  }

  SPEC_DEVICE Levels<Shape> get (unsigned thread, float *shared) const
  {
    Levels<Shape> totals;
    if constexpr (Shape::KEEPS_TOTALS) {
      totals = kept;
    } else {
      SPEC_UNROLL
      for (int i = 0; i < MIDDLE; i += 4) {
        const Quad quad = place<Quad> (i, thread, shared);
        float *to = totals.at + i;
        to[0] = quad.low.re, to[1] = quad.low.im, to[2] = quad.high.re, to[3] = quad.high.im;
      }
      totals.at[MIDDLE] = place<float> (MIDDLE, thread, shared);
    }
    return totals;
  }

  SPEC_DEVICE void set (unsigned thread, float *shared, const Levels<Shape> &totals)
  {
    if constexpr (Shape::KEEPS_TOTALS) {
      kept = totals;
    } else {
      SPEC_UNROLL
      for (int i = 0; i < MIDDLE; i += 4) {
        const float *from = totals.at + i;
        place<Quad> (i, thread, shared) = {{from[0], from[1]}, {from[2], from[3]}};
      }
      place<float> (MIDDLE, thread, shared) = totals.at[MIDDLE];
    }
  }

  SPEC_DEVICE void add (bool maximum, unsigned thread, float *shared, const Levels<Shape> &levels)
  {
    Levels<Shape> totals = get (thread, shared);
    if (maximum)
      totals.change_each ([&] (float total, int i) { return larger_bin (total, levels.at[i]); });
    else
      totals.change_each ([&] (float total, int i) { return total + levels.at[i]; });
    set (thread, shared, totals);
  }
};

/* Every bin's power or magnitude: the commonest case, where only the ends need conditions. */
template <class Shape>
SPEC_DEVICE void
copy_whole_row (const SpecLogArgs &log, unsigned thread, const float *row, float *output)
{
  constexpr int DEPTH = (Shape::BINS + 30) / Shape::THREADS + 1;
  const int first = first_aligned_index (thread, output);
  const auto exists = [=] (int i) {
    const bool is_inner = i > 0 && (i + 1) * Shape::THREADS <= Shape::BINS;
    return is_inner || (unsigned) (first + i * Shape::THREADS) < Shape::BINS;
  };
  float values[DEPTH];
  SPEC_UNROLL
  for (int i = 0; i < DEPTH; i++)
    values[i] = exists (i) ? row[first + i * Shape::THREADS] : 0;
  if (log.enabled) {
    SPEC_UNROLL
    for (int i = 0; i < DEPTH; i++)
      values[i] = log_of (log, values[i]);
  }
  float *to = output + first;
  SPEC_UNROLL
  for (int i = 0; i < DEPTH; i++)
    if (exists (i))
      to[i * Shape::THREADS] = values[i];
}

/* Each thread loads its next piece while it works on one, and the first while the block meets. */
template <class Shape>
SPEC_DEVICE void
write_bands (const SpecFusedArgs &args, const Rows &rows)
{
  const SpecFilterbankArgs &filterbank = args.filterbank;
  PerThread<Piece, Shape::THREADS> next;
  const auto work_through = [&] (unsigned first, unsigned count, auto work) {
    on_each_thread (Shape::THREADS,
        [&] (unsigned thread) { next[thread] = load_piece (filterbank, first + thread); });
    barrier ();
    on_each_thread (Shape::THREADS, [&] (unsigned thread) {
      SPEC_NO_UNROLL
      for (unsigned i = thread; i < count; i += Shape::THREADS) {
        const Piece piece = next[thread];
        next[thread] = load_piece (filterbank, first + i + Shape::THREADS);
        work (piece, i);
      }
    });
  };
  work_through (0, filterbank.piece_count, [&] (Piece piece, unsigned index) {
    apply_piece<Shape::TEAMS> (args, piece, index, rows, Shape::TEAMS);
  });
  if (filterbank.wide_bands)
    work_through (filterbank.piece_count, filterbank.wide_bands, [&] (Piece band, unsigned) {
      finish_wide_band<Shape::TEAMS> (args, band, rows, Shape::TEAMS);
    });
}

/* Waits for the rows, and writes the first `items` of them. No barrier follows. */
template <class Shape>
SPEC_DEVICE void
write_rows (const SpecFusedArgs &args, unsigned items, float *shared, float *output)
{
  if (Shape::USE == SPEC_FOR_BANDS || args.filterbank.pieces) {
    write_bands<Shape> (args, {shared, Shape::ROW_FLOATS, items, output});
    return;
  }
  barrier ();
  const bool is_complex = args.bins.value == SPEC_BIN_COMPLEX;
  on_each_thread (Shape::THREADS, [&] (unsigned thread) {
    if (Shape::POINTS >= 4 * Shape::THREADS && args.values == Shape::BINS && !is_complex) {
      SPEC_NO_UNROLL
      for (unsigned i = 0; i < items; i++)
        copy_whole_row<Shape> (
            args.log, thread, shared + i * Shape::ROW_FLOATS, output + i * Shape::BINS);
    } else {
      const unsigned pitch = is_complex ? Shape::TEAM_FLOATS : Shape::ROW_FLOATS;
      copy_rows (args, thread, Shape::THREADS, {shared, pitch, items, output});
    }
  });
}
