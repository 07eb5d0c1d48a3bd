/* Small integer formulas that all of the engine uses. */
#pragma once

#include <glib.h>

/* Time counts in nanoseconds. */
#define SPEC_MILLISECOND G_GINT64_CONSTANT (1000000)
#define SPEC_SECOND (1000 * SPEC_MILLISECOND)

static inline guint64
spec_divide_up (guint64 count, guint64 unit)
{
  return (count + unit - 1) / unit;
}

static inline guint64
spec_round_up (guint64 count, guint64 unit)
{
  return spec_divide_up (count, unit) * unit;
}

static inline guint64
spec_greatest_common_divisor (guint64 a, guint64 b)
{
  while (b != 0) {
    const guint64 rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}
