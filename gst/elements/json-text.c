#include "gst/elements/json-text.h"

#include <math.h>
#include <string.h>

void
spec_json_append_string (GString *json, const char *text)
{
  g_autofree char *mended = g_utf8_validate (text, -1, NULL) ? NULL : g_utf8_make_valid (text, -1);
  g_string_append_c (json, '"');
  for (const char *c = mended ? mended : text; *c; c++) {
    const char *plain = c;
    while ((guchar) *c >= ' ' && *c != '"' && *c != '\\')
      c++;
    g_string_append_len (json, plain, c - plain);
    if (!*c)
      break;
    g_string_append_printf (json, (guchar) *c < ' ' ? "\\u%04x" : "\\%c", *c);
  }
  g_string_append_c (json, '"');
}

void
spec_json_append_strings (GString *json, const GPtrArray *texts)
{
  g_string_append_c (json, '[');
  for (guint i = 0; i < texts->len; i++) {
    g_string_append (json, i ? ", " : "");
    spec_json_append_string (json, texts->pdata[i]);
  }
  g_string_append_c (json, ']');
}

void
spec_json_append_number (GString *json, gdouble number)
{
  char text[G_ASCII_DTOSTR_BUF_SIZE];
  g_ascii_formatd (text, sizeof text, "%.15g", number);
  if (g_ascii_strtod (text, NULL) != number)
    g_ascii_dtostr (text, sizeof text, number);
  g_string_append (json, isfinite (number) ? text : "null");
  if (isfinite (number) && !strpbrk (text, ".e"))
    g_string_append (json, ".0");
}

/* JSON-GLib 1.6 writes 1e-10 as "1e-10.0", and leaves the control code 0x1f bare. */
char *
spec_json_to_text (JsonObject *object, gboolean pretty)
{
  g_autoptr (JsonNode) node = json_node_init_object (json_node_alloc (), object);
  g_autofree char *written = json_to_string (node, pretty);
  GString *text = g_string_sized_new (strlen (written));
  gboolean in_string = FALSE;
  for (const char *c = written; *c;) {
    gsize kept = 1;
    gsize dropped = 0;
    if (*c == '"') {
      in_string = !in_string;
    } else if (*c == '\\') {
      kept = 2;
    } else if (*c == '\x1f') {
      g_string_append (text, "\\u001f");
      kept = 0;
      dropped = 1;
    } else if (*c == 'e' && !in_string) {
      kept += strspn (c + 1, "+-0123456789");
      dropped = c[kept] == '.' ? strlen (".0") : 0;
    }
    g_string_append_len (text, c, (gssize) kept);
    c += kept + dropped;
  }
  return g_string_free (text, FALSE);
}
