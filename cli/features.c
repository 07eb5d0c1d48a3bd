/* gpuspectrogram features: one recording to one array. */
#include "cli/arguments.h"
#include "cli/array.h"
#include "cli/subcommand.h"
#include "cli/terminal.h"

static int
run (char **arguments, GError **error)
{
  g_auto (SpecChoices) choices = {0};
  const gboolean written = spec_array_check_name (arguments[1], error) &&
      spec_arguments_parse (arguments + 2, &choices, error) &&
      spec_array_write (arguments[0], arguments[1], &choices, NULL, error);
  return written ? EXIT_SUCCESS : EXIT_FAILURE;
}

const SpecSubcommand spec_features_subcommand = {
    .name = "features",
    .usage = "INPUT OUT.npy [NAME=VALUE...]",
    .summary = "Writes a recording's spectra, or a model's input, as a NumPy array",
    .details = SPEC_INPUT_HELP
    "NAME=VALUE sets a property of the element gpuspectrogram, such as preset=librosa.\n"
    "clip.NAME=VALUE cuts the frames into clips, and sets a property of spectrogramclip.\n"
    "OUT.json, beside the array, holds the settings, units, frequencies and times.\n\n"
    "Examples:\n"
    "  gpuspectrogram features talk.mp3 talk.npy preset=librosa log=db\n"
    "  gpuspectrogram features --start 1:00 --end 1:30 talk.mp3 part.npy fft-size=4096\n"
    "  gpuspectrogram features talk.mp3 whisper.npy preset=whisper pad-to-multiple=480000 \\\n"
    "      clip.frames=3000 clip.normalize=whisper clip.layout=bins-frames",
    .fewest_arguments = 2,
    .options = {SPEC_INPUT_OPTIONS, spec_quiet_options},
    .elements = {"analysis", "clip"},
    .run = run,
};
