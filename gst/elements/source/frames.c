#include "gst/elements/source/frames.h"

#include "io/reader/bytes.h"
#include "io/reader/lossy/mpeg-header.h"

/* ISO/IEC 13818-7, section 6.2. The samples are those of the core, which SBR doubles. */
gboolean
spec_frame_parse_adts (const guint8 *header, SpecFrame *frame)
{
  *frame = (SpecFrame){.size = spec_load_uint (header + 3, 3, TRUE) >> 5 & 0x1FFF,
      .samples = 1024 * ((header[6] & 3) + 1),
      .format = spec_load_uint (header + 2, 2, TRUE) & 0xFDC0};
  return header[0] == 0xFF && (header[1] & 0xF6) == 0xF0 && frame->size >= SPEC_FRAME_HEADER_BYTES;
}

/* ATSC A/52, annex E. Only the first independent substream adds samples. */
static gboolean
parse_enhanced_ac3 (const guint8 *header, SpecFrame *frame)
{
  static const guint blocks[] = {1, 2, 3, 6};
  const gboolean has_half_rate = header[4] >> 6 == 3;
  const gboolean is_first_substream = (header[2] & 0x78) == 0;
  *frame = (SpecFrame){.size = 2 * ((spec_load_uint (header + 2, 2, TRUE) & 0x7FF) + 1),
      .samples = is_first_substream ? 256 * (has_half_rate ? 6 : blocks[header[4] >> 4 & 3]) : 0,
      .format = header[4] & (has_half_rate ? 0xFF : 0xCF)};
  return frame->size >= SPEC_FRAME_HEADER_BYTES;
}

/* ATSC A/52, section 5.3. */
gboolean
spec_frame_parse_ac3 (const guint8 *header, SpecFrame *frame)
{
  enum {
    SAMPLES = 1536,
    LAST_PLAIN_VERSION = 10
  };
  static const guint16 kilobits[] = {
      32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384, 448, 512, 576, 640};
  static const guint rates[] = {48000, 44100, 32000};
  if (header[0] != 0x0B || header[1] != 0x77)
    return FALSE;
  if (header[5] >> 3 > LAST_PLAIN_VERSION)
    return parse_enhanced_ac3 (header, frame);

  const guint rate_code = header[4] >> 6;
  const guint size_code = header[4] & 0x3F;
  if (rate_code >= G_N_ELEMENTS (rates) || size_code / 2 >= G_N_ELEMENTS (kilobits))
    return FALSE;
  const guint words = kilobits[size_code / 2] * 1000 * (SAMPLES / 16) / rates[rate_code];
  const guint padding = rates[rate_code] == 44100 ? size_code % 2 : 0;
  /* The mode says how many fields of two bits come before the LFE channel's flag. */
  const guint mode = header[6] >> 5;
  const guint fields = (mode % 2 == 1 && mode != 1) + (mode >= 4) + (mode == 2);
  const guint has_lfe = header[6] >> (4 - 2 * fields) & 1;
  *frame = (SpecFrame){.size = 2 * (words + padding),
      .samples = SAMPLES,
      .format = 1 << 8 | rate_code << 4 | mode << 1 | has_lfe};
  return TRUE;
}

gboolean
spec_frame_parse_mpeg (const guint8 *header, SpecFrame *frame)
{
  SpecMpegFrame mpeg;
  if (!spec_mpeg_parse_header (header, &mpeg))
    return FALSE;
  *frame = (SpecFrame){.size = mpeg.size,
      .samples = mpeg.samples,
      .format = mpeg.rate << 4 | mpeg.layer << 2 | mpeg.channels};
  return TRUE;
}

gboolean
spec_frame_parse_wavpack (const guint8 *header, SpecFrame *frame)
{
  enum {
    MOST_BYTES = 16 * 1024 * 1024,
    FINAL_BLOCK = 0x1000,
    /* The bytes of a sample, mono, floats, the final block, and the rate. */
    FORMAT_FLAGS = 0x3 | 0x4 | 0x80 | FINAL_BLOCK | 0xF << 23
  };
  const guint32 rest = spec_load_uint (header + 4, 4, FALSE);
  const guint32 samples = spec_load_uint (header + 20, 4, FALSE);
  const guint32 flags = spec_load_uint (header + 24, 4, FALSE);
  *frame = (SpecFrame){.size = 8 + rest,
      .samples = samples,
      .format = flags & FORMAT_FLAGS,
      .goes_on = samples > 0 && !(flags & FINAL_BLOCK)};
  return memcmp (header, "wvpk", 4) == 0 && rest < MOST_BYTES &&
      frame->size >= SPEC_WAVPACK_HEADER_BYTES;
}
