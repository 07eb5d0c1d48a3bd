/* The CPU back end. */
#pragma once

#include "engine/backend/backend.h"
#include "engine/backend/steps.h"

extern const SpecBackendClass spec_backend_cpu;

/* Returns when the output is complete. */
void spec_cpu_run_job (const SpecBackend *backend, const SpecJob *job);

/* Likewise, on up to `threads` threads. The step must have rows and columns. */
void spec_cpu_run_step (const SpecStep *step, guint threads);

/* The CPU transforms up to this many rows side by side. */
#define SPEC_CPU_MAX_LANES 16

/* The floats from one weighed frame to the next. Each starts a cache line, and the one to spare
 * keeps those of a tile from competing for a few places in the cache. */
static inline gsize
spec_cpu_frame_pitch (gsize window_size)
{
  return spec_round_up (window_size, 16) | 16;
}

/* Takes a batch's `rows` to the weighed frames that its overlap-add reads. `backend` must be open
 * for whole complex spectra of the batch's size. A gradient with a `filterbank` needs room in
 * `bands` for each row's bands and gradients, with the rows rounded up to SPEC_CPU_MAX_LANES. */
void spec_cpu_synthesise_frames (const SpecBackend *backend, const SpecOverlap *batch, guint rows,
    const SpecStage *filterbank, float *bands);

/* For some sizes the inverse needs no room for frames. This takes the place of both the call above
 * and the overlap-add of the batch's `lines`. `backend` must be open for a plan of
 * SPEC_FOR_INVERSE. */
gboolean spec_cpu_can_invert (guint size);
void spec_cpu_invert (const SpecBackend *backend, const SpecOverlap *batch, guint lines);

/* About how many seconds this machine takes for `duration` seconds of input. It is worked out, not
 * measured, so it is the same every time. `threads` is as in SpecBackendConfig. */
gdouble spec_cpu_estimate_seconds (const SpecPlan *plan, gdouble duration, guint threads);

/* The same for one channel of one frame, on one core. */
gdouble spec_cpu_estimate_frame_seconds (const SpecPlan *plan);

/* What each pair of channels adds to a frame. */
gdouble spec_cpu_estimate_pair_seconds (const SpecPlan *plan);

/* The back end must be opened with at least this `memory_limit`. Allocates nothing. */
gsize spec_cpu_least_memory (const SpecPlan *plan);

/* An averager merges the partial jobs of any back end, for an average that is longer than a batch.
 */

typedef struct {
  const SpecPlan *plan;
  gdouble *totals; /* one frame of the average stage */
  guint64 frames;  /* of the group so far */
  gdouble weight;  /* of those frames */
} SpecAverager;

void spec_averager_init (SpecAverager *self, const SpecPlan *plan);
void spec_averager_clear (SpecAverager *self);

/* `frame` is the output of a partial job of `frames` frames. Returns whether that completes a
 * group. */
gboolean spec_averager_add (SpecAverager *self, const float *frame, guint frames, SpecTrim trim);

/* Writes the group's frame of the plan's output, and starts the next group. Something must have
 * been added. */
void spec_averager_finish (SpecAverager *self, float *output);

void spec_averager_drop_group (SpecAverager *self);
