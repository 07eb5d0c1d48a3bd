/* The passes of an FFT in place, with radices that the host chooses.
 *
 * A pass of radix R and stride S splits each stretch of R S points into R stretches of S. The
 * butterfly at offset o of a stretch transforms its points o, o + S, o + 2 S and so on, multiplies
 * result q by the twiddle exp (-2 pi i o q / (R S)), and puts it at o + q S. The last pass has a
 * stride of 1, and leaves the bins in the order of their reversed digits. For 6 points:
 *
 *   radix 2, stride 3:  butterflies on places (0 3), (1 4) and (2 5)
 *   radix 3, stride 1:  butterflies on places (0 1 2) and (3 4 5)
 *   places 0 to 5 then hold bins 0 2 4 1 3 5
 *
 * Run from last to first, with the twiddles before each butterfly, the same passes take points in
 * that order and leave the bins in their natural one. */
#pragma once

#include "cuda/kernels/butterflies.cuh"
#include "cuda/kernels/transform-args.h"

/* Calls `run` with the pass's radix as a type. */
template <class Run>
SPEC_DEVICE void
with_radix (const SpecPass &pass, Run run)
{
  switch (pass.radix) {
    SPEC_PASS_RADICES (RUN_RADIX)
  }
}

struct Butterfly {
  uint32_t place; /* of its first point */
  uint32_t offset;
};

SPEC_DEVICE Butterfly
find_butterfly (const SpecPass &pass, uint32_t number)
{
  const uint32_t stretch = divide (number, pass.stride_reciprocal);
  const uint32_t offset = number - stretch * pass.stride;
  return {stretch * pass.stride * pass.radix + offset, offset};
}

/* The pass's table has `offsets` entries. */
template <int R>
SPEC_DEVICE Twiddles<R>
find_twiddles (
    const SpecTransformArgs &args, const SpecPass &pass, uint32_t offset, uint32_t offsets)
{
  return derive_twiddles<R> (args.twiddles + (pass.twiddles + 4 * offset), offsets);
}

template <int R>
SPEC_DEVICE void
fft_then_twiddle (Complex *x, const Twiddles<R> &twiddles)
{
  fft<R> (x);
  SPEC_UNROLL
  for (int q = 1; q < R; q++)
    x[q] = x[q] * twiddles.at[q];
}

/* Where a block's lines are whole frames, calls `work (item, rank, line)` on each thread of their
 * teams. A line past the last item is left out. */
template <class Work>
SPEC_DEVICE void
on_lines (const SpecTransformArgs &args, uint32_t block, Complex *points, Work work)
{
  const SpecLines &lines = args.lines;
  on_each_thread (lines.threads, [&] (unsigned thread) SPEC_INLINED {
    const uint32_t line = divide (thread, lines.team_reciprocal);
    const uint32_t item = block * lines.count + line;
    if (line < lines.count && item < args.items)
      work (item, thread - line * lines.team, points + line * lines.pitch);
  });
}
