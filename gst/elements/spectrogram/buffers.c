#include "gst/elements/spectrogram/buffers.h"

#include "gst/elements/spectrogram/input.h"
#include "gst/elements/spectrogram/output.h"
#include "gst/elements/spectrogram/setup.h"

/* A first frame that takes longer could leave the other branches of a tee stuck in preroll: their
 * queues hold a second, or 200 buffers. A GAP event then lets our own sinks preroll. */
#define LATE_FIRST_FRAME (100 * GST_MSECOND)
#define LATE_FIRST_FRAME_BUFFERS 100

void
spec_buffers_reset_locked (GstGpuSpectrogram *self)
{
  self->input.buffers_until_gap = LATE_FIRST_FRAME_BUFFERS;
}

static gboolean
first_frame_is_late_locked (GstGpuSpectrogram *self)
{
  GST_OBJECT_LOCK (self);
  const GstClockTime latency = self->frame_latency;
  GST_OBJECT_UNLOCK (self);
  return self->input.settings.average == 0 || latency > LATE_FIRST_FRAME;
}

/* `time` is where the next run starts, in case none is open. */
static gboolean
send_gap_locked (GstGpuSpectrogram *self, GstClockTime time)
{
  SpecInputState *input = &self->input;
  input->buffers_until_gap = 0;
  GstClockTime start = GST_CLOCK_TIME_IS_VALID (time) ? time : input->timeline.next_time;
  if (input->timeline.run_samples > 0)
    start = spec_input_get_pending_time_locked (self);
  GST_DEBUG_OBJECT (
      self, "the first frame is far off, so a GAP goes ahead for the sinks to preroll");
  return spec_input_send_event_locked (self, gst_event_new_gap (start, 0));
}

static gboolean
announce_late_frame_locked (GstGpuSpectrogram *self, const SpecExcerpt *excerpt)
{
  SpecInputState *input = &self->input;
  if (input->buffers_until_gap == 0 ||
      (--input->buffers_until_gap > 0 && !first_frame_is_late_locked (self)))
    return TRUE;
  return send_gap_locked (self, excerpt->time);
}

/* Some sources, such as wavparse in GStreamer 1.28, read on past the segment's stop. No frame can
 * come of that audio, and the EOS behind it may wait in a tee until our sinks have prerolled. */
static gboolean
announce_segment_end_locked (GstGpuSpectrogram *self, GstClockTime time)
{
  const GstSegment *segment = &self->input.timeline.segment;
  const gboolean is_past_stop = GST_CLOCK_TIME_IS_VALID (time) && time >= segment->stop;
  return !is_past_stop || self->input.buffers_until_gap == 0 ||
      send_gap_locked (self, segment->start);
}

static gboolean
take_samples_locked (GstGpuSpectrogram *self, GstBuffer *buffer, const SpecAudio *audio)
{
  const SpecTimeline *timeline = &self->input.timeline;
  SpecExcerpt excerpt = {.time = GST_BUFFER_PTS (buffer), .count = audio->whole.count};
  spec_timeline_clip (timeline, &excerpt);
  if (excerpt.count < audio->whole.count)
    GST_DEBUG_OBJECT (self, "%" G_GINT64_FORMAT " samples lie outside the segment",
        audio->whole.count - excerpt.count);

  const SpecTiming timing = excerpt.count == 0
      ? SPEC_TIMING_STEADY
      : spec_timeline_judge (timeline, &excerpt, self->input.options.alignment_threshold);
  if (timing != SPEC_TIMING_STEADY)
    GST_DEBUG_OBJECT (self, "timestamps have %s to %" GST_TIME_FORMAT,
        timing == SPEC_TIMING_JUMPED ? "jumped" : "drifted", GST_TIME_ARGS (excerpt.time));

  if ((timing == SPEC_TIMING_JUMPED || GST_BUFFER_IS_DISCONT (buffer)) &&
      !spec_input_end_run_locked (self, "a discontinuity"))
    return FALSE;
  if (excerpt.count == 0)
    return announce_segment_end_locked (self, excerpt.time);
  if (!spec_input_follow_clock_locked (self, buffer, &excerpt, timing == SPEC_TIMING_DRIFTED))
    return FALSE;
  if (timeline->run_samples == 0) {
    GST_DEBUG_OBJECT (self, "a run starts at %" GST_TIME_FORMAT, GST_TIME_ARGS (excerpt.time));
    if (!spec_input_update_segment_locked (self))
      return FALSE;
  }
  return announce_late_frame_locked (self, &excerpt) &&
      spec_input_add_locked (self, audio, &excerpt, timing == SPEC_TIMING_DRIFTED);
}

static gboolean
take_buffer_locked (GstGpuSpectrogram *self, GstBuffer *buffer)
{
  SpecInputState *input = &self->input;
  g_autoptr (GError) error = NULL;
  g_auto (SpecAudio) audio = {0};
  if (spec_audio_read (&audio, buffer, &input->format, &error)) {
    if (!take_samples_locked (self, buffer, &audio)) {
      if ((error = spec_stream_take_push_error (self->stream)))
        spec_input_fail_locked (self, error);
      return FALSE;
    }
    if (spec_stream_count_queued_frames (self->stream) > 0)
      input->buffers_until_gap = 0;
    if (input->samples_until_new_rate > 0)
      input->samples_until_new_rate = MAX (input->samples_until_new_rate - audio.whole.count, 1);
    if (audio.stray_bytes)
      g_set_error (&error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
          "A buffer of %zu bytes ends inside a sample: with these caps, one sample of every "
          "channel "
          "takes %zu bytes. Check the caps, or put rawaudioparse before gpuspectrogram.",
          g_bytes_get_size (audio.bytes), spec_input_sample_bytes (&input->format));
  }
  if (error)
    spec_input_fail_locked (self, error);
  return TRUE;
}

static gboolean
prepare_for_samples_locked (GstGpuSpectrogram *self)
{
  if (!spec_output_is_flowing (self))
    return FALSE;
  if (self->input.caps)
    return spec_setup_is_current_locked (self) || spec_setup_update_locked (self);

  g_autoptr (GError) error = g_error_new_literal (GST_CORE_ERROR, GST_CORE_ERROR_NEGOTIATION,
      "Audio arrived before its caps. Give the source audio/x-raw caps, or decode it first.");
  spec_input_fail_locked (self, error);
  return FALSE;
}

/* With max-latency=0, this thread pushes a lone frame itself, which saves waking the task. It must
 * not while a sink may preroll, since that would hold this thread, and a tee with it. After a
 * flush, sinks preroll on the run's first frame while this element is still PLAYING. */
static gboolean
may_push_directly_locked (GstGpuSpectrogram *self)
{
  if (self->input.options.max_latency > 0 || spec_stream_count_queued_frames (self->stream) == 0)
    return FALSE;
  GST_OBJECT_LOCK (self);
  const gboolean playing = self->playing;
  GST_OBJECT_UNLOCK (self);
  return playing;
}

GstFlowReturn
spec_buffers_chain (GstGpuSpectrogram *self, GstBuffer *buffer)
{
  GST_LOG_OBJECT (self, "received %" GST_PTR_FORMAT, buffer);
  g_mutex_lock (&self->input_lock);
  const gboolean prepared = prepare_for_samples_locked (self);
  const gboolean direct = may_push_directly_locked (self);
  spec_stream_set_quiet (self->stream, direct);
  const gboolean taken = prepared && take_buffer_locked (self, buffer);
  spec_stream_set_quiet (self->stream, FALSE);
  g_mutex_unlock (&self->input_lock);

  gst_buffer_unref (buffer);
  if (direct)
    spec_stream_pull_lone_job (self->stream);
  if (!taken && spec_stream_is_flushing (self->stream))
    return GST_FLOW_FLUSHING;
  return spec_output_tell_upstream (self);
}
