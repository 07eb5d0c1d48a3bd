#pragma once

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
