/* What the host hands to the kernels that splice, copy and tally the rows of a stream. */
#pragma once

#include "cuda/kernels/args.h"
#include "engine/backend/splice.h"
#include "engine/backend/tally.h"

/* The lists travel as a launch's arguments, so that nothing waits for an upload. */
#define SPEC_LISTED_SPLICES 240
#define SPEC_LISTED_COPIES 124
#define SPEC_LISTED_TALLIES 108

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

/* A column is a word that is copied. */
typedef struct {
  SpecTiling tiling;
  uint32_t first_row;
  uint32_t word_bytes;
  uint32_t count;
  SpecRowCopy copies[SPEC_LISTED_COPIES];
} SpecCopyArgs;

/* A column is one of a frame's values. */
typedef struct {
  SpecTiling tiling;
  SpecTallyRows rows;
  uint32_t first_row;
  uint32_t count;
  SpecTally tallies[SPEC_LISTED_TALLIES];
} SpecTallyArgs;
