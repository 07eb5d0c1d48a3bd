#include "gst/elements/inverse/batches.h"

#include "gst/elements/elements.h"
#include "gst/lib/gpuspectrogram.h"

/* A batch has at most this much of spectra, so that no output buffer grows with its input. */
#define BATCH_BYTES ((guint64) 16 << 20)

#define MOST_DEVICE_OUTPUTS 8

struct SpecInverseBatches {
  SpecInverseStream *stream;
  SpecReport *report;
  SpecOptions options;
  gsize frame_bytes;
  gsize sample_bytes; /* of all channels */
  gsize size;
  gboolean is_on_gpu;
  SpecPool *device_outputs; /* may be NULL */
};

/* The memory grows with the largest batch so far, so this follows each one. */
static void
follow_status (SpecInverseBatches *self, gboolean is_new)
{
  SpecExecutorStatus status = spec_inverse_stream_get_status (self->stream);
  const gboolean was_on_gpu = self->is_on_gpu;
  self->is_on_gpu = status.backend && status.backend->on_gpu;
  if (!self->is_on_gpu)
    g_clear_pointer (&self->device_outputs, spec_pool_close);
  if (!is_new && self->is_on_gpu == was_on_gpu)
    status.backend = NULL;
  status.batch_frames = self->size;
  status.device_bytes += spec_pool_bytes (self->device_outputs);
  spec_report_status (self->report, &status);
}

static void
take_device_outputs (SpecInverseBatches *self, const SpecPlan *plan)
{
  const gsize bytes = (self->size * plan->settings.hop_size + plan->span) * self->sample_bytes;
  const guint count =
      MIN (self->options.memory_limit / 8 / spec_gpu_footprint (bytes), MOST_DEVICE_OUTPUTS);
  if (count > 0)
    self->device_outputs =
        spec_pool_new (SPEC_MEMORY_DEVICE, self->options.device, bytes, 1, count);
}

SpecInverseBatches *
spec_inverse_batches_new (SpecPlan *plan, guint channels, const SpecOptions *options,
    const SpecWorkload *workload, gboolean spectra_are_on_gpu, SpecReport *report, GError **error)
{
  SpecOptions swayed = *options;
  swayed.batch_frames = 0;
  if (spectra_are_on_gpu)
    swayed.output_memory = SPEC_OUTPUT_ON_DEVICE;
  SpecInverseStream *stream =
      spec_inverse_stream_new (plan, channels, 1, SPEC_HOST, &swayed, workload, error);
  if (!stream)
    return NULL;

  SpecInverseBatches *self = g_new (SpecInverseBatches, 1);
  *self = (SpecInverseBatches){stream, report, *options,
      .frame_bytes = sizeof (float) * channels * spec_shape_values (&plan->output),
      .sample_bytes = sizeof (float) * channels};
  self->size = MAX (MIN (BATCH_BYTES, options->memory_limit / 8) / self->frame_bytes, 1);
  if (options->batch_frames)
    self->size = MIN (self->size, options->batch_frames);
  if (options->output_memory == SPEC_OUTPUT_ON_DEVICE &&
      spec_inverse_stream_get_status (stream).backend->on_gpu)
    take_device_outputs (self, plan);
  follow_status (self, TRUE);
  return self;
}

void
spec_inverse_batches_free (SpecInverseBatches *self)
{
  spec_inverse_stream_free (self->stream);
  g_clear_pointer (&self->device_outputs, spec_pool_close);
  spec_report_status (self->report, &(SpecExecutorStatus){0});
  g_free (self);
}

SpecInverseStream *
spec_inverse_batches_get_stream (const SpecInverseBatches *self)
{
  return self->stream;
}

gsize
spec_inverse_batches_get_size (const SpecInverseBatches *self)
{
  return self->size;
}

/* Returns a block on the GPU if that is allowed and one is free. */
static SpecBlock *
take_output (SpecInverseBatches *self, gsize bytes, gboolean may_be_on_gpu, GError **error)
{
  SpecBlock *block =
      may_be_on_gpu && self->device_outputs ? spec_pool_take (self->device_outputs) : NULL;
  if (block && block->size >= bytes)
    return block;
  g_clear_pointer (&block, spec_block_release);
  if (!(block = spec_block_new (SPEC_MEMORY_PLAIN, 0, bytes)))
    spec_fail (error, SPEC_ERROR_NO_MEMORY,
        "The system has no %zu bytes of memory left for the next buffer. Let go of earlier ones.",
        bytes);
  return block;
}

static GstBuffer *
push_chunk (
    SpecInverseBatches *self, SpecInverseChunk chunk, gboolean may_use_gpu_memory, GError **error)
{
  const gsize bytes = spec_inverse_stream_count (self->stream, &chunk) * self->sample_bytes;
  g_autoptr (GstBuffer) audio = gst_buffer_new ();
  float *samples = NULL;
  if (bytes > 0) {
    SpecBlock *block = take_output (self, bytes, may_use_gpu_memory, error);
    if (!block)
      return NULL;
    samples = (float *) block->data;
    chunk.samples_are_on_gpu = block->kind == SPEC_MEMORY_DEVICE;
    gst_buffer_append_memory (audio, spec_block_to_memory (block, bytes));
  }
  if (!spec_inverse_stream_push (self->stream, &chunk, samples, NULL, error))
    return NULL;
  spec_report_batch (self->report, chunk.spectra_are_on_gpu);
  return g_steal_pointer (&audio);
}

static GstBuffer *
try_chunk (SpecInverseBatches *self, GstBuffer *spectra, gsize first, SpecInverseChunk chunk,
    gboolean may_use_gpu_memory, GError **error)
{
  if (!spectra)
    return push_chunk (self, chunk, may_use_gpu_memory, error);
  gint device = -1;
  const guint8 *data = gpu_spectrogram_buffer_get_device_pointer (spectra, &device);
  const gsize offset = first * self->frame_bytes;
  if (data && may_use_gpu_memory && device == self->options.device) {
    chunk.spectra = (const float *) (data + offset);
    chunk.spectra_are_on_gpu = TRUE;
    return push_chunk (self, chunk, may_use_gpu_memory, error);
  }

  GstMapInfo map;
  if (!gst_buffer_map (spectra, &map, GST_MAP_READ)) {
    g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_READ,
        data ? "Spectra that were on the GPU cannot be read any more. With output-memory=system "
               "upstream, they outlast a GPU that fails."
             : "An input buffer cannot be read.");
    return NULL;
  }
  data = map.data + offset;
  g_autofree float *aligned = (guintptr) data % (2 * sizeof (float)) == 0
      ? NULL
      : g_memdup2 (data, chunk.frames * self->frame_bytes);
  chunk.spectra = aligned ? aligned : (const float *) data;
  GstBuffer *audio = push_chunk (self, chunk, may_use_gpu_memory, error);
  gst_buffer_unmap (spectra, &map);
  return audio;
}

GstBuffer *
spec_inverse_batches_run (SpecInverseBatches *self, GstBuffer *spectra, gsize first,
    SpecInverseChunk chunk, GError **error)
{
  GError *cause = NULL;
  GstBuffer *audio = try_chunk (self, spectra, first, chunk, self->is_on_gpu, &cause);
  if (self->options.backend == SPEC_CHOOSE_AUTO &&
      g_error_matches (cause, SPEC_ERROR, SPEC_ERROR_GPU_FAILED)) {
    g_clear_error (&cause);
    audio = try_chunk (self, spectra, first, chunk, FALSE, &cause);
  }
  follow_status (self, FALSE);
  if (cause)
    g_propagate_error (error, cause);
  return audio;
}
