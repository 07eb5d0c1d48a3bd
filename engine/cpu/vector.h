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
