/* The headers of WAV, RIFX, RF64, BW64 and Wave64 files. */
#include "io/reader/pcm/layout.h"

#define FORMAT_BYTES 16
#define EXTENSIBLE_FORMAT_BYTES 40

enum {
  TAG_PCM = 1,
  TAG_FLOAT = 3,
  TAG_A_LAW = 6,
  TAG_MU_LAW = 7,
  TAG_GSM = 0x31,
  TAG_MPEG = 0x50,
  TAG_MP3 = 0x55,
  TAG_EXTENSIBLE = 0xFFFE,
};

const SpecChunkStyle spec_riff_chunks = {
    .first = 12, .id_bytes = 4, .size_bytes = 4, .alignment = 2};
static const SpecChunkStyle rifx = {
    .first = 12, .id_bytes = 4, .size_bytes = 4, .alignment = 2, .big_endian = TRUE};
static const SpecChunkStyle wave64 = {
    .first = 40, .id_bytes = 16, .size_bytes = 8, .alignment = 8, .size_counts_header = TRUE};

/* `padded_24` says that the header gives 24 bits four bytes without saying which they fill. */
static gboolean
parse_format (
    SpecBytes *bytes, const SpecChunkHeader *chunk, SpecPcmLayout *layout, gboolean *padded_24)
{
  const gboolean big = layout->big_endian;
  const gboolean is_long = chunk->size >= EXTENSIBLE_FORMAT_BYTES;
  const guint8 *format =
      spec_bytes_peek (bytes, chunk->start, is_long ? EXTENSIBLE_FORMAT_BYTES : FORMAT_BYTES);
  if (!format || chunk->size < FORMAT_BYTES)
    return FALSE;

  guint tag = spec_load_uint (format, 2, big);
  layout->channels = spec_load_uint (format + 2, 2, big);
  layout->rate = spec_load_uint (format + 4, 4, big);
  const guint64 bytes_per_second = spec_load_uint (format + 8, 4, big);
  const guint block = spec_load_uint (format + 12, 2, big);
  const guint bits = spec_load_uint (format + 14, 2, big);
  guint width = (bits + 7) / 8;
  if (tag == TAG_PCM && block > width * layout->channels && layout->channels > 0 &&
      block % layout->channels == 0 && block / layout->channels <= 4 &&
      bytes_per_second == block * layout->rate) {
    width = block / layout->channels;
    *padded_24 = bits == 24;
  }
  if (tag == TAG_EXTENSIBLE && is_long) {
    layout->speakers = spec_load_uint (format + 20, 4, big);
    /* The subformat's GUID starts with the tag, for ambisonics too. */
    tag = spec_load_uint (format + 24, 2, big);
    if (tag == 0)
      tag = spec_load_uint (format + 26, 2, big);
  }

  if (tag == TAG_PCM || tag == TAG_FLOAT)
    spec_pcm_layout_set_linear (layout, width, tag == TAG_FLOAT);
  else if (tag == TAG_A_LAW || tag == TAG_MU_LAW)
    layout->coding = tag == TAG_A_LAW ? SPEC_CODING_A_LAW : SPEC_CODING_MU_LAW;
  else if (tag == TAG_MPEG || tag == TAG_MP3)
    layout->coding = SPEC_CODING_MPEG;
  layout->is_gsm = tag == TAG_GSM;
  if (layout->format == SPEC_FORMAT_S8)
    layout->format = SPEC_FORMAT_U8;

  /* A header states the size of a sample three times. One wrong value is a writer's slip. If
   * nothing agrees with the channels and bits, they may be damaged. */
  const guint64 sample_bytes = width * layout->channels;
  layout->contradicts_itself = layout->coding == SPEC_CODING_LINEAR && block != sample_bytes &&
      bytes_per_second != sample_bytes * layout->rate;
  return TRUE;
}

/* The standard puts 24 bits in the high bytes of four. ALSA's arecord puts them in the low ones. */
static gboolean
fills_low_bytes (SpecBytes *bytes, gint64 start)
{
  const guint8 *value;
  for (guint i = 0; i < 4096 && (value = spec_bytes_peek (bytes, start + 4 * i, 4)); i++)
    if (value[0] != 0)
      return TRUE;
  return FALSE;
}

gboolean
spec_wav_parse (SpecBytes *bytes, gint64 start, SpecPcmLayout *layout)
{
  layout->big_endian = spec_bytes_match (bytes, start, "RIFX");
  const SpecChunkStyle *style = spec_bytes_match (bytes, start, "riff") ? &wave64
      : layout->big_endian                                              ? &rifx
                                                                        : &spec_riff_chunks;
  layout->chunks = style;

  gboolean has_format = FALSE;
  gboolean padded_24 = FALSE;
  guint64 size_64 = 0;
  SpecChunkHeader chunk;
  for (gboolean found = spec_chunk_read (bytes, style, start + style->first, &chunk); found;
       found = spec_chunk_next (bytes, style, &chunk)) {
    const guint8 *sizes;
    if (spec_chunk_is (&chunk, "ds64") && (sizes = spec_bytes_peek (bytes, chunk.start, 16))) {
      size_64 = spec_load_uint (sizes + 8, 8, FALSE);
    } else if (spec_chunk_is (&chunk, "fmt ") && !has_format) {
      if (!(has_format = parse_format (bytes, &chunk, layout, &padded_24)))
        return FALSE;
    } else if (spec_chunk_is (&chunk, "data") && !layout->start) {
      layout->start = chunk.start;
      if (style == &wave64) {
        layout->stated_size = chunk.size > 0 ? chunk.size : -1;
      } else if (size_64 > 0 && size_64 < G_MAXINT64 / 4) {
        layout->stated_size = size_64;
      } else {
        layout->stated_size = spec_size_unless_placeholder (chunk.size);
        layout->size_offset = chunk.start - style->size_bytes;
      }
    }
    if (has_format && layout->start) {
      if (padded_24 && fills_low_bytes (bytes, layout->start))
        layout->format = SPEC_FORMAT_S24_32;
      return TRUE;
    }
  }
  return FALSE;
}
