/* The arithmetic after the FFT that every kernel shares. */
#pragma once

#include "cuda/kernels/portable.cuh"

SPEC_DEVICE float
power_of (const SpecBins &bins, Complex bin, bool is_edge)
{
  const float power = bin.re * bin.re + bin.im * bin.im;
  return is_edge ? power * bins.edge_factor : power;
}

SPEC_DEVICE float
magnitude_of (const SpecBins &bins, float power)
{
  return fast_sqrt (power < bins.floor.least ? bins.floor.least : power + bins.floor.addend);
}

/* A NaN fails the comparison, so it stays NaN. */
SPEC_DEVICE float
log_of (const SpecLogArgs &log, float x)
{
  const float above_floor = log.factor * fast_log2 (x + log.addend);
  return x <= log.floor ? log.of_floor : above_floor;
}

SPEC_DEVICE float
log_if_enabled (const SpecLogArgs &log, float x)
{
  return log.enabled ? log_of (log, x) : x;
}

/* Unlike fmaxf, keeps a NaN from either side. */
SPEC_DEVICE float
maximum_of (float a, float b)
{
  return b > a || b != b ? b : a;
}

/* How many of the `count` things from `first` on lie before `end`. */
SPEC_DEVICE uint32_t
count_before (int64_t end, int64_t first, int64_t count)
{
  return (uint32_t) spec_lesser (spec_greater (end - first, 0), count);
}

/* The frames that a signal has in its segment. */
SPEC_DEVICE uint32_t
count_frames (const SpecGpuSignals &signals, const SpecParts &parts, uint32_t signal)
{
  return signals.ends ? load_input<uint32_t> (&signals.ends[signal].frames) : parts.frames;
}

/* The frames of a part. An empty one starts where its group ends. */
struct Part {
  uint32_t first, count;
  uint32_t group, into_group;
  bool is_past_end; /* it is empty, and so is every later part of its signal */
};

SPEC_DEVICE Part
find_part (const SpecGpuSignals &signals, const SpecParts &parts, uint32_t signal, uint32_t part)
{
  const uint32_t group = parts.per_group == 1 ? part : part / parts.per_group;
  SpecGroup whole;
  if (signals.groups) {
    whole =
        bit_cast<SpecGroup> (load_point (signals.groups, signal * signals.group_stride + group));
  } else {
    const uint32_t frames = count_frames (signals, parts, signal);
    whole.first = smaller (group * parts.group, frames);
    whole.count = smaller (parts.group, frames - whole.first);
  }
  const uint32_t into_group = smaller ((part - group * parts.per_group) * parts.span, whole.count);
  const uint32_t count = smaller (parts.span, whole.count - into_group);
  return {whole.first + into_group, count, group, into_group,
      (signals.groups ? whole.count : count) == 0};
}

/* Items count channels fastest. */
struct Item {
  uint32_t index, channel;
};

SPEC_DEVICE Item
split_item (uint32_t item, uint32_t channels)
{
  const uint32_t index = channels == 1 ? item : item / channels;
  return {index, item - index * channels};
}
