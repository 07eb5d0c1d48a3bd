/* The stages of a tile. The build defines SPEC_CPU_KERNEL, SPEC_CPU_KERNEL_NAME and SPEC_LANES for
 * each instruction set. */
#include "engine/cpu/kernel.h"

#include "engine/cpu/fft.h"
#include "engine/cpu/resample-sums.h"
#include "engine/cpu/synthesis-tile.h"
#include "engine/cpu/tile.h"
#include "engine/cpu/trend.h"
#include "engine/plan/half.h"

#if SPEC_LANES > 1
#include "engine/cpu/lengthwise.h"
#endif

/* The frame stage: from a tile's samples to the FFT's points. */

SPEC_FLAT void
condition_and_window (const SpecTransform *transform, Vec *samples, gsize step, gboolean has_slope)
{
  const SpecFrameStage *frame = &transform->plan->frame->frame;
  const gsize count = transform->plan->settings.window_size;
  const gboolean emphasise = frame->frame_preemphasis != 0;
  Line line = {0};
  if (has_slope)
    line = fit_line (&frame->trend, samples, count, step);
  else if (frame->removes_dc)
    line.mean = mean_of (samples, count, step);
  const Vec factor = vec_splat ((float) -frame->frame_preemphasis);

  /* Places have few digits, so these sums are exact. */
  const Vec stride = vec_splat (-frame->trend.step);
  Vec minus_place = vec_splat (-frame->trend.first);
  Vec previous = samples[0] - line.mean;
  if (has_slope)
    previous = vec_fma (line.slope, minus_place, previous);
  for (gsize i = 0; i < count; i++, minus_place += stride) {
    Vec sample = samples[i * step] - line.mean;
    if (has_slope)
      sample = vec_fma (line.slope, minus_place, sample);
    samples[i * step] =
        (emphasise ? vec_fma (previous, factor, sample) : sample) * transform->window[i];
    previous = sample;
  }
}

/* Fills in one of the `components` that each sample has: the only one, or I or Q. */
SPEC_FLAT void
load_component (
    const SpecTransform *transform, const SpecTile *tile, gsize component, gsize components)
{
  const SpecPlan *plan = transform->plan;
  const SpecFrameStage *frame = &plan->frame->frame;
  const gboolean condition =
      frame->removes_dc || frame->removes_trend || frame->frame_preemphasis != 0;
  Vec *samples = (Vec *) tile->points + plan->window_offset * components + component;
  gather_frames (tile->frames[component], plan->settings.window_size,
      condition ? NULL : transform->window, samples, components);
  if (frame->removes_trend)
    condition_and_window (transform, samples, components, TRUE);
  else if (condition)
    condition_and_window (transform, samples, components, FALSE);
}

static void
load_points (const SpecTransform *transform, const SpecTile *tile)
{
  const SpecPlan *plan = transform->plan;
  const gsize components = spec_plan_components (plan);
  if (components == 1) {
    load_component (transform, tile, 0, 1);
  } else {
    for (gsize component = 0; component < 2; component++)
      load_component (transform, tile, component, 2);
  }

  const gsize size = plan->settings.fft_size * components;
  const gsize count = plan->settings.window_size * components;
  const gsize offset = plan->window_offset * components;
  Vec *points = (Vec *) tile->points;
  if (count < size) {
    memset (points, 0, offset * sizeof (Vec));
    memset (points + offset + count, 0, (size - offset - count) * sizeof (Vec));
  }

  /* A real frame of an odd size gets imaginary parts of zero. */
  if (components == 1 && !transform->packed) {
    for (gsize i = size; i-- > 0;) {
      points[2 * i] = points[i];
      points[2 * i + 1] = vec_splat (0);
    }
  }
}

/* The spectrum stage and a filterbank that follows it: from the FFT's points to a tile's rows. */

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
  if (stage->spectrum.output == SPEC_OUTPUT_MAGNITUDE)
    take_magnitudes (stage->spectrum.floor, bins + first_bin, stage->output.bins, bins + first_bin);
  if (transform->last_fused == stage)
    return bins + first_bin;
  apply_filterbank (transform->last_fused, bins + first_bin, (Vec *) tile->bands);
  return (const Vec *) tile->bands;
}

/* The row stages. Here the lanes run along one frame's row. */

static void
accumulate_row (
    gboolean takes_maximum, const float *row, gsize count, gdouble weight, gdouble *totals)
{
  for (gsize i = 0; i < count; i++)
    totals[i] = spec_average_add (takes_maximum, totals[i], row[i] * weight);
}

#if SPEC_LANES > 1
/* With the bins a + bi and c + di side by side in the lanes, the straight product holds ac and bd,
 * and the crossed one ad and bc. Their cross-spectrum is ac + bd + (ad - bc) i. */
static void
add_up_products (
    const float *first, const float *second, gsize pitch, guint frames, gsize count, float *sums)
{
  enum {
    VECTORS = MIN (SPEC_CPU_MAX_LANES / SPEC_LANES, 2)
  };
  VecInt is_real;
  for (guint lane = 0; lane < SPEC_LANES; lane++)
    is_real[lane] = lane % 2 ? 0 : -1;
  for (gsize start = 0; start < count; start += VECTORS * SPEC_LANES) {
    Vec straight[VECTORS] = {0}, crossed[VECTORS] = {0};
    for (gsize at = start; at < start + frames * pitch; at += pitch) {
      SPEC_UNROLL
      for (gsize i = 0; i < VECTORS; i++) {
        const Vec a = vec_load (first + at + i * SPEC_LANES);
        const Vec b = vec_load (second + at + i * SPEC_LANES);
        straight[i] = vec_fma (a, b, straight[i]);
        crossed[i] = vec_fma (a, vec_swap_neighbours (b), crossed[i]);
      }
    }
    SPEC_UNROLL
    for (gsize i = 0; i < VECTORS; i++)
      vec_store (sums + start + i * SPEC_LANES,
          with_one_nan (vec_select (is_real, straight[i] + vec_swap_neighbours (straight[i]),
              vec_swap_neighbours (crossed[i]) - crossed[i])));
  }
}
#endif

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

static void
analyse_tile (const SpecTransform *transform, const SpecTile *tile)
{
  load_points (transform, tile);
  SpecCpuPrefetch prefetch = tile->prefetch;
  const Complex *points = run_dft (transform, (Complex *) tile->points, &prefetch);
  store_rows (compute_values (transform, points, tile),
      spec_shape_values (&transform->last_fused->output), tile->rows, tile->count);
}

const SpecCpuKernel SPEC_CPU_KERNEL = {
    .name = SPEC_CPU_KERNEL_NAME,
    .lanes = SPEC_LANES,
    .halve = halve_rate,
    .halve_wide = halve_wide_rate,
    .take_differences = take_differences,
    .multiply_periods = multiply_periods,
    .interpolate = interpolate_outputs,
    .narrow_without_line = narrow_without_line,
    .analyse = analyse_tile,
    .synthesise = synthesise_tile,
    .accumulate = accumulate_row,
#if SPEC_LANES > 1
    .analyse_lengthwise = analyse_lengthwise,
    .invert_lengthwise = invert_lengthwise,
    .add_up_products = add_up_products,
#endif
    .row_funcs = row_funcs,
    .fft = run_fft,
};
