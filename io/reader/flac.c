/* Reads FLAC with libFLAC. Each frame has a checksum and states the number of its first sample, so
 * damaged frames are replaced by silence of the right length. Joined files are read in turn, and
 * each is called a link. */
#include <FLAC/stream_decoder.h>

#include "io/reader/decoder.h"
#include "io/reader/lossy/tags.h"

#define HEADER_BYTES 42 /* "fLaC" and the block STREAMINFO */
#define SCAN_BYTES (256 * 1024)
#define FRAME_HEADER_BYTES 16 /* at the most */
#define SEARCH_BYTES 4096

typedef struct {
  guint8 header[HEADER_BYTES]; /* as libFLAC is shown it: with no length and no further blocks */
  gint64 first_frame;          /* an offset */
  gint64 length;               /* 0 if it is not stated */
  guint rate;
  guint channels;
  guint bits;
  guint block_size; /* the most samples in a frame */
} Link;

typedef struct {
  SpecReader reader;
  FLAC__StreamDecoder *decoder;
  Link first_link;
  gboolean is_joined;  /* known once the file is measured */
  guint32 frame_codes; /* the bits that all frames' headers share, or 0 until one is found */

  Link link;
  gint64 link_position; /* of its first sample */
  gboolean header_is_due;
  gint64 offset;      /* of the next byte for libFLAC */
  gint64 frame_end;   /* the offset after the last good frame */
  gint64 next_number; /* that the next frame should state; -1 before the link's first */
  gint64 decoded;     /* the position after the last frame */
  gboolean ended;

  /* What the last search for a frame met. */
  gboolean has_frame;
  gboolean has_skipped;
  gboolean has_bad_checksum;
  gint64 next_link; /* an offset, or 0 */
  FLAC__FrameHeader frame;
  GByteArray *samples;

  /* Samples still to be given: first the silence, then the end of the frame. */
  gint64 silence_left;
  gint64 frame_left;
} Flac;

/* The block at `offset` may hold tags, or a chunk that `flac --keep-foreign-metadata` has kept. */
static void
read_metadata (SpecBytes *bytes, gint64 offset, guint32 header, guint rate, SpecMetadata *metadata)
{
  enum {
    APPLICATION = 2,
    VORBIS_COMMENT = 4
  };
  const guint type = header >> 24 & 0x7F;
  const gint64 size = header & 0xFFFFFF;
  SpecChunkHeader chunk;
  if (type == VORBIS_COMMENT)
    spec_metadata_read_tags (metadata, bytes, offset + 4, size);
  else if (type == APPLICATION && spec_bytes_match (bytes, offset + 4, "riff") &&
      spec_chunk_read (bytes, &spec_riff_chunks, offset + 8, &chunk) && chunk.size < size)
    spec_metadata_read_chunk (metadata, bytes, &chunk, rate);
}

/* `metadata` may be NULL. */
static gboolean
read_link (SpecBytes *bytes, gint64 start, Link *link, SpecMetadata *metadata)
{
  enum {
    IS_LAST_BLOCK = 0x80,
    STREAMINFO_BYTES = 34
  };
  guint8 *header = link->header;
  if (spec_bytes_read (bytes, start, header, HEADER_BYTES) < HEADER_BYTES ||
      (spec_load_uint (header + 4, 4, TRUE) & G_MAXINT32) != STREAMINFO_BYTES)
    return FALSE;
  const guint64 fields = spec_load_uint (header + 18, 8, TRUE);
  link->block_size = spec_load_uint (header + 10, 2, TRUE);
  link->rate = fields >> 44;
  link->channels = (fields >> 41 & 7) + 1;
  link->bits = (fields >> 36 & 31) + 1;
  link->length = fields & 0xFFFFFFFFF;

  link->first_frame = start + HEADER_BYTES;
  for (gboolean is_last = header[4] & IS_LAST_BLOCK; !is_last;) {
    const guint8 *block = spec_bytes_peek (bytes, link->first_frame, 4);
    if (!block) {
      /* Some taggers state a wrong size, so the frames are searched for. */
      link->first_frame = start + HEADER_BYTES;
      break;
    }
    if (block[0] == 0xFF) /* a frame, though no block said that it was the last */
      break;
    const gint64 offset = link->first_frame;
    is_last = block[0] & IS_LAST_BLOCK;
    link->first_frame += 4 + spec_load_uint (block + 1, 3, TRUE);
    if (metadata)
      read_metadata (bytes, offset, spec_load_uint (block, 4, TRUE), link->rate, metadata);
  }
  header[4] = IS_LAST_BLOCK;
  header[21] &= 0xF0;
  memset (header + 22, 0, 4);
  return link->rate > 0 && link->bits <= FLAC__REFERENCE_CODEC_MAX_BITS_PER_SAMPLE;
}

static FLAC__StreamDecoderReadStatus
on_read (const FLAC__StreamDecoder *decoder, FLAC__byte *out, size_t *count, void *data)
{
  Flac *self = data;
  if (self->next_link || spec_reader_is_interrupted (&self->reader, NULL))
    return FLAC__STREAM_DECODER_READ_STATUS_ABORT;
  if (self->header_is_due) {
    *count = MIN (*count, HEADER_BYTES);
    memcpy (out, self->link.header, *count);
    self->header_is_due = FALSE;
  } else {
    *count = spec_bytes_read (self->reader.bytes, self->offset, out, *count);
    self->offset += *count;
  }
  return *count ? FLAC__STREAM_DECODER_READ_STATUS_CONTINUE
                : FLAC__STREAM_DECODER_READ_STATUS_END_OF_STREAM;
}

/* libFLAC goes back when a damaged frame has led it into the next ones. */
static FLAC__StreamDecoderSeekStatus
on_seek (const FLAC__StreamDecoder *decoder, FLAC__uint64 offset, void *data)
{
  ((Flac *) data)->offset = offset;
  return FLAC__STREAM_DECODER_SEEK_STATUS_OK;
}

static FLAC__StreamDecoderTellStatus
on_tell (const FLAC__StreamDecoder *decoder, FLAC__uint64 *offset, void *data)
{
  *offset = ((Flac *) data)->offset;
  return FLAC__STREAM_DECODER_TELL_STATUS_OK;
}

static FLAC__StreamDecoderLengthStatus
on_length (const FLAC__StreamDecoder *decoder, FLAC__uint64 *length, void *data)
{
  return FLAC__STREAM_DECODER_LENGTH_STATUS_UNSUPPORTED;
}

static FLAC__bool
on_eof (const FLAC__StreamDecoder *decoder, void *data)
{
  return FALSE;
}

/* Some versions of libFLAC send silent frames for a part of a gap. The real one overwrites them. */
static FLAC__StreamDecoderWriteStatus
on_frame (const FLAC__StreamDecoder *decoder, const FLAC__Frame *frame,
    const FLAC__int32 *const *planes, void *data)
{
  Flac *self = data;
  const gsize channels = frame->header.channels;
  const gsize count = frame->header.blocksize;
  const guint width = spec_format_bytes (self->reader.info.format);
  const guint shift = 8 * width - MIN (frame->header.bits_per_sample, 8 * width);
  self->frame = frame->header;
  self->has_frame = TRUE;
  g_byte_array_set_size (self->samples, count * channels * width);
  void *out = self->samples->data;
  for (gsize channel = 0; channel < channels; channel++) {
    const FLAC__int32 *plane = planes[channel];
    for (gsize i = 0; width == 2 && i < count; i++)
      ((guint16 *) out)[i * channels + channel] = (guint32) plane[i] << shift;
    for (gsize i = 0; width == 4 && i < count; i++)
      ((guint32 *) out)[i * channels + channel] = (guint32) plane[i] << shift;
  }
  return FLAC__STREAM_DECODER_WRITE_STATUS_CONTINUE;
}

static void
on_error (const FLAC__StreamDecoder *decoder, FLAC__StreamDecoderErrorStatus status, void *data)
{
  Flac *self = data;
  if (!self->has_skipped) {
    const gint64 after_tags = spec_skip_tags (self->reader.bytes, self->frame_end);
    if (spec_bytes_match (self->reader.bytes, after_tags, "fLaC"))
      self->next_link = after_tags;
  }
  self->has_skipped = TRUE;
  self->has_bad_checksum |= status == FLAC__STREAM_DECODER_ERROR_STATUS_FRAME_CRC_MISMATCH;
}

static void
go_to (Flac *self, gint64 offset)
{
  FLAC__stream_decoder_flush (self->decoder);
  self->offset = self->frame_end = offset;
}

static void
start_link (Flac *self, const Link *link, gint64 position)
{
  self->link = *link;
  self->link_position = self->decoded = position;
  self->next_number = -1;
  self->next_link = self->silence_left = self->frame_left = 0;
  self->header_is_due = TRUE;
  FLAC__stream_decoder_finish (self->decoder);
  self->ended =
      FLAC__stream_decoder_init_stream (self->decoder, on_read, on_seek, on_tell, on_length, on_eof,
          on_frame, NULL, on_error, self) != FLAC__STREAM_DECODER_INIT_STATUS_OK ||
      !FLAC__stream_decoder_process_until_end_of_metadata (self->decoder);
  go_to (self, link->first_frame);
}

/* Decodes the next good frame of this link, if there is one. */
static gboolean
find_frame (Flac *self)
{
  self->has_frame = self->has_skipped = self->has_bad_checksum = FALSE;
  self->next_link = 0;
  FLAC__stream_decoder_process_single (self->decoder);
  const gboolean is_near = self->offset - self->frame_end < SCAN_BYTES;
  if ((!self->has_frame || (self->has_skipped && is_near)) && !self->next_link &&
      self->offset > self->frame_end) {
    /* A damaged frame may seem to reach into the next ones, and libFLAC does not always go back. */
    self->has_frame = FALSE;
    FLAC__stream_decoder_flush (self->decoder);
    self->offset = MAX (self->frame_end + 1, self->offset - SCAN_BYTES);
    FLAC__stream_decoder_process_single (self->decoder);
  }
  FLAC__uint64 end;
  if (!self->has_frame || self->next_link ||
      !FLAC__stream_decoder_get_decode_position (self->decoder, &end))
    return FALSE;
  self->frame_end = end;
  return TRUE;
}

static gboolean
accept_format (Flac *self, guint rate, guint channels, guint bits)
{
  SpecReader *reader = &self->reader;
  if (rate != reader->stored_rate || channels != reader->info.channels)
    spec_reader_report_change (reader, self->decoded, rate, channels);
  else if (bits > 8 * spec_format_bytes (reader->info.format))
    spec_reader_fall_short (reader, "changes after %.3f s to %u bits. The rest was not read.",
        spec_reader_to_seconds (reader, self->decoded), bits);
  else
    return TRUE;
  self->ended = TRUE;
  return FALSE;
}

/* `byte_count` is what the frame took, with all that was skipped before it. */
static void
take_frame (Flac *self, gint64 byte_count)
{
  enum {
    SHORTEST_FRAME_BYTES = 10,
    MOST_REMOVED_SECONDS = 60
  };
  const FLAC__FrameHeader *frame = &self->frame;
  if (!accept_format (self, frame->sample_rate, frame->channels, frame->bits_per_sample))
    return;
  const gint64 number = frame->number.sample_number;
  /* An excerpt of a stream does not count from 0. */
  if (self->next_number < 0)
    self->next_number = self->has_skipped ? 0 : number;
  const gint64 gap = number - self->next_number;
  const gint64 stated_end = self->link_position + self->link.length;
  const gboolean is_link_behind_junk = number == 0 && self->decoded == stated_end;
  if (self->has_bad_checksum || (gap != 0 && !is_link_behind_junk))
    spec_reader_report_damage (&self->reader, self->decoded);
  if (gap < 0)
    self->link.length = 0;
  else if (gap <= byte_count / SHORTEST_FRAME_BYTES * frame->blocksize +
          (gint64) MOST_REMOVED_SECONDS * frame->sample_rate)
    self->silence_left = gap;

  self->frame_left = frame->blocksize;
  self->next_number = number + frame->blocksize;
  self->decoded += self->silence_left + self->frame_left;
  if (self->link.length > 0 && self->decoded > stated_end)
    spec_reader_warn (&self->reader, "holds more audio than its header says. All of it is read.");
}

static void
end_link (Flac *self)
{
  SpecReader *reader = &self->reader;
  const gint64 missing = self->link_position + self->link.length - self->decoded;
  Link next;
  self->ended = TRUE;
  if (missing > 0 && missing <= FLAC__MAX_BLOCK_SIZE && self->has_bad_checksum) {
    spec_reader_report_damage (reader, self->decoded);
    self->silence_left = missing;
  } else if (missing > 0) {
    spec_reader_report_cut (reader, self->decoded, self->decoded + missing);
  } else if (self->link.length == 0 && !self->next_link &&
      spec_bytes_peek (reader->bytes, spec_skip_tags (reader->bytes, self->frame_end), 1)) {
    spec_reader_report_cut (reader, self->decoded, -1);
  }
  if (!self->next_link)
    return;
  if (!read_link (reader->bytes, self->next_link, &next, NULL))
    spec_reader_report_cut (reader, self->decoded, -1);
  else if (accept_format (self, next.rate, next.channels, next.bits))
    start_link (self, &next, self->decoded);
}

static gint64
read_samples (SpecReader *reader, void *samples, gint64 most, GError **error)
{
  Flac *self = (Flac *) reader;
  const gsize sample_bytes = spec_reader_get_sample_bytes (reader);
  gint64 done = 0;
  while (done < most) {
    guint8 *out = (guint8 *) samples + done * sample_bytes;
    const gint64 count =
        MIN (most - done, self->silence_left ? self->silence_left : self->frame_left);
    const gint64 start = self->frame_end;
    if (self->silence_left) {
      memset (out, 0, count * sample_bytes);
      self->silence_left -= count;
    } else if (self->frame_left) {
      memcpy (out, self->samples->data + self->samples->len - self->frame_left * sample_bytes,
          count * sample_bytes);
      self->frame_left -= count;
    } else if (self->ended || (done > 0 && reader->info.is_pipe)) {
      break;
    } else if (find_frame (self)) {
      take_frame (self, self->frame_end - start);
    } else if (spec_reader_is_interrupted (reader, error)) {
      return -1;
    } else {
      end_link (self);
    }
    done += count;
  }
  return spec_reader_is_interrupted (reader, error) ? -1 : done;
}

/* The number that the first good frame from `offset` on states, or -1. */
static gint64
probe (Flac *self, gint64 offset)
{
  go_to (self, offset);
  return find_frame (self) ? (gint64) self->frame.number.sample_number : -1;
}

/* A frame's header, found without decoding the frame. */
typedef struct {
  gint64 offset;
  gint64 number; /* of its first sample; -1 if there is no frame */
} Mark;

/* The number of the first sample that a frame's header states, or -1 if `header` is none. */
static gint64
parse_frame_header (const Link *link, const guint8 *header)
{
  const guint size_code = header[2] >> 4, rate_code = header[2] & 15, mode = header[3] >> 4;
  const guint leading_ones = __builtin_clz (~((guint32) header[4] << 24));
  if ((header[1] & 0xFE) != 0xF8 || (mode < 8 ? mode + 1 : 2) != link->channels ||
      leading_ones == 1 || leading_ones == 8)
    return -1;

  /* The number is coded as in UTF-8. Some codes for the size and the rate add bytes after it. */
  gint64 number = header[4] & 0x7F >> leading_ones;
  guint length = 5;
  for (; length < 4 + leading_ones; length++)
    number = number << 6 | (header[length] & 0x3F);
  length += (size_code == 6) + 2 * (size_code == 7) + (rate_code == 12) +
      2 * (rate_code == 13 || rate_code == 14);
  guint8 checksum = 0;
  for (guint bit = 0; bit < 8 * length; bit++)
    checksum = checksum << 1 ^ ((checksum ^ header[bit / 8] << bit % 8) & 0x80 ? 7 : 0);
  const gboolean counts_samples = header[1] & 1;
  return checksum != header[length] ? -1 : counts_samples ? number : number * link->block_size;
}

/* The first frame that starts at `offset` or later, and before `end`. Audio passes for a header
 * very rarely, because the header must also have the same codes for the rate and bits as the first.
 */
static Mark
find_mark (Flac *self, gint64 offset, gint64 end)
{
  const Link *link = &self->first_link;
  const guint32 codes_mask = 0xFFFF0F0F;
  SpecBytes *bytes = self->reader.bytes;
  guint8 block[SEARCH_BYTES + FRAME_HEADER_BYTES];
  for (; offset < end && !spec_reader_is_interrupted (&self->reader, NULL);
       offset += SEARCH_BYTES) {
    const gsize got = spec_bytes_read (bytes, offset, block, sizeof block);
    memset (block + got, 0, sizeof block - got);
    const guint8 *last = block + MIN (SEARCH_BYTES, end - offset);
    for (const guint8 *at = block; (at = memchr (at, 0xFF, last - at)); at++) {
      const guint32 codes = spec_load_uint (at, 4, TRUE) & codes_mask;
      const gint64 number =
          !self->frame_codes || codes == self->frame_codes ? parse_frame_header (link, at) : -1;
      if (number >= 0) {
        self->frame_codes = codes;
        return (Mark){offset + (at - block), number};
      }
    }
  }
  return (Mark){end, -1};
}

/* Whether the frames' numbers rise through the file and end at the stated length. It spares a long
 * file the search for further links. It looks closely at the start, where a small link may lie. */
static gboolean
counts_up_to_its_length (Flac *self)
{
  const Link *link = &self->first_link;
  const gint64 size = spec_bytes_get_size (self->reader.bytes), span = size - link->first_frame;
  const gint64 tail = size - 2 * (gint64) link->block_size * link->channels * link->bits / 8;
  Mark last = {link->first_frame, -1};
  for (gint64 offset = last.offset; span > SCAN_BYTES;) {
    const Mark mark = find_mark (self, offset, MIN (offset + SCAN_BYTES, size));
    if (mark.number < 0)
      return offset > tail && last.number < link->length &&
          last.number + link->block_size >= link->length;
    if (mark.number <= last.number)
      return FALSE;
    last = mark;
    const gint64 step = MIN (mark.offset - link->first_frame, span / 8);
    offset = MAX (mark.offset + 1, MIN (mark.offset + step, tail));
  }
  return FALSE;
}

static gint64
measure (SpecReader *reader)
{
  Flac *self = (Flac *) reader;
  gint64 length = self->first_link.length;
  if (counts_up_to_its_length (self))
    return length;
  g_autofree guint8 *block = g_malloc (SCAN_BYTES);
  gint64 at = self->first_link.first_frame;
  for (gsize got; !spec_reader_is_interrupted (reader, NULL) &&
       (got = spec_bytes_read (reader->bytes, at, block, SCAN_BYTES)) >= HEADER_BYTES;) {
    const guint8 *magic = memmem (block, got, "fLaC", 4);
    Link link;
    if (magic && read_link (reader->bytes, at + (magic - block), &link, NULL)) {
      self->is_joined = TRUE;
      if (link.rate != reader->stored_rate || link.channels != reader->info.channels)
        break;
      length = length && link.length ? length + link.length : 0;
    }
    at += magic ? magic - block + 4 : (gint64) got - 3;
  }
  return length ? length : -1;
}

/* Bisects the file by its frames' numbers. Joined files repeat those, so they are read through. */
static gint64
seek (SpecReader *reader, gint64 position, GError **error)
{
  Flac *self = (Flac *) reader;
  if (position > 0)
    spec_reader_get_length (reader);
  start_link (self, &self->first_link, 0);
  if (position == 0 || self->is_joined)
    return 0;

  const gint64 first = self->link.first_frame;
  const gint64 stated_first = probe (self, first);
  const gint64 origin = self->has_skipped ? 0 : MAX (stated_first, 0);
  gint64 low = first;
  for (gint64 high = spec_bytes_get_size (reader->bytes); high - low > SEARCH_BYTES;) {
    const gint64 middle = low + (high - low) / 2;
    const Mark mark = find_mark (self, middle, high);
    if (mark.number >= origin && mark.number - origin <= position)
      low = mark.offset;
    else
      high = middle;
  }
  const gint64 number = low > first ? probe (self, low) : -1;
  if (number < origin || number - origin > position) {
    start_link (self, &self->first_link, 0);
    return 0;
  }
  self->next_number = number;
  self->decoded = number - origin;
  self->has_bad_checksum = FALSE; /* the search began inside a frame */
  take_frame (self, 0);
  return number - origin;
}

static void
finalize (SpecReader *reader)
{
  Flac *self = (Flac *) reader;
  FLAC__stream_decoder_delete (self->decoder);
  g_byte_array_unref (self->samples);
}

SpecReader *
spec_flac_open (SpecBytes *bytes, gint64 start, GError **error)
{
  static const SpecReaderClass klass = {
      .read = read_samples, .seek = seek, .measure = measure, .finalize = finalize};
  const char *name = spec_bytes_get_name (bytes);
  Link link;
  if (!spec_bytes_peek (bytes, start, HEADER_BYTES))
    return spec_reader_refuse (name, error, SPEC_READER_ERROR_BAD_FILE, "ends inside its header.");
  SpecMetadata metadata = spec_metadata_empty ();
  if (!read_link (bytes, start, &link, &metadata))
    return NULL;

  Flac *self = spec_reader_new (&klass, sizeof *self, bytes);
  SpecReaderInfo *info = &self->reader.info;
  info->format = link.bits > 16 ? SPEC_FORMAT_S32 : SPEC_FORMAT_S16;
  self->reader.stored_rate = link.rate;
  info->channels = link.channels;
  info->encoding = "FLAC";
  self->reader.length = link.length ? link.length : -1;
  self->reader.metadata = metadata;
  self->first_link = link;
  self->decoder = FLAC__stream_decoder_new ();
  self->samples = g_byte_array_new ();
  start_link (self, &link, 0);
  return &self->reader;
}
