/* What the modes share: gathering levels for a picture, and sending it at the right time. */
#include "gst/view/private.h"

/* In seconds. A frame counts even where rounding has left it no time. */
#define MIN_WEIGHT 1e-9

void
spec_view_set_grid (
    GstSpectrogramView *self, gdouble origin, gdouble step, gint64 first, guint capacity)
{
  const SpecScene *scene = &self->scene;
  const SpecHistoryShape shape = {scene->axis, scene->channels, scene->layout.panel_height,
      capacity, first, origin, step, scene->style.pooling};
  SpecHistory *history = spec_history_new (&shape, self->history);
  g_clear_pointer (&self->history, spec_history_free);
  self->history = history;
}

void
spec_view_paint (GstSpectrogramView *self, const SpecStretch *stretch, SpecSpan span)
{
  const SpecLevel *column = spec_columns_reduce (self->columns, stretch->frames, stretch->count);
  spec_history_paint (
      self->history, span, column, self->info->channels, MAX (span.to - span.from, MIN_WEIGHT));
}

/* The clock of moving pictures. They come at a steady rate, and each shows the audio up to its own
 * end time. */

/* A hole in the timestamps that would take more pictures than this is jumped over. */
#define MAX_PICTURES_IN_A_ROW 10000
/* A first picture that needs more audio could leave a tee's other branches stuck in preroll. */
#define LATE_FIRST_PICTURE (100 * GST_MSECOND)

static GstClockTime
get_pts (const SpecMotion *motion, guint64 index)
{
  return motion->anchor + gst_util_uint64_scale (index, motion->fps_d * GST_SECOND, motion->fps_n);
}

GstClockTime
spec_motion_get_start (const SpecMotion *motion)
{
  return get_pts (motion, motion->index);
}

GstClockTime
spec_motion_get_end (const SpecMotion *motion)
{
  return get_pts (motion, motion->index + 1);
}

/* Returns the index of the picture that is on the screen at `time`. */
static guint64
find_picture (const SpecMotion *motion, gint64 time)
{
  if (time <= (gint64) motion->anchor)
    return 0;
  const guint64 index =
      gst_util_uint64_scale (time - motion->anchor, motion->fps_n, motion->fps_d * GST_SECOND);
  return (gint64) get_pts (motion, index + 1) <= time ? index + 1 : index;
}

static void
start_clock (GstSpectrogramView *self, GstClockTime anchor)
{
  SpecMotion *motion = &self->motion;
  motion->started = TRUE;
  motion->anchor = anchor;
  motion->index = 0;
  motion->fps_n = self->video.info.fps_n;
  motion->fps_d = self->video.info.fps_d;
}

void
spec_motion_follow_rate (GstSpectrogramView *self)
{
  SpecMotion *motion = &self->motion;
  const GstVideoInfo *video = &self->video.info;
  if (self->video.still)
    *motion = (SpecMotion){0};
  else if (motion->started && (motion->fps_n != video->fps_n || motion->fps_d != video->fps_d))
    start_clock (self, spec_motion_get_start (motion));
}

static void
jump_to (GstSpectrogramView *self, guint64 index)
{
  SpecMotion *motion = &self->motion;
  const GstClockTime from = spec_motion_get_start (motion);
  const GstClockTime to = get_pts (motion, index);
  GST_INFO_OBJECT (self,
      "the hole in the timestamps is too long to scroll through; jumping to %" GST_TIME_FORMAT,
      GST_TIME_ARGS (to));
  motion->index = index;
  self->video.discont = TRUE;
  gst_pad_push_event (self->video.pad, gst_event_new_gap (from, to - from));
}

void
spec_motion_reach (GstSpectrogramView *self, const SpecStretch *stretch)
{
  SpecMotion *motion = &self->motion;
  if (!motion->started) {
    start_clock (self, self->segment.start);
    motion->index = find_picture (motion, stretch->from);
    if ((gint64) spec_motion_get_end (motion) - stretch->to > (gint64) LATE_FIRST_PICTURE)
      spec_video_preroll (&self->video, &self->segment, spec_motion_get_start (motion));
  }
  motion->reached = MAX (motion->reached, stretch->to);
  const guint64 last = find_picture (motion, stretch->to);
  if (last > motion->index + MAX_PICTURES_IN_A_ROW)
    jump_to (self, last);
}

gboolean
spec_motion_is_due (const SpecMotion *motion, gint64 time)
{
  return motion->started && time >= (gint64) spec_motion_get_end (motion);
}

gboolean
spec_motion_has_begun_picture (const SpecMotion *motion)
{
  return motion->started && motion->reached > (gint64) spec_motion_get_start (motion);
}

GstFlowReturn
spec_motion_push (GstSpectrogramView *self, SpecDrawFunc draw)
{
  SpecMotion *motion = &self->motion;
  const GstClockTime pts = spec_motion_get_start (motion);
  const GstClockTime end = MIN (spec_motion_get_end (motion), self->segment.stop);
  motion->index++;
  if (pts >= end || spec_video_drop_if_late (&self->video, &self->segment, pts, end - pts))
    return GST_FLOW_OK;

  const GstFlowReturn flow =
      spec_video_push (&self->video, &self->segment, pts, end - pts, draw, self);
  /* Downstream asked for another size while this picture was on its way. */
  if (flow == GST_FLOW_NOT_NEGOTIATED && gst_pad_needs_reconfigure (self->video.pad))
    return GST_FLOW_OK;
  return flow;
}

/* A still picture is sent once, and shows the whole stream. */

GstFlowReturn
spec_still_push (GstSpectrogramView *self, gboolean has_frames, gdouble end, SpecDrawFunc draw)
{
  if (!has_frames)
    GST_ELEMENT_WARNING (self, STREAM, FAILED,
        ("The picture is empty: the stream ended before its first spectrum. For audio shorter "
         "than one window, lower fft-size or set padding=zero on gpuspectrogram."),
        (NULL));
  const SpecScene *scene = &self->scene;
  if (scene->style.axes && scene->style.font_size > 0 && !scene->layout.has_axes)
    GST_ELEMENT_WARNING (self, LIBRARY, SETTINGS,
        ("The picture has no room for axes with font-size=%u. Lower that, or make the picture "
         "larger.",
            scene->style.font_size),
        (NULL));

  /* The buffer lasts as long as the segment's audio, so that a clocked sink does not drop it. */
  const gdouble played = fmax (end - self->segment_time, 0);
  const GstClockTime duration = fmin (played * GST_SECOND, (gdouble) SPEC_VIEW_MAX_TIME);
  return spec_video_push (&self->video, &self->segment, self->segment.start,
      duration ? duration : GST_CLOCK_TIME_NONE, draw, self);
}
