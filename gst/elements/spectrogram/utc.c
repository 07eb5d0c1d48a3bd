#include "gst/elements/spectrogram/utc.h"

#include <time.h>

#include "gst/lib/gpuspectrogram.h"

#define SECONDS(count) ((gint64) (count) * (gint64) GST_SECOND)

/* NTP counts from 1900, and starts again from 0 in 2036. */
#define NTP_TIME_OF_1970 SECONDS (2208988800)
#define NTP_ERA SECONDS (G_GINT64_CONSTANT (1) << 32)

/* PTP counts TAI, which has been this far ahead of UTC since 2017. */
#define LEAP_SECONDS 37

/* A sender whose clock was never set counts from 1900, 1970 or 2000. This is 2010. */
#define EARLIEST_NETWORK_UTC SECONDS (1262304000)

/* Timestamps that start further than this from the pipeline's clock do not belong to it. */
#define MOST_EARLY SECONDS (1)
#define MOST_LATE SECONDS (10)

/* A source that is dated by its arrivals may drift by one part in so many. */
#define MOST_DRIFT 1000

/* Such a source has lost audio if it falls behind by this much. */
#define LEAST_OUTAGE SECONDS (2)

/* The clocks at one moment. */
typedef struct {
  gint64 utc;
  gint64 uptime;
  GstClockTime running; /* the pipeline's running time, or GST_CLOCK_TIME_NONE */
} Now;

static gint64
read_clock (clockid_t clock)
{
  struct timespec now;
  clock_gettime (clock, &now);
  return (gint64) GST_TIMESPEC_TO_TIME (now);
}

gint64
spec_get_uptime (void)
{
  return read_clock (CLOCK_BOOTTIME);
}

/* `element` may be NULL. If the thread is interrupted between the clocks, it reads them again. */
static Now
read_clocks (GstElement *element)
{
  for (guint tries = 1;; tries++) {
    Now now = {.uptime = spec_get_uptime ()};
    now.running = element ? gst_element_get_current_running_time (element) : GST_CLOCK_TIME_NONE;
    now.utc = read_clock (CLOCK_REALTIME);
    if (spec_get_uptime () - now.uptime < (gint64) GST_MSECOND || tries == 4)
      return now;
  }
}

static gint64
convert_ntp (gint64 time)
{
  const gint64 utc = time - NTP_TIME_OF_1970;
  const gboolean is_in_next_era =
      utc < 0 && utc + NTP_ERA < read_clock (CLOCK_REALTIME) + SECONDS (24 * 3600);
  return is_in_next_era ? utc + NTP_ERA : utc;
}

/* The kernel knows of later leap seconds, if a time service has told it. */
static gint64
convert_ptp (gint64 time)
{
  const gint64 ahead = read_clock (CLOCK_TAI) - read_clock (CLOCK_REALTIME);
  return time - SECONDS (MAX ((ahead + SECONDS (1) / 2) / SECONDS (1), LEAP_SECONDS));
}

static GstClockTime
read_reference (GstBuffer *buffer)
{
  const GstClockTime stated = gpu_spectrogram_buffer_get_utc (buffer);
  if (stated < SPEC_LATEST_UTC)
    return stated;

  gpointer state = NULL;
  const GstReferenceTimestampMeta *meta;
  while ((meta = (const GstReferenceTimestampMeta *) gst_buffer_iterate_meta_filtered (
              buffer, &state, GST_REFERENCE_TIMESTAMP_META_API_TYPE))) {
    if (gst_caps_get_size (meta->reference) == 0 || meta->timestamp >= SPEC_LATEST_UTC)
      continue;
    const GstStructure *reference = gst_caps_get_structure (meta->reference, 0);
    const gint64 time = (gint64) meta->timestamp;
    const gint64 utc = gst_structure_has_name (reference, "timestamp/x-ntp") ? convert_ntp (time)
        : gst_structure_has_name (reference, "timestamp/x-ptp")              ? convert_ptp (time)
                                                                             : 0;
    if (utc >= EARLIEST_NETWORK_UTC)
      return utc;
  }
  return GST_CLOCK_TIME_NONE;
}

gint64
spec_utc_follow_arrival (SpecUtcFinder *self, gint64 end, gint64 uptime)
{
  if (self->source != SPEC_UTC_FROM_ARRIVALS)
    *self = (SpecUtcFinder){SPEC_UTC_FROM_ARRIVALS, uptime - end, 0, uptime};

  /* Audio that catches up after a pause was only late, and takes the outage back. */
  gint64 lateness = uptime - end - self->offset - self->outage;
  const gint64 step = lateness >= LEAST_OUTAGE ? lateness : CLAMP (lateness, -self->outage, 0);
  self->outage += step;
  lateness -= step;

  const gint64 most = (uptime - self->last_arrival) / MOST_DRIFT;
  self->offset += CLAMP (lateness, -most, most);
  self->last_arrival = uptime;
  return self->offset + self->outage;
}

static gboolean
is_on_pipeline_clock (gint64 age, GstClockTime latency)
{
  return age >= -MOST_EARLY && age <= MOST_LATE + spec_time_to_signed (latency);
}

static gint64
date_live_audio (
    SpecUtcFinder *self, const SpecUtcClues *clues, const SpecExcerpt *excerpt, gint64 time)
{
  const Now now = read_clocks (clues->element);
  const gint64 length = spec_timeline_get_duration (clues->timeline, excerpt->count);
  const GstClockTime running =
      gst_segment_to_running_time (&clues->timeline->segment, GST_FORMAT_TIME, time);
  const gint64 age = spec_time_to_signed (now.running) - spec_time_to_signed (running);
  const gboolean has_clock = GST_CLOCK_TIME_IS_VALID (now.running);

  if (self->source == SPEC_UTC_UNKNOWN && has_clock && GST_CLOCK_TIME_IS_VALID (excerpt->time) &&
      is_on_pipeline_clock (MAX (age - length, MIN (age, 0)), clues->live_latency))
    self->source = SPEC_UTC_FROM_TIMESTAMPS;
  if (self->source != SPEC_UTC_FROM_TIMESTAMPS)
    return time + spec_utc_follow_arrival (self, time + length, now.uptime) + now.utc - now.uptime;
  if (has_clock)
    self->offset = now.utc - age - time;
  return time + self->offset;
}

GstClockTime
spec_utc_find (
    SpecUtcFinder *self, const SpecUtcClues *clues, GstBuffer *buffer, const SpecExcerpt *excerpt)
{
  const gint64 time = spec_timeline_get_start (clues->timeline, excerpt);
  const gint64 skipped = spec_timeline_get_duration (clues->timeline, excerpt->first);
  const GstClockTime reference = read_reference (buffer);
  if (GST_CLOCK_TIME_IS_VALID (reference))
    *self = (SpecUtcFinder){
        .source = SPEC_UTC_FROM_REFERENCE, .offset = (gint64) reference + skipped - time};

  gint64 utc = -1;
  if (self->source == SPEC_UTC_FROM_REFERENCE) {
    utc = time + self->offset;
  } else if (clues->dropouts->has_usual_delay) {
    const Now now = read_clocks (NULL);
    self->source = SPEC_UTC_FROM_CARD;
    utc = spec_dropout_watch_get_recording_time (clues->dropouts) + skipped + now.utc - now.uptime;
  } else if (GST_CLOCK_TIME_IS_VALID (clues->live_latency)) {
    utc = date_live_audio (self, clues, excerpt, time);
  }
  return utc >= 0 ? (GstClockTime) utc : GST_CLOCK_TIME_NONE;
}
