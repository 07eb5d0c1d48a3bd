#include "gst/elements/source/mp4.h"

#define MOST_LIVE_HEADER_BYTES (1024 * 1024)
#define LARGEST_VALUE (G_GINT64_CONSTANT (1) << 56)

typedef struct {
  gint64 type;  /* the offset of its four letters */
  gint64 start; /* of its contents */
  gint64 end;
} Box;

static const Box whole_file = {.end = G_MAXINT64};

gboolean
spec_is_mp4 (SpecBytes *bytes)
{
  return spec_bytes_match (bytes, 4, "ftyp") || spec_bytes_match (bytes, 4, "moov") ||
      spec_bytes_match (bytes, 4, "mdat") || spec_bytes_match (bytes, 4, "wide");
}

/* A field of `size` bytes, or 0 if the file ends first. */
static gint64
get_field (SpecBytes *bytes, gint64 offset, guint size)
{
  const guint8 *field = spec_bytes_peek (bytes, offset, size);
  return field ? MIN (spec_load_uint (field, size, TRUE), LARGEST_VALUE) : 0;
}

/* Returns FALSE if no box starts at `offset`, or if the box says that it ends with the file. */
static gboolean
read_box (SpecBytes *bytes, gint64 offset, Box *box)
{
  const guint8 *header = spec_bytes_peek (bytes, offset, 8);
  if (!header || !g_ascii_isalpha (header[5]) || !g_ascii_isalpha (header[6]))
    return FALSE;
  const gint64 size = get_field (bytes, offset, 4);
  *box = (Box){.type = offset + 4,
      .start = offset + (size == 1 ? 16 : 8),
      .end = offset + (size == 1 ? get_field (bytes, offset + 8, 8) : size)};
  return box->end >= box->start;
}

static gboolean
find_box (SpecBytes *bytes, Box parent, const char *type, Box *box)
{
  for (gint64 at = parent.start; at < parent.end && read_box (bytes, at, box); at = box->end)
    if (spec_bytes_match (bytes, box->type, type))
      return TRUE;
  return FALSE;
}

gint64
spec_mp4_find_end (SpecBytes *bytes)
{
  gint64 end = 0;
  for (Box box; read_box (bytes, end, &box);)
    end = box.end;
  return end;
}

gboolean
spec_mp4_has_fragments (SpecBytes *bytes)
{
  Box movie, extends;
  return find_box (bytes, whole_file, "moov", &movie) && find_box (bytes, movie, "mvex", &extends);
}

gboolean
spec_mp4_has_second_movie (SpecBytes *bytes)
{
  Box first, second;
  return find_box (bytes, whole_file, "moov", &first) &&
      find_box (bytes, (Box){.start = first.end, .end = G_MAXINT64}, "moov", &second);
}

/* Times take eight bytes in version 1 of a box, and four in version 0. */
static guint
get_time_size (SpecBytes *bytes, const Box *box)
{
  return get_field (bytes, box->start, 1) == 1 ? 8 : 4;
}

static void
add_patch (SpecMp4Plan *plan, gint64 offset, const char *bytes)
{
  SpecPatch patch = {.offset = offset};
  memcpy (patch.bytes, bytes, sizeof patch.bytes);
  g_array_append_val (plan->patches, patch);
}

static void
hide (SpecMp4Plan *plan, const Box *box)
{
  add_patch (plan, box->type, "free");
}

typedef struct {
  guint ticks_per_second;
  gint64 duration;
  gint64 duration_offset;
  guint duration_size;
} Clock;

/* `type` is mvhd or mdhd. */
static gboolean
read_clock (SpecBytes *bytes, Box parent, const char *type, Clock *clock)
{
  Box box;
  if (!find_box (bytes, parent, type, &box))
    return FALSE;
  const guint size = get_time_size (bytes, &box);
  *clock = (Clock){.ticks_per_second = get_field (bytes, box.start + 4 + 2 * size, 4),
      .duration = get_field (bytes, box.start + 8 + 2 * size, size),
      .duration_offset = box.start + 8 + 2 * size,
      .duration_size = size};
  return clock->ticks_per_second > 0;
}

/* Takes an edit list that plays one stretch of the track, perhaps after a pause. Others are left
 * to qtdemux. `movie_tick` is in the track's ticks. */
static gboolean
take_edit_list (SpecBytes *bytes, Box edits, double movie_tick, SpecMp4Plan *plan)
{
  Box list;
  if (!find_box (bytes, edits, "elst", &list))
    return TRUE;
  const guint size = get_time_size (bytes, &list);
  gint64 entries = get_field (bytes, list.start + 4, 4);
  gint64 entry = list.start + 8;
  if (entries == 2 && spec_bytes_match (bytes, entry + size, "\xFF\xFF\xFF\xFF")) {
    entries--;
    entry += 2 * size + 4;
  }
  if (entries != 1 || get_field (bytes, entry + size, 1) >= 0x80)
    return FALSE;

  hide (plan, &edits);
  plan->first = get_field (bytes, entry + size, size);
  /* The edit's length is in the movie's coarser ticks. Where it agrees with the track's own end,
   * that is the exact one. */
  const double stated = get_field (bytes, entry, size) * movie_tick;
  const gint64 rest = plan->duration - plan->first;
  if (stated > 0 && rest > 0)
    plan->count = stated > rest - movie_tick ? rest : (gint64) (stated + 0.5);
  return TRUE;
}

/* Apple's encoders state the delay in a tag of hexadecimal numbers: 0, delay, padding, length. */
static void
take_apple_tag (SpecBytes *bytes, Box movie, SpecMp4Plan *plan)
{
  enum {
    MOST_TAG_BYTES = 256 * 1024,
    TEXT_OFFSET = 24,
    TEXT_BYTES = 44
  };
  Box tags;
  if (!find_box (bytes, movie, "udta", &tags))
    return;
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
  if (numbers[1] < (guint64) plan->duration &&
      numbers[1] + numbers[2] + numbers[3] == (guint64) plan->duration) {
    plan->first = numbers[1];
    plan->count = MIN (numbers[3], (guint64) plan->duration);
  }
}

static void
plan_trimming (SpecBytes *bytes, Box movie, Box track, Box media, SpecMp4Plan *plan)
{
  Clock movie_clock, clock;
  Box box;
  if (!read_clock (bytes, movie, "mvhd", &movie_clock) ||
      !read_clock (bytes, media, "mdhd", &clock))
    return;
  const gboolean has_fragments = find_box (bytes, movie, "mvex", &box);
  plan->ticks_per_second = clock.ticks_per_second;
  plan->duration = has_fragments ? 0 : clock.duration;
  if (find_box (bytes, track, "edts", &box) &&
      !take_edit_list (
          bytes, box, (double) clock.ticks_per_second / movie_clock.ticks_per_second, plan))
    plan->duration = 0;
  if (plan->duration == 0)
    return;
  if (plan->first == 0)
    take_apple_tag (bytes, movie, plan);
  for (guint i = 0; i < movie_clock.duration_size; i += 4)
    add_patch (plan, movie_clock.duration_offset + i, "\0\0\0\0");
}

static gboolean
is_live (SpecBytes *bytes)
{
  Box box, extends;
  for (gint64 at = 0; read_box (bytes, at, &box) && box.end < MOST_LIVE_HEADER_BYTES; at = box.end)
    if (spec_bytes_match (bytes, box.type, "moov"))
      return find_box (bytes, box, "mvex", &extends);
  return FALSE;
}

SpecMp4Plan
spec_mp4_plan (SpecBytes *bytes)
{
  SpecMp4Plan plan = {.patches = g_array_new (FALSE, FALSE, sizeof (SpecPatch))};
  Box movie, track, media, box;
  if (!spec_is_mp4 (bytes))
    return plan;
  if (spec_bytes_get_size (bytes) < 0 && !is_live (bytes))
    spec_bytes_make_seekable (bytes);
  if (!find_box (bytes, whole_file, "moov", &movie))
    return plan;

  /* Fragments name their tracks, so none can be hidden. */
  const gboolean has_fragments = find_box (bytes, movie, "mvex", &box);
  gboolean has_audio = FALSE;
  for (Box rest = movie; find_box (bytes, rest, "trak", &track); rest.start = track.end) {
    if (!has_audio && find_box (bytes, track, "mdia", &media) &&
        find_box (bytes, media, "hdlr", &box) && spec_bytes_match (bytes, box.start + 8, "soun")) {
      has_audio = TRUE;
      plan_trimming (bytes, movie, track, media, &plan);
    } else if (!has_fragments) {
      hide (&plan, &track);
    }
  }
  if (!has_audio)
    g_array_set_size (plan.patches, 0);
  return plan;
}
