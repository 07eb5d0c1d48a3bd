#include "gst/elements/source/decoding.h"

#include <gst/app/gstappsrc.h>
#include <gst/audio/audio.h>

#include "gst/elements/source/autoplug.h"
#include "gst/elements/source/own-threads.h"
#include "gst/elements/source/scan.h"
#include "io/reader/lossy/tags.h"

#define WAIT_MS 50
#define HANG_MS 20000
#define STOP_MS 5000
#define PIPE_BLOCK (64 * 1024)
/* The reader is woken when the queue is half full, so that the threads seldom meet. */
#define QUEUE_ITEMS 256
#define QUEUE_BYTES (2 * 1024 * 1024)
#define WAKE_ITEMS (QUEUE_ITEMS / 2)
#define WAKE_BYTES (QUEUE_BYTES / 2)
/* A demuxer that reads this much more than the file holds is going round in circles. */
#define MOST_PASSES 16
#define SPARE_READ_BYTES (64 * 1024 * 1024)

struct SpecDecoding {
  SpecBytes *bytes;
  SpecEntry entry;
  GstElement *pipeline;
  GstPad *output;
  GThread *control;

  /* Only the source's callbacks use these, one at a time. */
  gint64 start; /* of what the pipeline is shown, which is after any ID3 tags */
  gint64 offset;
  gint64 bytes_read;
  SpecScan *scan; /* follows a pipe; in a file, the parser's thread uses it to look for tags */

  /* Only the reader uses these. */
  GQueue taken;
  guint idle_ms;

  GMutex lock;
  GCond changed; /* the queue */
  GCond control_changed;
  GQueue queue;
  gsize queued_bytes;
  gboolean urgent; /* the queue holds something other than buffers */
  gboolean has_duration;
  GstClockTime duration;
  SpecContainerState pipe_state;
  GstElement *waiting_demuxer; /* which the control thread is to seek */
  gboolean stopping;
  gboolean stopped;
};

static void
finalize (gpointer data)
{
  SpecDecoding *self = data;
  gst_clear_object (&self->waiting_demuxer);
  gst_clear_object (&self->pipeline);
  gst_clear_object (&self->output);
  g_queue_clear_full (&self->taken, (GDestroyNotify) gst_mini_object_unref);
  g_queue_clear_full (&self->queue, (GDestroyNotify) gst_mini_object_unref);
  g_clear_pointer (&self->scan, spec_scan_free);
  spec_bytes_unref (self->bytes);
  g_array_unref (self->entry.patches);
  g_mutex_clear (&self->lock);
  g_cond_clear (&self->changed);
  g_cond_clear (&self->control_changed);
}

static gboolean
is_worth_waking_locked (const SpecDecoding *self)
{
  return self->urgent || self->queue.length >= WAKE_ITEMS || self->queued_bytes >= WAKE_BYTES;
}

static gboolean
push (SpecDecoding *self, gpointer item)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  while (GST_IS_BUFFER (item) && !self->stopping &&
      (self->queue.length >= QUEUE_ITEMS || self->queued_bytes >= QUEUE_BYTES))
    g_cond_wait (&self->changed, &self->lock);
  if (self->stopping) {
    gst_mini_object_unref (item);
    return FALSE;
  }
  g_queue_push_tail (&self->queue, item);
  if (GST_IS_BUFFER (item))
    self->queued_bytes += gst_buffer_get_size (item);
  else
    self->urgent = TRUE;
  if (is_worth_waking_locked (self))
    g_cond_broadcast (&self->changed);
  return TRUE;
}

static GstFlowReturn
output_chain (GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
  SpecDecoding *self = gst_pad_get_element_private (pad);
  /* The query is made here, since it too could hang. */
  if (!self->has_duration) {
    gint64 duration = -1;
    gst_pad_peer_query_duration (pad, GST_FORMAT_TIME, &duration);
    g_mutex_lock (&self->lock);
    self->duration = duration > 0 ? (GstClockTime) duration : GST_CLOCK_TIME_NONE;
    self->has_duration = self->urgent = TRUE;
    g_mutex_unlock (&self->lock);
  }
  return push (self, buffer) ? GST_FLOW_OK : GST_FLOW_FLUSHING;
}

static gboolean
output_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  const GstEventType type = GST_EVENT_TYPE (event);
  if (type == GST_EVENT_CAPS || type == GST_EVENT_SEGMENT || type == GST_EVENT_EOS)
    push (gst_pad_get_element_private (pad), event);
  else
    gst_event_unref (event);
  return TRUE;
}

/* The default answer keeps the decoder's order of formats, where floats come last. */
static gboolean
output_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  if (GST_QUERY_TYPE (query) != GST_QUERY_CAPS)
    return gst_pad_query_default (pad, parent, query);
  GstCaps *filter = NULL;
  gst_query_parse_caps (query, &filter);
  g_autoptr (GstCaps) ours = gst_pad_get_pad_template_caps (pad);
  g_autoptr (GstCaps) common =
      gst_caps_intersect_full (ours, filter ? filter : ours, GST_CAPS_INTERSECT_FIRST);
  gst_query_set_caps_result (query, common);
  return TRUE;
}

static void
ask_for_seek (SpecDecoding *self, GstElement *demuxer)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  g_set_object (&self->waiting_demuxer, demuxer);
  g_cond_broadcast (&self->control_changed);
}

static GstBusSyncReply
on_message (GstBus *bus, GstMessage *message, gpointer self)
{
  spec_give_task_own_thread (message);
  if (gst_message_has_name (message, SPEC_ENTRY_WAITS_FOR_SEEK))
    ask_for_seek (self, GST_ELEMENT (GST_MESSAGE_SRC (message)));
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR ||
      GST_MESSAGE_TYPE (message) == GST_MESSAGE_WARNING ||
      GST_MESSAGE_TYPE (message) == GST_MESSAGE_APPLICATION)
    push (self, message);
  else
    gst_message_unref (message);
  return GST_BUS_DROP;
}

/* A pipe cannot be checked afterwards, so each block is scanned before the demuxer has it. */
static void
scan_pipe (SpecDecoding *self, gboolean is_end)
{
  const SpecContainerState state = spec_scan_advance (self->scan, self->offset, is_end);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  self->pipe_state = state;
}

static void
on_need_data (GstAppSrc *source, guint wanted, gpointer data)
{
  SpecDecoding *self = data;
  const gint64 size = spec_bytes_get_size (self->bytes);
  const gsize room = size < 0 ? PIPE_BLOCK : CLAMP (size - self->offset, 0, wanted);
  guint8 *block = g_try_malloc (room);
  const gboolean is_scanned = size < 0 && self->scan;
  /* Bytes that have been peeked at stay at hand for the scan. */
  if (is_scanned)
    spec_bytes_peek (self->bytes, self->offset, 1);
  const gsize got = block ? spec_bytes_read_ready (self->bytes, self->offset, block, room, 1) : 0;
  spec_patches_apply (self->entry.patches, block, self->offset, got);
  self->offset += got;
  self->bytes_read += got;
  if (is_scanned)
    scan_pipe (self, got == 0);
  const gboolean circles = size >= 0 && (self->bytes_read - SPARE_READ_BYTES) / MOST_PASSES > size;
  if (circles)
    GST_ELEMENT_ERROR (source, STREAM, DEMUX, ("The demuxer goes round in circles."), (NULL));
  if (got > 0 && !circles) {
    GstBuffer *buffer = gst_buffer_new_wrapped (g_realloc (block, got), got);
    GST_BUFFER_OFFSET (buffer) = self->offset - got - self->start;
    gst_app_src_push_buffer (source, buffer);
  } else {
    g_free (block);
    gst_app_src_end_of_stream (source);
  }
}

static gboolean
on_seek_data (GstAppSrc *source, guint64 offset, gpointer data)
{
  SpecDecoding *self = data;
  self->offset = self->start + MIN (offset, G_MAXINT64 / 2);
  return TRUE;
}

/* In GStreamer 1.28, appsrc sends a segment after each flush even to a demuxer that pulls. qtdemux
 * then forgets the seek that it is making, and ends. */
static GstPadProbeReturn
drop_segment_when_pulled (GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
  return GST_PAD_MODE (pad) == GST_PAD_MODE_PULL &&
          GST_EVENT_TYPE (GST_PAD_PROBE_INFO_EVENT (info)) == GST_EVENT_SEGMENT
      ? GST_PAD_PROBE_DROP
      : GST_PAD_PROBE_OK;
}

static GstPad *
make_output (SpecDecoding *self)
{
  static GstStaticPadTemplate template = GST_STATIC_PAD_TEMPLATE ("output", GST_PAD_SINK,
      GST_PAD_ALWAYS,
      GST_STATIC_CAPS ("audio/x-raw, format=" GST_AUDIO_NE (F32) "; audio/x-raw; audio/x-opus"));
  GstPad *pad = gst_object_ref_sink (gst_pad_new_from_static_template (&template, "output"));
  gst_pad_set_element_private (pad, self);
  gst_pad_set_chain_function (pad, output_chain);
  gst_pad_set_event_function (pad, output_event);
  gst_pad_set_query_function (pad, output_query);
  GST_PAD_SET_ACCEPT_INTERSECT (pad);
  gst_pad_set_active (pad, TRUE);
  return pad;
}

static void
build_pipeline (SpecDecoding *self)
{
  self->start = spec_skip_id3v2 (self->bytes);
  g_autoptr (GstCaps) type = spec_find_type (self->bytes, self->start);
  self->offset = self->start = MAX (self->start, self->entry.offset);
  GstElement *source = type ? gst_element_factory_make ("appsrc", NULL) : NULL;
  if (!source) {
    if (type || !gst_registry_check_feature_version (gst_registry_get (), "appsrc", 1, 0, 0))
      GST_ELEMENT_ERROR (self->pipeline, CORE, MISSING_PLUGIN,
          ("needs GStreamer's base plugins, which are not installed."), (NULL));
    else
      GST_ELEMENT_ERROR (self->pipeline, STREAM, TYPE_NOT_FOUND, (NULL), (NULL));
    return;
  }

  const gint64 size = spec_bytes_get_size (self->bytes);
  self->scan = spec_scan_new (self->bytes);
  g_object_set (source, "caps", type, "size", size < 0 ? size : size - self->start, "stream-type",
      size < 0 ? GST_APP_STREAM_TYPE_STREAM : GST_APP_STREAM_TYPE_RANDOM_ACCESS, NULL);
  gst_app_src_set_callbacks (GST_APP_SRC (source),
      &(GstAppSrcCallbacks){.need_data = on_need_data, .seek_data = on_seek_data}, self, NULL);
  gst_pad_add_probe (GST_BASE_SRC_PAD (source), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
      drop_segment_when_pulled, NULL, NULL);
  gst_bin_add (GST_BIN (self->pipeline), source);
  spec_autoplug (GST_BIN (self->pipeline), GST_BASE_SRC_PAD (source), type, self->output,
      &self->entry, self->scan);
}

/* Returns NULL when the pass is to stop. */
static GstElement *
wait_for_demuxer (SpecDecoding *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  while (!self->stopping && !self->waiting_demuxer)
    g_cond_wait (&self->control_changed, &self->lock);
  return self->stopping ? NULL : g_steal_pointer (&self->waiting_demuxer);
}

/* A seek or a change of state can hang with a decoder, so they are made on this thread. */
static gpointer
control (gpointer data)
{
  SpecDecoding *self = data;
  build_pipeline (self);
  /* With no sink to wait for a clock, data flows in PAUSED. */
  if (gst_element_set_state (self->pipeline, GST_STATE_PAUSED) == GST_STATE_CHANGE_FAILURE)
    GST_ELEMENT_ERROR (self->pipeline, CORE, STATE_CHANGE, ("The demuxer did not start."), (NULL));
  for (GstElement *demuxer; (demuxer = wait_for_demuxer (self)); gst_object_unref (demuxer))
    spec_entry_seek (&self->entry, demuxer);

  /* A streaming thread may add an element during the first change. */
  gst_element_set_state (self->pipeline, GST_STATE_READY);
  gst_element_set_state (self->pipeline, GST_STATE_NULL);
  g_mutex_lock (&self->lock);
  self->stopped = TRUE;
  g_cond_broadcast (&self->control_changed);
  g_mutex_unlock (&self->lock);
  g_atomic_rc_box_release_full (self, finalize);
  return NULL;
}

SpecDecoding *
spec_decoding_start (SpecBytes *bytes, const SpecEntry *entry)
{
  SpecDecoding *self = g_atomic_rc_box_new0 (SpecDecoding);
  g_mutex_init (&self->lock);
  g_cond_init (&self->changed);
  g_cond_init (&self->control_changed);
  self->bytes = spec_bytes_ref (bytes);
  self->entry = *entry;
  g_array_ref (entry->patches);
  self->duration = GST_CLOCK_TIME_NONE;
  self->output = make_output (self);
  self->pipeline = gst_object_ref_sink (gst_pipeline_new (NULL));
  g_autoptr (GstBus) bus = gst_element_get_bus (self->pipeline);
  gst_bus_set_sync_handler (bus, on_message, self, NULL);
  self->control = g_thread_new ("decoder-control", control, g_atomic_rc_box_acquire (self));
  return self;
}

gboolean
spec_decoding_stop (SpecDecoding *self)
{
  spec_bytes_cancel (self->bytes);
  g_mutex_lock (&self->lock);
  self->stopping = TRUE;
  g_cond_broadcast (&self->changed);
  g_cond_broadcast (&self->control_changed);
  const gint64 deadline = g_get_monotonic_time () + STOP_MS * G_TIME_SPAN_MILLISECOND;
  while (!self->stopped && g_cond_wait_until (&self->control_changed, &self->lock, deadline))
    continue;
  const gboolean stopped = self->stopped;
  g_mutex_unlock (&self->lock);
  if (stopped)
    g_thread_join (self->control);
  else
    g_thread_unref (self->control);
  g_atomic_rc_box_release_full (self, finalize);
  return stopped;
}

static void
take_queue (SpecDecoding *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  const gint64 deadline = g_get_monotonic_time () + WAIT_MS * G_TIME_SPAN_MILLISECOND;
  while (
      !is_worth_waking_locked (self) && g_cond_wait_until (&self->changed, &self->lock, deadline))
    continue;
  self->taken = self->queue;
  g_queue_init (&self->queue);
  self->queued_bytes = 0;
  self->urgent = FALSE;
  g_cond_broadcast (&self->changed);
}

SpecDecodingResult
spec_decoding_pop (SpecDecoding *self, GstMiniObject **item)
{
  if (self->taken.length == 0)
    take_queue (self);
  *item = g_queue_pop_head (&self->taken);
  /* Waits are counted, and not the clock, so that a suspended process does not look hung. */
  self->idle_ms = *item || spec_bytes_is_waiting (self->bytes) ? 0 : self->idle_ms + WAIT_MS;
  return *item                  ? SPEC_DECODING_ITEM
      : self->idle_ms < HANG_MS ? SPEC_DECODING_NOT_YET
                                : SPEC_DECODING_HUNG;
}

GstClockTime
spec_decoding_get_duration (SpecDecoding *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  return self->duration;
}

SpecContainerState
spec_decoding_get_pipe_state (SpecDecoding *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  return self->pipe_state;
}
