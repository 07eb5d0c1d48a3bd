/* The headers of AIFF, AIFF-C and CAF files. */
#include <math.h>

#include "io/reader/pcm/layout.h"

static const SpecChunkStyle aiff = {
    .first = 12, .id_bytes = 4, .size_bytes = 4, .alignment = 2, .big_endian = TRUE};
static const SpecChunkStyle caf = {
    .first = 8, .id_bytes = 4, .size_bytes = 8, .alignment = 1, .big_endian = TRUE};

static gboolean
is_code (const guint8 *code, const char *name)
{
  return g_ascii_strncasecmp ((const char *) code, name, 4) == 0;
}

static void
set_companding (SpecPcmLayout *layout, const guint8 *code)
{
  if (is_code (code, "ulaw"))
    layout->coding = SPEC_CODING_MU_LAW;
  else if (is_code (code, "alaw"))
    layout->coding = SPEC_CODING_A_LAW;
}

static gboolean
parse_common (
    SpecBytes *bytes, const SpecChunkHeader *chunk, gboolean is_aifc, SpecPcmLayout *layout)
{
  enum {
    AIFF_BYTES = 18,
    AIFC_BYTES = 22,
    EXPONENT_BIAS = 16383 + 63
  };
  const gboolean has_code = is_aifc && chunk->size >= AIFC_BYTES;
  const guint8 *common = spec_bytes_peek (bytes, chunk->start, has_code ? AIFC_BYTES : AIFF_BYTES);
  if (!common || chunk->size < AIFF_BYTES)
    return FALSE;

  layout->channels = spec_load_uint (common, 2, TRUE);
  const guint width = (spec_load_uint (common + 6, 2, TRUE) + 7) / 8;
  /* The rate is a float of 80 bits. */
  layout->rate = ldexp (spec_load_uint (common + 10, 8, TRUE),
      (int) spec_load_uint (common + 8, 2, TRUE) - EXPONENT_BIAS);

  const guint8 *code = has_code ? common + AIFF_BYTES : (const guint8 *) "NONE";
  layout->big_endian = !is_code (code, "sowt");
  if (is_code (code, "NONE") || is_code (code, "twos") || is_code (code, "sowt"))
    spec_pcm_layout_set_linear (layout, width, FALSE);
  else if (is_code (code, "in24") || is_code (code, "in32"))
    spec_pcm_layout_set_linear (layout, is_code (code, "in24") ? 3 : 4, FALSE);
  else if (is_code (code, "fl32") || is_code (code, "fl64"))
    spec_pcm_layout_set_linear (layout, is_code (code, "fl32") ? 4 : 8, TRUE);
  else
    set_companding (layout, code);
  return TRUE;
}

gboolean
spec_aiff_parse (SpecBytes *bytes, gint64 start, SpecPcmLayout *layout)
{
  enum {
    SOUND_HEADER_BYTES = 8
  };
  const gboolean is_aifc = spec_bytes_match (bytes, start + 8, "AIFC");
  gboolean has_format = FALSE;
  layout->chunks = &aiff;
  SpecChunkHeader chunk;
  for (gboolean found = spec_chunk_read (bytes, &aiff, start + aiff.first, &chunk); found;
       found = spec_chunk_next (bytes, &aiff, &chunk)) {
    const guint8 *sound;
    if (spec_chunk_is (&chunk, "COMM")) {
      has_format = parse_common (bytes, &chunk, is_aifc, layout);
    } else if (spec_chunk_is (&chunk, "SSND") &&
        (sound = spec_bytes_peek (bytes, chunk.start, SOUND_HEADER_BYTES))) {
      const gint64 skipped = SOUND_HEADER_BYTES + spec_load_uint (sound, 4, TRUE);
      layout->start = chunk.start + skipped;
      layout->stated_size = MAX (spec_size_unless_placeholder (chunk.size) - skipped, -1);
      if (!has_format)
        spec_bytes_make_seekable (bytes);
    }
    if (has_format && layout->start)
      return TRUE;
  }
  return FALSE;
}

static gboolean
parse_description (SpecBytes *bytes, const SpecChunkHeader *chunk, SpecPcmLayout *layout)
{
  enum {
    DESCRIPTION_BYTES = 32,
    IS_FLOAT = 1,
    IS_LITTLE_ENDIAN = 2
  };
  const guint8 *description = spec_bytes_peek (bytes, chunk->start, DESCRIPTION_BYTES);
  if (!description)
    return FALSE;
  const guint flags = spec_load_uint (description + 12, 4, TRUE);
  const guint64 sample_bytes = spec_load_uint (description + 16, 4, TRUE);
  layout->rate = spec_sample_decode (description, SPEC_FORMAT_F64, TRUE);
  layout->channels = spec_load_uint (description + 24, 4, TRUE);
  layout->big_endian = !(flags & IS_LITTLE_ENDIAN);
  if (is_code (description + 8, "lpcm") && layout->channels && sample_bytes % layout->channels == 0)
    spec_pcm_layout_set_linear (layout, sample_bytes / layout->channels, flags & IS_FLOAT);
  else
    set_companding (layout, description + 8);
  return TRUE;
}

gboolean
spec_caf_parse (SpecBytes *bytes, gint64 start, SpecPcmLayout *layout)
{
  enum {
    EDIT_COUNT_BYTES = 4
  };
  layout->chunks = &caf;
  SpecChunkHeader chunk;
  if (!spec_chunk_read (bytes, &caf, start + caf.first, &chunk) ||
      !spec_chunk_is (&chunk, "desc") || !parse_description (bytes, &chunk, layout))
    return FALSE;
  layout->is_alac = spec_bytes_match (bytes, chunk.start + 8, "alac");
  while (spec_chunk_next (bytes, &caf, &chunk)) {
    if (spec_chunk_is (&chunk, "data")) {
      layout->start = chunk.start + EDIT_COUNT_BYTES;
      layout->stated_size = MAX (chunk.size - EDIT_COUNT_BYTES, -1);
      return TRUE;
    }
  }
  return FALSE;
}
