/* The API table. Every CUDA and cuFFT call of the GPU back ends goes through this table,
 * so tests can make any of them fail, or stand in for the GPU. It needs no CUDA header. */
#pragma once

#include "engine/backend/gpu.h"

/* A cudaError_t; or SPEC_CUFFT_BASE plus a cufftResult; or one of ours, below zero. */
typedef int SpecStatus;
enum {
  SPEC_STATUS_HUNG = -4,
  SPEC_STATUS_NO_CUFFT = -3,
  SPEC_STATUS_NO_DRIVER = -2,
  SPEC_STATUS_NOT_BUILT = -1,
  SPEC_STATUS_OK = 0,
  SPEC_STATUS_NO_MEMORY = 2,
  SPEC_STATUS_NOT_INITIALISED = 3,
  SPEC_STATUS_OLD_DRIVER = 35,
  SPEC_STATUS_BUSY = 46,
  SPEC_STATUS_NO_DEVICE = 100,
  SPEC_STATUS_NO_KERNEL = 209,
  SPEC_STATUS_NEW_PTX = 222,
  SPEC_STATUS_NOT_READY = 600,
  SPEC_STATUS_LAUNCH_FAILED = 719,
  SPEC_CUFFT_BASE = 10000,
  SPEC_CUFFT_NO_MEMORY = SPEC_CUFFT_BASE + 2,
  SPEC_CUFFT_INTERNAL = SPEC_CUFFT_BASE + 5,
};

typedef struct SpecCudaStream SpecCudaStream;
typedef struct SpecCudaEvent SpecCudaEvent;

/* CUDA's cudaStreamLegacy. In this table, a NULL stream is the calling thread's own instead. */
#define SPEC_LEGACY_STREAM ((SpecCudaStream *) 1)

static inline SpecCudaStream *
spec_caller_stream (const SpecCallerStream *caller)
{
  return caller->cuda_stream ? caller->cuda_stream : SPEC_LEGACY_STREAM;
}

typedef struct {
  guint kernel;   /* a SpecGpuKernel, or SPEC_KERNEL_FIRST_FUSED plus a row of the tuning table */
  void *function; /* from load_kernel () */
  guint blocks;
  guint segments; /* the grid has `blocks` blocks for each */
  guint threads;
  gsize shared_bytes;
  void *args;
} SpecLaunch;

/* What enter () has changed about a thread. */
typedef struct {
  gboolean has_switched;
  void *context; /* may be NULL */
  int capture_mode;
} SpecThreadState;

typedef struct {
  void (*get_versions) (SpecGpuVersions *versions);
  const char *(*status_text) (SpecStatus status);
  SpecStatus (*count_devices) (int *count);

  /* Whether the device's primary context exists. It loads and starts nothing. */
  gboolean (*has_context) (int device);

  /* Makes the device's primary context the thread's, and keeps our calls from breaking a graph that
   * the application is capturing. leave () undoes both, since the thread may be the application's.
   * All calls below come between the two. */
  SpecStatus (*enter) (int device, SpecThreadState *previous);
  void (*leave) (const SpecThreadState *previous);

  SpecStatus (*describe_device) (int device, SpecGpuInfo *info);
  SpecStatus (*memory_info) (gsize *free_bytes, gsize *total_bytes);
  SpecStatus (*alloc) (SpecMemoryKind kind, gsize size, void **memory);
  void (*release) (SpecMemoryKind kind, void *memory);

  /* Where kernels see a range of host memory; NULL unless it is all pinned, as one piece. */
  void *(*map_pinned) (const void *memory, gsize size);

  SpecStatus (*stream_new) (SpecCudaStream **stream);
  void (*stream_free) (SpecCudaStream *stream);
  SpecStatus (*stream_query) (SpecCudaStream *stream);
  SpecStatus (*stream_sync) (SpecCudaStream *stream);
  SpecStatus (*stream_wait) (SpecCudaStream *stream, SpecCudaEvent *event);
  gboolean (*stream_is_capturing) (SpecCudaStream *stream);

  /* event_sync () on an event that `sleeps` takes no CPU. */
  SpecStatus (*event_new) (gboolean sleeps, SpecCudaEvent **event);
  void (*event_free) (SpecCudaEvent *event);
  SpecStatus (*event_record) (SpecCudaEvent *event, SpecCudaStream *stream);
  SpecStatus (*event_sync) (SpecCudaEvent *event);

  SpecStatus (*copy) (const SpecCopy *copy, SpecCudaStream *stream);
  SpecStatus (*clear) (void *memory, gsize size, SpecCudaStream *stream);

  /* Loads a kernel, and fills in the rest of `info` for the given `threads` and `shared_bytes`. */
  SpecStatus (*load_kernel) (int device, guint kernel, SpecKernelInfo *info);
  SpecStatus (*launch) (const SpecLaunch *launch, SpecCudaStream *stream);

  /* Forward complex transforms in place, of `batch` adjacent rows of `points`. */
  SpecStatus (*fft_plan) (guint points, guint batch, int *plan, gsize *work_bytes);
  SpecStatus (*fft_run) (int plan, void *rows, void *work, SpecCudaStream *stream);
  void (*fft_free) (int plan);

  /* Where to look for cuFFT before the system's folders. It needs no device, and may be NULL. */
  void (*set_fft_folders) (const char *const *folders);
} SpecCudaApi;

/* The build's own: CUDA's, or one that says that there is none. */
extern const SpecCudaApi spec_cuda_native;

/* The table in use. Only tests change it, and only while nothing holds a GPU resource. */
extern const SpecCudaApi *spec_cuda;
