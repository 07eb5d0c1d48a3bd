/* Cuts buffers and GAP events into the stretches of time that the modes draw. */
#include "gst/view/private.h"

static GstFlowReturn
refuse_time (GstSpectrogramView *self, GstClockTime pts)
{
  GST_ELEMENT_ERROR (self, STREAM, FORMAT,
      ("The input at timestamp %" G_GUINT64_FORMAT " ns reaches past the latest time that can be "
       "drawn (146 years).",
          pts),
      (NULL));
  return GST_FLOW_ERROR;
}

/* Cuts a stretch off at the segment's end. */
static gint64
clip_time (const GstSpectrogramView *self, gint64 time)
{
  return MIN (time, (gint64) MIN (self->segment.stop, SPEC_VIEW_MAX_TIME));
}

/* Counts the frames that fall in the same slot of the history as the frame that starts at `from`.
 * A frame belongs to the slot that holds its middle. */
static gsize
count_sharing_frames (const GstSpectrogramView *self, gint64 from, gsize most)
{
  if (!self->picture.history)
    return 1;
  const SpecHistoryShape *shape = &self->picture.history->shape;
  const gdouble period = self->timing.period;
  const gdouble middle = spec_view_get_axis_time (self, from) + period / 2;
  const gdouble end = spec_history_get_time (shape, spec_history_find_slot (shape, middle) + 1);
  const gdouble count = 1 + (end - middle) / period;
  return CLAMP (count, 1, most);
}

static GstFlowReturn
take_frames (GstSpectrogramView *self, GstBuffer *buffer, const guint8 *frames, gsize count)
{
  const GpuSpectrogramInfo *info = self->info;
  const gboolean continues = GST_CLOCK_TIME_IS_VALID (self->next_pts);
  const GstClockTime pts = GST_BUFFER_PTS_IS_VALID (buffer) ? GST_BUFFER_PTS (buffer)
      : continues                                           ? self->next_pts
                                                            : self->segment.start;
  const GstClockTime end = gpu_spectrogram_info_get_frame_time (info, pts, count);
  if (end > SPEC_VIEW_MAX_TIME)
    return refuse_time (self, pts);
  self->next_pts = end;

  /* A run's last average may hold fewer frames than the others. The buffer's duration shows it. */
  const GstClockTime last_pts = gpu_spectrogram_info_get_frame_time (info, pts, count - 1);
  const GstClockTime duration = MIN (GST_BUFFER_DURATION (buffer), end - pts);
  const GstClockTime drawn_end = pts + duration > last_pts ? pts + duration : end;

  const gint64 lead = self->timing.lead;
  GstFlowReturn flow = GST_FLOW_OK;
  SpecStretch stretch = {.to = (gint64) pts + lead};
  for (gsize done = 0; done < count && flow == GST_FLOW_OK; done += stretch.count) {
    if ((flow = spec_view_refresh (self)) != GST_FLOW_OK)
      break;
    stretch.from = stretch.to;
    stretch.frames = frames + done * info->frame_bytes;
    stretch.count = count_sharing_frames (self, stretch.from, count - done);
    const GstClockTime next = gpu_spectrogram_info_get_frame_time (info, pts, done + stretch.count);
    stretch.to = MAX (stretch.from, clip_time (self, (gint64) MIN (next, drawn_end) + lead));
    /* A run's first frame reaches back to the run's start, and no further. */
    if (done == 0 && (!continues || GST_BUFFER_IS_DISCONT (buffer)))
      stretch.from = MIN ((gint64) pts, stretch.to);
    if (stretch.from < clip_time (self, G_MAXINT64))
      flow = self->funcs->add (self, &stretch);
  }
  return flow;
}

GstFlowReturn
spec_view_take_buffer (GstSpectrogramView *self, GstBuffer *buffer)
{
  g_autoptr (GError) error = NULL;
  gsize count = 0;
  if (!gpu_spectrogram_info_count_frames (
          self->info, gst_buffer_get_size (buffer), &count, &error)) {
    GST_ELEMENT_ERROR (self, STREAM, FORMAT, ("%s", error->message), (NULL));
    return GST_FLOW_ERROR;
  }
  GST_LOG_OBJECT (self, "received %zu frames in %" GST_PTR_FORMAT, count, buffer);
  if (count == 0)
    return GST_FLOW_OK;

  GstMapInfo map;
  if (!gst_buffer_map (buffer, &map, GST_MAP_READ)) {
    GST_ELEMENT_ERROR (self, RESOURCE, READ, ("A buffer of spectra cannot be read."), (NULL));
    return GST_FLOW_ERROR;
  }
  const GstFlowReturn flow = take_frames (self, buffer, map.data, count);
  gst_buffer_unmap (buffer, &map);
  return flow;
}

GstFlowReturn
spec_view_take_gap (GstSpectrogramView *self, GstEvent *gap)
{
  GstClockTime pts = 0;
  GstClockTime duration = 0;
  gst_event_parse_gap (gap, &pts, &duration);
  if (!GST_CLOCK_TIME_IS_VALID (duration))
    duration = 0;
  if (pts > SPEC_VIEW_MAX_TIME || duration > SPEC_VIEW_MAX_TIME - pts)
    return refuse_time (self, pts);

  GstFlowReturn flow = spec_view_refresh (self);
  const SpecStretch stretch = {.from = pts, .to = clip_time (self, pts + duration)};
  if (flow == GST_FLOW_OK && stretch.from < stretch.to)
    flow = self->funcs->add (self, &stretch);
  if (flow == GST_FLOW_OK)
    spec_video_preroll (&self->video, &self->segment, pts);
  return flow;
}
