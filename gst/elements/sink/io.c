#include "gst/elements/sink/io.h"

#include <errno.h>
#include <fcntl.h>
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

int
spec_io_open (const char *path, GError **error)
{
  const int fd = open (path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
  if (fd < 0)
    spec_io_fail (path, GST_RESOURCE_ERROR_OPEN_WRITE, error);
  return fd;
}

/* Any close () sends NFS its pending writes, and unlike fsync () costs nothing on a local disk. */
gboolean
spec_io_flush (int fd, const char *path, GError **error)
{
  const int copy = fcntl (fd, F_DUPFD_CLOEXEC, 0);
  return (copy >= 0 && close (copy) == 0) || spec_io_fail (path, GST_RESOURCE_ERROR_WRITE, error);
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
