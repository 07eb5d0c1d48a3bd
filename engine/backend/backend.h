/* The contract of a back end. It keeps no stream history, so a job may be dropped, or redone on
 * another back end. One thread at a time calls an instance, though not always the same one. */
#pragma once

#include "engine/backend/job.h"

#define SPEC_MAX_LANES 4

typedef struct {
  guint max_frames;   /* the largest job wanted; the back end may grant less */
  guint lanes;        /* jobs in flight at once, 1 to SPEC_MAX_LANES */
  gsize memory_limit; /* for the back end's own memory: the GPU's, or the host's for `cpu` */
  gint device;
  guint threads; /* 0 chooses */
  gsize *enough; /* optional: where a GPU back end that refuses the limit puts one that would do */
} SpecBackendConfig;

typedef struct SpecBackendClass SpecBackendClass;

/* The head of each back end's own state. */
typedef struct {
  const SpecBackendClass *klass;
  guint max_frames;   /* granted: at least 1 */
  gsize device_bytes; /* held from open to close; submitting allocates nothing */
  gsize host_bytes;
  const char *variant; /* the instruction set or kernel that was chosen */
} SpecBackend;

struct SpecBackendClass {
  const char *name;
  gboolean on_gpu;

  /* Takes a reference to the plan, and all the memory that it will need. Where one frame does not
   * fit `memory_limit`, the error is SPEC_ERROR_SETTINGS and names the limit that would do. */
  SpecBackend *(*open) (SpecPlan *plan, const SpecBackendConfig *config, GError **error);

  /* Starts a job on an idle lane. The job's memory, not the struct, must last until wait () has
   * returned for that lane or the back end is closed. `cpu` does the work here and never fails. */
  gboolean (*submit) (SpecBackend *backend, guint lane, const SpecJob *job, GError **error);

  /* Returns once the lane's output is complete, which leaves the lane idle. After submit () or
   * wait () has failed, only close () may follow. */
  gboolean (*wait) (SpecBackend *backend, guint lane, GError **error);

  /* Once this returns, nothing reads or writes any job's memory. */
  void (*close) (SpecBackend *backend);
};
