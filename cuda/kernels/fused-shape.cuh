/* The sizes and index maps of one compiled shape.
 *
 * Point s + S m of the packed frame goes to butterfly s of the first pass, whose output k lands at
 * row k, place s of the team's exchange. The middle pass works there in place. Then the LAST
 * places from LAST x q of row k are column k + FIRST x q, which one butterfly of the last pass
 * turns into points column + COLUMNS x j. */
#pragma once

#include "cuda/kernels/portable.cuh"
#include "cuda/kernels/tuning.h"

template <int Size, int First, int Middle, int Last, int Threads, SpecTwiddles Twiddles,
    SpecFusedUse Use>
struct FusedShape {
  static constexpr int SIZE = Size, FIRST = First, MIDDLE = Middle, LAST = Last, THREADS = Threads;
  static constexpr SpecTwiddles TWIDDLES = Twiddles;
  static constexpr SpecFusedUse USE = Use;
  static constexpr bool KEEPS_TOTALS = Use == SPEC_FOR_AVERAGES;
  static constexpr bool MAY_AVERAGE = Use != SPEC_FOR_BANDS;
  static constexpr int POINTS = First * Middle * Last;
  static constexpr bool IS_IQ = POINTS == Size;
  static constexpr int BINS = IS_IQ ? POINTS : POINTS + 1;
  static constexpr int COLUMNS = First * Middle;
  static constexpr int FIRST_BUTTERFLIES = Middle * Last;
  static constexpr int TEAM = SPEC_TEAM_THREADS (First, Middle);
  static constexpr int TEAMS = Threads / TEAM;
  static constexpr int LOADERS = SPEC_LOADERS (First, Middle, Last);
  static constexpr int ROUNDS = SPEC_FIRST_ROUNDS (First, Middle, Last);
  static constexpr int LOADED = ROUNDS * First; /* points a thread, in the first pass */
  static constexpr int PITCH = SPEC_EXCHANGE_PITCH (Middle, Last);
  static constexpr int TEAM_FLOATS = SPEC_TEAM_FLOATS (First, Middle, Last);
  static constexpr int BLOCK_FLOATS = SPEC_BLOCK_FLOATS (First, Middle, Last, Threads);
  static constexpr int ROW_FLOATS = SPEC_ROW_FLOATS (First, Middle, Last);
  static constexpr int UPPER = SPEC_UPPER_REGISTER (COLUMNS, Last);

  static_assert ((IS_IQ && COLUMNS % 2 == 0 && Last % 2 == 0) || 2 * POINTS == Size);
  static_assert (TEAMS > 0 && LOADED <= 64 && ROW_FLOATS >= BINS + 3);
  static_assert (BLOCK_FLOATS >= 2 * TEAMS * BINS + 2, "for a run of complex bins");

  struct Points {
    Complex at[LOADED > 2 * Last ? LOADED : 2 * Last];
  };

  /* Threads that are not needed for the first pass repeat the last one that is. */
  static SPEC_DEVICE unsigned loader_of (unsigned rank)
  {
    return LOADERS == TEAM ? rank : smaller (rank, LOADERS - 1);
  }

  /* A loader's butterfly in a round of the first pass is this plus its number. Where the last round
   * would be short, it overlaps the one before instead, so that no load needs a condition. */
  static SPEC_CONSTEXPR int first_butterfly (int round)
  {
    return round + 1 < ROUNDS ? round * LOADERS : FIRST_BUTTERFLIES - LOADERS;
  }

  /* Whether the thread's butterfly is its own, and no repeat of another's. */
  static SPEC_DEVICE bool owns_butterfly (unsigned rank, int round)
  {
    return (LOADERS == TEAM || rank < LOADERS) &&
        (int) rank >= round * LOADERS - first_butterfly (round);
  }

  /* The point that a loader holds in register `i` before the first pass is this plus its number. */
  static SPEC_CONSTEXPR int first_pass_point (int i)
  {
    return first_butterfly (i / First) + i % First * FIRST_BUTTERFLIES;
  }

  /* The compiler's own division of so small a number takes several 16-bit steps more. */
  static SPEC_DEVICE unsigned team_of (unsigned thread)
  {
    return TEAM & (TEAM - 1) ? thread * (65535 / TEAM + 1) >> 16 : thread / TEAM;
  }

  /* Runs `work (thread, team, rank)`, which only fills registers. Spare threads shadow the last
   * team: if they skipped it, the compiler would keep their old registers alive. */
  template <class Work>
  static SPEC_DEVICE void load_on_teams (Work work)
  {
    on_each_thread (Threads, [&] (unsigned thread) {
      const unsigned team = team_of (thread);
      work (thread, smaller (team, TEAMS - 1), thread - team * TEAM);
    });
  }

  /* The same for any other work. Threads left over from whole teams idle. */
  template <class Work>
  static SPEC_DEVICE void on_teams (Work work)
  {
    on_each_thread (Threads, [&] (unsigned thread) {
      const unsigned team = TEAMS == 1 ? 0 : team_of (thread);
      if (Threads % TEAM == 0 || thread < TEAMS * TEAM)
        work (thread, team, thread - team * TEAM);
    });
  }
};

struct FusedRow {
  int size, first, middle, last, threads, registers;
  SpecTwiddles twiddles;
  SpecFusedUse use;
};

#define FUSED_ROW(size, first, middle, last, threads, registers, twiddles, sets, use)              \
  {size, first, middle, last, threads, registers, SPEC_TWIDDLES_##twiddles, SPEC_FOR_##use},
constexpr FusedRow FUSED_ROWS[] = {SPEC_FUSED_KERNELS (FUSED_ROW)};
constexpr unsigned FUSED_ROW_COUNT = sizeof FUSED_ROWS / sizeof *FUSED_ROWS;

template <unsigned Row>
using ShapeOfRow = FusedShape<FUSED_ROWS[Row].size, FUSED_ROWS[Row].first, FUSED_ROWS[Row].middle,
    FUSED_ROWS[Row].last, FUSED_ROWS[Row].threads, FUSED_ROWS[Row].twiddles, FUSED_ROWS[Row].use>;
