/* Takes and gives back all the GPU memory of one back end. */
#include "cuda/gpu-backend.h"

#define REGION_ALIGNMENT 256

void
spec_arena_add (SpecArena *arena, void *address, gsize size)
{
  g_assert (arena->region_count < SPEC_MAX_REGIONS);
  if (size)
    arena->regions[arena->region_count++] = (SpecArenaRegion){address, size, NULL};
}

void
spec_arena_add_table (SpecArena *arena, void *address, GBytes *contents)
{
  if (!contents)
    return;
  spec_arena_add (arena, address, g_bytes_get_size (contents));
  arena->regions[arena->region_count - 1].contents = contents;
}

gsize
spec_arena_length (const SpecArena *arena)
{
  gsize total = 0;
  for (guint i = 0; i < arena->region_count; i++)
    total += spec_round_up (arena->regions[i].size, REGION_ALIGNMENT);
  return total;
}

gsize
spec_arena_bytes (const SpecArena *arena)
{
  return spec_gpu_footprint (spec_arena_length (arena));
}

void
spec_arena_place (const SpecArena *arena, void *block)
{
  guint8 *next = block;
  for (guint i = 0; i < arena->region_count; i++) {
    *arena->regions[i].address = next;
    next += spec_round_up (arena->regions[i].size, REGION_ALIGNMENT);
  }
}

static SpecStatus
take_block (SpecArena *arena, gsize size, gsize limit, void **block)
{
  const gsize taken_bytes = arena->taken_bytes + spec_gpu_footprint (size);
  if (taken_bytes > limit)
    return SPEC_STATUS_NO_MEMORY;
  const SpecStatus status = spec_cuda->alloc (SPEC_MEMORY_DEVICE, size, block);
  if (status == SPEC_STATUS_OK) {
    arena->blocks[arena->block_count++] = *block;
    arena->taken_bytes = taken_bytes;
  }
  return status;
}

static SpecStatus
place_regions (SpecArena *arena, gsize limit)
{
  void *block = NULL;
  SpecStatus status = take_block (arena, spec_arena_bytes (arena), limit, &block);
  if (status == SPEC_STATUS_OK)
    spec_arena_place (arena, block);
  if (status != SPEC_STATUS_NO_MEMORY)
    return status;

  status = SPEC_STATUS_OK;
  for (guint i = 0; i < arena->region_count && status == SPEC_STATUS_OK; i++)
    status = take_block (arena, arena->regions[i].size, limit, arena->regions[i].address);
  return status;
}

SpecStatus
spec_arena_take (SpecArena *arena, gsize limit, SpecCudaStream *stream)
{
  SpecStatus status = place_regions (arena, limit);
  for (guint i = 0; i < arena->region_count && status == SPEC_STATUS_OK; i++) {
    const SpecArenaRegion *region = &arena->regions[i];
    if (region->contents) {
      const SpecCopy copy = {.to = *region->address,
          .from = g_bytes_get_data (region->contents, NULL),
          .width = region->size,
          .rows = 1};
      status = spec_cuda->copy (&copy, stream);
    } else {
      status = spec_cuda->clear (*region->address, region->size, stream);
    }
  }
  return status == SPEC_STATUS_OK ? spec_cuda->stream_sync (stream) : status;
}

void
spec_arena_give_back (SpecArena *arena)
{
  for (guint i = 0; i < arena->block_count; i++)
    spec_cuda->release (SPEC_MEMORY_DEVICE, arena->blocks[i]);
  arena->block_count = 0;
  arena->taken_bytes = 0;
}

void
spec_arena_clear (SpecArena *arena)
{
  spec_arena_give_back (arena);
  arena->region_count = 0;
}
