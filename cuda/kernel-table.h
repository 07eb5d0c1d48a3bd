/* The tuning table, as the host sees it. */
#pragma once

#include "cuda/gpu.h"
#include "cuda/kernels/tuning.h"

typedef struct {
  const char *name;
  guint size;
  guint points; /* of the complex transform */
  gboolean is_iq;
  guint first;
  guint middle;
  guint last;
  guint threads;
  guint team;  /* threads a frame */
  guint teams; /* frames a block */
  guint team_floats;
  guint most_sets; /* a block */
} SpecFusedShape;

/* `kernel` is from SPEC_KERNEL_FIRST_FUSED to below spec_gpu_kernel_count (). */
const SpecFusedShape *spec_kernel_shape (guint kernel);

/* A kernel's name, threads and least shared memory. */
SpecKernelInfo spec_kernel_needs (guint kernel);
