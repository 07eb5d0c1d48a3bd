/* Opens an array with its JSON, and holds the two to each other. */
#include "io/stored/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "io/npy.h"
#include "io/reader/reader.h"
#include "io/result.h"

#define START_BYTES 512
#define MOST_ROWS (G_GUINT64_CONSTANT (1) << 48)

typedef enum {
  KIND_EMPTY,
  KIND_CSV,
  KIND_NPY,
  KIND_OTHER_NPY,
  KIND_OTHER,
} Kind;

/* What the start of an array's file tells. */
typedef struct {
  Kind kind;
  SpecValueType type;
  guint64 sizes[4];
  guint64 data_start;
} Header;

gboolean
spec_stored_refuse (const char *path, GError **error, const char *format, ...)
{
  va_list arguments;
  va_start (arguments, format);
  g_autofree char *rest = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  g_autofree char *name = g_filename_display_name (path);
  g_set_error (error, SPEC_READER_ERROR, SPEC_READER_ERROR_BAD_FILE, "%s %s", name, rest);
  return FALSE;
}

gboolean
spec_stored_fail (const char *path, GError **error)
{
  const int cause = errno;
  g_autofree char *name = g_filename_display_name (path);
  g_set_error (error, SPEC_READER_ERROR,
      cause == ENOENT ? SPEC_READER_ERROR_NOT_FOUND : SPEC_READER_ERROR_SYSTEM,
      "%s cannot be read: %s.", name, g_strerror (cause));
  return FALSE;
}

/* Returns how many bytes it read, or -1. `start` must be all zeros, so that it ends as a text. */
static gssize
read_start (int fd, char start[START_BYTES])
{
  return pread (fd, start, START_BYTES - 1, 0);
}

/* A named pipe would otherwise wait for a writer. */
static int
open_for_reading (const char *path)
{
  return open (path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static gboolean
parse_npy_header (const char *start, Header *header)
{
  SpecNpyHeader npy;
  if (!spec_npy_parse_header ((const guint8 *) start, START_BYTES, &npy) ||
      !spec_npy_is_like_result (&npy) || npy.sizes[0] > MOST_ROWS)
    return FALSE;
  header->type = npy.kind == 'c' ? SPEC_TYPE_COMPLEX64
      : npy.item_bytes == 2      ? SPEC_TYPE_FLOAT16
                                 : SPEC_TYPE_FLOAT32;
  header->data_start = npy.data_start;
  memcpy (header->sizes, npy.sizes, sizeof header->sizes);
  return TRUE;
}

static gboolean
read_header (int fd, Header *header)
{
  char start[START_BYTES] = {0};
  const gssize size = read_start (fd, start);
  *header = (Header){.kind = size == 0 ? KIND_EMPTY : KIND_OTHER};
  if (g_str_has_prefix (start, SPEC_NPY_MAGIC))
    header->kind = parse_npy_header (start, header) ? KIND_NPY : KIND_OTHER_NPY;
  else if (spec_stored_csv_is_header (start))
    header->kind = KIND_CSV;
  return size >= 0;
}

static gboolean
is_named_like_result (const char *path)
{
  return g_str_has_suffix (path, ".npy") ||
      spec_file_format_for_name (path) == SPEC_FILE_FORMAT_CSV;
}

gboolean
spec_stored_is_our_json (const char *path)
{
  g_autofree char *text = NULL;
  return g_str_has_suffix (path, ".json") && g_file_test (path, G_FILE_TEST_IS_REGULAR) &&
      g_file_get_contents (path, &text, NULL, NULL) && strstr (text, "\"gpuspectrogram\"");
}

/* An array without its JSON counts, and so does a ruined one with it. They are then refused, where
 * passing over them would lose their rows in silence. An empty file has none to lose, unless its
 * JSON says that it had some. */
gboolean
spec_stored_file_is_result (const char *path)
{
  g_autofree char *json_path = spec_result_dup_json_path (path);
  const gboolean is_named = is_named_like_result (path);
  if (!is_named && !g_file_test (json_path, G_FILE_TEST_EXISTS))
    return FALSE;
  Header header;
  const int fd = open_for_reading (path);
  const gboolean is_readable = fd >= 0 && read_header (fd, &header);
  if (fd >= 0)
    close (fd);
  if (!is_readable)
    return is_named;
  if (header.kind == KIND_NPY && header.sizes[0] == 0)
    return spec_stored_is_our_json (json_path);
  return header.kind == KIND_NPY || header.kind == KIND_CSV ||
      (is_named && spec_stored_is_our_json (json_path));
}

/* How much an array's file holds at one moment. */
typedef struct {
  Header header;
  guint64 bytes;
  guint64 lines; /* of a CSV file */
  gboolean has_tail;
} Extent;

static gboolean
measure (SpecStoredFile *file, Extent *extent, GError **error)
{
  struct stat status;
  const int fd = fileno (file->stream);
  if (!read_header (fd, &extent->header) || fstat (fd, &status) != 0)
    return spec_stored_fail (file->path, error);
  if (extent->header.kind == KIND_OTHER)
    return spec_stored_refuse (file->path, error, "%s",
        spec_stored_is_our_json (file->path)
            ? "only describes a result. Name the .npy or CSV file beside it."
            : "is not a result of gpuspectrogram: it starts neither like a NumPy array nor with "
              "the "
              "columns " SPEC_CSV_COLUMNS ".");
  if (extent->header.kind == KIND_OTHER_NPY)
    return spec_stored_refuse (file->path, error,
        "is not a result of gpuspectrogram, whose arrays have three or four axes of float32, "
        "float16 or complex64, in C order.");
  const gboolean has_grown = (guint64) status.st_size != extent->bytes;
  extent->bytes = status.st_size;
  file->inode = status.st_ino;
  file->is_csv = extent->header.kind == KIND_CSV;
  file->data_start = extent->header.data_start;
  return !file->is_csv || !has_grown || file->was_counted_before ||
      spec_stored_csv_count_lines (file, &extent->lines, &extent->has_tail, error);
}

static gboolean
check_shape (const SpecStoredFile *file, const Header *header, GError **error)
{
  const SpecStoredFormat *format = &file->format;
  const SpecClipFormat *clip = &format->clip;
  const guint bins = spec_clip_output_shape (clip, &format->frame).bins;
  guint64 sizes[4] = {header->sizes[0], format->frame.channels, bins, clip->frames ? bins : 0};
  if (clip->frames)
    sizes[clip->layout == SPEC_LAYOUT_FRAMES_BINS ? 2 : 3] = clip->frames;
  const gboolean fits = file->is_csv
      ? !clip->frames && format->frame.type != SPEC_TYPE_COMPLEX64
      : header->type == format->frame.type && memcmp (sizes, header->sizes, sizeof sizes) == 0;
  return fits ||
      spec_stored_refuse (file->path, error,
          "has another shape or type than its JSON file describes, so the two do not belong "
          "together.");
}

/* Only a result that is not complete may hold less than it should, as after a power cut. */
static gboolean
count_rows (SpecStoredFile *file, const Extent *extent, GError **error)
{
  const SpecStoredFormat *format = &file->format;
  const gboolean is_complete = !file->incomplete_reason;
  const guint64 stated = extent->header.sizes[0];
  const guint64 lines = extent->lines + (extent->has_tail && is_complete);
  if (stated == 0 && lines == 0) {
    file->rows = 0;
    return TRUE;
  }
  if (!format->settings)
    return spec_stored_refuse (file->path, error, "has rows, but its JSON file tells of none.");
  if (!check_shape (file, &extent->header, error))
    return FALSE;

  const guint64 room = (extent->bytes - MIN (file->data_start, extent->bytes)) / format->row_bytes;
  file->rows = file->is_csv ? lines / format->frame.channels : MIN (stated, room);
  if (is_complete && file->is_csv && lines % format->frame.channels != 0)
    return spec_stored_refuse (
        file->path, error, "lacks lines: each frame needs %u.", format->frame.channels);
  return !is_complete || file->rows >= stated ||
      spec_stored_refuse (file->path, error,
          "is cut short: it holds %" G_GUINT64_FORMAT " of its %" G_GUINT64_FORMAT " rows.",
          file->rows, stated);
}

/* A writer lists a run before it adds the run's rows, so the array is measured first. If the JSON
 * is then complete, the last rows may have come in between. */
SpecStoredFile *
spec_stored_file_open (const char *path, guint64 rows, SpecHeadCache *cache, GError **error)
{
  g_autoptr (SpecStoredFile) file = g_new (SpecStoredFile, 1);
  const int fd = open_for_reading (path);
  if (fd < 0)
    spec_stored_fail (path, error);
  *file = (SpecStoredFile){g_strdup (path), spec_result_dup_json_path (path),
      fd < 0 ? NULL : fdopen (fd, "r"), .rows = rows, .was_counted_before = rows != G_MAXUINT64,
      .next_row = G_MAXUINT64};

  Extent extent = {0};
  if (fd < 0 || !measure (file, &extent, error) || !spec_stored_file_read_json (file, cache, error))
    return NULL;
  if (!file->was_counted_before &&
      !((file->incomplete_reason || measure (file, &extent, error)) &&
          count_rows (file, &extent, error)))
    return NULL;
  return spec_stored_file_read_runs (file, error) ? g_steal_pointer (&file) : NULL;
}

void
spec_stored_file_free (SpecStoredFile *file)
{
  g_clear_pointer (&file->stream, fclose);
  g_clear_pointer (&file->runs, g_array_unref);
  json_object_put (file->root);
  free (file->line);
  g_free (file->json_path);
  g_free (file->path);
  g_free (file);
}

static gboolean
read_npy (SpecStoredFile *file, guint64 row, guint64 count, guint8 *values, GError **error)
{
  const gsize row_bytes = file->format.row_bytes;
  if (row != file->next_row &&
      fseeko (file->stream, (off_t) (file->data_start + row * row_bytes), SEEK_SET) != 0)
    return spec_stored_fail (file->path, error);
  if (fread (values, row_bytes, count, file->stream) == count)
    return TRUE;
  return ferror (file->stream)
      ? spec_stored_fail (file->path, error)
      : spec_stored_refuse (file->path, error, "was cut short while it was read.");
}

gboolean
spec_stored_file_read (SpecStoredFile *file, const SpecStoredRun *run, guint64 index, guint64 count,
    guint8 *values, GError **error)
{
  const guint64 row =
      run->first_row - g_array_index (file->runs, SpecStoredRun, 0).first_row + index;
  gboolean done = file->is_csv ? spec_stored_csv_seek (file, row, error)
                               : read_npy (file, row, count, values, error);
  for (guint64 i = 0; file->is_csv && done && i < count; i++)
    done = spec_stored_csv_read_row (file,
        spec_row_times_advance (run->times, run->format.period, index + i).stream,
        values + i * file->format.row_bytes, error);
  file->next_row = done ? row + count : G_MAXUINT64;
  return done;
}
