#include "gst/elements/spectrogram/input.h"

#include "gst/elements/spectrogram/output.h"
#include "gst/lib/internal.h"

guint64
spec_input_get_time (gpointer data, gint64 position)
{
  const GstGpuSpectrogram *self = data;
  return spec_timeline_get_time (
      &self->input.timeline, position, spec_get_plan_locked (self)->settings.rate);
}

/* A sticky event that the sink pad has accepted will not come again after a flush. */
static gboolean
survives_flush (const GstEvent *event)
{
  return GST_EVENT_IS_STICKY (event) && event->type != GST_EVENT_SEGMENT &&
      event->type != GST_EVENT_EOS && event->type != GST_EVENT_STREAM_GROUP_DONE;
}

static gboolean
queue_event_locked (GstGpuSpectrogram *self, GstEvent *event)
{
  return spec_stream_add_marker (
      self->stream, event, (GDestroyNotify) gst_mini_object_unref, survives_flush (event));
}

static void
release_stream_start_locked (GstGpuSpectrogram *self)
{
  if (self->input.stream_start)
    queue_event_locked (self, g_steal_pointer (&self->input.stream_start));
}

static void
forget_run_locked (GstGpuSpectrogram *self)
{
  release_stream_start_locked (self);
  spec_timeline_end_run (&self->input.timeline);
}

/* The stream forgets its run when a flush interrupts it, and the timeline must do the same. */
static gboolean
forget_run_unless_locked (GstGpuSpectrogram *self, gboolean succeeded)
{
  if (!succeeded)
    forget_run_locked (self);
  return succeeded;
}

void
spec_input_reset_locked (GstGpuSpectrogram *self)
{
  forget_run_locked (self);
  spec_timeline_reset (&self->input.timeline);
  self->input.clock.has_utc = FALSE;
  gst_segment_init (&self->input.sent_segment, GST_FORMAT_UNDEFINED);
  self->input.segment_seqnum = GST_SEQNUM_INVALID;
}

gboolean
spec_input_send_ready_locked (GstGpuSpectrogram *self)
{
  return forget_run_unless_locked (self, spec_stream_send_ready (self->stream));
}

gboolean
spec_input_follow_clock_locked (
    GstGpuSpectrogram *self, GstBuffer *buffer, const SpecExcerpt *excerpt, gboolean realign)
{
  SpecInputState *input = &self->input;
  if (!spec_clock_follow (&input->clock, &input->timeline, buffer, excerpt, realign,
          input->options.alignment_threshold))
    return TRUE;
  GST_DEBUG_OBJECT (self, "the run's first sample is at %" G_GINT64_FORMAT " ns of %s",
      input->clock.current.origin, input->clock.current.is_utc ? "UTC" : "stream time");
  return forget_run_unless_locked (
      self, spec_stream_set_clock (self->stream, &input->clock.current));
}

gboolean
spec_input_add_locked (
    GstGpuSpectrogram *self, const SpecAudio *audio, const SpecExcerpt *excerpt, gboolean realign)
{
  /* Frames that are ready keep the old times, however long they would have waited. */
  if (realign && !spec_input_send_ready_locked (self))
    return FALSE;
  spec_timeline_add (&self->input.timeline, excerpt, realign);

  const SpecChunk chunk = spec_audio_cut (audio, excerpt->first, excerpt->count);
  return forget_run_unless_locked (self,
      spec_stream_push (self->stream, &chunk, audio->bytes) &&
          spec_stream_send_ready_within (self->stream, self->input.options.max_latency));
}

gboolean
spec_input_end_run_locked (GstGpuSpectrogram *self, const char *cause)
{
  const gint64 samples = self->input.timeline.run_samples;
  if (samples == 0)
    return TRUE;
  GST_DEBUG_OBJECT (self, "the run ends after %" G_GINT64_FORMAT " samples: %s", samples, cause);
  const gboolean ended = spec_stream_end_run (self->stream);
  forget_run_locked (self);
  return ended;
}

gboolean
spec_input_end_output_locked (GstGpuSpectrogram *self, const char *cause)
{
  return spec_input_end_run_locked (self, cause) && spec_stream_end_intervals (self->stream);
}

gboolean
spec_input_send_event_locked (GstGpuSpectrogram *self, GstEvent *event)
{
  const gboolean sent = spec_input_send_ready_locked (self);
  release_stream_start_locked (self);
  if (GST_EVENT_TYPE (event) != GST_EVENT_STREAM_START || self->input.timeline.run_samples == 0)
    return queue_event_locked (self, event) && sent;

  /* It cannot end the run: audioresample sends the old stream's last samples after it. */
  GST_DEBUG_OBJECT (self, "holding the stream-start back until the run ends");
  self->input.stream_start = event;
  return TRUE;
}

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
spec_input_update_segment_locked (GstGpuSpectrogram *self)
{
  SpecInputState *input = &self->input;
  const SpecPlan *plan = spec_get_plan_locked (self);
  GstSegment segment = input->timeline.segment;
  if (plan)
    make_room_for_padding (&segment, &plan->settings);
  if (gst_segment_is_equal (&segment, &input->sent_segment))
    return TRUE;

  input->sent_segment = segment;
  GstEvent *event = gst_event_new_segment (&segment);
  if (input->segment_seqnum != GST_SEQNUM_INVALID)
    gst_event_set_seqnum (event, input->segment_seqnum);
  return spec_input_send_event_locked (self, event);
}

GstClockTime
spec_input_get_pending_time_locked (const GstGpuSpectrogram *self)
{
  const SpecSettings *s = &spec_get_plan_locked (self)->settings;
  const GstClockTime row_time = spec_stream_get_open_row_time (self->stream);
  if (GST_CLOCK_TIME_IS_VALID (row_time))
    return row_time;
  const gint64 queued = spec_stream_count_queued_frames (self->stream);
  const gint64 frame = s->average ? queued / s->average * s->average : 0;
  return spec_timeline_get_time (&self->input.timeline, frame * s->hop_size, s->rate);
}

void
spec_input_fail_locked (GstGpuSpectrogram *self, const GError *error)
{
  if (spec_input_end_output_locked (self, "an error") &&
      spec_input_send_event_locked (self, spec_incomplete_event_new (error->message)) &&
      spec_stream_drain (self->stream))
    spec_output_fail (self, error);
}
