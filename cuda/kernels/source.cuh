/* Reads a window's samples in any format, with mixing, stream pre-emphasis and padding. A thread
 * reads a batch at a time, so that its loads overlap and it branches on the format once. */
#pragma once

#include "cuda/kernels/portable.cuh"

constexpr int READ_BATCH = 8;

/* One channel of one frame. `index` counts from the segment's first frame. */
struct Frame {
  uint32_t signal, index, channel;
};

/* Items count channels fastest, then the `count` frames or parts of a signal, and then signals. */
SPEC_DEVICE Frame
locate_item (const SpecSource &source, uint32_t item, uint32_t count, SpecDivisor by_count)
{
  const uint32_t index = divide (item, source.by_channels), signal = divide (index, by_count);
  return {signal, index - signal * count, item - index * source.channels};
}

/* A window sees only the part of its run that lies within this many samples, as if the run started
 * and ended there. So its positions fit 32 bits. */
constexpr int32_t WINDOW_HORIZON = 1 << 29;

struct Window {
  const SpecSamples &samples;
  const uint8_t *channel;
  uint32_t offset; /* a position plus this counts from the segment's first sample */
  int32_t start, run_samples, run_length;
  bool is_inner;
  double baseline; /* see SPEC_BASELINE_PROBES */
};

/* A frame past its signal's end reads only zeros. */
SPEC_DEVICE Window
window_of (const SpecSource &source, const SpecSamples &samples, Frame frame)
{
  int64_t run_samples = samples.run_samples, run_length = samples.run_length;
  uint32_t end_inner_frame = samples.end_inner_frame;
  if (source.signals.ends) {
    const SpecSignalEnd end = source.signals.ends[frame.signal];
    const bool exists = frame.index < end.frames;
    run_samples = exists ? end.run_samples : 0;
    run_length = exists ? end.run_length : INT64_MAX;
    end_inner_frame = end.end_inner_frame;
  }
  const int64_t start = samples.window_start + (int64_t) ((uint64_t) frame.index * source.hop);
  const int64_t unseen = spec_greater (start - WINDOW_HORIZON, 0);
  const auto see = [=] (int64_t position) {
    return (int32_t) spec_lesser (spec_greater (position - unseen, 0), 2 * WINDOW_HORIZON - 1);
  };
  return {samples,
      samples.data + frame.signal * source.signals.stride + frame.channel * samples.channel_stride,
      (uint32_t) (unseen - samples.first_sample), (int32_t) (start - unseen), see (run_samples),
      see (run_length), frame.index >= samples.first_inner_frame && frame.index < end_inner_frame,
      0};
}

/* `high` is for F64. */
struct RawBatch {
  uint32_t low[READ_BATCH], high[READ_BATCH];
};

template <class Word>
SPEC_DEVICE void
load_each (const uint8_t *const *addresses, int offset, uint32_t *words)
{
  SPEC_UNROLL
  for (int i = 0; i < READ_BATCH; i++)
    words[i] = load_input<Word> (addresses[i] + offset);
}

/* Leaves floats as little-endian bits, and every integer as an int32_t. */
SPEC_DEVICE RawBatch
load_batch (const SpecSource &source, const uint8_t *channel, const uint32_t *index)
{
  /* Hiding the stride keeps the compiler from holding all the offsets through a loop of channels.
   */
  const uint32_t stride = opaque (source.sample_stride);
  const uint8_t *addresses[READ_BATCH];
  SPEC_UNROLL
  for (int i = 0; i < READ_BATCH; i++)
    addresses[i] = channel + (uint64_t) index[i] * stride;

  RawBatch raw = {};
  const unsigned bytes = source.sample_bytes;
  if (bytes == 4) {
    load_each<uint32_t> (addresses, 0, raw.low);
  } else if (bytes == 2) {
    load_each<uint16_t> (addresses, 0, raw.low);
    const uint32_t top_bit = source.big_endian ? 0x80 : 0x8000;
    SPEC_UNROLL
    for (int i = 0; i < READ_BATCH; i++)
      raw.low[i] ^= source.format == SPEC_FORMAT_U16 ? top_bit : 0;
  } else if (bytes == 8) {
    load_each<uint32_t> (addresses, 0, raw.low);
    load_each<uint32_t> (addresses, 4, raw.high);
  } else {
    load_each<uint8_t> (addresses, 0, raw.low);
    SPEC_UNROLL
    for (int i = 0; i < READ_BATCH; i++) {
      if (bytes == 3)
        raw.low[i] |= load_input<uint8_t> (addresses[i] + 1) << 8 |
            load_input<uint8_t> (addresses[i] + 2) << 16;
      raw.low[i] ^= source.format == SPEC_FORMAT_U8 ? 0x80 : 0;
    }
  }

  const unsigned unused_bits = bytes < 4 ? 32 - 8 * bytes : 0;
  if (source.big_endian) {
    SPEC_UNROLL
    for (int i = 0; i < READ_BATCH; i++) {
      const uint32_t first = swap_bytes (raw.low[i]);
      raw.low[i] = bytes == 8 ? swap_bytes (raw.high[i]) : first >> unused_bits;
      raw.high[i] = first;
    }
  }
  const unsigned sign_bits = source.format == SPEC_FORMAT_S24_32 ? 8 : unused_bits;
  SPEC_UNROLL
  for (int i = 0; i < READ_BATCH; i++)
    raw.low[i] = (int32_t) (raw.low[i] << sign_bits) >> sign_bits;
  return raw;
}

template <class Real>
SPEC_DEVICE void
decode_batch (SpecFormat format, const RawBatch &raw, Real *samples)
{
  if (format == SPEC_FORMAT_F32) {
    SPEC_UNROLL
    for (int i = 0; i < READ_BATCH; i++)
      samples[i] = bit_cast<float> (raw.low[i]);
  } else if (format == SPEC_FORMAT_F64) {
    SPEC_UNROLL
    for (int i = 0; i < READ_BATCH; i++)
      samples[i] = (Real) bit_cast<double> ((uint64_t) raw.high[i] << 32 | raw.low[i]);
  } else if (format == SPEC_FORMAT_F16) {
    SPEC_UNROLL
    for (int i = 0; i < READ_BATCH; i++)
      samples[i] = spec_half_to_float ((SpecHalf) raw.low[i]);
  } else {
    SPEC_UNROLL
    for (int i = 0; i < READ_BATCH; i++)
      samples[i] = (Real) (int32_t) raw.low[i];
  }
}

/* A mix is added in float64, since its channels may nearly cancel. `sums` must start as zeros. */
SPEC_DEVICE void
add_channels (const SpecSource &source, const Window &window, const uint32_t *index, double *sums)
{
  const uint8_t *channel = window.channel;
  SPEC_NO_UNROLL
  for (uint32_t mixed = 0; mixed < source.mixed; mixed++) {
    double decoded[READ_BATCH];
    decode_batch (source.format, load_batch (source, channel, index), decoded);
    SPEC_UNROLL
    for (int i = 0; i < READ_BATCH; i++)
      sums[i] += decoded[i];
    channel += window.samples.channel_stride << source.is_iq;
  }
}

SPEC_DEVICE float
narrow (const SpecSource &source, const Window &window, double sample)
{
  return (float) ((sample - window.baseline) * source.scale);
}

SPEC_DEVICE void
read_mixed (const SpecSource &source, const Window &window, const uint32_t *index, float *samples)
{
  if (!source.needs_float64) {
    decode_batch (source.format, load_batch (source, window.channel, index), samples);
    return;
  }
  double sums[READ_BATCH] = {};
  add_channels (source, window, index, sums);
  SPEC_UNROLL
  for (int i = 0; i < READ_BATCH; i++)
    samples[i] = narrow (source, window, sums[i]);
}

/* In all but very short runs, spec_padded_index () comes down to one mirror at each end. Without
 * mirrored padding, both stand too far away to act. */
struct Mirrors {
  int32_t low, high; /* twice their positions */
  bool suffice;

  SPEC_DEVICE Mirrors (const SpecSource &source, const Window &window)
  {
    const bool mirrors = spec_padding_mirrors (source.padding);
    const int32_t length = window.run_length, repeats_edge = source.padding == SPEC_PADDING_KALDI;
    low = mirrors ? -repeats_edge : -2 * WINDOW_HORIZON;
    high = mirrors ? 2 * length - 2 + repeats_edge : 3 * WINDOW_HORIZON;
    suffice = !mirrors ||
        (-window.start < length && window.start + (int32_t) source.window_size < 2 * length);
  }

  /* A position far outside the window may wrap round, since nothing is read there. */
  SPEC_DEVICE uint32_t fold (uint32_t position) const
  {
    const int32_t at = (int32_t) position, above = (int32_t) (low - position);
    const int32_t raised = at > above ? at : above, below = (int32_t) ((uint32_t) high - raised);
    return raised < below ? raised : below;
  }
};

/* The sample `lag` before a position is a real one if it lies before this. */
SPEC_DEVICE uint32_t
count_real (const Window &window, int lag)
{
  return smaller (window.run_samples, window.run_length > lag ? window.run_length - lag : 0);
}

/* Which of the segment's samples a batch reads. A zero reads sample 0, which is always there, so
 * that no load needs a condition. */
struct Places {
  uint32_t index[READ_BATCH];
  uint32_t is_real; /* a bit each */
};

/* For the window's samples place (0), place (1), ..., the sample `lag` before each in the run. */
template <class Place>
SPEC_DEVICE Places
find_places (const SpecSource &source, const Window &window, int lag, Place place)
{
  Places places = {};
  if (window.is_inner) {
    const uint32_t start = window.offset + window.start - lag;
    SPEC_UNROLL
    for (int i = 0; i < READ_BATCH; i++) {
      const uint32_t n = place (i);
      if (n < source.window_size) {
        places.index[i] = start + n;
        places.is_real |= 1 << i;
      }
    }
    return places;
  }

  const Mirrors mirrors (source, window);
  if (mirrors.suffice) {
    SPEC_UNROLL
    for (int i = 0; i < READ_BATCH; i++) {
      const uint32_t n = place (i), index = mirrors.fold (window.start + n) - lag;
      if (n < source.window_size && index < count_real (window, lag)) {
        places.index[i] = window.offset + index;
        places.is_real |= 1 << i;
      }
    }
    return places;
  }

  /* Rare, so one copy of the code fills the registers like a queue. */
  SPEC_NO_UNROLL
  for (int queued = 0; queued < READ_BATCH; queued++) {
    const uint32_t n = place (queued);
    const int64_t index = n < source.window_size
        ? spec_padded_index (source.padding, (int64_t) window.start + n, window.run_length) - lag
        : -1;
    const bool is_real = index >= 0 && index < window.run_samples;
    SPEC_UNROLL
    for (int i = 1; i < READ_BATCH; i++)
      places.index[i - 1] = places.index[i];
    places.index[READ_BATCH - 1] = is_real ? window.offset + (uint32_t) index : 0;
    places.is_real |= is_real << queued;
  }
  return places;
}

SPEC_DEVICE double
choose_baseline (const double *probes)
{
  bool all_agree = true;
  SPEC_UNROLL
  for (int i = 1; i < SPEC_BASELINE_PROBES; i++)
    all_agree &= spec_probe_agrees (probes[0], probes[i]);
  return all_agree ? probes[0] : 0;
}

/* A window with its baseline, as read_window () needs it. */
SPEC_DEVICE Window
open_window (const SpecSource &source, const SpecSamples &samples, Frame frame)
{
  Window window = window_of (source, samples, frame);
  if (!source.subtracts_baseline)
    return window;

  static_assert (SPEC_BASELINE_PROBES == READ_BATCH, "The probes are read as one batch.");
  const SpecProbedPart part = spec_probed_part (
      window.start, source.window_size, window.run_samples, source.stream_preemphasis);
  const Places places =
      find_places (source, window, 0, [&] (int i) { return spec_probe_place (part, i); });
  double sums[READ_BATCH] = {};
  add_channels (source, window, places.index, sums);
  if (places.is_real == (1 << READ_BATCH) - 1)
    window.baseline = choose_baseline (sums);
  return window;
}

/* The functions below read the window's samples first, first + step and so on. Those outside the
 * window are 0. This one reads the sample `lag` before each, in any format and with any padding. */
SPEC_DEVICE void
read_lagged (const SpecSource &source, const Window &window, int lag, int32_t first, int32_t step,
    float *samples)
{
  const uint32_t start = opaque ((uint32_t) first);
  const Places places = find_places (source, window, lag, [=] (int i) { return start + i * step; });
  read_mixed (source, window, places.index, samples);
  /* The zeros of padding lose the baseline too. */
  const float zero = source.subtracts_baseline ? narrow (source, window, 0) : 0;
  SPEC_UNROLL
  for (int i = 0; i < READ_BATCH; i++)
    if (!(places.is_real >> i & 1))
      samples[i] = start + i * step < source.window_size ? zero : 0;
}

/* Calls `read (lag)` for lag 0, and with stream pre-emphasis for lag 1 too. */
template <class Read>
SPEC_DEVICE void
for_each_lag (const SpecSource &source, Read read)
{
  SPEC_NO_UNROLL
  for (int lag = 0; lag <= (source.stream_preemphasis != 0); lag++)
    read (lag);
}

SPEC_DEVICE void
add_lagged (const SpecSource &source, int lag, float sample, float &emphasised)
{
  emphasised = lag ? fmaf (-source.stream_preemphasis, sample, emphasised) : sample;
}

SPEC_DEVICE void
read_any_window (
    const SpecSource &source, const Window &window, int32_t first, int32_t step, float *samples)
{
  SPEC_UNROLL
  for (int i = 0; i < READ_BATCH; i++)
    samples[i] = 0;
  for_each_lag (source, [&] (int lag) SPEC_INLINED {
    float read[READ_BATCH];
    read_lagged (source, window, lag, first, step, read);
    SPEC_UNROLL
    for (int i = 0; i < READ_BATCH; i++)
      add_lagged (source, lag, read[i], samples[i]);
  });
}

SPEC_DEVICE bool
is_simple (const SpecSource &source, const Window &window)
{
  return source.is_simple && Mirrors (source, window).suffice;
}

/* Adds one channel's samples to `sums`. */
template <int Count>
SPEC_DEVICE void
add_simple_channel (const SpecSource &source, const Window &window, const uint8_t *channel, int lag,
    uint32_t first, int32_t step, float *sums)
{
  const Mirrors mirrors (source, window);
  uint32_t words[Count];
  const auto load = [&] (auto zero) SPEC_INLINED {
    const uint32_t start = opaque (first), real = count_real (window, lag);
    SPEC_UNROLL
    for (int i = 0; i < Count; i++) {
      const uint32_t n = start + i * step, index = mirrors.fold (window.start + n) - lag;
      const uint64_t bytes = (uint64_t) (window.offset + index) * source.sample_stride;
      words[i] = n < source.window_size && index < real
          ? load_input<decltype (zero)> (channel + bytes)
          : zero;
    }
  };
  if (source.sample_bytes == 4)
    load (0);
  else
    load ((int16_t) 0);

  const auto add = [&] (auto convert) SPEC_INLINED {
    SPEC_UNROLL
    for (int i = 0; i < Count; i++)
      sums[i] += convert (words[i]);
  };
  if (source.format == SPEC_FORMAT_F32)
    add ([] (uint32_t word) { return bit_cast<float> (word); });
  else if (source.format == SPEC_FORMAT_F16)
    add ([] (uint32_t word) { return spec_half_to_float ((SpecHalf) word); });
  else
    add ([] (uint32_t word) { return (float) (int32_t) word; });
}

/* This one gives the same bits for a simple window, in a third of the instructions. */
template <int Count>
SPEC_DEVICE void
read_simple_window (
    const SpecSource &source, const Window &window, int32_t first, int32_t step, float *samples)
{
  SPEC_UNROLL
  for (int i = 0; i < Count; i++)
    samples[i] = 0;
  for_each_lag (source, [&] (int lag) SPEC_INLINED {
    /* Adding to -0 changes no sample, not even the sign of a zero. */
    float sums[Count];
    SPEC_UNROLL
    for (int i = 0; i < Count; i++)
      sums[i] = -0.F;
    const uint8_t *channel = window.channel;
    SPEC_NO_UNROLL
    for (uint32_t mixed = 0; mixed < source.mixed; mixed++) {
      add_simple_channel<Count> (source, window, channel, lag, (uint32_t) first, step, sums);
      channel += window.samples.channel_stride << source.is_iq;
    }
    SPEC_UNROLL
    for (int i = 0; i < Count; i++)
      add_lagged (source, lag, sums[i], samples[i]);
  });
}

/* What an unmixed sample is shifted by before it is scaled. As in read_mixed (), a sum in float64
 * turns -0 into 0, and a plain conversion does not. */
SPEC_DEVICE double
find_addend (const SpecSource &source, double baseline)
{
  return source.needs_float64 ? 0 - baseline : -0.0;
}

/* This one gives the same bits for an inner window of a source that `is_wide`, far more quickly. */
template <int Count>
SPEC_DEVICE void
read_wide_window (
    const SpecSource &source, const Window &window, int32_t first, int32_t step, float *samples)
{
  const double addend = find_addend (source, window.baseline);
  const uint8_t *start =
      window.channel + (uint64_t) (window.offset + window.start) * source.sample_stride;
  const auto read = [&] (auto zero) SPEC_INLINED {
    decltype (zero) stored[Count];
    const uint32_t from = opaque ((uint32_t) first);
    SPEC_UNROLL
    for (int i = 0; i < Count; i++) {
      const uint32_t n = smaller (from + i * step, source.window_size - 1);
      stored[i] = load_input<decltype (zero)> (start + (uint64_t) n * source.sample_stride);
    }
    SPEC_UNROLL
    for (int i = 0; i < Count; i++) {
      const float sample = (float) (((double) stored[i] + addend) * source.scale);
      samples[i] = from + i * step < source.window_size ? sample : 0;
    }
  };
  if (source.sample_bytes == 8)
    read (0.0);
  else
    read (0);
}

SPEC_DEVICE void
read_window (
    const SpecSource &source, const Window &window, int32_t first, int32_t step, float *samples)
{
  if (is_simple (source, window))
    read_simple_window<READ_BATCH> (source, window, first, step, samples);
  else if (source.is_wide && window.is_inner)
    read_wide_window<READ_BATCH> (source, window, first, step, samples);
  else
    read_any_window (source, window, first, step, samples);
}

SPEC_DEVICE bool
is_conditioned (const SpecSource &source)
{
  return source.remove_dc || source.frame_preemphasis != 0;
}

/* Remove-dc, then frame pre-emphasis. With neither, the sample comes back as it is. */
SPEC_DEVICE float
condition (const SpecSource &source, float sample, float previous, float mean)
{
  return (sample - mean) - source.frame_preemphasis * (previous - mean);
}
