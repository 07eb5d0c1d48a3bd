/* The first Vorbis or Opus track of an Ogg file, through every link of a chain. */
#include "io/reader/lossy/packets.h"

#define READ_BYTES (32 * 1024)
#define FIRST_READ_BYTES 128
#define MOST_PAGE_PACKETS 255
#define MOST_BYTES_WITHOUT_PAGE (1024 * 1024) /* at the start, before giving up */
#define MOST_TAG_BYTES 4096
#define BOOKMARK_SECONDS 10

/* The state after a page. Pages' checksums take long, so a seek does not pass over them again. */
typedef struct {
  gint64 link; /* the offset of its track's first page */
  gint64 page;
  gint64 granule;
  gint64 counted;
} Bookmark;

typedef struct {
  SpecPackets packets;
  gint64 start;
  gint64 offset; /* of the next byte for `sync` */
  ogg_sync_state sync;
  gint64 junk; /* bytes since the last good page */
  gboolean ended;
  GArray *bookmarks; /* in order, and none after a fault */

  /* The track, in the link that is being read. */
  ogg_stream_state stream;
  gint64 link;
  gboolean has_track;
  gboolean track_ended;
  gboolean link_has_data; /* a page has come that does not start a track */
  gint64 granule;         /* of the track's last page with audio; -1 before the first */
  gint64 delay;           /* samples still to drop */

  SpecPacket page[MOST_PAGE_PACKETS];
  guint page_count;
  guint page_next;
} Ogg;

static gboolean
read_page (Ogg *self, ogg_page *page)
{
  for (;;) {
    const long size = ogg_sync_pageseek (&self->sync, page);
    if (size > 0)
      return TRUE;
    self->junk -= size;
    if (size < 0)
      continue;
    if (!self->packets.codec && self->junk > MOST_BYTES_WITHOUT_PAGE)
      return FALSE;
    /* Until the codec is known, a pipe must be able to go back for FFmpeg. */
    SpecBytes *bytes = self->packets.reader.bytes;
    char *room = ogg_sync_buffer (&self->sync, READ_BYTES);
    const gsize got = self->packets.codec
        ? spec_bytes_read_ready (bytes, self->offset, room, READ_BYTES, 1)
        : spec_bytes_read (bytes, self->offset, room, FIRST_READ_BYTES);
    if (got == 0)
      return FALSE;
    ogg_sync_wrote (&self->sync, got);
    self->offset += got;
  }
}

/* Of the page that was read last. */
static gint64
get_page_offset (const Ogg *self, const ogg_page *page)
{
  return self->offset - (self->sync.fill - self->sync.returned) - page->header_len - page->body_len;
}

static void
report_cut (Ogg *self)
{
  spec_reader_report_cut (self->packets.faults, self->packets.counted, -1);
}

static void
report_damage (Ogg *self)
{
  spec_reader_report_damage (self->packets.faults, self->packets.counted);
}

static gboolean
starts_other_audio (const ogg_packet *header)
{
  return header->bytes >= 5 &&
      (memcmp (header->packet, "\177FLAC", 5) == 0 || memcmp (header->packet, "Speex", 5) == 0);
}

static void
start_track (Ogg *self, ogg_page *page)
{
  if (self->link_has_data) {
    if (self->has_track && !self->track_ended)
      report_damage (self);
    self->has_track = self->link_has_data = FALSE;
  }
  ogg_packet header;
  if (self->has_track || ogg_stream_reset_serialno (&self->stream, ogg_page_serialno (page)) != 0 ||
      ogg_stream_pagein (&self->stream, page) != 0 ||
      ogg_stream_packetout (&self->stream, &header) != 1)
    return;

  SpecCodec *codec = spec_vorbis_new (&header);
  if (!codec)
    codec = spec_opus_new (header.packet, header.bytes, self->packets.reader.stored_rate);
  if (!codec) {
    self->ended = !self->packets.codec && starts_other_audio (&header);
  } else if (spec_packets_set_codec (&self->packets, codec)) {
    self->link = get_page_offset (self, page);
    self->has_track = TRUE;
    self->track_ended = FALSE;
    self->granule = -1;
    self->delay = codec->delay;
  } else {
    self->ended = TRUE;
  }
}

/* A page's position may say that its packets hold too many samples: at the start of the first
 * page, or at the end of the last. Elsewhere the samples are counted, and positions not trusted. */
static void
trim_page (Ogg *self, const ogg_page *page, gint64 samples)
{
  const SpecCodec *codec = self->packets.codec;
  const gint64 granule = ogg_page_granulepos (page);
  gint64 kept = samples;
  if (granule >= 0) {
    const gint64 stated = (granule - MAX (self->granule, 0)) / codec->granule_step;
    if (ogg_page_eos (page) && stated >= 0)
      kept = MIN (samples, stated);
    else if (self->granule < 0 && stated < samples && codec->delay == 0)
      self->delay = samples - stated;
    if (self->granule >= 0 && stated - samples > SPEC_SHORTEST_HOLE_SECONDS * codec->rate &&
        !self->packets.faults->shortfall)
      spec_reader_report_hole (self->packets.faults, self->packets.counted);
    self->granule = granule;
  }
  for (guint i = 0; i < self->page_count; i++) {
    SpecPacket *packet = &self->page[i];
    const gint inside = MIN (packet->samples, kept);
    packet->first = MIN (inside, self->delay);
    packet->kept = inside - packet->first;
    self->delay -= packet->first;
    kept -= inside;
  }
}

/* The page must hold a whole packet, from which the next one's length can be told. */
static void
add_bookmark (Ogg *self, const ogg_page *page)
{
  const SpecPackets *packets = &self->packets;
  GArray *bookmarks = self->bookmarks;
  const gint64 last =
      bookmarks->len ? g_array_index (bookmarks, Bookmark, bookmarks->len - 1).counted : 0;
  if (packets->counted < last + (gint64) BOOKMARK_SECONDS * packets->reader.stored_rate ||
      self->page_count < 2 || self->delay > 0 || self->track_ended || packets->faults->warned ||
      packets->reader.info.is_pipe)
    return;
  Bookmark bookmark = {self->link, get_page_offset (self, page), self->granule, packets->counted};
  for (guint i = 0; i < self->page_count; i++)
    bookmark.counted += self->page[i].kept;
  g_array_append_val (bookmarks, bookmark);
}

static void
unpack_page (Ogg *self, ogg_page *page)
{
  SpecCodec *codec = self->packets.codec;
  gint64 samples = 0;
  ogg_packet packet;
  ogg_stream_pagein (&self->stream, page);
  for (int result; self->page_count < MOST_PAGE_PACKETS &&
       (result = ogg_stream_packetout (&self->stream, &packet));) {
    if (codec->headers_left > 0) {
      if (result > 0 && codec->add_header (codec, &packet)) {
        spec_metadata_find_comment (&self->packets.reader.metadata, packet.packet, packet.bytes);
        codec->headers_left--;
        continue;
      }
      self->has_track = FALSE;
      report_damage (self);
      return;
    }
    const gint count = result > 0 ? codec->count (codec, packet.packet, packet.bytes) : -1;
    if (count < 0) {
      report_damage (self);
      continue;
    }
    self->page[self->page_count++] =
        (SpecPacket){.data = packet.packet, .size = packet.bytes, .samples = count};
    samples += count;
  }
  if (self->page_count > 0)
    trim_page (self, page, samples);
  self->track_ended = ogg_page_eos (page);
  add_bookmark (self, page);
}

static void
take_page (Ogg *self)
{
  ogg_page page;
  self->page_count = self->page_next = 0;
  if (!read_page (self, &page)) {
    const gint64 unread = self->sync.fill - self->sync.returned;
    const gboolean inside_page =
        unread >= 4 && memcmp (self->sync.data + self->sync.returned, "OggS", 4) == 0;
    if ((self->has_track && !self->track_ended) || inside_page || self->junk > MOST_TAG_BYTES)
      report_cut (self);
    self->ended = TRUE;
    return;
  }

  /* Damage within a track shows in its page numbers. Here it may have hidden a link's start. */
  const gboolean follows_junk = self->junk > 0;
  self->junk = 0;
  if (ogg_page_bos (&page)) {
    start_track (self, &page);
    return;
  }
  if (self->has_track && ogg_page_serialno (&page) == self->stream.serialno)
    unpack_page (self, &page);
  else if (!self->has_track && !self->packets.codec)
    self->ended = TRUE;
  else if (!self->has_track || (self->track_ended && follows_junk))
    report_damage (self);
  self->link_has_data = TRUE;
}

static gboolean
next_packet (SpecPackets *packets, SpecPacket *packet)
{
  Ogg *self = (Ogg *) packets;
  while (self->page_next == self->page_count) {
    if (self->ended)
      return FALSE;
    take_page (self);
  }
  *packet = self->page[self->page_next++];
  return TRUE;
}

static void
move_to (Ogg *self, gint64 offset)
{
  ogg_sync_reset (&self->sync);
  self->offset = offset;
  self->junk = self->page_count = self->page_next = 0;
}

static void
rewind_file (SpecPackets *packets)
{
  Ogg *self = (Ogg *) packets;
  move_to (self, self->start);
  self->ended = self->has_track = self->link_has_data = FALSE;
}

static void
read_headers (Ogg *self)
{
  while (!self->ended && (!self->has_track || self->packets.codec->headers_left > 0))
    take_page (self);
}

static gboolean
go_to_bookmark (SpecPackets *packets, gint64 position)
{
  Ogg *self = (Ogg *) packets;
  guint count = self->bookmarks->len;
  while (count > 0 && g_array_index (self->bookmarks, Bookmark, count - 1).counted > position)
    count--;
  const Bookmark bookmark =
      count > 0 ? g_array_index (self->bookmarks, Bookmark, count - 1) : (Bookmark){0};
  if (bookmark.counted <= packets->counted)
    return FALSE;

  rewind_file (packets);
  move_to (self, bookmark.link);
  read_headers (self);
  /* The page is read again for the packets that lead into the next one. */
  move_to (self, bookmark.page);
  ogg_stream_reset (&self->stream);
  ogg_page page;
  ogg_packet packet;
  if (!self->ended && read_page (self, &page) && ogg_stream_pagein (&self->stream, &page) == 0)
    while (ogg_stream_packetout (&self->stream, &packet) > 0)
      packets->codec->count (packets->codec, packet.packet, packet.bytes);
  self->link_has_data = TRUE;
  self->delay = 0;
  self->granule = bookmark.granule;
  packets->counted = bookmark.counted;
  return TRUE;
}

static void
finalize (SpecPackets *packets)
{
  Ogg *self = (Ogg *) packets;
  ogg_stream_clear (&self->stream);
  ogg_sync_clear (&self->sync);
  g_array_unref (self->bookmarks);
}

SpecReader *
spec_ogg_open (SpecBytes *bytes, gint64 start, GError **error)
{
  static const SpecPacketsClass klass = {.next = next_packet,
      .rewind = rewind_file,
      .go_to_bookmark = go_to_bookmark,
      .finalize = finalize};
  g_autoptr (SpecReader) reader = spec_packets_new (&klass, sizeof (Ogg), bytes);
  Ogg *self = (Ogg *) reader;
  self->start = self->offset = start;
  self->bookmarks = g_array_new (FALSE, FALSE, sizeof (Bookmark));
  ogg_sync_init (&self->sync);
  ogg_stream_init (&self->stream, 0);

  read_headers (self);
  if (!self->packets.codec && self->junk == 0 && !reader->shortfall)
    return NULL; /* it is whole, but holds neither Vorbis nor Opus */
  if (!self->packets.codec || self->packets.codec->headers_left > 0)
    return spec_reader_refuse (reader->name, error, SPEC_READER_ERROR_BAD_FILE,
        "has an Ogg header that is cut or damaged.");
  return g_steal_pointer (&reader);
}
