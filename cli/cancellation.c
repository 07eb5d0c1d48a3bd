#include "cli/cancellation.h"

/* A prime, so that the samples that are looked at do not fall on a test tone's zeros. */
#define STRIDE 251

/* The sum of unrelated channels has the energy of all of them. This is 20 dB less. */
#define CANCELLED 0.01

void
spec_cancellation_add (
    SpecCancellation *self, const guint8 *samples, gsize count, guint channels, SpecFormat format)
{
  const gsize bytes = spec_format_bytes (format);
  for (gsize i = 0; channels > 1 && i < count; i += STRIDE) {
    gdouble sum = 0;
    for (guint channel = 0; channel < channels; channel++) {
      const gdouble value = spec_sample_decode (
          samples + (i * channels + channel) * bytes, format, G_BYTE_ORDER == G_BIG_ENDIAN);
      self->channels_energy += value * value;
      sum += value;
    }
    self->sum_energy += sum * sum;
  }
}

const char *
spec_cancellation_get_warning (const SpecCancellation *self)
{
  return self->sum_energy < CANCELLED * self->channels_energy
      ? "The channels cancel each other, so their mix is nearly silent. With "
        "channel-mode=separate, each is analysed by itself."
      : NULL;
}
