#include "gst/elements/spectrogram/delivery.h"

void
spec_delivery_attach (SpecDelivery *self, SpecReservation *reservation)
{
  spec_lanes_init (&self->lanes, reservation);
  spec_averager_init (&self->averager, reservation->plan);
}

void
spec_delivery_detach (SpecDelivery *self)
{
  spec_averager_clear (&self->averager);
  spec_lanes_clear (&self->lanes);
}

static void
report_change_of_backend (SpecDelivery *self)
{
  if (self->lanes.left_gpu) {
    self->lanes.left_gpu = FALSE;
    spec_report_reservation (self->report, self->lanes.reservation);
  }
}

void
spec_delivery_flush (SpecDelivery *self)
{
  spec_lanes_abandon (&self->lanes);
  report_change_of_backend (self);
  self->items_started = 0;
  self->averager.frames = 0;
  self->offset = 0;
  self->run_has_output = FALSE;
  g_atomic_int_set (&self->flow, GST_FLOW_OK);
  g_atomic_int_set (&self->flow_is_told, FALSE);
  spec_report_forgive (self->report);
}

GstFlowReturn
spec_delivery_get_flow (const SpecDelivery *self)
{
  return g_atomic_int_get (&self->flow);
}

static gboolean
lets_output_flow (GstFlowReturn flow)
{
  return flow >= GST_FLOW_OK || flow == GST_FLOW_NOT_LINKED;
}

gboolean
spec_delivery_is_flowing (const SpecDelivery *self)
{
  return lets_output_flow (spec_delivery_get_flow (self));
}

GstFlowReturn
spec_delivery_tell_upstream (SpecDelivery *self)
{
  const GstFlowReturn flow = spec_delivery_get_flow (self);
  if (flow < GST_FLOW_OK)
    g_atomic_int_set (&self->flow_is_told, TRUE);
  return flow;
}

void
spec_delivery_lift_eos (SpecDelivery *self)
{
  g_atomic_int_compare_and_exchange (&self->flow, GST_FLOW_EOS, GST_FLOW_OK);
}

void
spec_delivery_fail (SpecDelivery *self, const GError *error)
{
  /* In this order, so that upstream's general error cannot come before the cause. */
  spec_report_error (self->report, error);
  g_atomic_int_set (&self->flow, GST_FLOW_ERROR);
}

static void
push_frames (
    SpecDelivery *self, GstMemory *memory, guint frames, GstClockTime start, GstClockTime end)
{
  GstBuffer *buffer = gst_buffer_new ();
  gst_buffer_append_memory (buffer, memory);
  GST_BUFFER_PTS (buffer) = start;
  GST_BUFFER_DURATION (buffer) = end - MIN (start, end);
  GST_BUFFER_OFFSET (buffer) = self->offset;
  GST_BUFFER_OFFSET_END (buffer) = self->offset += frames;
  if (!self->run_has_output)
    GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_DISCONT);
  self->run_has_output = TRUE;

  const GstFlowReturn before = spec_delivery_get_flow (self);
  if (lets_output_flow (before)) {
    spec_report_frames (self->report, frames);
    g_atomic_int_compare_and_exchange (&self->flow, before, gst_pad_push (self->srcpad, buffer));
  } else {
    gst_buffer_unref (buffer);
  }
}

static void
push_average (SpecDelivery *self)
{
  push_frames (self, spec_averager_finish (&self->averager), 1, self->group_start, self->group_end);
}

static void
merge_partial (SpecDelivery *self, const SpecItem *item, GstMemory *memory)
{
  if (self->averager.frames == 0)
    self->group_start = item->start;
  self->group_end = item->end;

  /* Partial rows are in host blocks, which always map. */
  GstMapInfo map;
  if (!gst_memory_map (memory, &map, GST_MAP_READ))
    g_return_if_reached ();
  const gboolean complete =
      spec_averager_add (&self->averager, (const float *) map.data, item->job.frames);
  gst_memory_unmap (memory, &map);
  gst_memory_unref (memory);
  if (complete)
    push_average (self);
}

static void
start_jobs (SpecDelivery *self)
{
  const SpecItem *item;
  while (spec_lanes_have_room (&self->lanes) &&
      (item = spec_queue_peek (self->queue, self->items_started))) {
    if (item->kind == SPEC_ITEM_JOB)
      spec_lanes_start (&self->lanes, &item->job);
    self->items_started++;
  }
}

static void
remove_oldest (SpecDelivery *self)
{
  spec_queue_remove_oldest (self->queue);
  if (self->items_started > 0)
    self->items_started--;
}

static void
deliver_job (SpecDelivery *self, const SpecItem *item)
{
  g_autoptr (GError) error = NULL;
  start_jobs (self);
  GstMemory *memory = spec_lanes_finish (&self->lanes, &error);
  spec_report_batch (self->report, item->audio != NULL);

  /* The slot and the lane go back to work before downstream gets its turn. */
  remove_oldest (self);
  start_jobs (self);
  report_change_of_backend (self);

  if (!memory)
    spec_delivery_fail (self, error);
  else if (item->job.partial)
    merge_partial (self, item, memory);
  else
    push_frames (self, memory, spec_job_rows (self->lanes.reservation->plan, &item->job),
        item->start, item->end);
}

static void
deliver_run_end (SpecDelivery *self)
{
  remove_oldest (self);
  if (self->averager.frames > 0)
    push_average (self);
  self->run_has_output = FALSE;
}

static void
deliver_event (SpecDelivery *self, GstEvent *event)
{
  const GstFlowReturn flow = spec_delivery_get_flow (self);
  if (event->type == GST_EVENT_SEGMENT || event->type == GST_EVENT_STREAM_START)
    spec_delivery_lift_eos (self);

  /* After the last buffer, nobody else can report these. */
  if (event->type == GST_EVENT_EOS && !g_atomic_int_get (&self->flow_is_told) &&
      (flow == GST_FLOW_NOT_LINKED || flow == GST_FLOW_NOT_NEGOTIATED))
    GST_ELEMENT_FLOW_ERROR (self->report->element, flow);

  /* An event that a flush has turned away stays, since it may have to outlast the flush. */
  if (gst_pad_push_event (self->srcpad, gst_event_ref (event)) ||
      !spec_queue_is_flushing (self->queue))
    remove_oldest (self);
}

void
spec_delivery_work (SpecDelivery *self)
{
  const SpecItem item = *spec_queue_peek (self->queue, 0);
  switch (item.kind) {
    case SPEC_ITEM_JOB:
      deliver_job (self, &item);
      break;
    case SPEC_ITEM_RUN_END:
      deliver_run_end (self);
      break;
    case SPEC_ITEM_EVENT:
      deliver_event (self, item.event);
      break;
  }
  spec_queue_unclaim (self->queue);
}
