/* gpuspectrogram live: the microphone, as a waterfall in a window or into an array. */
#include "cli/arguments.h"
#include "cli/array.h"
#include "cli/microphone.h"
#include "cli/pipeline.h"
#include "cli/subcommand.h"
#include "cli/terminal.h"

/* The header of a .npy file has its shape within so many bytes. */
#define SEARCHED_BYTES 128

static char *source_option;
static char *screen_option;

static const GOptionEntry options[] = {
    {"source", 0, 0, G_OPTION_ARG_STRING, &source_option,
        "Listen to this GStreamer source, such as \"alsasrc device=hw:1\"", "ELEMENT"},
    {"screen", 0, 0, G_OPTION_ARG_STRING, &screen_option,
        "Draw on this GStreamer video sink, such as kmssink", "ELEMENT"},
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
  GstElement *source = spec_microphone_new (source_option, error);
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

/* Unlike a file's features, a capture cannot be made again. So only one without rows is replaced.
 */
static gboolean
check_no_capture (const char *path, GError **error)
{
  static const char no_rows[] = "'shape': (0,";
  g_autoptr (GMappedFile) file =
      g_file_test (path, G_FILE_TEST_IS_REGULAR) ? g_mapped_file_new (path, FALSE, NULL) : NULL;
  const gsize size = file ? MIN (g_mapped_file_get_length (file), SEARCHED_BYTES) : 0;
  if (size == 0 || memmem (g_mapped_file_get_contents (file), size, no_rows, strlen (no_rows)))
    return TRUE;
  g_set_error (error, G_FILE_ERROR, G_FILE_ERROR_EXIST,
      "%s exists, and a capture cannot be made again. Choose another name, or remove that file.",
      path);
  return FALSE;
}

static gboolean
record (const char *path, char **settings, GError **error)
{
  if (!spec_array_check_name (path, error) || !check_no_capture (path, error))
    return FALSE;
  g_autoptr (SpecPipeline) pipeline = listen_to_source (spec_arguments_mention (settings, "clip.")
          ? "spectrogramclip name=clip ! spectrogramsink name=sink"
          : "spectrogramsink name=sink",
      settings, error);
  if (!pipeline)
    return FALSE;
  g_object_set (spec_pipeline_get (pipeline, "sink"), "location", path, NULL);
  if (!spec_pipeline_play (pipeline, error))
    return FALSE;
  if (pipeline->written)
    spec_array_report (path, pipeline->backend,
        gst_structure_get_string (pipeline->written, "shape"),
        gst_structure_get_string (pipeline->written, "dimensions"));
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
  if (!pipeline)
    return FALSE;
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
  const gboolean done = names_file ? record (first, arguments + 1, error) : show (arguments, error);
  return done ? EXIT_SUCCESS : EXIT_FAILURE;
}

const SpecSubcommand spec_live_subcommand = {
    .name = "live",
    .usage = "[OUT.npy] [NAME=VALUE...]",
    .summary = "Shows the microphone as a waterfall, or writes its spectra, until Ctrl-C",
    .details = "OUT.npy can be read while it grows.\n"
               "NAME=VALUE sets a property of the element gpuspectrogram, such as fft-size=4096.\n"
               "view.NAME=VALUE sets one of spectrogramview, such as view.colormap=viridis.\n\n"
               "Examples:\n"
               "  gpuspectrogram live max-frequency=8000 view.frequency-scale=log\n"
               "  gpuspectrogram live room.npy preset=librosa",
    .options = {options, spec_quiet_options},
    .elements = {"analysis", "view", "clip"},
    .gstreamer = SPEC_PLAYS_PIPELINES,
    .run = run,
};
