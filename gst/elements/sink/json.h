/* The JSON file beside an array: a description, a growing list of runs, and `complete`.
 *
 * It is whole at any moment, and a run costs constant time and no memory. Spaces are reserved at
 * the list's end, and a run replaces some of them, in one write to one page. When they run out, a
 * copy with twice the room takes the file's place. */
#pragma once

#include <json-glib/json-glib.h>

typedef struct SpecJsonFile SpecJsonFile;

/* Writes nothing yet. x.npy gets x.json; any other name gets ".json" added. */
SpecJsonFile *spec_json_file_new (const char *array_path);
void spec_json_file_free (SpecJsonFile *file);

/* Starts afresh, with the members of `description`, which has at least one, and no runs. */
gboolean spec_json_file_reset (SpecJsonFile *file, JsonObject *description, GError **error);

/* Leaves the file not complete. */
gboolean spec_json_file_add_run (SpecJsonFile *file, JsonObject *run, GError **error);

/* Replaces the last run with one whose text is no longer. */
gboolean spec_json_file_amend_run (SpecJsonFile *file, JsonObject *run, GError **error);

gboolean spec_json_file_complete (SpecJsonFile *file, GError **error);
