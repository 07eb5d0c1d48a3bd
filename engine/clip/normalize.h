/* The arithmetic of a clip's normalisation. Kernels include this too, so it uses no GLib. */
#pragma once

#include <math.h>

#include "engine/plan/samples.h"

/* In this order, as far as each applies:
 *
 * - each band's real frames lose a mean and are divided by a deviation, measured or given;
 * - the frames after the real ones are filled with `padding`;
 * - x becomes (max (x, the clip's largest finite value - range) + shift) / divisor. */
typedef struct {
  bool standardizes_bands;
  bool measures_bands;
  bool masks_padding; /* it ends up as 0, and does not count for the largest value */
  float padding;
  bool scales;
  float range; /* 0 sets no floor */
  float shift;
  float divisor;
} SpecNormalization;

typedef struct {
  double mean;
  double scale;
} SpecBandScale;

SPEC_INLINE float
spec_clip_standardize (SpecBandScale band, float x)
{
  return (float) ((x - band.mean) * band.scale);
}

/* NaN and infinity are left out of the maximum, so that one bad frame spoils no other. */
SPEC_INLINE float
spec_clip_raise_maximum (float maximum, float x)
{
  return x > maximum && x < INFINITY ? x : maximum;
}

/* The maximum of a whole clip, given that of its real frames. */
SPEC_INLINE float
spec_clip_add_padding (SpecNormalization how, float maximum, uint32_t real_frames, uint32_t frames)
{
  return real_frames < frames && !how.masks_padding ? spec_clip_raise_maximum (maximum, how.padding)
                                                    : maximum;
}

/* NaN stays NaN. */
SPEC_INLINE float
spec_clip_scale (SpecNormalization how, float maximum, float x)
{
  const float least = how.range > 0 ? maximum - how.range : -INFINITY;
  return ((x < least ? least : x) + how.shift) / how.divisor;
}

/* What the frames after the real ones hold in the end. */
SPEC_INLINE float
spec_clip_scale_padding (SpecNormalization how, float maximum)
{
  if (how.masks_padding)
    return 0;
  return how.scales ? spec_clip_scale (how, maximum, how.padding) : how.padding;
}

/* What a band is multiplied by, given the sum of its squared distances from its mean. One frame
 * alone has no deviation, and so becomes 0. */
SPEC_INLINE double
spec_clip_band_scale (double squares, uint32_t frames)
{
  const double epsilon = 1e-5;
  return 1 / (sqrt (squares / (frames > 1 ? frames - 1 : 1)) + epsilon);
}
