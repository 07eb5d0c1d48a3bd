#include "io/tables/csv.h"

#include <math.h>
#include <string.h>

#include "engine/base/error.h"
#include "io/text.h"

#define DIGITS "0123456789"
#define MINUS_SIGN 0x2212
#define EN_DASH 0x2013
#define WINDOWS_EN_DASH 0x96 /* as it comes out of text that was taken for ISO 8859 */
#define RIGHT_QUOTE 0x2019

static gboolean
starts_group_of_three (const char *text)
{
  return strspn (text, DIGITS) == 3;
}

/* Spaces and apostrophes group thousands in every country that uses them. */
static gboolean
is_group_separator (gunichar character)
{
  return g_unichar_isspace (character) || character == '\'' || character == RIGHT_QUOTE;
}

/* Copies the characters of a number, and returns what follows them. */
static const char *
copy_digits (const char *at, SpecCsvNumber *number)
{
  for (gsize length = 0; *at && length + 1 < sizeof number->digits; at = g_utf8_next_char (at)) {
    const gunichar character = g_utf8_get_char (at);
    const gboolean after_digit = length > 0 && g_ascii_isdigit (number->digits[length - 1]);
    if (character == MINUS_SIGN || character == EN_DASH || character == WINDOWS_EN_DASH)
      number->digits[length++] = '-';
    else if (strchr (DIGITS "+-.,eE", *at))
      number->digits[length++] = *at;
    else if (!(after_digit && is_group_separator (character) &&
                 starts_group_of_three (g_utf8_next_char (at))))
      break;
  }
  return at;
}

gboolean
spec_csv_number_parse (const char *cell, SpecCsvNumber *number)
{
  static const char *const units[] = {"", "hz", "k", "khz", "mhz", "ghz", "db", NULL};
  *number = (SpecCsvNumber){0};
  /* A spreadsheet puts an apostrophe before a number that it keeps as text. */
  const char *unit = copy_digits (cell + (*cell == '\''), number);
  while (g_unichar_isspace (g_utf8_get_char (unit)))
    unit = g_utf8_next_char (unit);
  for (gsize i = 0; unit[i] && i + 1 < sizeof number->unit; i++)
    number->unit[i] = g_ascii_tolower (unit[i]);
  return g_strv_contains (units, number->unit) &&
      !(isnan (spec_csv_number_read (number, '.')) && isnan (spec_csv_number_read (number, ',')));
}

gdouble
spec_csv_number_read (const SpecCsvNumber *number, char decimal_mark)
{
  const char *first_digit = number->digits + strspn (number->digits, "+-");
  const gsize first_group = strspn (first_digit, DIGITS);
  gboolean may_group = first_group >= 1 && first_group <= 3 && *first_digit != '0';

  char plain[sizeof number->digits] = {0};
  gsize length = 0;
  for (const char *at = number->digits; *at; at++) {
    if (*at == decimal_mark) {
      plain[length++] = '.';
      may_group = FALSE;
    } else if (*at != '.' && *at != ',') {
      plain[length++] = *at;
    } else if (!may_group || !starts_group_of_three (at + 1) || strpbrk (plain, "eE")) {
      return NAN;
    }
  }

  char *end;
  const gdouble value = g_ascii_strtod (plain, &end);
  const gboolean is_whole = length > 0 && !*end && !g_str_has_suffix (number->digits, ",");
  return is_whole && isfinite (value) ? value : NAN;
}

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
#define LINES_TO_SNIFF 1000

static GStrv
decode_lines (GBytes *contents, GError **error)
{
  g_autoptr (GString) decoded =
      spec_text_decode (g_bytes_get_data (contents, NULL), g_bytes_get_size (contents), NULL);
  if (!decoded || !g_utf8_validate_len (decoded->str, decoded->len, NULL)) {
    spec_refuse_settings (
        error, "It is not text, or is UTF-16 without a byte order mark. Save it as CSV in UTF-8.");
    return NULL;
  }

  /* Files that were joined each bring a byte order mark. */
  g_autoptr (GString) text = g_string_sized_new (decoded->len);
  for (const char *at = decoded->str; *at; at++) {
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
