/* Which of a run's output frames hold audio, and which only the zeros of pad-to-multiple. */
#pragma once

#include "engine/plan/plan.h"

/* The first output frame whose centre lies in those zeros, or G_MAXINT64 if there are none. A run's
 * first frame always counts as audio. Both lengths are at the analysis rate. */
static inline gint64
spec_plan_find_audio_end (const SpecPlan *plan, gint64 run_samples, gint64 run_length)
{
  if (run_length == run_samples)
    return G_MAXINT64;
  const gint64 frames =
      (gint64) spec_divide_up (MAX (run_samples - plan->center_offset, 1), plan->settings.hop_size);
  return plan->settings.average ? (gint64) spec_divide_up (frames, plan->settings.average) : 1;
}

static inline gint64
spec_plan_count_audio_frames (const SpecPlan *plan, gint64 input_samples)
{
  const gint64 frames = spec_plan_count_output_frames (plan, input_samples);
  const gint64 end = spec_plan_find_audio_end (plan, spec_plan_run_samples (plan, input_samples),
      spec_plan_run_length (plan, input_samples));
  return MIN (frames, end);
}
