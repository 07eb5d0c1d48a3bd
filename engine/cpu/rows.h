/* The row stages. Here the lanes run along one frame's row. */
#pragma once

#include "engine/cpu/average.h"
#include "engine/cpu/bins.h"
#include "engine/plan/half.h"

static void
accumulate_row (const SpecStage *average, const float *row, gdouble *totals)
{
  const gsize count = spec_shape_values (&average->input);
  const gboolean takes_maximum = average->average.takes_maximum;
  for (gsize i = 0; i < count; i++)
    totals[i] = spec_average_add (takes_maximum, totals[i], row[i]);
}

/* For positive normal numbers, infinity and NaN. With x = m * 2^e and m within a factor of root 2
 * of 1, log (m) is 2 atanh ((m - 1) / (m + 1)), whose series is exact to a float in five terms. */
SPEC_FLAT Vec
vec_log2 (Vec x)
{
  const gint32 mantissa_bits = 23;
  const VecInt root_half = vec_to_bits (vec_splat ((float) G_SQRT2 / 2));
  /* The result for a negative number is never used, but working it out must not overflow. */
  const VecInt offset = (vec_to_bits (x) & G_MAXINT32) - root_half;
  const Vec mantissa = vec_from_bits ((offset & ((1 << mantissa_bits) - 1)) + root_half);
  const Vec ratio = (mantissa - 1) / (mantissa + 1);

  Vec series = vec_splat ((float) (2 / G_LN2 / 9));
  SPEC_UNROLL
  for (gint power = 7; power >= 1; power -= 2)
    series = vec_fma (series, ratio * ratio, vec_splat ((float) (2 / G_LN2 / power)));
  const Vec result = vec_fma (series, ratio, vec_from_int (offset >> mantissa_bits));
  return vec_select (x < INFINITY, result, x);
}

SPEC_FLAT Vec
vec_log_stage (SpecLogStage log, Vec x)
{
  return vec_select (
      x <= log.floor, vec_splat (log.of_floor), vec_log2 (x + log.addend) * log.factor);
}

static void
take_logs (const SpecStage *stage, const float *input, float *output)
{
  SpecLogStage log = stage->log;
  /* With an addend, silence is rounded like the tiny values next to it. */
  if (log.addend > 0)
    log.floor = -FLT_MIN;
  const gsize count = stage->output.bins;
  gsize done = 0;
  for (; done + SPEC_LANES <= count; done += SPEC_LANES)
    vec_store (output + done, vec_log_stage (log, vec_load (input + done)));
  if (done < count) {
    float tail[SPEC_LANES] = {0};
    memcpy (tail, input + done, (count - done) * sizeof (float));
    vec_store (tail, vec_log_stage (log, vec_load (tail)));
    memcpy (output + done, tail, (count - done) * sizeof (float));
  }
}

static void
take_dct (const SpecStage *stage, const float *input, float *output)
{
  G_STATIC_ASSERT (SPEC_DCT_COLUMN_UNIT % SPEC_LANES == 0);
  const gsize count = stage->output.bins;
  for (gsize first = 0; first < count; first += SPEC_LANES) {
    const float *weights = stage->dct.columns + first;
    Vec sum = {0};
    for (guint band = 0; band < stage->input.bins; band++, weights += stage->dct.column_stride)
      sum = vec_fma (vec_load (weights), vec_splat (input[band]), sum);
    memcpy (output + first, &sum, MIN (count - first, SPEC_LANES) * sizeof (float));
  }
}

static void
round_to_halves (const SpecStage *stage, const float *input, float *output)
{
  spec_halves_from_floats (input, stage->output.bins, output);
}

static const SpecCpuRowFunc row_funcs[SPEC_STAGE_KIND_COUNT] = {
#if SPEC_LANES == 1
    [SPEC_STAGE_FILTERBANK] = apply_filterbank,
#endif
    [SPEC_STAGE_LOG] = take_logs,
    [SPEC_STAGE_DCT] = take_dct,
    [SPEC_STAGE_FLOAT16] = round_to_halves,
};
