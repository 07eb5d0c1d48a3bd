#include "io/text.h"

#include <uchardet.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* uchardet is not asked about valid UTF-8. It takes that for a legacy encoding if only one letter
 * is beyond ASCII, as in "dB re 1 V/µPa". */
static const char *
name_encoding (const char *bytes, gsize size)
{
  if (g_utf8_validate_len (bytes, size, NULL))
    return "UTF-8";
  uchardet_t detector = uchardet_new ();
  uchardet_handle_data (detector, bytes, size);
  uchardet_data_end (detector);
  const char *name = g_intern_string (uchardet_get_charset (detector));
  uchardet_delete (detector);
  return name;
}

GString *
spec_text_decode (const char *bytes, gsize size, const char **encoding)
{
  const char *name = name_encoding (bytes, size);
  if (encoding)
    *encoding = name;
  g_autofree char *converted =
      *name ? g_convert (size ? bytes : "", (gssize) size, "UTF-8", name, NULL, &size, NULL) : NULL;
  if (!converted)
    return NULL;
  const gsize mark = g_str_has_prefix (converted, BYTE_ORDER_MARK) ? strlen (BYTE_ORDER_MARK) : 0;
  return g_string_new_len (converted + mark, (gssize) (size - mark));
}
