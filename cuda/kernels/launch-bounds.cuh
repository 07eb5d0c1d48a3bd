#pragma once

/* Launch bounds cap registers by naming the blocks that must fit a multiprocessor. Each quarter of
 * it holds whole warps in its 16384 registers. */
#define SPEC_LAUNCH_BOUNDS(threads, registers)                                                     \
  __launch_bounds__ (threads, 4 * (16384 / 32 / (registers)) * 32 / (threads))
