/* MP4 and QuickTime, as in ISO/IEC 14496-12. The movie's tables list packets, and fragments after
 * it may list more. A pass can start at any packet of a file without fragments, by a seek. It can
 * start at a fragment if the demuxer is shown one free box in place of those before. */
#include "gst/elements/source/jump/walk.h"
#include "gst/elements/source/mp4-tables.h"

typedef struct {
  gint64 size;
  gint64 ticks;
} Defaults;

typedef struct {
  SpecWalk walk;
  guint ticks_per_second;
  gint64 offset; /* of the next packet */

  /* The movie's tables. */
  SpecMp4Table sizes;
  gint64 common_size; /* or 0 if each packet has its own */
  gint64 count_offset;
  SpecMp4Chunks chunks;
  gint64 left_in_chunk;
  SpecMp4Table durations;
  gint64 duration;
  gint64 left_of_duration;
  gint64 time; /* of the current packet, in ticks */

  /* The fragments. Each holds runs of packets for some tracks. */
  gboolean has_fragments;
  gint64 track_id;
  Defaults track_defaults;
  gint64 first_fragment;
  SpecMp4Box fragment;
  SpecMp4Box rest_of_fragment;
  SpecMp4Box rest_of_runs;
  gboolean fragment_has_audio;
  gint64 base;
  Defaults defaults;
  SpecMp4Table run;
  guint run_flags;
} Mp4;

static gint64
read_optional (SpecMp4Table *table, gboolean is_present, guint size, gint64 otherwise)
{
  return is_present ? spec_table_read_field (table, size) : otherwise;
}

static gint64
get_start (const SpecMp4Box *box)
{
  return box->type - 4;
}

static gboolean
open_tables (Mp4 *self, SpecMp4Box tables)
{
  SpecBytes *bytes = self->walk.bytes;
  SpecMp4Box box;
  /* With composition offsets, a packet's timestamp is not its place in the order. */
  if (spec_box_find (bytes, tables, "ctts", &box) || !spec_box_find (bytes, tables, "stsz", &box))
    return FALSE;
  self->common_size = spec_box_get_field (bytes, box.start + 4, 4);
  self->count_offset = box.start + 8;
  GPtrArray *windows = self->walk.windows;
  return spec_table_open (
             &self->sizes, bytes, tables, "stsz", 8, self->common_size ? 0 : 4, windows) &&
      spec_table_open (&self->durations, bytes, tables, "stts", 4, 8, windows) &&
      spec_mp4_chunks_open (&self->chunks, bytes, tables, windows);
}

static gboolean
take_packet (Mp4 *self, gint64 size, gint64 ticks, gboolean is_entry)
{
  self->walk.packet = (SpecWalkPacket){.offset = self->offset,
      .size = size,
      .is_entry = is_entry,
      .stated_duration = ticks * GST_SECOND / self->ticks_per_second};
  self->offset += size;
  return size > 0 && ticks <= G_MAXINT32 && self->offset <= spec_bytes_get_size (self->walk.bytes);
}

static gboolean
next_in_tables (Mp4 *self)
{
  /* A seek cannot tell apart packets that have the same time. */
  const gboolean has_own_time = self->duration > 0;
  self->time += self->duration;
  if (self->left_in_chunk == 0) {
    if (!spec_mp4_chunks_next (&self->chunks))
      return FALSE;
    self->offset = self->chunks.offset;
    self->left_in_chunk = self->chunks.packets;
  }
  while (self->left_of_duration == 0) {
    if (self->durations.rows-- <= 0)
      return FALSE;
    self->left_of_duration = spec_table_read_field (&self->durations, 4);
    self->duration = spec_table_read_field (&self->durations, 4);
  }
  self->sizes.rows--;
  self->left_in_chunk--;
  self->left_of_duration--;
  const gint64 size = read_optional (&self->sizes, self->common_size == 0, 4, self->common_size);
  return take_packet (
      self, size, self->duration, has_own_time && self->duration > 0 && !self->has_fragments);
}

/* Takes the next child of this type out of `rest`. */
static gboolean
take_box (SpecBytes *bytes, SpecMp4Box *rest, const char *type, SpecMp4Box *box)
{
  if (!spec_box_find (bytes, *rest, type, box))
    return FALSE;
  rest->start = box->end;
  return TRUE;
}

static gboolean
start_fragment (Mp4 *self)
{
  SpecBytes *bytes = self->walk.bytes;
  SpecMp4Box box = self->fragment;
  do {
    if (!spec_box_read (bytes, box.end, &box) ||
        (self->first_fragment > 0 && spec_bytes_match (bytes, box.type, "moov")))
      return FALSE;
  } while (!spec_bytes_match (bytes, box.type, "moof"));
  self->fragment = self->rest_of_fragment = box;
  self->first_fragment = self->first_fragment ? self->first_fragment : get_start (&box);
  self->fragment_has_audio = FALSE;
  return TRUE;
}

/* Moves to the next part of a fragment, and takes its runs if it is the track's. */
static gboolean
start_track_fragment (Mp4 *self)
{
  enum {
    HAS_BASE = 0x1,
    HAS_DESCRIPTION = 0x2,
    HAS_DURATION = 0x8,
    HAS_SIZE = 0x10,
    BASE_IS_FRAGMENT = 0x20000
  };
  SpecBytes *bytes = self->walk.bytes;
  const gboolean is_first = self->rest_of_fragment.start == self->fragment.start;
  SpecMp4Box part, header;
  if (!take_box (bytes, &self->rest_of_fragment, "traf", &part))
    return start_fragment (self);
  if (!spec_box_find (bytes, part, "tfhd", &header))
    return FALSE;
  SpecMp4Table fields = {.bytes = bytes, .at = header.start};
  const guint flags = spec_table_read_field (&fields, 4);
  if (spec_table_read_field (&fields, 4) != self->track_id)
    return TRUE;
  self->offset = self->base =
      read_optional (&fields, flags & HAS_BASE, 8, get_start (&self->fragment));
  const gint64 description = read_optional (&fields, flags & HAS_DESCRIPTION, 4, 1);
  self->defaults.ticks =
      read_optional (&fields, flags & HAS_DURATION, 4, self->track_defaults.ticks);
  self->defaults.size = read_optional (&fields, flags & HAS_SIZE, 4, self->track_defaults.size);
  self->rest_of_runs = part;
  return description == 1 && (is_first || flags & (HAS_BASE | BASE_IS_FRAGMENT));
}

static gboolean
next_in_fragments (Mp4 *self)
{
  enum {
    HAS_OFFSET = 0x1,
    HAS_FIRST_FLAGS = 0x4,
    HAS_DURATIONS = 0x100,
    HAS_SIZES = 0x200,
    HAS_FLAGS = 0x400,
    HAS_TIME_OFFSETS = 0x800
  };
  SpecMp4Table *run = &self->run;
  while (run->rows == 0) {
    SpecMp4Box box;
    if (!take_box (self->walk.bytes, &self->rest_of_runs, "trun", &box)) {
      if (!start_track_fragment (self))
        return FALSE;
      continue;
    }
    run->at = box.start;
    self->run_flags = spec_table_read_field (run, 4);
    run->rows = spec_table_read_field (run, 4);
    if (self->run_flags & HAS_OFFSET)
      self->offset = self->base + (gint32) spec_table_read_field (run, 4);
    run->at += self->run_flags & HAS_FIRST_FLAGS ? 4 : 0;
  }

  const guint flags = self->run_flags;
  const gint64 ticks = read_optional (run, flags & HAS_DURATIONS, 4, self->defaults.ticks);
  const gint64 size = read_optional (run, flags & HAS_SIZES, 4, self->defaults.size);
  run->at += (flags & HAS_FLAGS ? 4 : 0) + (flags & HAS_TIME_OFFSETS ? 4 : 0);
  run->rows--;
  const gboolean is_entry =
      !self->fragment_has_audio && get_start (&self->fragment) > self->first_fragment;
  self->fragment_has_audio = TRUE;
  return take_packet (self, size, ticks, is_entry);
}

static gboolean
next (SpecWalk *walk)
{
  Mp4 *self = (Mp4 *) walk;
  return self->sizes.rows > 0 ? next_in_tables (self)
                              : self->has_fragments && next_in_fragments (self);
}

static void
enter (const SpecWalk *walk, SpecEntry *entry)
{
  const Mp4 *self = (const Mp4 *) walk;
  if (!self->has_fragments) {
    entry->time = gst_util_uint64_scale (self->time, GST_SECOND, self->ticks_per_second);
    return;
  }
  /* A size of 1 says that the real one follows the type. */
  const gint64 start = self->first_fragment;
  spec_patches_add (entry->patches, start, "\0\0\0\1free", 8);
  spec_patches_add_number (entry->patches, start + 8, get_start (&self->fragment) - start, 8);
  /* The movie's own packets are hidden too. */
  spec_patches_add_number (entry->patches, self->count_offset, 0, 4);
}

static void
prepare_for_fragments (Mp4 *self, SpecMp4Box track)
{
  SpecBytes *bytes = self->walk.bytes;
  SpecMp4Box movie, extends, box;
  self->has_fragments = spec_box_find (bytes, SPEC_BOX_WHOLE_FILE, "moov", &movie) &&
      spec_box_find (bytes, movie, "mvex", &extends);
  if (!self->has_fragments || !spec_box_find (bytes, track, "tkhd", &box))
    return;
  self->track_id =
      spec_box_get_field (bytes, box.start + 4 + 2 * spec_box_get_time_size (bytes, &box), 4);
  while (take_box (bytes, &extends, "trex", &box))
    if (spec_box_get_field (bytes, box.start + 4, 4) == self->track_id)
      self->track_defaults = (Defaults){.ticks = spec_box_get_field (bytes, box.start + 12, 4),
          .size = spec_box_get_field (bytes, box.start + 16, 4)};
}

SpecWalk *
spec_walk_mp4_new (SpecBytes *bytes, const SpecMp4Plan *plan)
{
  static const SpecWalkClass klass = {.size = sizeof (Mp4), .next = next, .enter = enter};
  g_autoptr (SpecWalk) walk = spec_walk_allocate (&klass, bytes);
  Mp4 *self = (Mp4 *) walk;
  self->ticks_per_second = plan->ticks_per_second;
  self->run.bytes = bytes;
  if (!open_tables (self, plan->tables))
    return NULL;
  prepare_for_fragments (self, plan->track);
  return g_steal_pointer (&walk);
}
