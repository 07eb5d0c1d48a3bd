/* The shapes of the fused kernels: those of the tuning table, and those that the planner chooses.
 */
#pragma once

#include <glib.h>

#include "cuda/kernels/kernel-list.h"
#include "engine/backend/gpu.h"

/* The tuning table, as the host sees it. */

/* How a fused kernel shares out its work. The planned kernel has only the fields up to `most_sets`,
 * and a SpecPlannedShape for the rest. */
typedef struct {
  const char *name;
  guint size;
  guint threads;
  guint teams;      /* frames a block */
  guint row_floats; /* from one frame's bins to the next, in shared memory */
  gsize shared_bytes;
  guint most_sets; /* a block */

  guint points; /* of the complex transform */
  gboolean is_iq;
  guint first;
  guint middle;
  guint last;
  guint team;        /* threads a frame */
  guint team_floats; /* of shared memory */
  SpecTwiddles twiddles;
  SpecFusedUse use;
} SpecFusedShape;

/* The kernel with a compiled shape for that size, or 0. */
guint spec_kernel_find (guint size, gboolean is_iq, SpecFusedUse use);

/* `kernel` is from SPEC_KERNEL_FIRST_COMPILED to below spec_gpu_kernel_count (). */
const SpecFusedShape *spec_kernel_shape (guint kernel);

/* A kernel's name, most threads and least shared memory. */
SpecKernelInfo spec_kernel_needs (guint kernel);

/* Whether the planned kernel takes frames of this size. */
gboolean spec_planner_takes (guint fft_size, gboolean is_iq);

/* Gives the shape's points, threads, frames and radices. With `has_rows`, each frame needs half as
 * much shared memory again, and with `has_sums` a little more. */
SpecPlannedShape spec_planner_choose (guint points, gboolean has_rows, gboolean has_sums);
