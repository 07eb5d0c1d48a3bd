/* Resampling F64 or S32 samples whose offset a later step removes. Kernels include this too, so it
 * uses no GLib.
 *
 * The resamplers work in float32, where a large offset rounds the signal away. So for such a plan a
 * back end "widens" their output to float64, and frames then subtract their baselines from that.
 * Most outputs keep their value. One whose inputs are mostly offset is added up again in float64.
 */
#pragma once

#include "engine/plan/kernel-types.h"
#include "engine/plan/samples.h"

typedef struct {
  SpecCubics cubics;
  const float *table; /* [taps][pieces][SPEC_CUBIC_TERMS] */
  double unscale;     /* undoes the decode stage's scale, which the frames apply again */

  /* Whether the offset goes round the filter, which would turn a millionth of it into tones, and
   * ring where the run starts and ends. The filters that copy another library's do that too. */
  bool spares_offset;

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
      sum += spec_sample_decode (at, self->format, self->big_endian);
    else
      sum += self->format == SPEC_FORMAT_F64 ? *(const double *) (const void *) at
                                             : *(const int32_t *) (const void *) at;
  }
  return sum;
}

/* The offset of the `count` inputs from `first` on, or 0 if it does not outweigh their signal. All
 * the outputs that reach past one end of the run probe the same inputs, so that they agree. */
SPEC_INLINE double
spec_wide_find_offset (
    const SpecWidening *self, const SpecWideInputs *inputs, int32_t first, int32_t count)
{
  SpecProbedPart part = {(uint32_t) first, (uint32_t) count};
  if (first < 0 || first + count > inputs->count) {
    const uint32_t reach = self->cubics.taps / 3;
    part.count = reach < (uint32_t) inputs->count ? reach : (uint32_t) inputs->count;
    part.first = first < 0 ? 0 : (uint32_t) inputs->count - part.count;
  }
  const double offset = spec_wide_read (self, inputs, (int32_t) spec_probe_place (part, 0));
  for (uint32_t probe = 1; probe < SPEC_BASELINE_PROBES; probe++) {
    const int32_t place = (int32_t) spec_probe_place (part, probe);
    if (!spec_probe_agrees (offset, spec_wide_read (self, inputs, place)))
      return 0;
  }
  return offset;
}

/* One output, which came to `narrow` in float32. Its first tap is input `first`. */
SPEC_INLINE double
spec_widen (const SpecWidening *self, const SpecWideInputs *inputs, int32_t first, uint32_t phase,
    float narrow)
{
  const SpecCubicTaps taps = spec_cubics_find_taps (&self->cubics, phase);
  const int32_t count = (int32_t) taps.count;
  const double offset = inputs->count ? spec_wide_find_offset (self, inputs, first, count) : 0;
  if (offset == 0)
    return narrow * self->unscale;

  const int32_t end = inputs->count - first < count ? inputs->count - first : count;
  double sum = 0, gain = 0;
  for (int32_t tap = first < 0 ? -first : 0; tap < end; tap++) {
    const float *cubic =
        self->table + ((uint64_t) tap * self->cubics.pieces + taps.piece) * SPEC_CUBIC_TERMS;
    const float weight =
        ((cubic[3] * taps.within + cubic[2]) * taps.within + cubic[1]) * taps.within + cubic[0];
    sum += weight * (spec_wide_read (self, inputs, first + tap) - offset);
    gain += weight;
  }
  return (self->spares_offset ? 1 : gain) * offset + sum;
}
