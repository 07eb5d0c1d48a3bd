/* The tables that the kernels compute a plan's frames from. They suit every vector width and
 * never change, so threads share them. */
#pragma once

#include "engine/plan/plan.h"

#define SPEC_CPU_MAX_LANES 16

/* A size with a larger prime factor goes through Bluestein's convolution. */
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

typedef struct {
  SpecPlan *plan;
  const SpecStage *last_fused; /* the last stage that a tile goes through */

  /* An even size packs a real frame's samples in pairs into half as many complex points. */
  gboolean packed;
  guint points;
  SpecFft fft;

  /* Bluestein's method, where fft.size is not `points`. */
  SpecPhasor *chirp;  /* [points] */
  SpecPhasor *filter; /* [fft.size] */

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
  return transform->fft.size != transform->points;
}
