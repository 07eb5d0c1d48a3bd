/* IEEE 754 half precision, which C11 has no type for. Kernels include this too, so it uses no GLib.
 * The host's versions have no branches, so that loops over them vectorise. */
#pragma once

#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define SPEC_INLINE static __host__ __device__ __forceinline__
#else
#define SPEC_INLINE static inline
#endif

typedef uint16_t SpecHalf;

#ifdef __CUDA_ARCH__

SPEC_INLINE SpecHalf
spec_half_from_float (float value)
{
  SpecHalf half;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
  return half;
}

SPEC_INLINE float
spec_half_to_float (SpecHalf half)
{
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half));
  return value;
}

#else

/* The difference between the two types' exponent biases, in a float's bits. */
#define SPEC_HALF_REBIAS ((127U - 15U) << 23)

SPEC_INLINE uint32_t
spec_float_to_bits (float value)
{
  uint32_t bits;
  memcpy (&bits, &value, sizeof bits);
  return bits;
}

SPEC_INLINE float
spec_float_from_bits (uint32_t bits)
{
  float value;
  memcpy (&value, &bits, sizeof value);
  return value;
}

/* Rounds to the nearest, and a tie to even. From 65520 on, that is infinity. */
SPEC_INLINE SpecHalf
spec_half_from_float (float value)
{
  const uint32_t bits = spec_float_to_bits (value), size = bits & 0x7fffffff;
  const uint32_t normal = (size - SPEC_HALF_REBIAS + 0xfff + (size >> 13 & 1)) >> 13;
  /* Floats just above 0.5 lie as far apart as subnormal halves, so the addition does the rounding.
   */
  const uint32_t subnormal = spec_float_to_bits (spec_float_from_bits (size) + 0.5F) & 0x7ff;
  const uint32_t is_subnormal = 0 - (uint32_t) (size < SPEC_HALF_REBIAS + (1U << 23));
  const uint32_t rounded = (subnormal & is_subnormal) | (normal & ~is_subnormal);
  const uint32_t nan_bit = size > 0x7f800000 ? 0x200 : 0;
  return (SpecHalf) ((bits >> 16 & 0x8000) | (rounded < 0x7c00 ? rounded : 0x7c00) | nan_bit);
}

SPEC_INLINE float
spec_half_to_float (SpecHalf half)
{
  const uint32_t size = half & 0x7fffU;
  const uint32_t normal = (size << 13) + (size < 0x7c00 ? 1 : 2) * SPEC_HALF_REBIAS;
  const uint32_t subnormal = spec_float_to_bits ((float) (int32_t) size / (1 << 24));
  const uint32_t is_subnormal = 0 - (uint32_t) (size < 0x400);
  return spec_float_from_bits (
      (half & 0x8000U) << 16 | (subnormal & is_subnormal) | (normal & ~is_subnormal));
}

#endif

/* The halves need no alignment in these two. */
static inline void
spec_halves_to_floats (const void *halves, size_t count, float *floats)
{
  for (size_t i = 0; i < count; i++) {
    SpecHalf half;
    memcpy (&half, (const uint8_t *) halves + i * sizeof half, sizeof half);
    floats[i] = spec_half_to_float (half);
  }
}

static inline void
spec_halves_from_floats (const float *floats, size_t count, void *halves)
{
  for (size_t i = 0; i < count; i++) {
    const SpecHalf half = spec_half_from_float (floats[i]);
    memcpy ((uint8_t *) halves + i * sizeof half, &half, sizeof half);
  }
}
