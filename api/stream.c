/* Signals that arrive piece by piece. */
#include "api/analyzer.h"
#include "engine/clip/live-clips.h"

/* Splices count rows in 32 bits, and each row takes some memory even while it is empty. */
#define MOST_ROWS (1 << 24)

struct GpuSpectrogramStream {
  SpecRunner *runner;
  SpecSplicer splicer;
  SpecLive *live;
  SpecLiveClips *clips; /* NULL if the output is frames */
  SpecClipFormat clip;  /* without its tables */
  void *workspace;
  GError *failure;

  /* For each row: the frames of the latest chunks, and what they give. */
  gint64 *frames;
  gint64 *counts;

  /* A single signal's output waits here until it is pulled. */
  guint8 *held;
  gsize capacity; /* in bytes */
  gint64 held_count;
  gint64 signal_frames;
  gboolean has_ended;
};

gboolean
spec_check_rows (gsize rows, GError **error)
{
  return (rows > 0 && rows <= MOST_ROWS) ||
      spec_refuse_settings (error, "A stream takes 1 to %d rows, not %zu.", MOST_ROWS, rows);
}

gboolean
spec_check_not_capturing (gint device, void *cuda_stream, GError **error)
{
  return device == SPEC_HOST ||
      !spec_gpu_is_capturing (device, &(SpecCallerStream){.cuda_stream = cuda_stream}) ||
      spec_refuse_settings (
          error, "A CUDA graph cannot hold a stream's push, since each push does other work.");
}

static gboolean
set_up (
    GpuSpectrogramStream *self, const GpuSpectrogramAnalyzer *analyzer, gsize rows, GError **error)
{
  const gint device = self->runner->kind.device;
  if (!spec_splicer_init (
          &self->splicer, device, analyzer->settings.options.threads, rows, error) ||
      !(self->live = spec_live_new (self->runner->executor, &self->splicer, error)))
    return FALSE;
  self->counts = self->frames = g_new (gint64, 2 * rows);
  const SpecClipFormat *clip = spec_analyzer_get_clips (analyzer);
  if (clip) {
    self->counts += rows;
    self->clip = (SpecClipFormat){clip->frames, .layout = clip->layout, .mfcc = clip->mfcc};
    self->clips = spec_live_clips_new (
        clip, &spec_live_get_plan (self->live)->output, &self->splicer, self->runner->clipper);
  }
  const gsize workspace = spec_live_count_workspace (self->live);
  return workspace == 0 ||
      (self->workspace = spec_gpu_alloc (device, SPEC_MEMORY_DEVICE, workspace, error));
}

GpuSpectrogramStream *
gpu_spectrogram_stream_new_rows (const GpuSpectrogramAnalyzer *analyzer,
    GpuSpectrogramSampleType type, guint channels, gsize rows, gint64 expected_length, int device,
    GError **error)
{
  g_return_val_if_fail (analyzer && (guint) type <= GPU_SPECTROGRAM_SAMPLE_UINT16, NULL);
  if (!spec_check_rows (rows, error))
    return NULL;
  const gint64 length = CLAMP (expected_length, 0, (SPEC_RUN_OPEN >> 16) / (gint64) rows);
  const SpecRun chunks = {
      .sample_count = length + spec_segment_max_samples (analyzer->plan, 1), .signals.count = rows};
  const SpecRunnerKind kind = spec_runner_choose (
      analyzer, (SpecInput){.format = (SpecFormat) type, .channels = channels}, device, &chunks, 1);

  g_autoptr (GpuSpectrogramStream) self = g_new0 (GpuSpectrogramStream, 1);
  self->runner = spec_runner_new_for_stream (analyzer, kind, error);
  return self->runner && set_up (self, analyzer, rows, error) ? g_steal_pointer (&self) : NULL;
}

GpuSpectrogramStream *
gpu_spectrogram_stream_new (const GpuSpectrogramAnalyzer *analyzer, GpuSpectrogramSampleType type,
    guint channels, gint64 expected_length, GError **error)
{
  return gpu_spectrogram_stream_new_rows (
      analyzer, type, channels, 1, expected_length, GPU_SPECTROGRAM_HOST, error);
}

void
gpu_spectrogram_stream_free (GpuSpectrogramStream *self)
{
  if (!self)
    return;
  spec_splicer_clear (&self->splicer);
  g_clear_pointer (&self->clips, spec_live_clips_free);
  g_clear_pointer (&self->live, spec_live_free);
  spec_gpu_free (self->splicer.device, SPEC_MEMORY_DEVICE, self->workspace);
  g_clear_pointer (&self->runner, spec_runner_free);
  g_clear_error (&self->failure);
  g_free (self->frames);
  g_free (self->held);
  g_free (self);
}

const char *
gpu_spectrogram_stream_get_fall_back (const GpuSpectrogramStream *self)
{
  g_return_val_if_fail (self, NULL);
  const GError *cause = spec_executor_get_status (self->runner->executor).fall_back_cause;
  return cause ? cause->message : NULL;
}

/* `count` is of clips where those have a fixed length, and otherwise of frames. */
static GpuSpectrogramShape
describe_output (const GpuSpectrogramStream *self, gint64 count)
{
  const SpecShape *frame = &spec_live_get_plan (self->live)->output;
  const SpecClipFormat *clip = self->clips ? &self->clip : NULL;
  return self->clip.frames ? spec_describe_rows (clip, frame, count, self->clip.frames)
                           : spec_describe_rows (clip, frame, 1, count);
}

static gboolean
tell_failure (const GpuSpectrogramStream *self, GError **error)
{
  if (self->failure)
    g_propagate_error (error, g_error_copy (self->failure));
  return !self->failure;
}

static SpecChunks
describe_chunks (const GpuSpectrogramChunks *chunks)
{
  return (SpecChunks){
      chunks->samples, chunks->stride, chunks->length, chunks->lengths, chunks->ends};
}

/* Fills in each row's frames and counts, and gives the largest count. */
static gboolean
measure (
    GpuSpectrogramStream *self, const GpuSpectrogramChunks *chunks, gint64 *most, GError **error)
{
  if (!tell_failure (self, error) ||
      !spec_check_lengths (chunks->lengths, self->splicer.rows, chunks->length, error))
    return FALSE;
  const SpecChunks given = describe_chunks (chunks);
  if (!spec_live_check_duration (self->live, &given, error))
    return FALSE;
  *most = spec_live_count (self->live, &given, self->frames);
  if (self->clips)
    *most = spec_live_clips_count (self->clips, &given, self->frames, self->counts);
  return TRUE;
}

gboolean
gpu_spectrogram_stream_get_rows_shape (GpuSpectrogramStream *self,
    const GpuSpectrogramChunks *chunks, GpuSpectrogramShape *shape, GError **error)
{
  g_return_val_if_fail (self && chunks && shape, FALSE);
  gint64 most;
  if (!measure (self, chunks, &most, error))
    return FALSE;
  *shape = describe_output (self, most);
  return TRUE;
}

static gboolean
analyse (GpuSpectrogramStream *self, const GpuSpectrogramChunks *chunks, gint64 most)
{
  const SpecChunks given = describe_chunks (chunks);
  GError **error = &self->failure;
  if (self->clips)
    return spec_live_clips_push (
        self->clips, self->live, &given, self->frames, chunks->output, error);
  return spec_live_push (self->live, &given, chunks->output, most, error) &&
      spec_splicer_clear_tails (&self->splicer, chunks->output, describe_output (self, 1).bytes,
          most, self->counts, error);
}

/* The chunks have been measured. */
static gboolean
push (GpuSpectrogramStream *self, const GpuSpectrogramChunks *chunks, gint64 most,
    void *cuda_stream, GError **error)
{
  const gboolean lacks_samples = !chunks->samples && chunks->length > 0;
  if (lacks_samples || (!chunks->output && most > 0))
    return spec_refuse_settings (
        error, "The pointer to the %s is NULL.", lacks_samples ? "samples" : "output");
  SpecSplicer *splicer = &self->splicer;
  const SpecCallerStream caller = {cuda_stream, self->workspace};
  if (!spec_check_not_capturing (splicer->device, cuda_stream, error))
    return FALSE;

  if (spec_splicer_start_push (splicer, &caller, &self->failure)) {
    const gboolean is_done = analyse (self, chunks, most);
    spec_splicer_end_push (splicer, is_done ? &self->failure : NULL);
  }
  if (chunks->counts)
    memcpy (chunks->counts, self->counts, splicer->rows * sizeof *self->counts);
  return tell_failure (self, error);
}

gboolean
gpu_spectrogram_stream_push_rows (GpuSpectrogramStream *self, const GpuSpectrogramChunks *chunks,
    void *cuda_stream, GError **error)
{
  g_return_val_if_fail (self && chunks, FALSE);
  gint64 most;
  return measure (self, chunks, &most, error) && push (self, chunks, most, cuda_stream, error);
}

static gboolean
push_and_hold (GpuSpectrogramStream *self, GpuSpectrogramChunks chunk, GError **error)
{
  if (self->splicer.rows > 1 || self->splicer.on_gpu)
    return spec_refuse_settings (
        error, "A stream of several rows or on a GPU takes gpu_spectrogram_stream_push_rows ().");
  gint64 count;
  if (!measure (self, &chunk, &count, error))
    return FALSE;
  const gsize held = describe_output (self, self->held_count).bytes;
  const gsize needed = held + describe_output (self, count).bytes;
  if (needed > self->capacity) {
    guint8 *grown = g_try_realloc (self->held, needed + held / 2);
    if (!grown)
      return spec_fail (error, SPEC_ERROR_NO_MEMORY,
          "The system has no %zu bytes of memory left for the frames that wait.", needed);
    self->held = grown;
    self->capacity = needed + held / 2;
  }
  chunk.output = count ? self->held + held : NULL;
  if (!push (self, &chunk, count, NULL, error))
    return FALSE;
  self->held_count += count;
  self->signal_frames += self->frames[0];
  self->has_ended = chunk.ends != NULL;
  return TRUE;
}

gboolean
gpu_spectrogram_stream_push (
    GpuSpectrogramStream *self, const void *samples, gint64 length, GError **error)
{
  g_return_val_if_fail (self && length >= 0, FALSE);
  if (self->has_ended && self->held_count > 0)
    return spec_refuse_settings (error, "Pull the end of one signal before you push the next.");
  if (self->has_ended)
    self->signal_frames = 0;
  return push_and_hold (self, (GpuSpectrogramChunks){samples, .length = length}, error);
}

gboolean
gpu_spectrogram_stream_finish (GpuSpectrogramStream *self, GError **error)
{
  g_return_val_if_fail (self, FALSE);
  return push_and_hold (self, (GpuSpectrogramChunks){.ends = &(guint8){TRUE}}, error);
}

void
gpu_spectrogram_stream_get_shape (const GpuSpectrogramStream *self, GpuSpectrogramShape *shape)
{
  g_return_if_fail (self && shape);
  *shape = describe_output (self, self->held_count);
  shape->signal_frames = self->signal_frames;
}

void
gpu_spectrogram_stream_pull (GpuSpectrogramStream *self, void *output)
{
  g_return_if_fail (self && (output || self->held_count == 0));
  if (self->held_count > 0)
    memcpy (output, self->held, describe_output (self, self->held_count).bytes);
  self->held_count = 0;
  if (self->has_ended)
    self->signal_frames = 0;
}
