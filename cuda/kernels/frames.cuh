/* The two ends of every transform in transform-args.h: from samples to windowed points, and from
 * transformed points to stored bins. */
#pragma once

#include "cuda/kernels/butterflies.cuh"
#include "cuda/kernels/source.cuh"
#include "cuda/kernels/transform-args.h"
#include "cuda/kernels/values.cuh"

/* The points of a frame that one thread takes: first, first + step, and so on. Threads work in
 * batches, and fill up the last one by taking their last point again. */
struct Portion {
  uint32_t first, step, count;

  SPEC_DEVICE uint32_t clamp (uint32_t nth) const
  {
    return smaller (nth, count - 1);
  }
  SPEC_DEVICE uint32_t operator[] (uint32_t nth) const
  {
    return first + nth * step;
  }
};

SPEC_DEVICE Portion
portion_below (uint32_t end, uint32_t first, uint32_t step)
{
  return {first, step, (end + step - 1 - smaller (first, end)) / step};
}

/* A component is an item, or the I or the Q of one. */
SPEC_DEVICE Frame
locate_component (const SpecFrameArgs &frame, uint32_t component)
{
  return locate_item (frame.source, component, frame.frames, frame.by_frames);
}

SPEC_DEVICE Window
open_component (const SpecFrameArgs &frame, uint32_t component)
{
  return open_window (frame.source, frame.samples, locate_component (frame, component));
}

/* Whether the items from `first` to `last` all lie behind the end of one signal. Nothing reads
 * their bins, so a block that has no others need not run. */
SPEC_DEVICE bool
are_past_end (const SpecFrameArgs &frame, uint32_t first, uint32_t last)
{
  const SpecSource &source = frame.source;
  if (!source.signals.ends)
    return false;
  const Frame from = locate_component (frame, first << source.is_iq);
  const Frame to = locate_component (frame, last << source.is_iq);
  return from.signal == to.signal && from.index >= source.signals.ends[from.signal].frames;
}

/* For remove-dc. Each team of threads adds up one piece of a component's window. */
SPEC_DEVICE void
sum_windows (const SpecTransformArgs &args, uint32_t block, float *shared)
{
  const SpecFrameArgs &frame = args.frame;
  const uint32_t team = 1U << frame.team_bits, step = frame.pieces * team;
  const uint32_t first_piece = block * (SPEC_STAGE_THREADS >> frame.team_bits);
  const uint32_t end_piece = (args.items << frame.source.is_iq) * frame.pieces;
  phase<SPEC_STAGE_THREADS> ([&] (unsigned thread) SPEC_INLINED {
    const uint32_t piece = first_piece + (thread >> frame.team_bits);
    if (piece >= end_piece)
      return;
    const Item of = split_item (piece, frame.pieces);
    const Window window = open_component (frame, of.index);
    float sum = 0;
    SPEC_NO_UNROLL
    for (uint32_t n = of.channel * team + (thread & (team - 1)); n < frame.source.window_size;
         n += READ_BATCH * step) {
      float samples[READ_BATCH], batch = 0;
      read_window (frame.source, window, (int32_t) n, (int32_t) step, samples);
      SPEC_UNROLL
      for (int i = 0; i < READ_BATCH; i++)
        batch += samples[i];
      sum += batch;
    }
    shared[thread] = sum;
  });
  on_each_thread (SPEC_STAGE_THREADS, [&] (unsigned thread) {
    if (thread * team >= SPEC_STAGE_THREADS || first_piece + thread >= end_piece)
      return;
    float sum = 0;
    for (uint32_t i = 0; i < team; i++)
      sum += shared[thread * team + i];
    frame.sums[first_piece + thread] = sum;
  });
}

/* The means of the two halves of an item's points. They are 0 without remove-dc. */
SPEC_DEVICE Complex
find_means (const SpecFrameArgs &frame, uint32_t item)
{
  const bool is_iq = frame.source.is_iq;
  const float *sums = frame.sums + (item << is_iq) * frame.pieces;
  Complex sum = {0, 0};
  SPEC_UNROLL_BY (4)
  for (uint32_t i = 0; i < frame.pieces; i++)
    sum = sum +
        Complex{load_input<float> (sums + i), load_input<float> (sums + i + is_iq * frame.pieces)};
  const float share = fast_divide (1, (float) frame.source.window_size);
  return {sum.re * share, sum.im * share};
}

/* Windows the portion's points and hands them on. `load (first, points)` gives the samples of a
 * batch. Those past the portion's end may be anything, so the true last point is handed on after
 * them. */
template <int Batch, class Load, class Put>
SPEC_DEVICE void
weigh_points (const SpecFrameArgs &frame, Portion portion, Load load, Put put)
{
  SPEC_NO_UNROLL
  for (uint32_t done = 0; done < portion.count; done += Batch) {
    Complex points[Batch];
    load (done, points);
    SPEC_UNROLL
    for (int i = 0; i < Batch; i++) {
      const Complex weights = load_point (frame.window, portion[portion.clamp (done + i)]);
      points[i] = {points[i].re * weights.re, points[i].im * weights.im};
    }
    if (frame.chirp) {
      SPEC_UNROLL
      for (int i = 0; i < Batch; i++)
        points[i] = points[i] * load_point (frame.chirp, portion[portion.clamp (done + i)]);
    }
    SPEC_UNROLL
    for (int i = Batch - 1; i >= 0; i--)
      put (portion.clamp (done + i), points[i]);
  }
}

/* `load (point)` gives the point's two samples. */
template <int Batch, class Load, class Put>
SPEC_DEVICE void
read_directly (const SpecFrameArgs &frame, Portion portion, Complex means, Load load, Put put)
{
  const auto load_all = [&] (uint32_t first, Complex *points) SPEC_INLINED {
    SPEC_UNROLL
    for (int i = 0; i < Batch; i++)
      points[i] = load (portion[portion.clamp (first + i)]) - means;
  };
  weigh_points<Batch> (frame, portion, load_all, put);
}

/* `start` is the window's first sample. Nothing outside the window is read. */
template <class Sample, class Put>
SPEC_DEVICE void
read_samples (
    const SpecTransformArgs &args, const uint8_t *start, Portion portion, Complex means, Put put)
{
  const SpecFrameArgs &frame = args.frame;
  const SpecSource &source = frame.source;
  const uint8_t *first = opaque (start - (uint64_t) source.window_offset * source.sample_stride);
  const uint8_t *second = opaque (first + frame.second_bytes);
  const auto load = [&] (uint32_t point) {
    const uint64_t at = (uint64_t) point * frame.point_bytes;
    const uint32_t n = (point << args.packed) - source.window_offset;
    return Complex{(float) (n < source.window_size ? load_input<Sample> (first + at) : 0),
        (float) (n + args.packed < source.window_size ? load_input<Sample> (second + at) : 0)};
  };
  read_directly<READ_BATCH> (frame, portion, means, load, put);
}

/* For padding and pre-emphasis. This reads the halves of its points in turn, by
 * `read (is_q, first, step, samples)`, which is like read_window (). */
template <class Read, class Put>
SPEC_DEVICE void
read_with_care (const SpecTransformArgs &args, Portion portion, Complex means, Read read, Put put)
{
  const SpecSource &source = args.frame.source;
  const int32_t step = (int32_t) (portion.step << args.packed);
  const auto load_all = [&] (uint32_t nth, Complex *points) SPEC_INLINED {
    SPEC_NO_UNROLL
    for (int half = 0; half <= (args.packed || source.is_iq); half++) {
      const int32_t first =
          (int32_t) ((portion[nth] << args.packed) + (half & args.packed) - source.window_offset);
      const float mean = half ? means.im : means.re;
      float samples[READ_BATCH] = {}, previous[READ_BATCH];
      SPEC_NO_UNROLL
      for (int lag = source.frame_preemphasis != 0; lag >= 0; lag--) {
        memcpy (previous, samples, sizeof samples);
        read (half & source.is_iq, first - lag, step, samples);
      }
      branch_if (is_conditioned (source), [&] {
        SPEC_UNROLL
        for (int i = 0; i < READ_BATCH; i++)
          samples[i] = condition (
              source, samples[i], first + i * step == 0 ? samples[i] : previous[i], mean);
      });
      SPEC_UNROLL
      for (int i = 0; i < READ_BATCH; i++)
        points[i] = {half ? points[i].re : samples[i], samples[i]};
    }
  };
  weigh_points<READ_BATCH> (args.frame, portion, load_all, put);
}

/* Calls `put (nth, value)` for each windowed point of the thread's portion. A point that has only
 * one sample has it in both halves, before the window. Every way gives the same bits. */
template <int PairBatch, class Put>
SPEC_DEVICE void
read_points (const SpecTransformArgs &args, uint32_t item, Portion portion, Put put)
{
  const SpecFrameArgs &frame = args.frame;
  const Window window =
      window_of (frame.source, frame.samples, locate_component (frame, item << frame.source.is_iq));
  const Complex means = find_means (frame, item);
  if (!frame.is_direct || !window.is_inner) {
    const auto read_simple = [&] (int is_q, int32_t first, int32_t step,
                                 float *samples) SPEC_INLINED {
      Window own = window;
      own.channel += is_q ? frame.samples.channel_stride : 0;
      read_simple_window<READ_BATCH> (frame.source, own, first, step, samples);
    };
    /* This opens its window afresh, since keeping it would take too many registers. */
    const auto read_any = [&] (int is_q, int32_t first, int32_t step, float *samples) SPEC_INLINED {
      const Window own = open_component (frame, opaque ((item << frame.source.is_iq) + is_q));
      read_any_window (frame.source, own, first, step, samples);
    };
    if (is_simple (frame.source, window))
      read_with_care (args, portion, means, read_simple, put);
    else
      read_with_care (args, portion, means, read_any, put);
    return;
  }

  const uint8_t *start =
      window.channel + (uint64_t) (window.offset + window.start) * frame.source.sample_stride;
  const auto load_pair = [&] (uint32_t point) { return load_point (start, point); };
  if (frame.has_pairs && reinterpret_cast<uintptr_t> (start) % sizeof (Complex) == 0)
    read_directly<PairBatch> (frame, portion, means, load_pair, put);
  else if (frame.source.format == SPEC_FORMAT_F32)
    read_samples<float> (args, start, portion, means, put);
  else
    read_samples<int16_t> (args, start, portion, means, put);
}

/* Stores those of the `bins` that are kept. They count from the lowest frequency. */
template <int Count>
SPEC_DEVICE void
store_bins (
    const SpecTransformArgs &args, uint32_t item, const uint32_t *bins, const Complex *values)
{
  const SpecSpectrumArgs &spectrum = args.spectrum;
  const SpecBins &kept = spectrum.bins;
  const auto for_kept = [&] (auto store) {
    SPEC_UNROLL
    for (int i = 0; i < Count; i++)
      if (bins[i] - kept.first < kept.count)
        store (i, (uint64_t) (bins[i] - kept.first));
  };
  if (kept.value == SPEC_BIN_COMPLEX) {
    float *row = spectrum.output + 2 * (uint64_t) item * kept.count;
    if (reinterpret_cast<uintptr_t> (spectrum.output) % sizeof (Complex) == 0)
      for_kept ([&] (int i, uint64_t at) { reinterpret_cast<Complex *> (row)[at] = values[i]; });
    else
      for_kept ([&] (int i, uint64_t at) {
        row[2 * at] = values[i].re;
        row[2 * at + 1] = values[i].im;
      });
    return;
  }

  float levels[Count];
  const auto change_all = [&] (auto change) {
    SPEC_UNROLL
    for (int i = 0; i < Count; i++)
      levels[i] = change (i);
  };
  change_all ([&] (int i) { return power_of (kept, values[i], false); });
  branch_if (kept.edge_factor != 1, [&] {
    change_all ([&] (int i) {
      const bool is_edge = bins[i] == spectrum.negative_bins || bins[i] == args.points;
      return is_edge ? levels[i] * kept.edge_factor : levels[i];
    });
  });
  branch_if (kept.value == SPEC_BIN_MAGNITUDE,
      [&] { change_all ([&] (int i) { return magnitude_of (kept, levels[i]); }); });
  branch_if (spectrum.log.enabled,
      [&] { change_all ([&] (int i) { return log_of (spectrum.log, levels[i]); }); });
  float *row = opaque (spectrum.output + (uint64_t) item * kept.count);
  for_kept ([&] (int i, uint64_t at) { store_output (row + at, levels[i]); });
}

/* Stores the bins of the thread's portion of a transform. `fetch (nth)` gives point k of it, where
 * k is portion[nth]. A packed frame's point comes with its mirror image, point `points` - k, and
 * gives two bins. */
template <int Batch, class Fetch, class FetchMirror>
SPEC_DEVICE void
take_bins (const SpecTransformArgs &args, uint32_t item, Portion portion, Fetch fetch,
    FetchMirror fetch_mirror)
{
  Complex values[2 * Batch];
  uint32_t bins[2 * Batch];
  SPEC_NO_UNROLL
  for (uint32_t done = 0; done < portion.count && args.packed; done += Batch) {
    SPEC_UNROLL
    for (int i = 0; i < Batch; i++) {
      const uint32_t nth = portion.clamp (done + i), k = portion[nth];
      bins[i] = k;
      bins[Batch + i] = args.points - k;
      values[i] = fetch (nth);
      values[Batch + i] = fetch_mirror (nth);
      split_real (values[i], values[Batch + i], load_point (args.spectrum.split_twiddles, k));
    }
    store_bins<2 * Batch> (args, item, bins, values);
  }
  SPEC_NO_UNROLL
  for (uint32_t done = 0; done < portion.count && !args.packed; done += Batch) {
    SPEC_UNROLL
    for (int i = 0; i < Batch; i++) {
      const uint32_t nth = portion.clamp (done + i),
                     bin = portion[nth] + args.spectrum.negative_bins;
      bins[i] = smaller (bin, bin - args.points);
      values[i] = fetch (nth);
    }
    store_bins<Batch> (args, item, bins, values);
  }
}
