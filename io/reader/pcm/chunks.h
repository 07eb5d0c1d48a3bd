/* The chunks of WAV, Wave64, AIFF and CAF files, and where the audio among them ends. */
#pragma once

#include "io/reader/bytes.h"

typedef struct {
  guint first;      /* the offset of the first chunk in the file */
  guint id_bytes;   /* only the first four are looked at */
  guint size_bytes; /* they follow the id */
  guint alignment;
  gboolean big_endian;
  gboolean size_counts_header;
} SpecChunkStyle;

typedef struct {
  char id[5];
  gint64 start; /* of the contents */
  gint64 size;  /* -1 if it is beyond any file's */
  gint64 next;  /* the offset of the next chunk */
} SpecChunkHeader;

extern const SpecChunkStyle spec_riff_chunks;

/* Returns FALSE if there is no chunk at `offset`. It may reach past the end of the file. */
gboolean spec_chunk_read (
    SpecBytes *bytes, const SpecChunkStyle *style, gint64 offset, SpecChunkHeader *chunk);

/* Reads the chunk after `chunk` into it. */
gboolean spec_chunk_next (SpecBytes *bytes, const SpecChunkStyle *style, SpecChunkHeader *chunk);

static inline gboolean
spec_chunk_is (const SpecChunkHeader *chunk, const char *id)
{
  return memcmp (chunk->id, id, 4) == 0;
}

/* Whether the input ends at `offset`, or goes on only with padding, chunks or tags. `style` may be
 * NULL. */
gboolean spec_audio_ends_at (SpecBytes *bytes, const SpecChunkStyle *style, gint64 offset);

/* Where the chunks at the end of a file start, or else its size. They are after `start`. */
gint64 spec_find_closing_chunks (SpecBytes *bytes, const SpecChunkStyle *style, gint64 start);

/* A writer that cannot seek states a size near 2 or 4 GiB. Returns -1 for those. */
gint64 spec_size_unless_placeholder (guint64 size);
