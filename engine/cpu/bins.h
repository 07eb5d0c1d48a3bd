/* The spectrum stage and a filterbank that follows it: from the FFT's points to a tile's rows. */
#pragma once

#include "engine/cpu/butterflies.h"
#include "engine/cpu/kernel.h"

SPEC_FLAT void
put_bin (Vec *bins, gsize k, Complex bin, gboolean as_power)
{
  if (as_power) {
    bins[k] = vec_fma (bin.re, bin.re, bin.im * bin.im);
  } else {
    /* Adding zero turns -0 into 0. The compiler folds negations into multiply-adds, differently for
     * each vector width, and that changes the signs of a silent frame's zeros. */
    bins[2 * k] = bin.re + 0.0F;
    bins[2 * k + 1] = bin.im + 0.0F;
  }
}

/* A packed frame's points k and count - k hold the spectra of its even and odd samples. */
SPEC_FLAT void
unpack_bins (const SpecTransform *transform, const Complex *points, Vec *bins, gboolean as_power)
{
  const guint32 *positions = spec_transform_get_positions (transform);
  const SpecPhasor *unpacker = transform->unpacker;
  const gsize count = transform->points;
  if (!transform->packed) {
    /* The negative frequencies of I/Q are the transform's last points, and come first. */
    const gsize negative = transform->plan->settings.input == SPEC_INPUT_IQ ? count / 2 : 0;
    for (gsize k = 0; k < negative; k++)
      put_bin (bins, k, points[positions[count - negative + k]], as_power);
    for (gsize k = 0; k < (count + 1) / 2; k++)
      put_bin (bins, negative + k, points[positions[k]], as_power);
    return;
  }

  for (gsize k = 0; k <= count / 2; k++) {
    const Complex *point = &points[positions[k]];
    const Complex mirror = complex_conjugate (points[positions[k ? count - k : 0]]);
    const Complex even = complex_add (*point, mirror);
    const Complex gap = complex_subtract (*point, mirror);
    const Complex odd = complex_times_minus_i (complex_multiply (gap, unpacker[k]));
    put_bin (bins, count - k, complex_conjugate (complex_subtract (even, odd)), as_power);
    put_bin (bins, k, complex_add (even, odd), as_power);
  }
}

/* Two sums hide the adder's latency, and starting them afresh keeps a wide band accurate. */
static void
apply_filterbank (const SpecStage *stage, const Vec *bins, Vec *bands)
{
  const gsize block = 256;
  const SpecFilterbankStage filterbank = stage->filterbank;
  const gsize count = stage->output.bins;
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

/* Returns the output of the last fused stage. */
static const Vec *
compute_values (const SpecTransform *transform, const Complex *points, const SpecTile *tile)
{
  const SpecStage *stage = transform->plan->spectrum;
  const gsize first_bin = spec_plan_first_kept_bin (transform->plan);
  Vec *bins = (Vec *) tile->bins;
  if (stage->spectrum.output == SPEC_OUTPUT_COMPLEX) {
    unpack_bins (transform, points, bins, FALSE);
    return bins + 2 * first_bin;
  }

  unpack_bins (transform, points, bins, TRUE);
  if (stage->spectrum.halves_edge_bins) {
    bins[0] *= 0.5F;
    if (transform->packed)
      bins[transform->points] *= 0.5F;
  }
  if (stage->spectrum.output == SPEC_OUTPUT_MAGNITUDE) {
    for (gsize k = first_bin; k < first_bin + stage->output.bins; k++)
      bins[k] = vec_sqrt (bins[k]);
  }
  if (transform->last_fused == stage)
    return bins + first_bin;
  apply_filterbank (transform->last_fused, bins + first_bin, (Vec *) tile->bands);
  return (const Vec *) tile->bands;
}

/* Which NaN an operation passes on depends on the order of its operands, which the compiler picks
 * anew for each width. */
SPEC_FLAT Vec
with_one_nan (Vec v)
{
  return vec_select (v <= INFINITY, v, vec_splat (NAN));
}

static void
store_rows (const Vec *values, gsize count, const SpecTile *tile)
{
  const guint rows = tile->count;
  gsize first = 0;
  for (; first + SPEC_LANES <= count; first += SPEC_LANES) {
    Vec block[SPEC_LANES];
    SPEC_UNROLL
    for (guint i = 0; i < SPEC_LANES; i++)
      block[i] = with_one_nan (values[first + i]);
    vec_transpose (block);
    SPEC_UNROLL
    for (guint lane = 0; lane < SPEC_LANES; lane++) {
      if (lane < rows)
        vec_store (tile->rows[lane] + first, block[lane]);
    }
  }

  for (; first < count; first++) {
    float lanes[SPEC_LANES];
    vec_store (lanes, with_one_nan (values[first]));
    for (guint lane = 0; lane < rows; lane++)
      tile->rows[lane][first] = lanes[lane];
  }
}
