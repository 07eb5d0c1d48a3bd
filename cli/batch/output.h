/* One input's output: its name, the record in its JSON file by which a rerun knows that it is
 * finished, and what became of it. */
#pragma once

#include "api/extractor.h"
#include "cli/batch/inputs.h"
#include "cli/batch/signature.h"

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
  char *name; /* the array's, from the output folder */
  SpecOutcome outcome;
  SpecResult *result; /* open if there is work to do */

  /* Only the functions below use these. */
  gint64 source_bytes;
  gint64 source_modified_us;
} SpecBatchOutput;

/* The outcome is SPEC_OUTCOME_WRITTEN if there is work to do. It fails with SPEC_OUTPUT_ERROR_BUSY
 * if the output belongs to another input, or to another writer. */
SpecBatchOutput *spec_batch_output_new (const SpecBatchInput *source, const char *folder,
    const SpecSignature *signature, gboolean force);

/* Leaves nothing behind, unless it was published. */
void spec_batch_output_free (SpecBatchOutput *self);

/* Publishes the result that has been written, or notes the `error` that has cut it short. */
void spec_batch_output_finish (
    SpecBatchOutput *self, const GpuSpectrogramSummary *summary, const GError *error);
