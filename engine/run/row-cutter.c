#include "engine/run/row-cutter.h"

/* A larger step of the clock is no drift. */
#define MOST_DRIFT (5 * (gint64) SPEC_SECOND)

/* The audio from the cutter's position to the end of its interval, of its clock or of its run,
 * whichever comes first. */
typedef struct {
  SpecInterval interval;
  gint64 end;
  gint64 end_tick;
  gint64 end_time;
  SpecBoundary boundary; /* at its end */
} Stretch;

static Stretch
find_stretch (const SpecRowCutter *self, gint64 run_length)
{
  const SpecInterval interval = spec_interval_find (self->plan, self->clock.origin, self->position);
  const gint64 end = MIN (interval.end_position, self->has_step ? self->step_position : G_MAXINT64);
  const SpecFraming *framing = &self->plan->framing;
  /* With padding, a frame's centre may lie just past the run. */
  if (end >= run_length)
    return (Stretch){interval, run_length, run_length * framing->ticks,
        spec_framing_time_at (framing, run_length), {G_MAXINT64, 0}};
  const gint64 time = end == interval.end_position
      ? interval.start + framing->average_time - self->clock.origin
      : spec_framing_time_at (framing, end);
  const gint64 tick = MAX (spec_framing_tick_at (framing, time, end), self->tick + 1);
  return (Stretch){interval, end, tick, time, spec_framing_find_boundary (framing, tick)};
}

/* Whether an open run with so many frames is sure to fill the stretch, and to give it no more. */
static gboolean
is_filled (const SpecPlan *plan, const Stretch *stretch, gint64 frames)
{
  const gint64 samples = spec_plan_window_start (plan, frames - 1) + plan->settings.window_size;
  return frames >= stretch->boundary.frames &&
      samples >= stretch->end + spec_padding_extends_end (plan->settings.padding);
}

static guint64
to_timestamp (const SpecClock *clock, gint64 time)
{
  return MAX (time + clock->timestamp_offset, clock->least_timestamp);
}

static gint64
get_row_end (const SpecRowCutter *self)
{
  return self->row.start + (gint64) self->plan->settings.average_time;
}

/* The start of the row that takes an interval's audio. Where the clock has gone back a little,
 * that is the next interval's, so that no frame is dropped and no interval gets a second row. */
static gint64
choose_row (const SpecRowCutter *self, const SpecInterval *interval)
{
  const gint64 first_free =
      self->row.state == SPEC_ROW_CLOSED ? get_row_end (self) : self->row.start;
  const gint64 next = interval->start + (gint64) self->plan->settings.average_time;
  return self->row.state != SPEC_ROW_NONE && next == first_free ? next : interval->start;
}

static gboolean
close_row (SpecRowCutter *self)
{
  const SpecClock *clock = &self->row.clock;
  if (self->row.state != SPEC_ROW_OPEN)
    return TRUE;
  self->row.state = SPEC_ROW_CLOSED;
  const SpecFrameTimes times = {.start = to_timestamp (clock, self->row.start),
      .end = to_timestamp (clock, get_row_end (self)),
      .utc = spec_clock_to_utc (clock, self->row.start),
      .audio_time = spec_framing_shares (&self->plan->framing)
          ? self->row.time
          : spec_plan_samples_to_time (self->plan, self->row.samples)};
  return !self->row.has_frames || self->funcs->end_row (self->data, &times, self->row.follows_gap);
}

static void
open_row (SpecRowCutter *self, gint64 start)
{
  self->row.follows_gap =
      self->row.state == SPEC_ROW_NONE || !self->row.has_frames || start != get_row_end (self);
  self->row.state = SPEC_ROW_OPEN;
  self->row.start = start;
  self->row.position = self->position;
  self->row.samples = self->row.time = 0;
  self->row.has_frames = self->row.has_met_run = self->row.ended_early = FALSE;
}

static gboolean
offer_frames (SpecRowCutter *self, const SpecSegment *batch, const SpecInterval *interval,
    SpecFrameRange frames, SpecTrim trim)
{
  const SpecPlan *plan = self->plan;
  self->row.has_met_run = TRUE;
  frames =
      spec_framing_keep (&plan->framing, interval->first_position, interval->end_position, frames);
  if (frames.first == frames.end)
    return TRUE;
  self->row.has_frames = TRUE;
  self->row.last_window = self->clock.origin +
      spec_plan_samples_to_time (plan, spec_plan_window_start (plan, frames.end - 1));
  SpecSegment piece = spec_segment_cut (plan, batch, frames.first, frames.end - frames.first);
  piece.trim = trim;
  return self->funcs->add_frames (self->data, &piece);
}

/* On UTC, timestamps stay with the audio. Any other clock is the timestamps' own. */
static void
shift_clock (SpecClock *clock, gint64 time)
{
  clock->origin += time;
  clock->timestamp_offset -= clock->is_utc ? time : 0;
}

static gint64
find_drift_unit (const SpecPlan *plan)
{
  const gint64 hop = spec_plan_samples_to_time (plan, plan->framing.hop);
  return hop > 0 && hop <= (gint64) plan->settings.average_time / 4 ? hop : 1;
}

gint64
spec_row_cutter_round_drift (const SpecPlan *plan, gint64 drift)
{
  const gint64 unit = find_drift_unit (plan);
  return spec_divide_down (drift + unit / 2, unit) * unit;
}

/* Makes the next row up to a quarter shorter or longer. If it can, it does so by whole hops, so
 * that each frame still stands for one hop of the row's audio. Up to half a hop of lag then
 * remains. */
static void
catch_up (SpecRowCutter *self)
{
  const gint64 unit = find_drift_unit (self->plan);
  const gint64 most = (gint64) self->plan->settings.average_time / 4 / unit * unit;
  const gint64 rounded = spec_row_cutter_round_drift (self->plan, self->lag);
  const gint64 time = CLAMP (rounded, -most, most);
  shift_clock (&self->clock, time);
  self->lag -= time;
}

/* A row cannot hold audio of UTC and of another clock. */
static gboolean
take_step (SpecRowCutter *self)
{
  const gboolean starts_over = self->next_clock.is_utc != self->clock.is_utc;
  self->clock = self->next_clock;
  self->has_step = FALSE;
  return !starts_over || spec_row_cutter_finish (self);
}

static gboolean
step_leaves_row (const SpecRowCutter *self)
{
  const SpecInterval next =
      spec_interval_find (self->plan, self->next_clock.origin, self->step_position);
  return self->next_clock.is_utc != self->clock.is_utc ||
      choose_row (self, &next) != self->row.start;
}

/* Moves to the stretch's end, and adds to the row what the run's `samples` have of it. */
static void
take_audio (SpecRowCutter *self, const Stretch *stretch, gint64 samples)
{
  if (self->position < samples) {
    const gint64 end_time = stretch->end < samples
        ? stretch->end_time
        : spec_framing_time_at (&self->plan->framing, samples);
    self->row.samples += MIN (stretch->end, samples) - self->position;
    self->row.time += end_time - self->time;
  }
  self->position = stretch->end;
  self->tick = stretch->end_tick;
  self->time = stretch->end_time;
}

/* Moves past a stretch whose frames have all been offered. `frame` is the next one. */
static gboolean
end_stretch (SpecRowCutter *self, const SpecSegment *batch, const Stretch *stretch, gint64 frame)
{
  take_audio (self, stretch, batch->run_samples);
  const gboolean steps = self->has_step && self->position == self->step_position;
  const gboolean is_whole = (steps && step_leaves_row (self)) ||
      (self->row.start == stretch->interval.start &&
          stretch->end == stretch->interval.end_position);
  if ((is_whole || stretch->end == batch->run_length) && !self->row.has_met_run &&
      !offer_frames (self, batch, &stretch->interval,
          spec_nearest_frame (frame, batch->first_frame + batch->frames), (SpecTrim){0}))
    return FALSE;
  if (is_whole)
    catch_up (self);
  return (!is_whole || close_row (self)) && (!steps || take_step (self));
}

/* Goes through the batch from `frame` on, and with `to_run_end` through the rest of the run. */
static gboolean
cut (SpecRowCutter *self, const SpecSegment *batch, gint64 frame, gboolean to_run_end)
{
  const gint64 end = batch->first_frame + batch->frames;
  /* If no audio has come since the row ended, the padding must not make a row of its own. */
  if (self->row.ended_early && batch->run_length != SPEC_RUN_OPEN &&
      self->position >= batch->run_samples)
    return TRUE;
  /* A shared frame's window reaches past the boundary, so both rows get it from the same batch. */
  float head = 0;
  while (to_run_end ? self->position < batch->run_length : frame < end) {
    const Stretch stretch = find_stretch (self, batch->run_length);
    const gint64 start = choose_row (self, &stretch.interval);
    if (self->row.start != start && !close_row (self))
      return FALSE;
    if (self->row.state != SPEC_ROW_OPEN)
      open_row (self, start);
    self->row.clock = self->clock;

    const SpecFrameRange frames = {frame, CLAMP (stretch.boundary.frames, frame, end)};
    const gboolean has_frames = frames.first < frames.end;
    const float tail =
        has_frames && frames.end == stretch.boundary.frames ? stretch.boundary.beyond : 0;
    if (has_frames &&
        !offer_frames (self, batch, &stretch.interval, frames, (SpecTrim){head, tail}))
      return FALSE;
    frame = frames.end - (tail > 0);
    head = tail > 0 ? 1 - tail : 0;
    const gboolean is_passed = to_run_end || frame < end ||
        (batch->run_length == SPEC_RUN_OPEN && is_filled (self->plan, &stretch, end));
    if (is_passed && !end_stretch (self, batch, &stretch, frame))
      return FALSE;
  }
  return TRUE;
}

gboolean
spec_row_cutter_start_run (SpecRowCutter *self, const SpecClock *clock)
{
  self->clock = *clock;
  self->row.position = 0;
  self->position = self->tick = self->time = self->lag = 0;
  self->has_step = self->row.has_met_run = self->row.ended_early = FALSE;
  const gint64 overlap = MAX (self->row.last_window, self->row.start) - clock->origin;
  if (clock->is_live && clock->is_utc && self->row.state != SPEC_ROW_NONE && overlap > 0 &&
      overlap <= MOST_DRIFT) {
    shift_clock (&self->clock, overlap);
    self->lag = -overlap;
  }
  if (clock->is_utc != self->row.clock.is_utc || self->clock.origin < self->row.last_window)
    return spec_row_cutter_finish (self);
  const SpecInterval first = spec_interval_find (self->plan, self->clock.origin, 0);
  return choose_row (self, &first) == self->row.start || close_row (self);
}

gboolean
spec_row_cutter_step_clock (SpecRowCutter *self, const SpecClock *clock, gint64 position)
{
  const gint64 step = clock->origin - self->clock.origin;
  if (!self->has_step && clock->is_utc == self->clock.is_utc && ABS (step) <= MOST_DRIFT) {
    self->clock = *clock;
    self->lag = step;
    shift_clock (&self->clock, -step);
    return TRUE;
  }

  self->lag = 0;
  /* Of two steps within half a window, the second acts where the first would have. */
  if (!self->has_step)
    self->step_position = position;
  self->next_clock = *clock;
  self->has_step = TRUE;
  return self->step_position > self->position || take_step (self);
}

gboolean
spec_row_cutter_add (SpecRowCutter *self, const SpecSegment *batch)
{
  return cut (self, batch, batch->first_frame, FALSE);
}

gboolean
spec_row_cutter_end_run (SpecRowCutter *self, const SpecSegment *last_frame)
{
  return cut (self, last_frame, last_frame->first_frame + 1, TRUE);
}

gboolean
spec_row_cutter_is_due (const SpecRowCutter *self, gint64 frames)
{
  const Stretch stretch = find_stretch (self, SPEC_RUN_OPEN);
  return frames > stretch.boundary.frames || is_filled (self->plan, &stretch, frames);
}

gboolean
spec_row_cutter_finish (SpecRowCutter *self)
{
  const gboolean closed = close_row (self);
  self->row.state = SPEC_ROW_NONE;
  return closed;
}

gboolean
spec_row_cutter_pass_time (SpecRowCutter *self, guint64 timestamp, gint64 samples)
{
  if (self->row.state != SPEC_ROW_OPEN ||
      timestamp < to_timestamp (&self->row.clock, get_row_end (self)))
    return TRUE;
  if (samples > self->position) {
    const Stretch stretch = find_stretch (self, samples);
    take_audio (self, &stretch, samples);
    self->row.ended_early = TRUE;
  }
  const gboolean steps = self->has_step && self->position == self->step_position;
  const gboolean sent = close_row (self);
  self->row.state = SPEC_ROW_TIMED_OUT;
  return sent && (!steps || take_step (self));
}

guint64
spec_row_cutter_get_open_time (const SpecRowCutter *self)
{
  return self->row.state == SPEC_ROW_OPEN ? to_timestamp (&self->row.clock, self->row.start)
                                          : SPEC_NO_TIME;
}
