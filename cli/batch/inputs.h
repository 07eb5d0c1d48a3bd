/* The files of a batch, in an order that every share agrees on, each with an output of its own. */
#pragma once

#include <glib.h>

typedef struct {
  char *path;    /* absolute */
  char *name;    /* the path from the root: what messages show and outputs are named after */
  guint line;    /* in the list; 0 in a folder */
  char *problem; /* why it cannot be analysed, or NULL */
} SpecBatchInput;

/* An array of SpecBatchInput from a folder or a list. `root` is for a list and may be NULL.
 * `left_out` counts a folder's files that are not named like audio. */
GPtrArray *spec_sources_collect (
    const char *input, const char *root, guint *left_out, GError **error);
