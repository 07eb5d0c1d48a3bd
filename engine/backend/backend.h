/* The contract of a back end. Only the executor (engine/run) calls one.
 *
 * A back end keeps no history of the stream, so a job may be dropped, or redone on another back
 * end. One thread at a time calls an instance, though not always the same thread. */
#pragma once

#include "engine/backend/job.h"

#define SPEC_MAX_JOBS_IN_FLIGHT 4

typedef struct {
  guint max_frames;   /* of a job, over all its segments; the back end may grant fewer */
  guint max_segments; /* of a job; at least 1 */

  /* How many jobs may be submitted and not yet waited for, up to SPEC_MAX_JOBS_IN_FLIGHT. With 0,
   * a GPU back end holds only its tables, and takes jobs through enqueue () alone. */
  guint jobs_in_flight;

  gsize memory_limit; /* for the back end's own memory: the GPU's, or the host's for `cpu` */
  gint device;
  guint threads;               /* 0 chooses */
  const char *instruction_set; /* for `cpu`; NULL chooses the best */

  /* In ns: how long a GPU may take over a job before it counts as hung, or 0 for no limit. Only for
   * a caller that can give up the memory of its jobs: see spec_gpu_has_hung (). */
  guint64 timeout;

  /* Optional. A GPU back end that refuses `memory_limit` stores a limit here that would do. */
  gsize *needed_limit;
} SpecBackendConfig;

/* Where a caller wants GPU work to run. */
typedef struct {
  void *cuda_stream; /* a cudaStream_t; as in CUDA, NULL is the legacy default stream */

  /* Device memory, aligned to 256 bytes, that no other work uses until the stream has done ours. */
  void *workspace;
} SpecCallerStream;

/* Where a partial job lies in its group of frames. */
typedef struct {
  guint64 frames_before;
  gboolean ends_group;
} SpecGroupPlace;

typedef struct SpecBackendClass SpecBackendClass;

/* The first member of each back end's own state. */
typedef struct {
  const SpecBackendClass *klass;
  guint max_frames;      /* what was granted: at least 1 */
  gsize device_bytes;    /* held from open () to close (); a job allocates nothing */
  gsize host_bytes;      /* likewise */
  gsize workspace_bytes; /* what enqueue () needs from its caller; may be 0 */
  const char *variant;   /* the instruction set or kernel that was chosen */
} SpecBackend;

struct SpecBackendClass {
  const char *name;
  gboolean on_gpu;

  /* Optional. Refuses what open () would refuse for every input, without taking any memory. */
  gboolean (*check) (const SpecSettings *settings, gint device, GError **error);

  /* Takes a reference to the plan, and all the memory that it will need. Where one frame does not
   * fit `memory_limit`, the error is SPEC_ERROR_SETTINGS and names the limit that would do. */
  SpecBackend *(*open) (SpecPlan *plan, const SpecBackendConfig *config, GError **error);

  /* Starts a job. Its samples and its output must last until wait () has returned for it or the
   * back end is closed; the structs need not. `cpu` does all the work here, and never fails. */
  gboolean (*submit) (SpecBackend *backend, const SpecJob *job, GError **error);

  /* Returns once the output of the oldest job in flight is complete. After submit () or wait ()
   * has failed, only close () may follow. */
  gboolean (*wait) (SpecBackend *backend, GError **error);

  /* GPU back ends only. Puts a job, whose samples and output are in device memory, on the caller's
   * CUDA stream. It neither waits nor allocates, so the stream may be capturing a graph. */
  gboolean (*enqueue) (
      SpecBackend *backend, const SpecJob *job, const SpecCallerStream *caller, GError **error);

  /* Follows enqueue () of a partial job, which has this one segment, and adds its frame to totals
   * in float64. At the group's end, it runs the later stages and writes the segment's output. */
  gboolean (*merge) (SpecBackend *backend, const SpecSegment *segment, SpecGroupPlace place,
      const SpecCallerStream *caller, GError **error);

  /* Once this returns, nothing reads or writes the memory of a submitted job, unless the GPU
   * has hung. */
  void (*close) (SpecBackend *backend);
};
