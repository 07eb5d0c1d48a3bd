/* Where the input's samples lie in time: clipping, jumps, drift, and the frames' timestamps. */
#pragma once

#include <gst/gst.h>

#include "engine/run/clock.h"

typedef struct {
  GstSegment segment; /* in TIME */
  guint rate;         /* of the input */

  /* The run's input sample `anchor_sample` lies at `anchor_time`. Drift moves the anchor. */
  gint64 anchor_sample;
  GstClockTime anchor_time;
  gint64 run_samples;

  GstClockTime next_time; /* where the last buffer ended, by its own timestamp */
} SpecTimeline;

/* The samples of a buffer that count. */
typedef struct {
  GstClockTime time; /* or GST_CLOCK_TIME_NONE: they follow the ones before */
  gint64 first;
  gint64 count;
} SpecExcerpt;

typedef enum {
  SPEC_TIMING_STEADY,
  SPEC_TIMING_DRIFTED,
  SPEC_TIMING_JUMPED,
} SpecTiming;

/* Also for a flush. Keeps the rate. */
void spec_timeline_reset (SpecTimeline *self);

/* Takes a segment in any format. `frame_bytes` is that of the audio, or 0 if not known yet. */
void spec_timeline_set_segment (SpecTimeline *self, const GstSegment *segment, guint frame_bytes);

/* Cuts off what lies outside the segment, which may leave nothing. */
void spec_timeline_clip (const SpecTimeline *self, SpecExcerpt *excerpt);

/* How an excerpt follows the run so far. */
SpecTiming spec_timeline_judge (
    const SpecTimeline *self, const SpecExcerpt *excerpt, GstClockTime threshold);

/* Adds an excerpt to the run. The run's times follow it if it is the first, or with `realign`. */
void spec_timeline_add (SpecTimeline *self, const SpecExcerpt *excerpt, gboolean realign);

/* The time of a run position that counts at `rate`. */
GstClockTime spec_timeline_get_time (const SpecTimeline *self, gint64 position, guint rate);

/* A time in a form whose sums cannot overflow. It is held to 36 years. */
static inline gint64
spec_time_to_signed (GstClockTime time)
{
  return (gint64) MIN (time, G_GUINT64_CONSTANT (1) << 60);
}

/* These two give such times. The excerpt is about to be added. */
gint64 spec_timeline_get_duration (const SpecTimeline *self, gint64 samples);
gint64 spec_timeline_get_start (const SpecTimeline *self, const SpecExcerpt *excerpt);

/* Works out the clock that average-time goes by, for an excerpt that is about to be added. That is
 * UTC if the excerpt's `utc` is valid, and else stream time. With `realign`, the timeline will
 * follow the excerpt's time. Returns whether `clock` has changed, as it does for each run and for
 * each step of more than `threshold`. */
gboolean spec_timeline_follow_clock (const SpecTimeline *self, const SpecExcerpt *excerpt,
    GstClockTime utc, gboolean realign, GstClockTime threshold, SpecClock *clock);
