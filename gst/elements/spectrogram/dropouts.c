#include "gst/elements/spectrogram/dropouts.h"

#include <gst/audio/audio.h>

/* The delay has settled once so much audio has come without lowering it. Where no more can be
 * waited for, the shorter time will do. */
#define SETTLING_TIME GST_SECOND
#define SHORT_SETTLING_TIME (250 * GST_MSECOND)

/* The delay varies by this much with the size of the card's blocks alone. */
#define LEAST_TOLERANCE (20 * GST_MSECOND)

/* After a stall that filled the card a loss is likely, so even half a block of 10 ms counts. */
#define TOLERANCE_WHEN_FULL (5 * GST_MSECOND)

/* The card's clock may be slow by one part in so many. */
#define MOST_DRIFT 100

/* A quarter of that is likely, so dates follow no faster until they are this far behind. */
#define MOST_EXCESS (100 * GST_MSECOND)

typedef struct {
  GstBuffer *buffer;
  GstClockTimeDiff step; /* by which the card has restamped it */
  GstClockTimeDiff start;
  GstClockTimeDiff end;
  GstClockTimeDiff delay;
} Arrival;

SpecSoundCard
spec_find_sound_card (GstPad *sinkpad)
{
  g_autoptr (GstPad) peer = gst_pad_get_peer (sinkpad);
  g_autoptr (GstObject) feeder = peer ? gst_pad_get_parent (peer) : NULL;
  if (GST_IS_AUDIO_BASE_SRC (feeder)) {
    gint64 microseconds = 0;
    g_object_get (feeder, "actual-buffer-time", &microseconds, NULL);
    g_autoptr (GstClock) clock = gst_element_get_clock (GST_ELEMENT (feeder));
    return (SpecSoundCard){
        MAX (microseconds, 0) * GST_USECOND, clock != GST_AUDIO_BASE_SRC (feeder)->clock};
  }
  g_autoptr (GstPad) next = feeder ? gst_pad_get_single_internal_link (peer) : NULL;
  return next ? spec_find_sound_card (next) : (SpecSoundCard){0};
}

void
spec_dropout_watch_add (SpecDropoutWatch *self, GstBuffer *buffer, GstClockTime now)
{
  Arrival arrival = {.buffer = buffer};
  if (self->card.restamps && self->has_usual_delay)
    arrival.step = GST_CLOCK_DIFF (self->end, GST_BUFFER_PTS (buffer));
  self->last_arrival = now;
  self->all_steps += arrival.step;
  self->end = GST_BUFFER_PTS (buffer) + GST_BUFFER_DURATION (buffer);
  arrival.start = GST_CLOCK_DIFF (self->all_steps, GST_BUFFER_PTS (buffer));
  arrival.end = GST_CLOCK_DIFF (self->all_steps, self->end);
  arrival.delay = GST_CLOCK_DIFF (arrival.end, now);
  g_queue_push_tail (&self->waiting, g_memdup2 (&arrival, sizeof arrival));
  if (!self->has_usual_delay)
    self->usual_delay = arrival.delay;
  self->has_usual_delay = TRUE;
}

static GstBuffer *
release_oldest (SpecDropoutWatch *self)
{
  g_autofree Arrival *oldest = g_queue_pop_head (&self->waiting);
  self->released_start = oldest->start;
  self->released_end = oldest->end;
  return oldest->buffer;
}

/* For a buffer that is not part of a burst with a loss. */
static GstBuffer *
accept_oldest (SpecDropoutWatch *self)
{
  const Arrival *oldest = g_queue_peek_head (&self->waiting);
  const GstClockTimeDiff drift = (oldest->end - oldest->start) / MOST_DRIFT;
  const GstClockTimeDiff rise = MIN (drift, oldest->delay - self->usual_delay);
  self->usual_delay += rise;
  self->excess = CLAMP (self->excess + rise - drift / 4, 0, (GstClockTimeDiff) MOST_EXCESS);
  self->has_unbroken_end = FALSE;
  return release_oldest (self);
}

static GstClockTimeDiff
find_least_delay (const SpecDropoutWatch *self)
{
  GstClockTimeDiff least = G_MAXINT64;
  for (const GList *each = self->waiting.head; each; each = each->next)
    least = MIN (least, ((const Arrival *) each->data)->delay);
  return least;
}

/* Returns the end of the first buffer whose delay is at most `delay`. There must be one. */
static GstClockTimeDiff
find_end_of_burst (const SpecDropoutWatch *self, GstClockTimeDiff delay)
{
  const GList *each = self->waiting.head;
  while (((const Arrival *) each->data)->delay > delay)
    each = each->next;
  return ((const Arrival *) each->data)->end;
}

/* The audio passes queues that each hold the card's capacity, and lose samples only when full. One
 * that then refuses new samples, as PulseAudio's do, leaves the first capacity of the backlog
 * whole. One that skips old samples, as PipeWire's does, leaves all but the last capacity whole. */
static GstClockTimeDiff
find_unbroken_end (const SpecDropoutWatch *self, GstClockTimeDiff least_delay)
{
  const Arrival *oldest = self->waiting.head->data;
  const GstClockTimeDiff capacity = self->card.capacity;
  const GstClockTimeDiff backlog = oldest->delay - least_delay;
  return oldest->start + MIN (capacity, backlog - capacity) - LEAST_TOLERANCE;
}

/* Drops the buffers that start by `time`. Returns the sum of their steps. */
static GstClockTimeDiff
drop_until (SpecDropoutWatch *self, GstClockTimeDiff time)
{
  GstClockTimeDiff steps = 0;
  while (self->waiting.head && ((Arrival *) self->waiting.head->data)->start <= time) {
    g_autofree Arrival *misplaced = g_queue_pop_head (&self->waiting);
    steps += misplaced->step;
    gst_buffer_unref (misplaced->buffer);
  }
  return steps;
}

GstBuffer *
spec_dropout_watch_pop (
    SpecDropoutWatch *self, GstClockTime tolerance, gboolean must_decide, SpecGap *gap)
{
  *gap = (SpecGap){0};
  const Arrival *newest = g_queue_peek_tail (&self->waiting);
  const Arrival *oldest = g_queue_peek_head (&self->waiting);
  if (!newest)
    return NULL;
  const GstClockTimeDiff margin = CLAMP (tolerance, LEAST_TOLERANCE, G_MAXINT64 / 8);
  const GstClockTimeDiff least = find_least_delay (self);
  const GstClockTimeDiff lost = least - self->usual_delay;
  const GstClockTimeDiff lateness = oldest->delay - self->usual_delay;
  const gboolean was_full =
      lateness > MAX ((GstClockTimeDiff) self->card.capacity - margin, margin);
  /* A card that restamps late audio also skips some of it. */
  const gboolean was_restamped = oldest->step > margin && lateness > margin;
  if (!was_restamped && lost <= (was_full ? TOLERANCE_WHEN_FULL : margin))
    return accept_oldest (self);

  /* The audio after this was recorded when the burst had already arrived. */
  const GstClockTimeDiff fresh = find_end_of_burst (self, least + margin) + margin;
  if (!must_decide && newest->end < fresh + SETTLING_TIME)
    return NULL;
  const gboolean has_settled = newest->start > fresh + SHORT_SETTLING_TIME;
  const gboolean had_room = lateness <= (GstClockTimeDiff) self->card.capacity + LEAST_TOLERANCE &&
      !was_restamped && !self->has_unbroken_end;
  /* Most likely the audio is only late, so it is kept. */
  if (!has_settled && had_room) {
    gap->doubt = lost;
    self->usual_delay = least;
    return accept_oldest (self);
  }

  if (!self->has_unbroken_end)
    self->unbroken_end = find_unbroken_end (self, least);
  self->has_unbroken_end = TRUE;
  if (oldest->end <= self->unbroken_end && !was_restamped)
    return release_oldest (self);

  if (!has_settled) {
    gap->length = MAX (newest->end + lost - self->released_end, 1);
    drop_until (self, G_MAXINT64);
    return NULL;
  }
  const GstClockTimeDiff steps = drop_until (self, fresh);
  const Arrival *first = g_queue_peek_head (&self->waiting);
  gap->length = MAX (first->start + lost - self->released_end, 1);
  gap->shift = lost - steps - first->step;
  self->excess = 0;
  self->usual_delay = least;
  return accept_oldest (self);
}

gint64
spec_dropout_watch_get_recording_time (const SpecDropoutWatch *self)
{
  return self->released_start + self->usual_delay - self->excess;
}

GstClockTime
spec_dropout_watch_find_silence (const SpecDropoutWatch *self, GstClockTime now)
{
  const GstClockTime silence = now - self->last_arrival;
  return self->has_usual_delay && silence > self->card.capacity + SETTLING_TIME ? silence : 0;
}

void
spec_dropout_watch_reset (SpecDropoutWatch *self)
{
  drop_until (self, G_MAXINT64);
  *self = (SpecDropoutWatch){.card = self->card};
}
