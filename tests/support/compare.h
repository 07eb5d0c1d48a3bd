/* Comparisons of results. To hold a result to the reference, see reference.h. */
#pragma once

#include <glib.h>

/* Says why a check failed, and returns FALSE. */
gboolean spec_test_fail (GError **error, const char *format, ...) G_GNUC_PRINTF (2, 3);

/* |actual - expected| / |expected| in the L2 norm. A NaN in both counts as equal, and a NaN in one
 * alone makes the result infinite. */
gdouble spec_relative_error (const float *actual, const gdouble *expected, gsize count);

/* Whether the two are the same to the bit, taking all NaNs as one; if not, says where. */
gboolean spec_same_bits (const float *actual, const float *expected, gsize count, GError **error);
