/* Splicing keeps a queue for each of many rows: it drops a row's oldest items and adds new ones.
 * Kernels include this too, so it uses no GLib. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* What happens to the rows from the previous splice's `end_row` to before this one's. A row becomes
 * its `held` old items and then its `added` new ones, without the first `dropped` of them all.
 * So "abc" and "de" with 2 dropped give "cde", and with 4 dropped "e". */
typedef struct {
  uint32_t end_row;
  uint32_t held;
  uint32_t added;
  uint32_t dropped; /* at most the other two together */
} SpecSplice;

/* Where the rows lie. Each stride is the bytes from one row to the next. `to` may be `old`, but on
 * a GPU only if nothing is dropped. */
typedef struct {
  uint8_t *to;
  const uint8_t *old;
  const uint8_t *fresh;
  int64_t to_stride;
  int64_t old_stride;
  int64_t fresh_stride;
  size_t item_bytes;
  uint32_t filled; /* a row with fewer items than this is filled up with zeros */
} SpecSpliceRows;

/* Copies of one size, whose places lie at even steps. Each counts as a row, and the rows are
 * numbered through a list as those of splices are. Places and sizes are even numbers of bytes. */
typedef struct {
  uint8_t *to;
  const uint8_t *from;
  int32_t to_stride;
  int32_t from_stride;
  uint32_t bytes;
  uint32_t end_row;
} SpecRowCopy;
