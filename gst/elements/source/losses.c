#include "gst/elements/source/losses.h"

typedef struct {
  gboolean has_decoder;
  gboolean each_packet_gives_audio;
  gboolean even_the_first; /* no packet is only a header or the codec's delay */
  gboolean has_given_audio;
  gboolean owes_audio;
} Watch;

static void
report (GstPad *pad)
{
  GST_ELEMENT_WARNING (GST_PAD_PARENT (pad), STREAM, DECODE, ("A packet was lost."), (NULL));
}

/* Whatever skips bytes marks its next packet as a discontinuity. A decoder's loss shows as two
 * packets in a row with no audio between them. */
static GstPadProbeReturn
on_packet (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  Watch *watch = data;
  GstBuffer *packet = GST_PAD_PROBE_INFO_BUFFER (info);
  if (GST_BUFFER_FLAG_IS_SET (packet, GST_BUFFER_FLAG_HEADER))
    return GST_PAD_PROBE_OK;
  if ((watch->has_given_audio && GST_BUFFER_IS_DISCONT (packet)) ||
      (watch->owes_audio && (watch->has_given_audio || watch->even_the_first)))
    report (pad);
  watch->owes_audio = watch->each_packet_gives_audio;
  watch->has_given_audio |= !watch->has_decoder;
  return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn
on_audio (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  Watch *watch = data;
  if (info->type & GST_PAD_PROBE_TYPE_BUFFER) {
    watch->owes_audio = FALSE;
    watch->has_given_audio = TRUE;
  } else if (GST_EVENT_TYPE (GST_PAD_PROBE_INFO_EVENT (info)) == GST_EVENT_EOS &&
      watch->owes_audio && watch->even_the_first) {
    report (pad);
  }
  return GST_PAD_PROBE_OK;
}

void
spec_watch_for_losses (GstPad *packets, GstPad *audio, const char *type)
{
  static const char *const steady[] = {"audio/mpeg", "audio/x-ac3", "audio/x-eac3", "audio/x-alac",
      "audio/x-flac", "audio/x-adpcm", "audio/x-tta", NULL};
  Watch *watch = g_rc_box_new0 (Watch);
  watch->has_decoder = audio != NULL;
  watch->each_packet_gives_audio = audio && g_strv_contains (steady, type);
  watch->even_the_first = g_str_equal (type, "audio/x-alac") || g_str_equal (type, "audio/x-tta");
  if (audio)
    gst_pad_add_probe (audio, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
        on_audio, g_rc_box_acquire (watch), g_rc_box_release);
  gst_pad_add_probe (packets, GST_PAD_PROBE_TYPE_BUFFER, on_packet, watch, g_rc_box_release);
}
