/* Turns samples that a fused kernel would read slowly into planes of floats, once for all the
 * frames that overlap them. It takes the resampler's place, and gives the very floats that reading
 * a window would. A line is one plane of one signal, and each thread takes READ_BATCH of its
 * samples.
 */
#pragma once

#include "cuda/kernels/source.cuh"

/* As read_mixed (), for many interleaved channels. One load brings several of them. */
template <class Sample>
SPEC_DEVICE void
mix_quads (const SpecSource &source, const uint8_t *samples, const uint32_t *index, float *mixes)
{
  struct Channels {
    Sample at[sizeof (Quad) / sizeof (Sample)];
  };
  /* Few samples are read at a time, so that the L1 cache still holds each when its turn comes. */
  constexpr int TOGETHER = 4;
  SPEC_UNROLL
  for (int first = 0; first < READ_BATCH; first += TOGETHER) {
    double sums[TOGETHER] = {};
    SPEC_UNROLL_BY (2)
    for (uint32_t byte = 0; byte < source.sample_stride; byte += sizeof (Quad)) {
      SPEC_UNROLL
      for (int i = 0; i < TOGETHER; i++) {
        const uint8_t *at = samples + (uint64_t) index[first + i] * source.sample_stride + byte;
        const Channels channels =
            bit_cast<Channels> (load_table (reinterpret_cast<const float *> (at), 0));
        SPEC_UNROLL
        for (const Sample sample : channels.at)
          sums[i] += sample;
      }
    }
    SPEC_UNROLL
    for (int i = 0; i < TOGETHER; i++)
      mixes[first + i] = (float) sums[i];
  }
}

SPEC_DEVICE void
unpack_samples (
    const SpecResampleArgs &args, const SpecResampleStretch &stretch, uint32_t block, float *)
{
  const SpecSource &source = args.source;
  const SpecUnpackArgs &how = args.unpack;
  on_each_thread (SPEC_RESAMPLE_THREADS, [&] (unsigned thread) SPEC_INLINED {
    /* Neighbouring threads read neighbours in memory. Where lines are interleaved, they take the
     * same 8 samples of lines 0, 1, 2 and so on. Otherwise thread 1 takes samples 1, 33, 65 ... */
    const uint32_t number = block * SPEC_RESAMPLE_THREADS + thread;
    const uint32_t quotient = divide (number, how.by_inner), rest = number - quotient * how.inner;
    const uint32_t line = how.interleaves_lines ? rest : quotient;
    const uint32_t step = how.interleaves_lines ? 1 : 32;
    const uint32_t first =
        how.interleaves_lines ? quotient * READ_BATCH : rest / 32 * 32 * READ_BATCH + rest % 32;
    const uint32_t signal = divide (line, source.by_channels),
                   plane = line - signal * source.channels;
    if (signal >= source.signals.count || first >= stretch.outputs)
      return;
    const uint32_t held =
        source.signals.ends ? source.signals.ends[signal].sample_count : stretch.sample_count;
    if ((int64_t) stretch.first_input + first >= held)
      return;

    /* No frame uses a position whose sample the segment does not hold, so any may stand there. */
    uint32_t index[READ_BATCH];
    SPEC_UNROLL
    for (int i = 0; i < READ_BATCH; i++) {
      index[i] = stretch.first_input + first + i * step;
      index[i] = index[i] < held ? index[i] : 0;
    }
    SpecSamples samples = {};
    samples.channel_stride = stretch.channel_stride;
    const uint8_t *channel =
        stretch.samples + signal * source.signals.stride + plane * stretch.channel_stride;
    const Window window = {samples, channel, 0, 0, 0, 0, true, 0};
    float read[READ_BATCH];
    if (!how.mixes_quads)
      read_mixed (source, window, index, read);
    else if (source.format == SPEC_FORMAT_F32)
      mix_quads<float> (source, channel, index, read);
    else
      mix_quads<int16_t> (source, channel, index, read);

    /* I and Q go side by side. */
    float *output =
        stretch.output + (uint64_t) (line - plane * source.is_iq) * stretch.output_stride;
    if (how.interleaves_lines && !source.is_iq) {
      Quad *quads = reinterpret_cast<Quad *> (output + first);
      quads[0] = {{read[0], read[1]}, {read[2], read[3]}};
      if (first + 4 < stretch.outputs)
        quads[1] = {{read[4], read[5]}, {read[6], read[7]}};
      return;
    }
    SPEC_UNROLL
    for (int i = 0; i < READ_BATCH; i++)
      if (first + i * step < stretch.outputs)
        output[((uint64_t) (first + i * step) << source.is_iq) + plane * source.is_iq] = read[i];
  });
}
