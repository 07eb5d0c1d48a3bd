/* Cross-spectra and coherence. pair-args.h explains the tiles. */
#pragma once

#include "cuda/kernels/pair-args.h"
#include "cuda/kernels/tiles.cuh"

/* A thread adds up one tile's products at one bin, over the frames of one part. The threads of a
 * warp have neighbouring bins, so their loads coalesce. The warps of a block have other tiles of
 * the same bins, so they find most spectra in the L1 cache. */
template <int Side>
struct ProductTile {
  static constexpr uint32_t FRAMES_AHEAD = 4;

  uint32_t places[2 * Side]; /* of its channels in a frame: first those down, then those across */
  uint32_t fetched_place;    /* one of those across, which this thread asks the L2 cache for */
  Complex sums[Side][Side];

  SPEC_DEVICE void load (const Complex *frame, Complex *bins) const
  {
    /* Otherwise the compiler keeps a whole address for each channel, and spills. */
    frame = opaque (frame);
    SPEC_UNROLL
    for (int i = 0; i < 2 * Side; i++)
      bins[i] = load_point (frame, opaque (places[i]));
  }

  SPEC_DEVICE void add (const Complex *bins)
  {
    SPEC_UNROLL
    for (int i = 0; i < Side; i++) {
      SPEC_UNROLL
      for (int j = 0; j < Side; j++) {
        const Complex a = bins[i], b = bins[Side + j];
        Complex &sum = sums[i][j];
        sum = {fmaf (a.im, b.im, fmaf (a.re, b.re, sum.re)),
            fmaf (-a.im, b.re, fmaf (a.re, b.im, sum.im))};
      }
    }
  }

  /* Each frame is loaded while the one before it is multiplied. The largest tile leaves too few
   * warps to wait for memory that way, so it also asks for later frames. */
  SPEC_DEVICE void add_frames (const Complex *frame, uint32_t step, uint32_t count)
  {
    Complex even[2 * Side], odd[2 * Side];
    load (frame, even);
    SPEC_NO_UNROLL
    for (; count > 2; count -= 2) {
      if (Side == 8 && count > FRAMES_AHEAD + 1) {
        const Complex *later = frame + (FRAMES_AHEAD * step + fetched_place);
        prefetch (reinterpret_cast<const uint8_t *> (later));
        prefetch (reinterpret_cast<const uint8_t *> (later + step));
      }
      load (frame += step, odd);
      add (even);
      load (frame += step, even);
      add (odd);
    }
    if (count == 2)
      load (frame + step, odd);
    add (even);
    if (count == 2)
      add (odd);
  }

  /* `first` is the thread's bin in the part's first row. A channel's own power is exactly real. */
  SPEC_DEVICE void store (const uint32_t *cells, float factor, uint32_t bins, float *first) const
  {
    const bool is_aligned = reinterpret_cast<uintptr_t> (first) % sizeof (Complex) == 0;
    SPEC_UNROLL
    for (int cell = 0; cell < Side * Side; cell++) {
      const int i = cell / Side, j = cell % Side;
      const uint32_t row = load_input<uint32_t> (cells + cell);
      const Complex mean = {
          sums[i][j].re * factor, places[i] == places[Side + j] ? 0 : sums[i][j].im * factor};
      if (row == SPEC_UNWANTED_PAIR)
        continue;
      float *to = first + (uint64_t) row * (2 * bins);
      if (is_aligned) {
        *reinterpret_cast<Complex *> (to) = mean;
      } else {
        to[0] = mean.re;
        to[1] = mean.im;
      }
    }
  }

  static SPEC_DEVICE void run (const SpecProductArgs &args, uint32_t thread)
  {
    const uint32_t warp = thread / 32, turn = warp / args.tile_count;
    /* The last parts go first, since their spectra are still in the L2 cache. */
    const uint32_t item = ((args.items - 1) / 32 - turn) * 32 + thread % 32;
    if (item >= args.items)
      return;
    const uint32_t part = item / args.bins, bin = item - part * args.bins;
    const uint32_t signal = part / args.parts.count;
    const Part frames =
        find_part (args.signals, args.parts, signal, part - signal * args.parts.count);

    const uint32_t *entry = args.tiles + (warp - turn * args.tile_count) * SPEC_TILE_WORDS (Side);
    ProductTile tile = {};
    SPEC_UNROLL
    for (int i = 0; i < 2 * Side; i++)
      tile.places[i] = load_input<uint32_t> (entry + i);
    tile.fetched_place = load_input<uint32_t> (entry + Side + thread % Side);
    const uint32_t step = args.channels * args.bins;
    const uint64_t first_frame = signal * args.parts.frames + frames.first;
    if (frames.count > 0)
      tile.add_frames (reinterpret_cast<const Complex *> (args.spectra) + first_frame * step + bin,
          step, frames.count);

    const bool is_halved = bin == args.halved_bins[0] || bin == args.halved_bins[1];
    const float factor = fast_divide (is_halved ? 0.5F : 1, fmaxf ((float) frames.count, 1));
    tile.store (entry + 2 * Side, factor, args.bins,
        args.output + 2 * ((uint64_t) part * args.pairs * args.bins + bin));
  }
};

SPEC_DEVICE void
multiply_2_by_2 (const SpecProductArgs &args, uint32_t thread)
{
  ProductTile<2>::run (args, thread);
}

SPEC_DEVICE void
multiply_4_by_4 (const SpecProductArgs &args, uint32_t thread)
{
  ProductTile<4>::run (args, thread);
}

SPEC_DEVICE void
multiply_8_by_8 (const SpecProductArgs &args, uint32_t thread)
{
  ProductTile<8>::run (args, thread);
}

SPEC_DEVICE void
take_coherence (const SpecRowArgs &args, uint32_t thread)
{
  fill_tile (args, thread, [&] (uint32_t row, uint32_t bin) {
    const Item item = split_item (row, args.coherence.output_rows);
    const SpecCoherenceRows rows =
        reinterpret_cast<const SpecCoherenceRows *> (args.table)[item.channel];
    const auto load = [&] (uint32_t of_frame) {
      return load_point (input_row (args, item.index * args.coherence.input_rows + of_frame), bin);
    };
    const Complex cross = load (rows.cross);
    return spec_coherence (cross.re, cross.im, fast_divide (1, load (rows.first_power).re),
        fast_divide (1, load (rows.second_power).re));
  });
}
