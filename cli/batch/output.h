/* One input's output: its name, the record in its JSON file by which a rerun knows that it is
 * finished, and what became of it. */
#pragma once

#include "cli/batch/inputs.h"
#include "cli/batch/signature.h"
#include "engine/run/clock.h"
#include "io/result.h"

typedef enum {
  SPEC_OUTCOME_WRITTEN,
  SPEC_OUTCOME_SKIPPED,
  SPEC_OUTCOME_FAILED,
} SpecOutcomeKind;

typedef struct {
  SpecOutcomeKind kind;
  GError *error;       /* why it failed */
  const char *backend; /* a static string, if it was written */

  /* These describe the output, unless it failed. */
  guint64 frames; /* of the analysis, before any are cut into clips */
  gdouble seconds;
  gboolean complete;
  GPtrArray *warnings; /* strings */
} SpecOutcome;

typedef struct {
  const SpecBatchInput *source;
  const SpecSignature *signature;
  char *name;          /* the array's, from the output folder */
  SpecOutcome outcome; /* after its first error, the functions below do nothing */
  SpecRowTimes start;  /* of the first row; with average-time, of the next */
  char *shortfall;     /* why the input was not read whole, or NULL */

  /* Only the functions below use these. */
  gint64 source_bytes;
  gint64 source_modified_us;
  SpecResult *result;
} SpecBatchOutput;

/* The outcome is SPEC_OUTCOME_WRITTEN if there is work to do. It fails with SPEC_OUTPUT_ERROR_BUSY
 * if the output belongs to another input, or to another writer. */
SpecBatchOutput *spec_batch_output_new (const SpecBatchInput *source, const char *folder,
    const SpecSignature *signature, gboolean force);

/* Leaves nothing behind, unless it was published. */
void spec_batch_output_free (SpecBatchOutput *self);

/* Takes `error`. The first one counts. */
void spec_batch_output_fail (SpecBatchOutput *self, GError *error);

/* Says what the rows are, before the first of them. A later call takes its place until then. */
void spec_batch_output_set_contents (SpecBatchOutput *self, SpecContents *contents);

/* With average-time, call this before each row. */
void spec_batch_output_set_row_times (
    SpecBatchOutput *self, const SpecFrameTimes *times, guint64 average_time);

/* Gives the rows their times. */
void spec_batch_output_append (SpecBatchOutput *self, SpecRows rows);
void spec_batch_output_publish (SpecBatchOutput *self);
