/* A transform that is too large for one block, in two kernels.
 *
 * A frame's points form a matrix of height H and width W, with point r W + c in row r and column c.
 * The first kernel runs the FFT's first passes, which stay within columns, and writes the matrix to
 * the scratch with its rows in order. The second runs the others, which stay within rows. Bin b of
 * row r is then bin r + b H of the frame. With H = 4 and W = 3:
 *
 *   points   0  1  2      bins   0  4  8
 *            3  4  5             1  5  9
 *            6  7  8             2  6 10
 *            9 10 11             3  7 11
 *
 * A block takes neighbouring columns or rows as its lines, and neighbouring threads take
 * neighbouring lines. So they read neighbouring samples, and write neighbouring bins.
 *
 * A packed frame's bin k needs bin H W - k too, which lies in row H - r. So the second half of a
 * block's lines are the mirror images of the first: here row 3 for row 1. Rows 0 and 2 are their
 * own. */
#pragma once

#include "cuda/kernels/frames.cuh"
#include "cuda/kernels/passes.cuh"

struct ItemShare {
  uint32_t item, share;
};

SPEC_DEVICE ItemShare
find_share (const SpecTransformArgs &args, uint32_t number)
{
  const uint32_t item = divide (number, args.four_step.by_shares);
  return {item, number - item * args.four_step.shares};
}

SPEC_DEVICE Complex *
scratch_row (const SpecTransformArgs &args, uint32_t item, uint32_t row)
{
  return reinterpret_cast<Complex *> (args.scratch) +
      (uint64_t) (item * args.four_step.height + row) * args.four_step.pitch;
}

/* The last pass's butterflies are numbered by their first bin, and write to the scratch. */
SPEC_DEVICE void
run_column_pass (const SpecTransformArgs &args, const SpecPass &pass, uint32_t rank,
    uint32_t column, Complex *line, Complex *output)
{
  const uint32_t width = args.four_step.width, team = args.lines.threads >> args.lines.count_bits;
  const bool is_last = pass.stride == 1;
  SPEC_NO_UNROLL
  for (uint32_t number = rank; number < pass.butterflies; number += team) {
    Butterfly butterfly = find_butterfly (pass, number);
    if (is_last)
      butterfly.place = load_input<uint32_t> (args.four_step.places + number);
    with_radix (pass, [&] (auto radix) SPEC_INLINED {
      constexpr int R = decltype (radix)::VALUE;
      const auto twiddles =
          find_twiddles<R> (args, pass, butterfly.offset * width + column, pass.stride * width);
      Complex x[R];
      gather_points<R> (line + butterfly.place, opaque (pass.stride), x);
      fft_then_twiddle<R> (x, twiddles);
      if (is_last)
        scatter_points<R> (
            x, output + number * args.four_step.pitch, pass.butterflies * args.four_step.pitch);
      else
        scatter_points<R> (x, line + butterfly.place, pass.stride);
    });
  }
}

SPEC_DEVICE void
transform_columns (const SpecTransformArgs &args, uint32_t block, float *shared)
{
  const SpecLines &lines = args.lines;
  const uint32_t width = args.four_step.width, team = lines.threads >> lines.count_bits;
  const ItemShare tile = find_share (args, block);
  if (are_past_end (args.frame, tile.item, tile.item))
    return;
  const auto on_columns = [&] (auto work) SPEC_INLINED {
    on_each_thread (lines.threads, [&] (unsigned thread) SPEC_INLINED {
      const uint32_t line = thread & (lines.count - 1), column = tile.share * lines.count + line;
      if (column < width)
        work (thread >> lines.count_bits, column,
            reinterpret_cast<Complex *> (shared) + line * lines.pitch);
    });
  };

  on_columns ([&] (uint32_t rank, uint32_t column, Complex *line) SPEC_INLINED {
    read_points<16> (args, tile.item,
        portion_below (args.points, rank * width + column, team * width),
        [&] (uint32_t nth, Complex value) { line[rank + nth * team] = value; });
  });
  SPEC_NO_UNROLL
  for (uint32_t i = 0; i < lines.pass_count; i++) {
    barrier ();
    on_columns ([&] (uint32_t rank, uint32_t column, Complex *line) SPEC_INLINED {
      run_column_pass (
          args, lines.passes[i], rank, column, line, scratch_row (args, tile.item, 0) + column);
    });
  }
}

/* The row that is a block's `line`. The rows of one item run on into those of the next. */
SPEC_DEVICE ItemShare
find_row (const SpecTransformArgs &args, uint32_t block, uint32_t line)
{
  const uint32_t shares = args.lines.count >> args.packed;
  ItemShare row = find_share (args, block * shares + (line & (shares - 1)));
  if (line >= shares && row.share > 0)
    row.share = args.four_step.height - row.share;
  return row;
}

/* The first pass reads the scratch, so its neighbouring threads take neighbouring points. */
SPEC_DEVICE void
run_row_pass (const SpecTransformArgs &args, const SpecPass &pass, bool is_first, uint32_t block,
    unsigned thread, Complex *shared)
{
  const SpecLines &lines = args.lines;
  SPEC_NO_UNROLL
  for (uint32_t task = thread; task < pass.butterflies * lines.count; task += lines.threads) {
    uint32_t line = task & (lines.count - 1), number = task >> lines.count_bits;
    const Complex *input = nullptr;
    if (is_first) {
      line = divide (task, pass.stride_reciprocal);
      number = task - line * pass.stride;
      const ItemShare row = find_row (args, block, line);
      input = scratch_row (args, smaller (row.item, args.items - 1), row.share) + number;
    }
    const Butterfly butterfly = find_butterfly (pass, number);
    Complex *places = shared + line * lines.pitch + butterfly.place;
    with_radix (pass, [&] (auto radix) SPEC_INLINED {
      constexpr int R = decltype (radix)::VALUE;
      Complex x[R];
      if (pass.stride == 1) {
        gather_points<R> (places, 1, x);
        fft<R> (x);
        SPEC_UNROLL
        for (int q = 0; q < R; q++)
          places[q] = x[q];
        return;
      }
      const uint32_t stride = opaque (pass.stride);
      if (is_first) {
        SPEC_UNROLL
        for (int j = 0; j < R; j++)
          x[j] = load_point (input, j * stride);
      } else {
        gather_points<R> (places, stride, x);
      }
      fft_then_twiddle<R> (x, find_twiddles<R> (args, pass, butterfly.offset, stride));
      scatter_points<R> (x, places, stride);
    });
  }
}

SPEC_DEVICE void
store_rows (const SpecTransformArgs &args, uint32_t block, unsigned thread, const Complex *shared)
{
  const SpecLines &lines = args.lines;
  const uint32_t height = args.four_step.height, width = args.four_step.width;
  const uint32_t bits = lines.count_bits - args.packed, team = lines.threads >> bits;
  const uint32_t line = thread & ((1U << bits) - 1), rank = thread >> bits;
  const ItemShare row = find_row (args, block, line);
  if (row.item >= args.items)
    return;

  const bool has_other_mirror = args.packed && row.share > 0 && 2 * row.share < height;
  const Complex *own = shared + line * lines.pitch, *mirror = own + (lines.pitch << bits);
  /* The table goes on to bin `width`, which is bin 0 again. */
  const uint32_t *places = args.four_step.places, last = width - (row.share > 0);
  take_bins<8> (
      args, row.item,
      portion_below (
          has_other_mirror ? args.points : args.outputs, row.share + rank * height, team * height),
      [&] (uint32_t nth) { return own[load_input<uint32_t> (places + (rank + nth * team))]; },
      [&] (uint32_t nth) {
        return mirror[load_input<uint32_t> (places + (last - rank - nth * team))];
      });
}

SPEC_DEVICE void
transform_rows (const SpecTransformArgs &args, uint32_t block, float *shared)
{
  const SpecLines &lines = args.lines;
  Complex *points = reinterpret_cast<Complex *> (shared);
  if (are_past_end (
          args.frame, find_row (args, block, 0).item, find_row (args, block, lines.count - 1).item))
    return;
  SPEC_NO_UNROLL
  for (uint32_t i = 0; i < lines.pass_count; i++)
    phase (lines.threads, [&] (unsigned thread) SPEC_INLINED {
      run_row_pass (args, lines.passes[i], i == 0, block, thread, points);
    });
  on_each_thread (lines.threads,
      [&] (unsigned thread) SPEC_INLINED { store_rows (args, block, thread, points); });
}
