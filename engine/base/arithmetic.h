/* Small integer formulas that all of the engine uses. */
#pragma once

#include <glib.h>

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
