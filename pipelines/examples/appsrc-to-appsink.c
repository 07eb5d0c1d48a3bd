/* Pushes a rising scale into the element and prints each frame's time and loudest frequency.
 *
 *   cc appsrc-to-appsink.c $(pkg-config --cflags --libs gpuspectrogram gstreamer-app-1.0) -lm
 */
#include <gpuspectrogram.h>
#include <gst/app/app.h>
#include <math.h>

#define RATE 16000
#define NOTE_SAMPLES 4000

static void
push_note (GstAppSrc *source, double frequency)
{
  float *samples = g_new (float, NOTE_SAMPLES);
  for (int i = 0; i < NOTE_SAMPLES; i++)
    samples[i] = 0.5 * sin (2 * G_PI * frequency * i / RATE);
  gst_app_src_push_buffer (source, gst_buffer_new_wrapped (samples, NOTE_SAMPLES * sizeof (float)));
}

static void
print_peak (const GpuSpectrogramInfo *info, GstClockTime time, const float *spectrum)
{
  guint peak = 0;
  for (guint bin = 1; bin < info->bins; bin++)
    if (spectrum[bin] > spectrum[peak])
      peak = bin;
  g_print ("%.2f s: %.0f Hz at %.1f %s\n", (double) time / GST_SECOND,
      gpu_spectrogram_info_get_frequency (info, peak), spectrum[peak], info->unit);
}

static GstFlowReturn
on_spectra (GstAppSink *sink, gpointer data)
{
  g_autoptr (GstSample) sample = gst_app_sink_pull_sample (sink);
  g_autoptr (GpuSpectrogramInfo) info =
      gpu_spectrogram_info_new_from_caps (gst_sample_get_caps (sample), NULL);
  GstBuffer *buffer = gst_sample_get_buffer (sample);
  GstMapInfo map;
  if (!info || !gst_buffer_map (buffer, &map, GST_MAP_READ))
    return GST_FLOW_ERROR;

  /* [frames][channels][bins]: each frame starts with its first channel. */
  for (gsize frame = 0; frame < map.size / info->frame_bytes; frame++)
    print_peak (info, gpu_spectrogram_info_get_frame_time (info, GST_BUFFER_PTS (buffer), frame),
        (const float *) map.data + frame * info->channels * info->bins);
  gst_buffer_unmap (buffer, &map);
  return GST_FLOW_OK;
}

static void
play_scale (GstElement *pipeline, GError **error)
{
  g_autoptr (GstElement) source = gst_bin_get_by_name (GST_BIN (pipeline), "in");
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "out");
  g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);
  GstAppSinkCallbacks callbacks = {.new_sample = on_spectra};
  gst_app_sink_set_callbacks (GST_APP_SINK (sink), &callbacks, NULL, NULL);

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  for (int note = 1; note <= 4; note++)
    push_note (GST_APP_SRC (source), 440.0 * note);
  gst_app_src_end_of_stream (GST_APP_SRC (source));

  g_autoptr (GstMessage) end =
      gst_bus_timed_pop_filtered (bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  if (GST_MESSAGE_TYPE (end) == GST_MESSAGE_ERROR)
    gst_message_parse_error (end, error, NULL);
  gst_element_set_state (pipeline, GST_STATE_NULL);
}

int
main (int argc, char **argv)
{
  gst_init (&argc, &argv);

  g_autoptr (GError) error = NULL;
  g_autoptr (GstElement) pipeline = gst_parse_launch (
      "appsrc name=in caps=audio/x-raw,format=F32LE,layout=interleaved,rate=16000,channels=1 ! "
      "gpuspectrogram fft-size=4000 hop-size=4000 scaling=full-scale log=db ! "
      "appsink name=out sync=false",
      &error);
  if (!error)
    play_scale (pipeline, &error);
  if (error)
    g_printerr ("%s\n", error->message);
  return error != NULL;
}
