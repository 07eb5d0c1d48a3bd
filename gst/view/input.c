/* Cuts buffers and GAP events into the stretches of time that the modes draw. */
#include "engine/plan/half.h"
#include "gst/view/private.h"

/* In seconds. A smaller jump of UTC is jitter. */
#define UTC_TOLERANCE 0.5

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

/* Ties the time axis to UTC. Where UTC jumps against the timestamps, an overview puts the frames
 * where their dates belong, while the other modes move their dates. */
static void
follow_utc (GstSpectrogramView *self, GstBuffer *buffer, gint64 pts)
{
  const GstClockTime utc = gpu_spectrogram_buffer_get_utc (buffer);
  if (utc > SPEC_VIEW_MAX_TIME)
    return;
  /* The date of an interval of the clock is that of its start, which may lie before the segment. */
  const GstClockTime interval = MIN (self->info->average_time, SPEC_VIEW_MAX_TIME);
  if (GST_BUFFER_DURATION (buffer) < interval && pts <= (gint64) self->segment.start)
    pts -= interval - GST_BUFFER_DURATION (buffer);

  const gdouble time = spec_view_get_axis_time (self, pts);
  if (fabs (time) * GST_SECOND >= (gdouble) SPEC_VIEW_MAX_TIME)
    return;
  const gint64 origin = (gint64) utc - llround (time * GST_SECOND);
  const gdouble jump = ((gdouble) origin - (gdouble) self->utc_origin) / GST_SECOND;
  if (self->utc_origin == SPEC_VIEW_NO_UTC || self->funcs != &spec_overview_funcs) {
    self->utc_origin = origin;
  } else if (fabs (jump) > UTC_TOLERANCE && self->picture.history &&
      time + jump >= self->overview.start) {
    GST_DEBUG_OBJECT (self, "UTC jumped by %g s against the timestamps", jump);
    self->segment_time += jump;
  }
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

/* Adds the part of a stretch that lies in the segment. It comes with `from` and `to` at the ends of
 * its frames' hops. `run_start` is -1 unless it begins with a run's first frame. */
static GstFlowReturn
add_stretch (GstSpectrogramView *self, SpecStretch stretch, gint64 run_start)
{
  /* A run's first frame is drawn from its window's start, and the audio before that is a gap. So is
   * the audio between windows that are shorter than the hop. */
  const gint64 overhang = self->timing.overhang;
  const gboolean starts_run = run_start >= 0;
  stretch.analysed_from = stretch.from - (starts_run ? overhang : MIN (overhang, 0));
  stretch.analysed_to = stretch.to + MIN (overhang, 0);
  if (starts_run)
    stretch.from = MIN (run_start, stretch.to);

  const gint64 start = self->segment.start;
  if (stretch.from >= spec_view_clip_time (self, G_MAXINT64) || stretch.to < start)
    return GST_FLOW_OK;
  stretch.from = MAX (stretch.from, start);
  stretch.to = spec_view_clip_time (self, stretch.to);
  stretch.analysed_from = CLAMP (stretch.analysed_from, stretch.from, stretch.to);
  stretch.analysed_to = CLAMP (stretch.analysed_to, stretch.analysed_from, stretch.to);
  return self->funcs->add (self, &stretch);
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
  follow_utc (self, buffer, pts);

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
    stretch.to = MAX (stretch.from, (gint64) MIN (next, drawn_end) + lead);
    const gboolean starts_run = done == 0 && (!continues || GST_BUFFER_IS_DISCONT (buffer));
    flow = add_stretch (self, stretch, starts_run ? (gint64) pts : -1);
  }
  return flow;
}

static GstFlowReturn
take_halves (GstSpectrogramView *self, GstBuffer *buffer, const GstMapInfo *map, gsize count)
{
  g_autofree float *frames = g_malloc_n (count, self->info->frame_bytes);
  spec_halves_to_floats (map->data, map->size / sizeof (SpecHalf), frames);
  return take_frames (self, buffer, (const guint8 *) frames, count);
}

GstFlowReturn
spec_view_take_buffer (GstSpectrogramView *self, GstBuffer *buffer)
{
  g_autoptr (GError) error = NULL;
  gsize count = 0;
  GpuSpectrogramInfo incoming = *self->info;
  incoming.frame_bytes /= self->takes_halves ? 2 : 1;
  if (!gpu_spectrogram_info_count_frames (
          &incoming, gst_buffer_get_size (buffer), &count, &error)) {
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
  const GstFlowReturn flow = self->takes_halves ? take_halves (self, buffer, &map, count)
                                                : take_frames (self, buffer, map.data, count);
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
  const SpecStretch stretch = {.from = pts, .to = spec_view_clip_time (self, pts + duration)};
  if (flow == GST_FLOW_OK && stretch.from < stretch.to)
    flow = self->funcs->add (self, &stretch);
  if (flow != GST_FLOW_OK)
    return flow;

  /* An empty gap tells that the next frames will be long in coming, as after a pause. */
  if (duration == 0)
    spec_video_expect_preroll (&self->video);
  /* The sink waits for the gap's time, which must therefore not be after the next picture's. */
  spec_video_preroll (&self->video, &self->segment,
      self->motion.started ? MIN (pts, spec_motion_get_start (&self->motion)) : pts);
  return GST_FLOW_OK;
}
