#include "gst/elements/source/boxes.h"

#define LARGEST_VALUE (G_GINT64_CONSTANT (1) << 56)

gint64
spec_box_get_field (SpecBytes *bytes, gint64 offset, guint size)
{
  const guint8 *field = spec_bytes_peek (bytes, offset, size);
  return field ? MIN (spec_load_uint (field, size, TRUE), LARGEST_VALUE) : 0;
}

gboolean
spec_box_read (SpecBytes *bytes, gint64 offset, SpecMp4Box *box)
{
  const guint8 *header = spec_bytes_peek (bytes, offset, 8);
  if (!header || !g_ascii_isalpha (header[5]) || !g_ascii_isalnum (header[6]))
    return FALSE;
  const gint64 size = spec_box_get_field (bytes, offset, 4);
  *box = (SpecMp4Box){.type = offset + 4,
      .start = offset + (size == 1 ? 16 : 8),
      .end = offset + (size == 1 ? spec_box_get_field (bytes, offset + 8, 8) : size)};
  return box->end >= box->start;
}

gboolean
spec_box_find (SpecBytes *bytes, SpecMp4Box parent, const char *type, SpecMp4Box *box)
{
  for (gint64 at = parent.start; at < parent.end && spec_box_read (bytes, at, box); at = box->end)
    if (spec_bytes_match (bytes, box->type, type))
      return TRUE;
  return FALSE;
}

guint
spec_box_get_time_size (SpecBytes *bytes, const SpecMp4Box *box)
{
  return spec_box_get_field (bytes, box->start, 1) == 1 ? 8 : 4;
}
