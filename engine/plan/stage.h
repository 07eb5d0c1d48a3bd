/* A stage is one step of the analysis: a kind, the shapes that it takes and gives, and its
 * constants. The plan owns every table that a stage points to. */
#pragma once

#include <glib.h>
#include <math.h>

#include "engine/plan/kernel-types.h"
#include "engine/plan/pairs.h"
#include "engine/plan/resampling.h"
#include "engine/plan/shape.h"

typedef enum {
  /* Every plan starts with these, though it resamples only input that is not at `rate`. A back end
   * fuses the decoding with the stage after it, and the frame with the spectrum. */
  SPEC_STAGE_DECODE, /* makes floats; of n channels out, channel c adds up c, c + n, c + 2n... */
  SPEC_STAGE_RESAMPLE,
  SPEC_STAGE_FRAME, /* for I/Q, also makes one complex channel of each pair */
  SPEC_STAGE_SPECTRUM,

  /* These are the row stages. A row is one channel of one frame. They may come in any order,
   * since each has a function for the CPU and one for CUDA. A plan has at most one average. */
  SPEC_STAGE_FILTERBANK,
  SPEC_STAGE_AVERAGE,
  SPEC_STAGE_LOG,
  SPEC_STAGE_DCT,
  SPEC_STAGE_FLOAT16, /* rounds to half precision, so it can only be the last */

  /* These read several rows of a frame. The products come first after the spectrum, with any
   * average right behind them, and the coherence comes last. */
  SPEC_STAGE_PRODUCTS,
  SPEC_STAGE_COHERENCE,

  SPEC_STAGE_KIND_COUNT
} SpecStageKind;

typedef struct {
  /* A power of two, which is 1 unless the input is F64. It is most of the gain, and brings such
   * samples into a float's range before they become floats. */
  gdouble scale;
} SpecDecodeStage;

/* Cuts a run into windowed frames. The fields are in the order in which they act, and a factor of
 * 0 turns a pre-emphasis off. Padding comes after the stream's pre-emphasis. */
typedef struct {
  gboolean subtracts_baseline; /* see SPEC_BASELINE_PROBES */
  gdouble stream_preemphasis;
  gboolean removes_dc;
  gboolean removes_trend; /* which takes the mean too, so never both */
  SpecTrendFit trend;
  gdouble frame_preemphasis;

  /* `window-size` weights. They hold every other constant factor too: the scale of integer samples,
   * the gain, the mean of a mix, and the root of the scaling with its doubling. */
  const float *window;
} SpecFrameStage;

/* Transforms a frame, and keeps the bins of the output's axis. */
typedef struct {
  SpecOutput output;

  /* The window doubles the power of all bins for a one-sided spectrum. This undoes that at DC and
   * at a true Nyquist bin, which have no negative frequency. */
  gboolean halves_edge_bins;

  SpecPowerFloor floor; /* for magnitudes; it acts after that halving */
} SpecSpectrumStage;

/* Makes the cross-spectra of pairs of channels. */
typedef struct {
  const SpecPair *pairs; /* one for each row of the output */
  guint halved_bins[2];  /* as `halves_edge_bins` says; each may lie beyond the row */
} SpecProductStage;

typedef struct {
  const SpecCoherenceRows *rows; /* one for each row of the output */
} SpecCoherenceStage;

/* A sparse matrix with one filter for each number of the output. A complex bin counts as two. */
typedef struct {
  SpecFilter *filters;
  float *weights;
  guint weight_count;
} SpecFilterbankStage;

/* Makes one frame of each group of frames. */
typedef struct {
  guint frames; /* 0 is the whole run, or with average-time an interval of the clock */
  gboolean takes_maximum;
} SpecAverageStage;

/* Both modes of the floor are one formula:
 *
 *   x <= floor ? of_floor : factor * log2 (x + addend) */
typedef struct {
  float floor;
  float of_floor;
  float addend;
  float factor;
} SpecLogStage;

/* The CPU reads a DCT's columns this many floats at a time. */
#define SPEC_DCT_COLUMN_UNIT 16

typedef struct {
  const float *matrix;  /* [output bins][input bins] */
  const float *columns; /* the same, transposed: [input bins][column_stride], padded with zeros */
  guint column_stride;
} SpecDctStage;

typedef struct {
  SpecStageKind kind;
  SpecShape input;
  SpecShape output;
  union {
    SpecDecodeStage decode;
    SpecResampling resampling;
    SpecFrameStage frame;
    SpecSpectrumStage spectrum;
    SpecFilterbankStage filterbank;
    SpecAverageStage average;
    SpecLogStage log;
    SpecDctStage dct;
    SpecProductStage products;
    SpecCoherenceStage coherence;
  };
} SpecStage;

/* The orthonormal DCT-II, which turns log bands into cepstral coefficients. */
static inline float
spec_dct_weight (guint coefficient, guint band, guint bands)
{
  const gdouble norm = sqrt ((coefficient == 0 ? 1.0 : 2.0) / bands);
  return (float) (norm * cos (G_PI * coefficient * (band + 0.5) / bands));
}
