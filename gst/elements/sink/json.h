/* The JSON file beside an array: a description, a growing list of runs, and `complete`.
 *
 * It is whole at any moment, and a run costs constant time and no memory. Spaces are reserved at
 * the list's end, and a run replaces some of them, in one write to one page. When they run out, a
 * copy with twice the room takes the file's place. */
#pragma once

#include <glib.h>

typedef struct SpecJsonFile SpecJsonFile;

/* The JSON file's name: x.npy gets x.json, and any other name gets ".json" added. */
char *spec_json_path_for (const char *array_path);

/* Fails if `path` holds anything but one of our JSON files, whole or cut short. `holds_data`,
 * which may be NULL, tells whether one is there. */
gboolean spec_json_check_replaceable (const char *path, gboolean *holds_data, GError **error);

/* The text of a whole file, for a writer that needs none before the end. `runs` holds the text of
 * each run. `reason` and `last_member` may be NULL. */
GString *spec_json_compose (
    const char *head, const GPtrArray *runs, const char *reason, const char *last_member);

/* Writes nothing yet, but fails if the file could not or must not be replaced. */
SpecJsonFile *spec_json_file_new (const char *array_path, GError **error);
void spec_json_file_free (SpecJsonFile *file);

/* Starts afresh, with no runs. `head` is from spec_contents_describe_file (). */
gboolean spec_json_file_reset (SpecJsonFile *file, const char *head, GError **error);

/* Leaves the file not complete. */
gboolean spec_json_file_add_run (SpecJsonFile *file, const char *run, GError **error);

/* Replaces the last run with one whose text is no longer. */
gboolean spec_json_file_amend_run (SpecJsonFile *file, const char *run, GError **error);

/* Marks the file complete or, with a `reason`, says why it is not. */
gboolean spec_json_file_finish (SpecJsonFile *file, const char *reason, GError **error);
