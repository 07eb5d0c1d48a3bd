/**
 * SECTION:element-gpuspectrogram
 *
 * Turns raw audio into spectra, on the GPU or the CPU. Each output buffer is a float32 array
 * [frames][channels][bins], and the caps say how its numbers were made.
 *
 * ## Example launch line
 * |[
 * gst-launch-1.0 filesrc location=speech.flac ! decodebin ! gpuspectrogram mel-bands=80 log=db \
 *     ! filesink location=mel.f32
 * ]|
 */
#include "gst/elements/spectrogram/gstgpuspectrogram.h"

#include "cuda/gpu.h"
#include "gst/elements/spectrogram/caps.h"
#include "gst/elements/spectrogram/input-pool.h"
#include "gst/elements/spectrogram/stream.h"
#include "gst/lib/times.h"

GST_DEBUG_CATEGORY (spec_spectrogram_debug);

/* What the latency query allows for computing a live batch. */
#define WORK_LATENCY (5 * GST_MSECOND)

struct _GstGpuSpectrogram {
  GstElement parent;
  GstPad *sinkpad;
  GstPad *srcpad;
  SpecStream stream;
  GThread *cuda_start;

  GMutex task_lock; /* keeps a flush from starting the task of a pad that is shutting down */
  gboolean src_is_active;
};

G_DEFINE_TYPE (GstGpuSpectrogram, gst_gpu_spectrogram, GST_TYPE_ELEMENT)
GST_ELEMENT_REGISTER_DEFINE (
    gpuspectrogram, "gpuspectrogram", GST_RANK_NONE, GST_TYPE_GPU_SPECTROGRAM);

static SpecOptions
get_options (GstGpuSpectrogram *self)
{
  GST_OBJECT_LOCK (self);
  const SpecOptions options = self->stream.properties.options;
  GST_OBJECT_UNLOCK (self);
  return options;
}

static void
commit_properties (GstGpuSpectrogram *self)
{
  GST_OBJECT_LOCK (self);
  spec_properties_commit (&self->stream.properties);
  GST_OBJECT_UNLOCK (self);
}

static void
gst_gpu_spectrogram_loop (gpointer data)
{
  GstGpuSpectrogram *self = data;
  if (!spec_stream_work (&self->stream))
    gst_pad_pause_task (self->srcpad);
}

static gboolean
start_task (GstGpuSpectrogram *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->task_lock);
  if (!self->src_is_active)
    return FALSE;
  spec_queue_set_flushing (&self->stream.queue, FALSE);
  return gst_pad_start_task (self->srcpad, gst_gpu_spectrogram_loop, self, NULL);
}

static GstFlowReturn
gst_gpu_spectrogram_chain (GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
  return spec_stream_chain (&((GstGpuSpectrogram *) parent)->stream, buffer);
}

static gboolean
stop_flushing (GstGpuSpectrogram *self, GstEvent *event)
{
  /* A flush-stop may come without a flush-start, and so find the task running. */
  spec_queue_set_flushing (&self->stream.queue, TRUE);
  gst_pad_pause_task (self->srcpad);

  GST_PAD_STREAM_LOCK (self->srcpad);
  spec_stream_flush (&self->stream);
  const gboolean pushed = gst_pad_push_event (self->srcpad, event);
  start_task (self);
  GST_PAD_STREAM_UNLOCK (self->srcpad);
  return pushed;
}

static gboolean
gst_gpu_spectrogram_sink_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  GstGpuSpectrogram *self = GST_GPU_SPECTROGRAM (parent);
  if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_STOP)
    return stop_flushing (self, event);
  if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_START)
    spec_queue_set_flushing (&self->stream.queue, TRUE);
  if (GST_EVENT_IS_SERIALIZED (event))
    return spec_stream_event (&self->stream, event);
  return gst_pad_push_event (self->srcpad, event);
}

static gboolean
query_input_caps (GstGpuSpectrogram *self, GstQuery *query)
{
  SpecSettings settings;
  GST_OBJECT_LOCK (self);
  spec_choices_resolve (&self->stream.properties.committed, &settings);
  GST_OBJECT_UNLOCK (self);

  GstCaps *filter;
  gst_query_parse_caps (query, &filter);
  g_autoptr (GstCaps) caps = spec_caps_offer_input (self->sinkpad, settings.rate, filter);
  gst_query_set_caps_result (query, caps);
  return TRUE;
}

static gboolean
gst_gpu_spectrogram_sink_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  GstGpuSpectrogram *self = GST_GPU_SPECTROGRAM (parent);
  switch (GST_QUERY_TYPE (query)) {
    case GST_QUERY_CAPS:
      return query_input_caps (self, query);
    case GST_QUERY_ALLOCATION:
      /* Any memory will do, and what downstream wants is about spectra. */
      return TRUE;
    default:
      if (GST_QUERY_IS_SERIALIZED (query) && !spec_stream_drain (&self->stream))
        return FALSE;
      return gst_pad_query_default (pad, parent, query) ||
          GST_QUERY_TYPE (query) == GST_QUERY_DRAIN;
  }
}

static gboolean
accepts_seek (GstGpuSpectrogram *self, GstEvent *event)
{
  gdouble rate;
  GstFormat format;
  gst_event_parse_seek (event, &rate, &format, NULL, NULL, NULL, NULL, NULL);
  if (rate < 0)
    GST_ELEMENT_WARNING (self, CORE, SEEK,
        ("The seek was refused: spectra can only be made of audio that plays forwards."), (NULL));
  return rate > 0 && format == GST_FORMAT_TIME;
}

static gboolean
gst_gpu_spectrogram_src_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  GstGpuSpectrogram *self = GST_GPU_SPECTROGRAM (parent);
  /* A late picture is no reason for upstream to drop audio. */
  const gboolean is_qos = GST_EVENT_TYPE (event) == GST_EVENT_QOS;
  if (is_qos || (GST_EVENT_TYPE (event) == GST_EVENT_SEEK && !accepts_seek (self, event))) {
    gst_event_unref (event);
    return is_qos;
  }
  return gst_pad_push_event (self->sinkpad, event);
}

static gboolean
query_latency (GstGpuSpectrogram *self, GstQuery *query)
{
  if (!gst_pad_peer_query (self->sinkpad, query))
    return FALSE;

  GST_OBJECT_LOCK (self);
  const GstClockTime own = spec_time_add (self->stream.frame_latency,
      spec_time_add (self->stream.properties.options.max_latency, WORK_LATENCY));
  GST_OBJECT_UNLOCK (self);
  spec_latency_add_to_query (query, own);
  return TRUE;
}

/* Upstream's bytes and samples are not the output's, so only times pass. */
static gboolean
gst_gpu_spectrogram_src_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  GstFormat format = GST_FORMAT_TIME;
  switch (GST_QUERY_TYPE (query)) {
    case GST_QUERY_LATENCY:
      return query_latency (GST_GPU_SPECTROGRAM (parent), query);
    case GST_QUERY_CONVERT:
      return FALSE;
    case GST_QUERY_POSITION:
      gst_query_parse_position (query, &format, NULL);
      break;
    case GST_QUERY_DURATION:
      gst_query_parse_duration (query, &format, NULL);
      break;
    case GST_QUERY_SEEKING:
      gst_query_parse_seeking (query, &format, NULL, NULL, NULL);
      break;
    default:
      break;
  }
  return format == GST_FORMAT_TIME && gst_pad_query_default (pad, parent, query);
}

static gboolean
gst_gpu_spectrogram_src_activate_mode (
    GstPad *pad, GstObject *parent, GstPadMode mode, gboolean active)
{
  GstGpuSpectrogram *self = GST_GPU_SPECTROGRAM (parent);
  if (mode != GST_PAD_MODE_PUSH)
    return FALSE;

  g_mutex_lock (&self->task_lock);
  self->src_is_active = active;
  spec_queue_set_flushing (&self->stream.queue, TRUE);
  g_mutex_unlock (&self->task_lock);
  return active ? start_task (self) : gst_pad_stop_task (pad);
}

static GstStateChangeReturn
gst_gpu_spectrogram_change_state (GstElement *element, GstStateChange transition)
{
  GstGpuSpectrogram *self = GST_GPU_SPECTROGRAM (element);
  const SpecOptions options = get_options (self);
  if (transition == GST_STATE_CHANGE_NULL_TO_READY && options.backend != SPEC_CHOOSE_CPU)
    self->cuda_start = spec_gpu_start_early (options.device);
  if (transition == GST_STATE_CHANGE_READY_TO_NULL)
    g_clear_pointer (&self->cuda_start, g_thread_join);
  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED) {
    spec_report_reset (&self->stream.report);
    commit_properties (self);
  }
  spec_stream_set_playing (
      &self->stream, GST_STATE_TRANSITION_NEXT (transition) == GST_STATE_PLAYING);

  const GstStateChangeReturn result =
      GST_ELEMENT_CLASS (gst_gpu_spectrogram_parent_class)->change_state (element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY)
    spec_stream_stop (&self->stream);
  return result;
}

static GstBufferPool *
gst_gpu_spectrogram_create_input_pool (GstGpuSpectrogram *self, guint buffer_size)
{
  const SpecOptions options = get_options (self);
  const SpecMemoryKind kind =
      options.backend == SPEC_CHOOSE_CPU ? SPEC_MEMORY_PLAIN : SPEC_MEMORY_PINNED;
  return spec_input_pool_new (kind, options.device, buffer_size);
}

static void
gst_gpu_spectrogram_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstGpuSpectrogram *self = GST_GPU_SPECTROGRAM (object);
  SpecProperties *properties = &self->stream.properties;
  GST_OBJECT_LOCK (self);
  const GstClockTime max_latency = properties->options.max_latency;
  spec_properties_set (properties, id, value);
  const gboolean latency_changed =
      properties->options.max_latency != max_latency && GST_STATE (self) > GST_STATE_READY;
  GST_OBJECT_UNLOCK (self);
  if (latency_changed)
    gst_element_post_message (GST_ELEMENT (self), gst_message_new_latency (GST_OBJECT (self)));
}

static void
gst_gpu_spectrogram_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GstGpuSpectrogram *self = GST_GPU_SPECTROGRAM (object);
  GST_OBJECT_LOCK (self);
  spec_properties_get (&self->stream.properties, &self->stream.report, id, value);
  GST_OBJECT_UNLOCK (self);
}

/* GObject calls this once for all the properties of a g_object_set (), so the stream never sees a
 * new fft-size beside the old window-size. */
static void
gst_gpu_spectrogram_dispatch_properties_changed (GObject *object, guint count, GParamSpec **pspecs)
{
  if (count > 1 || pspecs[0]->flags & G_PARAM_WRITABLE)
    commit_properties (GST_GPU_SPECTROGRAM (object));
  G_OBJECT_CLASS (gst_gpu_spectrogram_parent_class)
      ->dispatch_properties_changed (object, count, pspecs);
}

static void
gst_gpu_spectrogram_finalize (GObject *object)
{
  GstGpuSpectrogram *self = GST_GPU_SPECTROGRAM (object);
  spec_stream_clear (&self->stream);
  g_mutex_clear (&self->task_lock);
  G_OBJECT_CLASS (gst_gpu_spectrogram_parent_class)->finalize (object);
}

static void
gst_gpu_spectrogram_class_init (GstGpuSpectrogramClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  GST_DEBUG_CATEGORY_INIT (spec_spectrogram_debug, "gpuspectrogram", 0, "Spectra of audio");

  object_class->set_property = gst_gpu_spectrogram_set_property;
  object_class->get_property = gst_gpu_spectrogram_get_property;
  object_class->dispatch_properties_changed = gst_gpu_spectrogram_dispatch_properties_changed;
  object_class->finalize = gst_gpu_spectrogram_finalize;
  spec_properties_install (object_class);

  /**
   * GstGpuSpectrogram::create-input-pool:
   * @buffer_size: in bytes
   *
   * Returns: (transfer full) (nullable): an active pool of buffers that the GPU reads without a
   * copy. They are in ordinary memory where there is no GPU. NULL for a size of 0.
   */
  g_signal_new_class_handler ("create-input-pool", GST_TYPE_GPU_SPECTROGRAM,
      G_SIGNAL_RUN_LAST | G_SIGNAL_ACTION, G_CALLBACK (gst_gpu_spectrogram_create_input_pool), NULL,
      NULL, NULL, GST_TYPE_BUFFER_POOL, 1, G_TYPE_UINT);

  element_class->change_state = GST_DEBUG_FUNCPTR (gst_gpu_spectrogram_change_state);
  spec_caps_add_pad_templates (element_class);
  gst_element_class_set_static_metadata (element_class, "GPU spectrogram", "Filter/Analyzer/Audio",
      "Turns audio into spectra, mel bands or MFCCs, on the GPU or the CPU",
      "The gpuspectrogram project");
}

static GstPad *
new_pad (GstGpuSpectrogram *self, const char *name)
{
  return gst_pad_new_from_template (gst_element_get_pad_template (GST_ELEMENT (self), name), name);
}

static void
gst_gpu_spectrogram_init (GstGpuSpectrogram *self)
{
  self->sinkpad = new_pad (self, "sink");
  gst_pad_set_chain_function (self->sinkpad, gst_gpu_spectrogram_chain);
  gst_pad_set_event_function (self->sinkpad, gst_gpu_spectrogram_sink_event);
  gst_pad_set_query_function (self->sinkpad, gst_gpu_spectrogram_sink_query);
  GST_PAD_SET_ACCEPT_TEMPLATE (self->sinkpad);
  gst_element_add_pad (GST_ELEMENT (self), self->sinkpad);

  self->srcpad = new_pad (self, "src");
  gst_pad_set_event_function (self->srcpad, gst_gpu_spectrogram_src_event);
  gst_pad_set_query_function (self->srcpad, gst_gpu_spectrogram_src_query);
  gst_pad_set_activatemode_function (self->srcpad, gst_gpu_spectrogram_src_activate_mode);
  gst_pad_use_fixed_caps (self->srcpad);
  gst_element_add_pad (GST_ELEMENT (self), self->srcpad);

  g_mutex_init (&self->task_lock);
  spec_stream_init (&self->stream, GST_ELEMENT (self), self->sinkpad, self->srcpad);
}
