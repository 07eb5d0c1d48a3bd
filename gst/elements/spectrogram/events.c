#include "gst/elements/spectrogram/events.h"

#include "gst/elements/spectrogram/input.h"
#include "gst/elements/spectrogram/output.h"
#include "gst/elements/spectrogram/setup.h"
#include "gst/lib/internal.h"

static gboolean
has_open_row (const GstGpuSpectrogram *self)
{
  return GST_CLOCK_TIME_IS_VALID (spec_stream_get_open_row_time (self->stream));
}

static gboolean
take_segment_locked (GstGpuSpectrogram *self, GstEvent *event)
{
  const GstSegment *segment;
  gst_event_parse_segment (event, &segment);
  if (!spec_input_end_run_locked (self, "a new segment"))
    return FALSE;
  if (segment->rate < 0) {
    g_autoptr (GError) error = g_error_new (GST_STREAM_ERROR, GST_STREAM_ERROR_NOT_IMPLEMENTED,
        "The input plays backwards (rate %g). Spectra can only be made of audio that plays "
        "forwards.",
        segment->rate);
    spec_input_fail_locked (self, error);
    return TRUE;
  }

  /* A new segment lifts downstream's EOS, and the next buffer must not meet that any more. */
  if (spec_output_get_flow (self) == GST_FLOW_EOS && spec_stream_drain (self->stream))
    spec_output_lift_eos (self);

  spec_timeline_set_segment (
      &self->input.timeline, segment, spec_input_sample_bytes (&self->input.format));
  self->input.clock.has_utc = FALSE;
  self->input.segment_seqnum = gst_event_get_seqnum (event);
  gst_segment_init (&self->input.sent_segment, GST_FORMAT_UNDEFINED);

  /* Without output caps the segment has to wait, since they must go first. It also waits behind an
   * open row of average-time, until the next samples show whether they belong to that. */
  return !spec_setup_update_locked (self) || has_open_row (self) ||
      spec_input_update_segment_locked (self);
}

static gboolean
take_gap_locked (GstGpuSpectrogram *self, GstEvent *event)
{
  GstClockTime start;
  GstClockTime duration;
  gst_event_parse_gap (event, &start, &duration);
  const GstClockTime end = spec_time_add (start, GST_CLOCK_TIME_IS_VALID (duration) ? duration : 0);

  /* A row's times mean nothing in a segment that has not gone out yet. */
  const gboolean is_new_segment = self->input.sent_segment.format == GST_FORMAT_UNDEFINED;
  spec_input_end_run_locked (self, GST_EVENT_TYPE_NAME (event));
  spec_stream_pass_time (self->stream, is_new_segment ? GST_CLOCK_TIME_NONE : end);
  spec_setup_update_locked (self);
  spec_input_update_segment_locked (self);
  self->input.timeline.next_time = end;

  /* Downstream must not move past a row that is still to come. */
  return spec_input_send_event_locked (self,
      has_open_row (self) ? gst_event_new_gap (spec_stream_get_open_row_time (self->stream), 0)
                          : gst_event_ref (event));
}

static void
prepare_for_end_locked (GstGpuSpectrogram *self, GstEvent *event)
{
  spec_input_end_output_locked (self, GST_EVENT_TYPE_NAME (event));
  if (self->input.segment_seqnum != GST_SEQNUM_INVALID)
    spec_input_update_segment_locked (self);
}

gboolean
spec_events_take (GstGpuSpectrogram *self, GstEvent *event)
{
  g_autoptr (GstEvent) owned = event;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->input_lock);
  GstCaps *caps;

  switch (GST_EVENT_TYPE (event)) {
    case GST_EVENT_CAPS:
      gst_event_parse_caps (event, &caps);
      return spec_setup_set_caps_locked (self, caps);
    case GST_EVENT_SEGMENT:
      return take_segment_locked (self, event);
    case GST_EVENT_GAP:
      return take_gap_locked (self, event);
    case GST_EVENT_EOS:
    case GST_EVENT_SEGMENT_DONE:
      prepare_for_end_locked (self, event);
      return spec_input_send_event_locked (self, g_steal_pointer (&owned));
    default:
      /* Not even stream-group-done ends a run: audioresample sends its last samples after it. */
      return spec_input_send_event_locked (self, g_steal_pointer (&owned));
  }
}

gboolean
spec_events_drain (GstGpuSpectrogram *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->input_lock);
  return spec_input_send_ready_locked (self) && spec_stream_drain (self->stream);
}
