/* Reads the rows of a result in CSV, a line at a time. An editor may have added a byte order mark
 * or blank lines, or changed the lines' ends. */
#include <math.h>

#include "engine/plan/half.h"
#include "io/stored/file.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define SPACES " \t\r\n"

/* In seconds. Rows may lie 1 ms off their run, and a spreadsheet rounds. */
#define TIME_TOLERANCE 2e-3

gboolean
spec_stored_csv_is_header (const char *start)
{
  start += g_str_has_prefix (start, BYTE_ORDER_MARK) ? strlen (BYTE_ORDER_MARK) : 0;
  return g_str_has_prefix (start, "utc,time,audio_seconds,channel");
}

/* Returns the length of the next line that is not blank, or -1. */
static gssize
read_line (SpecStoredFile *file)
{
  gssize length;
  do {
    length = getline (&file->line, &file->line_capacity, file->stream);
    file->lines_read++;
  } while (length > 0 && strspn (file->line, SPACES ",") == (gsize) length);
  return length;
}

static gboolean
restart (SpecStoredFile *file, GError **error)
{
  file->lines_read = 0;
  return (fseeko (file->stream, 0, SEEK_SET) == 0 && read_line (file) > 0) ||
      spec_stored_fail (file->path, error);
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
    *has_tail = file->line[length - 1] != '\n';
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

/* Reads the cell after the comma at `*cursor`, and moves on to its end. An empty one is NaN.
 * Returns whether there was a number. */
static gboolean
read_cell (char **cursor, gdouble *number)
{
  *number = NAN;
  if (**cursor != ',')
    return FALSE;
  char *start = *cursor + 1;
  const gdouble read = g_ascii_strtod (start, cursor);
  if (*cursor != start)
    *number = read;
  return *cursor != start;
}

static gboolean
read_channel (SpecStoredFile *file, guint channel, gint64 time, guint8 *values, GError **error)
{
  const SpecShape *frame = &file->format.frame;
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
  return (is_sound && !cursor[strspn (cursor, SPACES ",")]) ||
      spec_stored_refuse (file->path, error,
          "is damaged: line %" G_GUINT64_FORMAT " must hold four labels and %u numbers.",
          file->lines_read, frame->bins);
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
