/* Reads the rows of a result in CSV, a line at a time. An editor or a spreadsheet may have saved
 * the file again in its own way. */
#include <math.h>

#include "engine/plan/half.h"
#include "io/result.h"
#include "io/stored/file.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define SEPARATORS ",;\t"
#define SPACES " \t\r\n"

/* In seconds. Rows may lie 1 ms off their run, and a spreadsheet rounds. */
#define TIME_TOLERANCE 2e-3

/* Gives a line our own form: commas, decimal points, and no quotes or spaces. Spreadsheets part
 * cells with semicolons where the decimal mark is a comma. Among tabs, a comma might group digits,
 * so it is made a fault. */
static void
tidy_line (char *line, char separator)
{
  char *to = line;
  for (const char *from = line; *from; from++) {
    if (*from == separator)
      *to++ = ',';
    else if (*from == ',')
      *to++ = separator == ';' ? '.' : '?';
    else if (*from != '"' && *from != ' ')
      *to++ = *from;
  }
  *to = '\0';
}

static char
find_separator (const char *header)
{
  return header[strcspn (header, SEPARATORS)];
}

gboolean
spec_stored_csv_is_header (const char *start)
{
  const gsize mark = g_str_has_prefix (start, BYTE_ORDER_MARK) ? strlen (BYTE_ORDER_MARK) : 0;
  g_autofree char *line = g_strdup (start + mark);
  tidy_line (line, find_separator (line));
  return g_str_has_prefix (line + strspn (line, SPACES), SPEC_CSV_COLUMNS);
}

/* Returns the length of the next line that is not blank, or -1. */
static gssize
read_line (SpecStoredFile *file)
{
  gssize length;
  do {
    length = getdelim (&file->line, &file->line_capacity, file->line_end, file->stream);
    file->lines_read++;
  } while (length > 0 && strspn (file->line, SPACES SEPARATORS "\"") == (gsize) length);
  return length;
}

/* Reads the header, which shows how the file was saved. */
static gboolean
restart (SpecStoredFile *file, GError **error)
{
  file->lines_read = 0;
  file->line_end = file->line_end ? file->line_end : '\n';
  if (fseeko (file->stream, 0, SEEK_SET) != 0 || read_line (file) < 0)
    return spec_stored_fail (file->path, error);
  const char *end = strchr (file->line, '\r');
  if (end && end[1] && end[1] != '\n') {
    file->line_end = '\r';
    file->lines_read = 0;
    rewind (file->stream);
    read_line (file);
  }
  file->separator = find_separator (file->line);
  file->has_broadband = g_regex_match_simple (
      SPEC_BROADBAND_COLUMN "[" SPACES SEPARATORS "\"]*$", file->line, G_REGEX_RAW, 0);
  return TRUE;
}

gboolean
spec_stored_csv_count_lines (
    SpecStoredFile *file, guint64 *lines, gboolean *has_tail, GError **error)
{
  *lines = 0;
  *has_tail = FALSE;
  if (!restart (file, error))
    return FALSE;
  for (gssize length; !*has_tail && (length = read_line (file)) > 0; *lines += !*has_tail)
    *has_tail = file->line[length - 1] != file->line_end;
  return !ferror (file->stream) || spec_stored_fail (file->path, error);
}

static gboolean
need_line (SpecStoredFile *file, GError **error)
{
  if (read_line (file) > 0)
    return TRUE;
  return ferror (file->stream)
      ? spec_stored_fail (file->path, error)
      : spec_stored_refuse (file->path, error, "was cut short while it was read.");
}

gboolean
spec_stored_csv_seek (SpecStoredFile *file, guint64 row, GError **error)
{
  const gboolean goes_back = row < file->next_row;
  gboolean done = !goes_back || restart (file, error);
  const guint64 lines = (row - (goes_back ? 0 : file->next_row)) * file->format.frame.channels;
  for (guint64 i = 0; done && i < lines; i++)
    done = need_line (file, error);
  return done;
}

/* As g_ascii_strtod (), and five times as quick for a plain decimal. Its digits and its power of
 * ten are both exact in a double, so one division rounds it correctly. */
static gdouble
read_number (char *start, char **end)
{
  static const gdouble powers[] = {
      1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  const gboolean is_negative = *start == '-';
  char *const digits = start + is_negative;
  char *next = digits;
  guint64 whole = 0;
  while (*next >= '0' && *next <= '9')
    whole = 10 * whole + (*next++ - '0');
  const gboolean has_digits = next > digits;
  const char *fraction = next += *next == '.';
  while (*next >= '0' && *next <= '9')
    whole = 10 * whole + (*next++ - '0');
  if (!has_digits || *next != ',' || next - digits >= (gssize) G_N_ELEMENTS (powers))
    return g_ascii_strtod (start, end);
  *end = next;
  return (is_negative ? -1 : 1) * ((gdouble) whole / powers[next - fraction]);
}

/* Reads the cell after the comma at `*cursor`, and moves on to its end. An empty one is NaN.
 * Returns whether there was a number. */
static gboolean
read_cell (char **cursor, gdouble *number)
{
  *number = NAN;
  if (**cursor != ',')
    return FALSE;
  char *start = *cursor + 1;
  const gdouble read = read_number (start, cursor);
  if (*cursor != start)
    *number = read;
  return *cursor != start;
}

static gboolean
read_channel (SpecStoredFile *file, guint channel, gint64 time, guint8 *values, GError **error)
{
  const SpecShape *frame = &file->format.frame;
  if (file->separator != ',' || strpbrk (file->line, "\" "))
    tidy_line (file->line, file->separator);
  char *cursor = file->line + strcspn (file->line, ",");
  gdouble seconds, audio_seconds, number;
  read_cell (&cursor, &seconds);
  read_cell (&cursor, &audio_seconds);
  gboolean is_sound = read_cell (&cursor, &number);
  const gdouble due = (gdouble) time / SPEC_SECOND;
  if (is_sound &&
      (number != channel ||
          (time != SPEC_UNKNOWN_TIME && fabs (seconds - due) > TIME_TOLERANCE + 1e-9 * fabs (due))))
    return spec_stored_refuse (file->path, error,
        "has another time or channel in line %" G_GUINT64_FORMAT
        " than its JSON file says, as when lines were removed or sorted.",
        file->lines_read);

  for (guint bin = 0; bin < frame->bins && is_sound; bin++) {
    is_sound = read_cell (&cursor, &number);
    const float value = (float) number;
    if (frame->type == SPEC_TYPE_FLOAT16)
      spec_halves_from_floats (&value, 1, values + bin * sizeof (SpecHalf));
    else
      memcpy (values + bin * sizeof value, &value, sizeof value);
  }
  if (is_sound && file->has_broadband)
    is_sound = read_cell (&cursor, &number);
  return (is_sound && !cursor[strspn (cursor, SPACES ",")]) ||
      spec_stored_refuse (file->path, error,
          "is damaged: line %" G_GUINT64_FORMAT " must hold four labels and %u numbers.",
          file->lines_read, frame->bins + file->has_broadband);
}

gboolean
spec_stored_csv_read_row (SpecStoredFile *file, gint64 time, guint8 *values, GError **error)
{
  const SpecShape *frame = &file->format.frame;
  for (guint channel = 0; channel < frame->channels; channel++)
    if (!need_line (file, error) ||
        !read_channel (
            file, channel, time, values + channel * spec_shape_channel_bytes (frame), error))
      return FALSE;
  return TRUE;
}
