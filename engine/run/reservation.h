/* A back end and all the memory that the executor needs with it, taken at once. */
#pragma once

#include "engine/run/pool.h"
#include "engine/run/sizing.h"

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
