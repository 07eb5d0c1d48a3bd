/* The rows of a result on their way to whoever keeps them. A row is a frame or a clip. */
#pragma once

#include "engine/base/arithmetic.h"
#include "engine/plan/rate.h"

#define SPEC_UNKNOWN_TIME G_MININT64

/* The times of a row, in nanoseconds. Each may be SPEC_UNKNOWN_TIME. An interval of the clock may
 * start before its recording does, so the first two may be negative. */
typedef struct {
  gint64 stream;  /* the position in its own input */
  gint64 running; /* the position in all that a pipeline has played; elsewhere as `stream` */
  gint64 utc;     /* since 1970 */
  gint64 audio;   /* with average-time, the length of the audio behind the row */
} SpecRowTimes;

/* Stands in the first channel of a row whose samples have no known full scale. */
#define SPEC_UNKNOWN_COUNT G_MAXUINT64

static inline guint64
spec_add_counts (guint64 a, guint64 b)
{
  return a == SPEC_UNKNOWN_COUNT || b == SPEC_UNKNOWN_COUNT ? SPEC_UNKNOWN_COUNT : a + b;
}

/* The clipped samples behind some rows. Each sample of the input counts for one row at most. */
typedef struct {
  guint channels;        /* of the input; 0 if nothing was counted */
  const guint64 *counts; /* [rows][channels], or NULL if all are 0 */
} SpecClipped;

/* Some evenly spaced frames of one run, or one clip. */
typedef struct {
  const void *values;
  gsize count;
  gboolean starts_run;
  SpecRowTimes times; /* of the first row */

  guint real_frames;  /* only for a clip: its frames before the padding */
  guint audio_frames; /* the frames that hold audio, and not the zeros of pad-to-multiple */
  SpecClipped clipped;
} SpecRows;

/* Frames lie `ticks` apart, which are samples or nanoseconds. With average=0, `ticks` is 0. */
typedef struct {
  guint64 ticks;
  gdouble ticks_per_second;
} SpecFramePeriod;

/* The arguments are the settings of the same names. */
static inline SpecFramePeriod
spec_frame_period (gdouble rate, guint hop_size, guint average, guint64 average_time)
{
  return average_time ? (SpecFramePeriod){average_time, SPEC_SECOND}
                      : (SpecFramePeriod){(guint64) hop_size * average, rate};
}

/* How long so many frames last, to the nearest nanosecond, or G_MAXUINT64 if that is too long. */
static inline guint64
spec_frame_period_times (SpecFramePeriod period, guint64 frames)
{
  gint64 ticks = 0;
  if (__builtin_mul_overflow (frames, period.ticks, &ticks))
    return G_MAXUINT64;
  const gint64 time = spec_samples_to_time (ticks, period.ticks_per_second);
  return time == G_MAXINT64 ? G_MAXUINT64 : (guint64) time;
}

/* The times of the row that starts `frames` frames later. */
static inline SpecRowTimes
spec_row_times_advance (SpecRowTimes times, SpecFramePeriod period, guint64 frames)
{
  const guint64 offset = spec_frame_period_times (period, frames);
  gint64 *const moving[] = {&times.stream, &times.running, &times.utc};
  for (guint i = 0; i < G_N_ELEMENTS (moving); i++)
    if (*moving[i] == SPEC_UNKNOWN_TIME || __builtin_add_overflow (*moving[i], offset, moving[i]))
      *moving[i] = SPEC_UNKNOWN_TIME;
  return times;
}
