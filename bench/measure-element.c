/* appsrc ! gpuspectrogram ! fakesink, with the plugin that GStreamer finds. */
#include <gst/app/gstappsrc.h>

#include "bench/measure.h"
#include "engine/backend/gpu.h"

#define BUFFER_BYTES ((gsize) 64 * 1024 * 1024)

typedef struct {
  Subject subject;
  GstElement *pipeline;
  GstElement *source;
  GstElement *element;
  const guint8 *input;
  gint64 pushed_samples;

  GMutex lock;
  GCond changed;
  gint64 rows;
  gint64 awaited_rows;
  gdouble last_push; /* when a buffer last entered the element */
  gdouble last_arrival;
  GError *error;
} ElementSubject;

static GstPadProbeReturn
note_push (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  ElementSubject *self = data;
  g_autoptr (GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new (&self->lock);
  self->last_push = subject_read_clock (&self->subject);
  return GST_PAD_PROBE_OK;
}

static void
note_arrival (GstElement *sink, GstBuffer *buffer, GstPad *pad, gpointer data)
{
  ElementSubject *self = data;
  g_autoptr (GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new (&self->lock);
  GstMapInfo map;
  if (!gst_buffer_map (buffer, &map, GST_MAP_READ))
    return;
  self->last_arrival = subject_read_clock (&self->subject);
  const gint64 rows = map.size / subject_row_bytes (&self->subject);
  subject_probe (&self->subject, map.data, self->rows, rows);
  gst_buffer_unmap (buffer, &map);
  self->rows += rows;
  if (self->rows >= self->awaited_rows)
    g_cond_signal (&self->changed);
}

static GstBusSyncReply
note_error (GstBus *bus, GstMessage *message, gpointer data)
{
  ElementSubject *self = data;
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR) {
    g_autoptr (GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new (&self->lock);
    if (!self->error)
      gst_message_parse_error (message, &self->error, NULL);
    g_cond_signal (&self->changed);
  }
  gst_message_unref (message);
  return GST_BUS_DROP;
}

static gboolean
await_rows (ElementSubject *self, gint64 more, GError **error)
{
  g_autoptr (GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new (&self->lock);
  self->awaited_rows += more;
  while (self->rows < self->awaited_rows && !self->error)
    g_cond_wait (&self->changed, &self->lock);
  if (self->error)
    g_propagate_error (error, g_error_copy (self->error));
  else if (self->rows > self->awaited_rows)
    g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED, "Too many frames arrived.");
  return !self->error && self->rows == self->awaited_rows;
}

static void
push_samples (ElementSubject *self, gint64 first, gint64 count, gboolean starts_run)
{
  const gsize size = subject_sample_bytes (&self->subject);
  GstBuffer *buffer = gst_buffer_new_wrapped_full (GST_MEMORY_FLAG_READONLY,
      (gpointer) (self->input + first * size), count * size, 0, count * size, NULL, NULL);
  GST_BUFFER_PTS (buffer) =
      gst_util_uint64_scale (self->pushed_samples, GST_SECOND, self->subject.plan->input.rate);
  if (starts_run)
    GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_DISCONT);
  self->pushed_samples += count;
  gst_app_src_push_buffer (GST_APP_SRC (self->source), buffer);
}

static gboolean
start_pipeline (ElementSubject *self, gboolean live, GError **error)
{
  const Subject *subject = &self->subject;
  g_autofree char *description =
      g_strdup_printf ("appsrc name=source format=time max-bytes=0 is-live=%d "
                       "caps=audio/x-raw,layout=interleaved,format=%s,rate=%u,channels=%u ! "
                       "gpuspectrogram name=element backend=%s %s %s ! "
                       "fakesink name=sink sync=false async=false signal-handoffs=true",
          live, subject_get_string (subject, "format"), (guint) subject->plan->input.rate,
          subject->plan->input.channels, subject_get_string (subject, "backend"),
          subject_get_string (subject, "settings"), subject_get_string (subject, "properties"));
  self->input = measure_get_input (subject, error);
  if (self->input)
    self->pipeline = gst_parse_launch_full (description, NULL, GST_PARSE_FLAG_FATAL_ERRORS, error);
  if (!self->pipeline)
    return FALSE;

  self->source = gst_bin_get_by_name (GST_BIN (self->pipeline), "source");
  self->element = gst_bin_get_by_name (GST_BIN (self->pipeline), "element");
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (self->pipeline), "sink");
  g_autoptr (GstPad) entrance = gst_element_get_static_pad (self->element, "sink");
  g_autoptr (GstBus) bus = gst_element_get_bus (self->pipeline);
  gst_pad_add_probe (entrance, GST_PAD_PROBE_TYPE_BUFFER, note_push, self, NULL);
  g_signal_connect (sink, "handoff", G_CALLBACK (note_arrival), self);
  gst_bus_set_sync_handler (bus, note_error, self, NULL);
  gst_element_set_state (self->pipeline, GST_STATE_PLAYING);
  return TRUE;
}

static gboolean
note_backend (ElementSubject *self)
{
  g_auto (GValue) name = G_VALUE_INIT;
  g_object_get_property (G_OBJECT (self->element), "active-backend", &name);
  g_autofree char *text = gst_value_serialize (&name);
  g_strlcpy (self->subject.variant, text ? text : "", sizeof self->subject.variant);
  return TRUE;
}

/* Times one run of `count` times the input. The first sample of another ends it, as EOS would, and
 * leaves the element set up. */
static gboolean
element_run (Subject *subject, guint count, GError **error)
{
  ElementSubject *self = (ElementSubject *) subject;
  const gint64 step = BUFFER_BYTES / subject_sample_bytes (subject);
  const gdouble start = subject_read_clock (subject);
  for (guint pass = 0; pass < count; pass++) {
    for (gint64 first = 0; first < subject->samples; first += step)
      push_samples (self, first, MIN (step, subject->samples - first), pass == 0 && first == 0);
  }
  push_samples (self, 0, 1, TRUE);
  if (!await_rows (
          self, spec_plan_count_output_frames (subject->plan, count * subject->samples), error))
    return FALSE;
  subject_add_seconds (subject, self->last_arrival - start);

  SpecGpuInfo info;
  if (!g_str_equal (subject_get_string (subject, "backend"), "cpu") &&
      spec_gpu_describe (0, &info, NULL))
    subject->device_bytes = info.total_bytes - info.free_bytes;
  return TRUE;
}

static gboolean
element_open (Subject *subject, GError **error)
{
  ElementSubject *self = (ElementSubject *) subject;
  return start_pipeline (self, FALSE, error) && element_run (subject, 1, error) &&
      note_backend (self);
}

/* Times `count` frames, each after a pause in which threads fall asleep as between real blocks. */
static gboolean
live_run (Subject *subject, guint count, GError **error)
{
  ElementSubject *self = (ElementSubject *) subject;
  const gint64 hop = subject->plan->settings.hop_size;
  for (guint i = 0; i < count; i++) {
    g_usleep (subject_get_int (subject, "pause_us"));
    const gint64 samples = self->pushed_samples ? hop : subject->plan->span;
    push_samples (self, self->pushed_samples % (subject->samples - hop + 1), samples, FALSE);
    if (!await_rows (self, 1, error))
      return FALSE;
    subject_add_seconds (subject, self->last_arrival - self->last_push);
  }
  return TRUE;
}

static gboolean
live_open (Subject *subject, GError **error)
{
  ElementSubject *self = (ElementSubject *) subject;
  return start_pipeline (self, TRUE, error) && live_run (subject, subject->frames, error) &&
      note_backend (self);
}

static void
element_close (Subject *subject)
{
  ElementSubject *self = (ElementSubject *) subject;
  if (self->pipeline)
    gst_element_set_state (self->pipeline, GST_STATE_NULL);
  gst_clear_object (&self->source);
  gst_clear_object (&self->element);
  gst_clear_object (&self->pipeline);
  g_clear_error (&self->error);
}

const SubjectClass element_subject = {
    "element", sizeof (ElementSubject), element_open, element_run, element_close};
const SubjectClass live_subject = {
    "live", sizeof (ElementSubject), live_open, live_run, element_close};
