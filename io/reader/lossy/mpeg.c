/* The frames of MP3 and MP2 files, without the encoder's delay and padding. Each of several joined
 * files is trimmed by its own Xing header. */
#include <mpg123.h>

#include "io/reader/lossy/packets.h"
#include "io/reader/lossy/tags.h"

#define HEADER_BYTES 4
#define DECODER_DELAY 529
#define MOST_LEADING_JUNK (64 * 1024)
#define FRAMES_TO_TRUST 4

typedef struct {
  guint layer;
  guint rate;
  guint channels;
  guint samples;
  guint size;
  guint xing_offset;
} Frame;

typedef struct {
  SpecPackets packets;
  gint64 start;
  gint64 end;
  gint64 offset;
  guint layer;
  gboolean ended;

  /* Of the file that is being read, in samples as they are decoded. All are 0 without a Xing
   * header. */
  gint64 decoded;
  gint64 audio_start;
  gint64 audio_end;
  gint64 stated_end; /* of the last frame */
} Mpeg;

/* As in ISO/IEC 11172-3 and 13818-3. Returns FALSE also for a frame of free bit rate, which states
 * no size. */
static gboolean
parse_header (const guint8 *header, Frame *frame)
{
  static const guint16 kilobits[5][14] = {
      {32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448},
      {32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384},
      {32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320},
      {32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256},
      {8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160}};
  static const guint rates[] = {44100, 48000, 32000};
  if (header[0] != 0xFF || header[1] < 0xE0)
    return FALSE;
  const guint version = header[1] >> 3 & 3; /* 3 is MPEG-1, 2 is MPEG-2, and 0 is MPEG-2.5 */
  const guint layer = 4 - (header[1] >> 1 & 3);
  const guint bit_rate_index = header[2] >> 4;
  const guint rate_index = header[2] >> 2 & 3;
  if (version == 1 || layer == 4 || bit_rate_index == 0 || bit_rate_index == 15 || rate_index == 3)
    return FALSE;

  const gboolean is_mpeg1 = version == 3;
  const guint bit_rate = 1000 *
      kilobits[is_mpeg1    ? layer - 1
              : layer == 1 ? 3
                           : 4][bit_rate_index - 1];
  const guint slot = layer == 1 ? 4 : 1;
  frame->layer = layer;
  frame->rate = rates[rate_index] / (is_mpeg1 ? 1 : version == 2 ? 2 : 4);
  frame->channels = header[3] >> 6 == 3 ? 1 : 2;
  frame->samples = layer == 1 ? 384 : layer == 3 && !is_mpeg1 ? 576 : 1152;
  frame->size = (frame->samples / 8 / slot * bit_rate / frame->rate + (header[2] >> 1 & 1)) * slot;
  frame->xing_offset =
      HEADER_BYTES + (frame->channels == 1 ? (is_mpeg1 ? 17 : 9) : (is_mpeg1 ? 32 : 17));
  return TRUE;
}

static gboolean
parse_frame (const Mpeg *self, gint64 offset, Frame *frame)
{
  const guint8 *header = offset <= self->end - HEADER_BYTES
      ? spec_bytes_peek (self->packets.reader.bytes, offset, HEADER_BYTES)
      : NULL;
  return header && parse_header (header, frame);
}

static gboolean
is_at_end (const Mpeg *self, gint64 offset)
{
  return offset >= self->end || !spec_bytes_peek (self->packets.reader.bytes, offset, 1);
}

/* Other data can look like one frame, so a run of them is asked for. `may_end` allows a shorter
 * run that ends with the file. */
static gboolean
starts_frames (const Mpeg *self, gint64 offset, gboolean may_end, Frame *first)
{
  if (!parse_frame (self, offset, first))
    return FALSE;
  offset += first->size;
  Frame frame;
  for (guint i = 1; i < FRAMES_TO_TRUST; i++, offset += frame.size)
    if (!parse_frame (self, offset, &frame) || frame.rate != first->rate ||
        frame.layer != first->layer)
      return may_end && !is_at_end (self, offset - 1) &&
          (is_at_end (self, offset) || spec_tag_size (self->packets.reader.bytes, offset) > 0);
  return TRUE;
}

static void
check_stated_length (Mpeg *self)
{
  if (self->decoded < self->stated_end && !self->packets.faults->shortfall)
    spec_reader_report_cut (self->packets.faults, self->packets.counted,
        self->packets.counted + self->audio_end - MAX (self->decoded, self->audio_start));
}

/* Returns FALSE if the frame holds audio, and not a Xing or VBRI header. */
static gboolean
take_file_header (Mpeg *self, const Frame *frame, const guint8 *data)
{
  enum {
    VBRI_OFFSET = 36,
    VBRI_BYTES = 18,
    HAS_FRAMES = 1,
    DELAY_OFFSET = 21,
    LAME_BYTES = 24
  };
  const guint8 *end = data + frame->size;
  const guint8 *xing = data + frame->xing_offset;
  const gboolean is_xing = frame->size >= frame->xing_offset + 12 &&
      (memcmp (xing, "Xing", 4) == 0 || memcmp (xing, "Info", 4) == 0);
  const gboolean is_vbri =
      frame->size >= VBRI_OFFSET + VBRI_BYTES && memcmp (data + VBRI_OFFSET, "VBRI", 4) == 0;
  if (frame->layer != 3 || (!is_xing && !is_vbri))
    return FALSE;

  check_stated_length (self);
  self->decoded = self->audio_start = self->audio_end = self->stated_end = 0;
  if (!is_xing)
    return TRUE;
  const guint flags = xing[7];
  if (flags & HAS_FRAMES)
    self->stated_end = self->audio_end = spec_load_uint (xing + 8, 4, TRUE) * frame->samples;

  /* LAME's extension follows the fields that the flags announce. */
  const gsize lame_offset =
      8 + (flags & 1 ? 4 : 0) + (flags & 2 ? 4 : 0) + (flags & 4 ? 100 : 0) + (flags & 8 ? 4 : 0);
  if (lame_offset + LAME_BYTES <= (gsize) (end - xing) && g_ascii_isalpha (xing[lame_offset])) {
    const guint delay_and_padding = spec_load_uint (xing + lame_offset + DELAY_OFFSET, 3, TRUE);
    self->audio_start = (delay_and_padding >> 12) + DECODER_DELAY;
    self->audio_end -= MAX ((gint) (delay_and_padding & 0xFFF) - DECODER_DELAY, 0);
  } else if (self->stated_end > 0) {
    /* Writers disagree on whether the count includes this frame. */
    self->stated_end = self->audio_end = self->stated_end - frame->samples;
  }
  return TRUE;
}

/* Moves past tags and junk to the next frame. Returns the bytes of junk. */
static gint64
find_frame (Mpeg *self, Frame *frame)
{
  const guint rate = self->packets.reader.stored_rate;
  gint64 junk = 0;
  while (!(self->ended = is_at_end (self, self->offset))) {
    if (parse_frame (self, self->offset, frame)) {
      const gboolean fits = frame->rate == rate && frame->layer == self->layer;
      if ((fits && junk == 0) || starts_frames (self, self->offset, fits, frame))
        break;
    }
    const gint64 tag = junk == 0 ? spec_tag_size (self->packets.reader.bytes, self->offset)
                                 : spec_id3v2_size (self->packets.reader.bytes, self->offset);
    self->offset += MAX (tag, 1);
    junk += tag == 0;
  }
  return junk;
}

static void
trim (Mpeg *self, SpecPacket *packet)
{
  const gint64 first = self->decoded;
  const gint64 end = self->decoded += packet->samples;
  /* Frames after the stated ones belong to a file that has no header. */
  const gint64 kept_end = first < self->stated_end ? CLAMP (self->audio_end, first, end) : end;
  packet->first = CLAMP (self->audio_start, first, kept_end) - first;
  packet->kept = kept_end - first - packet->first;
}

static gboolean
next_packet (SpecPackets *packets, SpecPacket *packet)
{
  Mpeg *self = (Mpeg *) packets;
  while (!self->ended) {
    Frame frame;
    const gint64 junk = find_frame (self, &frame);
    const gboolean file_is_whole = self->stated_end > 0 && self->decoded == self->stated_end;
    const guint8 *data = !self->ended && self->offset + frame.size <= self->end
        ? spec_bytes_peek (packets->reader.bytes, self->offset, frame.size)
        : NULL;
    if (!data) {
      check_stated_length (self);
      if (!packets->faults->shortfall && !file_is_whole &&
          (!self->ended || junk > SPEC_MOST_TRAILING_JUNK))
        spec_reader_report_cut (packets->faults, packets->counted, -1);
      break;
    }
    if (frame.rate != packets->reader.stored_rate) {
      spec_reader_report_change (packets->faults, packets->counted, frame.rate, frame.channels);
      break;
    }
    if (frame.channels > packets->reader.info.channels)
      spec_reader_warn (packets->faults, "turns from mono to stereo, which is mixed to mono.");
    self->layer = frame.layer;
    self->offset += frame.size;
    if (take_file_header (self, &frame, data)) {
      packets->codec->reset (packets->codec);
      continue;
    }
    if (junk > 0 && !file_is_whole && self->decoded > 0)
      spec_reader_report_damage (packets->faults, packets->counted);
    *packet = (SpecPacket){.data = data, .size = frame.size, .samples = frame.samples};
    trim (self, packet);
    return TRUE;
  }
  self->ended = TRUE;
  return FALSE;
}

static void
rewind_file (SpecPackets *packets)
{
  Mpeg *self = (Mpeg *) packets;
  self->offset = self->start;
  self->ended = FALSE;
  self->decoded = self->audio_start = self->audio_end = self->stated_end = 0;
}

typedef struct {
  SpecCodec codec;
  mpg123_handle *decoder;
} Mpg123;

static gboolean
decode (SpecCodec *codec, const guint8 *data, gsize size, float *out, gint count)
{
  mpg123_handle *decoder = ((Mpg123 *) codec)->decoder;
  guint8 *audio = NULL;
  size_t audio_bytes = 0;
  int result = mpg123_feed (decoder, data, size);
  if (result == MPG123_OK)
    do
      result = mpg123_decode_frame (decoder, NULL, &audio, &audio_bytes);
    while (result == MPG123_NEW_FORMAT);
  if (result != MPG123_OK || audio_bytes != count * codec->channels * sizeof *out) {
    codec->reset (codec);
    return FALSE;
  }
  memcpy (out, audio, audio_bytes);
  return TRUE;
}

static void
reset (SpecCodec *codec)
{
  mpg123_open_feed (((Mpg123 *) codec)->decoder);
}

static void
free_codec (SpecCodec *codec)
{
  mpg123_delete (((Mpg123 *) codec)->decoder);
  g_free (codec);
}

static SpecCodec *
new_codec (guint rate, guint channels)
{
  mpg123_handle *decoder = mpg123_new (NULL, NULL);
  if (!decoder)
    return NULL;
  /* It is fed one whole frame at a time, and is to do nothing but decode it. */
  mpg123_param (decoder, MPG123_FLAGS,
      MPG123_QUIET | MPG123_IGNORE_INFOFRAME | MPG123_NO_READAHEAD | MPG123_NO_RESYNC, 0);
  mpg123_format_none (decoder);
  mpg123_format (decoder, rate, channels == 1 ? MPG123_MONO : MPG123_STEREO, MPG123_ENC_FLOAT_32);
  mpg123_open_feed (decoder);

  Mpg123 *self = g_new0 (Mpg123, 1);
  self->decoder = decoder;
  self->codec = (SpecCodec){.name = "MPEG audio",
      .rate = rate,
      .channels = channels,
      .decode = decode,
      .reset = reset,
      .free = free_codec};
  return &self->codec;
}

SpecReader *
spec_mpeg_open (SpecBytes *bytes, gint64 start, gint64 end, gboolean search)
{
  static const SpecPacketsClass klass = {.next = next_packet, .rewind = rewind_file};
  g_autoptr (SpecReader) reader = spec_packets_new (&klass, sizeof (Mpeg), bytes);
  Mpeg *self = (Mpeg *) reader;
  self->end = end < 0 ? G_MAXINT64 : end;

  Frame frame;
  const gint64 last = start + (search ? MOST_LEADING_JUNK : 0);
  for (gint64 at = start; at <= last && !is_at_end (self, at); at++) {
    if (!starts_frames (self, at, at == start, &frame))
      continue;
    SpecCodec *codec = new_codec (frame.rate, frame.channels);
    if (!codec)
      break;
    spec_packets_set_codec (&self->packets, codec);
    self->start = self->offset = at;
    self->layer = frame.layer;
    return g_steal_pointer (&reader);
  }
  return NULL;
}
