/* The bytes of a file or a pipe, read by offset. A pipe can go back a few megabytes, which is
 * enough to look at its header more than once.
 *
 * A read that fails or is interrupted looks like the end of the input, and the error is kept here.
 * So parsers need not pass errors on: the reader asks for the error after each call into one. */
#pragma once

#include "io/reader/reader.h"

typedef struct SpecBytes SpecBytes;

SpecBytes *spec_bytes_open (const char *location, const SpecReaderOptions *options, GError **error);
SpecBytes *spec_bytes_ref (SpecBytes *self);
void spec_bytes_unref (SpecBytes *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SpecBytes, spec_bytes_unref)

/* The name for messages, in UTF-8. */
const char *spec_bytes_get_name (const SpecBytes *self);

/* Asks the caller's is_interrupted. */
gboolean spec_bytes_is_interrupted (const SpecBytes *self);

/* Returns -1 for a pipe. */
gint64 spec_bytes_get_size (const SpecBytes *self);

/* Returns the bytes at `offset`, valid until the next call, or NULL if there are fewer than
 * `count`. `count` is at most a megabyte. */
const guint8 *spec_bytes_peek (SpecBytes *self, gint64 offset, gsize count);

/* Whether the bytes at `offset` spell `text`. */
gboolean spec_bytes_match (SpecBytes *self, gint64 offset, const char *text);

/* Copies `count` bytes, or fewer at the end, and returns their number. */
gsize spec_bytes_read (SpecBytes *self, gint64 offset, void *out, gsize count);

/* The same, but a pipe gives what it has once that is a multiple of `unit`, and cannot go back
 * afterwards. */
gsize spec_bytes_read_ready (SpecBytes *self, gint64 offset, void *out, gsize count, gsize unit);

/* Copies a pipe into a nameless temporary file, for a format that cannot be read in order. */
void spec_bytes_make_seekable (SpecBytes *self);

gboolean spec_bytes_has_error (SpecBytes *self);

/* Moves the error of a failed read, if there was one, to `error`. */
gboolean spec_bytes_take_error (SpecBytes *self, GError **error);

/* An unsigned number of `size` <= 8 bytes. */
static inline guint64
spec_load_uint (const guint8 *bytes, guint size, gboolean big_endian)
{
  guint64 value = 0;
  for (guint i = 0; i < size; i++)
    value = value << 8 | bytes[big_endian ? i : size - 1 - i];
  return value;
}
