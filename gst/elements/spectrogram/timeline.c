#include "gst/elements/spectrogram/timeline.h"
#include "gst/lib/gpuspectrogram.h"
#include "gst/lib/internal.h"

static GstClockTime
duration_of (const SpecTimeline *self, guint64 samples)
{
  return gst_util_uint64_scale_int_round (samples, GST_SECOND, self->rate);
}

static guint64
samples_in (const SpecTimeline *self, GstClockTime duration)
{
  return gst_util_uint64_scale_int_round (duration, self->rate, GST_SECOND);
}

static GstClockTime
distance (GstClockTime a, GstClockTime b)
{
  return a > b ? a - b : b - a;
}

void
spec_timeline_reset (SpecTimeline *self)
{
  *self = (SpecTimeline){.rate = self->rate};
  gst_segment_init (&self->segment, GST_FORMAT_TIME);
}

void
spec_timeline_set_segment (SpecTimeline *self, const GstSegment *segment, guint frame_bytes)
{
  if (segment->format == GST_FORMAT_TIME) {
    gst_segment_copy_into (segment, &self->segment);
  } else {
    const guint unit = segment->format == GST_FORMAT_DEFAULT ? 1
        : segment->format == GST_FORMAT_BYTES                ? frame_bytes
                                                             : 0;
    gst_segment_init (&self->segment, GST_FORMAT_TIME);
    self->segment.rate = segment->rate;
    if (unit && self->rate)
      self->segment.start = spec_time_add (duration_of (self, segment->start / unit), 0);
    self->segment.time = self->segment.position = self->segment.start;
  }
  self->next_time = self->segment.start;
}

void
spec_timeline_clip (const SpecTimeline *self, SpecExcerpt *excerpt)
{
  const GstSegment *segment = &self->segment;
  const GstClockTime time = excerpt->time;
  if (!GST_CLOCK_TIME_IS_VALID (time))
    return;

  if (GST_CLOCK_TIME_IS_VALID (segment->stop)) {
    const guint64 inside = time < segment->stop ? samples_in (self, segment->stop - time) : 0;
    excerpt->count = MIN ((guint64) excerpt->count, inside);
  }
  if (time < segment->start) {
    const guint64 early = samples_in (self, segment->start - time);
    excerpt->first = MIN ((guint64) excerpt->count, early);
    excerpt->count -= excerpt->first;
    excerpt->time = segment->start;
  }
}

SpecTiming
spec_timeline_judge (const SpecTimeline *self, const SpecExcerpt *excerpt, GstClockTime threshold)
{
  if (self->run_samples == 0 || !GST_CLOCK_TIME_IS_VALID (excerpt->time))
    return SPEC_TIMING_STEADY;

  /* Less than half a sample is rounding, whatever the threshold. */
  const GstClockTime allowed = MAX (threshold, (guint) (GST_SECOND / 2) / self->rate + 2);
  if (distance (excerpt->time, self->next_time) > allowed)
    return SPEC_TIMING_JUMPED;
  if (distance (excerpt->time, spec_timeline_get_time (self, self->run_samples, self->rate)) >=
      allowed)
    return SPEC_TIMING_DRIFTED;
  return SPEC_TIMING_STEADY;
}

void
spec_timeline_add (SpecTimeline *self, const SpecExcerpt *excerpt, gboolean realign)
{
  const gboolean stamped = GST_CLOCK_TIME_IS_VALID (excerpt->time);
  if (realign || self->run_samples == 0) {
    self->anchor_sample = self->run_samples;
    self->anchor_time = stamped ? excerpt->time : self->next_time;
  }
  self->run_samples += excerpt->count;
  self->next_time = stamped ? spec_time_add (excerpt->time, duration_of (self, excerpt->count))
                            : spec_timeline_get_time (self, self->run_samples, self->rate);
}

/* How long after the anchor a position lies. At the input's rate this rounds only once. */
static GstClockTimeDiff
time_from_anchor (const SpecTimeline *self, gint64 position, guint rate)
{
  if (rate != self->rate)
    return GST_CLOCK_DIFF (duration_of (self, self->anchor_sample),
        gst_util_uint64_scale_int_round (position, GST_SECOND, (gint) rate));
  const gint64 samples = position - self->anchor_sample;
  const GstClockTimeDiff time = (gint64) MIN (duration_of (self, ABS (samples)), G_MAXINT64);
  return samples < 0 ? -time : time;
}

GstClockTime
spec_timeline_get_time (const SpecTimeline *self, gint64 position, guint rate)
{
  const GstClockTimeDiff later = time_from_anchor (self, position, rate);
  if (later >= 0)
    return spec_time_add (self->anchor_time, later);
  return self->anchor_time - MIN ((GstClockTime) -later, self->anchor_time);
}

/* Timestamps are held to this, which is 36 years, so that no sum of them overflows. */
#define LATEST_TIMESTAMP (G_GUINT64_CONSTANT (1) << 60)

static gint64
to_signed (GstClockTime time)
{
  return (gint64) MIN (time, LATEST_TIMESTAMP);
}

static gint64
signed_duration_of (const SpecTimeline *timeline, gint64 samples)
{
  return to_signed (duration_of (timeline, samples));
}

gboolean
spec_clock_follow (SpecClockFollower *self, const SpecTimeline *timeline, GstBuffer *buffer,
    const SpecExcerpt *excerpt, gboolean realign, GstClockTime threshold)
{
  const gint64 input_time =
      to_signed (GST_CLOCK_TIME_IS_VALID (excerpt->time) ? excerpt->time : timeline->next_time);
  const GstClockTime utc = gpu_spectrogram_buffer_get_utc (buffer);
  if (utc < SPEC_LATEST_UTC) {
    self->has_utc = TRUE;
    self->utc_offset = (gint64) utc + signed_duration_of (timeline, excerpt->first) - input_time;
  }

  /* The output's timestamps pass over the input's jitter. */
  const gboolean is_anchor = realign || timeline->run_samples == 0;
  const gint64 timestamp = is_anchor
      ? input_time
      : to_signed (spec_timeline_get_time (timeline, timeline->run_samples, timeline->rate));
  const gint64 segment_start = to_signed (timeline->segment.start);
  const gint64 now = self->has_utc ? input_time + self->utc_offset
                                   : timestamp - segment_start + to_signed (timeline->segment.time);
  const SpecClock clock = {now - signed_duration_of (timeline, timeline->run_samples),
      self->has_utc, timestamp - now, segment_start};

  const GstClockTime step = ABS (clock.origin - self->current.origin);
  if (!is_anchor && clock.is_utc == self->current.is_utc &&
      step <= MAX (threshold, (guint64) GST_SECOND / timeline->rate + 2))
    return FALSE;
  self->current = clock;
  return TRUE;
}
