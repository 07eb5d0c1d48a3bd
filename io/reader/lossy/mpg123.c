#include <mpg123.h>
#include <string.h>

#include "io/reader/lossy/codec.h"

typedef struct {
  SpecCodec codec;
  mpg123_handle *decoder;
} Mpeg;

static gboolean
decode (SpecCodec *codec, const guint8 *data, gsize size, float *out, gint count)
{
  mpg123_handle *decoder = ((Mpeg *) codec)->decoder;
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
  mpg123_open_feed (((Mpeg *) codec)->decoder);
}

static void
free_codec (SpecCodec *codec)
{
  mpg123_delete (((Mpeg *) codec)->decoder);
  g_free (codec);
}

SpecCodec *
spec_mpeg_codec_new (guint rate, guint channels)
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

  Mpeg *self = g_new0 (Mpeg, 1);
  self->decoder = decoder;
  self->codec = (SpecCodec){.name = "MPEG audio",
      .rate = rate,
      .channels = channels,
      .decode = decode,
      .reset = reset,
      .free = free_codec};
  return &self->codec;
}
