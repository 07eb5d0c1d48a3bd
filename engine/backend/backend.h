/* The contract of a back end. Only the executor (engine/run) calls one. It gives jobs to those of a
 * GPU through gpu.h, and to the CPU's through engine/cpu/cpu.h.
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
   * a GPU back end holds only its tables, and takes jobs on a caller's stream alone. */
  guint jobs_in_flight;

  gsize memory_limit; /* for the back end's own memory: the GPU's, or the host's for `cpu` */
  gint device;
  guint threads;               /* 0 chooses */
  const char *instruction_set; /* for `cpu`; NULL chooses the best */

  /* In ns: how long a GPU may take over a job before it counts as hung, or 0 for no limit. Only for
   * a caller that can give up the memory of its jobs: see spec_gpu_has_hung (). */
  guint64 timeout;

  /* Jobs in plain memory go to a GPU and back through pinned buffers, which makes them quicker and
   * lets their segments have several signals, or gaps. */
  gboolean stages_copies;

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
  gboolean starts_group;
  gboolean ends_group;

  /* Where the group is added up, if it outlasts the call. That is a SpecAverager, or on the
   * caller's stream SPEC_GPU_TOTAL_BYTES of device memory for each value. */
  void *totals;
} SpecGroupPlace;

#define SPEC_GPU_TOTAL_BYTES 16

typedef struct SpecBackendClass SpecBackendClass;

/* The first member of each back end's own state. */
typedef struct {
  const SpecBackendClass *klass;
  guint max_frames;      /* what was granted: at least 1 */
  gsize device_bytes;    /* held from open () to close (); a job allocates nothing */
  gsize host_bytes;      /* likewise */
  gsize workspace_bytes; /* what an enqueued job needs from its caller; may be 0 */
  const char *variant;   /* the instruction set or kernel that was chosen */

  /* For a segment of several signals. Each signal after the first, and each interval, takes
   * `overhead_frames` from `max_frames` beside its own. Lengths need the larger workspace. */
  guint max_signals;
  guint overhead_frames;
  gsize ragged_workspace_bytes;

  /* On the caller's stream: so many interleaved signals may have an `output_stride`. */
  guint max_unpacked_signals;
} SpecBackend;

struct SpecBackendClass {
  const char *name;
  gboolean on_gpu;

  /* Optional. Refuses what open () would refuse for every input, on any device. */
  gboolean (*check) (const SpecSettings *settings, GError **error);

  /* Borrows the plan until it closes, and takes all the memory it needs. Where one frame does not
   * fit `memory_limit` on a GPU, the error is SPEC_ERROR_SETTINGS and names the limit that would
   * do. */
  SpecBackend *(*open) (const SpecPlan *plan, const SpecBackendConfig *config, GError **error);

  /* Once this returns, nothing reads or writes the memory of a submitted job, unless the GPU
   * has hung. */
  void (*close) (SpecBackend *backend);
};
