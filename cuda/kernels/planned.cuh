/* The planned kernel: the fused kernel for sizes that have no compiled shape. The host chooses its
 * radices, threads and frames a block (cuda/planner.c).
 *
 * A frame's P points lie in shared memory, in its exchange. The passes are a compiled shape's, but
 * there may be several middle ones. After passes whose radices multiply to C, the exchange holds C
 * columns of P / C neighbouring places, and column c is to give the transform's points c, c + C,
 * c + 2 C and so on. A pass of radix R cuts each column into R, in place: piece k of column c is
 * the new column c + k C. The last pass takes whole columns.
 *
 * With radices 2, 3 and 2, and leaving padding aside:
 *
 *   place                      0  1  2  3  4  5  6  7  8  9 10 11
 *   butterfly of first pass    0  1  2  3  4  5  0  1  2  3  4  5
 *   column after it            0  0  0  0  0  0  1  1  1  1  1  1
 *   butterfly of middle pass   0  2  0  2  0  2  1  3  1  3  1  3
 *   column after it            0  0  2  2  4  4  1  1  3  3  5  5
 *
 * The last pass then turns column 2 into points 2 and 8, and its mirror image, column 4, into
 * points 4 and 10. Those are the pairs that split_real () needs: 2 with 10, and 8 with 4.
 *
 * The bins go straight to the output, or to rows in shared memory, where they are averaged or
 * filtered. Shared memory holds a note on each frame, those rows, the exchanges, and the sums for
 * remove-dc. */
#pragma once

#include "cuda/kernels/butterflies.cuh"
#include "cuda/kernels/fused-common.cuh"
#include "cuda/kernels/tuning.h"

/* The passes of the planned kernel, which has code for each radix and takes all else from its
 * arguments. A pass shares the butterflies of all the block's frames out among its threads. */

/* What the passes need to know of a frame. One thread works it out for them all. */
struct alignas (16) Note {
  const uint8_t *samples; /* its transform's first; NULL unless all can be loaded directly */
  uint32_t channel;
  uint32_t count; /* the frames that its item averages; 0 where this step has nothing to do */
  uint32_t signal, index;
  Complex offset; /* what remove-dc takes from each point */
};
static_assert (sizeof (Note) == SPEC_NOTE_FLOATS * sizeof (float));

SPEC_DEVICE Note &
note_of (float *shared, unsigned frame)
{
  return reinterpret_cast<Note *> (shared)[frame];
}

SPEC_DEVICE float *
row_of (const SpecPlannedShape &shape, float *shared, unsigned frame)
{
  return shared + shape.frames * SPEC_NOTE_FLOATS + frame * shape.row_floats;
}

SPEC_DEVICE Complex *
exchange_of (const SpecPlannedShape &shape, float *shared, unsigned frame)
{
  return reinterpret_cast<Complex *> (row_of (shape, shared, shape.frames)) +
      frame * shape.frame_pitch;
}

/* The sum of the points of each butterfly of the first pass. */
SPEC_DEVICE Complex *
sums_of (const SpecPlannedShape &shape, float *shared)
{
  return exchange_of (shape, shared, shape.frames);
}

/* For frame `step` of an item. */
SPEC_DEVICE Note
make_note (const SpecFusedArgs &args, const SpecFusedSegment &segment, uint32_t item, unsigned step)
{
  const SpecGpuSignals &signals = args.source.signals;
  const Task task = task_of (args, segment, item);
  const Frame frame = {task.signal, task.frames.first + step, task.channel};
  const uint32_t end_inner_frame = signals.ends
      ? load_input<uint32_t> (&signals.ends[frame.signal].end_inner_frame)
      : segment.samples.end_inner_frame;
  if (item >= segment.items || step >= task.frames.count ||
      frame.index >= count_frames (signals, segment.parts, frame.signal))
    return {};
  const bool is_direct = segment.load != SPEC_LOAD_BUFFERED &&
      frame.index >= segment.samples.first_inner_frame + args.frames_before &&
      frame.index + args.frames_behind < end_inner_frame;
  return {is_direct ? direct_address (args.source, segment, frame, 0) : nullptr, frame.channel,
      task.frames.count, frame.signal, frame.index, {}};
}

/* Loads a point from every `step` bytes. It steps one pointer through memory: an address for each
 * point would not fit the registers. */
template <int R, class Load>
SPEC_DEVICE void
load_every (const uint8_t *at, uint32_t step, Complex *x, Load load)
{
  SPEC_UNROLL
  for (int j = 0; j < R; j++) {
    if (j > 0)
      at = opaque (at + step);
    x[j] = load (at);
  }
}

/* The same for points that lie in memory just as they are. */
template <int R>
SPEC_DEVICE void
load_pairs (const uint8_t *samples, uint32_t stride, Complex *x)
{
  const int32_t points = (int32_t) opaque (stride);
  SPEC_UNROLL
  for (int j = 0; j < R; j++)
    x[j] = load_point (reinterpret_cast<const Complex *> (samples) + (int64_t) j * points, 0);
}

/* A butterfly of the first pass loads its samples straight into registers where it can. Otherwise
 * it first buffers them at its own places. Both ways give the same bits.
 *
 * With remove-dc the pass runs twice. The first time only adds each butterfly's samples up, and
 * leaves them at its places, after any pre-emphasis. A factor of a leaves (1 - a) times the frame's
 * mean in each sample, so that is the offset which the second time subtracts. */
struct FirstButterfly {
  const uint8_t *samples; /* NULL if they lie at its places */
  uint32_t channel;
  bool is_first; /* of its frame */
  Complex offset;
  Complex *sum; /* NULL unless it only adds up */
  const float *window;
  Complex *places;
  bool is_plain; /* it has pairs of floats that need only the window, and so skips many branches */
};

/* Buffers one half of each of a butterfly's points, `Batch` at a time, and returns their sum.
 * `read (first, samples)` is like read_window (). */
template <int Batch, class Read>
SPEC_DEVICE float
buffer_halves (const SpecFusedArgs &args, int32_t first, int32_t step, float *buffered, Read read)
{
  const SpecSource &source = args.source;
  const SpecPlannedShape &shape = args.planned;
  float sum = 0;
  SPEC_NO_UNROLL
  for (unsigned j = 0; j < shape.first; j += Batch, first += Batch * step) {
    float samples[Batch] = {}, previous[Batch];
    SPEC_NO_UNROLL
    for (int lag = source.frame_preemphasis != 0; lag >= 0; lag--) {
      memcpy (previous, samples, sizeof samples);
      read (first - lag, samples);
    }
    SPEC_UNROLL
    for (int i = 0; i < Batch; i++)
      sum += samples[i];
    branch_if (source.frame_preemphasis != 0, [&] {
      SPEC_UNROLL
      for (int i = 0; i < Batch; i++)
        samples[i] = fmaf (-source.frame_preemphasis,
            first + i * step == 0 ? samples[i] : previous[i], samples[i]);
    });
    SPEC_UNROLL
    for (int i = 0; i < Batch; i++)
      if (j + i < shape.first)
        buffered[2 * (j + i) * shape.pitch] = samples[i];
  }
  return sum;
}

/* Buffers butterfly `number` of a frame, and returns its sum. The real and the imaginary halves of
 * its points take turns. */
SPEC_DEVICE Complex
buffer_butterfly (const SpecFusedArgs &args, const SpecFusedSegment &segment, const Note &note,
    unsigned number, Complex *places)
{
  constexpr int SIMPLE_BATCH = 2 * READ_BATCH;
  const SpecSource &source = args.source;
  const SpecPlannedShape &shape = args.planned;
  const int32_t point_samples = source.is_iq ? 1 : 2,
                step = point_samples * shape.first_butterflies;
  Complex sum = {};
  SPEC_NO_UNROLL
  for (int half = 1; half >= 0; half--) {
    const Window window = open_window (source, segment.samples,
        {note.signal, note.index, source.is_iq ? 2 * note.channel + half : note.channel});
    const int32_t first = point_samples * number + (source.is_iq ? 0 : half) - source.window_offset;
    const auto read_simple = [&] (int32_t from, float *samples) SPEC_INLINED {
      read_simple_window<SIMPLE_BATCH> (source, window, from, step, samples);
    };
    const auto read_any = [&] (int32_t from, float *samples)
                              SPEC_INLINED { read_window (source, window, from, step, samples); };
    sum.im = sum.re;
    /* Larger batches wait for memory less often. */
    if (shape.first > READ_BATCH && is_simple (source, window))
      sum.re = buffer_halves<SIMPLE_BATCH> (args, first, step, &places->re + half, read_simple);
    else
      sum.re = buffer_halves<READ_BATCH> (args, first, step, &places->re + half, read_any);
  }
  return sum;
}

template <int R>
SPEC_DEVICE void
load_first_butterfly (const SpecFusedArgs &args, const SpecFusedSegment &segment,
    const FirstButterfly &butterfly, Complex *x)
{
  const SpecSource &source = args.source;
  const uint32_t half = args.planned.point_bytes / 2;
  const uint32_t step = args.planned.first_butterflies * args.planned.point_bytes;
  if (source.sample_bytes == 1) {
    const uint32_t zero = source.format == SPEC_FORMAT_U8 ? 0x8080 : 0;
    load_every<R> (
        butterfly.samples, step, x, [=] (const uint8_t *at) { return load_byte_pair (at, zero); });
  } else if (source.format == SPEC_FORMAT_F16) {
    /* With convert_halves (), this kernel would spill. */
    load_every<R> (butterfly.samples, step, x, [=] (const uint8_t *at) {
      return Complex{spec_half_to_float (load_input<SpecHalf> (at)),
          spec_half_to_float (load_input<SpecHalf> (at + half))};
    });
  } else if (source.sample_bytes == 2 && !segment.s16_stereo) {
    load_every<R> (butterfly.samples, step, x,
        [=] (const uint8_t *at) { return load_samples<int16_t> (at, half); });
  } else if (segment.load >= SPEC_LOAD_PLANAR_MIX) {
    load_mix<R> (source, segment, butterfly.samples, x,
        [&] (int) { return (int32_t) args.planned.first_butterflies; });
  } else {
    if (segment.load == SPEC_LOAD_WORD_PAIRS || segment.load == SPEC_LOAD_IQ_PAIRS) {
      load_pairs<R> (butterfly.samples, args.planned.first_butterflies, x);
    } else {
      load_every<R> (butterfly.samples, step, x,
          [=] (const uint8_t *at) { return load_samples<float> (at, half); });
    }
    convert_words<R> (source, segment, butterfly.channel, x);
  }
}

/* For real samples, whose predecessors it loads too. With frame pre-emphasis the window starts with
 * the transform, and its first sample is its own predecessor. */
template <int R, class Sample>
SPEC_DEVICE void
emphasise_loaded (const SpecFusedArgs &args, const FirstButterfly &butterfly, Complex *x)
{
  const SpecSource &source = args.source;
  const float factor = source.stream_preemphasis + source.frame_preemphasis;
  const uint32_t step = args.planned.first_butterflies * args.planned.point_bytes;
  const uint8_t *at = butterfly.samples - source.sample_stride;
  SPEC_UNROLL
  for (int j = 0; j < R; j++, at = opaque (at + step)) {
    const bool starts_frame = j == 0 && butterfly.is_first && source.frame_preemphasis != 0;
    const float before = starts_frame ? x[j].re : (float) load_input<Sample> (at);
    x[j] = {fmaf (-factor, before, x[j].re), fmaf (-factor, x[j].re, x[j].im)};
  }
}

template <int R>
SPEC_DEVICE void
run_first_butterfly (
    const SpecFusedArgs &args, const SpecFusedSegment &segment, const FirstButterfly &butterfly)
{
  const SpecSource &source = args.source;
  const uint32_t stride = args.planned.first_butterflies;
  Complex x[R];
  const auto clear_outside = [&] () SPEC_INLINED {
    if (source.window_size < args.planned.size)
      clear_outside_window<R> (butterfly.window, opaque (stride), x);
  };
  if (butterfly.is_plain) {
    load_pairs<R> (butterfly.samples, stride, x);
  } else if (butterfly.samples) {
    load_first_butterfly<R> (args, segment, butterfly, x);
    if (butterfly.sum) {
      clear_outside ();
      Complex sum = {};
      SPEC_UNROLL
      for (int j = 0; j < R; j++)
        sum = sum + x[j];
      *butterfly.sum = sum;
    }
    if (source.stream_preemphasis != 0 || source.frame_preemphasis != 0) {
      if (source.sample_bytes == 2)
        emphasise_loaded<R, int16_t> (args, butterfly, x);
      else
        emphasise_loaded<R, float> (args, butterfly, x);
    }
  } else {
    gather_points<R> (butterfly.places, args.planned.pitch, x);
    SPEC_UNROLL
    for (int j = 0; j < R; j++)
      x[j] = x[j] - butterfly.offset;
  }
  if (!butterfly.sum) {
    apply_window<R> (butterfly.window, opaque (stride), x);
    clear_outside ();
    fft<R> (x);
  }
  scatter_points<R> (x, butterfly.places, args.planned.pitch);
}

SPEC_DEVICE void
run_first_pass (const SpecFusedArgs &args, const SpecFusedSegment &segment, bool only_adds,
    unsigned thread, float *shared)
{
  const SpecPlannedShape &shape = args.planned;
  SPEC_NO_UNROLL
  for (unsigned index = thread; index < shape.frames * shape.first_butterflies;
       index += shape.threads) {
    const unsigned nth = divide (index, shape.first_butterflies_reciprocal);
    const unsigned number = index - nth * shape.first_butterflies;
    const Note &note = note_of (shared, nth);
    if (note.count == 0)
      continue;
    FirstButterfly butterfly = {nullptr, note.channel, number == 0, {},
        only_adds ? sums_of (shape, shared) + index : nullptr, args.window + 4 * number,
        exchange_of (shape, shared, nth) + number, false};
    if (args.source.remove_dc && !only_adds) {
      butterfly.offset = note.offset;
    } else if (note.samples) {
      butterfly.samples = note.samples + (uint64_t) number * shape.point_bytes;
      butterfly.is_plain = args.source.format == SPEC_FORMAT_F32 && !args.is_prepared &&
          (segment.load == SPEC_LOAD_WORD_PAIRS || segment.load == SPEC_LOAD_IQ_PAIRS);
    } else {
      const Complex sum = buffer_butterfly (args, segment, note, number, butterfly.places);
      if (only_adds) {
        *butterfly.sum = sum;
        continue;
      }
    }
    const auto run = [&] (auto radix) SPEC_INLINED {
      run_first_butterfly<decltype (radix)::VALUE> (args, segment, butterfly);
    };
    switch (shape.first) {
      SPEC_FIRST_RADICES (RUN_RADIX)
    }
  }
}

/* Adds up each frame's sums in two steps, and notes its offset. With 20 sums and 4 adders, adder 1
 * leaves the total of numbers 1, 5, 9, 13 and 17 in number 1. One thread then adds those four. */
SPEC_DEVICE void
find_offsets (const SpecFusedArgs &args, float *shared)
{
  const SpecSource &source = args.source;
  const SpecPlannedShape &shape = args.planned;
  const unsigned count = shape.first_butterflies;
  if (shape.adders < count)
    phase (shape.threads, [&] (unsigned thread) {
      const unsigned nth = divide (thread, shape.adders_reciprocal);
      const unsigned adder = thread - nth * shape.adders;
      Complex *sums = sums_of (shape, shared) + nth * count;
      if (nth < shape.frames)
        sums[adder] = add_every (sums, adder, shape.adders, count);
    });
  phase (shape.threads, [&] (unsigned thread) {
    if (thread >= shape.frames)
      return;
    Complex sum = add_every (sums_of (shape, shared) + thread * count, 0, 1, shape.adders);
    if (!source.is_iq)
      sum.re = sum.im = sum.re + sum.im;
    const auto offset_of = [&] (float total) {
      return (1 - source.frame_preemphasis) * fast_divide (total, (float) source.window_size);
    };
    note_of (shared, thread).offset = {offset_of (sum.re), offset_of (sum.im)};
  });
}

template <int R>
SPEC_DEVICE void
run_middle_butterflies (
    const SpecFusedArgs &args, const SpecMiddlePass &pass, unsigned thread, Complex *exchange)
{
  const SpecPlannedShape &shape = args.planned;
  const unsigned end = pass.end_butterfly, stride = pass.stride;
  const auto load_butterfly = [&] (unsigned index) {
    return load_input<uint32_t> (args.butterflies + smaller (index, end - 1));
  };
  uint32_t next = load_butterfly (pass.first_butterfly + thread);
  SPEC_NO_UNROLL
  for (unsigned index = pass.first_butterfly + thread; index < end; index += shape.threads) {
    Complex *places = exchange + (next & 0xffff);
    Complex x[R];
    const auto twiddles =
        derive_twiddles<R> (args.middle_twiddles + 4 * (next >> 16), shape.twiddle_ranks);
    next = load_butterfly (index + shape.threads);
    gather_points<R> (places, opaque (stride), x);
    twiddled_fft<R> (x, twiddles);
    scatter_points<R> (x, places, stride);
  }
}

SPEC_DEVICE void
run_middle_pass (
    const SpecFusedArgs &args, const SpecMiddlePass &pass, unsigned thread, Complex *exchange)
{
  const auto run = [&] (auto radix) SPEC_INLINED {
    run_middle_butterflies<decltype (radix)::VALUE> (args, pass, thread, exchange);
  };
  switch (pass.radix) {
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
 * twice. Leaves bin column + q x columns in bins[q], and `points` minus that bin in bins[R + q].
 * I/Q needs no split, and its window has put the frequencies in rising order (cuda/tables.c). */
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
  if (args.source.is_iq)
    return;
  SPEC_UNROLL
  for (int q = 0; q < R; q++)
    split_real (bins[q], bins[R + q], q ? pair.split_twiddle * turns[q] : pair.split_twiddle);
}

/* A block's way from the passes to the output. */

/* The rows that share each load of a filterbank's weights. */
constexpr int FILTERED_TOGETHER = 4;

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

/* Stores `level (i)` for each register i straight in the output's row, which has all the bins. That
 * of I/Q ends before bin `points`. */
template <int R, class Level>
SPEC_DEVICE void
store_pair (const SpecFusedArgs &args, unsigned column, float *output, Level level)
{
  const SpecPlannedShape &shape = args.planned;
  float *rising = output + column, *falling = output + (shape.points - column);
  const int32_t up = (int32_t) opaque (shape.columns), down = (int32_t) opaque (-shape.columns);
  SPEC_UNROLL
  for (int q = 0; q < R; q++) {
    store_output (rising + (int64_t) q * up, level (q));
    if (q > 0 || shape.points - column < args.values)
      store_output (falling + (int64_t) q * down, level (R + q));
  }
}

/* Calls `visit (i, index)` for each register i whose bin is kept, as number `index` of the row. */
template <int R, class Visit>
SPEC_DEVICE void
for_each_kept_bin (const SpecFusedArgs &args, unsigned column, Visit visit)
{
  for_each_bin<R> (args.planned, column, [&] (int i, unsigned k) {
    if (k - args.bins.first < args.bins.count)
      visit (i, (uint64_t) (k - args.bins.first));
  });
}

template <int R>
SPEC_DEVICE void
store_complex_pair (const SpecFusedArgs &args, unsigned column, const Complex *bins, float *output)
{
  if (args.writes_whole_rows) {
    for_each_kept_bin<R> (args, column, [&] (int i, uint64_t index) {
      store_output (reinterpret_cast<Complex *> (output) + index, bins[i]);
    });
  } else {
    for_each_kept_bin<R> (args, column, [&] (int i, uint64_t index) {
      store_output (output + 2 * index, bins[i].re);
      store_output (output + 2 * index + 1, bins[i].im);
    });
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

/* `output` is the item's row of the output, and `row` the one in shared memory, if any. The last of
 * those averages `frames` frames, of which this is number `step`. */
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
  if (args.rows == SPEC_ROWS_POWER && shape.row_floats == 0 && args.writes_whole_rows) {
    store_pair<R> (args, column, output, power);
    return;
  }
  if (args.bins.value == SPEC_BIN_COMPLEX) {
    store_complex_pair<R> (args, column, bins, output);
    return;
  }

  float levels[2 * R];
  SPEC_UNROLL
  for (int i = 0; i < 2 * R; i++)
    levels[i] = power (i);
  branch_if (args.bins.value == SPEC_BIN_MAGNITUDE, [&] {
    change_each<2 * R> (levels, [&] (float power) { return magnitude_of (args.bins, power); });
  });

  /* All totals are read before any is written, since a thread may hold a bin twice. */
  const bool is_last = step + 1 == frames;
  const auto add_to_total = [&] (int i, float total) {
    const float factor = is_last ? average_factor (args, frames) : 1;
    levels[i] = args.maximum ? larger_bin (total, levels[i]) : factor * (total + levels[i]);
  };
  if (shape.row_floats == 0) {
    branch_if (step > 0, [&] {
      float totals[2 * R] = {};
      for_each_kept_bin<R> (
          args, column, [&] (int i, uint64_t index) { totals[i] = output[index]; });
      SPEC_UNROLL
      for (int i = 0; i < 2 * R; i++)
        add_to_total (i, totals[i]);
    });
    branch_if (args.log.enabled && is_last, [&] {
      change_each<2 * R> (levels, [&] (float level) { return log_of (args.log, level); });
    });
    if (args.writes_whole_rows)
      store_pair<R> (args, column, output, [&] (int i) { return levels[i]; });
    else
      for_each_kept_bin<R> (
          args, column, [&] (int i, uint64_t index) { store_output (output + index, levels[i]); });
    return;
  }

  branch_if (step > 0, [&] {
    for_each_bin<R> (shape, column, [&] (int i, unsigned k) { add_to_total (i, row[k]); });
  });
  for_each_bin<R> (shape, column, [&] (int i, unsigned k) { row[k] = levels[i]; });
}

SPEC_DEVICE void
run_last_pass (const SpecFusedArgs &args, const SpecFusedSegment &segment, uint32_t first_item,
    unsigned step, unsigned thread, float *shared)
{
  const SpecPlannedShape &shape = args.planned;
  SPEC_NO_UNROLL
  for (unsigned index = thread; index < shape.column_pairs; index += shape.threads) {
    const ColumnPair pair = load_column_pair (args, index);
    const uint32_t frames = note_of (shared, pair.frame).count;
    if (frames == 0)
      continue;
    float *output = opaque (segment.output + (uint64_t) (first_item + pair.frame) * args.values);
    float *row = row_of (shape, shared, pair.frame);
    const auto run = [&] (auto radix) SPEC_INLINED {
      constexpr int R = decltype (radix)::VALUE;
      Complex bins[2 * R];
      run_last_butterflies<R> (args, pair, exchange_of (shape, shared, 0), bins);
      store_column_pair<R> (args, pair.column, bins, output, row, step, frames);
    };
    switch (shape.last) {
      SPEC_LAST_RADICES (RUN_RADIX)
    }
  }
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

/* A block takes one set of items, and when averaging, their frames one step after another. */
SPEC_DEVICE void
run_planned_block (
    const SpecFusedArgs &args, const SpecFusedSegment &segment, uint32_t block, float *shared)
{
  const SpecPlannedShape &shape = args.planned;
  const uint32_t first_item = block * shape.frames;
  unsigned step = 0;
  const auto make_notes = [&] (unsigned thread) SPEC_INLINED {
    if (thread >= shape.frames)
      return false;
    const Note note = make_note (args, segment, first_item + thread, step);
    note_of (shared, thread) = note;
    /* A filter reads the last bin's whole quad. */
    SPEC_NO_UNROLL
    for (unsigned k = shape.points + 1; k % 4 && args.filterbank.pieces; k++)
      row_of (shape, shared, thread)[k] = 0;
    return note.count > 0;
  };

  SPEC_NO_UNROLL
  for (; step < args.span && on_any_thread (shape.threads, make_notes); step++) {
    SPEC_NO_UNROLL
    for (int only_adds = args.source.remove_dc; only_adds >= 0; only_adds--) {
      phase (shape.threads, [&] (unsigned thread) SPEC_INLINED {
        run_first_pass (args, segment, only_adds, thread, shared);
      });
      if (only_adds)
        find_offsets (args, shared);
    }
    on_each_thread (shape.threads, [&] (unsigned thread) {
      const Note &note = note_of (shared, shape.frames - 1);
      if (thread * CACHE_LINE_BYTES < args.prefetch.bytes && note.samples)
        prefetch_frame (args, segment, {note.signal, note.index, note.channel}, thread);
    });
    SPEC_NO_UNROLL
    for (unsigned pass = 0; pass < shape.middle_count; pass++)
      phase (shape.threads, [&] (unsigned thread) SPEC_INLINED {
        run_middle_pass (args, shape.middles[pass], thread, exchange_of (shape, shared, 0));
      });
    phase (shape.threads, [&] (unsigned thread) SPEC_INLINED {
      run_last_pass (args, segment, first_item, step, thread, shared);
    });
  }

  if (shape.row_floats && step > 0)
    write_planned_rows (args,
        {row_of (shape, shared, 0), shape.row_floats,
            smaller (shape.frames, segment.items - first_item),
            segment.output + (uint64_t) first_item * args.values});
}
