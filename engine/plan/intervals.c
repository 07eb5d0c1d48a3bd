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

/* The first frame in which the sample `offset` into the window lies at `position` or later. */
static gint64
first_frame_from (const SpecPlan *plan, gint64 position, gint offset)
{
  return -divide_down (
      spec_plan_window_start (plan, 0) + offset - position, plan->settings.hop_size);
}

gint64
spec_plan_count_centres_before (const SpecPlan *plan, gint64 position)
{
  return position > 0 ? MAX (first_frame_from (plan, position, plan->settings.window_size / 2), 0)
                      : 0;
}

SpecInterval
spec_interval_find (const SpecPlan *plan, gint64 origin, gint64 position)
{
  const gint64 length = (gint64) plan->settings.average_time, rate = plan->settings.rate;
  gint64 start = divide_down (origin + spec_plan_samples_to_time (plan, position), length) * length;

  /* The next interval's nearest sample may come a little before its time. */
  gint64 end;
  while ((end = scale (start + length - origin, rate, SPEC_SECOND)) <= position)
    start += length;
  return (SpecInterval){start, scale (start - origin, rate, SPEC_SECOND), end};
}

SpecFrameRange
spec_interval_keep (const SpecPlan *plan, const SpecInterval *interval, SpecFrameRange frames)
{
  if (plan->settings.average_align == SPEC_AVERAGE_BY_CENTER)
    return frames;
  const gint64 first = MAX (frames.first, first_frame_from (plan, interval->first_position, 0));
  const gint64 end =
      first_frame_from (plan, interval->end_position, plan->settings.window_size - 1);
  return (SpecFrameRange){first, MAX (MIN (end, frames.end), first)};
}

gboolean
spec_plan_next_row (
    const SpecPlan *plan, gint64 input_samples, SpecInterval *interval, SpecFrameRange *row)
{
  const gint64 frames = spec_plan_count_frames (plan, input_samples);
  const gint64 length = spec_plan_run_length (plan, input_samples);
  while (frames > 0 && interval->end_position < length) {
    *interval = spec_interval_find (plan, 0, interval->end_position);
    *row = (SpecFrameRange){
        MIN (spec_plan_count_centres_before (plan, interval->first_position), frames), frames};
    if (interval->end_position < length)
      row->end = MIN (spec_plan_count_centres_before (plan, interval->end_position), frames);
    if (row->first == row->end)
      *row = spec_nearest_frame (row->first, frames);
    *row = spec_interval_keep (plan, interval, *row);
    if (row->first < row->end)
      return TRUE;
  }
  return FALSE;
}
