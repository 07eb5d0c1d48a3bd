#pragma once

/* Launch bounds cap registers by naming the blocks that must fit a multiprocessor's 65536. */
#define SPEC_LAUNCH_BOUNDS(threads, registers)                                                     \
  __launch_bounds__ (threads, 65536 / ((threads) * (registers)))
