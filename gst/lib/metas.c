/* What a buffer tells besides its spectra: its date, and how much audio is behind an average. */
#include "gst/lib/metas.h"

#include "gst/lib/gpuspectrogram.h"

void
spec_buffer_add_utc (GstBuffer *buffer, GstClockTime utc)
{
  g_autoptr (GstCaps) reference = gst_caps_new_empty_simple (SPEC_UTC_REFERENCE);
  gst_buffer_add_reference_timestamp_meta (buffer, reference, utc, GST_CLOCK_TIME_NONE);
}

GstClockTime
gpu_spectrogram_buffer_get_utc (GstBuffer *buffer)
{
  g_return_val_if_fail (GST_IS_BUFFER (buffer), GST_CLOCK_TIME_NONE);
  gpointer state = NULL;
  const GstReferenceTimestampMeta *meta;
  while ((meta = (const GstReferenceTimestampMeta *) gst_buffer_iterate_meta_filtered (
              buffer, &state, GST_REFERENCE_TIMESTAMP_META_API_TYPE))) {
    if (gst_caps_get_size (meta->reference) > 0 &&
        gst_structure_has_name (gst_caps_get_structure (meta->reference, 0), SPEC_UTC_REFERENCE))
      return meta->timestamp;
  }
  return GST_CLOCK_TIME_NONE;
}

/* A custom meta is found by its name, so each copy of this library in a process reads it. */
void
spec_buffer_add_audio_time (GstBuffer *buffer, GstClockTime audio_time)
{
  static gsize registered;
  if (g_once_init_enter (&registered)) {
    const char *no_tags[] = {NULL};
    if (!gst_meta_get_info (SPEC_AVERAGE_META))
      gst_meta_register_custom (SPEC_AVERAGE_META, no_tags, NULL, NULL, NULL);
    g_once_init_leave (&registered, 1);
  }
  GstCustomMeta *meta = gst_buffer_add_custom_meta (buffer, SPEC_AVERAGE_META);
  gst_structure_set (
      gst_custom_meta_get_structure (meta), SPEC_AUDIO_TIME_FIELD, G_TYPE_UINT64, audio_time, NULL);
}

GstClockTime
gpu_spectrogram_buffer_get_audio_time (GstBuffer *buffer)
{
  g_return_val_if_fail (GST_IS_BUFFER (buffer), GST_CLOCK_TIME_NONE);
  GstCustomMeta *meta = gst_buffer_get_custom_meta (buffer, SPEC_AVERAGE_META);
  guint64 audio_time = GST_CLOCK_TIME_NONE;
  if (meta)
    gst_structure_get_uint64 (
        gst_custom_meta_get_structure (meta), SPEC_AUDIO_TIME_FIELD, &audio_time);
  return audio_time;
}
