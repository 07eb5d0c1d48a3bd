/* The engine's blocks as GStreamer memory: output that lies on a GPU, and a pool of input buffers
 * that the GPU reads where they lie. */
#include "engine/backend/gpu.h"
#include "gst/elements/elements.h"
#include "gst/elements/spectrogram/private.h"
#include "gst/lib/tensors.h"

/* A shared part has only its head; the rest is its parent's. */
typedef struct {
  SpecDeviceMemoryHead head;
  gpointer holder;
  GDestroyNotify release;
  GMutex lock;
  SpecBlock *download;
} DeviceMemory;

G_DECLARE_FINAL_TYPE (GstGpuSpectrogramAllocator, gst_gpu_spectrogram_allocator, GST,
    GPU_SPECTROGRAM_ALLOCATOR, GstAllocator)

struct _GstGpuSpectrogramAllocator {
  SpecDeviceAllocatorHead head;
};

static GstAllocator *device_allocator;

G_DEFINE_TYPE (GstGpuSpectrogramAllocator, gst_gpu_spectrogram_allocator, GST_TYPE_ALLOCATOR)

static DeviceMemory *
get_owner (GstMemory *memory)
{
  return (DeviceMemory *) (memory->parent ? memory->parent : memory);
}

static SpecBlock *
download (const DeviceMemory *owner)
{
  const gsize size = owner->head.memory.maxsize;
  g_autoptr (GError) error = NULL;
  SpecBlock *copy = spec_block_new (SPEC_MEMORY_PLAIN, 0, size);
  if (copy && !spec_gpu_copy (owner->head.device, copy->data, owner->head.pointer, size, &error)) {
    GST_ERROR ("cannot download a buffer: %s", error->message);
    g_clear_pointer (&copy, spec_block_release);
  }
  return copy;
}

static gpointer
map_memory (GstMemory *memory, gsize maxsize, GstMapFlags flags)
{
  DeviceMemory *owner = get_owner (memory);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&owner->lock);
  if (!owner->download)
    owner->download = download (owner);
  return owner->download ? owner->download->data : NULL;
}

static void
unmap_memory (GstMemory *memory)
{
  /* The download is kept for the next map. */
}

static GstMemory *
share_memory (GstMemory *memory, gssize offset, gssize size)
{
  DeviceMemory *owner = get_owner (memory);
  DeviceMemory *part = g_new0 (DeviceMemory, 1);
  part->head.pointer = owner->head.pointer;
  part->head.device = owner->head.device;
  gst_memory_init (&part->head.memory, GST_MEMORY_FLAG_READONLY, memory->allocator,
      &owner->head.memory, memory->maxsize, 0, memory->offset + offset,
      size < 0 ? memory->size - offset : (gsize) size);
  return &part->head.memory;
}

static void
free_memory (GstAllocator *allocator, GstMemory *memory)
{
  DeviceMemory *self = (DeviceMemory *) memory;
  if (self->release) {
    self->release (self->holder);
    g_clear_pointer (&self->download, spec_block_release);
    g_mutex_clear (&self->lock);
  }
  g_free (self);
}

static GstMemory *
new_memory (gint device, void *pointer, gsize size, gpointer holder, GDestroyNotify release)
{
  DeviceMemory *self = g_new0 (DeviceMemory, 1);
  self->head.pointer = pointer;
  self->head.device = device;
  self->holder = holder;
  self->release = release;
  g_mutex_init (&self->lock);
  gst_memory_init (
      &self->head.memory, GST_MEMORY_FLAG_READONLY, device_allocator, NULL, size, 0, 0, size);
  return &self->head.memory;
}

/* Once CUDA has started, backend=auto chooses the GPU however short the input is. */
static GstMemory *
wrap_memory (
    gint device, void *pointer, gsize size, gpointer holder, GDestroyNotify release, GError **error)
{
  g_autoptr (GError) cause = NULL;
  if (spec_gpu_start (device, &cause))
    return new_memory (device, pointer, size, holder, release);
  g_set_error_literal (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND, cause->message);
  return NULL;
}

static void
gst_gpu_spectrogram_allocator_class_init (GstGpuSpectrogramAllocatorClass *klass)
{
  GST_ALLOCATOR_CLASS (klass)->free = free_memory;
}

static void
gst_gpu_spectrogram_allocator_init (GstGpuSpectrogramAllocator *self)
{
  GstAllocator *allocator = GST_ALLOCATOR (self);
  self->head.wrap = wrap_memory;
  allocator->mem_type = SPEC_DEVICE_MEMORY_TYPE;
  allocator->mem_map = map_memory;
  allocator->mem_unmap = unmap_memory;
  allocator->mem_share = share_memory;
  /* This also makes GStreamer put copies in system memory. */
  GST_OBJECT_FLAG_SET (allocator, GST_ALLOCATOR_FLAG_CUSTOM_ALLOC);
}

void
spec_device_allocator_register (void)
{
  device_allocator =
      gst_object_ref_sink (g_object_new (gst_gpu_spectrogram_allocator_get_type (), NULL));
  GST_OBJECT_FLAG_SET (device_allocator, GST_OBJECT_FLAG_MAY_BE_LEAKED);
  gst_allocator_register (SPEC_DEVICE_MEMORY_TYPE, gst_object_ref (device_allocator));
}

GstMemory *
spec_block_to_memory (SpecBlock *block, gsize size)
{
  const GDestroyNotify release = (GDestroyNotify) spec_block_release;
  return block->kind == SPEC_MEMORY_DEVICE
      ? new_memory (block->device, block->data, size, block, release)
      : gst_memory_new_wrapped (0, block->data, size, 0, size, block, release);
}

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
  gst_buffer_append_memory (*buffer, spec_block_to_memory (block, self->buffer_size));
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
