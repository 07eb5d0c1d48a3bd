/* The cubic and polyphase resampling kernels, and what they share with the sliding one. */
#pragma once

#include "cuda/kernels/source.cuh"
#include "cuda/kernels/values.cuh"

/* The first signal that a block works on. `block` becomes its number within that. Signals that are
 * interleaved take turns, so that each finds its samples in the L2 cache. */
SPEC_DEVICE uint32_t
find_first_signal (const SpecResampleArgs &args, uint32_t &block)
{
  const bool are_interleaved = (uint64_t) args.source.signals.stride < args.source.sample_stride;
  const Item place = split_item (block, are_interleaved ? args.signal_sets : args.signal_blocks);
  block = are_interleaved ? place.index : place.channel;
  return (are_interleaved ? place.channel : place.index) * args.block_signals;
}

/* `stretch` is that of signal 0. */
SPEC_DEVICE SpecResampleStretch
find_stretch (const SpecResampleArgs &args, SpecResampleStretch stretch, uint32_t signal)
{
  const SpecGpuSignals &signals = args.source.signals;
  stretch.samples += signal * signals.stride;
  stretch.output += (uint64_t) signal * args.source.channels * stretch.output_stride;
  if (signals.ends) {
    const SpecSignalEnd end = signals.ends[signal];
    stretch.sample_count = end.sample_count;
    stretch.outputs = count_before (end.run_samples, stretch.first_position, stretch.outputs);
  }
  return stretch;
}

/* How a block of a resampling kernel decodes its part of one channel into shared memory. */

/* Decodes one or two channels of a format that the GPU can load as it is. */
template <int Threads, class Sample, int Mixed, class Locate, class Store>
SPEC_DEVICE void
decode_native (const SpecSource &source, const SpecResampleStretch &stretch, const uint8_t *samples,
    unsigned thread, uint32_t count, Locate locate, Store store)
{
  SPEC_NO_UNROLL
  for (uint32_t first = thread; first < count; first += READ_BATCH * Threads) {
    Sample read[READ_BATCH][Mixed] = {};
    SPEC_UNROLL
    for (int i = 0; i < READ_BATCH; i++) {
      const uint32_t slot = first + i * Threads;
      const uint32_t index = locate (slot);
      if (slot < count && index < stretch.sample_count) {
        const uint8_t *address = samples + (uint64_t) index * source.sample_stride;
        read[i][0] = load_input<Sample> (address);
        if constexpr (Mixed == 2)
          read[i][1] = load_input<Sample> (address + (stretch.channel_stride << source.is_iq));
      }
    }
    SPEC_UNROLL
    for (int i = 0; i < READ_BATCH; i++) {
      const uint32_t slot = first + i * Threads;
      if (slot < count)
        store (slot, (float) (Mixed == 2 ? read[i][0] + read[i][Mixed - 1] : read[i][0]));
    }
  }
}

template <int Threads, class Locate, class Store>
SPEC_DEVICE void
decode_any (const SpecSource &source, const SpecResampleStretch &stretch, const uint8_t *samples,
    unsigned thread, uint32_t count, Locate locate, Store store)
{
  SpecSamples planes = {};
  planes.channel_stride = stretch.channel_stride;
  const Window window = {planes, samples, 0, 0, 0, 0, true, 0};
  SPEC_NO_UNROLL
  for (uint32_t first = thread; first < count; first += READ_BATCH * Threads) {
    Places places = {};
    SPEC_UNROLL
    for (int i = 0; i < READ_BATCH; i++) {
      const uint32_t slot = first + i * Threads, index = locate (slot);
      if (slot < count && index < stretch.sample_count) {
        places.index[i] = index;
        places.is_real |= 1 << i;
      }
    }
    float read[READ_BATCH] = {};
    if (places.is_real)
      read_mixed (source, window, places.index, read);
    SPEC_UNROLL
    for (int i = 0; i < READ_BATCH; i++)
      if (first + i * Threads < count)
        store (first + i * Threads, places.is_real >> i & 1 ? read[i] : 0);
  }
}

SPEC_DEVICE SpecWideInputs
find_wide_inputs (const SpecSource &source, const SpecResampleStretch &stretch, uint32_t channel)
{
  return {stretch.samples + channel * stretch.channel_stride, (int32_t) stretch.sample_count,
      source.sample_stride, stretch.channel_stride << source.is_iq};
}

/* Any input of a plan that widens, whether or not it is held. */
SPEC_DEVICE double
read_wide_input (const SpecWidening &widening, const SpecWideInputs &inputs, int32_t index)
{
  return index >= 0 && index < inputs.count
      ? spec_wide_read (&widening, &inputs, index)
      : spec_wide_find_outside (&widening, &inputs, index >= 0);
}

/* Gives each slot the difference from its sample to the next, where both are held and in this byte
 * order. Returns whether the thread has one of the two that reach outside the held samples. */
template <int Threads, class Sample, class Locate, class Store>
SPEC_DEVICE bool
decode_inner_differences (const SpecWidening &widening, const SpecWideInputs &inputs,
    unsigned thread, uint32_t count, Locate locate, Store store)
{
  constexpr int BATCH = READ_BATCH / 2;
  const uint32_t last = inputs.count - (inputs.count > 0);
  bool has_edge = false;
  SPEC_NO_UNROLL
  for (uint32_t first = thread; first < count; first += BATCH * Threads) {
    double differences[BATCH] = {};
    const uint8_t *channel = inputs.first;
    SPEC_NO_UNROLL
    for (uint32_t mixed = 0; mixed < widening.mixed; mixed++, channel += inputs.mix_stride) {
      Sample read[BATCH][2] = {};
      SPEC_UNROLL
      for (int i = 0; i < BATCH; i++) {
        const uint32_t slot = first + i * Threads, index = locate (slot);
        has_edge |= index == last || index == UINT32_MAX;
        if (slot < count && index < last) {
          const uint8_t *address = channel + (uint64_t) index * inputs.stride;
          read[i][0] = load_input<Sample> (address);
          read[i][1] = load_input<Sample> (address + inputs.stride);
        }
      }
      SPEC_UNROLL
      for (int i = 0; i < BATCH; i++)
        differences[i] += (double) read[i][1] - read[i][0];
    }
    SPEC_UNROLL
    for (int i = 0; i < BATCH; i++)
      if (first + i * Threads < count)
        store (first + i * Threads, (float) (differences[i] * widening.scale));
  }
  return has_edge;
}

template <int Threads, class Locate, class Store>
SPEC_DEVICE void
decode_differences (const SpecResampleArgs &args, const SpecResampleStretch &stretch,
    uint32_t channel, unsigned thread, uint32_t count, Locate locate, Store store)
{
  const SpecWidening &widening = args.widening;
  const SpecWideInputs inputs = find_wide_inputs (args.source, stretch, channel);
  const bool has_more = widening.big_endian ||
      (widening.format == SPEC_FORMAT_F64 ? decode_inner_differences<Threads, double> (
                                                widening, inputs, thread, count, locate, store)
                                          : decode_inner_differences<Threads, int32_t> (
                                                widening, inputs, thread, count, locate, store));
  SPEC_NO_UNROLL
  for (uint32_t slot = thread; has_more && slot < count; slot += Threads) {
    const int32_t index = (int32_t) locate (slot);
    if (!widening.big_endian && index != -1 && index != inputs.count - 1)
      continue;
    double difference = 0;
    SPEC_NO_UNROLL
    for (int32_t later = 0; later < 2 && index >= -1 && index < inputs.count; later++)
      difference = read_wide_input (widening, inputs, index + later) - difference;
    store (slot, (float) (difference * widening.scale));
  }
}

/* Fills `count` floats of shared memory. `locate` gives the sample that belongs in each, counted
 * from the source's first, and `store` puts it there. Samples that are not held are zeros. */
template <int Threads, class Locate, class Store>
SPEC_DEVICE void
decode_inputs (const SpecResampleArgs &args, const SpecResampleStretch &stretch, uint32_t channel,
    unsigned thread, uint32_t count, Locate locate, Store store)
{
  const SpecSource &source = args.source;
  const uint8_t *samples = stretch.samples + channel * stretch.channel_stride;
  const auto is = [&] (SpecFormat format, uint32_t mixed) {
    return source.format == format && source.mixed == mixed && !source.big_endian;
  };
  if (is (SPEC_FORMAT_F32, 1))
    decode_native<Threads, float, 1> (source, stretch, samples, thread, count, locate, store);
  else if (is (SPEC_FORMAT_F32, 2))
    decode_native<Threads, float, 2> (source, stretch, samples, thread, count, locate, store);
  else if (is (SPEC_FORMAT_S16, 1))
    decode_native<Threads, int16_t, 1> (source, stretch, samples, thread, count, locate, store);
  else if (is (SPEC_FORMAT_S16, 2))
    decode_native<Threads, int16_t, 2> (source, stretch, samples, thread, count, locate, store);
  else if (args.widens)
    decode_differences<Threads> (args, stretch, channel, thread, count, locate, store);
  else if (is (SPEC_FORMAT_S32, 1))
    decode_native<Threads, int32_t, 1> (source, stretch, samples, thread, count, locate, store);
  else
    decode_any<Threads> (source, stretch, samples, thread, count, locate, store);
}

/* Resamples at any ratio, with weights from the cubics that kernel-types.h describes. */

/* An output's first tap, counted from the stretch's first input, and its phase. */
struct TapStart {
  uint32_t first, phase;
};

SPEC_DEVICE TapStart
find_tap_start (const SpecCubics &cubics, const SpecResampleStretch &stretch, uint32_t output)
{
  const uint64_t ticks = (uint64_t) output * cubics.down + (cubics.up - 1 - stretch.phase);
  const uint32_t first = ticks / cubics.up;
  return {first, cubics.up - 1 - ((uint32_t) ticks - first * cubics.up)};
}

/* A float of padding after every 32 keeps threads whose taps are an even step apart from meeting in
 * one bank. */
SPEC_DEVICE uint32_t
skew (uint32_t slot)
{
  return slot + slot / 32;
}

/* A thread computes one output. Its sum may have 194,000 terms, so it is kept in float64, and takes
 * them in float32 batches that are counted from its own first tap. */
constexpr uint32_t CUBIC_BATCH = 64;

struct CubicSum {
  uint32_t first;
  SpecCubicTaps taps;
  uint32_t done;
  double total;
};

/* Adds the batches that lie wholly within the chunk. */
SPEC_DEVICE void
add_cubic_batches (
    const SpecResampleArgs &args, const float *chunk, uint32_t chunk_start, CubicSum &sum)
{
  const SpecCubicTaps &taps = sum.taps;
  SPEC_NO_UNROLL
  while (sum.done < taps.count) {
    const uint32_t count = smaller (taps.count - sum.done, CUBIC_BATCH);
    const uint32_t slot = sum.first + sum.done - chunk_start;
    if (slot + count > SPEC_CUBIC_CHUNK)
      return;
    float batch = 0;
    SPEC_UNROLL_BY (4)
    for (uint32_t i = 0; i < count; i++) {
      const Quad cubic = load_table (args.table, (sum.done + i) * args.cubic.pieces + taps.piece);
      float weight = fmaf (cubic.high.im, taps.within, cubic.high.re);
      weight = fmaf (weight, taps.within, cubic.low.im);
      weight = fmaf (weight, taps.within, cubic.low.re);
      batch = fmaf (weight, chunk[skew (slot + i)], batch);
    }
    sum.total += batch;
    sum.done += count;
  }
}

SPEC_DEVICE void
resample_cubic (
    const SpecResampleArgs &all, const SpecResampleStretch &first, uint32_t block, float *shared)
{
  const SpecResampleStretch stretch = find_stretch (all, first, find_first_signal (all, block));
  const SpecCubics &args = all.cubic;
  const uint32_t channel = block % all.source.channels;
  const uint32_t first_output = block / all.source.channels * SPEC_RESAMPLE_THREADS;
  if (first_output >= stretch.outputs)
    return;
  const uint32_t last_output = smaller (first_output + SPEC_RESAMPLE_THREADS, stretch.outputs) - 1;
  const uint32_t end = find_tap_start (args, stretch, last_output).first + args.taps;

  PerThread<CubicSum, SPEC_RESAMPLE_THREADS> sums;
  phase<SPEC_RESAMPLE_THREADS> ([&] (unsigned thread) {
    const TapStart start =
        find_tap_start (args, stretch, smaller (first_output + thread, last_output));
    sums[thread] = {start.first, spec_cubics_find_taps (&args, start.phase), 0, 0};
  });

  /* Chunks overlap by a batch, so that every batch lies wholly within one. */
  SPEC_NO_UNROLL
  for (uint32_t start = find_tap_start (args, stretch, first_output).first; start < end;
       start += SPEC_CUBIC_CHUNK - CUBIC_BATCH) {
    phase<SPEC_RESAMPLE_THREADS> ([&] (unsigned thread) {
      decode_inputs<SPEC_RESAMPLE_THREADS> (
          all, stretch, channel, thread, smaller (end - start, SPEC_CUBIC_CHUNK),
          [&] (uint32_t slot) { return stretch.first_input + start + slot; },
          [&] (uint32_t slot, float sample) { shared[skew (slot)] = sample; });
    });
    phase<SPEC_RESAMPLE_THREADS> (
        [&] (unsigned thread) { add_cubic_batches (all, shared, start, sums[thread]); });
  }

  phase<SPEC_RESAMPLE_THREADS> ([&] (unsigned thread) {
    if (first_output + thread <= last_output)
      stretch.output[(uint64_t) channel * stretch.output_stride + first_output + thread] =
          (float) sums[thread].total;
  });
}

/* Follows any of the resampling kernels where the plan widens. A thread takes one output. */
SPEC_DEVICE void
widen_resampled (
    const SpecResampleArgs &all, const SpecResampleStretch &first, uint32_t block, float *)
{
  const SpecResampleStretch stretch = find_stretch (all, first, find_first_signal (all, block));
  const SpecWidening &widening = all.widening;
  const uint32_t channel = block % all.source.channels;
  const SpecWideInputs inputs = find_wide_inputs (all.source, stretch, channel);
  on_each_thread (SPEC_RESAMPLE_THREADS, [&] (unsigned thread) SPEC_INLINED {
    const uint32_t output = block / all.source.channels * SPEC_RESAMPLE_THREADS + thread;
    if (output >= stretch.outputs)
      return;
    const TapStart start = find_tap_start (widening.cubics, stretch, stretch.skipped + output);
    const auto read = [&] (uint32_t tap) SPEC_INLINED {
      return read_wide_input (
          widening, inputs, stretch.first_input + (int32_t) (start.first + tap));
    };
    const float *sum = stretch.output + (uint64_t) channel * stretch.output_stride + output;
    const double anchor = read (spec_anchor_tap (widening.cubics.taps));
    double rest = *sum * widening.unscale;
    if (widening.remainders)
      rest += spec_wide_find_remainder (
          &widening, start.phase, anchor, read (spec_last_shared_tap (widening.cubics.taps)));
    all.buffers.wide[sum - all.buffers.narrow] = anchor + rest;
  });
}

/* Resamples as a matrix product; kernel-types.h describes the method. Each output adds its
 * terms in one fixed order, so its bits do not depend on the block that it falls in. */

/* A thread computes four neighbouring outputs in each of several periods, so that every sample and
 * every weight that it loads serves several sums. */
constexpr int GROUP_QUADS = SPEC_POLYPHASE_GROUP / 4;
constexpr int PERIOD_LANES = 32 / GROUP_QUADS;
constexpr int THREAD_PERIODS = SPEC_WARP_PERIODS / PERIOD_LANES;

/* It lies outside any stretch's samples, and next to none. */
constexpr uint32_t NO_INPUT = 1U << 31;

template <int Periods>
struct PeriodSums {
  float of[Periods * 4];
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

/* A block takes some periods of one signal, or all those of several short ones. It numbers them
 * through: with two periods each, number 5 is period 1 of its signal 2. */
struct BlockPeriods {
  uint32_t count, of_a_signal;
  uint32_t signal_floats; /* of shared memory */

  SPEC_DEVICE Item split (uint32_t number) const
  {
    return count == of_a_signal ? Item{0, number} : split_item (number, of_a_signal);
  }
};

/* Rows past the block's last period repeat that one. */
template <int Periods, bool SkipZeroWeights>
SPEC_DEVICE PeriodSums<Periods>
multiply_columns (
    const SpecResampleArgs &args, Share share, const float *shared, BlockPeriods periods)
{
  const SpecPolyphase &shape = args.polyphase.shape;
  const float *start = shared + load_input<uint32_t> (args.polyphase.starts + share.group);
  const float *inputs[Periods];
  SPEC_UNROLL
  for (int row = 0; row < Periods; row++) {
    const Item period =
        periods.split (smaller (share.first_period + row * PERIOD_LANES, periods.count - 1));
    inputs[row] = start + period.index * periods.signal_floats + period.channel * shape.pitch;
  }
  const float *weights =
      args.table + share.group * shape.columns * SPEC_POLYPHASE_GROUP + 4 * share.quad;

  PeriodSums<Periods> sums = {};
  SPEC_UNROLL_BY (SkipZeroWeights ? 1 : THREAD_PERIODS / Periods)
  for (uint32_t column = 0; column < shape.columns;
       column += 4, weights += 4 * SPEC_POLYPHASE_GROUP) {
    Quad samples[Periods];
    SPEC_UNROLL
    for (int row = 0; row < Periods; row++)
      samples[row] = *reinterpret_cast<const Quad *> (inputs[row] + column);
    SPEC_UNROLL
    for (int step = 0; step < 4; step++) {
      const Quad quad = load_table (weights, step * GROUP_QUADS);
      SPEC_UNROLL
      for (int i = 0; i < 4; i++) {
        const float weight = element_of (quad, i);
        SPEC_UNROLL
        for (int row = 0; row < Periods; row++) {
          if (!SkipZeroWeights || weight != 0)
            sums.of[4 * row + i] =
                fmaf (weight, element_of (samples[row], step), sums.of[4 * row + i]);
        }
      }
    }
  }
  return sums;
}

template <int Count>
SPEC_DEVICE bool
are_finite (const float *sums)
{
  float total = 0;
  SPEC_UNROLL
  for (int i = 0; i < Count; i++)
    total += sums[i];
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

/* Calls `store (sums, row)` with the four sums of each of the share's first `Periods` periods. */
template <int Periods, class Store>
SPEC_DEVICE void
take_share (const SpecResampleArgs &args, Share share, const float *shared, BlockPeriods periods,
    Store store)
{
  PeriodSums<Periods> sums = multiply_columns<Periods, false> (args, share, shared, periods);
  /* A NaN times a weight of 0 would spoil outputs that do not reach it. */
  if (!are_finite<Periods * 4> (sums.of))
    sums = multiply_columns<Periods, true> (args, share, shared, periods);
  SPEC_UNROLL
  for (int row = 0; row < Periods; row++)
    store (sums.of + 4 * row, row);
}

SPEC_DEVICE void
resample_polyphase (
    const SpecResampleArgs &all, const SpecResampleStretch &first, uint32_t block, float *shared)
{
  const SpecPolyphaseArgs &args = all.polyphase;
  const SpecPolyphase &shape = args.shape;
  const uint32_t first_signal = find_first_signal (all, block);
  const uint32_t signals = smaller (all.block_signals, all.source.signals.count - first_signal);
  const uint32_t outputs =
      signals > 1 ? first.outputs : find_stretch (all, first, first_signal).outputs;
  const uint32_t channel = block % all.source.channels;
  const uint32_t first_period = block / all.source.channels * args.block_periods;
  const uint32_t all_periods = (first.skipped + outputs - 1) / shape.period_outputs + 1;
  if (outputs == 0 || first_period >= all_periods)
    return;
  const uint32_t each = smaller (all_periods - first_period, args.block_periods);
  const uint32_t inputs = (each - 1) * shape.pitch + shape.width;
  const BlockPeriods periods = {signals * each, each, (inputs + 3) / 4 * 4};

  phase<SPEC_RESAMPLE_THREADS> ([&] (unsigned thread) {
    const uint32_t first_input = first.first_input + first_period * shape.period_inputs;
    const auto locate = [&] (uint32_t slot) {
      const uint32_t period = (uint64_t) slot * args.pitch_reciprocal >> 32;
      const uint32_t input = slot - period * shape.pitch;
      return input < shape.period_inputs ? first_input + period * shape.period_inputs + input
                                         : NO_INPUT;
    };
    SPEC_NO_UNROLL
    for (uint32_t i = 0; i < signals; i++)
      decode_inputs<SPEC_RESAMPLE_THREADS> (all, find_stretch (all, first, first_signal + i),
          channel, thread, inputs, locate,
          [&] (uint32_t slot, float sample) { shared[i * periods.signal_floats + slot] = sample; });
  });

  phase<SPEC_RESAMPLE_THREADS> ([&] (unsigned thread) {
    const uint32_t tasks = ((periods.count - 1) / SPEC_WARP_PERIODS + 1) * shape.groups;
    SPEC_NO_UNROLL
    for (uint32_t number = thread; number < 32 * tasks; number += SPEC_RESAMPLE_THREADS) {
      const Share share = find_share (shape, number);
      const uint32_t in_period = share.group * SPEC_POLYPHASE_GROUP + 4 * share.quad;
      const auto store = [&] (const float *sums, int row) SPEC_INLINED {
        if (share.first_period + row * PERIOD_LANES >= periods.count)
          return;
        const Item period = periods.split (share.first_period + row * PERIOD_LANES);
        const SpecResampleStretch stretch = find_stretch (all, first, first_signal + period.index);
        store_sums (sums, shape.period_outputs - in_period,
            (first_period + period.channel) * shape.period_outputs + in_period - first.skipped,
            stretch.outputs, stretch.output + (uint64_t) channel * stretch.output_stride);
      };
      /* A short signal, or the end of any, leaves a task few periods. */
      const uint32_t left =
          periods.count - share.first_period / SPEC_WARP_PERIODS * SPEC_WARP_PERIODS;
      if (left <= PERIOD_LANES)
        take_share<1> (all, share, shared, periods, store);
      else if (left <= 2 * PERIOD_LANES)
        take_share<2> (all, share, shared, periods, store);
      else
        take_share<THREAD_PERIODS> (all, share, shared, periods, store);
    }
  });
}
