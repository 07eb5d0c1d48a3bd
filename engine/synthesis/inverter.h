/* An inverter takes the inverse of spectra in host memory. It chooses the CPU or a GPU, carries the
 * data there and back in pieces, and with backend=auto redoes a piece on the CPU if the GPU fails.
 * One thread at a time may call. */
#pragma once

#include "engine/synthesis/synthesizer.h"

typedef struct SpecInverter SpecInverter;

/* The caller keeps `held_bytes` of the memory limit for itself, on the host. The other arguments
 * are as for spec_synthesizer_new (). `auto` chooses once, by the workload's duration. */
SpecInverter *spec_inverter_new (SpecPlan *plan, guint channels, const SpecOptions *options,
    gsize held_bytes, const SpecWorkload *workload, GError **error);
void spec_inverter_free (SpecInverter *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SpecInverter, spec_inverter_free)

/* Returns when the samples are complete. After an error, only freeing may follow. */
gboolean spec_inverter_run (SpecInverter *self, const SpecInverseJob *job, GError **error);

/* The back end, the reason for it, and the memory that is held. The sizes of jobs mean nothing. */
SpecExecutorStatus spec_inverter_get_status (const SpecInverter *self);
