/* The executor's fields. Private to this folder. */
#pragma once

#include "engine/backend/backend.h"
#include "engine/run/executor.h"
#include "engine/run/options.h"
#include "engine/run/pool.h"

/* How large batches are, and how many are held at once. */

#define SPEC_MAX_SLOTS (SPEC_MAX_JOBS_IN_FLIGHT + 2)

typedef struct {
  guint frames; /* of a job */
  guint segments;
  guint jobs_in_flight;

  /* Only a stream has these. */
  guint slots;          /* blocks that samples collect in */
  guint host_outputs;   /* one for each job in flight, and some that the consumer may hold */
  guint device_outputs; /* the most device blocks that are of use */
} SpecSizes;

/* A back end and all the memory that the executor needs with it, taken at once. */

typedef struct {
  SpecPlan *plan;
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
} SpecReservation;

/* Refuses a forced back end that could run these settings on no input at all. */
gboolean spec_reservation_check (
    const SpecSettings *settings, const SpecOptions *options, GError **error);

/* Opens the best back end that `options` allow. `self` is zeroed, and is to be cleared even
 * after a failure. */
gboolean spec_reservation_make (SpecReservation *self, SpecPlan *plan, const SpecOptions *options,
    const SpecWorkload *workload, GError **error);

void spec_reservation_clear (SpecReservation *self);

/* Closes a back end that has failed with `cause`. With backend=auto the CPU takes its place, on
 * the same slots; otherwise `cause` is the error. */
gboolean spec_reservation_fall_back (SpecReservation *self, const GError *cause, GError **error);

guint64 spec_reservation_host_bytes (const SpecReservation *self);
guint64 spec_reservation_device_bytes (const SpecReservation *self);

/* A copy of a job, kept so that the CPU can do it or redo it. */
typedef struct {
  SpecJob job;
  SpecSegment segments[SPEC_MAX_SEGMENTS];
  float *host_output;
} SpecJobInFlight;

struct SpecExecutor {
  SpecReservation reservation;
  SpecJobInFlight jobs[SPEC_MAX_JOBS_IN_FLIGHT];
  guint64 jobs_started;
  guint64 jobs_finished;
  GError *failure; /* of a back end that nothing could replace */
};

/* NULL after a fall-back or a failure too. */
static inline SpecBackend *
spec_executor_get_gpu (const SpecExecutor *self)
{
  SpecBackend *backend = self->reservation.backend;
  return backend && backend->klass->on_gpu ? backend : NULL;
}

/* Drops every job in flight. Once this returns, nothing reads or writes their memory. */
void spec_executor_abandon_jobs (SpecExecutor *self);
