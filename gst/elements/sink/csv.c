#include "gst/elements/sink/csv.h"

#include <unistd.h>

#include "engine/plan/half.h"
#include "gst/elements/sink/foreign.h"
#include "gst/elements/sink/io.h"

#define FIRST_COLUMNS "utc,time,audio_seconds,channel"

struct SpecCsv {
  char *path;
  int fd;
  guint64 size;
};

static gboolean
has_our_header (const char *start, gsize size)
{
  return g_str_has_prefix (start, FIRST_COLUMNS);
}

gboolean
spec_csv_check_replaceable (const char *path, gboolean *holds_data, GError **error)
{
  return spec_check_replaceable (path, has_our_header, "a table of spectra", holds_data, error);
}

SpecCsv *
spec_csv_open (const char *path, GError **error)
{
  const int fd = spec_io_open (path, error);
  if (fd < 0)
    return NULL;
  SpecCsv *csv = g_new0 (SpecCsv, 1);
  *csv = (SpecCsv){.path = g_strdup (path), .fd = fd};
  return csv;
}

void
spec_csv_close (SpecCsv *csv)
{
  close (csv->fd);
  g_free (csv->path);
  g_free (csv);
}

static void
append_number (GString *line, const char *format, gdouble value)
{
  char text[G_ASCII_DTOSTR_BUF_SIZE];
  g_string_append_c (line, ',');
  g_string_append (line, g_ascii_formatd (text, sizeof text, format, value));
}

static void
append_seconds (GString *line, gint64 time)
{
  if (time == SPEC_UNKNOWN_TIME)
    g_string_append_c (line, ',');
  else
    append_number (line, "%.15g", (gdouble) time / GST_SECOND);
}

static gboolean
write_lines (SpecCsv *csv, const GString *lines, GError **error)
{
  const gboolean written =
      spec_io_write (csv->fd, lines->str, lines->len, csv->size) == lines->len ||
      spec_io_fail (csv->path, GST_RESOURCE_ERROR_WRITE, error);
  if (written)
    csv->size += lines->len;
  const gboolean ends_there = ftruncate (csv->fd, (off_t) csv->size) == 0;
  return written && (ends_there || spec_io_fail (csv->path, GST_RESOURCE_ERROR_WRITE, error));
}

gboolean
spec_csv_reset (SpecCsv *csv, const SpecContents *contents, GError **error)
{
  g_autoptr (GString) header = g_string_new (FIRST_COLUMNS);
  for (guint bin = 0; contents && bin < contents->info->bins; bin++) {
    if (gpu_spectrogram_info_has_frequencies (contents->info))
      append_number (header, "%.12g", gpu_spectrogram_info_get_frequency (contents->info, bin));
    else
      g_string_append_printf (header, ",bin_%u", bin);
  }
  g_string_append_c (header, '\n');
  csv->size = 0;
  return write_lines (csv, header, error);
}

gboolean
spec_csv_append (SpecCsv *csv, const GpuSpectrogramInfo *info, const guint8 *row,
    const SpecRowTimes *times, GError **error)
{
  g_autofree char *utc = times->utc == SPEC_UNKNOWN_TIME ? NULL : spec_utc_to_string (times->utc);
  g_autoptr (GString) lines = g_string_new (NULL);
  const gsize value_bytes = info->frame_bytes / info->channels / info->bins;
  for (guint channel = 0; channel < info->channels; channel++) {
    g_string_append (lines, utc ? utc : "");
    append_seconds (lines, times->stream);
    append_seconds (lines, times->audio);
    g_string_append_printf (lines, ",%u", channel);
    for (guint bin = 0; bin < info->bins; bin++, row += value_bytes) {
      float value;
      if (info->format == GPU_SPECTROGRAM_FORMAT_FLOAT16)
        spec_halves_to_floats (row, 1, &value);
      else
        memcpy (&value, row, sizeof value);
      append_number (lines, "%.9g", value); /* nine digits give back every float32 */
    }
    g_string_append_c (lines, '\n');
  }
  return write_lines (csv, lines, error);
}

gboolean
spec_csv_flush (SpecCsv *csv, GError **error)
{
  return spec_io_flush (csv->fd, csv->path, error);
}
