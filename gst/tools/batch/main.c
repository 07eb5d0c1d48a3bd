/* gpuspectrogram-batch: a folder or a list of audio files to .npy files. Every pipeline runs in
 * this one process, so CUDA starts once. */
#include <errno.h>
#include <locale.h>

#include "engine/base/workers.h"
#include "gst/tools/batch/progress.h"

#define EXIT_USAGE 2
#define MOST_JOBS 1024

/* Each job holds an element's memory, and more than this many only queue for the GPU or the disk.
 */
#define MOST_DEFAULT_JOBS 16

typedef struct {
  char **arguments; /* the input, the output folder, then settings */
  char *root;
  char *share_text;
  guint share; /* from 0 */
  guint shares;
  gint jobs;
  gboolean force;
  gboolean quiet;
} Options;

typedef struct {
  const Options *options;
  const SpecRecipe *recipe;
  SpecProgress *progress;
} Batch;

static void
clear_options (Options *options)
{
  g_strfreev (options->arguments);
  g_free (options->root);
  g_free (options->share_text);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Options, clear_options)

static gboolean
parse_share (Options *options)
{
  g_auto (GStrv) parts = g_strsplit (options->share_text ? options->share_text : "1/1", "/", -1);
  guint64 share = 0;
  guint64 shares = 0;
  if (g_strv_length (parts) != 2 ||
      !g_ascii_string_to_unsigned (parts[1], 10, 1, G_MAXINT, &shares, NULL) ||
      !g_ascii_string_to_unsigned (parts[0], 10, 1, shares, &share, NULL))
    return FALSE;
  options->share = share - 1;
  options->shares = shares;
  return TRUE;
}

static const char *
find_mistake (Options *options)
{
  if (!options->arguments || g_strv_length (options->arguments) < 2)
    return "Name a folder or a list of files, and then the output folder; see --help.";
  if (strchr (options->arguments[1], '=') && !strchr (options->arguments[1], '/'))
    return "The output folder comes before the settings. If its name holds a =, start it with ./";
  if (!parse_share (options))
    return "--share takes K/N, with K from 1 to N, such as 2/8.";
  if (options->jobs < 1 || options->jobs > MOST_JOBS)
    return "--jobs takes 1 to " G_STRINGIFY (MOST_JOBS) ".";
  if (options->root && g_file_test (options->arguments[0], G_FILE_TEST_IS_DIR))
    return "--root is for lists: a folder is its own root.";
  return NULL;
}

static gboolean
parse_options (Options *options, int argc, char **argv, GError **error)
{
  const GOptionEntry entries[] = {
      {"jobs", 'j', 0, G_OPTION_ARG_INT, &options->jobs,
          "Files at a time (default: the usable cores, up to " G_STRINGIFY (MOST_DEFAULT_JOBS) ")",
          "N"},
      {"share", 0, 0, G_OPTION_ARG_STRING, &options->share_text,
          "Take only share K of N, counted from 1", "K/N"},
      {"root", 0, 0, G_OPTION_ARG_FILENAME, &options->root,
          "Where a list's relative names and the outputs' names start (default: .)", "FOLDER"},
      {"force", 0, 0, G_OPTION_ARG_NONE, &options->force, "Redo finished files too", NULL},
      {"quiet", 'q', 0, G_OPTION_ARG_NONE, &options->quiet, "Show no progress", NULL},
      {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->arguments, NULL, NULL},
      {0},
  };
  g_autoptr (GOptionContext) context = g_option_context_new ("INPUT OUTPUT_FOLDER [NAME=VALUE...]");
  g_option_context_add_main_entries (context, entries, NULL);
  g_option_context_set_summary (context,
      "Analyses each audio file into OUTPUT_FOLDER/its/name.wav.npy and .json, unless that is "
      "done.\n"
      "INPUT is a folder, a list with a file on each line, or - for a list on standard input.\n"
      "NAME=VALUE sets a property of gpuspectrogram, such as preset=whisper.\n"
      "clip.NAME=VALUE adds a spectrogramclip and sets its property, such as clip.frames=3000.\n"
      "Exits with 1 if a file failed, and with 2 if the batch could not start.");
  options->jobs = (gint) MIN (spec_usable_cores (), MOST_DEFAULT_JOBS);
  if (!g_option_context_parse (context, &argc, &argv, error))
    return FALSE;
  const char *mistake = find_mistake (options);
  if (mistake)
    g_set_error_literal (error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED, mistake);
  return !mistake;
}

static void
process_source (gpointer source, gpointer data)
{
  const Batch *batch = data;
  SpecRunNotes notes = {0};
  g_autoptr (GError) error = NULL;
  const SpecOutcome outcome = spec_output_make (
      source, batch->options->arguments[1], batch->recipe, batch->options->force, &notes, &error);
  spec_progress_report (batch->progress, source, outcome, &notes, error);
  g_free (notes.backend);
  g_free (notes.warning);
}

/* Returns the files that failed. */
static guint
process_share (const Options *options, const SpecRecipe *recipe, const GPtrArray *sources)
{
  const guint files = (sources->len + options->shares - 1 - options->share) / options->shares;
  Batch batch = {options, recipe, spec_progress_new (files, options->quiet)};
  GThreadPool *pool = g_thread_pool_new (process_source, &batch, options->jobs, FALSE, NULL);
  for (guint i = options->share; i < sources->len; i += options->shares)
    g_thread_pool_push (pool, sources->pdata[i], NULL);
  g_thread_pool_free (pool, FALSE, TRUE);
  return spec_progress_finish (batch.progress);
}

static GPtrArray *
prepare_files (const Options *options, GError **error)
{
  guint left_out = 0;
  g_autoptr (GPtrArray) sources =
      spec_sources_collect (options->arguments[0], options->root, &left_out, error);
  if (!sources)
    return NULL;
  if (left_out)
    g_printerr (
        "Files left out, as they are not named like audio: %u. A list takes any name.\n", left_out);
  if (sources->len == 0) {
    g_set_error (error, G_FILE_ERROR, G_FILE_ERROR_NOENT, "The input holds no audio files.");
    return NULL;
  }
  if (g_mkdir_with_parents (options->arguments[1], 0777) != 0) {
    const int cause = errno;
    g_autofree char *name = g_filename_display_name (options->arguments[1]);
    g_set_error (error, G_FILE_ERROR, g_file_error_from_errno (cause),
        "Could not make the folder \"%s\": %s.", name, g_strerror (cause));
    return NULL;
  }
  return g_steal_pointer (&sources);
}

int
main (int argc, char **argv)
{
  g_auto (Options) options = {0};
  g_autoptr (GError) error = NULL;
  g_autoptr (SpecRecipe) recipe = NULL;
  g_autoptr (GPtrArray) sources = NULL;
  setlocale (LC_CTYPE, "");
  if (parse_options (&options, argc, argv, &error) && gst_init_check (NULL, NULL, &error) &&
      (recipe = spec_recipe_new (options.arguments + 2, &error)) &&
      (sources = prepare_files (&options, &error)))
    return process_share (&options, recipe, sources) ? EXIT_FAILURE : EXIT_SUCCESS;

  g_printerr ("%s: %s\n", g_get_prgname (), error->message);
  if (g_error_matches (error, GST_PARSE_ERROR, GST_PARSE_ERROR_NO_SUCH_ELEMENT))
    g_printerr ("gpuspectrogram-check shows which elements GStreamer finds.\n");
  return EXIT_USAGE;
}
