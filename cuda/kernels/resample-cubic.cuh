/* Resamples at any ratio, with weights from the cubics that kernel-types.h describes. */
#pragma once

#include "cuda/kernels/resample-input.cuh"

/* The taps of one output of the cubic kernel. */
struct CubicTaps {
  uint32_t first; /* counted from the stretch's first input */
  uint32_t count;
  uint32_t piece;
  float within;
};

SPEC_DEVICE CubicTaps
find_cubic_taps (const SpecCubicArgs &args, const SpecResampleStretch &stretch, uint32_t output)
{
  const uint64_t ticks = (uint64_t) output * args.down + (args.up - 1 - stretch.phase);
  const uint32_t first = ticks / args.up;
  const uint32_t phase = args.up - 1 - ((uint32_t) ticks - first * args.up);
  const double place = phase * args.pieces_a_tick;
  const uint32_t piece = (uint32_t) place;
  return {first, args.taps - (phase > args.last_full_phase), piece, (float) (place - piece - 0.5)};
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
  CubicTaps taps;
  uint32_t done;
  double total;
};

/* Adds the batches that lie wholly within the chunk. */
SPEC_DEVICE void
add_cubic_batches (
    const SpecResampleArgs &args, const float *chunk, uint32_t chunk_start, CubicSum &sum)
{
  const CubicTaps &taps = sum.taps;
  SPEC_NO_UNROLL
  while (sum.done < taps.count) {
    const uint32_t count = smaller (taps.count - sum.done, CUBIC_BATCH);
    const uint32_t slot = taps.first + sum.done - chunk_start;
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
    const SpecResampleArgs &all, const SpecResampleStretch &stretch, uint32_t block, float *shared)
{
  const SpecCubicArgs &args = all.cubic;
  const uint32_t channel = block % all.source.channels;
  const uint32_t first_output = block / all.source.channels * SPEC_RESAMPLE_THREADS;
  if (first_output >= stretch.outputs)
    return;
  const uint32_t last_output = smaller (first_output + SPEC_RESAMPLE_THREADS, stretch.outputs) - 1;
  const uint32_t end = find_cubic_taps (args, stretch, last_output).first + args.taps;

  PerThread<CubicSum, SPEC_RESAMPLE_THREADS> sums;
  phase<SPEC_RESAMPLE_THREADS> ([&] (unsigned thread) {
    sums[thread] = {
        find_cubic_taps (args, stretch, smaller (first_output + thread, last_output)), 0, 0};
  });

  /* Chunks overlap by a batch, so that every batch lies wholly within one. */
  SPEC_NO_UNROLL
  for (uint32_t start = find_cubic_taps (args, stretch, first_output).first; start < end;
       start += SPEC_CUBIC_CHUNK - CUBIC_BATCH) {
    phase<SPEC_RESAMPLE_THREADS> ([&] (unsigned thread) {
      decode_inputs (
          all.source, stretch, channel, thread, smaller (end - start, SPEC_CUBIC_CHUNK),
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
