/* The steps that lead from spectra back to samples, for the inverse and for gradients. A
 * synthesizer (engine/synthesis) puts them in order, and the CPU and the GPUs carry them out. What
 * both do for a single value is here. Kernels include this too, so it uses no GLib.
 *
 * No step on a GPU needs a transform of its own. Of a frame's N bins Z, "folding" makes the N real
 * numbers Re Z - Im Z. If H is their forward transform, Re H - Im H is N times the inverse
 * transform of Z. Only the bins up to the middle are stored, and each of the others is its mirror's
 * conjugate:
 *
 *   N = 4   bins   a       b + ci   d
 *           folded a       b - c    d       b + c
 *           H      p       q + ri   s
 *           frame  p       q - r    s       q + r
 *
 * A "line" is one channel of one signal. Rows and samples count channels fastest. */
#pragma once

#include "engine/plan/framing.h"
#include "engine/plan/kernel-types.h"

/* A GPU's exact forms of these two are subroutines. */
SPEC_INLINE float
spec_quotient (float dividend, float divisor)
{
#ifdef __CUDA_ARCH__
  return __fdividef (dividend, divisor);
#else
  return dividend / divisor;
#endif
}

SPEC_INLINE float
spec_root (float x)
{
#ifdef __CUDA_ARCH__
  asm("sqrt.approx.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return sqrtf (x);
#endif
}

/* Gradients. Each of these takes the gradient of a stage's output back to the stage's input. */

typedef struct {
  bool enabled;
  float floor;
  float addend;
  float factor; /* of the natural logarithm */
} SpecLogGradient;

SPEC_INLINE float
spec_log_gradient (SpecLogGradient log, float input, float gradient)
{
  const float above_floor = spec_quotient (gradient * log.factor, input + log.addend);
  return input < log.floor ? 0 : above_floor;
}

/* The spectra that a batch starts from: rows of complex bins. */
typedef struct {
  const float *bins;
  int64_t stride; /* floats from one signal to the next */
  uint32_t first; /* a row holds `count` bins from this one on, and the others are zeros */
  uint32_t count;
  float edge_gain; /* for DC and a true Nyquist bin */

  /* The rest is for the gradient of power or magnitudes, and `gradients` is otherwise NULL. The
   * bins are then the frames' own, and are multiplied by what their level's gradient comes to. */
  const float *gradients;
  int64_t gradient_stride;
  uint32_t gradient_count; /* of a row: one for each bin, or with a filterbank for each band */
  bool is_magnitude;
  float edge_share; /* of the power that those two bins keep */
  SpecPowerFloor floor;
  SpecLogGradient log; /* only without a filterbank */

  /* On a GPU, the filterbank, transposed. A bin counts for `terms` neighbouring bands, and has
   * weights of 0 for those that it lies outside. */
  uint32_t terms;
  const uint32_t *first_bands; /* [count] */
  const float *weights;        /* [terms][count] */
} SpecSpectra;

/* What a bin of this power is multiplied by. At a magnitude of 0 that is 0. */
SPEC_INLINE float
spec_power_gradient (const SpecSpectra *spectra, float power, float gradient)
{
  return 2 * (spectra->log.enabled ? spec_log_gradient (spectra->log, power, gradient) : gradient);
}

SPEC_INLINE float
spec_magnitude_gradient (const SpecSpectra *spectra, float power, float gradient)
{
  const float magnitude = spec_root (power + spectra->floor.addend);
  if (spectra->log.enabled)
    gradient = spec_log_gradient (spectra->log, magnitude, gradient);
  const float above_floor = spec_quotient (gradient, magnitude);
  return ((power < spectra->floor.least) | (magnitude == 0)) ? 0 : above_floor;
}

/* For SPEC_STEP_BANDS, which turns the bands' values into their gradients in place. It goes back
 * through the log if there is one, and through a DCT if `coefficients` is not 0. */
typedef struct {
  float *bands;
  uint32_t signal_rows;
  const float *gradients;
  int64_t gradient_stride;
  SpecLogGradient log;
  uint32_t coefficients;
  const float *dct; /* [coefficients][bands] */
} SpecBandGradients;

/* For SPEC_STEP_MULTIPLY, which takes the gradients of a dense filterbank's bands to its bins. */
typedef struct {
  const float *bands;
  float *levels;
} SpecProduct;

/* Overlap-add. Positions count samples from the start of the window of a batch's first frame. */

/* The inverse divides each sample by the sum of the squares of the windows over it. */
typedef struct {
  const float *gains; /* [hop], where no frame is missing; NULL leaves the samples as they are */
  float factor;       /* a gain is this over the sum, */
  float least;        /* or 0 if the sum is lower than this */

  /* Where the run's first window starts, and one after its last would, if those are near. */
  int32_t first_start;
  int32_t end_start;
} SpecEnvelope;

typedef struct {
  uint32_t size;
  uint32_t hop;
  uint32_t window_size;
  uint32_t window_offset;
  const float *window;
  const float *by_bin; /* a fused synthesis reads this instead: see spec_windows_new_by_bin () */
  SpecEnvelope envelope;
} SpecWindows;

/* Whether no frame is missing at the `count` positions from `first` on. */
SPEC_INLINE bool
spec_envelope_is_steady (const SpecWindows *windows, int32_t first, int32_t count)
{
  const int32_t overlap = (int32_t) (windows->window_size - windows->hop);
  return first >= windows->envelope.first_start + overlap &&
      first + count <= windows->envelope.end_start;
}

SPEC_INLINE float
spec_envelope_gain (const SpecWindows *windows, int32_t position)
{
  const SpecEnvelope *envelope = &windows->envelope;
  if (position < 0)
    return 0;
  const uint32_t phase = (uint32_t) position % windows->hop;
  if (spec_envelope_is_steady (windows, position, 1))
    return envelope->gains[phase];
  float sum = 0;

  /* Four windows at a time, so that a GPU's loads overlap. */
  for (uint32_t first = phase; first < windows->window_size; first += 4 * windows->hop) {
    for (uint32_t i = 0; i < 4; i++) {
      const uint32_t n = first + i * windows->hop;
      const int32_t start = position - (int32_t) n;
      const bool is_there =
          n < windows->window_size && start >= envelope->first_start && start < envelope->end_start;
      const float weight = is_there ? windows->window[n] : 0;
      sum += weight * weight;
    }
  }
  return sum < envelope->least ? 0 : spec_quotient (envelope->factor, sum);
}

/* The F32 samples of a gradient, for a fused synthesis that finds their bins and bands by itself.
 * The strides count floats. */
typedef struct {
  const float *samples; /* NULL if the batch has its bins */
  int64_t stride;
  int64_t channel_stride;
  uint32_t sample_stride;
  int64_t start; /* the run position of the transform of the batch's first frame */
  SpecExtent extent;
  SpecPadding padding;
  SpecBandGradients bands; /* only its log and its DCT */
} SpecAnalysed;

/* Some frames of each of some signals, and the samples that they are added into. Each sample adds
 * its frames in their order, so no two threads ever add to one. */
typedef struct {
  SpecSpectra spectra;
  SpecAnalysed analysed;
  SpecWindows windows;
  uint32_t channels;
  uint32_t frames;
  int64_t first_frame;
  const SpecExtent *extents; /* of each signal; NULL if all have all the frames */

  /* Between a GPU's steps: each row folded, its transform, and for remove-dc its mean. The CPU
   * keeps each row's weighed frame in `folded`. */
  float *folded;
  const float *transformed;
  float *means;
  bool removes_dc;
  float frame_preemphasis;

  /* Positions before `carried_end` hold the sums of earlier batches. Those from `final_end` on
   * will get later ones, and are not divided yet. */
  int32_t first_position;
  uint32_t positions;
  int32_t carried_end;
  int32_t final_end;
  float *output;
  int64_t output_stride; /* floats from one signal to the next */
} SpecOverlap;

SPEC_INLINE uint32_t
spec_overlap_count_frames (const SpecOverlap *batch, uint32_t signal)
{
  if (!batch->extents)
    return batch->frames;
  const int64_t left = batch->extents[signal].frames - batch->first_frame;
  return (uint32_t) spec_lesser (spec_greater (left, 0), batch->frames);
}

SPEC_INLINE bool
spec_overlap_divides (const SpecOverlap *batch, int32_t position)
{
  return batch->windows.envelope.gains && position < batch->final_end;
}

/* Where a line's first position is. */
SPEC_INLINE float *
spec_overlap_find_output (const SpecOverlap *batch, uint32_t signal, uint32_t channel)
{
  return batch->output + signal * batch->output_stride + channel;
}

/* For SPEC_STEP_GATHER. The gradient at a padded position belongs to the sample that padding put
 * there. This adds those up, and goes back through stream pre-emphasis and a mix. Positions count
 * from the first sample that is written. */
typedef struct {
  const float *padded; /* at `first_position` */
  int64_t padded_stride;
  int32_t first_position;
  int32_t end_position;
  uint32_t padded_channels;

  int64_t first_sample; /* in the run */
  SpecExtent extent;
  const SpecExtent *extents; /* in its place, where the signals differ */
  SpecPadding padding;
  float stream_preemphasis;

  uint32_t channels;
  float *output;
  int64_t output_stride; /* these three count floats */
  int64_t channel_stride;
  uint32_t sample_stride;
} SpecGather;

/* All the gradients of the sample at `position` of a run of `length`. In a run of a b c d with
 * padding=reflect, b stands at 1, and then at every sixth position from there and from -1. */
SPEC_INLINE float
spec_gather_images (const SpecGather *self, const float *line, int64_t position, int64_t length)
{
  const int64_t first = self->first_sample + self->first_position;
  const int64_t end = self->first_sample + self->end_position;
  if (!spec_padding_mirrors (self->padding))
    return position < end ? line[(position - first) * self->padded_channels] : 0;

  const int repeats_edge = self->padding == SPEC_PADDING_KALDI;
  const int64_t period = spec_greater (2 * (length - 1 + repeats_edge), 1);
  const int families = repeats_edge || (position > 0 && position < length - 1) ? 2 : 1;
  float sum = 0;
  for (int family = 0; family < families; family++) {
    int64_t image = family ? period - position - repeats_edge : position;
    while (image - period >= first)
      image -= period;
    for (; image < end; image += period)
      sum += line[(image - first) * self->padded_channels];
  }
  return sum;
}

SPEC_INLINE const float *
spec_gather_find_padded (
    const SpecGather *self, uint32_t signal, uint32_t channel, int64_t position)
{
  return self->padded + signal * self->padded_stride + (self->padded_channels > 1 ? channel : 0) +
      (position - self->first_position) * self->padded_channels;
}

SPEC_INLINE float *
spec_gather_find_output (
    const SpecGather *self, uint32_t signal, uint32_t channel, int64_t position)
{
  return self->output + signal * self->output_stride + channel * self->channel_stride +
      position * self->sample_stride;
}

SPEC_INLINE void
spec_gather (const SpecGather *self, uint32_t signal, uint32_t channel, uint32_t position)
{
  const SpecExtent run = self->extents ? self->extents[signal] : self->extent;
  const float *line = spec_gather_find_padded (self, signal, channel, self->first_position);
  const int64_t sample = self->first_sample + position;
  float gradient = run.samples < 0 ? NAN : 0;
  if (sample < run.samples) {
    gradient = spec_gather_images (self, line, sample, run.length);
    if (self->stream_preemphasis != 0 && sample + 1 < run.length)
      gradient -=
          self->stream_preemphasis * spec_gather_images (self, line, sample + 1, run.length);
  }
  *spec_gather_find_output (self, signal, channel, position) = gradient;
}

/* The gradient of the inverse is a forward transform, with a step before it and one after. */

/* For SPEC_STEP_SPREAD, which divides the samples' gradients by the envelope, and pads them with
 * zeros to whole frames. Columns count from the start of the first frame's span. */
typedef struct {
  SpecWindows windows;
  uint32_t channels;
  const float *samples; /* a signal's first */
  int64_t stride;
  int64_t length;
  int64_t first_sample; /* the one in column 0; it may be negative */
  float *padded;
} SpecSpread;

/* For SPEC_STEP_HALVE_EDGES. Every bin but DC and a true Nyquist bin stands for its mirror too, and
 * so has twice their gradient. */
typedef struct {
  float *spectra;
  uint32_t size;
} SpecEdges;

SPEC_INLINE void
spec_halve_edges (const SpecEdges *self, uint32_t row)
{
  float *bins = self->spectra + (uint64_t) row * (self->size / 2 + 1) * 2;
  for (uint32_t edge = 0; edge < 2 - self->size % 2; edge++, bins += self->size) {
    bins[0] *= 0.5F;
    bins[1] = 0;
  }
}

/* clang-format off */
typedef enum {                /* rows   columns    arguments */
  SPEC_STEP_BANDS,            /* rows   bands      bands   In place of these three, the CPU */
  SPEC_STEP_FOLD,             /* rows   bins       batch   has spec_cpu_synthesise_frames (). */
  SPEC_STEP_MEANS,            /* rows   1          batch */
  SPEC_STEP_OVERLAP_ADD,      /* lines  positions  batch */
  SPEC_STEP_GATHER,           /* lines  samples    gather */
  SPEC_STEP_SPREAD,           /* lines  positions  spread */
  SPEC_STEP_HALVE_EDGES,      /* rows   1          edges */

  /* Only on a GPU, and for some sizes: folding, the transform and overlap-add in one kernel. */
  SPEC_STEP_SYNTHESISE,       /* lines  positions  batch */

  /* Only on a GPU. */
  SPEC_STEP_MULTIPLY,         /* rows   bins       product */
} SpecStepKind;
/* clang-format on */

typedef struct {
  SpecStepKind kind;
  uint32_t rows;
  uint32_t columns;
  union {
    SpecBandGradients bands;
    SpecProduct product;
    SpecOverlap batch;
    SpecGather gather;
    SpecSpread spread;
    SpecEdges edges;
  };
} SpecStep;
