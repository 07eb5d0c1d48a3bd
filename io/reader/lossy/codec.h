/* The decoders of MP3, Vorbis and Opus packets, to interleaved floats. These are the libraries that
 * libsndfile itself uses. They are called directly because libsndfile stops after the first of
 * several joined streams, seeks to the wrong sample in Ogg, and lets libmpg123 print. */
#pragma once

#include <glib.h>
#include <ogg/ogg.h>

typedef struct SpecCodec SpecCodec;

struct SpecCodec {
  const char *name;
  guint rate;
  guint channels;
  guint delay;        /* samples at the start of a stream that are not audio */
  guint granule_step; /* what a sample counts for in an Ogg page's position */

  /* Takes a header that follows the first. NULL for MP3. */
  gboolean (*add_header) (SpecCodec *self, ogg_packet *packet);
  guint headers_left;
  /* How many samples the stream's next packet holds, or -1 if it is bad. NULL for MP3. */
  gint (*count) (SpecCodec *self, const guint8 *data, gsize size);
  /* Writes exactly `count` samples, or returns FALSE. Channels come in the order of WAV files. */
  gboolean (*decode) (SpecCodec *self, const guint8 *data, gsize size, float *out, gint count);
  /* Forgets the packets decoded so far. */
  void (*reset) (SpecCodec *self);
  void (*free) (SpecCodec *self);
};

/* These return NULL if the first header is not theirs, or is bad. With a `rate` of 0, Opus is
 * decoded at the rate of the original audio if it can be, and else at 48 kHz. */
SpecCodec *spec_vorbis_new (ogg_packet *header);
SpecCodec *spec_opus_new (const guint8 *header, gsize size, guint rate);

/* The place in Vorbis's order, which Opus shares, of a channel in WAV's order. */
static inline guint
spec_vorbis_channel (guint channels, guint channel)
{
  static const char *const orders[] = {
      "0", "01", "021", "0123", "02134", "021534", "0216534", "02175634"};
  return channels <= G_N_ELEMENTS (orders) ? (guint) orders[channels - 1][channel] - '0' : channel;
}
