/* How large batches are, and how many are held at once. */
#pragma once

#include "engine/backend/backend.h"
#include "engine/run/options.h"

#define SPEC_MAX_SLOTS (SPEC_MAX_JOBS_IN_FLIGHT + 2)

/* Pushed samples from this size on are read where they lie, if the back end can. Below it, the
 * extra job for the frames that span two pushes costs more than the copy. */
#define SPEC_IN_PLACE_BYTES (1 << 20)

typedef struct {
  guint frames; /* of a job */
  guint segments;
  guint jobs_in_flight;

  /* Only a stream has these. */
  guint slots;          /* blocks that samples collect in */
  guint host_outputs;   /* one for each job in flight, and some that the consumer may hold */
  guint device_outputs; /* the most device blocks that are of use */
} SpecSizes;

SpecSizes spec_sizes_smallest (const SpecWorkload *workload);

/* Leaves `reserved` bytes of the memory limit for the CPU back end. The smallest sizes must fit
 * beside them. */
void spec_sizes_choose (SpecSizes *sizes, const SpecPlan *plan, const SpecOptions *options,
    const SpecWorkload *workload, gboolean on_gpu, guint64 reserved);

/* The host memory that these sizes take, without the back end's own. */
guint64 spec_sizes_host_bytes (const SpecSizes *sizes, const SpecPlan *plan);
