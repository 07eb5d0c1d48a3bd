#include "gst/elements/source/ebml.h"

/* The leading bit that marks the length is left in `value`. */
static guint
read_marked (SpecBytes *bytes, gint64 offset, guint64 *value)
{
  const guint8 *first = spec_bytes_peek (bytes, offset, 1);
  const guint length = first && *first ? 9 - g_bit_storage (*first) : 0;
  const guint8 *field = length ? spec_bytes_peek (bytes, offset, length) : NULL;
  *value = field ? spec_load_uint (field, length, TRUE) : 0;
  return field ? length : 0;
}

static gint64
get_largest (guint length)
{
  return (G_GINT64_CONSTANT (1) << 7 * length) - 1;
}

guint
spec_ebml_read_number (SpecBytes *bytes, gint64 offset, gint64 *value)
{
  guint64 marked;
  const guint length = read_marked (bytes, offset, &marked);
  *value = marked & get_largest (length);
  return length;
}

gboolean
spec_ebml_read_element (SpecBytes *bytes, gint64 offset, SpecElement *element)
{
  guint64 id;
  gint64 size;
  const guint id_length = read_marked (bytes, offset, &id);
  const guint size_length = spec_ebml_read_number (bytes, offset + id_length, &size);
  const gint64 start = offset + id_length + size_length;
  *element = (SpecElement){
      .id = id, .start = start, .end = size == get_largest (size_length) ? start : start + size};
  return id_length > 0 && id_length <= 4 && size_length > 0;
}

/* Those ids have two or four bytes, or are among a few of one byte. */
gboolean
spec_matroska_is_outer_id (guint32 id)
{
  static const char short_ids[] = "\xA3\xA0\xE7\xA7\xAB\xAF\xEC\xBF";
  return id <= G_MAXUINT8 ? memchr (short_ids, id, sizeof short_ids - 1) != NULL
                          : id <= G_MAXUINT16 || id >> 24 != 0;
}
