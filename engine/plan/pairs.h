/* Pairs of channels, and the arithmetic of their coherence. Kernels include this too, so it uses no
 * GLib. */
#pragma once

#include "engine/plan/half.h"

/* Its cross-spectrum is conj (X[first]) * X[second]. */
typedef struct {
  uint16_t first;
  uint16_t second;
} SpecPair;

/* The three rows of cross-spectra that one row of coherence is made from. */
typedef struct {
  uint32_t cross;
  uint32_t first_power;
  uint32_t second_power;
} SpecCoherenceRows;

/* Takes the cross-spectrum's parts, and the reciprocals of the two powers. Dividing before
 * multiplying keeps the products within a float. Rounding alone could pass 1. A silent channel
 * gives NaN, as in SciPy. */
SPEC_INLINE float
spec_coherence (float re, float im, float over_first, float over_second)
{
  const float coherence =
      re * over_first * (re * over_second) + im * over_first * (im * over_second);
  return coherence > 1 ? 1 : coherence;
}
