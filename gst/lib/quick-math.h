/* Functions of the C library in a form that loops can vectorise, for both plugins. That needs
 * -ftree-vectorize and -fno-trapping-math. Not installed. */
#pragma once

#include <float.h>
#include <glib.h>
#include <math.h>

/* Compiles a function for AVX2 too, and picks the version when the program loads. That happens
 * before ThreadSanitizer is ready. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) &&                            \
    !defined(__SANITIZE_THREAD__)
#define SPEC_WIDE_VECTORS __attribute__ ((target_clones ("avx2", "default")))
#else
#define SPEC_WIDE_VECTORS
#endif

/* Within 2e-5 of log2f (). Denormals count as zero. */
static inline float
spec_quick_log2 (float value)
{
  union {
    float number;
    gint32 bits;
  } mantissa = {value};
  const float exponent = (mantissa.bits >> 23) - 127;
  mantissa.bits = (mantissa.bits & 0x007fffff) | 0x3f800000;
  const float t = (mantissa.number - 1) / (mantissa.number + 1);
  const float tt = t * t;
  const float atanh_t = t * (1 + tt * (1 / 3.0f + tt * (1 / 5.0f + tt * (1 / 7.0f))));
  float result = exponent + (float) (2 / G_LN2) * atanh_t;
  result = value < FLT_MIN ? -INFINITY : result;
  result = value >= 0 ? result : NAN;
  return value > FLT_MAX ? INFINITY : result;
}

/* Within 2e-5 of atan2f (), except that a zero counts as positive whatever its sign. The polynomial
 * is Abramowitz and Stegun's 4.4.47. */
static inline float
spec_quick_atan2 (float y, float x)
{
  const float across = fabsf (x);
  const float up = fabsf (y);
  const gboolean steep = up > across;
  const float larger = steep ? up : across;
  const float t = (steep ? across : up) / (larger < FLT_MIN ? FLT_MIN : larger);
  const float tt = t * t;
  float angle = t *
      (0.9998660f + tt * (-0.3302995f + tt * (0.1801410f + tt * (-0.0851330f + tt * 0.0208351f))));
  angle = steep ? (float) G_PI_2 - angle : angle;
  angle = x < 0 ? (float) G_PI - angle : angle;
  return y < 0 ? -angle : angle;
}
