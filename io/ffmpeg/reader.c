/* A reader of what FFmpeg decodes. Samples are counted, and timestamps are only looked at to warn
 * of holes, since they miss the sample in most containers. So a seek counts the packets before it
 * without decoding them, and decodes its way there where they cannot be counted. */
#include <libavcodec/avcodec.h>
#include <libavcodec/vorbis_parser.h>
#include <libavutil/avstring.h>

#include "io/ffmpeg/demuxer.h"
#include "io/ffmpeg/module.h"
#include "io/ffmpeg/mp4.h"
#include "io/reader/lossy/codec.h"

/* A decoder gives the right samples again once it has had both of these. HE-AAC repeats its
 * settings about twice a second, and Opus's filters take about as long to forget. */
#define WARM_UP_SECONDS 2
#define WARM_UP_PACKETS 4
/* Counting is trusted once it has foretold what this many packets in a row decode to. */
#define PACKETS_TO_TRUST 4
#define HEAD_BYTES 32 /* of a packet, which tell its length */
#define LARGEST_MEASURED_BYTES (32 * 1024 * 1024)

#if LIBAVUTIL_VERSION_INT < AV_VERSION_INT(57, 28, 100)
#define GET_CHANNELS(frame) ((frame)->channels)
#else
#define GET_CHANNELS(frame) ((frame)->ch_layout.nb_channels)
#endif

/* One way through the file from its start. Positions count samples before MP4's trimming. */
typedef struct {
  SpecDemuxer demuxer;
  const AVStream *stream; /* that the decoder is for */
  AVCodecContext *codec;
  SpecCodec *opus; /* in place of `codec`, since it can decode at the original's rate */
  AVVorbisParseContext *vorbis;

  gint64 position; /* after the last packet */
  gint64 held;     /* how many samples before `position` are in the reader's `samples` */
  gint64 delay;    /* samples that the next packets start with, and that are not audio */
  gboolean ended;

  gint64 longest;       /* packet so far */
  guint foretold;       /* packets in a row whose count was right */
  guint64 known_header; /* packets with this header have known_count samples */
  gint64 known_count;
  gboolean is_cold; /* packets were passed by, and the decoder's samples are not yet right */

  gboolean is_asf;
  gboolean has_lead;
  double lead; /* how many seconds the timestamps were ahead of the count */
} Pass;

typedef struct {
  SpecReader reader;
  SpecMp4Track mp4;
  gint64 first; /* the positions between which the audio lies */
  gint64 end;
  gint64 stated_end;  /* a position that the packets must come near, or 0 */
  gint64 count_limit; /* counting went wrong after this position */
  AVFrame *frame;
  GByteArray *samples;
  Pass pass;
} Decoder;

static pthread_mutex_t *fork_lock;
static _Thread_local gboolean is_reading;

static void
log_for_others (void *context, int level, const char *format, va_list arguments)
{
  if (!is_reading)
    av_log_default_callback (context, level, format, arguments);
}

static gboolean
is_format (const Decoder *self, const char *names)
{
  return av_match_list (self->pass.demuxer.format->iformat->name, names, ',');
}

static void
close_codec (Pass *pass)
{
  avcodec_free_context (&pass->codec);
  av_vorbis_parse_free (&pass->vorbis);
  if (pass->opus)
    pass->opus->free (pass->opus);
  pass->opus = NULL;
}

static const AVCodec *
find_codec (const Decoder *self, const AVCodecParameters *stated)
{
  /* The usual decoders of these two round and clip. */
  const char *name = stated->codec_id == AV_CODEC_ID_MP1 ? "mp1float"
      : stated->codec_id == AV_CODEC_ID_MP2              ? "mp2float"
                                                         : self->mp4.pcm_decoder;
  const AVCodec *codec = avcodec_find_decoder_by_name (name);
  return codec ? codec : avcodec_find_decoder (stated->codec_id);
}

static gboolean
open_codec (Decoder *self)
{
  Pass *pass = &self->pass;
  close_codec (pass);
  pass->stream = pass->demuxer.stream;
  pass->foretold = 0;
  const AVCodecParameters *stated = pass->stream->codecpar;
  if (stated->codec_id == AV_CODEC_ID_OPUS &&
      (pass->opus = spec_opus_new (
           stated->extradata, stated->extradata_size, self->reader.stored_rate))) {
    pass->delay = self->mp4.first > 0 ? 0 : pass->opus->delay;
    return TRUE;
  }
  if (stated->codec_id == AV_CODEC_ID_VORBIS)
    pass->vorbis = av_vorbis_parse_init (stated->extradata, stated->extradata_size);

  const AVCodec *codec = find_codec (self, stated);
  AVCodecContext *context = pass->codec = codec ? avcodec_alloc_context3 (codec) : NULL;
  if (!context || avcodec_parameters_to_context (context, stated) < 0)
    return FALSE;
  context->codec_id = codec->id;
  context->thread_count = 1;
  context->err_recognition = AV_EF_CRCCHECK | AV_EF_EXPLODE;
  context->log_level_offset = AV_LOG_TRACE;
  /* libavcodec guesses some delays. We trim by MP4's stated one, and the guess for WMA cuts into
   * the audio of some encoders. */
  if (self->mp4.first > 0 || codec->id == AV_CODEC_ID_WMAV1 || codec->id == AV_CODEC_ID_WMAV2)
    context->flags2 |= AV_CODEC_FLAG2_SKIP_MANUAL;
  /* MP4's field for the rate has 16 bits, and the track's clock tells one that does not fit. */
  if (context->sample_rate == (guint16) self->mp4.ticks_per_second && self->mp4.ticks_per_second)
    context->sample_rate = MIN (self->mp4.ticks_per_second, G_MAXINT);
  pthread_mutex_lock (fork_lock);
  const int result = avcodec_open2 (context, codec, NULL);
  pthread_mutex_unlock (fork_lock);
  return result >= 0;
}

static gboolean
start_pass (Decoder *self)
{
  Pass *pass = &self->pass;
  close_codec (pass);
  spec_demuxer_clear (&pass->demuxer);
  *pass = (Pass){0};
  pass->ended = !spec_demuxer_open (&pass->demuxer, self->reader.bytes, self->mp4.is_one_stretch) ||
      !pass->demuxer.stream || !open_codec (self);
  pass->is_asf = !pass->ended && is_format (self, "asf");
  return !pass->ended;
}

/* For the codecs whose packets are all as long as each other while their format stays, returns the
 * bits of a packet that state the format. Returns 0 for others, and for a packet that is not one
 * frame. */
static guint64
get_header (const guint8 *data, gint size, enum AVCodecID codec)
{
  const guint64 bits = spec_load_uint (data, 8, TRUE);
  switch (codec) {
    case AV_CODEC_ID_AAC: /* which has a header only as ADTS */
      return bits >> 52 != 0xFFF                      ? 1
          : spec_get_frame_size (data, codec) == size ? bits & 0xFFF0FDC000000300
                                                      : 0;
    case AV_CODEC_ID_MP1:
    case AV_CODEC_ID_MP2:
    case AV_CODEC_ID_MP3:
      return (bits & 0xFFFE0C0000000000) | (data[3] >> 6 == 3);
    case AV_CODEC_ID_AC3:
    case AV_CODEC_ID_EAC3: /* ATSC A/52, section 5.3 and annex E */
      return spec_get_frame_size (data, codec) == 0 ? 0
          : data[5] >> 3 > 10                       ? bits & 0xFFFFF800FFF80000
                                                    : bits & 0xFFFF0000C0F8E000;
    default:
      return 0;
  }
}

/* RFC 9639, section 9.1. An unusual length follows the frame's number, which is coded as UTF-8. */
static gint64
count_flac (const guint8 *data)
{
  const guint code = data[2] >> 4;
  const guint8 *after_number = data + 4 + (data[4] == 0xFE ? 7 : g_utf8_skip[data[4]]);
  if (data[0] != 0xFF || code == 0)
    return -1;
  return code == 1 ? 192
      : code < 6   ? 144 << code
      : code < 8   ? (gint64) spec_load_uint (after_number, code - 5, TRUE) + 1
                   : 1 << code;
}

/* The samples in the current packet, or a negative number. FFmpeg pads a packet, so its head can
 * always be read. */
static gint64
count_packet (Pass *pass)
{
  const guint8 *data = pass->demuxer.packet->data;
  const gint size = pass->demuxer.packet->size;
  const AVCodecParameters *stated = pass->stream->codecpar;
  if (pass->opus)
    return pass->opus->count (pass->opus, data, size);
  switch (stated->codec_id) {
    case AV_CODEC_ID_VORBIS: /* the parser must see each packet once, since it keeps its length */
      return pass->vorbis ? av_vorbis_parse_frame (pass->vorbis, data, size) : -1;
    case AV_CODEC_ID_FLAC:
      return count_flac (data);
    case AV_CODEC_ID_WAVPACK:
      return memcmp (data, "wvpk", 4) == 0 ? (gint64) spec_load_uint (data + 20, 4, FALSE) : -1;
    case AV_CODEC_ID_ALAC: /* only a short packet states its length */
      return data[2] & 0x10 ? (gint64) (guint32) (spec_load_uint (data + 2, 5, TRUE) >> 1)
          : stated->extradata_size >= 16 ? (gint64) spec_load_uint (stated->extradata + 12, 4, TRUE)
                                         : -1;
    default:
      break;
  }
  if (av_get_exact_bits_per_sample (pass->codec->codec_id) >= 8)
    return av_get_audio_frame_duration (pass->codec, size);
  return pass->known_header && get_header (data, size, stated->codec_id) == pass->known_header
      ? pass->known_count
      : -1;
}

/* Of the packet's `count` samples, returns how many the container calls audio, and sets `first` to
 * where they start. libavcodec trims what it decodes in the same way. */
static gint64
trim_packet (Decoder *self, gint64 count, gint64 *first)
{
  Pass *pass = &self->pass;
  const AVPacket *packet = pass->demuxer.packet;
  const guint step = pass->opus ? pass->opus->granule_step : 1;
  guint8 *stated = av_packet_get_side_data (packet, AV_PKT_DATA_SKIP_SAMPLES, NULL);
  if (stated && self->mp4.is_one_stretch)
    memset (stated, 0, 2 * sizeof (guint32));
  if (stated)
    pass->delay = MAX (pass->delay, (gint64) spec_load_uint (stated, 4, FALSE) / step);
  gint64 padding = stated ? spec_load_uint (stated + 4, 4, FALSE) : 0;
  /* Opus counts at 48 kHz, but Matroska's padding comes at the track's stated rate. */
  if (padding > 0 && pass->opus && is_format (self, "matroska"))
    padding = av_rescale (padding, pass->opus->rate, MAX (pass->stream->codecpar->sample_rate, 1));
  else
    padding /= step;
  *first = MIN (pass->delay, count);
  pass->delay -= *first;
  return packet->flags & AV_PKT_FLAG_DISCARD ? 0 : MAX (count - *first - padding, 0);
}

/* The first audio sets the format. Returns where `count` more samples go, or NULL if they end the
 * reading. */
static guint8 *
make_room (Decoder *self, SpecFormat format, guint rate, guint channels, gint64 count)
{
  SpecReaderInfo *info = &self->reader.info;
  Pass *pass = &self->pass;
  if (!self->reader.stored_rate && rate <= G_MAXINT && channels > 0) {
    info->format = format;
    self->reader.stored_rate = rate;
    info->channels = channels;
  }
  const gsize sample_bytes = spec_reader_get_sample_bytes (&self->reader);
  if (!rate || format != info->format || rate != self->reader.stored_rate ||
      channels != info->channels || (pass->held + count) * sample_bytes > G_MAXINT) {
    spec_reader_report_change (
        &self->reader, pass->position + pass->held - self->first, rate, channels);
    pass->ended = TRUE;
    return NULL;
  }
  g_byte_array_set_size (self->samples, (pass->held + count) * sample_bytes);
  pass->held += count;
  return self->samples->data + (pass->held - count) * sample_bytes;
}

static inline void
interleave (guint8 *out, const AVFrame *frame, gsize width)
{
  const gsize channels = GET_CHANNELS (frame);
  const gsize count = frame->nb_samples;
  for (gsize channel = 0; channel < channels; channel++) {
    const guint8 *plane = frame->extended_data[channel];
    for (gsize i = 0; i < count; i++)
      memcpy (out + (i * channels + channel) * width, plane + i * width, width);
  }
}

/* A NULL packet takes what the decoder still has. */
static gboolean
decode_with_ffmpeg (Decoder *self, const AVPacket *packet)
{
  static const SpecFormat formats[] = {
      SPEC_FORMAT_U8, SPEC_FORMAT_S16, SPEC_FORMAT_S32, SPEC_FORMAT_F32, SPEC_FORMAT_F64};
  AVFrame *frame = self->frame;
  int result = avcodec_send_packet (self->pass.codec, packet);
  gboolean is_good = result >= 0;
  while (!self->pass.ended && (result = avcodec_receive_frame (self->pass.codec, frame)) >= 0) {
    const guint format = av_get_packed_sample_fmt (frame->format);
    const gsize width = av_get_bytes_per_sample (frame->format);
    const guint channels = GET_CHANNELS (frame);
    guint8 *out = format < G_N_ELEMENTS (formats) && frame->nb_samples > 0
        ? make_room (self, formats[format], frame->sample_rate, channels, frame->nb_samples)
        : NULL;
    is_good &= !frame->decode_error_flags;
    if (!out)
      continue;
    if (channels == 1 || !av_sample_fmt_is_planar (frame->format))
      memcpy (out, frame->data[0], width * channels * frame->nb_samples);
    else if (width == sizeof (float)) /* a constant width makes the copy quick */
      interleave (out, frame, sizeof (float));
    else if (width == sizeof (gint16))
      interleave (out, frame, sizeof (gint16));
    else
      interleave (out, frame, width);
  }
  return is_good && (result >= 0 || result == AVERROR (EAGAIN) || result == AVERROR_EOF);
}

/* Of the packet's `count` samples, `kept` are kept from `first` on. */
static gboolean
decode_opus (Decoder *self, gint64 count, gint64 first, gint64 kept)
{
  SpecCodec *opus = self->pass.opus;
  const AVPacket *packet = self->pass.demuxer.packet;
  float *out = count > 0
      ? (void *) make_room (self, SPEC_FORMAT_F32, opus->rate, opus->channels, count)
      : NULL;
  const gboolean is_good = out && opus->decode (opus, packet->data, packet->size, out, count);
  if (is_good && first > 0)
    memmove (out, out + first * opus->channels, kept * opus->channels * sizeof *out);
  self->pass.held = is_good ? kept : 0;
  return is_good || count == 0;
}

/* A damaged packet of a lossless codec becomes silence, as in FLAC, so the rest keeps its time.
 * One must have decoded before, or a file that cannot be decoded at all would pass for silence. */
static void
mute_packet (Decoder *self, gint64 count)
{
  const SpecReaderInfo *info = &self->reader.info;
  const Pass *pass = &self->pass;
  const AVPacket *packet = pass->demuxer.packet;
  const gboolean is_lossless =
      pass->codec && pass->codec->codec_descriptor->props & AV_CODEC_PROP_LOSSLESS;
  count = is_format (self, "tta") ? packet->duration : count;
  if (!is_lossless || pass->held > 0 || count <= 0 || count > pass->longest ||
      packet->flags & AV_PKT_FLAG_CORRUPT)
    return;
  guint8 *out = make_room (self, info->format, self->reader.stored_rate, info->channels, count);
  if (out)
    memset (out, info->format == SPEC_FORMAT_U8 ? 0x80 : 0,
        count * spec_reader_get_sample_bytes (&self->reader));
}

/* `is_plain` says that the packet is not trimmed, so that the next one's time follows from it. */
static void
look_for_hole (Decoder *self, gboolean is_plain)
{
  Pass *pass = &self->pass;
  SpecReader *reader = &self->reader;
  const gint64 time = pass->demuxer.packet->pts;
  const double rate = reader->stored_rate;
  if (time != AV_NOPTS_VALUE && pass->position > 0) {
    const double lead = time * av_q2d (pass->stream->time_base) - pass->position / rate;
    /* ASF loses whole packets, whose times waver by a part of one. Writers also disagree on which
     * part of a Vorbis packet has its time. */
    const double shortest = pass->is_asf
        ? 0.75 * pass->longest / rate
        : SPEC_SHORTEST_HOLE_SECONDS + (pass->vorbis ? 1024 / rate : 0);
    if (pass->has_lead && lead > pass->lead + shortest && !reader->shortfall) {
      /* The other formats have no holes of their own. */
      if (is_format (self, "avi,flv,matroska,mov,mpeg,mpegts,ogg"))
        spec_reader_report_hole (reader, pass->position - self->first);
      else
        spec_reader_report_damage (reader, pass->position - self->first);
    }
    pass->lead = lead;
    pass->has_lead = TRUE;
  }
  pass->has_lead &= is_plain;
}

static void
report_loss (Decoder *self)
{
  Pass *pass = &self->pass;
  /* A recording of a broadcast starts with packets that cannot be decoded. */
  if (pass->demuxer.has_lost && (pass->position > 0 || !is_format (self, "mpegts,mpeg")))
    spec_reader_report_damage (&self->reader, MAX (pass->position - self->first, 0));
  pass->demuxer.has_lost = FALSE;
}

static gint
get_head_bytes (const Pass *pass)
{
  const enum AVCodecID codec = pass->codec ? pass->codec->codec_id : AV_CODEC_ID_OPUS;
  return codec == AV_CODEC_ID_ALAC || codec == AV_CODEC_ID_WAVPACK ? HEAD_BYTES
      : av_get_exact_bits_per_sample (codec) >= 8                  ? 0
                                                                   : SPEC_WHOLE_PACKET;
}

/* Takes the next packet, on the way to the sample at `target`. While that is far, the packet is
 * only counted. Then come packets that are decoded to warm the decoder up, and then those that are
 * kept. */
static void
take_packet (Decoder *self, gint64 target)
{
  Pass *pass = &self->pass;
  SpecDemuxer *demuxer = &pass->demuxer;
  const gint64 goal = MIN (target, self->count_limit);
  const gboolean is_far = pass->foretold >= PACKETS_TO_TRUST &&
      goal - pass->position > WARM_UP_SECONDS * (gint64) self->reader.stored_rate +
              (WARM_UP_PACKETS + 1) * pass->longest;
  pass->held = 0;
  if (!spec_demuxer_next (demuxer, is_far ? get_head_bytes (pass) : SPEC_WHOLE_PACKET)) {
    if (pass->codec && !pass->is_cold && !decode_with_ffmpeg (self, NULL))
      spec_demuxer_lose_packet (demuxer);
    report_loss (self);
    pass->position += pass->held;
    pass->ended = TRUE;
    return;
  }
  if (demuxer->packet->size == 0)
    return;
  self->reader.jumps += is_far && !pass->is_cold;
  pass->is_cold |= is_far;
  if (!pass->is_cold && demuxer->stream != pass->stream && !open_codec (self)) {
    spec_reader_report_joined_file (&self->reader);
    pass->ended = TRUE;
    return;
  }

  gint64 first;
  const gint64 count = count_packet (pass);
  const gint64 kept = trim_packet (self, MAX (count, 0), &first);
  const gboolean is_before_goal = kept <= goal - pass->position;
  /* Only decoding tells what a read from the start makes of anything unusual. */
  if (pass->is_cold &&
      (count < 0 || demuxer->has_lost || demuxer->stream != pass->stream ||
          (is_far && (!is_before_goal || count > 16 * pass->longest)))) {
    self->count_limit = MAX (pass->position - WARM_UP_PACKETS * pass->longest, 0);
    start_pass (self);
    return;
  }
  pass->is_cold &= is_before_goal;
  const gboolean is_plain =
      pass->delay == 0 && kept == MAX (count, 0) && !(demuxer->packet->flags & AV_PKT_FLAG_DISCARD);
  report_loss (self);
  look_for_hole (self, is_plain);

  const gboolean is_good = is_far ||
      (pass->opus ? decode_opus (self, count, first, kept)
                  : decode_with_ffmpeg (self, demuxer->packet));
  if (pass->is_cold) {
    pass->position += kept;
    pass->held = 0;
    return;
  }
  if (!is_good) {
    spec_demuxer_lose_packet (demuxer);
    mute_packet (self, kept);
  }
  report_loss (self);
  pass->position += pass->held;
  pass->longest = MAX (pass->longest, pass->held);
  pass->foretold = count >= 0 && pass->held == kept ? pass->foretold + (kept > 0) : 0;
  if (is_plain && is_good && pass->held > 0) {
    pass->known_header =
        get_header (demuxer->packet->data, demuxer->packet->size, pass->stream->codecpar->codec_id);
    pass->known_count = pass->held;
  }
}

/* Returns FALSE if the audio ends before the sample at `target`. Otherwise that is now held. */
static gboolean
reach (Decoder *self, gint64 target)
{
  while (!self->pass.ended && self->pass.position <= target)
    take_packet (self, target);
  return self->pass.position > target;
}

static void
check_end (Decoder *self, gint64 found)
{
  SpecReader *reader = &self->reader;
  Pass *pass = &self->pass;
  const SpecContainerState state = spec_demuxer_finish (&pass->demuxer);
  const double reached = pass->position + MAX (pass->lead, 0) * reader->stored_rate;
  /* The length of an MP4 file in fragments is only that of the fragments that are left. */
  const gboolean states_length = self->stated_end > 0 || !is_format (self, "mov");
  if (state == SPEC_CONTAINER_CUT)
    spec_reader_report_cut (reader, found, states_length ? reader->length : -1);
  else if (state == SPEC_CONTAINER_JOINED)
    spec_reader_report_joined_file (reader);
  else if (reader->shortfall)
    return;
  else if (state == SPEC_CONTAINER_DAMAGED)
    spec_reader_fall_short (reader, "is damaged, so some of its audio may be missing.");
  else if (found < reader->length && reached + reader->stored_rate / 4.0 < self->stated_end)
    spec_reader_fall_short (reader,
        "was decoded to %.3f s only, though it says that it lasts %.3f s.",
        spec_reader_to_seconds (reader, found), spec_reader_to_seconds (reader, reader->length));
}

static gint64
read_samples (SpecReader *reader, void *samples, gint64 most, GError **error)
{
  Decoder *self = (Decoder *) reader;
  const Pass *pass = &self->pass;
  const gsize sample_bytes = spec_reader_get_sample_bytes (reader);
  const gint64 start = self->first + reader->position;
  if (reader->info.is_pipe)
    most = MIN (most, reader->stored_rate / SPEC_PIPE_READS_PER_SECOND + 1);
  const gint64 end = start + MIN (most, self->end - start);
  gint64 at = start;
  is_reading = TRUE;
  while (at < end && reach (self, at)) {
    const gint64 count = MIN (end, pass->position) - at;
    memcpy ((guint8 *) samples + (at - start) * sample_bytes,
        self->samples->data + (at - pass->position + pass->held) * sample_bytes,
        count * sample_bytes);
    at += count;
  }
  is_reading = FALSE;
  if (at == start)
    check_end (self, reader->position);
  return at - start;
}

static gint64
seek (SpecReader *reader, gint64 position, GError **error)
{
  Decoder *self = (Decoder *) reader;
  const Pass *pass = &self->pass;
  const gint64 target = self->first + MIN (position, self->end - self->first);
  is_reading = TRUE;
  if (reader->lost_place || target < pass->position - pass->held)
    start_pass (self);
  reach (self, target);
  is_reading = FALSE;
  if (pass->stream)
    return MAX (MIN (target, pass->position) - self->first, 0);
  spec_reader_refuse (
      reader->name, error, SPEC_READER_ERROR_BAD_FILE, "changed while it was read.");
  return -1;
}

static gint64
get_stated_length (const Decoder *self)
{
  const SpecDemuxer *demuxer = &self->pass.demuxer;
  const AVRational sample = {1, self->reader.stored_rate};
  const gint64 length = demuxer->stream->duration > 0
      ? av_rescale_q (demuxer->stream->duration, demuxer->stream->time_base, sample)
      : av_rescale_q (MAX (demuxer->format->duration, 0), AV_TIME_BASE_Q, sample);
  return length > 0 && length < G_MAXINT64 / 4 ? length : -1;
}

static SpecReader *open_reader (SpecBytes *bytes, GError **error);

/* For a file that states no length. A small one is counted, and FFmpeg estimates a large one. */
static gint64
measure (SpecReader *reader)
{
  g_autoptr (SpecReader) scout = open_reader (reader->bytes, NULL);
  if (!scout)
    return -1;
  if (spec_bytes_get_size (reader->bytes) <= LARGEST_MEASURED_BYTES)
    return seek (scout, G_MAXINT64, NULL);
  const Pass *pass = &((Decoder *) scout)->pass;
  pass->demuxer.format->codec_whitelist = av_strdup (pass->codec ? pass->codec->codec->name : "");
  is_reading = TRUE;
  avformat_find_stream_info (pass->demuxer.format, NULL);
  is_reading = FALSE;
  return get_stated_length ((Decoder *) scout);
}

static void
finalize (SpecReader *reader)
{
  Decoder *self = (Decoder *) reader;
  is_reading = TRUE;
  close_codec (&self->pass);
  spec_demuxer_clear (&self->pass.demuxer);
  is_reading = FALSE;
  av_frame_free (&self->frame);
  g_byte_array_unref (self->samples);
}

static gint64
from_ticks (const Decoder *self, gint64 ticks)
{
  const double samples = (double) ticks * self->reader.stored_rate / self->mp4.ticks_per_second;
  return MIN (samples + 0.5, 0x1p60);
}

static void
find_ends (Decoder *self)
{
  SpecReader *reader = &self->reader;
  const SpecMp4Track *mp4 = &self->mp4;
  if (mp4->is_one_stretch) {
    self->first = from_ticks (self, mp4->first);
    self->stated_end = from_ticks (self, mp4->duration);
    self->end = mp4->count ? self->first + from_ticks (self, mp4->count) : self->end;
  }
  if (self->stated_end > 0) {
    reader->length =
        MAX (MIN (self->end - self->first, self->stated_end - (mp4->count ? 0 : self->first)), 0);
    return;
  }
  /* CAF's duration counts a short last packet as whole. */
  reader->length = is_format (self, "caf") ? -1 : get_stated_length (self);
  /* Other formats' durations are guesses, or hold for the video too. */
  if (is_format (self, "ape,mp3,mxf,tak") ||
      (self->pass.is_asf && self->pass.demuxer.format->nb_streams == 1))
    self->stated_end = reader->length;
}

static void
read_comment (SpecReader *reader, const AVDictionary *tags)
{
  const AVDictionaryEntry *tag = av_dict_get (tags, "comment", NULL, 0);
  if (tag)
    spec_metadata_find_comment (&reader->metadata, tag->value, strlen (tag->value));
}

static gpointer
explain_no_audio (Decoder *self, gboolean has_started, GError **error)
{
  const char *name = self->reader.name;
  SpecDemuxer *demuxer = &self->pass.demuxer;
  if (demuxer->stream && !has_started && !find_codec (self, demuxer->stream->codecpar))
    return spec_reader_refuse (name, error, SPEC_READER_ERROR_UNKNOWN_FORMAT,
        "holds audio of the codec %s, for which this FFmpeg has no decoder.",
        avcodec_get_name (demuxer->stream->codecpar->codec_id));
  if (spec_demuxer_finish (demuxer) == SPEC_CONTAINER_CUT)
    return spec_reader_refuse (
        name, error, SPEC_READER_ERROR_BAD_FILE, "is cut short, and no audio can be had from it.");
  if (!demuxer->format)
    return NULL;
  return spec_reader_refuse (name, error, SPEC_READER_ERROR_BAD_FILE, "%s",
      demuxer->stream ? "holds no audio that can be decoded." : "has no audio track.");
}

static SpecReader *
open_reader (SpecBytes *bytes, GError **error)
{
  static const SpecReaderClass klass = {
      .read = read_samples, .seek = seek, .measure = measure, .finalize = finalize};
  if (spec_container_needs_seeking (bytes))
    spec_bytes_make_seekable (bytes);

  g_autoptr (SpecReader) reader = spec_reader_new (&klass, sizeof (Decoder), bytes);
  Decoder *self = (Decoder *) reader;
  reader->info.encoding = "FFmpeg";
  self->mp4 = spec_mp4_find_track (bytes);
  self->end = self->count_limit = G_MAXINT64 / 2;
  self->frame = av_frame_alloc ();
  self->samples = g_byte_array_new ();
  is_reading = TRUE;
  const gboolean has_started = self->frame && start_pass (self);
  const gboolean has_audio = has_started && reach (self, 0);
  is_reading = FALSE;
  if (!has_audio)
    return explain_no_audio (self, has_started, error);
  find_ends (self);
  read_comment (reader, self->pass.demuxer.format->metadata);
  read_comment (reader, self->pass.stream->metadata);
  reader->measured = reader->length >= 0;
  return g_steal_pointer (&reader);
}

SpecFfmpegOpenFunc
spec_ffmpeg_module_start (pthread_mutex_t *lock, gboolean may_set_log_callback)
{
  fork_lock = lock;
  if (may_set_log_callback)
    av_log_set_callback (log_for_others);
  return open_reader;
}
