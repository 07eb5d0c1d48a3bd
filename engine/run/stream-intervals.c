/* The producer's part in average-time. It cuts the framer's batches where the clock's intervals
 * end, leaves out the frames that straddle an end, and tells the consumer when a row is whole. */
#include "engine/plan/intervals.h"
#include "engine/run/stream-state.h"

static const SpecPlan *
get_plan (const SpecStream *self)
{
  return self->executor->reservation.plan;
}

static guint64
to_timestamp (const SpecClock *clock, gint64 time)
{
  return MAX (time + clock->timestamp_offset, clock->least_timestamp);
}

static gint64
get_row_end (const SpecStream *self)
{
  return self->producer.row.start + (gint64) get_plan (self)->settings.average_time;
}

static gboolean
close_row (SpecStream *self)
{
  SpecTimedRow *row = &self->producer.row;
  const SpecClock *clock = &self->producer.clock;
  if (row->state != SPEC_ROW_OPEN)
    return TRUE;
  row->state = SPEC_ROW_CLOSED;
  SpecItem item = {.kind = SPEC_ITEM_INTERVAL_END,
      .follows_gap = row->follows_gap,
      .times = {.start = to_timestamp (clock, row->start),
          .end = to_timestamp (clock, get_row_end (self)),
          .utc = spec_clock_to_utc (clock, row->start),
          .audio_time = spec_plan_samples_to_time (get_plan (self), row->samples)}};
  return spec_producer_add_item (self, &item, FALSE) != 0;
}

static void
open_row (SpecStream *self, gint64 start)
{
  SpecTimedRow *row = &self->producer.row;
  const gboolean follows_gap = row->state == SPEC_ROW_NONE || start != get_row_end (self);
  *row = (SpecTimedRow){SPEC_ROW_OPEN, start, .follows_gap = follows_gap};
}

/* The row's interval is complete once this many of the run's frames are in. Usually its own last
 * frame tells that. With padding or a long hop, another run could still add a frame. */
static gint64
count_frames_to_close (const SpecSettings *s, const SpecInterval *interval)
{
  return interval->end_frame + (s->padding != SPEC_PADDING_NONE || s->hop_size > s->window_size);
}

/* Whether the newest row can get no more, now that the run has come to `frames` frames. */
static gboolean
ends_row (const SpecStream *self, const SpecInterval *interval, gint64 frames)
{
  const gint64 start = self->producer.row.start;
  return interval->start > start ||
      (interval->start == start &&
          frames >= count_frames_to_close (&get_plan (self)->settings, interval));
}

/* A small step back of the clock must not give an interval a second row. */
static gboolean
has_just_ended (const SpecStream *self, gint64 start)
{
  const SpecTimedRow *row = &self->producer.row;
  if (start == row->start)
    return row->state == SPEC_ROW_CLOSED;
  return row->state != SPEC_ROW_NONE &&
      start + (gint64) get_plan (self)->settings.average_time == row->start;
}

/* Queues frames [first, end) of a batch, which lie in the interval that begins at `start`. */
static gboolean
add_to_row (SpecStream *self, const SpecSegment *batch, gboolean in_place, gint64 start,
    gint64 first, gint64 end)
{
  const SpecPlan *plan = get_plan (self);
  SpecTimedRow *row = &self->producer.row;
  if (first >= end || has_just_ended (self, start))
    return TRUE;
  if (row->start != start && !close_row (self))
    return FALSE;
  if (row->state != SPEC_ROW_OPEN)
    open_row (self, start);

  row->samples += spec_intervals_cover (plan, first, end, batch->run_samples, &row->covered);
  row->last_window = self->producer.clock.origin +
      spec_plan_samples_to_time (plan, row->covered - plan->settings.window_size);
  const SpecSegment piece = spec_segment_cut (plan, batch, first, end - first);
  return spec_producer_queue_segment (self, &piece, TRUE, in_place);
}

gboolean
spec_producer_queue_intervals (SpecStream *self, const SpecSegment *batch, gboolean in_place)
{
  const SpecPlan *plan = get_plan (self);
  const gint64 end = batch->first_frame + batch->frames;
  for (gint64 frame = batch->first_frame; frame < end;) {
    const SpecInterval interval = spec_interval_find (plan, self->producer.clock.origin, frame);
    if (!add_to_row (self, batch, in_place, interval.start, frame, MIN (interval.end_frame, end)) ||
        (ends_row (self, &interval, end) && !close_row (self)))
      return FALSE;
    frame = interval.next_frame;
  }
  return TRUE;
}

gboolean
spec_producer_completes_row (const SpecStream *self, gint64 frames)
{
  const SpecProducerState *producer = &self->producer;
  const SpecPlan *plan = get_plan (self);
  const SpecInterval interval =
      spec_interval_find (plan, producer->clock.origin, producer->frames_queued);
  return frames >= count_frames_to_close (&plan->settings, &interval) ||
      (producer->row.state == SPEC_ROW_OPEN && ends_row (self, &interval, frames));
}

gboolean
spec_producer_prepare_for_clock (SpecStream *self, const SpecClock *clock, gboolean starts_run)
{
  SpecTimedRow *row = &self->producer.row;
  const gboolean starts_over = clock->is_utc != self->producer.clock.is_utc ||
      (starts_run && clock->origin < row->last_window);
  if (starts_run)
    row->covered = 0;
  if (starts_over)
    return spec_stream_end_intervals (self);
  if (row->state != SPEC_ROW_OPEN)
    return TRUE;

  /* A row that the new clock has left behind is stamped by the old one. */
  const gint64 next =
      spec_interval_find (get_plan (self), clock->origin, self->producer.frames_queued).start;
  return next == row->start || has_just_ended (self, next) || close_row (self);
}

gboolean
spec_stream_end_intervals (SpecStream *self)
{
  const gboolean closed = close_row (self);
  self->producer.row = (SpecTimedRow){0};
  return closed;
}

gboolean
spec_stream_pass_time (SpecStream *self, guint64 timestamp)
{
  return self->producer.row.state != SPEC_ROW_OPEN ||
      timestamp < to_timestamp (&self->producer.clock, get_row_end (self)) || close_row (self);
}

guint64
spec_stream_get_open_row_time (const SpecStream *self)
{
  const SpecProducerState *producer = &self->producer;
  return producer->row.state == SPEC_ROW_OPEN ? to_timestamp (&producer->clock, producer->row.start)
                                              : SPEC_NO_TIME;
}
