/* Runs one file through a recipe's pipeline. */
#pragma once

#include "gst/tools/batch/recipe.h"

typedef struct {
  char *backend; /* NULL if there was no audio */
  char *warning; /* the first, or NULL */
} SpecRunNotes;

/* Analyses `input` into the array `output`. */
gboolean spec_run_file (const SpecRecipe *recipe, const char *input, const char *output,
    SpecRunNotes *notes, GError **error);
