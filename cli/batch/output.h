/* One input's output: its name, the record in its JSON file by which a rerun knows that it is
 * finished, and what became of it. */
#pragma once

#include "api/extractor.h"
#include "cli/batch/inputs.h"

/* What all the outputs of a batch share. */
typedef struct {
  const SpecChoices *choices;
  const char *signature;     /* of the choices */
  const char *settings_hash; /* of the signature, for the manifest */
  const char *folder;
  gboolean force;
} SpecBatch;

typedef enum {
  SPEC_OUTCOME_WRITTEN,
  SPEC_OUTCOME_SKIPPED,
  SPEC_OUTCOME_FAILED,
} SpecOutcome;

typedef struct {
  const SpecBatch *batch;
  const SpecBatchInput *source;
  gint64 source_bytes;
  gint64 source_modified_us;
  char *name;         /* the array's, from the output folder */
  SpecResult *result; /* open if there is work to do */
  SpecOutcome outcome;
  GError *error; /* why it failed */

  /* These describe the output, unless it failed. */
  guint64 frames; /* of the analysis, before any are cut into clips */
  gdouble seconds;
  gboolean complete;
  GPtrArray *warnings; /* strings */
} SpecBatchOutput;

/* The outcome is SPEC_OUTCOME_WRITTEN if there is work to do. It fails with SPEC_OUTPUT_ERROR_BUSY
 * if the output belongs to another input, or to another writer. */
void spec_batch_output_open (
    SpecBatchOutput *self, const SpecBatch *batch, const SpecBatchInput *source);

/* Publishes the result that has been written, or notes the `error` that has cut it short. */
void spec_batch_output_finish (
    SpecBatchOutput *self, const GpuSpectrogramSummary *summary, const GError *error);

/* Leaves nothing behind, unless it was published. */
void spec_batch_output_clear (SpecBatchOutput *self);
