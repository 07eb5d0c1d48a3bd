/* Tells the files that this product wrote from all others, which must never be overwritten. */
#pragma once

#include <glib.h>

/* Whether the file that starts with these bytes is of the kind that we write there. */
typedef gboolean (*SpecRecognizeFunc) (const char *start, gsize size);

/* Succeeds if `path` is absent, empty or recognised. `kind` completes the sentence "it is not ..."
 * in the error. `holds_data`, which may be NULL, tells whether a recognised file is there. */
gboolean spec_check_replaceable (const char *path, SpecRecognizeFunc recognize, const char *kind,
    gboolean *holds_data, GError **error);

/* Sets the error of spec_check_replaceable (), and returns FALSE. */
gboolean spec_refuse_to_replace (const char *path, const char *kind, GError **error);
