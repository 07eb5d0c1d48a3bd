/* A fixed number of equal blocks of one kind of memory. Any thread may use a pool, and a block may
 * outlive it. */
#pragma once

#include <gst/gst.h>

#include "engine/backend/job.h"

typedef struct SpecPool SpecPool;

/* Read only. */
typedef struct {
  guint8 *data;
  gsize size;
  SpecMemoryKind kind;
  gint device;
  SpecPool *pool;
} SpecBlock;

/* A block of no pool, aligned to 256 bytes, or NULL where there is no such memory to be had. */
SpecBlock *spec_block_new (SpecMemoryKind kind, gint device, gsize size);

/* Returns a block to its pool, or frees it. */
void spec_block_release (SpecBlock *block);

/* The first `size` bytes of a host block, which the memory releases. */
GstMemory *spec_block_wrap (SpecBlock *block, gsize size);

/* Takes up to `most` blocks at once. NULL where `least`, which is not 0, cannot be had. */
SpecPool *spec_pool_new (SpecMemoryKind kind, gint device, gsize size, guint least, guint most);

/* Frees the blocks that are in the pool now, and the others as they are released. */
void spec_pool_close (SpecPool *pool);

/* The block that came back last, or NULL. Never waits. */
SpecBlock *spec_pool_take (SpecPool *pool);

/* 0 for NULL. */
gsize spec_pool_bytes (const SpecPool *pool);
