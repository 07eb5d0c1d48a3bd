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
const void *spec_planned_entry ();
template <unsigned Shard>
const void *spec_compiled_entry (unsigned row);

/* The blocks that a multiprocessor of every such architecture can hold. */
#if defined __CUDA_ARCH__ && __CUDA_ARCH__ < 900
#define SPEC_MOST_BLOCKS 16
#else
#define SPEC_MOST_BLOCKS 24
#endif

/* Each quarter of a multiprocessor holds whole warps in its 16384 registers. */
#define SPEC_BLOCKS_THAT_FIT(threads, registers) (4 * (16384 / 32 / (registers)) * 32 / (threads))

/* Launch bounds cap registers by naming the blocks that must fit a multiprocessor. */
#define SPEC_LAUNCH_BOUNDS(threads, registers)                                                     \
  __launch_bounds__ (threads,                                                                      \
      SPEC_BLOCKS_THAT_FIT (threads, registers) < SPEC_MOST_BLOCKS                                 \
          ? SPEC_BLOCKS_THAT_FIT (threads, registers)                                              \
          : SPEC_MOST_BLOCKS)
#endif
