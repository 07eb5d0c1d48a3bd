/* The stages of a tile. The build defines SPEC_CPU_KERNEL, SPEC_CPU_KERNEL_NAME and SPEC_LANES for
 * each instruction set. */
#include "engine/cpu/kernel.h"

#include "engine/cpu/fft.h"
#include "engine/cpu/resample-sums.h"
#include "engine/cpu/vector.h"
#include "engine/plan/half.h"

/* The frame stage: from a tile's samples to the FFT's points. */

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
SPEC_FLAT Vec
mean_of (const Vec *samples, gsize count, gsize step)
{
  const gsize block = 16;
  Vec total = {0};
  Vec excess = {0};
  for (gsize first = 0; first < count; first += block) {
    Vec sum = {0};
    for (gsize i = first; i < MIN (first + block, count); i++)
      sum += samples[i * step];
    sum -= excess;
    const Vec next = total + sum;
    excess = next - total - sum;
    total = next;
  }
  return total / (float) count;
}

SPEC_FLAT void
condition_and_window (const SpecTransform *transform, Vec *samples, gsize step)
{
  const SpecFrameStage *frame = &transform->plan->frame->frame;
  const gsize count = transform->plan->settings.window_size;
  const gboolean emphasise = frame->frame_preemphasis != 0;
  const Vec mean = frame->removes_dc ? mean_of (samples, count, step) : vec_splat (0);
  const Vec factor = vec_splat ((float) -frame->frame_preemphasis);

  Vec previous = samples[0] - mean;
  for (gsize i = 0; i < count; i++) {
    const Vec sample = samples[i * step] - mean;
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
  const gboolean condition =
      plan->frame->frame.removes_dc || plan->frame->frame.frame_preemphasis != 0;
  Vec *samples = (Vec *) tile->points + plan->window_offset * components + component;
  gather_frames (tile->frames[component], plan->settings.window_size,
      condition ? NULL : transform->window, samples, components);
  if (condition)
    condition_and_window (transform, samples, components);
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
    const SpecPowerFloor floor = stage->spectrum.floor;
    const gsize end = first_bin + stage->output.bins;
    for (gsize k = first_bin; k < end && floor.least > 0; k++)
      bins[k] = vec_select (bins[k] < floor.least, vec_splat (floor.least), bins[k]);
    for (gsize k = first_bin; k < end; k++)
      bins[k] = vec_sqrt (bins[k] + floor.addend);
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
store_rows (const Vec *values, gsize count, const SpecTile *tile)
{
  const guint rows = tile->count;
  gsize first = 0;
  for (; count >= LONG_ROW_VALUES && first + STAGED_VALUES <= count; first += STAGED_VALUES) {
    Vec staged[STAGED_VALUES];
    for (gsize i = 0; i < STAGED_VALUES; i += SPEC_LANES)
      turn_into_rows (values + first + i, staged + i);
    for (guint lane = 0; lane < rows; lane++) {
      float *row = tile->rows[lane] + first;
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

/* The row stages. Here the lanes run along one frame's row. */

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

static void
analyse_tile (const SpecTransform *transform, const SpecTile *tile)
{
  load_points (transform, tile);
  SpecCpuPrefetch prefetch = tile->prefetch;
  const Complex *points = run_dft (transform, (Complex *) tile->points, &prefetch);
  store_rows (compute_values (transform, points, tile),
      spec_shape_values (&transform->last_fused->output), tile);
}

const SpecCpuKernel SPEC_CPU_KERNEL = {
    .name = SPEC_CPU_KERNEL_NAME,
    .lanes = SPEC_LANES,
    .halve = halve_rate,
    .multiply_periods = multiply_periods,
    .interpolate = interpolate_outputs,
    .analyse = analyse_tile,
    .accumulate = accumulate_row,
    .row_funcs = row_funcs,
    .fft = run_fft,
};
