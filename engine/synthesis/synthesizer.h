/* A synthesizer goes from spectra back to samples: it takes the inverse, or a gradient. It cuts the
 * work into batches of bounded size, and takes each through the steps of engine/backend/steps.h.
 * Its transforms are forward ones, on executors of its own. One thread at a time may call.
 *
 * It works where the data lies: on the CPU for SPEC_USE_MEMORY, and on the caller's CUDA stream for
 * SPEC_USE_CALLER_STREAM. There it neither waits nor allocates. */
#pragma once

#include "engine/run/executor.h"
#include "engine/synthesis/tables.h"

typedef struct SpecSynthesizer SpecSynthesizer;

/* `plan` is the analysis that made the spectra. For a gradient its input is that of the samples.
 * For the other tasks any will do, and `channels` counts instead. The workload's duration is that
 * of all the frames of a call. */
SpecSynthesizer *spec_synthesizer_new (SpecTask task, SpecPlan *plan, guint channels,
    const SpecOptions *options, const SpecWorkload *workload, GError **error);
void spec_synthesizer_free (SpecSynthesizer *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SpecSynthesizer, spec_synthesizer_free)

const SpecBackendClass *spec_synthesizer_get_backend (const SpecSynthesizer *self);

/* With at least this memory limit, the CPU's inverse stays within it. */
guint64 spec_count_least_inverse_memory (const SpecPlan *plan, guint channels);

/* Some frames of each of some signals, and some of their samples. The steps from one signal to the
 * next count floats.
 *
 * The inverse takes each run to end with the last of these frames. So a stream asks only for
 * samples that no later frame reaches, and keeps the frames that reach later ones. The inverse's
 * gradient goes from `samples` to `spectra`, for whole runs whose spectra follow each other. */
typedef struct {
  gsize signals;

  float *spectra; /* [frames][channels][bins], complex */
  gint64 spectra_stride;
  gint64 first_frame;
  gint64 frames;

  float *samples; /* [length][channels] */
  gint64 sample_stride;
  gint64 first_sample;
  gint64 length;

  gboolean needs_gpu; /* for an inverter: the spectra or the samples lie on its GPU */
} SpecInverseJob;

/* The gradient of whole runs' samples. */
typedef struct {
  SpecRun run;            /* as it was analysed; its `output` is not used */
  const float *gradients; /* laid out as that output */
  float *output;          /* each signal is packed, and planar if the plan's input is */
} SpecGradientJob;

/* The one that suits the task. */
typedef union {
  SpecInverseJob inverse;
  SpecGradientJob gradient;
} SpecSynthesisJob;

/* The workspace that a job needs on the caller's stream. Only its sizes are read. */
gsize spec_synthesizer_count_workspace (const SpecSynthesizer *self, const SpecSynthesisJob *job);

/* `caller` is NULL on the CPU. */
gboolean spec_synthesizer_run (SpecSynthesizer *self, const SpecSynthesisJob *job,
    const SpecCallerStream *caller, GError **error);

/* The job's frames that reach the samples from `first` to before `end`. */
SpecFrameRange spec_find_overlapping_frames (
    const SpecPlan *plan, SpecFrameRange frames, gint64 first, gint64 end);
