#include "gst/elements/source/formats.h"

#include "io/reader/decoder.h"

GstAudioFormat
spec_format_to_gst (SpecFormat format)
{
  static const GstAudioFormat formats[] = {
      [SPEC_FORMAT_U8] = GST_AUDIO_FORMAT_U8,
      [SPEC_FORMAT_S8] = GST_AUDIO_FORMAT_S8,
      [SPEC_FORMAT_S16] = GST_AUDIO_FORMAT_S16,
      [SPEC_FORMAT_S24] = GST_AUDIO_FORMAT_S24,
      [SPEC_FORMAT_S24_32] = GST_AUDIO_FORMAT_S24_32,
      [SPEC_FORMAT_S32] = GST_AUDIO_FORMAT_S32,
      [SPEC_FORMAT_F32] = GST_AUDIO_FORMAT_F32,
      [SPEC_FORMAT_F64] = GST_AUDIO_FORMAT_F64,
  };
  return formats[format];
}

SpecFormat
spec_format_from_gst (const GstAudioFormatInfo *stored)
{
  for (SpecFormat format = SPEC_FORMAT_U8; format <= SPEC_FORMAT_F64; format++)
    if (spec_format_to_gst (format) == stored->format)
      return format;
  return GST_AUDIO_FORMAT_INFO_IS_FLOAT (stored) ? SPEC_FORMAT_F64 : SPEC_FORMAT_S32;
}

/* GStreamer numbers the first nine speakers as WAV files do, and the next two one higher. Other
 * layouts would need their channels reordered, so they are left without positions. */
static guint64
get_channel_mask (const SpecReaderInfo *info)
{
  enum {
    SAME = 0x1FF,
    SIDES = 0x600,
    STEREO = 3
  };
  if (info->channels == 2)
    return STEREO;
  if (info->speakers & ~(SAME | SIDES) ||
      (guint) __builtin_popcount (info->speakers) != info->channels)
    return 0;
  return (info->speakers & SAME) | (info->speakers & SIDES) << 1;
}

GstCaps *
spec_make_audio_caps (const SpecReaderInfo *info)
{
  GstCaps *caps = gst_caps_new_simple ("audio/x-raw", "format", G_TYPE_STRING,
      gst_audio_format_to_string (spec_format_to_gst (info->format)), "layout", G_TYPE_STRING,
      "interleaved", "rate", G_TYPE_INT, info->rate, "channels", G_TYPE_INT, info->channels, NULL);
  if (info->channels > 1)
    gst_caps_set_simple (caps, "channel-mask", GST_TYPE_BITMASK, get_channel_mask (info), NULL);
  return caps;
}

void
spec_parse_audio_caps (const GstCaps *caps, GstAudioInfo *stored)
{
  const GstStructure *structure = gst_caps_get_structure (caps, 0);
  const char *name = gst_structure_get_string (structure, "format");
  const GstAudioFormat format =
      name ? gst_audio_format_from_string (name) : GST_AUDIO_FORMAT_UNKNOWN;
  const gboolean is_planar =
      g_strcmp0 (gst_structure_get_string (structure, "layout"), "non-interleaved") == 0;
  *stored = (GstAudioInfo){
      .layout = is_planar ? GST_AUDIO_LAYOUT_NON_INTERLEAVED : GST_AUDIO_LAYOUT_INTERLEAVED};
  gst_structure_get_int (structure, "rate", &stored->rate);
  gst_structure_get_int (structure, "channels", &stored->channels);
  if (format <= GST_AUDIO_FORMAT_ENCODED || stored->rate < 1 || stored->channels < 1 ||
      stored->channels > SPEC_READER_MOST_CHANNELS) {
    *stored = (GstAudioInfo){0};
    return;
  }
  stored->finfo = gst_audio_format_get_info (format);
  stored->bpf = stored->finfo->width / 8 * stored->channels;
}

GstBuffer *
spec_interleave (const GstAudioInfo *stored, GstBuffer *buffer)
{
  if (stored->layout == GST_AUDIO_LAYOUT_INTERLEAVED)
    return gst_buffer_ref (buffer);
  GstMapInfo map;
  if (!gst_buffer_map (buffer, &map, GST_MAP_READ))
    return NULL;
  const GstAudioMeta *meta = gst_buffer_get_audio_meta (buffer);
  const gsize width = stored->finfo->width / 8;
  const gsize count = meta ? meta->samples : map.size / stored->bpf;
  g_autofree guint8 *samples = g_malloc (count * stored->bpf + 1);
  gboolean fits = !meta || (meta->offsets && meta->info.channels == stored->channels);
  for (gint channel = 0; fits && channel < stored->channels; channel++) {
    const gsize offset = meta ? meta->offsets[channel] : channel * count * width;
    guint8 *out = samples + channel * width;
    fits = offset + count * width <= map.size;
    for (gsize i = 0; fits && i < count; i++) {
      if (width == sizeof (float))
        memcpy (out + i * stored->bpf, map.data + offset + i * width, sizeof (float));
      else
        memcpy (out + i * stored->bpf, map.data + offset + i * width, width);
    }
  }
  gst_buffer_unmap (buffer, &map);
  if (!fits)
    return NULL;
  GstBuffer *audio = count > 0
      ? gst_buffer_new_wrapped (g_steal_pointer (&samples), count * stored->bpf)
      : gst_buffer_new ();
  GST_BUFFER_PTS (audio) = GST_BUFFER_PTS (buffer);
  return audio;
}
