/* A noise gate: a pad probe silences the weak bins, and gpuistft makes audio of the rest.
 *
 *   noise-gate [THRESHOLD_IN_DBFS [SOURCE [SINK]]]
 *
 * It plays the microphone unless you name a source and a sink, so wear headphones. */
#include <gst/gst.h>
#include <math.h>

#define FFT_SIZE 1024

static GstPadProbeReturn
gate (GstPad *pad, GstPadProbeInfo *probe, gpointer data)
{
  /* Under a Hann window, a sine of amplitude 1 gives a bin of a quarter of the FFT's size. */
  const double least = pow (10, *(const double *) data / 20) * FFT_SIZE / 4;
  GstBuffer *spectra = probe->data = gst_buffer_make_writable (probe->data);
  GstMapInfo map;
  if (!gst_buffer_map (spectra, &map, GST_MAP_READWRITE))
    return GST_PAD_PROBE_OK;
  for (float *bin = (float *) map.data; bin < (float *) (map.data + map.size); bin += 2) {
    if (bin[0] * bin[0] + bin[1] * bin[1] < least * least)
      bin[0] = bin[1] = 0;
  }
  gst_buffer_unmap (spectra, &map);
  return GST_PAD_PROBE_OK;
}

int
main (int argc, char **argv)
{
  gst_init (&argc, &argv);
  double threshold = argc > 1 ? g_ascii_strtod (argv[1], NULL) : -60;
  g_autofree char *description = g_strdup_printf (
      "%s ! gpuspectrogram output=complex padding=reflect fft-size=%d max-latency=0 "
      "! gpuistft name=inverse ! audioconvert ! %s",
      argc > 2 ? argv[2] : "autoaudiosrc", FFT_SIZE, argc > 3 ? argv[3] : "autoaudiosink");
  g_autoptr (GError) error = NULL;
  g_autoptr (GstElement) pipeline =
      gst_parse_launch_full (description, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &error);

  if (pipeline) {
    g_autoptr (GstElement) inverse = gst_bin_get_by_name (GST_BIN (pipeline), "inverse");
    g_autoptr (GstPad) pad = gst_element_get_static_pad (inverse, "sink");
    gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER, gate, &threshold, NULL);
    gst_element_set_state (pipeline, GST_STATE_PLAYING);

    g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);
    for (gboolean has_ended = FALSE; !has_ended;) {
      g_autoptr (GstMessage) message = gst_bus_timed_pop_filtered (
          bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR | GST_MESSAGE_LATENCY);
      has_ended = message->type != GST_MESSAGE_LATENCY;
      /* The elements know their latency only once the caps have come. */
      if (message->type == GST_MESSAGE_LATENCY)
        gst_bin_recalculate_latency (GST_BIN (pipeline));
      else if (message->type == GST_MESSAGE_ERROR)
        gst_message_parse_error (message, &error, NULL);
    }
    gst_element_set_state (pipeline, GST_STATE_NULL);
  }
  if (error)
    g_printerr ("%s\n", error->message);
  return error != NULL;
}
