/* Times gpuspectrum beside GStreamer's spectrum on a WAV file, on one core. Each row first checks
 * that the two give the same magnitudes. See docs/performance.md.
 *
 * Usage: bench/bench-spectrum [SECONDS-OF-AUDIO] */
#include <glib/gstdio.h>
#include <gst/gst.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <time.h>

#include "gst/elements/elements.h"

#define DEFAULT_SECONDS 300
#define REPEATS 3
#define TOLERANCE_DB 0.01
#define TARGET 20

#define WAVPARSE "filesrc name=file ! wavparse"
#define RECORDINGSRC "recordingsrc name=file"

typedef struct {
  const char *name;
  const char *source;
  const char *properties;
  gboolean on_main_thread; /* the messages wake the main thread, as a bus watch makes them */
} Row;

static const Row rows[] = {
    {"defaults, recordingsrc", RECORDINGSRC, "", FALSE},
    {"defaults, wavparse", WAVPARSE, "", FALSE},
    {"the same, on the main thread", WAVPARSE, "", TRUE},
    {"multi-channel, recordingsrc", RECORDINGSRC, "multi-channel=true", FALSE},
    {"message-phase, recordingsrc", RECORDINGSRC, "message-phase=true", FALSE},
    {"bands=513, recordingsrc", RECORDINGSRC, "bands=513", FALSE},
    {"bands=1024, recordingsrc", RECORDINGSRC, "bands=1024", FALSE},
};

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

/* Returns the CPU seconds from making the pipeline to stopping it. `magnitudes` may be NULL. */
static gdouble
run (const char *description, const char *path, gboolean on_main_thread, GArray *magnitudes)
{
  const gdouble start = get_cpu_seconds ();
  g_autoptr (GError) error = NULL;
  g_autoptr (GstElement) pipeline = gst_parse_launch (description, &error);
  if (error)
    g_error ("%s", error->message);
  g_autoptr (GstElement) file = gst_bin_get_by_name (gst_object_ref_sink (pipeline), "file");
  g_object_set (file, "location", path, NULL);
  g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);
  if (!on_main_thread)
    gst_bus_set_sync_handler (bus, take_message, magnitudes, NULL);

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  g_autoptr (GstMessage) end =
      gst_bus_timed_pop_filtered (bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  if (GST_MESSAGE_TYPE (end) == GST_MESSAGE_ERROR)
    g_error ("failed: %s", description);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  return get_cpu_seconds () - start;
}

/* Returns the largest difference in dB, or infinity if the counts differ. */
static gdouble
compare (char *const descriptions[2], const char *path)
{
  g_autoptr (GArray) ours = g_array_new (FALSE, FALSE, sizeof (float));
  g_autoptr (GArray) stock = g_array_new (FALSE, FALSE, sizeof (float));
  run (descriptions[0], path, FALSE, ours);
  run (descriptions[1], path, FALSE, stock);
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
  g_autofree char *ours =
      g_strdup_printf ("%s ! gpuspectrum %s ! fakesink", row->source, row->properties);
  g_autofree char *stock =
      g_strdup_printf ("%s ! spectrum %s ! fakesink", row->source, row->properties);
  char *const descriptions[] = {ours, stock};
  const gdouble difference = compare (descriptions, path);
  if (difference > TOLERANCE_DB) {
    printf ("%-30s wrong result: %g dB off\n", row->name, difference);
    return 0;
  }

  gdouble best[] = {INFINITY, INFINITY};
  for (guint i = 0; i < 2 * REPEATS; i++)
    best[i % 2] = fmin (best[i % 2], run (descriptions[i % 2], path, row->on_main_thread, NULL));
  printf (
      "%-30s%12.3f%10.3f%8.1f%12.1e\n", row->name, best[0], best[1], best[1] / best[0], difference);
  return best[1] / best[0];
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
      "audio/x-raw,format=S16LE,rate=44100,channels=2 ! wavenc ! filesink name=file",
      (guint) seconds);
  run (writer, path, TRUE, NULL);

  printf ("%-30s%12s%10s%8s%12s\n", "CPU seconds", "gpuspectrum", "spectrum", "ratio", "dB apart");
  gdouble ratios[G_N_ELEMENTS (rows)];
  gboolean right = TRUE;
  for (guint i = 0; i < G_N_ELEMENTS (rows); i++)
    right &= (ratios[i] = measure (&rows[i], path)) > 0;
  g_unlink (path);
  printf ("%s at least %d times as fast with the defaults and recordingsrc\n",
      ratios[0] >= TARGET ? "met:" : "MISSED:", TARGET);
  return right && ratios[0] >= TARGET ? 0 : 1;
}
