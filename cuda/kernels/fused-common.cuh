/* What the compiled shapes and the planned kernel share. */
#pragma once

#include "cuda/kernels/source.cuh"
#include "cuda/kernels/values.cuh"

/* The way in: which frame is whose, and how its stored words become samples. */

/* What a team does for one item. */
struct Task {
  uint32_t signal, channel;
  Part frames;
};

/* Items past the segment's end repeat its last, which keeps every barrier uniform. */
template <bool MayAverage = true>
SPEC_DEVICE Task
task_of (const SpecFusedArgs &args, const SpecFusedSegment &segment, uint32_t item)
{
  const Frame at = locate_item (
      args.source, smaller (item, segment.items - 1), segment.parts.count, args.by_signal_parts);
  if (!MayAverage || args.span == 1)
    return {at.signal, at.channel, {at.index, 1, 0, 0, false}};
  return {
      at.signal, at.channel, find_part (args.source.signals, segment.parts, at.signal, at.index)};
}

/* Frame `step` of a task, or its last. For an empty part, that is the last frame of its group. */
SPEC_DEVICE Frame
frame_of (const Task &task, unsigned step)
{
  return {task.signal, task.frames.first + smaller (step + 1, task.frames.count) - 1, task.channel};
}

template <bool MayAverage = true>
SPEC_DEVICE Frame
frame_of (const SpecFusedArgs &args, const SpecFusedSegment &segment, uint32_t item, unsigned step)
{
  return frame_of (task_of<MayAverage> (args, segment, item), step);
}

enum SetKind {
  SET_DIRECT, /* its samples go straight to registers */
  SET_BUFFERED,
  SET_PAST_END, /* it lies in the padding behind a short signal, and is left out */
};

/* For a ragged launch, in which a block has only one set, of `items` items. */
template <bool MayAverage = true>
SPEC_DEVICE SetKind
judge_ragged_set (
    const SpecFusedArgs &args, const SpecFusedSegment &segment, uint32_t first_item, unsigned items)
{
  const SpecGpuSignals &signals = args.source.signals;
  const Task first = task_of<MayAverage> (args, segment, first_item);
  const Task last = task_of<MayAverage> (args, segment, first_item + items - 1);
  if (first.signal != last.signal)
    return SET_BUFFERED;
  const uint32_t begin = frame_of (first, 0).index, end = last.frames.first + last.frames.count;
  if (first.frames.is_past_end || begin >= count_frames (signals, segment.parts, first.signal))
    return SET_PAST_END;
  const uint32_t end_inner_frame = signals.ends
      ? load_input<uint32_t> (&signals.ends[first.signal].end_inner_frame)
      : segment.samples.end_inner_frame;
  const bool is_inner = begin >= segment.samples.first_inner_frame + args.frames_before &&
      end + args.frames_behind <= end_inner_frame;
  return is_inner && segment.load != SPEC_LOAD_BUFFERED ? SET_DIRECT : SET_BUFFERED;
}

/* For any other launch. */
SPEC_DEVICE bool
is_direct_set (const SpecFusedArgs &args, const SpecFusedSegment &segment, uint32_t first_item)
{
  const uint32_t item = first_item - divide (first_item, args.by_signal_items) * args.signal_items;
  return item - segment.first_direct_item < segment.direct_items;
}

/* Sample `n` of a frame of a direct set, counted from the start of its transform. */
SPEC_DEVICE const uint8_t *
direct_address (const SpecSource &source, const SpecFusedSegment &segment, Frame frame, uint32_t n)
{
  const uintptr_t channel = segment.origin + frame.signal * source.signals.stride +
      (segment.s16_stereo ? 0 : frame.channel) * segment.samples.channel_stride;
  return reinterpret_cast<const uint8_t *> (
      channel + (uint64_t) (frame.index * source.hop + n) * source.sample_stride);
}

constexpr unsigned CACHE_LINE_BYTES = 128;

/* Asks for one cache line, counted back from the end of the frame that is fetched ahead. */
template <bool IsUnmixed = false>
SPEC_DEVICE void
prefetch_frame (
    const SpecFusedArgs &args, const SpecFusedSegment &segment, Frame current, unsigned line)
{
  const SpecSource &source = args.source;
  const Frame frame = {current.signal + args.prefetch.signals, current.index + args.prefetch.frames,
      current.channel};
  const uint32_t last = source.window_offset + source.window_size - 1;
  if (line * CACHE_LINE_BYTES < args.prefetch.bytes &&
      frame.index < segment.samples.end_inner_frame && frame.signal < source.signals.count) {
    const uint8_t *at = direct_address (source, segment, frame, last) - line * CACHE_LINE_BYTES;
    prefetch (at);
    if (!IsUnmixed && args.prefetch.has_second_plane)
      prefetch (at + segment.samples.channel_stride);
  }
}

template <int Count, class Convert>
SPEC_DEVICE void
convert_each (Complex *points, Convert convert)
{
  SPEC_UNROLL
  for (int i = 0; i < Count; i++)
    points[i] = {(float) convert (bit_cast<uint32_t> (points[i].re)),
        (float) convert (bit_cast<uint32_t> (points[i].im))};
}

/* Turns 32-bit words, which were loaded as if they were F32, into samples. */
template <int Count>
SPEC_DEVICE void
convert_words (
    const SpecSource &source, const SpecFusedSegment &segment, uint32_t channel, Complex *points)
{
  if (segment.s16_stereo) {
    const uint32_t weights = source.mixed == 2 ? 0x0101 : 1 << 8 * channel;
    convert_each<Count> (points, [=] (uint32_t word) { return weigh_halves (word, weights); });
  } else if (source.format != SPEC_FORMAT_F32) {
    const unsigned sign_bits = source.format == SPEC_FORMAT_S24_32 ? 8 : 0;
    convert_each<Count> (
        points, [=] (uint32_t word) { return (int32_t) (word << sign_bits) >> sign_bits; });
  }
}

/* Turns F16 values, which were loaded as if they were S16, into samples. */
template <int Count>
SPEC_DEVICE void
convert_halves (const SpecSource &source, Complex *points)
{
  /* Floats around this one are a whole number apart, so the sum's low bits are the S16's. */
  constexpr float UNIT_SPACED = 0x1.8p23F;
  if (source.format == SPEC_FORMAT_F16)
    convert_each<Count> (points, [] (uint32_t word) {
      return spec_half_to_float (
          (SpecHalf) bit_cast<uint32_t> (bit_cast<float> (word) + UNIT_SPACED));
    });
}

template <class Sample>
SPEC_DEVICE Complex
load_samples (const uint8_t *at, uint32_t stride)
{
  return {(float) load_input<Sample> (at), (float) load_input<Sample> (at + stride)};
}

/* For points that take four registers each until they have arrived. `distance (i)` counts the
 * points from register i - 1's to i's, and `load (step)` gives the point that lies `step` bytes
 * further on. */
template <int Count, int Batch, class Distance, class Load>
SPEC_DEVICE void
load_in_batches (
    const SpecSource &source, Complex *points, int point_bytes, Distance distance, Load load)
{
  /* The assembler would start all the loads at once, and spill. So each batch's address seems to
   * depend on the points of the batch before the last, through a mask that is always 0 here. */
  const uint32_t no_bits = source.big_endian;
  SPEC_UNROLL
  for (int i = 0; i < Count; i++) {
    int32_t step = i > 0 ? distance (i) * point_bytes : 0;
    if (i % Batch == 0 && i > Batch) {
      uint32_t bits = 0;
      SPEC_UNROLL
      for (int j = i - 2 * Batch; j < i - Batch; j++)
        bits |= bit_cast<uint32_t> (points[j].re) | bit_cast<uint32_t> (points[j].im);
      step += (int32_t) (bits & no_bits);
    }
    points[i] = load (step);
  }
}

/* Loads F64 from `start` on, less the baseline of the window that begins at `window`. */
template <int Count, class Distance>
SPEC_DEVICE void
load_doubles (const SpecSource &source, const uint8_t *window, const uint8_t *start,
    Complex *points, Distance distance)
{
  double baseline = 0;
  if (source.subtracts_baseline) {
    double probes[SPEC_BASELINE_PROBES];
    SPEC_UNROLL
    for (int i = 0; i < SPEC_BASELINE_PROBES; i++)
      probes[i] = load_input<double> (
          window + sizeof (double) * spec_probe_place ({0, source.window_size}, i));
    baseline = choose_baseline (probes);
  }
  const double addend = find_addend (source, baseline);
  const auto narrow_at = [&] (const uint8_t *at) {
    return (float) ((load_input<double> (at) + addend) * source.scale);
  };
  load_in_batches<Count, Count <= 16 ? 8 : 3> (
      source, points, 2 * sizeof (double), distance, [&] (int32_t step) SPEC_INLINED {
        start += step;
        return Complex{narrow_at (start), narrow_at (start + sizeof (double))};
      });
}

/* Loads a mix of F32 stereo. */
template <int Count, class Distance>
SPEC_DEVICE void
load_mix (const SpecSource &source, const SpecFusedSegment &segment, const uint8_t *start,
    Complex *points, Distance distance)
{
  const uint8_t *second = start + segment.samples.channel_stride;
  const auto load_each = [&] (int point_bytes, auto load) SPEC_INLINED {
    load_in_batches<Count, 3> (
        source, points, point_bytes, distance, [&] (int32_t step) SPEC_INLINED {
          start = opaque (start + step);
          second += step;
          return load ();
        });
  };
  if (segment.load == SPEC_LOAD_INTERLEAVED_MIX)
    load_each (2 * sizeof (Complex), [&] {
      const Complex even = load_point (start, 0), odd = load_point (start, 1);
      return Complex{even.re + even.im, odd.re + odd.im};
    });
  else
    load_each (sizeof (Complex), [&] {
      second = opaque (second);
      return load_samples<float> (start, sizeof (float)) +
          load_samples<float> (second, sizeof (float));
    });
}

/* A point of 8-bit I/Q. `zero` is how a point of zeros is stored. */
SPEC_DEVICE Complex
load_byte_pair (const uint8_t *at, uint32_t zero)
{
  const uint32_t pair = load_input<uint16_t> (at) ^ zero;
  return {(float) (int8_t) pair, (float) (int8_t) (pair >> 8)};
}

/* A weight of zero would not do: a NaN beside the window must not reach the frame.
 *
 * The window's table has a mask behind its weights. Bit 2 i is set if the real half of a thread's
 * point i lies within the window, and the next bit if the other half does. */
template <int Count>
SPEC_DEVICE void
clear_outside_window (const float *window, unsigned stride, Complex *points)
{
  struct Mask {
    uint32_t words[4];
  };
  const Mask mask = bit_cast<Mask> (load_table (window, (Count + 1) / 2 * stride));
  const auto clear = [&] (float sample, int half) {
    return keep_if_set (sample, mask.words[half / 32], 1U << half % 32);
  };
  SPEC_UNROLL
  for (int i = 0; i < Count; i++)
    points[i] = {clear (points[i].re, 2 * i), clear (points[i].im, 2 * i + 1)};
}

/* For remove-dc. */
SPEC_DEVICE Complex
add_every (const Complex *sums, unsigned first, unsigned step, unsigned end)
{
  Complex sum = {};
  SPEC_UNROLL_BY (4)
  for (unsigned i = first; i < end; i += step)
    sum = {sum.re + sums[i].re, sum.im + sums[i].im};
  return sum;
}

/* The way out: from rows of bins in shared memory, through the filterbank and the log, to the
 * output. */

struct Rows {
  float *first;
  unsigned pitch; /* floats */
  unsigned count;
  float *output;
};

/* Powers and magnitudes are not negative, so their bits are in the same order as they are, with
 * every NaN above the rest. */
SPEC_DEVICE float
larger_bin (float a, float b)
{
  return bit_cast<uint32_t> (a) > bit_cast<uint32_t> (b) ? a : b;
}

/* What turns the total of an item's frames into their average. */
SPEC_DEVICE float
average_factor (const SpecFusedArgs &args, uint32_t frames)
{
  return args.maximum ? 1 : fast_divide (1, (float) frames);
}

/* A SpecFilterPiece. It stays packed until it is used, so that a thread can load it ahead. */
struct Piece {
  uint32_t places, weights;

  SPEC_DEVICE uint32_t first () const
  {
    return places & 0xffff;
  }
  SPEC_DEVICE uint32_t target () const
  {
    return places >> 16;
  }
  SPEC_DEVICE uint32_t count () const
  {
    return weights % (1 << SPEC_PIECE_COUNT_BITS);
  }
  SPEC_DEVICE uint32_t weight_row () const
  {
    return weights >> SPEC_PIECE_COUNT_BITS;
  }
};

/* Past the last entry, that one. */
SPEC_DEVICE Piece
load_piece (const SpecFilterbankArgs &filterbank, unsigned index)
{
  const uint32_t last = filterbank.piece_count + filterbank.wide_bands - 1;
  const Complex words = load_point (filterbank.pieces, smaller (index, last));
  return {bit_cast<uint32_t> (words.re), bit_cast<uint32_t> (words.im)};
}

template <int Group>
SPEC_DEVICE void
write_band (const SpecFusedArgs &args, unsigned band, const Rows &rows, float *sums)
{
  if (args.log.enabled) {
    SPEC_UNROLL
    for (int row = 0; row < Group; row++)
      sums[row] = log_of (args.log, sums[row]);
  }
  float *output = opaque (rows.output + band);
  SPEC_UNROLL
  for (int row = 0; row < Group; row++)
    if (row == 0 || row < (int) rows.count)
      store_output (output + row * args.values, sums[row]);
}

/* One piece of the filterbank on `Group` rows, which share each load of weights. The first
 * `readable` rows exist. */
template <int Group, class Args>
SPEC_DEVICE void
apply_piece (const Args &args, Piece piece, unsigned index, const Rows &rows, unsigned readable)
{
  const Quad *bins = reinterpret_cast<const Quad *> (rows.first) + piece.first ();
  const Quad *weights = reinterpret_cast<const Quad *> (args.filterbank.weights) +
      (piece.weight_row () * SPEC_FILTER_RANKS + index % SPEC_FILTER_RANKS);
  float sums[Group] = {};
  const auto add_quad = [&] (const Quad &w, int quad) {
    SPEC_UNROLL
    for (int row = 0; row < Group; row++) {
      if (row > 0 && row >= (int) readable)
        break;
      const Quad x = (bins + quad)[row * (rows.pitch / 4)];
      sums[row] = fmaf (x.high.im, w.high.im,
          fmaf (x.high.re, w.high.re,
              fmaf (x.low.im, w.low.im, fmaf (x.low.re, w.low.re, sums[row]))));
    }
  };

  /* Several quads at a time, so that the loads of their weights overlap. */
  constexpr int BATCH = 4;
  int left = (int) piece.count ();
  SPEC_NO_UNROLL
  do {
    Quad w[BATCH];
    SPEC_UNROLL
    for (int i = 0; i < BATCH; i++)
      w[i] = i == 0 || i < left ? load_table (&weights->low.re, i * SPEC_FILTER_RANKS) : Quad{};
    SPEC_UNROLL
    for (int i = 0; i < BATCH; i++) {
      if (i > 0 && i >= left)
        break;
      add_quad (w[i], i);
    }
    bins += BATCH;
    weights += BATCH * SPEC_FILTER_RANKS;
  } while ((left -= BATCH) > 0);

  if (piece.target () < args.values) {
    write_band<Group> (args, piece.target (), rows, sums);
    return;
  }
  SPEC_UNROLL
  for (int row = 0; row < Group; row++)
    if (row < (int) readable)
      rows.first[row * rows.pitch + piece.target () - args.values] = sums[row];
}

/* Adds up the partial sums of one wide band, on up to `Group` rows. */
template <int Group, class Args>
SPEC_DEVICE void
finish_wide_band (const Args &args, Piece band, const Rows &rows, unsigned readable)
{
  float sums[Group] = {};
  const float *partial_sums = rows.first + band.first ();
  const auto add = [&] (unsigned i) {
    SPEC_UNROLL
    for (int row = 0; row < Group; row++)
      if (row < (int) readable)
        sums[row] += (partial_sums + i)[row * rows.pitch];
  };
  add (0);
  add (1);
  SPEC_NO_UNROLL
  for (unsigned i = 2; i < band.count (); i++)
    add (i);
  write_band<Group> (args, band.target (), rows, sums);
}

/* The index that a thread copies first, so that each warp's store fills one cache line wherever
 * the output starts. It may be negative. */
SPEC_DEVICE int
first_aligned_index (unsigned thread, const float *output)
{
  return (int) thread - (int) (reinterpret_cast<uintptr_t> (output) / sizeof (float) % 32);
}

/* Copies the kept bins of all rows as one run, so that short rows leave no thread idle. */
SPEC_DEVICE void
copy_rows (const SpecFusedArgs &args, unsigned thread, unsigned threads, const Rows &rows)
{
  constexpr int BATCH = 4;
  const float *kept = rows.first + (args.bins.value == SPEC_BIN_COMPLEX ? 2 : 1) * args.bins.first;
  const unsigned end = rows.count * args.values, gap = rows.pitch - args.values;
  SPEC_NO_UNROLL
  for (int first = first_aligned_index (thread, rows.output); first < (int) end;
       first += BATCH * threads) {
    float values[BATCH];
    SPEC_UNROLL
    for (int i = 0; i < BATCH; i++) {
      const unsigned index = smaller (first + i * threads, end - 1);
      values[i] = kept[index + divide (index, args.values_reciprocal) * gap];
    }
    if (args.log.enabled) {
      SPEC_UNROLL
      for (int i = 0; i < BATCH; i++)
        values[i] = log_of (args.log, values[i]);
    }
    float *to = rows.output + first;
    SPEC_UNROLL
    for (int i = 0; i < BATCH; i++)
      if (first + i * threads < end)
        to[i * threads] = values[i];
  }
}
