/* Follows the clock that average-time goes by: UTC where the input carries it, else stream time. */
#pragma once

#include "engine/run/clock.h"
#include "gst/elements/spectrogram/timeline.h"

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
