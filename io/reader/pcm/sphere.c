/* The header of NIST's SPHERE files: lines of a name, a type and a value. */
#include "io/reader/pcm/layout.h"

#define PREAMBLE_BYTES 16 /* "NIST_1A", then the header's size, each on a line */
#define MOST_HEADER_BYTES (64 * 1024)

/* Returns the rest of the header from the field's value on, or "". */
static const char *
find_value (const char *header, const char *name)
{
  g_autofree char *line_start = g_strconcat ("\n", name, " -", NULL);
  const char *line = strstr (header, line_start);
  const char *space = line ? strchr (line + strlen (line_start), ' ') : NULL;
  return space ? space + 1 : "";
}

static guint64
find_number (const char *header, const char *name, guint64 otherwise)
{
  const char *value = find_value (header, name);
  return *value ? g_ascii_strtoull (value, NULL, 10) : otherwise;
}

gboolean
spec_sphere_parse (SpecBytes *bytes, gint64 start, SpecPcmLayout *layout)
{
  char preamble[PREAMBLE_BYTES + 1] = {0};
  spec_bytes_read (bytes, start, preamble, PREAMBLE_BYTES);
  const guint64 size = g_ascii_strtoull (preamble + strlen ("NIST_1A"), NULL, 10);
  const guint8 *text = size <= MOST_HEADER_BYTES ? spec_bytes_peek (bytes, start, size) : NULL;
  if (!text || size < PREAMBLE_BYTES)
    return FALSE;
  g_autofree char *header = g_strndup ((const char *) text, size);

  const char *coding = find_value (header, "sample_coding");
  const gboolean is_mu_law =
      g_str_has_prefix (coding, "ulaw\n") || g_str_has_prefix (coding, "mu-law\n");
  const gboolean is_a_law = g_str_has_prefix (coding, "alaw\n");
  const guint64 width = is_mu_law || is_a_law ? 1 : find_number (header, "sample_n_bytes", 2);
  if (is_mu_law || is_a_law)
    layout->coding = is_mu_law ? SPEC_CODING_MU_LAW : SPEC_CODING_A_LAW;
  else if (!*coding || g_str_has_prefix (coding, "pcm\n"))
    spec_pcm_layout_set_linear (layout, width, FALSE);

  const char *order = find_value (header, "sample_byte_format");
  layout->big_endian = *order && *order != '0';
  layout->rate = g_ascii_strtod (find_value (header, "sample_rate"), NULL);
  layout->channels = find_number (header, "channel_count", 1);
  layout->start = start + size;

  guint64 stated = find_number (header, "sample_count", 0);
  const gboolean is_stated = layout->coding != SPEC_CODING_OTHER && stated > 0 &&
      g_uint64_checked_mul (&stated, stated, layout->channels) &&
      g_uint64_checked_mul (&stated, stated, width) && stated < G_MAXINT64 / 4;
  layout->stated_size = is_stated ? (gint64) stated : -1;
  return TRUE;
}
