/* How a stored sample becomes a number, and which sample stands at a padded position.
 * Kernels include this too, so it uses no GLib. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "engine/plan/half.h"

typedef enum {
  SPEC_FORMAT_U8,
  SPEC_FORMAT_S8,
  SPEC_FORMAT_S16,
  SPEC_FORMAT_S24,
  SPEC_FORMAT_S24_32, /* the low 24 bits count; the top byte may hold anything */
  SPEC_FORMAT_S32,
  SPEC_FORMAT_F32,
  SPEC_FORMAT_F64,
  SPEC_FORMAT_F16, /* only arrays have it; GStreamer and the readers do not */
  SPEC_FORMAT_U16,
} SpecFormat;

typedef enum {
  SPEC_PADDING_NONE,
  SPEC_PADDING_ZERO,
  SPEC_PADDING_REFLECT,
  SPEC_PADDING_KALDI,
  SPEC_PADDING_VOCODER,
  SPEC_PADDING_CAUSAL,
} SpecPadding;

SPEC_INLINE unsigned
spec_format_bytes (SpecFormat format)
{
  switch (format) {
    case SPEC_FORMAT_U8:
    case SPEC_FORMAT_S8:
      return 1;
    case SPEC_FORMAT_S16:
    case SPEC_FORMAT_U16:
    case SPEC_FORMAT_F16:
      return 2;
    case SPEC_FORMAT_S24:
      return 3;
    case SPEC_FORMAT_F64:
      return 8;
    default:
      return 4;
  }
}

SPEC_INLINE bool
spec_format_is_float (SpecFormat format)
{
  return format >= SPEC_FORMAT_F32 && format <= SPEC_FORMAT_F16;
}

/* Silence is then the value that has only its top bit set. */
SPEC_INLINE bool
spec_format_is_unsigned (SpecFormat format)
{
  return format == SPEC_FORMAT_U8 || format == SPEC_FORMAT_U16;
}

/* The stored value, exactly, with U8 and U16 centred on 0. Integers are not scaled: the plan's
 * window does that. */
SPEC_INLINE double
spec_sample_decode (const uint8_t *bytes, SpecFormat format, bool big_endian)
{
  const unsigned size = spec_format_bytes (format);
  uint64_t bits = 0;
  for (unsigned i = 0; i < size; i++)
    bits = bits << 8 | bytes[big_endian ? i : size - 1 - i];

  const uint32_t word = (uint32_t) bits;
  float single;
  double wide;
  switch (format) {
    case SPEC_FORMAT_U8:
      return (int32_t) word - 128;
    case SPEC_FORMAT_S8:
      return (int8_t) word;
    case SPEC_FORMAT_S16:
      return (int16_t) word;
    case SPEC_FORMAT_U16:
      return (int32_t) word - 32768;
    case SPEC_FORMAT_S24:
    case SPEC_FORMAT_S24_32:
      return (int32_t) (word << 8) >> 8;
    case SPEC_FORMAT_S32:
      return (int32_t) word;
    case SPEC_FORMAT_F16:
      return spec_half_to_float ((SpecHalf) word);
    case SPEC_FORMAT_F32:
      memcpy (&single, &word, sizeof single);
      return single;
    default:
      memcpy (&wide, &bits, sizeof wide);
      return wide;
  }
}

/* F64 and S32 have more digits than a float, so a large offset would round their signal away. Where
 * a later step removes any offset, a back end first subtracts a baseline from all the samples under
 * the window, in float64. The baseline need not be their mean, only close to it.
 *
 * A few of those samples, the probes, decide it. If all agree with the first, it is the first.
 * Otherwise it is 0, as for a signal with no such offset, for clicks or for a NaN.
 *
 * With remove-trend there are no probes. The baseline is the window's least-squares line. */
#define SPEC_BASELINE_PROBES 8

SPEC_INLINE bool
spec_probe_agrees (double first, double probe)
{
  return fabs (first - probe) < fabs (first) / 8;
}

/* The part of a window that its probes are spread over. */
typedef struct {
  uint32_t first, count;
} SpecProbedPart;

/* For a window at run position `start`. Zeros of padding are probed like samples, since they make a
 * step as large as the offset. A stream pre-emphasis of 1 leaves no such step, so there only the
 * run's own samples are probed. */
SPEC_INLINE SpecProbedPart
spec_probed_part (
    int64_t start, uint32_t window_size, int64_t run_samples, float stream_preemphasis)
{
  SpecProbedPart part = {0, window_size};
  const int64_t first = start < 0 ? -start : 0;
  const int64_t end = run_samples - start < window_size ? run_samples - start : window_size;
  if (stream_preemphasis == 1 && first < end) {
    part.first = (uint32_t) first;
    part.count = (uint32_t) (end - first);
  }
  return part;
}

/* Where in the window a probe lies: in the middle half of the part, where weights are high. Squares
 * times the golden ratio space the probes unevenly, so that a train of clicks misses some. */
SPEC_INLINE uint32_t
spec_probe_place (SpecProbedPart part, uint32_t probe)
{
  const uint32_t share = 0x40000000u + (probe * probe * 0x9e3779b9u + 0x80000000u) / 2;
  return part.first + (uint32_t) ((uint64_t) part.count * share >> 32);
}

/* Whether the run's own samples stand beyond its ends. Otherwise zeros do. */
SPEC_INLINE bool
spec_padding_mirrors (SpecPadding padding)
{
  return padding == SPEC_PADDING_REFLECT || padding == SPEC_PADDING_KALDI ||
      padding == SPEC_PADDING_VOCODER;
}

/* Whether a run's last frames may reach past its end. */
SPEC_INLINE bool
spec_padding_extends_end (SpecPadding padding)
{
  return padding != SPEC_PADDING_NONE && padding != SPEC_PADDING_CAUSAL;
}

/* The index of the sample that padding puts at `position` of a run of `length` > 0 samples, or
 * -1 for a zero. Positions lie less than 2^29 outside the run. */
SPEC_INLINE int64_t
spec_padded_index (SpecPadding padding, int64_t position, int64_t length)
{
  if (position >= 0 && position < length)
    return position;
  if (!spec_padding_mirrors (padding))
    return -1;

  const int repeats_edge = padding == SPEC_PADDING_KALDI;
  if (position < 0)
    position = -position - repeats_edge;
  if (position < length)
    return position;

  const int64_t period = 2 * (length - 1 + repeats_edge);
  if (period == 0)
    return 0;
  /* Only a run shorter than its padding wraps, so 32 bits do, which a GPU divides inline. */
  if (position >= period)
    position = (uint32_t) position % (uint32_t) period;
  return position < length ? position : period - repeats_edge - position;
}
