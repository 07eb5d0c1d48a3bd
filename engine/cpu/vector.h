/* A vector of SPEC_LANES floats, and what the kernels need beyond C's operators. Every operation
 * rounds the same way at every width, so a frame's bits do not depend on the lanes beside it. */
#pragma once

#include <glib.h>
#include <math.h>
#include <string.h>

#ifdef __FMA__
#include <immintrin.h>
#endif

#define SPEC_FLAT static inline __attribute__ ((always_inline))
#define SPEC_UNROLL _Pragma ("GCC unroll 16")

#if SPEC_LANES == 1
typedef float Vec;
typedef gint32 VecInt;
#else
typedef float Vec __attribute__ ((vector_size (SPEC_LANES * sizeof (float))));
typedef gint32 VecInt __attribute__ ((vector_size (sizeof (Vec))));
#endif

/* Subtracting zero spreads a number over the lanes and costs nothing. */
SPEC_FLAT Vec
vec_splat (float x)
{
  return x - (Vec){0};
}

SPEC_FLAT Vec
vec_load (const float *from)
{
  Vec v;
  memcpy (&v, from, sizeof v);
  return v;
}

SPEC_FLAT void
vec_store (float *to, Vec v)
{
  memcpy (to, &v, sizeof v);
}

/* Keeps a value that has just been loaded in a register. GCC would load it anew for each use, and
 * an FFT then waits for its loads and not for its arithmetic. */
SPEC_FLAT Vec
vec_hold (Vec v)
{
#ifdef __FMA__
  __asm__("" : "+v"(v));
#endif
  return v;
}

SPEC_FLAT VecInt
vec_to_bits (Vec v)
{
  VecInt bits;
  memcpy (&bits, &v, sizeof bits);
  return bits;
}

SPEC_FLAT Vec
vec_from_bits (VecInt bits)
{
  Vec v;
  memcpy (&v, &bits, sizeof v);
  return v;
}

SPEC_FLAT Vec
vec_from_int (VecInt whole)
{
#if SPEC_LANES == 1
  return (float) whole;
#else
  return __builtin_convertvector(whole, Vec);
#endif
}

/* `condition` is the result of a comparison. */
SPEC_FLAT Vec
vec_select (VecInt condition, Vec yes, Vec no)
{
#if SPEC_LANES == 1
  return condition ? yes : no;
#else
  return vec_from_bits ((condition & vec_to_bits (yes)) | (~condition & vec_to_bits (no)));
#endif
}

/* a * b + c */
SPEC_FLAT Vec
vec_fma (Vec a, Vec b, Vec c)
{
#if SPEC_LANES == 16
  return _mm512_fmadd_ps (a, b, c);
#elif SPEC_LANES == 8
  return _mm256_fmadd_ps (a, b, c);
#elif defined(__FMA__) && SPEC_LANES == 1
  return fmaf (a, b, c);
#else
  return a * b + c;
#endif
}

SPEC_FLAT Vec
vec_sqrt (Vec v)
{
  float lanes[SPEC_LANES];
  vec_store (lanes, v);
  for (guint i = 0; i < SPEC_LANES; i++)
    lanes[i] = sqrtf (lanes[i]);
  return vec_load (lanes);
}

#if SPEC_LANES > 1
/* Lanes 0 and 1 change places, and so do 2 and 3, and so on. */
SPEC_FLAT Vec
vec_swap_neighbours (Vec v)
{
#if SPEC_LANES == 16
  return _mm512_permute_ps (v, 0xb1);
#elif SPEC_LANES == 8
  return _mm256_permute_ps (v, 0xb1);
#else
  return (Vec){v[1], v[0], v[3], v[2]};
#endif
}
#endif

/* The two results of each shuffle that a transposition is made of. They treat a vector as quads of
 * four lanes: the first two work within every quad, and the last picks whole quads. */
#if SPEC_LANES == 16
#define VEC_ZIP_LOW _mm512_unpacklo_ps
#define VEC_ZIP_HIGH _mm512_unpackhi_ps
#define VEC_LOW_PAIRS(a, b) _mm512_shuffle_ps (a, b, 0x44)
#define VEC_HIGH_PAIRS(a, b) _mm512_shuffle_ps (a, b, 0xee)
#define VEC_EVEN_QUADS(a, b) _mm512_shuffle_f32x4 (a, b, 0x88)
#define VEC_ODD_QUADS(a, b) _mm512_shuffle_f32x4 (a, b, 0xdd)
#elif SPEC_LANES == 8
#define VEC_ZIP_LOW _mm256_unpacklo_ps
#define VEC_ZIP_HIGH _mm256_unpackhi_ps
#define VEC_LOW_PAIRS(a, b) _mm256_shuffle_ps (a, b, 0x44)
#define VEC_HIGH_PAIRS(a, b) _mm256_shuffle_ps (a, b, 0xee)
#define VEC_EVEN_QUADS(a, b) _mm256_permute2f128_ps (a, b, 0x20)
#define VEC_ODD_QUADS(a, b) _mm256_permute2f128_ps (a, b, 0x31)
#elif SPEC_LANES == 4
#define VEC_ZIP_LOW(a, b) ((Vec){(a)[0], (b)[0], (a)[1], (b)[1]})
#define VEC_ZIP_HIGH(a, b) ((Vec){(a)[2], (b)[2], (a)[3], (b)[3]})
#define VEC_LOW_PAIRS(a, b) ((Vec){(a)[0], (a)[1], (b)[0], (b)[1]})
#define VEC_HIGH_PAIRS(a, b) ((Vec){(a)[2], (a)[3], (b)[2], (b)[3]})
#endif

SPEC_FLAT void
vec_transpose (Vec v[SPEC_LANES])
{
#if SPEC_LANES >= 4
  SPEC_UNROLL
  for (guint i = 0; i < SPEC_LANES; i += 4) {
    const Vec low01 = VEC_ZIP_LOW (v[i], v[i + 1]);
    const Vec low23 = VEC_ZIP_LOW (v[i + 2], v[i + 3]);
    const Vec high01 = VEC_ZIP_HIGH (v[i], v[i + 1]);
    const Vec high23 = VEC_ZIP_HIGH (v[i + 2], v[i + 3]);
    v[i] = VEC_LOW_PAIRS (low01, low23);
    v[i + 1] = VEC_HIGH_PAIRS (low01, low23);
    v[i + 2] = VEC_LOW_PAIRS (high01, high23);
    v[i + 3] = VEC_HIGH_PAIRS (high01, high23);
  }
#endif
#if SPEC_LANES >= 8
  SPEC_UNROLL
  for (guint distance = 4; distance < SPEC_LANES; distance *= 2) {
    SPEC_UNROLL
    for (guint pair = 0; pair < SPEC_LANES / 2; pair++) {
      const guint i = pair / distance * 2 * distance + pair % distance;
      const Vec even = VEC_EVEN_QUADS (v[i], v[i + distance]);
      v[i + distance] = VEC_ODD_QUADS (v[i], v[i + distance]);
      v[i] = even;
    }
  }
#endif
}

#if SPEC_LANES > 1
SPEC_FLAT Vec
vec_reverse (Vec v)
{
#if SPEC_LANES == 16
  return _mm512_permutexvar_ps (
      _mm512_setr_epi32 (15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0), v);
#elif SPEC_LANES == 8
  return _mm256_permutevar8x32_ps (v, _mm256_setr_epi32 (7, 6, 5, 4, 3, 2, 1, 0));
#else
  return (Vec){v[3], v[2], v[1], v[0]};
#endif
}

/* Counts down from the first lane of `above`: 0 1 2 3 below 4 5 6 7 give 4 3 2 1. */
SPEC_FLAT Vec
vec_mirror (Vec below, Vec above)
{
#if SPEC_LANES == 16
  return _mm512_permutex2var_ps (
      below, _mm512_setr_epi32 (16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1), above);
#elif SPEC_LANES == 8
  return _mm256_permutevar8x32_ps (
      _mm256_blend_ps (below, above, 1), _mm256_setr_epi32 (0, 7, 6, 5, 4, 3, 2, 1));
#else
  return (Vec){above[0], below[3], below[2], below[1]};
#endif
}

/* Splits the pairs that two vectors hold into their first and their second numbers. */
SPEC_FLAT void
vec_unzip (Vec low, Vec high, Vec *firsts, Vec *seconds)
{
#if SPEC_LANES == 16
  const VecInt even = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};
  *firsts = _mm512_permutex2var_ps (low, (__m512i) even, high);
  *seconds = _mm512_permutex2var_ps (low, (__m512i) (even + 1), high);
#elif SPEC_LANES == 8
  const Vec even = VEC_EVEN_QUADS (low, high), odd = VEC_ODD_QUADS (low, high);
  *firsts = _mm256_shuffle_ps (even, odd, 0x88);
  *seconds = _mm256_shuffle_ps (even, odd, 0xdd);
#else
  *firsts = (Vec){low[0], low[2], high[0], high[2]};
  *seconds = (Vec){low[1], low[3], high[1], high[3]};
#endif
}

SPEC_FLAT void
vec_zip (Vec firsts, Vec seconds, Vec *low, Vec *high)
{
#if SPEC_LANES == 16
  const VecInt pairs = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
  *low = _mm512_permutex2var_ps (firsts, (__m512i) pairs, seconds);
  *high = _mm512_permutex2var_ps (firsts, (__m512i) (pairs + 8), seconds);
#elif SPEC_LANES == 8
  const Vec even = VEC_ZIP_LOW (firsts, seconds), odd = VEC_ZIP_HIGH (firsts, seconds);
  *low = VEC_EVEN_QUADS (even, odd);
  *high = VEC_ODD_QUADS (even, odd);
#else
  *low = VEC_ZIP_LOW (firsts, seconds);
  *high = VEC_ZIP_HIGH (firsts, seconds);
#endif
}
#endif
