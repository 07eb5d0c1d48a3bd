/* Runs a batch on threads that each take the next file to its output, with an extractor of their
 * own. */
#pragma once

#include "cli/batch/manifest.h"

typedef struct {
  const SpecChoices *choices;
  const GPtrArray *sources; /* of SpecBatchInput */
  const char *folder;
  gboolean force;
  guint jobs;
} SpecBatch;

/* Tells the user how it goes, notes each output in the manifest, and returns how many have failed.
 * After a caught signal, unfinished files are given up. */
guint spec_batch_run (const SpecBatch *batch, SpecManifest *manifest);
