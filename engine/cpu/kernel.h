/* A kernel analyses a tile: up to `lanes` frames at once, one in each vector lane. kernel.c is
 * compiled once for each of them. Steps are numbered as in plan.h. */
#pragma once

#include <math.h>

#include "engine/cpu/transform.h"

#define SPEC_CACHE_LINE ((gsize) 64)

typedef struct {
  const guint8 *next;
  const guint8 *end;
} SpecByteRange;

/* Memory to fetch while the FFT, which needs none, keeps the processor busy. */
typedef struct {
  SpecByteRange input;
  SpecByteRange output;
} SpecPrefetch;

typedef struct {
  /* Each frame's `window_size` samples. Lanes past `count` repeat a frame. */
  const float *frames[SPEC_CPU_MAX_LANES];
  float *rows[SPEC_CPU_MAX_LANES];
  guint count;
  SpecPrefetch prefetch;

  /* Scratch, aligned to a cache line. `frames` may lie in `bins` and `rows` in `points`. */
  float *points; /* the FFT's complex points, twice over for a convolution */
  float *bins;   /* the whole spectrum, as power or complex */
  float *bands;
} SpecTile;

typedef struct {
  const char *name;
  guint lanes;

  /* From remove-dc to step 6, which leaves `linear_values` in each row. */
  void (*analyse) (const SpecTransform *transform, const SpecTile *tile);

  /* Step 7: adds a row to the totals, or keeps the larger of each pair. */
  void (*accumulate) (const SpecPlan *plan, const float *row, gdouble *totals);

  /* Step 8. It overwrites `row`, which without a DCT may be `output` itself. */
  void (*finish) (const SpecTransform *transform, float *row, float *output);

  /* `points` is [size][real, imaginary][lanes]. */
  void (*fft) (const SpecFft *fft, void *points, SpecPrefetch *prefetch);
} SpecCpuKernel;

extern const SpecCpuKernel spec_cpu_kernel_scalar;
extern const SpecCpuKernel spec_cpu_kernel_baseline;
#ifdef __x86_64__
extern const SpecCpuKernel spec_cpu_kernel_fma;
extern const SpecCpuKernel spec_cpu_kernel_avx2;
extern const SpecCpuKernel spec_cpu_kernel_avx512;
#endif

static inline gdouble
spec_larger_or_nan (gdouble a, gdouble b)
{
  return a >= b || isnan (a) ? a : b;
}
