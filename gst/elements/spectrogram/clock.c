#include "gst/elements/spectrogram/clock.h"

#include "gst/lib/gpuspectrogram.h"

/* Timestamps are held to this, which is 36 years, so that no sum of them overflows. */
#define LATEST_TIMESTAMP (G_GUINT64_CONSTANT (1) << 60)

static gint64
to_signed (GstClockTime time)
{
  return (gint64) MIN (time, LATEST_TIMESTAMP);
}

static gint64
duration_of (const SpecTimeline *timeline, gint64 samples)
{
  return to_signed (gst_util_uint64_scale_round (samples, GST_SECOND, timeline->rate));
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
    self->utc_offset = (gint64) utc + duration_of (timeline, excerpt->first) - input_time;
  }

  /* The output's timestamps pass over the input's jitter. */
  const gboolean is_anchor = realign || timeline->run_samples == 0;
  const gint64 timestamp = is_anchor
      ? input_time
      : to_signed (spec_timeline_get_time (timeline, timeline->run_samples, timeline->rate));
  const gint64 segment_start = to_signed (timeline->segment.start);
  const gint64 now = self->has_utc ? input_time + self->utc_offset
                                   : timestamp - segment_start + to_signed (timeline->segment.time);
  const SpecClock clock = {now - duration_of (timeline, timeline->run_samples), self->has_utc,
      timestamp - now, segment_start};

  const GstClockTime step = ABS (clock.origin - self->current.origin);
  if (!is_anchor && clock.is_utc == self->current.is_utc &&
      step <= MAX (threshold, (guint64) GST_SECOND / timeline->rate + 2))
    return FALSE;
  self->current = clock;
  return TRUE;
}
