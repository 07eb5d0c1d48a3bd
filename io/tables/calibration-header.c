#include "io/tables/calibration-header.h"

#include <string.h>

#include "engine/base/error.h"
#include "io/tables/csv-number.h"

#define QUOTED_CHARACTERS 60
#define NO_COLUMN G_MAXUINT

/* A unit as in "f/kHz", "freq_khz" or "kilohertz", but not a quantity as in "10 kHz". */
#define NOT_AFTER_A_NUMBER "(?<![0-9])(?<![0-9] )"
#define AT_START_OF_WORD "(?:(?<![a-z])|(?<=freq)|(?<=frequency))"
#define UNIT NOT_AFTER_A_NUMBER AT_START_OF_WORD "((?:k|m|g|kilo|mega|giga)?(?:hz|hertz))"

gdouble
spec_calibration_hz_per_unit (char letter)
{
  switch (g_ascii_tolower (letter)) {
    case 'k':
      return 1e3;
    case 'm':
      return 1e6;
    case 'g':
      return 1e9;
    default:
      return 1;
  }
}

gboolean
spec_calibration_refuse_line (const SpecCsvLine *line, const char *fault, GError **error)
{
  const glong length = g_utf8_strlen (line->text, -1);
  g_autofree char *start = g_utf8_substring (line->text, 0, MIN (length, QUOTED_CHARACTERS));
  return spec_refuse_settings (error, "Line %u, \"%s%s\", %s", line->number, start,
      length > QUOTED_CHARACTERS ? "..." : "", fault);
}

static gboolean
mentions (const char *text, const char *pattern)
{
  return g_regex_match_simple (pattern, text, G_REGEX_CASELESS, 0);
}

/* Returns the Hz in the first unit of frequency that the text names, or 0 if it names none. */
static gdouble
find_unit (const char *text)
{
  g_autoptr (GRegex) regex = g_regex_new (UNIT, G_REGEX_CASELESS, 0, NULL);
  g_autoptr (GMatchInfo) match = NULL;
  gint start = 0;
  if (!g_regex_match (regex, text, 0, &match) || !g_match_info_fetch_pos (match, 1, &start, NULL))
    return 0;
  return spec_calibration_hz_per_unit (text[start]);
}

static gboolean
holds_number (const SpecCsvLine *line, guint column)
{
  SpecCsvNumber number;
  return column < line->cell_count && spec_csv_number_parse (line->cells[column], &number);
}

/* A header is up to two lines just above the numbers, such as names and then units, with a cell
 * for each column. Returns the index of its first line, or `first_row` if there is none. */
static guint
find_header (GArray *lines, guint first_row)
{
  const SpecCsvLine *row = &g_array_index (lines, SpecCsvLine, first_row);
  guint header = first_row;
  while (header > 0 && header + 2 > first_row) {
    const SpecCsvLine *above = &g_array_index (lines, SpecCsvLine, header - 1);
    const gboolean may_be_words = row->separator == ' ' && above->cell_count > row->cell_count;
    if (above->cell_count < 2 || above->number_count > 0 || may_be_words)
      break;
    header--;
    /* Only a line of bare units has names above it. */
    if (!mentions (above->text, "^(\\W|\\d|[kmg]?hz|db.*)*+$"))
      break;
  }
  return header;
}

static char *
name_column (GArray *lines, guint header, guint first_row, guint column)
{
  GString *name = g_string_new (NULL);
  for (guint i = header; i < first_row; i++) {
    const SpecCsvLine *line = &g_array_index (lines, SpecCsvLine, i);
    if (column < line->cell_count)
      g_string_append_printf (name, "%s, ", line->cells[column]);
  }
  return g_string_free (name, FALSE);
}

/* The patterns go from the surest sign to the least, and the first that fits one column alone
 * decides. `names` has NULL for the columns that are out of the question. */
static guint
pick_column (GPtrArray *names, const char *const *patterns)
{
  for (; *patterns; patterns++) {
    guint found = NO_COLUMN, matches = 0;
    for (guint i = 0; i < names->len; i++) {
      if (names->pdata[i] && mentions (names->pdata[i], *patterns)) {
        found = i;
        matches++;
      }
    }
    if (matches == 1)
      return found;
  }
  return NO_COLUMN;
}

/* A title with a comma in it can look like a header. So the levels come first only if they have a
 * name of their own. */
static gboolean
pick_named_columns (GPtrArray *names, SpecCalibrationColumns *columns)
{
  static const char *const frequency_signs[] = {
      "fr.{1,2}q|frec", "^(?!.*db).*(hz|hertz)", "^f\\b", NULL};
  static const char *const level_signs[] = {"sensi|sens\\b", "db", "level|gain|resp|mag|spl", NULL};
  static const char *const any_name[] = {"", NULL};
  const guint frequency = pick_column (names, frequency_signs);
  if (frequency == NO_COLUMN)
    return FALSE;
  char *name = g_steal_pointer (&names->pdata[frequency]);
  const guint named_level = pick_column (names, level_signs);
  const guint level = named_level != NO_COLUMN ? named_level : pick_column (names, any_name);
  names->pdata[frequency] = name;
  if (level == NO_COLUMN || (named_level == NO_COLUMN && level < frequency))
    return FALSE;
  *columns = (SpecCalibrationColumns){frequency, level, columns->count, TRUE, find_unit (name)};
  return TRUE;
}

/* Without names to go by, there must be just two columns, with the frequencies first. */
static gboolean
pick_two_columns (GPtrArray *names, SpecCalibrationColumns *columns)
{
  guint found = 0;
  for (guint i = 0; i < names->len; i++) {
    if (names->pdata[i])
      *(found++ ? &columns->level : &columns->frequency) = i;
  }
  return found == 2;
}

/* Where no column's name gives the unit, a title may. Only a header that could not be split into
 * cells is believed, since a title may speak of kHz for other reasons. */
static gboolean
find_unit_in_titles (
    GArray *lines, guint header, guint first_row, gdouble *hz_per_unit, GError **error)
{
  *hz_per_unit = 1;
  for (guint i = header; i-- > 0;) {
    const SpecCsvLine *line = &g_array_index (lines, SpecCsvLine, i);
    const gdouble unit = find_unit (line->text);
    if (unit != 0 && i + 1 == first_row && mentions (line->text, "freq|db")) {
      *hz_per_unit = unit;
      return TRUE;
    }
    if (unit > 1)
      return spec_calibration_refuse_line (line,
          "may give the unit of the frequencies, or may not. Name it in a header above the "
          "numbers, such as \"kHz,dB\".",
          error);
  }
  return TRUE;
}

gboolean
spec_calibration_find_columns (
    GArray *lines, guint first_row, SpecCalibrationColumns *columns, GError **error)
{
  const SpecCsvLine *row = &g_array_index (lines, SpecCsvLine, first_row);
  const guint header = find_header (lines, first_row);
  *columns = (SpecCalibrationColumns){.count = row->cell_count};
  for (guint i = header; i < first_row; i++) {
    const guint cells = g_array_index (lines, SpecCsvLine, i).cell_count;
    columns->count = i == header ? cells : MAX (columns->count, cells);
  }

  g_autoptr (GPtrArray) names = g_ptr_array_new_with_free_func (g_free);
  for (guint i = 0; i < row->cell_count; i++)
    g_ptr_array_add (
        names, holds_number (row, i) ? name_column (lines, header, first_row, i) : NULL);
  if (!pick_named_columns (names, columns) && !pick_two_columns (names, columns))
    return spec_calibration_refuse_line (row,
        "has several numbers, and it is not clear which is the frequency and which the "
        "sensitivity. Keep those two columns, or name them so in a header.",
        error);
  return columns->hz_per_unit != 0 ||
      find_unit_in_titles (
          lines, columns->is_named ? header : first_row, first_row, &columns->hz_per_unit, error);
}
