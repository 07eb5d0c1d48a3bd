/* A kernel analyses a tile: up to `lanes` frames at once, one in each vector lane. kernel.c is
 * compiled once for each instruction set. */
#pragma once

#include "engine/cpu/cpu.h"
#include "engine/plan/plan.h"

/* A transform is the tables that kernels compute a plan's frames from. They suit every vector width
 * and never change, so threads share them. */

/* A size with a larger prime factor goes through a convolution. */
#define SPEC_FFT_MAX_RADIX 31
#define SPEC_FFT_MAX_PASSES 16

typedef struct {
  float re;
  float im;
} SpecPhasor;

/* Splits each block of radix * stride points into `radix` blocks of `stride`. */
typedef struct {
  guint radix;
  guint stride;
  const SpecPhasor *twiddles; /* [stride][radix - 1]; if lengthwise, [blocks][radix - 1] rungs */
  SpecPhasor roots[SPEC_FFT_MAX_RADIX];
} SpecFftPass;

/* A complex FFT in place, by decimation in frequency. It leaves bin k at positions[k]. */
typedef struct {
  guint size;
  guint pass_count;
  SpecFftPass passes[SPEC_FFT_MAX_PASSES];
  SpecPhasor *twiddles;
  guint32 *positions;
} SpecFft;

typedef enum {
  SPEC_DFT_DIRECT,     /* one FFT of all the points */
  SPEC_DFT_RADER,      /* a prime number of points, as a convolution of all but the first */
  SPEC_DFT_BLUESTEIN,  /* any number, as a convolution of at least twice as many */
  SPEC_DFT_LENGTHWISE, /* one frame at a time, in rungs: see lengthwise.h */
} SpecDftMethod;

/* A rung holds the real parts of so many points, and then their imaginary parts. */
#define SPEC_RUNG_POINTS 16

typedef struct {
  const SpecPlan *plan;
  const SpecStage *last_fused; /* the last stage that a tile goes through */

  /* An even size packs a real frame's samples in pairs into half as many complex points. */
  gboolean packed;
  guint points;
  SpecDftMethod method;
  SpecFft fft; /* if lengthwise, it counts rungs */

  /* For a convolution. */
  SpecPhasor *filter;       /* [fft.size] */
  SpecPhasor *chirp;        /* Bluestein: [points] */
  guint32 *powers;          /* Rader: [fft.size] powers of a primitive root modulo `points` */
  guint32 *rader_positions; /* [points] */

  float *window;        /* with the half that unpacking needs; if lengthwise, padded with zeros */
  SpecPhasor *unpacker; /* [points / 2 + 1]; if lengthwise, in rungs */
  void *memory;         /* of those two and the twiddles, for g_free () */
} SpecTransform;

/* Works out the sizes and allocates nothing, so that they can be held against a limit first. */
void spec_transform_init (SpecTransform *transform, const SpecPlan *plan);
gsize spec_transform_table_bytes (const SpecTransform *transform);
void spec_transform_fill_tables (SpecTransform *transform);
void spec_transform_clear (SpecTransform *transform);

static inline gboolean
spec_transform_convolves (const SpecTransform *transform)
{
  return transform->method == SPEC_DFT_RADER || transform->method == SPEC_DFT_BLUESTEIN;
}

static inline gboolean
spec_transform_is_lengthwise (const SpecTransform *transform)
{
  return transform->method == SPEC_DFT_LENGTHWISE;
}

/* The points of the FFT that a frame takes, or of each of a convolution's two. */
static inline gsize
spec_transform_count_fft_points (const SpecTransform *transform)
{
  return spec_transform_is_lengthwise (transform) ? transform->points : transform->fft.size;
}

/* A lengthwise transform works in one frame's points, and a spare row of complex bins after them.
 */
static inline gsize
spec_transform_count_work_floats (const SpecTransform *transform)
{
  return spec_transform_is_lengthwise (transform) ? (gsize) 4 * transform->points + 2 : 0;
}

static inline float *
spec_transform_find_spare_row (const SpecTransform *transform, float *work)
{
  return work + (gsize) 2 * transform->points;
}

/* The complex points that a tile's DFT works in. */
static inline gsize
spec_transform_count_scratch_points (const SpecTransform *transform)
{
  const gsize size = spec_transform_is_lengthwise (transform) ? 0 : transform->fft.size;
  return spec_transform_convolves (transform) ? size + MAX (size, transform->points) : size;
}

/* The DFT leaves bin k at this array's item k. */
static inline const guint32 *
spec_transform_get_positions (const SpecTransform *transform)
{
  return transform->method == SPEC_DFT_RADER ? transform->rader_positions
                                             : transform->fft.positions;
}

/* What the resampler hands to a kernel. engine/plan/kernel-types.h describes the two methods. */

/* The periods that the widest kernel computes at once. The others divide it. */
#define SPEC_CPU_PERIODS 12

/* Each row of a table of cubics is a multiple of this long. */
#define SPEC_CUBIC_BATCH 16

typedef struct {
  SpecPolyphase shape;
  float *weights;
  guint32 *starts;
} SpecPolyphaseTable;

typedef struct {
  guint pieces;
  guint row_floats;
  float *terms; /* [pieces][SPEC_CUBIC_TERMS][row_floats] */
} SpecCubicTable;

#define SPEC_HALVING_BATCH 128

/* The arithmetic of an average on the host, whose totals are float64. */

/* A maximum starts below zero, since a user's filterbank can give negative values. */
static inline void
spec_average_reset (gboolean takes_maximum, gdouble *totals, gsize count)
{
  for (gsize i = 0; i < count; i++)
    totals[i] = takes_maximum ? -INFINITY : 0;
}

/* A NaN on either side stays. */
static inline gdouble
spec_average_add (gboolean takes_maximum, gdouble total, gdouble value)
{
  if (!takes_maximum)
    return total + value;
  return total >= value || isnan (total) ? total : value;
}

#define SPEC_CACHE_LINE ((gsize) 64)

/* The first cache line that starts in `memory`. */
static inline guint8 *
spec_cpu_align (void *memory)
{
  return (guint8 *) memory + -(guintptr) memory % SPEC_CACHE_LINE;
}

/* Takes the next piece of `memory`, or with no memory only counts it. */
static inline void *
spec_cpu_carve (guint8 *memory, gsize *used, gsize bytes)
{
  void *piece = memory ? memory + *used : NULL;
  *used += spec_round_up (bytes, SPEC_CACHE_LINE);
  return piece;
}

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
  float *work; /* of a lengthwise transform */
} SpecTile;

/* Some rows of a batch on their way back. Lanes without a row of their own repeat one. */
typedef struct {
  const SpecOverlap *batch;
  const SpecStage *filterbank; /* of a gradient, or NULL */
  const float *spectra[SPEC_CPU_MAX_LANES];
  const float *gradients[SPEC_CPU_MAX_LANES];
  float *frames[SPEC_CPU_MAX_LANES]; /* each gets `window_size` weighed samples */
  SpecCpuPrefetch prefetch;

  /* Scratch, as for a tile of whole complex spectra. `bands` has room for a row's bands and for its
   * gradients. */
  float *points;
  float *bins;
  float *bands;
} SpecSynthesisTile;

/* Some neighbouring frames of one line, for a lengthwise inverse. */
typedef struct {
  const SpecWindows *windows;
  const float *spectra; /* the first frame's */
  gsize pitch;          /* floats from one frame's spectrum to the next one's */
  guint count;
  float *sums; /* from the first frame's window on; each frame is added to them */
  float *work;
  SpecCpuPrefetch prefetch;
} SpecInverseTile;

/* Applies a row stage to one row. `output` is another array, except that a log may work in place.
 */
typedef void (*SpecCpuRowFunc) (const SpecStage *stage, const float *input, float *output);

typedef struct {
  const char *name;
  guint lanes;

  /* Makes `count` samples at half the rate of 2 * (count + SPEC_HALVING_REACH) - 1. `output` may be
   * `input`, and is written up to the next multiple of SPEC_HALVING_BATCH. */
  void (*halve) (const float *weights, const float *input, gsize count, float *output);

  /* For a plan that widens: the same in float64, and the differences of `count` + 1 samples. */
  void (*halve_wide) (const float *weights, const gdouble *input, gsize count, gdouble *output);
  void (*take_differences) (const gdouble *input, gsize count, gdouble scale, float *output);

  /* Computes whole periods. It may write up to SPEC_POLYPHASE_GROUP floats past the last. */
  void (*multiply_periods) (
      const SpecPolyphaseTable *table, const float *input, guint periods, float *output);

  /* Computes `count` outputs. `input` starts with the first one's taps, and `phase` is its phase.
   * It may read up to SPEC_CUBIC_BATCH floats past the last tap, and ignores them. */
  void (*interpolate) (const SpecResampling *resampling, const SpecCubicTable *table,
      const float *input, guint phase, guint count, float *output);

  /* Makes floats of a window's samples, less their least-squares line and times `scale`. */
  void (*narrow_without_line) (
      const SpecTrendFit *fit, const gdouble *samples, gint count, gdouble scale, float *output);

  /* Runs the stages from the frame to the transform's `last_fused`, and fills the tile's rows. */
  void (*analyse) (const SpecTransform *transform, const SpecTile *tile);

  void (*synthesise) (const SpecTransform *transform, const SpecSynthesisTile *tile);

  /* For a lengthwise transform, and any number of frames. A kernel of one lane has neither. */
  void (*analyse_lengthwise) (const SpecTransform *transform, const SpecTile *tile);
  void (*invert_lengthwise) (const SpecTransform *transform, const SpecInverseTile *tile);

  /* Takes a row into the totals of an average. */
  void (*accumulate) (
      gboolean takes_maximum, const float *row, gsize count, gdouble weight, gdouble *totals);

  /* Adds up conj (first) * second over `frames` frames that lie `pitch` floats apart. `count`
   * floats are read of each, and written to `sums`: a multiple of SPEC_CPU_MAX_LANES. A kernel of
   * one lane has no such function. */
  void (*add_up_products) (
      const float *first, const float *second, gsize pitch, guint frames, gsize count, float *sums);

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
