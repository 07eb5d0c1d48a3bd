/* The names of one input's output. */
#pragma once

#include <glib.h>

typedef struct {
  char *name; /* the array's, from the output folder */
  char *array;
  char *json;
  char *draft_array; /* hidden names, under which the two are written */
  char *draft_json;
} SpecPaths;

/* `source_name` is the input's path from the root. */
SpecPaths spec_paths_choose (const char *folder, const char *source_name);
void spec_paths_clear (SpecPaths *paths);
