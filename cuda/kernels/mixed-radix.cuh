/* A transform in one kernel, for odd sizes and for those with prime factors from 11 to 31.
 *
 * A block's lines are frames, and go through the passes of passes.cuh. The first pass cuts a line
 * into as many stretches as its radix R, and stretch q is to give the bins q, q + R, q + 2 R and so
 * on. A gap may follow each stretch, so that neighbouring bins lie on different banks.
 *
 * Of P real points, bin P - k is the conjugate of bin k. So the later passes leave out the upper
 * half of the stretches. With 15 points and radices 3 and 5:
 *
 *   stretch 0   bins 0  3  6  9 12
 *   stretch 1   bins 1  4  7 10 13
 *   stretch 2   is left out: bins 2 and 5 are the conjugates of 13 and 10 */
#pragma once

#include "cuda/kernels/frames.cuh"
#include "cuda/kernels/passes.cuh"

SPEC_DEVICE uint32_t
place_behind_gaps (const SpecTransformArgs &args, uint32_t place)
{
  return place + divide (place, args.lines.passes[0].stride_reciprocal) * args.mixed_radix.gap;
}

/* The registers hold no twiddles beside the sums of a large prime's butterfly. So that puts its
 * results down first, and takes them up again. */
template <int R>
SPEC_DEVICE void
run_mixed_radix_butterfly (const SpecTransformArgs &args, const SpecPass &pass, uint32_t offset,
    Complex *places, uint32_t stride)
{
  constexpr bool IS_LARGE_PRIME = R == 23 || R == 29 || R == 31;
  Complex x[R];
  gather_points<R> (places, opaque (stride), x);
  fft<R> (x);
  if constexpr (IS_LARGE_PRIME)
    scatter_points<R> (x, places, stride);
  branch_if (pass.stride > 1, [&] () SPEC_INLINED {
    if constexpr (IS_LARGE_PRIME)
      gather_points<R> (places, opaque (stride), x);
    const auto twiddles = find_twiddles<R> (args, pass, offset, pass.stride);
    SPEC_UNROLL
    for (int q = 1; q < R; q++)
      x[q] = x[q] * twiddles.at[q];
    if constexpr (IS_LARGE_PRIME)
      scatter_points<R> (x, places, stride);
  });
  if constexpr (!IS_LARGE_PRIME)
    scatter_points<R> (x, places, stride);
}

SPEC_DEVICE void
run_mixed_radix_pass (const SpecTransformArgs &args, uint32_t nth, unsigned thread, Complex *lines)
{
  const SpecPass &pass = args.lines.passes[nth];
  const uint32_t stride = pass.stride + (nth == 0 ? args.mixed_radix.gap : 0);
  SPEC_NO_UNROLL
  for (uint32_t task = thread; task < args.lines.count * pass.butterflies;
       task += args.lines.threads) {
    const uint32_t line = divide (task, args.mixed_radix.butterfly_reciprocals[nth]);
    const Butterfly butterfly = find_butterfly (pass, task - line * pass.butterflies);
    Complex *places = lines + line * args.lines.pitch + place_behind_gaps (args, butterfly.place);
    const auto run = [&] (auto radix) SPEC_INLINED {
      run_mixed_radix_butterfly<decltype (radix)::VALUE> (
          args, pass, butterfly.offset, places, stride);
    };
    switch (pass.radix) {
      SPEC_MIXED_RADICES (RUN_RADIX)
    }
  }
}

SPEC_DEVICE void
store_mixed_radix_line (
    const SpecTransformArgs &args, uint32_t item, uint32_t rank, const Complex *line)
{
  const Portion portion = portion_below (args.outputs, rank, args.lines.team);
  const auto fetch = [&] (uint32_t k) {
    const uint32_t entry = load_input<uint32_t> (args.mixed_radix.places + k);
    const Complex point = line[entry & ~SPEC_CONJUGATE_PLACE];
    return Complex{
        point.re, bit_cast<float> (bit_cast<uint32_t> (point.im) ^ (entry & SPEC_CONJUGATE_PLACE))};
  };
  take_bins<8> (
      args, item, portion, [&] (uint32_t nth) { return fetch (portion[nth]); },
      [&] (uint32_t nth) { return fetch (args.points - portion[nth]); });
}

SPEC_DEVICE void
transform_mixed_radix (const SpecTransformArgs &args, uint32_t block, float *shared)
{
  const SpecLines &lines = args.lines;
  Complex *points = reinterpret_cast<Complex *> (shared);
  if (are_past_end (args.frame, block * lines.count, (block + 1) * lines.count - 1))
    return;

  on_lines (args, block, points, [&] (uint32_t item, uint32_t rank, Complex *line) SPEC_INLINED {
    const Portion portion = portion_below (args.points, rank, lines.team);
    read_points<READ_BATCH> (args, item, portion, [&] (uint32_t nth, Complex value) {
      line[place_behind_gaps (args, portion[nth])] = value;
    });
  });
  barrier ();
  SPEC_NO_UNROLL
  for (uint32_t i = 0; i < lines.pass_count; i++)
    phase (lines.threads,
        [&] (unsigned thread) SPEC_INLINED { run_mixed_radix_pass (args, i, thread, points); });
  on_lines (args, block, points, [&] (uint32_t item, uint32_t rank, Complex *line) SPEC_INLINED {
    store_mixed_radix_line (args, item, rank, line);
  });
}
