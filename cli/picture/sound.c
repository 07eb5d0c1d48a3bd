#include "cli/picture/sound.h"

#include <gst/audio/audio.h>

typedef struct {
  GstClockTime longest;
  GstClockTime end;     /* of the audio so far, or the segment's start, in the input's time */
  GstClockTime removed; /* from the gaps so far */
  gboolean has_audio;
} Timeline;

/* Takes `event`, and returns it with no stop: audiorate would add silence up to that. */
static GstEvent *
start_segment (Timeline *timeline, GstEvent *event)
{
  GstSegment segment;
  gst_event_copy_segment (event, &segment);
  gst_event_unref (event);
  *timeline = (Timeline){.longest = timeline->longest, .end = segment.start};
  segment.stop = GST_CLOCK_TIME_NONE;
  return gst_event_new_segment (&segment);
}

static GstBuffer *
move_buffer (Timeline *timeline, GstPad *pad, GstBuffer *buffer)
{
  const GstClockTime pts = GST_BUFFER_PTS (buffer);
  if (GST_BUFFER_IS_DISCONT (buffer) && pts > timeline->end) {
    const GstClockTime gap = pts - timeline->end;
    const GstClockTime kept = timeline->has_audio ? MIN (gap, timeline->longest) : 0;
    /* With this event, the audio before the gap scrolls away under its own dates. */
    if (kept > 0)
      gst_pad_push_event (pad, gst_event_new_gap (timeline->end - timeline->removed, kept));
    timeline->removed += gap - kept;
  }
  timeline->end = pts + GST_BUFFER_DURATION (buffer);
  timeline->has_audio = TRUE;
  buffer = gst_buffer_make_writable (buffer);
  GST_BUFFER_PTS (buffer) = pts - timeline->removed;
  GST_BUFFER_DTS (buffer) = GST_CLOCK_TIME_NONE;
  return buffer;
}

static GstPadProbeReturn
move_data (GstPad *pad, GstPadProbeInfo *info, gpointer timeline)
{
  gpointer data = GST_PAD_PROBE_INFO_DATA (info);
  if (GST_IS_BUFFER (data))
    GST_PAD_PROBE_INFO_DATA (info) = move_buffer (timeline, pad, data);
  else if (GST_EVENT_TYPE (data) == GST_EVENT_SEGMENT)
    GST_PAD_PROBE_INFO_DATA (info) = start_segment (timeline, data);
  return GST_PAD_PROBE_OK;
}

void
spec_picture_shorten_gaps (GstPad *pad, GstClockTime longest)
{
  Timeline *timeline = g_new (Timeline, 1);
  *timeline = (Timeline){.longest = longest};
  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
      move_data, timeline, g_free);
}

static GstEvent *
make_mono_caps (GstAudioInfo *input, GstEvent *event)
{
  GstCaps *caps = NULL;
  gst_event_parse_caps (event, &caps);
  gst_audio_info_from_caps (input, caps);
  GstAudioInfo mono;
  gst_audio_info_set_format (&mono, GST_AUDIO_FORMAT_F32, input->rate, 1, NULL);
  g_autoptr (GstCaps) mono_caps = gst_audio_info_to_caps (&mono);
  return gst_event_new_caps (mono_caps);
}

static GstBuffer *
mix_buffer (const GstAudioInfo *input, GstBuffer *buffer)
{
  GstMapInfo map = GST_MAP_INFO_INIT;
  const gboolean is_mapped = gst_buffer_map (buffer, &map, GST_MAP_READ);
  const gsize count = is_mapped && input->bpf > 0 ? map.size / input->bpf : 0;
  const gboolean is_float = GST_AUDIO_INFO_IS_FLOAT (input);
  const gdouble divisor = input->channels * (is_float ? 1 : -(gdouble) G_MININT32);

  /* GStreamer unpacks floats to doubles, and integers to 32 bits. */
  g_autofree gpointer sample = g_new (gdouble, input->channels);
  float *means = g_new (float, MAX (count, 1));
  for (gsize i = 0; i < count; i++) {
    input->finfo->unpack_func (input->finfo, 0, sample, map.data + i * input->bpf, input->channels);
    gdouble sum = 0;
    for (gint c = 0; c < input->channels; c++)
      sum += is_float ? ((const gdouble *) sample)[c] : ((const gint32 *) sample)[c];
    means[i] = (float) (sum / divisor);
  }
  if (is_mapped)
    gst_buffer_unmap (buffer, &map);

  GstBuffer *mixed = gst_buffer_new_wrapped (means, count * sizeof *means);
  gst_buffer_copy_into (mixed, buffer, GST_BUFFER_COPY_FLAGS | GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
  return mixed;
}

static GstPadProbeReturn
mix_data (GstPad *pad, GstPadProbeInfo *info, gpointer input)
{
  gpointer original = GST_PAD_PROBE_INFO_DATA (info);
  if (GST_IS_BUFFER (original))
    GST_PAD_PROBE_INFO_DATA (info) = mix_buffer (input, original);
  else if (GST_EVENT_TYPE (original) == GST_EVENT_CAPS)
    GST_PAD_PROBE_INFO_DATA (info) = make_mono_caps (input, original);
  else
    return GST_PAD_PROBE_OK;
  gst_mini_object_unref (original);
  return GST_PAD_PROBE_OK;
}

void
spec_picture_mix_to_mono (GstPad *pad)
{
  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, mix_data,
      gst_audio_info_new (), (GDestroyNotify) gst_audio_info_free);
}
