/**
 * SECTION:element-gpuspectrogram
 *
 * Turns raw audio into spectra, on the GPU or the CPU. Each output buffer is a float32 array
 * [frames][channels][bins], and the caps say how its numbers were made.
 *
 * A buffer lasts up to the next frame's timestamp, and a run's last average as long as the frames
 * in it. The offsets count frames across runs, and from 0 after a flush. Input without timestamps
 * starts at the segment's start, and a segment in bytes becomes one in time.
 *
 * A row of average-time is DISCONT if the interval before gave no row. It is cut short by EOS,
 * segment-done, new caps or settings, or a run that starts before its last window.
 *
 * After a GPU has failed, new caps or settings try it again, without a second warning. After a
 * wrong setting while playing, the frames up to then go out before the error.
 *
 * ## Example launch line
 * |[
 * gst-launch-1.0 recordingsrc location=speech.flac ! gpuspectrogram mel-bands=80 log=db \
 *     ! filesink location=mel.f32
 * ]|
 */
#include "engine/backend/gpu.h"
#include "gst/elements/spectrogram/private.h"
#include "gst/lib/internal.h"

GST_DEBUG_CATEGORY (spec_spectrogram_debug);

G_DEFINE_TYPE (GstGpuSpectrogram, gst_gpu_spectrogram, GST_TYPE_ELEMENT)
GST_ELEMENT_REGISTER_DEFINE (
    gpuspectrogram, "gpuspectrogram", GST_RANK_NONE, GST_TYPE_GPU_SPECTROGRAM);

#define RETRY_MICROSECONDS 250

/* Call this before each change of state. */
static void
set_playing (GstGpuSpectrogram *self, gboolean playing)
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
  } else if (cause == SPEC_WOKEN_BY_ALARM) {
    spec_silence_look (self);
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

/* Starts or stops the task, as the source pad is activated or deactivated. */
static gboolean
set_task_active (GstGpuSpectrogram *self, gboolean active)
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
    spec_report_executor (self);
  spec_input_reset_locked (self);
  spec_output_reset (self);
}

/* Takes the flush-stop event, drops all that is pending, and starts the task again. */
static gboolean
stop_flushing (GstGpuSpectrogram *self, GstEvent *event)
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

/* Drops all that is pending, and the memory and the caps too. No thread may be streaming. */
static void
reset_streaming (GstGpuSpectrogram *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->input_lock);
  spec_stream_set_flushing (self->stream, TRUE);
  flush_locked (self);
  spec_stream_flush (self->stream, FALSE);
  spec_input_close_locked (self);
}

static SpecOptions
get_options (GstGpuSpectrogram *self)
{
  GST_OBJECT_LOCK (self);
  const SpecOptions options = self->properties.options;
  GST_OBJECT_UNLOCK (self);
  return options;
}

static gboolean
gst_gpu_spectrogram_sink_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  GstGpuSpectrogram *self = GST_GPU_SPECTROGRAM (parent);
  GST_DEBUG_OBJECT (pad, "received %" GST_PTR_FORMAT, event);
  if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_STOP)
    return stop_flushing (self, event);
  if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_START)
    spec_stream_set_flushing (self->stream, TRUE);
  if (GST_EVENT_IS_SERIALIZED (event))
    return spec_input_take_event (self, event);
  return gst_pad_push_event (self->srcpad, event);
}

static gboolean
query_input_caps (GstGpuSpectrogram *self, GstQuery *query)
{
  g_auto (SpecSettings) settings = {0};
  spec_properties_copy_settings (self, 0, &settings);

  GstCaps *filter;
  gst_query_parse_caps (query, &filter);
  g_autoptr (GstCaps) caps = spec_caps_offer_input (self->sinkpad, &settings, filter);
  GST_LOG_OBJECT (self, "offering %" GST_PTR_FORMAT, caps);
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
      if (GST_QUERY_IS_SERIALIZED (query) && !spec_input_drain (self))
        return FALSE;
      return gst_pad_query_default (pad, parent, query) ||
          GST_QUERY_TYPE (query) == GST_QUERY_DRAIN;
  }
}

static gboolean
gst_gpu_spectrogram_src_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  return spec_pass_event_upstream (GST_GPU_SPECTROGRAM (parent)->sinkpad, event);
}

static gboolean
query_latency (GstGpuSpectrogram *self, GstQuery *query)
{
  if (!gst_pad_peer_query (self->sinkpad, query))
    return FALSE;

  GST_OBJECT_LOCK (self);
  const GstClockTime own = spec_time_add (
      self->frame_latency, spec_time_add (self->properties.options.max_latency, SPEC_WORK_LATENCY));
  GST_OBJECT_UNLOCK (self);
  GST_DEBUG_OBJECT (self, "adding %" GST_TIME_FORMAT " of latency", GST_TIME_ARGS (own));
  spec_latency_add_to_query (query, own);
  return TRUE;
}

static gboolean
gst_gpu_spectrogram_src_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  return GST_QUERY_TYPE (query) == GST_QUERY_LATENCY
      ? query_latency (GST_GPU_SPECTROGRAM (parent), query)
      : spec_pass_query_upstream (pad, query);
}

static gboolean
gst_gpu_spectrogram_src_activate_mode (
    GstPad *pad, GstObject *parent, GstPadMode mode, gboolean active)
{
  return mode == GST_PAD_MODE_PUSH && set_task_active (GST_GPU_SPECTROGRAM (parent), active);
}

/* What is wrong for every input fails the change of state. gst-launch-1.0 can miss an error that a
 * streaming thread posts early, and then waits for ever. */
static gboolean
check_properties (GstGpuSpectrogram *self, const SpecOptions *options)
{
  g_auto (SpecSettings) settings = {0};
  spec_properties_commit_if_valid (self);
  spec_properties_copy_settings (self, 0, &settings);

  g_autoptr (GError) error = NULL;
  if (!spec_executor_check (&settings, options, &error))
    spec_report_error (&self->report, error);
  return error == NULL;
}

/* Otherwise `auto` must first learn how long the input is. */
static gboolean
will_need_cuda (const SpecOptions *options)
{
  if (options->backend == SPEC_CHOOSE_AUTO)
    return options->output_memory == SPEC_OUTPUT_ON_DEVICE;
  return options->backend != SPEC_CHOOSE_CPU;
}

static GstStateChangeReturn
gst_gpu_spectrogram_change_state (GstElement *element, GstStateChange transition)
{
  GstGpuSpectrogram *self = GST_GPU_SPECTROGRAM (element);
  const SpecOptions options = get_options (self);
  if (transition == GST_STATE_CHANGE_NULL_TO_READY && will_need_cuda (&options))
    self->cuda_start = spec_gpu_start_early (options.device);
  if (transition == GST_STATE_CHANGE_READY_TO_NULL)
    g_clear_pointer (&self->cuda_start, g_thread_join);
  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED) {
    spec_report_reset (&self->report);
    if (!check_properties (self, &options))
      return GST_STATE_CHANGE_FAILURE;
  }
  set_playing (self, GST_STATE_TRANSITION_NEXT (transition) == GST_STATE_PLAYING);

  const GstStateChangeReturn result =
      GST_ELEMENT_CLASS (gst_gpu_spectrogram_parent_class)->change_state (element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY)
    reset_streaming (self);
  if (GST_STATE_TRANSITION_NEXT (transition) == GST_STATE_READY)
    self->cuda = spec_gpu_has_started (options.device) ? SPEC_CUDA_STARTED : SPEC_CUDA_NOT_STARTED;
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
gst_gpu_spectrogram_finalize (GObject *object)
{
  GstGpuSpectrogram *self = GST_GPU_SPECTROGRAM (object);
  reset_streaming (self);
  spec_stream_free (self->stream);
  spec_report_reset (&self->report);
  spec_choices_clear (&self->properties.choices);
  spec_choices_clear (&self->properties.committed);
  spec_meta_queue_clear (&self->metas);
  g_mutex_clear (&self->input_lock);
  G_OBJECT_CLASS (gst_gpu_spectrogram_parent_class)->finalize (object);
}

static void
log_engine_note (const char *domain, GLogLevelFlags level, const char *note, gpointer unused)
{
  GST_INFO ("%s", note);
}

static void
gst_gpu_spectrogram_class_init (GstGpuSpectrogramClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  GST_DEBUG_CATEGORY_INIT (spec_spectrogram_debug, "gpuspectrogram", 0, "Spectra of audio");
  g_log_set_handler (SPEC_LOG_DOMAIN, G_LOG_LEVEL_DEBUG, log_engine_note, NULL);
  spec_device_allocator_register ();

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

  /**
   * GstGpuSpectrogram::unset-property:
   * @name: of a property, such as "fft-size"
   *
   * Forgets that the property was set, so that the preset's value or the default applies again.
   *
   * Returns: %FALSE if the element has no such property to set.
   */
  g_signal_new_class_handler ("unset-property", GST_TYPE_GPU_SPECTROGRAM,
      G_SIGNAL_RUN_LAST | G_SIGNAL_ACTION, G_CALLBACK (spec_properties_unset), NULL, NULL, NULL,
      G_TYPE_BOOLEAN, 1, G_TYPE_STRING);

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
  self->report.element = GST_ELEMENT (self);
  self->sinkpad = new_pad (self, "sink");
  gst_pad_set_chain_function (self->sinkpad, spec_input_chain);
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

  static const SpecStreamFuncs funcs = {
      .take_frames = spec_output_take_frames,
      .take_error = spec_output_take_error,
      .take_marker = spec_output_take_event,
      .note_job = spec_output_note_job,
      .note_gpu_failure = spec_report_executor,
      .take_clipped = spec_output_take_clipped,
      .get_time = spec_input_get_time,
  };
  self->stream = spec_stream_new (SPEC_THREAD_CONSUMES, &funcs, self);
  g_mutex_init (&self->input_lock);
  self->properties.options = spec_default_options;
  reset_streaming (self);
}
