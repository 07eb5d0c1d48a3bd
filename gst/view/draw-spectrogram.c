#include "gst/view/draw-spectrogram.h"

#include "gst/view/time-ticks.h"

static void
draw_frequency_axes (SpecPen *pen, const SpecScene *scene)
{
  const SpecTicks *ticks = &scene->frequency_ticks;
  for (guint c = 0; c < scene->channels; c++)
    spec_annotate_upright_ticks (
        pen, scene, ticks, spec_annotate_get_panel (scene, c), SPEC_SIDE_LEFT);

  /* Where the panels are too low for ticks, the name tells their ends. */
  char low[G_ASCII_DTOSTR_BUF_SIZE];
  char high[G_ASCII_DTOSTR_BUF_SIZE];
  g_autofree char *extent =
      g_strdup_printf ("%s to %s Hz", g_ascii_formatd (low, sizeof low, "%.6g", scene->axis.low),
          g_ascii_formatd (high, sizeof high, "%.6g", scene->axis.high));
  spec_annotate_upright_name (
      pen, scene, ticks->name, ticks->count || !ticks->unit ? ticks->unit : extent, SPEC_SIDE_LEFT);
}

static void
draw_color_bar (SpecPen *pen, const SpecScene *scene, SpecRange range)
{
  const SpecSceneLayout *layout = &scene->layout;
  const SpecRectangle bar = {layout->bar_x, layout->plot_y, layout->bar_width, layout->plot_height};
  spec_annotate_frame (pen, scene, bar);
  const SpecPixels pixels = spec_pen_get_pixels (pen);
  for (gint row = 0; row < bar.height; row++) {
    guint32 *line = spec_pixels_get_row (pixels, bar.y + bar.height - 1 - row) + bar.x;
    for (gint x = 0; x < bar.width; x++)
      line[x] = scene->palette.shades[(gint) ((row + 0.5) * SPEC_SHADES / bar.height)];
  }
  spec_pen_place_pixels (pen, bar);

  SpecTicks ticks;
  spec_ticks_for_levels (&ticks, range.low, range.high, (gdouble) bar.height / layout->em);
  spec_annotate_upright_ticks (pen, scene, &ticks, bar, SPEC_SIDE_RIGHT);
  spec_annotate_upright_name (pen, scene, ticks.name, scene->style.unit, SPEC_SIDE_RIGHT);
}

void
spec_draw_backdrop (SpecPen *pen, const SpecScene *scene, SpecRange range)
{
  spec_annotate_panels (pen, scene);
  if (scene->layout.has_axes) {
    draw_frequency_axes (pen, scene);
    draw_color_bar (pen, scene, range);
  }
}

void
spec_draw_time_axis (SpecPen *pen, const SpecScene *scene, SpecSpan span, gint64 utc_origin)
{
  if (!scene->layout.has_axes)
    return;
  const gdouble length = (gdouble) scene->layout.plot_width / scene->layout.em;
  SpecTicks ticks;
  if (scene->style.dates && utc_origin != SPEC_VIEW_NO_UTC)
    spec_ticks_for_dates (&ticks, utc_origin, span.from, span.to, length);
  else
    spec_ticks_for_time (&ticks, span.from, span.to, length);
  spec_annotate_bottom_axis (pen, scene, &ticks);
}

/* A still picture hatches what has no data, so that it cannot pass for silence even in gray print.
 */
static guint32
get_no_data_color (const SpecScene *scene, gint x, gint y)
{
  const gint line = scene->layout.line_width;
  return scene->still && (x + y) % (8 * line) < line ? scene->palette.no_data_hatch
                                                     : scene->palette.no_data;
}

void
spec_draw_levels (SpecPen *pen, const SpecScene *scene, SpecRange range, const SpecHistory *history,
    gint64 first, gint64 end)
{
  const SpecSceneLayout *layout = &scene->layout;
  const SpecPixels pixels = spec_pen_get_pixels (pen);
  const gdouble low = range.low * SPEC_LEVELS_PER_DB;
  const gdouble shades_per_level = SPEC_SHADES / ((range.high - range.low) * SPEC_LEVELS_PER_DB);
  for (gint64 slot = first; slot < end; slot++) {
    const gint x = layout->plot_x + spec_ring_index (slot, layout->plot_width);
    const SpecLevel *level = spec_history_get_column (history, slot);
    for (guint c = 0; c < scene->channels; c++) {
      const gint top = layout->plot_y + c * layout->panel_pitch;
      for (gint y = top + layout->panel_height - 1; y >= top; y--, level++) {
        const gdouble shade = (*level - low) * shades_per_level;
        spec_pixels_get_row (pixels, y)[x] = *level == SPEC_LEVEL_NONE
            ? get_no_data_color (scene, x, y)
            : scene->palette.shades[(gint) CLAMP (shade, 0, SPEC_SHADES - 1)];
      }
    }
  }
  for (guint c = 0; c < scene->channels; c++)
    spec_pen_place_pixels (pen, spec_annotate_get_panel (scene, c));
}
