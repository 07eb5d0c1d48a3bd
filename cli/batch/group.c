#include "cli/batch/group.h"

#include "engine/backend/gpu.h"
#include "engine/run/pool.h"

/* Of the samples, and likewise of the frames. It holds 47 s of 44.1 kHz stereo. */
#define MOST_BYTES ((gsize) 8 << 20)
#define ALIGNMENT 256

/* As many as one launch takes. */
#define MOST_TASKS SPEC_MAX_SEGMENTS

struct SpecGroup {
  SpecStreamer *streamer;
  SpecTaskDoneFunc done;
  gpointer data;

  SpecBlock *block; /* the samples, and then the frames; NULL if there was no memory */
  gsize capacity;   /* of each half */
  gsize sample_bytes;
  gsize frame_bytes;

  guint count;
  SpecTask *tasks[MOST_TASKS];
  SpecRun runs[MOST_TASKS];
};

SpecGroup *
spec_group_new (
    const SpecOptions *options, SpecStreamer *streamer, SpecTaskDoneFunc done, gpointer data)
{
  SpecGroup *self = g_new0 (SpecGroup, 1);
  *self = (SpecGroup){.streamer = streamer, .done = done, .data = data};
  self->capacity = MIN (options->memory_limit / 4, MOST_BYTES) / ALIGNMENT * ALIGNMENT;
  if (self->capacity == 0)
    return self;
  self->block = spec_block_new (SPEC_MEMORY_PINNED, options->device, 2 * self->capacity);
  if (!self->block)
    self->block = spec_block_new (SPEC_MEMORY_PLAIN, options->device, 2 * self->capacity);
  return self;
}

static void
finish_task (SpecGroup *self, SpecTask *task, const SpecRun *run, const char *backend)
{
  const gint64 frames = spec_plan_count_output_frames (task->setup->plan, run->sample_count);
  spec_task_begin_frames (task);
  if (frames > 0)
    spec_task_add_frames (task, run->output, frames);
  spec_task_end_frames (task, backend);
  self->done (self->data, task);
}

/* Analyses the tasks from `first` on that have its input format, and takes them out. */
static void
finish_alike (SpecGroup *self, guint first)
{
  g_autoptr (SpecSetup) setup = spec_setup_ref (self->tasks[first]->setup);
  SpecTask *tasks[MOST_TASKS];
  SpecRun runs[MOST_TASKS];
  guint count = 0;
  for (guint i = first; i < self->count; i++) {
    if (self->tasks[i] && self->tasks[i]->setup == setup) {
      tasks[count] = g_steal_pointer (&self->tasks[i]);
      runs[count++] = self->runs[i];
    }
  }

  g_autoptr (GError) error = NULL;
  const char *backend = spec_setup_analyse_runs (setup, runs, count, self->block->kind, &error);
  for (guint i = 0; i < count; i++) {
    if (error)
      spec_batch_output_fail (tasks[i]->output, g_error_copy (error));
    finish_task (self, tasks[i], &runs[i], backend);
  }
}

static void
finish_all (SpecGroup *self)
{
  for (guint i = 0; i < self->count; i++)
    if (self->tasks[i])
      finish_alike (self, i);
  self->count = 0;
  self->sample_bytes = 0;
  self->frame_bytes = 0;
}

void
spec_group_free (SpecGroup *self)
{
  finish_all (self);
  g_clear_pointer (&self->block, spec_block_release);
  g_free (self);
}

/* Finishes the earlier tasks, and moves the samples of the newest to the front. */
static void
make_room (SpecGroup *self, SpecRun *run, gsize bytes_of_sample)
{
  finish_all (self);
  memmove (self->block->data, run->samples, run->sample_count * bytes_of_sample);
  run->samples = self->block->data;
}

/* Reads on until the samples' half is full. Returns whether the file has ended. */
static gboolean
read_on (SpecGroup *self, SpecTask *task, SpecRun *run, gsize bytes_of_sample)
{
  const gsize offset = self->sample_bytes + run->sample_count * bytes_of_sample;
  const gint64 room = (gint64) ((self->capacity - offset) / bytes_of_sample);
  const gint64 count = spec_task_read (task, self->block->data + offset, room);
  run->sample_count += count;
  return count < room;
}

static gsize
align (gsize bytes)
{
  return spec_divide_up (bytes, ALIGNMENT) * ALIGNMENT;
}

/* Returns FALSE if the file or its frames would not fit an empty group. After a hang it always
 * does, because the GPU may still wake up and write to the frames' half. */
static gboolean
try_to_hold (SpecGroup *self, SpecTask *task, SpecRun *run)
{
  const SpecPlan *plan = task->setup->plan;
  const gsize bytes_of_sample = spec_input_sample_bytes (&plan->input);
  run->samples = self->block->data + self->sample_bytes;
  if (!read_on (self, task, run, bytes_of_sample)) {
    make_room (self, run, bytes_of_sample);
    if (!read_on (self, task, run, bytes_of_sample))
      return FALSE;
  }

  const guint64 frame_bytes = (guint64) spec_plan_count_output_frames (plan, run->sample_count) *
      spec_shape_frame_bytes (&plan->output);
  if (frame_bytes > self->capacity)
    return FALSE;
  if (frame_bytes > self->capacity - self->frame_bytes)
    make_room (self, run, bytes_of_sample);
  if (spec_gpu_has_hung (task->setup->options.device))
    return FALSE;
  run->output = (float *) (self->block->data + self->capacity + self->frame_bytes);
  self->sample_bytes += align (run->sample_count * bytes_of_sample);
  self->frame_bytes += align (frame_bytes);
  self->tasks[self->count] = task;
  self->runs[self->count++] = *run;
  return TRUE;
}

void
spec_group_add (SpecGroup *self, SpecTask *task)
{
  SpecRun run = {0};
  if (!self->block || !try_to_hold (self, task, &run)) {
    spec_streamer_run (self->streamer, task, run.samples, run.sample_count);
    self->done (self->data, task);
  } else if (self->count == MOST_TASKS) {
    finish_all (self);
  }
}
