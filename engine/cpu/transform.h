/* The tables that the kernels compute a plan's frames from. They suit every vector width and
 * never change, so threads share them. */
#pragma once

#include "engine/plan/plan.h"

#define SPEC_CPU_MAX_LANES 16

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
  const SpecPhasor *twiddles; /* [stride][radix - 1] */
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
  SPEC_DFT_DIRECT,    /* one FFT of all the points */
  SPEC_DFT_RADER,     /* a prime number of points, as a convolution of all but the first */
  SPEC_DFT_BLUESTEIN, /* any number, as a convolution of at least twice as many */
} SpecDftMethod;

typedef struct {
  SpecPlan *plan;
  const SpecStage *last_fused; /* the last stage that a tile goes through */

  /* An even size packs a real frame's samples in pairs into half as many complex points. */
  gboolean packed;
  guint points;
  SpecDftMethod method;
  SpecFft fft;

  /* For a convolution. */
  SpecPhasor *filter;       /* [fft.size] */
  SpecPhasor *chirp;        /* Bluestein: [points] */
  guint32 *powers;          /* Rader: [fft.size] powers of a primitive root modulo `points` */
  guint32 *rader_positions; /* [points] */

  float *window;        /* with the half that unpacking needs */
  SpecPhasor *unpacker; /* [points / 2 + 1] */
} SpecTransform;

/* Works out the sizes and allocates nothing, so that they can be held against a limit first. */
void spec_transform_init (SpecTransform *transform, SpecPlan *plan);
gsize spec_transform_table_bytes (const SpecTransform *transform);
void spec_transform_fill_tables (SpecTransform *transform);
void spec_transform_clear (SpecTransform *transform);

static inline gboolean
spec_transform_convolves (const SpecTransform *transform)
{
  return transform->method != SPEC_DFT_DIRECT;
}

/* The complex points that the DFT works in. */
static inline gsize
spec_transform_count_scratch_points (const SpecTransform *transform)
{
  const gsize size = transform->fft.size;
  return spec_transform_convolves (transform) ? size + MAX (size, transform->points) : size;
}

/* The DFT leaves bin k at this array's item k. */
static inline const guint32 *
spec_transform_get_positions (const SpecTransform *transform)
{
  return transform->method == SPEC_DFT_RADER ? transform->rader_positions
                                             : transform->fft.positions;
}
