/* gpuspectrogram levels: a recording or a deployment to a level for each minute and frequency. */
#include "cli/arguments.h"
#include "cli/array.h"
#include "cli/input.h"
#include "cli/options.h"
#include "cli/terminal.h"
#include "engine/base/error.h"
#include "engine/plan/settings.h"

static guint64 interval = 60 * GST_SECOND;

static gboolean
parse_interval (const char *option, const char *text, gpointer data, GError **error)
{
  return spec_options_parse_time (option, text, &interval, error) &&
      (interval > 0 || spec_refuse_usage (error, "%s takes a time above 0", option));
}

static const GOptionEntry options[] = {
    {"interval", 0, 0, G_OPTION_ARG_CALLBACK, parse_interval,
        "The time that a row averages, such as 10 or 1:00:00 (default: a minute)", "TIME"},
    {0},
};

static void
set_default_number (GstElement *analysis, const char *name, guint64 number)
{
  g_autofree char *text = g_strdup_printf ("%" G_GUINT64_FORMAT, number);
  spec_arguments_set_default (analysis, name, text);
}

/* A window of one second gives bins of 1 Hz. The preset makes the hop half a window. */
static gboolean
fit_window_to_rate (SpecPipeline *pipeline, gint input_rate, GError **error)
{
  gint rate = 0;
  g_object_get (pipeline->analysis, "rate", &rate, NULL);
  rate = rate ? rate : input_rate;
  if (spec_arguments_have_set (pipeline->analysis, "fft-size"))
    return TRUE;
  if (rate > SPEC_MAX_FFT_SIZE)
    return spec_refuse_settings (error,
        "At %d Hz, one second is more than the largest fft-size, %d. Choose a shorter window: "
        "fft-size=%d gives bins of 1 kHz.",
        rate, SPEC_MAX_FFT_SIZE, MIN (rate / 1000, SPEC_MAX_FFT_SIZE));
  set_default_number (pipeline->analysis, "fft-size", rate);
  return TRUE;
}

static void
set_defaults (GstElement *analysis)
{
  spec_arguments_set_default (analysis, "preset", "welch");
  spec_arguments_set_default (analysis, "log", "db");
  spec_arguments_set_default (analysis, "log-floor", "1e-30");
  if (!spec_arguments_have_set (analysis, "average")) {
    spec_arguments_set_default (analysis, "average", "1");
    set_default_number (analysis, "average-time", interval);
  }
}

static int
run (char **arguments, GError **error)
{
  const char *output = arguments[1];
  const gboolean is_csv =
      g_regex_match_simple ("\\.csv\\z", output, G_REGEX_CASELESS | G_REGEX_RAW, 0);
  if (!is_csv && !g_str_has_suffix (output, ".npy")) {
    g_set_error (error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
        "The output's name must end in .npy or .csv: %s", output);
    return EXIT_FAILURE;
  }
  g_autoptr (SpecPipeline) pipeline = spec_input_open (arguments[0],
      is_csv ? "spectrogramsink name=sink format=csv" : "spectrogramsink name=sink",
      fit_window_to_rate, error);
  if (!pipeline || !spec_arguments_apply (pipeline->bin, arguments + 2, error))
    return EXIT_FAILURE;
  set_defaults (pipeline->analysis);
  return spec_array_write (pipeline, output, error) ? EXIT_SUCCESS : EXIT_FAILURE;
}

const SpecSubcommand spec_levels_subcommand = {
    .name = "levels",
    .usage = "INPUT OUT.npy|OUT.csv [NAME=VALUE...]",
    .summary = "Writes the sound level at each frequency, for each minute of the clock",
    .details = SPEC_INPUT_HELP
    "A row is Welch's mean of one-second Hann windows that overlap by half, in dB/Hz. It has its\n"
    "UTC, where the files tell it, and the seconds of audio behind it.\n"
    "NAME=VALUE sets a property of the element gpuspectrogram, such as bands=third-octave.\n\n"
    "Examples:\n"
    "  gpuspectrogram levels deployment minutes.npy bands=millidecade calibration=hydrophone.csv\n"
    "  gpuspectrogram levels --interval 15:00 street.wav street.csv bands=third-octave \\\n"
    "      scaling=band weighting=a",
    .fewest_arguments = 2,
    .options = {options, SPEC_INPUT_OPTIONS, spec_quiet_options},
    .elements = {"analysis"},
    .run = run,
};
