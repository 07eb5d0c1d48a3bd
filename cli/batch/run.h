/* Runs a batch on threads that each take the next file, decode it, have it analysed and write it.
 * Plans, threads and memory are made once, not for each file. */
#pragma once

#include "cli/batch/output.h"
#include "cli/batch/recipe.h"

typedef struct {
  const SpecRecipe *recipe;
  const GPtrArray *sources; /* of SpecBatchInput */
  const char *folder;
  gboolean force;
  guint jobs;
  const gint *interrupt; /* once this atomic flag is set, unfinished files are given up */

  /* Called for each file that is written, skipped or has failed, by one thread at a time. */
  void (*report) (gpointer data, const SpecBatchOutput *output);
  gpointer data;
} SpecBatch;

void spec_batch_run (const SpecBatch *batch);
