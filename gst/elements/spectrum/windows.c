#include "gst/elements/spectrum/windows.h"

#include <math.h>
#include <string.h>

#include "gst/lib/quick-math.h"

/* The Hamming window whose side lobes are all equally high. */
#define HAMMING_MEAN 0.53836

struct SpecWindows {
  GstAudioInfo audio;
  guint channels;
  guint size;
  guint oldest;   /* the place in each ring that the next sample takes */
  float *weights; /* [size] */
  float *rings;   /* [channels][size] */
};

SpecWindows *
spec_windows_new (const GstAudioInfo *audio, gboolean mixes, guint size)
{
  SpecWindows *self = g_new (SpecWindows, 1);
  *self = (SpecWindows){.audio = *audio, .channels = mixes ? 1 : audio->channels, .size = size};
  self->weights = g_new (float, size);
  self->rings = g_new0 (float, (gsize) self->channels *size);

  /* The largest positive integer counts as 1. */
  const gdouble full_scale =
      GST_AUDIO_INFO_IS_FLOAT (audio) ? 1 : exp2 (GST_AUDIO_INFO_DEPTH (audio) - 1) - 1;
  const gdouble divisor = full_scale * size * (mixes ? audio->channels : 1);
  for (guint i = 0; i < size; i++)
    self->weights[i] = (HAMMING_MEAN - (1 - HAMMING_MEAN) * cos (2 * G_PI * i / size)) / divisor;
  return self;
}

void
spec_windows_free (SpecWindows *self)
{
  g_free (self->weights);
  g_free (self->rings);
  g_free (self);
}

#define INLINE static inline __attribute__ ((always_inline))

/* Defines a function that reads item `index` of an unaligned array. */
#define DEFINE_READ(name, Type)                                                                    \
  INLINE float name (const guint8 *samples, gsize index)                                           \
  {                                                                                                \
    Type value;                                                                                    \
    memcpy (&value, samples + index * sizeof value, sizeof value);                                 \
    return value;                                                                                  \
  }

DEFINE_READ (read_s16, gint16)
DEFINE_READ (read_s32, gint32)
DEFINE_READ (read_f32, float)
DEFINE_READ (read_f64, double)

INLINE float
read_s24 (const guint8 *samples, gsize index)
{
  const guint8 *bytes = samples + 3 * index;
  const guint32 bits =
      G_BYTE_ORDER == G_LITTLE_ENDIAN ? GST_READ_UINT24_LE (bytes) : GST_READ_UINT24_BE (bytes);
  return (gint32) (bits ^ 0x800000) - 0x800000;
}

/* The sum of both channels of 16-bit stereo. Splitting a word is quicker than two reads. */
INLINE float
read_s16_pair (const guint8 *samples, gsize index)
{
  gint32 pair;
  memcpy (&pair, samples + index * sizeof pair, sizeof pair);
  return ((pair & 0xffff) ^ 0x8000) - 0x8000 + (pair >> 16);
}

typedef float (*ReadFunc) (const guint8 *samples, gsize index);

/* A stretch of one channel to decode, or of the sum of all channels. */
typedef struct {
  const guint8 *samples;
  gsize count;
  const float *weights; /* to multiply by, or NULL */
} Stretch;

/* Adds up `summed` neighbouring channels of audio that has `channels`. */
INLINE void
sum_channels (ReadFunc read, Stretch stretch, gsize channels, gsize summed, float *restrict sums)
{
  for (gsize i = 0; i < stretch.count; i++) {
    float sum = read (stretch.samples, i * channels);
    for (gsize c = 1; c < summed; c++)
      sum += read (stretch.samples, i * channels + c);
    sums[i] = stretch.weights ? sum * stretch.weights[i] : sum;
  }
}

/* The loops vectorise where the numbers of channels are constants. */
INLINE void
decode_with (ReadFunc read, const SpecWindows *self, Stretch stretch, float *to)
{
  const gsize channels = self->audio.channels;
  const gsize summed = self->channels == 1 ? channels : 1;
  if (channels == 1)
    sum_channels (read, stretch, 1, 1, to);
  else if (summed == 2)
    sum_channels (read, stretch, 2, 2, to);
  else if (channels == 2)
    sum_channels (read, stretch, 2, 1, to);
  else
    sum_channels (read, stretch, channels, summed, to);
}

SPEC_WIDE_VECTORS static void
decode (const SpecWindows *self, Stretch stretch, float *to)
{
  switch (GST_AUDIO_INFO_FORMAT (&self->audio)) {
    case GST_AUDIO_FORMAT_S16:
      if (self->audio.channels == 2 && self->channels == 1)
        sum_channels (read_s16_pair, stretch, 1, 1, to);
      else
        decode_with (read_s16, self, stretch, to);
      break;
    case GST_AUDIO_FORMAT_S24:
      decode_with (read_s24, self, stretch, to);
      break;
    case GST_AUDIO_FORMAT_S32:
      decode_with (read_s32, self, stretch, to);
      break;
    case GST_AUDIO_FORMAT_F32:
      decode_with (read_f32, self, stretch, to);
      break;
    default:
      decode_with (read_f64, self, stretch, to);
  }
}

/* Channel c goes to `to + c * size`. */
static void
decode_channels (const SpecWindows *self, Stretch stretch, float *to)
{
  for (gsize c = 0; c < self->channels; c++, stretch.samples += GST_AUDIO_INFO_BPS (&self->audio))
    decode (self, stretch, to + c * self->size);
}

void
spec_windows_convert (const SpecWindows *self, const guint8 *samples, float *windowed)
{
  decode_channels (self, (Stretch){samples, self->size, self->weights}, windowed);
}

void
spec_windows_add (SpecWindows *self, const guint8 *samples, gsize count)
{
  while (count > 0) {
    const gsize taken = MIN (count, self->size - self->oldest);
    decode_channels (self, (Stretch){samples, taken, NULL}, self->rings + self->oldest);
    self->oldest = (self->oldest + taken) % self->size;
    samples += taken * self->audio.bpf;
    count -= taken;
  }
}

SPEC_WIDE_VECTORS static void
multiply (float *restrict to, const float *samples, const float *weights, gsize count)
{
  for (gsize i = 0; i < count; i++)
    to[i] = samples[i] * weights[i];
}

void
spec_windows_get (const SpecWindows *self, float *windowed)
{
  const gsize older = self->size - self->oldest;
  for (gsize c = 0; c < self->channels; c++, windowed += self->size) {
    const float *ring = self->rings + c * self->size;
    multiply (windowed, ring + self->oldest, self->weights, older);
    multiply (windowed + older, ring, self->weights + older, self->oldest);
  }
}
