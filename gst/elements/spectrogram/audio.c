#include "gst/elements/spectrogram/audio.h"

#include <gst/audio/audio.h>

static gboolean
read_planes (SpecAudio *audio, const GstAudioMeta *meta, guint channels, GError **error)
{
  SpecChunk *whole = &audio->whole;
  const gsize plane_bytes = whole->count * audio->step_bytes;
  if (!meta) {
    whole->plane_stride = plane_bytes;
    return TRUE;
  }

  gboolean fits = meta->offsets && (guint) meta->info.channels == channels;
  for (guint i = 0; fits && i < channels; i++)
    fits = meta->offsets[i] <= audio->map.size - plane_bytes;
  if (!fits) {
    g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
        "A buffer's GstAudioMeta does not describe %u planes within its %zu bytes.", channels,
        audio->map.size);
    return FALSE;
  }

  const gsize first = meta->offsets[0];
  const gsize stride = channels > 1 ? meta->offsets[1] - first : 0;
  gboolean even = stride <= audio->map.size;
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
read_layout (SpecAudio *audio, const SpecInput *input, GError **error)
{
  const gsize sample_bytes = spec_format_bytes (input->format);
  const gsize frame_bytes = sample_bytes * input->channels;
  const gsize room = audio->map.size / frame_bytes;
  const GstAudioMeta *meta = gst_buffer_get_audio_meta (audio->buffer);
  if (meta && meta->samples > room) {
    g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
        "A buffer's GstAudioMeta claims %zu samples a channel, but its %zu bytes hold only %zu.",
        meta->samples, audio->map.size, room);
    return FALSE;
  }

  audio->whole = (SpecChunk){.data = audio->map.data, .count = meta ? meta->samples : room};
  audio->step_bytes = input->planar ? sample_bytes : frame_bytes;
  audio->stray_bytes = meta ? 0 : audio->map.size - room * frame_bytes;
  if (input->planar && audio->stray_bytes)
    audio->whole.count = 0; /* There is no telling where its planes start. */
  return !input->planar || audio->whole.count == 0 ||
      read_planes (audio, meta, input->channels, error);
}

SpecAudio *
spec_audio_new (GstBuffer *buffer, const SpecInput *input, GError **error)
{
  GstMapInfo map;
  if (!gst_buffer_map (buffer, &map, GST_MAP_READ)) {
    g_set_error (
        error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_READ, "An input buffer cannot be read.");
    gst_buffer_unref (buffer);
    return NULL;
  }

  g_autoptr (SpecAudio) audio = g_atomic_rc_box_new (SpecAudio);
  *audio = (SpecAudio){.buffer = buffer, .map = map};
  if (!read_layout (audio, input, error))
    return NULL;
  if (GST_BUFFER_FLAG_IS_SET (buffer, GST_BUFFER_FLAG_GAP))
    audio->whole.data = NULL;
  return g_steal_pointer (&audio);
}

SpecAudio *
spec_audio_ref (SpecAudio *audio)
{
  return g_atomic_rc_box_acquire (audio);
}

static void
release_buffer (gpointer data)
{
  SpecAudio *audio = data;
  gst_buffer_unmap (audio->buffer, &audio->map);
  gst_buffer_unref (audio->buffer);
}

void
spec_audio_unref (SpecAudio *audio)
{
  g_atomic_rc_box_release_full (audio, release_buffer);
}

SpecChunk
spec_audio_cut (const SpecAudio *audio, gint64 first, gint64 count)
{
  SpecChunk chunk = audio->whole;
  if (chunk.data)
    chunk.data += first * audio->step_bytes;
  chunk.count = count;
  return chunk;
}

gboolean
spec_audio_suits_jobs (const SpecAudio *audio, const SpecInput *input)
{
  const SpecChunk *whole = &audio->whole;
  const gsize alignment = input->format == SPEC_FORMAT_S24 ? 1 : spec_format_bytes (input->format);
  return whole->data && !whole->plane_offsets &&
      ((guintptr) whole->data | whole->plane_stride) % alignment == 0;
}
