/* Finds the UTC of the input's samples. The first of these that the input has decides:
 *
 * - A reference timestamp for Unix time, NTP or PTP. Later buffers without one count on from it.
 * - A sound card. Its audio is dated by the least delay with which buffers arrive.
 * - Live timestamps. The pipeline's clock is read against the system's for each buffer.
 * - Live input whose timestamps are missing, or are not on the pipeline's clock. It counts on from
 *   its first buffer's arrival, and slowly follows the later ones. */
#pragma once

#include "gst/elements/spectrogram/dropouts.h"
#include "gst/elements/spectrogram/timeline.h"

typedef enum {
  SPEC_UTC_UNKNOWN,
  SPEC_UTC_FROM_REFERENCE,
  SPEC_UTC_FROM_CARD,
  SPEC_UTC_FROM_TIMESTAMPS,
  SPEC_UTC_FROM_ARRIVALS,
} SpecUtcSource;

/* It starts from all zeros with each segment. */
typedef struct {
  SpecUtcSource source;
  gint64 offset;       /* from the input's timestamps to UTC, or for arrivals to uptime */
  gint64 outage;       /* how much later than that the arrivals have been since a long pause */
  gint64 last_arrival; /* in uptime */
} SpecUtcFinder;

/* What the finder looks at besides a buffer. */
typedef struct {
  GstElement *element;
  const SpecTimeline *timeline;
  const SpecDropoutWatch *dropouts;
  GstClockTime live_latency; /* upstream's, or GST_CLOCK_TIME_NONE if that is not live */
} SpecUtcClues;

/* Unlike GStreamer's clocks, this one goes on while the computer sleeps. It never steps. */
gint64 spec_get_uptime (void);

/* The UTC of the first sample of an excerpt of `buffer`, which is about to be added to the
 * timeline, or GST_CLOCK_TIME_NONE. */
GstClockTime spec_utc_find (
    SpecUtcFinder *self, const SpecUtcClues *clues, GstBuffer *buffer, const SpecExcerpt *excerpt);

/* The last of the cases above, for audio that ends at the timestamp `end` and arrives at `uptime`.
 * Returns what to add to a timestamp to get its uptime. */
gint64 spec_utc_follow_arrival (SpecUtcFinder *self, gint64 end, gint64 uptime);
