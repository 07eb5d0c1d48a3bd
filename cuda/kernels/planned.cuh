/* The planned kernel: the fused kernel for sizes that have no compiled shape. The host chooses its
 * radices, threads and frames a block (cuda/planner.c).
 *
 * A frame's points lie in shared memory as in a compiled shape's exchange, and the passes are the
 * same too. The bins go straight to the output, or to rows in shared memory, where they are
 * averaged, cropped or filtered. */
#pragma once

#include "cuda/kernels/butterflies.cuh"
#include "cuda/kernels/fused-common.cuh"
#include "cuda/kernels/tuning.h"

/* The passes of the planned kernel, which has code for each radix and takes all else from its
 * arguments. A pass shares the butterflies of all the block's frames out among its threads. */

/* Loads the samples at every `step` bytes, each with the one `bytes` behind it. It steps one
 * pointer through memory: an address for each sample would not fit the registers. */
template <int R, class Sample>
SPEC_DEVICE void
load_every (const uint8_t *at, uint32_t step, uint32_t bytes, Complex *x)
{
  SPEC_UNROLL
  for (int j = 0; j < R; j++) {
    if (j > 0)
      at = opaque (at + step);
    x[j] = load_samples<Sample> (at, bytes);
  }
}

/* Where a butterfly of the first pass finds its samples: in the input, or at its own places. */
struct FirstButterfly {
  const uint8_t *samples; /* NULL in a buffered set */
  uint32_t channel;
  const float *window;
  Complex *places;
};

template <int R>
SPEC_DEVICE void
run_first_butterfly (
    const SpecFusedArgs &args, const SpecFusedSegment &segment, const FirstButterfly &butterfly)
{
  const uint32_t stride = args.planned.first_butterflies, bytes = args.source.sample_stride;
  const uint32_t step = 2 * stride * bytes;
  Complex x[R];
  if (!butterfly.samples) {
    gather_points<R> (butterfly.places, args.planned.pitch, x);
  } else if (args.source.sample_bytes == 2 && !segment.s16_stereo) {
    load_every<R, int16_t> (butterfly.samples, step, bytes, x);
  } else {
    if (segment.load == SPEC_LOAD_WORD_PAIRS) {
      const Complex *at = reinterpret_cast<const Complex *> (butterfly.samples);
      const int32_t points = (int32_t) opaque (stride);
      SPEC_UNROLL
      for (int j = 0; j < R; j++)
        x[j] = load_point (at + (int64_t) j * points, 0);
    } else {
      load_every<R, float> (butterfly.samples, step, bytes, x);
    }
    convert_words<R> (args.source, segment, butterfly.channel, x);
  }
  apply_window<R, R == SPEC_WIDE_RADIX> (butterfly.window, opaque (stride), x);
  branch_if (
      args.is_prepared, [&] { clear_outside_window<R> (butterfly.window, opaque (stride), x); });
  fft<R> (x);
  scatter_points<R> (x, butterfly.places, args.planned.pitch);
}

template <bool IsWide>
SPEC_DEVICE void
run_first_pass (const SpecFusedArgs &args, const SpecFusedSegment &segment, uint32_t first_item,
    bool is_direct, unsigned step, unsigned thread, Complex *exchange)
{
  const SpecPlannedShape &shape = args.planned;
  if (is_direct)
    prefetch_frame (
        args, segment, frame_of<false> (args, segment, first_item + shape.frames - 1, 0), thread);

  SPEC_NO_UNROLL
  for (unsigned index = thread; index < shape.frames * shape.first_butterflies;
       index += shape.threads) {
    const unsigned nth = divide (index, shape.first_butterflies_reciprocal);
    const unsigned place = index - nth * shape.first_butterflies;
    FirstButterfly butterfly = {
        nullptr, 0, args.window + 4 * place, exchange + nth * shape.frame_pitch + place};
    if (is_direct) {
      const Frame frame = frame_of (args, segment, first_item + nth, step);
      butterfly.samples = direct_address (args.source, segment, frame, 2 * place);
      butterfly.channel = frame.channel;
    }
    const auto run = [&] (auto radix) SPEC_INLINED {
      constexpr int R = decltype (radix)::VALUE;
      if constexpr (IsWide == (R == SPEC_WIDE_RADIX))
        run_first_butterfly<R> (args, segment, butterfly);
    };
    switch (shape.first) {
      SPEC_FIRST_RADICES (RUN_RADIX)
    }
  }
}

template <int R>
SPEC_DEVICE void
run_middle_butterflies (const SpecFusedArgs &args, unsigned thread, Complex *exchange)
{
  const SpecPlannedShape &shape = args.planned;
  const unsigned count = shape.frames * shape.first * shape.last;
  const auto load_butterfly = [&] (unsigned index) {
    return load_input<uint32_t> (args.butterflies + smaller (index, count - 1));
  };
  uint32_t next = load_butterfly (thread);
  SPEC_NO_UNROLL
  for (unsigned index = thread; index < count; index += shape.threads) {
    Complex *places = exchange + (next & 0xffff);
    Complex x[R];
    const auto twiddles = derive_twiddles<R> (args.middle_twiddles + 4 * (next >> 16), shape.first);
    next = load_butterfly (index + shape.threads);
    gather_points<R> (places, opaque (shape.last), x);
    twiddled_fft<R> (x, twiddles);
    scatter_points<R> (x, places, shape.last);
  }
}

template <bool IsWide>
SPEC_DEVICE void
run_middle_pass (const SpecFusedArgs &args, unsigned thread, Complex *exchange)
{
  const auto run = [&] (auto radix) SPEC_INLINED {
    constexpr int R = decltype (radix)::VALUE;
    if constexpr (!IsWide || R % 7 == 0)
      run_middle_butterflies<R> (args, thread, exchange);
  };
  switch (args.planned.middle) {
    SPEC_MIDDLE_RADICES (RUN_RADIX)
  }
}

/* A SpecColumnPair, unpacked. */
struct ColumnPair {
  uint32_t place, mirror_place, column, frame;
  Complex split_twiddle;
};

SPEC_DEVICE ColumnPair
load_column_pair (const SpecFusedArgs &args, unsigned index)
{
  const Quad words = load_table (reinterpret_cast<const float *> (args.column_pairs), index);
  const uint32_t places = bit_cast<uint32_t> (words.low.re),
                 rest = bit_cast<uint32_t> (words.low.im);
  return {places & 0xffff, places >> 16, rest & 0xffff, rest >> 16, words.high};
}

/* As a compiled shape's last_pass (), but a column that is its own mirror image is simply taken
 * twice. Leaves bin column + q x columns in bins[q], and `points` minus that bin in bins[R + q]. */
template <int R>
SPEC_DEVICE void
run_last_butterflies (
    const SpecFusedArgs &args, const ColumnPair &pair, const Complex *exchange, Complex *bins)
{
  constexpr Roots<R, 2 * R> turns;
  const auto twiddles =
      derive_twiddles<R> (args.last_twiddles + 4 * pair.column, args.planned.columns / 2 + 1);
  gather_points<R> (exchange + pair.place, 1, bins);
  gather_points<R> (exchange + pair.mirror_place, 1, bins + R);
  twiddled_fft<R> (bins, twiddles);
  mirrored_fft<R> (bins + R, twiddles);
  SPEC_UNROLL
  for (int q = 0; q < R; q++) {
    split_real (bins[q], bins[R + q], q ? pair.split_twiddle * turns[q] : pair.split_twiddle);
  }
}

/* A block's way from its samples to the passes, and from those to the output. */

/* The rows that share each load of a filterbank's weights. */
constexpr int FILTERED_TOGETHER = 4;

/* Shared memory starts with a float for each thread, for remove-dc. */
SPEC_DEVICE Complex *
planned_exchange (const SpecPlannedShape &shape, float *shared)
{
  return reinterpret_cast<Complex *> (shared + shape.threads + shape.frames * shape.row_floats);
}

/* Fills the first pass's places with the samples, after every step that comes before the window.
 * With remove-dc they are read twice, first to add them up. */
SPEC_DEVICE void
buffer_planned_set (const SpecFusedArgs &args, const SpecFusedSegment &segment, uint32_t first_item,
    unsigned step, bool only_sums, unsigned thread, float *shared)
{
  const SpecSource &source = args.source;
  const SpecPlannedShape &shape = args.planned;
  const unsigned team = shape.threads / shape.frames, nth = thread / team;
  if (nth >= shape.frames)
    return;
  const Frame frame = frame_of (args, segment, first_item + nth, step);
  const Window window = open_window (source, segment.samples, frame);
  float *buffered = &planned_exchange (shape, shared)[nth * shape.frame_pitch].re;

  float sum = 0;
  SPEC_NO_UNROLL
  for (unsigned i = 0; i < team && source.remove_dc && !only_sums; i++)
    sum += shared[nth * team + i];
  const float mean = fast_divide (sum, (float) source.window_size);

  SPEC_NO_UNROLL
  for (unsigned first = thread - nth * team; first < 2 * shape.points; first += READ_BATCH * team) {
    float samples[READ_BATCH] = {}, previous[READ_BATCH];
    SPEC_NO_UNROLL
    for (int lag = source.frame_preemphasis != 0 && !only_sums; lag >= 0; lag--) {
      memcpy (previous, samples, sizeof samples);
      read_window (source, window, (int32_t) (first - source.window_offset) - lag, team, samples);
    }
    SPEC_UNROLL
    for (int i = 0; i < READ_BATCH; i++) {
      const unsigned n = first + i * team, row = divide (n / 2, shape.first_butterflies_reciprocal);
      sum += samples[i];
      if (only_sums || n >= 2 * shape.points)
        continue;
      const float before = n == source.window_offset ? samples[i] : previous[i];
      buffered[n + 2 * row * (shape.pitch - shape.first_butterflies)] =
          is_conditioned (source) ? condition (source, samples[i], before, mean) : samples[i];
    }
  }
  if (only_sums)
    shared[thread] = sum;
}

/* Calls `visit (i, k)` for each of a thread's bins: number k of the spectrum is in register i. */
template <int R, class Visit>
SPEC_DEVICE void
for_each_bin (const SpecPlannedShape &shape, unsigned column, Visit visit)
{
  const unsigned columns = opaque (shape.columns);
  unsigned k = column, mirror = shape.points - column;
  SPEC_UNROLL
  for (int q = 0; q < R; q++, k += columns, mirror -= columns) {
    visit (q, k);
    visit (R + q, mirror);
  }
}

/* Stores `level (i)` for each register i straight in the output's row. */
template <int R, class Level>
SPEC_DEVICE void
store_pair (const SpecPlannedShape &shape, unsigned column, float *output, Level level)
{
  float *rising = output + column, *falling = output + (shape.points - column);
  const int32_t up = (int32_t) opaque (shape.columns), down = (int32_t) opaque (-shape.columns);
  SPEC_UNROLL
  for (int q = 0; q < R; q++) {
    store_output (rising + (int64_t) q * up, level (q));
    store_output (falling + (int64_t) q * down, level (R + q));
  }
}

template <int Count, class Change>
SPEC_DEVICE void
change_each (float *levels, Change change)
{
  SPEC_UNROLL
  for (int i = 0; i < Count; i++)
    levels[i] = change (levels[i]);
}

/* `output` is the item's row of the output, and `row` the one in shared memory. That averages
 * `frames` frames, of which this is number `step`. */
template <int R>
SPEC_DEVICE void
store_column_pair (const SpecFusedArgs &args, unsigned column, const Complex *bins, float *output,
    float *row, unsigned step, unsigned frames)
{
  const SpecPlannedShape &shape = args.planned;
  const auto power = [&] (int i) {
    return power_of (args.bins, bins[i], i % R == 0 && column == 0);
  };
  /* Plain power has a branch of its own, in which the stores are spread among the arithmetic. */
  if (args.rows == SPEC_ROWS_POWER && shape.row_floats == 0) {
    store_pair<R> (shape, column, output, power);
    return;
  }
  if (args.bins.value == SPEC_BIN_COMPLEX) {
    for_each_bin<R> (shape, column, [&] (int i, unsigned k) {
      const unsigned index = k - args.bins.first;
      if (index < args.bins.count) {
        float *to = output + 2 * (uint64_t) index;
        store_output (to, bins[i].re);
        store_output (to + 1, bins[i].im);
      }
    });
    return;
  }

  float levels[2 * R];
  SPEC_UNROLL
  for (int i = 0; i < 2 * R; i++)
    levels[i] = power (i);
  branch_if (args.bins.value == SPEC_BIN_MAGNITUDE, [&] {
    change_each<2 * R> (levels, [&] (float power) { return magnitude_of (args.bins, power); });
  });
  if (shape.row_floats == 0) {
    branch_if (args.log.enabled, [&] {
      change_each<2 * R> (levels, [&] (float level) { return log_of (args.log, level); });
    });
    store_pair<R> (shape, column, output, [&] (int i) { return levels[i]; });
    return;
  }

  /* All totals are read before any is written, since a thread may hold a bin twice. */
  branch_if (step > 0, [&] {
    const float factor = step + 1 == frames ? average_factor (args, frames) : 1;
    for_each_bin<R> (shape, column, [&] (int i, unsigned k) {
      levels[i] = args.maximum ? larger_bin (row[k], levels[i]) : factor * (row[k] + levels[i]);
    });
  });
  for_each_bin<R> (shape, column, [&] (int i, unsigned k) { row[k] = levels[i]; });
}

template <bool IsWide>
SPEC_DEVICE void
run_last_pass (const SpecFusedArgs &args, const SpecFusedSegment &segment, uint32_t first_item,
    unsigned step, unsigned thread, float *shared)
{
  const SpecPlannedShape &shape = args.planned;
  SPEC_NO_UNROLL
  for (unsigned index = thread; index < shape.column_pairs; index += shape.threads) {
    const ColumnPair pair = load_column_pair (args, index);
    const uint32_t item = first_item + pair.frame;
    const uint32_t frames = args.span > 1 ? task_of (args, segment, item).frames.count : 1;
    if (item >= segment.items || step >= frames)
      continue;
    float *output = opaque (segment.output + (uint64_t) item * args.values);
    float *row = shared + shape.threads + pair.frame * shape.row_floats;
    const auto run = [&] (auto radix) SPEC_INLINED {
      constexpr int R = decltype (radix)::VALUE;
      if constexpr (!IsWide || R % 7 == 0) {
        Complex bins[2 * R];
        run_last_butterflies<R> (args, pair, planned_exchange (shape, shared), bins);
        store_column_pair<R> (args, pair.column, bins, output, row, step, frames);
      }
    };
    switch (shape.last) {
      SPEC_LAST_RADICES (RUN_RADIX)
    }
  }
}

/* A filter reads the last bin's whole quad. */
SPEC_DEVICE void
clear_row_ends (const SpecPlannedShape &shape, unsigned thread, float *shared)
{
  SPEC_NO_UNROLL
  for (unsigned k = shape.points + 1; k % 4 && thread < shape.frames; k++)
    shared[shape.threads + thread * shape.row_floats + k] = 0;
}

/* Calls `work (index, rows)` for each of `count` entries of the filterbank on each group of rows.
 * A warp stays within one group. */
template <class Work>
SPEC_DEVICE void
filter_rows (const SpecFusedArgs &args, const Rows &rows, unsigned count, Work work)
{
  const unsigned padded = (count + SPEC_FILTER_RANKS - 1) / SPEC_FILTER_RANKS * SPEC_FILTER_RANKS;
  on_each_thread (args.planned.threads, [&] (unsigned thread) {
    unsigned index = thread;
    SPEC_NO_UNROLL
    for (unsigned first = 0; first < rows.count; first += FILTERED_TOGETHER, index -= padded) {
      const Rows group = {rows.first + first * rows.pitch, rows.pitch, rows.count - first,
          rows.output + first * args.values};
      SPEC_NO_UNROLL
      for (; index < padded; index += args.planned.threads)
        if (index < count)
          work (index, group);
    }
  });
}

SPEC_DEVICE void
write_planned_rows (const SpecFusedArgs &args, const Rows &rows)
{
  if (!args.filterbank.pieces) {
    on_each_thread (args.planned.threads,
        [&] (unsigned thread) { copy_rows (args, thread, args.planned.threads, rows); });
    return;
  }
  filter_rows (args, rows, args.filterbank.piece_count, [&] (unsigned index, const Rows &group) {
    apply_piece<FILTERED_TOGETHER> (
        args, load_piece (args.filterbank, index), index, group, group.count);
  });
  if (args.filterbank.wide_bands == 0)
    return;
  barrier ();
  filter_rows (args, rows, args.filterbank.wide_bands, [&] (unsigned index, const Rows &group) {
    finish_wide_band<FILTERED_TOGETHER> (args,
        load_piece (args.filterbank, args.filterbank.piece_count + index), group, group.count);
  });
}

/* A block works in rounds, as a compiled shape's does. */
template <bool IsWide>
SPEC_DEVICE void
run_planned_block (
    const SpecFusedArgs &args, const SpecFusedSegment &segment, uint32_t block, float *shared)
{
  const SpecPlannedShape &shape = args.planned;
  const bool is_averaging = args.span > 1;
  const SetKind ragged_kind = args.is_ragged
      ? judge_ragged_set (args, segment, block * args.items_per_block, shape.frames)
      : SET_BUFFERED;
  if (uniformly (ragged_kind == SET_PAST_END))
    return;
  const bool is_ragged_direct = uniformly (ragged_kind == SET_DIRECT);
  if (args.filterbank.pieces)
    on_each_thread (
        shape.threads, [&] (unsigned thread) { clear_row_ends (shape, thread, shared); });

  SPEC_NO_UNROLL
  for (unsigned round = 0; round < args.rounds; round++) {
    const uint32_t first_item =
        block * args.items_per_block + (is_averaging ? 0 : round * shape.frames);
    const unsigned step = is_averaging ? round : 0;
    if (first_item >= segment.items)
      return;

    const bool is_direct = is_ragged_direct || is_direct_set (args, segment, first_item);
    if (!is_direct) {
      SPEC_NO_UNROLL
      for (int only_sums = args.source.remove_dc; only_sums >= 0; only_sums--)
        phase (shape.threads, [&] (unsigned thread) SPEC_INLINED {
          buffer_planned_set (args, segment, first_item, step, only_sums, thread, shared);
        });
    }
    phase (shape.threads, [&] (unsigned thread) SPEC_INLINED {
      run_first_pass<IsWide> (
          args, segment, first_item, is_direct, step, thread, planned_exchange (shape, shared));
    });
    if (shape.middle > 1)
      phase (shape.threads, [&] (unsigned thread) SPEC_INLINED {
        run_middle_pass<IsWide> (args, thread, planned_exchange (shape, shared));
      });
    phase (shape.threads, [&] (unsigned thread) SPEC_INLINED {
      run_last_pass<IsWide> (args, segment, first_item, step, thread, shared);
    });

    if (shape.row_floats && (!is_averaging || round + 1 == args.rounds))
      write_planned_rows (args,
          {shared + shape.threads, shape.row_floats,
              smaller (shape.frames, segment.items - first_item),
              segment.output + (uint64_t) first_item * args.values});
  }
}
