#include "gst/elements/source/container.h"

#define TS_PACKET_BYTES 188

static gboolean
is_mp4 (SpecBytes *bytes)
{
  return spec_bytes_match (bytes, 4, "ftyp") || spec_bytes_match (bytes, 4, "moov") ||
      spec_bytes_match (bytes, 4, "mdat") || spec_bytes_match (bytes, 4, "wide");
}

/* Returns 0 if no box starts at `offset`, or if the box says that it ends with the file. */
static gint64
get_box_size (SpecBytes *bytes, gint64 offset)
{
  const guint8 *header = spec_bytes_peek (bytes, offset, 8);
  if (!header || !g_ascii_islower (header[4]) || !g_ascii_islower (header[5]))
    return 0;
  guint64 size = spec_load_uint (header, 4, TRUE);
  if (size == 1 && (header = spec_bytes_peek (bytes, offset, 16)))
    size = spec_load_uint (header + 8, 8, TRUE);
  return size < 8 ? 0 : MIN (size, G_MAXINT64 / 4);
}

static gint64
find_mp4_end (SpecBytes *bytes)
{
  gint64 end = 0;
  for (gint64 size; (size = get_box_size (bytes, end));)
    end += size;
  return end;
}

/* Matroska is a tree of elements, each an id and a size of variable lengths. One whose size is not
 * stated, as in a live recording, is entered. */
static gint64
find_matroska_end (SpecBytes *bytes)
{
  gint64 end = 0;
  for (const guint8 *first; (first = spec_bytes_peek (bytes, end, 1)) && *first >= 0x10;) {
    const gboolean is_segment = spec_bytes_match (bytes, end, "\x18\x53\x80\x67");
    end += 9 - g_bit_storage (*first);
    if (!(first = spec_bytes_peek (bytes, end, 1)) || *first == 0)
      return first ? 0 : G_MAXINT64;
    const guint length = 9 - g_bit_storage (*first);
    const guint8 *field = spec_bytes_peek (bytes, end, length);
    if (!field)
      return G_MAXINT64;
    const guint64 unknown = (G_GUINT64_CONSTANT (1) << 7 * length) - 1;
    const guint64 size = spec_load_uint (field, length, TRUE) & unknown;
    end += length + (size == unknown ? 0 : size);
    if (is_segment && size != unknown)
      break;
  }
  return end;
}

/* ASF's header object is followed by its data object. Each has a GUID, then its size. */
static gint64
find_asf_end (SpecBytes *bytes)
{
  gint64 end = 0;
  const guint8 *size;
  for (guint i = 0; i < 2 && (size = spec_bytes_peek (bytes, end + 16, 8)); i++)
    end += MIN (spec_load_uint (size, 8, FALSE), G_MAXINT64 / 8);
  return end;
}

gboolean
spec_container_is_cut (SpecBytes *bytes)
{
  const gint64 size = spec_bytes_get_size (bytes);
  if (size < 8)
    return FALSE;
  if (is_mp4 (bytes))
    return find_mp4_end (bytes) > size;
  if (spec_bytes_match (bytes, 0, "\x1A\x45\xDF\xA3"))
    return find_matroska_end (bytes) > size;
  if (spec_bytes_match (bytes, 0, "0&\xB2u"))
    return find_asf_end (bytes) > size;
  if (spec_bytes_match (bytes, 0, "G") && spec_bytes_match (bytes, TS_PACKET_BYTES, "G"))
    return size % TS_PACKET_BYTES != 0;
  const guint8 *riff = spec_bytes_match (bytes, 0, "RIFF") ? spec_bytes_peek (bytes, 4, 4) : NULL;
  /* A writer that could not seek leaves a size near 2 or 4 GiB. */
  const gint64 stated = riff ? spec_load_uint (riff, 4, FALSE) : 0;
  return stated < 0x7F000000 && stated + 7 > size;
}

gboolean
spec_container_needs_seeking (SpecBytes *bytes)
{
  if (spec_bytes_get_size (bytes) >= 0 || !is_mp4 (bytes))
    return FALSE;
  for (gint64 at = 0, size = 1; size > 0 && !spec_bytes_match (bytes, at + 4, "moov"); at += size) {
    if (spec_bytes_match (bytes, at + 4, "mdat"))
      return TRUE;
    size = get_box_size (bytes, at);
  }
  return FALSE;
}
