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

struct FrameRange {
  uint32_t first, count;
};

SPEC_DEVICE FrameRange
frames_of_part (const SpecParts &parts, uint32_t part)
{
  const uint32_t group = parts.per_group == 1 ? part : part / parts.per_group;
  const uint32_t into_group = (part - group * parts.per_group) * parts.span;
  const uint32_t first = group * parts.group + into_group;
  return {first, smaller (smaller (parts.span, parts.group - into_group), parts.frames - first)};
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
