/* Small forward DFTs on values in registers, in place and in natural order. */
#pragma once

#include "engine/cpu/transform.h"
#include "engine/cpu/vector.h"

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
