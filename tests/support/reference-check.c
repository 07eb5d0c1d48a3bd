/* Holds results to the reference. */
#include <math.h>

#include "engine/plan/half.h"
#include "tests/support/compare.h"
#include "tests/support/reference-parts.h"

/* A complex bin counts as NaN or infinite if either part is: DC has no imaginary part to spoil. */
static gboolean
value_is_right (const SpecBounded *expected, float actual, float other_part)
{
  if (isnan (expected->exact))
    return isnan (actual) || isnan (other_part);
  if (isinf (expected->exact))
    return !isfinite (actual) || !isfinite (other_part);
  return actual >= expected->low && actual <= expected->high;
}

static gboolean
check_values (const SpecReference *r, const SpecBounded *expected, const float *actual, guint count,
    GError **error)
{
  const guint pairing =
      r->settings.output == SPEC_OUTPUT_COMPLEX || r->settings.output == SPEC_OUTPUT_CROSS;
  guint wrong = 0, first = 0, last = 0;
  for (guint i = 0; i < count; i++) {
    if (value_is_right (&expected[i], actual[i], actual[i ^ pairing]))
      continue;
    if (wrong++ == 0)
      first = i;
    last = i;
  }
  if (wrong == 0)
    return TRUE;
  return spec_test_fail (error,
      "value %u is %.9g, not %.9g (%.9g to %.9g); %u of %u are wrong, the last at %u", first,
      actual[first], expected[first].exact, expected[first].low, expected[first].high, wrong, count,
      last);
}

static gboolean
check_norm (const SpecReference *r, const SpecBounded *expected, const float *actual, guint count,
    GError **error)
{
  g_autofree gdouble *exact = g_new (gdouble, count);
  gdouble peak = 0;
  for (guint i = 0; i < count; i++) {
    exact[i] = expected[i].exact;
    peak = MAX (peak, fabs (exact[i]));
  }
  /* The promise is for amplitudes from 1e-12, and a float runs out not far below their power. */
  if (!isfinite (peak) || peak < 1e-32)
    return TRUE;

  const gdouble relative = spec_relative_error (actual, exact, count);
  if (relative <= r->accuracy)
    return TRUE;
  return spec_test_fail (error, "the spectrum is off by %.3g (relative, L2)", relative);
}

static gboolean
check_channel (const SpecReference *r, const SpecBounded *expected, const float *actual,
    gboolean finished, GError **error)
{
  const SpecSettings *s = &r->settings;
  const guint count = finished || r->pairs ? r->shape.values : r->linear_values;
  const gboolean full_and_linear = !r->pairs && !r->weights && r->kept == r->bins &&
      !s->weighting && !s->calibration && (!finished || s->log == SPEC_LOG_NONE);
  /* With these two the promise is relative to the frame before them, which the ranges hold. */
  const gboolean removes_line = s->remove_dc || s->remove_trend;
  return check_values (r, expected, actual, count, error) &&
      (!full_and_linear || removes_line || check_norm (r, expected, actual, count, error));
}

static void
round_bounds_to_halves (SpecBounded *values, guint count)
{
  for (guint i = 0; i < count; i++) {
    values[i].low = spec_half_to_float (spec_half_from_float ((float) values[i].low));
    values[i].high = spec_half_to_float (spec_half_from_float ((float) values[i].high));
  }
}

gboolean
spec_reference_check (
    SpecReference *r, gint64 first_row, gint64 rows, const void *output, GError **error)
{
  if (first_row + rows > r->shape.rows)
    return spec_test_fail (error, "%" G_GINT64_FORMAT " rows, but the run has %" G_GINT64_FORMAT,
        first_row + rows, r->shape.rows);

  const gsize count = (gsize) rows * r->shape.channels * r->shape.values;
  g_autofree float *widened =
      r->settings.output_format == SPEC_OUTPUT_FLOAT16 ? g_new (float, count) : NULL;
  if (widened)
    spec_halves_to_floats (output, count, widened);
  const float *actual = widened ? widened : output;

  for (gint64 row = first_row; row < first_row + rows; row++) {
    for (guint channel = 0; channel < r->shape.channels; channel++) {
      g_autofree SpecBounded *expected = spec_reference_row (r, row, channel);
      if (widened)
        round_bounds_to_halves (expected, r->shape.values);
      if (!check_channel (r, expected, actual, TRUE, error)) {
        g_prefix_error (error,
            "row %" G_GINT64_FORMAT " of %" G_GINT64_FORMAT ", channel %u: ", row, r->shape.rows,
            channel);
        return FALSE;
      }
      actual += r->shape.values;
    }
  }
  return TRUE;
}

gboolean
spec_reference_check_partial (
    SpecReference *r, gint64 first_frame, gint64 frames, const float *actual, GError **error)
{
  for (guint channel = 0; channel < r->shape.channels; channel++) {
    g_autofree SpecBounded *expected = spec_reference_group (
        r, (SpecReferenceGroup){first_frame, .count = frames}, channel, FALSE);
    if (!check_channel (r, expected, actual, FALSE, error)) {
      g_prefix_error (error, "partial average, channel %u: ", channel);
      return FALSE;
    }
    actual += r->pairs ? r->shape.values : r->linear_values;
  }
  return TRUE;
}
