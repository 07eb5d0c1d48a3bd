#include "tests/support/signals.h"

#include <math.h>

static const struct {
  guint bytes;
  gint integer_bits; /* 0 for floats */
  const char *names[2];
} formats[] = {
    [SPEC_FORMAT_U8] = {1, 8, {"U8", "U8"}},
    [SPEC_FORMAT_S8] = {1, 8, {"S8", "S8"}},
    [SPEC_FORMAT_S16] = {2, 16, {"S16LE", "S16BE"}},
    [SPEC_FORMAT_S24] = {3, 24, {"S24LE", "S24BE"}},
    [SPEC_FORMAT_S24_32] = {4, 24, {"S24_32LE", "S24_32BE"}},
    [SPEC_FORMAT_S32] = {4, 32, {"S32LE", "S32BE"}},
    [SPEC_FORMAT_F32] = {4, 0, {"F32LE", "F32BE"}},
    [SPEC_FORMAT_F64] = {8, 0, {"F64LE", "F64BE"}},
    [SPEC_FORMAT_F16] = {2, 0, {"F16LE", "F16BE"}},
    [SPEC_FORMAT_U16] = {2, 16, {"U16LE", "U16BE"}},
};

/* SplitMix64's output function. */
static guint64
scramble (guint64 bits)
{
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

static gdouble
noise_at (const SpecSignal *signal, gint64 position, guint channel)
{
  const guint64 stream = scramble (((guint64) signal->seed << 32) + channel + 1);
  const guint64 bits = scramble (stream + (guint64) position * 0x9e3779b97f4a7c15);
  return signal->amplitude * ((gdouble) (gint64) (bits >> 11) * 0x1p-52 - 1);
}

SpecSignal
spec_signal_noise (gint64 length, gdouble amplitude, guint seed)
{
  return (SpecSignal){.at = noise_at, .length = length, .amplitude = amplitude, .seed = seed};
}

static gdouble
tone_at (const SpecSignal *signal, gint64 position, guint channel)
{
  const gdouble turns = signal->cycles * (channel + 1) * (gdouble) position;
  return signal->amplitude * cos (2 * G_PI * (turns - floor (turns)));
}

SpecSignal
spec_signal_tone (gint64 length, gdouble amplitude, gdouble cycles)
{
  return (SpecSignal){.at = tone_at, .length = length, .amplitude = amplitude, .cycles = cycles};
}

static gdouble
stored_at (const SpecSignal *signal, gint64 position, guint channel)
{
  g_assert (position >= 0 && position < signal->length && channel < signal->channels);
  return ((const gdouble *) signal->data)[position * signal->channels + channel];
}

SpecSignal
spec_signal_from_samples (const gdouble *samples, gint64 length, guint channels)
{
  return (SpecSignal){.at = stored_at, .length = length, .channels = channels, .data = samples};
}

static gdouble
full_scale (SpecFormat format)
{
  return (gdouble) (G_GINT64_CONSTANT (1) << (formats[format].integer_bits - 1));
}

gdouble
spec_signal_quantise (gdouble value, SpecFormat format)
{
  if (format == SPEC_FORMAT_F16)
    return spec_half_to_float (spec_half_from_float ((float) value));
  if (!formats[format].integer_bits)
    return format == SPEC_FORMAT_F32 ? (float) value : value;
  const gdouble scale = full_scale (format);
  const gdouble steps = rint (value * scale);
  return CLAMP (steps, -scale, scale - 1) / scale;
}

static guint64
stored_bits (gdouble value, SpecFormat format)
{
  const union {
    float number;
    guint32 bits;
  } single = {(float) value};
  const union {
    gdouble number;
    guint64 bits;
  } wide = {value};
  if (format == SPEC_FORMAT_F16)
    return spec_half_from_float (single.number);
  if (!formats[format].integer_bits)
    return format == SPEC_FORMAT_F32 ? single.bits : wide.bits;

  const guint64 bits = (gint64) (spec_signal_quantise (value, format) * full_scale (format));
  if (format == SPEC_FORMAT_S24_32)
    return (bits & 0xffffff) | scramble (bits) << 24;
  if (format == SPEC_FORMAT_U16)
    return bits + 32768;
  return format == SPEC_FORMAT_U8 ? bits + 128 : bits;
}

guint8 *
spec_signal_encode (
    const SpecSignal *signal, const SpecInput *input, gint64 first, gint64 count, gsize *size)
{
  const guint width = formats[input->format].bytes;
  const gsize total = (gsize) count * input->channels * width;
  guint8 *bytes = g_malloc (total);
  for (gint64 i = 0; i < count; i++) {
    for (guint channel = 0; channel < input->channels; channel++) {
      const guint64 bits = stored_bits (signal->at (signal, first + i, channel), input->format);
      const gint64 index = input->planar ? channel * count + i : i * input->channels + channel;
      for (guint byte = 0; byte < width; byte++)
        bytes[index * width + (input->big_endian ? width - 1 - byte : byte)] = bits >> 8 * byte;
    }
  }
  if (size)
    *size = total;
  return bytes;
}

const char *
spec_input_format_name (const SpecInput *input)
{
  return formats[input->format].names[input->big_endian != FALSE];
}
