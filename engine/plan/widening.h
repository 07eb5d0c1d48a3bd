/* Resampling F64 or S32 samples whose offset or trend a later step removes. Kernels include this
 * too, so it uses no GLib.
 *
 * The resamplers work in float32, where a large offset rounds the signal away. So for such a plan
 * they get the differences of neighbouring inputs, which have no offset, and weights to match:
 *
 *   a x0 + b x1 + c x2  =  (a + b + c) x1  -  a (x1 - x0)  +  c (x2 - x1)
 *
 * A back end then "widens" each output to float64 by adding the first term. Its input, in the
 * middle of the taps, is the output's anchor. Frames subtract their baselines from the result. */
#pragma once

#include "engine/plan/kernel-types.h"
#include "engine/plan/samples.h"

typedef struct {
  SpecCubics cubics; /* of the filter for the samples themselves */
  double scale;      /* the decode stage's, which the differences get */
  double unscale;    /* undoes that, since the frames apply it again */

  /* The cubics of SPEC_WEIGHS_REMAINDERS, as [2][pieces][SPEC_CUBIC_TERMS]. NULL for a filter that
   * spares an offset. */
  const float *remainders;

  /* Such a filter takes an offset to go on beyond a run's ends, where zeros would make it ring. So
   * many inputs at an end are probed for one. This is 0 for other filters. */
  uint32_t probed_inputs;

  SpecFormat format;
  bool big_endian;
  uint32_t mixed; /* channels */
} SpecWidening;

/* The inputs of one channel that a segment holds. The run has no others within reach. */
typedef struct {
  const uint8_t *first;
  int32_t count;
  uint32_t stride;     /* bytes */
  uint64_t mix_stride; /* bytes from one channel of a mix to the next */
} SpecWideInputs;

SPEC_INLINE double
spec_wide_read (const SpecWidening *self, const SpecWideInputs *inputs, int32_t index)
{
  const uint8_t *at = inputs->first + (uint64_t) index * inputs->stride;
  double sum = 0;
  for (uint32_t channel = 0; channel < self->mixed; channel++, at += inputs->mix_stride) {
    if (self->big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__))
      sum += self->format == SPEC_FORMAT_F64
          ? spec_sample_decode (at, SPEC_FORMAT_F64, self->big_endian)
          : spec_sample_decode (at, SPEC_FORMAT_S32, self->big_endian);
    else
      sum += self->format == SPEC_FORMAT_F64 ? *(const double *) (const void *) at
                                             : *(const int32_t *) (const void *) at;
  }
  return sum;
}

/* What stands before the inputs, or with `is_behind` behind them: the offset at that end if it
 * outweighs the signal there, and else 0. */
SPEC_INLINE double
spec_wide_find_outside (const SpecWidening *self, const SpecWideInputs *inputs, bool is_behind)
{
  const uint32_t held = (uint32_t) inputs->count;
  const uint32_t count = self->probed_inputs < held ? self->probed_inputs : held;
  const SpecProbedPart part = {is_behind ? held - count : 0, count};
  if (count < SPEC_BASELINE_PROBES)
    return 0;
  double offset = 0;
  for (uint32_t probe = 0; probe < SPEC_BASELINE_PROBES; probe++) {
    const double input = spec_wide_read (self, inputs, (int32_t) spec_probe_place (part, probe));
    offset = probe ? offset : input;
    if (!spec_probe_agrees (offset, input))
      return 0;
  }
  return offset;
}

/* These two count from an output's first tap. */
SPEC_INLINE uint32_t
spec_anchor_tap (uint32_t taps)
{
  return taps / 2;
}

SPEC_INLINE uint32_t
spec_last_shared_tap (uint32_t taps)
{
  return taps - 2;
}

/* What an output still lacks after its anchor, if there are `remainders`. `last` is the input at
 * the last tap that all phases have. */
SPEC_INLINE double
spec_wide_find_remainder (const SpecWidening *self, uint32_t phase, double anchor, double last)
{
  const SpecCubicTaps taps = spec_cubics_find_taps (&self->cubics, phase);
  float weights[2];
  for (uint32_t i = 0; i < 2; i++) {
    const float *cubic =
        self->remainders + ((uint64_t) i * self->cubics.pieces + taps.piece) * SPEC_CUBIC_TERMS;
    weights[i] =
        ((cubic[3] * taps.within + cubic[2]) * taps.within + cubic[1]) * taps.within + cubic[0];
  }
  return weights[0] * anchor + (taps.count < self->cubics.taps ? weights[1] * last : 0);
}
