/* The kernels, as the CUDA runtime knows them. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* `kernel` is a SpecGpuKernel, or SPEC_KERNEL_FIRST_FUSED plus a row of the tuning table. */
const void *spec_kernel_entry (unsigned kernel);

#ifdef __cplusplus
}
#endif
