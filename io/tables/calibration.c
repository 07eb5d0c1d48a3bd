#include "io/tables/calibration.h"

#include <math.h>
#include <string.h>

#include "engine/base/error.h"
#include "io/tables/calibration-header.h"
#include "io/tables/csv-number.h"
#include "io/tables/file.h"

#define MOST_MEGABYTES 16
#define MOST_COLUMNS 1000

typedef struct {
  const SpecCsvLine *line;
  SpecCsvNumber frequency;
  SpecCsvNumber level;
  gdouble hz;
  gdouble db;
} Point;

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
parse_point (const SpecCsvLine *line, const SpecCalibrationColumns *columns, Point *point)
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
  return spec_calibration_refuse_line (line,
      "is not a frequency and a level, such as \"1000,-170.5\". Mend it, or start it with # if it "
      "is a note.",
      error);
}

/* A title or a footer is passed over, but a row with a slip in it must not be. */
static gboolean
is_spoilt_row (const SpecCsvLine *line, const SpecCalibrationColumns *columns, gboolean is_title)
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
collect_points (GArray *lines, guint first_row, const SpecCalibrationColumns *columns,
    GArray *points, GError **error)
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
      return spec_calibration_refuse_line (footer,
          "stands between rows of numbers. Keep one curve in the file, and start a note with #.",
          error);
    if (line->cell_count > columns->count && line->number_count > 2)
      return spec_calibration_refuse_line (line,
          "has more cells than the lines above. With decimal commas, separate the cells by "
          "semicolons.",
          error);
    g_array_append_val (points, point);
  }
  return TRUE;
}

/* Counts the points before the first that cannot be read with this decimal mark. A level is never
 * in the thousands, so it often tells what a frequency such as 1.250 does not. */
static guint
count_fitting (GArray *points, char mark)
{
  for (guint i = 0; i < points->len; i++) {
    const Point *point = &g_array_index (points, Point, i);
    if (isnan (spec_csv_number_read (&point->frequency, mark)) ||
        strchr (point->level.digits, mark == '.' ? ',' : '.') ||
        isnan (spec_csv_number_read (&point->level, mark)))
      return i;
  }
  return points->len;
}

static gboolean
find_decimal_mark (GArray *points, char *mark, GError **error)
{
  const guint with_point = count_fitting (points, '.'), with_comma = count_fitting (points, ',');
  const guint fitting = MAX (with_point, with_comma);
  *mark = with_comma > with_point ? ',' : '.';
  if (fitting < points->len)
    return spec_calibration_refuse_line (g_array_index (points, Point, fitting).line,
        "mixes decimal points and decimal commas in this file. Use one of them.", error);
  if (with_point != with_comma)
    return TRUE;

  for (guint i = 0; i < points->len; i++) {
    const Point *point = &g_array_index (points, Point, i);
    /* Where commas separate the cells, a point is a decimal point. */
    const gboolean has_plain_point =
        strchr (point->frequency.digits, '.') && point->line->separator == ',';
    if (spec_csv_number_has_mark (&point->frequency) && !has_plain_point)
      return spec_calibration_refuse_line (point->line,
          "has a frequency whose mark may start its decimals or group its thousands. Write it "
          "without the grouping, or with another number of decimals.",
          error);
  }
  return TRUE;
}

static gboolean
read_values (GArray *points, const SpecCalibrationColumns *columns, GError **error)
{
  char mark;
  if (!find_decimal_mark (points, &mark, error))
    return FALSE;
  for (guint i = 0; i < points->len; i++) {
    Point *point = &g_array_index (points, Point, i);
    const char unit = point->frequency.unit[0];
    point->hz = spec_csv_number_read (&point->frequency, mark) *
        (unit ? spec_calibration_hz_per_unit (unit) : columns->hz_per_unit);
    point->db = spec_csv_number_read (&point->level, mark);
    /* Negative frequencies are for I/Q, but more likely a sign of swapped columns. */
    if (!isfinite (point->hz) || (point->hz < 0 && !columns->is_named) ||
        fabs (point->db) > SPEC_MAX_SENSITIVITY_DB)
      return spec_calibration_refuse_line (point->line,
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
      spec_calibration_refuse_line (point->line, fault, error);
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
  SpecCalibrationColumns columns;
  g_autoptr (GArray) points = g_array_new (FALSE, FALSE, sizeof (Point));
  if (!check_first_row (lines, first_row, error) ||
      !spec_calibration_find_columns (lines, first_row, &columns, error) ||
      !collect_points (lines, first_row, &columns, points, error) ||
      !read_values (points, &columns, error))
    return NULL;
  return new_sorted_table (points, path, error);
}

SpecTable *
spec_calibration_read_table (const char *path, GError **error)
{
  g_autoptr (GBytes) contents = spec_read_small_file (path, MOST_MEGABYTES, error);
  return contents ? spec_calibration_parse_table (contents, path, error) : NULL;
}
