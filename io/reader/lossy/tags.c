#include "io/reader/lossy/tags.h"

gint64
spec_id3v2_size (SpecBytes *bytes, gint64 offset)
{
  enum {
    HEADER_BYTES = 10,
    HAS_FOOTER = 0x10
  };
  const guint8 *header = spec_bytes_match (bytes, offset, "ID3")
      ? spec_bytes_peek (bytes, offset, HEADER_BYTES)
      : NULL;
  if (!header || header[3] < 2 || header[3] > 4)
    return 0;
  gint64 size = 0;
  for (guint i = 6; i < HEADER_BYTES; i++)
    size = size << 7 | (header[i] & 0x7F);
  return size + HEADER_BYTES * (header[5] & HAS_FOOTER ? 2 : 1);
}

gint64
spec_skip_id3v2 (SpecBytes *bytes)
{
  gint64 start = 0;
  for (gint64 size; (size = spec_id3v2_size (bytes, start));)
    start += size;
  return start;
}

gint64
spec_tag_size (SpecBytes *bytes, gint64 offset)
{
  enum {
    ID3V1_BYTES = 128,
    APE_HEADER_BYTES = 32,
    APE_IS_HEADER = 0x20
  };
  if (spec_bytes_match (bytes, offset, "TAG"))
    return ID3V1_BYTES;
  const guint8 *ape = spec_bytes_match (bytes, offset, "APETAGEX")
      ? spec_bytes_peek (bytes, offset, APE_HEADER_BYTES)
      : NULL;
  if (ape)
    return APE_HEADER_BYTES + (ape[23] & APE_IS_HEADER ? spec_load_uint (ape + 12, 4, FALSE) : 0);
  return spec_id3v2_size (bytes, offset);
}

gint64
spec_skip_tags (SpecBytes *bytes, gint64 offset)
{
  for (gint64 size; (size = spec_tag_size (bytes, offset));)
    offset += size;
  return offset;
}

gboolean
spec_only_padding_follows (SpecBytes *bytes, gint64 offset)
{
  offset = spec_skip_tags (bytes, offset);
  for (guint i = 0; i <= SPEC_MOST_TRAILING_JUNK; i++) {
    const guint8 *byte = spec_bytes_peek (bytes, offset + i, 1);
    if (!byte || *byte != 0)
      return byte == NULL;
  }
  return FALSE;
}
