/* From bins in registers to the output. All but plain power passes through shared memory, where the
 * whole block crops them, applies a filterbank and averages, and from where it stores whole cache
 * lines. */
#pragma once

#include "cuda/kernels/fused-passes.cuh"
#include "cuda/kernels/values.cuh"

/* `value (bin, is_edge)` is what a row holds of a bin. The halves of an I/Q spectrum change
 * places, so that its frequencies rise. */
template <class Shape, class Stored, class Value>
SPEC_DEVICE void
store_bins (unsigned rank, const Complex *points, Complex middle, Stored *row, Value value)
{
  const unsigned upper_rank = rank ? rank : Shape::TEAM;
  SPEC_UNROLL
  for (int q = 0; q < Shape::LAST; q++) {
    const int column = (int) (q < Shape::LAST / 2 ? rank : upper_rank);
    const bool is_edge = q == 0 && rank == 0;
    const int shift = !Shape::IS_IQ ? 0
        : q < Shape::LAST / 2       ? Shape::POINTS / 2
                                    : -Shape::POINTS / 2;
    (row + column)[q * Shape::COLUMNS + shift] = value (points[q], is_edge);
    (row + (Shape::POINTS - column))[-q * Shape::COLUMNS - shift] =
        value (points[Shape::LAST + q], is_edge);
  }
  if (rank == 0)
    row[Shape::IS_IQ ? 0 : Shape::POINTS / 2] = value (middle, false);
}

template <class Shape>
SPEC_DEVICE void
store_power (const SpecBins &bins, unsigned rank, const Complex *points, Complex middle, float *row)
{
  store_bins<Shape> (rank, points, middle, row,
      [&] (Complex bin, bool is_edge) { return power_of (bins, bin, is_edge); });
}

template <class Shape>
SPEC_DEVICE void
store_spectrum (const SpecBins &bins, unsigned team, unsigned rank, const Complex *points,
    Complex middle, float *shared)
{
  if (bins.value == SPEC_BIN_COMPLEX) {
    store_bins<Shape> (rank, points, middle,
        reinterpret_cast<Complex *> (shared + team * Shape::TEAM_FLOATS),
        [] (Complex bin, bool) { return bin; });
    return;
  }

  float *row = shared + team * Shape::REAL_ROW_FLOATS;
  if (bins.value == SPEC_BIN_POWER)
    store_power<Shape> (bins, rank, points, middle, row);
  else
    store_bins<Shape> (rank, points, middle, row,
        [&] (Complex bin, bool is_edge) { return fast_sqrt (power_of (bins, bin, is_edge)); });
  /* A filter reads the last bin's whole quad, where another frame's NaN might be left. */
  if (rank < 3)
    row[Shape::POINTS + 1 + rank] = 0;
}

/* Calls `take (team, band, value)` for this thread's bands. All teams share each load of weights.
 */
template <class Shape, class Take>
SPEC_DEVICE void
for_each_band (const SpecFusedArgs &args, unsigned thread, const float *shared, Take take)
{
  SPEC_NO_UNROLL
  for (unsigned index = thread; index < args.values; index += Shape::THREADS) {
    const SpecFilterQuads band =
        bit_cast<SpecFilterQuads> (load_input<double> (args.filters + index));
    const Quad *bins = reinterpret_cast<const Quad *> (shared) + band.first_quad;
    float sums[Shape::TEAMS] = {};
    SPEC_UNROLL_BY (Shape::TEAMS > 2 ? 2 : 4)
    for (unsigned quad = 0; quad < band.quads; quad++) {
      const Quad w = load_table (args.weights, band.first_weight + quad * SPEC_FILTER_RANKS);
      SPEC_UNROLL
      for (int team = 0; team < Shape::TEAMS; team++) {
        const Quad x = bins[team * Shape::REAL_ROW_FLOATS / 4 + quad];
        sums[team] = fmaf (x.high.im, w.high.im,
            fmaf (x.high.re, w.high.re,
                fmaf (x.low.im, w.low.im, fmaf (x.low.re, w.low.re, sums[team]))));
      }
    }
    SPEC_UNROLL
    for (int team = 0; team < Shape::TEAMS; team++)
      take (team, index, sums[team]);
  }
}

/* The index that a thread copies first, so that each warp's store fills one cache line wherever
 * the row starts. It may be negative. */
SPEC_DEVICE int
first_aligned_index (unsigned thread, const float *output)
{
  return (int) thread - (int) (reinterpret_cast<uintptr_t> (output) / sizeof (float) % 32);
}

/* Every bin's power or magnitude: the commonest case, where only the ends need conditions. */
template <class Shape, bool TakesLog>
SPEC_DEVICE void
copy_whole_row (const SpecLogArgs &log, unsigned thread, const float *row, float *output)
{
  constexpr int DEPTH = (Shape::POINTS + 31) / Shape::THREADS + 1;
  const int first = first_aligned_index (thread, output);
  const auto exists = [=] (int i) {
    const bool is_inner = i > 0 && (i + 1) * Shape::THREADS <= Shape::BINS;
    return is_inner || (unsigned) (first + i * Shape::THREADS) < Shape::BINS;
  };
  float values[DEPTH];
  SPEC_UNROLL
  for (int i = 0; i < DEPTH; i++)
    values[i] = exists (i) ? row[first + i * Shape::THREADS] : 0;
  float *to = output + first;
  SPEC_UNROLL
  for (int i = 0; i < DEPTH; i++)
    if (exists (i))
      to[i * Shape::THREADS] = TakesLog ? log_of (log, values[i]) : values[i];
}

template <class Shape>
SPEC_DEVICE void
copy_row (const SpecFusedArgs &args, unsigned thread, const float *row, float *output)
{
  if (args.values == Shape::BINS && args.log.enabled) {
    copy_whole_row<Shape, true> (args.log, thread, row, output);
  } else if (args.values == Shape::BINS) {
    copy_whole_row<Shape, false> (args.log, thread, row, output);
  } else {
    SPEC_UNROLL_BY (4)
    for (int i = first_aligned_index (thread, output); i < (int) args.values; i += Shape::THREADS)
      if (i >= 0)
        output[i] = log_if_enabled (args.log, row[i]);
  }
}

/* Without averaging: the block's `items` spectra go straight out. */
template <class Shape>
SPEC_DEVICE void
write_frames (
    const SpecFusedArgs &args, unsigned thread, unsigned items, const float *shared, float *output)
{
  if (args.filters) {
    for_each_band<Shape> (args, thread, shared, [&] (unsigned team, unsigned band, float value) {
      if (team < items)
        output[team * args.values + band] = log_if_enabled (args.log, value);
    });
    return;
  }
  const bool is_complex = args.bins.value == SPEC_BIN_COMPLEX;
  const float *row = shared + (is_complex ? 2 : 1) * args.bins.first;
  SPEC_NO_UNROLL
  for (unsigned team = 0; team < items; team++)
    copy_row<Shape> (args, thread,
        row + team * (is_complex ? Shape::TEAM_FLOATS : Shape::REAL_ROW_FLOATS),
        output + team * args.values);
}

/* Adds frame `step` of each team's part to its totals, which lie behind the exchanges. A team
 * whose part is shorter adds nothing. */
template <class Shape>
SPEC_DEVICE void
add_frames (const SpecFusedArgs &args, unsigned thread, unsigned step, const uint32_t *part_frames,
    const float *shared, float *totals)
{
  const auto add = [&] (unsigned team, unsigned index, float value) {
    float &total = totals[team * args.values + index];
    if (step == 0)
      total = value;
    else if (step < part_frames[team])
      total = args.maximum ? maximum_of (total, value) : total + value;
  };
  if (args.filters) {
    for_each_band<Shape> (args, thread, shared, add);
    return;
  }
  SPEC_NO_UNROLL
  for (unsigned team = 0; team < Shape::TEAMS; team++) {
    const float *row = shared + team * Shape::REAL_ROW_FLOATS + args.bins.first;
    SPEC_UNROLL_BY (4)
    for (unsigned index = thread; index < args.values; index += Shape::THREADS)
      add (team, index, row[index]);
  }
}

template <class Shape>
SPEC_DEVICE void
write_totals (const SpecFusedArgs &args, unsigned thread, unsigned items,
    const uint32_t *part_frames, const float *totals, float *output)
{
  SPEC_NO_UNROLL
  for (unsigned team = 0; team < items; team++) {
    const float scale = args.maximum ? 1 : fast_divide (1, (float) part_frames[team]);
    SPEC_NO_UNROLL
    for (unsigned index = thread; index < args.values; index += Shape::THREADS)
      output[team * args.values + index] =
          log_if_enabled (args.log, scale * totals[team * args.values + index]);
  }
}
