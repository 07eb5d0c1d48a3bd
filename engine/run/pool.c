#include "engine/run/pool.h"

#include <stdlib.h>

#include "engine/backend/gpu.h"

#define BLOCK_ALIGNMENT 256

/* Reference-counted: the owner holds one reference, and so does each block that is out. */
struct SpecPool {
  GMutex lock;
  GQueue idle;
  gboolean closed;
  gsize bytes;
};

SpecBlock *
spec_block_new (SpecMemoryKind kind, gint device, gsize size)
{
  g_autoptr (GError) error = NULL;
  void *data = NULL;
  if (kind != SPEC_MEMORY_PLAIN)
    data = spec_gpu_alloc (device, kind, size, &error);
  else if (posix_memalign (&data, BLOCK_ALIGNMENT, size) != 0)
    data = NULL;
  if (!data) {
    spec_log ("no block of %zu bytes: %s", size, error ? error->message : "out of memory");
    return NULL;
  }

  SpecBlock *block = g_new (SpecBlock, 1);
  *block = (SpecBlock){.data = data, .size = size, .kind = kind, .device = device};
  return block;
}

static void
free_block (gpointer data)
{
  SpecBlock *block = data;
  if (block->kind == SPEC_MEMORY_PLAIN)
    free (block->data);
  else
    spec_gpu_free (block->device, block->kind, block->data);
  g_free (block);
}

static void
clear_pool (gpointer data)
{
  g_mutex_clear (&((SpecPool *) data)->lock);
}

void
spec_block_release (SpecBlock *block)
{
  SpecPool *pool = g_steal_pointer (&block->pool);
  gboolean kept = FALSE;
  if (pool) {
    g_mutex_lock (&pool->lock);
    kept = !pool->closed;
    /* The next to be taken, while it is still in the cache. */
    if (kept)
      g_queue_push_head (&pool->idle, block);
    g_mutex_unlock (&pool->lock);
    g_atomic_rc_box_release_full (pool, clear_pool);
  }
  if (!kept)
    free_block (block);
}

void
spec_block_discard (SpecBlock *block)
{
  if (block->pool)
    g_atomic_rc_box_release_full (block->pool, clear_pool);
  free_block (block);
}

SpecPool *
spec_pool_new (SpecMemoryKind kind, gint device, gsize size, guint least, guint most)
{
  SpecPool *pool = g_atomic_rc_box_new0 (SpecPool);
  g_mutex_init (&pool->lock);
  SpecBlock *block;
  while (pool->idle.length < most && (block = spec_block_new (kind, device, size)))
    g_queue_push_tail (&pool->idle, block);
  pool->bytes = (kind == SPEC_MEMORY_DEVICE ? spec_gpu_footprint (size) : size) * pool->idle.length;
  if (pool->idle.length < least)
    g_clear_pointer (&pool, spec_pool_close);
  return pool;
}

void
spec_pool_close (SpecPool *pool)
{
  g_mutex_lock (&pool->lock);
  pool->closed = TRUE;
  g_mutex_unlock (&pool->lock);
  g_queue_clear_full (&pool->idle, free_block);
  g_atomic_rc_box_release_full (pool, clear_pool);
}

SpecBlock *
spec_pool_take (SpecPool *pool)
{
  g_mutex_lock (&pool->lock);
  SpecBlock *block = g_queue_pop_head (&pool->idle);
  g_mutex_unlock (&pool->lock);
  if (block)
    block->pool = g_atomic_rc_box_acquire (pool);
  return block;
}

gsize
spec_pool_bytes (const SpecPool *pool)
{
  return pool ? pool->bytes : 0;
}
