#include "gst/elements/sink/json.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

#include "gst/elements/json-text.h"
#include "gst/elements/sink/foreign.h"
#include "gst/elements/sink/io.h"

/* A write within one page is not split by a kill, nor by a reader that reads whole pages. */
#define PAGE_BYTES 4096

#define BEFORE_RUNS ",\n  \"runs\" : ["
#define BEFORE_RUN "\n    "
#define UNFINISHED "The file is still being written, or its writer was cut off."

struct SpecJsonFile {
  char *path;
  int fd;
  guint64 runs_start;
  guint64 last_run; /* where its object starts */
  guint64 runs_end;
  guint64 room_end;
};

/* A new version of the file: the old one's first bytes, then text, spaces and the ending. */
typedef struct {
  guint64 kept;
  const char *text;
  guint64 room;
  const char *reason; /* why the file is not complete, or NULL */
} Version;

char *
spec_json_path_for (const char *array_path)
{
  const gsize suffix = g_str_has_suffix (array_path, ".npy") ? strlen (".npy") : 0;
  g_autofree char *stem = g_strndup (array_path, strlen (array_path) - suffix);
  return g_strconcat (stem, ".json", NULL);
}

/* Another program may have saved the file again, with other spacing. */
static gboolean
names_our_format (const char *start, gsize size)
{
  return g_regex_match_simple ("\"format\"\\s*:\\s*\"gpuspectrogram\"", start, G_REGEX_RAW, 0);
}

gboolean
spec_json_check_replaceable (const char *path, gboolean *holds_data, GError **error)
{
  return spec_check_replaceable (
      path, names_our_format, "a JSON file that gpuspectrogram wrote", holds_data, error);
}

SpecJsonFile *
spec_json_file_new (const char *array_path, GError **error)
{
  g_autofree char *path = spec_json_path_for (array_path);
  g_autofree char *folder = g_path_get_dirname (path);
  if (!spec_json_check_replaceable (path, NULL, error))
    return NULL;
  if (faccessat (AT_FDCWD, folder, W_OK, AT_EACCESS) != 0) {
    spec_io_fail (array_path, GST_RESOURCE_ERROR_OPEN_WRITE, error);
    return NULL;
  }
  SpecJsonFile *file = g_new0 (SpecJsonFile, 1);
  file->path = g_steal_pointer (&path);
  file->fd = -1;
  return file;
}

void
spec_json_file_free (SpecJsonFile *file)
{
  if (file->fd >= 0)
    close (file->fd);
  g_free (file->path);
  g_free (file);
}

static gboolean
put (int fd, const char *text, gsize size, guint64 *offset)
{
  const gsize written = spec_io_write (fd, text, size, *offset);
  *offset += written;
  return written == size;
}

static void
append_ending (GString *text, const char *reason, const char *last_member)
{
  g_string_append (text, "\n  ],\n  \"complete\" : ");
  g_string_append (text, reason ? "false,\n  \"incomplete_reason\" : " : "true");
  if (reason)
    spec_json_append_string (text, reason);
  if (last_member) {
    g_string_append (text, ",\n  ");
    g_string_append (text, last_member);
  }
  g_string_append (text, "\n}\n");
}

GString *
spec_json_compose (
    const char *head, const GPtrArray *runs, const char *reason, const char *last_member)
{
  GString *text = g_string_new (head);
  g_string_append (text, BEFORE_RUNS);
  for (guint i = 0; i < runs->len; i++) {
    g_string_append (text, i == 0 ? BEFORE_RUN : "," BEFORE_RUN);
    g_string_append (text, runs->pdata[i]);
  }
  append_ending (text, reason, last_member);
  return text;
}

static gboolean
write_version (int fd, int old_fd, const Version *version)
{
  char block[4 * PAGE_BYTES];
  guint64 offset = 0;
  while (offset < version->kept) {
    errno = ENODATA; /* stands if someone has cut the old file short */
    const gssize size = pread (old_fd, block, MIN (sizeof block, version->kept - offset), offset);
    if (size <= 0 || !put (fd, block, size, &offset))
      return FALSE;
  }
  if (!put (fd, version->text, strlen (version->text), &offset))
    return FALSE;

  memset (block, ' ', sizeof block);
  for (const guint64 end = offset + version->room; offset < end;)
    if (!put (fd, block, MIN (sizeof block, end - offset), &offset))
      return FALSE;

  g_autoptr (GString) ending = g_string_new (NULL);
  append_ending (ending, version->reason, NULL);
  return put (fd, ending->str, ending->len, &offset);
}

static gboolean
replace (SpecJsonFile *file, const Version *version, GError **error)
{
  /* Not named after the file, whose name may be as long as names get. */
  g_autofree char *folder = g_path_get_dirname (file->path);
  g_autofree char *draft = g_build_filename (folder, ".spectrogramsink-XXXXXX", NULL);
  const int fd = g_mkstemp_full (draft, O_RDWR | O_CLOEXEC, 0666);
  if (fd < 0)
    return spec_io_fail (file->path, GST_RESOURCE_ERROR_OPEN_WRITE, error);
  if (!write_version (fd, file->fd, version) || g_rename (draft, file->path) != 0) {
    spec_io_fail (file->path, GST_RESOURCE_ERROR_WRITE, error);
    close (fd);
    g_unlink (draft);
    return FALSE;
  }

  if (file->fd >= 0)
    close (file->fd);
  file->fd = fd;
  file->runs_end = version->kept + strlen (version->text);
  file->room_end = file->runs_end + version->room;
  return TRUE;
}

gboolean
spec_json_file_reset (SpecJsonFile *file, const char *head, GError **error)
{
  g_autofree char *text = g_strconcat (head, BEFORE_RUNS, NULL);
  file->runs_start = strlen (text);
  return replace (file, &(Version){.text = text, .reason = UNFINISHED}, error);
}

static gboolean
overwrite (SpecJsonFile *file, const char *text, guint64 offset, GError **error)
{
  return put (file->fd, text, strlen (text), &offset) ||
      spec_io_fail (file->path, GST_RESOURCE_ERROR_WRITE, error);
}

gboolean
spec_json_file_add_run (SpecJsonFile *file, const char *run, GError **error)
{
  const guint64 listed = file->runs_end - file->runs_start;
  g_autofree char *text = g_strconcat (listed ? "," : "", BEFORE_RUN, run, NULL);
  const gsize size = strlen (text);
  const gsize left_in_page = PAGE_BYTES - file->runs_end % PAGE_BYTES;
  const guint64 offset = file->runs_end + (size > left_in_page ? left_in_page : 0);

  if (size <= PAGE_BYTES && offset + size <= file->room_end) {
    if (!overwrite (file, text, offset, error))
      return FALSE;
    file->runs_end = offset + size;
  } else if (!replace (file, &(Version){file->runs_end, text, listed, UNFINISHED}, error)) {
    return FALSE;
  }
  file->last_run = file->runs_end - strlen (run);
  return TRUE;
}

gboolean
spec_json_file_amend_run (SpecJsonFile *file, const char *run, GError **error)
{
  g_autofree char *text = g_strdup_printf ("%-*s", (int) (file->runs_end - file->last_run), run);
  if (file->last_run / PAGE_BYTES == (file->runs_end - 1) / PAGE_BYTES)
    return overwrite (file, text, file->last_run, error);
  return replace (
      file, &(Version){file->last_run, text, file->room_end - file->runs_end, UNFINISHED}, error);
}

gboolean
spec_json_file_finish (SpecJsonFile *file, const char *reason, GError **error)
{
  return replace (file, &(Version){.kept = file->runs_end, .text = "", .reason = reason}, error);
}
