/* Where bands lie on each scale. gst/lib includes this too, so it needs no linking. */
#pragma once

#include <math.h>
#include <stdbool.h>

/* Slaney's scale is linear up to this knee; the other, which HTK and Kaldi share, has none. */
#define SPEC_SLANEY_KNEE_HZ 1000.0
#define SPEC_SLANEY_KNEE_MEL 15.0
#define SPEC_SLANEY_LOG_STEP (log (6.4) / 27)

static inline double
spec_hz_to_mel (bool slaney, double hz)
{
  if (!slaney)
    return 1127 * log1p (hz / 700);
  if (hz < SPEC_SLANEY_KNEE_HZ)
    return hz * SPEC_SLANEY_KNEE_MEL / SPEC_SLANEY_KNEE_HZ;
  return SPEC_SLANEY_KNEE_MEL + log (hz / SPEC_SLANEY_KNEE_HZ) / SPEC_SLANEY_LOG_STEP;
}

static inline double
spec_mel_to_hz (bool slaney, double mel)
{
  if (!slaney)
    return 700 * expm1 (mel / 1127);
  if (mel < SPEC_SLANEY_KNEE_MEL)
    return mel * SPEC_SLANEY_KNEE_HZ / SPEC_SLANEY_KNEE_MEL;
  return SPEC_SLANEY_KNEE_HZ * exp ((mel - SPEC_SLANEY_KNEE_MEL) * SPEC_SLANEY_LOG_STEP);
}

/* Octave, third-octave and hybrid millidecade bands are numbered. Band n is centred on place n and
 * has its edges at places n - 0.5 and n + 0.5. Octave and third-octave band 0 is centred on 1 kHz,
 * and millidecade band 0 on 0 Hz. */

typedef enum {
  SPEC_BANDS_NONE,
  SPEC_BANDS_OCTAVE,
  SPEC_BANDS_THIRD_OCTAVE,
  SPEC_BANDS_MILLIDECADE,
} SpecBands;

/* Hybrid millidecade bands are 1 Hz wide up to this one. It ends at 10^2.638 Hz, or 434.51 Hz,
 * where a thousandth of a decade has grown as wide. */
#define SPEC_LAST_1_HZ_BAND 434
#define SPEC_FIRST_MILLIDECADE_EDGE 2638

/* These are the base-ten bands of IEC 61260-1. */
static inline double
spec_band_decades (SpecBands bands)
{
  return bands == SPEC_BANDS_OCTAVE ? 0.3 : 0.1;
}

static inline double
spec_band_place_to_hz (SpecBands bands, double place)
{
  if (bands != SPEC_BANDS_MILLIDECADE)
    return 1000 * pow (10, spec_band_decades (bands) * place);
  const double beyond = place - SPEC_LAST_1_HZ_BAND;
  if (beyond <= 0)
    return place;
  const double hz = pow (10, (SPEC_FIRST_MILLIDECADE_EDGE + fmax (beyond - 0.5, 0)) / 1000);
  return beyond >= 0.5 ? hz : SPEC_LAST_1_HZ_BAND + 2 * beyond * (hz - SPEC_LAST_1_HZ_BAND);
}

/* On the octave scales, 0 Hz and below are at minus infinity. */
static inline double
spec_band_hz_to_place (SpecBands bands, double hz)
{
  if (bands != SPEC_BANDS_MILLIDECADE)
    return log10 (hz < 0 ? 0 : hz / 1000) / spec_band_decades (bands);
  if (hz <= SPEC_LAST_1_HZ_BAND)
    return hz;
  const double seam = spec_band_place_to_hz (bands, SPEC_LAST_1_HZ_BAND + 0.5);
  if (hz < seam)
    return SPEC_LAST_1_HZ_BAND + 0.5 * (hz - SPEC_LAST_1_HZ_BAND) / (seam - SPEC_LAST_1_HZ_BAND);
  return SPEC_LAST_1_HZ_BAND + 0.5 + 1000 * log10 (hz) - SPEC_FIRST_MILLIDECADE_EDGE;
}
