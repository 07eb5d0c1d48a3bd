#include "gst/view/draw.h"

#include <math.h>

/* In units of the text's height. */
#define TICK_LENGTH 0.35
#define LABEL_OFFSET 0.6 /* from the axis */
#define EDGE_OFFSET 1.1  /* from the picture's edge to the middle of an axis's name */
#define TITLE_SIZE 1.2
#define TITLE_OFFSET 1.45

/* Which point of a text goes to the place given, along its direction of writing. */
#define ALIGN_START 0.0
#define ALIGN_MIDDLE 0.5
#define ALIGN_END 1.0

typedef struct {
  cairo_t *cr;
  PangoLayout *text;
  const SpecScene *scene;
  const SpecLayout *layout;
  gdouble em;
  gint line_width;
} Pen;

PangoContext *
spec_draw_new_fonts (void)
{
  /* The default font map belongs to one thread, and a stream's thread changes. */
  PangoFontMap *map = pango_cairo_font_map_new ();
  PangoContext *fonts = pango_font_map_create_context (map);
  g_object_unref (map);

  /* The desktop's subpixel order would leave coloured fringes in a file. */
  cairo_font_options_t *options = cairo_font_options_create ();
  cairo_font_options_set_antialias (options, CAIRO_ANTIALIAS_GRAY);
  cairo_font_options_set_hint_style (options, CAIRO_HINT_STYLE_SLIGHT);
  pango_cairo_context_set_font_options (fonts, options);
  cairo_font_options_destroy (options);
  return fonts;
}

static void
set_font (Pen *pen, gdouble size, PangoWeight weight)
{
  PangoFontDescription *font = pango_font_description_new ();
  pango_font_description_set_family_static (font, "sans-serif");
  pango_font_description_set_weight (font, weight);
  pango_font_description_set_absolute_size (font, size * PANGO_SCALE);
  pango_layout_set_font_description (pen->text, font);
  pango_font_description_free (font);
}

static Pen
open_pen (SpecPixels pixels, PangoContext *fonts, const SpecScene *scene)
{
  const SpecLayout *layout = &scene->layout;
  cairo_surface_t *surface = cairo_image_surface_create_for_data (
      pixels.data, CAIRO_FORMAT_RGB24, layout->width, layout->height, pixels.stride);
  Pen pen = {cairo_create (surface), pango_layout_new (fonts), scene, layout, layout->em,
      MAX (1, layout->em / 14)};
  cairo_surface_destroy (surface);
  set_font (&pen, pen.em, PANGO_WEIGHT_NORMAL);
  return pen;
}

static void
close_pen (Pen *pen)
{
  g_object_unref (pen->text);
  cairo_destroy (pen->cr);
}

static void
set_color (Pen *pen, guint32 color)
{
  cairo_set_source_rgb (
      pen->cr, (color >> 16 & 0xff) / 255.0, (color >> 8 & 0xff) / 255.0, (color & 0xff) / 255.0);
}

static void
fill (Pen *pen, guint32 color, gint x, gint y, gint width, gint height)
{
  set_color (pen, color);
  cairo_rectangle (pen->cr, x, y, width, height);
  cairo_fill (pen->cr);
}

/* Returns the text's width. It is never read as markup. */
static gint
set_text (Pen *pen, const char *text)
{
  gint width = 0;
  pango_layout_set_text (pen->text, text, -1);
  pango_layout_get_pixel_size (pen->text, &width, NULL);
  return width;
}

/* Shows the text that was set, with the middle of its digits level with the place given. */
static void
show_text (Pen *pen, gdouble x, gdouble y, gdouble align, gboolean upright)
{
  gint width = 0;
  pango_layout_get_pixel_size (pen->text, &width, NULL);
  const gdouble to_middle =
      (gdouble) pango_layout_get_baseline (pen->text) / PANGO_SCALE - 0.36 * pen->em;
  cairo_save (pen->cr);
  set_color (pen, pen->scene->palette.text);
  cairo_translate (pen->cr, round (x), round (y));
  if (upright)
    cairo_transform (pen->cr, &(cairo_matrix_t){.yx = -1, .xy = 1});
  cairo_move_to (pen->cr, round (-align * width), round (-to_middle));
  pango_cairo_show_layout (pen->cr, pen->text);
  cairo_restore (pen->cr);
}

/* "Name (unit)", or the unit alone where that is longer than `room`. */
static void
set_axis_name (Pen *pen, const char *name, const char *unit, gint room)
{
  g_autofree char *text = g_strdup_printf ("%s (%s)", name, unit);
  if (set_text (pen, text) > room)
    set_text (pen, unit);
}

static void
show_upright_name (Pen *pen, const char *name, const char *unit, gdouble x)
{
  const SpecLayout *layout = pen->layout;
  set_axis_name (pen, name, unit, layout->plot_height + 2 * layout->em);
  show_text (pen, x, layout->plot_y + layout->plot_height / 2.0, ALIGN_MIDDLE, TRUE);
}

/* The pixel, of `count` along an axis, that holds a tick. */
static gint
find_pixel (const SpecTick *tick, gint count)
{
  return CLAMP (floor (tick->position * count + 1e-6), 0, count - 1);
}

/* `side` is -1 for ticks to the left of `x`, and 1 for ticks to its right. */
static void
draw_upright_ticks (Pen *pen, const SpecTicks *ticks, gint x, gint top, gint height, gint side)
{
  for (guint i = 0; i < ticks->count; i++) {
    const SpecTick *tick = &ticks->ticks[i];
    const gint y = top + height - 1 - find_pixel (tick, height);
    const gint length = lround (pen->em * TICK_LENGTH * (tick->label[0] ? 1 : 0.55));
    fill (pen, pen->scene->palette.lines, x, y - pen->line_width / 2,
        side * (length + pen->line_width), pen->line_width);
    set_text (pen, tick->label);
    show_text (
        pen, x + side * pen->em * LABEL_OFFSET, y, side < 0 ? ALIGN_END : ALIGN_START, FALSE);
  }
}

/* The inside is drawn over later. */
static void
draw_frame (Pen *pen, gint x, gint y, gint width, gint height)
{
  const gint line = pen->line_width;
  fill (pen, pen->scene->palette.lines, x - line, y - line, width + 2 * line, height + 2 * line);
}

static void
draw_panels (Pen *pen)
{
  const SpecScene *scene = pen->scene;
  const SpecLayout *layout = pen->layout;
  for (guint c = 0; c < scene->channels; c++) {
    const gint top = layout->plot_y + c * layout->panel_pitch;
    draw_frame (pen, layout->plot_x, top, layout->plot_width, layout->panel_height);
    draw_upright_ticks (
        pen, &scene->frequency_ticks, layout->plot_x, top, layout->panel_height, -1);
  }

  char low[G_ASCII_DTOSTR_BUF_SIZE];
  char high[G_ASCII_DTOSTR_BUF_SIZE];
  g_autofree char *extent =
      g_strdup_printf ("%s to %s Hz", g_ascii_formatd (low, sizeof low, "%.6g", scene->axis.low),
          g_ascii_formatd (high, sizeof high, "%.6g", scene->axis.high));
  show_upright_name (pen, "Frequency",
      scene->frequency_ticks.count ? scene->frequency_ticks.unit : extent, pen->em * EDGE_OFFSET);
}

/* "Channel 1" where the panels are high enough, else "Ch 1", else numbers, as many as fit. */
static void
draw_channel_names (Pen *pen)
{
  const SpecLayout *layout = pen->layout;
  const guint channels = pen->scene->channels;
  const gdouble height = layout->panel_height / pen->em;
  const char *prefix = height >= 7 ? "Channel " : height >= 3.5 ? "Ch " : "";
  guint every = 1;
  while (every * layout->panel_pitch < 1.1 * pen->em)
    every *= 2;

  const gint plot_end = layout->plot_x + layout->plot_width;
  const gdouble x = *prefix ? plot_end + pen->em : (plot_end + layout->bar_x) / 2.0;
  for (guint c = 0; c < channels; c += every) {
    g_autofree char *name = g_strdup_printf ("%s%u", prefix, c + 1);
    set_text (pen, name);
    show_text (pen, x, layout->plot_y + c * layout->panel_pitch + layout->panel_height / 2.0,
        ALIGN_MIDDLE, *prefix != '\0');
  }
}

static void
draw_color_bar (Pen *pen, SpecRange range)
{
  const SpecLayout *layout = pen->layout;
  const gint height = layout->plot_height;
  draw_frame (pen, layout->bar_x, layout->plot_y, layout->bar_width, height);
  for (gint row = 0; row < height; row++)
    fill (pen, pen->scene->palette.shades[(gint) ((row + 0.5) * SPEC_SHADES / height)],
        layout->bar_x, layout->plot_y + height - 1 - row, layout->bar_width, 1);

  SpecTicks ticks;
  spec_ticks_for_levels (&ticks, range.low, range.high, height / pen->em);
  draw_upright_ticks (pen, &ticks, layout->bar_x + layout->bar_width, layout->plot_y, height, 1);
  show_upright_name (pen, "Level", pen->scene->unit, layout->width - pen->em * EDGE_OFFSET);
}

static void
draw_title (Pen *pen)
{
  const SpecLayout *layout = pen->layout;
  const gint x = layout->has_axes ? layout->plot_x : layout->em / 2;
  cairo_rectangle (pen->cr, 0, 0, layout->width, layout->plot_y - pen->line_width);
  cairo_clip (pen->cr);
  set_font (pen, pen->em * TITLE_SIZE, PANGO_WEIGHT_BOLD);
  pango_layout_set_single_paragraph_mode (pen->text, TRUE);
  pango_layout_set_auto_dir (pen->text, FALSE);
  pango_layout_set_ellipsize (pen->text, PANGO_ELLIPSIZE_END);
  pango_layout_set_width (pen->text, (layout->width - x - layout->em / 2) * PANGO_SCALE);
  set_text (pen, pen->scene->style.title);
  show_text (pen, x, pen->em * TITLE_OFFSET, ALIGN_START, FALSE);
}

void
spec_draw_backdrop (SpecPixels pixels, PangoContext *fonts, const SpecScene *scene, SpecRange range)
{
  Pen pen = open_pen (pixels, fonts, scene);
  fill (&pen, scene->palette.background, 0, 0, scene->layout.width, scene->layout.height);
  if (scene->layout.has_axes) {
    draw_panels (&pen);
    if (scene->channels > 1)
      draw_channel_names (&pen);
    draw_color_bar (&pen, range);
  }
  if (scene->layout.has_title)
    draw_title (&pen);
  close_pen (&pen);
}

void
spec_draw_time_axis (SpecPixels pixels, PangoContext *fonts, const SpecScene *scene, SpecSpan span)
{
  const SpecLayout *layout = &scene->layout;
  if (!layout->has_axes)
    return;

  Pen pen = open_pen (pixels, fonts, scene);
  const gint bottom = layout->plot_y + layout->plot_height;
  SpecTicks ticks;
  spec_ticks_for_time (&ticks, span.from, span.to, layout->plot_width / pen.em);
  for (guint i = 0; i < ticks.count; i++) {
    const gint x = layout->plot_x + find_pixel (&ticks.ticks[i], layout->plot_width);
    fill (&pen, scene->palette.lines, x - pen.line_width / 2, bottom, pen.line_width,
        lround (pen.em * TICK_LENGTH) + pen.line_width);
    set_text (&pen, ticks.ticks[i].label);
    show_text (&pen, x, bottom + pen.em * (LABEL_OFFSET + 0.5), ALIGN_MIDDLE, FALSE);
  }
  set_axis_name (&pen, "Time", ticks.unit, layout->plot_width);
  show_text (
      &pen, layout->plot_x + layout->plot_width / 2.0, bottom + pen.em * 2.5, ALIGN_MIDDLE, FALSE);
  close_pen (&pen);
}

void
spec_draw_levels (SpecPixels pixels, const SpecScene *scene, SpecRange range,
    const SpecHistory *history, gint64 first, gint64 end)
{
  const SpecLayout *layout = &scene->layout;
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
            ? scene->palette.no_data
            : scene->palette.shades[(gint) CLAMP (shade, 0, SPEC_SHADES - 1)];
      }
    }
  }
}
