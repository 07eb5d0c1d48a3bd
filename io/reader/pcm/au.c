/* The header of Sun's AU files, in either byte order. */
#include "io/reader/pcm/layout.h"

#define HEADER_BYTES 24

enum {
  MU_LAW = 1,
  LINEAR_8,
  LINEAR_32 = 5,
  FLOAT_32,
  FLOAT_64,
  A_LAW = 27
};

gboolean
spec_au_parse (SpecBytes *bytes, gint64 start, SpecPcmLayout *layout)
{
  const guint8 *header = spec_bytes_peek (bytes, start, HEADER_BYTES);
  if (!header)
    return FALSE;
  const gboolean big = layout->big_endian = header[0] == '.';
  const guint encoding = spec_load_uint (header + 12, 4, big);
  layout->start = start + spec_load_uint (header + 4, 4, big);
  layout->stated_size = spec_size_unless_placeholder (spec_load_uint (header + 8, 4, big));
  layout->rate = spec_load_uint (header + 16, 4, big);
  layout->channels = spec_load_uint (header + 20, 4, big);

  if (encoding >= LINEAR_8 && encoding <= LINEAR_32)
    spec_pcm_layout_set_linear (layout, encoding - LINEAR_8 + 1, FALSE);
  else if (encoding == FLOAT_32 || encoding == FLOAT_64)
    spec_pcm_layout_set_linear (layout, encoding == FLOAT_32 ? 4 : 8, TRUE);
  else if (encoding == MU_LAW || encoding == A_LAW)
    layout->coding = encoding == MU_LAW ? SPEC_CODING_MU_LAW : SPEC_CODING_A_LAW;
  return layout->start >= start + HEADER_BYTES;
}
