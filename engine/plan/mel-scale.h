/* Hz to mel and back. The public library includes this too, so it needs no linking. */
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
