/* Small FFTs on registers, for sizes 2^a and 5 x 2^a. Every index and twiddle is a constant. */
#pragma once

#include "cuda/kernels/portable.cuh"

SPEC_DEVICE Complex
operator+ (Complex a, Complex b)
{
  return {a.re + b.re, a.im + b.im};
}

SPEC_DEVICE Complex
operator- (Complex a, Complex b)
{
  return {a.re - b.re, a.im - b.im};
}

SPEC_DEVICE Complex
operator* (Complex a, Complex b)
{
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

SPEC_DEVICE Complex
conjugate (Complex a)
{
  return {a.re, -a.im};
}

SPEC_DEVICE Complex
times_minus_i (Complex a)
{
  return {a.im, -a.re};
}

SPEC_DEVICE Complex
add_scaled (Complex a, float scale, Complex b)
{
  return {a.re + scale * b.re, a.im + scale * b.im};
}

/* cos (2 pi turns) for |turns| <= 1/2, by its series: the library's is not constexpr. */
SPEC_CONSTEXPR double
cos_turns (double turns)
{
  const double angle = 2 * M_PI * turns;
  double term = 1, sum = 1;
  for (int n = 2; n < 40; n += 2) {
    term *= -angle * angle / (n * (n - 1));
    sum += term;
  }
  return sum;
}

SPEC_CONSTEXPR double
sin_turns (double turns)
{
  return cos_turns (turns - 0.25);
}

/* even +- odd x exp (-2 pi i K / N). Taking the larger of cosine and sine out as a factor makes it
 * six fused multiply-adds. */
template <int N, int K>
SPEC_DEVICE void
butterfly (Complex even, Complex odd, Complex &sum, Complex &difference)
{
  constexpr double cosine = cos_turns (double (K) / N), sine = sin_turns (double (K) / N);
  if constexpr (K == 0 || 4 * K == N) {
    const Complex turned = K == 0 ? odd : times_minus_i (odd);
    sum = even + turned;
    difference = even - turned;
  } else {
    constexpr bool by_cosine = cosine * cosine >= sine * sine;
    constexpr float factor = by_cosine ? cosine : sine;
    constexpr float ratio = by_cosine ? sine / cosine : cosine / sine;
    const Complex turned = by_cosine ? add_scaled (odd, ratio, times_minus_i (odd))
                                     : add_scaled (times_minus_i (odd), ratio, odd);
    sum = add_scaled (even, factor, turned);
    difference = add_scaled (even, -factor, turned);
  }
}

template <int N, int K = 0>
SPEC_DEVICE void
join_halves (const Complex *even, const Complex *odd, Complex *out)
{
  butterfly<N, K> (even[K], odd[K], out[K], out[K + N / 2]);
  if constexpr (K + 1 < N / 2)
    join_halves<N, K + 1> (even, odd, out);
}

SPEC_DEVICE void
fft5 (Complex *x)
{
  constexpr float cos1 = cos_turns (0.2), cos2 = cos_turns (0.4), sin1 = sin_turns (0.2);
  constexpr float sine_ratio = sin_turns (0.4) / sin_turns (0.2);
  const Complex sum1 = x[1] + x[4], difference1 = times_minus_i (x[1] - x[4]);
  const Complex sum2 = x[2] + x[3], difference2 = times_minus_i (x[2] - x[3]);
  const Complex even1 = add_scaled (add_scaled (x[0], cos1, sum1), cos2, sum2);
  const Complex even2 = add_scaled (add_scaled (x[0], cos2, sum1), cos1, sum2);
  const Complex odd1 = add_scaled (difference1, sine_ratio, difference2);
  const Complex odd2 = add_scaled (difference2, -sine_ratio, difference1);
  x[0] = x[0] + sum1 + sum2;
  x[1] = add_scaled (even1, sin1, odd1);
  x[4] = add_scaled (even1, -sin1, odd1);
  x[2] = add_scaled (even2, -sin1, odd2);
  x[3] = add_scaled (even2, sin1, odd2);
}

/* In place, in natural order. */
template <int N>
SPEC_DEVICE void
fft (Complex *x)
{
  if constexpr (N == 5) {
    fft5 (x);
  } else if constexpr (N > 1) {
    static_assert (N % 2 == 0);
    Complex even[N / 2], odd[N / 2];
    SPEC_UNROLL
    for (int i = 0; i < N / 2; i++) {
      even[i] = x[2 * i];
      odd[i] = x[2 * i + 1];
    }
    fft<N / 2> (even);
    fft<N / 2> (odd);
    join_halves<N> (even, odd, x);
  }
}

/* Turns points k and M - k of the FFT of 2M samples packed in pairs into twice the samples' own
 * bins k and M - k. `twiddle` is -i exp (-pi i k / M). */
SPEC_DEVICE void
split_real (Complex &point, Complex &mirror, Complex twiddle)
{
  const Complex even = point + conjugate (mirror), odd = point - conjugate (mirror);
  point = {even.re + twiddle.re * odd.re - twiddle.im * odd.im,
      even.im + twiddle.re * odd.im + twiddle.im * odd.re};
  mirror = {2 * even.re - point.re, point.im - 2 * even.im};
}
