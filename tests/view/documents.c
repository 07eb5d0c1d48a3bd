/* SVG and PDF: their text is text, and their plot is the video's. */
#include <cairo.h>

#include "tests/view/fixture.h"

#define SVG "image/svg+xml, " SMALL

static View *
draw_tone (const char *properties, const char *caps)
{
  View *view = view_new (properties, caps, "");
  view_push_tone (view, 100, 0, 20);
  return view;
}

GST_START_TEST (test_users_text_stays_text)
{
  g_autoptr (View) view = draw_tone ("mode=overview font-size=13", SVG);
  g_object_set (
      view->harness->element, "title", "</text><a>&\x01\xff\"%s", "unit", "dB re 1 µPa²/Hz", NULL);
  g_autoptr (GString) svg = view_finish_document (view);
  assert_svg_text (svg, "</text><a>& \xef\xbf\xbd\"%s");
  assert_svg_text (svg, "Level (dB re 1 µPa²/Hz)");
  fail_unless (g_regex_match_simple ("font-size=\"13\"[^>]*>Time \\(s\\)<", svg->str, 0, 0));

  g_autoptr (GMarkupParseContext) xml =
      g_markup_parse_context_new (&(GMarkupParser){0}, 0, NULL, NULL);
  fail_unless (g_markup_parse_context_parse (xml, svg->str, svg->len, NULL) &&
      g_markup_parse_context_end_parse (xml, NULL));
}
GST_END_TEST;

GST_START_TEST (test_long_title_is_cut_short)
{
  g_autoptr (View) view = draw_tone ("mode=overview", SVG);
  g_autofree char *title = g_strnfill (300, 'x');
  title[299] = '7';
  g_object_set (view->harness->element, "title", title, NULL);
  g_autoptr (GString) svg = view_finish_document (view);
  fail_unless (g_regex_match_simple (">x{20,60}…x{20,60}7<", svg->str, 0, 0));
}
GST_END_TEST;

static cairo_status_t
read_png (void *cursor, unsigned char *data, unsigned int length)
{
  memcpy (data, *(const guchar **) cursor, length);
  *(const guchar **) cursor += length;
  return CAIRO_STATUS_SUCCESS;
}

GST_START_TEST (test_svg_holds_the_plot_of_the_video)
{
  g_autoptr (View) video = draw_tone ("mode=overview", SMALL);
  g_autoptr (Picture) p = view_finish (video);
  g_autoptr (View) view = draw_tone ("mode=overview", SVG);
  g_autoptr (GString) svg = view_finish_document (view);

  g_autofree char *start = g_strdup_printf (
      "x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" xlink:href=\"data:image/png;base64,", p->x,
      p->y, p->plot_width, p->panel_height);
  char *encoded = strstr (svg->str, start);
  fail_unless (encoded);
  encoded += strlen (start);
  encoded[strcspn (encoded, "\"")] = '\0';
  gsize size = 0;
  const guchar *png = g_base64_decode_inplace (encoded, &size);
  cairo_surface_t *image = cairo_image_surface_create_from_png_stream (read_png, &png);
  fail_unless_equals_int (cairo_image_surface_get_height (image), p->panel_height);
  const guint32 *pixels = (const guint32 *) cairo_image_surface_get_data (image);
  for (gint y = 0; y < p->panel_height; y++)
    g_assert_cmphex (
        pixels[y * p->plot_width + 7] & 0xffffff, ==, picture_get_color (p, p->x + 7, p->y + y));
  cairo_surface_destroy (image);
}
GST_END_TEST;

/* A font with a map to Unicode is what lets a reader search and copy the text. */
GST_START_TEST (test_pdf_has_a_page_of_the_size_and_a_font)
{
  g_autoptr (View) view =
      draw_tone (__i__ ? "mode=spectrum" : "mode=overview", "application/pdf, " SMALL);
  g_autoptr (GString) pdf = view_finish_document (view);
  fail_unless (g_str_has_prefix (pdf->str, "%PDF-"));
  static const char *const parts[] = {"/MediaBox [ 0 0 480 270 ]", "/ToUnicode", "%%EOF"};
  for (guint i = 0; i < G_N_ELEMENTS (parts); i++)
    fail_unless (memmem (pdf->str, pdf->len, parts[i], strlen (parts[i])), "no %s", parts[i]);
}
GST_END_TEST;

void
add_documents_tests (TCase *tcase)
{
  tcase_add_test (tcase, test_users_text_stays_text);
  tcase_add_test (tcase, test_long_title_is_cut_short);
  tcase_add_test (tcase, test_svg_holds_the_plot_of_the_video);
  tcase_add_loop_test (tcase, test_pdf_has_a_page_of_the_size_and_a_font, 0, 2);
}
