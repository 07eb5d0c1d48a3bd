/* Audio from other libraries, without a copy. */
#include <gst/audio/audio.h>

#include "engine/plan/settings.h"
#include "gst/lib/tensors.h"

typedef struct {
  GstAudioInfo info;
  gsize samples;
  gsize plane_bytes; /* from one channel to the next, if they are not interleaved */
  gsize size;
} Layout;

G_GNUC_PRINTF (2, 3)
static gboolean
refuse (GError **error, const char *format, ...)
{
  va_list arguments;
  va_start (arguments, format);
  g_propagate_error (
      error, g_error_new_valist (GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT, format, arguments));
  va_end (arguments);
  return FALSE;
}

static GstAudioFormat
find_format (DLDataType type)
{
  static const struct {
    guint code;
    guint bits;
    GstAudioFormat format;
  } formats[] = {
      {kDLFloat, 32, GST_AUDIO_FORMAT_F32},
      {kDLFloat, 64, GST_AUDIO_FORMAT_F64},
      {kDLInt, 8, GST_AUDIO_FORMAT_S8},
      {kDLInt, 16, GST_AUDIO_FORMAT_S16},
      {kDLInt, 32, GST_AUDIO_FORMAT_S32},
      {kDLUInt, 8, GST_AUDIO_FORMAT_U8},
      {kDLUInt, 16, GST_AUDIO_FORMAT_U16},
  };
  for (guint i = 0; i < G_N_ELEMENTS (formats); i++)
    if (formats[i].code == type.code && formats[i].bits == type.bits && type.lanes == 1)
      return formats[i].format;
  return GST_AUDIO_FORMAT_UNKNOWN;
}

static gboolean
read_layout (const DLTensor *tensor, guint rate, Layout *layout, GError **error)
{
  const GstAudioFormat format = find_format (tensor->dtype);
  if (format == GST_AUDIO_FORMAT_UNKNOWN)
    return refuse (
        error, "The tensor must be of float32, float64, int8, uint8, int16, uint16 or int32.");
  if (rate < 1 || rate > G_MAXINT)
    return refuse (error, "The rate must be from 1 to %d Hz, not %u.", G_MAXINT, rate);
  if (tensor->ndim != 1 && tensor->ndim != 2)
    return refuse (error,
        "The tensor has %d dimensions. It must be [samples] or [channels][samples].", tensor->ndim);

  const gint last = tensor->ndim - 1;
  const gint64 channels = last ? tensor->shape[0] : 1, samples = tensor->shape[last];
  if (channels < 1 || channels > SPEC_MAX_CHANNELS || samples < 0)
    return refuse (error,
        "The tensor has %" G_GINT64_FORMAT " channels, and from 1 to %d can be analysed. If it is "
        "[samples][channels], transpose it.",
        channels, SPEC_MAX_CHANNELS);

  const gint64 step = tensor->strides && samples > 1 ? tensor->strides[last] : channels;
  const gint64 plane =
      tensor->strides && channels > 1 && samples > 0 ? tensor->strides[0] : samples;
  const gboolean interleaved = step == channels && (channels == 1 || samples == 0 || plane == 1);
  if (!interleaved && ((tensor->strides && samples > 1 && step != 1) || plane < samples))
    return refuse (error,
        "The tensor's samples are neither adjacent nor interleaved. Make it contiguous first.");

  const gsize bytes = tensor->dtype.bits / 8;
  gst_audio_info_init (&layout->info);
  gst_audio_info_set_format (&layout->info, format, (gint) rate, (gint) channels, NULL);
  layout->info.layout =
      interleaved ? GST_AUDIO_LAYOUT_INTERLEAVED : GST_AUDIO_LAYOUT_NON_INTERLEAVED;
  layout->samples = samples;
  layout->plane_bytes = plane * bytes;
  layout->size = (interleaved ? channels * samples : (channels - 1) * plane + samples) * bytes;
  return TRUE;
}

/* Making an element loads the plugin, which registers the allocator. */
static GstAllocator *
find_device_allocator (void)
{
  GstAllocator *allocator = gst_allocator_find (SPEC_DEVICE_MEMORY_TYPE);
  GstElement *element = allocator ? NULL : gst_element_factory_make ("gpuspectrogram", NULL);
  if (!element)
    return allocator;
  gst_object_unref (gst_object_ref_sink (element));
  return gst_allocator_find (SPEC_DEVICE_MEMORY_TYPE);
}

static GstMemory *
wrap_memory (
    const DLTensor *tensor, gsize size, gpointer owner, GDestroyNotify release, GError **error)
{
  /* An empty tensor may have no address, but a GstMemory needs one. */
  guint8 *data = size ? (guint8 *) tensor->data + tensor->byte_offset : owner;
  const DLDeviceType place = tensor->device.device_type;
  if (size == 0 || place == kDLCPU || place == kDLCUDAHost)
    return gst_memory_new_wrapped (GST_MEMORY_FLAG_READONLY, data, size, 0, size, owner, release);
  if (place != kDLCUDA && place != kDLCUDAManaged) {
    refuse (error, "The tensor is neither in system memory nor on a CUDA device.");
    return NULL;
  }

  g_autoptr (GstAllocator) allocator = find_device_allocator ();
  if (!allocator) {
    g_set_error (error, GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN,
        "A tensor on a GPU needs the gpuspectrogram plugin, of a release as new as this library.");
    return NULL;
  }
  return ((SpecDeviceAllocatorHead *) allocator)
      ->wrap (tensor->device.device_id, data, size, owner, release, error);
}

static GstBuffer *
new_buffer (const DLTensor *tensor, guint rate, gpointer owner, GDestroyNotify release,
    GstCaps **caps, GError **error)
{
  Layout layout = {0};
  GstMemory *memory = read_layout (tensor, rate, &layout, error)
      ? wrap_memory (tensor, layout.size, owner, release, error)
      : NULL;
  if (!memory)
    return NULL;

  GstBuffer *buffer = gst_buffer_new ();
  gst_buffer_append_memory (buffer, memory);
  if (layout.info.layout == GST_AUDIO_LAYOUT_NON_INTERLEAVED) {
    gsize offsets[SPEC_MAX_CHANNELS];
    for (gint channel = 0; channel < layout.info.channels; channel++)
      offsets[channel] = channel * layout.plane_bytes;
    gst_buffer_add_audio_meta (buffer, &layout.info, layout.samples, offsets);
  }
  if (caps)
    *caps = gst_audio_info_to_caps (&layout.info);
  return buffer;
}

static void
delete_tensor (gpointer data)
{
  DLManagedTensor *tensor = data;
  if (tensor->deleter)
    tensor->deleter (tensor);
}

GstBuffer *
gpu_spectrogram_buffer_new_from_dlpack (
    DLManagedTensor *tensor, guint rate, GstCaps **caps, GError **error)
{
  g_return_val_if_fail (tensor != NULL, NULL);
  return new_buffer (&tensor->dl_tensor, rate, tensor, delete_tensor, caps, error);
}

static void
delete_versioned_tensor (gpointer data)
{
  struct DLManagedTensorVersioned *tensor = data;
  if (tensor->deleter)
    tensor->deleter (tensor);
}

GstBuffer *
gpu_spectrogram_buffer_new_from_dlpack_versioned (
    struct DLManagedTensorVersioned *tensor, guint rate, GstCaps **caps, GError **error)
{
  g_return_val_if_fail (tensor != NULL, NULL);
  if (tensor->version.major == 1)
    return new_buffer (&tensor->dl_tensor, rate, tensor, delete_versioned_tensor, caps, error);
  refuse (error, "The tensor is of DLPack %u, and only DLPack 1 is known.", tensor->version.major);
  return NULL;
}
