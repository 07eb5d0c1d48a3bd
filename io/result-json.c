#include "io/result-json.h"

#include <errno.h>
#include <unistd.h>

/* A write within one page is not split by a kill, nor by a reader that reads whole pages. */
#define PAGE_BYTES 4096

#define BEFORE_RUNS ",\n  \"runs\": ["
#define BEFORE_RUN "\n    "
#define AFTER_RUNS "\n  ],"
#define UNFINISHED "The file is still being written, or its writer was cut off."

/* A new version of the text: the old one's first bytes, more text, spaces, and the ending. */
typedef struct {
  guint64 kept;
  const char *text;
  guint64 room;
  const char *reason;   /* why the result is not complete, or NULL */
  json_object *remarks; /* or NULL */
} Version;

static void
append_ending (GString *text, const Version *version)
{
  g_autoptr (json_object) ending = json_object_new_object ();
  spec_json_set_boolean (ending, "complete", !version->reason);
  if (version->reason)
    spec_json_set_text (ending, "incomplete_reason", version->reason);
  if (version->remarks) {
    json_object_object_foreach (version->remarks, name, member)
    {
      json_object_object_add (ending, name, json_object_get (member));
    }
  }
  g_string_append (text, AFTER_RUNS);
  g_string_append (text, spec_json_to_lines (ending) + strlen ("{"));
  g_string_append_c (text, '\n');
}

static gboolean
write_version (SpecOutputFile *file, int old_fd, const Version *version, GError **error)
{
  char block[4 * PAGE_BYTES];
  guint64 offset = 0;
  while (offset < version->kept) {
    errno = ENODATA; /* stands if someone has cut the old file short */
    const gssize size = pread (old_fd, block, MIN (sizeof block, version->kept - offset), offset);
    if (size <= 0)
      return spec_output_file_fail (file, SPEC_OUTPUT_ERROR_WRITE, error);
    if (!spec_output_file_write (file, block, size, &offset, error))
      return FALSE;
  }
  if (!spec_output_file_write (file, version->text, strlen (version->text), &offset, error))
    return FALSE;

  memset (block, ' ', sizeof block);
  for (const guint64 end = offset + version->room; offset < end;)
    if (!spec_output_file_write (file, block, MIN (sizeof block, end - offset), &offset, error))
      return FALSE;

  g_autoptr (GString) ending = g_string_new (NULL);
  append_ending (ending, version);
  return spec_output_file_write (file, ending->str, ending->len, &offset, error);
}

/* The first version goes into the draft that was claimed. After a failure, the old one stays. */
static gboolean
replace (SpecResultJson *json, const Version *version, GError **error)
{
  SpecOutputFile *file = json->file;
  const int old_fd = file->is_draft ? -1 : g_steal_fd (&file->fd);
  if (!(file->is_draft || spec_output_file_begin (file, error)) ||
      !write_version (file, old_fd, version, error) ||
      (file->is_durable && !spec_output_file_flush (file, error)) ||
      !spec_output_file_publish (file, error)) {
    spec_output_file_close (file);
    file->fd = old_fd;
    return FALSE;
  }
  if (old_fd >= 0)
    close (old_fd);
  json->runs_end = version->kept + strlen (version->text);
  json->room_end = json->runs_end + version->room;
  return TRUE;
}

/* Puts `text` at `offset`, as the list's new end, and leaves the result not complete. */
static gboolean
place (SpecResultJson *json, guint64 offset, const char *text, guint64 room, GError **error)
{
  if (json->file)
    return replace (json, &(Version){offset, text, room, UNFINISHED, NULL}, error);
  json->runs_end = g_string_append (g_string_truncate (json->text, offset), text)->len;
  return TRUE;
}

gboolean
spec_result_json_start (SpecResultJson *json, const char *head, GError **error)
{
  g_autoptr (GString) text = g_string_new_len (head, (gssize) (strlen (head) - strlen ("\n}")));
  json->runs_start = g_string_append (text, BEFORE_RUNS)->len;
  return place (json, 0, text->str, 0, error);
}

gboolean
spec_result_json_add_run (SpecResultJson *json, const char *run, GError **error)
{
  const guint64 listed = json->runs_end - json->runs_start;
  g_autofree char *text = g_strconcat (listed ? "," : "", BEFORE_RUN, run, NULL);
  const gsize size = strlen (text);
  const gsize left_in_page = PAGE_BYTES - json->runs_end % PAGE_BYTES;
  guint64 offset = json->runs_end + (size > left_in_page ? left_in_page : 0);

  if (size <= PAGE_BYTES && offset + size <= json->room_end) {
    if (!spec_output_file_write (json->file, text, size, &offset, error))
      return FALSE;
    json->runs_end = offset;
  } else if (!place (json, json->runs_end, text, listed, error)) {
    return FALSE;
  }
  json->last_run = json->runs_end - strlen (run);
  return TRUE;
}

gboolean
spec_result_json_amend_run (SpecResultJson *json, const char *run, GError **error)
{
  guint64 offset = json->last_run;
  g_autofree char *text = g_strdup_printf ("%-*s", (int) (json->runs_end - offset), run);
  if (!json->file)
    return place (json, offset, text, 0, error);
  if (offset / PAGE_BYTES != (json->runs_end - 1) / PAGE_BYTES)
    return place (json, offset, text, json->room_end - json->runs_end, error);
  return spec_output_file_write (json->file, text, strlen (text), &offset, error);
}

gboolean
spec_result_json_finish (
    SpecResultJson *json, const char *reason, json_object *remarks, GError **error)
{
  const Version version = {json->runs_end, "", 0, reason, remarks};
  if (json->file)
    return replace (json, &version, error);
  append_ending (g_string_truncate (json->text, json->runs_end), &version);
  return TRUE;
}
