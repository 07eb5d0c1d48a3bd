/* Whether the CPU or a GPU is quicker. It is worked out, not measured, so it is the same every
 * time.
 */
#pragma once

#include "engine/plan/plan.h"
#include "engine/run/options.h"

/* What starting CUDA and leaving it add to a process. It was 0.3 to 0.5 s on H100 and H200 hosts.
 */
#define SPEC_CUDA_START_SECONDS 0.4

/* A call on host memory. */
typedef struct {
  gdouble core_seconds; /* that one core of the CPU computes for */
  gdouble input_bytes;
  gdouble output_bytes;
} SpecHostWork;

/* Whether the CPU should be done before a GPU, to which the samples must travel. */
gboolean spec_cpu_is_quicker (SpecHostWork work, const SpecOptions *options);
