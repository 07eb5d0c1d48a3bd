#include "gst/elements/source/container.h"

#include <ogg/ogg.h>

#include "gst/elements/source/mp4.h"
#include "reader/lossy/tags.h"
#include "reader/pcm/layout.h"

static SpecContainerState
judge_end (SpecBytes *bytes, gint64 stated_end)
{
  return stated_end > spec_bytes_get_size (bytes) ? SPEC_CONTAINER_CUT : SPEC_CONTAINER_SEEMS_WHOLE;
}

/* A number of Matroska's whose first byte tells its length. Returns that length, or 0. */
static guint
read_variable (SpecBytes *bytes, gint64 offset, guint64 *value)
{
  const guint8 *first = spec_bytes_peek (bytes, offset, 1);
  const guint length = first && *first ? 9 - g_bit_storage (*first) : 0;
  const guint8 *field = length ? spec_bytes_peek (bytes, offset, length) : NULL;
  *value = field ? spec_load_uint (field, length, TRUE) : 0;
  return field ? length : 0;
}

/* Matroska is a tree of elements, each an id and a size. The segment and its clusters are entered.
 * Their children have ids of four bytes, or are among a few with short ones. */
static SpecContainerState
check_matroska (SpecBytes *bytes)
{
  enum {
    SEGMENT = 0x18538067,
    CLUSTER = 0x1F43B675,
    LONGEST_HEADER = 12
  };
  static const char short_ids[] = "\xA3\xA0\xE7\xA7\xAB\xAF\xEC\xBF";
  const gint64 file_size = spec_bytes_get_size (bytes);
  gint64 end = file_size;
  gint64 cluster_end = 0;
  gint64 at = 0;
  while (at < end) {
    guint64 id, size;
    const guint id_length = read_variable (bytes, at, &id);
    const guint size_length = read_variable (bytes, at + id_length, &size);
    if (!id_length || !size_length || id_length > 4 ||
        (id_length == 1 && !strchr (short_ids, (char) id)) || id_length == 3)
      return at + LONGEST_HEADER > file_size ? SPEC_CONTAINER_CUT : SPEC_CONTAINER_DAMAGED;
    const guint64 unknown = (G_GUINT64_CONSTANT (1) << 7 * size_length) - 1;
    const gint64 start = at + id_length + size_length;
    const gint64 next = (size & unknown) == unknown ? start : start + (gint64) (size & unknown);
    if (at < cluster_end && next > cluster_end)
      return SPEC_CONTAINER_DAMAGED;
    if (id == SEGMENT && next > start)
      end = next;
    if (id == CLUSTER)
      cluster_end = next;
    at = id == SEGMENT || id == CLUSTER ? start : next;
  }
  return judge_end (bytes, MAX (at, cluster_end));
}

/* Each tag is followed by its size again. */
static SpecContainerState
check_flv (SpecBytes *bytes)
{
  enum {
    FIRST_TAG = 13,
    TAG_HEADER_BYTES = 11
  };
  for (gint64 at = FIRST_TAG; at < spec_bytes_get_size (bytes); at += 4) {
    const guint8 *field = spec_bytes_peek (bytes, at + 1, 3);
    const guint64 size = TAG_HEADER_BYTES + (field ? spec_load_uint (field, 3, TRUE) : 0);
    at += size;
    if (!(field = spec_bytes_peek (bytes, at, 4)))
      return SPEC_CONTAINER_CUT;
    if (spec_load_uint (field, 4, TRUE) != size)
      return SPEC_CONTAINER_DAMAGED;
  }
  return SPEC_CONTAINER_SEEMS_WHOLE;
}

/* Pages have checksums, and the last one says that it is the last. */
static SpecContainerState
check_ogg (SpecBytes *bytes)
{
  enum {
    BLOCK = 64 * 1024
  };
  gboolean has_ended = FALSE;
  gboolean has_skipped = FALSE;
  gboolean is_damaged = FALSE;
  ogg_sync_state sync;
  ogg_sync_init (&sync);
  gint64 at = 0;
  for (gsize got; (got = spec_bytes_read (bytes, at, ogg_sync_buffer (&sync, BLOCK), BLOCK));
       at += got) {
    ogg_sync_wrote (&sync, got);
    ogg_page page;
    for (long size; (size = ogg_sync_pageseek (&sync, &page));) {
      has_skipped |= size < 0;
      is_damaged |= size > 0 && has_skipped;
      has_ended = size > 0 ? ogg_page_eos (&page) : has_ended;
    }
  }
  ogg_sync_clear (&sync);
  if (is_damaged || (has_skipped && !has_ended))
    return SPEC_CONTAINER_DAMAGED;
  return has_ended ? SPEC_CONTAINER_SEEMS_WHOLE : SPEC_CONTAINER_CUT;
}

/* The header object is followed by the data object. Each has a GUID, then its size. */
static SpecContainerState
check_asf (SpecBytes *bytes)
{
  gint64 end = 0;
  const guint8 *size;
  for (guint i = 0; i < 2 && (size = spec_bytes_peek (bytes, end + 16, 8)); i++)
    end += MIN (spec_load_uint (size, 8, FALSE), G_MAXINT64 / 8);
  return judge_end (bytes, end);
}

/* Blocks state their size, and tags may follow the last. */
static SpecContainerState
check_wavpack (SpecBytes *bytes)
{
  gint64 at = 0;
  for (const guint8 *size;
       spec_bytes_match (bytes, at, "wvpk") && (size = spec_bytes_peek (bytes, at + 4, 4));)
    at += 8 + spec_load_uint (size, 4, FALSE);
  if (at < spec_bytes_get_size (bytes) && spec_tag_size (bytes, at) == 0)
    return SPEC_CONTAINER_DAMAGED;
  return judge_end (bytes, at);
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

/* Packets of one size each start with a G. */
static SpecContainerState
check_transport_stream (SpecBytes *bytes, guint packet_bytes)
{
  gint64 at = 0;
  for (; at < spec_bytes_get_size (bytes); at += packet_bytes)
    if (!spec_bytes_match (bytes, at, "G"))
      return SPEC_CONTAINER_DAMAGED;
  return judge_end (bytes, at);
}

SpecContainerState
spec_container_check (SpecBytes *bytes)
{
  enum {
    TS_PACKET_BYTES = 188
  };
  if (spec_bytes_get_size (bytes) < 8)
    return SPEC_CONTAINER_SEEMS_WHOLE;
  if (spec_is_mp4 (bytes))
    return judge_end (bytes, spec_mp4_find_end (bytes));
  if (spec_bytes_match (bytes, 0, "\x1A\x45\xDF\xA3"))
    return check_matroska (bytes);
  if (spec_bytes_match (bytes, 0, "FLV"))
    return check_flv (bytes);
  if (spec_bytes_match (bytes, 0, "OggS"))
    return check_ogg (bytes);
  if (spec_bytes_match (bytes, 0, "0&\xB2u"))
    return check_asf (bytes);
  if (spec_bytes_match (bytes, 0, "wvpk"))
    return check_wavpack (bytes);
  if (spec_bytes_match (bytes, 0, "Creative Voice"))
    return check_voc (bytes);
  if (spec_bytes_match (bytes, 0, "G") && spec_bytes_match (bytes, TS_PACKET_BYTES, "G"))
    return check_transport_stream (bytes, TS_PACKET_BYTES);
  const guint8 *riff = spec_bytes_match (bytes, 0, "RIFF") ? spec_bytes_peek (bytes, 4, 4) : NULL;
  /* The size counts from the eighth byte, and may count a byte of padding that is not there. */
  return judge_end (
      bytes, riff ? spec_size_unless_placeholder (spec_load_uint (riff, 4, FALSE)) + 7 : 0);
}

gboolean
spec_container_needs_seeking (SpecBytes *bytes)
{
  return spec_bytes_match (bytes, 0, "RIFF") || spec_bytes_match (bytes, 0, "wvpk") ||
      spec_bytes_match (bytes, 0, "MAC ") || spec_bytes_match (bytes, 0, "TTA1") ||
      spec_bytes_match (bytes, 0, "Creative Voice") || spec_bytes_match (bytes, 0, "0&\xB2u");
}
