/* The producer's side of a stream: it frames the samples of each run, and queues the jobs. */
#include "cuda/gpu.h"
#include "engine/plan/intervals.h"
#include "engine/run/stream-state.h"

/* Less than this is downloaded whole, which takes no longer than fetching its two ends. */
#define IN_PLACE_DEVICE_BYTES ((gsize) 64 << 10)

static guint8 *
take_slot (gpointer data)
{
  SpecStream *self = data;
  SpecProducerState *producer = &self->producer;
  const SpecReservation *reservation = &self->executor->reservation;
  producer->slot = (producer->slot + 1) % reservation->sizes.slots;
  if (!spec_queue_wait_for_removal (&self->queue, producer->slot_tickets[producer->slot]))
    return NULL;
  return reservation->slots[producer->slot]->data;
}

static gboolean
averages_by_time (const SpecStream *self)
{
  return self->executor->reservation.plan->settings.average_time != 0;
}

static gboolean
queue_job (gpointer data, const SpecSegment *segment, gboolean partial, gboolean in_place)
{
  SpecStream *self = data;
  self->producer.deadline_set = FALSE;
  self->producer.frames_queued = segment->first_frame + segment->frames;
  return averages_by_time (self) ? spec_producer_queue_intervals (self, segment, in_place)
                                 : spec_producer_queue_segment (self, segment, partial, in_place);
}

static void
download (gpointer data, gint device, void *to, const void *from, gsize size)
{
  GError **error = &((SpecStream *) data)->producer.download_error;
  if (!*error && !spec_gpu_copy (device, to, from, size, error))
    g_prefix_error (error, "Samples on GPU %d cannot be read. ", device);
}

void
spec_producer_open (SpecStream *self)
{
  static const SpecFramerFuncs funcs = {take_slot, queue_job, download};
  const SpecReservation *reservation = &self->executor->reservation;
  self->producer.framer = spec_framer_new (
      reservation->plan, reservation->sizes.frames, reservation->options.threads, &funcs, self);
}

void
spec_producer_close (SpecStream *self)
{
  g_clear_pointer (&self->producer.framer, spec_framer_free);
  self->producer.row = (SpecTimedRow){0};
  spec_producer_forget_run (self);
}

void
spec_producer_forget_run (SpecStream *self)
{
  SpecProducerState *producer = &self->producer;
  if (producer->framer)
    spec_framer_reset (producer->framer);
  if (producer->deadline_set)
    spec_queue_set_deadline (&self->queue, 0);
  producer->deadline_set = FALSE;
  producer->frames_queued = 0;
  producer->in_run = FALSE;
}

/* A framer that a flush has interrupted cannot go on with its run. */
static gboolean
forget_run_unless (SpecStream *self, gboolean succeeded)
{
  if (!succeeded)
    spec_producer_forget_run (self);
  return succeeded;
}

/* The memory must be laid out as a segment's is, and be as good for the back end as the slots. */
static gboolean
can_read_in_place (const SpecStream *self, const SpecChunk *chunk, GBytes *owner)
{
  const SpecReservation *reservation = &self->executor->reservation;
  const SpecFormat format = reservation->plan->input.format;
  const gsize alignment = format == SPEC_FORMAT_S24 ? 1 : spec_format_bytes (format);
  gsize size = 0;
  const void *memory = owner ? g_bytes_get_data (owner, &size) : NULL;
  if (!chunk->data || chunk->plane_offsets ||
      ((guintptr) chunk->data | chunk->plane_stride) % alignment != 0)
    return FALSE;
  if (chunk->is_on_device)
    return size >= IN_PLACE_DEVICE_BYTES && chunk->device == reservation->options.device &&
        g_atomic_int_get (&self->consumer.on_gpu);
  return size >= SPEC_IN_PLACE_BYTES &&
      (reservation->slots[0]->kind == SPEC_MEMORY_PLAIN ||
          spec_gpu_is_pinned (reservation->options.device, memory, size));
}

gboolean
spec_stream_set_clock (SpecStream *self, const SpecClock *clock)
{
  SpecProducerState *producer = &self->producer;
  /* Frames that are ready keep the old clock, however the samples were cut into chunks. */
  const gboolean prepared = spec_framer_emit_all_ready (producer->framer) &&
      spec_producer_prepare_for_clock (self, clock, !producer->in_run);
  producer->clock = *clock;
  producer->in_run = TRUE;
  return forget_run_unless (self, prepared);
}

/* A row of average-time does not wait for its batch to fill. */
static gboolean
send_completed_row (SpecStream *self)
{
  SpecFramer *framer = self->producer.framer;
  return !averages_by_time (self) ||
      !spec_producer_completes_row (self, spec_framer_count_ready (framer)) ||
      spec_framer_emit_all_ready (framer);
}

gboolean
spec_stream_push (SpecStream *self, const SpecChunk *chunk, GBytes *owner)
{
  if (!self->producer.in_run && !spec_stream_set_clock (self, &(SpecClock){0}))
    return FALSE;
  SpecChunk placed = *chunk;
  placed.in_place = can_read_in_place (self, chunk, owner);
  self->producer.owner = owner;
  self->producer.is_on_device = chunk->is_on_device;
  const gboolean pushed =
      spec_framer_push (self->producer.framer, &placed) && !self->producer.download_error;
  self->producer.owner = NULL;
  return forget_run_unless (self, pushed && send_completed_row (self));
}

GError *
spec_stream_take_push_error (SpecStream *self)
{
  return g_steal_pointer (&self->producer.download_error);
}

gboolean
spec_stream_send_ready (SpecStream *self)
{
  SpecFramer *framer = self->producer.framer;
  return !framer || forget_run_unless (self, spec_framer_emit_ready (framer));
}

gboolean
spec_stream_send_ready_within (SpecStream *self, guint64 max_latency)
{
  SpecProducerState *producer = &self->producer;
  if (!spec_framer_has_ready (producer->framer))
    return TRUE;
  /* A run's first frame may be what a sink needs to preroll. */
  if (max_latency == 0 || producer->frames_queued == 0)
    return spec_stream_send_ready (self);
  if (!producer->deadline_set)
    spec_queue_set_deadline (&self->queue, g_get_monotonic_time () + (gint64) (max_latency / 1000));
  producer->deadline_set = TRUE;
  return TRUE;
}

gboolean
spec_stream_end_run (SpecStream *self)
{
  SpecItem item = {.kind = SPEC_ITEM_RUN_END};
  const gboolean ended = spec_framer_end_run (self->producer.framer) &&
      spec_producer_add_item (self, &item, FALSE) != 0;
  spec_producer_forget_run (self);
  return ended;
}

gint64
spec_stream_count_queued_frames (const SpecStream *self)
{
  return self->producer.frames_queued;
}

gboolean
spec_stream_add_marker (
    SpecStream *self, gpointer marker, GDestroyNotify free_marker, gboolean survives_flush)
{
  SpecItem item = {.kind = SPEC_ITEM_MARKER,
      .data = marker,
      .free_data = free_marker,
      .survives_flush = survives_flush};
  return spec_producer_add_item (self, &item, FALSE) != 0;
}

void
spec_stream_set_quiet (SpecStream *self, gboolean quiet)
{
  self->producer.quiet = quiet;
}
