/* gpuspectrogram levels: a recording or a deployment to a level for each minute and frequency. */
#include "cli/levels.h"

#include <math.h>

#include "cli/arguments.h"
#include "cli/array.h"
#include "cli/options.h"
#include "cli/split.h"
#include "cli/terminal.h"

#define DEFAULT_INTERVAL (60 * SPEC_SECOND)
#define SHORTEST_WINDOW 4
#define WINDOWS_FOR_COHERENCE 16 /* side by side; unrelated channels then read about 0.03 */
#define MOST_EXTRA_WORK 4        /* a factor, for a hop that divides the interval */

static guint64 interval; /* 0 unless the option is given */

gboolean
spec_levels_parse_interval (const char *option, const char *text, gpointer data, GError **error)
{
  return spec_options_parse_time (option, text, &interval, error) &&
      (interval > 0 || spec_refuse_usage (error, "%s takes a time above 0", option));
}

guint64
spec_levels_get_interval (void)
{
  return interval;
}

static const GOptionEntry options[] = {
    {"interval", 0, 0, G_OPTION_ARG_CALLBACK, spec_levels_parse_interval,
        "The time that a row averages, such as 10 or 1:00:00 (default: a minute)", "TIME"},
    {"split", 0, 0, G_OPTION_ARG_CALLBACK, spec_split_parse,
        "Write a file for each such time on the clock, such as 24:00:00, unless that is done",
        "TIME"},
    {"share", 0, 0, G_OPTION_ARG_CALLBACK, spec_options_parse_share,
        "With --split, write only share K of N, counted from 1", "K/N"},
    {0},
};

/* A window of at most half the interval keeps a sound in its own row. Coherence needs many. */
static gint
choose_window (const SpecSettings *settings, gdouble rate)
{
  const gdouble interval_samples = (gdouble) settings->average_time * rate / SPEC_SECOND;
  const gint windows = settings->output == SPEC_OUTPUT_COHERENCE ? WINDOWS_FOR_COHERENCE : 2;
  return settings->average_time
      ? (gint) MIN (settings->fft_size, MAX (interval_samples / windows, SHORTEST_WINDOW))
      : settings->fft_size;
}

static gboolean
divides_interval (gint hop, const SpecSettings *settings, SpecFraction rate)
{
  const __int128 length = (__int128) settings->average_time * rate.numerator;
  return length % ((__int128) hop * rate.denominator * SPEC_SECOND) == 0;
}

/* With a hop of a quarter of a Hann window or less, every sample weighs the same to 0.01 dB. A hop
 * that divides the interval also gives every row as many frames, and so each frame one weight. */
static gint
choose_hop (const SpecSettings *settings, SpecFraction rate)
{
  const gint quarter = MAX (settings->window_size / 4, 1);
  for (gint hop = quarter; hop > quarter / MOST_EXTRA_WORK; hop--)
    if (divides_interval (hop, settings, rate))
      return hop;
  return quarter;
}

/* Welch's half is the standard for long densities of ocean noise, and is what a number of frames in
 * `average` counts. */
static gboolean
keeps_half_hop (const SpecSettings *settings)
{
  if (!settings->average_time && settings->average != 0)
    return TRUE;
  return settings->scaling == SPEC_SCALING_DENSITY &&
      (!settings->average_time || settings->average_time >= DEFAULT_INTERVAL);
}

static gboolean
check_second (gdouble rate, GError **error)
{
  const gdouble size = MIN (floor (rate / 1000), SPEC_MAX_FFT_SIZE);
  if (round (rate) > SPEC_MAX_FFT_SIZE)
    return spec_refuse_settings (error,
        "At " SPEC_RATE_FORMAT
        " Hz, one second is more than the largest fft-size, %d. Choose a shorter window: "
        "fft-size=%.0f gives bins of %.3g kHz.",
        rate, SPEC_MAX_FFT_SIZE, size, rate / size / 1000);
  return rate >= 2 ||
      spec_refuse_settings (error,
          "At " SPEC_RATE_FORMAT " Hz, one second is too short for a window. Set fft-size, such "
          "as 256, and an --interval or an average to suit it.",
          rate);
}

/* A transform of one second gives bins of 1 Hz, or as near to that as whole samples come. */
gboolean
spec_levels_fit_to_rate (SpecChoices *choices, gdouble input_rate, GError **error)
{
  SpecSettings settings;
  spec_choices_resolve (choices, &settings);
  const gdouble rate = settings.rate ? settings.rate : input_rate;
  if (!spec_choices_is_set (choices, "fft-size") && !check_second (rate, error))
    return FALSE;
  spec_choices_set_default_number (choices, "fft-size", MIN (round (rate), SPEC_MAX_FFT_SIZE));
  if (settings.preset != SPEC_PRESET_WELCH)
    return TRUE;

  spec_choices_resolve (choices, &settings);
  spec_choices_set_default_number (choices, "window-size", choose_window (&settings, rate));
  spec_choices_resolve (choices, &settings);
  if (keeps_half_hop (&settings))
    return TRUE;
  const SpecFraction exact = spec_rate_to_fraction (rate);
  spec_choices_set_default_number (choices, "hop-size", choose_hop (&settings, exact));

  /* Counted by their centres, a row would now and then get one frame more, and weigh each less. */
  spec_choices_resolve (choices, &settings);
  if (!divides_interval (settings.hop_size, &settings, exact) &&
      spec_settings_can_share_frames (&settings))
    spec_choices_set_default (choices, "average-align", "share");
  return TRUE;
}

gboolean
spec_levels_fit_to_recording (SpecChoices *choices, const SpecReaderInfo *recording, GError **error)
{
  return spec_levels_fit_to_rate (choices, recording->rate, error);
}

gboolean
spec_levels_apply_interval (SpecChoices *choices, GError **error)
{
  if (interval || !spec_choices_is_set (choices, "average")) {
    spec_choices_set_default (choices, "average", "1");
    spec_choices_set_default_number (
        choices, "average-time", interval ? interval : DEFAULT_INTERVAL);
  }
  const SpecSettings *chosen = &choices->values.analysis;
  return !interval || (chosen->average == 1 && chosen->average_time == interval) ||
      spec_refuse_usage (error, "--interval and %s both say how long a row is. Give only one.",
          chosen->average == 1 ? "average-time" : "average");
}

gboolean
spec_levels_set_defaults (SpecChoices *choices, GError **error)
{
  spec_choices_set_default (choices, "preset", "welch");
  SpecSettings settings;
  spec_choices_resolve (choices, &settings);
  if (!spec_output_has_pairs (settings.output))
    spec_choices_set_default (choices, "log", "db");
  spec_choices_set_default (choices, "log-floor", "1e-30");
  return spec_levels_apply_interval (choices, error);
}

static int
run (char **arguments, GError **error)
{
  const char *output = arguments[1];
  const gboolean splits = spec_split_get_time () != 0;
  if (!spec_split_check_output (output, error))
    return EXIT_FAILURE;
  if (spec_options_has_shares () && !splits) {
    spec_refuse_usage (error, "--share deals out the files of --split, so give that too.");
    return EXIT_FAILURE;
  }
  if (spec_arguments_mention (arguments + 2, "clip.")) {
    spec_refuse_settings (error, "A setting of the clips has no use here. Use features for clips.");
    return EXIT_FAILURE;
  }
  g_auto (SpecChoices) choices = {0};
  const gboolean written = spec_arguments_parse (arguments + 2, &choices, error) &&
      spec_levels_set_defaults (&choices, error) &&
      (splits ? spec_levels_write_split (arguments[0], output, &choices, error)
              : spec_array_write (
                    arguments[0], output, &choices, spec_levels_fit_to_recording, error));
  return written ? EXIT_SUCCESS : EXIT_FAILURE;
}

const SpecSubcommand spec_levels_subcommand = {
    .name = "levels",
    .usage = "INPUT OUT.npy|OUT.csv [NAME=VALUE...]",
    .summary = "Writes the sound level at each frequency, for each minute of the clock",
    .details = SPEC_INPUT_HELP
    "A row is the mean density in dB/Hz, from Hann windows of one second, or of half the interval\n"
    "if that is shorter. It has its UTC, where the files tell it, and the seconds of audio in it.\n"
    "NAME=VALUE sets a property of the element gpuspectrogram, such as bands=third-octave.\n"
    "With --split, OUT may also be a folder, or hold {utc} for each file's first time.\n\n"
    "Examples:\n"
    "  gpuspectrogram levels deployment minutes.npy bands=millidecade calibration=hydrophone.csv\n"
    "  gpuspectrogram levels --split 24:00:00 --share 2/8 deployment days/\n"
    "  gpuspectrogram levels --interval 15:00 street.wav street.csv bands=third-octave \\\n"
    "      scaling=band weighting=a",
    .fewest_arguments = 2,
    .options = {options, SPEC_INPUT_OPTIONS, spec_quiet_options},
    .elements = {"analysis"},
    .run = run,
};
