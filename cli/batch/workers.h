/* Runs a batch on threads that each take the next file to its output, with an extractor of their
 * own, and tells the user how it goes. */
#pragma once

#include "cli/batch/output.h"

/* `sources` holds SpecBatchInput. Returns FALSE if a file has failed, or, with an error, if the
 * manifest has. After a caught signal, unfinished files are given up. */
gboolean spec_batch_run (
    const SpecBatch *batch, const GPtrArray *sources, guint jobs, GError **error);
