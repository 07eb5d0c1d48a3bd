#include "engine/synthesis/stream.h"

/* A chunk of up to this size is copied behind the held frames, so that one job serves both. A
 * larger one is read where it lies, but for the frames that overlap the held ones. */
#define MOST_COPIED_BYTES ((gint64) 64 << 10)
#define MOST_COPIED_DEVICE_BYTES ((gint64) 4 << 20)

struct SpecInverseStream {
  SpecPlan *plan;
  guint channels;
  gint device;                  /* the options' */
  SpecInverter *inverter;       /* for host memory */
  SpecSynthesizer *synthesizer; /* for a GPU's */
  SpecSplicer splicer;
  SpecRowBuffer workspace; /* on a GPU; its rows serve as one block */

  SpecRowBuffer held; /* each signal's frames from `first_held` on */
  gint64 first_held;
  SpecInverseProgress done;
};

static gint64
count_overlapping_frames (const SpecPlan *plan)
{
  return (plan->settings.window_size - 1) / plan->settings.hop_size;
}

/* A signal holds the frames that reach the samples still to come, and those copied from a chunk. */
static gsize
count_held_bytes (const SpecPlan *plan, gsize frame_bytes)
{
  const gint64 reach = spec_plan_window_start (plan, 0) + plan->settings.window_size +
      spec_plan_count_inverse_delay (plan);
  const gint64 kept = (gint64) spec_divide_up (reach, plan->settings.hop_size);
  const gint64 copied =
      MAX (MOST_COPIED_BYTES / (gint64) frame_bytes, count_overlapping_frames (plan));
  return spec_splicer_count_row_bytes (kept + copied, frame_bytes);
}

static gboolean
check_memory (const SpecPlan *plan, guint channels, gsize held_bytes, const SpecOptions *options,
    GError **error)
{
  const SpecSettings *s = &plan->settings;
  const guint64 needed = held_bytes + spec_count_least_inverse_memory (plan, channels);
  return needed <= options->memory_limit ||
      spec_refuse_settings (error,
          "{memory-limit}=%" G_GUINT64_FORMAT " is too small for the inverse of {fft-size}=%d with "
          "channels=%u; it needs {memory-limit}=%" G_GUINT64_FORMAT ". It needs less with a longer "
          "{hop-size}%s.",
          options->memory_limit, s->fft_size, channels, needed,
          s->pad_to_multiple ? ", or a lower {pad-to-multiple}" : "");
}

SpecInverseStream *
spec_inverse_stream_new (SpecPlan *plan, guint channels, gsize signals, gint device,
    const SpecOptions *options, const SpecWorkload *workload, GError **error)
{
  const gsize frame_bytes = sizeof (float) * channels * spec_shape_values (&plan->output);
  const gsize held_bytes = count_held_bytes (plan, frame_bytes);
  if (!spec_task_check (SPEC_TASK_INVERSE, plan, error) ||
      !check_memory (plan, channels, held_bytes, options, error))
    return NULL;
  SpecInverseStream *self = g_new (SpecInverseStream, 1);
  *self = (SpecInverseStream){spec_plan_ref (plan), channels, options->device,
      .workspace.item_bytes = 1, .held.item_bytes = frame_bytes};
  if (device == SPEC_HOST) {
    self->inverter = spec_inverter_new (plan, channels, options, held_bytes, workload, error);
  } else {
    SpecOptions there = *options;
    SpecWorkload on_stream = *workload;
    there.device = device;
    on_stream.use = SPEC_USE_CALLER_STREAM;
    self->synthesizer =
        spec_synthesizer_new (SPEC_TASK_INVERSE, plan, channels, &there, &on_stream, error);
  }
  if (!(self->inverter || self->synthesizer) ||
      !spec_splicer_init (&self->splicer, device, options->threads, signals, error))
    g_clear_pointer (&self, spec_inverse_stream_free);
  return self;
}

void
spec_inverse_stream_free (SpecInverseStream *self)
{
  spec_splicer_clear (&self->splicer);
  spec_splicer_release (&self->splicer, &self->held);
  spec_splicer_release (&self->splicer, &self->workspace);
  g_clear_pointer (&self->inverter, spec_inverter_free);
  g_clear_pointer (&self->synthesizer, spec_synthesizer_free);
  spec_plan_unref (self->plan);
  g_free (self);
}

/* Every run with so many frames has these samples before the zeros of pad-to-multiple. */
static gint64
count_sure_samples (const SpecPlan *plan, gint64 frames)
{
  const gint64 least = spec_plan_count_least_samples (plan, frames);
  return least > 0 ? least - (least - 1) % MAX (plan->framing.multiple, 1) : 0;
}

gint64
spec_plan_count_inverse_delay (const SpecPlan *plan)
{
  const gint64 unsure = plan->framing.slack + MAX (plan->framing.multiple, 1) - 1;
  return MAX (MAX (-spec_plan_window_start (plan, 0), unsure), 0);
}

gint64
spec_inverse_stream_count (const SpecInverseStream *self, const SpecInverseChunk *chunk)
{
  const SpecPlan *plan = self->plan;
  const gint64 frames = self->done.frames + chunk->frames;
  gint64 end = MIN (count_sure_samples (plan, frames), spec_plan_window_start (plan, frames));
  if (chunk->ends)
    end = chunk->length >= 0 ? chunk->length : spec_plan_count_least_samples (plan, frames);
  return MAX (end - self->done.samples, 0);
}

static gint64
count_frame_floats (const SpecInverseStream *self)
{
  return (gint64) (self->held.item_bytes / sizeof (float));
}

/* Adds the chunk's next `count` frames to those held, of which it keeps those from `first` on. */
static gboolean
hold (SpecInverseStream *self, const SpecInverseChunk *chunk, gint64 skipped, gint64 count,
    gint64 first, GError **error)
{
  if (count == 0 && first == self->first_held)
    return TRUE;
  const float *fresh = count ? chunk->spectra + skipped * count_frame_floats (self) : NULL;
  g_autofree float *download = NULL;
  if (chunk->spectra_are_on_gpu && count > 0) {
    /* Frames that are dropped at once stay where they are. */
    const gint64 dropped = CLAMP (first - self->done.frames, 0, count);
    const gsize bytes = (count - dropped) * self->held.item_bytes;
    download = g_malloc (bytes);
    if (bytes > 0 &&
        !spec_gpu_copy (
            self->device, download, fresh + dropped * count_frame_floats (self), bytes, error))
      return FALSE;
    fresh = download;
    count -= dropped;
    self->done.frames += dropped;
    if (dropped > 0)
      self->first_held = self->done.frames;
  }
  spec_splicer_list (
      &self->splicer, self->splicer.rows, self->first_held, self->done.frames, count, first);
  self->first_held = first;
  self->done.frames += count;
  return spec_splicer_add (&self->splicer, &self->held, fresh,
      (gssize) (chunk->frames * self->held.item_bytes), 0, self->done.frames - first, error);
}

/* Writes the samples up to `end`, from the job's frames, and moves the job's samples past them. */
static gboolean
give (SpecInverseStream *self, SpecInverseJob *job, gint64 end, GError **error)
{
  job->first_sample = self->done.samples;
  job->length = end - job->first_sample;
  if (job->length <= 0)
    return TRUE;
  const SpecSynthesisJob whole = {.inverse = *job};
  self->done.samples = end;
  job->samples += job->length * self->channels;
  if (self->inverter)
    return spec_inverter_run (self->inverter, &whole.inverse, error);

  const gsize bytes = spec_synthesizer_count_workspace (self->synthesizer, &whole);
  if (!spec_splicer_reserve (&self->splicer, &self->workspace,
          (gint64) spec_divide_up (bytes, self->splicer.rows), error))
    return FALSE;
  const SpecCallerStream caller = {self->splicer.caller->cuda_stream, self->workspace.memory};
  return spec_synthesizer_run (self->synthesizer, &whole, &caller, error);
}

/* The first of `frames` frames that is needed once the samples before `end` have been given. */
static gint64
find_first_needed (const SpecInverseStream *self, gint64 frames, gint64 end)
{
  const gint64 finished = spec_framing_count_frames_within (&self->plan->framing, end);
  return CLAMP (finished, self->first_held, frames);
}

static gboolean
take_chunk (SpecInverseStream *self, const SpecInverseChunk *chunk, float *samples, GError **error)
{
  const SpecPlan *plan = self->plan;
  const gint64 count = spec_inverse_stream_count (self, chunk), end = self->done.samples + count;
  const gint64 first_fresh = self->done.frames, frames = first_fresh + chunk->frames;
  const gint64 bytes = chunk->frames * (gint64) (self->held.item_bytes * self->splicer.rows);
  const gboolean is_small =
      bytes <= (self->inverter ? MOST_COPIED_BYTES : MOST_COPIED_DEVICE_BYTES);
  const gint64 copied =
      is_small ? chunk->frames : MIN (chunk->frames, count_overlapping_frames (plan));
  const gint64 first_needed = find_first_needed (self, first_fresh, self->done.samples);
  if (!hold (self, chunk, 0, copied, first_needed, error))
    return FALSE;

  SpecInverseJob job = {self->splicer.rows, (float *) self->held.data,
      (gint64) (self->held.stride / sizeof (float)), self->first_held,
      self->done.frames - self->first_held, samples, count * self->channels,
      .needs_gpu = chunk->samples_are_on_gpu};
  if (copied == chunk->frames)
    return give (self, &job, end, error);

  /* No earlier chunk reaches the samples from the first frame that was not copied. */
  if (!give (self, &job, MIN (end, spec_plan_window_start (plan, self->done.frames)), error))
    return FALSE;
  job.spectra = (float *) chunk->spectra;
  job.spectra_stride = chunk->frames * count_frame_floats (self);
  job.first_frame = first_fresh;
  job.frames = chunk->frames;
  job.needs_gpu |= chunk->spectra_are_on_gpu;
  return give (self, &job, end, error) &&
      hold (self, chunk, copied, chunk->frames - copied, find_first_needed (self, frames, end),
          error);
}

gboolean
spec_inverse_stream_push (SpecInverseStream *self, const SpecInverseChunk *chunk, float *samples,
    void *cuda_stream, GError **error)
{
  const SpecCallerStream caller = {.cuda_stream = cuda_stream};
  if (!spec_splicer_start_push (&self->splicer, &caller, error))
    return FALSE;
  const SpecInverseProgress before = self->done;
  const gboolean is_done = take_chunk (self, chunk, samples, error);
  /* Only a chunk's last step drops frames that its samples need, so a failed one can come again. */
  if (!is_done)
    self->done = before;
  else if (chunk->ends)
    spec_inverse_stream_reset (self);
  return spec_splicer_end_push (&self->splicer, is_done ? error : NULL) && is_done;
}

SpecInverseProgress
spec_inverse_stream_get_progress (const SpecInverseStream *self)
{
  return self->done;
}

void
spec_inverse_stream_reset (SpecInverseStream *self)
{
  self->first_held = 0;
  self->done = (SpecInverseProgress){0};
}

SpecExecutorStatus
spec_inverse_stream_get_status (const SpecInverseStream *self)
{
  if (!self->inverter)
    return (SpecExecutorStatus){.backend = spec_synthesizer_get_backend (self->synthesizer)};
  SpecExecutorStatus status = spec_inverter_get_status (self->inverter);
  status.host_bytes += self->held.stride * self->splicer.rows;
  return status;
}
