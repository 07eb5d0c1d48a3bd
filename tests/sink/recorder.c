/* The recorder that test_soak.py feeds and kills: a live stream, sped up, into hourly files.
 *
 * Standard input has two int64 for each buffer: the number of its first frame, and its UTC. A
 * frame's samples spell its number. After each hour, a line tells the number of a frame that the
 * sink has written, the bytes of heap and of resident memory in use, and the open files.
 *
 * With an argument, it plays that pipeline instead, so that the test can read the files back. */
#include <gst/gst.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>

#include "gst/elements/elements.h"
#include "gst/lib/internal.h"
#include "tests/robustness/memory.h"

#define FRAME_SAMPLES 64
#define BUFFER_FRAMES 12
#define FRAME_TIME (80 * GST_MSECOND)
#define HOUR (3600 * GST_SECOND)
#define BASE 1024

#define CAPS "audio/x-raw, format=F32LE, layout=interleaved, rate=800, channels=2"
#define PIPELINE                                                                                   \
  "gpuspectrogram name=analysis backend=cpu fft-size=64 hop-size=64 window=rectangular "           \
  "output=magnitude max-frequency=1 ! spectrogramsink name=sink location={utc}.npy "               \
  "split-time=3600000000000"

static gboolean
answer_as_live (GstPad *pad, GstObject *parent, GstQuery *query)
{
  if (GST_QUERY_TYPE (query) != GST_QUERY_LATENCY)
    return gst_pad_query_default (pad, parent, query);
  gst_query_set_latency (query, TRUE, BUFFER_FRAMES * FRAME_TIME, GST_CLOCK_TIME_NONE);
  return TRUE;
}

static guint
count_open_files (void)
{
  g_autoptr (GDir) descriptors = g_dir_open ("/proc/self/fd", 0, NULL);
  guint files = 0;
  while (g_dir_read_name (descriptors))
    files++;
  return files;
}

/* An hour passes so quickly that the disk may still be syncing the last file. The first state is
 * told before any split, and the later ones wait a while for as few open files as it had. */
static void
print_state (gint64 frame)
{
  static guint at_first;
  at_first = at_first ? at_first : count_open_files ();
  for (guint waits = 0; waits < 10000 && count_open_files () > at_first; waits++)
    g_usleep (1000);
  /* The feeder fills the element's queue meanwhile, so each state counts as many buffers. */
  g_usleep (30000);
  const guint files = count_open_files ();
  const struct mallinfo2 heap = mallinfo2 ();
  g_autofree char *pages = NULL;
  g_file_get_contents ("/proc/self/statm", &pages, NULL, NULL);
  const guint64 resident = g_ascii_strtoull (strchr (pages, ' '), NULL, 10) * getpagesize ();
  printf ("%" G_GINT64_FORMAT " %zu %" G_GUINT64_FORMAT " %u\n", frame,
      SPEC_SANITIZED ? 0 : heap.uordblks + heap.hblkhd, SPEC_SANITIZED ? 0 : resident, files);
  fflush (stdout);
}

/* When a buffer arrives, the sink has written the one before. The state is told at half past, away
 * from the splits. */
static GstPadProbeReturn
watch_sink (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  static gint64 written = -1;
  static guint64 hour;
  GstBuffer *buffer = GST_PAD_PROBE_INFO_BUFFER (info);
  const guint64 now = (gpu_spectrogram_buffer_get_utc (buffer) + HOUR / 2) / HOUR;
  if (written >= 0 && now > hour)
    print_state (written);
  hour = now;
  float last[2];
  gst_buffer_extract (buffer, gst_buffer_get_size (buffer) - sizeof last, last, sizeof last);
  written = (gint64) (last[0] / FRAME_SAMPLES) * BASE + (gint64) (last[1] / FRAME_SAMPLES);
  return GST_PAD_PROBE_OK;
}

static GstBuffer *
make_buffer (gint64 first_frame)
{
  float samples[BUFFER_FRAMES * FRAME_SAMPLES][2];
  for (guint i = 0; i < G_N_ELEMENTS (samples); i++) {
    const gint64 frame = first_frame + i / FRAME_SAMPLES;
    const gint64 high = frame / BASE;
    samples[i][0] = (float) high;
    samples[i][1] = (float) (frame % BASE);
  }
  return gst_buffer_new_memdup (samples, sizeof samples);
}

static void
feed (GstPad *source)
{
  GstSegment segment;
  gst_segment_init (&segment, GST_FORMAT_TIME);
  g_autoptr (GstCaps) caps = gst_caps_from_string (CAPS);
  gst_pad_push_event (source, gst_event_new_stream_start ("soak"));
  gst_pad_push_event (source, gst_event_new_caps (caps));
  gst_pad_push_event (source, gst_event_new_segment (&segment));

  gint64 next_frame = -1;
  gint64 start = 0;
  for (gint64 entry[2]; fread (entry, sizeof entry, 1, stdin) == 1;) {
    start = next_frame < 0 ? entry[1] : start;
    GstBuffer *buffer = make_buffer (entry[0]);
    GST_BUFFER_PTS (buffer) = entry[1] - start;
    if (entry[0] != next_frame)
      GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_DISCONT);
    next_frame = entry[0] + BUFFER_FRAMES;
    spec_buffer_add_utc (buffer, entry[1]);
    if (gst_pad_push (source, buffer) != GST_FLOW_OK)
      break;
  }
  gst_pad_push_event (source, gst_event_new_eos ());
}

/* Nobody would read the others. */
static GstBusSyncReply
keep_ending (GstBus *bus, GstMessage *message, gpointer data)
{
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_EOS ||
      GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR)
    return GST_BUS_PASS;
  gst_bus_sync_signal_handler (bus, message, NULL);
  gst_message_unref (message);
  return GST_BUS_DROP;
}

static GstPad *
attach_source (GstElement *pipeline)
{
  g_autoptr (GstElement) analysis = gst_bin_get_by_name (GST_BIN (pipeline), "analysis");
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  gst_pad_add_probe (sink->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, watch_sink, NULL, NULL);

  GstPad *source = gst_object_ref_sink (gst_pad_new ("src", GST_PAD_SRC));
  gst_pad_set_query_function (source, answer_as_live);
  gst_pad_set_active (source, TRUE);
  gst_pad_link_full (source, analysis->sinkpads->data, GST_PAD_LINK_CHECK_NOTHING);
  return source;
}

int
main (int argc, char **argv)
{
  signal (SIGXFSZ, SIG_IGN);
  gst_init (NULL, NULL);
  spec_elements_register (NULL);
  g_autoptr (GstElement) pipeline =
      gst_object_ref_sink (gst_parse_launch (argc > 1 ? argv[1] : PIPELINE, NULL));
  g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);
  gst_bus_set_sync_handler (bus, keep_ending, NULL, NULL);
  g_autoptr (GstPad) source = argc > 1 ? NULL : attach_source (pipeline);
  if (gst_element_set_state (pipeline, GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE && source)
    feed (source);

  g_autoptr (GstMessage) ending = gst_bus_timed_pop (bus, GST_CLOCK_TIME_NONE);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  g_autoptr (GError) error = NULL;
  if (GST_MESSAGE_TYPE (ending) == GST_MESSAGE_ERROR) {
    gst_message_parse_error (ending, &error, NULL);
    g_printerr ("%s\n", error->message);
  }
  return error != NULL;
}
