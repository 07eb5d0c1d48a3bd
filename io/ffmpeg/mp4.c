#include "io/ffmpeg/mp4.h"

#define MOST_LIVE_HEADER_BYTES (1024 * 1024)
#define LARGEST_FIELD (G_GINT64_CONSTANT (1) << 56) /* so that sums of a few cannot overflow */

gboolean
spec_is_mp4 (SpecBytes *bytes)
{
  return spec_bytes_match (bytes, 4, "ftyp") || spec_bytes_match (bytes, 4, "moov") ||
      spec_bytes_match (bytes, 4, "mdat") || spec_bytes_match (bytes, 4, "wide");
}

/* Returns 0 if the file ends first. */
static gint64
get_field (SpecBytes *bytes, gint64 offset, guint size)
{
  const guint8 *field = spec_bytes_peek (bytes, offset, size);
  return field ? MIN (spec_load_uint (field, size, TRUE), LARGEST_FIELD) : 0;
}

gboolean
spec_mp4_read_box (SpecBytes *bytes, gint64 offset, SpecMp4Box *box)
{
  const guint8 *header = spec_bytes_peek (bytes, offset, 8);
  if (!header || !g_ascii_isalpha (header[5]) || !g_ascii_isalnum (header[6]))
    return FALSE;
  const gint64 size = get_field (bytes, offset, 4);
  *box = (SpecMp4Box){.type = offset + 4,
      .start = offset + (size == 1 ? 16 : 8),
      .end = offset + (size == 1 ? get_field (bytes, offset + 8, 8) : size)};
  return box->end >= box->start;
}

/* Follows a path such as "mdia/hdlr" down from `parent`, taking the first box of each type. */
static gboolean
find_box (SpecBytes *bytes, SpecMp4Box parent, const char *path, SpecMp4Box *box)
{
  const char type[5] = {path[0], path[1], path[2], path[3]};
  for (gint64 at = parent.start; at < parent.end && spec_mp4_read_box (bytes, at, box);
       at = box->end)
    if (spec_bytes_match (bytes, box->type, type))
      return !path[4] || find_box (bytes, *box, path + 5, box);
  return FALSE;
}

gboolean
spec_mp4_is_live (SpecBytes *bytes)
{
  SpecMp4Box box;
  for (gint64 at = 0; spec_mp4_read_box (bytes, at, &box) && box.end < MOST_LIVE_HEADER_BYTES;
       at = box.end)
    if (spec_bytes_match (bytes, box.type, "moov"))
      return find_box (bytes, box, "mvex", &box);
  return FALSE;
}

/* Times take eight bytes in version 1 of a box, and four in version 0. */
static guint
get_time_size (SpecBytes *bytes, SpecMp4Box box)
{
  return get_field (bytes, box.start, 1) == 1 ? 8 : 4;
}

/* Returns the ticks per second in an mvhd or mdhd box, or 0. */
static guint
read_clock (SpecBytes *bytes, SpecMp4Box parent, const char *path, gint64 *duration)
{
  SpecMp4Box box;
  if (!find_box (bytes, parent, path, &box))
    return 0;
  const guint size = get_time_size (bytes, box);
  *duration = get_field (bytes, box.start + 8 + 2 * size, size);
  return get_field (bytes, box.start + 4 + 2 * size, 4);
}

/* Takes an edit list that plays one stretch of the track, perhaps after a pause. `movie_tick` is in
 * the track's ticks. */
static gboolean
take_edit_list (SpecBytes *bytes, SpecMp4Box list, double movie_tick, SpecMp4Track *track)
{
  const guint size = get_time_size (bytes, list);
  gint64 entries = get_field (bytes, list.start + 4, 4);
  gint64 entry = list.start + 8;
  if (entries == 2 && spec_bytes_match (bytes, entry + size, "\xFF\xFF\xFF\xFF")) {
    entries--;
    entry += 2 * size + 4;
  }
  if (entries != 1 || get_field (bytes, entry + size, 1) >= 0x80)
    return FALSE;

  track->first = get_field (bytes, entry + size, size);
  /* The edit's length is in the movie's coarser ticks. Where it agrees with the track's duration,
   * that is the exact one. Some writers leave the encoder's delay out of the duration. */
  const double stated = MIN (get_field (bytes, entry, size) * movie_tick, LARGEST_FIELD);
  const gint64 rest = track->duration - track->first;
  if (stated > 0 && track->duration > 0)
    track->count = ABS (stated - rest) < movie_tick   ? rest
        : ABS (stated - track->duration) < movie_tick ? track->duration
                                                      : (gint64) (stated + 0.5);
  return TRUE;
}

/* Apple's encoders state the delay in a tag of hexadecimal numbers: 0, delay, padding, length. */
static void
take_apple_tag (SpecBytes *bytes, SpecMp4Box tags, SpecMp4Track *track)
{
  enum {
    MOST_TAG_BYTES = 256 * 1024,
    TEXT_OFFSET = 24,
    TEXT_BYTES = 44
  };
  const gsize size = MIN (tags.end - tags.start, MOST_TAG_BYTES);
  const guint8 *all = spec_bytes_peek (bytes, tags.start, size);
  const guint8 *name = all ? memmem (all, size, "iTunSMPB", 8) : NULL;
  if (!name || size - (name - all) < TEXT_OFFSET + TEXT_BYTES)
    return;
  g_autofree char *text = g_strndup ((const char *) name + TEXT_OFFSET, TEXT_BYTES);
  guint64 numbers[4];
  char *rest = text;
  for (guint i = 0; i < G_N_ELEMENTS (numbers); i++)
    numbers[i] = g_ascii_strtoull (rest, &rest, 16);
  /* A tag that was copied from another file does not add up. */
  const guint64 duration = track->duration;
  if (numbers[1] < duration && numbers[1] + numbers[2] + numbers[3] == duration) {
    track->first = numbers[1];
    track->count = MIN (numbers[3], duration);
  }
}

/* ISO/IEC 23003-5 states the byte order and the depth in a box of its own. */
static void
take_pcm_description (SpecBytes *bytes, SpecMp4Box list, SpecMp4Track *track)
{
  enum {
    FIELD_BYTES = 28
  };
  SpecMp4Box entry, box;
  if (!spec_mp4_read_box (bytes, list.start + 8, &entry))
    return;
  entry.start += FIELD_BYTES;
  if (find_box (bytes, entry, "pcmC", &box))
    g_snprintf (track->pcm_decoder, sizeof track->pcm_decoder, "pcm_%c%d%s",
        spec_bytes_match (bytes, entry.type, "fpcm") ? 'f' : 's',
        (int) get_field (bytes, box.start + 5, 1),
        get_field (bytes, box.start + 4, 1) % 2 ? "le" : "be");
}

SpecMp4Track
spec_mp4_find_track (SpecBytes *bytes)
{
  SpecMp4Track track = {0};
  SpecMp4Box movie, found, box;
  if (!spec_is_mp4 (bytes) || !find_box (bytes, (SpecMp4Box){.end = G_MAXINT64}, "moov", &movie))
    return track;
  for (SpecMp4Box rest = movie;; rest.start = found.end) {
    if (!find_box (bytes, rest, "trak", &found))
      return track;
    if (find_box (bytes, found, "mdia/hdlr", &box) &&
        spec_bytes_match (bytes, box.start + 8, "soun"))
      break;
  }

  gint64 movie_duration;
  const guint movie_rate = read_clock (bytes, movie, "mvhd", &movie_duration);
  track.ticks_per_second = read_clock (bytes, found, "mdia/mdhd", &track.duration);
  if (find_box (bytes, movie, "mvex", &box))
    track.duration = 0;
  track.is_one_stretch = movie_rate > 0 && track.ticks_per_second > 0 &&
      (!find_box (bytes, found, "edts/elst", &box) ||
          take_edit_list (bytes, box, (double) track.ticks_per_second / movie_rate, &track));
  if (!track.is_one_stretch)
    track.duration = 0;
  if (track.first == 0 && find_box (bytes, movie, "udta", &box))
    take_apple_tag (bytes, box, &track);
  if (find_box (bytes, found, "mdia/minf/stbl/stsd", &box))
    take_pcm_description (bytes, box, &track);
  return track;
}
