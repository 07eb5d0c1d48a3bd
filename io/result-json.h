/* The text of a result's JSON file: a head, a list of runs that grows, and an ending. Only
 * result.c uses this.
 *
 * In a file, the text is whole at any moment, and a run costs constant time and no memory. Spaces
 * are reserved at the list's end, and a run replaces some of them, in one write to one page. When
 * they run out, a copy with twice the room takes the file's place. */
#pragma once

#include "io/json.h"
#include "io/output-file.h"

/* Set one of the first two fields, and leave the rest 0. */
typedef struct {
  SpecOutputFile *file; /* claimed */
  GString *text;        /* whole only when finished */

  guint64 runs_start;
  guint64 last_run; /* where its object starts */
  guint64 runs_end;
  guint64 room_end;
} SpecResultJson;

/* Starts afresh, with no runs. `head` is the text of an object with the first members. */
gboolean spec_result_json_start (SpecResultJson *json, const char *head, GError **error);

/* Leaves the result not complete. */
gboolean spec_result_json_add_run (SpecResultJson *json, const char *run, GError **error);

/* Replaces the last run with one whose text is no longer. */
gboolean spec_result_json_amend_run (SpecResultJson *json, const char *run, GError **error);

/* Marks the result complete or, with a `reason`, says why it is not. The members of the object
 * `remarks` follow that. */
gboolean spec_result_json_finish (
    SpecResultJson *json, const char *reason, json_object *remarks, GError **error);
