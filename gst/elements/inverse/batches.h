/* Takes buffers of spectra to buffers of audio, in either kind of memory. It knows nothing of time.
 * One thread at a time may call. */
#pragma once

#include "engine/synthesis/stream.h"
#include "gst/elements/report.h"

typedef struct SpecInverseBatches SpecInverseBatches;

/* `spectra_are_on_gpu` sways backend=auto. Tells `report` of the back end and of each batch. */
SpecInverseBatches *spec_inverse_batches_new (SpecPlan *plan, guint channels,
    const SpecOptions *options, const SpecWorkload *workload, gboolean spectra_are_on_gpu,
    SpecReport *report, GError **error);
void spec_inverse_batches_free (SpecInverseBatches *self);

/* For its progress, and to forget its run. */
SpecInverseStream *spec_inverse_batches_get_stream (const SpecInverseBatches *self);

/* The most frames that a batch may have. */
gsize spec_inverse_batches_get_size (const SpecInverseBatches *self);

/* Returns the samples that the chunk completes, of which there may be none. Its frames are those of
 * `spectra` from number `first` on, and `spectra` is NULL if it has none. After an error, only
 * freeing may follow. */
GstBuffer *spec_inverse_batches_run (SpecInverseBatches *self, GstBuffer *spectra, gsize first,
    SpecInverseChunk chunk, GError **error);
