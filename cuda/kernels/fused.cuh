/* The fused kernel of a compiled shape: samples in, finished values out, with the frame in
 * registers between. A block takes a set of neighbouring items at a time, one for each of its
 * teams.
 *
 * Shared memory holds each team's exchange, which also serves for its buffered samples and its row
 * of bins. When averaging, the totals follow. */
#pragma once

#include "cuda/kernels/bulk-copy.cuh"
#include "cuda/kernels/butterflies.cuh"
#include "cuda/kernels/fused-common.cuh"
#include "cuda/kernels/portable.cuh"
#include "cuda/kernels/tuning.h"

struct FusedRow {
  int size, first, middle, last, threads, registers;
  SpecTwiddles twiddles;
  SpecFusedUse use;
};

#define FUSED_ROW(size, first, middle, last, threads, registers, twiddles, sets, use)              \
  {size, first, middle, last, threads, registers, SPEC_TWIDDLES_##twiddles, SPEC_FOR_##use},
constexpr FusedRow FUSED_ROWS[] = {SPEC_FUSED_KERNELS (FUSED_ROW)};
constexpr unsigned FUSED_ROW_COUNT = sizeof FUSED_ROWS / sizeof *FUSED_ROWS;

SPEC_CONSTEXPR bool
has_row_for_averages (int size, int points)
{
#define IS_SUCH(other, first, middle, last, threads, registers, twiddles, sets, use)               \
  (SPEC_FOR_##use == SPEC_FOR_AVERAGES && (other) == size &&                                       \
      (first) * (middle) * (last) == points) ||
  return SPEC_FUSED_KERNELS (IS_SUCH) false;
}

/* The sizes and index maps of one compiled shape.
 *
 * A frame has POINTS = FIRST x MIDDLE x LAST complex points, where those three are the radices of
 * the passes. The first pass has S = MIDDLE x LAST butterflies, and butterfly s takes the points
 * s, s + S, s + 2 S and so on. Its output k lands at row k, place s of the team's exchange. The
 * middle pass works there in place. Then the LAST places from LAST x q of row k are column
 * k + FIRST x q. One butterfly of the last pass turns column c into the transform's points c,
 * c + COLUMNS, c + 2 COLUMNS and so on.
 *
 * With radices 4, 1 and 2, butterfly 0 takes points 0, 2, 4 and 6, and butterfly 1 the odd ones.
 * Row k holds output k of both. It is column k, and gives points k and k + 4. */

template <int Size, int First, int Middle, int Last, int Threads, SpecTwiddles Twiddles,
    SpecFusedUse Use>
struct FusedShape {
  static constexpr int SIZE = Size, FIRST = First, MIDDLE = Middle, LAST = Last, THREADS = Threads;
  static constexpr SpecTwiddles TWIDDLES = Twiddles;
  static constexpr SpecFusedUse USE = Use;
  static constexpr bool KEEPS_TOTALS = Use == SPEC_FOR_AVERAGES;
  static constexpr bool IS_PLAIN = Use == SPEC_FOR_PLAIN_BANDS || Use == SPEC_FOR_PLAIN_BINS;
  static constexpr bool HAS_BANDS = Use == SPEC_FOR_BANDS || Use == SPEC_FOR_PLAIN_BANDS;
  static constexpr int POINTS = First * Middle * Last;
  static constexpr bool MAY_AVERAGE =
      KEEPS_TOTALS || (Use == SPEC_FOR_ANY && !has_row_for_averages (Size, POINTS));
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
   * would be short, it overlaps the one before instead, so that no load needs a condition. With 10
   * butterflies and 4 loaders, the rounds take butterflies 0 to 3, 4 to 7, and 6 to 9. */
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

template <unsigned Row, int Threads = FUSED_ROWS[Row].threads>
using ShapeOfRow = FusedShape<FUSED_ROWS[Row].size, FUSED_ROWS[Row].first, FUSED_ROWS[Row].middle,
    FUSED_ROWS[Row].last, Threads, FUSED_ROWS[Row].twiddles, FUSED_ROWS[Row].use>;

/* Brings a frame's samples into a team's registers. Every way gives the same bits, since which one
 * a frame takes depends on how the stream was cut into jobs. */

template <class Shape, class Load>
SPEC_DEVICE void
load_points (Complex *points, Load load)
{
  SPEC_UNROLL
  for (int i = 0; i < Shape::LOADED; i++)
    points[i] = load (Shape::first_pass_point (i));
}

template <class Shape, class Sample>
SPEC_DEVICE void
load_adjacent (const uint8_t *start, Complex *points)
{
  load_points<Shape> (points, [=] (int point) {
    return load_samples<Sample> (start + 2 * sizeof (Sample) * point, sizeof (Sample));
  });
}

/* Steps one pointer through memory: an address for each sample would not fit the registers. */
template <class Shape, class Sample>
SPEC_DEVICE void
load_strided (const uint8_t *at, uint32_t stride, Complex *points)
{
  const auto register_of = [] (int n) {
    return n % Shape::ROUNDS * Shape::FIRST + n / Shape::ROUNDS;
  };
  SPEC_UNROLL
  for (int n = 0; n < Shape::LOADED; n++) {
    if (n > 0) {
      const int step =
          Shape::first_pass_point (register_of (n)) - Shape::first_pass_point (register_of (n - 1));
      at = opaque (at + 2 * step * stride);
    }
    points[register_of (n)] = load_samples<Sample> (at, stride);
  }
}

template <class Shape>
SPEC_DEVICE void
load_direct_real (const SpecSource &source, const SpecFusedSegment &segment, Frame frame,
    unsigned loader, Complex *points)
{
  const uint8_t *start = direct_address (source, segment, frame, 2 * loader);
  const auto distance = [] (int i) {
    return Shape::first_pass_point (i) - Shape::first_pass_point (i - 1);
  };
  if (segment.load == SPEC_LOAD_WORD_PAIRS) {
    load_points<Shape> (points, [=] (int point) { return load_point (start, point); });
  } else if (Shape::IS_PLAIN || segment.load == SPEC_LOAD_WORDS) {
    load_adjacent<Shape, float> (start, points);
  } else if (segment.load == SPEC_LOAD_STRIDED_WORDS) {
    load_strided<Shape, float> (start, source.sample_stride, points);
  } else if (segment.load >= SPEC_LOAD_PLANAR_MIX) {
    load_mix<Shape::LOADED> (source, segment, start, points, distance);
    return;
  } else if (segment.load == SPEC_LOAD_DOUBLES) {
    const uint8_t *window =
        start + (int32_t) (source.window_offset - 2 * loader) * (int64_t) sizeof (double);
    load_doubles<Shape::LOADED> (source, window, start, points, distance);
    return;
  } else {
    if (segment.load == SPEC_LOAD_S16)
      load_adjacent<Shape, int16_t> (start, points);
    else
      load_strided<Shape, int16_t> (start, source.sample_stride, points);
    convert_halves<Shape::LOADED> (source, points);
    return;
  }
  if constexpr (!Shape::IS_PLAIN)
    convert_words<Shape::LOADED> (source, segment, frame.channel, points);
}

/* One load brings both halves of a point. */
template <class Shape>
SPEC_DEVICE void
load_direct_iq (const SpecSource &source, const SpecFusedSegment &segment, Frame frame,
    unsigned loader, Complex *points)
{
  const uint8_t *start = direct_address (source, segment, frame, loader);
  if (source.format == SPEC_FORMAT_F32) {
    load_points<Shape> (points, [=] (int point) { return load_point (start, point); });
  } else if (source.format == SPEC_FORMAT_S16) {
    load_points<Shape> (points, [=] (int point) {
      const int32_t pair = load_input<int32_t> (start + 4 * point);
      return Complex{(float) (int16_t) pair, (float) (pair >> 16)};
    });
  } else {
    const uint32_t zero = source.format == SPEC_FORMAT_U8 ? 0x8080 : 0;
    load_points<Shape> (
        points, [=] (int point) { return load_byte_pair (start + 2 * point, zero); });
  }
}

/* Reads the transform's whole span, even where the window is shorter. */
template <class Shape>
SPEC_DEVICE void
load_direct (const SpecSource &source, const SpecFusedSegment &segment, Frame frame, unsigned rank,
    Complex *points)
{
  if constexpr (Shape::IS_IQ)
    load_direct_iq<Shape> (source, segment, frame, Shape::loader_of (rank), points);
  else
    load_direct_real<Shape> (source, segment, frame, Shape::loader_of (rank), points);
}

/* Writes a frame's samples to shared memory, after any stream pre-emphasis. For I/Q it writes the
 * window's channel to every second float. */
template <class Shape>
SPEC_DEVICE void
buffer_frame (const SpecSource &source, const Window &window, unsigned rank, float *buffered)
{
  const auto fill = [&] (auto &samples, int lag, auto read) SPEC_INLINED {
    constexpr int BATCH = sizeof samples / sizeof (float);
    SPEC_NO_UNROLL
    for (unsigned n = rank; n < Shape::SIZE; n += BATCH * Shape::TEAM) {
      read ((int32_t) (n - source.window_offset));
      SPEC_UNROLL
      for (int i = 0; i < BATCH; i++)
        if (Shape::SIZE % (BATCH * Shape::TEAM) == 0 || n + i * Shape::TEAM < Shape::SIZE)
          add_lagged (source, lag, samples[i], buffered[(n + i * Shape::TEAM) << Shape::IS_IQ]);
    }
  };

  /* Simple windows take up to 16 samples at a time, in batches of equal size. */
  constexpr int EACH = (Shape::SIZE - 1) / Shape::TEAM + 1, BATCHES = (EACH - 1) / 16 + 1;
  constexpr int SIMPLE_BATCH = (EACH - 1) / BATCHES + 1;
  float simple[SIMPLE_BATCH], any[READ_BATCH];
  if (is_simple (source, window)) {
    fill (simple, 0, [&] (int32_t first) SPEC_INLINED {
      read_simple_window<SIMPLE_BATCH> (source, window, first, Shape::TEAM, simple);
    });
    return;
  }
  /* The largest teams have no registers left for this short cut. */
  if (!Shape::IS_PLAIN && Shape::TEAM < 512 && source.is_wide && window.is_inner) {
    fill (simple, 0, [&] (int32_t first) SPEC_INLINED {
      read_wide_window<SIMPLE_BATCH> (source, window, first, Shape::TEAM, simple);
    });
    return;
  }
  /* Other windows have no registers to spare, so their pre-emphasis works in shared memory. */
  for_each_lag (source, [&] (int lag) SPEC_INLINED {
    fill (any, lag, [&] (int32_t first) SPEC_INLINED {
      read_lagged (source, window, lag, first, Shape::TEAM, any);
    });
  });
}

/* What comes between loading a frame and its window: a short window's zeros, remove-dc and
 * pre-emphasis. The samples stay in registers, and threads swap only what a neighbour needs. */

template <class Shape>
using TeamPoints = PerThread<typename Shape::Points, Shape::THREADS>;

/* The points outside the window must be zero to begin with. They are left as minus the mean. */
template <class Shape>
SPEC_DEVICE void
remove_dc (const SpecFusedArgs &args, TeamPoints<Shape> &points, float *shared)
{
  /* Behind the places that emphasise () takes for real samples, which then needs no barrier. */
  constexpr int START = Shape::IS_IQ ? 0 : (Shape::POINTS + 4) / 4 * 4;
  static_assert (START + 2 * Shape::TEAM <= Shape::ROW_FLOATS);
  const auto sums_of = [=] (unsigned team) {
    return reinterpret_cast<Complex *> (shared + team * Shape::ROW_FLOATS + START);
  };
  Shape::on_teams ([&] (unsigned thread, unsigned team, unsigned rank) {
    const Complex *x = points[thread].at;
    Complex sum = x[0];
    SPEC_UNROLL
    for (int i = 1; i < Shape::LOADED; i++)
      sum = sum + x[i];
    sums_of (team)[rank] = sum;
  });
  barrier ();

  /* A large team first folds its sums into a few. */
  constexpr int SUMS = Shape::LOADERS > 64 ? 16 : Shape::LOADERS;
  if constexpr (SUMS < Shape::LOADERS) {
    Shape::on_teams ([&] (unsigned, unsigned team, unsigned rank) {
      if (rank < SUMS)
        sums_of (team)[rank] = add_every (sums_of (team), rank, SUMS, Shape::LOADERS);
    });
    barrier ();
  }
  Shape::load_on_teams ([&] (unsigned thread, unsigned team, unsigned) {
    Complex sum = {};
    SPEC_UNROLL_BY (Shape::LOADERS <= 16 ? 16 : 4)
    for (int i = 0; i < SUMS; i++)
      sum = sum + sums_of (team)[i];
    if (!Shape::IS_IQ)
      sum.re = sum.im = sum.re + sum.im;
    const float count = (float) args.source.window_size;
    const Complex mean = {fast_divide (sum.re, count), fast_divide (sum.im, count)};

    Complex *x = points[thread].at;
    SPEC_UNROLL
    for (int i = 0; i < Shape::LOADED; i++)
      x[i] = x[i] - mean;
  });
  if constexpr (Shape::IS_IQ)
    barrier ();
}

/* The real sample before a direct frame's transform. */
SPEC_DEVICE float
load_sample_before (const SpecSource &source, const SpecFusedSegment &segment, Frame frame)
{
  const uint8_t *at = direct_address (source, segment, frame, 0) - source.sample_stride;
  if (source.sample_bytes == 2 && !segment.s16_stereo)
    return (float) load_input<int16_t> (at);
  Complex word = {load_input<float> (at), 0};
  convert_words<1> (source, segment, frame.channel, &word);
  return word.re;
}

/* Takes `factor` times its predecessor from each sample. That of the first is 0, unless it lies at
 * the start of the team's row already. Of the real points (a, b), (c, d) and (e, f), the row gets
 * 0, b, d and f. The second point then finds b at its own place, and holds c itself. */
template <class Shape>
SPEC_DEVICE void
emphasise (float factor, TeamPoints<Shape> &points, float *shared, bool has_sample_before)
{
  /* Place p holds the last sample of point p - 1. */
  constexpr int FLOATS = Shape::IS_IQ ? 2 : 1;
  const auto places_of = [=] (unsigned team, unsigned rank) {
    return shared + team * (Shape::IS_IQ ? Shape::TEAM_FLOATS : Shape::ROW_FLOATS) + FLOATS * rank;
  };
  Shape::on_teams ([&] (unsigned thread, unsigned team, unsigned rank) {
    const Complex *x = points[thread].at;
    float *places = places_of (team, rank);
    if (rank == 0 && !has_sample_before)
      places[0] = places[FLOATS - 1] = 0;
    SPEC_UNROLL
    for (int i = 0; i < Shape::LOADED; i++) {
      if (!Shape::owns_butterfly (rank, i / Shape::FIRST))
        continue;
      if constexpr (Shape::IS_IQ)
        reinterpret_cast<Complex *> (places)[Shape::first_pass_point (i) + 1] = x[i];
      else
        places[Shape::first_pass_point (i) + 1] = x[i].im;
    }
  });
  barrier ();
  Shape::load_on_teams ([&] (unsigned thread, unsigned team, unsigned rank) {
    Complex *x = points[thread].at;
    const float *places = places_of (team, Shape::loader_of (rank));
    SPEC_UNROLL
    for (int i = 0; i < Shape::LOADED; i++) {
      const float *place = places + FLOATS * Shape::first_pass_point (i);
      x[i].im = fmaf (-factor, Shape::IS_IQ ? place[1] : x[i].re, x[i].im);
      x[i].re = fmaf (-factor, place[0], x[i].re);
    }
  });
}

/* Frame pre-emphasis takes the sample before the window to equal the first. Here it is zero, and
 * the window's first weight makes up for that. What the emphasis leaves just behind the window, the
 * window's own zeros remove. No barrier follows. */
template <class Shape>
SPEC_DEVICE void
prepare_frames (const SpecFusedArgs &args, bool is_direct, TeamPoints<Shape> &points, float *shared)
{
  const SpecSource &source = args.source;
  const auto clear_outside = [&] {
    Shape::load_on_teams ([&] (unsigned thread, unsigned, unsigned rank) {
      clear_outside_window<Shape::LOADED> (args.window + 4 * rank, Shape::TEAM, points[thread].at);
    });
  };

  /* The host sends I/Q with stream pre-emphasis, and that with remove-dc, the buffered way. */
  const bool emphasises_stream = !Shape::IS_IQ && is_direct && source.stream_preemphasis != 0;
  if (!emphasises_stream)
    clear_outside ();
  if (source.remove_dc) {
    remove_dc<Shape> (args, points, shared);
    if (source.frame_preemphasis != 0 && source.window_offset > 0)
      clear_outside ();
  }
  if (emphasises_stream || source.frame_preemphasis != 0)
    emphasise<Shape> (emphasises_stream ? source.stream_preemphasis : source.frame_preemphasis,
        points, shared, emphasises_stream && args.reads_sample_before);
  if (emphasises_stream)
    clear_outside ();
}

/* The passes of a compiled shape, each for one thread of a team. `Args` are those of this kernel or
 * of a synthesis. */

template <class Shape>
SPEC_DEVICE void
weigh_points (const SpecFusedArgs &args, unsigned rank, Complex *points)
{
  apply_window<Shape::LOADED, (Shape::LOADED > 32 || Shape::KEEPS_TOTALS)> (
      args.window + 4 * rank, Shape::TEAM, points);
}

template <class Shape, class Args>
SPEC_DEVICE void
first_pass (const Args &args, unsigned rank, Complex *points)
{
  weigh_points<Shape> (args, rank, points);
  SPEC_UNROLL
  for (int round = 0; round < Shape::ROUNDS; round++)
    fft<Shape::FIRST> (points + round * Shape::FIRST);
}

template <class Shape>
SPEC_DEVICE void
store_first_pass (unsigned rank, const Complex *points, Complex *exchange)
{
  SPEC_UNROLL
  for (int round = 0; round < Shape::ROUNDS; round++) {
    const Complex *x = points + round * Shape::FIRST;
    SPEC_UNROLL
    for (int k = 0; k < Shape::FIRST; k++)
      if (Shape::owns_butterfly (rank, round))
        exchange[k * Shape::PITCH + Shape::first_butterfly (round) + rank] = x[k];
  }
}

/* The neighbouring points that one access to the exchange moves: two, where they are aligned. */
template <class Shape, bool AreSingle = Shape::LAST % 2>
struct alignas (AreSingle ? 8 : 16) Neighbours {
  static constexpr int COUNT = AreSingle ? 1 : 2;
  Complex at[COUNT];
};

/* A thread stays in one row, so all its butterflies share their twiddles. With radices 4, 4 and 4,
 * two of a team's eight threads share each row. Rank 5 takes two butterflies of row 1: that of
 * places 2, 6, 10 and 14, and that of their neighbours 3, 7, 11 and 15. */
template <class Shape, class Args>
SPEC_DEVICE void
middle_pass (const Args &args, unsigned rank, Complex *exchange)
{
  /* Two wide butterflies would not fit the registers. Neighbouring threads then share a row, since
   * single points of neighbouring rows would meet on the same banks. */
  constexpr bool IS_WIDE = Shape::MIDDLE > 16;
  using Unit = Neighbours<Shape, Shape::LAST % 2 || IS_WIDE>;
  constexpr int UNITS = Shape::LAST / Unit::COUNT, SHARERS = Shape::TEAM / Shape::FIRST;
  constexpr int TURNS = (UNITS + SHARERS - 1) / SHARERS;
  const unsigned row = IS_WIDE ? rank / SHARERS : rank % Shape::FIRST;
  const unsigned first_unit = (IS_WIDE ? rank % SHARERS : rank / Shape::FIRST) * TURNS;
  Unit *places = reinterpret_cast<Unit *> (exchange + row * Shape::PITCH) + first_unit;
  const auto twiddles =
      derive_twiddles<Shape::MIDDLE> (args.middle_twiddles + 4 * row, Shape::FIRST);

  SPEC_UNROLL
  for (int turn = 0; turn < TURNS; turn++) {
    if ((Shape::TEAM - 1) / Shape::FIRST * TURNS + turn >= UNITS && first_unit + turn >= UNITS)
      break;
    Complex x[Unit::COUNT][Shape::MIDDLE];
    SPEC_UNROLL
    for (int j = 0; j < Shape::MIDDLE; j++) {
      const Unit unit = places[turn + j * UNITS];
      SPEC_UNROLL
      for (int i = 0; i < Unit::COUNT; i++)
        x[i][j] = unit.at[i];
    }
    SPEC_UNROLL
    for (int i = 0; i < Unit::COUNT; i++)
      twiddled_fft<Shape::MIDDLE> (x[i], twiddles);
    SPEC_UNROLL
    for (int j = 0; j < Shape::MIDDLE; j++) {
      Unit unit;
      SPEC_UNROLL
      for (int i = 0; i < Unit::COUNT; i++)
        unit.at[i] = x[i][j];
      places[turn + j * UNITS] = unit;
    }
  }
}

template <class Shape>
SPEC_DEVICE void
load_column (const Complex *exchange, unsigned column, Complex *points)
{
  using Unit = Neighbours<Shape>;
  const Unit *units = reinterpret_cast<const Unit *> (
      exchange + column % Shape::FIRST * Shape::PITCH + column / Shape::FIRST * Shape::LAST);
  SPEC_UNROLL
  for (int j = 0; j < Shape::LAST / Unit::COUNT; j++) {
    const Unit unit = units[j];
    SPEC_UNROLL
    for (int i = 0; i < Unit::COUNT; i++)
      points[j * Unit::COUNT + i] = unit.at[i];
  }
}

/* A thread takes a column and its mirror image, which hold the pairs that split_real () needs, so
 * no further exchange follows. Rank 0 takes the two columns that are their own mirrors, or twice
 * the only one. */
template <class Shape>
SPEC_DEVICE void
load_columns (const Complex *exchange, unsigned rank, Complex *points)
{
  constexpr unsigned OWN_MIRROR = Shape::COLUMNS % 2 ? 0 : Shape::TEAM;
  load_column<Shape> (exchange, rank, points);
  load_column<Shape> (exchange, rank ? Shape::COLUMNS - rank : OWN_MIRROR, points + Shape::LAST);
}

/* The factors that split_real () takes for a thread's pairs of bins. Tables hold a thread's values
 * two to a quad, with the threads side by side (cuda/tables.c). */
template <class Shape, class Args>
SPEC_DEVICE void
get_split_twiddles (const Args &args, unsigned rank, Complex *twiddles)
{
  constexpr int R = Shape::LAST;
  const float *table = args.split_twiddles + 4 * rank;
  if constexpr (Shape::TWIDDLES == SPEC_TWIDDLES_READ) {
    SPEC_UNROLL
    for (int q = 0; q < R; q += 2) {
      const Quad both = load_table (table, q / 2 * Shape::TEAM);
      twiddles[q] = both.low;
      if (q + 1 < R)
        twiddles[q + 1] = both.high;
    }
  } else {
    /* The table holds those of registers 0 and UPPER, and constant turns give the others. */
    constexpr Roots<R, 2 * R> turns;
    const Quad firsts = load_table (table, 0);
    SPEC_UNROLL
    for (int q = 0; q < R; q++) {
      const Complex first = q < Shape::UPPER ? firsts.low : firsts.high;
      twiddles[q] = q % Shape::UPPER ? first * turns[q % Shape::UPPER] : first;
    }
  }
}

/* Leaves bin rank + q x COLUMNS in register q, and POINTS minus that bin in register LAST + q. From
 * q = UPPER on, rank 0 holds what a thread numbered TEAM would. That leaves out bin POINTS / 2,
 * which has no pair, and is returned. I/Q needs no split, so there the bins are the transform's
 * points. With 4 columns and a last radix of 4, UPPER is 2, and bin 8 is returned:
 *
 *   register                  0  1  2  3   4  5  6  7
 *   rank 0, columns 0 and 2   0  4 10 14  16 12  6  2
 *   rank 1, columns 1 and 3   1  5  9 13  15 11  7  3 */
template <class Shape, class Args>
SPEC_DEVICE Complex
last_pass (const Args &args, unsigned rank, Complex *points)
{
  constexpr int R = Shape::LAST, UPPER = Shape::UPPER;
  const bool has_own_mirrors = UPPER < R && rank == 0;
  Complex column[R], mirror[R], twiddles[R];
  const Twiddles<R> last_twiddles = derive_twiddles<R> (args.last_twiddles + 4 * rank, Shape::TEAM);
  SPEC_UNROLL
  for (int j = 0; j < R; j++) {
    column[j] = points[j];
    mirror[j] = points[R + j];
  }
  twiddled_fft<R> (column, last_twiddles, !has_own_mirrors);
  mirrored_fft<R> (mirror, last_twiddles);

  if constexpr (!Shape::IS_IQ)
    get_split_twiddles<Shape> (args, rank, twiddles);
  SPEC_UNROLL
  for (int q = 0; q < R; q++) {
    points[q] = has_own_mirrors && q >= UPPER ? mirror[R - 1 - q] : column[q];
    points[R + q] = has_own_mirrors && q < UPPER ? column[(R - q) % R] : mirror[q];
    if constexpr (!Shape::IS_IQ)
      split_real (points[q], points[R + q], twiddles[q]);
  }
  const Complex middle = R % 2 ? mirror[R / 2] : column[R / 2];
  return Shape::IS_IQ ? middle : Complex{2 * middle.re, -2 * middle.im};
}

/* From the bins in a compiled shape's registers to the output, through rows in shared memory. Whole
 * spectra lie there as they will in the output. Other rows are cropped or go through a filterbank,
 * and have their log taken, on the way out. */

/* The powers or magnitudes of a thread's bins, in the order of last_pass (). The middle one comes
 * last, behind whole quads of the others. */
template <class Shape>
struct Levels {
  static constexpr int MIDDLE = SPEC_TOTAL_FLOATS (Shape::LAST) - 1;
  float at[MIDDLE + 1];

  SPEC_DEVICE void take_powers (
      const SpecBins &bins, unsigned rank, const Complex *points, Complex middle)
  {
    SPEC_UNROLL
    for (int i = 0; i < 2 * Shape::LAST; i++)
      at[i] = power_of (bins, points[i], i % Shape::LAST == 0 && rank == 0);
    at[MIDDLE] = power_of (bins, middle, false);
  }

  template <class Change>
  SPEC_DEVICE void change_each (Change change)
  {
    SPEC_UNROLL
    for (int i = 0; i < 2 * Shape::LAST; i++)
      at[i] = change (at[i], i);
    at[MIDDLE] = change (at[MIDDLE], MIDDLE);
  }

  SPEC_DEVICE void take_logs (const SpecLogArgs &log)
  {
    change_each ([&] (float level, int) { return log_of (log, level); });
  }
};

/* The halves of an I/Q spectrum change places, so that its frequencies rise. With a `Direction` of
 * -1, the bins go backwards from `row`. */
template <class Shape, int Direction = 1, class Bin>
SPEC_DEVICE void
store_bins (unsigned rank, const Bin *bins, Bin middle, Bin *row)
{
  const unsigned upper_rank = rank ? rank : Shape::TEAM;
  SPEC_UNROLL
  for (int q = 0; q < Shape::LAST; q++) {
    const int column = (int) (q < Shape::UPPER ? rank : upper_rank);
    const int shift = !Shape::IS_IQ ? 0 : q < Shape::UPPER ? Shape::POINTS / 2 : -Shape::POINTS / 2;
    /* With an odd number of columns, rank 0 holds each of its bins twice. */
    if (Shape::UPPER == Shape::LAST && 2 * q > Shape::LAST && rank == 0)
      continue;
    (row + Direction * column)[Direction * (q * Shape::COLUMNS + shift)] = bins[q];
    (row + Direction * (Shape::POINTS - column))[Direction * (-q * Shape::COLUMNS - shift)] =
        bins[Shape::LAST + q];
  }
  if (Shape::UPPER < Shape::LAST && rank == 0)
    row[Shape::IS_IQ ? 0 : Direction * Shape::POINTS / 2] = middle;
}

template <class Shape>
SPEC_DEVICE bool
writes_whole_rows (const SpecFusedArgs &args)
{
  return Shape::USE == SPEC_FOR_PLAIN_BINS || (!Shape::HAS_BANDS && args.writes_whole_rows);
}

/* A team's row, for the set whose output starts at `output`. */
template <class Shape>
SPEC_DEVICE float *
row_of (const SpecFusedArgs &args, unsigned team, float *shared, const float *output)
{
  if constexpr (Shape::HAS_BANDS)
    return shared + team * Shape::ROW_FLOATS;
  return shared + (writes_whole_rows<Shape> (args) ? run_start (output) : 0) +
      team * args.row_floats;
}

template <class Shape>
SPEC_DEVICE void
store_levels (unsigned rank, const Levels<Shape> &levels, bool is_whole_row, float *row)
{
  store_bins<Shape> (rank, levels.at, levels.at[Levels<Shape>::MIDDLE], row);
  /* A filter reads the last bin's whole quad, where another frame's NaN might be left. */
  SPEC_UNROLL
  for (int i = Shape::BINS; i % 4; i++)
    if (rank == 0 && !is_whole_row)
      row[i] = 0;
}

/* A thread's running totals for an average. They lie behind the exchanges, with the threads side by
 * side, unless the shape keeps them in registers. */
template <class Shape>
struct Totals {
  static constexpr int MIDDLE = Levels<Shape>::MIDDLE;
  Levels<Shape> kept;

  /* Where a thread's totals from number `i` on lie. */
  template <class Value>
  static SPEC_DEVICE Value &place (int i, unsigned thread, float *shared)
  {
    return reinterpret_cast<Value *> (shared + Shape::BLOCK_FLOATS + i * Shape::THREADS)[thread];
  }

  SPEC_DEVICE Levels<Shape> get (unsigned thread, float *shared) const
  {
    Levels<Shape> totals;
    if constexpr (Shape::KEEPS_TOTALS) {
      totals = kept;
    } else {
      SPEC_UNROLL
      for (int i = 0; i < MIDDLE; i += 4) {
        const Quad quad = place<Quad> (i, thread, shared);
        float *to = totals.at + i;
        to[0] = quad.low.re, to[1] = quad.low.im, to[2] = quad.high.re, to[3] = quad.high.im;
      }
      totals.at[MIDDLE] = place<float> (MIDDLE, thread, shared);
    }
    return totals;
  }

  SPEC_DEVICE void set (unsigned thread, float *shared, const Levels<Shape> &totals)
  {
    if constexpr (Shape::KEEPS_TOTALS) {
      kept = totals;
    } else {
      SPEC_UNROLL
      for (int i = 0; i < MIDDLE; i += 4) {
        const float *from = totals.at + i;
        place<Quad> (i, thread, shared) = {{from[0], from[1]}, {from[2], from[3]}};
      }
      place<float> (MIDDLE, thread, shared) = totals.at[MIDDLE];
    }
  }

  SPEC_DEVICE void add (bool maximum, unsigned thread, float *shared, const Levels<Shape> &levels)
  {
    Levels<Shape> totals = get (thread, shared);
    if (maximum)
      totals.change_each ([&] (float total, int i) { return larger_bin (total, levels.at[i]); });
    else
      totals.change_each ([&] (float total, int i) { return total + levels.at[i]; });
    set (thread, shared, totals);
  }
};

/* Each thread loads its next piece while it works on one, and the first while the block meets. It
 * takes `Group` rows at a time. */
template <class Shape, int Group = Shape::TEAMS, class Args>
SPEC_DEVICE void
write_bands (const Args &args, const Rows &rows)
{
  const SpecFilterbankArgs &filterbank = args.filterbank;
  PerThread<Piece, Shape::THREADS> next;
  const auto work_through = [&] (unsigned first, unsigned count, auto work) {
    on_each_thread (Shape::THREADS,
        [&] (unsigned thread) { next[thread] = load_piece (filterbank, first + thread); });
    barrier ();
    on_each_thread (Shape::THREADS, [&] (unsigned thread) {
      SPEC_NO_UNROLL
      for (unsigned i = thread; i < count; i += Shape::THREADS) {
        const Piece piece = next[thread];
        next[thread] = load_piece (filterbank, first + i + Shape::THREADS);
        work (piece, i);
      }
    });
  };
  const auto for_each_group = [&] (auto work) SPEC_INLINED {
    static_assert (Shape::TEAMS % Group == 0);
    SPEC_NO_UNROLL
    for (unsigned row = 0; row < Shape::TEAMS; row += Group)
      work (Rows{rows.first + row * rows.pitch, rows.pitch, rows.count - row,
          rows.output + row * args.values});
  };
  work_through (0, filterbank.piece_count, [&] (Piece piece, unsigned index) {
    for_each_group (
        [&] (const Rows &group) { apply_piece<Group> (args, piece, index, group, Group); });
  });
  if (filterbank.wide_bands)
    work_through (filterbank.piece_count, filterbank.wide_bands, [&] (Piece band, unsigned) {
      for_each_group (
          [&] (const Rows &group) { finish_wide_band<Group> (args, band, group, Group); });
    });
}

/* Waits for the rows, and writes the first `items` of them. No barrier follows. */
template <class Shape>
SPEC_DEVICE void
write_rows (const SpecFusedArgs &args, unsigned items, float *shared, float *output)
{
  if (Shape::HAS_BANDS || (!Shape::IS_PLAIN && args.filterbank.pieces)) {
    write_bands<Shape> (args, {shared, Shape::ROW_FLOATS, items, output});
    return;
  }
  if (writes_whole_rows<Shape> (args)) {
    copy_run (Shape::THREADS, shared, items * args.values, output);
    return;
  }
  barrier ();
  on_each_thread (Shape::THREADS, [&] (unsigned thread) {
    copy_rows (args, thread, Shape::THREADS, {shared, args.row_floats, items, output});
  });
}

/* A block's way through those steps. */

template <class Shape>
SPEC_DEVICE Complex *
exchange_of (float *shared, unsigned team)
{
  return reinterpret_cast<Complex *> (shared + team * Shape::TEAM_FLOATS);
}

/* Waits until nothing reads shared memory any more, not even the rows of the set before. */
template <class Shape>
SPEC_DEVICE void
reclaim_shared_memory ()
{
  if constexpr (!Shape::HAS_BANDS)
    wait_for_copies ();
  barrier ();
}

/* Loads frame `step`, or the last, of each item of the set. */
template <class Shape>
SPEC_DEVICE void
load_set (const SpecFusedArgs &args, const SpecFusedSegment &segment, uint32_t first_item,
    bool is_direct, unsigned step, TeamPoints<Shape> &points, float *shared)
{
  const auto frame_of_team = [&] (unsigned team) {
    return frame_of<Shape::MAY_AVERAGE> (args, segment, first_item + team, step);
  };
  if (is_direct) {
    const bool reads_sample_before = !Shape::IS_IQ && !Shape::IS_PLAIN && args.reads_sample_before;
    if (reads_sample_before)
      reclaim_shared_memory<Shape> ();
    Shape::load_on_teams ([&] (unsigned thread, unsigned team, unsigned rank) {
      const Frame frame = frame_of_team (team);
      const float before =
          reads_sample_before ? load_sample_before (args.source, segment, frame) : 0;
      load_direct<Shape> (args.source, segment, frame, rank, points[thread].at);
      if (reads_sample_before && thread == team * Shape::TEAM)
        shared[team * Shape::ROW_FLOATS] = before;
      prefetch_frame<Shape::IS_PLAIN> (
          args, segment, frame, rank + frame.channel * args.prefetch.channel_lines);
    });
  } else {
    reclaim_shared_memory<Shape> ();
    Shape::on_teams ([&] (unsigned, unsigned team, unsigned rank) {
      constexpr unsigned COMPONENTS = Shape::IS_IQ ? 2 : 1;
      const Frame frame = frame_of_team (team);
      SPEC_NO_UNROLL
      for (unsigned i = 0; i < COMPONENTS; i++)
        buffer_frame<Shape> (args.source,
            open_window (args.source, segment.samples,
                {frame.signal, frame.index, frame.channel * COMPONENTS + i}),
            rank, shared + team * Shape::TEAM_FLOATS + i);
    });
    barrier ();
    Shape::load_on_teams ([&] (unsigned thread, unsigned team, unsigned rank) {
      const Complex *buffered = exchange_of<Shape> (shared, team) + Shape::loader_of (rank);
      load_points<Shape> (points[thread].at, [=] (int point) { return buffered[point]; });
    });
  }
  if (!Shape::IS_PLAIN && args.is_prepared) {
    reclaim_shared_memory<Shape> ();
    prepare_frames<Shape> (args, is_direct, points, shared);
  }
}

/* Runs all but the last pass, and leaves each thread its two columns. No barrier follows. */
template <class Shape, class Args>
SPEC_DEVICE void
run_early_passes (const Args &args, TeamPoints<Shape> &points, float *shared)
{
  Shape::load_on_teams ([&] (unsigned thread, unsigned, unsigned rank) {
    first_pass<Shape> (args, rank, points[thread].at);
  });
  reclaim_shared_memory<Shape> ();
  Shape::on_teams ([&] (unsigned thread, unsigned team, unsigned rank) {
    store_first_pass<Shape> (rank, points[thread].at, exchange_of<Shape> (shared, team));
  });
  barrier ();
  if constexpr (Shape::MIDDLE > 1) {
    Shape::on_teams ([&] (unsigned, unsigned team, unsigned rank) {
      middle_pass<Shape> (args, rank, exchange_of<Shape> (shared, team));
    });
    barrier ();
  }
  Shape::load_on_teams ([&] (unsigned thread, unsigned team, unsigned rank) {
    load_columns<Shape> (exchange_of<Shape> (shared, team), rank, points[thread].at);
  });
}

/* Adds this round's levels to the totals. The last round leaves their average in `levels`. */
template <class Shape>
SPEC_DEVICE void
average_levels (const SpecFusedArgs &args, uint32_t frames, unsigned round, unsigned thread,
    Levels<Shape> &levels, Totals<Shape> &totals, float *shared)
{
  if (round < frames)
    totals.add (args.maximum, thread, shared, levels);
  if (round + 1 < args.rounds)
    return;
  const float factor = average_factor (args, frames);
  levels = totals.get (thread, shared);
  levels.change_each ([=] (float total, int) { return factor * total; });
}

/* A block works in rounds: through one set after another, or when averaging, through the frames of
 * its only set. */
template <class Shape>
SPEC_DEVICE void
run_fused_block (
    const SpecFusedArgs &args, const SpecFusedSegment &segment, uint32_t block, float *shared)
{
  const bool is_averaging = Shape::KEEPS_TOTALS || (Shape::MAY_AVERAGE && args.span > 1);
  const uint32_t begin = block * args.items_per_block;

  PerThread<Totals<Shape>, Shape::THREADS> totals;
  if (is_averaging)
    on_each_thread (
        Shape::THREADS, [&] (unsigned thread) { totals[thread].set (thread, shared, {}); });

  SPEC_NO_UNROLL
  for (unsigned round = 0; round < args.rounds; round++) {
    const uint32_t first_item = begin + (is_averaging ? 0 : round * Shape::TEAMS);
    if (first_item >= segment.items)
      break;
    bool is_direct = is_direct_set (args, segment, first_item);
    /* An average judges its set in each round, since keeping the answer would take a register. */
    if (!is_direct && args.is_ragged) {
      const SetKind kind =
          judge_ragged_set<Shape::MAY_AVERAGE> (args, segment, opaque (first_item), Shape::TEAMS);
      if (uniformly (kind == SET_PAST_END))
        break;
      is_direct = uniformly (kind == SET_DIRECT);
    }
    TeamPoints<Shape> points;
    load_set<Shape> (args, segment, first_item, is_direct, round, points, shared);
    run_early_passes<Shape> (args, points, shared);

    const bool fills_rows = !is_averaging || round + 1 == args.rounds;
    float *output = segment.output + (uint64_t) first_item * args.values;
    if (fills_rows)
      barrier ();
    Shape::on_teams ([&] (unsigned thread, unsigned team, unsigned rank) {
      const Complex *bins = points[thread].at;
      const Complex middle = last_pass<Shape> (args, rank, points[thread].at);
      float *row = row_of<Shape> (args, team, shared, output);
      Levels<Shape> levels;

      /* The commonest kinds of row have a branch each, in which the compiler can spread the stores
       * among the arithmetic. That saves up to 8%. */
      if (Shape::IS_PLAIN || (!Shape::KEEPS_TOTALS && args.rows == SPEC_ROWS_POWER)) {
        levels.take_powers (args.bins, rank, bins, middle);
        store_levels<Shape> (rank, levels, writes_whole_rows<Shape> (args), row);
      } else if (Shape::USE == SPEC_FOR_ANY && args.rows == SPEC_ROWS_LOG_POWER) {
        levels.take_powers (args.bins, rank, bins, middle);
        levels.take_logs (args.log);
        store_levels<Shape> (rank, levels, writes_whole_rows<Shape> (args), row);
      } else if (Shape::USE == SPEC_FOR_ANY && args.rows == SPEC_ROWS_COMPLEX) {
        store_bins<Shape> (rank, bins, middle, reinterpret_cast<Complex *> (row));
      } else {
        levels.take_powers (args.bins, rank, bins, middle);
        if (args.bins.value == SPEC_BIN_MAGNITUDE)
          levels.change_each ([&] (float power, int) { return magnitude_of (args.bins, power); });
        if (is_averaging)
          average_levels<Shape> (args, task_of (args, segment, first_item + team).frames.count,
              round, thread, levels, totals[thread], shared);
        if (!fills_rows)
          return;
        if (writes_whole_rows<Shape> (args) && args.log.enabled)
          levels.take_logs (args.log);
        store_levels<Shape> (rank, levels, writes_whole_rows<Shape> (args), row);
      }
    });
    if (fills_rows)
      write_rows<Shape> (args, smaller (Shape::TEAMS, segment.items - first_item), shared, output);
  }
  if constexpr (!Shape::HAS_BANDS)
    wait_for_copies ();
}
