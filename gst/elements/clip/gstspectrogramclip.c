/**
 * SECTION:element-spectrogramclip
 *
 * Cuts spectra into the fixed clips that models take, and does the steps that need a whole clip.
 *
 * It adds one clip to the latency, but nothing with frames=0, where the wait has no bound. A clip's
 * duration and offsets cover its real frames, and a run's first clip is DISCONT. Spectra in float16
 * give clips in float16, and the dimensions of complex ones start with a 2.
 *
 * |[
 * gst-launch-1.0 filesrc location=speech.wav ! wavparse \
 *     ! gpuspectrogram preset=whisper pad-to-multiple=480000 \
 *     ! spectrogramclip frames=3000 normalize=whisper layout=bins-frames \
 *     ! spectrogramsink location=speech.npy
 * ]|
 */
#include "engine/clip/cutter.h"
#include "gst/elements/clip/format.h"
#include "gst/elements/elements.h"
#include "gst/elements/meta-queue.h"
#include "gst/elements/properties.h"
#include "gst/elements/refusal.h"
#include "gst/lib/internal.h"

GST_DEBUG_CATEGORY_STATIC (spectrogram_clip_debug);
#define GST_CAT_DEFAULT spectrogram_clip_debug

static GstStaticPadTemplate sink_template = GST_STATIC_PAD_TEMPLATE (
    "sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS (GPU_SPECTROGRAM_MEDIA_TYPE));
static GstStaticPadTemplate src_template =
    GST_STATIC_PAD_TEMPLATE ("src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS (SPEC_CLIP_CAPS));

G_DECLARE_FINAL_TYPE (GstSpectrogramClip, gst_spectrogram_clip, GST, SPECTROGRAM_CLIP, GstElement)

struct _GstSpectrogramClip {
  GstElement parent;
  GstPad *sinkpad;
  GstPad *srcpad;

  /* Under the object lock. */
  SpecChoices choices;
  GstClockTime latency;

  /* The streaming thread's. */
  GstCaps *caps;
  GpuSpectrogramInfo *info;
  SpecCutter *cutter;
  GstSegment segment;
  SpecMetaQueue metas;
  gboolean whole_runs;
  guint announced_frames;
  gboolean prerolled;
  guint latest_warning;
  GstMemory *block; /* on a GPU, with the clips that are about to be pushed; or NULL */
  gsize block_offset;

  /* The cutter knows when clips start. These give them their ends and offsets. */
  guint64 run_frames;
  guint64 run_clips;
  guint64 run_offset;   /* of the run's first frame */
  guint64 latest_frame; /* the latest buffer's first, counted from the run's start */
  GstClockTime latest_pts;
  GstClockTime latest_end;
  GstClockTime first_end; /* of the run's first buffer, which held `first_frames` */
  guint64 first_frames;
  GstFlowReturn clip_flow;  /* what downstream said to the latest clip */
  GstFlowReturn event_flow; /* of a clip that an event sent, for the next buffer to return */
};

G_DEFINE_TYPE (GstSpectrogramClip, gst_spectrogram_clip, GST_TYPE_ELEMENT)
GST_ELEMENT_REGISTER_DEFINE (
    spectrogramclip, "spectrogramclip", GST_RANK_NONE, gst_spectrogram_clip_get_type ());

static void
forget_caps (GstSpectrogramClip *self)
{
  g_clear_pointer (&self->cutter, spec_cutter_free);
  self->run_frames = self->run_clips = 0;
  g_clear_pointer (&self->info, gpu_spectrogram_info_free);
  gst_clear_caps (&self->caps);
}

static void
announce (GstSpectrogramClip *self, const SpecClipFormat *format)
{
  gint clips = 0;
  gint seconds = 1;
  if (!self->whole_runs)
    gst_util_fraction_multiply (
        self->info->fps_n, self->info->fps_d, 1, (gint) format->step, &clips, &seconds);

  g_autoptr (GstCaps) caps = spec_clip_format_to_caps (format, self->info);
  gst_caps_set_simple (caps, "framerate", GST_TYPE_FRACTION, clips, seconds, NULL);
  GST_DEBUG_OBJECT (self, "clips are %" GST_PTR_FORMAT, caps);
  gst_pad_push_event (self->srcpad, gst_event_new_caps (caps));
  gst_pad_push_event (self->srcpad, spec_clip_event_new (format, self->caps));
  self->announced_frames = format->frames;
}

static gint64
to_row_time (GstClockTime time)
{
  return time <= G_MAXINT64 ? (gint64) time : SPEC_UNKNOWN_TIME;
}

static GstClockTime
to_clock_time (gint64 time)
{
  return time == SPEC_UNKNOWN_TIME ? GST_CLOCK_TIME_NONE : (GstClockTime) time;
}

/* A clip's last real frame lies in the latest buffer, whose duration counts where frames have no
 * period. The segment's start may have cut a run's first interval of the clock short, so the first
 * clip counts from that interval's end. */
static GstClockTime
find_end_time (GstSpectrogramClip *self, guint64 first_frame, guint64 end_frame)
{
  if (self->info->average == 0)
    return self->latest_end;
  if (self->info->average_time && first_frame == 0)
    return gpu_spectrogram_info_get_frame_time (
        self->info, self->first_end, end_frame - MIN (self->first_frames, end_frame));
  return gpu_spectrogram_info_get_frame_time (
      self->info, self->latest_pts, end_frame - self->latest_frame);
}

static void
take_block (gpointer data, SpecBlock *block, gsize size)
{
  GstSpectrogramClip *self = data;
  self->block = spec_block_to_memory (block, size);
  self->block_offset = 0;
}

static GstMemory *
wrap_clip (GstSpectrogramClip *self, gpointer values, gsize size)
{
  if (!self->block)
    return gst_memory_new_wrapped (0, values, size, 0, size, values, g_free);
  if (size == self->block->size)
    return g_steal_pointer (&self->block);
  GstMemory *part = gst_memory_share (self->block, (gssize) self->block_offset, (gssize) size);
  self->block_offset += size;
  if (self->block_offset == self->block->size)
    g_clear_pointer (&self->block, gst_memory_unref);
  return part;
}

static const SpecRemedy remedies[] = {
    {"dimensions", "Set frames and layout, or the bins and channels of gpuspectrogram."},
    {"types", "Set output-format on gpuspectrogram."},
    {"framerate", "Set step, or hop-size on gpuspectrogram."},
    {NULL, "Put a converter between them."},
};

static gboolean
push_clip (gpointer data, const SpecClipFormat *format, const SpecRows *clip, GError **error)
{
  GstSpectrogramClip *self = data;
  const guint64 first_frame = self->run_clips++ * format->step;
  const GstClockTime start = to_clock_time (clip->times.stream);
  const GstClockTime end = find_end_time (self, first_frame, first_frame + clip->real_frames);
  GstBuffer *buffer = gst_buffer_new ();
  gst_buffer_append_memory (buffer,
      wrap_clip (self, (gpointer) clip->values, spec_clip_format_get_bytes (format, self->info)));
  GST_BUFFER_PTS (buffer) = start;
  if (GST_CLOCK_TIME_IS_VALID (end) && end >= start)
    GST_BUFFER_DURATION (buffer) = end - start;
  GST_BUFFER_OFFSET (buffer) = self->run_offset + first_frame;
  GST_BUFFER_OFFSET_END (buffer) = GST_BUFFER_OFFSET (buffer) + clip->real_frames;
  if (clip->times.utc != SPEC_UNKNOWN_TIME)
    spec_buffer_add_utc (buffer, clip->times.utc);
  spec_buffer_add_audio_frames (buffer, clip->audio_frames);
  spec_meta_queue_attach (&self->metas, buffer, end);
  if (clip->starts_run)
    GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_DISCONT);

  if (format->frames != self->announced_frames)
    announce (self, format);
  self->prerolled = TRUE;
  self->clip_flow = gst_pad_push (self->srcpad, buffer);
  if (self->clip_flow == GST_FLOW_NOT_NEGOTIATED)
    spec_explain_refusal (self->srcpad, remedies);
  return self->clip_flow == GST_FLOW_OK;
}

static void
post_error (GstSpectrogramClip *self, const GError *error)
{
  if (g_error_matches (error, SPEC_ERROR, SPEC_ERROR_NO_MEMORY))
    GST_ELEMENT_ERROR (self, RESOURCE, NO_SPACE_LEFT, ("%s", error->message), (NULL));
  else if (g_error_matches (error, SPEC_ERROR, SPEC_ERROR_GPU_FAILED))
    GST_ELEMENT_ERROR (self, RESOURCE, FAILED, ("%s", error->message), (NULL));
  else if (error->domain == SPEC_ERROR)
    GST_ELEMENT_ERROR (self, LIBRARY, SETTINGS, ("%s", error->message), (NULL));
  else
    SPEC_POST_ERROR (self, error);
}

static void
drop_run (GstSpectrogramClip *self)
{
  if (self->cutter)
    spec_cutter_drop_run (self->cutter);
  g_clear_pointer (&self->block, gst_memory_unref);
  self->run_frames = self->run_clips = 0;
}

/* Says why the cutter has failed. Takes the error, which is NULL if downstream is the cause. */
static GstFlowReturn
give_up_run (GstSpectrogramClip *self, GError *error)
{
  g_autoptr (GError) cause = error;
  drop_run (self);
  if (cause)
    post_error (self, cause);
  return cause ? GST_FLOW_ERROR : self->clip_flow;
}

static GstFlowReturn
end_run (GstSpectrogramClip *self)
{
  GError *error = NULL;
  if (self->cutter && !spec_cutter_end_run (self->cutter, &error))
    return give_up_run (self, error);
  drop_run (self);
  return GST_FLOW_OK;
}

static gboolean
cut_buffer (GstSpectrogramClip *self, GstBuffer *buffer, GError **error)
{
  SpecRows frames = {.times = {to_row_time (GST_BUFFER_PTS (buffer)), SPEC_UNKNOWN_TIME,
                         to_row_time (gpu_spectrogram_buffer_get_utc (buffer)), SPEC_UNKNOWN_TIME}};
  if (!gpu_spectrogram_info_count_frames (
          self->info, gst_buffer_get_size (buffer), &frames.count, error))
    return FALSE;
  if (frames.count == 0)
    return TRUE;
  gint device = -1;
  GstMapInfo map = {.data = (guint8 *) gpu_spectrogram_buffer_get_device_pointer (buffer, &device)};
  if (device < 0 && !gst_buffer_map (buffer, &map, GST_MAP_READ)) {
    g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_READ, "A buffer cannot be read.");
    return FALSE;
  }
  const gint64 audio_frames = gpu_spectrogram_buffer_get_audio_frames (buffer);
  frames.audio_frames = audio_frames < 0 ? frames.count : (gsize) audio_frames;
  frames.values = map.data;
  self->latest_frame = self->run_frames;
  self->latest_pts = GST_BUFFER_PTS (buffer);
  if (!g_uint64_checked_add (&self->latest_end, self->latest_pts, GST_BUFFER_DURATION (buffer)))
    self->latest_end = GST_CLOCK_TIME_NONE;
  if (self->run_frames == 0) {
    self->run_offset = GST_BUFFER_OFFSET_IS_VALID (buffer) ? GST_BUFFER_OFFSET (buffer) : 0;
    self->first_end = self->latest_end;
    self->first_frames = frames.count;
  }
  self->run_frames += frames.count;
  spec_meta_queue_add (&self->metas, buffer, GST_BUFFER_PTS (buffer));
  const gboolean added = spec_cutter_add (self->cutter, &frames, device, error);
  if (device < 0)
    gst_buffer_unmap (buffer, &map);
  return added;
}

static gboolean
set_caps (GstSpectrogramClip *self, GstCaps *caps)
{
  g_auto (SpecChoices) choices = {0};
  GST_OBJECT_LOCK (self);
  spec_choices_copy (&choices, &self->choices);
  GST_OBJECT_UNLOCK (self);
  SpecAllSettings settings;
  spec_choices_resolve_all (&choices, &settings);
  SpecClipFormat format = settings.clip;

  g_autoptr (GError) error = NULL;
  forget_caps (self);
  self->caps = gst_caps_ref (caps);
  self->info = gpu_spectrogram_info_new_from_caps (caps, &error);
  if (self->info) {
    const SpecShape frame = spec_shape_from_info (self->info);
    self->cutter = spec_cutter_new (&format, settings.clip_memory_limit, &frame,
        spec_info_describe_frames (self->info).period, push_clip, self, &error);
  }
  if (!self->cutter) {
    post_error (self, error);
    return FALSE;
  }
  spec_cutter_set_block_func (self->cutter, take_block);
  G_STATIC_ASSERT (GPU_SPECTROGRAM_LOG_LN == (int) SPEC_LOG_LN);
  g_autofree char *warning = spec_clip_format_dup_warning (&format, (SpecLog) self->info->log);
  if (spec_is_new_warning (&self->latest_warning, warning))
    GST_ELEMENT_WARNING (self, LIBRARY, SETTINGS, ("%s", warning), (NULL));
  spec_latency_set (GST_ELEMENT (self), &self->latency,
      gpu_spectrogram_info_get_frame_time (self->info, 0, format.frames));

  /* A whole run's length is not known yet, but caps must precede the segment and the early gap. */
  self->whole_runs = format.frames == 0;
  format.frames = MAX (format.frames, 1);
  format.step = spec_clip_step (&format);
  announce (self, &format);
  return TRUE;
}

static gboolean
handle_caps (GstSpectrogramClip *self, GstEvent *event)
{
  GstCaps *caps = NULL;
  gst_event_parse_caps (event, &caps);
  gboolean accepted = self->cutter != NULL;
  /* Refused caps come again with each event, and are reported once. */
  if (!self->caps || !gst_caps_is_equal (caps, self->caps)) {
    self->event_flow = end_run (self);
    accepted = set_caps (self, caps);
  }
  gst_event_unref (event);
  return accepted;
}

static gboolean
is_empty_gap (GstEvent *event)
{
  GstClockTime duration = 0;
  gst_event_parse_gap (event, NULL, &duration);
  return duration == 0 || !GST_CLOCK_TIME_IS_VALID (duration);
}

static void
start_afresh (GstSpectrogramClip *self)
{
  drop_run (self);
  gst_segment_init (&self->segment, GST_FORMAT_UNDEFINED);
  spec_meta_queue_empty (&self->metas);
  self->prerolled = FALSE;
  self->event_flow = GST_FLOW_OK;
}

static void
take_segment (GstSpectrogramClip *self, GstEvent *event)
{
  const GstSegment last = self->segment;
  gst_event_copy_segment (event, &self->segment);
  if (spec_segment_is_extension (&last, &self->segment))
    return;
  self->event_flow = end_run (self);
  spec_meta_queue_start_input_segment (&self->metas);
  spec_meta_queue_start_output_segment (&self->metas);
}

static gboolean
gst_spectrogram_clip_sink_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  GstSpectrogramClip *self = GST_SPECTROGRAM_CLIP (parent);
  switch (GST_EVENT_TYPE (event)) {
    case GST_EVENT_CAPS:
      return handle_caps (self, event);
    case GST_EVENT_FLUSH_STOP:
      start_afresh (self);
      break;
    case GST_EVENT_GAP:
      /* A gap of no length only serves preroll, and overdue audio may still come. In a run, neither
       * may overtake the clip. */
      if ((is_empty_gap (event) || spec_gap_is_overdue (event)) && self->run_frames > 0) {
        const SpecRowTimes *pending = spec_cutter_get_pending_times (self->cutter);
        if (pending && pending->stream != SPEC_UNKNOWN_TIME)
          gst_event_take (&event, gst_event_new_gap (pending->stream, 0));
        break;
      }
      self->event_flow = end_run (self);
      self->prerolled = TRUE;
      break;
    case GST_EVENT_SEGMENT:
      take_segment (self, event);
      break;
    case GST_EVENT_STREAM_START:
    case GST_EVENT_SEGMENT_DONE:
      self->event_flow = end_run (self);
      break;
    case GST_EVENT_EOS:
      /* No buffer follows that could carry a failure upstream. */
      if (end_run (self) == GST_FLOW_NOT_NEGOTIATED)
        GST_ELEMENT_FLOW_ERROR (self, GST_FLOW_NOT_NEGOTIATED);
      break;
    default:
      break;
  }
  return gst_pad_event_default (pad, parent, event);
}

static GstFlowReturn
gst_spectrogram_clip_chain (GstPad *pad, GstObject *parent, GstBuffer *input)
{
  GstSpectrogramClip *self = GST_SPECTROGRAM_CLIP (parent);
  g_autoptr (GstBuffer) buffer = input;
  if (!self->cutter)
    return GST_FLOW_NOT_NEGOTIATED;

  GstFlowReturn flow = self->event_flow < GST_FLOW_EOS ? self->event_flow : GST_FLOW_OK;
  self->event_flow = GST_FLOW_OK;
  if (flow == GST_FLOW_OK && GST_BUFFER_IS_DISCONT (buffer))
    flow = end_run (self);
  GError *error = NULL;
  if (flow == GST_FLOW_OK && !cut_buffer (self, buffer, &error))
    flow = give_up_run (self, error);

  /* Behind a tee, the other sinks would block the input before the first clip is full. */
  if (flow == GST_FLOW_OK && !self->prerolled) {
    const GstClockTime start = GST_BUFFER_PTS_IS_VALID (buffer) ? GST_BUFFER_PTS (buffer) : 0;
    self->prerolled = TRUE;
    gst_pad_push_event (self->srcpad, gst_event_new_gap (start, 0));
  }
  return flow;
}

static gboolean
gst_spectrogram_clip_src_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  GstSpectrogramClip *self = GST_SPECTROGRAM_CLIP (parent);
  if (GST_QUERY_TYPE (query) != GST_QUERY_LATENCY)
    return gst_pad_query_default (pad, parent, query);
  if (!gst_pad_peer_query (self->sinkpad, query))
    return FALSE;

  GST_OBJECT_LOCK (self);
  const GstClockTime own = GST_CLOCK_TIME_IS_VALID (self->latency) ? self->latency : 0;
  GST_OBJECT_UNLOCK (self);
  spec_latency_add_to_query (query, own);
  return TRUE;
}

static gboolean
check_properties (GstSpectrogramClip *self)
{
  g_autoptr (GError) error = NULL;
  SpecAllSettings settings;
  GST_OBJECT_LOCK (self);
  spec_choices_resolve_all (&self->choices, &settings);
  spec_clip_format_check (&settings.clip, NULL, &error);
  GST_OBJECT_UNLOCK (self);
  if (error)
    post_error (self, error);
  return error == NULL;
}

static GstStateChangeReturn
gst_spectrogram_clip_change_state (GstElement *element, GstStateChange transition)
{
  GstSpectrogramClip *self = GST_SPECTROGRAM_CLIP (element);
  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED && !check_properties (self))
    return GST_STATE_CHANGE_FAILURE;
  const GstStateChangeReturn result =
      GST_ELEMENT_CLASS (gst_spectrogram_clip_parent_class)->change_state (element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY) {
    forget_caps (self);
    start_afresh (self);
  }
  return result;
}

static void
gst_spectrogram_clip_set_property (
    GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GST_OBJECT_LOCK (object);
  spec_properties_set_choice (&GST_SPECTROGRAM_CLIP (object)->choices, id, value);
  GST_OBJECT_UNLOCK (object);
}

static void
gst_spectrogram_clip_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GST_OBJECT_LOCK (object);
  spec_properties_get_choice (&GST_SPECTROGRAM_CLIP (object)->choices, id, value);
  GST_OBJECT_UNLOCK (object);
}

static void
gst_spectrogram_clip_finalize (GObject *object)
{
  spec_choices_clear (&GST_SPECTROGRAM_CLIP (object)->choices);
  spec_meta_queue_clear (&GST_SPECTROGRAM_CLIP (object)->metas);
  G_OBJECT_CLASS (gst_spectrogram_clip_parent_class)->finalize (object);
}

static void
gst_spectrogram_clip_class_init (GstSpectrogramClipClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  GST_DEBUG_CATEGORY_INIT (spectrogram_clip_debug, "spectrogramclip", 0, "Clips of spectra");

  object_class->set_property = gst_spectrogram_clip_set_property;
  object_class->get_property = gst_spectrogram_clip_get_property;
  object_class->finalize = gst_spectrogram_clip_finalize;
  spec_properties_install_group (object_class, SPEC_GROUP_CLIP);

  element_class->change_state = gst_spectrogram_clip_change_state;
  gst_element_class_add_static_pad_template (element_class, &sink_template);
  gst_element_class_add_static_pad_template (element_class, &src_template);
  gst_element_class_set_static_metadata (element_class, "Spectrogram clips",
      "Filter/Converter/Audio", "Cuts spectra into the fixed, normalised clips that models take",
      "The gpuspectrogram authors");
}

static void
gst_spectrogram_clip_init (GstSpectrogramClip *self)
{
  self->sinkpad = gst_pad_new_from_static_template (&sink_template, "sink");
  gst_pad_set_chain_function (self->sinkpad, gst_spectrogram_clip_chain);
  gst_pad_set_event_function (self->sinkpad, gst_spectrogram_clip_sink_event);
  GST_PAD_SET_ACCEPT_TEMPLATE (self->sinkpad);
  gst_element_add_pad (GST_ELEMENT (self), self->sinkpad);

  self->srcpad = gst_pad_new_from_static_template (&src_template, "src");
  gst_pad_set_query_function (self->srcpad, gst_spectrogram_clip_src_query);
  gst_pad_use_fixed_caps (self->srcpad);
  gst_element_add_pad (GST_ELEMENT (self), self->srcpad);
}
