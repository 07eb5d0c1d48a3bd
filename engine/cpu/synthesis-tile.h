/* A tile's way back: from rows of spectra to the frames that overlap-add takes. */
#pragma once

#include "engine/cpu/fft.h"
#include "engine/cpu/tile.h"

/* Gradients. A value's formula is the one that the GPU uses, and the compiler vectorises it. */

SPEC_FLAT float *
floats_of (Vec *values)
{
  return (float *) values;
}

/* Turns the gradients in `given` into those of the bands before their log, in `bands`. */
SPEC_FLAT void
undo_band_logs (SpecBandGradients self, const Vec *given, gsize count, Vec *bands)
{
  for (gsize band = 0; band < count; band++) {
    Vec gradient = self.coefficients ? vec_splat (0) : given[band];
    for (gsize k = 0; k < self.coefficients; k++)
      gradient = vec_fma (given[k], vec_splat (self.dct[k * count + band]), gradient);
    float *inputs = floats_of (bands + band);
    for (guint lane = 0; lane < SPEC_LANES; lane++)
      inputs[lane] = spec_log_gradient (self.log, inputs[lane], floats_of (&gradient)[lane]);
  }
}

/* Leaves the gradient of each bin's level in `sums`. */
static void
undo_filterbank (const SpecSynthesisTile *tile, const Vec *powers, Vec *sums)
{
  const SpecOverlap *batch = tile->batch;
  const SpecSpectra *spectra = &batch->spectra;
  const SpecFilterbankStage filterbank = tile->filterbank->filterbank;
  const gsize count = tile->filterbank->output.bins;
  Vec *bands = (Vec *) tile->bands,
      *given = batch->analysed.bands.log.enabled ? bands + count : bands;
  gather_frames (tile->gradients, spectra->gradient_count, NULL, given, 1);
  if (given != bands) {
    if (spectra->is_magnitude)
      take_magnitudes (spectra->floor, powers, spectra->count, sums);
    apply_filterbank (tile->filterbank, spectra->is_magnitude ? sums : powers, bands);
    undo_band_logs (batch->analysed.bands, given, count, bands);
  }

  memset (sums, 0, spectra->count * sizeof *sums);
  for (gsize band = 0; band < count; band++) {
    const SpecFilter filter = filterbank.filters[band];
    const float *weights = filterbank.weights + filter.first_weight;
    const Vec gradient = bands[band];
    Vec *own = sums + filter.first_bin;
    for (gsize i = 0; i < filter.count; i++)
      own[i] = vec_fma (gradient, vec_splat (weights[i]), own[i]);
  }
}

SPEC_FLAT void
find_factors (
    SpecSpectra spectra, gboolean takes_log, const float *restrict powers, float *restrict sums)
{
  const gsize count = (gsize) spectra.count * SPEC_LANES;
  spectra.log.enabled = takes_log;
  if (spectra.is_magnitude) {
    for (gsize i = 0; i < count; i++)
      sums[i] = spec_magnitude_gradient (&spectra, powers[i], sums[i]);
  } else {
    for (gsize i = 0; i < count; i++)
      sums[i] = spec_power_gradient (&spectra, powers[i], sums[i]);
  }
}

/* Multiplies each of the kept bins by what its level's gradient comes to. */
static void
weigh_bins (const SpecSynthesisTile *tile, Complex *bins)
{
  const SpecSpectra *spectra = &tile->batch->spectra;
  const gsize count = spectra->count;
  Vec *powers = (Vec *) tile->points, *sums = powers + count;
  for (gsize k = 0; k < count; k++)
    powers[k] = vec_fma (bins[k].re, bins[k].re, bins[k].im * bins[k].im);
  if (spectra->first == 0)
    powers[0] *= spectra->edge_share;
  if (2 * (spectra->first + count - 1) == tile->batch->windows.size)
    powers[count - 1] *= spectra->edge_share;

  if (tile->filterbank)
    undo_filterbank (tile, powers, sums);
  else
    gather_frames (tile->gradients, count, NULL, sums, 1);
  if (spectra->log.enabled)
    find_factors (*spectra, TRUE, floats_of (powers), floats_of (sums));
  else
    find_factors (*spectra, FALSE, floats_of (powers), floats_of (sums));
  for (gsize k = 0; k < count; k++)
    bins[k] = (Complex){bins[k].re * sums[k], bins[k].im * sums[k]};
}

/* For an even size this undoes unpack_bins (). An odd one gets the bins and their mirrors. */
SPEC_FLAT void
pack_bins (const SpecTransform *transform, const Complex *bins, Complex *points)
{
  const gsize count = transform->points;
  if (!transform->packed) {
    points[0] = complex_swap (bins[0]);
    for (gsize k = 1; k <= count / 2; k++) {
      points[k] = complex_swap (bins[k]);
      points[count - k] = complex_swap (complex_conjugate (bins[k]));
    }
    return;
  }
  for (gsize k = 0; k <= count / 2; k++) {
    const SpecPhasor turn = {transform->unpacker[k].re, -transform->unpacker[k].im};
    const Complex mirror = complex_conjugate (bins[count - k]);
    const Complex even = complex_add (bins[k], mirror);
    const Complex odd =
        complex_times_minus_i (complex_multiply (complex_subtract (bins[k], mirror), turn));
    points[count - k] = complex_swap (complex_conjugate (complex_add (even, odd)));
    points[k] = complex_swap (complex_subtract (even, odd));
  }
}

/* Sample `place` of the frames whose transform is in `points`. */
SPEC_FLAT Vec
read_sample (const guint32 *positions, gboolean is_packed, const Complex *points, gsize place)
{
  const Complex *point = points + positions[is_packed ? place / 2 : place];
  return is_packed && place % 2 ? point->re : point->im;
}

/* Takes the weighed samples back through frame pre-emphasis and remove-dc. */
static void
undo_conditioning (const SpecOverlap *batch, Vec *samples)
{
  const gsize count = batch->windows.window_size;
  const float emphasis = batch->frame_preemphasis;
  const Vec mean = batch->removes_dc ? mean_of (samples, count, 1) * (1 - emphasis) : vec_splat (0);
  samples[0] *= 1 - emphasis;
  for (gsize n = 0; n + 1 < count; n++)
    samples[n] = samples[n] - samples[n + 1] * emphasis - mean;
  samples[count - 1] -= mean;
}

/* The usual frame needs no more than its window, and goes straight from the points to its row. */
static void
store_packed_frames (const SpecSynthesisTile *tile, const guint32 *positions, const Complex *points)
{
  const SpecWindows windows = tile->batch->windows;
  for (gsize next = 0; next < windows.window_size; next += SPEC_LANES) {
    const gsize first = MIN (next, windows.window_size - SPEC_LANES);
    const guint32 *own = positions + (windows.window_offset + first) / 2;
    const Vec weights = vec_load (windows.window + first);
    Vec block[SPEC_LANES];
    SPEC_UNROLL
    for (guint i = 0; i < SPEC_LANES; i++)
      block[i] = read_sample (own, TRUE, points, i);
    vec_transpose (block);
    SPEC_UNROLL
    for (guint lane = 0; lane < SPEC_LANES; lane++)
      vec_store (tile->frames[lane] + first, block[lane] * weights);
  }
}

static void
store_frames (const SpecTransform *transform, const SpecSynthesisTile *tile, const Complex *points)
{
  const SpecOverlap *batch = tile->batch;
  const SpecWindows *windows = &batch->windows;
  const guint32 *positions = spec_transform_get_positions (transform);
  const gboolean is_conditioned = batch->removes_dc || batch->frame_preemphasis != 0;
  if (SPEC_LANES > 1 && transform->packed && !is_conditioned &&
      windows->window_size >= SPEC_LANES &&
      (windows->window_size | windows->window_offset) % 2 == 0) {
    store_packed_frames (tile, positions, points);
    return;
  }
  Vec *samples = (Vec *) tile->bins;
  for (gsize n = 0; n < windows->window_size; n++)
    samples[n] = read_sample (positions, transform->packed, points, windows->window_offset + n) *
        windows->window[n];
  if (is_conditioned)
    undo_conditioning (batch, samples);
  store_rows (samples, windows->window_size, tile->frames, SPEC_LANES);
}

static void
synthesise_tile (const SpecTransform *transform, const SpecSynthesisTile *tile)
{
  const SpecSpectra *spectra = &tile->batch->spectra;
  const gsize size = tile->batch->windows.size, end = spectra->first + spectra->count;
  Complex *bins = (Complex *) tile->bins, *kept = bins + spectra->first;
  memset (bins, 0, spectra->first * sizeof *bins);
  memset (bins + end, 0, (size / 2 + 1 - end) * sizeof *bins);
  gather_frames (tile->spectra, (gsize) 2 * spectra->count, NULL, &kept->re, 1);
  if (spectra->gradients)
    weigh_bins (tile, kept);
  bins[0] = (Complex){bins[0].re * spectra->edge_gain, vec_splat (0)};
  if (transform->packed)
    bins[size / 2] = (Complex){bins[size / 2].re * spectra->edge_gain, vec_splat (0)};

  pack_bins (transform, bins, (Complex *) tile->points);
  SpecCpuPrefetch prefetch = tile->prefetch;
  store_frames (transform, tile, run_dft (transform, (Complex *) tile->points, &prefetch));
}
