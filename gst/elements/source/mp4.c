#include "gst/elements/source/mp4.h"

#include <gst/gst.h>

#define MOST_LIVE_HEADER_BYTES (1024 * 1024)

gboolean
spec_is_mp4 (SpecBytes *bytes)
{
  return spec_bytes_match (bytes, 4, "ftyp") || spec_bytes_match (bytes, 4, "moov") ||
      spec_bytes_match (bytes, 4, "mdat") || spec_bytes_match (bytes, 4, "wide");
}

gint64
spec_mp4_find_end (SpecBytes *bytes)
{
  gint64 end = 0;
  for (SpecMp4Box box; spec_box_read (bytes, end, &box);)
    end = box.end;
  return end;
}

gboolean
spec_mp4_has_fragments (SpecBytes *bytes)
{
  SpecMp4Box movie, extends;
  return spec_box_find (bytes, SPEC_BOX_WHOLE_FILE, "moov", &movie) &&
      spec_box_find (bytes, movie, "mvex", &extends);
}

gboolean
spec_mp4_has_second_movie (SpecBytes *bytes)
{
  SpecMp4Box first, second;
  return spec_box_find (bytes, SPEC_BOX_WHOLE_FILE, "moov", &first) &&
      spec_box_find (bytes, (SpecMp4Box){.start = first.end, .end = G_MAXINT64}, "moov", &second);
}

gint64
spec_mp4_to_samples (const SpecMp4Plan *plan, gint64 ticks, guint rate)
{
  return ticks
      ? MIN (gst_util_uint64_scale_round (ticks, rate, plan->ticks_per_second), G_MAXINT64 / 4)
      : 0;
}

static void
hide (SpecMp4Plan *plan, const SpecMp4Box *box)
{
  spec_patches_add (plan->patches, box->type, "free", 4);
}

typedef struct {
  guint ticks_per_second;
  gint64 duration;
  gint64 duration_offset;
  guint duration_size;
} Clock;

/* `type` is mvhd or mdhd. */
static gboolean
read_clock (SpecBytes *bytes, SpecMp4Box parent, const char *type, Clock *clock)
{
  SpecMp4Box box;
  if (!spec_box_find (bytes, parent, type, &box))
    return FALSE;
  const guint size = spec_box_get_time_size (bytes, &box);
  *clock = (Clock){.ticks_per_second = spec_box_get_field (bytes, box.start + 4 + 2 * size, 4),
      .duration = spec_box_get_field (bytes, box.start + 8 + 2 * size, size),
      .duration_offset = box.start + 8 + 2 * size,
      .duration_size = size};
  return clock->ticks_per_second > 0;
}

/* Takes an edit list that plays one stretch of the track, perhaps after a pause. Others are left
 * to qtdemux. `movie_tick` is in the track's ticks. */
static gboolean
take_edit_list (SpecBytes *bytes, SpecMp4Box edits, double movie_tick, SpecMp4Plan *plan)
{
  SpecMp4Box list;
  if (!spec_box_find (bytes, edits, "elst", &list))
    return TRUE;
  const guint size = spec_box_get_time_size (bytes, &list);
  gint64 entries = spec_box_get_field (bytes, list.start + 4, 4);
  gint64 entry = list.start + 8;
  if (entries == 2 && spec_bytes_match (bytes, entry + size, "\xFF\xFF\xFF\xFF")) {
    entries--;
    entry += 2 * size + 4;
  }
  if (entries != 1 || spec_box_get_field (bytes, entry + size, 1) >= 0x80)
    return FALSE;

  hide (plan, &edits);
  plan->first = spec_box_get_field (bytes, entry + size, size);
  /* The edit's length is in the movie's coarser ticks. Where it agrees with the track's own end,
   * that is the exact one. */
  const double stated = spec_box_get_field (bytes, entry, size) * movie_tick;
  const gint64 rest = plan->duration - plan->first;
  if (stated > 0 && rest > 0)
    plan->count = stated > rest - movie_tick ? rest : (gint64) (stated + 0.5);
  return TRUE;
}

/* Apple's encoders state the delay in a tag of hexadecimal numbers: 0, delay, padding, length. */
static void
take_apple_tag (SpecBytes *bytes, SpecMp4Box movie, SpecMp4Plan *plan)
{
  enum {
    MOST_TAG_BYTES = 256 * 1024,
    TEXT_OFFSET = 24,
    TEXT_BYTES = 44
  };
  SpecMp4Box tags;
  if (!spec_box_find (bytes, movie, "udta", &tags))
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
plan_trimming (
    SpecBytes *bytes, SpecMp4Box movie, SpecMp4Box track, SpecMp4Box media, SpecMp4Plan *plan)
{
  Clock movie_clock, clock;
  SpecMp4Box box;
  if (!read_clock (bytes, movie, "mvhd", &movie_clock) ||
      !read_clock (bytes, media, "mdhd", &clock))
    return;
  const gboolean has_fragments = spec_box_find (bytes, movie, "mvex", &box);
  plan->ticks_per_second = clock.ticks_per_second;
  plan->duration = has_fragments ? 0 : clock.duration;
  if (spec_box_find (bytes, track, "edts", &box) &&
      !take_edit_list (
          bytes, box, (double) clock.ticks_per_second / movie_clock.ticks_per_second, plan)) {
    plan->duration = 0;
  } else if (spec_box_find (bytes, media, "minf", &box) &&
      spec_box_find (bytes, box, "stbl", &box)) {
    plan->track = track;
    plan->tables = box;
  }
  if (plan->duration == 0)
    return;
  if (plan->first == 0)
    take_apple_tag (bytes, movie, plan);
  spec_patches_add_number (
      plan->patches, movie_clock.duration_offset, 0, movie_clock.duration_size);
}

static gboolean
is_live (SpecBytes *bytes)
{
  SpecMp4Box box, extends;
  for (gint64 at = 0; spec_box_read (bytes, at, &box) && box.end < MOST_LIVE_HEADER_BYTES;
       at = box.end)
    if (spec_bytes_match (bytes, box.type, "moov"))
      return spec_box_find (bytes, box, "mvex", &extends);
  return FALSE;
}

SpecMp4Plan
spec_mp4_plan (SpecBytes *bytes)
{
  SpecMp4Plan plan = {.patches = g_array_new (FALSE, FALSE, sizeof (SpecPatch))};
  SpecMp4Box movie, track, media, box;
  if (!spec_is_mp4 (bytes))
    return plan;
  if (spec_bytes_get_size (bytes) < 0 && !is_live (bytes))
    spec_bytes_make_seekable (bytes);
  if (!spec_box_find (bytes, SPEC_BOX_WHOLE_FILE, "moov", &movie))
    return plan;

  /* Fragments name their tracks, so none can be hidden. */
  const gboolean has_fragments = spec_box_find (bytes, movie, "mvex", &box);
  gboolean has_audio = FALSE;
  for (SpecMp4Box rest = movie; spec_box_find (bytes, rest, "trak", &track);
       rest.start = track.end) {
    if (!has_audio && spec_box_find (bytes, track, "mdia", &media) &&
        spec_box_find (bytes, media, "hdlr", &box) &&
        spec_bytes_match (bytes, box.start + 8, "soun")) {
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
