/* A stream's fields. Private to this folder. */
#pragma once

#include "engine/run/averager.h"
#include "engine/run/executor-state.h"
#include "engine/run/stream.h"

/* Only the producer touches these. */
typedef struct {
  SpecFramer *framer; /* NULL while the stream is closed */
  guint slot;         /* the newest; they are used in turn */
  guint64 slot_tickets[SPEC_MAX_SLOTS];
  GBytes *owner; /* during spec_stream_push () */
  gboolean quiet;
  gboolean deadline_set; /* for the frames that are ready now */
  gint64 frames_queued;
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
  gboolean on_gpu;     /* as far as the callbacks have been told */
  SpecAverager averager;
  guint64 group_start;
  guint64 group_end;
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

void spec_consumer_open (SpecStream *self);
void spec_consumer_close (SpecStream *self);
void spec_consumer_flush (SpecStream *self);

/* Starts as many of the queued jobs as there is room for. */
void spec_consumer_start_jobs (SpecStream *self);

/* Works off the oldest item of a claimed queue, and gives up the claim. */
void spec_consumer_work (SpecStream *self);
