#include "gst/elements/source/opus-track.h"

#include <gst/audio/audio.h>
#include <gst/pbutils/pbutils.h>

static GstBuffer *
get_header (GstCaps *caps)
{
  const GValue *headers =
      gst_structure_get_value (gst_caps_get_structure (caps, 0), "streamheader");
  if (headers && GST_VALUE_HOLDS_ARRAY (headers) && gst_value_array_get_size (headers) > 0)
    return g_value_dup_boxed (gst_value_array_get_value (headers, 0));

  guint32 rate;
  guint8 channels, family, streams, coupled;
  guint8 mapping[256];
  if (!gst_codec_utils_opus_parse_caps (
          caps, &rate, &channels, &family, &streams, &coupled, mapping))
    return NULL;
  return gst_codec_utils_opus_create_header (
      rate, channels, family, streams, coupled, mapping, 0, 0);
}

SpecCodec *
spec_opus_track_new (GstCaps *caps, guint rate)
{
  g_autoptr (GstBuffer) header = get_header (caps);
  guint8 bytes[512];
  return header ? spec_opus_new (bytes, gst_buffer_extract (header, 0, bytes, sizeof bytes), rate)
                : NULL;
}

/* Containers tell of the delay in three ways: in the header, in a meta, or by the segment. */
GstBuffer *
spec_opus_track_decode (SpecCodec *codec, const GstSegment *segment, GstBuffer *packet)
{
  GstMapInfo map;
  if (!gst_buffer_map (packet, &map, GST_MAP_READ))
    return NULL;
  const gboolean is_header = map.size >= 8 &&
      (memcmp (map.data, "OpusHead", 8) == 0 || memcmp (map.data, "OpusTags", 8) == 0);
  const gint count = is_header ? 0 : codec->count (codec, map.data, map.size);
  const gsize sample_bytes = codec->channels * sizeof (float);
  g_autofree float *samples = g_malloc ((MAX (count, 0) + 1) * sample_bytes);
  const gboolean decoded = count >= 0 && codec->decode (codec, map.data, map.size, samples, count);
  gst_buffer_unmap (packet, &map);
  if (!decoded)
    return NULL;

  const GstClockTime time = GST_BUFFER_PTS (packet);
  guint64 first = codec->delay;
  guint64 end = count;
  const GstAudioClippingMeta *clipping = gst_buffer_get_audio_clipping_meta (packet);
  if (clipping && clipping->format == GST_FORMAT_DEFAULT) {
    first = MAX (first, clipping->start / codec->granule_step);
    end -= MIN (end, clipping->end / codec->granule_step);
  }
  if (GST_CLOCK_TIME_IS_VALID (time) && time < segment->start)
    first =
        MAX (first, gst_util_uint64_scale_round (segment->start - time, codec->rate, GST_SECOND));
  first = MIN (first, end);
  codec->delay -= MIN (codec->delay, (guint) count);

  float *block = g_steal_pointer (&samples);
  GstBuffer *audio = gst_buffer_new_wrapped_full (0, block, (count + 1) * sample_bytes,
      first * sample_bytes, (end - first) * sample_bytes, block, g_free);
  GST_BUFFER_PTS (audio) = first == 0 ? time : GST_CLOCK_TIME_NONE;
  return audio;
}
