/* For remove-trend: writes each window's samples, less their least-squares line, to a buffer in
 * which the windows follow each other. A team of threads takes one window. */
#pragma once

#include "cuda/kernels/source.cuh"
#include "cuda/kernels/trend-args.h"

/* The sum of some samples, and that of each times its place. See SpecTrendFit. */
template <class Real>
struct alignas (2 * sizeof (Real)) Moments {
  Real sum, moment;

  SPEC_DEVICE void add (Moments other)
  {
    sum += other.sum;
    moment += other.moment;
  }
};

/* One thread's part of a window. In each chunk it takes `Count` samples that lie a team apart. */
template <int Count>
struct TrendShare {
  const SpecTrendArgs &args;
  uint32_t team, rank;
  Frame frame;
  bool exists;

  SPEC_DEVICE TrendShare (
      const SpecTrendArgs &all, const SpecTrendSegment &segment, uint32_t block, unsigned thread)
      : args (all), team (1U << all.team_bits), rank (thread & (team - 1))
  {
    const SpecGpuSignals &signals = args.source.signals;
    const uint32_t item =
        block * (SPEC_TREND_THREADS >> args.team_bits) + (thread >> args.team_bits);
    frame = locate_item (args.source, item, segment.frames, segment.by_frames);
    exists = frame.signal < signals.count &&
        (!signals.ends || frame.index < signals.ends[frame.signal].frames);
  }

  SPEC_DEVICE uint32_t first (uint32_t chunk) const
  {
    return chunk * Count * team + rank;
  }

  /* It is hidden, or the compiler would keep all its multiples through the loop of chunks. */
  SPEC_DEVICE uint32_t step () const
  {
    return opaque (team);
  }

  /* Calls `visit (i, place)` for each of the chunk's samples. */
  template <class Real, class Visit>
  SPEC_DEVICE void for_places (uint32_t chunk, Visit visit) const
  {
    const float start = fmaf ((float) first (chunk), args.fit.step, args.fit.first);
    const Real rise = (float) step () * args.fit.step;
    Real place = start;
    SPEC_UNROLL
    for (int i = 0; i < Count; i++, place += rise)
      visit (i, place);
  }

  /* Samples outside the window must be zeros. */
  template <class Real>
  SPEC_DEVICE Moments<double> measure (uint32_t chunk, const Real *samples) const
  {
    Moments<Real> sums = {};
    for_places<Real> (chunk, [&] (int i, Real place) {
      sums.add ({samples[i], place * samples[i]});
    });
    return {sums.sum, sums.moment};
  }

  /* `totals` are the whole window's. */
  template <class Real>
  SPEC_DEVICE void subtract_line (uint32_t chunk, Moments<Real> totals, Real *samples) const
  {
    const Real mean = totals.sum * (Real) args.fit.by_count;
    const Real slope = totals.moment * (Real) args.fit.by_squares;
    for_places<Real> (
        chunk, [&] (int i, Real place) { samples[i] = samples[i] - mean - slope * place; });
  }

  /* Calls `visit (i, address)` for those of the chunk's samples that lie within the window. */
  template <class Visit>
  SPEC_DEVICE void for_outputs (const SpecTrendSegment &segment, uint32_t chunk, Visit visit) const
  {
    const uint32_t beside = args.writes_pairs ? frame.channel : 0;
    const uint64_t plane = frame.signal * args.source.channels + frame.channel - beside;
    const uint32_t position = frame.index * args.pitch + first (chunk);
    float *output = segment.output + plane * segment.frames * args.pitch +
        ((uint64_t) position << args.writes_pairs) + beside;
    const uint32_t apart = step (), floats = apart << args.writes_pairs;
    uint32_t n = first (chunk);
    SPEC_UNROLL
    for (int i = 0; i < Count; i++, n += apart)
      if (n < args.source.window_size)
        visit (i, output + i * floats);
  }
};

/* A large team adds its threads' moments up in two steps, first into this many. */
constexpr uint32_t TREND_ADDERS = 16;

template <class Real>
SPEC_DEVICE Moments<Real>
add_moments (const Moments<Real> *moments, uint32_t step, uint32_t end)
{
  Moments<Real> total = {};
  SPEC_UNROLL_BY (4)
  for (uint32_t i = 0; i < end; i += step)
    total.add (moments[i]);
  return total;
}

template <class Real>
SPEC_DEVICE void
fold_moments (const SpecTrendArgs &args, Moments<Real> *moments)
{
  const uint32_t team = 1U << args.team_bits;
  if (team > TREND_ADDERS)
    phase<SPEC_TREND_THREADS> ([&] (unsigned thread) {
      if ((thread & (team - 1)) < TREND_ADDERS)
        moments[thread] = add_moments (moments + thread, TREND_ADDERS, team);
    });
}

template <class Real>
SPEC_DEVICE Moments<Real>
total_moments (const SpecTrendArgs &args, const Moments<Real> *moments, unsigned thread)
{
  const uint32_t team = 1U << args.team_bits;
  return add_moments (moments + (thread & -team), 1, smaller (team, TREND_ADDERS));
}

/* The signals of the output have no padding, and end with their last window. */
SPEC_DEVICE void
restate_end (const SpecTrendArgs &args, uint32_t signal)
{
  SpecSignalEnd end = args.source.signals.ends[signal];
  end.run_samples = end.run_length = (int64_t) end.frames * args.pitch;
  end.end_inner_frame = end.frames;
  args.ends[signal] = end;
}

/* `read (share, thread, chunk, samples)` gives floats. The last chunk stays in registers until the
 * line is known, and earlier ones wait in the output. */
template <int Count, class Read>
SPEC_DEVICE void
write_without_lines (const SpecTrendArgs &args, const SpecTrendSegment &segment, uint32_t block,
    Moments<float> *moments, Read read)
{
  struct Held {
    float samples[Count];
  };
  PerThread<Held, SPEC_TREND_THREADS> held;
  phase<SPEC_TREND_THREADS> ([&] (unsigned thread) SPEC_INLINED {
    const TrendShare<Count> share (args, segment, block, thread);
    const Frame &frame = share.frame;
    if (args.source.signals.ends && frame.signal < args.source.signals.count &&
        (frame.index | frame.channel | share.rank) == 0)
      restate_end (args, frame.signal);

    float *samples = held[thread].samples;
    Moments<double> total = {};
    SPEC_NO_UNROLL
    for (uint32_t chunk = 0; chunk < args.chunks && share.exists; chunk++) {
      read (share, thread, chunk, samples);
      total.add (share.measure (chunk, samples));
      if (chunk + 1 < args.chunks)
        share.for_outputs (segment, chunk, [&] (int i, float *at) { *at = samples[i]; });
    }
    moments[thread] = {(float) total.sum, (float) total.moment};
  });
  fold_moments (args, moments);

  on_each_thread (SPEC_TREND_THREADS, [&] (unsigned thread) SPEC_INLINED {
    const TrendShare<Count> share (args, segment, block, thread);
    if (!share.exists)
      return;
    const Moments<float> totals = total_moments (args, moments, thread);
    float *samples = held[thread].samples;
    SPEC_NO_UNROLL
    for (uint32_t chunk = args.chunks; chunk-- > 0;) {
      if (chunk + 1 < args.chunks)
        share.for_outputs (segment, chunk, [&] (int i, float *at) { samples[i] = *at; });
      share.subtract_line (chunk, totals, samples);
      share.for_outputs (segment, chunk, [&] (int i, float *at) { *at = samples[i]; });
    }
  });
}

/* For a source whose windows are all simple. */
SPEC_DEVICE void
remove_trends (
    const SpecTrendArgs &args, const SpecTrendSegment &segment, uint32_t block, float *shared)
{
  constexpr int COUNT = SPEC_TREND_FLOATS;
  const SpecSource &source = args.source;
  write_without_lines<COUNT> (args, segment, block, reinterpret_cast<Moments<float> *> (shared),
      [&] (const TrendShare<COUNT> &share, unsigned, uint32_t chunk, float *samples) SPEC_INLINED {
        read_simple_window<COUNT> (source, window_of (source, segment.samples, share.frame),
            (int32_t) share.first (chunk), (int32_t) share.step (), samples);
      });
}

/* As read_any_window (), but in float64 and without the scale. */
SPEC_DEVICE void
read_wide_window (
    const SpecSource &source, const Window &window, uint32_t first, uint32_t step, double *samples)
{
  memset (samples, 0, READ_BATCH * sizeof (double));
  for_each_lag (source, [&] (int lag) SPEC_INLINED {
    const Places places =
        find_places (source, window, lag, [=] (int i) { return first + i * step; });
    double sums[READ_BATCH] = {};
    add_channels (source, window, places.index, sums);
    const double factor = lag ? -source.stream_preemphasis : 1;
    SPEC_UNROLL
    for (int i = 0; i < READ_BATCH; i++)
      if (places.is_real >> i & 1)
        samples[i] += factor * sums[i];
  });
}

/* For any other source. Its samples lose their line twice: in float64 before they become floats,
 * and then whatever rounding has left of it. */
SPEC_DEVICE void
remove_wide_trends (
    const SpecTrendArgs &args, const SpecTrendSegment &segment, uint32_t block, float *shared)
{
  constexpr int COUNT = SPEC_TREND_DOUBLES;
  static_assert (COUNT == READ_BATCH);
  const SpecSource &source = args.source;
  const auto read = [&] (const TrendShare<COUNT> &share, uint32_t chunk, double *to) SPEC_INLINED {
    read_wide_window (source, window_of (source, segment.samples, share.frame), share.first (chunk),
        share.step (), to);
  };
  struct Held {
    double samples[COUNT];
    Moments<double> totals;
  };
  PerThread<Held, SPEC_TREND_THREADS> held;
  Moments<double> *moments = reinterpret_cast<Moments<double> *> (shared);
  phase<SPEC_TREND_THREADS> ([&] (unsigned thread) SPEC_INLINED {
    const TrendShare<COUNT> share (args, segment, block, thread);
    Moments<double> total = {};
    SPEC_NO_UNROLL
    for (uint32_t chunk = args.chunks; share.exists && chunk-- > 0;) {
      read (share, chunk, held[thread].samples);
      total.add (share.measure (chunk, held[thread].samples));
    }
    moments[thread] = total;
  });
  fold_moments (args, moments);
  on_each_thread (SPEC_TREND_THREADS,
      [&] (unsigned thread) { held[thread].totals = total_moments (args, moments, thread); });

  write_without_lines<COUNT> (args, segment, block,
      reinterpret_cast<Moments<float> *> (moments + SPEC_TREND_THREADS),
      [&] (const TrendShare<COUNT> &share, unsigned thread, uint32_t chunk, float *samples)
          SPEC_INLINED {
            double *wide = held[thread].samples;
            if (chunk > 0)
              read (share, chunk, wide);
            share.subtract_line (chunk, held[thread].totals, wide);
            SPEC_UNROLL
            for (int i = 0; i < COUNT; i++)
              samples[i] = share.first (chunk) + i * share.team < source.window_size
                  ? (float) (wide[i] * source.scale)
                  : 0;
          });
}
