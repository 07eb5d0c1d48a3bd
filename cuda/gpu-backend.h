/* What `fused` and `cufft` share: lanes, memory, and a job's way to the GPU and back. Each adds a
 * method that turns samples on the GPU into values on the GPU.
 *
 * A lane has its own stream and buffers, so one job uploads while another computes and a third
 * downloads. */
#pragma once

#include "cuda/arena.h"
#include "cuda/device.h"
#include "cuda/kernels/args.h"
#include "cuda/kernels/tuning.h"

typedef struct SpecGpuMethod SpecGpuMethod;

typedef struct {
  SpecCudaStream *stream;
  SpecCudaEvent *done;
  guint8 *input;
  float *output;
} SpecGpuLane;

/* A host copy, kept until the back end has opened, and its place on the GPU. */
typedef struct {
  GBytes *contents;
  const void *on_gpu;
} SpecGpuTable;

typedef enum {
  SPEC_TABLE_WINDOW,
  SPEC_TABLE_MIDDLE_TWIDDLES,
  SPEC_TABLE_LAST_TWIDDLES,
  SPEC_TABLE_SPLIT_TWIDDLES,
  SPEC_TABLE_MEL_BANDS,
  SPEC_TABLE_MEL_WEIGHTS,
  SPEC_TABLE_DCT,
  SPEC_TABLE_COUNT
} SpecGpuTableKind;

typedef struct {
  SpecBackend parent;
  const SpecGpuMethod *method;
  SpecPlan *plan;
  gint device;
  guint lane_count;
  SpecGpuLane lanes[SPEC_MAX_LANES];
  SpecGpuTable tables[SPEC_TABLE_COUNT];
  void *step_functions[SPEC_KERNEL_FIRST_FUSED];
  SpecArena arena;
  gsize library_bytes;   /* an allowance for what cuFFT takes by itself */
  gsize unplanned_bytes; /* the most that plan () may yet add to the regions */

  /* Steps write to the two in turn. Lanes share them, so each job waits for `scratch_free`. */
  float *scratch[2];
  SpecCudaEvent *scratch_free;
} SpecGpuBackend;

/* A job, once its memory is where kernels can reach it. */
typedef struct {
  SpecCudaStream *stream;
  SpecSource source;
  guint frames;
  guint group;
  gboolean partial;
  float *output;
} SpecGpuJob;

/* All of these run on the device. */
struct SpecGpuMethod {
  gsize instance_size;

  /* Loads kernels and builds tables. May lower `parent.max_frames`. */
  gboolean (*prepare) (SpecGpuBackend *self, const SpecBackendConfig *config, GError **error);

  /* Lists the method's own regions, for jobs of up to `frames` frames. */
  void (*add_scratch) (SpecGpuBackend *self, guint frames);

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
gboolean spec_gpu_backend_submit (
    SpecBackend *backend, guint lane, const SpecJob *job, GError **error);
gboolean spec_gpu_backend_wait (SpecBackend *backend, guint lane, GError **error);

/* Loads a kernel now, so that launching it allocates nothing. One that the card cannot launch with
 * `info`'s threads and shared memory is SPEC_ERROR_UNSUPPORTED. */
gboolean spec_gpu_backend_load (
    SpecGpuBackend *self, guint kernel, SpecKernelInfo *info, GError **error);

/* Bytes from one plane to the next in a lane's input buffer. */
static inline gsize
spec_gpu_plane_pitch (gsize plane_bytes)
{
  return (plane_bytes + 15) / 16 * 16;
}
