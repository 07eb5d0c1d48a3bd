/* File calls for the sink, with errors that name the file. */
#pragma once

#include <gst/gst.h>

/* Sets a GST_RESOURCE_ERROR from errno, and returns FALSE. */
gboolean spec_io_fail (const char *path, GstResourceError code, GError **error);

/* Returns the bytes written: fewer than `size` only on a failure, with errno set. */
gsize spec_io_write (int fd, const void *data, gsize size, guint64 offset);

/* Opens a file for writing, and creates it if need be, but leaves what it holds. -1 on a failure.
 */
int spec_io_open (const char *path, GError **error);

/* Collects the write errors that a network file system reports late. */
gboolean spec_io_flush (int fd, const char *path, GError **error);
