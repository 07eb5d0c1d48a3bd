/* A plan's tables, laid out as each kernel reads them. */
#pragma once

#include "cuda/gpu-backend.h"
#include "cuda/kernel-table.h"

void spec_tables_for_fused (
    const SpecPlan *plan, const SpecFusedShape *shape, SpecGpuTable *tables);
void spec_tables_for_cufft (const SpecPlan *plan, SpecGpuTable *tables);
