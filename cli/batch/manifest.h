/* The manifest: a file in the output folder with one line of JSON for each output there. */
#pragma once

#include "cli/batch/output.h"

/* A batch's own lines, by the output's name. An output that failed has NULL. */
GHashTable *spec_manifest_new (void);

/* Returns NULL for an output that failed. */
char *spec_manifest_make_line (const SpecBatchOutput *output);

/* Notes an output, and takes its line. One that failed loses its earlier line, which would pass an
 * earlier output off as this batch's. */
void spec_manifest_add (GHashTable *lines, const SpecBatchOutput *output, char *line);

/* Merges those lines into the file, under a lock, since other shares may do the same. Their lines
 * stay as long as their arrays do. */
gboolean spec_manifest_save (GHashTable *lines, const char *folder, GError **error);
