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

typedef struct {
  GstBuffer *buffer;
  GstClockTime end; /* by its timestamp */
  GstClockTimeDiff delay;
} Arrival;

GstClockTime
spec_find_sound_card_capacity (GstPad *sinkpad)
{
  g_autoptr (GstPad) peer = gst_pad_get_peer (sinkpad);
  g_autoptr (GstObject) feeder = peer ? gst_pad_get_parent (peer) : NULL;
  if (!feeder)
    return 0;
  if (GST_IS_AUDIO_BASE_SRC (feeder)) {
    gint64 microseconds = 0;
    g_object_get (feeder, "actual-buffer-time", &microseconds, NULL);
    return MAX (microseconds, 0) * GST_USECOND;
  }
  g_autoptr (GstPad) next = gst_pad_get_single_internal_link (peer);
  return next ? spec_find_sound_card_capacity (next) : 0;
}

void
spec_dropout_watch_add (SpecDropoutWatch *self, GstBuffer *buffer, GstClockTime now)
{
  self->end = GST_BUFFER_PTS (buffer) + GST_BUFFER_DURATION (buffer);
  const Arrival arrival = {buffer, self->end, GST_CLOCK_DIFF (self->end, now)};
  g_queue_push_tail (&self->waiting, g_memdup2 (&arrival, sizeof arrival));
  if (!self->has_usual_delay)
    self->usual_delay = arrival.delay;
  self->has_usual_delay = TRUE;
}

static GstBuffer *
release_oldest (SpecDropoutWatch *self)
{
  g_autofree Arrival *oldest = g_queue_pop_head (&self->waiting);
  const GstClockTimeDiff drift = GST_BUFFER_DURATION (oldest->buffer) / MOST_DRIFT;
  self->usual_delay = MIN (self->usual_delay + drift, oldest->delay);
  return oldest->buffer;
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
static GstClockTime
find_end_of_burst (const SpecDropoutWatch *self, GstClockTimeDiff delay)
{
  const GList *each = self->waiting.head;
  while (((const Arrival *) each->data)->delay > delay)
    each = each->next;
  return ((const Arrival *) each->data)->end;
}

GstBuffer *
spec_dropout_watch_pop (
    SpecDropoutWatch *self, GstClockTime tolerance, gboolean must_decide, GstClockTime *lost)
{
  *lost = 0;
  const Arrival *newest = g_queue_peek_tail (&self->waiting);
  const Arrival *oldest = g_queue_peek_head (&self->waiting);
  if (!newest)
    return NULL;
  const GstClockTimeDiff margin = CLAMP (tolerance, LEAST_TOLERANCE, G_MAXINT64 / 4);
  const GstClockTimeDiff least = find_least_delay (self);
  const gboolean was_full =
      oldest->delay - self->usual_delay > MAX ((GstClockTimeDiff) self->capacity - margin, margin);
  if (least - self->usual_delay <= (was_full ? TOLERANCE_WHEN_FULL : margin))
    return release_oldest (self);

  /* The audio after this was recorded when the burst had already arrived. */
  const GstClockTime fresh = find_end_of_burst (self, least + margin) + margin;
  if (!must_decide && self->end < fresh + SETTLING_TIME)
    return NULL;
  if (GST_BUFFER_PTS (newest->buffer) <= fresh + SHORT_SETTLING_TIME)
    return release_oldest (self);

  while (GST_BUFFER_PTS (((Arrival *) g_queue_peek_head (&self->waiting))->buffer) <= fresh) {
    g_autofree Arrival *misplaced = g_queue_pop_head (&self->waiting);
    gst_buffer_unref (misplaced->buffer);
  }
  *lost = least - self->usual_delay;
  self->usual_delay = least;
  return release_oldest (self);
}

void
spec_dropout_watch_reset (SpecDropoutWatch *self)
{
  while (!g_queue_is_empty (&self->waiting))
    gst_buffer_unref (release_oldest (self));
  self->has_usual_delay = FALSE;
}
