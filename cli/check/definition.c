#include "cli/check/definition.h"

#include <math.h>

#define WHISPER_SIZE 400
#define WHISPER_FLOOR 1e-10

/* Slaney's mel scale is linear up to this frequency, and logarithmic above. */
#define KNEE_HZ 1000.0
#define KNEE_MEL 15.0
#define MELS_AN_E_FOLD (27 / log (6.4))

void
spec_define_power (const gdouble *samples, gint size, gdouble *power)
{
  g_autofree gdouble *cosine = g_new (gdouble, size);
  g_autofree gdouble *sine = g_new (gdouble, size);
  for (gint n = 0; n < size; n++)
    sincos (2 * G_PI * n / size, &sine[n], &cosine[n]);

  for (gint bin = 0; bin <= size / 2; bin++) {
    gdouble real = 0;
    gdouble imaginary = 0;
    for (gint n = 0; n < size; n++) {
      const gdouble windowed = samples[n] * (1 - cosine[n]) / 2;
      real += windowed * cosine[n * bin % size];
      imaginary += windowed * sine[n * bin % size];
    }
    power[bin] = real * real + imaginary * imaginary;
  }
}

/* The corners of the triangles lie evenly in mel, from 0 Hz to half the rate. */
static gdouble
corner_frequency (gint corner)
{
  const gdouble top = KNEE_MEL + MELS_AN_E_FOLD * log (SPEC_WHISPER_RATE / 2.0 / KNEE_HZ);
  const gdouble mel = top * corner / (SPEC_WHISPER_BANDS + 1);
  return KNEE_HZ * (mel < KNEE_MEL ? mel / KNEE_MEL : exp ((mel - KNEE_MEL) / MELS_AN_E_FOLD));
}

void
spec_define_whisper (const gdouble *signal, gint count, gint frame, gdouble *features)
{
  /* A frame is centred on its hop, and the signal is mirrored at its ends. */
  gdouble samples[WHISPER_SIZE];
  for (gint n = 0; n < WHISPER_SIZE; n++) {
    const gint position = ABS (frame * SPEC_WHISPER_HOP - WHISPER_SIZE / 2 + n);
    samples[n] = signal[MIN (position, 2 * (count - 1) - position)];
  }
  gdouble power[WHISPER_SIZE / 2 + 1];
  spec_define_power (samples, WHISPER_SIZE, power);

  for (gint band = 0; band < SPEC_WHISPER_BANDS; band++) {
    const gdouble low = corner_frequency (band);
    const gdouble peak = corner_frequency (band + 1);
    const gdouble high = corner_frequency (band + 2);
    gdouble sum = 0;
    for (gint bin = 0; bin <= WHISPER_SIZE / 2; bin++) {
      const gdouble hz = (gdouble) bin * SPEC_WHISPER_RATE / WHISPER_SIZE;
      sum += power[bin] * MAX (MIN ((hz - low) / (peak - low), (high - hz) / (high - peak)), 0);
    }
    features[band] = log10 (MAX (sum * 2 / (high - low), WHISPER_FLOOR));
  }
}
