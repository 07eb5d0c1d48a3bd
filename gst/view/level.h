/* A level is a power in steps of 1/32 dB. That holds every finite float, as power or magnitude. */
#pragma once

#include <glib.h>
#include <math.h>

typedef gint16 SpecLevel;
#define SPEC_LEVELS_PER_DB 32
#define SPEC_LEVEL_NONE G_MININT16 /* no data: below all others, so a maximum ignores it */
#define SPEC_LEVEL_SILENT (G_MININT16 + 1)
#define SPEC_LEVEL_INFINITE G_MAXINT16

#define SPEC_LEVELS_PER_DOUBLING (10 * SPEC_LEVELS_PER_DB * G_LN2 / G_LN10)

/* The nearest level. NaN is no data. */
static inline SpecLevel
spec_level_round (float level)
{
  float bounded = level > SPEC_LEVEL_SILENT ? level : SPEC_LEVEL_SILENT;
  bounded = bounded < SPEC_LEVEL_INFINITE ? bounded : SPEC_LEVEL_INFINITE;
  const gint32 rounded = (gint32) (bounded + copysignf (0.5f, bounded));
  return isnan (level) ? SPEC_LEVEL_NONE : rounded;
}

static inline SpecLevel
spec_level_from_power (gdouble power)
{
  return spec_level_round (log2 (power) * SPEC_LEVELS_PER_DOUBLING);
}

/* No data gives NaN. */
static inline gdouble
spec_level_to_power (SpecLevel level)
{
  if (level <= SPEC_LEVEL_SILENT)
    return level == SPEC_LEVEL_NONE ? NAN : 0;
  return level == SPEC_LEVEL_INFINITE ? INFINITY : exp2 (level / SPEC_LEVELS_PER_DOUBLING);
}
