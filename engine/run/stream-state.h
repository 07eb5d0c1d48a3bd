/* A stream's fields. Private to this folder. */
#pragma once

#include "engine/run/averager.h"
#include "engine/run/executor-state.h"
#include "engine/run/stream.h"

/* The newest row of average-time. Its times are the clock's. */
typedef struct {
  enum {
    SPEC_ROW_NONE,
    SPEC_ROW_OPEN,
    SPEC_ROW_CLOSED
  } state;
  gint64 start;
  gint64 last_window; /* where the newest of its frames' windows starts */
  gint64 samples;     /* that the windows cover */
  gint64 covered;     /* the position in the open run up to which `samples` has counted */
  gboolean follows_gap;
} SpecTimedRow;

/* Only the producer touches these. */
typedef struct {
  SpecFramer *framer; /* NULL while the stream is closed */
  guint slot;         /* the newest; they are used in turn */
  guint64 slot_tickets[SPEC_MAX_SLOTS];
  GBytes *owner; /* these two describe the chunk during spec_stream_push () */
  gboolean is_on_device;
  GError *download_error; /* no job is queued while there is one */
  gboolean quiet;
  gboolean deadline_set; /* for the frames that are ready now */
  gint64 frames_queued;
  gboolean in_run;
  SpecClock clock;
  SpecTimedRow row;
} SpecProducerState;

/* Where a job in flight writes. */
typedef struct {
  SpecBlock *host; /* always there, so that a job never waits for memory */
  SpecBlock *device;
} SpecJobOutput;

/* Whoever has claimed the queue touches these, and the executor's jobs and back end. So may the
 * producer, while the stream is drained. */
typedef struct {
  SpecJobOutput outputs[SPEC_MAX_JOBS_IN_FLIGHT];
  guint items_started; /* from the oldest on; the jobs among them are in flight */
  gboolean on_gpu; /* as far as the callbacks have been told; the producer reads it atomically */
  SpecAverager averager;
  SpecFrameTimes group_times;
  gboolean group_is_padding;
  gboolean run_has_output;
} SpecConsumerState;

/* The executor's plan, sizes and slots never change while it is open, so both sides read them. */
struct SpecStream {
  SpecStreamFuncs funcs;
  gpointer data;
  SpecExecutor *executor;
  SpecQueue queue;
  SpecProducerState producer;
  SpecConsumerState consumer;
};

void spec_producer_open (SpecStream *self);
void spec_producer_close (SpecStream *self);
void spec_producer_forget_run (SpecStream *self);

/* Returns the item's ticket, or 0 when flushing. */
guint64 spec_producer_add_item (SpecStream *self, SpecItem *item, gboolean quietly);

/* Queues a job. Its segment lies in the newest slot, or with `in_place` in the pushed chunk. */
gboolean spec_producer_queue_segment (
    SpecStream *self, const SpecSegment *segment, gboolean partial, gboolean in_place);

/* For average-time: queues a job for each interval that has frames in the batch. */
gboolean spec_producer_queue_intervals (
    SpecStream *self, const SpecSegment *batch, gboolean in_place);

/* Whether queueing the run's frames up to `frames` would complete a row. */
gboolean spec_producer_completes_row (const SpecStream *self, gint64 frames);

/* Ends the row if it cannot go on under that clock. */
gboolean spec_producer_prepare_for_clock (
    SpecStream *self, const SpecClock *clock, gboolean starts_run);

void spec_consumer_open (SpecStream *self);
void spec_consumer_close (SpecStream *self);
void spec_consumer_flush (SpecStream *self);

/* Starts as many of the queued jobs as there is room for. */
void spec_consumer_start_jobs (SpecStream *self);

/* Works off the oldest item of a claimed queue, and gives up the claim. */
void spec_consumer_work (SpecStream *self);
