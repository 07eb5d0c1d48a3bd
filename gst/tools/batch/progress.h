/* Tells the user how a batch is going, on standard error. Any thread may report. */
#pragma once

#include "gst/tools/batch/output.h"

typedef struct SpecProgress SpecProgress;

SpecProgress *spec_progress_new (guint files, gboolean quiet);

void spec_progress_report (SpecProgress *progress, const SpecSource *source, SpecOutcome outcome,
    const SpecRunNotes *notes, const GError *error);

/* Prints the totals on standard output, frees `progress`, and returns the files that failed. */
guint spec_progress_finish (SpecProgress *progress);
