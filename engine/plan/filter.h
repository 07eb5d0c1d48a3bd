/* One band of a filterbank. Kernels include this too, so it uses no GLib. */
#pragma once

#include <stdint.h>

/* The band weighs `count` neighbouring bins of the stage's input. `count` is at least 1: an empty
 * band has one weight of zero, so that a frame's NaN reaches it. */
typedef struct {
  uint32_t first_bin;
  uint32_t count;
  uint32_t first_weight;
} SpecFilter;
