#include "io/tables/csv.h"

#include <string.h>

#include "engine/base/error.h"
#include "io/tables/csv-number.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
#define LINES_TO_SNIFF 1000

static const char *
guess_encoding (const char *bytes, gsize size)
{
  if (size >= 2 && (memcmp (bytes, "\xff\xfe", 2) == 0 || (bytes[0] && !bytes[1])))
    return "UTF-16LE";
  if (size >= 2 && (memcmp (bytes, "\xfe\xff", 2) == 0 || (!bytes[0] && bytes[1])))
    return "UTF-16BE";
  return g_utf8_validate_len (bytes, size, NULL) ? "UTF-8" : "ISO-8859-1";
}

static GStrv
decode_lines (GBytes *contents, GError **error)
{
  gsize size = 0, length = 0;
  const char *bytes = g_bytes_get_data (contents, &size);
  g_autofree char *decoded = size
      ? g_convert (bytes, (gssize) size, "UTF-8", guess_encoding (bytes, size), NULL, &length, NULL)
      : g_strdup ("");
  if (!decoded || !g_utf8_validate_len (decoded, length, NULL)) {
    spec_refuse_settings (error, "It is not text. Save a spreadsheet as CSV.");
    return NULL;
  }

  g_autoptr (GString) text = g_string_sized_new (length);
  for (const char *at = decoded; *at; at++) {
    if (strncmp (at, BYTE_ORDER_MARK, strlen (BYTE_ORDER_MARK)) == 0) {
      at += strlen (BYTE_ORDER_MARK) - 1;
    } else if (strncmp (at, NO_BREAK_SPACE, strlen (NO_BREAK_SPACE)) == 0) {
      g_string_append_c (text, ' ');
      at += strlen (NO_BREAK_SPACE) - 1;
    } else if (at[0] != '\r' || at[1] != '\n') {
      g_string_append_c (text, *at);
    }
  }
  return g_strsplit_set (text->str, "\r\n", -1);
}

static void
clear_line (gpointer data)
{
  SpecCsvLine *line = data;
  g_free (line->text);
  g_strfreev (line->cells);
}

/* A run of spaces separates two cells, where each other separator ends one. */
static SpecCsvLine
split_line (const char *text, char separator)
{
  SpecCsvLine line = {.text = g_strstrip (g_strdup (text)), .separator = separator};
  GPtrArray *cells = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GString) cell = g_string_new (NULL);
  gboolean quoted = FALSE;
  for (const char *at = text;; at++) {
    if (*at == '"') {
      quoted = !quoted;
    } else if (*at && (quoted || !(*at == separator || (separator == ' ' && *at == '\t')))) {
      g_string_append_c (cell, *at);
    } else if (separator != ' ' || cell->len > 0) {
      SpecCsvNumber number;
      char *finished = g_strstrip (g_strdup (cell->str));
      g_ptr_array_add (cells, finished);
      g_string_truncate (cell, 0);
      line.number_count += spec_csv_number_parse (finished, &number);
      if (*finished)
        line.cell_count = cells->len;
    }
    if (!*at)
      break;
  }
  g_ptr_array_set_size (cells, (gint) line.cell_count);
  g_ptr_array_add (cells, NULL);
  line.cells = (GStrv) g_ptr_array_free (cells, FALSE);
  return line;
}

/* Commas come last, because they also stand inside numbers. Spaces also stand inside notes, so
 * they count only in lines of nothing but numbers. */
static char
guess_separator (GStrv texts)
{
  char best = ',';
  guint best_score = 0;
  for (const char *separator = "\t;| ,"; *separator; separator++) {
    guint score = 0;
    for (guint i = 0; i < LINES_TO_SNIFF && texts[i]; i++) {
      SpecCsvLine line = split_line (texts[i], *separator);
      score +=
          line.number_count >= 2 && (*separator != ' ' || line.number_count == line.cell_count);
      clear_line (&line);
    }
    if (score > best_score) {
      best = *separator;
      best_score = score;
    }
  }
  return best;
}

GArray *
spec_csv_split (GBytes *contents, GError **error)
{
  g_auto (GStrv) texts = decode_lines (contents, error);
  if (!texts)
    return NULL;

  const char separator = guess_separator (texts);
  GArray *lines = g_array_new (FALSE, FALSE, sizeof (SpecCsvLine));
  g_array_set_clear_func (lines, clear_line);
  for (guint i = 0; texts[i]; i++) {
    SpecCsvLine line = split_line (texts[i], separator);
    line.number = i + 1;
    if (line.cell_count > 0)
      g_array_append_val (lines, line);
    else
      clear_line (&line);
  }
  return lines;
}
