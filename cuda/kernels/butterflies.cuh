/* Small FFTs on registers, for primes and for products of 2, 3, 5 and 7. Every index and twiddle is
 * a constant. */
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

/* exp (-2 pi i k / Period), for k below Count. */
template <int Count, int Period>
struct Roots {
  float re[Count], im[Count];
  SPEC_CONSTEXPR Roots () : re (), im ()
  {
    for (int k = 0; k < Count; k++) {
      const double turns = double (2 * k > Period ? Period - k : k) / Period;
      re[k] = float (cos_turns (turns));
      im[k] = float (2 * k > Period ? sin_turns (turns) : -sin_turns (turns));
    }
  }
  SPEC_DEVICE Complex operator[] (int k) const
  {
    return {re[k], im[k]};
  }
};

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

/* Bins k and N - k share their products, from the sums and differences of mirrored points. The
 * first sine is taken out as a factor, which turns the last additions into multiply-adds. */
template <int N>
SPEC_DEVICE void
fft_of_odd_prime (Complex *x)
{
  constexpr Roots<N, N> roots;
  const Complex first = x[0];
  Complex sums[N / 2 + 1], differences[N / 2 + 1];
  SPEC_UNROLL
  for (int n = 1; n <= N / 2; n++) {
    sums[n] = x[n] + x[N - n];
    differences[n] = times_minus_i (x[N - n] - x[n]);
    x[0] = x[0] + sums[n];
  }
  SPEC_UNROLL
  for (int k = 1; k <= N / 2; k++) {
    Complex even = add_scaled (first, roots.re[k], sums[1]), odd = differences[1];
    SPEC_UNROLL
    for (int n = 2; n <= N / 2; n++) {
      even = add_scaled (even, roots.re[n * k % N], sums[n]);
      odd = add_scaled (odd, roots.im[n * k % N] / roots.im[k], differences[n]);
    }
    x[k] = add_scaled (even, roots.im[k], odd);
    x[N - k] = add_scaled (even, -roots.im[k], odd);
  }
}

template <int N>
SPEC_DEVICE void fft (Complex *x);

template <int N>
SPEC_DEVICE void
fft_by_halves (Complex *x)
{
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

/* A transforms of B points, then B of A points. Where A and B share no factor, Good and Thomas's
 * order of the points needs no twiddles between the two. */
template <int A, int B>
SPEC_DEVICE void
fft_by_factors (Complex *x)
{
  constexpr int N = A * B;
  constexpr bool ARE_COPRIME = B % A != 0;
  constexpr Roots<N, N> roots;
  Complex rows[A][B], columns[B][A];
  SPEC_UNROLL
  for (int a = 0; a < A; a++) {
    SPEC_UNROLL
    for (int b = 0; b < B; b++)
      rows[a][b] = x[(a * (ARE_COPRIME ? B : 1) + b * A) % N];
    fft<B> (rows[a]);
  }
  SPEC_UNROLL
  for (int b = 0; b < B; b++) {
    SPEC_UNROLL
    for (int a = 0; a < A; a++)
      columns[b][a] = ARE_COPRIME || a * b == 0 ? rows[a][b] : rows[a][b] * roots[a * b];
    fft<A> (columns[b]);
  }
  SPEC_UNROLL
  for (int k = 0; k < N; k++)
    x[k] = columns[k % B][ARE_COPRIME ? k % A : k / B];
}

/* The largest power of `prime` that divides n. */
SPEC_CONSTEXPR int
power_within (int n, int prime)
{
  return n % prime ? 1 : prime * power_within (n / prime, prime);
}

/* In place, in natural order. */
template <int N>
SPEC_DEVICE void
fft (Complex *x)
{
  constexpr int PRIME = N % 2 == 0 ? 2 : N % 3 == 0 ? 3 : N % 5 == 0 ? 5 : N % 7 == 0 ? 7 : N;
  constexpr int POWER = N > 1 ? power_within (N, PRIME) : 1;
  if constexpr (POWER < N)
    fft_by_factors<POWER, N / POWER> (x);
  else if constexpr (PRIME == 2)
    fft_by_halves<N> (x);
  else if constexpr (N > PRIME)
    fft_by_factors<PRIME, N / PRIME> (x);
  else if constexpr (N > 1)
    fft_of_odd_prime<N> (x);
}

/* Turns points k and M - k of the FFT of 2M samples packed in pairs into twice the samples' own
 * bins k and M - k. `twiddle` is -i exp (-pi i k / M). */
SPEC_DEVICE void
split_real (Complex &point, Complex &mirror, Complex twiddle)
{
  const Complex even = point + conjugate (mirror), odd = point - conjugate (mirror);
  point = {even.re + twiddle.re * odd.re - twiddle.im * odd.im,
      even.im + twiddle.re * odd.im + twiddle.im * odd.re};
  mirror = {twice_minus (even.re, point.re), twice_minus (-even.im, -point.im)};
}

/* The table holds the weights of two points to a quad, `stride` quads apart. A thread whose
 * registers are nearly full loads them `InHalves`, since it may have no four free ones in a row. */
template <int Count, bool InHalves = false>
SPEC_DEVICE void
apply_window (const float *table, unsigned stride, Complex *x)
{
  SPEC_UNROLL
  for (int i = 0; i < Count; i += 2) {
    const Quad weights = InHalves
        ? Quad{load_point (table, i * stride), load_point (table, i * stride + 1)}
        : load_table (table, i / 2 * stride);
    x[i] = {x[i].re * weights.low.re, x[i].im * weights.low.im};
    if (i + 1 < Count)
      x[i + 1] = {x[i + 1].re * weights.high.re, x[i + 1].im * weights.high.im};
  }
}

/* The FFTs of the later passes, whose point j is first multiplied by a twiddle w^j. */

template <int N>
struct Twiddles {
  Complex at[N];
};

/* The table holds only w, w^2, w^4 and so on, two to a quad and `stride` quads apart. Multiplying
 * is quicker than loading the others, and a product of so few factors stays within two ulp. */
template <int N>
SPEC_DEVICE Twiddles<N>
derive_twiddles (const float *table, unsigned stride)
{
  Twiddles<N> w;
  SPEC_UNROLL
  for (int quad = 0; 1 << 2 * quad < N; quad++) {
    const Quad both = load_table (table, quad * stride);
    w.at[1 << 2 * quad] = both.low;
    if (2 << 2 * quad < N)
      w.at[2 << 2 * quad] = both.high;
  }
  SPEC_UNROLL
  for (int j = 3; j < N; j++)
    if (j & (j - 1))
      w.at[j] = w.at[j & (j - 1)] * w.at[j & -j];
  return w;
}

/* In place, in natural order. Unless `is_twiddled`, w is taken to be 1. */
template <int N>
SPEC_DEVICE void
twiddled_fft (Complex *x, const Twiddles<N> &w, bool is_twiddled = true)
{
  SPEC_UNROLL
  for (int j = 1; j < N; j++)
    x[j] = is_twiddled ? x[j] * w.at[j] : x[j];
  fft<N> (x);
}

/* The FFT of the mirror image of the column whose twiddles these are. Its own are their conjugates,
 * but for a factor that only rotates the outputs by one place. The outputs come in reverse order,
 * so that each has the same index as the column's output that split_real () pairs it with. */
template <int N>
SPEC_DEVICE void
mirrored_fft (Complex *x, const Twiddles<N> &w)
{
  Complex turned[N];
  SPEC_UNROLL
  for (int j = 0; j < N; j++)
    turned[j] = j ? x[j] * conjugate (w.at[j]) : x[j];
  fft<N> (turned);
  SPEC_UNROLL
  for (int q = 0; q < N; q++)
    x[q] = turned[(N - q) % N];
}

/* For the kernels that choose their radices at run time. */

template <int Value>
struct Radix {
  static constexpr int VALUE = Value;
};

/* In a switch over a list of radices: calls `run` with the radix as a type. */
#define RUN_RADIX(value)                                                                           \
  case value:                                                                                      \
    run (Radix<value> ());                                                                         \
    break;

template <int R>
SPEC_DEVICE void
gather_points (const Complex *first, unsigned stride, Complex *x)
{
  SPEC_UNROLL
  for (int j = 0; j < R; j++)
    x[j] = first[j * stride];
}

/* Its addresses are worked out afresh, since keeping those of the loads would spill. */
template <int R>
SPEC_DEVICE void
scatter_points (const Complex *x, Complex *first, unsigned stride)
{
  stride = opaque (stride);
  SPEC_UNROLL
  for (int j = 0; j < R; j++)
    first[j * stride] = x[j];
}
