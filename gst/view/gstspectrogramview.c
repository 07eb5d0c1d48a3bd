/**
 * SECTION:element-spectrogramview
 *
 * Draws the spectra of gpuspectrogram, with axes and a colour bar in dB: as a waterfall that
 * scrolls in time with the audio, as one picture of the whole stream, or as level against
 * frequency.
 *
 * |[
 * gst-launch-1.0 autoaudiosrc ! gpuspectrogram ! spectrogramview ! videoconvert ! autovideosink
 * gst-launch-1.0 filesrc location=x.flac ! decodebin ! gpuspectrogram ! \
 *     spectrogramview mode=overview ! videoconvert ! pngenc ! filesink location=x.png
 * ]|
 */
#include "gst/view/private.h"

#include "gst/lib/internal.h"

GST_DEBUG_CATEGORY (spec_view_debug);

/* Any spectrogram links, so that one that cannot be drawn gets a message that says why. */
static GstStaticPadTemplate sink_template = GST_STATIC_PAD_TEMPLATE (
    "sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS (GPU_SPECTROGRAM_MEDIA_TYPE));
static GstStaticPadTemplate src_template = GST_STATIC_PAD_TEMPLATE (
    "src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS (SPEC_VIDEO_CAPS "; " SPEC_DOCUMENT_CAPS));

G_DEFINE_TYPE (GstSpectrogramView, gst_spectrogram_view, GST_TYPE_ELEMENT)

static void
start_segment (GstSpectrogramView *self, const GstSegment *segment, gboolean flush)
{
  self->segment = *segment;
  self->segment_time =
      segment->time <= SPEC_VIEW_MAX_TIME ? (gdouble) segment->time / GST_SECOND : 0;
  self->next_pts = GST_CLOCK_TIME_NONE;
  self->motion = (SpecMotion){0};
  spec_video_expect_preroll (&self->video);
  self->funcs->restart (self, flush);
  /* An overview's time axis outlasts its segments, and so do its dates. */
  if (!self->picture.history)
    self->utc_origin = SPEC_VIEW_NO_UTC;
}

static void
flush (GstSpectrogramView *self)
{
  GST_DEBUG_OBJECT (self, "starting with an empty picture");
  GstSegment segment;
  gst_segment_init (&segment, GST_FORMAT_TIME);
  start_segment (self, &segment, TRUE);
  spec_video_restart (&self->video);
}

/* An event handler cannot return a flow error to upstream, so this posts it. A failed negotiation
 * has posted its own error. */
static void
report_flow (GstSpectrogramView *self, GstFlowReturn flow)
{
  if (flow == GST_FLOW_NOT_LINKED || (flow == GST_FLOW_NOT_NEGOTIATED && self->video.negotiated))
    GST_ELEMENT_FLOW_ERROR (self, flow);
}

static void
drain (GstSpectrogramView *self, gboolean eos)
{
  GST_DEBUG_OBJECT (self, "draining at the end of the %s", eos ? "stream" : "segment");
  if (self->info) {
    const GstFlowReturn flow = spec_view_refresh (self);
    report_flow (self, flow == GST_FLOW_OK ? self->funcs->drain (self, eos) : flow);
  } else if (eos && !self->refused_caps) {
    GST_ELEMENT_WARNING (
        self, STREAM, FAILED, ("There is no picture: the stream ended with no audio."), (NULL));
  }
}

static gboolean
take_segment (GstSpectrogramView *self, GstEvent *event)
{
  const GstSegment *segment = NULL;
  gst_event_parse_segment (event, &segment);
  if (segment->format != GST_FORMAT_TIME || segment->rate < 0 ||
      segment->start > SPEC_VIEW_MAX_TIME) {
    GST_ELEMENT_ERROR (self, STREAM, FORMAT,
        ("Spectra can only be drawn forwards, from a segment in time (format=time on appsrc)."),
        ("%" GST_SEGMENT_FORMAT, segment));
    return FALSE;
  }
  if (gst_segment_is_equal (segment, &self->segment)) {
    GST_DEBUG_OBJECT (self, "the segment is unchanged, so the picture goes on");
  } else {
    if (GST_CLOCK_TIME_IS_VALID (self->next_pts))
      drain (self, FALSE);
    start_segment (self, segment, FALSE);
  }
  return TRUE;
}

static GstFlowReturn
gst_spectrogram_view_chain (GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
  GstSpectrogramView *self = GST_SPECTROGRAM_VIEW (parent);
  const GstFlowReturn flow =
      self->info ? spec_view_take_buffer (self, buffer) : GST_FLOW_NOT_NEGOTIATED;
  gst_buffer_unref (buffer);
  return flow;
}

static gboolean
consume (GstEvent *event, gboolean result)
{
  gst_event_unref (event);
  return result;
}

static gboolean
gst_spectrogram_view_sink_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  GstSpectrogramView *self = GST_SPECTROGRAM_VIEW (parent);
  GstCaps *caps = NULL;
  GST_DEBUG_OBJECT (pad, "received %" GST_PTR_FORMAT, event);
  switch (GST_EVENT_TYPE (event)) {
    case GST_EVENT_CAPS:
      gst_event_parse_caps (event, &caps);
      return consume (event, spec_view_set_caps (self, caps));
    case GST_EVENT_SEGMENT:
      if (!take_segment (self, event))
        return consume (event, FALSE);
      break;
    case GST_EVENT_GAP:
      if (self->info)
        return consume (event, spec_view_take_gap (self, event) == GST_FLOW_OK);
      break;
    case GST_EVENT_SEGMENT_DONE:
    case GST_EVENT_EOS:
      drain (self, GST_EVENT_TYPE (event) == GST_EVENT_EOS);
      break;
    case GST_EVENT_FLUSH_STOP:
      flush (self);
      break;
    default:
      break;
  }
  return gst_pad_event_default (pad, parent, event);
}

static gboolean
gst_spectrogram_view_src_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  GST_LOG_OBJECT (pad, "received %" GST_PTR_FORMAT, event);
  /* QOS and RECONFIGURE concern the video only. They stop here, so that upstream neither drops
   * audio nor renegotiates it. */
  if (GST_EVENT_TYPE (event) == GST_EVENT_QOS)
    spec_video_note_qos (&GST_SPECTROGRAM_VIEW (parent)->video, event);
  else if (GST_EVENT_TYPE (event) != GST_EVENT_RECONFIGURE)
    return gst_pad_event_default (pad, parent, event);
  return consume (event, TRUE);
}

static gboolean
gst_spectrogram_view_src_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  GstSpectrogramView *self = GST_SPECTROGRAM_VIEW (parent);
  if (GST_QUERY_TYPE (query) != GST_QUERY_LATENCY)
    return gst_pad_query_default (pad, parent, query);
  if (!gst_pad_peer_query (self->sinkpad, query))
    return FALSE;

  GST_OBJECT_LOCK (self);
  const GstClockTime own = self->latency;
  GST_OBJECT_UNLOCK (self);
  spec_latency_add_to_query (query, own);
  return TRUE;
}

static void
start (GstSpectrogramView *self)
{
  static const SpecModeFuncs *const funcs[] = {
      [SPEC_VIEW_WATERFALL] = &spec_waterfall_funcs,
      [SPEC_VIEW_OVERVIEW] = &spec_overview_funcs,
      [SPEC_VIEW_SPECTRUM] = &spec_spectrum_funcs,
  };
  GST_OBJECT_LOCK (self);
  self->funcs = funcs[self->mode];
  self->geometry = (SpecGeometry){0};
  self->latency = 0;
  GST_OBJECT_UNLOCK (self);
  flush (self);
}

static void
stop (GstSpectrogramView *self)
{
  flush (self);
  spec_picture_clear (&self->picture);
  spec_video_clear (&self->video);
  gst_clear_caps (&self->refused_caps);
  g_clear_pointer (&self->info, gpu_spectrogram_info_free);
}

static GstStateChangeReturn
gst_spectrogram_view_change_state (GstElement *element, GstStateChange transition)
{
  GstSpectrogramView *self = GST_SPECTROGRAM_VIEW (element);
  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED)
    start (self);
  else if (transition == GST_STATE_CHANGE_PLAYING_TO_PAUSED)
    spec_video_expect_preroll (&self->video);
  const GstStateChangeReturn result =
      GST_ELEMENT_CLASS (gst_spectrogram_view_parent_class)->change_state (element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY)
    stop (self);
  return result;
}

static void
gst_spectrogram_view_class_init (GstSpectrogramViewClass *klass)
{
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  spec_view_install_properties (G_OBJECT_CLASS (klass));
  element_class->change_state = gst_spectrogram_view_change_state;
  gst_element_class_add_static_pad_template (element_class, &sink_template);
  gst_element_class_add_static_pad_template (element_class, &src_template);
  /* Not "Visualization": playbin would plug it straight behind raw audio. */
  gst_element_class_set_static_metadata (element_class, "Spectrogram view", "Converter/Video",
      "Draws spectra as a scrolling waterfall, as one picture of the whole stream, or as a "
      "spectrum",
      "The gpuspectrogram authors");
}

static void
gst_spectrogram_view_init (GstSpectrogramView *self)
{
  self->sinkpad = gst_pad_new_from_static_template (&sink_template, "sink");
  gst_pad_set_chain_function (self->sinkpad, gst_spectrogram_view_chain);
  gst_pad_set_event_function (self->sinkpad, gst_spectrogram_view_sink_event);
  gst_element_add_pad (GST_ELEMENT (self), self->sinkpad);

  self->video.element = GST_ELEMENT (self);
  self->video.pad = gst_pad_new_from_static_template (&src_template, "src");
  gst_pad_set_event_function (self->video.pad, gst_spectrogram_view_src_event);
  gst_pad_set_query_function (self->video.pad, gst_spectrogram_view_src_query);
  gst_element_add_pad (GST_ELEMENT (self), self->video.pad);
  spec_view_init_properties (self);
}

gboolean
spec_view_register (GstPlugin *plugin)
{
  GST_DEBUG_CATEGORY_INIT (spec_view_debug, "spectrogramview", 0, "Pictures of spectrograms");
  return gst_element_register (plugin, "spectrogramview", GST_RANK_NONE, GST_TYPE_SPECTROGRAM_VIEW);
}
