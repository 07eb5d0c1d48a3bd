#pragma once

#include <glib.h>

/* Reads a whole file, which may be a pipe, or refuses one of more than `most_megabytes`. */
GBytes *spec_read_small_file (const char *path, guint most_megabytes, GError **error);
