/* What a buffer tells besides its spectra: its date, and how much audio is behind them. */
#include "gst/lib/internal.h"

#define SPEC_AVERAGE_META "GpuSpectrogramAverageMeta"
#define SPEC_AUDIO_TIME_FIELD "audio-time"
#define SPEC_PADDING_META "GpuSpectrogramPaddingMeta"
#define SPEC_AUDIO_FRAMES_FIELD "audio-frames"
#define SPEC_RUN_META "GpuSpectrogramRunMeta"
#define SPEC_RUN_LENGTH_FIELD "length"

static const char *const custom_metas[] = {
    SPEC_AVERAGE_META, SPEC_PADDING_META, SPEC_RUN_META, NULL};

void
spec_buffer_add_utc (GstBuffer *buffer, GstClockTime utc)
{
  g_autoptr (GstCaps) reference = gst_caps_new_empty_simple (SPEC_UTC_REFERENCE);
  gst_buffer_add_reference_timestamp_meta (buffer, reference, utc, GST_CLOCK_TIME_NONE);
}

static gboolean
is_utc (const GstReferenceTimestampMeta *meta)
{
  return gst_caps_get_size (meta->reference) > 0 &&
      gst_structure_has_name (gst_caps_get_structure (meta->reference, 0), SPEC_UTC_REFERENCE);
}

gboolean
spec_meta_is_ours (const GstMeta *meta)
{
  if (meta->info->api == GST_REFERENCE_TIMESTAMP_META_API_TYPE)
    return is_utc ((const GstReferenceTimestampMeta *) meta);
  return g_strv_contains (custom_metas, g_type_name (meta->info->type));
}

GstClockTime
gpu_spectrogram_buffer_get_utc (GstBuffer *buffer)
{
  g_return_val_if_fail (GST_IS_BUFFER (buffer), GST_CLOCK_TIME_NONE);
  gpointer state = NULL;
  const GstReferenceTimestampMeta *meta;
  while ((meta = (const GstReferenceTimestampMeta *) gst_buffer_iterate_meta_filtered (
              buffer, &state, GST_REFERENCE_TIMESTAMP_META_API_TYPE))) {
    if (is_utc (meta))
      return meta->timestamp;
  }
  return GST_CLOCK_TIME_NONE;
}

/* A custom meta is found by its name, so each copy of this library in a process reads it. */
static void
add_number (GstBuffer *buffer, const char *name, const char *field, guint64 number)
{
  static gsize registered;
  if (g_once_init_enter (&registered)) {
    const char *no_tags[] = {NULL};
    for (guint i = 0; custom_metas[i]; i++)
      if (!gst_meta_get_info (custom_metas[i]))
        gst_meta_register_custom (custom_metas[i], no_tags, NULL, NULL, NULL);
    g_once_init_leave (&registered, 1);
  }
  GstCustomMeta *meta = gst_buffer_add_custom_meta (buffer, name);
  gst_structure_set (gst_custom_meta_get_structure (meta), field, G_TYPE_UINT64, number, NULL);
}

/* G_MAXUINT64 if the buffer has no such meta. */
static guint64
get_number (GstBuffer *buffer, const char *name, const char *field)
{
  GstCustomMeta *meta = gst_buffer_get_custom_meta (buffer, name);
  guint64 number = G_MAXUINT64;
  if (meta)
    gst_structure_get_uint64 (gst_custom_meta_get_structure (meta), field, &number);
  return number;
}

void
spec_buffer_add_audio_time (GstBuffer *buffer, GstClockTime audio_time)
{
  add_number (buffer, SPEC_AVERAGE_META, SPEC_AUDIO_TIME_FIELD, audio_time);
}

GstClockTime
gpu_spectrogram_buffer_get_audio_time (GstBuffer *buffer)
{
  g_return_val_if_fail (GST_IS_BUFFER (buffer), GST_CLOCK_TIME_NONE);
  return get_number (buffer, SPEC_AVERAGE_META, SPEC_AUDIO_TIME_FIELD);
}

void
spec_buffer_add_audio_frames (GstBuffer *buffer, guint64 frames)
{
  add_number (buffer, SPEC_PADDING_META, SPEC_AUDIO_FRAMES_FIELD, frames);
}

gint64
gpu_spectrogram_buffer_get_audio_frames (GstBuffer *buffer)
{
  g_return_val_if_fail (GST_IS_BUFFER (buffer), -1);
  const guint64 frames = get_number (buffer, SPEC_PADDING_META, SPEC_AUDIO_FRAMES_FIELD);
  return frames > G_MAXINT64 ? -1 : (gint64) frames;
}

void
spec_buffer_add_run_length (GstBuffer *buffer, gint64 length)
{
  add_number (buffer, SPEC_RUN_META, SPEC_RUN_LENGTH_FIELD, length);
}

gint64
spec_buffer_get_run_length (GstBuffer *buffer)
{
  const guint64 length = get_number (buffer, SPEC_RUN_META, SPEC_RUN_LENGTH_FIELD);
  return length > SPEC_MOST_RUN_LENGTH ? -1 : (gint64) length;
}
