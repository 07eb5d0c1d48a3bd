/* What `fused` and `cufft` share: memory, and a job's way to the GPU and back. Each adds a method
 * that turns samples on the GPU into values on the GPU. */
#pragma once

#include "cuda/arena.h"
#include "cuda/device.h"
#include "cuda/kernels/resample-args.h"
#include "cuda/kernels/tuning.h"

typedef struct SpecGpuMethod SpecGpuMethod;

/* Each job in flight has a stream and buffers of its own, so that one job uploads while another
 * computes and a third downloads. */
typedef struct {
  SpecCudaStream *stream;
  SpecCudaEvent *done;
  guint8 *input;
  guint8 *output;
} SpecGpuFlight;

/* A host copy, kept until the back end has opened, and its place on the GPU. */
typedef struct {
  GBytes *contents;
  const void *on_gpu;
} SpecGpuTable;

#define SPEC_TABLES_OF_A_STAGE 2

typedef enum {
  SPEC_TABLE_WINDOW,
  SPEC_TABLE_MIDDLE_TWIDDLES,
  SPEC_TABLE_LAST_TWIDDLES,
  SPEC_TABLE_SPLIT_TWIDDLES,
  SPEC_TABLE_BUTTERFLIES, /* these two are for the planned kernel */
  SPEC_TABLE_COLUMN_PAIRS,
  SPEC_TABLE_FILTERS, /* these two are for a fused filterbank */
  SPEC_TABLE_WEIGHTS,
  SPEC_TABLE_RESAMPLING,
  SPEC_TABLE_GROUP_STARTS,
  SPEC_TABLE_FIRST_OF_STAGES,
  SPEC_TABLE_COUNT = SPEC_TABLE_FIRST_OF_STAGES + SPEC_TABLES_OF_A_STAGE * SPEC_MAX_STAGES
} SpecGpuTableKind;

/* See resampler.h. */
typedef struct {
  SpecGpuKernel kernel;
  void *function;
  gsize shared_bytes;
  guint block_outputs;
  SpecResampleArgs args;
  float *buffer; /* it is scratch, which jobs share */
} SpecGpuResampler;

typedef struct {
  SpecBackend parent;
  const SpecGpuMethod *method;
  SpecPlan *plan;
  SpecSource source; /* of the plan's `frame_input` */
  SpecGpuResampler resampler;
  gint device;
  guint64 timeout;
  guint max_segments;
  SpecGpuTable tables[SPEC_TABLE_COUNT];
  void *stage_functions[SPEC_KERNEL_FIRST_FUSED];

  /* The flights are used in turn. The first one's stream also serves for setting up, so it exists
   * even if `flight_count` is 0. */
  SpecGpuFlight flights[SPEC_MAX_JOBS_IN_FLIGHT];
  guint flight_count;
  guint64 jobs_submitted;
  guint64 jobs_finished;

  SpecArena arena;
  SpecArena workspace;   /* the scratch, if the caller provides it; otherwise that is in `arena` */
  gsize library_bytes;   /* an allowance for what cuFFT takes by itself */
  gsize unplanned_bytes; /* the most that plan () may yet add to the regions */

  /* Kernels write to the two in turn. Jobs share them, so each waits for `scratch_free`. */
  float *scratch[2];
  SpecCudaEvent *scratch_free;

  /* On the caller's stream, for an average that is longer than a batch; see long-average.h. */
  float *batch_average;
  double *average_totals;
} SpecGpuBackend;

/* A segment, once its memory is where kernels can reach it. */
typedef struct {
  SpecSamples samples;
  guint frames;
  guint group;
  float *output;
} SpecGpuSegment;

typedef struct {
  SpecCudaStream *stream;
  const SpecStage *stages_end;
  guint segment_count;
  SpecGpuSegment segments[SPEC_MAX_SEGMENTS];
} SpecGpuJob;

/* The device is the thread's current one during all of these. */
struct SpecGpuMethod {
  gsize instance_size;

  /* Loads kernels and builds tables. May lower `parent.max_frames`. */
  gboolean (*prepare) (SpecGpuBackend *self, const SpecBackendConfig *config, GError **error);

  /* Lists the method's own regions in `arena`, for jobs of up to `frames` frames. */
  void (*add_scratch) (SpecGpuBackend *self, SpecArena *arena, guint frames);

  /* Optional. plan () comes before memory is taken and may raise what add_scratch () asks for;
   * warm_up () comes after. Both come again, after unplan (), when a smaller batch is tried. */
  SpecStatus (*plan) (SpecGpuBackend *self, guint frames);
  SpecStatus (*warm_up) (SpecGpuBackend *self);
  void (*unplan) (SpecGpuBackend *self);

  SpecStatus (*enqueue) (SpecGpuBackend *self, const SpecGpuJob *job);
};

SpecBackend *spec_gpu_backend_open (const SpecBackendClass *klass, const SpecGpuMethod *method,
    SpecPlan *plan, const SpecBackendConfig *config, GError **error);
void spec_gpu_backend_close (SpecBackend *backend);
gboolean spec_gpu_backend_submit (SpecBackend *backend, const SpecJob *job, GError **error);
gboolean spec_gpu_backend_wait (SpecBackend *backend, GError **error);
gboolean spec_gpu_backend_enqueue (
    SpecBackend *backend, const SpecJob *job, const SpecCallerStream *caller, GError **error);

/* Loads a kernel now, so that launching it allocates nothing. One that the card cannot launch with
 * `info`'s threads and shared memory is SPEC_ERROR_UNSUPPORTED. */
gboolean spec_gpu_backend_load (
    SpecGpuBackend *self, guint kernel, SpecKernelInfo *info, GError **error);

/* In a flight's input buffer, each plane of each segment starts on a multiple of this. */
#define SPEC_GPU_PLANE_ALIGNMENT 16
