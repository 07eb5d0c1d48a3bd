/* The project's kernels, compiled for the host. */
#pragma once

#include "cuda/kernels/args.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Runs one block of a launch. */
void spec_double_run_block (
    unsigned kernel, const void *args, unsigned segment, unsigned block, float *shared);

#ifdef __cplusplus
}

void run_planned_on_host (
    const SpecFusedArgs &args, unsigned segment, unsigned block, float *shared);
void run_compiled_on_host (
    unsigned row, const SpecFusedArgs &args, unsigned segment, unsigned block, float *shared);
#endif
