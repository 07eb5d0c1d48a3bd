/* The little that differs between a GPU and the host. Kernels are written as phases, functions of
 * the thread index, so that tests run the very same code with no GPU. */
#pragma once

#include <math.h>

#include "cuda/kernels/args.h"

#ifdef __CUDACC__
#define SPEC_DEVICE __device__ __forceinline__
#define SPEC_CONSTEXPR __host__ __device__ constexpr
#define SPEC_PRAGMA(text) _Pragma (#text)
#define SPEC_INLINED                                                                               \
  __attribute__ ((always_inline)) /* for a lambda so large that it would be called */
#else
#define SPEC_DEVICE inline
#define SPEC_CONSTEXPR constexpr
#define SPEC_PRAGMA(text)
#define SPEC_INLINED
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

SPEC_DEVICE float
element_of (const Quad &quad, int i)
{
  return i == 0 ? quad.low.re : i == 1 ? quad.low.im : i == 2 ? quad.high.re : quad.high.im;
}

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

/* Runs `work` on each of the block's threads. */
template <class Work>
SPEC_DEVICE void
on_each_thread (unsigned threads, Work work)
{
  /* Read afresh, or the compiler keeps every phase's addresses in registers and spills. */
  unsigned thread;
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(thread));
  __builtin_assume (thread < threads);
  work (thread);
}

SPEC_DEVICE void
barrier ()
{
  __syncthreads ();
}

/* A barrier, which also says whether `holds` returned true on any thread. */
template <class Holds>
SPEC_DEVICE bool
on_any_thread (unsigned threads, Holds holds)
{
  bool result;
  on_each_thread (threads, [&] (unsigned thread) { result = holds (thread); });
  return __syncthreads_or (result);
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
template <class Value>
SPEC_DEVICE Value *
opaque (Value *pointer)
{
  asm volatile("" : "+l"(pointer));
  return pointer;
}

SPEC_DEVICE uint32_t
opaque (uint32_t number)
{
  asm volatile("" : "+r"(number));
  return number;
}

/* For a condition that is the same on all threads. Saying so lets a warp keep it once, and not in
 * a register of each thread. */
SPEC_DEVICE bool
uniformly (bool condition)
{
  return __all_sync (~0U, condition);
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

/* For a point that is read only once, and should not push tables out of the L1 cache. */
SPEC_DEVICE Complex
load_point_once (const void *array, uint32_t index)
{
  Complex point;
  asm("ld.global.nc.L1::evict_first.v2.f32 {%0, %1}, [%2];"
      : "=f"(point.re), "=f"(point.im)
      : "l"(static_cast<const Complex *> (array) + index));
  return point;
}

SPEC_DEVICE void
prefetch (const uint8_t *address)
{
  asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
}

/* x if the word has that bit, else 0. Written out, so that one instruction tests many bits. */
SPEC_DEVICE float
keep_if_set (float x, uint32_t word, uint32_t bit)
{
  asm("{ .reg .pred p; .reg .b32 t; and.b32 t, %1, %2; setp.ne.u32 p, t, 0;"
      "selp.f32 %0, %0, 0f00000000, p; }"
      : "+f"(x)
      : "r"(word), "r"(bit));
  return x;
}

/* A store that stays a global one, even through an opaque () pointer. */
template <class Value>
SPEC_DEVICE void
store_output (Value *address, Value value)
{
  __builtin_assume (__isGlobal (address));
  *address = value;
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

/* 2 a - b. Left to itself, the compiler doubles by adding, which takes an instruction more. */
SPEC_DEVICE float
twice_minus (float a, float b)
{
  return fmaf (2, a, -b);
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

#else

template <class Work>
void
on_each_thread (unsigned threads, Work work)
{
  for (unsigned thread = 0; thread < threads; thread++)
    work (thread);
}

inline void
barrier ()
{
}

template <class Holds>
bool
on_any_thread (unsigned threads, Holds holds)
{
  bool result = false;
  on_each_thread (threads, [&] (unsigned thread) { result |= holds (thread); });
  return result;
}

template <class Value, int Threads>
struct PerThread {
  Value values[Threads];
  Value &operator[] (unsigned thread)
  {
    return values[thread];
  }
};

template <class Value>
Value
opaque (Value value)
{
  return value;
}

inline bool
uniformly (bool condition)
{
  return condition;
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

inline Complex
load_point_once (const void *array, uint32_t index)
{
  return static_cast<const Complex *> (array)[index];
}

/* A real read, so that ASan checks the address. */
inline void
prefetch (const uint8_t *address)
{
  (void) *static_cast<const volatile uint8_t *> (address);
}

inline float
keep_if_set (float x, uint32_t word, uint32_t bit)
{
  return word & bit ? x : 0;
}

template <class Value>
void
store_output (Value *address, Value value)
{
  *address = value;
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

inline float
twice_minus (float a, float b)
{
  return 2 * a - b;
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

#endif

/* Runs `work` on every thread of the block, then waits for them all. */
template <class Work>
SPEC_DEVICE void
phase (unsigned threads, Work work)
{
  on_each_thread (threads, work);
  barrier ();
}

template <int Threads, class Work>
SPEC_DEVICE void
phase (Work work)
{
  phase (Threads, work);
}

/* `reciprocal` is spec_reciprocal () of the divisor. */
SPEC_DEVICE uint32_t
divide (uint32_t dividend, uint32_t reciprocal)
{
  return (uint32_t) ((uint64_t) (2 * dividend) * reciprocal >> 32);
}

SPEC_DEVICE uint32_t
divide (uint32_t dividend, SpecDivisor divisor)
{
  return divide (dividend, divisor.multiplier) >> divisor.shift;
}

SPEC_DEVICE Complex
load_point (const void *array, uint32_t index)
{
  return bit_cast<Complex> (load_input<double> (static_cast<const Complex *> (array) + index));
}

/* A loop of at most one turn. From a plain condition the compiler would make instructions that take
 * their time whether or not they are wanted. */
template <class Work>
SPEC_DEVICE void
branch_if (bool is_wanted, Work work)
{
  SPEC_NO_UNROLL
  for (uint32_t turns = opaque ((uint32_t) is_wanted); turns > 0; turns = opaque (turns - 1))
    work ();
}
