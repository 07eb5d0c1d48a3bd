/* gpuspectrogram live: the microphone, as a waterfall in a window or into files. */
#include "cli/arguments.h"
#include "cli/devices.h"
#include "cli/levels.h"
#include "cli/microphone.h"
#include "cli/options.h"
#include "cli/picture/analysis.h"
#include "cli/pipeline.h"
#include "cli/split.h"
#include "cli/terminal.h"

/* The header of a .npy file has its shape within so many bytes. */
#define SEARCHED_BYTES 128

/* A sound card loses samples if it waits for a disk, so this many bytes of rows may wait instead.
 */
#define TO_DISK                                                                                    \
  "queue max-size-buffers=0 max-size-time=0 max-size-bytes=67108864 ! spectrogramsink name=sink"

static gboolean lists_devices;
static char *device_option;
static char *source_option;
static char *screen_option;

static const GOptionEntry options[] = {
    {"list-devices", 0, 0, G_OPTION_ARG_NONE, &lists_devices, "List the audio inputs, and exit",
        NULL},
    {"device", 0, 0, G_OPTION_ARG_STRING, &device_option,
        "Listen to the input with this number or name, or a part of its name", "INPUT"},
    {"source", 0, 0, G_OPTION_ARG_STRING, &source_option,
        "Listen to this GStreamer source, such as \"alsasrc device=hw:1\"", "ELEMENT"},
    {"screen", 0, 0, G_OPTION_ARG_STRING, &screen_option,
        "Draw on this GStreamer video sink, such as kmssink", "ELEMENT"},
    {"interval", 0, 0, G_OPTION_ARG_CALLBACK, spec_levels_parse_interval,
        "Average each such time on the clock into a row, as levels does", "TIME"},
    {"split", 0, 0, G_OPTION_ARG_CALLBACK, spec_split_parse,
        "Start a new file at each such time on the clock, such as 1:00:00", "TIME"},
    {0},
};

static gboolean
is_empty (const char *text)
{
  return !text || !*text;
}

static GstPadProbeReturn
tell_format (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  if (GST_EVENT_TYPE (GST_PAD_PROBE_INFO_EVENT (info)) != GST_EVENT_CAPS)
    return GST_PAD_PROBE_OK;
  GstCaps *caps = NULL;
  gint rate, channels;
  gst_event_parse_caps (GST_PAD_PROBE_INFO_EVENT (info), &caps);
  if (gst_structure_get (gst_caps_get_structure (caps, 0), "rate", G_TYPE_INT, &rate, "channels",
          G_TYPE_INT, &channels, NULL))
    spec_say ("listening to %d channel%s at %d Hz; Ctrl-C stops", channels,
        channels == 1 ? "" : "s", rate);
  return GST_PAD_PROBE_OK;
}

static SpecPipeline *
listen_to_source (const char *downstream, char **settings, GError **error)
{
  GstElement *source = spec_microphone_new (source_option, device_option, error);
  SpecPipeline *pipeline = source ? spec_pipeline_new (source, downstream, settings, error) : NULL;
  if (!pipeline)
    return NULL;
  pipeline->is_live = TRUE;
  spec_microphone_choose_format (source, pipeline->analysis);
  if (!spec_is_quiet ())
    gst_pad_add_probe (pipeline->analysis->sinkpads->data, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
        tell_format, NULL, NULL);
  return pipeline;
}

static gboolean
has_rows (const char *path)
{
  static const char no_rows[] = "'shape': (0,";
  g_autoptr (GMappedFile) file =
      g_file_test (path, G_FILE_TEST_IS_REGULAR) ? g_mapped_file_new (path, FALSE, NULL) : NULL;
  const gsize size = file ? g_mapped_file_get_length (file) : 0;
  if (size == 0)
    return FALSE;
  const char *bytes = g_mapped_file_get_contents (file);
  return spec_file_format_for_name (path) == SPEC_FILE_FORMAT_CSV
      ? memchr (bytes, '\n', size - 1) != NULL
      : memmem (bytes, MIN (size, SEARCHED_BYTES), no_rows, strlen (no_rows)) == NULL;
}

/* Unlike a file's features, a capture cannot be made again. So only one without rows is replaced.
 */
static char *
prepare_location (const char *output, GError **error)
{
  if (spec_split_get_time ())
    return spec_split_prepare_pattern (output, TRUE, error);
  if (!has_rows (output))
    return g_strdup (output);
  g_set_error (error, G_FILE_ERROR, G_FILE_ERROR_EXIST,
      "%s exists, and a capture cannot be made again. Choose another name, or remove that file.",
      output);
  return NULL;
}

/* Sees the source's caps before gpuspectrogram does. */
static GstPadProbeReturn
fit_levels_to_rate (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  SpecPipeline *pipeline = data;
  GstCaps *caps = NULL;
  gint rate = 0;
  if (GST_EVENT_TYPE (GST_PAD_PROBE_INFO_EVENT (info)) == GST_EVENT_CAPS)
    gst_event_parse_caps (GST_PAD_PROBE_INFO_EVENT (info), &caps);
  if (!caps || !gst_structure_get_int (gst_caps_get_structure (caps, 0), "rate", &rate))
    return GST_PAD_PROBE_OK;
  g_autoptr (GError) error = NULL;
  if (spec_levels_fit_to_rate (&pipeline->choices, rate, &error))
    spec_arguments_set_properties (pipeline->analysis, &pipeline->choices, SPEC_GROUP_ANALYSIS);
  else
    gst_element_post_message (
        pipeline->analysis, gst_message_new_error (GST_OBJECT (pipeline->analysis), error, NULL));
  return error ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
}

/* The analysis checks its settings before the rate is known. Until then they are those of a rate
 * that any window fits. */
static gboolean
measure_levels (SpecPipeline *pipeline, GError **error)
{
  if (!spec_levels_set_defaults (&pipeline->choices, error))
    return FALSE;
  g_auto (SpecChoices) early = {0};
  spec_choices_copy (&early, &pipeline->choices);
  if (!spec_levels_fit_to_rate (&early, SPEC_MAX_FFT_SIZE, error))
    return FALSE;
  spec_arguments_set_properties (pipeline->analysis, &early, SPEC_GROUP_ANALYSIS);
  gst_pad_add_probe (pipeline->analysis->sinkpads->data, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
      fit_levels_to_rate, pipeline, NULL);
  return TRUE;
}

static gboolean
record (const char *output, char **settings, GError **error)
{
  if (!spec_split_check_output (output, error))
    return FALSE;
  g_autoptr (SpecPipeline) pipeline = listen_to_source (
      spec_arguments_mention (settings, "clip.") ? "spectrogramclip name=clip ! " TO_DISK : TO_DISK,
      settings, error);
  if (!pipeline || (spec_levels_get_interval () && !measure_levels (pipeline, error)))
    return FALSE;
  g_autofree char *location = prepare_location (output, error);
  if (!location)
    return FALSE;
  g_object_set (spec_pipeline_get (pipeline, "sink"), "location", location, "format",
      spec_file_format_for_name (location), "split-time", spec_split_get_time (), NULL);
  if (!spec_pipeline_play (pipeline, error))
    return FALSE;
  if (pipeline->backend && !spec_is_quiet ())
    spec_say ("back end: %s", pipeline->backend);
  return TRUE;
}

/* To a video sink, a closed window is an error. */
static gboolean
is_closed_window (const GError *error)
{
  return g_error_matches (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND) &&
      (strstr (error->message, "window was closed") || strstr (error->message, "Quit requested"));
}

static gboolean
show (char **settings, GError **error)
{
  /* Where there is no screen, autovideosink would show nothing and say nothing. */
  if (is_empty (screen_option) && is_empty (g_getenv ("DISPLAY")) &&
      is_empty (g_getenv ("WAYLAND_DISPLAY"))) {
    g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND,
        "It found no screen. Name an OUT.npy, or a video sink such as --screen kmssink.");
    return FALSE;
  }
  g_autofree char *downstream = g_strconcat ("spectrogramview name=view ! videoconvert ! ",
      is_empty (screen_option) ? "autovideosink" : screen_option, NULL);
  g_autoptr (SpecPipeline) pipeline = listen_to_source (downstream, settings, error);
  if (!pipeline ||
      (spec_levels_get_interval () && !spec_levels_apply_interval (&pipeline->choices, error)))
    return FALSE;
  spec_picture_choose_scaling (&pipeline->choices);
  spec_picture_average_pairs (&pipeline->choices);
  spec_arguments_set_properties (pipeline->analysis, &pipeline->choices, SPEC_GROUP_ANALYSIS);

  /* A sound card's clock stops with its audio, and the screen would wait for it. */
  g_autoptr (GstClock) clock = gst_system_clock_obtain ();
  gst_pipeline_use_clock (GST_PIPELINE (pipeline->bin), clock);
  g_autoptr (GError) cause = NULL;
  if (spec_pipeline_play (pipeline, &cause) || is_closed_window (cause))
    return TRUE;
  g_propagate_error (error, g_steal_pointer (&cause));
  return FALSE;
}

static int
run (char **arguments, GError **error)
{
  const char *first = arguments[0];
  const gboolean names_file =
      first && !g_regex_match_simple ("^([a-z]+\\.)?[\\w-]+=", first, G_REGEX_RAW, 0);
  gboolean done;
  if (lists_devices)
    done = spec_devices_print (error);
  else if (!is_empty (device_option) && !is_empty (source_option))
    done = spec_refuse_usage (error, "--device and --source both name the input. Give only one.");
  else if (names_file)
    done = record (first, arguments + 1, error);
  else if (spec_split_get_time ())
    done = spec_refuse_usage (error, "--split needs an output, such as room.npy or a folder.");
  else
    done = show (arguments, error);
  return done ? EXIT_SUCCESS : EXIT_FAILURE;
}

const SpecSubcommand spec_live_subcommand = {
    .name = "live",
    .usage = "[OUT.npy|OUT.csv] [NAME=VALUE...]",
    .summary = "Shows the microphone as a waterfall, or writes its spectra, until Ctrl-C",
    .details =
        "OUT can be read while it grows. With --split, it may also be a folder, or hold {utc} for\n"
        "each file's first time, and no file is ever replaced.\n"
        "NAME=VALUE sets a property of the element gpuspectrogram, such as fft-size=4096.\n"
        "view.NAME=VALUE sets one of spectrogramview, such as view.colormap=viridis.\n\n"
        "Examples:\n"
        "  gpuspectrogram live max-frequency=8000 view.frequency-scale=log\n"
        "  gpuspectrogram live room.npy preset=librosa\n"
        "  gpuspectrogram live --device usb --interval 1 --split 1:00:00 room/ bands=third-octave",
    .options = {options, spec_quiet_options},
    .elements = {"analysis", "view", "clip"},
    .gstreamer = SPEC_PLAYS_PIPELINES,
    .run = run,
};
