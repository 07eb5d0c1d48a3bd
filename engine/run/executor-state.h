/* The executor's fields. Private to this folder. */
#pragma once

#include "engine/run/executor.h"
#include "engine/run/reservation.h"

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
