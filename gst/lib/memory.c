/* Spectra for other libraries, without a copy. */
#include "gst/lib/internal.h"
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

guint64
gpu_spectrogram_buffer_get_device_address (GstBuffer *buffer, gint *device)
{
  return (guintptr) gpu_spectrogram_buffer_get_device_pointer (buffer, device);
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

/* These two fill in the shape and the type. */

static gboolean
describe_frames (Tensor *tensor, const GstCaps *caps, gsize size, GError **error)
{
  g_autoptr (GpuSpectrogramInfo) info = gpu_spectrogram_info_new_from_caps (caps, error);
  gsize frames = 0;
  if (!info || !gpu_spectrogram_info_count_frames (info, size, &frames, error))
    return FALSE;
  const gboolean complex = spec_info_is_complex (info);
  const guint bits = 8 * info->frame_bytes / info->channels / info->bins;
  *tensor = (Tensor){.managed.dl_tensor.dtype = {complex ? kDLComplex : kDLFloat, bits, 1},
      .shape = {(int64_t) frames, info->channels, info->bins}};
  return TRUE;
}

/* The caps list the innermost size first, and start with a 2 for complex values. */
static gboolean
describe_clip (Tensor *tensor, const GstStructure *fields, gsize size, GError **error)
{
  const char *type = gst_structure_get_string (fields, "types");
  const char *dimensions = gst_structure_get_string (fields, "dimensions");
  g_auto (GStrv) sizes = g_strsplit (dimensions ? dimensions : "", ":", -1);
  const gboolean halves = g_strcmp0 (type, "float16") == 0;
  const gboolean complex = !halves && g_strv_length (sizes) == 4 && g_str_equal (sizes[0], "2");
  const guint bits = halves ? 16 : complex ? 64 : 32;
  *tensor = (Tensor){.managed.dl_tensor.dtype = {complex ? kDLComplex : kDLFloat, bits, 1}};

  guint64 bytes = bits / 8, count = 0;
  gboolean fits = g_strv_length (sizes) == 3U + complex && (halves || !g_strcmp0 (type, "float32"));
  for (guint i = 0; i < 3 && fits; i++) {
    fits = g_ascii_string_to_unsigned (sizes[complex + i], 10, 1, G_MAXINT, &count, NULL) &&
        g_uint64_checked_mul (&bytes, bytes, count);
    tensor->shape[2 - i] = (int64_t) count;
  }
  if (fits && bytes == size)
    return TRUE;
  g_autofree char *text = gst_structure_to_string (fields);
  g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
      "A buffer of %zu bytes is not a clip with the caps %s", size, text);
  return FALSE;
}

DLManagedTensor *
gpu_spectrogram_buffer_to_dlpack (GstBuffer *buffer, const GstCaps *caps, GError **error)
{
  g_return_val_if_fail (GST_IS_BUFFER (buffer), NULL);
  const GstStructure *fields =
      caps && gst_caps_get_size (caps) == 1 ? gst_caps_get_structure (caps, 0) : NULL;
  const gsize size = gst_buffer_get_size (buffer);
  Tensor described;
  if (!(fields && gst_structure_has_name (fields, "other/tensors")
              ? describe_clip (&described, fields, size, error)
              : describe_frames (&described, caps, size, error)))
    return NULL;

  Tensor *tensor = g_memdup2 (&described, sizeof described);
  tensor->managed.deleter = gpu_spectrogram_tensor_free;
  tensor->strides[0] = tensor->shape[1] * tensor->shape[2];
  tensor->strides[1] = tensor->shape[2];
  tensor->strides[2] = 1;
  tensor->buffer = gst_buffer_ref (buffer);
  DLTensor *view = &tensor->managed.dl_tensor;
  view->ndim = G_N_ELEMENTS (tensor->shape);
  view->shape = tensor->shape;
  view->strides = tensor->strides;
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
