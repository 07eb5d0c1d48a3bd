/* The sizes and index maps of one fused kernel.
 *
 * Point s + S m of the packed frame goes to butterfly s of the first pass, whose output k lands at
 * row k, place s of the team's exchange. The middle pass works there in place. Then the LAST
 * places from LAST x q of row k are column k + FIRST x q, which one butterfly of the last pass
 * turns into points column + COLUMNS x j. */
#pragma once

#include "cuda/kernels/portable.cuh"
#include "cuda/kernels/tuning.h"

template <int Size, int First, int Middle, int Last, int Threads, bool KeepsTwiddles>
struct FusedShape {
  static constexpr int SIZE = Size, FIRST = First, MIDDLE = Middle, LAST = Last, THREADS = Threads;
  static constexpr bool KEEPS_TWIDDLES = KeepsTwiddles;
  static constexpr int POINTS = First * Middle * Last;
  static constexpr bool IS_IQ = POINTS == Size;
  static constexpr int BINS = IS_IQ ? POINTS : POINTS + 1;
  static constexpr int COLUMNS = First * Middle;
  static constexpr int FIRST_BUTTERFLIES = Middle * Last;
  static constexpr int TEAM = SPEC_TEAM_THREADS (First, Middle);
  static constexpr int TEAMS = Threads / TEAM;
  static constexpr int HELD = 2 * Last; /* points a thread */
  static constexpr int TEAM_FLOATS = SPEC_TEAM_FLOATS (First, Middle, Last);

  /* An odd number of quads, so that the threads' loads from their rows miss each other's banks. */
  static constexpr int ROW = FIRST_BUTTERFLIES / 4 * 4 + 2;

  /* Real spectra are stored 4 bytes a thread, so teams lie half as many banks apart. */
  static constexpr int REAL_ROW_FLOATS = TEAM_FLOATS - (TEAM + 3) / 4 * 4;

  static_assert ((IS_IQ || 2 * POINTS == Size) && HELD % First == 0 && Last % 2 == 0);
  static_assert (Middle == 1 || (TEAM % First == 0 && HELD % (2 * Middle) == 0));
  static_assert (TEAM_FLOATS >= Size + TEAM + 2 && TEAM_FLOATS % 4 == 0 && POINTS % 4 == 0);
  static_assert (TEAM_FLOATS >= 2 * First * ROW && HELD % 4 == 0 && TEAMS > 0);

  struct Points {
    Complex at[HELD];
  };

  /* The point that a thread holds in register `i` before the first pass is this plus its number. */
  static SPEC_CONSTEXPR int first_pass_point (int i)
  {
    return i / First * TEAM + i % First * FIRST_BUTTERFLIES;
  }

  /* A phase that only fills registers. Spare threads shadow the last team: if they skipped it, the
   * compiler would keep their old registers alive. */
  template <class Work>
  static SPEC_DEVICE void loading_phase (Work work)
  {
    phase<Threads> ([&] (unsigned thread) {
      work (thread, smaller (thread / TEAM, TEAMS - 1), thread % TEAM);
    });
  }

  /* Runs `work (thread, team, rank)` as one phase. Threads left over from whole teams idle. */
  template <class Work>
  static SPEC_DEVICE void team_phase (Work work)
  {
    phase<Threads> ([&] (unsigned thread) {
      if (Threads % TEAM == 0 || thread < TEAMS * TEAM)
        work (thread, TEAMS == 1 ? 0 : thread / TEAM, thread % TEAM);
    });
  }
};
