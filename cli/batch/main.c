/* gpuspectrogram batch: a folder or a list of audio files to .npy files, in one process. */
#include <errno.h>

#include "cli/arguments.h"
#include "cli/batch/signature.h"
#include "cli/batch/workers.h"
#include "cli/options.h"
#include "cli/terminal.h"
#include "engine/base/workers.h"
#include "io/reader/reader.h"

#define MOST_JOBS 1024

/* More jobs than this only queue for the GPU or the disk. */
#define MOST_DEFAULT_JOBS 16

static gint jobs; /* 0 unless the option is given */
static char *root;
static gboolean force;

static gboolean
parse_jobs (const char *option, const char *text, gpointer data, GError **error)
{
  return spec_options_parse_int ("--jobs", text, 1, MOST_JOBS, &jobs, error);
}

static const GOptionEntry options[] = {
    {"jobs", 'j', 0, G_OPTION_ARG_CALLBACK, parse_jobs,
        "Files at a time (default: the usable cores, up to " G_STRINGIFY (MOST_DEFAULT_JOBS) ")",
        "N"},
    {"share", 0, 0, G_OPTION_ARG_CALLBACK, spec_options_parse_share,
        "Take only share K of N, counted from 1", "K/N"},
    {"root", 0, 0, G_OPTION_ARG_FILENAME, &root,
        "Where a list's relative names and the outputs' names start (default: .)", "FOLDER"},
    {"force", 0, 0, G_OPTION_ARG_NONE, &force, "Redo finished files too", NULL},
    {0},
};

static gboolean
check_usage (const char *input, const char *folder, GError **error)
{
  if (strchr (folder, '=') && !strchr (folder, '/'))
    return spec_refuse_usage (error,
        "The output folder comes before the settings. If its name holds a =, start it with ./");
  if (jobs == 0)
    jobs = (gint) MIN (spec_usable_cores (), MOST_DEFAULT_JOBS);
  if (root && g_file_test (input, G_FILE_TEST_IS_DIR))
    return spec_refuse_usage (error, "--root is for lists: a folder is its own root.");
  return TRUE;
}

static gboolean
process_share (const char *folder, const SpecChoices *choices, const GPtrArray *all, GError **error)
{
  g_autoptr (GPtrArray) sources = g_ptr_array_new ();
  for (guint i = 0; i < all->len; i++)
    if (spec_options_is_in_share (i))
      g_ptr_array_add (sources, all->pdata[i]);
  g_autofree char *signature = spec_signature_new (choices);
  g_autofree char *hash = spec_signature_dup_hash (signature);
  spec_catch_signals ();
  const gboolean succeeded =
      spec_batch_run (&(SpecBatch){choices, signature, hash, folder, force}, sources, jobs, error);
  const gint number = spec_get_caught_signal ();
  if (number && !*error)
    g_set_error (error, SPEC_SIGNAL_ERROR, number, "Stopped. The same command goes on from here.");
  return succeeded && !number;
}

static GPtrArray *
prepare_files (const char *input, const char *folder, GError **error)
{
  guint left_out = 0;
  g_autoptr (GPtrArray) sources = spec_sources_collect (input, root, &left_out, error);
  if (!sources)
    return NULL;
  if (left_out)
    spec_say (
        "Files left out, as they are not named like audio: %u. A list takes any name.", left_out);
  if (sources->len == 0) {
    g_set_error (error, G_FILE_ERROR, G_FILE_ERROR_NOENT, "The input holds no audio files.%s",
        left_out && !spec_arguments_get_reading ()->raw_format
            ? " For bare samples, set --raw-format."
            : "");
    return NULL;
  }
  if (g_mkdir_with_parents (folder, 0777) != 0) {
    const int cause = errno;
    g_set_error (error, G_FILE_ERROR, g_file_error_from_errno (cause),
        "Could not make the folder \"%s\": %s.", folder, g_strerror (cause));
    return NULL;
  }
  return g_steal_pointer (&sources);
}

static int
run (char **arguments, GError **error)
{
  const char *input = arguments[0];
  const char *folder = arguments[1];
  g_auto (SpecChoices) choices = {0};
  const gboolean can_start = check_usage (input, folder, error) &&
      spec_arguments_parse (arguments + 2, &choices, error) &&
      spec_choices_check (&choices, error) &&
      spec_reader_check_settings (&choices.values.reading, error);
  g_autoptr (GPtrArray) sources = can_start ? prepare_files (input, folder, error) : NULL;
  if (!sources)
    return SPEC_EXIT_USAGE;
  return process_share (folder, &choices, sources, error) ? EXIT_SUCCESS : EXIT_FAILURE;
}

const SpecSubcommand spec_batch_subcommand = {
    .name = "batch",
    .usage = "INPUT OUTPUT_FOLDER [NAME=VALUE...]",
    .summary = "Writes an array for each file of a folder or a list, unless that is done",
    .details =
        "INPUT is a folder, a list with a file on each line, or - for a list on standard input.\n"
        "INPUT/its/name.wav becomes OUTPUT_FOLDER/its/name.wav.npy and .json.\n"
        "OUTPUT_FOLDER/manifest.jsonl lists the outputs, with their frames, seconds and warnings.\n"
        "NAME=VALUE sets a property of the element gpuspectrogram, such as preset=whisper.\n"
        "clip.NAME=VALUE cuts the frames into clips, and sets a property of spectrogramclip.\n"
        "Exits with 1 if a file failed, and with 2 if the batch could not start.\n\n"
        "Examples:\n"
        "  gpuspectrogram batch archive features preset=librosa log=db\n"
        "  gpuspectrogram batch --share 2/8 files.txt features preset=kaldi clip.frames=1000",
    .fewest_arguments = 2,
    .options = {options, spec_reading_options, spec_quiet_options},
    .elements = {"analysis", "clip"},
    .run = run,
};
