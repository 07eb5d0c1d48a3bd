/* Lays out a plan's tables as the kernels read them. */
#pragma once

#include "cuda/gpu-backend.h"
#include "cuda/kernel-table.h"

/* Whether a frame's samples go in pairs into half as many complex points. */
static inline gboolean
spec_tables_pack_frames (const SpecPlan *plan)
{
  return plan->settings.fft_size % 2 == 0 && plan->settings.input == SPEC_INPUT_REAL;
}

/* Zeroed, and owned by the table. */
static inline void *
spec_gpu_table_new (SpecGpuTable *table, gsize count, gsize size)
{
  void *contents = g_malloc0_n (count, size);
  table->contents = g_bytes_new_take (contents, count * size);
  return contents;
}

void spec_tables_for_compiled (
    const SpecPlan *plan, const SpecFusedShape *shape, SpecGpuTable *tables);

/* Also completes a shape from spec_planner_choose (), but for its rows. */
void spec_tables_for_planned (const SpecPlan *plan, SpecPlannedShape *shape, SpecGpuTable *tables);

void spec_tables_for_cufft (const SpecPlan *plan, SpecGpuTable *tables);
