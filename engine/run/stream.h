/* Gives an executor samples piece by piece. It must be opened with SPEC_USE_STREAM.
 *
 *   producer: push -> framer -> | queue | -> jobs -> averager -> callbacks :consumer
 *
 * One thread at a time is the producer. It may also open and close the executor, while the stream
 * is drained. The consumer is either a thread that calls spec_stream_pull (), or the producer
 * itself. Functions that return FALSE have met a flush, and have forgotten the run. */
#pragma once

#include "engine/plan/rows.h"
#include "engine/run/clock.h"
#include "engine/run/executor.h"
#include "engine/run/framer.h"
#include "engine/run/pool.h"
#include "engine/run/queue.h"
#include "engine/run/watch.h"

typedef struct SpecStream SpecStream;

/* Finished frames of one run, in order. */
typedef struct {
  SpecBlock *block; /* starts with the frames; the receiver releases it */
  gsize size;
  guint count;
  guint padded_count;   /* the last so many lie in the zeros of pad-to-multiple */
  SpecFrameTimes times; /* without average-time, the timestamps are what get_time () gave */
  gboolean starts_run;  /* with average-time: no row came for the interval before */
  gint64 run_samples;   /* if the run had ended when their job was made, and otherwise 0 */
  SpecClipped clipped;  /* lent for the call */
} SpecFrames;

/* The consumer calls these, except for get_time (). Only the first two are required. */
typedef struct {
  void (*take_frames) (gpointer data, const SpecFrames *frames);

  /* A job could not be done. Until the executor is opened again, later ones may fail too. */
  void (*take_error) (gpointer data, const GError *error);

  /* Borrows the marker. Returning FALSE during a flush leaves it in the queue. */
  gboolean (*take_marker) (gpointer data, gpointer marker);

  void (*note_job) (gpointer data, gboolean read_in_place);

  /* The executor's status has changed, because the GPU has failed. */
  void (*note_gpu_failure) (gpointer data);

  /* Gets the clipped samples that follow a run's last frame, as one row. It is required if they
   * are counted. With average-time, samples outside the rows do not count. */
  void (*take_clipped) (gpointer data, const SpecClipped *clipped);

  /* The producer calls this for the time of a run position, which counts at the analysis rate.
   * Without it, times are positions. */
  guint64 (*get_time) (gpointer data, gint64 position);
} SpecStreamFuncs;

typedef enum {
  /* The callbacks run inside the producer's calls. On the CPU, each call finishes its jobs. On a
   * GPU, some stay in flight until a later call, or until spec_stream_drain (). */
  SPEC_PRODUCER_CONSUMES,
  SPEC_THREAD_CONSUMES,
} SpecConsumer;

/* The stream starts closed. Markers can pass through it even then. */
SpecStream *spec_stream_new (SpecConsumer consumer, const SpecStreamFuncs *funcs, gpointer data);
void spec_stream_free (SpecStream *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SpecStream, spec_stream_free)

/* These open and close the stream's executor, between runs and while no job is queued. */
gboolean spec_stream_open (SpecStream *self, SpecPlan *plan, const SpecOptions *options,
    const SpecWorkload *workload, GError **error);
void spec_stream_close (SpecStream *self);

/* For its plan and its status. The consumer may change the status, so the producer reads that only
 * while the stream is drained. */
const SpecExecutor *spec_stream_get_executor (const SpecStream *self);

/* Pushed samples in host memory are read where they lie from this size on, if the back end can.
 * Below it, the extra job for the frames that span two pushes costs more than the copy. */
#define SPEC_IN_PLACE_BYTES (1 << 20)

/* Adds samples to the run, and queues each batch that is full. If `owner` holds the samples and
 * they are many, jobs may keep a reference to it and read them in place. It may be NULL. */
gboolean spec_stream_push (SpecStream *self, const SpecChunk *chunk, GBytes *owner);

/* Says whether later pushes count the clipped samples, which at first they do not. A frame stands
 * for the samples of its hop. After samples on a GPU, no frame has a count until the next flush. */
void spec_stream_count_clipped (SpecStream *self, gboolean counts);

/* A push also fails if its chunk is on a GPU and cannot be read. This then tells why, and is NULL
 * otherwise. Call it after each failed push of such a chunk. */
GError *spec_stream_take_push_error (SpecStream *self);

/* Queues the frames that are ready, without waiting for their batch to fill. */
gboolean spec_stream_send_ready (SpecStream *self);

/* Does that at once for a run's first frames, or for a latency of 0. Otherwise sets a deadline. */
gboolean spec_stream_send_ready_within (SpecStream *self, guint64 max_latency);

/* Pads the run's end and queues the rest of it. The next sample starts a new run. */
gboolean spec_stream_end_run (SpecStream *self);

/* Adds the runs that have ended since the last call. */
void spec_stream_count_runs (SpecStream *self, SpecRunCount *count);

/* Places the run on the clock, from its next sample on. Call this before each
 * run's first samples, and again if the clock steps. Without it, every run starts at time 0. */
gboolean spec_stream_set_clock (SpecStream *self, const SpecClock *clock);

/* With average-time, a row outlasts its run, since the next run may add to it. These end it:
 * between runs whatever may come, or at any time if `timestamp` is past it. */
gboolean spec_stream_end_intervals (SpecStream *self);
gboolean spec_stream_pass_time (SpecStream *self, guint64 timestamp);

/* The timestamp of such a row that has frames and has not ended, or SPEC_NO_TIME. */
guint64 spec_stream_get_open_row_time (const SpecStream *self);

/* The frames of the open run that are in jobs already, counted before averaging. */
gint64 spec_stream_count_queued_frames (const SpecStream *self);

/* Takes the marker, and hands it to the consumer after the frames that are queued. */
gboolean spec_stream_add_marker (
    SpecStream *self, gpointer marker, GDestroyNotify free_marker, gboolean survives_flush);

/* Waits until the consumer has had all that is queued. */
gboolean spec_stream_drain (SpecStream *self);

/* While it is quiet, the producer does not wake the consumer's thread for a lone job. Afterwards it
 * must call spec_stream_pull_lone_job (), which does the consumer's work for such a job. */
void spec_stream_set_quiet (SpecStream *self, gboolean quiet);
void spec_stream_pull_lone_job (SpecStream *self);

/* For the consumer's thread: waits for the next item, and gives it to the callbacks. After a
 * deadline, the thread should act as the producer and send the frames that are ready. */
SpecWakeCause spec_stream_pull (SpecStream *self);

/* Any thread may call these five. A deadline is in monotonic time, and 0 is none. So is an alarm,
 * which the stream itself never sets. */
void spec_stream_set_alarm (SpecStream *self, gint64 alarm);
void spec_stream_set_deadline (SpecStream *self, gint64 deadline);
gboolean spec_stream_is_empty (SpecStream *self);
void spec_stream_set_flushing (SpecStream *self, gboolean flushing);
gboolean spec_stream_is_flushing (SpecStream *self);

/* Forgets the run and all that is queued, while no other thread uses the stream. With
 * `keeps_survivors`, markers that survive a flush stay. A failed executor is closed. */
void spec_stream_flush (SpecStream *self, gboolean keeps_survivors);
