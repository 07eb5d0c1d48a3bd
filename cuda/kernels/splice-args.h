/* The kernel that splices rows, and what the host hands to it. */
#pragma once

#include "cuda/kernels/args.h"
#include "engine/backend/splice.h"

/* Splices travel as a launch's arguments, so that nothing waits for an upload. */
#define SPEC_LISTED_SPLICES 240

/* A column is a word that is written. */
typedef struct {
  SpecTiling tiling;
  SpecSpliceRows rows;
  uint32_t first_row;
  uint32_t word_bytes;
  uint32_t item_words;
  uint32_t count;
  SpecSplice splices[SPEC_LISTED_SPLICES];
} SpecSpliceArgs;
