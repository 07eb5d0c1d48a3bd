/* Steps 7 and 8. Here the lanes run along one frame's row. */
#pragma once

#include "engine/cpu/kernel.h"
#include "engine/cpu/vector.h"

static void
accumulate_row (const SpecPlan *plan, const float *row, gdouble *totals)
{
  const gsize count = plan->linear_values;
  if (plan->settings.average_mode == SPEC_AVERAGE_MAX) {
    for (gsize i = 0; i < count; i++)
      totals[i] = spec_larger_or_nan (totals[i], row[i]);
  } else {
    for (gsize i = 0; i < count; i++)
      totals[i] += row[i];
  }
}

/* For positive normal numbers, infinity and NaN. With x = m * 2^e and m within a factor of root 2
 * of 1, log (m) is 2 atanh ((m - 1) / (m + 1)), whose series is exact to a float in five terms. */
SPEC_FLAT Vec
vec_log2 (Vec x)
{
  const gint32 mantissa_bits = 23;
  const VecInt root_half = vec_to_bits (vec_splat ((float) G_SQRT2 / 2));
  const VecInt offset = vec_to_bits (x) - root_half;
  const Vec mantissa = vec_from_bits ((offset & ((1 << mantissa_bits) - 1)) + root_half);
  const Vec ratio = (mantissa - 1) / (mantissa + 1);

  Vec series = vec_splat ((float) (2 / G_LN2 / 9));
  SPEC_UNROLL
  for (gint power = 7; power >= 1; power -= 2)
    series = vec_fma (series, ratio * ratio, vec_splat ((float) (2 / G_LN2 / power)));
  const Vec result = vec_fma (series, ratio, vec_from_int (offset >> mantissa_bits));
  return vec_select (x < INFINITY, result, x);
}

static void
take_logs (const SpecPlan *plan, float *row, gsize count)
{
  const gboolean add = plan->settings.log_floor_mode == SPEC_FLOOR_ADD;
  const Vec addend = vec_splat (add ? plan->log_floor : 0);
  const Vec clamp = vec_splat (add ? -1 : plan->log_floor);
  const Vec clamped = vec_splat (plan->log_of_floor);
  const float factor = plan->log2_factor;
  for (gsize i = 0; i < count; i += SPEC_LANES) {
    const Vec x = vec_load (row + i);
    vec_store (row + i, vec_select (x <= clamp, clamped, vec_log2 (x + addend) * factor));
  }
}

static void
take_dct (const SpecTransform *transform, const float *bands, float *output)
{
  const SpecSettings *settings = &transform->plan->settings;
  const gsize count = settings->mfcc;
  for (gsize first = 0; first < count; first += SPEC_LANES) {
    const float *weights = transform->dct + first;
    Vec sum = {0};
    for (gint b = 0; b < settings->mel_bands; b++, weights += transform->dct_stride)
      sum = vec_fma (vec_load (weights), vec_splat (bands[b]), sum);
    memcpy (output + first, &sum, MIN (count - first, SPEC_LANES) * sizeof (float));
  }
}

static void
finish_row (const SpecTransform *transform, float *row, float *output)
{
  const SpecPlan *plan = transform->plan;
  const gsize count = plan->linear_values;
  if (plan->settings.log != SPEC_LOG_NONE) {
    const gsize left_over = count % SPEC_LANES;
    take_logs (plan, row, count - left_over);
    if (left_over) {
      float tail[SPEC_LANES] = {0};
      memcpy (tail, row + count - left_over, left_over * sizeof (float));
      take_logs (plan, tail, SPEC_LANES);
      memcpy (row + count - left_over, tail, left_over * sizeof (float));
    }
  }

  if (transform->dct)
    take_dct (transform, row, output);
  else if (row != output)
    memcpy (output, row, count * sizeof (float));
}
