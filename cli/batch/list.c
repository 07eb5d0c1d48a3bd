#include "cli/batch/list.h"

#include <string.h>

#include "cli/terminal.h"
#include "io/text.h"

/* How much of a list shows what kind of file it is. */
#define SAMPLE_BYTES 4096

/* Names may hold control codes and end in a zero, but audio is full of both. */
static gboolean
is_binary (const char *text, gsize length)
{
  const gsize size = MIN (length, SAMPLE_BYTES);
  gsize codes = 0;
  for (gsize i = 0; i < size; i++) {
    const guchar c = text[i];
    codes += c ? c < '\t' || (c > '\r' && c < 0x1a) : i > 1 && !(text[i - 1] && text[i - 2]);
  }
  return codes > 1 && codes > size / 100;
}

/* Behind `find -print0`, names may hold line ends. */
static GPtrArray *
split_lines (const char *text, gsize size)
{
  GPtrArray *lines = g_ptr_array_new_with_free_func (g_free);
  const gboolean zero_ended = memchr (text, '\0', size) != NULL;
  for (const char *next = text; next < text + size;) {
    const gsize length = strcspn (next, zero_ended ? "" : "\r\n");
    g_ptr_array_add (lines, g_strndup (next, length));
    next += length + (next[length] == '\r' && next[length + 1] == '\n' ? 2 : 1);
  }
  return lines;
}

/* Each of these undoes one thing that a program may have done to a name, or returns NULL. */

/* Spaces of every width, byte order marks, and the end-of-file mark of DOS. */
static gboolean
is_blank (const char *text)
{
  const gunichar c = g_utf8_get_char (text);
  return g_unichar_isspace (c) || c == 0xfeff || c == 0x200b || c == 0x1a;
}

static char *
without_blanks (const char *name)
{
  if (!g_utf8_validate (name, -1, NULL))
    return g_strstrip (g_strdup (name));
  while (*name && is_blank (name))
    name = g_utf8_next_char (name);
  const char *end = name + strlen (name);
  while (end > name && is_blank (g_utf8_prev_char (end)))
    end = g_utf8_prev_char (end);
  return g_strndup (name, end - name);
}

/* As in CSV, a quote inside the quotes is doubled. */
static char *
without_quotes (const char *name)
{
  const gsize length = strlen (name);
  if (length < 2 || (name[0] != '"' && name[0] != '\'') || name[length - 1] != name[0])
    return NULL;
  GString *inner = g_string_new_len (name + 1, (gssize) length - 2);
  g_string_replace (inner, "\"\"", "\"", 0);
  return g_string_free (inner, FALSE);
}

static char *
from_uri (const char *name)
{
  return g_filename_from_uri (name, NULL, NULL);
}

static char *
with_slashes (const char *name)
{
  return g_strdelimit (g_strdup (name), "\\", '/');
}

static char *
with_accents_composed (const char *name)
{
  return g_utf8_validate (name, -1, NULL) ? g_utf8_normalize (name, -1, G_NORMALIZE_NFC) : NULL;
}

static char *
with_accents_apart (const char *name)
{
  return g_utf8_validate (name, -1, NULL) ? g_utf8_normalize (name, -1, G_NORMALIZE_NFD) : NULL;
}

static char *
locate (const char *root, const char *name)
{
  return g_path_is_absolute (name) ? g_strdup (name) : g_build_filename (root, name, NULL);
}

/* A line that names a file as it stands is never changed. `path` is left NULL for a blank line or a
 * comment. Returns whether the file exists. */
static gboolean
find_file (const char *root, const char *line, char **path)
{
  static char *(*const repairs[]) (const char *) = {g_strdup, without_blanks, without_quotes,
      from_uri, with_slashes, with_accents_apart, with_accents_composed};
  g_autofree char *name = g_strdup (line);
  for (guint i = 0; i < G_N_ELEMENTS (repairs); i++) {
    char *repaired = repairs[i](name);
    if (!repaired)
      continue;
    g_free (name);
    name = repaired;
    g_free (*path);
    *path = locate (root, name);
    if (*name && g_file_test (*path, G_FILE_TEST_EXISTS))
      return TRUE;
  }
  if (!*name || *name == '#')
    g_clear_pointer (path, g_free);
  return FALSE;
}

GPtrArray *
spec_list_read (const char *list, const char *root, GError **error)
{
  g_autofree char *bytes = NULL;
  gsize size = 0;
  if (!g_file_get_contents (g_str_equal (list, "-") ? "/dev/stdin" : list, &bytes, &size, error))
    return NULL;
  g_autofree char *name = g_filename_display_name (list);
  const char *encoding;
  g_autoptr (GString) text = spec_text_decode (bytes, size, &encoding);
  if (text ? is_binary (text->str, text->len) : is_binary (bytes, size)) {
    g_set_error (error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
        "%s is neither a folder nor a text file that lists one audio file a line. A list in UTF-16 "
        "needs a byte order mark.",
        name);
    return NULL;
  }

  /* A file's name is bytes, which need not be text in any encoding, so those are tried first. */
  g_autoptr (GPtrArray) raw = split_lines (bytes, size);
  g_autoptr (GPtrArray) lines = text ? split_lines (text->str, text->len) : g_ptr_array_ref (raw);
  GPtrArray *paths = g_ptr_array_new_with_free_func (g_free);
  gboolean has_warned = FALSE;
  for (guint i = 0; i < lines->len; i++) {
    const char *line = lines->pdata[i];
    const char *undecoded = raw->len == lines->len ? raw->pdata[i] : line;
    char *path = NULL;
    const gboolean found = find_file (root, undecoded, &path) ||
        (!g_str_equal (line, undecoded) && find_file (root, line, &path));
    if (path && !found && !has_warned && !g_utf8_validate (undecoded, -1, NULL)) {
      spec_say ("WARNING: %s is not in UTF-8, and read as %s, its line %u names no file. Save it "
                "as UTF-8.",
          name, text ? encoding : "bytes", i + 1);
      has_warned = TRUE;
    }
    g_ptr_array_add (paths, path);
  }
  return paths;
}
