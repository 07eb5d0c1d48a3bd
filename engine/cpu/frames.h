/* The frame stage: from a tile's samples to the FFT's points. */
#pragma once

#include "engine/cpu/kernel.h"
#include "engine/cpu/vector.h"

/* samples[i * step] gets sample i of every frame, times window[i] if there is a window. */
SPEC_FLAT void
gather_frames (
    const float *const *frames, gsize count, const float *window, Vec *samples, gsize step)
{
  if (count < SPEC_LANES) {
    for (gsize i = 0; i < count; i++) {
      float lanes[SPEC_LANES];
      for (guint lane = 0; lane < SPEC_LANES; lane++)
        lanes[lane] = frames[lane][i];
      samples[i * step] = window ? vec_load (lanes) * window[i] : vec_load (lanes);
    }
    return;
  }

  for (gsize next = 0; next < count; next += SPEC_LANES) {
    const gsize first = MIN (next, count - SPEC_LANES);
    const Vec weights = window ? vec_load (window + first) : vec_splat (1);
    Vec block[SPEC_LANES];
    SPEC_UNROLL
    for (guint lane = 0; lane < SPEC_LANES; lane++)
      block[lane] = vec_load (frames[lane] + first) * weights;
    vec_transpose (block);
    SPEC_UNROLL
    for (guint i = 0; i < SPEC_LANES; i++)
      samples[(first + i) * step] = block[i];
  }
}

/* Short plain sums joined by Kahan's method, which stays accurate over a million samples. */
SPEC_FLAT Vec
mean_of (const Vec *samples, gsize count, gsize step)
{
  const gsize block = 16;
  Vec total = {0};
  Vec excess = {0};
  for (gsize first = 0; first < count; first += block) {
    Vec sum = {0};
    for (gsize i = first; i < MIN (first + block, count); i++)
      sum += samples[i * step];
    sum -= excess;
    const Vec next = total + sum;
    excess = next - total - sum;
    total = next;
  }
  return total / (float) count;
}

SPEC_FLAT void
condition_and_window (const SpecTransform *transform, Vec *samples, gsize step)
{
  const SpecFrameStage *frame = &transform->plan->frame->frame;
  const gsize count = transform->plan->settings.window_size;
  const gboolean emphasise = frame->frame_preemphasis != 0;
  const Vec mean = frame->removes_dc ? mean_of (samples, count, step) : vec_splat (0);
  const Vec factor = vec_splat ((float) -frame->frame_preemphasis);

  Vec previous = samples[0] - mean;
  for (gsize i = 0; i < count; i++) {
    const Vec sample = samples[i * step] - mean;
    samples[i * step] =
        (emphasise ? vec_fma (previous, factor, sample) : sample) * transform->window[i];
    previous = sample;
  }
}

/* Fills in one of the `components` that each sample has: the only one, or I or Q. */
SPEC_FLAT void
load_component (
    const SpecTransform *transform, const SpecTile *tile, gsize component, gsize components)
{
  const SpecPlan *plan = transform->plan;
  const gboolean condition =
      plan->frame->frame.removes_dc || plan->frame->frame.frame_preemphasis != 0;
  Vec *samples = (Vec *) tile->points + plan->window_offset * components + component;
  gather_frames (tile->frames[component], plan->settings.window_size,
      condition ? NULL : transform->window, samples, components);
  if (condition)
    condition_and_window (transform, samples, components);
}

static void
load_points (const SpecTransform *transform, const SpecTile *tile)
{
  const SpecPlan *plan = transform->plan;
  const gsize components = spec_plan_components (plan);
  if (components == 1) {
    load_component (transform, tile, 0, 1);
  } else {
    for (gsize component = 0; component < 2; component++)
      load_component (transform, tile, component, 2);
  }

  const gsize size = plan->settings.fft_size * components;
  const gsize count = plan->settings.window_size * components;
  const gsize offset = plan->window_offset * components;
  Vec *points = (Vec *) tile->points;
  if (count < size) {
    memset (points, 0, offset * sizeof (Vec));
    memset (points + offset + count, 0, (size - offset - count) * sizeof (Vec));
  }

  /* A real frame of an odd size gets imaginary parts of zero. */
  if (components == 1 && !transform->packed) {
    for (gsize i = size; i-- > 0;) {
      points[2 * i] = points[i];
      points[2 * i + 1] = vec_splat (0);
    }
  }
}
