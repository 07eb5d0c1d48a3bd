/* A job with memory of its own, laid out to catch stray reads and writes. */
#pragma once

#include "tests/backends/case.h"

typedef struct {
  /* Tight: only the samples that the windows read, and the run's length. Otherwise the whole spans
   * and their margins, and a run that is open where it can be, as a stream gives them. */
  gboolean tight;
  guint misalignment; /* in samples, and in output values */
  SpecMemoryKind samples_memory;
  SpecMemoryKind output_memory;
} Placement;

typedef struct {
  SpecJob job;
  SpecSegment segment; /* the job's only one */
  guint misalignment;
  guint8 *samples_block; /* ends with the last sample */
  float *output_block;   /* poisoned, with a guard zone at each end */
  gsize guard_floats;
  gsize output_floats;
  float *download;     /* a copy of output_block from the moment that the job was done */
  const float *result; /* in `download` */
} GuardedJob;

/* Takes first_frame and frames from `frames`. */
GuardedJob *guarded_job_new (const Trial *trial, const SpecSegment *frames, gboolean partial,
    const Placement *placement, GError **error);
void guarded_job_free (GuardedJob *guarded);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (GuardedJob, guarded_job_free)

/* Fills in `result`. Fails if the job wrote outside its output or left part of it unwritten. */
gboolean guarded_job_collect (GuardedJob *guarded, GError **error);

/* Puts the job's parameters before the error's message. Returns FALSE. */
gboolean guarded_job_blame (const GuardedJob *guarded, GError **error);
