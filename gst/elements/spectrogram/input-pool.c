#include "gst/elements/spectrogram/input-pool.h"

#include "gst/elements/spectrogram/block-memory.h"

G_DECLARE_FINAL_TYPE (GstGpuSpectrogramInputPool, gst_gpu_spectrogram_input_pool, GST,
    GPU_SPECTROGRAM_INPUT_POOL, GstBufferPool)

struct _GstGpuSpectrogramInputPool {
  GstBufferPool parent;
  SpecMemoryKind kind;
  gint device;
  guint buffer_size;
};

G_DEFINE_TYPE (GstGpuSpectrogramInputPool, gst_gpu_spectrogram_input_pool, GST_TYPE_BUFFER_POOL)

static gboolean
set_config (GstBufferPool *pool, GstStructure *config)
{
  GstGpuSpectrogramInputPool *self = GST_GPU_SPECTROGRAM_INPUT_POOL (pool);
  GstBufferPoolClass *parent = gst_gpu_spectrogram_input_pool_parent_class;
  return gst_buffer_pool_config_get_params (config, NULL, &self->buffer_size, NULL, NULL) &&
      self->buffer_size > 0 && parent->set_config (pool, config);
}

static GstFlowReturn
alloc_buffer (GstBufferPool *pool, GstBuffer **buffer, GstBufferPoolAcquireParams *params)
{
  const GstGpuSpectrogramInputPool *self = GST_GPU_SPECTROGRAM_INPUT_POOL (pool);
  SpecBlock *block = spec_block_new (self->kind, self->device, self->buffer_size);
  if (!block)
    block = spec_block_new (SPEC_MEMORY_PLAIN, 0, self->buffer_size);
  if (!block)
    return GST_FLOW_ERROR;

  *buffer = gst_buffer_new ();
  gst_buffer_append_memory (*buffer, spec_host_memory_new (block, self->buffer_size));
  return GST_FLOW_OK;
}

static void
gst_gpu_spectrogram_input_pool_class_init (GstGpuSpectrogramInputPoolClass *klass)
{
  GST_BUFFER_POOL_CLASS (klass)->set_config = set_config;
  GST_BUFFER_POOL_CLASS (klass)->alloc_buffer = alloc_buffer;
}

static void
gst_gpu_spectrogram_input_pool_init (GstGpuSpectrogramInputPool *self)
{
}

GstBufferPool *
spec_input_pool_new (SpecMemoryKind kind, gint device, guint buffer_size)
{
  GstGpuSpectrogramInputPool *self =
      gst_object_ref_sink (g_object_new (gst_gpu_spectrogram_input_pool_get_type (), NULL));
  self->kind = kind;
  self->device = device;

  GstBufferPool *pool = GST_BUFFER_POOL (self);
  GstStructure *config = gst_buffer_pool_get_config (pool);
  gst_buffer_pool_config_set_params (config, NULL, buffer_size, 0, 0);
  if (!gst_buffer_pool_set_config (pool, config) || !gst_buffer_pool_set_active (pool, TRUE))
    gst_clear_object (&pool);
  return pool;
}
