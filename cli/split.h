/* What --split means to `levels` and `live` alike. */
#pragma once

#include <glib.h>

/* The option's callback, and its time in nanoseconds, which is 0 unless it was given. */
gboolean spec_split_parse (const char *option, const char *text, gpointer data, GError **error);
guint64 spec_split_get_time (void);

/* Refuses an output whose name tells no format, which usually means swapped arguments. With
 * --split, it may also be a folder. */
gboolean spec_split_check_output (const char *output, GError **error);

/* Returns the pattern of io/name-pattern.h that `output` stands for, and makes its folder. Unless
 * the user has written one, the files are named by their time or, without `has_utc`, numbered. */
char *spec_split_prepare_pattern (const char *output, gboolean has_utc, GError **error);
