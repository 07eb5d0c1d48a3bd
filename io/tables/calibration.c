/* Reads a calibration curve from a text file, as people and their spreadsheets save it. */
#include <math.h>
#include <string.h>

#include "io/tables/csv.h"
#include "io/tables/tables.h"

#define QUOTED_CHARACTERS 60
#define NO_COLUMN G_MAXUINT

/* A unit as in "f/kHz", "freq_khz" or "kilohertz", but not a quantity as in "10 kHz". */
#define NOT_AFTER_A_NUMBER "(?<![0-9])(?<![0-9] )"
#define AT_START_OF_WORD "(?:(?<![a-z])|(?<=freq)|(?<=frequency))"
#define UNIT NOT_AFTER_A_NUMBER AT_START_OF_WORD "((?:(?:k|m|g|kilo|mega|giga)[ _]?)?(?:hz|hertz))"

/* A small unit's prefix. Where a code page was guessed wrongly, µ is another Latin or Greek letter.
 */
#define PREFIX "[mnu\\x{b5}-\\x{3ff}]?"
#define PER "(?:\\s*/|[\\W_]?(?:per(?!c)|" PREFIX "(?:pa|pascal|bar)(?![a-z])|g(?![a-z])))"
/* Volts for each unit of what the sensor measures, as in "mV/Pa", "mV_per_g", "mVPa" or "µV Pa-1".
 * The group is the prefix. */
#define VOLTS "(milli|micro|nano|" PREFIX ")[ _]?v(?:olts?)?(?:rms)?" PER
/* The group is the number, as in "Nominal sensitivity 50 mV/Pa". */
#define QUANTITY "([0-9]+(?:[.,][0-9]+)?)\\s*"
#define NOMINAL_VOLTS "(?<!re )(?<![0-9.,])" QUANTITY VOLTS
/* A unit, but not a quantity as in "20 dB gain". */
#define DECIBELS NOT_AFTER_A_NUMBER "db|db([a-z/(]|[\\W_]*re)|(?<![a-z])d[ _]b(?![a-z])|de[cz]ibel"
/* What stands before the volts in "dB re 10 mV/Pa". The group is their number. */
#define REFERENCE "b[\\W_]*(?:(?:re[a-z]*(?: to)?|in)[\\W_]*)?([0-9]+(?:[.,][0-9]+)?|)[\\s_]*"
/* Signs of levels that are neither decibels nor those volts. */
#define OTHER_UNIT                                                                                 \
  "%|percent|/\\s*" PREFIX "(pa|bar)(?![a-z])|(?<![a-z])(" PREFIX "v|volts?|pc(pa|g)?)(?![a-z])"
/* Words that stand above decibels too, as in "Correction factor". */
#define PERHAPS_LINEAR "linear|(?<![a-z])ratio|factor|[(\\[].*[a-z] ?/ ?[a-z(]|" NOMINAL_VOLTS
/* A cell that holds a unit of levels, and not a note. */
#define UNIT_CELL                                                                                  \
  "^\\W*(db(m?v|fs|spl)?(?![a-z])|" VOLTS "|\\w+ ?/ ?" PREFIX                                      \
  "(pa|bar|g|v)\\b|(linear|ratio|%|" PREFIX "v)\\W*$)"
/* Pressure for each volt or count is the inverse of a sensitivity. */
#define INVERSE_UNIT "pa\\s*(/|per)\\s*(" PREFIX "v|count)"

typedef struct {
  guint frequency;
  guint level;
  guint count;       /* no row may have more cells */
  gboolean is_named; /* whether a header names the column of frequencies */
  gdouble hz_per_unit;
} Columns;

typedef struct {
  gboolean is_linear; /* the levels are volts, and not decibels */
  gdouble db;         /* their unit or reference, in dB re 1 V */
} LevelUnit;

typedef struct {
  const SpecCsvLine *line;
  SpecCsvNumber frequency;
  SpecCsvNumber level;
  gdouble hz_per_unit;
  LevelUnit level_unit;
  gdouble hz;
  gdouble db;
} Point;

/* The Hz in a unit whose name starts with this letter: k, M or G in either case, else 1. */
static gdouble
count_hz_per_unit (char letter)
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

/* Sets an error that quotes the line, and returns FALSE. */
static gboolean
refuse_line (const SpecCsvLine *line, const char *fault, GError **error)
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
  return count_hz_per_unit (text[start]);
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
    if (!mentions (above->text, "^(\\W|\\d|[kmg]?hz|db.*|" VOLTS ".*)*+$"))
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
pick_named_columns (GPtrArray *names, Columns *columns)
{
  static const char *const frequency_signs[] = {
      "fr.{1,2}q|frec", "^(?!.*db).*(hz|hertz)", "^f\\b", NULL};
  static const char *const level_signs[] = {
      "sensi|sens\\b", "db", VOLTS, "level|gain|resp|mag|spl", "factor|correction", NULL};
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
  *columns = (Columns){frequency, level, columns->count, TRUE, .hz_per_unit = find_unit (name)};
  return TRUE;
}

/* Without names to go by, there must be just two columns, with the frequencies first. */
static gboolean
pick_two_columns (GPtrArray *names, Columns *columns)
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
      return refuse_line (line,
          "may give the unit of the frequencies, or may not. Name it in a header above the "
          "numbers, such as \"kHz,dB\".",
          error);
  }
  return TRUE;
}

/* Finds volts with this pattern before them, whose one group is their number or empty. Gives them
 * in dB re 1 V. */
static gboolean
find_volts (const char *text, const char *before, gdouble *db)
{
  g_autofree char *pattern = g_strconcat (before, VOLTS, NULL);
  g_autoptr (GRegex) regex = g_regex_new (pattern, G_REGEX_CASELESS, 0, NULL);
  g_autoptr (GMatchInfo) match = NULL;
  if (!g_regex_match (regex, text, 0, &match))
    return FALSE;
  g_autofree char *number = g_match_info_fetch (match, 1);
  g_autofree char *prefix = g_match_info_fetch (match, 2);
  *db = !*prefix                         ? 0
      : mentions (prefix, "^(m|milli)$") ? -60
      : mentions (prefix, "^n")          ? -180
                                         : -120;
  if (*number)
    *db += 20 * log10 (g_ascii_strtod (g_strdelimit (number, ",", '.'), NULL));
  return TRUE;
}

/* A unit, but not a quantity. */
static gboolean
find_linear_unit (const char *text, gdouble *db)
{
  return find_volts (text, NOT_AFTER_A_NUMBER "(?:(?<!\\p{L})|(?<=sens|sensitivity))()", db);
}

static gdouble
estimate_level (const Point *point)
{
  return fmax (
      spec_csv_number_read (&point->level, '.'), spec_csv_number_read (&point->level, ','));
}

/* Only decibels can be 0 or less. */
static gboolean
may_be_linear (GArray *points)
{
  for (guint i = 0; i < points->len; i++) {
    const Point *point = &g_array_index (points, Point, i);
    if (estimate_level (point) <= 0 || *point->level.unit)
      return FALSE;
  }
  return TRUE;
}

static gboolean
refuse_doubtful_unit (const SpecCsvLine *line, GError **error)
{
  return refuse_line (line,
      "may give the sensitivities another unit than dB, or may not. Name their unit in a header "
      "above the numbers, such as \"Hz,mV/Pa\" or \"Hz,dB\".",
      error);
}

/* Takes the levels' unit from `name`, which stands in `line`. Levels without one are decibels. */
static gboolean
read_level_unit (const char *name, const SpecCsvLine *line, gboolean are_positive, LevelUnit *unit,
    GError **error)
{
  *unit = (LevelUnit){0};
  if (mentions (name, INVERSE_UNIT))
    return refuse_line (line,
        "gives pressure for each volt or count, which is the inverse of a sensitivity. Give dB "
        "such as \"dB re 1 V/Pa\", which have the opposite sign.",
        error);
  if (mentions (name, DECIBELS)) {
    find_volts (name, REFERENCE, &unit->db);
    return TRUE;
  }
  unit->is_linear = find_linear_unit (name, &unit->db);
  if (unit->is_linear)
    return TRUE;
  if (mentions (name, OTHER_UNIT) && !mentions (name, NOMINAL_VOLTS))
    return refuse_line (line,
        "gives the sensitivity neither in dB nor in volts for each unit, such as mV/Pa. Convert "
        "it, and name the unit in the header.",
        error);
  return !are_positive || !mentions (name, PERHAPS_LINEAR) || refuse_doubtful_unit (line, error);
}

/* Whether a title says "in mV/Pa", or "50 mV/Pa" above levels of about 50. */
static gboolean
suggests_volts (const char *title, const Point *first)
{
  gdouble unit_db, quantity_db;
  return find_linear_unit (title, &unit_db) ||
      (find_volts (title, QUANTITY, &quantity_db) && find_volts (title, "[0-9]\\s*()", &unit_db) &&
          fabs (20 * log10 (estimate_level (first)) + unit_db - quantity_db) < 6);
}

/* As with frequencies, a title counts only where it is a header that could not be split. `name` is
 * that of the levels' column. */
static gboolean
find_level_unit (GArray *lines, guint first_row, const char *name, gboolean is_named,
    GArray *points, LevelUnit *unit, GError **error)
{
  if (first_row == 0 || points->len == 0)
    return TRUE;
  const SpecCsvLine *all = (const SpecCsvLine *) lines->data;
  const SpecCsvLine *above = &all[first_row - 1];
  const gboolean are_positive = may_be_linear (points);
  const gboolean is_title =
      !is_named && !mentions (name, DECIBELS) && (!are_positive || mentions (name, NOMINAL_VOLTS));
  if (!is_title && !read_level_unit (name, above, are_positive, unit, error))
    return FALSE;
  if (unit->is_linear || mentions (name, DECIBELS))
    return TRUE;
  gdouble db;
  if (!*name && mentions (above->text, "fr.{1,2}q|" UNIT) &&
      (mentions (above->text, DECIBELS) || find_linear_unit (above->text, &db)))
    return read_level_unit (above->text, above, are_positive, unit, error);
  for (guint i = first_row; are_positive && i-- > 0 && !mentions (all[i].text, DECIBELS);) {
    if (suggests_volts (all[i].text, &g_array_index (points, Point, 0)))
      return refuse_doubtful_unit (&all[i], error);
  }
  return TRUE;
}

/* Gives each point its units. They stand above the numbers, or in cells of their own, as in
 * "10,kHz,50,mV/Pa". Such a cell holds for the rows below it too. */
static gboolean
find_units (GArray *lines, guint first_row, const Columns *columns, GArray *points, GError **error)
{
  g_autofree char *name =
      name_column (lines, find_header (lines, first_row), first_row, columns->level);
  LevelUnit unit = {0};
  if (!find_level_unit (lines, first_row, name, columns->is_named, points, &unit, error))
    return FALSE;
  const gboolean names_decibels = mentions (name, DECIBELS);
  const gboolean names_unit = names_decibels || unit.is_linear;
  g_autoptr (GRegex) hertz_cell = g_regex_new ("^" UNIT "$", G_REGEX_CASELESS, 0, NULL);
  g_autoptr (GRegex) unit_cell = g_regex_new (UNIT_CELL, G_REGEX_CASELESS, 0, NULL);
  gdouble hz_per_unit = columns->hz_per_unit;
  const char *known = "";
  for (guint i = 0; i < points->len; i++) {
    Point *point = &g_array_index (points, Point, i);
    const SpecCsvLine *line = point->line;
    for (guint column = 0; line->number_count < line->cell_count && column < line->cell_count;
         column++) {
      const char *cell = line->cells[column];
      const gboolean follows_other_number = column > 0 && column - 1 != columns->frequency &&
          column - 1 != columns->level && holds_number (line, column - 1);
      if (!follows_other_number && g_regex_match (hertz_cell, cell, 0, NULL))
        hz_per_unit = count_hz_per_unit (*cell);
      if (g_str_equal (cell, known) || !g_regex_match (unit_cell, cell, 0, NULL))
        continue;
      if (follows_other_number) {
        if (!names_unit && !*known && g_ascii_strcasecmp (cell, "db") != 0 &&
            estimate_level (point) > 0)
          return refuse_doubtful_unit (line, error);
        continue;
      }
      /* Below "dB", a cell gives the reference. */
      g_autofree char *whole = g_strconcat (names_decibels ? name : "", cell, NULL);
      if (!read_level_unit (whole, line, TRUE, &unit, error))
        return FALSE;
      known = cell;
    }
    point->hz_per_unit = hz_per_unit;
    point->level_unit = unit;
  }
  return TRUE;
}

/* Learns from the text above the numbers which columns hold what. `first_row` is the index of the
 * first line of numbers. */
static gboolean
find_columns (GArray *lines, guint first_row, Columns *columns, GError **error)
{
  const SpecCsvLine *row = &g_array_index (lines, SpecCsvLine, first_row);
  const guint header = find_header (lines, first_row);
  *columns = (Columns){.count = row->cell_count};
  for (guint i = header; i < first_row; i++) {
    const guint cells = g_array_index (lines, SpecCsvLine, i).cell_count;
    columns->count = i == header ? cells : MAX (columns->count, cells);
  }

  g_autoptr (GPtrArray) names = g_ptr_array_new_with_free_func (g_free);
  /* The second row counts too, or a slip in the first would leave the choice to another column. */
  const SpecCsvLine *second = header < first_row && first_row + 1 < lines->len ? row + 1 : row;
  for (guint i = 0; i < MAX (row->cell_count, MIN (second->cell_count, columns->count)); i++) {
    const gboolean has_numbers = holds_number (row, i) || holds_number (second, i);
    g_ptr_array_add (names, has_numbers ? name_column (lines, header, first_row, i) : NULL);
  }
  if (!pick_named_columns (names, columns) && !pick_two_columns (names, columns))
    return refuse_line (row,
        "has several numbers, and it is not clear which is the frequency and which the "
        "sensitivity. Keep those two columns, or name them so in a header.",
        error);
  return columns->hz_per_unit != 0 ||
      find_unit_in_titles (
          lines, columns->is_named ? header : first_row, first_row, &columns->hz_per_unit, error);
}

#define MOST_COLUMNS 1000

static gboolean
is_comment (const SpecCsvLine *line)
{
  /* A spreadsheet's errors, such as #N/A and #DIV/0!, start with # too. */
  if (line->text[0] == '#')
    return !g_regex_match_simple ("^#(N/A|[A-Z/0]+[!?])$", line->cells[0], 0, 0);
  return line->text[0] == '%' || g_str_has_prefix (line->text, "//");
}

static const char *
get_cell (const SpecCsvLine *line, guint column)
{
  return column < line->cell_count ? line->cells[column] : "";
}

static gboolean
parse_point (const SpecCsvLine *line, const Columns *columns, Point *point)
{
  *point = (Point){.line = line};
  const gboolean has_frequency =
      spec_csv_number_parse (get_cell (line, columns->frequency), &point->frequency) &&
      !g_str_equal (point->frequency.unit, "db");
  return has_frequency && spec_csv_number_parse (get_cell (line, columns->level), &point->level) &&
      (!*point->level.unit || g_str_equal (point->level.unit, "db"));
}

static gboolean
refuse_row (const SpecCsvLine *line, GError **error)
{
  return refuse_line (line,
      "is not a frequency and a level, such as \"1000,-170.5\". Mend it, or start it with # if it "
      "is a note.",
      error);
}

/* A title or a footer is passed over, but a row with a slip in it must not be. */
static gboolean
is_spoilt_row (const SpecCsvLine *line, const Columns *columns, gboolean is_title)
{
  SpecCsvNumber number;
  const char *frequency = get_cell (line, columns->frequency);
  if (line->cell_count == 1 && !spec_csv_number_parse (line->cells[0], &number))
    return g_regex_match_simple ("^[0-9][0-9.,]*[\\s;|,]+-?[0-9][0-9.,]*$", line->text, 0, 0);
  return spec_csv_number_parse (frequency, &number) ||
      ((!is_title || g_ascii_isdigit (*frequency)) &&
          spec_csv_number_parse (get_cell (line, columns->level), &number));
}

/* Settings above the table, such as "Gain,12,Serial,4711", have their names between the numbers. */
static guint
find_first_row (GArray *lines)
{
  guint first = lines->len;
  for (guint i = 0; i < lines->len; i++) {
    const SpecCsvLine *line = &g_array_index (lines, SpecCsvLine, i);
    if (is_comment (line) || line->number_count < 2 || line->cell_count > MOST_COLUMNS)
      continue;
    if (2 * line->number_count > line->cell_count)
      return i;
    first = MIN (first, i);
  }
  return first;
}

/* A first row with a slip in it would pass for a title, and hide the header above it. */
static gboolean
check_first_row (GArray *lines, guint first_row, GError **error)
{
  const SpecCsvLine *all = (const SpecCsvLine *) lines->data;
  if (first_row < lines->len) {
    const SpecCsvLine *above = &all[MAX (first_row, 1) - 1];
    return first_row == 0 || is_comment (above) || above->number_count == 0 ||
        above->cell_count != all[first_row].cell_count || refuse_row (above, error);
  }
  for (guint i = 0; i < lines->len; i++) {
    if (all[i].number_count > 0 && !is_comment (&all[i]))
      return refuse_row (&all[i], error);
  }
  return spec_refuse_settings (
      error, "No line holds a frequency in Hz and a level in dB, such as \"1000,-170.5\".");
}

static gboolean
collect_points (
    GArray *lines, guint first_row, const Columns *columns, GArray *points, GError **error)
{
  const char *header = first_row ? g_array_index (lines, SpecCsvLine, first_row - 1).text : "";
  const SpecCsvLine *footer = NULL;
  for (guint i = 0; i < lines->len; i++) {
    const SpecCsvLine *line = &g_array_index (lines, SpecCsvLine, i);
    Point point;
    if (is_comment (line))
      continue;
    if (!parse_point (line, columns, &point)) {
      if (is_spoilt_row (line, columns, i < first_row))
        return refuse_row (line, error);
      if (i > first_row && !footer && !g_str_equal (line->text, header))
        footer = line;
      continue;
    }
    if (footer)
      return refuse_line (footer,
          "stands between rows of numbers. Keep one curve in the file, and start a note with #.",
          error);
    if (line->cell_count > columns->count && line->number_count > 2)
      return refuse_line (line,
          "has more cells than the lines above. With decimal commas, separate the cells by "
          "semicolons.",
          error);
    g_array_append_val (points, point);
  }
  return TRUE;
}

/* Counts the points before the first that cannot be read with this decimal mark. Unless levels
 * may be in the thousands, they often tell what a frequency such as 1.250 does not. */
static guint
count_fitting (GArray *points, char mark, gboolean has_large_levels)
{
  for (guint i = 0; i < points->len; i++) {
    const Point *point = &g_array_index (points, Point, i);
    if (isnan (spec_csv_number_read (&point->frequency, mark)) ||
        (!has_large_levels && strchr (point->level.digits, mark == '.' ? ',' : '.')) ||
        isnan (spec_csv_number_read (&point->level, mark)))
      return i;
  }
  return points->len;
}

static gboolean
find_decimal_mark (GArray *points, char *mark, GError **error)
{
  const gboolean is_linear =
      points->len > 0 && g_array_index (points, Point, 0).level_unit.is_linear;
  /* Volts are in the thousands only where the file can be read in no other way. */
  const gboolean large = is_linear && count_fitting (points, '.', FALSE) < points->len &&
      count_fitting (points, ',', FALSE) < points->len;
  const guint with_point = count_fitting (points, '.', large);
  const guint with_comma = count_fitting (points, ',', large);
  const guint fitting = MAX (with_point, with_comma);
  *mark = with_comma > with_point ? ',' : '.';
  if (fitting < points->len)
    return refuse_line (g_array_index (points, Point, fitting).line,
        "mixes decimal points and decimal commas in this file. Use one of them.", error);
  if (with_point != with_comma)
    return TRUE;

  for (guint i = 0; i < points->len; i++) {
    const Point *point = &g_array_index (points, Point, i);
    /* Where commas separate the cells, a point is a decimal point. */
    const gboolean has_plain_point =
        strchr (point->frequency.digits, '.') && point->line->separator == ',';
    if (strpbrk (point->frequency.digits, ".,") && (large || !has_plain_point))
      return refuse_line (point->line,
          "has a frequency whose mark may start its decimals or group its thousands. Write it "
          "without the grouping, or with another number of decimals.",
          error);
  }
  return TRUE;
}

static gboolean
read_values (GArray *points, const Columns *columns, GError **error)
{
  char mark;
  if (!find_decimal_mark (points, &mark, error))
    return FALSE;
  for (guint i = 0; i < points->len; i++) {
    Point *point = &g_array_index (points, Point, i);
    const char unit = point->frequency.unit[0];
    point->hz = spec_csv_number_read (&point->frequency, mark) *
        (unit ? count_hz_per_unit (unit) : point->hz_per_unit);
    const gdouble level = spec_csv_number_read (&point->level, mark);
    if (point->level_unit.is_linear && (level <= 0 || *point->level.unit))
      return refuse_line (point->line,
          "is not a number of volts above 0, as its unit promises. If it is in dB, say so in the "
          "header.",
          error);
    point->db = (point->level_unit.is_linear ? 20 * log10 (level) : level) + point->level_unit.db;
    /* Negative frequencies are for I/Q, but more likely a sign of swapped columns. */
    if (!isfinite (point->hz) || (point->hz < 0 && !columns->is_named) ||
        fabs (point->db) > SPEC_MAX_SENSITIVITY_DB)
      return refuse_line (point->line,
          "is not a frequency followed by a level within " G_STRINGIFY (
              SPEC_MAX_SENSITIVITY_DB) " dB of 0. If the columns are in another order, name them "
                                       "in a header, such as \"dB,Hz\".",
          error);
  }
  return TRUE;
}

static gint
compare_frequencies (gconstpointer a, gconstpointer b)
{
  const gdouble first = ((const Point *) a)->hz, second = ((const Point *) b)->hz;
  return (first > second) - (first < second);
}

static SpecTable *
new_sorted_table (GArray *points, const char *path, GError **error)
{
  g_array_sort (points, compare_frequencies);
  g_autofree gdouble *values = g_new (gdouble, (gsize) 2 * points->len);
  gsize count = 0;
  for (guint i = 0; i < points->len; i++) {
    const Point *point = &g_array_index (points, Point, i);
    if (i == 0 || point->hz != point[-1].hz) {
      values[count++] = point->hz;
      values[count++] = point->db;
    } else if (point->db != point[-1].db) {
      g_autofree char *fault =
          g_strdup_printf ("gives another level for the frequency of line %u. Keep one of them.",
              point[-1].line->number);
      refuse_line (point->line, fault, error);
      return NULL;
    }
  }
  return spec_table_new (count / 2, 2, values, path);
}

SpecTable *
spec_calibration_parse_table (GBytes *contents, const char *path, GError **error)
{
  g_autoptr (GArray) lines = spec_csv_split (contents, error);
  if (!lines)
    return NULL;
  const guint first_row = find_first_row (lines);
  Columns columns;
  g_autoptr (GArray) points = g_array_new (FALSE, FALSE, sizeof (Point));
  if (!check_first_row (lines, first_row, error) ||
      !find_columns (lines, first_row, &columns, error) ||
      !collect_points (lines, first_row, &columns, points, error) ||
      !find_units (lines, first_row, &columns, points, error) ||
      !read_values (points, &columns, error))
    return NULL;
  return new_sorted_table (points, path, error);
}
