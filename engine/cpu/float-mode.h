/* Arithmetic on denormals is a hundred times slower on many processors, and a fading signal is full
 * of them. The mode belongs to the thread, which may be the application's, so it is put back. */
#pragma once

#include <glib.h>

#ifdef __x86_64__
#include <pmmintrin.h>
#endif

static inline void
spec_set_float_mode (guint64 mode)
{
#if defined(__x86_64__)
  _mm_setcsr (mode);
#elif defined(__aarch64__)
  __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
#endif
}

/* Denormals count as zero, results round to nearest and nothing traps. Returns the old mode. */
static inline guint64
spec_flush_denormals (void)
{
  guint64 before = 0;
#if defined(__x86_64__)
  before = _mm_getcsr ();
  spec_set_float_mode (_MM_MASK_MASK | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
#elif defined(__aarch64__)
  const guint64 flush_to_zero = 1 << 24;
  __asm__ volatile("mrs %0, fpcr" : "=r"(before));
  spec_set_float_mode (flush_to_zero);
#endif
  return before;
}
