/* What recorders and radios write into WAV files. */
#include "io/reader/pcm/layout.h"

#define MOST_TEXT_BYTES (64 * 1024)
#define BEXT_DATE_OFFSET 320
#define AUXI_FREQUENCY_OFFSET 32

/* The sources of a start time, best first. */
enum {
  GUANO,
  AUDIOMOTH,
  BROADCAST_WAVE,
  RADIO,
  SOURCES
};

/* Returns the chunk as a string, with a space for each zero byte. */
static char *
read_text (SpecBytes *bytes, const SpecChunkHeader *chunk)
{
  const gsize room = CLAMP (chunk->size, 0, MOST_TEXT_BYTES);
  char *text = g_malloc0 (room + 1);
  const gsize size = spec_bytes_read (bytes, chunk->start, text, room);
  for (gsize i = 0; i < size; i++)
    text[i] = text[i] ? text[i] : ' ';
  return text;
}

static SpecTime
parse_guano (SpecBytes *bytes, const SpecChunkHeader *chunk)
{
  g_autofree char *text = read_text (bytes, chunk);
  g_auto (GStrv) lines = g_strsplit (text, "\n", -1);
  for (char **line = lines; *line; line++) {
    char *colon = strchr (*line, ':');
    if (!colon)
      continue;
    *colon = '\0';
    if (g_str_equal (g_strstrip (*line), "Timestamp"))
      return spec_time_from_iso8601 (colon + 1);
  }
  return SPEC_TIME_NOT_FOUND;
}

/* A comment such as "Recorded at 21:00:00 24/02/2021 (UTC+1) by AudioMoth". */
static SpecTime
parse_audiomoth (SpecBytes *bytes, const SpecChunkHeader *chunk)
{
  g_autofree char *text = read_text (bytes, chunk);
  SpecTime found = spec_time_find (text, "Recorded at %H:%M:%S %d/%m/%Y (UTC%z)");
  if (found.time == SPEC_NO_UTC)
    found = spec_time_find (text, "Recorded at %H:%M:%S %d/%m/%Y (UTC)");
  found.is_local = FALSE;
  return found;
}

/* A date and a time with any separators, then the samples since midnight. Those give the fraction
 * of a second, but may also be a timecode that has nothing to do with the clock. */
static SpecTime
parse_broadcast_wave (SpecBytes *bytes, const SpecChunkHeader *chunk, guint rate)
{
  enum {
    TEXT_BYTES = 18,
    FIELD_BYTES = TEXT_BYTES + 8,
    DAY = 86400
  };
  const guint8 *fields = spec_bytes_peek (bytes, chunk->start + BEXT_DATE_OFFSET, FIELD_BYTES);
  if (!fields || chunk->size < BEXT_DATE_OFFSET + FIELD_BYTES)
    return SPEC_TIME_NOT_FOUND;
  char text[TEXT_BYTES + 1] = {0};
  for (guint i = 0; i < TEXT_BYTES; i++)
    text[i] = g_ascii_isdigit (fields[i]) ? fields[i] : '-';
  SpecTime found = spec_time_find (text, "%Y-%m-%d%H-%M-%S");

  const guint64 since_midnight = spec_load_uint (fields + TEXT_BYTES, 8, FALSE);
  if (found.time != SPEC_NO_UTC && since_midnight > 0 && since_midnight / rate < DAY) {
    const gint64 midnight = found.time - found.time % (DAY * SPEC_SECOND);
    const gint64 exact = spec_utc_add_samples (midnight, since_midnight, rate);
    if (ABS (exact - found.time) < SPEC_SECOND)
      found.time = exact;
  }
  return found;
}

/* The chunk of SpectraVue, HDSDR and SDR#: two Windows SYSTEMTIMEs, then the centre frequency. */
static SpecTime
parse_radio (SpecReader *reader, const SpecChunkHeader *chunk)
{
  const guint8 *fields = spec_bytes_peek (reader->bytes, chunk->start, AUXI_FREQUENCY_OFFSET + 4);
  if (!fields || chunk->size < AUXI_FREQUENCY_OFFSET + 4 || reader->info.channels != 2)
    return SPEC_TIME_NOT_FOUND;
  guint part[8];
  for (guint i = 0; i < G_N_ELEMENTS (part); i++)
    part[i] = spec_load_uint (fields + 2 * i, 2, FALSE);
  g_autofree char *text = g_strdup_printf ("%04u-%02u-%02uT%02u:%02u:%02u.%03u", part[0], part[1],
      part[3], part[4], part[5], part[6], part[7]);
  const SpecTime found = spec_time_from_iso8601 (text);
  /* Other programs put XML in a chunk of this name, which gives no valid time. */
  if (found.time != SPEC_NO_UTC) {
    reader->info.is_iq = TRUE;
    reader->info.center_frequency = spec_load_uint (fields + AUXI_FREQUENCY_OFFSET, 4, FALSE);
  }
  return found;
}

static void
read_chunks (
    SpecReader *reader, const SpecChunkStyle *style, gint64 from, gint64 to, SpecTime *times)
{
  SpecBytes *bytes = reader->bytes;
  SpecChunkHeader chunk;
  for (gboolean found = spec_chunk_read (bytes, style, from, &chunk); found && chunk.start < to;
       found = spec_chunk_next (bytes, style, &chunk)) {
    if (spec_chunk_is (&chunk, "guan"))
      times[GUANO] = parse_guano (bytes, &chunk);
    else if (spec_chunk_is (&chunk, "LIST") && times[AUDIOMOTH].time == SPEC_NO_UTC)
      times[AUDIOMOTH] = parse_audiomoth (bytes, &chunk);
    else if (spec_chunk_is (&chunk, "bext"))
      times[BROADCAST_WAVE] = parse_broadcast_wave (bytes, &chunk, reader->info.rate);
    else if (spec_chunk_is (&chunk, "auxi"))
      times[RADIO] = parse_radio (reader, &chunk);
  }
}

void
spec_wav_read_metadata (SpecReader *reader, const SpecPcmLayout *layout, gint64 end)
{
  enum {
    MOST_PIPE_HEADER = 1024 * 1024
  };
  const SpecChunkStyle *style = layout->chunks;
  SpecTime times[SOURCES] = {
      SPEC_TIME_NOT_FOUND, SPEC_TIME_NOT_FOUND, SPEC_TIME_NOT_FOUND, SPEC_TIME_NOT_FOUND};
  if (end >= 0 || layout->start < MOST_PIPE_HEADER)
    read_chunks (reader, style, style->first, layout->start, times);
  if (end >= 0) {
    const guint8 *after = spec_bytes_peek (reader->bytes, end, 1);
    const gint64 padding = after && *after == 0 ? -end & (style->alignment - 1) : 0;
    read_chunks (reader, style, end + padding, G_MAXINT64, times);
  }

  /* A time that names its zone is better than any that does not. */
  for (guint i = 0; i < SOURCES; i++) {
    if (times[i].time != SPEC_NO_UTC &&
        (reader->info.start_utc == SPEC_NO_UTC || (reader->start_is_local && !times[i].is_local))) {
      reader->info.start_utc = times[i].time;
      reader->start_is_local = times[i].is_local;
    }
  }
}
