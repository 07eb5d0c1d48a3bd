/* The sink pad's side: gives the stream its samples and events, and opens it again when the caps or
 * the properties change. */
#include "gst/elements/clipped.h"
#include "gst/elements/elements.h"
#include "gst/elements/spectrogram/private.h"
#include "gst/lib/internal.h"

/* A first frame that needs so many buffers is late too; see SPEC_LATE_FIRST_OUTPUT. */
#define LATE_FIRST_FRAME_BUFFERS 100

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
  self->input.timeline.run_samples = 0;
}

/* The stream forgets its run when a flush interrupts it, and the timeline must do the same. */
static gboolean
forget_run_unless_locked (GstGpuSpectrogram *self, gboolean succeeded)
{
  if (!succeeded)
    forget_run_locked (self);
  return succeeded;
}

static void
forget_arrivals_locked (GstGpuSpectrogram *self)
{
  spec_dropout_watch_reset (&self->input.dropouts);
  self->input.lost_time = 0;
  self->input.utc = (SpecUtcFinder){0};
  self->input.silence = (SpecSilence){0};
}

void
spec_input_reset_locked (GstGpuSpectrogram *self)
{
  forget_run_locked (self);
  forget_arrivals_locked (self);
  spec_timeline_reset (&self->input.timeline);
  self->input.sample_watch = (SpecSampleWatch){0};
  self->input.run_count = (SpecRunCount){0};
  gst_segment_init (&self->input.sent_segment, GST_FORMAT_UNDEFINED);
  self->input.last_segment = self->input.sent_segment;
  self->input.segment_seqnum = GST_SEQNUM_INVALID;
  /* The sinks preroll again, so the next frame counts as a first one. */
  self->input.buffers_until_gap = LATE_FIRST_FRAME_BUFFERS;
}

gboolean
spec_input_send_ready_locked (GstGpuSpectrogram *self)
{
  return forget_run_unless_locked (self, spec_stream_send_ready (self->stream));
}

gboolean
spec_input_pass_time_locked (GstGpuSpectrogram *self, GstClockTime timestamp)
{
  return forget_run_unless_locked (self, spec_stream_pass_time (self->stream, timestamp));
}

/* The system's clock is read with some jitter, which is no step whatever alignment-threshold is. */
#define SYSTEM_CLOCK_JITTER (20 * GST_MSECOND)

/* Tells the stream if the clock has changed with an excerpt of `buffer`, before that is added. */
static gboolean
follow_clock_locked (
    GstGpuSpectrogram *self, GstBuffer *buffer, const SpecExcerpt *excerpt, gboolean realign)
{
  SpecInputState *input = &self->input;
  const SpecUtcClues clues = {
      GST_ELEMENT (self), &input->timeline, &input->dropouts, input->live_latency};
  const GstClockTime utc = spec_utc_find (&input->utc, &clues, buffer, excerpt);
  const gboolean is_measured =
      input->utc.source != SPEC_UTC_UNKNOWN && input->utc.source != SPEC_UTC_FROM_REFERENCE;
  const GstClockTime threshold =
      MAX (input->options.alignment_threshold, is_measured ? SYSTEM_CLOCK_JITTER : 0);
  if (!spec_timeline_follow_clock (
          &input->timeline, excerpt, utc, realign, threshold, &input->clock))
    return TRUE;
  input->clock.is_live = GST_CLOCK_TIME_IS_VALID (input->live_latency);
  GST_DEBUG_OBJECT (self, "the run's first sample is at %" G_GINT64_FORMAT " ns of %s",
      input->clock.origin, input->clock.is_utc ? "UTC" : "stream time");
  return forget_run_unless_locked (self, spec_stream_set_clock (self->stream, &input->clock));
}

/* Adds samples to the run. With `realign`, the run's times follow the excerpt's from here on. */
static gboolean
add_samples_locked (
    GstGpuSpectrogram *self, const SpecAudio *audio, const SpecExcerpt *excerpt, gboolean realign)
{
  /* Frames that are ready keep the old times, however long they would have waited. */
  if (realign && !spec_input_send_ready_locked (self))
    return FALSE;
  spec_timeline_add (&self->input.timeline, excerpt, realign);

  SpecChunk chunk = audio->whole;
  if (chunk.data)
    chunk.data += excerpt->first * audio->step_bytes;
  chunk.count = excerpt->count;
  if (gst_pad_check_reconfigure (self->srcpad))
    spec_stream_count_clipped (self->stream, spec_pad_peer_wants_clipped (self->srcpad));
  spec_sample_watch_add (&self->input.sample_watch, spec_get_plan_locked (self), &chunk);
  return forget_run_unless_locked (self,
      spec_stream_push (self->stream, &chunk, audio->bytes) &&
          spec_stream_send_ready_within (self->stream, self->input.options.max_latency));
}

static gboolean
send_segment_locked (GstGpuSpectrogram *self, const GstSegment *segment)
{
  SpecInputState *input = &self->input;
  if (!spec_segment_is_extension (&input->last_segment, segment))
    spec_meta_queue_start_input_segment (&self->metas);
  input->sent_segment = input->last_segment = *segment;
  GstEvent *event = gst_event_new_segment (segment);
  if (input->segment_seqnum != GST_SEQNUM_INVALID)
    gst_event_set_seqnum (event, input->segment_seqnum);
  return spec_input_send_ready_locked (self) && queue_event_locked (self, event);
}

/* Padding stamps frames at and after the run's end. If a sink would drop them for lying past the
 * segment's stop, an update of the segment moves that. */
static gboolean
make_room_for_padding_locked (GstGpuSpectrogram *self)
{
  const SpecInputState *input = &self->input;
  const SpecPlan *plan = spec_get_plan_locked (self);
  const gint64 frames = spec_plan_count_frames (plan, input->timeline.run_samples);
  const gint64 hop = plan->settings.hop_size;
  /* A row of average-time may start anywhere in the padded run. */
  const gint64 last = MAX ((frames - 1) * hop,
      plan->settings.average_time ? spec_plan_run_length (plan, input->timeline.run_samples) - 1
                                  : 0);
  GstSegment segment = input->sent_segment;
  if (frames == 0 || spec_input_get_time (self, last) < segment.stop)
    return TRUE;
  segment.stop = spec_input_get_time (self, last + hop);
  GST_DEBUG_OBJECT (self, "the segment's stop moves past the padding");
  return send_segment_locked (self, &segment);
}

/* `cause` is for the debug log. Does nothing between runs. */
static gboolean
end_run_locked (GstGpuSpectrogram *self, const char *cause)
{
  const gint64 samples = self->input.timeline.run_samples;
  if (samples == 0)
    return TRUE;
  GST_DEBUG_OBJECT (self, "the run ends after %" G_GINT64_FORMAT " samples: %s", samples, cause);
  const SpecPlan *plan = spec_get_plan_locked (self);
  const gboolean ended = make_room_for_padding_locked (self) &&
      spec_stream_end_run (self->stream) &&
      (plan->settings.output != SPEC_OUTPUT_COMPLEX ||
          queue_event_locked (
              self, spec_run_end_event_new (spec_plan_run_samples (plan, samples))));
  self->input.silence.longest_pause = 0;
  spec_stream_count_runs (self->stream, &self->input.run_count);
  forget_run_locked (self);
  return ended;
}

/* Also ends the row of average-time, to which a later run could otherwise add. */
static gboolean
end_output_locked (GstGpuSpectrogram *self, const char *cause)
{
  return end_run_locked (self, cause) && spec_stream_end_intervals (self->stream);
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

/* Queues the output's segment, unless it is the one that downstream has. */
static gboolean
update_segment_locked (GstGpuSpectrogram *self)
{
  const GstSegment *segment = &self->input.timeline.segment, *sent = &self->input.sent_segment;
  if (gst_segment_is_equal (segment, sent) || spec_segment_is_extension (segment, sent))
    return TRUE;
  release_stream_start_locked (self);
  return send_segment_locked (self, segment);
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

/* Sends what is pending, tells downstream that the result is incomplete, and posts the error. */
static void
fail_locked (GstGpuSpectrogram *self, const GError *error)
{
  if (end_output_locked (self, "an error") &&
      spec_input_send_event_locked (self, spec_incomplete_event_new (error->message)) &&
      spec_stream_drain (self->stream))
    spec_output_fail (self, error);
}

/* With resampler=none, upstream converts to `rate`. After that has changed, its queues may still
 * hold this much audio at the old rate. */
#define OLD_RATE_SECONDS 5

static void
close_stream_locked (GstGpuSpectrogram *self)
{
  spec_stream_close (self->stream);
  spec_report_executor (self);
}

void
spec_input_close_locked (GstGpuSpectrogram *self)
{
  SpecInputState *input = &self->input;
  close_stream_locked (self);
  gst_clear_caps (&input->caps);
  spec_settings_clear (&input->settings);
  input->samples_until_new_rate = input->timeline.rate = 0;
  input->asked_for_rate = input->was_retuned = FALSE;
  input->tuning = 0;
  input->latest_warning = 0;
}

static SpecWorkload
ask_upstream_locked (GstGpuSpectrogram *self)
{
  SpecWorkload workload = {.use = SPEC_USE_STREAM, .cuda = self->cuda};
  self->input.live_latency = spec_ask_upstream (self->sinkpad, &workload);
  return workload;
}

/* An average of the whole run has no latency that a live pipeline could wait out. */
static void
update_latency (GstGpuSpectrogram *self, const SpecPlan *plan)
{
  const SpecSettings *s = &plan->settings;
  const guint64 frames_held =
      MAX (s->average, 1) - 1 + (s->drop_last_frame ? 1 : 0) + (s->average_time ? 1 : 0);
  /* A causal frame is complete one hop after its timestamp. An interval waits for whole windows. */
  const guint64 reach = s->padding == SPEC_PADDING_CAUSAL && !s->average_time
      ? s->hop_size
      : MAX (plan->first_frame_start, 0) + plan->span;
  const guint64 samples = reach + frames_held * s->hop_size;
  GstClockTime latency = gst_util_uint64_scale_int_ceil (samples, GST_SECOND, s->rate);
  if (plan->resampling) {
    const guint64 read_ahead = spec_resampling_input_end (plan->resampling, 0) + 1;
    latency += gst_util_uint64_scale_ceil (read_ahead, GST_SECOND, plan->input.rate);
  }
  spec_latency_set (GST_ELEMENT (self), &self->frame_latency, latency + s->average_time);
}

static gboolean
open_stream_locked (GstGpuSpectrogram *self, GError **error)
{
  SpecInputState *input = &self->input;
  g_autoptr (SpecPlan) plan = spec_plan_new (&input->settings, &input->format, error);
  if (!plan)
    return FALSE;
  const SpecWorkload workload = ask_upstream_locked (self);
  if (!spec_stream_open (self->stream, plan, &input->options, &workload, error))
    return FALSE;

  spec_report_executor (self);
  if (spec_is_new_warning (&input->latest_warning, plan->warning))
    GST_ELEMENT_WARNING (self, RESOURCE, SETTINGS, ("%s", plan->warning), (NULL));
  update_latency (self, plan);

  g_autoptr (GstCaps) caps = spec_caps_describe_output (plan, input->caps);
  input->sent_mask = spec_caps_get_kept_mask (plan, input->caps);
  return spec_input_send_event_locked (self, gst_event_new_caps (caps));
}

static gboolean
same_input (const SpecInput *a, const SpecInput *b)
{
  return a->format == b->format && a->big_endian == b->big_endian && a->planar == b->planar &&
      a->channels == b->channels && a->rate == b->rate;
}

/* Renegotiates if the required rate has changed and upstream can convert to it. The old settings go
 * on until the new caps come. */
static gboolean
waits_for_rate_locked (GstGpuSpectrogram *self, gint rate)
{
  SpecInputState *input = &self->input;
  if (rate == 0 || (guint) rate == input->format.rate || input->samples_until_new_rate == 1)
    return FALSE;
  if (input->samples_until_new_rate > 0)
    return TRUE;

  g_autoptr (GstCaps) wanted = gst_caps_new_simple ("audio/x-raw", "rate", G_TYPE_INT, rate, NULL);
  g_autoptr (GstCaps) possible = gst_pad_peer_query_caps (self->sinkpad, wanted);
  if (gst_caps_is_empty (possible)) {
    GST_DEBUG_OBJECT (self, "upstream cannot give %d Hz", rate);
    return FALSE;
  }
  GST_DEBUG_OBJECT (self, "asking upstream for %d Hz; the old settings go on until then", rate);
  gst_pad_push_event (self->sinkpad, gst_event_new_reconfigure ());
  input->asked_for_rate = TRUE;
  input->samples_until_new_rate = (gint64) OLD_RATE_SECONDS * input->format.rate;
  return TRUE;
}

static void
update_again_later (GstGpuSpectrogram *self)
{
  GST_OBJECT_LOCK (self);
  self->properties.changed = TRUE;
  GST_OBJECT_UNLOCK (self);
}

/* Whether the stream is open and nothing has changed since the last update. */
static gboolean
stream_is_current_locked (GstGpuSpectrogram *self)
{
  GST_OBJECT_LOCK (self);
  const gboolean changed = self->properties.changed;
  GST_OBJECT_UNLOCK (self);
  return !changed && spec_get_plan_locked (self) && self->input.samples_until_new_rate == 0;
}

/* Brings the stream into line with the caps and the properties. Returns whether it is open. If it
 * is not, there are no caps yet, or an error was posted, or a flush is under way. */
static gboolean
update_stream_locked (GstGpuSpectrogram *self)
{
  SpecInputState *input = &self->input;
  if (!input->caps || !spec_output_is_flowing (self))
    return FALSE;

  g_auto (SpecSettings) settings = {0};
  const GstClockTime old_max_latency = input->options.max_latency;
  GST_OBJECT_LOCK (self);
  self->properties.changed = FALSE;
  input->options = self->properties.options;
  GST_OBJECT_UNLOCK (self);
  spec_properties_copy_settings (self, input->tuning, &settings);

  const SpecPlan *plan = spec_get_plan_locked (self);
  const gboolean input_stays = plan && same_input (&plan->input, &input->format) &&
      spec_caps_get_kept_mask (plan, input->caps) == input->sent_mask;
  const gint required_rate = spec_caps_get_required_rate (&settings);
  if (plan && (input_stays || input->asked_for_rate) &&
      waits_for_rate_locked (self, required_rate)) {
    spec_settings_copy (&settings, &input->settings);
    if (!input_stays && settings.resampler == SPEC_RESAMPLER_NONE)
      settings.rate = 0;
  } else {
    input->samples_until_new_rate = 0;
    /* Upstream must stop converting, or the new resampler would have nothing to do. */
    if (plan && required_rate == 0 && spec_caps_get_required_rate (&input->settings) != 0)
      gst_pad_push_event (self->sinkpad, gst_event_new_reconfigure ());
  }
  if (input_stays && spec_settings_equal (&settings, &input->settings)) {
    /* The frames that wait now have the old deadline. */
    return input->options.max_latency >= old_max_latency || spec_input_send_ready_locked (self);
  }

  GST_INFO_OBJECT (self, "setting up for new %s", input_stays ? "settings" : "input");
  if (!end_output_locked (self, "the settings have changed") || !spec_stream_drain (self->stream)) {
    update_again_later (self);
    return FALSE;
  }
  close_stream_locked (self);
  spec_settings_copy (&input->settings, &settings);

  g_autoptr (GError) error = NULL;
  const gboolean opened = open_stream_locked (self, &error);
  if (error)
    fail_locked (self, error);
  return opened;
}

/* Stores the caps, and then updates the stream as above. Returns FALSE if they cannot be read. */
static gboolean
set_caps_locked (GstGpuSpectrogram *self, GstCaps *caps)
{
  SpecInputState *input = &self->input;
  if (input->caps && gst_caps_is_equal (caps, input->caps)) {
    GST_DEBUG_OBJECT (self, "the caps are the same, so the run goes on");
    return TRUE;
  }
  end_run_locked (self, "new caps");

  g_autoptr (GError) error = NULL;
  if (!spec_caps_read_input (caps, &input->format, &error)) {
    fail_locked (self, error);
    return FALSE;
  }
  gst_caps_replace (&input->caps, caps);
  input->timeline.rate = input->format.rate;
  input->samples_until_new_rate = 0;

  /* If the update cannot be done now, the next buffer returns why, and the first buffer after a
   * flush tries again. */
  update_again_later (self);
  update_stream_locked (self);
  return TRUE;
}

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
  if (!end_run_locked (self, "a new segment"))
    return FALSE;
  if (segment->rate < 0) {
    g_autoptr (GError) error = g_error_new (GST_STREAM_ERROR, GST_STREAM_ERROR_NOT_IMPLEMENTED,
        "The input plays backwards (rate %g). Spectra can only be made of audio that plays "
        "forwards.",
        segment->rate);
    fail_locked (self, error);
    return TRUE;
  }

  /* A new segment lifts downstream's EOS, and the next buffer must not meet that any more. */
  if (spec_output_get_flow (self) == GST_FLOW_EOS && spec_stream_drain (self->stream))
    spec_output_lift_eos (self);

  spec_timeline_set_segment (
      &self->input.timeline, segment, spec_input_sample_bytes (&self->input.format));
  forget_arrivals_locked (self);
  self->input.dropouts.card = spec_find_sound_card (self->sinkpad);
  self->input.segment_seqnum = gst_event_get_seqnum (event);
  gst_segment_init (&self->input.sent_segment, GST_FORMAT_UNDEFINED);

  /* Without output caps the segment has to wait, since they must go first. It also waits behind an
   * open row of average-time, until the next samples show whether they belong to that. */
  return !update_stream_locked (self) || has_open_row (self) || update_segment_locked (self);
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
  spec_silence_note_arrival_locked (self, end - start);
  end_run_locked (self, GST_EVENT_TYPE_NAME (event));
  spec_input_pass_time_locked (self, is_new_segment ? GST_CLOCK_TIME_NONE : end);
  update_stream_locked (self);
  update_segment_locked (self);
  self->input.timeline.next_time = end;

  /* Downstream must not move past a row that is still to come. */
  return spec_input_send_event_locked (self,
      has_open_row (self) ? gst_event_new_gap (spec_stream_get_open_row_time (self->stream), 0)
                          : gst_event_ref (event));
}

/* Takes the text, which may be NULL. */
static void
warn_of_audio (GstGpuSpectrogram *self, char *text)
{
  if (text)
    GST_ELEMENT_WARNING (self, STREAM, FAILED, ("%s", text), (NULL));
  g_free (text);
}

static void
warn_of_missing_end (GstGpuSpectrogram *self, GstClockTime length)
{
  if (length > 0)
    GST_ELEMENT_WARNING (self, CORE, CLOCK,
        ("The sound card's audio has a gap of about %.2f s at its end.",
            (gdouble) length / GST_SECOND),
        (NULL));
}

static void
end_stream_locked (GstGpuSpectrogram *self, const char *cause)
{
  SpecInputState *input = &self->input;
  warn_of_missing_end (
      self, spec_dropout_watch_find_silence (&input->dropouts, spec_get_uptime ()));
  warn_of_audio (self, spec_sample_watch_dup_warning (&input->sample_watch));
  end_output_locked (self, cause);
  warn_of_audio (self, spec_run_count_dup_warning (&input->run_count));
  input->sample_watch = (SpecSampleWatch){0};
  input->run_count = (SpecRunCount){0};
  input->silence = (SpecSilence){0};
}

/* No frame or average may mix two centre frequencies. The next buffer brings the new caps. */
static void
take_tuning_locked (GstGpuSpectrogram *self, gdouble tuning)
{
  SpecInputState *input = &self->input;
  if (tuning == input->tuning)
    return;
  GST_DEBUG_OBJECT (self, "upstream is tuned to %.0f Hz", tuning);
  end_output_locked (self, "a retune");
  if (input->run_count.all > input->run_count.too_short && !input->was_retuned) {
    input->was_retuned = TRUE;
    warn_of_audio (self, g_strdup (SPEC_RETUNED_WARNING));
  }
  input->tuning = tuning;
  update_again_later (self);
}

static gboolean take_waiting_buffers_locked (GstGpuSpectrogram *self, gboolean must_decide);

gboolean
spec_input_take_event (GstGpuSpectrogram *self, GstEvent *event)
{
  g_autoptr (GstEvent) owned = event;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->input_lock);
  GstCaps *caps;
  gdouble tuning = 0;

  /* Behind gpuistft, these are the counts of other samples. */
  if (spec_is_clipped_event (event))
    return TRUE;
  take_waiting_buffers_locked (self, TRUE);
  switch (GST_EVENT_TYPE (event)) {
    case GST_EVENT_CAPS:
      gst_event_parse_caps (event, &caps);
      return set_caps_locked (self, caps);
    case GST_EVENT_SEGMENT:
      return take_segment_locked (self, event);
    case GST_EVENT_GAP:
      return take_gap_locked (self, event);
    case GST_EVENT_EOS:
    case GST_EVENT_SEGMENT_DONE:
      end_stream_locked (self, GST_EVENT_TYPE_NAME (event));
      if (self->input.segment_seqnum != GST_SEQNUM_INVALID)
        update_segment_locked (self);
      return spec_input_send_event_locked (self, g_steal_pointer (&owned));
    default:
      if (GST_EVENT_TYPE (event) == GST_EVENT_STREAM_START ||
          (gst_event_has_name (event, SPEC_TUNING_EVENT) &&
              gst_structure_get_double (
                  gst_event_get_structure (event), "center-frequency", &tuning)))
        take_tuning_locked (self, tuning);
      /* Not even stream-group-done ends a run: audioresample sends its last samples after it. */
      return spec_input_send_event_locked (self, g_steal_pointer (&owned));
  }
}

gboolean
spec_input_drain (GstGpuSpectrogram *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->input_lock);
  return spec_input_send_ready_locked (self) && spec_stream_drain (self->stream);
}

static gboolean
first_frame_is_late_locked (GstGpuSpectrogram *self)
{
  GST_OBJECT_LOCK (self);
  const GstClockTime latency = self->frame_latency;
  GST_OBJECT_UNLOCK (self);
  return self->input.settings.average == 0 || latency > SPEC_LATE_FIRST_OUTPUT;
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
  if (GST_CLOCK_TIME_IS_VALID (excerpt.time))
    excerpt.time += self->input.lost_time;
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
      !end_run_locked (self, "a discontinuity"))
    return FALSE;
  if (excerpt.count == 0)
    return announce_segment_end_locked (self, excerpt.time);
  if (!follow_clock_locked (self, buffer, &excerpt, timing == SPEC_TIMING_DRIFTED))
    return FALSE;
  if (timeline->run_samples == 0) {
    GST_DEBUG_OBJECT (self, "a run starts at %" GST_TIME_FORMAT, GST_TIME_ARGS (excerpt.time));
    if (!update_segment_locked (self))
      return FALSE;
  }
  spec_meta_queue_add (&self->metas, buffer,
      spec_timeline_get_start (timeline, &excerpt) -
          spec_timeline_get_duration (timeline, excerpt.first));
  return announce_late_frame_locked (self, &excerpt) &&
      add_samples_locked (self, audio, &excerpt, timing == SPEC_TIMING_DRIFTED);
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
        fail_locked (self, error);
      return FALSE;
    }
    if (spec_stream_count_queued_frames (self->stream) > 0)
      input->buffers_until_gap = 0;
    if (input->samples_until_new_rate > 0)
      input->samples_until_new_rate = MAX (input->samples_until_new_rate - audio.whole.count, 1);
    if (audio.stray_bytes)
      g_set_error (&error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
          "A buffer of %zu bytes ends inside a sample: with these caps, one sample of every "
          "channel takes %zu bytes. Check the caps, or put rawaudioparse before gpuspectrogram.",
          audio.size, spec_input_sample_bytes (&input->format));
  }
  if (error)
    fail_locked (self, error);
  return TRUE;
}

static gboolean
prepare_for_samples_locked (GstGpuSpectrogram *self)
{
  if (!spec_output_is_flowing (self))
    return FALSE;
  if (self->input.caps)
    return stream_is_current_locked (self) || update_stream_locked (self);

  g_autoptr (GError) error = g_error_new_literal (GST_CORE_ERROR, GST_CORE_ERROR_NEGOTIATION,
      "Audio arrived before its caps. Give the source audio/x-raw caps, or decode it first.");
  fail_locked (self, error);
  return FALSE;
}

/* Ends the run, and makes all later times later by the gap's shift. Sinks wait for timestamps, so
 * those move only as far as the pipeline's clock has. Where that is the card's, it may have stood
 * still, and the rest goes into the segment's stream time. */
static gboolean
skip_lost_time_locked (GstGpuSpectrogram *self, const SpecGap *gap, GstClockTime newest)
{
  SpecInputState *input = &self->input;
  GST_ELEMENT_WARNING (self, CORE, CLOCK,
      ("The sound card's audio has a gap of about %.2f s, so a new run starts.",
          (gdouble) gap->length / GST_SECOND),
      (NULL));
  const gboolean ended = end_run_locked (self, "the sound card has lost samples");

  GstSegment *segment = &input->timeline.segment;
  const GstClockTime now = gst_element_get_current_running_time (GST_ELEMENT (self));
  const GstClockTime due =
      gst_segment_to_running_time (segment, GST_FORMAT_TIME, newest + input->lost_time);
  const GstClockTimeDiff overdue = MIN (now - MIN (due, now), G_MAXINT64);
  const GstClockTimeDiff shift = MIN (overdue, gap->shift);
  input->lost_time += shift;
  segment->time += gap->shift - shift;
  return ended;
}

static gboolean
take_waiting_buffers_locked (GstGpuSpectrogram *self, gboolean must_decide)
{
  SpecDropoutWatch *watch = &self->input.dropouts;
  for (;;) {
    SpecGap gap;
    g_autoptr (GstBuffer) buffer =
        spec_dropout_watch_pop (watch, self->input.options.alignment_threshold, must_decide, &gap);
    if (!buffer) {
      warn_of_missing_end (self, gap.length);
      return TRUE;
    }
    if (gap.doubt)
      GST_ELEMENT_WARNING (self, CORE, CLOCK,
          ("The sound card's last audio came late, so its times may be %.2f s early.",
              (gdouble) gap.doubt / GST_SECOND),
          (NULL));
    if (!prepare_for_samples_locked (self) ||
        (gap.length && !skip_lost_time_locked (self, &gap, watch->end)) ||
        !take_buffer_locked (self, buffer))
      return FALSE;
  }
}

static gboolean
receive_buffer_locked (GstGpuSpectrogram *self, GstBuffer *buffer)
{
  if (self->input.dropouts.card.capacity == 0 || !GST_BUFFER_PTS_IS_VALID (buffer) ||
      !GST_BUFFER_DURATION_IS_VALID (buffer))
    return take_waiting_buffers_locked (self, TRUE) && take_buffer_locked (self, buffer);

  spec_dropout_watch_add (&self->input.dropouts, gst_buffer_ref (buffer), spec_get_uptime ());
  return take_waiting_buffers_locked (self, FALSE);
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

static GstClockTime
estimate_length_locked (GstGpuSpectrogram *self, GstBuffer *buffer)
{
  const gsize samples =
      gst_buffer_get_size (buffer) / spec_input_sample_bytes (&self->input.format);
  return spec_timeline_get_duration (&self->input.timeline, (gint64) samples);
}

GstFlowReturn
spec_input_chain (GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
  GstGpuSpectrogram *self = (GstGpuSpectrogram *) parent;
  GST_LOG_OBJECT (self, "received %" GST_PTR_FORMAT, buffer);
  g_mutex_lock (&self->input_lock);
  const gboolean prepared = prepare_for_samples_locked (self);
  const gboolean direct = may_push_directly_locked (self);
  spec_stream_set_quiet (self->stream, direct);
  if (prepared)
    spec_silence_note_arrival_locked (self, estimate_length_locked (self, buffer));
  const gboolean taken = prepared && receive_buffer_locked (self, buffer);
  spec_stream_set_quiet (self->stream, FALSE);
  g_mutex_unlock (&self->input_lock);

  gst_buffer_unref (buffer);
  if (direct)
    spec_stream_pull_lone_job (self->stream);
  if (!taken && spec_stream_is_flushing (self->stream))
    return GST_FLOW_FLUSHING;
  return spec_output_tell_upstream (self);
}
