/* Resamples as a matrix product; kernel-types.h describes the method. Each output adds its
 * terms in one fixed order, so its bits do not depend on the block that it falls in. */
#pragma once

#include "cuda/kernels/resample-input.cuh"

SPEC_DEVICE float
element_of (const Quad &quad, int i)
{
  return i == 0 ? quad.low.re : i == 1 ? quad.low.im : i == 2 ? quad.high.re : quad.high.im;
}

/* A thread computes four neighbouring outputs in each of several periods, so that every sample and
 * every weight that it loads serves several sums. */
constexpr int GROUP_QUADS = SPEC_POLYPHASE_GROUP / 4;
constexpr int PERIOD_LANES = 32 / GROUP_QUADS;
constexpr int THREAD_PERIODS = SPEC_WARP_PERIODS / PERIOD_LANES;

struct PeriodSums {
  float of[THREAD_PERIODS][4];
};

/* A thread's share of a warp's task: four outputs of one group, in every PERIOD_LANES-th period
 * from its first. */
struct Share {
  uint32_t group;
  uint32_t quad;
  uint32_t first_period; /* in the block */
};

SPEC_DEVICE Share
find_share (const SpecPolyphase &shape, uint32_t number)
{
  const uint32_t task = number / 32;
  return {task % shape.groups, number % GROUP_QUADS,
      task / shape.groups * SPEC_WARP_PERIODS + number % 32 / GROUP_QUADS};
}

/* Rows past the block's last period repeat that one. */
template <bool SkipZeroWeights>
SPEC_DEVICE PeriodSums
multiply_columns (const SpecResampleArgs &args, Share share, const float *shared, uint32_t periods)
{
  const SpecPolyphase &shape = args.polyphase.shape;
  const float *start = shared + load_input<uint32_t> (args.polyphase.starts + share.group);
  const float *inputs[THREAD_PERIODS];
  SPEC_UNROLL
  for (int row = 0; row < THREAD_PERIODS; row++)
    inputs[row] =
        start + smaller (share.first_period + row * PERIOD_LANES, periods - 1) * shape.pitch;
  const float *weights =
      args.table + share.group * shape.columns * SPEC_POLYPHASE_GROUP + 4 * share.quad;

  PeriodSums sums = {};
  SPEC_NO_UNROLL
  for (uint32_t column = 0; column < shape.columns;
       column += 4, weights += 4 * SPEC_POLYPHASE_GROUP) {
    Quad samples[THREAD_PERIODS];
    SPEC_UNROLL
    for (int row = 0; row < THREAD_PERIODS; row++)
      samples[row] = *reinterpret_cast<const Quad *> (inputs[row] + column);
    SPEC_UNROLL
    for (int step = 0; step < 4; step++) {
      const Quad quad = load_table (weights, step * GROUP_QUADS);
      SPEC_UNROLL
      for (int i = 0; i < 4; i++) {
        const float weight = element_of (quad, i);
        SPEC_UNROLL
        for (int row = 0; row < THREAD_PERIODS; row++) {
          if (!SkipZeroWeights || weight != 0)
            sums.of[row][i] = fmaf (weight, element_of (samples[row], step), sums.of[row][i]);
        }
      }
    }
  }
  return sums;
}

SPEC_DEVICE bool
are_finite (const PeriodSums &sums)
{
  float total = 0;
  SPEC_UNROLL
  for (int row = 0; row < THREAD_PERIODS; row++)
    total += sums.of[row][0] + sums.of[row][1] + sums.of[row][2] + sums.of[row][3];
  return total - total == 0;
}

/* Stores the first `count` of four sums, as outputs from `first` on, where the stretch has those.
 */
SPEC_DEVICE void
store_sums (const float *sums, int32_t count, int32_t first, uint32_t outputs, float *output)
{
  const bool is_whole = count >= 4 && first >= 0 && (uint32_t) first + 4 <= outputs;
  if (is_whole && (uintptr_t) (output + first) % sizeof (Quad) == 0) {
    *reinterpret_cast<Quad *> (output + first) = {{sums[0], sums[1]}, {sums[2], sums[3]}};
    return;
  }
  SPEC_UNROLL
  for (int i = 0; i < 4; i++) {
    if (i < count && (uint32_t) (first + i) < outputs)
      output[first + i] = sums[i];
  }
}

SPEC_DEVICE void
resample_polyphase (
    const SpecResampleArgs &all, const SpecResampleStretch &stretch, uint32_t block, float *shared)
{
  const SpecPolyphaseArgs &args = all.polyphase;
  const SpecPolyphase &shape = args.shape;
  const uint32_t channel = block % all.source.channels;
  const uint32_t first_period = block / all.source.channels * args.block_periods;
  const uint32_t all_periods = (stretch.skipped + stretch.outputs - 1) / shape.period_outputs + 1;
  if (stretch.outputs == 0 || first_period >= all_periods)
    return;
  const uint32_t periods = smaller (all_periods - first_period, args.block_periods);

  phase<SPEC_RESAMPLE_THREADS> ([&] (unsigned thread) {
    const uint32_t first_input = stretch.first_input + first_period * shape.period_inputs;
    const auto locate = [&] (uint32_t slot) {
      const uint32_t period = (uint64_t) slot * args.pitch_reciprocal >> 32;
      const uint32_t input = slot - period * shape.pitch;
      return input < shape.period_inputs ? first_input + period * shape.period_inputs + input
                                         : UINT32_MAX;
    };
    decode_inputs (all.source, stretch, channel, thread, (periods - 1) * shape.pitch + shape.width,
        locate, [&] (uint32_t slot, float sample) { shared[slot] = sample; });
  });

  phase<SPEC_RESAMPLE_THREADS> ([&] (unsigned thread) {
    float *output = stretch.output + (uint64_t) channel * stretch.output_stride;
    const uint32_t first_output = first_period * shape.period_outputs - stretch.skipped;
    const uint32_t end_output =
        smaller (first_output + periods * shape.period_outputs, stretch.outputs);
    const uint32_t tasks = ((periods - 1) / SPEC_WARP_PERIODS + 1) * shape.groups;
    SPEC_NO_UNROLL
    for (uint32_t number = thread; number < 32 * tasks; number += SPEC_RESAMPLE_THREADS) {
      const Share share = find_share (shape, number);
      PeriodSums sums = multiply_columns<false> (all, share, shared, periods);
      /* A NaN times a weight of 0 would spoil outputs that do not reach it. */
      if (!are_finite (sums))
        sums = multiply_columns<true> (all, share, shared, periods);

      const uint32_t in_period = share.group * SPEC_POLYPHASE_GROUP + 4 * share.quad;
      SPEC_UNROLL
      for (int row = 0; row < THREAD_PERIODS; row++) {
        const uint32_t period = share.first_period + row * PERIOD_LANES;
        store_sums (sums.of[row], shape.period_outputs - in_period,
            first_output + period * shape.period_outputs + in_period, end_output, output);
      }
    }
  });
}
