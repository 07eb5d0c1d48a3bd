/* Maps an input buffer, and checks it against the caps. */
#include <gst/audio/audio.h>

#include "gst/elements/spectrogram/private.h"
#include "gst/lib/gpuspectrogram.h"

static gboolean
read_planes (SpecAudio *audio, const GstAudioMeta *meta, guint channels, GError **error)
{
  SpecChunk *whole = &audio->whole;
  const gsize size = audio->size;
  const gsize plane_bytes = whole->count * audio->step_bytes;
  if (!meta) {
    whole->plane_stride = plane_bytes;
    return TRUE;
  }

  gboolean fits = meta->offsets && (guint) meta->info.channels == channels;
  for (guint i = 0; fits && i < channels; i++)
    fits = meta->offsets[i] <= size - plane_bytes;
  if (!fits) {
    g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
        "A buffer's GstAudioMeta does not describe %u planes within its %zu bytes.", channels,
        size);
    return FALSE;
  }

  const gsize first = meta->offsets[0];
  const gsize stride = channels > 1 ? meta->offsets[1] - first : 0;
  gboolean even = stride <= size;
  for (guint i = 0; even && i < channels; i++)
    even = meta->offsets[i] == first + i * stride;
  if (even) {
    whole->data += first;
    whole->plane_stride = stride;
  } else {
    whole->plane_offsets = meta->offsets;
  }
  return TRUE;
}

static gboolean
read_layout (SpecAudio *audio, const guint8 *data, const GstAudioMeta *meta, const SpecInput *input,
    GError **error)
{
  const gsize size = audio->size;
  const gsize frame_bytes = spec_input_sample_bytes (input);
  const gsize room = size / frame_bytes;
  if (meta && meta->samples > room) {
    g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
        "A buffer's GstAudioMeta claims %zu samples a channel, but its %zu bytes hold only %zu.",
        meta->samples, size, room);
    return FALSE;
  }

  audio->whole = (SpecChunk){.data = data, .count = meta ? meta->samples : room};
  audio->step_bytes = spec_input_sample_stride (input);
  audio->stray_bytes = meta ? 0 : size - room * frame_bytes;
  if (input->planar && audio->stray_bytes)
    audio->whole.count = 0; /* There is no telling where its planes start. */
  return !input->planar || audio->whole.count == 0 ||
      read_planes (audio, meta, input->channels, error);
}

typedef struct {
  GstBuffer *buffer;
  GstMapInfo map;
} Mapping;

static void
release_mapping (gpointer data)
{
  g_autofree Mapping *mapping = data;
  gst_buffer_unmap (mapping->buffer, &mapping->map);
  gst_buffer_unref (mapping->buffer);
}

static gboolean
map_buffer (SpecAudio *audio, GstBuffer *buffer, GError **error)
{
  if (!gst_buffer_map (buffer, &audio->map, GST_MAP_READ)) {
    g_set_error (
        error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_READ, "An input buffer cannot be read.");
    return FALSE;
  }
  if (audio->size < SPEC_IN_PLACE_BYTES) {
    audio->mapped = buffer;
    return TRUE;
  }
  const Mapping mapping = {gst_buffer_ref (buffer), audio->map};
  audio->bytes = g_bytes_new_with_free_func (
      mapping.map.data, mapping.map.size, release_mapping, g_memdup2 (&mapping, sizeof mapping));
  return TRUE;
}

gboolean
spec_audio_read (SpecAudio *audio, GstBuffer *buffer, const SpecInput *input, GError **error)
{
  gint device = -1;
  const void *on_device = gpu_spectrogram_buffer_get_device_pointer (buffer, &device);
  audio->size = gst_buffer_get_size (buffer);
  if (on_device)
    audio->bytes = g_bytes_new_with_free_func (
        on_device, audio->size, (GDestroyNotify) gst_mini_object_unref, gst_buffer_ref (buffer));
  else if (!map_buffer (audio, buffer, error))
    return FALSE;
  const guint8 *data = on_device ? on_device : audio->map.data;
  if (!read_layout (audio, data, gst_buffer_get_audio_meta (buffer), input, error))
    return FALSE;
  audio->whole.is_on_device = on_device != NULL;
  audio->whole.device = device;
  if (GST_BUFFER_FLAG_IS_SET (buffer, GST_BUFFER_FLAG_GAP))
    audio->whole.data = NULL;
  return TRUE;
}

void
spec_audio_clear (SpecAudio *audio)
{
  if (audio->mapped)
    gst_buffer_unmap (g_steal_pointer (&audio->mapped), &audio->map);
  g_clear_pointer (&audio->bytes, g_bytes_unref);
}
