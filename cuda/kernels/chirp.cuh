/* A transform of any number of points P in one kernel, by Bluestein's method.
 *
 * With the chirp c (n) = exp (-pi i n^2 / P), bin k is c (k) times the sum of x (n) c (n) / c (k -
 * n) over all points n. That sum is a convolution with the taps 1 / c. For K bins it needs the taps
 * from 1 - P to K - 1, so a circular one of any length M from P + K - 1 up will do. A frame of 21
 * real samples has P = 21 and K = 11, and takes M = 32:
 *
 *   points   x (0) c (0) ... x (20) c (20), and 11 zeros
 *   taps     1 / c (0) ... 1 / c (10), a zero, and 1 / c (-20) ... 1 / c (-1)
 *
 * A block's lines are frames of M points. It transforms them, multiplies by the `filter`, which is
 * the transform of the taps, and transforms back: forward again, between two conjugations. The
 * passes run there and back, so nothing is ever put in order. */
#pragma once

#include "cuda/kernels/frames.cuh"
#include "cuda/kernels/passes.cuh"

/* A gap follows the points of each innermost butterfly, which puts its neighbour on other banks. */
SPEC_DEVICE uint32_t
with_gaps (uint32_t place)
{
  return place + place / SPEC_CHIRP_RADIX;
}

/* The block's lines follow each other, like further stretches of one line. */
template <bool IsBack>
SPEC_DEVICE void
run_chirp_pass (
    const SpecTransformArgs &args, const SpecPass &pass, unsigned thread, Complex *lines)
{
  SPEC_NO_UNROLL
  for (uint32_t number = thread; number < args.lines.count * pass.butterflies;
       number += args.lines.threads) {
    const Butterfly butterfly = find_butterfly (pass, number);
    Complex *places = lines + with_gaps (butterfly.place);
    const uint32_t stride = with_gaps (pass.stride);
    with_radix (pass, [&] (auto radix) SPEC_INLINED {
      constexpr int R = decltype (radix)::VALUE;
      const auto twiddles = find_twiddles<R> (args, pass, butterfly.offset, pass.stride);
      Complex x[R];
      gather_points<R> (places, opaque (stride), x);
      if constexpr (IsBack)
        twiddled_fft<R> (x, twiddles);
      else
        fft_then_twiddle<R> (x, twiddles);
      scatter_points<R> (x, places, stride);
    });
  }
}

/* The last pass there, the filter, and the first pass back. */
SPEC_DEVICE void
run_innermost_passes (const SpecTransformArgs &args, unsigned thread, Complex *lines)
{
  constexpr int R = SPEC_CHIRP_RADIX;
  const uint32_t butterflies = args.lines.length / R;
  SPEC_NO_UNROLL
  for (uint32_t number = thread; number < args.lines.count * butterflies;
       number += args.lines.threads) {
    const uint32_t line = divide (number, args.chirp.filter_reciprocal);
    const float *filter = args.chirp.filter + 4 * (number - line * butterflies);
    Quad factors[R / 2];
    SPEC_UNROLL
    for (int i = 0; i < R / 2; i++)
      factors[i] = load_table (filter, i * butterflies);

    Complex *places = lines + number * with_gaps (R), x[R];
    gather_points<R> (places, 1, x);
    fft<R> (x);
    SPEC_UNROLL
    for (int q = 0; q < R; q++)
      x[q] = conjugate (x[q] * (q % 2 ? factors[q / 2].high : factors[q / 2].low));
    fft<R> (x);
    SPEC_UNROLL
    for (int q = 0; q < R; q++)
      places[q] = x[q];
  }
}

SPEC_DEVICE void
fill_line (const SpecTransformArgs &args, uint32_t item, uint32_t rank, Complex *line)
{
  const Portion portion = portion_below (args.points, rank, args.lines.team);
  read_points<READ_BATCH> (args, item, portion,
      [&] (uint32_t nth, Complex value) { line[with_gaps (portion[nth])] = value; });
  SPEC_UNROLL_BY (4)
  for (uint32_t point = args.points + rank; point < args.lines.length; point += portion.step)
    line[with_gaps (point)] = {0, 0};
}

SPEC_DEVICE void
store_line (const SpecTransformArgs &args, uint32_t item, uint32_t rank, const Complex *line)
{
  const Portion portion = portion_below (args.outputs, rank, args.lines.team);
  const auto fetch = [&] (uint32_t k) {
    return conjugate (line[with_gaps (k)]) * load_point (args.chirp.chirp, k);
  };
  take_bins<4> (
      args, item, portion, [&] (uint32_t nth) { return fetch (portion[nth]); },
      [&] (uint32_t nth) { return fetch (portion[nth] ? args.points - portion[nth] : 0); });
}

SPEC_DEVICE void
transform_by_chirp (const SpecTransformArgs &args, uint32_t block, float *shared)
{
  const SpecLines &lines = args.lines;
  Complex *points = reinterpret_cast<Complex *> (shared);
  if (are_past_end (args.frame, block * lines.count, (block + 1) * lines.count - 1))
    return;

  on_lines (args, block, points, [&] (uint32_t item, uint32_t rank, Complex *line) SPEC_INLINED {
    fill_line (args, item, rank, line);
  });
  barrier ();
  SPEC_NO_UNROLL
  for (uint32_t i = 0; i < lines.pass_count; i++)
    phase (lines.threads, [&] (unsigned thread) SPEC_INLINED {
      run_chirp_pass<false> (args, lines.passes[i], thread, points);
    });
  phase (lines.threads,
      [&] (unsigned thread) SPEC_INLINED { run_innermost_passes (args, thread, points); });
  SPEC_NO_UNROLL
  for (uint32_t i = lines.pass_count; i-- > 0;)
    phase (lines.threads, [&] (unsigned thread) SPEC_INLINED {
      run_chirp_pass<true> (args, lines.passes[i], thread, points);
    });
  on_lines (args, block, points, [&] (uint32_t item, uint32_t rank, Complex *line) SPEC_INLINED {
    store_line (args, item, rank, line);
  });
}
