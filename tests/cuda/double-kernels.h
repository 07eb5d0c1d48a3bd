/* The project's kernels, compiled for the host. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* Runs one block of a launch. */
void spec_double_run_block (
    unsigned kernel, const void *args, unsigned segment, unsigned block, float *shared);

#ifdef __cplusplus
}
#endif
