/* The resampler's weighted sums. Each output adds its terms in one fixed order at every vector
 * width, so its bits do not depend on which other outputs are computed with it. */
#pragma once

#include "engine/cpu/kernel.h"
#include "engine/cpu/vector.h"

#define GROUP_VECTORS (SPEC_POLYPHASE_GROUP / SPEC_LANES)
#define BATCH_VECTORS (SPEC_CUBIC_BATCH / SPEC_LANES)

/* Twelve vectors of sums keep the multipliers busy, and still fit sixteen registers. */
#define MANY_PERIODS MAX (SPEC_CPU_PERIODS / GROUP_VECTORS, 1)
#define FEW_PERIODS MAX (MANY_PERIODS / 3, 1)

#define HALVING_TAPS (SPEC_HALVING_REACH + 1)
#define HALVING_VECTORS 8

/* Taps are taken this far apart, so that neighbouring vectors of sums share their loads. */
#define HALVING_STRIDE 8

static void
halve_rate (const float *weights, const float *input, gsize count, float *output)
{
  float sides[SPEC_HALVING_BATCH + HALVING_TAPS] = {0}, middles[SPEC_HALVING_BATCH] = {0};
  for (gsize first = 0; first < count; first += SPEC_HALVING_BATCH) {
    const float *from = input + 2 * first;
    const gsize outputs = MIN (count - first, SPEC_HALVING_BATCH);
    for (gsize i = 0; i < outputs + SPEC_HALVING_REACH; i++)
      sides[i] = from[2 * i];
    for (gsize i = 0; i < outputs; i++)
      middles[i] = from[2 * i + SPEC_HALVING_REACH];

    for (gsize i = 0; i < SPEC_HALVING_BATCH; i += (gsize) HALVING_VECTORS * SPEC_LANES) {
      Vec sums[HALVING_VECTORS] = {0};
      _Pragma ("GCC unroll 1") for (gsize offset = 0; offset < HALVING_STRIDE; offset++)
      {
        SPEC_UNROLL
        for (gsize v = 0; v < HALVING_VECTORS; v++) {
          SPEC_UNROLL
          for (gsize step = 0; step < HALVING_TAPS; step += HALVING_STRIDE)
            sums[v] = vec_fma (vec_splat (weights[offset + step]),
                vec_load (sides + i + offset + (v * SPEC_LANES + step)), sums[v]);
        }
      }
      SPEC_UNROLL
      for (gsize v = 0; v < HALVING_VECTORS; v++) {
        const gsize at = i + v * SPEC_LANES;
        vec_store (
            output + first + at, vec_fma (vec_splat (0.5F), vec_load (middles + at), sums[v]));
      }
    }
  }
}

/* The filter is symmetric, so two samples share each product. */
static void
halve_wide_rate (const float *weights, const gdouble *input, gsize count, gdouble *output)
{
  gdouble sides[SPEC_HALVING_BATCH + HALVING_TAPS], middles[SPEC_HALVING_BATCH];
  gdouble factors[HALVING_TAPS / 2];
  for (gsize tap = 0; tap < HALVING_TAPS / 2; tap++)
    factors[tap] = weights[tap];
  for (gsize first = 0; first < count; first += SPEC_HALVING_BATCH) {
    const gdouble *from = input + 2 * first;
    const gsize outputs = MIN (count - first, SPEC_HALVING_BATCH);
    for (gsize i = 0; i < outputs + SPEC_HALVING_REACH; i++)
      sides[i] = from[2 * i];
    for (gsize i = 0; i < outputs; i++)
      middles[i] = from[2 * i + SPEC_HALVING_REACH];

    for (gsize i = 0; i < outputs; i++) {
      gdouble sum = 0;
      SPEC_UNROLL
      for (gsize tap = 0; tap < HALVING_TAPS / 2; tap++)
        sum += factors[tap] * (sides[i + tap] + sides[i + SPEC_HALVING_REACH - tap]);
      output[first + i] = sum + 0.5 * middles[i];
    }
  }
}

static void
take_differences (const gdouble *input, gsize count, gdouble scale, float *output)
{
  for (gsize i = 0; i < count; i++)
    output[i] = (float) ((input[i + 1] - input[i]) * scale);
}

SPEC_FLAT gboolean
is_finite (Vec v)
{
  float lanes[SPEC_LANES];
  vec_store (lanes, v - v);
  gboolean finite = TRUE;
  for (guint i = 0; i < SPEC_LANES; i++)
    finite &= lanes[i] == 0;
  return finite;
}

/* One group of each of `periods` periods, in `rows` sets of registers. Spare sets repeat the last
 * period. Returns whether all the sums are finite. */
SPEC_FLAT gboolean
multiply_group (const SpecPolyphaseTable *table, guint group, const float *input, guint periods,
    float *output, guint rows, gboolean skip_zero_weights)
{
  const SpecPolyphase *shape = &table->shape;
  const gsize columns = shape->columns;
  const float *weights = table->weights + group * columns * SPEC_POLYPHASE_GROUP;
  const float *inputs[MANY_PERIODS];
  Vec sums[MANY_PERIODS][GROUP_VECTORS] = {0};
  SPEC_UNROLL
  for (guint row = 0; row < rows; row++)
    inputs[row] = input + table->starts[group] + (gsize) MIN (row, periods - 1) * shape->pitch;

  for (gsize column = 0; column < columns; column++, weights += SPEC_POLYPHASE_GROUP) {
    SPEC_UNROLL
    for (guint row = 0; row < rows; row++) {
      const Vec sample = vec_splat (inputs[row][column]);
      SPEC_UNROLL
      for (gsize v = 0; v < GROUP_VECTORS; v++) {
        const Vec weight = vec_load (weights + v * SPEC_LANES);
        const Vec sum = vec_fma (weight, sample, sums[row][v]);
        sums[row][v] = skip_zero_weights ? vec_select (weight != 0, sum, sums[row][v]) : sum;
      }
    }
  }

  Vec total = {0};
  output += (gsize) group * SPEC_POLYPHASE_GROUP;
  SPEC_UNROLL
  for (guint row = 0; row < rows; row++) {
    SPEC_UNROLL
    for (gsize v = 0; v < GROUP_VECTORS; v++) {
      total += sums[row][v];
      if (row < periods)
        vec_store (output + (gsize) row * shape->period_outputs + v * SPEC_LANES, sums[row][v]);
    }
  }
  return is_finite (total);
}

static void
multiply_periods (const SpecPolyphaseTable *table, const float *input, guint periods, float *output)
{
  const SpecPolyphase *shape = &table->shape;

  /* The last group may spill into the next period, whose first group then overwrites that. */
  for (guint group = shape->groups; group-- > 0;) {
    for (guint first = 0; first < periods; first += MANY_PERIODS) {
      const float *from = input + (gsize) first * shape->pitch;
      float *to = output + (gsize) first * shape->period_outputs;
      const guint count = MIN (periods - first, MANY_PERIODS);
      const gboolean finite = count > FEW_PERIODS
          ? multiply_group (table, group, from, count, to, MANY_PERIODS, FALSE)
          : multiply_group (table, group, from, count, to, FEW_PERIODS, FALSE);

      /* A NaN times a weight of 0 would spoil outputs that do not reach it. */
      if (!finite)
        multiply_group (table, group, from, count, to, MANY_PERIODS, TRUE);
    }
  }
}

/* Adds a batch of taps to `sums`. With `is_last`, only the first `count` of them count. */
SPEC_FLAT void
add_cubic_batch (const float *terms, gsize row_floats, Vec phase, const float *input,
    gboolean is_last, guint count, Vec *sums)
{
  static const float numbers[SPEC_CUBIC_BATCH] = {
      0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  SPEC_UNROLL
  for (gsize v = 0; v < BATCH_VECTORS; v++) {
    const gsize tap = v * SPEC_LANES;
    Vec weight = vec_load (terms + (SPEC_CUBIC_TERMS - 1) * row_floats + tap);
    SPEC_UNROLL
    for (gsize term = SPEC_CUBIC_TERMS - 1; term > 0; term--)
      weight = vec_fma (weight, phase, vec_load (terms + (term - 1) * row_floats + tap));
    const Vec sum = vec_fma (weight, vec_load (input + tap), sums[v]);
    sums[v] = is_last ? vec_select (vec_load (numbers + tap) < (float) count, sum, sums[v]) : sum;
  }
}

SPEC_FLAT float
add_up_batch (const Vec *sums)
{
  float lanes[SPEC_CUBIC_BATCH];
  memcpy (lanes, sums, sizeof lanes);
  SPEC_UNROLL
  for (guint half = SPEC_CUBIC_BATCH / 2; half > 0; half /= 2) {
    for (guint i = 0; i < half; i++)
      lanes[i] += lanes[i + half];
  }
  return lanes[0];
}

static void
interpolate_outputs (const SpecResampling *resampling, const SpecCubicTable *table,
    const float *input, guint phase, guint count, float *output)
{
  const guint up = resampling->up;
  const guint whole_step = resampling->down / up, tick_step = resampling->down % up;
  const guint last_full_phase = spec_resampling_last_full_phase (resampling);
  const gdouble pieces_a_tick = (gdouble) table->pieces / up;
  /* Neighbouring differences cancel, but fall into different lanes. So a long filter adds its lanes
   * up after every few batches, before they grow and round coarsely. */
  const gboolean cancels =
      resampling->weighed == SPEC_WEIGHS_DIFFERENCES && resampling->taps > 1024;
  const guint summed_taps = cancels ? 4 * SPEC_CUBIC_BATCH : resampling->taps;

  for (guint i = 0; i < count; i++) {
    const gdouble place = phase * pieces_a_tick;
    const gsize piece = (gsize) place;
    const Vec within = vec_splat ((float) (place - (gdouble) piece - 0.5));
    const float *terms = table->terms + piece * SPEC_CUBIC_TERMS * table->row_floats;
    const guint taps = resampling->taps - (phase > last_full_phase);

    gdouble total = -0.0;
    for (guint tap = 0; tap < taps; tap += SPEC_CUBIC_BATCH) {
      const guint end = MIN (tap + summed_taps, taps);
      Vec sums[BATCH_VECTORS] = {0};
      for (; tap + SPEC_CUBIC_BATCH < end; tap += SPEC_CUBIC_BATCH)
        add_cubic_batch (terms + tap, table->row_floats, within, input + tap, FALSE, 0, sums);
      add_cubic_batch (terms + tap, table->row_floats, within, input + tap, TRUE, end - tap, sums);
      total += add_up_batch (sums);
    }
    output[i] = (float) total;

    const gboolean wraps = phase < tick_step;
    input += whole_step + wraps;
    phase += (wraps ? up : 0) - tick_step;
  }
}
