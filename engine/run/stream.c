#include "engine/run/stream.h"

#include "engine/backend/gpu.h"
#include "engine/base/workers.h"
#include "engine/cpu/cpu.h"
#include "engine/run/clipping.h"
#include "engine/run/executor-state.h"
#include "engine/run/row-cutter.h"

/* Only the producer touches these. */
typedef struct {
  SpecFramer *framer; /* NULL while the stream is closed */
  guint slot;         /* the newest; they are used in turn */
  guint64 slot_tickets[SPEC_MAX_SLOTS];
  guint64 in_place_ticket; /* of the last job that reads the chunk of this push, or 0 */
  GBytes *owner;           /* these two describe the chunk during spec_stream_push () */
  gboolean is_on_device;
  GError *download_error; /* no job is queued while there is one */
  gboolean quiet;
  gboolean deadline_set; /* for the frames that are ready now */
  gint64 frames_queued;
  gboolean in_run;
  SpecClock clock;
  SpecRunCount runs;
  SpecRowCutter rows;
  gboolean batch_is_in_place; /* of the batch that the row cutter has */

  /* The positions count all the samples that were ever pushed. */
  gboolean counts_clipped;
  gboolean has_met_device;
  gint64 pushed;
  gint64 run_first;
  gint64 row_first; /* of the open row of average-time, if `row_has_jobs` */
  gboolean row_has_jobs;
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
  GArray *clipped; /* [rows][channels] for the next frames; empty while all are 0 */
  gboolean is_counted;
} SpecConsumerState;

/* The executor's plan, sizes and slots never change while it is open, so both sides read them. */
struct SpecStream {
  SpecStreamFuncs funcs;
  gpointer data;
  SpecExecutor *executor;
  SpecQueue queue;
  SpecClipping clipping;
  SpecProducerState producer;
  SpecConsumerState consumer;
};

static const SpecPlan *
get_plan (const SpecStream *self)
{
  return self->executor->plan;
}

/* The sample at a position of the run that starts at `run.start`, or else the run's end. */
static gint64
find_sample (const SpecPlan *plan, SpecSampleRange run, gint64 position)
{
  const SpecFraming *framing = &plan->framing;
  const gint64 sample = spec_scale (MAX (position, 0), framing->down, framing->up - 1, framing->up);
  return MIN (run.start + sample, run.end);
}

/* The consumer's side of a stream: it runs the queued jobs, and hands out what they give. */

static void
release_device_outputs (SpecStream *self)
{
  for (guint i = 0; i < SPEC_MAX_JOBS_IN_FLIGHT; i++)
    g_clear_pointer (&self->consumer.outputs[i].device, spec_block_release);
}

static void
notice_gpu_failure (SpecStream *self)
{
  if (!self->consumer.on_gpu || spec_executor_get_gpu (self->executor))
    return;
  g_atomic_int_set (&self->consumer.on_gpu, FALSE);
  release_device_outputs (self);
  if (self->funcs.note_gpu_failure)
    self->funcs.note_gpu_failure (self->data);
}

static SpecBlock *
new_host_block (gsize size, GError **error)
{
  SpecBlock *block = spec_block_new (SPEC_MEMORY_PLAIN, 0, size);
  if (!block)
    spec_fail (error, SPEC_ERROR_NO_MEMORY,
        "The system has no %zu bytes of memory left for the next buffer. Let go of earlier ones.",
        size);
  return block;
}

/* A GPU that has hung may wake up and write a job's output. While the job lasts, those are the
 * values that the CPU writes too. After that, the block must serve nothing else. */
static gboolean
escape_hung_gpu (SpecJobOutput *output, GError **error)
{
  SpecBlock *exposed = output->host;
  if (!exposed || exposed->kind != SPEC_MEMORY_PINNED || !spec_gpu_has_hung (exposed->device))
    return TRUE;
  SpecBlock *safe = new_host_block (exposed->size, error);
  if (safe) {
    memcpy (safe->data, exposed->data, exposed->size);
    spec_block_discard (exposed);
    output->host = safe;
  }
  return safe != NULL;
}

static SpecJobOutput *
get_output (SpecStream *self, guint64 job_number)
{
  return &self->consumer.outputs[job_number % self->executor->sizes.jobs_in_flight];
}

static void
start_job (SpecStream *self, const SpecItem *item)
{
  const SpecExecutor *executor = self->executor;
  SpecJobOutput *output = get_output (self, self->executor->jobs_started);
  if (executor->device_outputs)
    output->device = spec_pool_take (executor->device_outputs);

  const SpecBlock *block = output->device ? output->device : output->host;
  SpecSegment segment = item->segment;
  segment.output = (float *) block->data;
  const SpecMemoryKind samples_memory =
      item->is_on_device ? SPEC_MEMORY_DEVICE : executor->slots[0]->kind;
  const SpecJob job = {&segment, 1, samples_memory, block->kind, item->partial};
  spec_executor_start_job (
      self->executor, &job, output->device ? (float *) output->host->data : NULL);
}

/* Starts as many of the queued jobs as there is room for. */
static void
consumer_start_jobs (SpecStream *self)
{
  const SpecItem *item;
  while (spec_executor_has_room (self->executor) &&
      (item = spec_queue_peek (&self->queue, self->consumer.items_started))) {
    if (item->kind == SPEC_ITEM_JOB)
      start_job (self, item);
    self->consumer.items_started++;
  }
}

static void
remove_oldest (SpecStream *self)
{
  spec_queue_remove_oldest (&self->queue);
  if (self->consumer.items_started > 0)
    self->consumer.items_started--;
}

/* Gives the job's own block away if the pool has another to replace it, and otherwise a copy. */
static SpecBlock *
take_output (SpecStream *self, SpecJobOutput *output, gsize size, GError **error)
{
  const SpecExecutor *executor = self->executor;
  if (output->device)
    return g_steal_pointer (&output->device);

  SpecBlock *block = spec_pool_take (executor->outputs);
  if (block) {
    SpecBlock *result = output->host;
    output->host = block;
    return result;
  }
  if ((block = new_host_block (size, error)))
    spec_workers_copy (block->data, output->host->data, size, executor->options.threads);
  return block;
}

static void
finish_average (SpecStream *self, SpecFrames *frames, GError **error)
{
  SpecConsumerState *consumer = &self->consumer;
  const gsize size = spec_shape_frame_bytes (&consumer->averager.plan->output);
  *frames = (SpecFrames){new_host_block (size, error), size, 1, consumer->group_is_padding,
      consumer->group_times, .starts_run = FALSE};
  if (frames->block)
    spec_averager_finish (&consumer->averager, (float *) frames->block->data);
  else
    spec_averager_drop_group (&consumer->averager);
}

/* `count` is the number of output frames that start with the segment. */
static guint
count_padded_frames (const SpecPlan *plan, const SpecSegment *segment, guint count)
{
  const gint64 first = plan->settings.average ? segment->first_frame / plan->settings.average : 0;
  const gint64 audio_end =
      spec_plan_find_audio_end (plan, segment->run_samples, segment->run_length);
  return count - CLAMP (audio_end - first, 0, count);
}

/* Where the samples end that the frames before `end_frame` stand for. Those after the last one's
 * window go to the next frame, since they may not have come yet. */
static gint64
find_hop_end (const SpecPlan *plan, SpecSampleRange run, gint64 end_frame)
{
  const gint64 window_end =
      spec_plan_window_start (plan, end_frame - 1) + plan->settings.window_size;
  return find_sample (plan, run, MIN (end_frame * plan->settings.hop_size, window_end));
}

/* Adds an item's clipped samples to the counts of the next `rows` output frames. */
static void
collect_clipped (SpecStream *self, const SpecItem *item, guint rows)
{
  const SpecPlan *plan = get_plan (self);
  const SpecSegment *job = &item->segment;
  GArray *counts = self->consumer.clipped;
  self->consumer.is_counted = item->is_counted;
  if (!spec_clipping_may_have (&self->clipping, MAX (item->audio.start, item->audio.end)))
    return;
  spec_clipping_take (&self->clipping, item->audio.start, NULL);
  g_array_set_size (counts, MAX (counts->len, rows * plan->input.channels));
  for (guint row = 0; row < rows; row++) {
    const gint64 frames =
        row + 1 < rows ? (gint64) (row + 1) * plan->settings.average : job->frames;
    const gint64 end = item->kind == SPEC_ITEM_JOB && !plan->settings.average_time
        ? find_hop_end (plan, item->audio, job->first_frame + frames)
        : item->audio.end;
    spec_clipping_take (
        &self->clipping, end, &g_array_index (counts, guint64, (gsize) row * plan->input.channels));
  }
}

static SpecClipped
get_clipped (const SpecStream *self)
{
  const SpecConsumerState *consumer = &self->consumer;
  if (!consumer->is_counted)
    return (SpecClipped){0};
  return (SpecClipped){get_plan (self)->input.channels,
      consumer->clipped->len ? (const guint64 *) consumer->clipped->data : NULL};
}

static void
forget_clipped (SpecStream *self)
{
  spec_clipping_take (&self->clipping, G_MAXINT64, NULL);
  g_array_set_size (self->consumer.clipped, 0);
  self->producer.has_met_device = self->producer.row_has_jobs = FALSE;
}

/* Leaves `frames` without a block if the job completes none. */
static void
finish_job (SpecStream *self, const SpecItem *item, SpecFrames *frames, GError **error)
{
  const SpecPlan *plan = get_plan (self);
  SpecConsumerState *consumer = &self->consumer;
  SpecJobOutput *output = get_output (self, self->executor->jobs_finished);
  const gboolean finished = spec_executor_finish_job (self->executor, error);
  notice_gpu_failure (self);
  if (!finished || !escape_hung_gpu (output, error))
    return;

  collect_clipped (
      self, item, item->partial ? 1 : spec_segment_output_frames (plan, &item->segment, FALSE));
  if (!item->partial) {
    const gsize size = spec_segment_output_bytes (plan, &item->segment, FALSE);
    const guint count = spec_segment_output_frames (plan, &item->segment, FALSE);
    *frames = (SpecFrames){take_output (self, output, size, error), size, count,
        count_padded_frames (plan, &item->segment, count), item->times,
        .run_samples = item->segment.run_samples == SPEC_RUN_OPEN ? 0 : item->segment.run_samples};
    return;
  }
  if (consumer->averager.frames == 0) {
    consumer->group_times = item->times;
    consumer->group_is_padding = count_padded_frames (plan, &item->segment, 1) > 0;
  }
  consumer->group_times.end = item->times.end;
  if (spec_averager_add (&consumer->averager, (float *) output->host->data, item->segment.frames,
          item->segment.trim))
    finish_average (self, frames, error);
}

static void
hand_out (SpecStream *self, SpecFrames *frames, const GError *error)
{
  if (error)
    self->funcs.take_error (self->data, error);
  if (!frames->block)
    return;
  frames->starts_run = !self->consumer.run_has_output;
  self->consumer.run_has_output = TRUE;
  frames->clipped = get_clipped (self);
  self->funcs.take_frames (self->data, frames);
  g_array_set_size (self->consumer.clipped, 0);
}

static void
work_off_job (SpecStream *self, const SpecItem *item)
{
  g_autoptr (GError) error = NULL;
  SpecFrames frames = {0};
  consumer_start_jobs (self);
  finish_job (self, item, &frames, &error);
  if (self->funcs.note_job)
    self->funcs.note_job (self->data, item->data != NULL);

  /* The slot and the back end go back to work before the callback gets its turn. */
  remove_oldest (self);
  consumer_start_jobs (self);
  hand_out (self, &frames, error);
}

/* Hands out the average so far, unless every job of it has failed. */
static void
end_average (SpecStream *self)
{
  g_autoptr (GError) error = NULL;
  SpecFrames frames = {0};
  if (self->consumer.averager.frames > 0)
    finish_average (self, &frames, &error);
  hand_out (self, &frames, error);
}

/* Hands out the last average of a run, or else the clipped samples that no frame has taken. */
static void
end_run_output (SpecStream *self)
{
  const gboolean has_average = self->consumer.averager.frames > 0;
  const SpecClipped rest = get_clipped (self);
  if (has_average)
    end_average (self);
  else if (rest.channels && (rest.counts || !self->consumer.run_has_output))
    self->funcs.take_clipped (self->data, &rest);
  g_array_set_size (self->consumer.clipped, 0);
}

/* Works off the oldest item of a claimed queue, and gives up the claim. */
static void
consumer_work (SpecStream *self)
{
  const SpecItem item = *spec_queue_peek (&self->queue, 0);
  switch (item.kind) {
    case SPEC_ITEM_JOB:
      work_off_job (self, &item);
      break;
    case SPEC_ITEM_RUN_END: {
      /* The next run may add to a row of average-time. */
      const gboolean row_goes_on = get_plan (self)->settings.average_time != 0;
      collect_clipped (self, &item, 1);
      remove_oldest (self);
      if (!row_goes_on && item.audio.end > item.audio.start)
        end_run_output (self);
      self->consumer.run_has_output = FALSE;
      break;
    }
    case SPEC_ITEM_INTERVAL_END:
      collect_clipped (self, &item, 1);
      remove_oldest (self);
      self->consumer.group_times = item.times;
      self->consumer.group_is_padding = item.times.audio_time == 0;
      self->consumer.run_has_output = !item.follows_gap;
      end_average (self);
      break;
    case SPEC_ITEM_MARKER:
      if (self->funcs.take_marker (self->data, item.data) || !spec_queue_is_flushing (&self->queue))
        remove_oldest (self);
      break;
  }
  spec_queue_unclaim (&self->queue);
}

/* Puts the producer's jobs and other items into the queue, with their times. */

/* A row of average-time has its interval's audio, which is known only when the row ends. Each of
 * its jobs takes what is sure to belong to it, so that a long row keeps nothing waiting. */
static SpecSampleRange
find_audio (SpecStream *self, const SpecItem *item)
{
  SpecProducerState *producer = &self->producer;
  const SpecPlan *plan = get_plan (self);
  const SpecSampleRange run = {producer->run_first, producer->pushed};
  if (!plan->settings.average_time)
    return run;
  if (!producer->row_has_jobs)
    producer->row_first = item->kind == SPEC_ITEM_JOB
        ? find_sample (plan, run, producer->rows.row.position)
        : run.end;
  if (item->kind == SPEC_ITEM_RUN_END)
    return (SpecSampleRange){producer->row_first, run.end};
  producer->row_has_jobs = item->kind == SPEC_ITEM_JOB;
  return (SpecSampleRange){producer->row_first,
      producer->row_has_jobs
          ? find_sample (plan, run, spec_plan_window_start (plan, item->segment.first_frame - 1))
          : find_sample (plan, run, producer->rows.position)};
}

/* Returns the item's ticket, or 0 when flushing. */
static guint64
producer_add_item (SpecStream *self, SpecItem *item, gboolean quietly)
{
  if (item->kind != SPEC_ITEM_MARKER)
    item->audio = find_audio (self, item);
  item->is_counted = self->producer.counts_clipped && !self->producer.has_met_device;
  const guint64 ticket = spec_queue_add (&self->queue, item, quietly);
  if (!self->queue.consume || ticket == 0)
    return ticket;

  /* Nobody else consumes. A GPU gets the job now, and the CPU does it while its samples are still
   * in the cache. */
  if (!spec_executor_get_gpu (self->executor))
    return spec_queue_drain (&self->queue) ? ticket : 0;
  consumer_start_jobs (self);
  return ticket;
}

static guint64
time_of_frame (const SpecStream *self, gint64 frame)
{
  const gint64 position = frame * get_plan (self)->settings.hop_size;
  return self->funcs.get_time ? self->funcs.get_time (self->data, position) : (guint64) position;
}

static SpecFrameTimes
get_times (const SpecStream *self, const SpecSegment *segment)
{
  const SpecPlan *plan = get_plan (self);
  const SpecClock *clock = &self->producer.clock;
  const gint64 elapsed = clock->is_utc
      ? spec_plan_samples_to_time (plan, segment->first_frame * plan->settings.hop_size)
      : 0;
  return (SpecFrameTimes){time_of_frame (self, segment->first_frame),
      time_of_frame (self, segment->first_frame + segment->frames),
      spec_clock_to_utc (clock, clock->origin + elapsed), SPEC_NO_TIME};
}

/* Queues a job. Its segment lies in the newest slot, or with `in_place` in the pushed chunk. */
static gboolean
producer_queue_segment (
    SpecStream *self, const SpecSegment *segment, gboolean partial, gboolean in_place)
{
  SpecProducerState *producer = &self->producer;
  if (producer->download_error)
    return FALSE;
  SpecItem item = {
      .kind = SPEC_ITEM_JOB,
      .data = in_place ? g_bytes_ref (producer->owner) : NULL,
      .free_data = (GDestroyNotify) g_bytes_unref,
      .segment = *segment,
      .partial = partial,
      .is_on_device = in_place && producer->is_on_device,
      .times = get_times (self, segment),
  };

  const guint64 ticket = producer_add_item (self, &item, producer->quiet);
  *(in_place ? &producer->in_place_ticket : &producer->slot_tickets[producer->slot]) = ticket;
  return ticket != 0;
}

/* With average-time, the row cutter makes a job for each interval that has frames in a batch. */

static gboolean
queue_row_frames (gpointer data, const SpecSegment *frames)
{
  SpecStream *self = data;
  return producer_queue_segment (self, frames, TRUE, self->producer.batch_is_in_place);
}

static gboolean
queue_row_end (gpointer data, const SpecFrameTimes *times, gboolean follows_gap)
{
  SpecItem item = {.kind = SPEC_ITEM_INTERVAL_END, .follows_gap = follows_gap, .times = *times};
  return producer_add_item (data, &item, FALSE) != 0;
}

static void
producer_forget_rows (SpecStream *self)
{
  static const SpecRowCutterFuncs funcs = {queue_row_frames, queue_row_end};
  self->producer.rows = (SpecRowCutter){.plan = get_plan (self), .funcs = &funcs, .data = self};
}

gboolean
spec_stream_end_intervals (SpecStream *self)
{
  return spec_row_cutter_finish (&self->producer.rows);
}

static gboolean forget_run_unless (SpecStream *self, gboolean succeeded);

gboolean
spec_stream_pass_time (SpecStream *self, guint64 timestamp)
{
  SpecFramer *framer = self->producer.framer;
  if (!framer || !get_plan (self)->settings.average_time)
    return TRUE;
  SpecRowCutter *rows = &self->producer.rows;
  const gint64 samples =
      spec_plan_run_samples (get_plan (self), spec_framer_count_received (framer));
  return forget_run_unless (self,
      spec_framer_emit_all_ready (framer) && spec_row_cutter_pass_time (rows, timestamp, samples));
}

guint64
spec_stream_get_open_row_time (const SpecStream *self)
{
  return spec_row_cutter_get_open_time (&self->producer.rows);
}

/* The producer's side of a stream: it frames the samples of each run, and queues the jobs. */

/* Less than this is downloaded whole, which takes no longer than fetching its two ends. */
#define IN_PLACE_DEVICE_BYTES ((gsize) 64 << 10)

static guint8 *
take_slot (gpointer data)
{
  SpecStream *self = data;
  SpecProducerState *producer = &self->producer;
  const SpecExecutor *executor = self->executor;
  if (executor->workload.goes_on && !executor->workload.goes_on (executor->workload.data))
    return NULL;
  producer->slot = (producer->slot + 1) % executor->sizes.slots;
  if (!spec_queue_wait_for_removal (&self->queue, producer->slot_tickets[producer->slot]))
    return NULL;
  return executor->slots[producer->slot]->data;
}

static gboolean
queue_job (gpointer data, const SpecSegment *segment, gboolean partial, gboolean in_place)
{
  SpecStream *self = data;
  self->producer.deadline_set = FALSE;
  self->producer.frames_queued = segment->first_frame + segment->frames;
  self->producer.batch_is_in_place = in_place;
  return get_plan (self)->settings.average_time
      ? spec_row_cutter_add (&self->producer.rows, segment)
      : producer_queue_segment (self, segment, partial, in_place);
}

static void
download (gpointer data, gint device, void *to, const void *from, gsize size)
{
  GError **error = &((SpecStream *) data)->producer.download_error;
  if (!*error && !spec_gpu_copy (device, to, from, size, error))
    g_prefix_error (error, "Samples on GPU %d cannot be read. ", device);
}

static void
producer_forget_run (SpecStream *self)
{
  SpecProducerState *producer = &self->producer;
  if (producer->framer)
    spec_framer_reset (producer->framer);
  if (producer->deadline_set)
    spec_queue_set_deadline (&self->queue, 0);
  producer->deadline_set = FALSE;
  producer->frames_queued = 0;
  producer->in_run = FALSE;
  producer->run_first = producer->pushed;
}

/* A framer that a flush has interrupted cannot go on with its run. */
static gboolean
forget_run_unless (SpecStream *self, gboolean succeeded)
{
  if (!succeeded)
    producer_forget_run (self);
  return succeeded;
}

/* The memory must be laid out as a segment's is, and be as good for the back end as the slots. */
static gboolean
can_read_in_place (const SpecStream *self, const SpecChunk *chunk, GBytes *owner)
{
  const SpecExecutor *executor = self->executor;
  const SpecFormat format = executor->plan->input.format;
  const gsize alignment = format == SPEC_FORMAT_S24 ? 1 : spec_format_bytes (format);
  gsize size = 0;
  const void *memory = owner ? g_bytes_get_data (owner, &size) : NULL;
  if (!chunk->data || chunk->plane_offsets ||
      ((guintptr) chunk->data | chunk->plane_stride) % alignment != 0)
    return FALSE;
  if (chunk->is_on_device)
    return size >= IN_PLACE_DEVICE_BYTES && chunk->device == executor->options.device &&
        g_atomic_int_get (&self->consumer.on_gpu);
  return size >= SPEC_IN_PLACE_BYTES &&
      (executor->slots[0]->kind == SPEC_MEMORY_PLAIN ||
          spec_gpu_is_pinned (executor->options.device, memory, size));
}

gboolean
spec_stream_set_clock (SpecStream *self, const SpecClock *clock)
{
  SpecProducerState *producer = &self->producer;
  const SpecPlan *plan = get_plan (self);
  /* Frames that are ready keep the old clock, however the samples were cut into chunks. */
  gboolean prepared = spec_framer_emit_all_ready (producer->framer);
  const gint64 position =
      spec_plan_run_samples (plan, spec_framer_count_received (producer->framer));
  if (prepared && plan->settings.average_time)
    prepared = position == 0 ? spec_row_cutter_start_run (&producer->rows, clock)
                             : spec_row_cutter_step_clock (&producer->rows, clock, position);
  producer->clock = *clock;
  producer->in_run = TRUE;
  return forget_run_unless (self, prepared);
}

/* Jobs that read in place need no slot, but a push may end no further ahead with them. It waits
 * only once, since waking it for each job would take a fifth of the CPU back end's time. */
static gboolean
wait_for_jobs_in_place (SpecStream *self)
{
  const guint64 ticket = self->producer.in_place_ticket, slots = self->executor->sizes.slots;
  return ticket <= slots || spec_queue_wait_for_removal (&self->queue, ticket - slots);
}

gboolean
spec_stream_push (SpecStream *self, const SpecChunk *chunk, GBytes *owner)
{
  if (!self->producer.in_run && !spec_stream_set_clock (self, &(SpecClock){0}))
    return FALSE;
  self->producer.has_met_device |= chunk->is_on_device;
  if (self->producer.counts_clipped && !self->producer.has_met_device)
    spec_clipping_add (&self->clipping, &get_plan (self)->input, chunk, self->producer.pushed);
  self->producer.pushed += chunk->count;

  SpecChunk placed = *chunk;
  placed.in_place = can_read_in_place (self, chunk, owner);
  self->producer.owner = owner;
  self->producer.is_on_device = chunk->is_on_device;
  SpecFramer *framer = self->producer.framer;
  self->producer.in_place_ticket = 0;
  gboolean pushed = spec_framer_push (framer, &placed) && wait_for_jobs_in_place (self) &&
      !self->producer.download_error;
  self->producer.owner = NULL;
  /* A row of average-time does not wait for its batch to fill. */
  if (pushed && get_plan (self)->settings.average_time &&
      spec_row_cutter_is_due (&self->producer.rows, spec_framer_count_ready (framer)))
    pushed = spec_framer_emit_all_ready (framer);
  return forget_run_unless (self, pushed);
}

void
spec_stream_count_clipped (SpecStream *self, gboolean counts)
{
  self->producer.counts_clipped = counts;
}

GError *
spec_stream_take_push_error (SpecStream *self)
{
  return g_steal_pointer (&self->producer.download_error);
}

gboolean
spec_stream_send_ready (SpecStream *self)
{
  SpecFramer *framer = self->producer.framer;
  return !framer || forget_run_unless (self, spec_framer_emit_ready (framer));
}

gboolean
spec_stream_send_ready_within (SpecStream *self, guint64 max_latency)
{
  SpecProducerState *producer = &self->producer;
  if (!spec_framer_has_ready (producer->framer))
    return TRUE;
  /* A run's first frame may be what a sink needs to preroll. */
  if (max_latency == 0 || producer->frames_queued == 0)
    return spec_stream_send_ready (self);
  if (!producer->deadline_set)
    spec_queue_set_deadline (&self->queue, g_get_monotonic_time () + (gint64) (max_latency / 1000));
  producer->deadline_set = TRUE;
  return TRUE;
}

gboolean
spec_stream_end_run (SpecStream *self)
{
  SpecItem item = {.kind = SPEC_ITEM_RUN_END};
  SpecProducerState *producer = &self->producer;
  SpecSegment last_frame;
  gboolean ended = spec_framer_end_run (producer->framer);
  const gint64 samples = spec_framer_count_received (producer->framer);
  producer->runs.all += samples > 0;
  if (ended && samples > 0 && producer->frames_queued == 0) {
    producer->runs.too_short++;
    producer->runs.lost_seconds += (gdouble) samples / get_plan (self)->input.rate;
  }
  producer->batch_is_in_place = FALSE;
  if (ended && get_plan (self)->settings.average_time &&
      spec_framer_get_last_frame (producer->framer, &last_frame))
    ended = spec_row_cutter_end_run (&producer->rows, &last_frame);
  ended = ended && producer_add_item (self, &item, FALSE) != 0;
  producer_forget_run (self);
  return ended;
}

void
spec_stream_count_runs (SpecStream *self, SpecRunCount *count)
{
  SpecRunCount *runs = &self->producer.runs;
  count->all += runs->all;
  count->too_short += runs->too_short;
  count->lost_seconds += runs->lost_seconds;
  *runs = (SpecRunCount){0};
}

gint64
spec_stream_count_queued_frames (const SpecStream *self)
{
  return self->producer.frames_queued;
}

gboolean
spec_stream_add_marker (
    SpecStream *self, gpointer marker, GDestroyNotify free_marker, gboolean survives_flush)
{
  SpecItem item = {.kind = SPEC_ITEM_MARKER,
      .data = marker,
      .free_data = free_marker,
      .survives_flush = survives_flush};
  return producer_add_item (self, &item, FALSE) != 0;
}

void
spec_stream_set_quiet (SpecStream *self, gboolean quiet)
{
  self->producer.quiet = quiet;
}

/* A stream's life, and the calls that any thread may make. */

SpecStream *
spec_stream_new (SpecConsumer consumer, const SpecStreamFuncs *funcs, gpointer data)
{
  SpecStream *self = g_new0 (SpecStream, 1);
  self->funcs = *funcs;
  self->data = data;
  self->executor = spec_executor_new ();
  self->consumer.clipped = g_array_new (FALSE, TRUE, sizeof (guint64));
  spec_queue_init (&self->queue);
  if (consumer == SPEC_PRODUCER_CONSUMES) {
    self->queue.consume = (void (*) (gpointer)) consumer_work;
    self->queue.consume_data = self;
  }
  return self;
}

void
spec_stream_free (SpecStream *self)
{
  self->funcs.note_gpu_failure = NULL;
  spec_stream_flush (self, FALSE);
  spec_stream_close (self);
  spec_queue_clear (&self->queue);
  spec_clipping_clear (&self->clipping);
  g_array_unref (self->consumer.clipped);
  spec_executor_free (self->executor);
  g_free (self);
}

gboolean
spec_stream_open (SpecStream *self, SpecPlan *plan, const SpecOptions *options,
    const SpecWorkload *workload, GError **error)
{
  g_return_val_if_fail (workload->use == SPEC_USE_STREAM, FALSE);
  if (!spec_executor_open (self->executor, plan, options, workload, error))
    return FALSE;

  const SpecExecutor *executor = self->executor;
  for (guint i = 0; i < executor->sizes.jobs_in_flight; i++)
    self->consumer.outputs[i].host = spec_pool_take (executor->outputs);
  self->consumer.on_gpu = spec_executor_get_gpu (executor) != NULL;
  spec_averager_init (&self->consumer.averager, plan);

  static const SpecFramerFuncs funcs = {take_slot, queue_job, download};
  self->producer.framer =
      spec_framer_new (plan, executor->sizes.frames, options->threads, &funcs, self);
  producer_forget_rows (self);
  return TRUE;
}

void
spec_stream_close (SpecStream *self)
{
  g_clear_pointer (&self->producer.framer, g_free);
  self->producer.rows = (SpecRowCutter){0};
  forget_clipped (self);
  producer_forget_run (self);

  for (guint i = 0; i < SPEC_MAX_JOBS_IN_FLIGHT; i++)
    g_clear_pointer (&self->consumer.outputs[i].host, spec_block_release);
  self->consumer.on_gpu = FALSE;
  spec_averager_clear (&self->consumer.averager);
  spec_executor_close (self->executor);
}

const SpecExecutor *
spec_stream_get_executor (const SpecStream *self)
{
  return self->executor;
}

gboolean
spec_stream_drain (SpecStream *self)
{
  return spec_queue_drain (&self->queue);
}

void
spec_stream_pull_lone_job (SpecStream *self)
{
  if (spec_queue_claim_lone_item (&self->queue))
    consumer_work (self);
}

SpecWakeCause
spec_stream_pull (SpecStream *self)
{
  const SpecWakeCause cause = spec_queue_wait_for_work (&self->queue);
  if (cause == SPEC_WOKEN_BY_ITEM)
    consumer_work (self);
  return cause;
}

void
spec_stream_set_alarm (SpecStream *self, gint64 alarm)
{
  spec_queue_set_alarm (&self->queue, alarm);
}

void
spec_stream_set_deadline (SpecStream *self, gint64 deadline)
{
  spec_queue_set_deadline (&self->queue, deadline);
}

gboolean
spec_stream_is_empty (SpecStream *self)
{
  return !spec_queue_peek (&self->queue, 0);
}

void
spec_stream_set_flushing (SpecStream *self, gboolean flushing)
{
  spec_queue_set_flushing (&self->queue, flushing);
}

gboolean
spec_stream_is_flushing (SpecStream *self)
{
  return spec_queue_is_flushing (&self->queue);
}

void
spec_stream_flush (SpecStream *self, gboolean keeps_survivors)
{
  spec_executor_abandon_jobs (self->executor);
  for (guint i = 0; i < SPEC_MAX_JOBS_IN_FLIGHT && !self->executor->failure; i++)
    escape_hung_gpu (&self->consumer.outputs[i], &self->executor->failure);
  release_device_outputs (self);
  notice_gpu_failure (self);
  spec_averager_drop_group (&self->consumer.averager);
  self->consumer.items_started = 0;
  self->consumer.run_has_output = FALSE;

  spec_queue_discard (&self->queue, keeps_survivors);
  producer_forget_run (self);
  producer_forget_rows (self);
  forget_clipped (self);
  if (self->executor->failure)
    spec_stream_close (self);
}
