/* Times gpuspectrum beside GStreamer's spectrum on a WAV file, on one core. Each row first checks
 * that the two give the same magnitudes. It also times the floor: the same pipeline with no
 * analysis, which reads the file and posts messages of zeros. See docs/performance.md.
 *
 * Usage: bench/bench-spectrum [SECONDS-OF-AUDIO] */
#include <glib/gstdio.h>
#include <gst/gst.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <time.h>

#include "gst/elements/elements.h"
#include "gst/elements/spectrum/gstgpuspectrum.h"

#define DEFAULT_SECONDS 300
#define REPEATS 5
#define CHANNELS 2
#define INTERVAL (100 * GST_MSECOND)
#define TOLERANCE_DB 0.01
#define TARGET 20

#define WAVPARSE "filesrc name=file ! wavparse"
#define RECORDINGSRC "recordingsrc name=file"

typedef struct {
  const char *name;
  const char *source;
  guint bands;
  gboolean multi_channel;
  gboolean with_phases;
  gboolean on_main_thread; /* the messages wake the main thread, as a bus watch makes them */
  gboolean has_target;
} Row;

static const Row rows[] = {
    {"defaults, recordingsrc", RECORDINGSRC, 128, .has_target = TRUE},
    {"defaults, wavparse", WAVPARSE, 128, .has_target = TRUE},
    {"the same, on the main thread", WAVPARSE, 128, .on_main_thread = TRUE},
    {"multi-channel, recordingsrc", RECORDINGSRC, 128, .multi_channel = TRUE},
    {"message-phase, recordingsrc", RECORDINGSRC, 128, .with_phases = TRUE},
    {"bands=513, recordingsrc", RECORDINGSRC, .bands = 513},
    {"bands=1024, recordingsrc", RECORDINGSRC, .bands = 1024},
};

typedef enum {
  OURS,
  STOCK,
  FLOOR,
  CONTENDERS,
} Contender;

static gdouble
get_cpu_seconds (void)
{
  struct timespec now;
  clock_gettime (CLOCK_PROCESS_CPUTIME_ID, &now);
  return now.tv_sec + now.tv_nsec * 1e-9;
}

static void
collect (GArray *floats, const GValue *value)
{
  if (GST_VALUE_HOLDS_LIST (value)) {
    for (guint i = 0; i < gst_value_list_get_size (value); i++)
      collect (floats, gst_value_list_get_value (value, i));
  } else if (GST_VALUE_HOLDS_ARRAY (value)) {
    for (guint i = 0; i < gst_value_array_get_size (value); i++)
      collect (floats, gst_value_array_get_value (value, i));
  } else {
    g_array_append_vals (floats, &(float){g_value_get_float (value)}, 1);
  }
}

static GstBusSyncReply
take_message (GstBus *bus, GstMessage *message, gpointer magnitudes)
{
  if (!gst_message_has_name (message, "spectrum"))
    return GST_BUS_PASS;
  if (magnitudes)
    collect (
        magnitudes, gst_structure_get_value (gst_message_get_structure (message), "magnitude"));
  gst_message_unref (message);
  return GST_BUS_DROP;
}

/* What stands in for the element in the floor's pipeline. */
typedef struct {
  SpecMeterShape shape;
  SpecReading reading;
  GstSegment segment;
} Poster;

static GstPadProbeReturn
post_zeros (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  Poster *poster = data;
  GstElement *sink = GST_PAD_PARENT (pad);
  const GstBuffer *buffer = GST_PAD_PROBE_INFO_BUFFER (info);
  const GstClockTime end = GST_BUFFER_PTS (buffer) + GST_BUFFER_DURATION (buffer);
  for (; poster->reading.timestamp + INTERVAL <= end; poster->reading.timestamp += INTERVAL)
    gst_element_post_message (
        sink, spec_spectrum_message_new (sink, &poster->segment, &poster->shape, &poster->reading));
  return GST_PAD_PROBE_OK;
}

static void
add_poster (GstElement *pipeline, const Row *row, const float *zeros)
{
  Poster *poster = g_new (Poster, 1);
  poster->shape = (SpecMeterShape){row->bands, INTERVAL, row->multi_channel};
  poster->reading =
      (SpecReading){0, row->multi_channel ? CHANNELS : 1, zeros, row->with_phases ? zeros : NULL};
  gst_segment_init (&poster->segment, GST_FORMAT_TIME);
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  gst_pad_add_probe (sink->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, post_zeros, poster, g_free);
}

/* The element named "file" gets `path`. */
static GstElement *
make_pipeline (const char *description, const char *path)
{
  g_autoptr (GError) error = NULL;
  GstElement *pipeline = gst_parse_launch (description, &error);
  if (error)
    g_error ("%s", error->message);
  g_autoptr (GstElement) file = gst_bin_get_by_name (gst_object_ref_sink (pipeline), "file");
  g_object_set (file, "location", path, NULL);
  return pipeline;
}

static void
play (GstElement *pipeline)
{
  g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  g_autoptr (GstMessage) end =
      gst_bus_timed_pop_filtered (bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  if (GST_MESSAGE_TYPE (end) == GST_MESSAGE_ERROR)
    g_error ("%s", gst_structure_to_string (gst_message_get_structure (end)));
  gst_element_set_state (pipeline, GST_STATE_NULL);
}

/* Returns the CPU seconds from making the pipeline to stopping it. `magnitudes` may be NULL. */
static gdouble
run (const Row *row, Contender contender, const char *path, GArray *magnitudes)
{
  g_autofree float *zeros = g_new0 (float, (gsize) CHANNELS * row->bands);
  g_autofree char *element = contender == FLOOR
      ? g_strdup ("")
      : g_strdup_printf ("%s bands=%u multi-channel=%d message-phase=%d !",
            contender == OURS ? "gpuspectrum" : "spectrum", row->bands, row->multi_channel,
            row->with_phases);
  g_autofree char *description =
      g_strdup_printf ("%s ! %s fakesink name=sink", row->source, element);

  const gdouble start = get_cpu_seconds ();
  g_autoptr (GstElement) pipeline = make_pipeline (description, path);
  if (contender == FLOOR)
    add_poster (pipeline, row, zeros);
  g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);
  if (magnitudes || !row->on_main_thread)
    gst_bus_set_sync_handler (bus, take_message, magnitudes, NULL);
  play (pipeline);
  return get_cpu_seconds () - start;
}

/* Returns the largest difference in dB, or infinity if the counts differ. */
static gdouble
compare (const Row *row, const char *path)
{
  g_autoptr (GArray) ours = g_array_new (FALSE, FALSE, sizeof (float));
  g_autoptr (GArray) stock = g_array_new (FALSE, FALSE, sizeof (float));
  run (row, OURS, path, ours);
  run (row, STOCK, path, stock);
  gdouble worst = ours->len == stock->len && ours->len > 0 ? 0 : INFINITY;
  for (guint i = 0; i < MIN (ours->len, stock->len); i++) {
    const gdouble error = fabsf (g_array_index (ours, float, i) - g_array_index (stock, float, i));
    worst = isnan (error) ? INFINITY : fmax (worst, error);
  }
  return worst;
}

/* Returns how many times as fast gpuspectrum is, or 0 if its result is wrong. */
static gdouble
measure (const Row *row, const char *path)
{
  const gdouble difference = compare (row, path);
  if (difference > TOLERANCE_DB) {
    printf ("%-30s wrong result: %g dB off\n", row->name, difference);
    return 0;
  }

  gdouble best[CONTENDERS] = {INFINITY, INFINITY, INFINITY};
  for (guint i = 0; i < CONTENDERS * REPEATS; i++)
    best[i % CONTENDERS] = fmin (best[i % CONTENDERS], run (row, i % CONTENDERS, path, NULL));
  printf ("%-30s%12.1f%10.1f%8.1f%8.1f%15.1f%10.1e\n", row->name, 1e3 * best[OURS],
      1e3 * best[STOCK], 1e3 * best[FLOOR], best[STOCK] / best[OURS], best[STOCK] / best[FLOOR],
      difference);
  return best[STOCK] / best[OURS];
}

int
main (int argc, char **argv)
{
  guint64 seconds = DEFAULT_SECONDS;
  if (argc > 2 ||
      (argc == 2 && !g_ascii_string_to_unsigned (argv[1], 10, 1, 10000, &seconds, NULL))) {
    fprintf (stderr, "Usage: %s [SECONDS-OF-AUDIO, 1 to 10000]\n", argv[0]);
    return 2;
  }
  cpu_set_t one_core;
  CPU_ZERO (&one_core);
  CPU_SET (sched_getcpu (), &one_core);
  sched_setaffinity (0, sizeof one_core, &one_core);
  gst_init (NULL, NULL);
  spec_elements_register (NULL);

  g_autofree char *path = NULL;
  g_close (g_file_open_tmp ("spectrum-XXXXXX.wav", &path, NULL), NULL);
  g_autofree char *writer = g_strdup_printf (
      "audiotestsrc wave=pink-noise samplesperbuffer=44100 num-buffers=%u ! "
      "audio/x-raw,format=S16LE,rate=44100,channels=%d ! wavenc ! filesink name=file",
      (guint) seconds, CHANNELS);
  g_autoptr (GstElement) writing = make_pipeline (writer, path);
  play (writing);

  printf ("%-30s%12s%10s%8s%8s%15s%10s\n", "CPU time in ms", "gpuspectrum", "spectrum", "floor",
      "ratio", "floor's ratio", "dB apart");
  gboolean right = TRUE;
  gboolean met = TRUE;
  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    const gdouble ratio = measure (&rows[i], path);
    right &= ratio > 0;
    met &= !rows[i].has_target || ratio >= TARGET;
  }
  g_unlink (path);
  printf ("%s at least %d times as fast with the defaults, behind either source\n",
      met ? "met:" : "MISSED:", TARGET);
  return right && met ? 0 : 1;
}
