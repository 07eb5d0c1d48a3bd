/* Reads a list of files, as shells, editors, spreadsheets and Windows write one. */
#pragma once

#include <glib.h>

/* `list` is a file, or "-" for standard input. Relative names in it start at `root`. Returns a path
 * for each line, which need not exist, and is NULL for a blank line or a comment. */
GPtrArray *spec_list_read (const char *list, const char *root, GError **error);
