#include "io/tables/tables.h"

#include <math.h>
#include <string.h>

#include "engine/plan/half.h"
#include "io/reader/bytes.h"

#define MOST_VALUES (1 << 25)
#define MOST_HEADER_BYTES 10000 /* as in numpy.load */
#define MAGIC "\x93NUMPY"
#define MAGIC_BYTES (sizeof MAGIC - 1)

typedef struct {
  char kind; /* NumPy's letter: f, i, u or b */
  guint item_bytes;
  gboolean big_endian;
  gboolean column_major;
  guint rows;
  guint columns;
} Layout;

static gdouble
read_item (const Layout *layout, const guint8 *item)
{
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

/* The header is a Python dictionary. Returns the text of one of its values, or NULL. */
static char *
find_value (const char *header, const char *key, const char *pattern)
{
  g_autofree char *whole = g_strdup_printf ("['\"]%s['\"]\\s*:\\s*%s", key, pattern);
  g_autoptr (GRegex) regex = g_regex_new (whole, G_REGEX_RAW, 0, NULL);
  g_autoptr (GMatchInfo) match = NULL;
  return g_regex_match (regex, header, 0, &match) ? g_match_info_fetch (match, 1) : NULL;
}

static gboolean
refuse_header (GError **error)
{
  return spec_refuse_settings (error, "Its .npy header is damaged. Save it again with numpy.save.");
}

static gboolean
read_type (const char *header, Layout *layout, GError **error)
{
  g_autofree char *type = find_value (header, "descr", "['\"]([<>|](f[248]|[iu][1248]|b1))['\"]");
  if (!type)
    return spec_refuse_settings (
        error, "Its values are not plain real numbers. Save them as float32 or float64.");
  layout->big_endian = type[0] == '>';
  layout->kind = type[1];
  layout->item_bytes = type[2] - '0';
  return TRUE;
}

static gboolean
read_shape (const char *header, Layout *layout, GError **error)
{
  g_autofree char *order = find_value (header, "fortran_order", "(True|False)");
  g_autofree char *shape = find_value (header, "shape", "\\(([0-9L, ]*)\\)");
  if (!order || !shape)
    return refuse_header (error);
  layout->column_major = g_str_equal (order, "True");

  /* Axes of length 1 do not count, so that (1, 80, 1) is a vector, except in a true matrix. */
  g_auto (GStrv) words = g_strsplit (shape, ",", -1);
  guint rank = 0;
  while (words[rank] && *g_strstrip (words[rank]))
    rank++;
  guint64 rows = 1, columns = 1;
  for (guint i = 0; i < rank; i++) {
    const guint64 length = g_ascii_strtoull (words[i], NULL, 10);
    if (length == 0)
      return spec_refuse_settings (error, "Its shape is (%s), so it holds no values.", shape);
    if (length == 1 && rank > 2)
      continue;
    if (rows > 1)
      return spec_refuse_settings (error, "Its shape is (%s), which is not a matrix.", shape);
    if (length > MOST_VALUES / columns)
      return spec_refuse_settings (
          error, "Its shape is (%s), which is more than %d values.", shape, MOST_VALUES);
    rows = columns;
    columns = length;
  }
  layout->rows = rows;
  layout->columns = columns;
  return TRUE;
}

/* `*start` gets the offset of the first value. */
static gboolean
read_header (const guint8 *bytes, gsize size, Layout *layout, gsize *start, GError **error)
{
  if (size >= 2 && memcmp (bytes, "PK", 2) == 0)
    return spec_refuse_settings (
        error, "It is an archive, such as .npz or .pt. Save the one array with numpy.save.");
  if (size < MAGIC_BYTES + 6 || memcmp (bytes, MAGIC, MAGIC_BYTES) != 0)
    return spec_refuse_settings (error, "It is not a .npy file. Save the array with numpy.save.");

  /* Two bytes of version follow the magic, and then the header's length. */
  const guint length_bytes = bytes[MAGIC_BYTES] == 1 ? 2 : 4;
  const gsize text_start = MAGIC_BYTES + 2 + length_bytes;
  const guint64 length = spec_load_uint (bytes + MAGIC_BYTES + 2, length_bytes, FALSE);
  if (length > MIN (size - text_start, MOST_HEADER_BYTES))
    return refuse_header (error);
  g_autofree char *header = g_strndup ((const char *) bytes + text_start, length);
  *start = text_start + length;
  return read_shape (header, layout, error) && read_type (header, layout, error);
}

SpecTable *
spec_npy_parse_table (GBytes *contents, const char *path, GError **error)
{
  gsize size = 0, start = 0;
  const guint8 *bytes = g_bytes_get_data (contents, &size);
  Layout layout = {.item_bytes = 1};
  if (!read_header (bytes, size, &layout, &start, error))
    return NULL;
  const gsize count = (gsize) layout.rows * layout.columns;
  if (size - start < count * layout.item_bytes) {
    spec_refuse_settings (error, "It is cut short: it holds %zu of its %zu values.",
        (size - start) / layout.item_bytes, count);
    return NULL;
  }

  g_autofree gdouble *values = g_new (gdouble, count);
  for (gsize i = 0; i < count; i++) {
    const gsize row = i / layout.columns, column = i % layout.columns;
    const gsize place = layout.column_major ? column * layout.rows + row : i;
    values[i] = read_item (&layout, bytes + start + place * layout.item_bytes);
    if (!isfinite (values[i])) {
      spec_refuse_settings (error, "Its value at [%zu, %zu] is not finite.", row, column);
      return NULL;
    }
  }
  return spec_table_new (layout.rows, layout.columns, values, path);
}
