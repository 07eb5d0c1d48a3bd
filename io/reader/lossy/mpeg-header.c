#include "io/reader/lossy/mpeg-header.h"

gboolean
spec_mpeg_parse_header (const guint8 *header, SpecMpegFrame *frame)
{
  static const guint16 kilobits[5][14] = {
      {32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448},
      {32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384},
      {32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320},
      {32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256},
      {8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160}};
  static const guint rates[] = {44100, 48000, 32000};
  if (header[0] != 0xFF || header[1] < 0xE0)
    return FALSE;
  const guint version = header[1] >> 3 & 3; /* 3 is MPEG-1, 2 is MPEG-2, and 0 is MPEG-2.5 */
  const guint layer = 4 - (header[1] >> 1 & 3);
  const guint bit_rate_index = header[2] >> 4;
  const guint rate_index = header[2] >> 2 & 3;
  if (version == 1 || layer == 4 || bit_rate_index == 0 || bit_rate_index == 15 || rate_index == 3)
    return FALSE;

  const gboolean is_mpeg1 = version == 3;
  const guint bit_rate = 1000 *
      kilobits[is_mpeg1    ? layer - 1
              : layer == 1 ? 3
                           : 4][bit_rate_index - 1];
  const guint slot = layer == 1 ? 4 : 1;
  frame->layer = layer;
  frame->rate = rates[rate_index] / (is_mpeg1 ? 1 : version == 2 ? 2 : 4);
  frame->channels = header[3] >> 6 == 3 ? 1 : 2;
  frame->samples = layer == 1 ? 384 : layer == 3 && !is_mpeg1 ? 576 : 1152;
  frame->size = (frame->samples / 8 / slot * bit_rate / frame->rate + (header[2] >> 1 & 1)) * slot;
  frame->xing_offset =
      SPEC_MPEG_HEADER_BYTES + (frame->channels == 1 ? (is_mpeg1 ? 17 : 9) : (is_mpeg1 ? 32 : 17));
  return TRUE;
}
