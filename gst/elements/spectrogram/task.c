#include "gst/elements/spectrogram/task.h"

#include "gst/elements/spectrogram/buffers.h"
#include "gst/elements/spectrogram/input.h"
#include "gst/elements/spectrogram/output.h"
#include "gst/elements/spectrogram/setup.h"

#define RETRY_MICROSECONDS 250

void
spec_task_set_playing (GstGpuSpectrogram *self, gboolean playing)
{
  GST_OBJECT_LOCK (self);
  const gboolean pauses = self->playing && !playing;
  self->playing = playing;
  self->sinks_preroll_again = pauses;
  GST_OBJECT_UNLOCK (self);
  if (pauses)
    spec_stream_set_deadline (self->stream, g_get_monotonic_time ());
}

/* A sink needs a buffer or a GAP to pause. The next frame's audio may never come, because the other
 * branches of a tee have paused too. */
static void
help_sinks_to_pause_locked (GstGpuSpectrogram *self)
{
  GST_OBJECT_LOCK (self);
  const gboolean preroll = self->sinks_preroll_again;
  self->sinks_preroll_again = FALSE;
  GST_OBJECT_UNLOCK (self);
  if (!preroll || self->input.timeline.run_samples == 0)
    return;
  GST_DEBUG_OBJECT (self, "pausing within a run, so a GAP goes ahead for the sinks to preroll");
  spec_input_send_event_locked (
      self, gst_event_new_gap (spec_input_get_pending_time_locked (self), 0));
}

/* The task must wait neither for the lock nor for room in the queue, since only it makes room. */
static void
send_overdue_frames (GstGpuSpectrogram *self)
{
  gboolean sent = FALSE;
  if (g_mutex_trylock (&self->input_lock)) {
    sent = spec_stream_is_empty (self->stream);
    if (sent && spec_input_send_ready_locked (self))
      help_sinks_to_pause_locked (self);
    g_mutex_unlock (&self->input_lock);
  }
  GST_LOG_OBJECT (self, "max-latency has passed: %s",
      sent ? "sent the frames that were ready" : "the input is busy, so trying again soon");
  if (!sent)
    spec_stream_set_deadline (self->stream, g_get_monotonic_time () + RETRY_MICROSECONDS);
}

static void
loop (gpointer data)
{
  GstGpuSpectrogram *self = data;
  const SpecWakeCause cause = spec_stream_pull (self->stream);
  if (cause == SPEC_WOKEN_BY_DEADLINE) {
    send_overdue_frames (self);
  } else if (cause == SPEC_WOKEN_BY_FLUSH) {
    GST_DEBUG_OBJECT (self, "pausing the task: flushing");
    gst_pad_pause_task (self->srcpad);
  }
}

/* The lock keeps a flush from starting the task of a pad that is shutting down. */
static gboolean
start_task (GstGpuSpectrogram *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->input_lock);
  if (!self->input.src_is_active)
    return FALSE;
  spec_stream_set_flushing (self->stream, FALSE);
  return gst_pad_start_task (self->srcpad, loop, self, NULL);
}

gboolean
spec_task_set_active (GstGpuSpectrogram *self, gboolean active)
{
  GST_DEBUG_OBJECT (self, "%s the task", active ? "starting" : "stopping");
  /* The first of these frees the lock from a waiting producer. The second undoes a flush-stop that
   * came in between. */
  spec_stream_set_flushing (self->stream, TRUE);
  g_mutex_lock (&self->input_lock);
  self->input.src_is_active = active;
  spec_stream_set_flushing (self->stream, TRUE);
  g_mutex_unlock (&self->input_lock);
  return active ? start_task (self) : gst_pad_stop_task (self->srcpad);
}

static void
flush_locked (GstGpuSpectrogram *self)
{
  const gboolean was_open = spec_get_plan_locked (self) != NULL;
  spec_stream_flush (self->stream, TRUE);
  if (was_open && !spec_get_plan_locked (self))
    spec_report_executor (&self->report, spec_stream_get_executor (self->stream));
  spec_input_reset_locked (self);
  spec_buffers_reset_locked (self);
  spec_output_reset (self);
}

gboolean
spec_task_stop_flushing (GstGpuSpectrogram *self, GstEvent *event)
{
  /* A flush-stop may come without a flush-start, and so find the task running. */
  spec_stream_set_flushing (self->stream, TRUE);
  gst_pad_pause_task (self->srcpad);

  GST_PAD_STREAM_LOCK (self->srcpad);
  g_mutex_lock (&self->input_lock);
  flush_locked (self);
  g_mutex_unlock (&self->input_lock);
  const gboolean pushed = gst_pad_push_event (self->srcpad, event);
  start_task (self);
  GST_PAD_STREAM_UNLOCK (self->srcpad);
  return pushed;
}

void
spec_task_reset (GstGpuSpectrogram *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->input_lock);
  spec_stream_set_flushing (self->stream, TRUE);
  flush_locked (self);
  spec_stream_flush (self->stream, FALSE);
  spec_setup_reset_locked (self);
}
