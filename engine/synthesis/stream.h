/* Takes the inverse of frames that arrive piece by piece, for some signals that are in step. It
 * keeps only the frames that reach samples which are still to come. The pieces have the same bits
 * as the inverse of the whole run. One thread at a time may call. */
#pragma once

#include "engine/run/splicer.h"
#include "engine/synthesis/inverter.h"

typedef struct SpecInverseStream SpecInverseStream;

/* The spectra and the samples lie on `device`, which may be SPEC_HOST. The other arguments are as
 * for spec_inverter_new (). */
SpecInverseStream *spec_inverse_stream_new (SpecPlan *plan, guint channels, gsize signals,
    gint device, const SpecOptions *options, const SpecWorkload *workload, GError **error);

/* Waits for the work that is still on a GPU. */
void spec_inverse_stream_free (SpecInverseStream *self);

/* The next frames of every signal. */
typedef struct {
  const float *spectra; /* [signals][frames][channels][bins], complex */
  gint64 frames;        /* may be 0 */

  /* An open run gives only samples that every run with its frames has. At its end it has `length`
   * in all, or for -1 as few as its frames allow. The next chunk then starts another run. */
  gboolean ends;
  gint64 length;

  /* A stream of one signal on SPEC_HOST may have either in the memory of the GPU that computes. If
   * that fails with SPEC_ERROR_GPU_FAILED and backend=auto, push the chunk again in host memory. */
  gboolean spectra_are_on_gpu;
  gboolean samples_are_on_gpu;
} SpecInverseChunk;

/* The samples of each signal that a push of this chunk gives. It does not read the spectra. */
gint64 spec_inverse_stream_count (const SpecInverseStream *self, const SpecInverseChunk *chunk);

/* Writes them to `samples`, as [signals][samples][channels]. On a GPU, the work goes on
 * `cuda_stream`, and this waits only if the stream needs more memory than ever before. After any
 * other error than the one above, only freeing may follow. */
gboolean spec_inverse_stream_push (SpecInverseStream *self, const SpecInverseChunk *chunk,
    float *samples, void *cuda_stream, GError **error);

/* How far the open run has come. */
typedef struct {
  gint64 frames;
  gint64 samples;
} SpecInverseProgress;

SpecInverseProgress spec_inverse_stream_get_progress (const SpecInverseStream *self);

/* Forgets the open run. */
void spec_inverse_stream_reset (SpecInverseStream *self);

/* For a stream that lies on a GPU, this tells only the back end. */
SpecExecutorStatus spec_inverse_stream_get_status (const SpecInverseStream *self);

/* The samples that a frame completes start at most so far before its own position, which is its
 * number times the hop. */
gint64 spec_plan_count_inverse_delay (const SpecPlan *plan);
