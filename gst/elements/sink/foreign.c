#include "gst/elements/sink/foreign.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gst/elements/sink/io.h"

#define START_BYTES 4096

static gboolean
refuse (const char *path, const char *why, GError **error)
{
  g_autofree char *name = g_filename_display_name (path);
  g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_OPEN_WRITE,
      "Could not write \"%s\": %s.", name, why);
  return FALSE;
}

gboolean
spec_refuse_to_replace (const char *path, const char *kind, GError **error)
{
  g_autofree char *why = g_strdup_printf (
      "it exists and is not %s, so it is kept. Choose another name, or remove it", kind);
  return refuse (path, why, error);
}

gboolean
spec_check_replaceable (const char *path, SpecRecognizeFunc recognize, const char *kind,
    gboolean *holds_data, GError **error)
{
  if (holds_data)
    *holds_data = FALSE;
  struct stat status;
  if (stat (path, &status) != 0)
    return errno == ENOENT || spec_io_fail (path, GST_RESOURCE_ERROR_OPEN_WRITE, error);
  if (!S_ISREG (status.st_mode))
    return refuse (path, "it is a folder, pipe or device, and a regular file is needed", error);
  if (status.st_size == 0)
    return TRUE;

  char start[START_BYTES + 1];
  const int fd = open (path, O_RDONLY | O_CLOEXEC);
  const gssize size = fd < 0 ? -1 : read (fd, start, START_BYTES);
  if (size < 0)
    spec_io_fail (path, GST_RESOURCE_ERROR_OPEN_WRITE, error);
  if (fd >= 0)
    close (fd);
  if (size < 0)
    return FALSE;

  start[size] = '\0';
  if (holds_data)
    *holds_data = TRUE;
  return recognize (start, size) || spec_refuse_to_replace (path, kind, error);
}
