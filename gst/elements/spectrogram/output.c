#include "gst/elements/spectrogram/output.h"

#include "gst/elements/spectrogram/block-memory.h"
#include "gst/elements/spectrogram/device-allocator.h"
#include "gst/lib/internal.h"

void
spec_output_reset (GstGpuSpectrogram *self)
{
  self->next_offset = 0;
  self->floor_watch = (SpecFloorWatch){0};
  GST_OBJECT_LOCK (self);
  self->flow = GST_FLOW_OK;
  self->upstream_saw_flow = FALSE;
  self->report.posted_error = FALSE;
  GST_OBJECT_UNLOCK (self);
}

GstFlowReturn
spec_output_get_flow (GstGpuSpectrogram *self)
{
  GST_OBJECT_LOCK (self);
  const GstFlowReturn flow = self->flow;
  GST_OBJECT_UNLOCK (self);
  return flow;
}

/* Leaves the flow alone if another thread has changed it from `old`. */
static void
replace_flow (GstGpuSpectrogram *self, GstFlowReturn old, GstFlowReturn flow)
{
  if (flow == old)
    return;
  GST_OBJECT_LOCK (self);
  const gboolean replaces = self->flow == old;
  if (replaces)
    self->flow = flow;
  GST_OBJECT_UNLOCK (self);
  if (replaces)
    GST_DEBUG_OBJECT (self, "the flow is now %s", gst_flow_get_name (flow));
}

static gboolean
lets_output_flow (GstFlowReturn flow)
{
  return flow >= GST_FLOW_OK || flow == GST_FLOW_NOT_LINKED;
}

gboolean
spec_output_is_flowing (GstGpuSpectrogram *self)
{
  return lets_output_flow (spec_output_get_flow (self));
}

GstFlowReturn
spec_output_tell_upstream (GstGpuSpectrogram *self)
{
  GST_OBJECT_LOCK (self);
  const GstFlowReturn flow = self->flow;
  self->upstream_saw_flow |= flow < GST_FLOW_OK;
  GST_OBJECT_UNLOCK (self);
  return flow;
}

void
spec_output_lift_eos (GstGpuSpectrogram *self)
{
  replace_flow (self, GST_FLOW_EOS, GST_FLOW_OK);
}

void
spec_output_fail (GstGpuSpectrogram *self, const GError *error)
{
  /* In this order, so that upstream's general error cannot come before the cause. */
  spec_report_error (&self->report, error);
  GST_OBJECT_LOCK (self);
  self->flow = GST_FLOW_ERROR;
  GST_OBJECT_UNLOCK (self);
}

void
spec_output_take_error (gpointer data, const GError *error)
{
  GstGpuSpectrogram *self = data;
  if (spec_output_get_flow (self) != GST_FLOW_ERROR)
    gst_pad_push_event (self->srcpad, spec_incomplete_event_new (error->message));
  spec_output_fail (self, error);
}

/* The plan stays as it is while the consumer works. Values on the GPU are not looked at. */
static void
watch_floor (GstGpuSpectrogram *self, const SpecFrames *frames)
{
  const SpecPlan *plan = spec_executor_get_plan (spec_stream_get_executor (self->stream));
  if (frames->block->kind == SPEC_MEMORY_DEVICE || !spec_floor_watch_applies (plan) ||
      !spec_floor_watch_add (&self->floor_watch, plan, frames->block->data,
          (gsize) frames->count * plan->output.channels * plan->output.bins))
    return;
  GST_OBJECT_LOCK (self);
  const gboolean is_default = !spec_choices_is_set (&self->properties.committed, "log-floor");
  GST_OBJECT_UNLOCK (self);
  if (is_default && plan->settings.log_floor == SPEC_DEFAULT_LOG_FLOOR)
    spec_report_floor (&self->report);
}

void
spec_output_take_frames (gpointer data, const SpecFrames *frames)
{
  GstGpuSpectrogram *self = data;
  watch_floor (self, frames);
  GstBuffer *buffer = gst_buffer_new ();
  gst_buffer_append_memory (buffer,
      frames->block->kind == SPEC_MEMORY_DEVICE
          ? spec_device_memory_new (frames->block, frames->size)
          : spec_host_memory_new (frames->block, frames->size));
  GST_BUFFER_PTS (buffer) = frames->times.start;
  GST_BUFFER_DURATION (buffer) = frames->times.end - MIN (frames->times.start, frames->times.end);
  GST_BUFFER_OFFSET (buffer) = self->next_offset;
  GST_BUFFER_OFFSET_END (buffer) = self->next_offset += frames->count;
  if (frames->starts_run)
    GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_DISCONT);
  if (GST_CLOCK_TIME_IS_VALID (frames->times.utc))
    spec_buffer_add_utc (buffer, frames->times.utc);
  if (GST_CLOCK_TIME_IS_VALID (frames->times.audio_time))
    spec_buffer_add_audio_time (buffer, frames->times.audio_time);
  if (frames->padded_count > 0)
    spec_buffer_add_audio_frames (buffer, frames->count - frames->padded_count);

  const GstFlowReturn flow = spec_output_get_flow (self);
  if (!lets_output_flow (flow)) {
    GST_LOG_OBJECT (self, "dropping %u frames: %s", frames->count, gst_flow_get_name (flow));
    gst_buffer_unref (buffer);
    return;
  }
  GST_LOG_OBJECT (self, "pushing %" GST_PTR_FORMAT, buffer);
  spec_report_frames (&self->report, frames->count);
  replace_flow (self, flow, gst_pad_push (self->srcpad, buffer));
}

/* After the last buffer, nobody else can report that it did not arrive. */
static void
report_unseen_flow (GstGpuSpectrogram *self)
{
  GST_OBJECT_LOCK (self);
  const GstFlowReturn flow = self->upstream_saw_flow ? GST_FLOW_OK : self->flow;
  GST_OBJECT_UNLOCK (self);
  if (flow == GST_FLOW_NOT_LINKED || flow == GST_FLOW_NOT_NEGOTIATED)
    GST_ELEMENT_FLOW_ERROR (self, flow);
}

gboolean
spec_output_take_event (gpointer data, gpointer marker)
{
  GstGpuSpectrogram *self = data;
  GstEvent *event = marker;
  if (event->type == GST_EVENT_SEGMENT || event->type == GST_EVENT_STREAM_START)
    spec_output_lift_eos (self);
  if (event->type == GST_EVENT_EOS)
    report_unseen_flow (self);
  GST_DEBUG_OBJECT (self, "pushing %" GST_PTR_FORMAT, event);
  return gst_pad_push_event (self->srcpad, gst_event_ref (event));
}

void
spec_output_note_job (gpointer data, gboolean read_in_place)
{
  spec_report_batch (&((GstGpuSpectrogram *) data)->report, read_in_place);
}

void
spec_output_note_gpu_failure (gpointer data)
{
  GstGpuSpectrogram *self = data;
  spec_report_executor (&self->report, spec_stream_get_executor (self->stream));
}
