/* A plan's tables, laid out as each kernel reads them. */
#pragma once

#include "cuda/gpu-backend.h"
#include "cuda/kernel-table.h"

/* Whether a frame's samples go in pairs into half as many complex points. */
static inline gboolean
spec_tables_pack_frames (const SpecPlan *plan)
{
  return plan->settings.fft_size % 2 == 0 && plan->settings.input == SPEC_INPUT_REAL;
}

void spec_tables_for_fused (
    const SpecPlan *plan, const SpecFusedShape *shape, SpecGpuTable *tables);
void spec_tables_for_cufft (const SpecPlan *plan, SpecGpuTable *tables);
