/* Finds the files in a folder and in the folders below it. */
#pragma once

#include <glib.h>

/* `path` is anything but a folder, even a broken link. If there is an `error`, it is a folder that
 * cannot be read. Returns FALSE to end the walk. */
typedef gboolean (*SpecWalkFunc) (gpointer data, const char *path, const GError *error);

/* Visits each folder once, however many links lead to it. Hidden names, and the folders that
 * systems keep on a disk for themselves, are passed over.
 *
 * The order is the same on every machine, since the shares of a batch depend on it: depth first, by
 * the bytes of the names. Linked folders come last, so that one that is also reached without a link
 * keeps its own name. */
void spec_walk_folder (const char *top, SpecWalkFunc visit, gpointer data);

gboolean spec_is_same_file (const char *a, const char *b);
