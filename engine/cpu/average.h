/* The arithmetic of an average on the host, whose totals are float64. */
#pragma once

#include <glib.h>
#include <math.h>

/* A maximum starts below zero, since a user's filterbank can give negative values. */
static inline void
spec_average_reset (gboolean takes_maximum, gdouble *totals, gsize count)
{
  for (gsize i = 0; i < count; i++)
    totals[i] = takes_maximum ? -INFINITY : 0;
}

/* A NaN on either side stays. */
static inline gdouble
spec_average_add (gboolean takes_maximum, gdouble total, gdouble value)
{
  if (!takes_maximum)
    return total + value;
  return total >= value || isnan (total) ? total : value;
}

/* Turns the totals of `frames` frames into a row, and resets them for the next group. */
static inline void
spec_average_finish (
    gboolean takes_maximum, gdouble *totals, gsize count, guint64 frames, float *row)
{
  const gdouble scale = takes_maximum ? 1 : 1.0 / (gdouble) frames;
  for (gsize i = 0; i < count; i++)
    row[i] = (float) (totals[i] * scale);
  spec_average_reset (takes_maximum, totals, count);
}
