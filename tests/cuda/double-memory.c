/* Device and pinned memory, and copies between them. */
#include <stdlib.h>

#include "tests/cuda/double-parts.h"

typedef struct {
  guint8 *start;
  gsize size;
  SpecMemoryKind kind;
} Block;

static GList *blocks;

static Block *
find_block (const void *memory)
{
  for (GList *item = blocks; item; item = item->next) {
    Block *block = item->data;
    if ((guintptr) memory - (guintptr) block->start < block->size)
      return block;
  }
  return NULL;
}

static gsize *
bytes_in_use (SpecMemoryKind kind)
{
  return kind == SPEC_MEMORY_DEVICE ? &spec_double_counts.device_bytes
                                    : &spec_double_counts.pinned_bytes;
}

static gsize
bytes_taken (SpecMemoryKind kind, gsize size)
{
  return kind == SPEC_MEMORY_DEVICE ? spec_gpu_footprint (size) : size;
}

static SpecStatus
memory_info (gsize *free_bytes, gsize *total_bytes)
{
  g_autoptr (GRecMutexLocker) locker = g_rec_mutex_locker_new (&spec_double_lock);
  *total_bytes = spec_double_machine.device_capacity;
  *free_bytes = *total_bytes - MIN (spec_double_counts.device_bytes, *total_bytes);
  return SPEC_STATUS_OK;
}

static SpecStatus
alloc (SpecMemoryKind kind, gsize size, void **memory)
{
  g_autoptr (GRecMutexLocker) locker = g_rec_mutex_locker_new (&spec_double_lock);
  const SpecDoubleMachine *machine = &spec_double_machine;
  const gboolean on_device = kind == SPEC_MEMORY_DEVICE;
  const gsize capacity = on_device ? machine->device_capacity : machine->pinned_capacity;
  if (*bytes_in_use (kind) + bytes_taken (kind, size) > capacity ||
      (on_device && size > machine->largest_block) || posix_memalign (memory, 256, size) != 0)
    return SPEC_STATUS_NO_MEMORY;

  const Block block = {*memory, size, kind};
  blocks = g_list_prepend (blocks, g_memdup2 (&block, sizeof block));
  *bytes_in_use (kind) += bytes_taken (kind, size);
  spec_double_counts.device_allocations += on_device;
  spec_double_counts.peak_device_bytes =
      MAX (spec_double_counts.peak_device_bytes, spec_double_counts.device_bytes);
  return SPEC_STATUS_OK;
}

static void
release (SpecMemoryKind kind, void *memory)
{
  g_autoptr (GRecMutexLocker) locker = g_rec_mutex_locker_new (&spec_double_lock);
  /* CUDA waits for the whole device before it frees. */
  spec_double_finish_all ();
  g_autofree Block *block = find_block (memory);
  if (!block || block->start != memory || block->kind != kind)
    g_error ("Freed memory that CUDA did not hand out as that kind");
  else
    *bytes_in_use (kind) -= bytes_taken (kind, block->size);
  blocks = g_list_remove (blocks, block);
  free (memory);
}

static void *
map_pinned (const void *memory, gsize size)
{
  g_autoptr (GRecMutexLocker) locker = g_rec_mutex_locker_new (&spec_double_lock);
  const Block *block = find_block (memory);
  const gboolean is_pinned = block && block->kind == SPEC_MEMORY_PINNED &&
      (const guint8 *) memory - block->start + size <= block->size;
  return is_pinned ? (void *) memory : NULL;
}

static void
run_copy (void *data)
{
  const SpecCopy *copy = data;
  for (gsize row = 0; row < copy->rows; row++)
    memcpy ((guint8 *) copy->to + row * copy->to_pitch,
        (const guint8 *) copy->from + row * copy->from_pitch, copy->width);
}

/* CUDA reads a small piece of ordinary host memory at once, and takes it along with the command. */
#define STAGED_BYTES (64 << 10)

typedef struct {
  void *to;
  gsize size;
  guint8 bytes[];
} StagedCopy;

static void
run_staged_copy (void *data)
{
  const StagedCopy *copy = data;
  memcpy (copy->to, copy->bytes, copy->size);
}

static void
enqueue_staged_copy (const SpecCopy *copy, SpecCudaStream *stream)
{
  g_autofree StagedCopy *staged = g_malloc (sizeof *staged + copy->width);
  staged->to = copy->to;
  staged->size = copy->width;
  memcpy (staged->bytes, copy->from, copy->width);
  spec_double_enqueue (stream, run_staged_copy, staged, sizeof *staged + copy->width);
}

static SpecStatus
copy (const SpecCopy *copy, SpecCudaStream *stream)
{
  g_autoptr (GRecMutexLocker) locker = g_rec_mutex_locker_new (&spec_double_lock);
  g_assert_true (copy->rows == 1 || MIN (copy->to_pitch, copy->from_pitch) >= copy->width);
  /* A thread's own stream is waited for at once, and threads share none. */
  if (!stream)
    run_copy ((void *) copy);
  else if (copy->rows == 1 && copy->width <= STAGED_BYTES && !find_block (copy->from))
    enqueue_staged_copy (copy, stream);
  else
    spec_double_enqueue (stream, run_copy, copy, sizeof *copy);
  return SPEC_STATUS_OK;
}

static void
run_clear (void *data)
{
  const SpecCopy *range = data;
  memset (range->to, 0, range->width);
}

static SpecStatus
clear (void *memory, gsize size, SpecCudaStream *stream)
{
  const SpecCopy range = {.to = memory, .width = size};
  spec_double_enqueue (stream, run_clear, &range, sizeof range);
  return SPEC_STATUS_OK;
}

void
spec_double_add_memory (SpecCudaApi *api)
{
  api->memory_info = memory_info;
  api->alloc = alloc;
  api->release = release;
  api->map_pinned = map_pinned;
  api->copy = copy;
  api->clear = clear;
}
