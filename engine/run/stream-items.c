/* Puts the producer's jobs and other items into the queue, with their times. */
#include "engine/plan/intervals.h"
#include "engine/run/stream-state.h"

guint64
spec_producer_add_item (SpecStream *self, SpecItem *item, gboolean quietly)
{
  const guint64 ticket = spec_queue_add (&self->queue, item, quietly);
  if (!self->queue.consume || ticket == 0)
    return ticket;

  /* Nobody else consumes. A GPU gets the job now, and the CPU does it while its samples are still
   * in the cache. */
  if (!spec_executor_get_gpu (self->executor))
    return spec_queue_drain (&self->queue) ? ticket : 0;
  spec_consumer_start_jobs (self);
  return ticket;
}

static guint64
time_of_frame (const SpecStream *self, gint64 frame)
{
  const gint64 position = frame * self->executor->reservation.plan->settings.hop_size;
  return self->funcs.get_time ? self->funcs.get_time (self->data, position) : (guint64) position;
}

static SpecFrameTimes
get_times (const SpecStream *self, const SpecSegment *segment)
{
  const SpecPlan *plan = self->executor->reservation.plan;
  const SpecClock *clock = &self->producer.clock;
  const gint64 elapsed = clock->is_utc
      ? spec_plan_samples_to_time (plan, segment->first_frame * plan->settings.hop_size)
      : 0;
  return (SpecFrameTimes){time_of_frame (self, segment->first_frame),
      time_of_frame (self, segment->first_frame + segment->frames),
      spec_clock_to_utc (clock, clock->origin + elapsed), SPEC_NO_TIME};
}

gboolean
spec_producer_queue_segment (
    SpecStream *self, const SpecSegment *segment, gboolean partial, gboolean in_place)
{
  SpecProducerState *producer = &self->producer;
  const guint slots = self->executor->reservation.sizes.slots;
  if (producer->download_error)
    return FALSE;
  SpecItem item = {
      .kind = SPEC_ITEM_JOB,
      .data = in_place ? g_bytes_ref (producer->owner) : NULL,
      .free_data = (GDestroyNotify) g_bytes_unref,
      .segment = *segment,
      .partial = partial,
      .is_on_device = in_place && producer->is_on_device,
      .times = get_times (self, segment),
  };

  /* Jobs that read in place need no slot, but the producer may run no further ahead with them. */
  const guint64 ticket = spec_producer_add_item (self, &item, producer->quiet);
  if (!in_place)
    producer->slot_tickets[producer->slot] = ticket;
  else if (ticket > slots)
    return spec_queue_wait_for_removal (&self->queue, ticket - slots);
  return ticket != 0;
}
