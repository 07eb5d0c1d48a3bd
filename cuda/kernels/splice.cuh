/* Splices and copies rows, as engine/backend/splice.h describes. */
#pragma once

#include "cuda/kernels/splice-args.h"
#include "cuda/kernels/tiles.cuh"

/* The number of the entry that a row belongs to. */
template <class Entry>
SPEC_DEVICE uint32_t
find_entry (const Entry *list, uint32_t count, uint32_t row)
{
  uint32_t first = 0;
  for (uint32_t last = count - 1; first < last;) {
    const uint32_t middle = (first + last) / 2;
    if (row < list[middle].end_row)
      last = middle;
    else
      first = middle + 1;
  }
  return first;
}

/* Everything counts in words here. A thread loads all of its words before it stores one, so that
 * the loads overlap. */
template <class Word>
SPEC_DEVICE void
splice_tile (const SpecSpliceArgs &args, Tile tile)
{
  const SpecSpliceRows &rows = args.rows;
  const uint32_t row = args.first_row + tile.row;
  const SpecSplice splice = args.splices[find_entry (args.splices, args.count, row)];
  const uint32_t held = splice.held * args.item_words, dropped = splice.dropped * args.item_words;
  const uint32_t joined = held + splice.added * args.item_words;
  const uint32_t end = (uint32_t) spec_greater (joined - dropped, rows.filled * args.item_words);
  const uint32_t first = tile.first + (rows.to == rows.old ? held : 0);
  const Word *old = reinterpret_cast<const Word *> (rows.old + row * rows.old_stride);
  const Word *fresh = reinterpret_cast<const Word *> (rows.fresh + row * rows.fresh_stride);
  Word *to = reinterpret_cast<Word *> (rows.to + row * rows.to_stride);

  Word words[SPEC_TILE_DEPTH];
  SPEC_UNROLL
  for (int i = 0; i < SPEC_TILE_DEPTH; i++) {
    const uint32_t from = dropped + first + i * tile.step;
    words[i] = from < joined ? *(from < held ? old + from : fresh + (from - held)) : 0;
  }
  SPEC_UNROLL
  for (int i = 0; i < SPEC_TILE_DEPTH; i++)
    if (first + i * tile.step < end)
      to[first + i * tile.step] = words[i];
}

SPEC_DEVICE void
splice_rows (const SpecSpliceArgs &args, uint32_t thread)
{
  const Tile tile = tile_of (args.tiling, thread);
  if (tile.row >= args.tiling.rows)
    return;
  if (args.word_bytes == 4)
    splice_tile<uint32_t> (args, tile);
  else if (args.word_bytes == 2)
    splice_tile<uint16_t> (args, tile);
  else
    splice_tile<uint8_t> (args, tile);
}

SPEC_DEVICE void
copy_rows (const SpecCopyArgs &args, uint32_t thread)
{
  for_tile (args.tiling, thread, [&] (uint32_t number, uint32_t column) {
    const uint32_t listed = args.first_row + number;
    const uint32_t index = find_entry (args.copies, args.count, listed);
    const SpecRowCopy &copy = args.copies[index];
    const int64_t row = listed - (index > 0 ? args.copies[index - 1].end_row : args.first_row);
    uint8_t *to = copy.to + row * copy.to_stride;
    const uint8_t *from = copy.from + row * copy.from_stride;
    if (column * args.word_bytes >= copy.bytes)
      return;
    if (args.word_bytes == 4)
      reinterpret_cast<uint32_t *> (to)[column] = reinterpret_cast<const uint32_t *> (from)[column];
    else
      reinterpret_cast<uint16_t *> (to)[column] = reinterpret_cast<const uint16_t *> (from)[column];
  });
}
