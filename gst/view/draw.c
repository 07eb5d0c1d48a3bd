#include "gst/view/draw.h"

/* First comes what stands round a plot, whatever it shows: the title, frames, ticks and names. */

typedef enum {
  SPEC_SIDE_LEFT = -1,
  SPEC_SIDE_RIGHT = 1,
} SpecSide;

/* In units of the text's height. */
#define TICK_LENGTH 0.35
#define MINOR_TICK_LENGTH 0.19
#define LABEL_OFFSET 0.6 /* from the axis */
#define NAME_OFFSET 2.5  /* from the bottom axis to the middle of its name */
#define EDGE_OFFSET 1.1  /* from the picture's edge to the middle of an upright name */
#define TITLE_SIZE 1.2
#define TITLE_OFFSET 1.45

/* Text in the scene's size and colour. */
static SpecText
annotate_text (const SpecScene *scene, const char *text, gdouble x, gdouble y, SpecAlign align)
{
  return (SpecText){.text = text,
      .place = {x, y},
      .align = align,
      .size = scene->layout.em,
      .color = scene->palette.text};
}

static SpecRectangle
get_panel (const SpecScene *scene, guint channel)
{
  const SpecSceneLayout *layout = &scene->layout;
  return (SpecRectangle){layout->plot_x, layout->plot_y + channel * layout->panel_pitch,
      layout->plot_width, layout->panel_height};
}

/* The pixel, of `count` along an axis, that holds a tick. */
static gint
find_pixel (const SpecTick *tick, gint count)
{
  return CLAMP (floor (tick->position * count + 1e-6), 0, count - 1);
}

static gint
get_tick_length (const SpecSceneLayout *layout, const SpecTick *tick)
{
  return lround (layout->em * (tick->label[0] ? TICK_LENGTH : MINOR_TICK_LENGTH)) +
      layout->line_width;
}

static void
annotate_frame (SpecPen *pen, const SpecScene *scene, SpecRectangle inside)
{
  const gint line = scene->layout.line_width;
  const SpecRectangle outside = {
      inside.x - line, inside.y - line, inside.width + 2 * line, inside.height + 2 * line};
  spec_pen_fill (pen, outside, scene->palette.lines);
  spec_pen_fill (pen, inside, scene->palette.background);
}

/* Ticks and their labels on one side of `box`. */
static void
upright_ticks (
    SpecPen *pen, const SpecScene *scene, const SpecTicks *ticks, SpecRectangle box, SpecSide side)
{
  const SpecSceneLayout *layout = &scene->layout;
  const gboolean left = side == SPEC_SIDE_LEFT;
  const gint x = left ? box.x : box.x + box.width;
  for (guint i = 0; i < ticks->count; i++) {
    const SpecTick *tick = &ticks->ticks[i];
    const gint y = box.y + box.height - 1 - find_pixel (tick, box.height);
    const gint length = get_tick_length (layout, tick);
    spec_pen_fill (pen,
        (SpecRectangle){
            left ? x - length : x, y - layout->line_width / 2, length, layout->line_width},
        scene->palette.lines);
    spec_pen_write (pen,
        annotate_text (scene, tick->label, x + side * layout->em * LABEL_OFFSET, y,
            left ? SPEC_ALIGN_END : SPEC_ALIGN_START),
        G_MAXINT);
  }
}

/* Writes "Name (unit)", or the unit alone where that is longer than `room`. */
static void
write_axis_name (SpecPen *pen, SpecText name, const char *unit, gint room)
{
  g_autofree char *both = unit ? g_strdup_printf ("%s (%s)", name.text, unit) : NULL;
  if (both) {
    name.text = both;
    if (spec_pen_measure (pen, &name) > room)
      name.text = unit;
  }
  spec_pen_write (pen, name, room);
}

/* "Name (unit)" at that side of the picture. */
static void
upright_name (
    SpecPen *pen, const SpecScene *scene, const char *name, const char *unit, SpecSide side)
{
  const SpecSceneLayout *layout = &scene->layout;
  const gdouble offset = layout->em * EDGE_OFFSET;
  SpecText text =
      annotate_text (scene, name, side == SPEC_SIDE_LEFT ? offset : layout->width - offset,
          layout->plot_y + layout->plot_height / 2.0, SPEC_ALIGN_MIDDLE);
  text.upright = TRUE;
  write_axis_name (pen, text, unit, layout->plot_height + 2 * layout->em);
}

/* Says what the levels are, at that side of the picture. */
static void
name_levels (SpecPen *pen, const SpecScene *scene, const SpecTicks *ticks, SpecSide side)
{
  const char *name = scene->output == SPEC_OUTPUT_COHERENCE ? "Coherence"
      : scene->output == SPEC_OUTPUT_CROSS                  ? "Cross-spectrum"
                                                            : ticks->name;
  upright_name (pen, scene, name, scene->style.unit[0] ? scene->style.unit : NULL, side);
}

/* Ticks, labels and the name below the plot. */
static void
bottom_axis (SpecPen *pen, const SpecScene *scene, const SpecTicks *ticks)
{
  const SpecSceneLayout *layout = &scene->layout;
  const gint bottom = layout->plot_y + layout->plot_height;
  for (guint i = 0; i < ticks->count; i++) {
    const SpecTick *tick = &ticks->ticks[i];
    const gint x = layout->plot_x + find_pixel (tick, layout->plot_width);
    spec_pen_fill (pen,
        (SpecRectangle){
            x - layout->line_width / 2, bottom, layout->line_width, get_tick_length (layout, tick)},
        scene->palette.lines);

    /* A label that the picture's edge would cut is left out. */
    const SpecText label = annotate_text (
        scene, tick->label, x, bottom + layout->em * (LABEL_OFFSET + 0.5), SPEC_ALIGN_MIDDLE);
    if (spec_pen_measure (pen, &label) <= 2 * MIN (x, layout->width - x))
      spec_pen_write (pen, label, G_MAXINT);
  }
  write_axis_name (pen,
      annotate_text (scene, ticks->name, layout->plot_x + layout->plot_width / 2.0,
          bottom + layout->em * NAME_OFFSET, SPEC_ALIGN_MIDDLE),
      ticks->unit, layout->plot_width + 4 * layout->em);
}

/* "Channel 1" where the panels are high enough, else "Ch 1", else numbers, as many as fit. */
static void
write_channel_names (SpecPen *pen, const SpecScene *scene)
{
  const SpecSceneLayout *layout = &scene->layout;
  const SpecPanelNaming naming = spec_scene_choose_naming (scene);
  const char *prefix = naming.prefix;
  const gint plot_end = layout->plot_x + layout->plot_width;
  const gdouble x = *prefix ? plot_end + layout->em : (plot_end + layout->bar_x) / 2.0;
  for (guint c = 0; c < scene->channels; c += naming.every) {
    g_autofree char *numbers = spec_scene_dup_panel_name (scene, c);
    g_autofree char *name = g_strconcat (prefix, numbers, NULL);
    const SpecRectangle panel = get_panel (scene, c);
    SpecText text = annotate_text (scene, name, x, panel.y + panel.height / 2.0, SPEC_ALIGN_MIDDLE);
    text.upright = *prefix != '\0';
    spec_pen_write (pen, text, G_MAXINT);
  }
}

static void
write_title (SpecPen *pen, const SpecScene *scene)
{
  const SpecSceneLayout *layout = &scene->layout;
  const gint x = layout->has_axes ? layout->plot_x : layout->em / 2;
  SpecText title =
      annotate_text (scene, scene->style.title, x, layout->em * TITLE_OFFSET, SPEC_ALIGN_START);
  title.size *= TITLE_SIZE;
  title.bold = TRUE;
  spec_pen_write (pen, title, layout->width - x - layout->em / 2);
}

/* The background, the title, and each panel's frame and name. */
static void
annotate_panels (SpecPen *pen, const SpecScene *scene)
{
  const SpecSceneLayout *layout = &scene->layout;
  spec_pen_fill (
      pen, (SpecRectangle){0, 0, layout->width, layout->height}, scene->palette.background);
  if (layout->has_title)
    write_title (pen, scene);
  if (!layout->has_axes)
    return;
  for (guint c = 0; c < scene->channels; c++)
    annotate_frame (pen, scene, get_panel (scene, c));
  if (spec_scene_names_panels (scene))
    write_channel_names (pen, scene);
}

/* A spectrogram shows levels as colours, against time and frequency. */

static void
draw_frequency_axes (SpecPen *pen, const SpecScene *scene)
{
  const SpecTicks *ticks = &scene->frequency_ticks;
  for (guint c = 0; c < scene->channels; c++)
    upright_ticks (pen, scene, ticks, get_panel (scene, c), SPEC_SIDE_LEFT);

  /* Where the panels are too low for ticks, the name tells their ends. */
  char low[G_ASCII_DTOSTR_BUF_SIZE];
  char high[G_ASCII_DTOSTR_BUF_SIZE];
  g_autofree char *extent =
      g_strdup_printf ("%s to %s Hz", g_ascii_formatd (low, sizeof low, "%.6g", scene->axis.low),
          g_ascii_formatd (high, sizeof high, "%.6g", scene->axis.high));
  upright_name (
      pen, scene, ticks->name, ticks->count || !ticks->unit ? ticks->unit : extent, SPEC_SIDE_LEFT);
}

static void
draw_color_bar (SpecPen *pen, const SpecScene *scene, SpecRange range)
{
  const SpecSceneLayout *layout = &scene->layout;
  const SpecRectangle bar = {layout->bar_x, layout->plot_y, layout->bar_width, layout->plot_height};
  annotate_frame (pen, scene, bar);
  const SpecPixels pixels = spec_pen_get_pixels (pen);
  for (gint row = 0; row < bar.height; row++) {
    guint32 *line = spec_pixels_get_row (pixels, bar.y + bar.height - 1 - row) + bar.x;
    for (gint x = 0; x < bar.width; x++)
      line[x] = scene->palette.shades[(gint) ((row + 0.5) * SPEC_SHADES / bar.height)];
  }
  spec_pen_place_pixels (pen, bar);

  SpecTicks ticks;
  spec_ticks_for_levels (&ticks, range.low, range.high, (gdouble) bar.height / layout->em);
  upright_ticks (pen, scene, &ticks, bar, SPEC_SIDE_RIGHT);
  name_levels (pen, scene, &ticks, SPEC_SIDE_RIGHT);
}

void
spec_draw_backdrop (SpecPen *pen, const SpecScene *scene, SpecRange range)
{
  annotate_panels (pen, scene);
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
  bottom_axis (pen, scene, &ticks);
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
  const gdouble levels_per_unit = spec_scene_get_levels_per_unit (scene);
  const gdouble low = range.low * levels_per_unit;
  const gdouble shades_per_level = SPEC_SHADES / ((range.high - range.low) * levels_per_unit);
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
    spec_pen_place_pixels (pen, get_panel (scene, c));
}

/* A spectrum shows levels as lines, against frequency. */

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
    const gint x = find_pixel (tick, panel.width) - line / 2;
    if (tick->label[0] && x > 0 && x + line < panel.width)
      spec_pen_fill (
          pen, (SpecRectangle){panel.x + x, panel.y, line, panel.height}, scene->palette.grid);
  }
  for (guint i = 0; i < level_ticks->count; i++) {
    const gint y = panel.height - 1 - find_pixel (&level_ticks->ticks[i], panel.height) - line / 2;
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
    const SpecRectangle panel = get_panel (scene, c);
    draw_grid (pen, scene, panel, &ticks);
    upright_ticks (pen, scene, &ticks, panel, SPEC_SIDE_LEFT);
  }
  name_levels (pen, scene, &ticks, SPEC_SIDE_LEFT);
  bottom_axis (pen, scene, &scene->frequency_ticks);
}

/* A level's height in a panel: 0 at its bottom and 1 at its top. */
static gdouble
find_height (const SpecScene *scene, SpecRange range, SpecLevel level)
{
  return (level / spec_scene_get_levels_per_unit (scene) - range.low) / (range.high - range.low);
}

/* The line has a point in each column. It breaks where there is no data, and where it runs outside
 * the panel, so that it does not seem to lie on the frame. A coherence of 0 or 1 does lie there. */
static void
draw_trace (SpecPen *pen, const SpecScene *scene, SpecRange range, const SpecTrace *trace, guint c)
{
  const SpecRectangle panel = get_panel (scene, c);
  const SpecLevel *levels = trace->levels + (gsize) c * panel.width;
  g_autofree SpecPoint *points = g_new (SpecPoint, panel.width);
  guint count = 0;
  gdouble previous = 0;
  for (gint x = 0; x <= panel.width; x++) {
    const gboolean known = x < panel.width && levels[x] != SPEC_LEVEL_NONE;
    const gdouble height = known ? find_height (scene, range, levels[x]) : 0;
    if (!known || fmax (height, previous) < 0 || fmin (height, previous) > 1) {
      if (count > 1)
        (scene->still ? spec_pen_stroke : spec_pen_stroke_columns) (
            pen, points, count, trace->width * scene->layout.line_width, trace->color);
      count = 0;
    }
    if (known)
      points[count++] =
          (SpecPoint){panel.x + x + 0.5, panel.y + panel.height * (1 - CLAMP (height, 0, 1))};
    previous = height;
  }
}

static SpecText
get_entry (const SpecScene *scene, const SpecTrace *trace, gboolean brief)
{
  const SpecSceneLayout *layout = &scene->layout;
  return annotate_text (scene, brief ? trace->short_name : trace->name, 0,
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
  annotate_panels (pen, scene);
  if (scene->layout.has_axes)
    draw_axes (pen, scene, range);
  if (scene->layout.has_axes && count > 1)
    draw_legend (pen, scene, traces, count);
  for (guint i = count; i-- > 0;)
    for (guint c = 0; c < scene->channels; c++)
      draw_trace (pen, scene, range, &traces[i], c);
}
