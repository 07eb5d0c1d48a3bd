/* Serialized events: which of them end a run, and what goes downstream in their place. */
#include "gst/elements/spectrogram/stream.h"

#include "gst/lib/times.h"

/* Padding stamps frames at and after the audio's end, where a sink would drop them. */
static void
make_room_for_padding (GstSegment *segment, const SpecSettings *s)
{
  const gboolean pads_end = s->padding == SPEC_PADDING_ZERO || s->padding == SPEC_PADDING_REFLECT;
  const guint64 samples = (guint64) s->pad_to_multiple + (pads_end ? s->hop_size : 0);
  if (GST_CLOCK_TIME_IS_VALID (segment->stop))
    segment->stop = spec_time_add (
        segment->stop, gst_util_uint64_scale_int_ceil (samples, GST_SECOND, s->rate));
}

gboolean
spec_stream_update_segment (SpecStream *self)
{
  GstSegment segment = self->intake.timeline.segment;
  if (self->intake.framer)
    make_room_for_padding (&segment, &self->reservation.plan->settings);
  if (gst_segment_is_equal (&segment, &self->sent_segment))
    return TRUE;

  self->sent_segment = segment;
  GstEvent *event = gst_event_new_segment (&segment);
  if (self->segment_seqnum != GST_SEQNUM_INVALID)
    gst_event_set_seqnum (event, self->segment_seqnum);
  return spec_intake_send_event (&self->intake, event);
}

static gboolean
take_segment (SpecStream *self, GstEvent *event)
{
  const GstSegment *segment;
  gst_event_parse_segment (event, &segment);
  if (!spec_intake_end_run (&self->intake))
    return FALSE;
  if (segment->rate < 0) {
    g_autoptr (GError) error = g_error_new (GST_STREAM_ERROR, GST_STREAM_ERROR_NOT_IMPLEMENTED,
        "The input plays backwards (rate %g). Spectra can only be made of audio that plays "
        "forwards.",
        segment->rate);
    spec_stream_fail (self, error);
    return TRUE;
  }

  /* A new segment lifts downstream's EOS, and the next buffer must not meet that any more. */
  if (spec_delivery_get_flow (&self->delivery) == GST_FLOW_EOS && spec_queue_drain (&self->queue))
    spec_delivery_lift_eos (&self->delivery);

  spec_timeline_set_segment (&self->intake.timeline, segment,
      spec_format_bytes (self->input.format) * self->input.channels);
  self->segment_seqnum = gst_event_get_seqnum (event);
  gst_segment_init (&self->sent_segment, GST_FORMAT_UNDEFINED);

  /* Without output caps the segment has to wait, since they must go first. */
  return !spec_stream_configure (self) || spec_stream_update_segment (self);
}

static void
skip_gap (SpecTimeline *timeline, GstEvent *event)
{
  GstClockTime start;
  GstClockTime duration;
  gst_event_parse_gap (event, &start, &duration);
  timeline->next_time = spec_time_add (start, GST_CLOCK_TIME_IS_VALID (duration) ? duration : 0);
}

/* Does what must come before an event that goes on as it is. */
static void
prepare_for (SpecStream *self, GstEvent *event)
{
  switch (GST_EVENT_TYPE (event)) {
    case GST_EVENT_GAP:
      spec_intake_end_run (&self->intake);
      spec_stream_configure (self);
      spec_stream_update_segment (self);
      skip_gap (&self->intake.timeline, event);
      break;
    case GST_EVENT_EOS:
    case GST_EVENT_SEGMENT_DONE:
      spec_intake_end_run (&self->intake);
      if (self->segment_seqnum != GST_SEQNUM_INVALID)
        spec_stream_update_segment (self);
      break;
    default:
      /* Not even stream-group-done ends a run: audioresample sends its last samples after it. */
      break;
  }
}

gboolean
spec_stream_event (SpecStream *self, GstEvent *event)
{
  g_autoptr (GstEvent) owned = event;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  GstCaps *caps;

  switch (GST_EVENT_TYPE (event)) {
    case GST_EVENT_CAPS:
      gst_event_parse_caps (event, &caps);
      return spec_stream_set_caps (self, caps);
    case GST_EVENT_SEGMENT:
      return take_segment (self, event);
    default:
      prepare_for (self, event);
      return spec_intake_send_event (&self->intake, g_steal_pointer (&owned));
  }
}
