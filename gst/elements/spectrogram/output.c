/* The source pad's side: pushes what the stream gives, keeps track of the flow, and tells the user
 * what happens. */
#include "engine/plan/fields.h"
#include "gst/elements/clipped.h"
#include "gst/elements/elements.h"
#include "gst/elements/spectrogram/private.h"
#include "gst/lib/internal.h"

void
spec_report_executor (gpointer element)
{
  GstGpuSpectrogram *self = element;
  const SpecExecutorStatus status =
      spec_executor_get_status (spec_stream_get_executor (self->stream));
  spec_report_status (&self->report, &status);
}

void
spec_output_reset (GstGpuSpectrogram *self)
{
  self->next_offset = 0;
  gst_segment_init (&self->pushed_segment, GST_FORMAT_UNDEFINED);
  spec_meta_queue_empty (&self->metas);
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

/* Values on the GPU are not looked at. The plan stays as it is while the consumer works. */
static void
warn_of_spoiled_frame (GstGpuSpectrogram *self, const SpecFrames *frames)
{
  const SpecPlan *plan = spec_executor_get_plan (spec_stream_get_executor (self->stream));
  const gsize index = frames->block->kind == SPEC_MEMORY_DEVICE
      ? frames->count
      : spec_find_spoiled_frame (plan, frames->block->data, frames->count);
  if (index == frames->count ||
      !spec_report_is_first_time (&self->report, &self->report.warned_of_spoiled_frame))
    return;
  const guint64 offset = spec_frame_period_times (spec_plan_describe_frames (plan).period, index);
  g_autofree char *warning =
      spec_spoiled_frame_dup_warning (plan, (gint64) (frames->times.start + offset));
  GST_ELEMENT_WARNING (self, STREAM, FAILED, ("%s", warning), (NULL));
}

/* Where the audio that the frames have read ends. A row of average-time stands for its interval. */
static GstClockTime
find_audio_end (GstGpuSpectrogram *self, const SpecFrames *frames)
{
  const SpecPlan *plan = spec_executor_get_plan (spec_stream_get_executor (self->stream));
  const gint64 beyond = plan->first_frame_start + plan->span - plan->settings.hop_size;
  return spec_time_add (frames->times.end,
      plan->settings.average_time || beyond < 0 ? 0 : spec_plan_samples_to_time (plan, beyond));
}

/* Downstream is also told when the counting stops. */
static void
push_clipped (GstGpuSpectrogram *self, const SpecClipped *clipped, guint rows, GstClockTime time)
{
  if (clipped->channels || self->tells_clipped)
    gst_pad_push_event (self->srcpad, spec_clipped_event_new (clipped, rows, time));
  self->tells_clipped = clipped->channels != 0;
}

void
spec_output_take_clipped (gpointer data, const SpecClipped *clipped)
{
  if (spec_output_is_flowing (data))
    push_clipped (data, clipped, 1, GST_CLOCK_TIME_NONE);
}

void
spec_output_take_frames (gpointer data, const SpecFrames *frames)
{
  GstGpuSpectrogram *self = data;
  warn_of_spoiled_frame (self, frames);
  GstBuffer *buffer = gst_buffer_new ();
  gst_buffer_append_memory (buffer, spec_block_to_memory (frames->block, frames->size));
  GST_BUFFER_PTS (buffer) = frames->times.start;
  GST_BUFFER_DURATION (buffer) = frames->times.end - MIN (frames->times.start, frames->times.end);
  GST_BUFFER_OFFSET (buffer) = self->next_offset;
  GST_BUFFER_OFFSET_END (buffer) = self->next_offset += frames->count;
  if (frames->starts_run || self->owes_discont)
    GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_DISCONT);
  self->owes_discont = FALSE;
  if (GST_CLOCK_TIME_IS_VALID (frames->times.utc))
    spec_buffer_add_utc (buffer, frames->times.utc);
  if (GST_CLOCK_TIME_IS_VALID (frames->times.audio_time))
    spec_buffer_add_audio_time (buffer, frames->times.audio_time);
  if (frames->padded_count > 0)
    spec_buffer_add_audio_frames (buffer, frames->count - frames->padded_count);
  const SpecPlan *plan = spec_executor_get_plan (spec_stream_get_executor (self->stream));
  if (frames->run_samples > 0 && plan->settings.output == SPEC_OUTPUT_COMPLEX)
    spec_buffer_add_run_length (buffer, frames->run_samples);
  spec_meta_queue_attach (&self->metas, buffer, find_audio_end (self, frames));

  const GstFlowReturn flow = spec_output_get_flow (self);
  if (!lets_output_flow (flow)) {
    GST_LOG_OBJECT (self, "dropping %u frames: %s", frames->count, gst_flow_get_name (flow));
    gst_buffer_unref (buffer);
    return;
  }
  GST_LOG_OBJECT (self, "pushing %" GST_PTR_FORMAT, buffer);
  GST_OBJECT_LOCK (self);
  self->report.frames += frames->count;
  GST_OBJECT_UNLOCK (self);
  push_clipped (self, &frames->clipped, frames->count, frames->times.start);
  const GstFlowReturn result = gst_pad_push (self->srcpad, buffer);
  if (result == GST_FLOW_NOT_NEGOTIATED)
    spec_caps_explain_refusal (self->srcpad);
  replace_flow (self, flow, result);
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

/* The next buffer starts anew even if its row of average-time follows the last. */
static void
note_segment (GstGpuSpectrogram *self, GstEvent *event)
{
  const GstSegment last = self->pushed_segment;
  gst_event_copy_segment (event, &self->pushed_segment);
  if (spec_segment_is_extension (&last, &self->pushed_segment))
    return;
  self->owes_discont = TRUE;
  spec_meta_queue_start_output_segment (&self->metas);
}

gboolean
spec_output_take_event (gpointer data, gpointer marker)
{
  GstGpuSpectrogram *self = data;
  GstEvent *event = marker;
  if (event->type == GST_EVENT_SEGMENT || event->type == GST_EVENT_STREAM_START)
    spec_output_lift_eos (self);
  if (event->type == GST_EVENT_SEGMENT)
    note_segment (self, event);
  if (event->type == GST_EVENT_EOS)
    report_unseen_flow (self);
  GST_DEBUG_OBJECT (self, "pushing %" GST_PTR_FORMAT, event);
  return gst_pad_push_event (self->srcpad, gst_event_ref (event));
}

void
spec_output_note_job (gpointer data, gboolean read_in_place)
{
  GstGpuSpectrogram *self = data;
  spec_report_batch (&self->report, read_in_place);
}
