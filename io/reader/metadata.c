#include "io/reader/metadata.h"

#define MOST_TEXT_BYTES (64 * 1024)
#define MOST_TAG_BYTES 4000 /* text comes before pictures */
#define LONGEST_COMMENT 512
#define BEXT_DATE_OFFSET 320
#define AUXI_FREQUENCY_OFFSET 32

SpecMetadata
spec_metadata_empty (void)
{
  SpecMetadata self = {0};
  for (guint i = 0; i < SPEC_N_SOURCES; i++)
    self.starts[i] = SPEC_TIME_NOT_FOUND;
  return self;
}

/* Returns the bytes as a string, with a space for each zero. */
static char *
read_text (SpecBytes *bytes, gint64 start, gint64 stated_size)
{
  const gsize room = CLAMP (stated_size, 0, MOST_TEXT_BYTES);
  char *text = g_malloc0 (room + 1);
  const gsize size = spec_bytes_read (bytes, start, text, room);
  for (gsize i = 0; i < size; i++)
    text[i] = text[i] ? text[i] : ' ';
  return g_strstrip (text);
}

static void
read_guano (SpecMetadata *self, SpecBytes *bytes, const SpecChunkHeader *chunk)
{
  g_autofree char *text = read_text (bytes, chunk->start, chunk->size);
  g_auto (GStrv) lines = g_strsplit (text, "\n", -1);
  for (char **line = lines; *line; line++) {
    char *colon = strchr (*line, ':');
    if (!colon)
      continue;
    *colon = '\0';
    const char *key = g_strstrip (*line), *value = g_strstrip (colon + 1);
    if (g_str_equal (key, "Timestamp"))
      self->starts[SPEC_SOURCE_GUANO] = spec_time_from_iso8601 (value);
    else if (g_str_equal (key, "Serial"))
      g_strlcpy (self->serial, value, sizeof self->serial);
    else if (g_str_equal (key, "TE"))
      self->time_expansion = g_ascii_strtod (value, NULL);
    else if (g_str_equal (key, "Samplerate"))
      self->recorded_rate = g_ascii_strtod (value, NULL);
  }
}

/* The chunk of Wildlife Acoustics. Each field is a number of two bytes, a size of four, and a
 * value.
 */
static void
read_wamd (SpecMetadata *self, SpecBytes *bytes, const SpecChunkHeader *chunk)
{
  enum {
    HEADER_BYTES = 6,
    MOST_FIELDS = 256,
    SERIAL = 2,
    TIMESTAMP = 5,
    TIME_EXPANSION = 15
  };
  const gint64 end = chunk->start + chunk->size;
  const guint8 *field;
  for (gint64 i = 0, at = chunk->start; i < MOST_FIELDS && at + HEADER_BYTES < end &&
       (field = spec_bytes_peek (bytes, at, HEADER_BYTES));
       i++) {
    const guint number = spec_load_uint (field, 2, FALSE);
    const gint64 start = at + HEADER_BYTES, size = spec_load_uint (field + 2, 4, FALSE);
    if ((at = start + size) > end)
      break;
    g_autofree char *text =
        number == SERIAL || number == TIMESTAMP ? read_text (bytes, start, size) : NULL;
    if (number == TIMESTAMP)
      self->starts[SPEC_SOURCE_WAMD] = spec_time_from_iso8601 (text);
    else if (number == SERIAL && !*self->serial)
      g_strlcpy (self->serial, text, sizeof self->serial);
    else if (number == TIME_EXPANSION && size >= 2 && self->time_expansion == 0 &&
        (field = spec_bytes_peek (bytes, start, 2)))
      self->time_expansion = spec_load_uint (field, 2, FALSE);
  }
}

/* A comment such as "Recorded at 21:00:00 24/02/2021 (UTC+1) by AudioMoth 24A04F085FDF2793". */
void
spec_metadata_find_comment (SpecMetadata *self, const void *tags, gsize size)
{
  static const char opening[] = "Recorded at ", maker[] = "by AudioMoth ";
  const char *first = memmem (tags, size, opening, strlen (opening));
  if (!first || self->starts[SPEC_SOURCE_AUDIOMOTH].time != SPEC_NO_UTC)
    return;
  g_autofree char *text =
      g_strndup (first, MIN ((const char *) tags + size - first, LONGEST_COMMENT));
  SpecTime found = spec_time_parse (text, "Recorded at %H:%M:%S %d/%m/%Y (UTC%z)");
  if (found.time == SPEC_NO_UTC)
    found = spec_time_parse (text, "Recorded at %H:%M:%S %d/%m/%Y (UTC)");
  if (found.time == SPEC_NO_UTC)
    return;
  found.is_local = FALSE;
  self->starts[SPEC_SOURCE_AUDIOMOTH] = found;
  self->is_triggered = strstr (text, "Amplitude threshold") || strstr (text, "Frequency trigger");
  const char *serial = strstr (text, maker);
  if (serial && !*self->serial) {
    serial += strlen (maker);
    g_strlcpy (
        self->serial, serial, MIN (strspn (serial, "0123456789ABCDEF") + 1, sizeof self->serial));
  }
}

void
spec_metadata_read_tags (SpecMetadata *self, SpecBytes *bytes, gint64 start, gint64 size)
{
  char tags[MOST_TAG_BYTES];
  spec_metadata_find_comment (
      self, tags, spec_bytes_read (bytes, start, tags, CLAMP (size, 0, MOST_TAG_BYTES)));
}

/* A date and a time with any separators, then the samples since midnight. Those give the fraction
 * of a second, but may also be a timecode that has nothing to do with the clock. */
static SpecTime
parse_broadcast_wave (SpecBytes *bytes, const SpecChunkHeader *chunk, double rate)
{
  enum {
    TEXT_BYTES = 18,
    FIELD_BYTES = TEXT_BYTES + 8
  };
  const guint8 *fields = spec_bytes_peek (bytes, chunk->start + BEXT_DATE_OFFSET, FIELD_BYTES);
  if (!fields || chunk->size < BEXT_DATE_OFFSET + FIELD_BYTES)
    return SPEC_TIME_NOT_FOUND;
  char text[TEXT_BYTES + 1] = {0};
  for (guint i = 0; i < TEXT_BYTES; i++)
    text[i] = g_ascii_isdigit (fields[i]) ? fields[i] : '-';
  SpecTime found = spec_time_find (text, "%Y-%m-%d%H-%M-%S", NULL);

  const guint64 since_midnight = spec_load_uint (fields + TEXT_BYTES, 8, FALSE);
  if (found.time != SPEC_NO_UTC && since_midnight > 0 &&
      since_midnight < (guint64) spec_samples_in (SPEC_DAY, rate)) {
    const gint64 midnight = found.time - found.time % SPEC_DAY;
    const gint64 exact = spec_utc_add_samples (midnight, since_midnight, rate);
    if (ABS (exact - found.time) < SPEC_SECOND)
      found.time = exact;
  }
  return found;
}

/* The chunk of SpectraVue, HDSDR and SDR#: two Windows SYSTEMTIMEs, then the centre frequency. */
static SpecTime
parse_radio (SpecMetadata *self, SpecBytes *bytes, const SpecChunkHeader *chunk)
{
  const guint8 *fields = spec_bytes_peek (bytes, chunk->start, AUXI_FREQUENCY_OFFSET + 4);
  if (!fields || chunk->size < AUXI_FREQUENCY_OFFSET + 4)
    return SPEC_TIME_NOT_FOUND;
  guint part[8];
  for (guint i = 0; i < G_N_ELEMENTS (part); i++)
    part[i] = spec_load_uint (fields + 2 * i, 2, FALSE);
  g_autofree char *text = g_strdup_printf ("%04u-%02u-%02uT%02u:%02u:%02u.%03u", part[0], part[1],
      part[3], part[4], part[5], part[6], part[7]);
  const SpecTime found = spec_time_from_iso8601 (text);
  /* Other programs put XML in a chunk of this name, which gives no valid time. */
  if (found.time != SPEC_NO_UTC) {
    self->is_iq = TRUE;
    self->center_frequency = spec_load_uint (fields + AUXI_FREQUENCY_OFFSET, 4, FALSE);
  }
  return found;
}

void
spec_metadata_read_chunk (
    SpecMetadata *self, SpecBytes *bytes, const SpecChunkHeader *chunk, double rate)
{
  if (spec_chunk_is (chunk, "guan"))
    read_guano (self, bytes, chunk);
  else if (spec_chunk_is (chunk, "wamd"))
    read_wamd (self, bytes, chunk);
  else if (spec_chunk_is (chunk, "LIST"))
    spec_metadata_read_tags (self, bytes, chunk->start, chunk->size);
  else if (spec_chunk_is (chunk, "bext"))
    self->starts[SPEC_SOURCE_BROADCAST_WAVE] = parse_broadcast_wave (bytes, chunk, rate);
  else if (spec_chunk_is (chunk, "auxi"))
    self->starts[SPEC_SOURCE_RADIO] = parse_radio (self, bytes, chunk);
}
