/* Tells the user how a batch is going. One thread at a time may report. */
#pragma once

#include "cli/batch/output.h"

/* Set `files` and `start`, and leave the rest zero. */
typedef struct {
  guint files;
  gint64 start; /* in monotonic time */

  guint counts[SPEC_OUTCOME_FAILED + 1];
  const char *backends[3]; /* those that have run; the rest are NULL */
  gint64 last_drawn;
} SpecBatchProgress;

void spec_progress_report (SpecBatchProgress *self, const SpecBatchOutput *output);

/* Prints the totals on standard output. */
void spec_progress_finish (const SpecBatchProgress *self);
