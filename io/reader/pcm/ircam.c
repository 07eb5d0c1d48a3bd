/* The header of IRCAM's files, in either byte order. It states no length, so the audio runs up to
 * the header of a joined file. */
#include "io/reader/pcm/layout.h"

#define HEADER_BYTES 1024
#define FIELD_BYTES 16 /* the magic number, the rate, the channels and the encoding */
#define SEARCH_BYTES (256 * 1024)

/* The low half of an encoding is the bytes of a value. 1 to 3 are integers. */
enum {
  FLOAT_32 = 0x4,
  FLOAT_64 = 0x8,
  A_LAW = 0x10001,
  MU_LAW = 0x20001,
  LINEAR_32 = 0x40004
};

/* The third byte names one of four kinds of machine. All four bytes may be reversed. */
static gboolean
is_magic (const guint8 *fields)
{
  const guint32 magic = spec_load_uint (fields, 4, fields[0] != 0);
  const guint machine = magic >> 8 & 0xFF;
  return (magic & 0xFFFF00FF) == 0x64A30000 && machine >= 1 && machine <= 4;
}

/* Writers disagree on which magic number means which order, so the channels decide. */
static gboolean
parse_fields (const guint8 *fields, SpecPcmLayout *layout)
{
  if (!is_magic (fields))
    return FALSE;
  const gboolean big = layout->big_endian =
      spec_load_uint (fields + 8, 4, FALSE) > SPEC_READER_MOST_CHANNELS;
  const guint encoding = spec_load_uint (fields + 12, 4, big);
  layout->rate = spec_sample_decode (fields + 4, SPEC_FORMAT_F32, big);
  layout->channels = spec_load_uint (fields + 8, 4, big);
  if (encoding == MU_LAW || encoding == A_LAW)
    layout->coding = encoding == MU_LAW ? SPEC_CODING_MU_LAW : SPEC_CODING_A_LAW;
  else if (encoding <= FLOAT_64 || encoding == LINEAR_32)
    spec_pcm_layout_set_linear (
        layout, encoding & 0xF, encoding == FLOAT_32 || encoding == FLOAT_64);
  return layout->coding != SPEC_CODING_OTHER && spec_rate_is_in_range (layout->rate) &&
      layout->channels > 0 && layout->channels <= SPEC_READER_MOST_CHANNELS;
}

/* Returns -1 if no header follows. */
static gint64
find_header (SpecBytes *bytes, gint64 offset)
{
  g_autofree guint8 *block = g_malloc (SEARCH_BYTES);
  for (gsize size; (size = spec_bytes_read (bytes, offset, block, SEARCH_BYTES)) >= FIELD_BYTES;
       offset += size - FIELD_BYTES + 1) {
    /* In both orders, the magic number's 0xA3 is its second or its third byte. */
    const guint8 *last = block + size - FIELD_BYTES;
    for (const guint8 *at = block + 1; (at = memchr (at, 0xA3, last + 3 - at)); at++) {
      const guint8 *fields = at[-1] == 0x64 ? at - 1 : at - MIN (at - block, 2);
      if (fields <= last && parse_fields (fields, &(SpecPcmLayout){0}))
        return offset + (fields - block);
    }
  }
  return -1;
}

gboolean
spec_is_ircam (SpecBytes *bytes, gint64 start)
{
  const guint8 *magic = spec_bytes_peek (bytes, start, 4);
  return magic && is_magic (magic);
}

gboolean
spec_ircam_parse (SpecBytes *bytes, gint64 start, SpecPcmLayout *layout)
{
  const guint8 *fields = spec_bytes_peek (bytes, start, FIELD_BYTES);
  if (!fields || !parse_fields (fields, layout))
    return FALSE;
  spec_bytes_make_seekable (bytes);
  layout->start = start + HEADER_BYTES;
  const gint64 next = find_header (bytes, layout->start);
  layout->stated_size = next < 0 ? -1 : next - layout->start;
  return TRUE;
}
