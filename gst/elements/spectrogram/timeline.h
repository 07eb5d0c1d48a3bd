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

/* Follows the clock that average-time goes by: UTC where the input carries it, else stream time. */
typedef struct {
  SpecClock current; /* what the stream was last given */

  /* A buffer without UTC goes by the last one in its segment that had it. */
  gboolean has_utc;
  GstClockTimeDiff utc_offset; /* from the input's timestamps */
} SpecClockFollower;

/* Works out the clock for an excerpt of `buffer` that is about to be added to the timeline, which
 * with `realign` will follow its time. Returns whether `current` has changed, as it does for each
 * run and for each step of `threshold` or more. */
gboolean spec_clock_follow (SpecClockFollower *self, const SpecTimeline *timeline,
    GstBuffer *buffer, const SpecExcerpt *excerpt, gboolean realign, GstClockTime threshold);
