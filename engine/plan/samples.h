/* How a stored sample becomes a number, and which sample stands at a padded position.
 * Kernels include this too, so it uses no GLib. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define SPEC_INLINE static __host__ __device__ __forceinline__
#else
#define SPEC_INLINE static inline
#endif

typedef enum {
  SPEC_FORMAT_U8,
  SPEC_FORMAT_S8,
  SPEC_FORMAT_S16,
  SPEC_FORMAT_S24,
  SPEC_FORMAT_S24_32, /* the low 24 bits count; the top byte may hold anything */
  SPEC_FORMAT_S32,
  SPEC_FORMAT_F32,
  SPEC_FORMAT_F64,
} SpecFormat;

typedef enum {
  SPEC_PADDING_NONE,
  SPEC_PADDING_ZERO,
  SPEC_PADDING_REFLECT,
  SPEC_PADDING_KALDI,
  SPEC_PADDING_VOCODER,
} SpecPadding;

SPEC_INLINE unsigned
spec_format_bytes (SpecFormat format)
{
  switch (format) {
    case SPEC_FORMAT_U8:
    case SPEC_FORMAT_S8:
      return 1;
    case SPEC_FORMAT_S16:
      return 2;
    case SPEC_FORMAT_S24:
      return 3;
    case SPEC_FORMAT_F64:
      return 8;
    default:
      return 4;
  }
}

/* The stored value, exactly, with U8 centred on 0. Integers are not scaled: the plan's window
 * does that. */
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
    case SPEC_FORMAT_S24:
    case SPEC_FORMAT_S24_32:
      return (int32_t) (word << 8) >> 8;
    case SPEC_FORMAT_S32:
      return (int32_t) word;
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
 * Two of those samples decide it. If they are far closer to each other than to 0, it is the first.
 * Otherwise it is 0, as for a signal with no such offset, a lone click or a NaN. */
SPEC_INLINE double
spec_choose_baseline (double first, double second)
{
  return fabs (first - second) < fabs (first) / 8 ? first : 0;
}

/* Where in the window sample 0 or 1 of those lies. Both have a high weight, and their distance is
 * no round share of the window, so that a test signal is unlikely to repeat at it. */
SPEC_INLINE uint32_t
spec_baseline_place (uint32_t window_size, unsigned which)
{
  return which ? window_size * 5 / 13 : window_size / 2;
}

/* The index of the sample that padding puts at `position` of a run of `length` > 0 samples, or
 * -1 for a zero. Positions lie less than 2^29 outside the run. */
SPEC_INLINE int64_t
spec_padded_index (SpecPadding padding, int64_t position, int64_t length)
{
  if (position >= 0 && position < length)
    return position;
  if (padding == SPEC_PADDING_NONE || padding == SPEC_PADDING_ZERO)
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
