/* The frame stage: from a tile's samples to the FFT's points. */
#pragma once

#include "engine/cpu/kernel.h"
#include "engine/cpu/vector.h"

/* samples[i] gets sample i of every frame, times window[i] if there is a window. */
SPEC_FLAT void
gather_frames (const SpecTile *tile, gsize count, const float *window, Vec *samples)
{
  if (count < SPEC_LANES) {
    for (gsize i = 0; i < count; i++) {
      float lanes[SPEC_LANES];
      for (guint lane = 0; lane < SPEC_LANES; lane++)
        lanes[lane] = tile->frames[lane][i];
      samples[i] = window ? vec_load (lanes) * window[i] : vec_load (lanes);
    }
    return;
  }

  for (gsize next = 0; next < count; next += SPEC_LANES) {
    const gsize first = MIN (next, count - SPEC_LANES);
    const Vec weights = window ? vec_load (window + first) : vec_splat (1);
    Vec block[SPEC_LANES];
    SPEC_UNROLL
    for (guint lane = 0; lane < SPEC_LANES; lane++)
      block[lane] = vec_load (tile->frames[lane] + first) * weights;
    vec_transpose (block);
    SPEC_UNROLL
    for (guint i = 0; i < SPEC_LANES; i++)
      samples[first + i] = block[i];
  }
}

/* Short plain sums joined by Kahan's method, which stays accurate over a million samples. */
static Vec
mean_of (const Vec *samples, gsize count)
{
  const gsize block = 16;
  Vec total = {0};
  Vec excess = {0};
  for (gsize first = 0; first < count; first += block) {
    Vec sum = {0};
    for (gsize i = first; i < MIN (first + block, count); i++)
      sum += samples[i];
    sum -= excess;
    const Vec next = total + sum;
    excess = next - total - sum;
    total = next;
  }
  return total / (float) count;
}

static void
condition_and_window (const SpecTransform *transform, Vec *samples)
{
  const SpecFrameStage *frame = &transform->plan->frame->frame;
  const gsize count = transform->plan->settings.window_size;
  const gboolean emphasise = frame->frame_preemphasis != 0;
  const Vec mean = frame->removes_dc ? mean_of (samples, count) : vec_splat (0);
  const Vec factor = vec_splat ((float) -frame->frame_preemphasis);

  Vec previous = samples[0] - mean;
  for (gsize i = 0; i < count; i++) {
    const Vec sample = samples[i] - mean;
    samples[i] = (emphasise ? vec_fma (previous, factor, sample) : sample) * transform->window[i];
    previous = sample;
  }
}

static void
load_points (const SpecTransform *transform, const SpecTile *tile)
{
  const SpecSettings *settings = &transform->plan->settings;
  const gsize size = settings->fft_size;
  const gsize count = settings->window_size;
  const gsize offset = transform->plan->window_offset;
  const SpecFrameStage *frame = &transform->plan->frame->frame;
  const gboolean condition = frame->removes_dc || frame->frame_preemphasis != 0;
  Vec *points = (Vec *) tile->points;

  gather_frames (tile, count, condition ? NULL : transform->window, points + offset);
  if (condition)
    condition_and_window (transform, points + offset);
  if (count < size) {
    memset (points, 0, offset * sizeof (Vec));
    memset (points + offset + count, 0, (size - offset - count) * sizeof (Vec));
  }

  if (!transform->packed) {
    for (gsize i = size; i-- > 0;) {
      points[2 * i] = points[i];
      points[2 * i + 1] = vec_splat (0);
    }
  }
}
