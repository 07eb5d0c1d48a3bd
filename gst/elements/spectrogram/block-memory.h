/* The engine's host blocks as GStreamer memory. */
#pragma once

#include <gst/gst.h>

#include "engine/run/pool.h"

/* Takes the block, and wraps its first `size` bytes. */
static inline GstMemory *
spec_host_memory_new (SpecBlock *block, gsize size)
{
  return gst_memory_new_wrapped (
      0, block->data, size, 0, size, block, (GDestroyNotify) spec_block_release);
}
