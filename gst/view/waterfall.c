/* mode=waterfall: pictures at a steady rate. Each shows the audio up to its own end time. A slot
 * of the history is one column of pixels, so a picture colours the new columns and copies the rest.
 */
#include <string.h>

#include "gst/view/private.h"

/* A hole in the timestamps that would take more pictures than this is jumped over. */
#define MAX_PICTURES_IN_A_ROW 10000

static GstClockTime
get_pts (const SpecWaterfall *waterfall, guint64 index)
{
  return waterfall->anchor +
      gst_util_uint64_scale (index, waterfall->fps_d * GST_SECOND, waterfall->fps_n);
}

/* Returns the index of the picture that is on the screen at `time`. */
static guint64
find_picture (const SpecWaterfall *waterfall, gint64 time)
{
  if (time <= (gint64) waterfall->anchor)
    return 0;
  const guint64 index = gst_util_uint64_scale (
      time - waterfall->anchor, waterfall->fps_n, waterfall->fps_d * GST_SECOND);
  return (gint64) get_pts (waterfall, index + 1) <= time ? index + 1 : index;
}

static void
start_clock (GstSpectrogramView *self, GstClockTime anchor)
{
  SpecWaterfall *waterfall = &self->waterfall;
  waterfall->started = TRUE;
  waterfall->anchor = anchor;
  waterfall->index = 0;
  waterfall->fps_n = self->video.info.fps_n;
  waterfall->fps_d = self->video.info.fps_d;
}

/* The history holds the next picture's columns and one more, which is still filling. */
static gint64
find_first_slot (const GstSpectrogramView *self, gdouble step)
{
  const GstClockTime end = get_pts (&self->waterfall, self->waterfall.index + 1);
  const gint64 filling = spec_history_find_slot (
      &(SpecHistoryShape){.step = step}, spec_view_get_axis_time (self, end));
  return filling - self->picture.scene.layout.plot_width;
}

static void
set_grid (GstSpectrogramView *self)
{
  const SpecScene *scene = &self->picture.scene;
  const gdouble step = (gdouble) scene->style.duration / GST_SECOND / scene->layout.plot_width;
  spec_picture_set_grid (
      &self->picture, 0, step, find_first_slot (self, step), scene->layout.plot_width + 1);
}

static void
scroll (GstSpectrogramView *self)
{
  if (!self->picture.history)
    set_grid (self);
  SpecHistory *history = self->picture.history;
  spec_history_scroll (history, find_first_slot (self, history->shape.step));
}

static void
rearrange (GstSpectrogramView *self)
{
  SpecWaterfall *waterfall = &self->waterfall;
  const GstVideoInfo *video = &self->video.info;
  g_clear_pointer (&waterfall->canvas.data, g_free);
  if (waterfall->started && (waterfall->fps_n != video->fps_n || waterfall->fps_d != video->fps_d))
    start_clock (self, get_pts (waterfall, waterfall->index));
  if (self->picture.history)
    set_grid (self);
}

static void
update_canvas (GstSpectrogramView *self)
{
  SpecWaterfall *waterfall = &self->waterfall;
  const SpecPicture *picture = &self->picture;
  const SpecScene *scene = &picture->scene;
  SpecHistory *history = picture->history;
  const gboolean stale = !waterfall->canvas.data;
  const SpecRange range =
      spec_levels_follow (history, &scene->style, stale ? NULL : &waterfall->range);
  if (stale) {
    waterfall->canvas.stride = scene->layout.width * sizeof (guint32);
    waterfall->canvas.data = g_malloc_n (scene->layout.height, waterfall->canvas.stride);
  }
  if (stale || range.low != waterfall->range.low || range.high != waterfall->range.high) {
    GST_DEBUG_OBJECT (self, "colouring the whole plot from %g to %g dB", range.low, range.high);
    waterfall->range = range;
    waterfall->colored_end = G_MININT64;
    spec_draw_backdrop (waterfall->canvas, picture->fonts, scene, range);
  }

  const gint64 first = MIN (waterfall->colored_end, history->first_painted);
  waterfall->colored_end = history->shape.first + scene->layout.plot_width;
  history->first_painted = G_MAXINT64;
  spec_draw_levels (waterfall->canvas, scene, range, history, MAX (first, history->shape.first),
      waterfall->colored_end);
}

static void
copy_pixels (guint32 *to, const guint32 *from, gint count)
{
  memcpy (to, from, count * sizeof *to);
}

/* Copies the canvas to `pixels`. The canvas keeps the plot's columns in a ring, and the copy puts
 * the column `oldest` at the left. */
static void
unroll_canvas (SpecPixels pixels, SpecPixels canvas, const SpecLayout *layout, gint oldest)
{
  const gint left = layout->plot_x;
  const gint right = left + layout->plot_width;
  for (gint y = 0; y < layout->height; y++) {
    guint32 *to = spec_pixels_get_row (pixels, y);
    const guint32 *from = spec_pixels_get_row (canvas, y);
    const gint turn = y >= layout->plot_y && y < layout->plot_y + layout->plot_height ? oldest : 0;
    copy_pixels (to, from, left);
    copy_pixels (to + left, from + left + turn, layout->plot_width - turn);
    copy_pixels (to + right - turn, from + left, turn);
    copy_pixels (to + right, from + right, layout->width - right);
  }
}

static void
draw (gpointer data, SpecPixels pixels)
{
  GstSpectrogramView *self = data;
  const SpecPicture *picture = &self->picture;
  const SpecLayout *layout = &picture->scene.layout;
  const SpecHistoryShape *shape = &picture->history->shape;
  const SpecSpan span = {spec_history_get_time (shape, shape->first),
      spec_history_get_time (shape, shape->first + layout->plot_width)};
  update_canvas (self);
  unroll_canvas (
      pixels, self->waterfall.canvas, layout, spec_ring_index (shape->first, layout->plot_width));
  spec_draw_time_axis (pixels, picture->fonts, &picture->scene, span);
  spec_view_publish_geometry (self, span, self->waterfall.range);
}

static GstFlowReturn
push_picture (GstSpectrogramView *self)
{
  SpecWaterfall *waterfall = &self->waterfall;
  const GstClockTime pts = get_pts (waterfall, waterfall->index++);
  const GstClockTime end = MIN (get_pts (waterfall, waterfall->index), self->segment.stop);
  if (pts >= end || spec_video_drop_if_late (&self->video, &self->segment, pts, end - pts))
    return GST_FLOW_OK;

  const GstFlowReturn flow =
      spec_video_push (&self->video, &self->segment, pts, end - pts, draw, self);
  /* Downstream asked for another size while this picture was on its way. */
  if (flow == GST_FLOW_NOT_NEGOTIATED && gst_pad_needs_reconfigure (self->video.pad))
    return GST_FLOW_OK;
  return flow;
}

static void
jump_to (GstSpectrogramView *self, guint64 index)
{
  SpecWaterfall *waterfall = &self->waterfall;
  const GstClockTime from = get_pts (waterfall, waterfall->index);
  const GstClockTime to = get_pts (waterfall, index);
  GST_INFO_OBJECT (self,
      "the hole in the timestamps is too long to scroll through; jumping to %" GST_TIME_FORMAT,
      GST_TIME_ARGS (to));
  waterfall->index = index;
  self->video.discont = TRUE;
  gst_pad_push_event (self->video.pad, gst_event_new_gap (from, to - from));
}

static GstFlowReturn
add (GstSpectrogramView *self, const SpecStretch *stretch)
{
  SpecWaterfall *waterfall = &self->waterfall;
  if (!waterfall->started) {
    start_clock (self, self->segment.start);
    waterfall->index = find_picture (waterfall, stretch->from);
  }
  waterfall->reached = MAX (waterfall->reached, stretch->to);
  const guint64 last = find_picture (waterfall, stretch->to);
  if (last > waterfall->index + MAX_PICTURES_IN_A_ROW)
    jump_to (self, last);

  /* A stretch may reach past the history, so it is painted again after each scroll. */
  for (;;) {
    scroll (self);
    if (stretch->count > 0)
      spec_picture_add (
          &self->picture, spec_view_get_span (self, stretch), stretch->frames, stretch->count);
    if (stretch->to < (gint64) get_pts (waterfall, waterfall->index + 1))
      return GST_FLOW_OK;
    GstFlowReturn flow = push_picture (self);
    if (flow != GST_FLOW_OK || (flow = spec_view_refresh (self)) != GST_FLOW_OK)
      return flow;
  }
}

static GstFlowReturn
drain (GstSpectrogramView *self, gboolean eos)
{
  const SpecWaterfall *waterfall = &self->waterfall;
  if (!waterfall->started || waterfall->reached <= (gint64) get_pts (waterfall, waterfall->index))
    return GST_FLOW_OK;
  scroll (self);
  return push_picture (self);
}

static void
restart (GstSpectrogramView *self, gboolean flush)
{
  spec_picture_forget (&self->picture);
  g_free (self->waterfall.canvas.data);
  self->waterfall = (SpecWaterfall){0};
}

const SpecModeFuncs spec_waterfall_funcs = {rearrange, add, drain, restart};
