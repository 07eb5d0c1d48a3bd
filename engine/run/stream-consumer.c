/* The consumer's side of a stream: it runs the queued jobs, and hands out what they give. */
#include "cuda/gpu.h"
#include "engine/base/workers.h"
#include "engine/plan/audio-frames.h"
#include "engine/run/stream-state.h"

void
spec_consumer_open (SpecStream *self)
{
  const SpecReservation *reservation = &self->executor->reservation;
  for (guint i = 0; i < reservation->sizes.jobs_in_flight; i++)
    self->consumer.outputs[i].host = spec_pool_take (reservation->outputs);
  self->consumer.on_gpu = spec_executor_get_gpu (self->executor) != NULL;
  spec_averager_init (&self->consumer.averager, reservation->plan);
}

void
spec_consumer_close (SpecStream *self)
{
  for (guint i = 0; i < SPEC_MAX_JOBS_IN_FLIGHT; i++)
    g_clear_pointer (&self->consumer.outputs[i].host, spec_block_release);
  self->consumer.on_gpu = FALSE;
  spec_averager_clear (&self->consumer.averager);
}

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
    g_set_error (error, SPEC_ERROR, SPEC_ERROR_NO_MEMORY,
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

void
spec_consumer_flush (SpecStream *self)
{
  spec_executor_abandon_jobs (self->executor);
  for (guint i = 0; i < SPEC_MAX_JOBS_IN_FLIGHT && !self->executor->failure; i++)
    escape_hung_gpu (&self->consumer.outputs[i], &self->executor->failure);
  release_device_outputs (self);
  notice_gpu_failure (self);
  spec_averager_drop_group (&self->consumer.averager);
  self->consumer.items_started = 0;
  self->consumer.run_has_output = FALSE;
}

static SpecJobOutput *
get_output (SpecStream *self, guint64 job_number)
{
  return &self->consumer.outputs[job_number % self->executor->reservation.sizes.jobs_in_flight];
}

static void
start_job (SpecStream *self, const SpecItem *item)
{
  const SpecReservation *reservation = &self->executor->reservation;
  SpecJobOutput *output = get_output (self, self->executor->jobs_started);
  if (reservation->device_outputs)
    output->device = spec_pool_take (reservation->device_outputs);

  const SpecBlock *block = output->device ? output->device : output->host;
  SpecSegment segment = item->segment;
  segment.output = (float *) block->data;
  const SpecMemoryKind samples_memory =
      item->is_on_device ? SPEC_MEMORY_DEVICE : reservation->slots[0]->kind;
  const SpecJob job = {&segment, 1, samples_memory, block->kind, item->partial};
  spec_executor_start_job (
      self->executor, &job, output->device ? (float *) output->host->data : NULL);
}

void
spec_consumer_start_jobs (SpecStream *self)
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
  const SpecReservation *reservation = &self->executor->reservation;
  if (output->device)
    return g_steal_pointer (&output->device);

  SpecBlock *block = spec_pool_take (reservation->outputs);
  if (block) {
    SpecBlock *result = output->host;
    output->host = block;
    return result;
  }
  if ((block = new_host_block (size, error)))
    spec_workers_copy (block->data, output->host->data, size, reservation->options.threads);
  return block;
}

static void
finish_average (SpecStream *self, SpecFrames *frames, GError **error)
{
  SpecConsumerState *consumer = &self->consumer;
  const gsize size = spec_shape_frame_bytes (&consumer->averager.plan->output);
  *frames = (SpecFrames){new_host_block (size, error), size, 1, consumer->group_is_padding,
      consumer->group_times, FALSE};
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

/* Leaves `frames` without a block if the job completes none. */
static void
finish_job (SpecStream *self, const SpecItem *item, SpecFrames *frames, GError **error)
{
  const SpecPlan *plan = self->executor->reservation.plan;
  SpecConsumerState *consumer = &self->consumer;
  SpecJobOutput *output = get_output (self, self->executor->jobs_finished);
  const gboolean finished = spec_executor_finish_job (self->executor, error);
  notice_gpu_failure (self);
  if (!finished || !escape_hung_gpu (output, error))
    return;

  if (!item->partial) {
    const gsize size = spec_segment_output_bytes (plan, &item->segment, FALSE);
    const guint count = spec_segment_output_frames (plan, &item->segment, FALSE);
    *frames = (SpecFrames){take_output (self, output, size, error), size, count,
        count_padded_frames (plan, &item->segment, count), item->times, FALSE};
    return;
  }
  if (consumer->averager.frames == 0) {
    consumer->group_times = item->times;
    consumer->group_is_padding = count_padded_frames (plan, &item->segment, 1) > 0;
  }
  consumer->group_times.end = item->times.end;
  if (spec_averager_add (&consumer->averager, (float *) output->host->data, item->segment.frames))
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
  self->funcs.take_frames (self->data, frames);
}

static void
work_off_job (SpecStream *self, const SpecItem *item)
{
  g_autoptr (GError) error = NULL;
  SpecFrames frames = {0};
  spec_consumer_start_jobs (self);
  finish_job (self, item, &frames, &error);
  if (self->funcs.note_job)
    self->funcs.note_job (self->data, item->data != NULL);

  /* The slot and the back end go back to work before the callback gets its turn. */
  remove_oldest (self);
  spec_consumer_start_jobs (self);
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

static void
work_off_run_end (SpecStream *self)
{
  const gboolean row_goes_on = self->executor->reservation.plan->settings.average_time != 0;
  remove_oldest (self);
  if (!row_goes_on)
    end_average (self);
  self->consumer.run_has_output = FALSE;
  if (self->funcs.note_run_end)
    self->funcs.note_run_end (self->data);
}

static void
work_off_interval_end (SpecStream *self, const SpecItem *item)
{
  remove_oldest (self);
  self->consumer.group_times = item->times;
  self->consumer.run_has_output = !item->follows_gap;
  end_average (self);
}

void
spec_consumer_work (SpecStream *self)
{
  const SpecItem item = *spec_queue_peek (&self->queue, 0);
  switch (item.kind) {
    case SPEC_ITEM_JOB:
      work_off_job (self, &item);
      break;
    case SPEC_ITEM_RUN_END:
      work_off_run_end (self);
      break;
    case SPEC_ITEM_INTERVAL_END:
      work_off_interval_end (self, &item);
      break;
    case SPEC_ITEM_MARKER:
      if (self->funcs.take_marker (self->data, item.data) || !spec_queue_is_flushing (&self->queue))
        remove_oldest (self);
      break;
  }
  spec_queue_unclaim (&self->queue);
}
