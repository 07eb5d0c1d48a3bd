/* The stream's life, its buffers, and its task. */
#include "gst/elements/spectrogram/stream.h"

/* A first frame that takes more could leave the other branches of a tee stuck in preroll: their
 * queues hold a second, or 200 buffers. */
#define LATE_FIRST_FRAME (100 * GST_MSECOND)
#define LATE_FIRST_FRAME_BUFFERS 100

#define RETRY_MICROSECONDS 250

void
spec_stream_init (SpecStream *self, GstElement *element, GstPad *sinkpad, GstPad *srcpad)
{
  self->element = self->report.element = element;
  self->sinkpad = sinkpad;
  self->intake.queue = &self->queue;
  self->delivery = (SpecDelivery){.srcpad = srcpad, .queue = &self->queue, .report = &self->report};
  g_mutex_init (&self->lock);
  spec_queue_init (&self->queue);
  spec_properties_init (&self->properties);
  spec_stream_flush (self);
}

void
spec_stream_clear (SpecStream *self)
{
  spec_stream_stop (self);
  spec_report_reset (&self->report);
  spec_queue_clear (&self->queue);
  g_mutex_clear (&self->lock);
}

void
spec_stream_flush (SpecStream *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  spec_delivery_flush (&self->delivery);
  spec_queue_discard (&self->queue, TRUE);
  spec_intake_flush (&self->intake);
  if (self->delivery.lanes.failure)
    spec_stream_release (self);
  gst_segment_init (&self->sent_segment, GST_FORMAT_UNDEFINED);
  self->segment_seqnum = GST_SEQNUM_INVALID;
  self->buffers_until_gap = LATE_FIRST_FRAME_BUFFERS;
}

void
spec_stream_stop (SpecStream *self)
{
  spec_stream_flush (self);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  spec_queue_discard (&self->queue, FALSE);
  spec_stream_release (self);
  gst_clear_caps (&self->input_caps);
  self->rate_patience = self->intake.timeline.rate = 0;
  self->asked_for_rate = FALSE;
}

void
spec_stream_fail (SpecStream *self, const GError *error)
{
  if (spec_intake_end_run (&self->intake) && spec_queue_drain (&self->queue))
    spec_delivery_fail (&self->delivery, error);
}

static gboolean
first_frame_is_late (const SpecStream *self)
{
  /* Only this thread writes the latency. */
  return self->settings.average == 0 || self->frame_latency > LATE_FIRST_FRAME;
}

static gboolean
announce_late_frame (SpecStream *self, const SpecExcerpt *excerpt)
{
  if (self->buffers_until_gap == 0 ||
      (--self->buffers_until_gap > 0 && !first_frame_is_late (self)))
    return TRUE;
  self->buffers_until_gap = 0;

  const SpecTimeline *timeline = &self->intake.timeline;
  GstClockTime start =
      GST_CLOCK_TIME_IS_VALID (excerpt->time) ? excerpt->time : timeline->next_time;
  if (timeline->run_samples > 0)
    start = spec_intake_get_pending_time (&self->intake);
  return spec_intake_send_event (&self->intake, gst_event_new_gap (start, 0));
}

static gboolean
take_samples (SpecStream *self, SpecAudio *audio)
{
  SpecIntake *intake = &self->intake;
  SpecExcerpt excerpt = {.time = GST_BUFFER_PTS (audio->buffer), .count = audio->whole.count};
  spec_timeline_clip (&intake->timeline, &excerpt);
  const SpecTiming timing = excerpt.count == 0
      ? SPEC_TIMING_STEADY
      : spec_timeline_judge (&intake->timeline, &excerpt, self->options.alignment_threshold);
  if (timing != SPEC_TIMING_STEADY)
    GST_DEBUG_OBJECT (self->element, "timestamps have %s to %" GST_TIME_FORMAT,
        timing == SPEC_TIMING_JUMPED ? "jumped" : "drifted", GST_TIME_ARGS (excerpt.time));

  if ((timing == SPEC_TIMING_JUMPED || GST_BUFFER_IS_DISCONT (audio->buffer)) &&
      !spec_intake_end_run (intake))
    return FALSE;
  if (excerpt.count == 0)
    return TRUE;
  if (intake->timeline.run_samples == 0 && !spec_stream_update_segment (self))
    return FALSE;
  return announce_late_frame (self, &excerpt) &&
      spec_intake_add (
          intake, audio, &excerpt, timing == SPEC_TIMING_DRIFTED, self->options.max_latency);
}

static void
refuse_stray_bytes (const SpecStream *self, const SpecAudio *audio, GError **error)
{
  g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
      "A buffer of %zu bytes ends inside a sample: with these caps, one sample of every channel "
      "takes %u bytes. Check the caps, or put rawaudioparse before gpuspectrogram.",
      audio->map.size, spec_format_bytes (self->input.format) * self->input.channels);
}

/* Returns FALSE when flushing. */
static gboolean
take_buffer (SpecStream *self, GstBuffer *buffer)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (SpecAudio) audio = spec_audio_new (buffer, &self->input, &error);
  if (audio) {
    if (!take_samples (self, audio))
      return FALSE;
    if (self->intake.frames_queued > 0)
      self->buffers_until_gap = 0;
    if (audio->stray_bytes)
      refuse_stray_bytes (self, audio, &error);
    if (self->rate_patience > 0)
      self->rate_patience = MAX (self->rate_patience - audio->whole.count, 1);
  }
  if (error)
    spec_stream_fail (self, error);
  return TRUE;
}

static gboolean
is_ready_for_samples (SpecStream *self)
{
  if (!spec_delivery_is_flowing (&self->delivery))
    return FALSE;
  if (self->intake.framer && self->rate_patience == 0 &&
      !g_atomic_int_get (&self->properties.changed))
    return TRUE;
  if (self->input_caps)
    return spec_stream_configure (self);

  g_autoptr (GError) error = g_error_new_literal (GST_CORE_ERROR, GST_CORE_ERROR_NEGOTIATION,
      "Audio arrived before its caps. Give the source audio/x-raw caps, or decode it first.");
  spec_stream_fail (self, error);
  return FALSE;
}

GstFlowReturn
spec_stream_chain (SpecStream *self, GstBuffer *buffer)
{
  g_mutex_lock (&self->lock);
  const gboolean ready = is_ready_for_samples (self);

  /* A sink that prerolls would hold this thread, and a tee with it. After a flush, it does so
   * while this element is still PLAYING. */
  const gboolean direct = self->options.max_latency == 0 && self->intake.frames_queued > 0 &&
      g_atomic_int_get (&self->playing);
  self->intake.quietly = direct;
  const gboolean taken = ready && take_buffer (self, g_steal_pointer (&buffer));
  self->intake.quietly = FALSE;
  g_mutex_unlock (&self->lock);

  gst_clear_buffer (&buffer);
  if (direct && spec_queue_claim_lone_item (&self->queue))
    spec_delivery_work (&self->delivery);
  if (!taken && spec_queue_is_flushing (&self->queue))
    return GST_FLOW_FLUSHING;
  return spec_delivery_tell_upstream (&self->delivery);
}

gboolean
spec_stream_drain (SpecStream *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  return spec_intake_send_ready (&self->intake) && spec_queue_drain (&self->queue);
}

void
spec_stream_set_playing (SpecStream *self, gboolean playing)
{
  const gboolean pauses = g_atomic_int_get (&self->playing) && !playing;
  g_atomic_int_set (&self->playing, playing);
  g_atomic_int_set (&self->sinks_preroll_again, pauses);
  if (pauses)
    spec_queue_set_deadline (&self->queue, g_get_monotonic_time ());
}

/* The next frame's audio may never come: a tee's other branches have paused too. */
static void
help_sinks_to_pause (SpecStream *self)
{
  SpecIntake *intake = &self->intake;
  if (g_atomic_int_compare_and_exchange (&self->sinks_preroll_again, TRUE, FALSE) &&
      intake->timeline.run_samples > 0)
    spec_intake_send_event (intake, gst_event_new_gap (spec_intake_get_pending_time (intake), 0));
}

/* The task must wait neither for the lock nor for room, since only it can make room. */
static void
send_overdue_frames (SpecStream *self)
{
  gboolean sent = FALSE;
  if (g_mutex_trylock (&self->lock)) {
    sent = !spec_queue_peek (&self->queue, 0);
    if (sent && spec_intake_send_ready (&self->intake))
      help_sinks_to_pause (self);
    g_mutex_unlock (&self->lock);
  }
  if (!sent)
    spec_queue_set_deadline (&self->queue, g_get_monotonic_time () + RETRY_MICROSECONDS);
}

gboolean
spec_stream_work (SpecStream *self)
{
  const SpecWakeCause cause = spec_queue_wait_for_work (&self->queue);
  if (cause == SPEC_WOKEN_BY_ITEM)
    spec_delivery_work (&self->delivery);
  else if (cause == SPEC_WOKEN_BY_DEADLINE)
    send_overdue_frames (self);
  return cause != SPEC_WOKEN_BY_FLUSH;
}
