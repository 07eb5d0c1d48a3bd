/* The executor's fields. Private to this folder. */
#pragma once

#include "engine/run/executor.h"
#include "engine/run/pool.h"

#define SPEC_MAX_SLOTS (SPEC_MAX_JOBS_IN_FLIGHT + 2)

/* How large batches are, and how many are held at once. */
typedef struct {
  guint frames; /* of a job */
  guint segments;
  guint jobs_in_flight;

  /* Only a stream has these. */
  guint slots;          /* blocks that samples collect in */
  guint host_outputs;   /* one for each job in flight, and some that the consumer may hold */
  guint device_outputs; /* the most device blocks that are of use */
} SpecSizes;

/* A copy of a job, kept so that the CPU can do it or redo it. */
typedef struct {
  SpecJob job;
  SpecSegment segments[SPEC_MAX_SEGMENTS];
  float *host_output;
} SpecJobInFlight;

struct SpecExecutor {
  SpecPlan *plan; /* NULL while closed */
  SpecOptions options;
  SpecWorkload workload;
  SpecSizes sizes;
  SpecBackend *backend;       /* NULL once a forced one has failed */
  gboolean too_short_for_gpu; /* so `auto` has not tried it */
  GError *passed_over;        /* why the best back end that was allowed does not run, or NULL */

  /* Only a stream has these. */
  SpecBlock *slots[SPEC_MAX_SLOTS];
  SpecPool *outputs;
  SpecPool *device_outputs; /* NULL unless spectra stay on the GPU */

  SpecJobInFlight jobs[SPEC_MAX_JOBS_IN_FLIGHT];
  guint64 jobs_started;
  guint64 jobs_finished;
  GError *failure; /* of a back end that nothing could replace */
};

/* NULL after a fall-back or a failure too. */
static inline SpecBackend *
spec_executor_get_gpu (const SpecExecutor *self)
{
  return self->backend && self->backend->klass->on_gpu ? self->backend : NULL;
}

/* Drops every job in flight. Once this returns, nothing reads or writes their memory. */
void spec_executor_abandon_jobs (SpecExecutor *self);
