/* Reads a list of files, as shells, editors, spreadsheets and Windows write one. */
#pragma once

#include <glib.h>

/* `path` need not exist. `line` counts from 1. */
typedef void (*SpecListFunc) (gpointer data, const char *path, guint line);

/* `list` is a file, or "-" for standard input. Relative names in it start at `root`. */
gboolean spec_list_read (
    const char *list, const char *root, SpecListFunc func, gpointer data, GError **error);
