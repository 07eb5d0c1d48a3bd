/* How many frames a run has, and which of them make each row of its output. Kernels work this out
 * too, for lengths that only the GPU knows, so it uses no GLib. */
#pragma once

#include "engine/plan/rate.h"
#include "engine/plan/samples.h"

/* Positions count samples at the analysis rate, from the run's start. */
typedef struct {
  int64_t up, down; /* `down` input samples last as long as `up` positions */
  SpecFraction rate;
  int64_t multiple; /* zeros fill a run up to a multiple of this */
  int64_t hop;
  int64_t slack;        /* a run of `length` positions has (length + slack) / hop frames */
  int64_t window_start; /* of frame 0 */
  int64_t window_size;
  int64_t average;
  int64_t average_time;
  bool keeps_inside; /* an interval keeps only the frames that lie wholly inside it */

  /* Where intervals share frames, their boundaries lie between samples, on so many ticks to a
   * sample. Otherwise this is 1. */
  int64_t ticks;
} SpecFraming;

/* From `first` to before `end`. */
typedef struct {
  int64_t first;
  int64_t end;
} SpecFrameRange;

/* How much of an average's first and last frame counts for the rows before and after it. */
typedef struct {
  float head;
  float tail;
} SpecTrim;

/* The size of a whole run. */
typedef struct {
  int64_t samples; /* at the analysis rate */
  int64_t length;  /* with the zeros of pad-to-multiple */
  int64_t frames;  /* before averaging */
} SpecExtent;

SPEC_INLINE int64_t
spec_lesser (int64_t a, int64_t b)
{
  return a < b ? a : b;
}

SPEC_INLINE int64_t
spec_greater (int64_t a, int64_t b)
{
  return a > b ? a : b;
}

SPEC_INLINE int64_t
spec_divide_down (int64_t a, int64_t b)
{
  return a / b - (a % b < 0);
}

/* (value * numerator + bias) / denominator, rounded down. The last three are below 2^31, so that
 * nothing overflows on the way. */
SPEC_INLINE int64_t
spec_scale (int64_t value, int64_t numerator, int64_t bias, int64_t denominator)
{
  const int64_t whole = spec_divide_down (value, denominator);
  return whole * numerator + ((value - whole * denominator) * numerator + bias) / denominator;
}

SPEC_INLINE SpecExtent
spec_framing_measure (const SpecFraming *f, int64_t input_samples)
{
  SpecExtent run = {input_samples, input_samples, 0};
  if (f->up != f->down)
    run.length = run.samples = spec_scale (input_samples, f->up, f->down - 1, f->down);
  if (f->multiple > 1)
    run.length = (run.samples + f->multiple - 1) / f->multiple * f->multiple;
  if (run.length > 0 && run.length + f->slack > 0)
    run.frames = (run.length + f->slack) / f->hop;
  return run;
}

/* The trim of `some` frames of an average, if `all` of its frames have `trim`. */
SPEC_INLINE SpecTrim
spec_trim_cut (SpecTrim trim, SpecFrameRange all, SpecFrameRange some)
{
  const SpecTrim cut = {
      some.first <= all.first ? trim.head : 0, some.end >= all.end ? trim.tail : 0};
  return cut;
}

/* What so many frames weigh together, where a whole one weighs 1. */
SPEC_INLINE double
spec_trim_weigh (SpecTrim trim, int64_t frames)
{
  return (double) frames - trim.head - trim.tail;
}

/* With average-time, a frame is offered to the interval of the clock that holds its window's
 * centre. Near a run's ends, an interval may hold audio but no centre. It is then offered the
 * nearest frame, so that it gets a row. An interval starts at the sample nearest to its time.
 *
 * With average-align=share, a frame stands for the hop around its centre. If a boundary lies within
 * that hop, the frame counts for both intervals, each by its part of the hop. */

SPEC_INLINE bool
spec_framing_shares (const SpecFraming *f)
{
  return f->ticks > 1;
}

/* Times are nanoseconds. Both of these round to the nearest. */
SPEC_INLINE int64_t
spec_framing_position_at (const SpecFraming *f, int64_t time)
{
  return spec_fraction_to_samples (f->rate, time);
}

SPEC_INLINE int64_t
spec_framing_time_at (const SpecFraming *f, int64_t position)
{
  return spec_fraction_to_time (f->rate, position);
}

/* The number of the interval that holds a position, if the run starts at time `origin`. */
SPEC_INLINE int64_t
spec_framing_find_interval (const SpecFraming *f, int64_t origin, int64_t position)
{
  const int64_t time = spec_framing_time_at (f, position);
  /* So long a run is refused, but it may be measured first. */
  if (time > SPEC_LONGEST_TIME)
    return spec_divide_down (origin + SPEC_LONGEST_TIME, f->average_time);
  /* The time is rounded, and may be too late for a sample of under a nanosecond. */
  int64_t number = spec_divide_down (origin + time - 1, f->average_time);
  /* The next interval's nearest sample may come a little before its time. */
  while (spec_framing_position_at (f, (number + 1) * f->average_time - origin) <= position)
    number++;
  return number;
}

/* The first frame in which the sample `offset` into the window lies at `position` or later. */
SPEC_INLINE int64_t
spec_framing_first_frame_from (const SpecFraming *f, int64_t position, int64_t offset)
{
  return -spec_divide_down (f->window_start + offset - position, f->hop);
}

/* The frames whose whole window lies before a position. The number may be negative. */
SPEC_INLINE int64_t
spec_framing_count_frames_within (const SpecFraming *f, int64_t position)
{
  return spec_framing_first_frame_from (f, position, f->window_size - 1);
}

/* The frames whose window's centre lies before a position. */
SPEC_INLINE int64_t
spec_framing_count_centres_before (const SpecFraming *f, int64_t position)
{
  return position > 0
      ? spec_greater (spec_framing_first_frame_from (f, position, f->window_size / 2), 0)
      : 0;
}

/* The tick of a boundary at `time`, whose nearest sample is at `position`. */
SPEC_INLINE int64_t
spec_framing_tick_at (const SpecFraming *f, int64_t time, int64_t position)
{
  if (!spec_framing_shares (f))
    return position;
  /* A run's start is known only to a nanosecond. With two more, a time halfway between ticks rounds
   * the same way wherever the run was entered. */
  const __int128 half = (__int128) f->rate.denominator * 500000000;
  return spec_divide_wide (((__int128) time + 2) * f->rate.numerator * f->ticks + half, 2 * half);
}

/* How a boundary parts the frames. */
typedef struct {
  int64_t frames; /* those that count for the audio before it */
  float beyond;   /* how much of the last of them counts for the audio after it */
} SpecBoundary;

SPEC_INLINE SpecBoundary
spec_framing_find_boundary (const SpecFraming *f, int64_t tick)
{
  SpecBoundary boundary = {0, 0};
  const int64_t hop = f->hop * f->ticks;
  const int64_t covered = tick - (f->window_start + f->window_size / 2 - f->hop / 2) * f->ticks;
  if (!spec_framing_shares (f)) {
    boundary.frames = spec_framing_count_centres_before (f, tick);
  } else if (tick > 0 && covered > 0) {
    boundary.frames = (covered - 1) / hop + 1;
    boundary.beyond = (float) (boundary.frames * hop - covered) / (float) hop;
  }
  return boundary;
}

/* The frame `next`, or the last one if there are only `frames`. */
SPEC_INLINE SpecFrameRange
spec_nearest_frame (int64_t next, int64_t frames)
{
  const SpecFrameRange nearest = {spec_lesser (next, frames - 1), spec_lesser (next + 1, frames)};
  return nearest;
}

/* Those of the offered frames that count for the interval from position `start` to `end`. */
SPEC_INLINE SpecFrameRange
spec_framing_keep (const SpecFraming *f, int64_t start, int64_t end, SpecFrameRange frames)
{
  if (f->keeps_inside) {
    frames.first = spec_greater (frames.first, spec_framing_first_frame_from (f, start, 0));
    frames.end = spec_greater (
        frames.first, spec_lesser (frames.end, spec_framing_count_frames_within (f, end)));
  }
  return frames;
}

/* The frames behind a row of a whole run that starts at time 0. Past the last row there are none.
 */
SPEC_INLINE SpecFrameRange
spec_framing_find_row (const SpecFraming *f, SpecExtent run, int64_t row, SpecTrim *trim)
{
  SpecFrameRange frames = {run.frames, run.frames};
  trim->head = trim->tail = 0;
  if (f->average_time == 0) {
    const int64_t group = f->average ? f->average : run.frames;
    frames.first = spec_lesser (row * group, run.frames);
    frames.end = spec_lesser (frames.first + group, run.frames);
    return frames;
  }

  const int64_t time = row * f->average_time;
  const int64_t start = spec_framing_position_at (f, time);
  const int64_t end = spec_framing_position_at (f, time + f->average_time);
  if (run.frames == 0 || start >= run.length)
    return frames;
  const SpecBoundary from =
      spec_framing_find_boundary (f, row > 0 ? spec_framing_tick_at (f, time, start) : 0);
  if (from.frames <= run.frames) {
    frames.first = from.frames - (from.beyond > 0);
    trim->head = from.beyond > 0 ? 1 - from.beyond : 0;
  }
  const SpecBoundary to =
      spec_framing_find_boundary (f, spec_framing_tick_at (f, time + f->average_time, end));
  if (end < run.length && to.frames <= run.frames) {
    frames.end = to.frames;
    trim->tail = to.beyond;
  }
  if (frames.first == frames.end)
    frames = spec_nearest_frame (frames.first, run.frames);
  return spec_framing_keep (f, start, end, frames);
}

SPEC_INLINE SpecFrameRange
spec_framing_row_frames (const SpecFraming *f, SpecExtent run, int64_t row)
{
  SpecTrim trim;
  return spec_framing_find_row (f, run, row, &trim);
}

/* The rows of a whole run that starts at time 0. */
SPEC_INLINE int64_t
spec_framing_count_rows (const SpecFraming *f, SpecExtent run)
{
  if (run.frames == 0)
    return 0;
  if (f->average_time == 0)
    return f->average <= 1 ? (f->average ? run.frames : 1) : (run.frames - 1) / f->average + 1;

  /* An interval holds a window and a hop where frames must lie inside it, so only the last few can
   * be left without one. */
  int64_t rows = spec_framing_find_interval (f, 0, run.length - 1) + 1;
  for (; rows > 0; rows--) {
    const SpecFrameRange last = spec_framing_row_frames (f, run, rows - 1);
    if (last.first < last.end)
      break;
  }
  return rows;
}

/* No row of average-time has more frames than this. A run's first and last rows also take the
 * frames whose centre lies outside the run, and shared frames reach half a hop past both ends. */
SPEC_INLINE int64_t
spec_framing_count_most_row_frames (const SpecFraming *f)
{
  const int64_t first_centre = f->window_start + f->window_size / 2;
  const int64_t outside = spec_greater (-first_centre, 0) +
      spec_greater (f->slack - f->hop + first_centre + 1, 0) +
      (spec_framing_shares (f) ? f->hop + 1 : 0);
  const __int128 unit = (__int128) f->rate.denominator * 1000000000;
  const int64_t samples =
      spec_divide_wide ((__int128) f->average_time * f->rate.numerator + unit - 1, unit);
  return (samples + outside - 1) / f->hop + 1;
}
