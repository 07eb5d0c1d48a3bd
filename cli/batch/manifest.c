#include "cli/batch/manifest.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/file.h>

#include "cli/terminal.h"
#include "gst/elements/json-text.h"
#include "gst/elements/sink/foreign.h"
#include "gst/elements/sink/io.h"

#define NAME "manifest.jsonl"
#define SECOND_NAME "gpuspectrogram-manifest.jsonl"
#define LINE_START "{\"output\": \""
#define AFTER_OUTPUT "\", \"source\": \""

struct SpecManifest {
  char *folder;
  GHashTable *lines; /* by the output's name */
};

SpecManifest *
spec_manifest_new (const char *folder)
{
  SpecManifest *self = g_new0 (SpecManifest, 1);
  self->folder = g_strdup (folder);
  self->lines = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  return self;
}

void
spec_manifest_free (SpecManifest *self)
{
  g_hash_table_unref (self->lines);
  g_free (self->folder);
  g_free (self);
}

/* Each byte of a name that is not UTF-8 becomes a lone surrogate, as in Python, whose open () then
 * finds the file. Every escape has the form \uXXXX, so the text holds no quote. */
static void
append_path (GString *line, const char *path)
{
  const char *valid_end = path;
  for (const char *c = path; *c; c++) {
    if (c >= valid_end)
      g_utf8_validate (c, -1, &valid_end);
    if (c == valid_end)
      g_string_append_printf (line, "\\udc%02x", (guchar) *c);
    else if (g_ascii_iscntrl (*c) || *c == '"' || *c == '\\')
      g_string_append_printf (line, "\\u00%02x", *c);
    else
      g_string_append_c (line, *c);
  }
}

/* Returns the output's name, or NULL if the line is not one of ours. */
static char *
read_name (const char *line)
{
  const char *end = g_str_has_prefix (line, LINE_START) ? strstr (line, AFTER_OUTPUT) : NULL;
  if (!end)
    return NULL;
  GString *name = g_string_new (NULL);
  for (const char *c = line + strlen (LINE_START); c < end; c++) {
    if (*c == '\\' && end - c >= 6) {
      g_string_append_c (
          name, (char) (16 * g_ascii_xdigit_value (c[4]) + g_ascii_xdigit_value (c[5])));
      c += 5;
    } else {
      g_string_append_c (name, *c);
    }
  }
  return g_string_free (name, FALSE);
}

void
spec_manifest_add (SpecManifest *self, const SpecBatchOutput *output)
{
  const SpecOutcome *outcome = &output->outcome;
  GString *line = g_string_new (LINE_START);
  append_path (line, output->paths.name);
  g_string_append (line, AFTER_OUTPUT);
  append_path (line, output->source->path);
  g_string_append_printf (
      line, "\", \"frames\": %" G_GUINT64_FORMAT ", \"seconds\": ", outcome->frames);
  spec_json_append_number (line, outcome->seconds);
  g_string_append (line, outcome->complete ? ", \"complete\": true" : ", \"complete\": false");
  g_string_append (line, ", \"warnings\": ");
  spec_json_append_strings (line, outcome->warnings);
  g_string_append_c (line, '}');
  g_hash_table_replace (self->lines, g_strdup (output->paths.name), g_string_free (line, FALSE));
}

static gboolean
starts_like_ours (const char *start, gsize size)
{
  g_autofree char *name = read_name (start);
  return name && g_str_has_suffix (name, ".npy");
}

static char *
choose_path (const SpecManifest *self, GError **error)
{
  g_autofree char *path = g_build_filename (self->folder, NAME, NULL);
  if (spec_check_replaceable (path, starts_like_ours, "a manifest of ours", NULL, NULL))
    return g_steal_pointer (&path);
  spec_say ("The output folder has a " NAME " of its own, so the batch writes " SECOND_NAME ".");
  g_autofree char *second = g_build_filename (self->folder, SECOND_NAME, NULL);
  return spec_check_replaceable (second, starts_like_ours, "a batch's manifest", NULL, error)
      ? g_steal_pointer (&second)
      : NULL;
}

/* Returns a descriptor that holds the lock, or -1. Whoever held it before has put a new file in
 * the old one's place, and then that one must be locked. Some file systems have no locks. */
static int
lock_file (const char *path, GError **error)
{
  for (;;) {
    const int fd = spec_io_open (path, error);
    GStatBuf locked;
    GStatBuf current;
    if (fd < 0 || (flock (fd, LOCK_EX) != 0 && errno != EINTR) || fstat (fd, &locked) != 0 ||
        (g_stat (path, &current) == 0 && current.st_ino == locked.st_ino))
      return fd;
    close (fd);
  }
}

static gboolean
add_other_lines (SpecManifest *self, const char *path, GError **error)
{
  g_autofree char *text = NULL;
  if (!g_file_get_contents (path, &text, NULL, error))
    return FALSE;
  char *rest = text;
  for (const char *line; (line = strsep (&rest, "\n"));) {
    g_autofree char *name = read_name (line);
    if (!name || g_hash_table_contains (self->lines, name))
      continue;
    g_autofree char *array = g_build_filename (self->folder, name, NULL);
    if (g_file_test (array, G_FILE_TEST_EXISTS))
      g_hash_table_insert (self->lines, g_steal_pointer (&name), g_strdup (line));
  }
  return TRUE;
}

static gboolean
write_lines (SpecManifest *self, const char *path, GError **error)
{
  g_autoptr (GList) names =
      g_list_sort (g_hash_table_get_keys (self->lines), (GCompareFunc) strcmp);
  g_autoptr (GString) text = g_string_new (NULL);
  for (const GList *name = names; name; name = name->next) {
    g_string_append (text, g_hash_table_lookup (self->lines, name->data));
    g_string_append_c (text, '\n');
  }
  if (!names)
    return g_unlink (path) == 0 || spec_io_fail (path, GST_RESOURCE_ERROR_WRITE, error);
  return g_file_set_contents_full (
      path, text->str, (gssize) text->len, G_FILE_SET_CONTENTS_CONSISTENT, 0666, error);
}

gboolean
spec_manifest_save (SpecManifest *self, GError **error)
{
  g_autofree char *path = choose_path (self, error);
  const int lock = path ? lock_file (path, error) : -1;
  if (lock < 0)
    return FALSE;
  const gboolean saved = add_other_lines (self, path, error) && write_lines (self, path, error);
  close (lock);
  return saved;
}
