/* Multiplies rows by a matrix, for the DCT and for dense filterbanks. Every value adds the terms
 * of each chunk from the first to the last, so its bits do not depend on the tile or on the build.
 *
 * A block computes one chunk's sums for a tile of the output. Its threads stand in 16 lines of 8,
 * and each holds 4 Scale x 4 Scale sums. With a Scale of 1, the tile is 64 rows by 32 columns, and
 * the thread at place 3 of line 2 has rows 8 to 11 and columns 3, 11, 19 and 27. A Scale of 2 adds
 * rows 72 to 75 and columns 35, 43, 51 and 59. */
#pragma once

#include "cuda/kernels/tiles.cuh"

template <int Scale>
struct MatrixTile {
  static constexpr int THREADS = SPEC_STAGE_THREADS, TERMS = SPEC_MATRIX_TERMS, SUMS = 4 * Scale;
  static constexpr int ROWS = SPEC_MATRIX_ROWS * Scale, COLUMNS = SPEC_MATRIX_COLUMNS * Scale;
  static constexpr int PITCH = SPEC_MATRIX_PITCH (Scale);

  /* A thread's share of the next TERMS terms, on its way to shared memory. */
  struct Loaded {
    float inputs[ROWS * TERMS / THREADS];
    Quad weights[COLUMNS * TERMS / THREADS / 4];
  };

  struct Sums {
    float at[SUMS][SUMS];
  };

  /* Rows past the last repeat it, and terms past the last are zeros. */
  static SPEC_DEVICE void load (const SpecRowArgs &args, uint32_t first_row, uint32_t first_column,
      uint32_t first_term, unsigned thread, Loaded &loaded)
  {
    const uint32_t term = first_term + thread % TERMS;
    SPEC_UNROLL
    for (int i = 0; i < ROWS * TERMS / THREADS; i++) {
      const uint32_t row = first_row + thread / TERMS + i * (THREADS / TERMS);
      const float *input = input_row (args, smaller (row, args.tiling.rows - 1));
      loaded.inputs[i] = term < args.input_width ? load_input<float> (input + term) : 0;
    }
    SPEC_UNROLL
    for (int i = 0; i < Scale; i++)
      loaded.weights[i] = load_table (args.table,
          (first_term + thread / 8) * (args.matrix.pitch / 4) + first_column / 4 + 8 * i +
              thread % 8);
  }

  /* Shared memory holds the inputs as [term][row], and then the weights as [term][column]. */
  static SPEC_DEVICE void store (const Loaded &loaded, unsigned thread, float *shared)
  {
    SPEC_UNROLL
    for (int i = 0; i < ROWS * TERMS / THREADS; i++)
      shared[thread % TERMS * PITCH + thread / TERMS + i * (THREADS / TERMS)] = loaded.inputs[i];
    Quad *weights = reinterpret_cast<Quad *> (shared + TERMS * PITCH);
    SPEC_UNROLL
    for (int i = 0; i < Scale; i++)
      weights[thread / 8 * (COLUMNS / 4) + 8 * i + thread % 8] = loaded.weights[i];
  }

  static SPEC_DEVICE void multiply (const float *shared, unsigned thread, Sums &sums)
  {
    const Quad *inputs = reinterpret_cast<const Quad *> (shared) + thread / 8;
    const Quad *weights = reinterpret_cast<const Quad *> (shared + TERMS * PITCH) + thread % 8;
    SPEC_UNROLL_BY (4)
    for (int term = 0; term < TERMS; term++) {
      Quad x[Scale], w[Scale];
      SPEC_UNROLL
      for (int i = 0; i < Scale; i++) {
        x[i] = inputs[term * (PITCH / 4) + i * (SPEC_MATRIX_ROWS / 4)];
        w[i] = weights[term * (COLUMNS / 4) + 8 * i];
      }
      SPEC_UNROLL
      for (int r = 0; r < SUMS; r++) {
        SPEC_UNROLL
        for (int c = 0; c < SUMS; c++)
          sums.at[r][c] =
              fmaf (element_of (x[r / 4], r % 4), element_of (w[c / 4], c % 4), sums.at[r][c]);
      }
    }
  }

  static SPEC_DEVICE void write (const SpecRowArgs &args, uint32_t first_row, uint32_t first_column,
      uint32_t chunk, unsigned thread, const Sums &sums)
  {
    SPEC_UNROLL
    for (int r = 0; r < SUMS; r++) {
      const uint32_t row = first_row + r / 4 * SPEC_MATRIX_ROWS + thread / 8 * 4 + r % 4;
      SPEC_UNROLL
      for (int c = 0; c < SUMS; c++) {
        const uint32_t column = first_column + thread % 8 + 8 * c;
        if (row < args.tiling.rows && column < args.tiling.columns)
          args.output[((uint64_t) row * args.matrix.chunks + chunk) * args.tiling.columns +
              column] = log_if_enabled (args.log, sums.at[r][c]);
      }
    }
  }

  /* The next terms are loaded while these are multiplied. */
  static SPEC_DEVICE void run (const SpecRowArgs &args, uint32_t block, float *shared)
  {
    const Item tile = split_item (block, args.tiling.tiles);
    const Item chunk = split_item (tile.index, args.matrix.chunks);
    const uint32_t first_row = chunk.index * ROWS, first_column = tile.channel * COLUMNS;
    const uint32_t begin = chunk.channel * args.matrix.chunk_terms;
    const uint32_t end = smaller (begin + args.matrix.chunk_terms, args.input_width);
    PerThread<Loaded, THREADS> loaded;
    PerThread<Sums, THREADS> sums = {};
    on_each_thread (THREADS, [&] (unsigned thread) {
      load (args, first_row, first_column, begin, thread, loaded[thread]);
    });
    SPEC_NO_UNROLL
    for (uint32_t next = begin + TERMS; next - TERMS < end; next += TERMS) {
      phase<THREADS> ([&] (unsigned thread) { store (loaded[thread], thread, shared); });
      phase<THREADS> ([&] (unsigned thread) SPEC_INLINED {
        if (next < end)
          load (args, first_row, first_column, next, thread, loaded[thread]);
        multiply (shared, thread, sums[thread]);
      });
    }
    on_each_thread (THREADS, [&] (unsigned thread) SPEC_INLINED {
      write (args, first_row, first_column, chunk.channel, thread, sums[thread]);
    });
  }
};

SPEC_DEVICE void
multiply_small_tiles (const SpecRowArgs &args, uint32_t block, float *shared)
{
  MatrixTile<1>::run (args, block, shared);
}

SPEC_DEVICE void
multiply_large_tiles (const SpecRowArgs &args, uint32_t block, float *shared)
{
  MatrixTile<2>::run (args, block, shared);
}

SPEC_DEVICE void
add_chunks (const SpecRowArgs &args, uint32_t thread)
{
  fill_tile (args, thread, [&] (uint32_t row, uint32_t column) {
    float total = 0;
    SPEC_UNROLL_BY (4)
    for (uint32_t i = column; i < args.input_width; i += args.tiling.columns)
      total += load_input<float> (input_row (args, row) + i);
    return total;
  });
}
