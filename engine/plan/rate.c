#include "engine/plan/rate.h"

#include <float.h>
#include <math.h>

/* Follows the continued fraction of a / b until it is off by at most `error` times its value, or
 * until a term would pass `most`. Remainders of floats are exact. */
static SpecFraction
approximate (long double a, long double b, long double error, int64_t most)
{
  const long double value = a / b;
  SpecFraction before = {0, 1}, best = {1, 0};
  while (b != 0) {
    const long double rest = fmodl (a, b), times = roundl ((a - rest) / b);
    const long double numerator = times * best.numerator + before.numerator;
    const long double denominator = times * best.denominator + before.denominator;
    if (fmaxl (numerator, denominator) > most)
      break;
    before = best;
    best = (SpecFraction){(int64_t) numerator, (int64_t) denominator};
    if (fabsl (numerator / denominator - value) < error * value)
      break;
    a = b;
    b = rest;
  }
  return best;
}

SpecFraction
spec_rate_to_fraction (double rate)
{
  const int64_t whole = (int64_t) rate;
  return rate == (double) whole ? (SpecFraction){whole, 1}
                                : approximate (rate, 1, DBL_EPSILON, INT64_MAX);
}

SpecFraction
spec_rate_divide (double a, double b)
{
  const SpecFraction x = spec_rate_to_fraction (a), y = spec_rate_to_fraction (b);
  return approximate ((long double) x.numerator * y.denominator,
      (long double) y.numerator * x.denominator, 0, INT32_MAX);
}
