#include "gst/elements/spectrogram/intake.h"

#include "cuda/gpu.h"

static guint8 *
take_slot (gpointer data)
{
  SpecIntake *self = data;
  self->slot = (self->slot + 1) % self->reservation->sizes.slots;
  if (!spec_queue_wait_for_removal (self->queue, self->slot_tickets[self->slot]))
    return NULL;
  return self->reservation->slots[self->slot]->data;
}

static gboolean
queue_job (gpointer data, const SpecJob *job, gboolean in_place)
{
  SpecIntake *self = data;
  const SpecReservation *reservation = self->reservation;
  const gint64 hop = reservation->plan->settings.hop_size;
  SpecItem item = {
      .kind = SPEC_ITEM_JOB,
      .job = *job,
      .audio = in_place ? spec_audio_ref (self->audio) : NULL,
      .start = spec_timeline_get_time (&self->timeline, job->first_frame * hop),
      .end = spec_timeline_get_time (&self->timeline, (job->first_frame + job->frames) * hop),
  };
  item.job.samples_memory = reservation->slots[0]->kind;
  self->deadline_set = FALSE;
  self->frames_queued = job->first_frame + job->frames;

  const guint64 ticket = spec_queue_add (self->queue, &item, self->quietly);
  if (!in_place)
    self->slot_tickets[self->slot] = ticket;
  else if (ticket > reservation->sizes.slots)
    return spec_queue_wait_for_removal (self->queue, ticket - reservation->sizes.slots);
  return ticket != 0;
}

void
spec_intake_attach (SpecIntake *self, const SpecReservation *reservation)
{
  static const SpecFramerFuncs funcs = {take_slot, queue_job};
  self->reservation = reservation;
  self->framer = spec_framer_new (
      reservation->plan, reservation->sizes.frames, reservation->options.threads, &funcs, self);
}

void
spec_intake_detach (SpecIntake *self)
{
  g_clear_pointer (&self->framer, spec_framer_free);
  self->reservation = NULL;
}

static gboolean
queue_event (SpecIntake *self, GstEvent *event)
{
  SpecItem item = {.kind = SPEC_ITEM_EVENT, .event = event};
  return spec_queue_add (self->queue, &item, FALSE) != 0;
}

static void
release_stream_start (SpecIntake *self)
{
  if (self->stream_start)
    queue_event (self, g_steal_pointer (&self->stream_start));
}

static void
forget_run (SpecIntake *self)
{
  release_stream_start (self);
  if (self->framer)
    spec_framer_reset (self->framer);
  spec_timeline_end_run (&self->timeline);
  spec_queue_set_deadline (self->queue, 0);
  self->deadline_set = FALSE;
  self->frames_queued = 0;
}

void
spec_intake_flush (SpecIntake *self)
{
  forget_run (self);
  spec_timeline_reset (&self->timeline);
}

/* A framer that a flush has interrupted cannot go on. */
static gboolean
settle (SpecIntake *self, gboolean succeeded)
{
  if (!succeeded)
    forget_run (self);
  return succeeded;
}

/* The memory must be as good for the back end as the slots are. */
static gboolean
can_read_in_place (const SpecIntake *self, const SpecAudio *audio)
{
  const SpecReservation *reservation = self->reservation;
  return audio->map.size >= SPEC_IN_PLACE_BYTES &&
      spec_audio_suits_jobs (audio, &reservation->plan->input) &&
      (reservation->slots[0]->kind == SPEC_MEMORY_PLAIN ||
          spec_gpu_is_pinned (reservation->options.device, audio->map.data, audio->map.size));
}

static gboolean
schedule_ready (SpecIntake *self, GstClockTime max_latency)
{
  if (!spec_framer_has_ready (self->framer))
    return TRUE;
  /* A run's first frame may be what a sink needs to preroll. */
  if (max_latency == 0 || self->frames_queued == 0)
    return spec_framer_emit_ready (self->framer);
  if (!self->deadline_set)
    spec_queue_set_deadline (self->queue, g_get_monotonic_time () + max_latency / GST_USECOND);
  self->deadline_set = TRUE;
  return TRUE;
}

gboolean
spec_intake_add (SpecIntake *self, SpecAudio *audio, const SpecExcerpt *excerpt, gboolean realign,
    GstClockTime max_latency)
{
  /* Frames that are ready keep the old times, however long they would have waited. */
  if (realign && !spec_intake_send_ready (self))
    return FALSE;
  spec_timeline_add (&self->timeline, excerpt, realign);

  SpecChunk chunk = spec_audio_cut (audio, excerpt->first, excerpt->count);
  chunk.in_place = can_read_in_place (self, audio);
  self->audio = audio;
  const gboolean pushed = spec_framer_push (self->framer, &chunk);
  self->audio = NULL;
  return settle (self, pushed && schedule_ready (self, max_latency));
}

gboolean
spec_intake_send_ready (SpecIntake *self)
{
  return !self->framer || settle (self, spec_framer_emit_ready (self->framer));
}

GstClockTime
spec_intake_get_pending_time (const SpecIntake *self)
{
  const SpecSettings *s = &self->reservation->plan->settings;
  const gint64 frame = s->average ? self->frames_queued / s->average * s->average : 0;
  return spec_timeline_get_time (&self->timeline, frame * s->hop_size);
}

gboolean
spec_intake_end_run (SpecIntake *self)
{
  if (self->timeline.run_samples == 0)
    return TRUE;
  SpecItem item = {.kind = SPEC_ITEM_RUN_END};
  const gboolean ended =
      spec_framer_end_run (self->framer) && spec_queue_add (self->queue, &item, FALSE);
  forget_run (self);
  return ended;
}

gboolean
spec_intake_send_event (SpecIntake *self, GstEvent *event)
{
  const gboolean sent = spec_intake_send_ready (self);
  release_stream_start (self);
  if (GST_EVENT_TYPE (event) != GST_EVENT_STREAM_START || self->timeline.run_samples == 0)
    return queue_event (self, event) && sent;

  /* It cannot end the run: audioresample sends the old stream's last samples after it. */
  self->stream_start = event;
  return TRUE;
}
