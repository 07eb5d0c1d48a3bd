/* One input's output. Both files are written under hidden names and renamed when whole, the JSON
 * file last. They are what spectrogramsink would write, with a record of their origin. */
#pragma once

#include "cli/batch/inputs.h"
#include "cli/batch/record.h"
#include "engine/run/clock.h"
#include "gst/elements/sink/run.h"

typedef struct {
  const SpecBatchInput *source;
  SpecPaths paths;
  SpecOutcome outcome; /* after its first error, the functions below do nothing */
  SpecRunEntry run;    /* the latest; only average-time makes more than one */
  char *shortfall;     /* why the input was not read whole, or NULL */

  /* Only the functions below use these. */
  SpecOrigin origin;
  gboolean has_older_json;
  SpecNpy *npy; /* the draft, which is locked while it is open */
  SpecContents *contents;
  GPtrArray *earlier_runs; /* as JSON */
} SpecBatchOutput;

/* The outcome is SPEC_OUTCOME_WRITTEN if there is work to do, and then the draft is ours. */
SpecBatchOutput *spec_batch_output_new (const SpecBatchInput *source, const char *folder,
    const SpecSignature *signature, gboolean force);

/* Removes the drafts, unless they were published. */
void spec_batch_output_free (SpecBatchOutput *self);

/* Takes `error`. The first one counts. */
void spec_batch_output_fail (SpecBatchOutput *self, GError *error);

/* Says what the rows are, before the first of them. A later call takes its place until then. */
void spec_batch_output_set_contents (SpecBatchOutput *self, SpecContents *contents);

/* With average-time, call this before each row. */
void spec_batch_output_set_row_times (SpecBatchOutput *self, const SpecFrameTimes *times);

void spec_batch_output_append (SpecBatchOutput *self, const void *rows, gsize count);
void spec_batch_output_publish (SpecBatchOutput *self);
