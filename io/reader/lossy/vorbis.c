#define OV_EXCLUDE_STATIC_CALLBACKS
#include <vorbis/codec.h>

#include "io/reader/lossy/codec.h"

typedef struct {
  SpecCodec codec;
  vorbis_info info;
  vorbis_comment comment;
  vorbis_dsp_state state;
  vorbis_block block;
  gboolean started; /* state and block are set up */
  long counted_block_size;
  gint64 packets;
} Vorbis;

static gboolean
add_header (SpecCodec *codec, ogg_packet *packet)
{
  Vorbis *self = (Vorbis *) codec;
  return vorbis_synthesis_headerin (&self->info, &self->comment, packet) == 0;
}

/* A packet completes the samples from the middle of the last block to the middle of its own. */
static gint
count_samples (SpecCodec *codec, const guint8 *data, gsize size)
{
  Vorbis *self = (Vorbis *) codec;
  if (size == 0)
    return 0;
  const long block_size = vorbis_packet_blocksize (
      &self->info, &(ogg_packet){.packet = (guint8 *) data, .bytes = size});
  if (block_size <= 0)
    return -1;
  const long last = self->counted_block_size;
  self->counted_block_size = block_size;
  return last ? (last + block_size) / 4 : 0;
}

static gboolean
decode (SpecCodec *codec, const guint8 *data, gsize size, float *out, gint count)
{
  Vorbis *self = (Vorbis *) codec;
  if (size == 0)
    return TRUE;
  /* Building the codebooks is slow, and is not needed to measure a file. */
  if (!self->started) {
    if (vorbis_synthesis_init (&self->state, &self->info) != 0)
      return FALSE;
    vorbis_block_init (&self->state, &self->block);
    self->started = TRUE;
  }
  ogg_packet packet = {
      .packet = (guint8 *) data, .bytes = size, .granulepos = -1, .packetno = self->packets++};
  if (vorbis_synthesis (&self->block, &packet) != 0 ||
      vorbis_synthesis_blockin (&self->state, &self->block) != 0)
    return FALSE;

  float **planes = NULL;
  const gint ready = vorbis_synthesis_pcmout (&self->state, &planes);
  const guint channels = codec->channels;
  for (guint channel = 0; ready == count && count > 0 && channel < channels; channel++) {
    const float *plane = planes[spec_vorbis_channel (channels, channel)];
    for (gint i = 0; i < count; i++)
      out[i * channels + channel] = plane[i];
  }
  vorbis_synthesis_read (&self->state, ready);
  return ready == count;
}

static void
reset (SpecCodec *codec)
{
  Vorbis *self = (Vorbis *) codec;
  if (self->started)
    vorbis_synthesis_restart (&self->state);
}

static void
free_codec (SpecCodec *codec)
{
  Vorbis *self = (Vorbis *) codec;
  if (self->started) {
    vorbis_block_clear (&self->block);
    vorbis_dsp_clear (&self->state);
  }
  vorbis_comment_clear (&self->comment);
  vorbis_info_clear (&self->info);
  g_free (self);
}

SpecCodec *
spec_vorbis_new (ogg_packet *header)
{
  if (!vorbis_synthesis_idheader (header))
    return NULL;
  Vorbis *self = g_new0 (Vorbis, 1);
  vorbis_info_init (&self->info);
  vorbis_comment_init (&self->comment);
  if (!add_header (&self->codec, header) || self->info.rate > G_MAXINT) {
    free_codec (&self->codec);
    return NULL;
  }
  self->codec = (SpecCodec){.name = "Vorbis",
      .rate = self->info.rate,
      .channels = self->info.channels,
      .granule_step = 1,
      .add_header = add_header,
      .headers_left = 2,
      .count = count_samples,
      .decode = decode,
      .reset = reset,
      .free = free_codec};
  return &self->codec;
}
