/* Which frames of a run count towards which interval of the clock, for average-time.
 *
 * Times are nanoseconds on that clock, and `origin` is the time of the run's first sample. An
 * interval starts at the sample nearest to its time. */
#pragma once

#include "engine/plan/plan.h"

typedef struct {
  gint64 start;      /* a multiple of average-time */
  gint64 end_frame;  /* the first frame whose window reaches past the interval's end */
  gint64 next_frame; /* the first frame whose window starts in a later interval */
} SpecInterval;

/* The interval in which a frame's window starts. The frame counts if it is before `end_frame`. */
SpecInterval spec_interval_find (const SpecPlan *plan, gint64 origin, gint64 frame);

/* The rows of a run of this many frames that starts at time 0. */
gint64 spec_intervals_count_rows (const SpecPlan *plan, gint64 frames);

/* The samples of a run that the windows of frames [first, end) cover, not counting those before
 * position `*covered`, which then moves to their end. Padding does not count. */
gint64 spec_intervals_cover (
    const SpecPlan *plan, gint64 first, gint64 end, gint64 run_samples, gint64 *covered);

/* The duration of so many samples at the analysis rate, to the nearest nanosecond. */
gint64 spec_plan_samples_to_time (const SpecPlan *plan, gint64 samples);
