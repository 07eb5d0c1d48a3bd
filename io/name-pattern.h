/* The names of split files, from a pattern such as room-{utc}.npy or live-%03d.npy. {utc} is the
 * file's first time, as in 20240501T120000Z. %d is its number, and %% is a percent sign. */
#pragma once

#include <glib.h>

#define SPEC_PATTERN_UTC "{utc}"

/* Fails if a percent sign starts anything else, or if there are two numbers. The other functions
 * take only patterns that have passed. */
gboolean spec_pattern_check (const char *pattern, GError **error);

gboolean spec_pattern_has_utc (const char *pattern);
gboolean spec_pattern_has_number (const char *pattern);

/* Whether it has either before its last slash. */
gboolean spec_pattern_folder_varies (const char *pattern);

/* The pattern that gives exactly this text. */
char *spec_pattern_quote (const char *text);

/* Returns the name of a file. Fails if that needs `utc`, which is SPEC_UNKNOWN_TIME. */
char *spec_pattern_fill (const char *pattern, guint64 number, gint64 utc, GError **error);

/* `number` and `utc` are what the name says, or 0. */
typedef void (*SpecPatternFunc) (gpointer data, const char *path, guint64 number, gint64 utc);

/* Visits the files on disk whose names fit the pattern. */
void spec_pattern_list (const char *pattern, SpecPatternFunc visit, gpointer data);
