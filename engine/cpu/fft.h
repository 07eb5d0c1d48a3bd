/* The complex DFT of every lane, for any number of points. */
#pragma once

#include "engine/cpu/kernel.h"
#include "engine/cpu/vector.h"

/* Small forward DFTs on values in registers, in place and in natural order. */

typedef struct {
  Vec re;
  Vec im;
} Complex;

SPEC_FLAT Complex
complex_add (Complex a, Complex b)
{
  return (Complex){a.re + b.re, a.im + b.im};
}

SPEC_FLAT Complex
complex_subtract (Complex a, Complex b)
{
  return (Complex){a.re - b.re, a.im - b.im};
}

SPEC_FLAT Complex
complex_conjugate (Complex a)
{
  return (Complex){a.re, -a.im};
}

SPEC_FLAT Complex
complex_times_minus_i (Complex a)
{
  return (Complex){a.im, -a.re};
}

/* The inverse transform is a forward one, with the real and the imaginary parts swapped before and
 * after it. */
SPEC_FLAT Complex
complex_swap (Complex a)
{
  return (Complex){a.im, a.re};
}

SPEC_FLAT Complex
complex_multiply (Complex a, SpecPhasor b)
{
  const Vec re = vec_splat (b.re);
  const Vec im = vec_splat (b.im);
  return (Complex){vec_fma (a.re, re, -(a.im * im)), vec_fma (a.im, re, a.re * im)};
}

/* a * scale + b */
SPEC_FLAT Complex
complex_scale_add (Complex a, float scale, Complex b)
{
  return (Complex){
      vec_fma (a.re, vec_splat (scale), b.re), vec_fma (a.im, vec_splat (scale), b.im)};
}

SPEC_FLAT void
butterfly_2 (Complex *a, Complex *b)
{
  const Complex sum = complex_add (*a, *b);
  *b = complex_subtract (*a, *b);
  *a = sum;
}

SPEC_FLAT void
butterfly_4 (Complex *x, gsize step)
{
  const Complex even_sum = complex_add (x[0], x[2 * step]);
  const Complex even_gap = complex_subtract (x[0], x[2 * step]);
  const Complex odd_sum = complex_add (x[step], x[3 * step]);
  const Complex odd_gap = complex_times_minus_i (complex_subtract (x[step], x[3 * step]));
  x[0] = complex_add (even_sum, odd_sum);
  x[step] = complex_add (even_gap, odd_gap);
  x[2 * step] = complex_subtract (even_sum, odd_sum);
  x[3 * step] = complex_subtract (even_gap, odd_gap);
}

/* low, high = even +- odd * exp (-2 pi i * sixteenths / 16), for 0 to 7 sixteenths. Taking the
 * cosine out as a common factor leaves nothing but multiply-adds. */
SPEC_FLAT void
join_halves (Complex even, Complex odd, guint sixteenths, Complex *low, Complex *high)
{
  static const float cosines[] = {1, 0.92387953251F, 0.70710678119F, 0.38268343237F};
  static const float tangents[] = {0, 0.41421356237F, 1, 2.41421356237F};
  const guint angle = sixteenths % 4;
  if (sixteenths >= 4)
    odd = complex_times_minus_i (odd);
  if (angle == 0) {
    *low = complex_add (even, odd);
    *high = complex_subtract (even, odd);
    return;
  }
  odd = complex_scale_add (complex_times_minus_i (odd), tangents[angle], odd);
  *low = complex_scale_add (odd, cosines[angle], even);
  *high = complex_scale_add (odd, -cosines[angle], even);
}

/* Turns the spectra of the even and the odd points, interleaved, into that of all `radix`. */
SPEC_FLAT void
join_spectra (Complex *x, gsize step, gsize radix)
{
  Complex y[16];
  SPEC_UNROLL
  for (gsize k = 0; k < radix / 2; k++)
    join_halves (x[2 * k * step], x[(2 * k + 1) * step], k * 16 / radix, &y[k], &y[k + radix / 2]);
  SPEC_UNROLL
  for (gsize k = 0; k < radix; k++)
    x[k * step] = y[k];
}

SPEC_FLAT void
butterfly_8 (Complex *x, gsize step)
{
  butterfly_4 (x, 2 * step);
  butterfly_4 (x + step, 2 * step);
  join_spectra (x, step, 8);
}

SPEC_FLAT void
butterfly_16 (Complex *x)
{
  butterfly_8 (x, 2);
  butterfly_8 (x + 1, 2);
  join_spectra (x, 1, 16);
}

/* Takes the loops out of the butterflies of radix 3, 5 and 7. */
#define UNROLL_PAIRS _Pragma ("GCC unroll 3")

/* Bins k and radix - k share their products, from the sums and gaps of mirrored points. */
SPEC_FLAT void
butterfly_odd (Complex *x, guint radix, const SpecPhasor *roots)
{
  const guint pairs = radix / 2;
  const Complex first = x[0];
  Complex sums[SPEC_FFT_MAX_RADIX / 2 + 1];
  Complex gaps[SPEC_FFT_MAX_RADIX / 2 + 1];
  UNROLL_PAIRS
  for (guint n = 1; n <= pairs; n++) {
    sums[n] = complex_add (x[n], x[radix - n]);
    gaps[n] = complex_subtract (x[n], x[radix - n]);
    x[0] = complex_add (x[0], sums[n]);
  }

  UNROLL_PAIRS
  for (guint k = 1; k <= pairs; k++) {
    Complex even = complex_scale_add (sums[1], roots[k].re, first);
    Complex odd = {gaps[1].re * roots[k].im, gaps[1].im * roots[k].im};
    UNROLL_PAIRS
    for (guint n = 2, root = k; n <= pairs; n++) {
      root = root + k < radix ? root + k : root + k - radix;
      even = complex_scale_add (sums[n], roots[root].re, even);
      odd = complex_scale_add (gaps[n], roots[root].im, odd);
    }
    x[k] = complex_subtract (even, complex_times_minus_i (odd));
    x[radix - k] = complex_add (even, complex_times_minus_i (odd));
  }
}

SPEC_FLAT void
butterfly (Complex *x, guint radix, const SpecPhasor *roots)
{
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
}

/* A block this small stays in the first-level cache through all its remaining passes. */
#define CACHED_POINTS ((gsize) 16 * 1024 / sizeof (Complex))

/* `lines` is at least 1 unless the span is empty. */
SPEC_FLAT void
prefetch_lines (SpecByteRange *span, gsize lines)
{
  if (span->next >= span->end)
    return;
  do {
    __builtin_prefetch (span->next, 0, 2);
    span->next += SPEC_CACHE_LINE;
  } while (--lines > 0);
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
    x[q] = (Complex){vec_hold (points[q * stride].re), vec_hold (points[q * stride].im)};

  butterfly (x, radix, roots);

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
