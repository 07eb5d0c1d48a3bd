/* All the GPU memory of one back end: a list of regions, taken together and given back together. */
#pragma once

#include "cuda/api.h"

#define SPEC_MAX_REGIONS (2 * SPEC_MAX_JOBS_IN_FLIGHT + 2 * SPEC_MAX_STAGES + 17)

typedef struct {
  void **address; /* set by spec_arena_take () */
  gsize size;
  GBytes *contents; /* or NULL; borrowed */
} SpecArenaRegion;

typedef struct {
  SpecArenaRegion regions[SPEC_MAX_REGIONS];
  guint region_count;
  void *blocks[SPEC_MAX_REGIONS];
  guint block_count;
  gsize taken_bytes; /* from the card, by the blocks */
} SpecArena;

/* `address` points to a pointer of any type. An empty region is left out. */
void spec_arena_add (SpecArena *arena, void *address, gsize size);
void spec_arena_add_table (SpecArena *arena, void *address, GBytes *contents);

/* The size of one block that holds all the regions. */
gsize spec_arena_length (const SpecArena *arena);

/* What such a block takes from the card. */
gsize spec_arena_bytes (const SpecArena *arena);

/* Points the regions into a block that belongs to someone else. */
void spec_arena_place (const SpecArena *arena, void *block);

/* Takes one block, or one for each region if the card's free memory is in pieces. Then uploads the
 * tables and clears the rest. Pieces take more memory, and fail if that would exceed `limit`. */
SpecStatus spec_arena_take (SpecArena *arena, gsize limit, SpecCudaStream *stream);

/* Frees the blocks, and keeps the list. */
void spec_arena_give_back (SpecArena *arena);

/* Frees the blocks, and empties the list. */
void spec_arena_clear (SpecArena *arena);
