/* From the bins in a compiled shape's registers to the output, through rows in shared memory. Whole
 * spectra lie there as they will in the output. Other rows are cropped or go through a filterbank,
 * and have their log taken, on the way out. */
#pragma once

#include "cuda/kernels/bulk-copy.cuh"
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

  SPEC_DEVICE void take_logs (const SpecLogArgs &log)
  {
    change_each ([&] (float level, int) { return log_of (log, level); });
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
SPEC_DEVICE bool
writes_whole_rows (const SpecFusedArgs &args)
{
  return Shape::USE != SPEC_FOR_BANDS && args.writes_whole_rows;
}

/* A team's row, for the set whose output starts at `output`. */
template <class Shape>
SPEC_DEVICE float *
row_of (const SpecFusedArgs &args, unsigned team, float *shared, const float *output)
{
  if constexpr (Shape::USE == SPEC_FOR_BANDS)
    return shared + team * Shape::ROW_FLOATS;
  return shared + (args.writes_whole_rows ? run_start (output) : 0) + team * args.row_floats;
}

template <class Shape>
SPEC_DEVICE void
store_levels (const SpecFusedArgs &args, unsigned rank, const Levels<Shape> &levels, float *row)
{
  store_bins<Shape> (rank, levels.at, levels.at[Levels<Shape>::MIDDLE], row);
  /* A filter reads the last bin's whole quad, where another frame's NaN might be left. */
  SPEC_UNROLL
  for (int i = Shape::BINS; i % 4; i++)
    if (rank == 0 && !writes_whole_rows<Shape> (args))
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
    return reinterpret_cast<Value *> (shared + Shape::BLOCK_FLOATS + i * Shape::THREADS)[thread];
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
  if (args.writes_whole_rows) {
    copy_run (Shape::THREADS, shared, items * args.values, output);
    return;
  }
  barrier ();
  on_each_thread (Shape::THREADS, [&] (unsigned thread) {
    copy_rows (args, thread, Shape::THREADS, {shared, args.row_floats, items, output});
  });
}
