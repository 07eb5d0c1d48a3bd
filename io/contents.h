/* What the rows of a result are, frames or clips, and how its JSON file says so. Contents never
 * change, so threads and results share them freely. */
#pragma once

#include "engine/plan/fields.h"
#include "io/broadband.h"
#include "io/json.h"

typedef struct {
  SpecFrameDescription frames;
  SpecClipFormat clip; /* without its tables; all 0 where the rows are frames */
  guint rank;          /* of a row: 2 for a frame, and 3 for a clip */
  guint sizes[3];      /* outermost first */
  gsize row_bytes;

  /* Only the functions below use these. */
  json_object *members;
  const char *members_text;
  char *head;
} SpecContents;

/* `clip` is NULL for frames. Its frames and step are the actual ones, and not 0. */
SpecContents *spec_contents_new_for_plan (const SpecPlan *plan, const SpecClipFormat *clip);

/* The same for rows whose plan is elsewhere. Takes the two JSON objects, which hold their fields.
 */
SpecContents *spec_contents_new (const SpecFrameDescription *frames, json_object *settings,
    const SpecClipFormat *clip, json_object *clip_settings);

SpecContents *spec_contents_ref (SpecContents *contents);
void spec_contents_unref (SpecContents *contents);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SpecContents, spec_contents_unref)

gboolean spec_contents_equal (const SpecContents *a, const SpecContents *b);

/* NULL if the rows have no broadband level. */
SpecBroadband *spec_contents_new_broadband (const SpecContents *contents);

/* For the next two, `contents` is NULL while it is not known what the rows are. */

/* Such as "frames", "channels" and "bins". NULL ends the list. */
const char *const *spec_contents_get_dimensions (const SpecContents *contents);

/* The text of a JSON object with the members that come before the runs. It is made once. */
const char *spec_contents_get_head (SpecContents *contents);

/* Adds the members that a run repeats when they differ from the file's. */
void spec_contents_describe_settings (const SpecContents *contents, json_object *object);
