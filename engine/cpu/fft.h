/* The complex DFT of every lane, for any number of points. */
#pragma once

#include "engine/cpu/butterflies.h"
#include "engine/cpu/kernel.h"

/* A block this small stays in the first-level cache through all its remaining passes. */
#define CACHED_POINTS ((gsize) 16 * 1024 / sizeof (Complex))

SPEC_FLAT void
prefetch_lines (SpecByteRange *span, gsize lines)
{
  if (span->next >= span->end)
    return;
  for (gsize line = 0; line < lines; line++)
    __builtin_prefetch (span->next + line * SPEC_CACHE_LINE, 0, 2);
  span->next += lines * SPEC_CACHE_LINE;
}

/* One butterfly's share. A burst of requests would stall on the few that can be in flight. */
SPEC_FLAT void
prefetch_a_little (SpecCpuPrefetch *prefetch)
{
  if (SPEC_LANES == 1)
    return;
  prefetch_lines (&prefetch->input, SPEC_LANES == 16 ? 2 : 1);
  prefetch_lines (&prefetch->output, SPEC_LANES == 16 ? 3 : 2);
}

SPEC_FLAT void
run_butterfly (
    Complex *points, gsize stride, guint radix, const SpecPhasor *roots, const SpecPhasor *twiddles)
{
  Complex x[16];
  SPEC_UNROLL
  for (guint q = 0; q < radix; q++)
    x[q] = (Complex){points[q * stride].re, points[q * stride].im};

  if (radix == 2)
    butterfly_2 (&x[0], &x[1]);
  else if (radix == 4)
    butterfly_4 (x, 1);
  else if (radix == 8)
    butterfly_8 (x, 1);
  else if (radix == 16)
    butterfly_16 (x);
  else
    butterfly_odd (x, radix, roots);

  SPEC_UNROLL
  for (guint q = 0; q < radix; q++) {
    const Complex y = twiddles && q > 0 ? complex_multiply (x[q], twiddles[q - 1]) : x[q];
    points[q * stride].re = y.re;
    points[q * stride].im = y.im;
  }
}

SPEC_FLAT void
run_twiddled_pass (const SpecFftPass *pass, Complex *points, const Complex *end, guint radix,
    SpecCpuPrefetch *prefetch)
{
  const gsize stride = pass->stride;
  const SpecPhasor *twiddles = pass->twiddles;
  if (!twiddles)
    __builtin_unreachable ();
  for (; points < end; points += radix * stride) {
    for (gsize j = 0; j < stride; j++) {
      prefetch_a_little (prefetch);
      run_butterfly (points + j, stride, radix, pass->roots, twiddles + j * (radix - 1));
    }
  }
}

SPEC_FLAT void
run_last_pass (const SpecFftPass *pass, Complex *points, const Complex *end, guint radix,
    SpecCpuPrefetch *prefetch)
{
  for (; points < end; points += radix) {
    prefetch_a_little (prefetch);
    run_butterfly (points, 1, radix, pass->roots, NULL);
  }
}

/* For the radices too rare to earn code of their own. */
static void
run_odd_pass (const SpecFftPass *pass, Complex *points, const Complex *end)
{
  const gsize radix = pass->radix;
  const gsize stride = pass->stride;
  Complex x[SPEC_FFT_MAX_RADIX] = {0};
  for (; points < end; points += radix * stride) {
    for (gsize j = 0; j < stride; j++) {
      for (gsize q = 0; q < radix; q++)
        x[q] = points[j + q * stride];
      butterfly_odd (x, radix, pass->roots);
      points[j] = x[0];
      for (gsize q = 1; q < radix; q++)
        points[j + q * stride] = complex_multiply (x[q], pass->twiddles[j * (radix - 1) + q - 1]);
    }
  }
}

static void
run_pass (const SpecFftPass *pass, Complex *points, const Complex *end, SpecCpuPrefetch *due)
{
  SpecCpuPrefetch prefetch = *due;
  const gboolean last = pass->stride == 1;
  switch (pass->radix) {
    case 2:
      run_last_pass (pass, points, end, 2, &prefetch);
      break;
    case 3:
      run_twiddled_pass (pass, points, end, 3, &prefetch);
      break;
    case 4:
      run_twiddled_pass (pass, points, end, 4, &prefetch);
      break;
    case 5:
      run_twiddled_pass (pass, points, end, 5, &prefetch);
      break;
    case 7:
      if (last)
        run_last_pass (pass, points, end, 7, &prefetch);
      else
        run_twiddled_pass (pass, points, end, 7, &prefetch);
      break;
    case 8:
      if (last)
        run_last_pass (pass, points, end, 8, &prefetch);
      else
        run_twiddled_pass (pass, points, end, 8, &prefetch);
      break;
    case 16:
      run_last_pass (pass, points, end, 16, &prefetch);
      break;
    default:
      run_odd_pass (pass, points, end);
  }
  *due = prefetch;
}

/* Depth first: a pass runs on a large block just before the first cached block within it. */
static void
run_fft (const SpecFft *fft, void *data, SpecCpuPrefetch *prefetch)
{
  Complex *points = data;
  gsize cached = fft->size;
  for (guint s = 0; cached > CACHED_POINTS; s++)
    cached = fft->passes[s].stride;

  for (gsize start = 0; start < fft->size; start += cached) {
    for (guint s = 0; s < fft->pass_count; s++) {
      const SpecFftPass *pass = &fft->passes[s];
      const guint block = pass->radix * pass->stride;
      if (block <= cached || (guint) start % block == 0)
        run_pass (pass, points + start, points + start + MAX (block, cached), prefetch);
    }
  }
}

/* Bluestein's method. The inverse FFT is a forward one between two conjugations. */
static Complex *
run_bluestein (const SpecTransform *transform, Complex *points, SpecCpuPrefetch *prefetch)
{
  const SpecFft *fft = &transform->fft;
  Complex *product = points + fft->size;

  for (guint n = 0; n < transform->points; n++)
    points[n] = complex_multiply (points[n], transform->chirp[n]);
  memset (points + transform->points, 0, (fft->size - transform->points) * sizeof (Complex));
  run_fft (fft, points, prefetch);

  for (guint k = 0; k < fft->size; k++) {
    const Complex bin = complex_multiply (points[fft->positions[k]], transform->filter[k]);
    product[k] = complex_conjugate (bin);
  }
  run_fft (fft, product, prefetch);

  for (guint k = 0; k < transform->points; k++) {
    Complex *bin = &product[fft->positions[k]];
    *bin = complex_multiply (complex_conjugate (*bin), transform->chirp[k]);
  }
  return product;
}

/* Rader's method. In the order of a primitive root's powers, all bins but the first are the first
 * point plus a cyclic convolution of the others. A forward FFT stands in for the inverse one, which
 * only reverses the order. */
static void
run_rader (const SpecTransform *transform, Complex *points, SpecCpuPrefetch *prefetch)
{
  const SpecFft *fft = &transform->fft;
  const gsize size = fft->size;
  const guint32 *powers = transform->powers;
  const guint32 *positions = fft->positions;
  const SpecPhasor *filter = transform->filter;
  Complex *reordered = points + transform->points;
  Complex *product = points + 1;

  for (gsize n = 0; n < size; n++) {
    reordered[n].re = points[powers[n]].re;
    reordered[n].im = points[powers[n]].im;
  }
  run_fft (fft, reordered, prefetch);

  for (gsize k = 0; k < size; k++)
    product[k] = complex_multiply (reordered[positions[k]], filter[k]);
  product[0] = complex_add (product[0], points[0]);
  points[0] = complex_add (points[0], reordered[0]);
  run_fft (fft, product, prefetch);
}

/* spec_transform_get_positions () tells where each bin is in the result. */
static const Complex *
run_dft (const SpecTransform *transform, Complex *points, SpecCpuPrefetch *prefetch)
{
  if (transform->method == SPEC_DFT_BLUESTEIN)
    return run_bluestein (transform, points, prefetch);
  if (transform->method == SPEC_DFT_RADER)
    run_rader (transform, points, prefetch);
  else
    run_fft (&transform->fft, points, prefetch);
  return points;
}
