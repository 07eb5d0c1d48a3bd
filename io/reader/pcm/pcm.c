/* Reads uncompressed samples straight into the caller's memory. Joined files of one format are read
 * in turn, as are the stretches of one file, and each is called a link. */
#include "io/reader/pcm/layout.h"

typedef struct {
  SpecReader reader;
  SpecPcmLayout first_layout;
  gint64 first_end;
  SpecPcmLayout layout; /* of the current link */
  gint64 link_position; /* of its first sample */
  guint next_stretch;
  gsize stored_bytes; /* of a sample */
  /* Where the audio ends. In a pipe it is the next place where it may end. */
  gint64 end;
  gboolean end_is_final;
  gboolean ends_inside_sample;
} Pcm;

/* The two expansions of ITU-T G.711. */
static gint16
expand_mu_law (guint8 code)
{
  code = ~code;
  const int magnitude = (((code & 15) * 8 + 132) << (code >> 4 & 7)) - 132;
  return code & 128 ? -magnitude : magnitude;
}

static gint16
expand_a_law (guint8 code)
{
  code ^= 0x55;
  const int segment = code >> 4 & 7;
  const int step = (code & 15) * 16 + 8;
  const int magnitude = segment ? (step + 256) << (segment - 1) : step;
  return code & 128 ? magnitude : -magnitude;
}

static void
swap_bytes (void *values, gsize count, guint width)
{
  guint8 *bytes = values;
  for (gsize i = 0; width == 2 && i < count; i++)
    ((guint16 *) values)[i] = GUINT16_SWAP_LE_BE (((guint16 *) values)[i]);
  for (gsize i = 0; width == 3 && i < count; i++) {
    const guint8 first = bytes[3 * i];
    bytes[3 * i] = bytes[3 * i + 2];
    bytes[3 * i + 2] = first;
  }
  for (gsize i = 0; width == 4 && i < count; i++)
    ((guint32 *) values)[i] = GUINT32_SWAP_LE_BE (((guint32 *) values)[i]);
  for (gsize i = 0; width == 8 && i < count; i++)
    ((guint64 *) values)[i] = GUINT64_SWAP_LE_BE (((guint64 *) values)[i]);
}

void
spec_pcm_make_native (
    void *values, gsize count, guint width, gboolean big_endian, gboolean offset_binary)
{
  if (big_endian != (G_BYTE_ORDER == G_BIG_ENDIAN))
    swap_bytes (values, count, width);
  if (!offset_binary)
    return;
  for (gsize i = 0; width == 2 && i < count; i++)
    ((guint16 *) values)[i] ^= 0x8000;
  for (gsize i = 0; width != 2 && i < count; i++)
    ((guint8 *) values)[i * width + (G_BYTE_ORDER == G_BIG_ENDIAN ? 0 : width - 1)] ^= 0x80;
}

/* Turns `count` stored values into the format that the reader gives, in place. */
static void
convert (const SpecPcmLayout *layout, void *values, gsize count)
{
  guint8 *bytes = values;
  if (layout->coding != SPEC_CODING_LINEAR) {
    while (count-- > 0)
      ((gint16 *) values)[count] = layout->coding == SPEC_CODING_MU_LAW
          ? expand_mu_law (bytes[count])
          : expand_a_law (bytes[count]);
    return;
  }
  spec_pcm_make_native (
      values, count, spec_format_bytes (layout->format), layout->big_endian, layout->offset_binary);
}

/* A pipe shows only at the stated end whether the audio goes on. If it does, the size may have
 * wrapped round at 32 bits. */
static void
look_past_stated_end (Pcm *self)
{
  self->end_is_final = self->layout.size_is_certain ||
      spec_audio_ends_at (self->reader.bytes, self->layout.chunks, self->end) ||
      spec_pcm_layout_find_joined_file (self->reader.bytes, &self->layout, self->end) >= 0;
  if (self->end_is_final)
    return;
  if (self->layout.stated_size > 0)
    spec_pcm_layout_report_long_audio (&self->reader);
  self->end += SPEC_FOUR_GIB;
}

/* A pipe's last chunks cannot be looked for from its end, so the usual one is watched for. Returns
 * how many of the bytes come before it. */
static gsize
stop_at_tags (Pcm *self, const guint8 *bytes, gsize size, gint64 offset)
{
  enum {
    HEADER_BYTES = 12
  };
  for (const guint8 *at = bytes; (at = memchr (at, 'L', bytes + size - at)); at++) {
    if (bytes + size - at >= HEADER_BYTES && memcmp (at, "LIST", 4) == 0 &&
        (memcmp (at + 8, "INFO", 4) == 0 || memcmp (at + 8, "adtl", 4) == 0)) {
      self->end = offset + (at - bytes);
      self->end_is_final = TRUE;
      return at - bytes;
    }
  }
  return size;
}

/* `end` is -1 in a pipe. */
static void
start_link (Pcm *self, const SpecPcmLayout *layout, gint64 end, gint64 position)
{
  self->layout = *layout;
  self->link_position = position;
  self->end_is_final = end >= 0 || layout->stated_size < 0;
  self->ends_inside_sample = end >= 0 && (end - layout->start) % self->stored_bytes != 0;
  self->end = end >= 0           ? end
      : layout->stated_size >= 0 ? layout->start + layout->stated_size
                                 : G_MAXINT64;
}

static gint64
get_link_end (const Pcm *self)
{
  return self->link_position + (self->end - self->layout.start) / (gint64) self->stored_bytes;
}

static gint64
find_joined_file (const Pcm *self)
{
  const gboolean end_is_stated = self->layout.stated_size >= 0 && !self->layout.size_is_certain;
  /* A pipe that has ended inside a sample has nothing more, and cannot go back to look. */
  return end_is_stated && !(self->reader.info.is_pipe && self->ends_inside_sample)
      ? spec_pcm_layout_find_joined_file (self->reader.bytes, &self->layout, self->end)
      : -1;
}

static gboolean
start_next_link (Pcm *self)
{
  SpecBytes *bytes = self->reader.bytes;
  const SpecPcmLayout *now = &self->layout;
  const gint64 start = find_joined_file (self);
  SpecPcmLayout next = *now;
  if (now->later_stretches && self->next_stretch < now->later_stretches->len) {
    const SpecPcmStretch *stretch =
        &g_array_index (now->later_stretches, SpecPcmStretch, self->next_stretch++);
    next.start = stretch->start;
    next.stated_size = stretch->stated_size;
  } else if (start < 0 || !spec_pcm_layout_parse (bytes, start, &next) ||
      next.coding != now->coding || next.format != now->format || next.rate != now->rate ||
      next.channels != now->channels) {
    return FALSE;
  }
  const gint64 end = spec_pcm_layout_find_end (bytes, &next);
  if (end >= 0 && end < next.start)
    return FALSE;
  start_link (self, &next, end, get_link_end (self));
  return TRUE;
}

static gint64
read_link (Pcm *self, void *samples, gint64 most)
{
  SpecReader *reader = &self->reader;
  const gint64 unit = self->stored_bytes;
  const gint64 offset = self->layout.start + (reader->position - self->link_position) * unit;
  if (!self->end_is_final && self->end - offset < unit)
    look_past_stated_end (self);

  const gint64 wanted = MIN (most, (self->end - offset) / unit);
  gsize got =
      wanted > 0 ? spec_bytes_read_ready (reader->bytes, offset, samples, wanted * unit, unit) : 0;
  if (reader->info.is_pipe && self->layout.chunks &&
      offset + (gint64) got > self->layout.start + self->layout.stated_size)
    got = stop_at_tags (self, samples, got, offset);
  const gint64 count = got / unit;
  convert (&self->layout, samples, count * reader->info.channels);
  if (got % unit != 0) {
    self->end = offset + count * unit;
    self->end_is_final = self->ends_inside_sample = TRUE;
  }

  const gint64 stated =
      self->layout.stated_size < 0 ? -1 : self->link_position + self->layout.stated_size / unit;
  /* One odd byte may be a chunk's padding. */
  const gboolean breaks_off = stated < 0 && self->ends_inside_sample && !self->layout.chunks;
  if (count == 0 && (reader->position < stated || breaks_off))
    spec_reader_report_cut (reader, reader->position, stated);
  return count;
}

static gint64
read_samples (SpecReader *reader, void *samples, gint64 most, GError **error)
{
  Pcm *self = (Pcm *) reader;
  gint64 count;
  while ((count = read_link (self, samples, most)) == 0 && start_next_link (self))
    ;
  if (count == 0 && find_joined_file (self) >= 0)
    spec_reader_report_joined_file (reader);
  return count;
}

static gint64
seek (SpecReader *reader, gint64 position, GError **error)
{
  Pcm *self = (Pcm *) reader;
  self->next_stretch = 0;
  start_link (self, &self->first_layout, self->first_end, 0);
  while (position > get_link_end (self) && start_next_link (self))
    ;
  return MIN (position, get_link_end (self));
}

static void
finalize (SpecReader *reader)
{
  g_clear_pointer (&((Pcm *) reader)->first_layout.later_stretches, g_array_unref);
}

SpecReader *
spec_pcm_new (SpecBytes *bytes, const SpecPcmLayout *layout, gint64 end)
{
  static const SpecReaderClass klass = {.read = read_samples, .seek = seek, .finalize = finalize};
  Pcm *self = spec_reader_new (&klass, sizeof *self, bytes);
  self->first_layout = *layout;
  if (layout->later_stretches)
    g_array_ref (layout->later_stretches);
  self->first_end = end;
  const gboolean is_linear = layout->coding == SPEC_CODING_LINEAR;
  self->stored_bytes = layout->channels * (is_linear ? spec_format_bytes (layout->format) : 1);
  SpecReaderInfo *info = &self->reader.info;
  info->format = is_linear ? layout->format : SPEC_FORMAT_S16;
  self->reader.stored_rate = layout->rate;
  info->channels = layout->channels;
  info->speakers = layout->speakers;
  info->encoding = layout->container;
  if (end >= 0)
    self->reader.length = seek (&self->reader, G_MAXINT64, NULL);
  else if (layout->stated_size > 0 && !layout->later_stretches)
    self->reader.length = layout->stated_size / (gint64) self->stored_bytes;
  self->next_stretch = 0;
  start_link (self, layout, end, 0);
  return &self->reader;
}
