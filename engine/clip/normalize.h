/* The arithmetic of a clip's normalisation. Kernels include this too, so it uses no GLib. */
#pragma once

#include <math.h>

#include "engine/plan/samples.h"

/* In this order, as far as each applies:
 *
 * - each band's real frames get a mean of 0 and a deviation of 1;
 * - the frames after the real ones are filled with `padding`;
 * - x becomes (max (x, the clip's largest finite value - range) + shift) / divisor. */
typedef struct {
  bool standardizes_bands;
  float padding;
  bool scales;
  float range; /* 0 sets no floor */
  float shift;
  float divisor;
} SpecNormalization;

/* NaN and infinity are left out of the maximum, so that one bad frame spoils no other. */
SPEC_INLINE float
spec_clip_raise_maximum (float maximum, float x)
{
  return x > maximum && x < INFINITY ? x : maximum;
}

/* NaN stays NaN. */
SPEC_INLINE float
spec_clip_scale (SpecNormalization how, float maximum, float x)
{
  const float least = how.range > 0 ? maximum - how.range : -INFINITY;
  return ((x < least ? least : x) + how.shift) / how.divisor;
}

/* What a band is multiplied by, given the sum of its squared distances from its mean. One frame
 * alone has no deviation, and so becomes 0. */
SPEC_INLINE double
spec_clip_band_scale (double squares, uint32_t frames)
{
  const double epsilon = 1e-5;
  return 1 / (sqrt (squares / (frames > 1 ? frames - 1 : 1)) + epsilon);
}
