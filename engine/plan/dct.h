/* The orthonormal DCT-II, which turns log bands into cepstral coefficients. */
#pragma once

#include <glib.h>
#include <math.h>

static inline float
spec_dct_weight (guint coefficient, guint band, guint bands)
{
  const gdouble norm = sqrt ((coefficient == 0 ? 1.0 : 2.0) / bands);
  return (float) (norm * cos (G_PI * coefficient * (band + 0.5) / bands));
}
