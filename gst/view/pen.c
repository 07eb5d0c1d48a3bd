#include "gst/view/pen.h"

#include <cairo-pdf.h>
#include <math.h>

/* A document has 96 pixels to the inch, as SVG defines it. */
#define POINTS_PER_PIXEL 0.75

/* From a text's baseline to the middle of its digits, as a share of its size. */
#define TEXT_MIDDLE 0.36

struct SpecPen {
  SpecMedium medium;
  SpecPixels pixels;    /* the pen's own, for a document */
  SpecRectangle bounds; /* of a pen that draws into pixels */
  GString *document;
  cairo_t *cr; /* NULL for SVG */
  PangoLayout *layout;
};

/* These append what a pen draws to an SVG document. Cairo's own SVG turns text into outlines, which
 * can be neither searched nor edited. */

#define BOX_FORMAT "x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\""
#define BOX_ARGS(box) (box).x, (box).y, (box).width, (box).height

/* Writes a decimal point whatever the locale. */
static void
append_number (GString *svg, const char *before, gdouble value)
{
  char digits[G_ASCII_DTOSTR_BUF_SIZE];
  g_string_append (svg, before);
  g_string_append (svg, g_ascii_formatd (digits, sizeof digits, "%.5g", value));
}

/* `gpuspectrogram picture` knows the files that it may replace by this beginning. */
static void
svg_begin (GString *svg, gint width, gint height)
{
  g_string_append_printf (svg,
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
      "<svg xmlns=\"http://www.w3.org/2000/svg\" xmlns:xlink=\"http://www.w3.org/1999/xlink\" "
      "width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\" font-family=\"sans-serif\" "
      "stroke-linejoin=\"bevel\">\n",
      width, height, width, height);
}

static void
svg_fill (GString *svg, SpecRectangle box, guint32 color)
{
  g_string_append_printf (
      svg, "<rect " BOX_FORMAT " fill=\"#%06x\"/>\n", BOX_ARGS (box), color & 0xffffff);
}

static void
svg_stroke (GString *svg, const SpecPoint *points, guint count, gdouble width, guint32 color)
{
  g_string_append_printf (svg, "<polyline fill=\"none\" stroke=\"#%06x\"", color & 0xffffff);
  append_number (svg, " stroke-width=\"", width);
  for (guint i = 0; i < count; i++) {
    append_number (svg, i == 0 ? "\" points=\"" : " ", points[i].x);
    append_number (svg, ",", points[i].y);
  }
  g_string_append (svg, "\"/>\n");
}

static void
svg_write (GString *svg, const SpecText *text)
{
  static const char *const anchors[] = {
      [SPEC_ALIGN_START] = "start", [SPEC_ALIGN_MIDDLE] = "middle", [SPEC_ALIGN_END] = "end"};
  const gdouble to_baseline = TEXT_MIDDLE * text->size;
  if (text->upright) {
    append_number (svg, "<text transform=\"rotate(-90)\" x=\"", -text->place.y);
    append_number (svg, "\" y=\"", text->place.x + to_baseline);
  } else {
    append_number (svg, "<text x=\"", text->place.x);
    append_number (svg, "\" y=\"", text->place.y + to_baseline);
  }
  append_number (svg, "\" font-size=\"", text->size);
  g_autofree char *escaped = g_markup_escape_text (text->text, -1);
  g_string_append_printf (svg, "\"%s text-anchor=\"%s\" fill=\"#%06x\">%s</text>\n",
      text->bold ? " font-weight=\"bold\"" : "", anchors[text->align], text->color & 0xffffff,
      escaped);
}

static void
svg_place_png (GString *svg, SpecRectangle box, const GString *png)
{
  g_autofree char *encoded = g_base64_encode ((const guchar *) png->str, png->len);
  g_string_append_printf (
      svg, "<image " BOX_FORMAT " xlink:href=\"data:image/png;base64,", BOX_ARGS (box));
  g_string_append (svg, encoded);
  g_string_append (svg, "\"/>\n");
}

PangoContext *
spec_pen_new_fonts (void)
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

static SpecPen *
new_pen (PangoContext *fonts, SpecMedium medium, SpecPixels pixels)
{
  /* Letters on whole pixels are sharper, but look unevenly spaced in an enlarged document. */
  pango_context_set_round_glyph_positions (fonts, medium == SPEC_MEDIUM_VIDEO);
  SpecPen *pen = g_new (SpecPen, 1);
  *pen = (SpecPen){.medium = medium, .pixels = pixels, .layout = pango_layout_new (fonts)};
  pango_layout_set_single_paragraph_mode (pen->layout, TRUE);
  pango_layout_set_auto_dir (pen->layout, FALSE);
  return pen;
}

static cairo_surface_t *
wrap_pixels (SpecPixels pixels, SpecRectangle box)
{
  return cairo_image_surface_create_for_data (
      (guint8 *) (spec_pixels_get_row (pixels, box.y) + box.x), CAIRO_FORMAT_RGB24, box.width,
      box.height, pixels.stride);
}

static void
take_surface (SpecPen *pen, cairo_surface_t *surface)
{
  pen->cr = cairo_create (surface);
  cairo_surface_destroy (surface);
  cairo_set_line_join (pen->cr, CAIRO_LINE_JOIN_BEVEL);
}

SpecPen *
spec_pen_new_for_pixels (PangoContext *fonts, SpecPixels pixels, gint width, gint height)
{
  SpecPen *pen = new_pen (fonts, SPEC_MEDIUM_VIDEO, pixels);
  pen->bounds = (SpecRectangle){0, 0, width, height};
  take_surface (pen, wrap_pixels (pixels, pen->bounds));
  return pen;
}

static cairo_status_t
append_bytes (void *string, const unsigned char *data, unsigned int length)
{
  g_string_append_len (string, (const char *) data, length);
  return CAIRO_STATUS_SUCCESS;
}

SpecPen *
spec_pen_new_for_document (PangoContext *fonts, SpecMedium medium, gint width, gint height)
{
  const gint stride = width * sizeof (guint32);
  SpecPen *pen = new_pen (fonts, medium, (SpecPixels){g_malloc0_n (height, stride), stride});
  pen->document = g_string_new (NULL);
  if (medium == SPEC_MEDIUM_SVG) {
    svg_begin (pen->document, width, height);
  } else {
    take_surface (pen,
        cairo_pdf_surface_create_for_stream (
            append_bytes, pen->document, width * POINTS_PER_PIXEL, height * POINTS_PER_PIXEL));
    /* Journals and older LaTeX ask for this version. */
    cairo_pdf_surface_restrict_to_version (cairo_get_target (pen->cr), CAIRO_PDF_VERSION_1_4);
    cairo_pdf_surface_set_metadata (
        cairo_get_target (pen->cr), CAIRO_PDF_METADATA_CREATOR, "gpuspectrogram");
    cairo_scale (pen->cr, POINTS_PER_PIXEL, POINTS_PER_PIXEL);
  }
  return pen;
}

GBytes *
spec_pen_finish (SpecPen *pen)
{
  gboolean drawn = TRUE;
  if (pen->cr) {
    cairo_surface_t *surface = cairo_get_target (pen->cr);
    cairo_surface_finish (surface);
    drawn = cairo_status (pen->cr) == CAIRO_STATUS_SUCCESS &&
        cairo_surface_status (surface) == CAIRO_STATUS_SUCCESS;
    cairo_destroy (pen->cr);
  } else {
    g_string_append (pen->document, "</svg>\n");
  }

  g_autoptr (GBytes) document = NULL;
  if (pen->document) {
    document = g_string_free_to_bytes (pen->document);
    g_free (pen->pixels.data);
  }
  g_object_unref (pen->layout);
  g_free (pen);
  return drawn ? g_steal_pointer (&document) : NULL;
}

static void
set_color (SpecPen *pen, guint32 color)
{
  cairo_set_source_rgb (
      pen->cr, (color >> 16 & 0xff) / 255.0, (color >> 8 & 0xff) / 255.0, (color & 0xff) / 255.0);
}

void
spec_pen_fill (SpecPen *pen, SpecRectangle box, guint32 color)
{
  if (pen->medium == SPEC_MEDIUM_SVG) {
    svg_fill (pen->document, box, color);
    return;
  }
  set_color (pen, color);
  cairo_rectangle (pen->cr, box.x, box.y, box.width, box.height);
  cairo_fill (pen->cr);
}

void
spec_pen_stroke (SpecPen *pen, const SpecPoint *points, guint count, gdouble width, guint32 color)
{
  if (pen->medium == SPEC_MEDIUM_SVG) {
    svg_stroke (pen->document, points, count, width, color);
    return;
  }
  set_color (pen, color);
  cairo_set_line_width (pen->cr, width);
  cairo_new_path (pen->cr);
  for (guint i = 0; i < count; i++)
    cairo_line_to (pen->cr, points[i].x, points[i].y);
  cairo_stroke (pen->cr);
}

/* Covers column `x` from `top` to `bottom`. `share` is how much of the column's width. */
static void
blend_span (SpecPen *pen, gint x, gdouble top, gdouble bottom, gdouble share, guint32 color)
{
  if (x < 0 || x >= pen->bounds.width)
    return;
  for (gint y = MAX (top, 0); y < bottom && y < pen->bounds.height; y++) {
    const guint32 alpha = 256 * share * (MIN (bottom, y + 1) - MAX (top, y));
    guint32 *pixel = spec_pixels_get_row (pen->pixels, y) + x;
    const guint32 red_blue = (color & 0xff00ff) * alpha + (*pixel & 0xff00ff) * (256 - alpha);
    const guint32 green = (color & 0xff00) * alpha + (*pixel & 0xff00) * (256 - alpha);
    *pixel = 0xff000000 | (red_blue >> 8 & 0xff00ff) | (green >> 8 & 0xff00);
  }
}

void
spec_pen_stroke_columns (
    SpecPen *pen, const SpecPoint *points, guint count, gdouble width, guint32 color)
{
  spec_pen_get_pixels (pen);
  for (guint i = 0; i < count; i++) {
    /* Within its column, the line runs from halfway to one neighbour to halfway to the other. */
    const gdouble y = points[i].y;
    const gdouble before = (y + points[i > 0 ? i - 1 : i].y) / 2;
    const gdouble after = (y + points[i + 1 < count ? i + 1 : i].y) / 2;
    const gdouble top = fmin (y, fmin (before, after));
    const gdouble bottom = fmax (y, fmax (before, after));
    const gint x = points[i].x;
    blend_span (pen, x, top - width / 2, bottom + width / 2, 1, color);
    for (gint side = 1; 2 * side - 1 < width; side++) {
      const gdouble share = fmin ((width + 1) / 2 - side, 1);
      blend_span (pen, x - side, top, bottom, share, color);
      blend_span (pen, x + side, top, bottom, share, color);
    }
  }
  spec_pen_place_pixels (pen, pen->bounds);
}

/* Leaves the text in the pen's layout. */
gint
spec_pen_measure (SpecPen *pen, const SpecText *text)
{
  PangoFontDescription *font = pango_font_description_new ();
  pango_font_description_set_family_static (font, "sans-serif");
  pango_font_description_set_weight (font, text->bold ? PANGO_WEIGHT_BOLD : PANGO_WEIGHT_NORMAL);
  pango_font_description_set_absolute_size (font, text->size * PANGO_SCALE);
  pango_layout_set_font_description (pen->layout, font);
  pango_font_description_free (font);

  gint width = 0;
  pango_layout_set_text (pen->layout, text->text, -1);
  pango_layout_get_pixel_size (pen->layout, &width, NULL);
  return width;
}

/* Keeps this many characters. The middle goes, since the names of files often differ at the end. */
static char *
cut_out_middle (const char *text, glong characters)
{
  g_autofree char *start = g_utf8_substring (text, 0, characters - characters / 2);
  const char *end = g_utf8_offset_to_pointer (text, g_utf8_strlen (text, -1) - characters / 2);
  return g_strconcat (start, "…", end, NULL);
}

/* Pango can do this too, but does not tell the text that is left, which SVG needs. */
static char *
shorten (SpecPen *pen, const SpecText *text, gint room)
{
  glong fits = 0;
  glong too_many = g_utf8_strlen (text->text, -1);
  while (fits + 1 < too_many) {
    const glong middle = (fits + too_many) / 2;
    g_autofree char *shorter = cut_out_middle (text->text, middle);
    SpecText trial = *text;
    trial.text = shorter;
    *(spec_pen_measure (pen, &trial) <= room ? &fits : &too_many) = middle;
  }
  return cut_out_middle (text->text, fits);
}

void
spec_pen_write (SpecPen *pen, SpecText text, gint room)
{
  if (!text.text[0])
    return;
  g_autofree char *shortened = NULL;
  gint width = spec_pen_measure (pen, &text);
  if (width > room) {
    shortened = shorten (pen, &text, room);
    text.text = shortened;
    width = spec_pen_measure (pen, &text);
  }
  if (pen->medium == SPEC_MEDIUM_SVG) {
    svg_write (pen->document, &text);
    return;
  }

  const gdouble to_middle =
      (gdouble) pango_layout_get_baseline (pen->layout) / PANGO_SCALE - TEXT_MIDDLE * text.size;
  cairo_save (pen->cr);
  set_color (pen, text.color);
  cairo_translate (pen->cr, round (text.place.x), round (text.place.y));
  if (text.upright)
    cairo_transform (pen->cr, &(cairo_matrix_t){.yx = -1, .xy = 1});
  cairo_move_to (pen->cr, round (-0.5 * text.align * width), round (-to_middle));
  pango_cairo_show_layout (pen->cr, pen->layout);
  cairo_restore (pen->cr);
}

SpecPixels
spec_pen_get_pixels (SpecPen *pen)
{
  if (pen->medium == SPEC_MEDIUM_VIDEO)
    cairo_surface_flush (cairo_get_target (pen->cr));
  return pen->pixels;
}

void
spec_pen_place_pixels (SpecPen *pen, SpecRectangle box)
{
  if (pen->medium == SPEC_MEDIUM_VIDEO) {
    cairo_surface_mark_dirty (cairo_get_target (pen->cr));
    return;
  }

  cairo_surface_t *image = wrap_pixels (pen->pixels, box);
  if (pen->medium == SPEC_MEDIUM_SVG) {
    g_autoptr (GString) png = g_string_new (NULL);
    cairo_surface_write_to_png_stream (image, append_bytes, png);
    svg_place_png (pen->document, box, png);
  } else {
    cairo_save (pen->cr);
    cairo_set_source_surface (pen->cr, image, box.x, box.y);
    cairo_pattern_set_filter (cairo_get_source (pen->cr), CAIRO_FILTER_NEAREST);
    cairo_paint (pen->cr);
    cairo_restore (pen->cr);
  }
  cairo_surface_destroy (image);
}
