#include "io/tables/file.h"

#include <errno.h>
#include <stdio.h>

#include "engine/base/error.h"

GBytes *
spec_read_small_file (const char *path, guint most_megabytes, GError **error)
{
  FILE *file = fopen (path, "rbe");
  if (!file) {
    spec_refuse_settings (error, "It cannot be opened: %s.", g_strerror (errno));
    return NULL;
  }

  const gsize most = (gsize) most_megabytes << 20;
  g_autoptr (GByteArray) bytes = g_byte_array_new ();
  guint8 block[16384];
  for (gsize size; bytes->len <= most && (size = fread (block, 1, sizeof block, file)) > 0;)
    g_byte_array_append (bytes, block, size);
  const int fault = ferror (file) ? errno : 0;
  (void) fclose (file);

  if (fault)
    spec_refuse_settings (error, "It cannot be read: %s.", g_strerror (fault));
  else if (bytes->len > most)
    spec_refuse_settings (error, "It is larger than %u MB.", most_megabytes);
  else if (bytes->len == 0)
    spec_refuse_settings (error, "It is empty.");
  else
    return g_byte_array_free_to_bytes (g_steal_pointer (&bytes));
  return NULL;
}
