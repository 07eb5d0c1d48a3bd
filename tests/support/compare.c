#include "tests/support/compare.h"

#include <math.h>

gboolean
spec_test_fail (GError **error, const char *format, ...)
{
  va_list arguments;
  va_start (arguments, format);
  g_propagate_error (
      error, g_error_new_valist (g_quark_from_static_string ("spec-test"), 0, format, arguments));
  va_end (arguments);
  return FALSE;
}

gdouble
spec_relative_error (const float *actual, const gdouble *expected, gsize count)
{
  gdouble difference = 0, norm = 0;
  for (gsize i = 0; i < count; i++) {
    if (isnan (actual[i]) && isnan (expected[i]))
      continue;
    difference += (actual[i] - expected[i]) * (actual[i] - expected[i]);
    norm += expected[i] * expected[i];
  }
  if (difference == 0)
    return 0;
  return isfinite (difference) && norm > 0 ? sqrt (difference / norm) : INFINITY;
}

gboolean
spec_same_bits (const float *actual, const float *expected, gsize count, GError **error)
{
  for (gsize i = 0; i < count; i++) {
    const gboolean same = isnan (expected[i])
        ? isnan (actual[i])
        : actual[i] == expected[i] && !signbit (actual[i]) == !signbit (expected[i]);
    if (!same)
      return spec_test_fail (error,
          "float %" G_GSIZE_FORMAT " of %" G_GSIZE_FORMAT " is %.9g, not %.9g to the bit", i, count,
          actual[i], expected[i]);
  }
  return TRUE;
}
