/* Cuts a run into the intervals of average-time. */
#include "engine/plan/plan.h"

static gint64
divide_down (gint64 a, gint64 b)
{
  return a / b - (a % b < 0);
}

/* value * numerator / denominator, to the nearest. Both of those are below 2^31, so that nothing
 * overflows on the way. */
static gint64
scale (gint64 value, gint64 numerator, gint64 denominator)
{
  const gint64 whole = divide_down (value, denominator);
  return whole * numerator +
      ((value - whole * denominator) * numerator + denominator / 2) / denominator;
}

gint64
spec_plan_samples_to_time (const SpecPlan *plan, gint64 samples)
{
  return scale (samples, SPEC_SECOND, plan->settings.rate);
}

static gint64
window_start (const SpecPlan *plan, gint64 frame)
{
  return plan->first_frame_start + plan->window_offset + frame * plan->settings.hop_size;
}

/* The first frame whose window starts at `position` or later. */
static gint64
first_frame_from (const SpecPlan *plan, gint64 position)
{
  return -divide_down (window_start (plan, 0) - position, plan->settings.hop_size);
}

SpecInterval
spec_interval_find (const SpecPlan *plan, gint64 origin, gint64 frame)
{
  const gint64 length = (gint64) plan->settings.average_time;
  const gint64 position = window_start (plan, frame);
  gint64 start = divide_down (origin + spec_plan_samples_to_time (plan, position), length) * length;

  /* The next interval's nearest sample may come a little before its time. */
  gint64 end;
  while ((end = scale (start + length - origin, plan->settings.rate, SPEC_SECOND)) <= position)
    start += length;
  const gint64 end_frame = first_frame_from (plan, end - plan->settings.window_size + 1);
  return (SpecInterval){
      start, frame, MAX (end_frame - frame, 0), end_frame, first_frame_from (plan, end)};
}

gboolean
spec_interval_next (const SpecPlan *plan, gint64 origin, gint64 end, SpecInterval *interval)
{
  if (interval->next_frame >= end)
    return FALSE;
  *interval = spec_interval_find (plan, origin, interval->next_frame);
  interval->frames = MIN (interval->frames, end - interval->first_frame);
  return TRUE;
}

gint64
spec_interval_cover (
    const SpecPlan *plan, const SpecInterval *interval, gint64 run_samples, gint64 *covered)
{
  gint64 samples = 0;
  for (gint64 i = 0; i < interval->frames; i++) {
    const gint64 start = window_start (plan, interval->first_frame + i);
    const gint64 stop = MIN (start + plan->settings.window_size, run_samples);
    samples += MAX (stop - MAX (start, *covered), 0);
    *covered = MAX (*covered, stop);
  }
  return samples;
}
