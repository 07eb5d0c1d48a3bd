/* How an analysis is carried out, as opposed to what it gives. */
#pragma once

#include "engine/base/arithmetic.h"

typedef enum {
  SPEC_CHOOSE_AUTO,
  SPEC_CHOOSE_GPU,
  SPEC_CHOOSE_FUSED,
  SPEC_CHOOSE_CUFFT,
  SPEC_CHOOSE_CPU,
} SpecBackendChoice;

typedef enum {
  SPEC_OUTPUT_IN_SYSTEM,
  SPEC_OUTPUT_ON_DEVICE,
} SpecOutputMemory;

/* The element has a property for each of these but the last. */
typedef struct {
  SpecBackendChoice backend;
  gint device;
  guint64 max_latency;
  guint64 alignment_threshold; /* for the element, which judges timestamps */
  guint64 gpu_timeout;         /* 0 is none; see `takes_timeout` below */
  guint batch_frames;          /* 0 chooses */
  guint64 memory_limit;
  guint threads; /* 0 chooses */
  SpecOutputMemory output_memory;
  const char *instruction_set; /* holds `cpu` to one; NULL chooses the best */
} SpecOptions;

extern const SpecOptions spec_default_options;

/* Reads a name such as "auto" or "cpu". Returns FALSE if there is no such choice. */
gboolean spec_backend_choice_parse (const char *name, SpecBackendChoice *choice);

typedef enum {
  SPEC_USE_STREAM,        /* samples are pushed piece by piece, and the executor owns the memory */
  SPEC_USE_MEMORY,        /* whole runs or jobs, in the caller's memory */
  SPEC_USE_CALLER_STREAM, /* whole runs in device memory, on the caller's CUDA stream */
} SpecUse;

typedef enum {
  SPEC_CUDA_UNKNOWN, /* the executor asks when it opens */
  SPEC_CUDA_STARTED,
  SPEC_CUDA_NOT_STARTED,
} SpecCudaState;

/* What the executor will be asked to do. */
typedef struct {
  SpecUse use;

  /* These two tune the sizes and the choice of `auto`, so they may be wrong. The duration is that
   * of all the runs together, and 0 if it is not known. */
  gboolean live;
  gdouble duration;

  /* Callers that open executors side by side settle this beforehand. Otherwise the choice of `auto`
   * would depend on which of them started CUDA first. */
  SpecCudaState cuda;

  /* Unless the use is a stream: the most segments of a job, and the most jobs that the caller
   * starts before it finishes one. 0 chooses. */
  guint segments;
  guint jobs_in_flight;

  gboolean stages_copies; /* see SpecBackendConfig */

  /* A GPU that has run out of time may still write a job's output later. So unless the use is a
   * stream, gpu_timeout holds only for a caller that then gives up that memory, and sets this. */
  gboolean takes_timeout;

  /* May be NULL. It is asked before each batch of work on host memory, by the thread that gives the
   * work. FALSE fails whole runs with SPEC_ERROR_STOPPED, and makes a stream forget its run. */
  gboolean (*goes_on) (gpointer data);
  gpointer data;
} SpecWorkload;
