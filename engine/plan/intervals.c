#include "engine/plan/intervals.h"

#include "engine/plan/builder.h"

#define SECOND G_GINT64_CONSTANT (1000000000)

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
  return scale (samples, SECOND, plan->settings.rate);
}

gboolean
spec_plan_add_interval_average (SpecPlan *plan, GError **error)
{
  const SpecSettings *s = &plan->settings;
  if (s->average_time == 0)
    return TRUE;
  const guint64 window_time = spec_plan_samples_to_time (plan, s->window_size);
  if (s->average_time < window_time)
    return spec_refuse_settings (error,
        "average-time=%" G_GUINT64_FORMAT
        " is shorter than one window, so no frame would count. It "
        "is in nanoseconds: set it to at least %" G_GUINT64_FORMAT
        ", or to 60000000000 for minutes.",
        s->average_time, window_time);

  SpecStage *stage = spec_plan_append (plan, SPEC_STAGE_AVERAGE, plan->output);
  stage->average = (SpecAverageStage){0, s->average_mode == SPEC_AVERAGE_MAX};
  plan->average = stage;
  return TRUE;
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
  while ((end = scale (start + length - origin, plan->settings.rate, SECOND)) <= position)
    start += length;
  return (SpecInterval){start, first_frame_from (plan, end - plan->settings.window_size + 1),
      first_frame_from (plan, end)};
}

gint64
spec_intervals_count_rows (const SpecPlan *plan, gint64 frames)
{
  gint64 rows = 0;
  for (gint64 frame = 0; frame < frames;) {
    const SpecInterval interval = spec_interval_find (plan, 0, frame);
    rows += frame < interval.end_frame;
    frame = interval.next_frame;
  }
  return rows;
}

gint64
spec_intervals_cover (
    const SpecPlan *plan, gint64 first, gint64 end, gint64 run_samples, gint64 *covered)
{
  gint64 samples = 0;
  for (gint64 frame = first; frame < end; frame++) {
    const gint64 start = window_start (plan, frame);
    const gint64 stop = MIN (start + plan->settings.window_size, run_samples);
    samples += MAX (stop - MAX (start, *covered), 0);
    *covered = MAX (*covered, stop);
  }
  return samples;
}
