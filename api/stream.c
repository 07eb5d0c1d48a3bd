/* A signal that arrives piece by piece. Its rows wait here until they are pulled. */
#include "engine/run/stream.h"

#include "api/analyzer.h"
#include "engine/clip/cutter.h"
#include "engine/plan/fields.h"

struct GpuSpectrogramStream {
  SpecStream *stream;
  SpecPlan *plan;
  SpecCutter *cutter;  /* NULL if the rows are frames */
  SpecClipFormat clip; /* without its tables */
  GError *failure;

  gint64 frames; /* of the signal so far */
  gboolean has_ended;

  guint8 *held;
  gsize capacity; /* in bytes */
  gsize held_bytes;
  gint64 held_rows;
};

static void
take_error (gpointer data, const GError *error)
{
  GpuSpectrogramStream *self = data;
  if (!self->failure)
    self->failure = g_error_copy (error);
}

static gboolean
hold (GpuSpectrogramStream *self, const SpecRows *rows, gsize size, GError **error)
{
  const gsize needed = self->held_bytes + size;
  if (needed > self->capacity) {
    guint8 *grown = g_try_realloc (self->held, needed + self->held_bytes / 2);
    if (!grown)
      return spec_fail (error, SPEC_ERROR_NO_MEMORY,
          "The system has no %zu bytes of memory left for the frames that wait.", needed);
    self->held = grown;
    self->capacity = needed + self->held_bytes / 2;
  }
  memcpy (self->held + self->held_bytes, rows->values, size);
  self->held_bytes = needed;
  self->held_rows += rows->count;
  return TRUE;
}

static gboolean
take_clip (gpointer data, const SpecClipFormat *format, const SpecRows *clip, GError **error)
{
  GpuSpectrogramStream *self = data;
  const gboolean is_held = hold (
      self, clip, spec_describe_rows (format, &self->plan->output, 1, format->frames).bytes, error);
  g_free ((gpointer) clip->values);
  return is_held;
}

static void
take_frames (gpointer data, const SpecFrames *frames)
{
  GpuSpectrogramStream *self = data;
  const SpecRows rows = {.values = frames->block->data, .count = frames->count};
  self->frames += frames->count;
  if (!self->failure && self->cutter)
    spec_cutter_add (self->cutter, &rows, &self->failure);
  else if (!self->failure)
    hold (self, &rows, frames->size, &self->failure);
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
  self->stream = spec_stream_new (SPEC_PRODUCER_CONSUMES, &funcs, self);
  const SpecClipFormat *clip = spec_analyzer_get_clips (analyzer);
  if (clip) {
    self->clip = (SpecClipFormat){clip->frames, .layout = clip->layout, .mfcc = clip->mfcc};
    self->cutter = spec_cutter_new (clip, G_MAXSSIZE, &plan->output,
        spec_plan_describe_frames (plan).period, take_clip, self, error);
    if (!self->cutter)
      return NULL;
  }

  const gdouble seconds = (gdouble) MAX (expected_length, 0) / plan->input.rate;
  const SpecWorkload workload = {.use = SPEC_USE_STREAM,
      .live = expected_length <= 0,
      .duration = (guint64) MIN (seconds * SPEC_SECOND, 1e18)};
  if (!spec_stream_open (self->stream, plan, &analyzer->settings.options, &workload, error))
    return NULL;
  return g_steal_pointer (&self);
}

void
gpu_spectrogram_stream_free (GpuSpectrogramStream *self)
{
  if (!self)
    return;
  spec_stream_free (self->stream);
  g_clear_pointer (&self->cutter, spec_cutter_free);
  spec_plan_unref (self->plan);
  g_clear_error (&self->failure);
  g_free (self->held);
  g_free (self);
}

const char *
gpu_spectrogram_stream_get_fall_back (const GpuSpectrogramStream *self)
{
  g_return_val_if_fail (self, NULL);
  const GError *cause =
      spec_executor_get_status (spec_stream_get_executor (self->stream)).fall_back_cause;
  return cause ? cause->message : NULL;
}

static gboolean
tell_failure (const GpuSpectrogramStream *self, GError **error)
{
  if (self->failure)
    g_propagate_error (error, g_error_copy (self->failure));
  return !self->failure;
}

static void
start_next_signal (GpuSpectrogramStream *self)
{
  self->frames = 0;
  self->has_ended = FALSE;
}

gboolean
gpu_spectrogram_stream_push (
    GpuSpectrogramStream *self, const void *samples, gint64 length, GError **error)
{
  g_return_val_if_fail (self && length >= 0, FALSE);
  if (!samples && length > 0)
    return spec_refuse_settings (error, "The pointer to the samples is NULL.");
  if (self->has_ended && self->held_bytes > 0)
    return spec_refuse_settings (error, "Pull the end of one signal before you push the next.");
  if (self->has_ended)
    start_next_signal (self);

  if (!self->failure && length > 0) {
    spec_stream_push (self->stream, &(SpecChunk){.data = samples, .count = length}, NULL);
    spec_stream_send_ready (self->stream);
  }
  spec_stream_drain (self->stream);
  return tell_failure (self, error);
}

gboolean
gpu_spectrogram_stream_finish (GpuSpectrogramStream *self, GError **error)
{
  g_return_val_if_fail (self, FALSE);
  if (!self->failure) {
    spec_stream_end_run (self->stream);
    spec_stream_end_intervals (self->stream);
  }
  spec_stream_drain (self->stream);
  if (!self->failure && self->cutter)
    spec_cutter_end_run (self->cutter, &self->failure);
  self->has_ended = TRUE;
  return tell_failure (self, error);
}

void
gpu_spectrogram_stream_get_shape (const GpuSpectrogramStream *self, GpuSpectrogramShape *shape)
{
  g_return_if_fail (self && shape);
  const SpecShape *frame = &self->plan->output;
  if (!self->cutter)
    *shape = spec_describe_rows (NULL, frame, 1, self->held_rows);
  else if (self->clip.frames == 0)
    *shape = spec_describe_rows (&self->clip, frame, 1, self->held_rows ? self->frames : 0);
  else
    *shape = spec_describe_rows (&self->clip, frame, self->held_rows, self->clip.frames);
  shape->signal_frames = self->frames;
}

void
gpu_spectrogram_stream_pull (GpuSpectrogramStream *self, void *output)
{
  g_return_if_fail (self && (output || self->held_bytes == 0));
  if (self->held_bytes > 0)
    memcpy (output, self->held, self->held_bytes);
  self->held_bytes = self->held_rows = 0;
  if (self->has_ended)
    start_next_signal (self);
}
