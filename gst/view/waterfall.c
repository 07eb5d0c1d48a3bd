/* mode=waterfall: moving pictures that scroll. A slot of the history is one column of pixels, so a
 * picture colours the new columns and copies the rest. */
#include <string.h>

#include "gst/view/private.h"

/* The history holds the next picture's columns and one more, which is still filling. */
static gint64
find_first_slot (const GstSpectrogramView *self, gdouble step)
{
  const GstClockTime end = spec_motion_get_end (&self->motion);
  const gint64 filling = spec_history_find_slot (
      &(SpecHistoryShape){.step = step}, spec_view_get_axis_time (self, end));
  return filling - self->scene.layout.plot_width;
}

static void
set_grid (GstSpectrogramView *self)
{
  const SpecScene *scene = &self->scene;
  const gdouble step = (gdouble) scene->style.duration / GST_SECOND / scene->layout.plot_width;
  spec_view_set_grid (self, 0, step, find_first_slot (self, step), scene->layout.plot_width + 1);
}

static void
scroll (GstSpectrogramView *self)
{
  if (!self->history)
    set_grid (self);
  SpecHistory *history = self->history;
  spec_history_scroll (history, find_first_slot (self, history->shape.step));
}

static void
rearrange (GstSpectrogramView *self)
{
  g_clear_pointer (&self->waterfall.canvas.data, g_free);
  if (self->history)
    set_grid (self);
}

static void
update_canvas (GstSpectrogramView *self)
{
  SpecWaterfall *waterfall = &self->waterfall;
  const SpecScene *scene = &self->scene;
  SpecHistory *history = self->history;
  const gboolean stale = !waterfall->canvas.data;
  const SpecRange range = spec_range_for_history (history, scene, stale ? NULL : &waterfall->range);
  if (stale) {
    waterfall->canvas.stride = scene->layout.width * sizeof (guint32);
    waterfall->canvas.data = g_malloc_n (scene->layout.height, waterfall->canvas.stride);
  }
  SpecPen *pen = spec_pen_new_for_pixels (
      self->video.fonts, waterfall->canvas, scene->layout.width, scene->layout.height);
  if (stale || range.low != waterfall->range.low || range.high != waterfall->range.high) {
    GST_DEBUG_OBJECT (self, "colouring the whole plot from %g to %g", range.low, range.high);
    waterfall->range = range;
    waterfall->colored_end = G_MININT64;
    spec_draw_backdrop (pen, scene, range);
  }

  const gint64 first = MIN (waterfall->colored_end, history->first_painted);
  waterfall->colored_end = history->shape.first + scene->layout.plot_width;
  history->first_painted = G_MAXINT64;
  spec_draw_levels (
      pen, scene, range, history, MAX (first, history->shape.first), waterfall->colored_end);
  spec_pen_finish (pen);
}

static void
copy_pixels (guint32 *to, const guint32 *from, gint count)
{
  memcpy (to, from, count * sizeof *to);
}

/* Copies the canvas to `pixels`. The canvas keeps the plot's columns in a ring, and the copy puts
 * the column `oldest` at the left. */
static void
unroll_canvas (SpecPixels pixels, SpecPixels canvas, const SpecSceneLayout *layout, gint oldest)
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
draw (gpointer data, SpecPen *pen)
{
  GstSpectrogramView *self = data;
  const SpecSceneLayout *layout = &self->scene.layout;
  const SpecHistoryShape *shape = &self->history->shape;
  const SpecSpan span = spec_history_get_span (shape, shape->first, layout->plot_width);
  update_canvas (self);
  unroll_canvas (spec_pen_get_pixels (pen), self->waterfall.canvas, layout,
      spec_ring_index (shape->first, layout->plot_width));
  spec_pen_place_pixels (pen, (SpecRectangle){0, 0, layout->width, layout->height});
  spec_draw_time_axis (pen, &self->scene, span, self->utc_origin);
  spec_view_publish_geometry (self, span, self->waterfall.range);
}

static GstFlowReturn
add (GstSpectrogramView *self, const SpecStretch *stretch)
{
  spec_motion_reach (self, stretch);
  /* A stretch may reach past the history. The rest of it is painted after each scroll, and no part
   * twice, which would count it twice in a mean. */
  SpecSpan rest = spec_view_get_span (self, stretch->analysed_from, stretch->analysed_to);
  for (gboolean has_rest = stretch->count > 0;;) {
    scroll (self);
    const SpecHistoryShape *shape = &self->history->shape;
    const gdouble limit = spec_history_get_time (shape, shape->first + shape->capacity);
    if (has_rest && rest.from < limit) {
      spec_view_paint (self, stretch, (SpecSpan){rest.from, fmin (rest.to, limit)});
      has_rest = rest.to > limit + shape->step / 2;
      rest.from = limit;
    }
    if (!spec_motion_is_due (&self->motion, stretch->to))
      return GST_FLOW_OK;
    GstFlowReturn flow = spec_motion_push (self, draw);
    if (flow != GST_FLOW_OK || (flow = spec_view_refresh (self)) != GST_FLOW_OK)
      return flow;
  }
}

static GstFlowReturn
drain (GstSpectrogramView *self, gboolean eos)
{
  if (!spec_motion_has_begun_picture (&self->motion))
    return GST_FLOW_OK;
  scroll (self);
  return spec_motion_push (self, draw);
}

static void
restart (GstSpectrogramView *self, gboolean flush)
{
  g_clear_pointer (&self->history, spec_history_free);
  g_free (self->waterfall.canvas.data);
  self->waterfall = (SpecWaterfall){0};
}

const SpecModeFuncs spec_waterfall_funcs = {SPEC_PACE_MOVING, rearrange, add, drain, restart};
