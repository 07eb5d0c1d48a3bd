/* The executor is the one thing that drives back ends. It chooses one, takes the memory, keeps
 * several jobs in flight, merges long averages, and goes on with the CPU if the GPU fails.
 *
 * This header opens and closes it, and gives it work that lies whole in the caller's memory. One
 * thread at a time may call. For samples that arrive piece by piece, see stream.h. */
#pragma once

#include "engine/backend/backend.h"
#include "engine/run/options.h"

typedef struct SpecExecutor SpecExecutor;

/* A new executor is closed. It can be opened and closed any number of times. */
SpecExecutor *spec_executor_new (void);
void spec_executor_free (SpecExecutor *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SpecExecutor, spec_executor_free)

/* Refuses what could not be opened for any input. If a GPU is forced, this starts CUDA. */
gboolean spec_executor_check (
    const SpecSettings *settings, const SpecOptions *options, GError **error);

/* Opens the best back end that `options` allow, and takes all the memory that will be needed. */
gboolean spec_executor_open (SpecExecutor *self, SpecPlan *plan, const SpecOptions *options,
    const SpecWorkload *workload, GError **error);

/* Waits for the jobs in flight, and gives everything back. Closing twice is harmless. */
void spec_executor_close (SpecExecutor *self);

/* NULL while closed. */
const SpecPlan *spec_executor_get_plan (const SpecExecutor *self);

/* Its pointers are valid until the executor is next given work. */
typedef struct {
  const SpecBackendClass *backend; /* NULL while closed, and once a forced back end has failed */
  const char *variant;
  const char *reason; /* why this back end runs, in sentences for the user */

  /* Why the CPU runs although the machine has a GPU that was allowed, or NULL. */
  const GError *fall_back_cause;

  guint batch_frames; /* these three are the most that jobs may have */
  guint segments;
  guint jobs_in_flight;

  guint64 host_bytes;
  guint64 device_bytes;
} SpecExecutorStatus;

SpecExecutorStatus spec_executor_get_status (const SpecExecutor *self);

/* A whole signal, such as one file, or several of one shape, such as the rows of an array. */
typedef struct {
  const guint8 *samples; /* in the plan's input format, aligned as a segment's are */
  gint64 sample_count;
  gsize plane_stride; /* for planar input, the bytes from one channel to the next */
  float *output;      /* room for spec_plan_count_output_frames () frames of each signal */

  /* If `frames` is not 0, `output` gets only so many of the output frames, from `first_frame` on.
   * The run must have that many. */
  gint64 first_frame;
  gint64 frames;

  SpecSignals signals; /* lengths in device memory are only for the caller's stream */

  /* The rest is for a run that arrives piece by piece, and has `frames`. Its `samples` start with
   * number `first_sample`. While it is open, `sample_count` says only how many have come. */
  gint64 first_sample;
  gboolean is_open;

  /* With `totals`, the run's frames count before averaging, and are a part of one group. */
  SpecGroupPlace part;
  SpecTrim part_trim;
} SpecRun;

/* About how large a batch must be to take the whole run at once. Signals count the same whether
 * they are one run or many, so that a workspace's size does not depend on where they lie. */
gint64 spec_run_count_batch_frames (const SpecPlan *plan, const SpecRun *run);

/* `count` of a run's signals from number `first` on. Each has `output_bytes` of output. */
SpecRun spec_run_take_signals (const SpecRun *run, gsize first, gsize count, gsize output_bytes);

/* For SPEC_USE_MEMORY. Analyses each run as if it were alone, with many short ones in one job, and
 * returns when all the output is complete. Device memory needs a GPU back end, and rules out the
 * fall-back to the CPU. After an error, only closing may follow. */
gboolean spec_executor_analyse_runs (SpecExecutor *self, const SpecRun *runs, gsize count,
    SpecMemoryKind samples_memory, SpecMemoryKind output_memory, GError **error);

/* The same in plain host memory, if `caller` is NULL. Otherwise this is for SPEC_USE_CALLER_STREAM:
 * it puts the work, on device memory, on the caller's CUDA stream, and neither waits nor allocates.
 */
gboolean spec_executor_analyse (SpecExecutor *self, const SpecRun *runs, gsize count,
    const SpecCallerStream *caller, GError **error);

/* The workspace that so many runs need on the caller's stream. */
gsize spec_executor_count_workspace (const SpecExecutor *self, const SpecRun *runs, gsize count);

/* For an executor that works on the caller's stream, whose back end never changes. */
SpecBackend *spec_executor_get_backend (const SpecExecutor *self);

/* As spec_gpu_backend_count_frames (), for a run with lengths. */
gboolean spec_executor_count_frames (SpecExecutor *self, const SpecRun *run, gint64 *counts,
    const SpecCallerStream *caller, GError **error);

/* The layer below, on which runs and streams are built: jobs start, and finish in the same order.
 * A job may start while there is room. Its memory must last until it has finished. */
gboolean spec_executor_has_room (const SpecExecutor *self);
guint spec_executor_count_jobs (const SpecExecutor *self);

/* `host_output` may be NULL. Otherwise the job has one segment whose output is on the device, and
 * goes there instead if the CPU must take over. */
void spec_executor_start_job (SpecExecutor *self, const SpecJob *job, float *host_output);

/* Waits for the oldest job. After an error, every later job fails too. */
gboolean spec_executor_finish_job (SpecExecutor *self, GError **error);
