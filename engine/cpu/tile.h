/* What a tile needs both on its way to spectra and on its way back. */
#pragma once

#include "engine/cpu/kernel.h"
#include "engine/cpu/vector.h"

/* samples[i * step] gets sample i of every frame, times window[i] if there is a window. */
SPEC_FLAT void
gather_frames (
    const float *const *frames, gsize count, const float *window, Vec *samples, gsize step)
{
  if (count < SPEC_LANES) {
    for (gsize i = 0; i < count; i++) {
      float lanes[SPEC_LANES];
      for (guint lane = 0; lane < SPEC_LANES; lane++)
        lanes[lane] = frames[lane][i];
      samples[i * step] = window ? vec_load (lanes) * window[i] : vec_load (lanes);
    }
    return;
  }

  for (gsize next = 0; next < count; next += SPEC_LANES) {
    const gsize first = MIN (next, count - SPEC_LANES);
    const Vec weights = window ? vec_load (window + first) : vec_splat (1);
    Vec block[SPEC_LANES];
    SPEC_UNROLL
    for (guint lane = 0; lane < SPEC_LANES; lane++)
      block[lane] = vec_load (frames[lane] + first) * weights;
    vec_transpose (block);
    SPEC_UNROLL
    for (guint i = 0; i < SPEC_LANES; i++)
      samples[(first + i) * step] = block[i];
  }
}

/* Short plain sums joined by Kahan's method, which stays accurate over a million samples. */
#define PLAIN_TERMS 16

typedef struct {
  Vec total;
  Vec excess;
} CarefulSum;

SPEC_FLAT void
add_carefully (CarefulSum *sum, Vec part)
{
  part -= sum->excess;
  const Vec next = sum->total + part;
  sum->excess = next - sum->total - part;
  sum->total = next;
}

SPEC_FLAT Vec
mean_of (const Vec *samples, gsize count, gsize step)
{
  CarefulSum sum = {0};
  for (gsize first = 0; first < count; first += PLAIN_TERMS) {
    Vec part = {0};
    for (gsize i = first; i < MIN (first + PLAIN_TERMS, count); i++)
      part += samples[i * step];
    add_carefully (&sum, part);
  }
  return sum.total / (float) count;
}

/* `magnitudes` may be `powers`. */
SPEC_FLAT void
take_magnitudes (SpecPowerFloor floor, const Vec *powers, gsize count, Vec *magnitudes)
{
  for (gsize k = 0; k < count; k++) {
    const Vec raised = vec_select (powers[k] < floor.least, vec_splat (floor.least), powers[k]);
    magnitudes[k] = vec_sqrt (raised + floor.addend);
  }
}

/* Two sums hide the adder's latency, and starting them afresh keeps a wide band accurate. */
static void
apply_filterbank (const SpecStage *stage, const Vec *bins, Vec *bands)
{
  const gsize block = 256;
  const SpecFilterbankStage filterbank = stage->filterbank;
  const gsize count = spec_shape_values (&stage->output);
  for (gsize b = 0; b < count; b++) {
    const SpecFilter band = filterbank.filters[b];
    const float *weights = filterbank.weights + band.first_weight;
    const Vec *values = bins + band.first_bin;

    gsize i = band.count % 2;
    Vec total = i ? values[0] * weights[0] : vec_splat (0);
    while (i < band.count) {
      Vec even = {0};
      Vec odd = {0};
      for (const gsize end = MIN (i + block, band.count); i < end; i += 2) {
        even = vec_fma (values[i], vec_splat (weights[i]), even);
        odd = vec_fma (values[i + 1], vec_splat (weights[i + 1]), odd);
      }
      total += even + odd;
    }
    bands[b] = total;
  }
}

/* Which NaN an operation passes on depends on the order of its operands, which the compiler picks
 * anew for each width. */
SPEC_FLAT Vec
with_one_nan (Vec v)
{
  return vec_select (v <= INFINITY, v, vec_splat (NAN));
}

/* Turns SPEC_LANES values of every frame into one vector for each frame. */
SPEC_FLAT void
turn_into_rows (const Vec *values, Vec *block)
{
  SPEC_UNROLL
  for (guint i = 0; i < SPEC_LANES; i++)
    block[i] = with_one_nan (values[i]);
  vec_transpose (block);
}

/* Long rows often lie a multiple of 4 KiB apart, and so compete for a few places in the cache. They
 * are therefore written one after the other, so many values at a time. */
#define LONG_ROW_VALUES 1024
#define STAGED_VALUES 128

static void
store_rows (const Vec *values, gsize count, float *const *rows, guint row_count)
{
  gsize first = 0;
  for (; count >= LONG_ROW_VALUES && first + STAGED_VALUES <= count; first += STAGED_VALUES) {
    Vec staged[STAGED_VALUES];
    for (gsize i = 0; i < STAGED_VALUES; i += SPEC_LANES)
      turn_into_rows (values + first + i, staged + i);
    for (guint lane = 0; lane < row_count; lane++) {
      float *row = rows[lane] + first;
      SPEC_UNROLL
      for (gsize i = 0; i < STAGED_VALUES; i += SPEC_LANES)
        vec_store (row + i, staged[i + lane]);
    }
  }

  for (; first + SPEC_LANES <= count; first += SPEC_LANES) {
    Vec block[SPEC_LANES];
    turn_into_rows (values + first, block);
    SPEC_UNROLL
    for (guint lane = 0; lane < SPEC_LANES; lane++) {
      if (lane < row_count)
        vec_store (rows[lane] + first, block[lane]);
    }
  }

  for (; first < count; first++) {
    float lanes[SPEC_LANES];
    vec_store (lanes, with_one_nan (values[first]));
    for (guint lane = 0; lane < row_count; lane++)
      rows[lane][first] = lanes[lane];
  }
}
