#include "io/reader/tar.h"

#include "engine/base/arithmetic.h"

enum {
  BLOCK = 512,
  NAME_BYTES = 100,
  SIZE_OFFSET = 124,
  SIZE_BYTES = 12,
  TYPE_OFFSET = 156,
  MAGIC_OFFSET = 257,
  FOLDER_OFFSET = 345,
  FOLDER_BYTES = 155,
};

static char *
read_path (const char *header)
{
  const gboolean has_folder =
      memcmp (header + MAGIC_OFFSET, "ustar", sizeof "ustar") == 0 && header[FOLDER_OFFSET];
  return has_folder
      ? g_strdup_printf ("%.*s/%.*s", FOLDER_BYTES, header + FOLDER_OFFSET, NAME_BYTES, header)
      : g_strndup (header, NAME_BYTES);
}

static guint64
read_size (const guint8 *header)
{
  g_autofree char *octal = g_strndup ((const char *) header + SIZE_OFFSET, SIZE_BYTES);
  return header[SIZE_OFFSET] & 0x80 ? spec_load_uint (header + SIZE_OFFSET + 4, 8, TRUE)
                                    : g_ascii_strtoull (octal, NULL, 8);
}

/* The value in a line such as "19 size=8589934592", or NULL. */
static char *
find_record (const char *records, const char *key)
{
  const char *value = strstr (records, key);
  return value ? g_strndup (value + strlen (key), strcspn (value + strlen (key), "\n")) : NULL;
}

static void
clear_member (gpointer member)
{
  g_free (((SpecTarMember *) member)->path);
}

static gint
compare_paths (gconstpointer a, gconstpointer b)
{
  return strcmp (((const SpecTarMember *) a)->path, ((const SpecTarMember *) b)->path);
}

/* A long path or a size from 8 GiB on stands in a member of its own, of type L or x, before the one
 * that it describes. */
GArray *
spec_tar_list (SpecBytes *archive)
{
  GArray *members = g_array_new (FALSE, FALSE, sizeof (SpecTarMember));
  g_array_set_clear_func (members, clear_member);
  spec_bytes_make_seekable (archive);
  g_autofree char *long_path = NULL;
  g_autofree char *long_size = NULL;
  const guint8 *header;
  for (gint64 at = 0; (header = spec_bytes_peek (archive, at, BLOCK)) && header[0];) {
    const char type = header[TYPE_OFFSET];
    const guint64 size = long_size ? g_ascii_strtoull (long_size, NULL, 10) : read_size (header);
    if (size > G_MAXINT64 / 8)
      break;
    at += BLOCK;
    if (type == '0' || type == '\0' || type == '7') {
      const SpecTarMember member = {
          long_path ? g_steal_pointer (&long_path) : read_path ((const char *) header), at, size};
      g_array_append_val (members, member);
    }
    g_clear_pointer (&long_path, g_free);
    g_clear_pointer (&long_size, g_free);
    if (type == 'L' || type == 'x') {
      char text[16 * BLOCK] = {0};
      spec_bytes_read (archive, at, text, MIN (size, sizeof text - 1));
      long_path = type == 'L' ? g_strdup (text) : find_record (text, " path=");
      long_size = type == 'L' ? NULL : find_record (text, " size=");
    }
    at += spec_round_up (size, BLOCK);
  }
  g_array_sort (members, compare_paths);
  return members;
}

const SpecTarMember *
spec_tar_find (const GArray *members, const char *path)
{
  for (guint i = members->len; i-- > 0;)
    if (g_str_equal (g_array_index (members, SpecTarMember, i).path, path))
      return &g_array_index (members, SpecTarMember, i);
  return NULL;
}
