/* Resamples at a ratio of small numbers, U outputs for D inputs, such as 1 for 3. It needs a third
 * of the polyphase kernel's loads, since a thread slides along its samples in registers.
 *
 * Input D j + p is sample j of plane p, and output U m + r is number m of branch r. That output is
 * the sum, over every plane p and tap k, of weight[r][p][k] times sample m + k of plane p. So with
 * U = 1 and D = 2, output 5 weighs the inputs 10, 12, 14 ... and then 11, 13, 15 ...
 *
 * A thread computes a chunk of SPEC_SLIDING_CHUNK neighbouring numbers of one branch, and takes as
 * many taps at a time. Each output adds its terms in one order, whichever block it falls in. */
#pragma once

#include "cuda/kernels/resample.cuh"

struct ChunkSums {
  float of[SPEC_SLIDING_CHUNK];
};

/* Shared memory has a spare quad after each chunk, so that the threads' quads share no bank. */
SPEC_DEVICE uint32_t
place_in_chunks (uint32_t number)
{
  return number + number / SPEC_SLIDING_CHUNK * (SPEC_SLIDING_PITCH - SPEC_SLIDING_CHUNK);
}

SPEC_DEVICE void
load_chunk (const float *chunk, float *samples)
{
  SPEC_UNROLL
  for (int i = 0; i < SPEC_SLIDING_CHUNK; i += 4) {
    const Quad quad = *reinterpret_cast<const Quad *> (chunk + i);
    SPEC_UNROLL
    for (int j = 0; j < 4; j++)
      samples[i + j] = element_of (quad, j);
  }
}

template <bool SkipZeroWeights>
SPEC_DEVICE ChunkSums
slide (const SpecSlidingArgs &args, const float *weights, const float *first_chunk)
{
  constexpr int CHUNK = SPEC_SLIDING_CHUNK;
  ChunkSums sums = {};
  SPEC_NO_UNROLL
  for (uint32_t plane = 0; plane < args.down; plane++) {
    const float *chunk = first_chunk + plane * args.plane_floats;
    float samples[2 * CHUNK];
    load_chunk (chunk, samples + CHUNK);
    SPEC_UNROLL_BY (SkipZeroWeights ? 1 : 2)
    for (uint32_t step = 0; step < args.steps; step++, weights += CHUNK) {
      SPEC_UNROLL
      for (int i = 0; i < CHUNK; i++)
        samples[i] = samples[CHUNK + i];
      load_chunk (chunk += SPEC_SLIDING_PITCH, samples + CHUNK);
      SPEC_UNROLL
      for (int first_tap = 0; first_tap < CHUNK; first_tap += 4) {
        const Quad quad = load_table (weights, first_tap / 4);
        SPEC_UNROLL
        for (int tap = 0; tap < 4; tap++) {
          const float weight = element_of (quad, tap);
          SPEC_UNROLL
          for (int i = 0; i < CHUNK; i++)
            if (!SkipZeroWeights || weight != 0)
              sums.of[i] = fmaf (weight, samples[first_tap + tap + i], sums.of[i]);
        }
      }
    }
  }
  return sums;
}

SPEC_DEVICE void
resample_sliding (
    const SpecResampleArgs &all, const SpecResampleStretch &first, uint32_t block, float *shared)
{
  constexpr int THREADS = SPEC_SLIDING_THREADS, CHUNK = SPEC_SLIDING_CHUNK;
  const SpecResampleStretch stretch = find_stretch (all, first, find_first_signal (all, block));
  const SpecSlidingArgs &args = all.sliding;
  const Item place = split_item (block, all.source.channels);
  const uint32_t first_number = place.index * args.chunks * CHUNK;
  const uint32_t first_output = first_number * args.up, end = stretch.skipped + stretch.outputs;
  if (stretch.outputs == 0 || first_output >= end)
    return;
  const uint32_t outputs = smaller (end - first_output, args.chunks * CHUNK * args.up);
  const uint32_t chunks = (outputs - 1) / (CHUNK * args.up) + 1;

  phase<THREADS> ([&] (unsigned thread) SPEC_INLINED {
    const uint32_t first_input = stretch.first_input + first_number * args.down;
    decode_inputs<THREADS> (
        all, stretch, place.channel, thread, (chunks + args.steps) * CHUNK * args.down,
        [&] (uint32_t slot) { return first_input + slot; },
        [&] (uint32_t slot, float sample) {
          const uint32_t number = divide (slot, args.down_reciprocal);
          shared[(slot - number * args.down) * args.plane_floats + place_in_chunks (number)] =
              sample;
        });
  });

  /* Threads count branches fastest. */
  PerThread<ChunkSums, THREADS> sums;
  phase<THREADS> ([&] (unsigned thread) SPEC_INLINED {
    const Item mine = split_item (thread, args.up);
    if (mine.index >= chunks)
      return;
    const float *weights = all.table + mine.channel * args.down * args.steps * CHUNK;
    const float *chunk = shared + mine.index * SPEC_SLIDING_PITCH;
    sums[thread] = slide<false> (args, weights, chunk);
    /* A NaN times a weight of 0 would spoil outputs that do not reach it. */
    if (!are_finite<CHUNK> (sums[thread].of))
      sums[thread] = slide<true> (args, weights, chunk);
  });

  /* The outputs pass through shared memory, so that they leave in order. */
  phase<THREADS> ([&] (unsigned thread) SPEC_INLINED {
    const Item mine = split_item (thread, args.up);
    SPEC_UNROLL
    for (int i = 0; i < CHUNK; i++)
      if (mine.index < chunks)
        shared[skew ((mine.index * CHUNK + i) * args.up + mine.channel)] = sums[thread].of[i];
  });
  on_each_thread (THREADS, [&] (unsigned thread) SPEC_INLINED {
    float *output = stretch.output + (uint64_t) place.channel * stretch.output_stride;
    SPEC_UNROLL_BY (4)
    for (uint32_t i = thread; i < outputs; i += THREADS)
      if (first_output + i >= stretch.skipped)
        output[first_output + i - stretch.skipped] = shared[skew (i)];
  });
}
