/* A signal that arrives piece by piece. Its frames wait here until they are pulled. */
#include "engine/run/stream.h"

#include "api/analyzer.h"
#include "api/clips.h"
#include "engine/clip/clip.h"

struct GpuSpectrogramStream {
  SpecStream *stream;
  SpecPlan *plan;
  SpecChoices choices;
  SpecAllSettings settings;
  gsize frame_bytes;
  GError *failure;

  /* The signal's frames from number `first_held` to before `frames`. */
  guint8 *held;
  gsize capacity; /* in bytes */
  gint64 first_held;
  gint64 frames;

  gint64 clips_pulled;
  gboolean has_ended;
};

static void
take_error (gpointer data, const GError *error)
{
  GpuSpectrogramStream *self = data;
  if (!self->failure)
    self->failure = g_error_copy (error);
}

static gboolean
make_room (GpuSpectrogramStream *self, gsize size)
{
  if (size <= self->capacity)
    return TRUE;
  guint8 *grown = g_try_realloc (self->held, size + size / 2);
  if (!grown) {
    g_autoptr (GError) error = g_error_new (SPEC_ERROR, SPEC_ERROR_NO_MEMORY,
        "The system has no %zu bytes of memory left for the frames that wait.", size);
    take_error (self, error);
    return FALSE;
  }
  self->held = grown;
  self->capacity = size + size / 2;
  return TRUE;
}

static void
take_frames (gpointer data, const SpecFrames *frames)
{
  GpuSpectrogramStream *self = data;
  const gsize used = (self->frames - self->first_held) * self->frame_bytes;
  if (make_room (self, used + frames->size)) {
    memcpy (self->held + used, frames->block->data, frames->size);
    self->frames += frames->count;
  }
  spec_block_release (frames->block);
}

GpuSpectrogramStream *
gpu_spectrogram_stream_new (const GpuSpectrogramAnalyzer *analyzer, GpuSpectrogramSampleType type,
    guint channels, gint64 expected_length, GError **error)
{
  static const SpecStreamFuncs funcs = {.take_frames = take_frames, .take_error = take_error};
  g_return_val_if_fail (analyzer && (guint) type <= GPU_SPECTROGRAM_SAMPLE_FLOAT64, NULL);
  SpecPlan *plan = spec_analyzer_make_plan (
      analyzer, (SpecInput){.format = (SpecFormat) type, .channels = channels}, error);
  if (!plan)
    return NULL;

  g_autoptr (GpuSpectrogramStream) self = g_new0 (GpuSpectrogramStream, 1);
  self->plan = plan;
  self->frame_bytes = spec_shape_frame_bytes (&plan->output);
  self->stream = spec_stream_new (SPEC_PRODUCER_CONSUMES, &funcs, self);
  spec_choices_copy (&self->choices, &analyzer->choices);
  spec_choices_resolve_all (&self->choices, &self->settings);

  const gdouble seconds = (gdouble) MAX (expected_length, 0) / plan->input.rate;
  const SpecWorkload workload = {.use = SPEC_USE_STREAM,
      .live = expected_length <= 0,
      .duration = (guint64) MIN (seconds * SPEC_SECOND, 1e18)};
  if (!spec_stream_open (self->stream, plan, &self->settings.options, &workload, error))
    return NULL;
  return g_steal_pointer (&self);
}

void
gpu_spectrogram_stream_free (GpuSpectrogramStream *self)
{
  if (!self)
    return;
  spec_stream_free (self->stream);
  spec_plan_unref (self->plan);
  spec_choices_clear (&self->choices);
  g_clear_error (&self->failure);
  g_free (self->held);
  g_free (self);
}

const char *
gpu_spectrogram_stream_get_fall_back (const GpuSpectrogramStream *self)
{
  const GError *cause =
      spec_executor_get_status (spec_stream_get_executor (self->stream)).fall_back_cause;
  return cause ? cause->message : NULL;
}

static gboolean
drain (GpuSpectrogramStream *self, GError **error)
{
  spec_stream_drain (self->stream);
  if (self->failure)
    g_propagate_error (error, g_error_copy (self->failure));
  return !self->failure;
}

static void
start_next_signal (GpuSpectrogramStream *self)
{
  self->first_held = self->frames = self->clips_pulled = 0;
  self->has_ended = FALSE;
}

gboolean
gpu_spectrogram_stream_push (
    GpuSpectrogramStream *self, const void *samples, gint64 length, GError **error)
{
  g_return_val_if_fail (self && length >= 0 && (samples || length == 0), FALSE);
  GpuSpectrogramShape ready;
  gpu_spectrogram_stream_get_shape (self, &ready);
  if (self->has_ended && ready.bytes > 0)
    return spec_refuse_settings (error, "Pull the end of one signal before you push the next.");
  if (self->has_ended)
    start_next_signal (self);

  if (!self->failure && length > 0) {
    spec_stream_push (self->stream, &(SpecChunk){.data = samples, .count = length}, NULL);
    spec_stream_send_ready (self->stream);
  }
  return drain (self, error);
}

gboolean
gpu_spectrogram_stream_finish (GpuSpectrogramStream *self, GError **error)
{
  g_return_val_if_fail (self, FALSE);
  if (!self->failure) {
    spec_stream_end_run (self->stream);
    spec_stream_end_intervals (self->stream);
  }
  self->has_ended = TRUE;
  return drain (self, error);
}

void
gpu_spectrogram_stream_get_shape (const GpuSpectrogramStream *self, GpuSpectrogramShape *shape)
{
  const SpecClipFormat *format = &self->settings.clip;
  *shape = spec_describe_output (format, &self->plan->output, self->frames);
  if (!spec_makes_clips (format)) {
    spec_resize_output (shape, 1, self->frames - self->first_held);
  } else if (format->frames == 0) {
    spec_resize_output (shape, 1, self->has_ended ? self->frames : 0);
  } else {
    const gint64 clips =
        self->has_ended ? shape->clips : spec_count_full_clips (format, self->frames);
    spec_resize_output (shape, clips - self->clips_pulled, shape->frames);
  }
}

static void
fill_clips (GpuSpectrogramStream *self, const GpuSpectrogramShape *shape, guint8 *output)
{
  SpecClipFormat format = self->settings.clip;
  format.frames = shape->frames;
  for (gint64 i = 0; i < shape->clips; i++) {
    const gint64 first = self->clips_pulled++ * spec_clip_step (&format);
    const SpecClip clip = {.frames = self->held + (first - self->first_held) * self->frame_bytes,
        .real_frames = MIN (shape->frames, self->frames - first),
        .tensor = output + i * (shape->bytes / shape->clips)};
    spec_clip_fill (&format, &self->plan->output, &clip);
  }
}

/* Forgets the frames before number `first`. */
static void
drop_frames (GpuSpectrogramStream *self, gint64 first)
{
  if (first > self->first_held)
    memmove (self->held, self->held + (first - self->first_held) * self->frame_bytes,
        (self->frames - first) * self->frame_bytes);
  self->first_held = first;
}

void
gpu_spectrogram_stream_pull (GpuSpectrogramStream *self, void *output)
{
  const SpecClipFormat *format = &self->settings.clip;
  GpuSpectrogramShape shape;
  gpu_spectrogram_stream_get_shape (self, &shape);
  if (shape.bytes > 0 && spec_makes_clips (format))
    fill_clips (self, &shape, output);
  else if (shape.bytes > 0)
    memcpy (output, self->held, shape.bytes);

  if (self->has_ended)
    start_next_signal (self);
  else if (spec_makes_clips (format))
    drop_frames (self, MIN (self->clips_pulled * spec_clip_step (format), self->frames));
  else
    drop_frames (self, self->frames);
}
