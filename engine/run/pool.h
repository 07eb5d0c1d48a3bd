/* A fixed number of equal blocks of one kind of memory. Any thread may use a pool, and a block may
 * outlive it. */
#pragma once

#include "engine/backend/job.h"

typedef struct SpecPool SpecPool;

/* Only the pool's functions change these fields. */
typedef struct {
  guint8 *data;
  gsize size;
  SpecMemoryKind kind;
  gint device;
  SpecPool *pool;
} SpecBlock;

/* Returns a block that belongs to no pool, aligned to 256 bytes, or NULL if there is no memory. */
SpecBlock *spec_block_new (SpecMemoryKind kind, gint device, gsize size);

/* Returns a block to its pool, or frees it. */
void spec_block_release (SpecBlock *block);

/* Frees a block instead of returning it to its pool. */
void spec_block_discard (SpecBlock *block);

/* Takes up to `most` blocks at once. Returns NULL if it cannot get `least`, which is not 0. */
SpecPool *spec_pool_new (SpecMemoryKind kind, gint device, gsize size, guint least, guint most);

/* Frees the blocks that are in the pool now, and the others as they are released. */
void spec_pool_close (SpecPool *pool);

/* The block that came back last, or NULL. Never waits. */
SpecBlock *spec_pool_take (SpecPool *pool);

/* 0 for NULL. */
gsize spec_pool_bytes (const SpecPool *pool);
