#include "io/ffmpeg/demuxer.h"

#include <libavcodec/ac3_parser.h>
#include <libavcodec/avcodec.h>
#include <libavutil/avstring.h>

#include "io/reader/lossy/tags.h"

/* None of these is a playlist, which could name another file or a URL. */
#define ALLOWED_DEMUXERS                                                                           \
  "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dts,dtshd,eac3,flac,flv,loas,matroska,mlp,mov,mp3,mpc,"     \
  "mpc8,mpeg,mpegts,mxf,ogg,rm,shn,tak,truehd,tta,voc,w64,wav,wv,xwma"
#define BUFFER_BYTES 32768
#define MOST_SCAN_LAG (1024 * 1024) /* less than a pipe can go back */
#define MOST_FAILURES_IN_A_ROW 100

static int
read_bytes (void *data, uint8_t *out, int size)
{
  SpecDemuxer *self = data;
  const gint64 file_size = spec_bytes_get_size (self->bytes);
  const gboolean fills_buffer =
      out >= self->io->buffer && out < self->io->buffer + self->io->buffer_size;
  gint64 count;
  if (file_size < 0) {
    spec_scan_advance (self->scan, self->offset - MOST_SCAN_LAG);
    /* Looking first keeps the bytes for the scan. */
    count = spec_bytes_peek (self->bytes, self->offset, 1)
        ? spec_bytes_read_ready (self->bytes, self->offset, out, size, 1)
        : 0;
  } else if (self->io->direct && !fills_buffer && !spec_bytes_is_interrupted (self->bytes)) {
    count = CLAMP (file_size - self->offset, 0, size);
    spec_bytes_read (self->bytes, self->offset, out, MIN (count, self->head_bytes));
  } else {
    count = spec_bytes_read (self->bytes, self->offset, out, size);
  }
  self->offset += count;
  return count > 0 && !spec_bytes_has_error (self->bytes) ? (int) count : AVERROR_EOF;
}

static int64_t
seek_bytes (void *data, int64_t offset, int whence)
{
  SpecDemuxer *self = data;
  if (whence & AVSEEK_SIZE)
    return spec_bytes_get_size (self->bytes);
  return whence != SEEK_SET || offset < 0 || offset > G_MAXINT64 / 2 ? AVERROR (EINVAL)
                                                                     : (self->offset = offset);
}

static int
refuse_other_file (
    AVFormatContext *format, AVIOContext **io, const char *url, int flags, AVDictionary **options)
{
  return AVERROR (EPERM);
}

void
spec_demuxer_lose_packet (SpecDemuxer *self)
{
  /* A fault at the very end is more likely a cut, which spec_demuxer_finish() can tell. */
  if (self->next_frame < 0 && self->io->eof_reached)
    self->lost_last = TRUE;
  else
    self->has_lost = TRUE;
}

static gboolean
is_audio (const AVStream *stream)
{
  return stream->codecpar->codec_type == AVMEDIA_TYPE_AUDIO;
}

/* Without a track in the header, the first audio that comes is taken. A transport stream that was
 * joined from two may drop its track and go on in another. */
static gboolean
should_follow (const SpecDemuxer *self, const AVStream *stream)
{
  return is_audio (stream) &&
      (!self->stream ||
          (av_find_program_from_stream (self->format, NULL, stream->index) &&
              !av_find_program_from_stream (self->format, NULL, self->stream->index)));
}

static gboolean
read_packet (SpecDemuxer *self)
{
  gboolean has_failed = FALSE;
  for (guint failures = 0; failures < MOST_FAILURES_IN_A_ROW;) {
    av_packet_unref (self->packet);
    const int result = av_read_frame (self->format, self->packet);
    if (result == AVERROR_EOF || (result < 0 && self->io->eof_reached))
      return FALSE;
    if (result < 0) {
      failures++;
      has_failed |= result != AVERROR (EAGAIN);
      continue;
    }
    AVStream *stream = self->format->streams[self->packet->stream_index];
    if (stream != self->stream && !should_follow (self, stream)) {
      stream->discard = AVDISCARD_ALL;
      continue;
    }
    self->stream = stream;

    const SpecContainerState state = spec_scan_advance (self->scan, self->packet->pos);
    if (state == SPEC_CONTAINER_JOINED)
      return FALSE;
    self->has_lost |= (state == SPEC_CONTAINER_DAMAGED && state != self->state) || has_failed;
    self->state = state;
    if (self->packet->flags & AV_PKT_FLAG_CORRUPT)
      spec_demuxer_lose_packet (self);
    return TRUE;
  }
  self->lost_last = TRUE;
  return FALSE;
}

gint
spec_get_frame_size (const guint8 *header, enum AVCodecID codec)
{
  guint8 padded[SPEC_FRAME_HEADER_BYTES + AV_INPUT_BUFFER_PADDING_SIZE] = {0};
  guint8 version;
  guint16 size = 0;
  memcpy (padded, header, SPEC_FRAME_HEADER_BYTES);
  if (codec != AV_CODEC_ID_AAC)
    av_ac3_parse_header (padded, sizeof padded, &version, &size);
  else if (header[0] == 0xFF && (header[1] & 0xF6) == 0xF0) /* ISO/IEC 13818-7, section 6.2 */
    size = spec_load_uint (header + 3, 3, TRUE) >> 5 & 0x1FFF;
  return size >= SPEC_FRAME_HEADER_BYTES ? size : 0;
}

static gint
peek_frame_size (const SpecDemuxer *self, gint64 offset)
{
  const guint8 *header = spec_bytes_peek (self->bytes, offset, SPEC_FRAME_HEADER_BYTES);
  return header ? spec_get_frame_size (header, self->stream->codecpar->codec_id) : 0;
}

/* An E-AC-3 frame may hold further channels of the frame before it. */
static gboolean
is_dependent_frame (const SpecDemuxer *self, gint64 offset)
{
  const guint8 *header =
      self->stream->codecpar->codec_id != AV_CODEC_ID_AAC && peek_frame_size (self, offset)
      ? spec_bytes_peek (self->bytes, offset, SPEC_FRAME_HEADER_BYTES)
      : NULL;
  return header && header[5] >> 3 > 10 && header[2] >> 6 == 1;
}

/* Bare AAC and AC-3 are split here, since libavformat skips damage in silence and takes some tags
 * for frames. After junk, only two frames in a row are trusted. */
static gboolean
read_frame (SpecDemuxer *self)
{
  SpecBytes *bytes = self->bytes;
  gint64 at = self->next_frame;
  gint size = peek_frame_size (self, at);
  for (gint64 tag; !size && (tag = spec_tag_size (bytes, at)); size = peek_frame_size (self, at))
    at += tag;
  if (!size) {
    const gboolean has_room = spec_bytes_peek (bytes, at, SPEC_FRAME_HEADER_BYTES) != NULL;
    if (!spec_bytes_peek (bytes, at, 1) || (has_room && spec_only_padding_follows (bytes, at)))
      return FALSE;
    while (!(size = peek_frame_size (self, ++at)) || !peek_frame_size (self, at + size))
      if (!spec_bytes_peek (bytes, at, 1)) {
        self->state = has_room ? SPEC_CONTAINER_DAMAGED : SPEC_CONTAINER_CUT;
        return FALSE;
      }
    /* A recording of a stream starts inside a frame. */
    self->has_lost |= self->next_frame > 0;
  }
  while (size < G_MAXUINT16 && is_dependent_frame (self, at + size))
    size += peek_frame_size (self, at + size);

  const guint8 *frame = spec_bytes_peek (bytes, at, size);
  av_packet_unref (self->packet);
  if (!frame || av_new_packet (self->packet, size) < 0) {
    self->state = SPEC_CONTAINER_CUT;
    return FALSE;
  }
  memcpy (self->packet->data, frame, size);
  self->next_frame = at + size;
  return TRUE;
}

gboolean
spec_demuxer_next (SpecDemuxer *self, gint head_bytes)
{
  if (self->holds_packet) {
    self->holds_packet = FALSE;
    return TRUE;
  }
  /* These demuxers hand a packet on unseen. With `direct`, they read it past the buffer. */
  self->head_bytes = head_bytes;
  self->io->direct = head_bytes != SPEC_WHOLE_PACKET &&
      av_match_list (self->format->iformat->name, "caf,mov,wv", ',');
  return self->next_frame < 0 ? read_packet (self) : read_frame (self);
}

SpecContainerState
spec_demuxer_finish (SpecDemuxer *self)
{
  const SpecContainerState state =
      self->next_frame < 0 ? spec_scan_finish (self->scan) : self->state;
  return state == SPEC_CONTAINER_SEEMS_WHOLE && self->lost_last ? SPEC_CONTAINER_DAMAGED : state;
}

gboolean
spec_demuxer_open (SpecDemuxer *self, SpecBytes *bytes, gboolean ignores_edit_list)
{
  *self = (SpecDemuxer){.bytes = bytes,
      .packet = av_packet_alloc (),
      .scan = spec_scan_new (bytes),
      .next_frame = -1,
      .io = avio_alloc_context (av_malloc (BUFFER_BYTES), BUFFER_BYTES, 0, self, read_bytes, NULL,
          spec_bytes_get_size (bytes) < 0 ? NULL : seek_bytes),
      .format = avformat_alloc_context ()};
  if (!self->packet || !self->io || !self->io->buffer || !self->format)
    return FALSE;
  self->format->pb = self->io;
  self->format->io_open = refuse_other_file;
  self->format->error_recognition = AV_EF_CRCCHECK;
  AVDictionary *options = NULL;
  av_dict_set (&options, "format_whitelist", ALLOWED_DEMUXERS, 0);
  av_dict_set (&options, "protocol_whitelist", "none", 0);
  av_dict_set_int (&options, "ignore_editlist", ignores_edit_list, 0);
  const char *ending = strrchr (spec_bytes_get_name (bytes), '.');
  const int result = avformat_open_input (&self->format, ending ? ending : "", NULL, &options);
  av_dict_free (&options);
  if (result < 0)
    return FALSE;

  for (guint i = 0; i < self->format->nb_streams && !self->stream; i++)
    if (is_audio (self->format->streams[i]))
      self->stream = self->format->streams[i];
  for (guint i = 0; i < self->format->nb_streams && self->stream; i++)
    if (self->format->streams[i] != self->stream)
      self->format->streams[i]->discard = AVDISCARD_ALL;
  if (av_match_list (self->format->iformat->name, "aac,ac3,eac3", ','))
    self->next_frame = 0;
  else if (self->stream || self->format->ctx_flags & AVFMTCTX_NOHEADER)
    self->holds_packet = read_packet (self); /* which may tell the codec */
  return TRUE;
}

void
spec_demuxer_clear (SpecDemuxer *self)
{
  avformat_close_input (&self->format);
  if (self->io)
    av_freep (&self->io->buffer);
  avio_context_free (&self->io);
  av_packet_free (&self->packet);
  g_clear_pointer (&self->scan, spec_scan_free);
}
