/* Where a stream's runs and frames lie in time. All times are in nanoseconds. */
#pragma once

#include <glib.h>

#define SPEC_NO_TIME G_MAXUINT64

/* A clock on UTC must start before this, which is in the year 2116, so that no sum overflows. */
#define SPEC_LATEST_UTC (G_GUINT64_CONSTANT (1) << 62)

static inline gboolean
spec_is_clock_utc (gint64 utc)
{
  return utc >= 0 && utc < (gint64) SPEC_LATEST_UTC;
}

/* The clock whose intervals average-time follows. It is UTC, counted from 1970, or any other. */
typedef struct {
  gint64 origin; /* the clock's time at the run's first sample */
  gboolean is_utc;

  /* An interval's timestamp is its start plus the offset, but no less than the least. */
  gint64 timestamp_offset;
  gint64 least_timestamp;

  gboolean is_live; /* so a run that seems to overlap the last one only shows the clock's error */
} SpecClock;

/* The times of some output frames. */
typedef struct {
  guint64 start; /* the timestamps of the first frame, and of the one after the last */
  guint64 end;
  guint64 utc;        /* of the first frame, or SPEC_NO_TIME */
  guint64 audio_time; /* behind the row of an interval; else SPEC_NO_TIME */
} SpecFrameTimes;

static inline guint64
spec_clock_to_utc (const SpecClock *clock, gint64 time)
{
  return clock->is_utc && time >= 0 ? (guint64) time : SPEC_NO_TIME;
}
