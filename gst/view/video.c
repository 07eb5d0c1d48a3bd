#include "gst/view/video.h"

#include <gst/base/gstbasesink.h>

GST_DEBUG_CATEGORY_EXTERN (spec_view_debug);
#define GST_CAT_DEFAULT spec_view_debug

#define DEFAULT_WIDTH 1280
#define DEFAULT_FPS 30
#define MAX_CATCH_UP (200 * GST_MSECOND)
/* A still picture grows by this much for each channel, from 16:9 up to a limit. */
#define STILL_PANEL_HEIGHT 160
#define STILL_MAX_HEIGHT 1440

static void
forget_caps (SpecVideo *video)
{
  video->negotiated = FALSE;
  if (video->pool)
    gst_buffer_pool_set_active (video->pool, FALSE);
  gst_clear_object (&video->pool);
}

void
spec_video_clear (SpecVideo *video)
{
  forget_caps (video);
  g_clear_object (&video->fonts);
}

void
spec_video_restart (SpecVideo *video)
{
  video->discont = TRUE;
  video->processed = video->dropped = 0;
  GST_OBJECT_LOCK (video->element);
  video->earliest = 0;
  video->proportion = 1;
  GST_OBJECT_UNLOCK (video->element);
}

static GstCaps *
find_common_caps (SpecVideo *video, guint channels, SpecPace pace)
{
  g_autoptr (GstCaps) ours = gst_caps_from_string (
      pace == SPEC_PACE_MOVING ? SPEC_VIDEO_CAPS : SPEC_VIDEO_CAPS "; " SPEC_DOCUMENT_CAPS);
  gst_caps_set_simple (ours, "height", GST_TYPE_INT_RANGE, MAX (SPEC_VIDEO_MIN_SIZE, channels),
      SPEC_VIDEO_MAX_SIZE, NULL);
  if (pace == SPEC_PACE_MOVING)
    gst_caps_set_simple (ours, "framerate", GST_TYPE_FRACTION_RANGE, 1, 86400, 1000, 1, NULL);
  g_autoptr (GstCaps) theirs = gst_pad_peer_query_caps (video->pad, ours);
  return gst_caps_intersect_full (theirs, ours, GST_CAPS_INTERSECT_FIRST);
}

gboolean
spec_video_is_too_low (SpecVideo *video, guint channels, SpecPace pace)
{
  if (channels >= SPEC_VIDEO_MAX_SIZE)
    return TRUE;
  g_autoptr (GstCaps) for_all = find_common_caps (video, channels, pace);
  g_autoptr (GstCaps) for_one =
      gst_caps_is_empty (for_all) ? find_common_caps (video, 1, pace) : NULL;
  return for_one && !gst_caps_is_empty (for_one);
}

static gint
fixate_int (GstStructure *fields, const char *name, gint wanted)
{
  gst_structure_fixate_field_nearest_int (fields, name, wanted);
  gst_structure_get_int (fields, name, &wanted);
  return wanted;
}

/* A side that downstream leaves open follows from the other. Encoders want even sizes. */
static GstCaps *
fixate (GstCaps *caps, guint channels, gboolean still)
{
  caps = gst_caps_make_writable (gst_caps_truncate (caps));
  GstStructure *fields = gst_caps_get_structure (caps, 0);
  gint height = 0;
  const gint width = fixate_int (fields, "width",
      gst_structure_get_int (fields, "height", &height) ? GST_ROUND_UP_2 (height * 16 / 9)
                                                        : DEFAULT_WIDTH);
  height = GST_ROUND_UP_2 (width * 9 / 16);
  if (still)
    height = MAX (height,
        MIN ((gint) channels * STILL_PANEL_HEIGHT, STILL_MAX_HEIGHT) * width / DEFAULT_WIDTH);
  fixate_int (fields, "height", height);
  if (gst_structure_has_field (fields, "framerate"))
    gst_structure_fixate_field_nearest_fraction (fields, "framerate", still ? 0 : DEFAULT_FPS, 1);
  if (gst_structure_has_field (fields, "pixel-aspect-ratio"))
    gst_structure_fixate_field_nearest_fraction (fields, "pixel-aspect-ratio", 1, 1);
  if (gst_structure_has_field (fields, "interlace-mode"))
    gst_structure_fixate_field_string (fields, "interlace-mode", "progressive");
  return gst_caps_fixate (caps);
}

static gboolean
activate_pool (GstBufferPool *pool, GstCaps *caps, GstQuery *answer, guint size)
{
  guint least = 0;
  guint most = 0;
  if (gst_query_get_n_allocation_pools (answer) > 0)
    gst_query_parse_nth_allocation_pool (answer, 0, NULL, NULL, &least, &most);
  GstStructure *config = gst_buffer_pool_get_config (pool);
  gst_buffer_pool_config_set_params (config, caps, size, least, most);
  if (gst_query_find_allocation_meta (answer, GST_VIDEO_META_API_TYPE, NULL))
    gst_buffer_pool_config_add_option (config, GST_BUFFER_POOL_OPTION_VIDEO_META);
  return gst_buffer_pool_set_config (pool, config) && gst_buffer_pool_set_active (pool, TRUE);
}

/* Draws straight into downstream's buffers where it offers some. */
static gboolean
choose_pool (SpecVideo *video, GstCaps *caps)
{
  g_autoptr (GstQuery) query = gst_query_new_allocation (caps, TRUE);
  if (gst_pad_peer_query (video->pad, query) && gst_query_get_n_allocation_pools (query) > 0)
    gst_query_parse_nth_allocation_pool (query, 0, &video->pool, NULL, NULL, NULL);
  if (video->pool && activate_pool (video->pool, caps, query, video->info.size)) {
    GST_DEBUG_OBJECT (video->element, "drawing into the buffers of %" GST_PTR_FORMAT, video->pool);
    return TRUE;
  }
  GST_DEBUG_OBJECT (video->element, "downstream offers no usable pool, so we make one");

  gst_clear_object (&video->pool);
  video->pool = gst_video_buffer_pool_new ();
  return activate_pool (video->pool, caps, query, video->info.size);
}

static gboolean
announce (SpecVideo *video, GstCaps *caps)
{
  const GstStructure *fields = gst_caps_get_structure (caps, 0);
  video->medium = gst_structure_has_name (fields, SPEC_SVG_TYPE) ? SPEC_MEDIUM_SVG
      : gst_structure_has_name (fields, SPEC_PDF_TYPE)           ? SPEC_MEDIUM_PDF
                                                                 : SPEC_MEDIUM_VIDEO;
  gst_video_info_init (&video->info);
  gst_structure_get_int (fields, "width", &video->info.width);
  gst_structure_get_int (fields, "height", &video->info.height);
  GST_DEBUG_OBJECT (video->element, "offering %" GST_PTR_FORMAT, caps);
  return (video->medium != SPEC_MEDIUM_VIDEO || gst_video_info_from_caps (&video->info, caps)) &&
      gst_pad_push_event (video->pad, gst_event_new_caps (caps));
}

static GstFlowReturn
fail_to_negotiate (SpecVideo *video, guint channels, SpecPace pace)
{
  forget_caps (video);
  gst_pad_mark_reconfigure (video->pad);
  if (GST_PAD_IS_FLUSHING (video->pad))
    return GST_FLOW_FLUSHING;
  g_autoptr (GstCaps) theirs = gst_pad_peer_query_caps (video->pad, NULL);
  GST_ELEMENT_ERROR (video->element, CORE, NEGOTIATION,
      ("The next element takes none of the pictures on offer: " SPEC_VIDEO_FORMAT
       " video (videoconvert makes other formats), %d to %d pixels wide and %u to %d high%s.",
          SPEC_VIDEO_MIN_SIZE, SPEC_VIDEO_MAX_SIZE, MAX (SPEC_VIDEO_MIN_SIZE, channels),
          SPEC_VIDEO_MAX_SIZE,
          pace == SPEC_PACE_MOVING
              ? ", with a frame rate above 0. SVG and PDF need mode=overview or mode=spectrum"
              : ", or " SPEC_SVG_TYPE " or " SPEC_PDF_TYPE " of such a size"),
      ("It takes %" GST_PTR_FORMAT, theirs));
  return GST_FLOW_NOT_NEGOTIATED;
}

/* Returns the sink that `pad` leads to, if a video encoder lies on the way. */
static GstElement *
find_sink_behind_encoder (GstPad *pad, gboolean has_encoder)
{
  g_autoptr (GstPad) peer = gst_pad_get_peer (pad);
  if (!peer)
    return NULL;
  g_autoptr (GstElement) element = gst_pad_get_parent_element (peer);
  if (GST_IS_BASE_SINK (element))
    return has_encoder ? g_steal_pointer (&element) : NULL;

  g_autoptr (GstIterator) links = gst_pad_iterate_internal_links (peer);
  g_auto (GValue) link = G_VALUE_INIT;
  if (!links || gst_iterator_next (links, &link) != GST_ITERATOR_OK)
    return NULL;
  return find_sink_behind_encoder (
      g_value_get_object (&link), has_encoder || GST_IS_VIDEO_ENCODER (element));
}

/* Gives 0 for a sink that is not `own`. */
static gint
match_other_sink (gconstpointer item, gconstpointer own)
{
  GstElement *element = g_value_get_object (item);
  return element == own || !GST_IS_BASE_SINK (element);
}

/* A video encoder lets no GAP event pass before its first frame, so its sink prerolls only with the
 * still picture, at the stream's end. Any other sink waits for that, and blocks the stream once its
 * queue is full. Only the application can prevent it. */
static void
warn_of_stalled_preroll (SpecVideo *video)
{
  g_autoptr (GstElement) sink = find_sink_behind_encoder (video->pad, FALSE);
  if (!sink || !gst_base_sink_is_async_enabled (GST_BASE_SINK (sink)))
    return;
  GstObject *top = GST_OBJECT (video->element);
  while (GST_OBJECT_PARENT (top))
    top = GST_OBJECT_PARENT (top);
  g_autoptr (GstIterator) all = GST_IS_BIN (top) ? gst_bin_iterate_recurse (GST_BIN (top)) : NULL;
  g_auto (GValue) other = G_VALUE_INIT;
  if (all && gst_iterator_find_custom (all, match_other_sink, &other, sink))
    GST_ELEMENT_WARNING (video->element, CORE, STATE_CHANGE,
        ("Set async=false on %s, or the pipeline may never start: the other sinks wait for that "
         "one, and its picture comes only at the stream's end.",
            GST_OBJECT_NAME (sink)),
        (NULL));
}

GstFlowReturn
spec_video_negotiate (SpecVideo *video, guint channels, SpecPace pace, gboolean live)
{
  const gboolean prefers_still = pace == SPEC_PACE_STILL || (pace == SPEC_PACE_EITHER && !live);
  g_autoptr (GstCaps) caps = NULL;
  gboolean agreed = FALSE;
  /* Downstream may change its mind between the query and the event. */
  do {
    gst_clear_caps (&caps);
    caps = find_common_caps (video, channels, pace);
    if (gst_caps_is_empty (caps))
      break;
    caps = fixate (caps, channels, prefers_still);
    agreed = announce (video, caps);
  } while (!agreed && gst_pad_check_reconfigure (video->pad));

  forget_caps (video);
  if (!agreed || (video->medium == SPEC_MEDIUM_VIDEO && !choose_pool (video, caps)))
    return fail_to_negotiate (video, channels, pace);
  video->negotiated = TRUE;
  video->still = pace == SPEC_PACE_STILL || video->info.fps_n == 0;
  if (video->still)
    warn_of_stalled_preroll (video);
  if (!video->fonts)
    video->fonts = spec_pen_new_fonts ();
  return GST_FLOW_OK;
}

void
spec_video_preroll (SpecVideo *video, const GstSegment *segment, GstClockTime pts)
{
  if (!g_atomic_int_compare_and_exchange (&video->prerolled, FALSE, TRUE))
    return;
  GST_DEBUG_OBJECT (video->element, "no picture is ready, so a GAP event lets the sink preroll");
  gst_pad_push_event (video->pad, gst_event_new_gap (MAX (pts, segment->start), 0));
}

void
spec_video_note_qos (SpecVideo *video, GstEvent *event)
{
  gdouble proportion = 1;
  GstClockTimeDiff lateness = 0;
  GstClockTime time = 0;
  gst_event_parse_qos (event, NULL, &proportion, &lateness, &time);
  if (!GST_CLOCK_TIME_IS_VALID (time))
    return;

  GST_OBJECT_LOCK (video->element);
  video->proportion = proportion;
  /* Skip a little more than the lateness, to catch up. The limit keeps one long delay from
   * freezing the video for as long again. */
  video->earliest = time + lateness + CLAMP (lateness, 0, MAX_CATCH_UP);
  GST_OBJECT_UNLOCK (video->element);
}

gboolean
spec_video_drop_if_late (
    SpecVideo *video, const GstSegment *segment, GstClockTime pts, GstClockTime duration)
{
  GST_OBJECT_LOCK (video->element);
  const GstClockTime earliest = video->earliest;
  const gdouble proportion = video->proportion;
  GST_OBJECT_UNLOCK (video->element);

  const GstClockTime start = gst_segment_to_running_time (segment, GST_FORMAT_TIME, pts);
  const GstClockTime end = gst_segment_to_running_time (segment, GST_FORMAT_TIME, pts + duration);
  if (!GST_CLOCK_TIME_IS_VALID (start) || end > earliest)
    return FALSE;

  GST_DEBUG_OBJECT (
      video->element, "dropping the late picture at %" GST_TIME_FORMAT, GST_TIME_ARGS (pts));
  video->dropped++;
  video->discont = TRUE;
  GstMessage *message = gst_message_new_qos (GST_OBJECT (video->element), FALSE, start,
      gst_segment_to_stream_time (segment, GST_FORMAT_TIME, pts), pts, duration);
  gst_message_set_qos_values (message, GST_CLOCK_DIFF (start, earliest), proportion, 1000000);
  gst_message_set_qos_stats (message, GST_FORMAT_BUFFERS, video->processed, video->dropped);
  gst_element_post_message (video->element, message);
  return TRUE;
}

static GstFlowReturn
draw_frame (SpecVideo *video, SpecDrawFunc draw, gpointer data, GstBuffer **buffer)
{
  const GstFlowReturn flow = gst_buffer_pool_acquire_buffer (video->pool, buffer, NULL);
  if (flow != GST_FLOW_OK)
    return flow;

  /* The frame is mapped for reading too, because text is blended with its background. */
  GstVideoFrame frame;
  if (!gst_video_frame_map (&frame, &video->info, *buffer, GST_MAP_READWRITE)) {
    GST_ELEMENT_ERROR (video->element, RESOURCE, WRITE,
        ("The next element's video buffers cannot be drawn into; put videoconvert before it."),
        (NULL));
    return GST_FLOW_ERROR;
  }
  const SpecPixels pixels = {
      GST_VIDEO_FRAME_PLANE_DATA (&frame, 0), GST_VIDEO_FRAME_PLANE_STRIDE (&frame, 0)};
  SpecPen *pen =
      spec_pen_new_for_pixels (video->fonts, pixels, video->info.width, video->info.height);
  draw (data, pen);
  spec_pen_finish (pen);
  gst_video_frame_unmap (&frame);
  return GST_FLOW_OK;
}

static GstFlowReturn
draw_document (SpecVideo *video, SpecDrawFunc draw, gpointer data, GstBuffer **buffer)
{
  SpecPen *pen = spec_pen_new_for_document (
      video->fonts, video->medium, video->info.width, video->info.height);
  draw (data, pen);
  g_autoptr (GBytes) document = spec_pen_finish (pen);
  if (!document) {
    GST_ELEMENT_ERROR (video->element, LIBRARY, ENCODE, ("Cairo could not make the PDF."), (NULL));
    return GST_FLOW_ERROR;
  }
  *buffer = gst_buffer_new_wrapped_bytes (document);
  return GST_FLOW_OK;
}

GstFlowReturn
spec_video_push (SpecVideo *video, const GstSegment *segment, GstClockTime pts,
    GstClockTime duration, SpecDrawFunc draw, gpointer data)
{
  /* EOS or a GAP event may come with no segment before it. */
  g_autoptr (GstEvent) sent = gst_pad_get_sticky_event (video->pad, GST_EVENT_SEGMENT, 0);
  if (!sent)
    gst_pad_push_event (video->pad, gst_event_new_segment (segment));

  g_autoptr (GstBuffer) buffer = NULL;
  const GstFlowReturn flow = video->medium == SPEC_MEDIUM_VIDEO
      ? draw_frame (video, draw, data, &buffer)
      : draw_document (video, draw, data, &buffer);
  if (flow != GST_FLOW_OK)
    return flow;

  GST_BUFFER_PTS (buffer) = pts;
  GST_BUFFER_DURATION (buffer) = duration;
  if (video->discont)
    GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_DISCONT);
  video->discont = FALSE;
  g_atomic_int_set (&video->prerolled, TRUE);
  video->processed++;
  GST_LOG_OBJECT (video->element, "pushing %" GST_PTR_FORMAT, buffer);
  return gst_pad_push (video->pad, g_steal_pointer (&buffer));
}
