#include "io/tables/tables.h"

#include <math.h>
#include <string.h>

#include "engine/plan/half.h"
#include "io/npy.h"
#include "io/reader/bytes.h"

#define MOST_VALUES (1 << 25)

static gdouble
read_item (const SpecNpyHeader *layout, const guint8 *item)
{
  g_assert (layout->item_bytes > 0);
  const guint64 bits = spec_load_uint (item, layout->item_bytes, layout->big_endian);
  const guint64 sign = G_GUINT64_CONSTANT (1) << (8 * layout->item_bytes - 1);
  if (layout->kind == 'f' && layout->item_bytes == sizeof (SpecHalf))
    return spec_half_to_float (bits);
  if (layout->kind == 'f')
    return spec_sample_decode (item,
        layout->item_bytes == sizeof (float) ? SPEC_FORMAT_F32 : SPEC_FORMAT_F64,
        layout->big_endian);
  return layout->kind == 'i' ? (gdouble) (gint64) ((bits ^ sign) - sign) : (gdouble) bits;
}

/* Axes of length 1 do not count, so that (1, 80, 1) is a vector, except in a true matrix. */
static gboolean
find_sizes (const SpecNpyHeader *header, guint *rows, guint *columns, GError **error)
{
  g_autofree char *shape = spec_npy_dup_shape (header);
  for (guint i = 0; i < header->rank; i++) {
    const guint64 length = header->sizes[i];
    if (length == 0)
      return spec_refuse_settings (error, "Its shape is %s, so it holds no values.", shape);
    if (length == 1 && header->rank > 2)
      continue;
    if (*rows > 1)
      return spec_refuse_settings (error, "Its shape is %s, which is not a matrix.", shape);
    if (length > MOST_VALUES / *columns)
      return spec_refuse_settings (
          error, "Its shape is %s, which is more than %d values.", shape, MOST_VALUES);
    *rows = *columns;
    *columns = length;
  }
  return TRUE;
}

static gboolean
read_header (const guint8 *bytes, gsize size, SpecNpyHeader *header, GError **error)
{
  if (size >= 2 && memcmp (bytes, "PK", 2) == 0)
    return spec_refuse_settings (
        error, "It is an archive, such as .npz or .pt. Save the one array with numpy.save.");
  if (size < SPEC_NPY_PREAMBLE_BYTES ||
      memcmp (bytes, SPEC_NPY_MAGIC, strlen (SPEC_NPY_MAGIC)) != 0)
    return spec_refuse_settings (error, "It is not a .npy file. Save the array with numpy.save.");
  if (!spec_npy_parse_header (bytes, size, header))
    return spec_refuse_settings (
        error, "Its .npy header is damaged. Save it again with numpy.save.");
  return spec_npy_is_real (header) || (header->kind == 'b' && header->item_bytes == 1) ||
      spec_refuse_settings (
          error, "Its values are not plain real numbers. Save them as float32 or float64.");
}

SpecTable *
spec_npy_parse_table (GBytes *contents, const char *path, GError **error)
{
  gsize size = 0;
  const guint8 *bytes = g_bytes_get_data (contents, &size);
  SpecNpyHeader layout = {.item_bytes = 1};
  guint rows = 1, columns = 1;
  if (!read_header (bytes, size, &layout, error) || !find_sizes (&layout, &rows, &columns, error))
    return NULL;
  const gsize count = (gsize) rows * columns, start = layout.data_start;
  if (size - start < count * layout.item_bytes) {
    spec_refuse_settings (error, "It is cut short: it holds %zu of its %zu values.",
        (size - start) / layout.item_bytes, count);
    return NULL;
  }

  g_autofree gdouble *values = g_new (gdouble, count);
  for (gsize i = 0; i < count; i++) {
    const gsize row = i / columns, column = i % columns;
    const gsize place = layout.column_major ? column * rows + row : i;
    values[i] = read_item (&layout, bytes + start + place * layout.item_bytes);
    if (!isfinite (values[i])) {
      spec_refuse_settings (error, "Its value at [%zu, %zu] is not finite.", row, column);
      return NULL;
    }
  }
  return spec_table_new (rows, columns, values, path);
}
