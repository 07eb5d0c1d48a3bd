#include "cli/batch/list.h"

#include <string.h>

/* How much of a list shows what kind of file it is. */
#define SAMPLE_BYTES 4096

static gboolean
starts_with (const GString *text, const char *mark, gsize size)
{
  return text->len >= size && memcmp (text->str, mark, size) == 0;
}

/* NULL for an encoding of single bytes. */
static const char *
find_wide_encoding (const GString *text)
{
  if (starts_with (text, "\xff\xfe\0\0", 4) || starts_with (text, "\0\0\xfe\xff", 4))
    return "UTF-32";
  if (starts_with (text, "\xff\xfe", 2) || starts_with (text, "\xfe\xff", 2))
    return "UTF-16";

  /* With no mark, UTF-16 shows as zeros in most odd or most even places. */
  const gsize size = MIN (text->len, SAMPLE_BYTES);
  gsize zeros[2] = {0, 0};
  for (gsize i = 0; i < size; i++)
    zeros[i % 2] += text->str[i] == '\0';
  if (size < 8 || MAX (zeros[0], zeros[1]) <= size / 4)
    return NULL;
  return zeros[1] > zeros[0] ? "UTF-16LE" : "UTF-16BE";
}

/* Names may hold control codes, but audio is full of them. */
static gboolean
is_binary (const GString *text)
{
  const gsize size = MIN (text->len, SAMPLE_BYTES);
  gsize codes = 0;
  for (gsize i = 0; i < size; i++) {
    const guchar c = text->str[i];
    codes += c ? c < '\t' || (c > '\r' && c < 0x1a) : i > 0 && !text->str[i - 1];
  }
  return codes > 1 && codes > size / 100;
}

static GString *
read_text (const char *list, GError **error)
{
  g_autofree char *bytes = NULL;
  gsize size = 0;
  if (!g_file_get_contents (g_str_equal (list, "-") ? "/dev/stdin" : list, &bytes, &size, error))
    return NULL;
  g_autoptr (GString) text = g_string_new_len (bytes, (gssize) size);

  const char *encoding = find_wide_encoding (text);
  g_autofree char *converted =
      encoding ? g_convert (bytes, (gssize) size, "UTF-8", encoding, NULL, &size, NULL) : NULL;
  if (converted)
    g_string_append_len (g_string_truncate (text, 0), converted, (gssize) size);
  if ((encoding && !converted) || is_binary (text)) {
    g_autofree char *name = g_filename_display_name (list);
    g_set_error (error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
        "%s is neither a folder nor a text file that lists one audio file a line.", name);
    return NULL;
  }
  return g_steal_pointer (&text);
}

/* Each of these undoes one thing that a program may have done to a name, or returns NULL. */

static char *
from_windows_text (const char *name)
{
  return g_utf8_validate (name, -1, NULL)
      ? NULL
      : g_convert (name, -1, "UTF-8", "WINDOWS-1252", NULL, NULL, NULL);
}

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

/* A line that names a file as it stands is never changed. NULL for a blank line or a comment. */
static char *
find_file (const char *root, const char *line)
{
  static char *(*const repairs[]) (const char *) = {g_strdup, from_windows_text, without_blanks,
      without_quotes, from_uri, with_slashes, with_accents_apart, with_accents_composed};
  g_autofree char *name = g_strdup (line);
  for (guint i = 0; i < G_N_ELEMENTS (repairs); i++) {
    char *repaired = repairs[i](name);
    if (!repaired)
      continue;
    g_free (name);
    name = repaired;
    g_autofree char *path = locate (root, name);
    if (*name && g_file_test (path, G_FILE_TEST_EXISTS))
      return g_steal_pointer (&path);
  }
  return *name && *name != '#' ? locate (root, name) : NULL;
}

gboolean
spec_list_read (
    const char *list, const char *root, SpecListFunc func, gpointer data, GError **error)
{
  g_autoptr (GString) text = read_text (list, error);
  if (!text)
    return FALSE;

  /* Behind `find -print0`, names may hold line ends. */
  const gboolean zero_ended = memchr (text->str, '\0', text->len) != NULL;
  const char *const end = text->str + text->len;
  guint number = 1;
  for (const char *next = text->str; next < end; number++) {
    const gsize length = strcspn (next, zero_ended ? "" : "\r\n");
    g_autofree char *line = g_strndup (next, length);
    g_autofree char *path = find_file (root, line);
    if (path)
      func (data, path, number);
    next += length + (next[length] == '\r' && next[length + 1] == '\n' ? 2 : 1);
  }
  return TRUE;
}
