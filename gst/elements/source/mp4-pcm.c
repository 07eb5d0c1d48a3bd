#include "gst/elements/source/mp4-pcm.h"

#include "gst/elements/source/mp4-tables.h"
#include "io/reader/pcm/layout.h"

/* In the tables of such a track, each packet is one sample. */
typedef struct {
  SpecReader reader;
  SpecPcmLayout layout;
  gsize stored_bytes; /* of a sample */
  gint64 first;       /* the samples that the edit list skips at the start */
  GPtrArray *windows;
  SpecMp4Chunks start;
  SpecMp4Chunks chunks;
  gint64 chunk_end; /* the samples of the track up to the current chunk's end */
} Mp4Pcm;

/* Version 2 of QuickTime's description, which any rate above 65535 Hz needs. */
static void
parse_linear_description (SpecBytes *bytes, SpecMp4Box box, SpecPcmLayout *layout)
{
  enum {
    IS_FLOAT = 0x1,
    IS_BIG_ENDIAN = 0x2,
    IS_SIGNED = 0x4,
    IS_ALIGNED_HIGH = 0x10,
    IS_PLANAR = 0x20
  };
  const guint8 *fields = spec_bytes_peek (bytes, box.start + 32, 32);
  if (!fields)
    return;
  const double rate = spec_sample_decode (fields, SPEC_FORMAT_F64, TRUE);
  const guint64 bits = spec_load_uint (fields + 16, 4, TRUE);
  const guint flags = spec_load_uint (fields + 20, 4, TRUE);
  const guint64 sample_bytes = spec_load_uint (fields + 24, 4, TRUE);
  layout->rate = spec_round_rate (rate);
  layout->channels = spec_load_uint (fields + 8, 4, TRUE);
  layout->big_endian = (flags & IS_BIG_ENDIAN) != 0;
  layout->offset_binary = !(flags & (IS_FLOAT | IS_SIGNED));
  const guint64 width = sample_bytes / MAX (layout->channels, 1);
  if (width * layout->channels == sample_bytes && !(flags & IS_PLANAR) &&
      (bits == 8 * width || flags & IS_ALIGNED_HIGH))
    spec_pcm_layout_set_linear (layout, width, flags & IS_FLOAT);
}

/* The boxes in a description of version 0 or 1 may state the byte order, and the depth. */
static void
parse_coding (SpecBytes *bytes, SpecMp4Box box, SpecMp4Box children, SpecPcmLayout *layout)
{
  static const struct {
    const char *type;
    guint width; /* or 0 if it is stated */
    gboolean is_float;
  } codings[] = {{"twos", 0, FALSE}, {"sowt", 0, FALSE}, {"in24", 3, FALSE}, {"in32", 4, FALSE},
      {"fl32", 4, TRUE}, {"fl64", 8, TRUE}, {"ipcm", 0, FALSE}, {"fpcm", 0, TRUE}};
  guint bits = spec_box_get_field (bytes, box.start + 18, 2);
  SpecMp4Box child;
  layout->big_endian = !spec_bytes_match (bytes, box.type, "sowt");
  if (spec_box_find (bytes, children, "wave", &child) &&
      spec_box_find (bytes, child, "enda", &child))
    layout->big_endian &= spec_box_get_field (bytes, child.start, 2) == 0;
  if (spec_box_find (bytes, children, "pcmC", &child)) {
    layout->big_endian = spec_box_get_field (bytes, child.start + 4, 1) % 2 == 0;
    bits = spec_box_get_field (bytes, child.start + 5, 1);
  }
  for (guint i = 0; i < G_N_ELEMENTS (codings) && bits % 8 == 0; i++)
    if (spec_bytes_match (bytes, box.type, codings[i].type))
      spec_pcm_layout_set_linear (
          layout, codings[i].width ? codings[i].width : bits / 8, codings[i].is_float);
}

static gboolean
parse_description (SpecBytes *bytes, const SpecMp4Plan *plan, SpecPcmLayout *layout)
{
  SpecMp4Box list, box;
  *layout = (SpecPcmLayout){.container = "MP4"};
  if (!spec_box_find (bytes, plan->tables, "stsd", &list) ||
      !spec_box_read (bytes, list.start + 8, &box))
    return FALSE;
  const gint64 version = spec_box_get_field (bytes, box.start + 8, 2);
  if (version == 2 && spec_bytes_match (bytes, box.type, "lpcm")) {
    parse_linear_description (bytes, box, layout);
  } else if (version < 2) {
    /* Version 1 has more fields in QuickTime, but not in ISO's files, whose list says so. */
    const gboolean has_more = version == 1 && spec_box_get_field (bytes, list.start, 1) == 0;
    const SpecMp4Box children = {.start = box.start + (has_more ? 44 : 28), .end = box.end};
    parse_coding (bytes, box, children, layout);
    layout->channels = spec_box_get_field (bytes, box.start + 16, 2);
    /* The field has 16 bits, and the track's clock tells a rate that does not fit them. */
    const guint rate = spec_box_get_field (bytes, box.start + 24, 2);
    const gboolean clock_is_rate = rate <= 1 || rate == (guint16) plan->ticks_per_second ||
        spec_box_find (bytes, children, "srat", &list);
    layout->rate = clock_is_rate ? plan->ticks_per_second : rate;
  }
  return layout->coding == SPEC_CODING_LINEAR && layout->rate >= 1 && layout->rate <= G_MAXINT &&
      layout->channels >= 1 && layout->channels <= SPEC_READER_MOST_CHANNELS;
}

/* Moves to the chunk that holds a sample of the track. */
static gboolean
find_chunk (Mp4Pcm *self, gint64 sample)
{
  while (self->chunk_end <= sample) {
    if (!spec_mp4_chunks_next (&self->chunks))
      return FALSE;
    self->chunk_end += self->chunks.packets;
  }
  return TRUE;
}

static gint64
read_samples (SpecReader *reader, void *samples, gint64 most, GError **error)
{
  Mp4Pcm *self = (Mp4Pcm *) reader;
  const gint64 unit = self->stored_bytes;
  const gint64 start = self->first + reader->position;
  const gint64 wanted = MIN (most, reader->length - reader->position);
  gint64 done = 0;
  for (gint64 got = 1; got > 0 && done < wanted && find_chunk (self, start + done); done += got) {
    const gint64 left = self->chunk_end - start - done;
    got =
        spec_bytes_read (reader->bytes, self->chunks.offset + (self->chunks.packets - left) * unit,
            (guint8 *) samples + done * unit, MIN (left, wanted - done) * unit) /
        unit;
  }
  spec_pcm_convert (&self->layout, samples, done * reader->info.channels);
  if (done == 0 && wanted > 0)
    spec_reader_report_cut (reader, reader->position, reader->length);
  else if (done == 0 && spec_mp4_has_second_movie (reader->bytes))
    spec_reader_report_joined_file (reader);
  return done;
}

static gint64
seek (SpecReader *reader, gint64 position, GError **error)
{
  Mp4Pcm *self = (Mp4Pcm *) reader;
  self->chunks = self->start;
  self->chunk_end = 0;
  return MIN (position, reader->length);
}

static void
finalize (SpecReader *reader)
{
  g_ptr_array_unref (((Mp4Pcm *) reader)->windows);
}

/* Returns the track's samples, or 0 if its tables are not as expected. Old files state a size of 1,
 * whatever a sample's is. */
static gint64
open_tables (Mp4Pcm *self, SpecMp4Box tables)
{
  SpecBytes *bytes = self->reader.bytes;
  SpecMp4Box sizes;
  if (!spec_box_find (bytes, tables, "stsz", &sizes) ||
      !spec_mp4_chunks_open (&self->start, bytes, tables, self->windows))
    return 0;
  const gsize size = spec_box_get_field (bytes, sizes.start + 4, 4);
  const gint64 count = spec_box_get_field (bytes, sizes.start + 8, 4);
  self->chunks = self->start;
  return (size == 1 || size == self->stored_bytes) && find_chunk (self, count - 1) ? count : 0;
}

SpecReader *
spec_mp4_pcm_open (SpecBytes *bytes, const SpecMp4Plan *plan)
{
  static const SpecReaderClass klass = {.read = read_samples, .seek = seek, .finalize = finalize};
  SpecPcmLayout layout;
  if (plan->duration == 0 || !parse_description (bytes, plan, &layout))
    return NULL;
  g_autoptr (SpecReader) reader = spec_reader_new (&klass, sizeof (Mp4Pcm), bytes);
  Mp4Pcm *self = (Mp4Pcm *) reader;
  self->windows = g_ptr_array_new_with_free_func ((GDestroyNotify) spec_bytes_unref);
  self->layout = layout;
  self->stored_bytes = spec_pcm_describe (&layout, &reader->info);
  self->first = spec_mp4_to_samples (plan, plan->first, layout.rate);
  const gint64 rest = open_tables (self, plan->tables) - self->first;
  const gint64 stated = spec_mp4_to_samples (plan, plan->count, layout.rate);
  if (rest <= 0)
    return NULL;
  reader->length = stated ? MIN (stated, rest) : rest;
  seek (reader, 0, NULL);
  return g_steal_pointer (&reader);
}
