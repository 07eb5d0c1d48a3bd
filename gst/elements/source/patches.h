/* Changes that a demuxer is shown in place of a file's own bytes. The file is not written to. */
#pragma once

#include "io/reader/bytes.h"

typedef struct {
  gint64 offset;
  guint size;
  guint8 bytes[8];
} SpecPatch;

/* `patches` is an array of SpecPatch. */
static inline void
spec_patches_add (GArray *patches, gint64 offset, const void *bytes, guint size)
{
  SpecPatch patch = {.offset = offset, .size = size};
  g_assert (size <= sizeof patch.bytes);
  memcpy (patch.bytes, bytes, size);
  g_array_append_val (patches, patch);
}

/* The same for a big-endian number of `size` bytes. */
static inline void
spec_patches_add_number (GArray *patches, gint64 offset, guint64 number, guint size)
{
  const guint64 stored = GUINT64_TO_BE (number);
  spec_patches_add (patches, offset, (const guint8 *) &stored + sizeof stored - size, size);
}

static inline void
spec_patches_apply (const GArray *patches, void *block, gint64 offset, gint64 size)
{
  for (guint i = 0; i < patches->len; i++) {
    const SpecPatch *patch = &g_array_index (patches, SpecPatch, i);
    spec_patch_block (block, offset, size, patch->bytes, patch->offset, patch->size);
  }
}
