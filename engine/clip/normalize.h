/* The arithmetic of a clip's normalisation. Kernels include this too, so it uses no GLib. */
#pragma once

#include <math.h>

#include "engine/plan/samples.h"

/* x becomes (x - mean - mean_rest) * scale. A mean of two floats keeps a band accurate that hardly
 * varies, with no float64. */
typedef struct {
  float mean;
  float mean_rest;
  float scale;
  float unused; /* so that one load fetches all */
} SpecBandScale;

/* In this order, as far as each applies:
 *
 * - the frames after the real ones are filled with `padding`;
 * - x is raised to the clip's largest finite value - range;
 * - x is scaled by `common`, or in a real frame by its band's own scale, measured or given. */
typedef struct {
  bool standardizes_bands;
  bool measures_bands;
  bool masks_padding; /* it ends up as 0, and does not count for the largest value */
  float padding;
  float range; /* 0 sets no floor */
  SpecBandScale common;
} SpecNormalization;

SPEC_INLINE SpecBandScale
spec_band_scale (double mean, double deviation)
{
  const SpecBandScale band = {
      (float) mean, (float) (mean - (float) mean), (float) (1 / deviation), 0};
  return band;
}

/* `squares` sums the band's squared distances from its mean. One frame alone has no deviation, and
 * so becomes 0. */
SPEC_INLINE SpecBandScale
spec_measured_band_scale (double mean, double squares, uint32_t frames)
{
  const double epsilon = 1e-5;
  return spec_band_scale (mean, sqrt (squares / (frames > 1 ? frames - 1 : 1)) + epsilon);
}

/* NaN and infinity are left out of the maximum, so that one bad frame spoils no other. */
SPEC_INLINE float
spec_clip_raise_maximum (float maximum, float x)
{
  return x > maximum && x < INFINITY ? x : maximum;
}

/* The floor of a clip with a `range`, given the maximum of its real frames. */
SPEC_INLINE float
spec_clip_floor (SpecNormalization how, float maximum, bool is_padded)
{
  const bool counts_padding = is_padded && !how.masks_padding;
  return (counts_padding ? spec_clip_raise_maximum (maximum, how.padding) : maximum) - how.range;
}

/* NaN stays NaN. */
SPEC_INLINE float
spec_clip_normalize (SpecBandScale band, float least, float x)
{
  return ((x < least ? least : x) - band.mean - band.mean_rest) * band.scale;
}

/* What the frames after the real ones hold in the end. */
SPEC_INLINE float
spec_clip_normalize_padding (SpecNormalization how, float least)
{
  return how.masks_padding ? 0 : spec_clip_normalize (how.common, least, how.padding);
}
