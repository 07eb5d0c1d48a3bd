/* The producer's part in average-time. It follows a stream's audio along the clock, and says which
 * frames make each row and when a row is whole. For one run from time 0, its rows are those of
 * spec_framing_row_frames (). Functions that return FALSE have had that from a callback. */
#pragma once

#include "engine/backend/job.h"
#include "engine/run/clock.h"

typedef struct {
  /* The frames add to the open row. They are a part of the batch that the cutter was given. */
  gboolean (*add_frames) (gpointer data, const SpecSegment *frames);

  /* `follows_gap` says that the interval before has no row. */
  gboolean (*end_row) (gpointer data, const SpecFrameTimes *times, gboolean follows_gap);
} SpecRowCutterFuncs;

/* Set the first three fields, and leave the others zero. Times are the clock's. */
typedef struct {
  const SpecPlan *plan;
  const SpecRowCutterFuncs *funcs;
  gpointer data;

  SpecClock clock;
  gint64 position;      /* the open run's audio before this has gone into rows */
  gint64 tick;          /* the same place, in the framing's ticks */
  gint64 time;          /* and from the run's start, where a boundary may lie between samples */
  gint64 lag;           /* the drift that `clock` has yet to make up for */
  SpecClock next_clock; /* takes over at `step_position`, if `has_step` */
  gint64 step_position;
  gboolean has_step;

  struct {
    enum {
      SPEC_ROW_NONE,
      SPEC_ROW_OPEN,
      SPEC_ROW_CLOSED,
      SPEC_ROW_TIMED_OUT, /* sent while the input had stopped, so its interval may get another */
    } state;
    gint64 start;
    SpecClock clock;    /* of its latest audio, which gives it its timestamps */
    gint64 last_window; /* where the newest of its frames' windows starts */
    gint64 samples;
    gint64 time;     /* of that audio, up to the very boundaries */
    gint64 position; /* where its audio starts in the open run */
    gboolean has_frames;
    gboolean has_met_run; /* a frame of the open run has been offered to it */
    gboolean follows_gap;
    gboolean ended_early; /* within the open run */
  } row;                  /* the newest */
} SpecRowCutter;

/* The part of a drift that rows make up for in the end. The rest stays as a lag. */
gint64 spec_row_cutter_round_drift (const SpecPlan *plan, gint64 drift);

gboolean spec_row_cutter_start_run (SpecRowCutter *self, const SpecClock *clock);

/* From that run position on, the audio follows another clock. A step of a few seconds is taken for
 * drift, and is spread over the next rows, so that none is left out or comes twice. */
gboolean spec_row_cutter_step_clock (SpecRowCutter *self, const SpecClock *clock, gint64 position);

/* Takes the run's next frames. */
gboolean spec_row_cutter_add (SpecRowCutter *self, const SpecSegment *batch);

/* Takes the last frame of a run again, once the run has ended. The open row may go on in the next
 * run. */
gboolean spec_row_cutter_end_run (SpecRowCutter *self, const SpecSegment *last_frame);

/* Whether adding the run's frames up to `frames` may complete a row. */
gboolean spec_row_cutter_is_due (const SpecRowCutter *self, gint64 frames);

/* Ends the open row, whatever may come. */
gboolean spec_row_cutter_finish (SpecRowCutter *self);

/* Ends the open row if `timestamp` is past it. The open run has `samples` so far, which are 0
 * between runs. What comes later for the row's interval makes a second row for it. */
gboolean spec_row_cutter_pass_time (SpecRowCutter *self, guint64 timestamp, gint64 samples);

/* The open row's timestamp, or SPEC_NO_TIME. */
guint64 spec_row_cutter_get_open_time (const SpecRowCutter *self);
