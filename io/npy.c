#include "io/npy.h"

#include <string.h>

#include "io/reader/bytes.h"

#define MAGIC_BYTES (sizeof SPEC_NPY_MAGIC - 1)
#define SPACES " \t\r\n"
#define QUOTES "'\""

/* Two bytes of version follow the magic, and then the length of the header's text. */
static gsize
find_text (const guint8 *preamble)
{
  return MAGIC_BYTES + 2 + (preamble[MAGIC_BYTES] == 1 ? 2 : 4);
}

gsize
spec_npy_measure_header (const guint8 preamble[SPEC_NPY_PREAMBLE_BYTES])
{
  const gsize text = find_text (preamble), field = MAGIC_BYTES + 2;
  const guint64 size = text + spec_load_uint (preamble + field, text - field, FALSE);
  const gboolean is_npy = memcmp (preamble, SPEC_NPY_MAGIC, MAGIC_BYTES) == 0;
  return is_npy && size <= SPEC_NPY_MOST_HEADER_BYTES ? size : 0;
}

/* The text is a Python dictionary. Returns where one of its values starts, or an empty text. */
static char *
find_value (char *text, const char *key)
{
  for (char *at = text; (at = strstr (at, key));) {
    at += strlen (key);
    at += strspn (at, QUOTES SPACES);
    if (*at == ':')
      return at + 1 + strspn (at + 1, SPACES);
  }
  return text + strlen (text);
}

/* A type is spelled like '<f4', and a type of records is a list. */
static gboolean
read_type (const char *value, SpecNpyHeader *header)
{
  header->kind = 'V';
  if (strspn (value, QUOTES) != 1)
    return *value == '[';
  const char *kind = value + 1 + strspn (value + 1, "<>|=");
  if (!g_ascii_isalpha (*kind))
    return FALSE;
  header->kind = *kind;
  header->big_endian = value[1] == '>' || (value[1] != '<' && G_BYTE_ORDER == G_BIG_ENDIAN);
  header->item_bytes = MIN (g_ascii_strtoull (kind + 1, NULL, 10), G_MAXINT);
  return TRUE;
}

/* Python 2 wrote an L after each number. */
static gboolean
read_shape (char *value, SpecNpyHeader *header)
{
  if (*value++ != '(')
    return FALSE;
  while (g_ascii_isdigit (*(value += strspn (value, "L," SPACES))) &&
      header->rank < SPEC_NPY_MOST_AXES)
    header->sizes[header->rank++] = g_ascii_strtoull (value, &value, 10);
  return *value == ')';
}

gboolean
spec_npy_parse_header (const guint8 *bytes, gsize size, SpecNpyHeader *header)
{
  *header = (SpecNpyHeader){
      .data_start = size < SPEC_NPY_PREAMBLE_BYTES ? 0 : spec_npy_measure_header (bytes)};
  if (header->data_start == 0 || header->data_start > size)
    return FALSE;
  const gsize start = find_text (bytes);
  g_autofree char *text = g_strndup ((const char *) bytes + start, header->data_start - start);
  const char *order = find_value (text, "fortran_order");
  header->column_major = g_str_has_prefix (order, "True");
  return (header->column_major || g_str_has_prefix (order, "False")) &&
      read_type (find_value (text, "descr"), header) &&
      read_shape (find_value (text, "shape"), header);
}

gboolean
spec_npy_is_real (const SpecNpyHeader *header)
{
  const guint bytes = header->item_bytes;
  const gboolean is_integer = header->kind == 'i' || header->kind == 'u';
  return (is_integer && bytes == 1) ||
      ((is_integer || header->kind == 'f') && (bytes == 2 || bytes == 4 || bytes == 8));
}

gboolean
spec_npy_is_like_result (const SpecNpyHeader *header)
{
  const guint bytes = header->item_bytes;
  return (header->rank == 3 || header->rank == 4) && !header->big_endian && !header->column_major &&
      (header->kind == 'f' ? bytes == 2 || bytes == 4 : header->kind == 'c' && bytes == 8);
}

char *
spec_npy_dup_shape (const SpecNpyHeader *header)
{
  GString *text = g_string_new ("(");
  for (guint i = 0; i < header->rank; i++)
    g_string_append_printf (text, "%s%" G_GUINT64_FORMAT, i ? ", " : "", header->sizes[i]);
  return g_string_free (g_string_append (text, header->rank == 1 ? ",)" : ")"), FALSE);
}
