/* A kernel analyses a tile: up to `lanes` frames at once, one in each vector lane. kernel.c is
 * compiled once for each instruction set. */
#pragma once

#include "engine/cpu/resample-kernel.h"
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
} SpecCpuPrefetch;

typedef struct {
  /* Each frame's `window_size` samples, and for I/Q in frames[1] those of Q. Lanes past `count`
   * repeat a frame. */
  const float *frames[2][SPEC_CPU_MAX_LANES];
  float *rows[SPEC_CPU_MAX_LANES];
  guint count;
  SpecCpuPrefetch prefetch;

  /* Scratch, aligned to a cache line. `frames` may lie in `bins` and `rows` in `points`. */
  float *points; /* the FFT's complex points, twice over for a convolution */
  float *bins;   /* the whole spectrum, as power or complex */
  float *bands;
} SpecTile;

/* Applies a row stage to one row. `output` is another array, except that a log may work in place.
 */
typedef void (*SpecCpuRowFunc) (const SpecStage *stage, const float *input, float *output);

typedef struct {
  const char *name;
  guint lanes;

  SpecHalveFunc halve;
  SpecMultiplyFunc multiply_periods;
  SpecInterpolateFunc interpolate;

  /* Runs the stages from the frame to the transform's `last_fused`, and fills the tile's rows. */
  void (*analyse) (const SpecTransform *transform, const SpecTile *tile);

  /* Takes a row into the totals of an average. */
  void (*accumulate) (const SpecStage *average, const float *row, gdouble *totals);

  /* For each kind of row stage but the average. Only a kernel of one lane must have them all. */
  const SpecCpuRowFunc *row_funcs;

  /* `points` is [size][real, imaginary][lanes]. */
  void (*fft) (const SpecFft *fft, void *points, SpecCpuPrefetch *prefetch);
} SpecCpuKernel;

extern const SpecCpuKernel spec_cpu_kernel_scalar;
extern const SpecCpuKernel spec_cpu_kernel_baseline;
#ifdef __x86_64__
extern const SpecCpuKernel spec_cpu_kernel_fma;
extern const SpecCpuKernel spec_cpu_kernel_avx2;
extern const SpecCpuKernel spec_cpu_kernel_avx512;
#endif

/* Kernels that give the same bits, widest first, down to one lane and then NULL. So the width
 * may follow the memory limit and the job without changing any result. */
typedef const SpecCpuKernel *const *SpecCpuKernelFamily;

/* The families that this processor can run, best first, and then NULL. */
SpecCpuKernelFamily spec_cpu_kernel_family (guint index);
