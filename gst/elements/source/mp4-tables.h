/* The tables that say where the packets of an MP4 track are. They are read row by row, so their
 * size does not matter. */
#pragma once

#include "gst/elements/source/boxes.h"

/* The rows that have not been read. */
typedef struct {
  SpecBytes *bytes;
  gint64 at;
  gint64 rows;
} SpecMp4Table;

/* A chunk is some packets that lie side by side. A copy of this struct is a bookmark. */
typedef struct {
  SpecMp4Table offsets;
  guint offset_bytes;
  SpecMp4Table sizes;

  /* The current chunk. */
  gint64 number; /* counts from 1 */
  gint64 offset;
  gint64 packets;
} SpecMp4Chunks;

gint64 spec_table_read_field (SpecMp4Table *table, guint size);

/* In the calls below, `tables` is the track's stbl box. Tables are read side by side, so each gets
 * its own duplicate of `bytes`, which is added to `windows`. */

/* `count_offset` is where in its box the table's number of rows stands. */
gboolean spec_table_open (SpecMp4Table *table, SpecBytes *bytes, SpecMp4Box tables,
    const char *type, guint count_offset, guint row_bytes, GPtrArray *windows);

gboolean spec_mp4_chunks_open (
    SpecMp4Chunks *self, SpecBytes *bytes, SpecMp4Box tables, GPtrArray *windows);

/* Returns FALSE at the end, at a bad row, and where the track changes its format. */
gboolean spec_mp4_chunks_next (SpecMp4Chunks *self);
