#include "gst/view/draw-spectrum.h"

/* In units of the text's height. */
#define LEGEND_OFFSET 1.0 /* from the plot up to the legend's middle */
#define SAMPLE_LENGTH 1.4
#define SAMPLE_GAP 0.4
#define ENTRY_GAP 1.2

static void
draw_grid (SpecPen *pen, const SpecScene *scene, SpecRectangle panel, const SpecTicks *level_ticks)
{
  const gint line = scene->layout.line_width;
  for (guint i = 0; i < scene->frequency_ticks.count; i++) {
    const SpecTick *tick = &scene->frequency_ticks.ticks[i];
    const gint x = spec_annotate_find_pixel (tick, panel.width) - line / 2;
    if (tick->label[0] && x > 0 && x + line < panel.width)
      spec_pen_fill (
          pen, (SpecRectangle){panel.x + x, panel.y, line, panel.height}, scene->palette.grid);
  }
  for (guint i = 0; i < level_ticks->count; i++) {
    const gint y = panel.height - 1 -
        spec_annotate_find_pixel (&level_ticks->ticks[i], panel.height) - line / 2;
    if (y > 0 && y + line < panel.height)
      spec_pen_fill (
          pen, (SpecRectangle){panel.x, panel.y + y, panel.width, line}, scene->palette.grid);
  }
}

static void
draw_axes (SpecPen *pen, const SpecScene *scene, SpecRange range)
{
  SpecTicks ticks;
  spec_scene_choose_level_ticks (scene, &ticks, range.low, range.high);
  for (guint c = 0; c < scene->channels; c++) {
    const SpecRectangle panel = spec_annotate_get_panel (scene, c);
    draw_grid (pen, scene, panel, &ticks);
    spec_annotate_upright_ticks (pen, scene, &ticks, panel, SPEC_SIDE_LEFT);
  }
  spec_annotate_upright_name (pen, scene, ticks.name, scene->style.unit, SPEC_SIDE_LEFT);
  spec_annotate_bottom_axis (pen, scene, &scene->frequency_ticks);
}

/* A level's height in a panel: 0 at its bottom and 1 at its top. */
static gdouble
find_height (SpecRange range, SpecLevel level)
{
  return ((gdouble) level / SPEC_LEVELS_PER_DB - range.low) / (range.high - range.low);
}

/* The line has a point in each column. It breaks where there is no data, and where it runs outside
 * the panel, so that it does not seem to lie on the frame. */
static void
draw_trace (SpecPen *pen, const SpecScene *scene, SpecRange range, const SpecTrace *trace, guint c)
{
  const SpecRectangle panel = spec_annotate_get_panel (scene, c);
  const SpecLevel *levels = trace->levels + (gsize) c * panel.width;
  g_autofree SpecPoint *points = g_new (SpecPoint, panel.width);
  guint count = 0;
  gdouble previous = 0;
  for (gint x = 0; x <= panel.width; x++) {
    const gboolean known = x < panel.width && levels[x] != SPEC_LEVEL_NONE;
    const gdouble height = known ? CLAMP (find_height (range, levels[x]), 0, 1) : 0;
    if (!known || (height == previous && (height == 0 || height == 1))) {
      if (count > 1)
        (scene->still ? spec_pen_stroke : spec_pen_stroke_columns) (
            pen, points, count, trace->width * scene->layout.line_width, trace->color);
      count = 0;
    }
    if (known)
      points[count++] = (SpecPoint){panel.x + x + 0.5, panel.y + panel.height * (1 - height)};
    previous = height;
  }
}

static SpecText
get_entry (const SpecScene *scene, const SpecTrace *trace, gboolean brief)
{
  const SpecSceneLayout *layout = &scene->layout;
  return spec_annotate_text (scene, brief ? trace->short_name : trace->name, 0,
      layout->plot_y - layout->em * LEGEND_OFFSET, SPEC_ALIGN_START);
}

static gdouble
measure_legend (
    SpecPen *pen, const SpecScene *scene, const SpecTrace *traces, guint count, gboolean brief)
{
  gdouble width = 0;
  for (guint i = 0; i < count; i++) {
    const SpecText entry = get_entry (scene, &traces[i], brief);
    width += spec_pen_measure (pen, &entry) + entry.size * (SAMPLE_LENGTH + SAMPLE_GAP + ENTRY_GAP);
  }
  return width;
}

/* One row above the plot. Where that is too short the names are shortened, and then made smaller.
 */
static void
draw_legend (SpecPen *pen, const SpecScene *scene, const SpecTrace *traces, guint count)
{
  const SpecSceneLayout *layout = &scene->layout;
  const gint room = layout->width - layout->plot_x;
  const gboolean brief = measure_legend (pen, scene, traces, count, FALSE) > room;
  const gdouble scale = fmin (1, room / measure_legend (pen, scene, traces, count, brief));
  gdouble x = layout->plot_x;
  for (guint i = 0; i < count; i++) {
    SpecText entry = get_entry (scene, &traces[i], brief);
    entry.size *= scale;
    const gdouble y = round (entry.place.y);
    const SpecPoint sample[] = {{x, y}, {x + entry.size * SAMPLE_LENGTH, y}};
    spec_pen_stroke (pen, sample, 2, 2 * layout->line_width, traces[i].color);
    entry.place.x = x + entry.size * (SAMPLE_LENGTH + SAMPLE_GAP);
    spec_pen_write (pen, entry, G_MAXINT);
    x = entry.place.x + spec_pen_measure (pen, &entry) + entry.size * ENTRY_GAP;
  }
}

void
spec_draw_spectrum (
    SpecPen *pen, const SpecScene *scene, SpecRange range, const SpecTrace *traces, guint count)
{
  spec_annotate_panels (pen, scene);
  if (scene->layout.has_axes)
    draw_axes (pen, scene, range);
  if (scene->layout.has_axes && count > 1)
    draw_legend (pen, scene, traces, count);
  for (guint i = count; i-- > 0;)
    for (guint c = 0; c < scene->channels; c++)
      draw_trace (pen, scene, range, &traces[i], c);
}
