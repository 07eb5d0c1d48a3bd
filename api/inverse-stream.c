/* The inverse of spectra that arrive piece by piece. */
#include "api/analyzer.h"
#include "engine/synthesis/stream.h"

/* Splices count frames in 32 bits. */
#define MOST_FRAMES G_MAXINT32

struct GpuSpectrogramInverseStream {
  SpecInverseStream *stream;
  gint device;
  GError *failure;
};

GpuSpectrogramInverseStream *
gpu_spectrogram_inverse_stream_new (const GpuSpectrogramAnalyzer *analyzer, guint channels,
    gsize rows, gint64 expected_frames, int device, GError **error)
{
  g_return_val_if_fail (analyzer, NULL);
  const SpecOptions *options = &analyzer->settings.options;
  const SpecInput input = {.format = SPEC_FORMAT_F32, .channels = channels, .rate = 1};
  if (!gpu_spectrogram_analyzer_check_inverse (analyzer, error) ||
      !spec_plan_check_input (&(SpecSettings){0}, &input, error) ||
      !spec_check_rows (rows, error) || !spec_check_backend (options, device, error) ||
      (device != SPEC_HOST && !spec_check_device (device, error)))
    return NULL;

  const SpecSettings *s = &analyzer->plan->settings;
  const gdouble samples = (gdouble) MAX (expected_frames, 0) * s->hop_size + s->window_size;
  const SpecWorkload workload = {.duration = samples * (gdouble) rows / s->rate * SPEC_SECOND,
      .takes_timeout = device == SPEC_HOST};
  const GpuSpectrogramInverseStream self = {
      spec_inverse_stream_new (analyzer->plan, channels, rows, device, options, &workload, error),
      .device = device};
  return self.stream ? g_memdup2 (&self, sizeof self) : NULL;
}

void
gpu_spectrogram_inverse_stream_free (GpuSpectrogramInverseStream *self)
{
  if (!self)
    return;
  spec_inverse_stream_free (self->stream);
  g_clear_error (&self->failure);
  g_free (self);
}

static SpecInverseChunk
describe_chunk (const GpuSpectrogramInverseChunk *chunk)
{
  return (SpecInverseChunk){
      chunk->spectra, chunk->frames, chunk->ends, .length = chunk->has_length ? chunk->length : -1};
}

gboolean
gpu_spectrogram_inverse_stream_count_samples (const GpuSpectrogramInverseStream *self,
    const GpuSpectrogramInverseChunk *chunk, gint64 *samples, GError **error)
{
  g_return_val_if_fail (self && chunk && samples, FALSE);
  if (self->failure) {
    g_propagate_error (error, g_error_copy (self->failure));
    return FALSE;
  }
  if (chunk->frames < 0 || chunk->frames > MOST_FRAMES)
    return spec_refuse_settings (error, "A chunk takes 0 to %d frames, not %" G_GINT64_FORMAT ".",
        MOST_FRAMES, chunk->frames);
  if (chunk->has_length && !chunk->ends)
    return spec_refuse_settings (error, "Only the chunk that ends the signals takes their length.");
  if (chunk->has_length && !spec_check_lengths (NULL, 1, chunk->length, error))
    return FALSE;
  const gint64 given = spec_inverse_stream_get_progress (self->stream).samples;
  if (chunk->has_length && chunk->length < given)
    return spec_refuse_settings (error,
        "The length cannot be %" G_GINT64_FORMAT ": the stream has given %" G_GINT64_FORMAT
        " samples already.",
        chunk->length, given);
  const SpecInverseChunk described = describe_chunk (chunk);
  *samples = spec_inverse_stream_count (self->stream, &described);
  return TRUE;
}

gboolean
gpu_spectrogram_inverse_stream_push (GpuSpectrogramInverseStream *self,
    const GpuSpectrogramInverseChunk *chunk, void *cuda_stream, GError **error)
{
  gint64 samples = 0;
  if (!gpu_spectrogram_inverse_stream_count_samples (self, chunk, &samples, error) ||
      !spec_check_pointer (
          chunk->spectra, chunk->frames == 0, 2 * sizeof (float), "spectra", error) ||
      !spec_check_pointer (chunk->samples, samples == 0, sizeof (float), "samples", error) ||
      !spec_check_not_capturing (self->device, cuda_stream, error))
    return FALSE;
  const SpecInverseChunk described = describe_chunk (chunk);
  if (!spec_inverse_stream_push (
          self->stream, &described, chunk->samples, cuda_stream, &self->failure))
    g_propagate_error (error, g_error_copy (self->failure));
  return !self->failure;
}

const char *
gpu_spectrogram_inverse_stream_get_fall_back (const GpuSpectrogramInverseStream *self)
{
  g_return_val_if_fail (self, NULL);
  const GError *cause = spec_inverse_stream_get_status (self->stream).fall_back_cause;
  return cause ? cause->message : NULL;
}
