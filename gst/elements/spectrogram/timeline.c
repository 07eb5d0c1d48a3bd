#include "gst/elements/spectrogram/timeline.h"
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

gint64
spec_timeline_get_duration (const SpecTimeline *self, gint64 samples)
{
  return spec_time_to_signed (duration_of (self, samples));
}

gint64
spec_timeline_get_start (const SpecTimeline *self, const SpecExcerpt *excerpt)
{
  return spec_time_to_signed (
      GST_CLOCK_TIME_IS_VALID (excerpt->time) ? excerpt->time : self->next_time);
}

gboolean
spec_timeline_follow_clock (const SpecTimeline *self, const SpecExcerpt *excerpt, GstClockTime utc,
    gboolean realign, GstClockTime threshold, SpecClock *clock)
{
  /* The output's timestamps pass over the input's jitter. */
  const gboolean is_anchor = realign || self->run_samples == 0;
  const gint64 timestamp = is_anchor
      ? spec_timeline_get_start (self, excerpt)
      : spec_time_to_signed (spec_timeline_get_time (self, self->run_samples, self->rate));
  const gint64 segment_start = spec_time_to_signed (self->segment.start);
  const gboolean is_utc = GST_CLOCK_TIME_IS_VALID (utc);
  const gint64 now =
      is_utc ? (gint64) utc : timestamp - segment_start + spec_time_to_signed (self->segment.time);
  const gint64 origin = now - spec_timeline_get_duration (self, self->run_samples);

  const GstClockTime step = ABS (origin - clock->origin);
  if (!is_anchor && is_utc == clock->is_utc &&
      step <= MAX (threshold, (guint64) GST_SECOND / self->rate + 2))
    return FALSE;
  *clock = (SpecClock){.origin = origin,
      .is_utc = is_utc,
      .timestamp_offset = timestamp - now,
      .least_timestamp = segment_start};
  return TRUE;
}
