/* The kernels, as the CUDA runtime knows them. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* `kernel` is a SpecGpuKernel, or SPEC_KERNEL_FIRST_COMPILED plus a row of the tuning table. */
const void *spec_kernel_entry (unsigned kernel);

#ifdef __cplusplus
}

/* The fused kernels are compiled apart from the others. A shard gives NULL for another's row. */
const void *spec_planned_entry (bool is_wide);
template <unsigned Shard>
const void *spec_compiled_entry (unsigned row);
#endif
