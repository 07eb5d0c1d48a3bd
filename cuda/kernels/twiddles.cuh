/* The FFTs of the later passes, whose point j is first multiplied by a twiddle w^j. */
#pragma once

#include "cuda/kernels/butterflies.cuh"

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
