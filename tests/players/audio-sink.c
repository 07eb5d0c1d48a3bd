#include "tests/players/audio-sink.h"

#include <gst/audio/audio.h>

G_DECLARE_FINAL_TYPE (SilentSink, silent_sink, SILENT, SINK, GstAudioSink)

struct _SilentSink {
  GstAudioSink parent;
  guint bytes_per_second;
};

G_DEFINE_TYPE (SilentSink, silent_sink, GST_TYPE_AUDIO_SINK)

static gboolean
prepare (GstAudioSink *sink, GstAudioRingBufferSpec *spec)
{
  SILENT_SINK (sink)->bytes_per_second = spec->info.bpf * spec->info.rate;
  return TRUE;
}

static gboolean
unprepare (GstAudioSink *sink)
{
  return TRUE;
}

static gint
play (GstAudioSink *sink, gpointer data, guint length)
{
  g_usleep ((gint64) length * G_USEC_PER_SEC / SILENT_SINK (sink)->bytes_per_second);
  return length;
}

static void
silent_sink_class_init (SilentSinkClass *klass)
{
  static GstStaticPadTemplate template = GST_STATIC_PAD_TEMPLATE (
      "sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS ("audio/x-raw, layout=interleaved"));
  gst_element_class_add_static_pad_template (GST_ELEMENT_CLASS (klass), &template);
  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "Silent sink", "Sink/Audio",
      "Takes as long as playing would", "The gpuspectrogram authors");
  GST_AUDIO_SINK_CLASS (klass)->prepare = prepare;
  GST_AUDIO_SINK_CLASS (klass)->unprepare = unprepare;
  GST_AUDIO_SINK_CLASS (klass)->write = play;
}

static void
silent_sink_init (SilentSink *self)
{
}

void
register_silent_sink (void)
{
  gst_element_register (NULL, "silentsink", GST_RANK_NONE, silent_sink_get_type ());
}
