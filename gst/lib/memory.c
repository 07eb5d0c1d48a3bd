/* Spectra for other libraries, without a copy. */
#include "gst/lib/tensors.h"

typedef struct {
  DLManagedTensor managed;
  int64_t shape[3];
  int64_t strides[3];
  GstBuffer *buffer;
  GstMapInfo map; /* of a buffer in system memory */
} Tensor;

gconstpointer
gpu_spectrogram_buffer_get_device_pointer (GstBuffer *buffer, gint *device)
{
  g_return_val_if_fail (GST_IS_BUFFER (buffer), NULL);
  GstMemory *memory = gst_buffer_n_memory (buffer) == 1 ? gst_buffer_peek_memory (buffer, 0) : NULL;
  const SpecDeviceMemoryHead *head = memory && gst_memory_is_type (memory, SPEC_DEVICE_MEMORY_TYPE)
      ? (const SpecDeviceMemoryHead *) memory
      : NULL;
  if (device)
    *device = head ? head->device : -1;
  return head ? head->pointer + memory->offset : NULL;
}

void
gpu_spectrogram_tensor_free (DLManagedTensor *managed)
{
  Tensor *tensor = (Tensor *) managed;
  if (!tensor)
    return;
  if (tensor->map.memory)
    gst_buffer_unmap (tensor->buffer, &tensor->map);
  gst_buffer_unref (tensor->buffer);
  g_free (tensor);
}

static Tensor *
new_tensor (GstBuffer *buffer, const GpuSpectrogramInfo *info, gsize frames)
{
  const gboolean complex = info->output == GPU_SPECTROGRAM_OUTPUT_COMPLEX;
  const guint bits = 8 * info->frame_bytes / info->channels / info->bins;
  Tensor *tensor = g_new (Tensor, 1);
  *tensor = (Tensor){
      .managed.dl_tensor.ndim = G_N_ELEMENTS (tensor->shape),
      .managed.dl_tensor.dtype = {complex ? kDLComplex : kDLFloat, bits, 1},
      .managed.dl_tensor.shape = tensor->shape,
      .managed.dl_tensor.strides = tensor->strides,
      .managed.deleter = gpu_spectrogram_tensor_free,
      .shape = {(int64_t) frames, info->channels, info->bins},
      .strides = {(int64_t) info->channels * info->bins, info->bins, 1},
      .buffer = gst_buffer_ref (buffer),
  };
  return tensor;
}

DLManagedTensor *
gpu_spectrogram_buffer_to_dlpack (GstBuffer *buffer, const GstCaps *caps, GError **error)
{
  g_return_val_if_fail (GST_IS_BUFFER (buffer), NULL);
  g_autoptr (GpuSpectrogramInfo) info = gpu_spectrogram_info_new_from_caps (caps, error);
  gsize frames = 0;
  if (!info ||
      !gpu_spectrogram_info_count_frames (info, gst_buffer_get_size (buffer), &frames, error))
    return NULL;

  Tensor *tensor = new_tensor (buffer, info, frames);
  DLTensor *view = &tensor->managed.dl_tensor;
  gint device = 0;
  view->data = (void *) gpu_spectrogram_buffer_get_device_pointer (buffer, &device);
  if (view->data) {
    view->device = (DLDevice){kDLCUDA, device};
  } else if (gst_buffer_map (buffer, &tensor->map, GST_MAP_READ)) {
    view->data = tensor->map.data;
    view->device = (DLDevice){kDLCPU, 0};
  } else {
    g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_READ, "The buffer cannot be read.");
    gpu_spectrogram_tensor_free (&tensor->managed);
    return NULL;
  }
  return &tensor->managed;
}

static void
free_versioned (struct DLManagedTensorVersioned *versioned)
{
  gpu_spectrogram_tensor_free (versioned->manager_ctx);
  g_free (versioned);
}

static gboolean
is_shared (GstBuffer *buffer)
{
  if (!gst_buffer_is_writable (buffer) || gst_buffer_n_memory (buffer) != 1)
    return TRUE;
  /* Device memory is always flagged read-only, because a map gives only a download of it. */
  GstMemory *memory = gst_buffer_peek_memory (buffer, 0);
  return memory->parent || GST_MINI_OBJECT_REFCOUNT_VALUE (memory) > 1 ||
      (GST_MEMORY_IS_READONLY (memory) && !gst_memory_is_type (memory, SPEC_DEVICE_MEMORY_TYPE));
}

struct DLManagedTensorVersioned *
gpu_spectrogram_buffer_to_dlpack_versioned (GstBuffer *buffer, const GstCaps *caps, GError **error)
{
  g_return_val_if_fail (GST_IS_BUFFER (buffer), NULL);
  const guint64 flags = is_shared (buffer) ? DLPACK_FLAG_BITMASK_READ_ONLY : 0;
  DLManagedTensor *plain = gpu_spectrogram_buffer_to_dlpack (buffer, caps, error);
  if (!plain)
    return NULL;
  const struct DLManagedTensorVersioned versioned = {
      {1, 0}, plain, free_versioned, flags, plain->dl_tensor};
  return g_memdup2 (&versioned, sizeof versioned);
}
