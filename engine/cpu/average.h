/* The arithmetic of an average on the host. Totals are float64 and start at zero, which suits a
 * maximum too, since no power or magnitude is negative. */
#pragma once

#include <glib.h>
#include <math.h>

/* A NaN on either side stays. */
static inline gdouble
spec_average_add (gboolean takes_maximum, gdouble total, gdouble value)
{
  if (!takes_maximum)
    return total + value;
  return total >= value || isnan (total) ? total : value;
}

/* Turns the totals of `frames` frames into a row, and zeroes them for the next group. */
static inline void
spec_average_finish (
    gboolean takes_maximum, gdouble *totals, gsize count, guint64 frames, float *row)
{
  const gdouble scale = takes_maximum ? 1 : 1.0 / (gdouble) frames;
  for (gsize i = 0; i < count; i++) {
    row[i] = (float) (totals[i] * scale);
    totals[i] = 0;
  }
}
