/* What the two halves of a fused synthesis share: a block's round, and tables of bins. */
#pragma once

#include "cuda/kernels/fused.cuh"
#include "cuda/kernels/steps.cuh"

/* One round of a block. Its teams from `first_team` to before `end_team` have a frame. */
struct Round {
  uint32_t signal, channel;
  int32_t frame; /* of team 0 */
  int32_t first_team, end_team;
  int32_t first_position, end_position; /* of the block's stretch */
  uint32_t ring_start;                  /* the place of the round's first position */
  bool is_first;

  /* A team without a frame repeats another's. */
  SPEC_DEVICE uint32_t frame_of (unsigned team) const
  {
    const int32_t own = (int32_t) team < first_team ? first_team : (int32_t) team;
    return frame + (own < end_team ? own : end_team - 1);
  }

  SPEC_DEVICE uint32_t row_of (const SpecOverlap &batch, unsigned team) const
  {
    return frame_of (team) * batch.channels + channel;
  }
};

/* A thread's bins in the order of last_pass (), and then the middle one. */
template <class Shape>
struct HeldBins {
  static constexpr int MIDDLE = 2 * Shape::LAST, COUNT = MIDDLE + 1;
  static constexpr int QUADS = SPEC_HELD_QUADS (Shape::LAST);
  static_assert (Shape::COLUMNS % 2 == 0);
  Complex at[COUNT];

  static SPEC_DEVICE uint32_t number_of (unsigned rank, int i)
  {
    return spec_held_bin (Shape::COLUMNS, Shape::LAST, rank, i);
  }

  static SPEC_DEVICE bool is_edge (unsigned rank, int i)
  {
    return rank == 0 && (i == 0 || i == Shape::LAST);
  }

  /* The values of `Count` bins from register `first` on, which is a multiple of 4. They are in row
   * `row` of a table from spec_gpu_steps_add_bin_table (). */
  template <int Count, class Word>
  static SPEC_DEVICE void load (
      const Word *table, uint32_t row, unsigned rank, int first, Word *values)
  {
    const float *own =
        reinterpret_cast<const float *> (table) + 4 * (row * QUADS * Shape::TEAM + rank);
    SPEC_UNROLL
    for (int i = 0; i < Count; i += 4) {
      const Quad quad = load_table (own, (first + i) / 4 * Shape::TEAM);
      SPEC_UNROLL
      for (int j = 0; j < 4; j++)
        if (i + j < Count)
          values[i + j] = bit_cast<Word> (element_of (quad, j));
    }
  }
};

/* Each team's row holds the real numbers that are to be transformed. */
template <class Shape>
SPEC_DEVICE void
load_from_rows (TeamPoints<Shape> &points, const float *shared)
{
  Shape::load_on_teams ([&] (unsigned thread, unsigned team, unsigned rank) {
    const Complex *row = reinterpret_cast<const Complex *> (shared + team * Shape::ROW_FLOATS) +
        Shape::loader_of (rank);
    load_points<Shape> (points[thread].at, [=] (int point) { return row[point]; });
  });
}
