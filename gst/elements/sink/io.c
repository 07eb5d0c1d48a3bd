#include "gst/elements/sink/io.h"

#include <errno.h>
#include <unistd.h>

gboolean
spec_io_fail (const char *path, GstResourceError code, GError **error)
{
  const int cause = errno;
  const gboolean full = cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
  g_autofree char *name = g_filename_display_name (path);
  g_set_error (error, GST_RESOURCE_ERROR, full ? GST_RESOURCE_ERROR_NO_SPACE_LEFT : (gint) code,
      "Could not write \"%s\": %s.", name, g_strerror (cause));
  return FALSE;
}

gsize
spec_io_write (int fd, const void *data, gsize size, guint64 offset)
{
  gsize done = 0;
  while (done < size) {
    const gssize written =
        pwrite (fd, (const guint8 *) data + done, size - done, (off_t) (offset + done));
    if (written < 0 && errno != EINTR)
      break;
    done += MAX (written, 0);
  }
  return done;
}
