#include <opus_multistream.h>

#include "io/reader/bytes.h"
#include "io/reader/lossy/codec.h"

#define FULL_RATE 48000
#define HEADER_BYTES 19 /* without a table of channels (RFC 7845, section 5.1) */
#define TABLE_OFFSET 21
#define VORBIS_FAMILY 1
#define PROJECTION_FAMILY 3

typedef struct {
  SpecCodec codec;
  OpusMSDecoder *decoder;
} Opus;

static gboolean
add_header (SpecCodec *codec, ogg_packet *packet)
{
  return packet->bytes >= 8 && memcmp (packet->packet, "OpusTags", 8) == 0;
}

static gint
count_samples (SpecCodec *codec, const guint8 *data, gsize size)
{
  const gint count = size > 0 ? opus_packet_get_nb_samples (data, size, codec->rate) : 0;
  return MAX (count, -1);
}

static gboolean
decode (SpecCodec *codec, const guint8 *data, gsize size, float *out, gint count)
{
  return count == 0 ||
      opus_multistream_decode_float (((Opus *) codec)->decoder, data, size, out, count, 0) == count;
}

static void
reset (SpecCodec *codec)
{
  opus_multistream_decoder_ctl (((Opus *) codec)->decoder, OPUS_RESET_STATE);
}

static void
free_codec (SpecCodec *codec)
{
  opus_multistream_decoder_destroy (((Opus *) codec)->decoder);
  g_free (codec);
}

static gboolean
can_decode_at (guint64 rate)
{
  return rate == 8000 || rate == 12000 || rate == 16000 || rate == 24000 || rate == FULL_RATE;
}

SpecCodec *
spec_opus_new (const guint8 *header, gsize size, guint rate)
{
  if (size < HEADER_BYTES || memcmp (header, "OpusHead", 8) != 0)
    return NULL;
  const guint channels = header[9];
  const guint family = header[18];
  if (channels == 0 || family == PROJECTION_FAMILY ||
      (family == 0 ? channels > 2 : size < TABLE_OFFSET + channels))
    return NULL;
  if (rate == 0)
    rate = spec_load_uint (header + 12, 4, FALSE);
  if (!can_decode_at (rate))
    rate = FULL_RATE;

  guint8 mapping[G_MAXUINT8] = {0, 1};
  for (guint i = 0; family != 0 && i < channels; i++)
    mapping[i] =
        header[TABLE_OFFSET + (family == VORBIS_FAMILY ? spec_vorbis_channel (channels, i) : i)];
  OpusMSDecoder *decoder = opus_multistream_decoder_create (
      rate, channels, family ? header[19] : 1, family ? header[20] : channels - 1, mapping, NULL);
  if (!decoder)
    return NULL;
  const opus_int32 gain = (gint16) spec_load_uint (header + 16, 2, FALSE);
  opus_multistream_decoder_ctl (decoder, OPUS_SET_GAIN (gain));

  Opus *self = g_new0 (Opus, 1);
  self->decoder = decoder;
  self->codec = (SpecCodec){.name = "Opus",
      .rate = rate,
      .channels = channels,
      .delay = spec_load_uint (header + 10, 2, FALSE) / (FULL_RATE / rate),
      .granule_step = FULL_RATE / rate,
      .add_header = add_header,
      .headers_left = 1,
      .count = count_samples,
      .decode = decode,
      .reset = reset,
      .free = free_codec};
  return &self->codec;
}
