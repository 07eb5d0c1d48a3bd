/* What comes between loading a frame and its window: a short window's zeros, remove-dc and
 * pre-emphasis. The samples stay in registers, and threads swap only what a neighbour needs. */
#pragma once

#include "cuda/kernels/butterflies.cuh"
#include "cuda/kernels/fused-load.cuh"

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
  Shape::load_on_teams ([&] (unsigned thread, unsigned team, unsigned) {
    Complex sum = {};
    SPEC_UNROLL_BY (Shape::LOADERS <= 16 ? 16 : 4)
    for (int i = 0; i < Shape::LOADERS; i++)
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
load_sample_before (const SpecSource &source, const SpecFusedSegment &segment, Item frame)
{
  const uint8_t *at = direct_address (source, segment, frame, 0) - source.sample_stride;
  if (source.sample_bytes == 2 && !segment.s16_stereo)
    return (float) load_input<int16_t> (at);
  Complex word = {load_input<float> (at), 0};
  convert_words<1> (source, segment, frame.channel, &word);
  return word.re;
}

/* Takes `factor` times its predecessor from each sample. `before (team)` precedes the first. */
template <class Shape, class Before>
SPEC_DEVICE void
emphasise (float factor, TeamPoints<Shape> &points, float *shared, Before before)
{
  /* Place p holds the last sample of point p - 1. */
  constexpr int FLOATS = Shape::IS_IQ ? 2 : 1;
  const auto places_of = [=] (unsigned team, unsigned rank) {
    return shared + team * (Shape::IS_IQ ? Shape::TEAM_FLOATS : Shape::ROW_FLOATS) + FLOATS * rank;
  };
  Shape::on_teams ([&] (unsigned thread, unsigned team, unsigned rank) {
    const Complex *x = points[thread].at;
    float *places = places_of (team, rank);
    if (rank == 0)
      places[0] = places[FLOATS - 1] = before (team);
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
template <class Shape, class FrameOf>
SPEC_DEVICE void
prepare_frames (const SpecFusedArgs &args, const SpecFusedSegment &segment, bool is_direct,
    TeamPoints<Shape> &points, float *shared, FrameOf frame_of_team)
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
        points, shared, [&] (unsigned team) {
          const bool reaches_back = emphasises_stream && source.window_offset == 0;
          return reaches_back ? load_sample_before (source, segment, frame_of_team (team)) : 0;
        });
  if (emphasises_stream)
    clear_outside ();
}
