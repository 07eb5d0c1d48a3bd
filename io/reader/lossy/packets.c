#include "io/reader/lossy/packets.h"

/* A codec gives the right samples again after it has decoded this many. */
#define WARM_UP_SAMPLES 48000
#define MOST_PACKET_SAMPLES 8192

static gboolean
next_packet (SpecPackets *self, SpecPacket *packet)
{
  if (!self->klass->next (self, packet))
    return FALSE;
  self->counted += packet->kept;
  return TRUE;
}

/* A packet that cannot be decoded becomes silence, so that the rest keeps its time. */
static gboolean
decode_next (SpecPackets *self)
{
  SpecPacket packet;
  if (!next_packet (self, &packet))
    return FALSE;
  const guint values = packet.samples * self->reader.info.channels;
  if (values >= self->decoded->len)
    g_array_set_size (self->decoded, values + 1);
  float *out = (float *) (gpointer) self->decoded->data;
  if (!self->codec->decode (self->codec, packet.data, packet.size, out, packet.samples)) {
    memset (out, 0, values * sizeof *out);
    if (!self->warming_up)
      spec_reader_report_damage (&self->reader, self->counted);
  }
  self->warming_up = FALSE;
  self->next = packet.first;
  self->left = packet.kept;
  return TRUE;
}

static gint64
read_samples (SpecReader *reader, void *samples, gint64 most, GError **error)
{
  SpecPackets *self = (SpecPackets *) reader;
  const gsize sample_bytes = spec_reader_get_sample_bytes (reader);
  if (reader->info.is_pipe)
    most = MIN (most, reader->stored_rate / SPEC_PIPE_READS_PER_SECOND + 1);
  gint64 done = 0;
  while (done < most && (self->left > 0 || decode_next (self))) {
    const gint count = MIN (self->left, most - done);
    memcpy ((guint8 *) samples + done * sample_bytes,
        self->decoded->data + self->next * sample_bytes, count * sample_bytes);
    self->next += count;
    self->left -= count;
    done += count;
  }
  return done;
}

static void
rewind_packets (SpecPackets *self)
{
  self->counted = self->left = 0;
  self->warming_up = FALSE;
  self->klass->rewind (self);
  self->codec->reset (self->codec);
}

/* Passes packets by until `position` is near. */
static void
skip_towards (SpecPackets *self, gint64 position)
{
  const gint64 near = position - WARM_UP_SAMPLES - MOST_PACKET_SAMPLES;
  if (self->klass->go_to_bookmark && self->klass->go_to_bookmark (self, near)) {
    self->left = 0;
    self->warming_up = TRUE;
  }
  SpecPacket packet;
  while (self->counted < near && next_packet (self, &packet)) {
    self->left = 0;
    self->warming_up = TRUE;
  }
  if (self->warming_up)
    self->codec->reset (self->codec);
}

static gint64
seek (SpecReader *reader, gint64 position, GError **error)
{
  SpecPackets *self = (SpecPackets *) reader;
  if (reader->lost_place || position < self->counted - self->left ||
      (self->warming_up && position < self->counted + WARM_UP_SAMPLES))
    rewind_packets (self);
  skip_towards (self, position);
  return self->counted - self->left;
}

static gint64
measure (SpecReader *reader)
{
  static const SpecReaderClass no_methods = {0};
  SpecPackets *self = (SpecPackets *) reader;
  g_autoptr (SpecReader) stand_in = spec_reader_new (&no_methods, sizeof *stand_in, reader->bytes);
  const gint64 position = reader->position;
  self->faults = stand_in;
  skip_towards (self, G_MAXINT64);
  const gint64 length = self->counted;
  self->faults = reader;

  const gboolean starts_run = reader->starts_run;
  rewind_packets (self);
  reader->position = 0;
  const gboolean returned = spec_reader_seek (reader, position, NULL);
  reader->starts_run = starts_run;
  return returned ? length : -1;
}

static void
finalize (SpecReader *reader)
{
  SpecPackets *self = (SpecPackets *) reader;
  if (self->klass->finalize)
    self->klass->finalize (self);
  if (self->codec)
    self->codec->free (self->codec);
  g_array_unref (self->decoded);
}

gpointer
spec_packets_new (const SpecPacketsClass *klass, gsize size, SpecBytes *bytes)
{
  static const SpecReaderClass reader_class = {
      .read = read_samples, .seek = seek, .measure = measure, .finalize = finalize};
  SpecPackets *self = spec_reader_new (&reader_class, size, bytes);
  self->reader.info.format = SPEC_FORMAT_F32;
  self->klass = klass;
  self->faults = &self->reader;
  self->decoded = g_array_new (FALSE, FALSE, sizeof (float));
  return self;
}

gboolean
spec_packets_set_codec (SpecPackets *self, SpecCodec *codec)
{
  SpecReaderInfo *info = &self->reader.info;
  if (!self->codec) {
    self->reader.stored_rate = codec->rate;
    info->channels = codec->channels;
    info->encoding = codec->name;
  } else if (codec->rate == self->reader.stored_rate && codec->channels == info->channels) {
    self->codec->free (self->codec);
  } else {
    spec_reader_report_change (self->faults, self->counted, codec->rate, codec->channels);
    codec->free (codec);
    return FALSE;
  }
  self->codec = codec;
  return TRUE;
}
