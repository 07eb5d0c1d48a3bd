#include "gst/elements/source/jump/counter.h"

#include "gst/elements/source/opus-track.h"

typedef gint64 (*CountFunc) (SpecCounter *self, const guint8 *head, const SpecWalkPacket *packet);

struct SpecCounter {
  CountFunc count; /* NULL if a packet's size tells its length, or all have the same */
  gboolean counts_bytes;
  guint rate;
  SpecFrameParser parse;
  SpecCodec *codec;
  guint usual_length;

  gboolean has_format;
  guint32 format;
  /* The duration that the container stated for the last packet that was read, if it was right. */
  gint64 proven_duration;
  gint64 proven_length;
};

static gboolean
keeps_format (SpecCounter *self, guint32 format)
{
  if (!self->has_format)
    self->format = format;
  self->has_format = TRUE;
  return format == self->format;
}

static gint64
count_frame (SpecCounter *self, const guint8 *head, const SpecWalkPacket *packet)
{
  SpecFrame frame;
  const gboolean is_good = self->parse (head, &frame) && frame.samples > 0 &&
      (frame.goes_on || frame.size == packet->size) && keeps_format (self, frame.format);
  return is_good ? (gint64) frame.samples : -1;
}

static gint64
count_by_codec (SpecCounter *self, const guint8 *head, const SpecWalkPacket *packet)
{
  return self->codec->count (self->codec, head, MIN (packet->size, SPEC_PACKET_HEAD_BYTES));
}

/* Only Opus is shortened by a block's padding, since matroskademux ignores it for other codecs. */
static gint64
count_opus (SpecCounter *self, const guint8 *head, const SpecWalkPacket *packet)
{
  const gint64 length = count_by_codec (self, head, packet);
  if (length < 0 || packet->stated_padding == 0)
    return length;
  const guint64 padding = gst_util_uint64_scale_round (packet->stated_padding, 48000, GST_SECOND) /
      self->codec->granule_step;
  return length - MIN ((guint64) length, padding);
}

/* RFC 9639, section 9.1. An unusual length follows the frame's number, which is coded as UTF-8. */
static gint64
count_flac (SpecCounter *self, const guint8 *head, const SpecWalkPacket *packet)
{
  const guint code = head[2] >> 4;
  const guint rate_and_depth = (head[2] & 0xF) << 4 | (head[3] & 0xE);
  if (head[0] != 0xFF || head[1] >> 1 != 0x7C || code == 0 || !keeps_format (self, rate_and_depth))
    return -1;
  if (code != 6 && code != 7)
    return code == 1 ? 192 : code < 6 ? 144 << code : 1 << code;
  const guint number_bytes = head[4] < 0x80 ? 1 : 8 - g_bit_storage (head[4] ^ 0xFF);
  return spec_load_uint (head + 4 + number_bytes, code - 5, TRUE) + 1;
}

/* Bit 19 says that a length of 32 bits starts at bit 23. */
static gint64
count_alac (SpecCounter *self, const guint8 *head, const SpecWalkPacket *packet)
{
  return head[2] & 0x10 ? (guint32) (spec_load_uint (head + 2, 5, TRUE) >> 1) : self->usual_length;
}

/* The usual length is the first field of the codec's settings, which may be wrapped in a box. */
static guint
get_usual_alac_length (const GstStructure *format)
{
  g_autoptr (GstBuffer) settings = NULL;
  guint8 bytes[16] = {0};
  if (gst_structure_get (format, "codec_data", GST_TYPE_BUFFER, &settings, NULL))
    gst_buffer_extract (settings, 0, bytes, sizeof bytes);
  return spec_load_uint (bytes + (memcmp (bytes + 4, "alac", 4) == 0 ? 12 : 0), 4, TRUE);
}

static SpecCodec *
open_vorbis (const GstStructure *format)
{
  const GValue *headers = gst_structure_get_value (format, "streamheader");
  if (!headers || !GST_VALUE_HOLDS_ARRAY (headers) || gst_value_array_get_size (headers) != 3)
    return NULL;
  SpecCodec *codec = NULL;
  for (guint i = 0; i == 0 || (codec && i < 3); i++) {
    g_autofree gpointer data = NULL;
    gsize size = 0;
    gst_buffer_extract_dup (
        gst_value_get_buffer (gst_value_array_get_value (headers, i)), 0, -1, &data, &size);
    ogg_packet header = {.packet = data, .bytes = size, .b_o_s = i == 0};
    if (i == 0) {
      codec = spec_vorbis_new (&header);
    } else if (!codec->add_header (codec, &header)) {
      codec->free (codec);
      return NULL;
    }
  }
  return codec;
}

static gboolean
choose_mpeg (SpecCounter *self, const GstStructure *format)
{
  gint version = 0;
  gst_structure_get_int (format, "mpegversion", &version);
  const char *framing = gst_structure_get_string (format, "stream-format");
  if (version == 1)
    self->parse = spec_frame_parse_mpeg;
  else if (g_strcmp0 (framing, "adts") == 0)
    self->parse = spec_frame_parse_adts;
  /* Bare AAC packets all have the same length. */
  return self->parse || g_strcmp0 (framing, "raw") == 0;
}

static gboolean
choose (SpecCounter *self, GstCaps *caps)
{
  const GstStructure *format = gst_caps_get_structure (caps, 0);
  const char *type = gst_structure_get_name (format);
  if (g_str_equal (type, "audio/mpeg"))
    return choose_mpeg (self, format);
  if (g_str_equal (type, "audio/x-opus")) {
    self->count = count_opus;
    return (self->codec = spec_opus_track_new (caps, self->rate)) != NULL;
  }
  if (g_str_equal (type, "audio/x-vorbis")) {
    self->count = count_by_codec;
    return (self->codec = open_vorbis (format)) != NULL;
  }
  if (g_str_equal (type, "audio/x-alac")) {
    self->count = count_alac;
    self->usual_length = get_usual_alac_length (format);
  } else if (g_str_equal (type, "audio/x-flac")) {
    self->count = count_flac;
  } else if (g_str_equal (type, "audio/x-ac3") || g_str_equal (type, "audio/x-eac3")) {
    self->parse = spec_frame_parse_ac3;
  } else if (g_str_equal (type, "audio/x-wavpack")) {
    self->parse = spec_frame_parse_wavpack;
  } else {
    return self->counts_bytes = g_str_equal (type, "audio/x-raw");
  }
  return TRUE;
}

SpecCounter *
spec_counter_new (GstCaps *caps, guint rate)
{
  SpecCounter *self = g_new0 (SpecCounter, 1);
  self->rate = rate;
  if (!choose (self, caps))
    g_clear_pointer (&self, spec_counter_free);
  else if (self->parse)
    self->count = count_frame;
  return self;
}

void
spec_counter_free (SpecCounter *self)
{
  if (self->codec)
    self->codec->free (self->codec);
  g_free (self);
}

SpecFrameParser
spec_counter_get_parser (const SpecCounter *self)
{
  return self->parse;
}

/* Once a packet's own length has matched the duration in an MP4 file's tables, later packets with
 * that duration are not read. That saves reading the whole file, with its video. */
gint64
spec_counter_count (SpecCounter *self, SpecWalk *walk)
{
  const SpecWalkPacket *packet = &walk->packet;
  if (!self->count)
    return self->counts_bytes ? packet->size : 1;
  if (self->proven_duration > 0 && packet->stated_duration == self->proven_duration)
    return self->proven_length;

  const guint8 *head = spec_walk_get_head (walk);
  const gint64 length = head ? self->count (self, head, packet) : -1;
  if (packet->stated_duration > 0 && length > 0 && self->count != count_by_codec &&
      packet->stated_duration == length * GST_SECOND / self->rate) {
    self->proven_duration = packet->stated_duration;
    self->proven_length = length;
  }
  return length;
}
