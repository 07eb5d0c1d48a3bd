/* The little that differs between a GPU and the host. Kernels are written as phases, functions of
 * the thread index, so that tests run the very same code with no GPU. */
#pragma once

#include <math.h>

#include "cuda/kernels/args.h"

#ifdef __CUDACC__
#define SPEC_DEVICE __device__ __forceinline__
#define SPEC_CONSTEXPR __host__ __device__ constexpr
#define SPEC_PRAGMA(text) _Pragma (#text)
#else
#define SPEC_DEVICE inline
#define SPEC_CONSTEXPR constexpr
#define SPEC_PRAGMA(text)
#endif

#define SPEC_UNROLL SPEC_PRAGMA (unroll)
#define SPEC_UNROLL_BY(count) SPEC_PRAGMA (unroll (count))
#define SPEC_NO_UNROLL SPEC_UNROLL_BY (1)

struct alignas (8) Complex {
  float re, im;
};

/* Two points, or four bins: the widest access there is. */
struct alignas (16) Quad {
  Complex low, high;
};

template <class To, class From>
SPEC_DEVICE To
bit_cast (From from)
{
  To to;
  memcpy (&to, &from, sizeof to);
  return to;
}

SPEC_DEVICE uint32_t
smaller (uint32_t a, uint32_t b)
{
  return a < b ? a : b;
}

#ifdef __CUDACC__

/* Runs `work` on every thread of the block, then waits for them all. */
template <int Threads, class Work>
SPEC_DEVICE void
phase (Work work)
{
  /* Read afresh, or the compiler keeps every phase's addresses in registers and spills. */
  unsigned thread;
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(thread));
  __builtin_assume (thread < Threads);
  work (thread);
  __syncthreads ();
}

/* Registers that last from one phase to the next. */
template <class Value, int Threads>
struct PerThread {
  Value value;
  SPEC_DEVICE Value &operator[] (unsigned)
  {
    return value;
  }
};

/* Hides where a value came from, so that the compiler cannot compute it earlier and keep it. */
SPEC_DEVICE const uint8_t *
opaque (const uint8_t *pointer)
{
  asm volatile("" : "+l"(pointer));
  return pointer;
}

/* Volatile, or the compiler lifts whole tables out of the frame loop and spills them. */
SPEC_DEVICE Quad
load_table (const float *table, unsigned quad)
{
  Quad q;
  asm volatile("ld.global.nc.v4.f32 {%0, %1, %2, %3}, [%4];"
               : "=f"(q.low.re), "=f"(q.low.im), "=f"(q.high.re), "=f"(q.high.im)
               : "l"(reinterpret_cast<const Quad *> (table) + quad));
  return q;
}

template <class Value>
SPEC_DEVICE Value
load_input (const void *address)
{
  return __ldg (static_cast<const Value *> (address));
}

SPEC_DEVICE void
prefetch (const uint8_t *address)
{
  asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
}

/* Within 2 ulp, and without the exact forms' subroutine calls. */
SPEC_DEVICE float
fast_sqrt (float x)
{
  asm("sqrt.approx.f32 %0, %0;" : "+f"(x));
  return x;
}

SPEC_DEVICE float
fast_log2 (float normal)
{
  asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(normal));
  return normal;
}

SPEC_DEVICE float
fast_divide (float a, float b)
{
  return __fdividef (a, b);
}

/* The word's two S16 halves, times the two low bytes of `weights`, added up. */
SPEC_DEVICE int32_t
weigh_halves (uint32_t word, uint32_t weights)
{
  return __dp2a_lo ((int) word, (int) weights, 0);
}

SPEC_DEVICE uint32_t
swap_bytes (uint32_t word)
{
  return __byte_perm (word, 0, 0x0123);
}

SPEC_DEVICE void
raise_atomically (uint32_t *maximum, uint32_t value)
{
  atomicMax (maximum, value);
}

#else

template <int Threads, class Work>
void
phase (Work work)
{
  for (unsigned thread = 0; thread < Threads; thread++)
    work (thread);
}

template <class Value, int Threads>
struct PerThread {
  Value values[Threads];
  Value &operator[] (unsigned thread)
  {
    return values[thread];
  }
};

inline const uint8_t *
opaque (const uint8_t *pointer)
{
  return pointer;
}

inline Quad
load_table (const float *table, unsigned quad)
{
  return reinterpret_cast<const Quad *> (table)[quad];
}

/* A typed load, so that UBSan reports what would be a misaligned access on a GPU. */
template <class Value>
Value
load_input (const void *address)
{
  return *static_cast<const Value *> (address);
}

/* A real read, so that ASan checks the address. */
inline void
prefetch (const uint8_t *address)
{
  (void) *static_cast<const volatile uint8_t *> (address);
}

inline float
fast_sqrt (float x)
{
  return sqrtf (x);
}

inline float
fast_log2 (float normal)
{
  return log2f (normal);
}

inline float
fast_divide (float a, float b)
{
  return a / b;
}

inline int32_t
weigh_halves (uint32_t word, uint32_t weights)
{
  return (int16_t) word * (int8_t) weights + (int16_t) (word >> 16) * (int8_t) (weights >> 8);
}

inline uint32_t
swap_bytes (uint32_t word)
{
  return __builtin_bswap32 (word);
}

inline void
raise_atomically (uint32_t *maximum, uint32_t value)
{
  *maximum = value > *maximum ? value : *maximum;
}

#endif

SPEC_DEVICE Complex
load_point (const void *array, uint32_t index)
{
  return bit_cast<Complex> (load_input<double> (static_cast<const Complex *> (array) + index));
}
