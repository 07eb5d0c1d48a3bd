#include "gst/elements/source/container.h"

#include "gst/elements/source/frames.h"
#include "gst/elements/source/mp4.h"
#include "gst/elements/source/scan.h"
#include "io/reader/lossy/tags.h"
#include "io/reader/pcm/layout.h"

#define ASF_MAGIC "0&\xB2u"

static SpecContainerState
judge_end (SpecBytes *bytes, gint64 stated_end)
{
  return stated_end > spec_bytes_get_size (bytes) ? SPEC_CONTAINER_CUT : SPEC_CONTAINER_SEEMS_WHOLE;
}

/* qtdemux does not read on into a second movie. */
static SpecContainerState
check_mp4 (SpecBytes *bytes)
{
  return spec_mp4_has_second_movie (bytes) ? SPEC_CONTAINER_JOINED
                                           : judge_end (bytes, spec_mp4_find_end (bytes));
}

/* The packets in ASF's data object have one size, and nearly always start with the same flags. */
static gboolean
has_broken_asf_packet (SpecBytes *bytes, gint64 start, gint64 end)
{
  enum {
    COUNT_OFFSET = 40,
    FIRST_PACKET = 50
  };
  const guint8 *field = spec_bytes_peek (bytes, start + COUNT_OFFSET, 8);
  const guint64 count = field ? spec_load_uint (field, 8, FALSE) : 0;
  const gint64 first = start + FIRST_PACKET;
  if (count == 0 || end <= first || (end - first) % count != 0 ||
      !spec_bytes_match (bytes, first, "\x82"))
    return FALSE;
  for (gint64 at = first; at < end; at += (end - first) / count)
    if (!spec_bytes_match (bytes, at, "\x82"))
      return TRUE;
  return FALSE;
}

/* A header object is followed by a data object, and perhaps by indexes. Each has a GUID, then its
 * size. asfdemux reads on into a joined file only if no index comes between. */
static SpecContainerState
check_asf (SpecBytes *bytes)
{
  enum {
    OBJECT_HEADER_BYTES = 24,
    DATA_OBJECT = 1
  };
  gint64 at = 0;
  const guint8 *header;
  for (guint index = 0; (header = spec_bytes_peek (bytes, at, OBJECT_HEADER_BYTES)); index++) {
    const gint64 end = at + MIN (spec_load_uint (header + 16, 8, FALSE), G_MAXINT64 / 8);
    if (spec_bytes_match (bytes, at, ASF_MAGIC)) {
      if (index > DATA_OBJECT + 1)
        return SPEC_CONTAINER_JOINED;
      index = 0;
    }
    if (index <= DATA_OBJECT && end > spec_bytes_get_size (bytes))
      return SPEC_CONTAINER_CUT;
    if (index == DATA_OBJECT && has_broken_asf_packet (bytes, at, end))
      return SPEC_CONTAINER_DAMAGED;
    if (end < at + OBJECT_HEADER_BYTES)
      break;
    at = end;
  }
  return SPEC_CONTAINER_SEEMS_WHOLE;
}

/* avidemux ends at the first bad entry of the index. Each entry starts with a chunk's id. */
static gboolean
has_broken_avi_index (SpecBytes *bytes, gint64 end)
{
  enum {
    ENTRY_BYTES = 16
  };
  static const SpecChunkStyle style = {.first = 12, .id_bytes = 4, .size_bytes = 4, .alignment = 2};
  SpecChunkHeader chunk = {.next = style.first};
  do {
    if (chunk.next >= end || !spec_chunk_read (bytes, &style, chunk.next, &chunk))
      return chunk.next + ENTRY_BYTES < end;
  } while (!spec_chunk_is (&chunk, "idx1"));
  const guint8 *entry;
  for (gint64 at = chunk.start;
       at < chunk.next && (entry = spec_bytes_peek (bytes, at, ENTRY_BYTES)); at += ENTRY_BYTES)
    if (!g_ascii_isalnum (entry[0]))
      return TRUE;
  return FALSE;
}

/* A large AVI file goes on in further RIFF chunks of the form AVIX. */
static SpecContainerState
check_riff (SpecBytes *bytes)
{
  gint64 end = 0;
  gint64 first_end = 0;
  for (const guint8 *field;
       spec_bytes_match (bytes, end, "RIFF") && (field = spec_bytes_peek (bytes, end + 4, 4));) {
    const gint64 size = spec_size_unless_placeholder (spec_load_uint (field, 4, FALSE));
    if (end > 0 && !spec_bytes_match (bytes, end + 8, "AVIX"))
      return SPEC_CONTAINER_JOINED;
    if (size < 0)
      return SPEC_CONTAINER_SEEMS_WHOLE;
    end += 8 + size;
    /* The size may count a byte of padding that is not there. */
    if (end - 1 > spec_bytes_get_size (bytes))
      return SPEC_CONTAINER_CUT;
    end += size % 2 != 0 && !spec_bytes_match (bytes, end, "RIFF");
    first_end = first_end ? first_end : end;
  }
  return spec_bytes_match (bytes, 8, "AVI ") && has_broken_avi_index (bytes, first_end)
      ? SPEC_CONTAINER_DAMAGED
      : SPEC_CONTAINER_SEEMS_WHOLE;
}

/* The header is followed by the size of each frame, which lasts 256/245 s, and by a checksum. */
static SpecContainerState
check_tta (SpecBytes *bytes)
{
  enum {
    HEADER_BYTES = 22
  };
  const guint8 *field = spec_bytes_peek (bytes, 0, HEADER_BYTES);
  const gint64 frame_samples = field ? spec_load_uint (field + 10, 4, FALSE) * 256 / 245 : 0;
  if (frame_samples == 0)
    return SPEC_CONTAINER_CUT;
  const gint64 frames = (spec_load_uint (field + 14, 4, FALSE) + frame_samples - 1) / frame_samples;
  gint64 end = HEADER_BYTES + 4 * frames + 4;
  for (gint64 i = 0; i < frames && end <= spec_bytes_get_size (bytes) &&
       (field = spec_bytes_peek (bytes, HEADER_BYTES + 4 * i, 4));
       i++)
    end += spec_load_uint (field, 4, FALSE);
  return spec_bytes_match (bytes, end + spec_tag_size (bytes, end), "TTA1")
      ? SPEC_CONTAINER_JOINED
      : judge_end (bytes, end);
}

/* Blocks state their size and their samples, and tags may follow the last. The first block of a
 * file also states the file's samples, if its writer could go back. */
static SpecContainerState
check_wavpack (SpecBytes *bytes)
{
  enum {
    TOTAL_OFFSET = 12,
    INDEX_OFFSET = 16
  };
  gint64 at = 0;
  gint64 samples_left = 0;
  SpecFrame block;
  for (const guint8 *header; (header = spec_bytes_peek (bytes, at, SPEC_WAVPACK_HEADER_BYTES)) &&
       spec_frame_parse_wavpack (header, &block);
       at += block.size) {
    const guint32 total = spec_load_uint (header + TOTAL_OFFSET, 4, FALSE);
    if (at == 0 && total != G_MAXUINT32 && spec_load_uint (header + INDEX_OFFSET, 4, FALSE) == 0)
      samples_left = total;
    samples_left -= block.goes_on ? 0 : block.samples;
  }
  /* wavpackparse does not always find its way past tags into a joined file. */
  for (gint64 tag; (tag = spec_tag_size (bytes, at));)
    at += tag;
  if (!spec_only_padding_follows (bytes, at))
    return spec_bytes_peek (bytes, at, SPEC_WAVPACK_HEADER_BYTES) ? SPEC_CONTAINER_DAMAGED
                                                                  : SPEC_CONTAINER_CUT;
  return samples_left > 0 ? SPEC_CONTAINER_CUT : judge_end (bytes, at);
}

/* Blocks have a type and a size, and one of type 0 ends the file. */
static SpecContainerState
check_voc (SpecBytes *bytes)
{
  enum {
    FIRST_BLOCK = 26,
    LAST_TYPE = 9
  };
  gint64 at = FIRST_BLOCK;
  for (const guint8 *block; (block = spec_bytes_peek (bytes, at, 4));) {
    if (block[0] == 0 || block[0] > LAST_TYPE)
      return SPEC_CONTAINER_DAMAGED;
    at += 4 + spec_load_uint (block + 1, 3, FALSE);
  }
  return judge_end (bytes, at);
}

SpecContainerState
spec_container_check (SpecBytes *bytes)
{
  if (spec_bytes_get_size (bytes) < 8)
    return SPEC_CONTAINER_SEEMS_WHOLE;
  g_autoptr (SpecScan) scan = spec_scan_new (bytes);
  if (scan)
    return spec_scan_advance (scan, spec_bytes_get_size (bytes), TRUE);
  if (spec_is_mp4 (bytes))
    return check_mp4 (bytes);
  if (spec_bytes_match (bytes, 0, ASF_MAGIC))
    return check_asf (bytes);
  if (spec_bytes_match (bytes, 0, "wvpk"))
    return check_wavpack (bytes);
  if (spec_bytes_match (bytes, 0, "Creative Voice"))
    return check_voc (bytes);
  if (spec_bytes_match (bytes, 0, "TTA1"))
    return check_tta (bytes);
  return check_riff (bytes);
}

gboolean
spec_container_is_continuous (SpecBytes *bytes)
{
  return spec_bytes_match (bytes, 0, ASF_MAGIC);
}

gboolean
spec_container_needs_seeking (SpecBytes *bytes)
{
  return spec_bytes_match (bytes, 0, "RIFF") || spec_bytes_match (bytes, 0, "wvpk") ||
      spec_bytes_match (bytes, 0, "MAC ") || spec_bytes_match (bytes, 0, "TTA1") ||
      spec_bytes_match (bytes, 0, "Creative Voice") || spec_bytes_match (bytes, 0, ASF_MAGIC);
}
