/**
 * SECTION:element-gpuistft
 *
 * Turns the complex spectra of gpuspectrogram back into audio, on the GPU or the CPU. It learns the
 * analysis from the caps, and computes each buffer on the thread that brings it.
 *
 * A run ends where upstream's does, and where frames were lost on the way. Its exact length comes
 * in a custom event, and in a meta on its last buffers. Without both, it gets the fewest samples
 * that give its frames, which include the zeros of pad-to-multiple.
 *
 * The latency is the work's, and the wait for later frames: the padding before a run or a hop,
 * whichever is longer, and all of pad-to-multiple. backend=auto takes the GPU if the spectra or the
 * audio lie there, or if that should be quicker despite the copies.
 *
 * |[
 * gst-launch-1.0 recordingsrc location=in.flac ! gpuspectrogram output=complex padding=reflect \
 *     ! gpuistft ! wavenc ! filesink location=again.wav
 * ]|
 */
#include <gst/audio/audio.h>

#include "gst/elements/elements.h"
#include "gst/elements/inverse/batches.h"
#include "gst/elements/inverse/caps.h"
#include "gst/elements/meta-queue.h"
#include "gst/elements/refusal.h"
#include "gst/elements/spectrogram/gstgpuspectrogram.h"
#include "gst/elements/spectrogram/timeline.h"
#include "gst/elements/upstream.h"
#include "gst/lib/internal.h"

/* The input counts as this long if upstream does not know. */
#define GUESSED_DURATION (60 * GST_SECOND)

GST_DEBUG_CATEGORY_STATIC (istft_debug);
#define GST_CAT_DEFAULT istft_debug

/* Any spectra are let in, so that an error can name the setting that has no inverse. */
static GstStaticPadTemplate sink_template = GST_STATIC_PAD_TEMPLATE (
    "sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS (GPU_SPECTROGRAM_MEDIA_TYPE));

static GstStaticPadTemplate src_template =
    GST_STATIC_PAD_TEMPLATE ("src", GST_PAD_SRC, GST_PAD_ALWAYS,
        GST_STATIC_CAPS ("audio/x-raw, layout = (string) interleaved, rate = (int) [ 1, MAX ], "
                         "channels = (int) [ 1, 256 ], format = (string) " GST_AUDIO_NE (F32)));

G_DECLARE_FINAL_TYPE (GstGpuIstft, gst_gpu_istft, GST, GPU_ISTFT, GstElement)

struct _GstGpuIstft {
  GstElement parent;
  GstPad *sinkpad;
  GstPad *srcpad;

  /* Under the object lock. */
  SpecChoices choices;
  SpecOptions options; /* that they give */
  SpecReport report;
  GstClockTime latency;

  /* Under the sink pad's stream lock. These three are NULL without caps that have an inverse. */
  GstCaps *caps;
  GpuSpectrogramInfo *info;
  SpecPlan *plan;
  SpecInverseBatches *batches; /* opens at the first buffer, which tells where the spectra lie */

  SpecTimeline timeline; /* its samples are the run's frames times the hop */
  gint64 run_length;     /* as upstream has told it, or -1 */
  GstClockTime utc;      /* of the run position `utc_position`, or GST_CLOCK_TIME_NONE */
  gint64 utc_position;
  guint64 next_frame;  /* the OFFSET that would follow the last input buffer */
  guint64 next_sample; /* the OFFSET of the next output buffer */
  gboolean has_sent;   /* a buffer or a GAP, since the last flush */
  GstFlowReturn flow;  /* an error of ours, or what upstream has not been told yet */
  SpecMetaQueue metas;
};

G_DEFINE_TYPE (GstGpuIstft, gst_gpu_istft, GST_TYPE_ELEMENT)
GST_ELEMENT_REGISTER_DEFINE (gpuistft, "gpuistft", GST_RANK_NONE, gst_gpu_istft_get_type ());

static SpecOptions
get_options (GstGpuIstft *self)
{
  GST_OBJECT_LOCK (self);
  const SpecOptions options = self->options;
  GST_OBJECT_UNLOCK (self);
  return options;
}

/* Runs */

static gboolean
is_in_run (const GstGpuIstft *self)
{
  return self->timeline.run_samples > 0;
}

static SpecInverseProgress
get_progress (const GstGpuIstft *self)
{
  return spec_inverse_stream_get_progress (spec_inverse_batches_get_stream (self->batches));
}

static GstClockTime
get_time (const GstGpuIstft *self, gint64 position)
{
  return spec_timeline_get_time (&self->timeline, position, self->timeline.rate);
}

static void
forget_run (GstGpuIstft *self)
{
  if (self->batches)
    spec_inverse_stream_reset (spec_inverse_batches_get_stream (self->batches));
  self->timeline.run_samples = 0;
  self->run_length = -1;
  self->utc = GST_CLOCK_TIME_NONE;
}

/* Takes the error. The flow stops until the next flush. */
static void
fail (GstGpuIstft *self, GError *error)
{
  g_autoptr (GError) cause = error;
  g_clear_pointer (&self->batches, spec_inverse_batches_free);
  forget_run (self);
  gst_pad_push_event (self->srcpad, spec_incomplete_event_new (cause->message));
  spec_report_error (&self->report, cause);
  self->flow = GST_FLOW_ERROR;
}

/* Takes the buffer, whose `count` samples start at a run position. */
static void
push_audio (GstGpuIstft *self, GstBuffer *audio, gint64 position, gint64 count)
{
  static const SpecRemedy remedies[] = {
      {"rate", "Put audioresample behind gpuistft."}, {NULL, "Put audioconvert behind gpuistft."}};
  const GstClockTime start = get_time (self, position), end = get_time (self, position + count);
  GST_BUFFER_PTS (audio) = start;
  GST_BUFFER_DURATION (audio) = end - start;
  GST_BUFFER_OFFSET (audio) = self->next_sample;
  GST_BUFFER_OFFSET_END (audio) = self->next_sample += count;
  if (position == 0)
    GST_BUFFER_FLAG_SET (audio, GST_BUFFER_FLAG_DISCONT);
  const GstClockTime utc = spec_time_add (self->utc, start);
  const GstClockTime dated = get_time (self, self->utc_position);
  if (GST_CLOCK_TIME_IS_VALID (self->utc) && utc >= dated)
    spec_buffer_add_utc (audio, utc - dated);
  spec_meta_queue_attach (&self->metas, audio, end);

  GST_LOG_OBJECT (self, "pushing %" GST_PTR_FORMAT, audio);
  self->has_sent = TRUE;
  self->flow = gst_pad_push (self->srcpad, audio);
  if (self->flow == GST_FLOW_NOT_NEGOTIATED)
    spec_explain_refusal (self->srcpad, remedies);
}

/* If frames were dropped on the way, the run is shorter than upstream has told by their hops. */
static gint64
find_length (const GstGpuIstft *self, gint64 frames)
{
  if (self->run_length < 0)
    return -1;
  const gint64 dropped = spec_plan_count_frames (self->plan, self->run_length) - frames;
  return MAX (self->run_length - dropped * self->plan->settings.hop_size, 0);
}

/* Adds `frames` frames of the buffer from number `first` on, and pushes their audio. */
static void
invert (GstGpuIstft *self, GstBuffer *spectra, gsize first, gsize frames, gboolean ends)
{
  const SpecInverseProgress done = get_progress (self);
  const SpecInverseChunk chunk = {.frames = (gint64) frames,
      .ends = ends,
      .length = ends ? find_length (self, done.frames + (gint64) frames) : -1};
  GError *error = NULL;
  GstBuffer *audio = spec_inverse_batches_run (self->batches, spectra, first, chunk, &error);
  if (!audio) {
    fail (self, error);
    return;
  }
  GST_OBJECT_LOCK (self);
  self->report.frames += frames;
  GST_OBJECT_UNLOCK (self);
  const gint64 count =
      (gint64) (gst_buffer_get_size (audio) / sizeof (float) / self->info->channels);
  if (count > 0)
    push_audio (self, audio, done.samples, count);
  else
    gst_buffer_unref (audio);
  if (ends) {
    self->timeline.next_time = get_time (self, done.samples + count);
    forget_run (self);
  }
}

/* `cause` is for the debug log. Does nothing between runs. */
static void
end_run (GstGpuIstft *self, const char *cause)
{
  if (is_in_run (self)) {
    GST_DEBUG_OBJECT (
        self, "the run ends, with%s its length: %s", self->run_length < 0 ? "out" : "", cause);
    invert (self, NULL, 0, 0, TRUE);
  }
  self->run_length = -1;
}

/* Buffers */

static gboolean
open_batches (GstGpuIstft *self, GstBuffer *first, const SpecOptions *options, GError **error)
{
  SpecWorkload workload = {.takes_timeout = TRUE};
  spec_ask_upstream (self->sinkpad, &workload);
  /* Live buffers are short, and each makes a trip to a GPU of its own. */
  if (workload.live)
    workload.duration = spec_default_options.max_latency;
  else if (workload.duration == 0)
    workload.duration = GUESSED_DURATION;
  gint device = -1;
  gpu_spectrogram_buffer_get_device_pointer (first, &device);
  self->batches = spec_inverse_batches_new (self->plan, self->info->channels, options, &workload,
      device == options->device, &self->report, error);
  return self->batches != NULL;
}

/* Ends the run unless the buffer goes on with it, and then places the buffer in time. Where the
 * offsets count frames, they tell lost frames from upstream's steps to follow a clock. */
static void
follow_buffer (GstGpuIstft *self, GstBuffer *buffer, gsize frames, GstClockTime threshold)
{
  const SpecExcerpt excerpt = {
      .time = GST_BUFFER_PTS (buffer), .count = (gint64) frames * self->plan->settings.hop_size};
  const gboolean counts_frames = GST_BUFFER_OFFSET_IS_VALID (buffer) &&
      GST_BUFFER_OFFSET_END (buffer) - GST_BUFFER_OFFSET (buffer) == frames;
  const gboolean trusts_offset = counts_frames && self->next_frame != GST_BUFFER_OFFSET_NONE;
  const SpecTiming timing =
      spec_timeline_judge (&self->timeline, &excerpt, trusts_offset ? 0 : threshold);
  if (GST_BUFFER_IS_DISCONT (buffer) ||
      (trusts_offset ? GST_BUFFER_OFFSET (buffer) != self->next_frame
                     : timing == SPEC_TIMING_JUMPED))
    end_run (self, "a discontinuity");
  self->next_frame = counts_frames ? GST_BUFFER_OFFSET_END (buffer) : GST_BUFFER_OFFSET_NONE;

  const gint64 position = self->timeline.run_samples;
  spec_timeline_add (&self->timeline, &excerpt, timing != SPEC_TIMING_STEADY);
  const GstClockTime utc = gpu_spectrogram_buffer_get_utc (buffer);
  if (GST_CLOCK_TIME_IS_VALID (utc)) {
    self->utc = utc;
    self->utc_position = position;
  }
  self->run_length = MAX (self->run_length, spec_buffer_get_run_length (buffer));
  spec_meta_queue_add (&self->metas, buffer, get_time (self, position));
}

/* The other branches of a tee may wait for our sinks to preroll, and hold the next frames back. */
static void
announce_late_audio (GstGpuIstft *self)
{
  const gint64 delay = spec_plan_count_inverse_delay (self->plan);
  if (self->has_sent || !is_in_run (self) ||
      spec_timeline_get_duration (&self->timeline, delay) <= (gint64) SPEC_LATE_FIRST_OUTPUT)
    return;
  GST_DEBUG_OBJECT (self, "the first audio is far off, so a GAP goes ahead");
  self->has_sent = TRUE;
  gst_pad_push_event (self->srcpad, gst_event_new_gap (get_time (self, 0), 0));
}

static gboolean
lets_frames_in (GstFlowReturn flow)
{
  return flow >= GST_FLOW_OK || flow == GST_FLOW_NOT_LINKED;
}

static gboolean
take_buffer (GstGpuIstft *self, GstBuffer *buffer, GError **error)
{
  if (!self->plan) {
    g_set_error (error, GST_CORE_ERROR, GST_CORE_ERROR_NEGOTIATION,
        "Spectra arrived without caps that have an inverse. Give the source the caps of "
        "gpuspectrogram output=complex.");
    return FALSE;
  }
  gsize frames = 0;
  const SpecOptions options = get_options (self);
  if (!gpu_spectrogram_info_count_frames (
          self->info, gst_buffer_get_size (buffer), &frames, error) ||
      (frames > 0 && !self->batches && !open_batches (self, buffer, &options, error)))
    return FALSE;
  if (frames == 0)
    return TRUE;

  follow_buffer (self, buffer, frames, options.alignment_threshold);
  for (gsize first = 0, count; first < frames; first += count) {
    if (!lets_frames_in (self->flow)) {
      forget_run (self);
      return TRUE;
    }
    count = MIN (frames - first, spec_inverse_batches_get_size (self->batches));
    const gboolean ends = first + count == frames && self->run_length >= 0 &&
        get_progress (self).frames + (gint64) count ==
            spec_plan_count_frames (self->plan, self->run_length);
    invert (self, buffer, first, count, ends);
  }
  announce_late_audio (self);
  return TRUE;
}

static GstFlowReturn
chain (GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
  GstGpuIstft *self = GST_GPU_ISTFT (parent);
  g_autoptr (GstBuffer) spectra = buffer;
  GST_LOG_OBJECT (self, "received %" GST_PTR_FORMAT, spectra);
  if (self->flow == GST_FLOW_ERROR)
    return GST_FLOW_ERROR;
  GError *error = NULL;
  self->flow = GST_FLOW_OK;
  if (!take_buffer (self, spectra, &error))
    fail (self, error);
  const GstFlowReturn flow = self->flow;
  if (flow != GST_FLOW_ERROR)
    self->flow = GST_FLOW_OK;
  return flow;
}

/* Events */

static void
forget_caps (GstGpuIstft *self)
{
  g_clear_pointer (&self->batches, spec_inverse_batches_free);
  g_clear_pointer (&self->plan, spec_plan_unref);
  g_clear_pointer (&self->info, gpu_spectrogram_info_free);
  gst_clear_caps (&self->caps);
}

static void
flush (GstGpuIstft *self)
{
  forget_run (self);
  spec_timeline_reset (&self->timeline);
  spec_meta_queue_empty (&self->metas);
  self->next_frame = GST_BUFFER_OFFSET_NONE;
  self->next_sample = 0;
  self->has_sent = FALSE;
  self->flow = GST_FLOW_OK;
  GST_OBJECT_LOCK (self);
  self->report.posted_error = FALSE;
  GST_OBJECT_UNLOCK (self);
}

static void
take_caps (GstGpuIstft *self, GstCaps *caps)
{
  if (self->caps && gst_caps_is_equal (caps, self->caps))
    return;
  end_run (self, "new caps");
  forget_caps (self);
  GError *error = NULL;
  if (!(self->info = gpu_spectrogram_info_new_from_caps (caps, &error)) ||
      !(self->plan = spec_inverse_read_caps (caps, self->info, &error))) {
    forget_caps (self);
    fail (self, error);
    return;
  }
  self->caps = gst_caps_ref (caps);
  self->timeline.rate = self->info->rate;
  spec_latency_set (GST_ELEMENT (self), &self->latency,
      gst_util_uint64_scale_ceil (
          spec_plan_count_inverse_delay (self->plan), GST_SECOND, self->info->rate));
  g_autoptr (GstCaps) audio = spec_inverse_describe_audio (caps, self->info);
  gst_pad_push_event (self->srcpad, gst_event_new_caps (audio));
}

static gboolean
take_segment (GstGpuIstft *self, GstEvent *event)
{
  const GstSegment *segment;
  gst_event_parse_segment (event, &segment);
  /* That only makes room for the frames of the padding, which give no audio. */
  if (spec_segment_is_extension (&self->timeline.segment, segment) && is_in_run (self))
    return TRUE;
  end_run (self, "a new segment");
  if (segment->rate < 0) {
    fail (self,
        g_error_new (GST_STREAM_ERROR, GST_STREAM_ERROR_NOT_IMPLEMENTED,
            "The input plays backwards (rate %g). Only spectra that play forwards have an inverse.",
            segment->rate));
    return TRUE;
  }
  spec_timeline_set_segment (&self->timeline, segment, 0);
  spec_meta_queue_start_input_segment (&self->metas);
  spec_meta_queue_start_output_segment (&self->metas);
  GstEvent *in_time = gst_event_new_segment (&self->timeline.segment);
  gst_event_set_seqnum (in_time, gst_event_get_seqnum (event));
  return gst_pad_push_event (self->srcpad, in_time);
}

/* An empty GAP only lets sinks preroll, and overdue audio may still come. Such a GAP ends no run,
 * and moves back by the audio that is still to come. */
static gboolean
take_gap (GstGpuIstft *self, GstEvent *event)
{
  GstClockTime start, duration;
  gst_event_parse_gap (event, &start, &duration);
  if (duration != 0 && !spec_gap_is_overdue (event))
    end_run (self, "a gap");
  self->has_sent = TRUE;
  if (!is_in_run (self)) {
    if (!spec_gap_is_overdue (event))
      self->timeline.next_time =
          spec_time_add (start, GST_CLOCK_TIME_IS_VALID (duration) ? duration : 0);
    return gst_pad_push_event (self->srcpad, gst_event_ref (event));
  }
  const GstClockTime pending = get_time (self, get_progress (self).samples);
  const GstClockTime passed = start - MIN (start, self->timeline.next_time);
  return gst_pad_push_event (self->srcpad,
      duration == 0 ? gst_event_new_gap (pending, 0)
                    : spec_overdue_event_new (spec_time_add (pending, passed), duration));
}

static gboolean
sink_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  GstGpuIstft *self = GST_GPU_ISTFT (parent);
  g_autoptr (GstEvent) owned = event;
  GST_DEBUG_OBJECT (pad, "received %" GST_PTR_FORMAT, event);
  GstCaps *caps;
  const gint64 run_length = spec_run_end_event_get_length (event);
  if (run_length >= 0) {
    self->run_length = run_length;
    end_run (self, "upstream's has ended");
    return TRUE;
  }
  switch (GST_EVENT_TYPE (event)) {
    case GST_EVENT_CAPS:
      gst_event_parse_caps (event, &caps);
      take_caps (self, caps);
      return TRUE;
    case GST_EVENT_SEGMENT:
      return take_segment (self, event);
    case GST_EVENT_GAP:
      return take_gap (self, event);
    case GST_EVENT_FLUSH_STOP:
      flush (self);
      break;
    case GST_EVENT_EOS:
    case GST_EVENT_SEGMENT_DONE:
      end_run (self, GST_EVENT_TYPE_NAME (event));
      /* After the last buffer, nobody else can report that its audio did not arrive. */
      if (self->flow == GST_FLOW_NOT_LINKED || self->flow == GST_FLOW_NOT_NEGOTIATED)
        GST_ELEMENT_FLOW_ERROR (self, self->flow);
      break;
    default:
      break;
  }
  return gst_pad_push_event (self->srcpad, g_steal_pointer (&owned));
}

/* Any memory will do, and what downstream wants is about audio. */
static gboolean
sink_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  return GST_QUERY_TYPE (query) == GST_QUERY_ALLOCATION ||
      gst_pad_query_default (pad, parent, query);
}

static gboolean
src_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  return spec_pass_event_upstream (GST_GPU_ISTFT (parent)->sinkpad, event);
}

static gboolean
src_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  GstGpuIstft *self = GST_GPU_ISTFT (parent);
  if (!spec_pass_query_upstream (pad, query))
    return FALSE;
  GST_OBJECT_LOCK (self);
  const GstClockTime latency = self->latency;
  GST_OBJECT_UNLOCK (self);
  if (GST_QUERY_TYPE (query) == GST_QUERY_LATENCY)
    spec_latency_add_to_query (query, latency + SPEC_WORK_LATENCY);
  return TRUE;
}

/* The element */

/* A forced GPU that is missing fails the change of state, as it does for gpuspectrogram. */
static gboolean
check_gpu (GstGpuIstft *self)
{
  const SpecOptions options = get_options (self);
  g_autoptr (GError) error = NULL;
  if (options.backend != SPEC_CHOOSE_AUTO && options.backend != SPEC_CHOOSE_CPU &&
      !spec_gpu_start (options.device, &error))
    spec_report_error (&self->report, error);
  return error == NULL;
}

static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  GstGpuIstft *self = GST_GPU_ISTFT (element);
  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED) {
    spec_report_reset (&self->report);
    flush (self);
    if (!check_gpu (self))
      return GST_STATE_CHANGE_FAILURE;
  }
  const GstStateChangeReturn result =
      GST_ELEMENT_CLASS (gst_gpu_istft_parent_class)->change_state (element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY) {
    forget_caps (self);
    flush (self);
  }
  return result;
}

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstGpuIstft *self = GST_GPU_ISTFT (object);
  SpecAllSettings settings;
  GST_OBJECT_LOCK (self);
  spec_properties_set_choice (&self->choices, id, value);
  spec_choices_resolve_all (&self->choices, &settings);
  self->options = settings.options;
  GST_OBJECT_UNLOCK (self);
}

static void
get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  const GstGpuIstft *self = GST_GPU_ISTFT (object);
  spec_report_get_property (&self->report, &self->choices, id, value);
}

static void
finalize (GObject *object)
{
  GstGpuIstft *self = GST_GPU_ISTFT (object);
  forget_caps (self);
  spec_report_reset (&self->report);
  spec_choices_clear (&self->choices);
  spec_meta_queue_clear (&self->metas);
  G_OBJECT_CLASS (gst_gpu_istft_parent_class)->finalize (object);
}

static void
gst_gpu_istft_class_init (GstGpuIstftClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  GST_DEBUG_CATEGORY_INIT (istft_debug, "gpuistft", 0, "Audio from spectra");
  /* That class sets up the memory on a GPU, and the debug category of what the two share. */
  g_type_class_unref (g_type_class_ref (GST_TYPE_GPU_SPECTROGRAM));

  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = finalize;
  spec_report_install_properties (object_class);

  element_class->change_state = GST_DEBUG_FUNCPTR (change_state);
  gst_element_class_add_static_pad_template (element_class, &sink_template);
  gst_element_class_add_static_pad_template (element_class, &src_template);
  gst_element_class_set_static_metadata (element_class, "GPU inverse STFT",
      "Filter/Converter/Audio", "Turns complex spectra back into audio, on the GPU or the CPU",
      "The gpuspectrogram project");
}

static void
gst_gpu_istft_init (GstGpuIstft *self)
{
  self->options = spec_default_options;
  self->report.element = GST_ELEMENT (self);

  self->sinkpad = gst_pad_new_from_static_template (&sink_template, "sink");
  gst_pad_set_chain_function (self->sinkpad, chain);
  gst_pad_set_event_function (self->sinkpad, sink_event);
  gst_pad_set_query_function (self->sinkpad, sink_query);
  GST_PAD_SET_ACCEPT_TEMPLATE (self->sinkpad);
  gst_element_add_pad (GST_ELEMENT (self), self->sinkpad);

  self->srcpad = gst_pad_new_from_static_template (&src_template, "src");
  gst_pad_set_event_function (self->srcpad, src_event);
  gst_pad_set_query_function (self->srcpad, src_query);
  gst_pad_use_fixed_caps (self->srcpad);
  gst_element_add_pad (GST_ELEMENT (self), self->srcpad);
}
