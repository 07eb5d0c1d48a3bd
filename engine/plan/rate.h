/* A sample rate is a double, in Hz. Times are exact all the same, because they are worked out from
 * the fraction that the double stands for: at 0.1 Hz, every sample lasts exactly 10 s. Kernels use
 * the part of this file that is inline, so it needs no GLib. */
#pragma once

#include <math.h>
#include <stdbool.h>

#include "engine/plan/half.h"

/* Within these, the terms of a rate's fraction are below 2^55. */
#define SPEC_MIN_RATE 1e-15
#define SPEC_MAX_RATE 1e15

/* In nanoseconds, which is 73 years. A sum of a few times up to this one still fits 64 bits. */
#define SPEC_LONGEST_TIME ((int64_t) 1 << 61)

/* How messages print a rate. */
#define SPEC_RATE_FORMAT "%.15g"

typedef struct {
  int64_t numerator;
  int64_t denominator;
} SpecFraction;

/* The simplest fraction that equals the rate but for its last bit. The rate must be in range. */
SpecFraction spec_rate_to_fraction (double rate);

/* `a` / `b` in its lowest terms, or if one of those is above INT32_MAX, the nearest such fraction.
 * The quotient must lie between 1 / INT32_MAX and INT32_MAX. */
SpecFraction spec_rate_divide (double a, double b);

static inline bool
spec_rate_is_in_range (double rate)
{
  return rate >= SPEC_MIN_RATE && rate <= SPEC_MAX_RATE;
}

/* Whether GStreamer's caps can hold the rate. */
static inline bool
spec_rate_is_int (double rate)
{
  return rate >= 0 && rate <= INT32_MAX && rate == (int32_t) rate;
}

/* The nearest rate that they can hold. */
static inline uint32_t
spec_rate_to_int (double rate)
{
  return rate < 1 ? 1 : rate > INT32_MAX ? INT32_MAX : (uint32_t) round (rate);
}

/* a / b, rounded down, or INT64_MAX or its negative if that does not fit. `b` is positive. */
SPEC_INLINE int64_t
spec_divide_wide (__int128 a, __int128 b)
{
  /* This is the usual case, and much faster. */
  if (a >= 0 && a <= INT64_MAX && b <= INT64_MAX)
    return (int64_t) a / (int64_t) b;
  const __int128 quotient = (a < 0 ? a - b + 1 : a) / b;
  return quotient > INT64_MAX ? INT64_MAX : quotient < -INT64_MAX ? -INT64_MAX : (int64_t) quotient;
}

/* Times are nanoseconds. These two round to the nearest, and stop at the ends of an int64_t. */

SPEC_INLINE int64_t
spec_fraction_to_samples (SpecFraction rate, int64_t time)
{
  const __int128 half = (__int128) rate.denominator * 500000000;
  return spec_divide_wide ((__int128) time * rate.numerator + half, 2 * half);
}

SPEC_INLINE int64_t
spec_fraction_to_time (SpecFraction rate, int64_t samples)
{
  const __int128 most = (__int128) 1 << 96, product = (__int128) samples * rate.denominator;
  const __int128 bounded = product > most ? most : product < -most ? -most : product;
  return spec_divide_wide (bounded * 1000000000 + rate.numerator / 2, rate.numerator);
}

/* `samples` may have a fraction. */
static inline double
spec_fraction_to_seconds (SpecFraction rate, double samples)
{
  return samples * (double) rate.denominator / (double) rate.numerator;
}

static inline int64_t
spec_samples_to_time (int64_t samples, double rate)
{
  return spec_fraction_to_time (spec_rate_to_fraction (rate), samples);
}

/* The nearest number of samples. It stops where a sum of a few such numbers still fits. */
static inline int64_t
spec_samples_in (int64_t time, double rate)
{
  const int64_t samples = spec_fraction_to_samples (spec_rate_to_fraction (rate), time);
  return samples < INT64_MAX / 4 ? samples : INT64_MAX / 4;
}
