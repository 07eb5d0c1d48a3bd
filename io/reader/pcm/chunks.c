#include "io/reader/pcm/chunks.h"

#define LARGEST_CHUNK (G_GINT64_CONSTANT (1) << 56)
#define MOST_CLOSING_CHUNKS 256
#define CLOSING_SEARCH_BYTES (256 * 1024)
#define MOST_PADDING 512 /* some recorders fill the last sector with zeros */
#define ID3V1_BYTES 128

gboolean
spec_chunk_read (
    SpecBytes *bytes, const SpecChunkStyle *style, gint64 offset, SpecChunkHeader *chunk)
{
  const guint header_bytes = style->id_bytes + style->size_bytes;
  const guint8 *header = spec_bytes_peek (bytes, offset, header_bytes);
  if (!header)
    return FALSE;
  for (guint i = 0; i < 4; i++)
    if (!g_ascii_isprint (header[i]))
      return FALSE;

  guint64 size = spec_load_uint (header + style->id_bytes, style->size_bytes, style->big_endian);
  size -= style->size_counts_header ? MIN (size, header_bytes) : 0;
  *chunk = (SpecChunkHeader){.start = offset + header_bytes};
  memcpy (chunk->id, header, 4);
  chunk->size = size < LARGEST_CHUNK ? (gint64) size : -1;
  size = MIN (size, LARGEST_CHUNK);
  chunk->next = chunk->start + (size + style->alignment - 1) / style->alignment * style->alignment;
  return TRUE;
}

gboolean
spec_chunk_next (SpecBytes *bytes, const SpecChunkStyle *style, SpecChunkHeader *chunk)
{
  /* Some writers leave out the padding. */
  const gint64 unpadded = chunk->start + chunk->size;
  const guint8 *padding =
      chunk->size >= 0 && unpadded < chunk->next ? spec_bytes_peek (bytes, unpadded, 1) : NULL;
  const gint64 padded = chunk->next;
  SpecChunkHeader next;
  const gint64 file_size = spec_bytes_get_size (bytes);
  if (padding && g_ascii_isalpha (*padding) && spec_chunk_read (bytes, style, unpadded, &next) &&
      (file_size < 0 || next.start + next.size <= file_size || spec_chunk_is (&next, "data"))) {
    *chunk = next;
    return TRUE;
  }
  return spec_chunk_read (bytes, style, padded, chunk);
}

/* Audio can look like a chunk's header by chance, but hardly like one of these. */
static gboolean
is_well_known (const guint8 *id)
{
  static const char known[] = "LISTlistid3 ID3 cue smplinstacidbextiXMLaxml_PMXguanwamdJUNKjunkPAD "
                              "FLLRPEAKlevlcartfactDISPauxiMARKINSTCOMTCOMMNAMEAUTHANNO(c) APPL"
                              "infofreepaktchanRIFF";
  for (gsize i = 0; i < sizeof known - 1; i += 4)
    if (memcmp (known + i, id, 4) == 0)
      return TRUE;
  return FALSE;
}

static gboolean
is_end_or_tag (SpecBytes *bytes, gint64 offset)
{
  for (guint i = 0; i <= MOST_PADDING; i++) {
    const guint8 *byte = spec_bytes_peek (bytes, offset + i, 1);
    if (!byte)
      return TRUE;
    if (*byte != 0)
      break;
  }
  return spec_bytes_match (bytes, offset, "ID3\3") || spec_bytes_match (bytes, offset, "ID3\4") ||
      spec_bytes_match (bytes, offset, "APETAGEX") ||
      (spec_bytes_match (bytes, offset, "TAG") &&
          !spec_bytes_peek (bytes, offset, ID3V1_BYTES + 1));
}

static gboolean
chunks_fill_the_file (SpecBytes *bytes, const SpecChunkStyle *style, gint64 offset)
{
  SpecChunkHeader chunk;
  gboolean found = spec_chunk_read (bytes, style, offset, &chunk);
  for (guint i = 0; found && i < MOST_CLOSING_CHUNKS; i++) {
    if (chunk.size < 0 || chunk.start + chunk.size > spec_bytes_get_size (bytes))
      return FALSE;
    if (is_end_or_tag (bytes, chunk.next))
      return TRUE;
    found = spec_chunk_next (bytes, style, &chunk);
  }
  return found;
}

gboolean
spec_audio_ends_at (SpecBytes *bytes, const SpecChunkStyle *style, gint64 offset)
{
  const guint alignment = style ? style->alignment : 1;
  const gint64 padded = (offset + alignment - 1) / alignment * alignment;
  const gint64 tries[] = {offset, padded};
  for (guint i = 0; i < (padded > offset ? 2 : 1); i++) {
    if (is_end_or_tag (bytes, tries[i]))
      return TRUE;
    if (!style)
      continue;
    const guint8 *id = spec_bytes_peek (bytes, tries[i], 4);
    SpecChunkHeader chunk;
    if (!id || is_well_known (id))
      return TRUE;
    if (spec_bytes_get_size (bytes) >= 0 ? chunks_fill_the_file (bytes, style, tries[i])
                                         : spec_chunk_read (bytes, style, tries[i], &chunk) &&
                chunk.size > 0 && chunk.size < CLOSING_SEARCH_BYTES &&
                (is_end_or_tag (bytes, chunk.next) ||
                    (spec_chunk_next (bytes, style, &chunk) &&
                        is_well_known ((const guint8 *) chunk.id))))
      return TRUE;
  }
  return FALSE;
}

gint64
spec_find_closing_chunks (SpecBytes *bytes, const SpecChunkStyle *style, gint64 start)
{
  const gint64 size = spec_bytes_get_size (bytes);
  for (gint64 at = MAX (start, size - CLOSING_SEARCH_BYTES); style && at < size; at++) {
    const guint8 *id = spec_bytes_peek (bytes, at, 4);
    if (!id)
      break;
    if (g_ascii_isprint (id[0]) && g_ascii_isalnum (id[1]) && is_well_known (id) &&
        chunks_fill_the_file (bytes, style, at))
      return at;
  }
  return size;
}

gint64
spec_size_unless_placeholder (guint64 size)
{
  /* Those of SoX (for AIFF and WAV), GStreamer, LAME, ALSA and FFmpeg. Some are then rounded down
   * to whole samples. */
  static const guint32 placeholders[] = {
      0x7F000008, 0x7FFFF000, 0x7FFF0000, 0x80000000, 0xFFFFFFFF};
  for (guint i = 0; i < G_N_ELEMENTS (placeholders); i++)
    if (size <= placeholders[i] && size > placeholders[i] - 256)
      return -1;
  return size;
}
