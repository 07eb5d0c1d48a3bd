/* How a block of a resampling kernel decodes its part of one channel into shared memory. */
#pragma once

#include "cuda/kernels/portable.cuh"
#include "cuda/kernels/resample-args.h"

/* A thread reads this many samples at a time, so that their loads overlap. */
constexpr int DECODE_BATCH = 8;

/* Decodes one or two channels of a format that the GPU can load as it is. */
template <class Sample, int Mixed, class Locate, class Store>
SPEC_DEVICE void
decode_native (const SpecSource &source, const SpecResampleStretch &stretch, const uint8_t *samples,
    unsigned thread, uint32_t count, Locate locate, Store store)
{
  SPEC_NO_UNROLL
  for (uint32_t first = thread; first < count; first += DECODE_BATCH * SPEC_RESAMPLE_THREADS) {
    Sample read[DECODE_BATCH][Mixed] = {};
    SPEC_UNROLL
    for (int i = 0; i < DECODE_BATCH; i++) {
      const uint32_t slot = first + i * SPEC_RESAMPLE_THREADS;
      const uint32_t index = locate (slot);
      if (slot < count && index < stretch.sample_count) {
        const uint8_t *address = samples + (uint64_t) index * source.sample_stride;
        read[i][0] = load_input<Sample> (address);
        if constexpr (Mixed == 2)
          read[i][1] = load_input<Sample> (address + (stretch.channel_stride << source.is_iq));
      }
    }
    SPEC_UNROLL
    for (int i = 0; i < DECODE_BATCH; i++) {
      const uint32_t slot = first + i * SPEC_RESAMPLE_THREADS;
      if (slot < count)
        store (slot, (float) (Mixed == 2 ? read[i][0] + read[i][Mixed - 1] : read[i][0]));
    }
  }
}

/* A mix is added in float64, since its channels may nearly cancel. */
template <class Locate, class Store>
SPEC_DEVICE void
decode_any (const SpecSource &source, const SpecResampleStretch &stretch, const uint8_t *samples,
    unsigned thread, uint32_t count, Locate locate, Store store)
{
  SPEC_NO_UNROLL
  for (uint32_t slot = thread; slot < count; slot += SPEC_RESAMPLE_THREADS) {
    const uint32_t index = locate (slot);
    double sum = 0;
    SPEC_NO_UNROLL
    for (uint32_t mixed = 0; mixed < source.mixed && index < stretch.sample_count; mixed++)
      sum += spec_sample_decode (samples + (uint64_t) index * source.sample_stride +
              mixed * (stretch.channel_stride << source.is_iq),
          source.format, source.big_endian);
    store (slot, (float) sum);
  }
}

/* Fills `count` floats of shared memory. `locate` gives the sample that belongs in each, counted
 * from the source's first, and `store` puts it there. Samples that are not held are zeros. */
template <class Locate, class Store>
SPEC_DEVICE void
decode_inputs (const SpecSource &source, const SpecResampleStretch &stretch, uint32_t channel,
    unsigned thread, uint32_t count, Locate locate, Store store)
{
  const uint8_t *samples = stretch.samples + channel * stretch.channel_stride;
  const auto is = [&] (SpecFormat format, uint32_t mixed) {
    return source.format == format && source.mixed == mixed && !source.big_endian;
  };
  if (is (SPEC_FORMAT_F32, 1))
    decode_native<float, 1> (source, stretch, samples, thread, count, locate, store);
  else if (is (SPEC_FORMAT_F32, 2))
    decode_native<float, 2> (source, stretch, samples, thread, count, locate, store);
  else if (is (SPEC_FORMAT_S16, 1))
    decode_native<int16_t, 1> (source, stretch, samples, thread, count, locate, store);
  else if (is (SPEC_FORMAT_S16, 2))
    decode_native<int16_t, 2> (source, stretch, samples, thread, count, locate, store);
  else if (is (SPEC_FORMAT_S32, 1))
    decode_native<int32_t, 1> (source, stretch, samples, thread, count, locate, store);
  else
    decode_any (source, stretch, samples, thread, count, locate, store);
}
