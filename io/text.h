#pragma once

#include <glib.h>

/* Returns a file's contents in UTF-8, without a byte order mark, or NULL if they are not text. Zero
 * bytes stay in it. If `encoding` is not NULL, it gets the static name of the one that was read. */
GString *spec_text_decode (const char *bytes, gsize size, const char **encoding);
