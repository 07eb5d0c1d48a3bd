#include "gst/view/svg.h"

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

void
spec_svg_begin (GString *svg, gint width, gint height)
{
  g_string_append_printf (svg,
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
      "<svg xmlns=\"http://www.w3.org/2000/svg\" xmlns:xlink=\"http://www.w3.org/1999/xlink\" "
      "width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\" font-family=\"sans-serif\" "
      "stroke-linejoin=\"bevel\">\n",
      width, height, width, height);
}

void
spec_svg_end (GString *svg)
{
  g_string_append (svg, "</svg>\n");
}

void
spec_svg_fill (GString *svg, SpecRectangle box, guint32 color)
{
  g_string_append_printf (
      svg, "<rect " BOX_FORMAT " fill=\"#%06x\"/>\n", BOX_ARGS (box), color & 0xffffff);
}

void
spec_svg_stroke (GString *svg, const SpecPoint *points, guint count, gdouble width, guint32 color)
{
  g_string_append_printf (svg, "<polyline fill=\"none\" stroke=\"#%06x\"", color & 0xffffff);
  append_number (svg, " stroke-width=\"", width);
  for (guint i = 0; i < count; i++) {
    append_number (svg, i == 0 ? "\" points=\"" : " ", points[i].x);
    append_number (svg, ",", points[i].y);
  }
  g_string_append (svg, "\"/>\n");
}

void
spec_svg_write (GString *svg, const SpecText *text)
{
  static const char *const anchors[] = {
      [SPEC_ALIGN_START] = "start", [SPEC_ALIGN_MIDDLE] = "middle", [SPEC_ALIGN_END] = "end"};
  const gdouble to_baseline = SPEC_TEXT_MIDDLE * text->size;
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

void
spec_svg_place_png (GString *svg, SpecRectangle box, const GString *png)
{
  g_autofree char *encoded = g_base64_encode ((const guchar *) png->str, png->len);
  g_string_append_printf (
      svg, "<image " BOX_FORMAT " xlink:href=\"data:image/png;base64,", BOX_ARGS (box));
  g_string_append (svg, encoded);
  g_string_append (svg, "\"/>\n");
}
