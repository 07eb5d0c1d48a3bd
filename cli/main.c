/* The `gpuspectrogram` command: finds the subcommand, runs it, and prints its error. */
#include <gst/gst.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>

#include "cli/arguments.h"
#include "cli/options.h"
#include "cli/subcommand.h"
#include "cli/terminal.h"
#include "config.h"
#include "engine/base/error.h"
#include "engine/base/nearest.h"
#include "gst/elements/elements.h"

static const SpecSubcommand *const subcommands[] = {
    &spec_features_subcommand,
    &spec_picture_subcommand,
    &spec_levels_subcommand,
    &spec_live_subcommand,
    &spec_batch_subcommand,
    &spec_check_subcommand,
    NULL,
};

static void
print_help (FILE *stream)
{
  fputs ("Usage: gpuspectrogram COMMAND [OPTION...] [ARGUMENT...]\n\n"
         "Turns audio into spectra, on an NVIDIA GPU or on the CPU.\n\nCommands:\n",
      stream);
  for (const SpecSubcommand *const *each = subcommands; *each; each++)
    fprintf (stream, "  %-10s%s\n", (*each)->name, (*each)->summary);
  fputs (
      "\nExamples:\n"
      "  gpuspectrogram features talk.mp3 talk.npy preset=librosa\n"
      "  gpuspectrogram picture birds.wav birds.png\n"
      "  gpuspectrogram batch archive features preset=whisper\n\n"
      "`gpuspectrogram COMMAND --help` tells more, and `gpuspectrogram --version` the release.\n",
      stream);
}

static const SpecSubcommand *
find_subcommand (const char *name, GError **error)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new ();
  for (const SpecSubcommand *const *each = subcommands; *each; each++) {
    if (g_str_equal ((*each)->name, name))
      return *each;
    g_ptr_array_add (names, (gpointer) (*each)->name);
  }
  g_autofree char *hint = spec_hint_nearest (name, names, "See gpuspectrogram --help.");
  spec_refuse_usage (error, "There is no command \"%s\". %s", name, hint);
  return NULL;
}

/* The command carries the core elements, so that it works wherever the plugin is installed. Where
 * GStreamer scans plugins in this process, it has loaded them already, and a type has one name. */
static gboolean
start_gstreamer (const SpecSubcommand *subcommand, GError **error)
{
  if (subcommand->gstreamer == SPEC_NEEDS_NO_GSTREAMER)
    return TRUE;
  if (!gst_init_check (NULL, NULL, error))
    return FALSE;
  g_autoptr (GstPlugin) plugin = gst_registry_find_plugin (gst_registry_get (), PACKAGE);
  if (subcommand->gstreamer == SPEC_PLAYS_PIPELINES && !(plugin && gst_plugin_is_loaded (plugin)))
    spec_elements_register (NULL);
  spec_set_spelling (SPEC_SPELLING_COMMAND);
  return TRUE;
}

static void
print_matches (const GPtrArray *candidates, const char *start, const char *suffix)
{
  for (guint i = 0; i < candidates->len; i++)
    if (g_str_has_prefix (candidates->pdata[i], start))
      printf ("%s%s\n", (const char *) candidates->pdata[i], suffix);
}

/* Prints the options, settings or values that start with `word`, one on each line. */
static void
complete_word (const SpecSubcommand *subcommand, const char *word)
{
  g_auto (GStrv) parts = g_strsplit (word, "=", 2);
  if (word[0] == '-') {
    g_autoptr (GPtrArray) options = spec_options_list (subcommand);
    print_matches (options, word, "");
  } else if (parts[0] && parts[1]) {
    g_autoptr (GPtrArray) words = spec_arguments_list_words (parts[0]);
    print_matches (words, parts[1], "");
  } else {
    g_autoptr (GPtrArray) candidates = g_ptr_array_new_with_free_func (g_free);
    for (guint i = 0; i < G_N_ELEMENTS (subcommand->elements) && subcommand->elements[i]; i++)
      spec_arguments_list_names (subcommand->elements[i], candidates);
    print_matches (candidates, word, "=");
  }
}

/* Answers the shell's completion script. `words` are the subcommand's name, if it is finished, and
 * then the word under the cursor. */
static int
complete (char **words)
{
  if (words[0] && words[1]) {
    const SpecSubcommand *subcommand = find_subcommand (words[0], NULL);
    if (subcommand && start_gstreamer (subcommand, NULL))
      complete_word (subcommand, words[1]);
    return EXIT_SUCCESS;
  }
  for (const SpecSubcommand *const *each = subcommands; *each; each++)
    if (g_str_has_prefix ((*each)->name, words[0] ? words[0] : ""))
      puts ((*each)->name);
  return EXIT_SUCCESS;
}

static int
run (char **words, GError **error)
{
  const SpecSubcommand *subcommand = find_subcommand (words[0], error);
  g_auto (GStrv) arguments = subcommand ? spec_options_parse (subcommand, words + 1, error) : NULL;
  if (!arguments || !start_gstreamer (subcommand, error))
    return EXIT_FAILURE;
  return subcommand->run (arguments, error);
}

int
main (int argc, char **argv)
{
  setlocale (LC_CTYPE, "");
  /* A limit on a file's size then only makes the write fail, also that of GStreamer's registry. */
  signal (SIGXFSZ, SIG_IGN);
  spec_set_spelling (SPEC_SPELLING_COMMAND);
  if (argc < 2) {
    print_help (stderr);
    return SPEC_EXIT_USAGE;
  }
  if (g_str_equal (argv[1], "help") && argc > 2) {
    argv[1] = argv[2];
    argv[2] = "--help";
  }
  if (g_strv_contains ((const char *[]){"--help", "-h", "help", NULL}, argv[1])) {
    print_help (stdout);
    return EXIT_SUCCESS;
  }
  if (g_str_equal (argv[1], "--version")) {
    puts (PACKAGE " " VERSION);
    return EXIT_SUCCESS;
  }
  /* These two serve the build and the shell. */
  if (g_str_equal (argv[1], "--manual")) {
    spec_print_manual (subcommands);
    return EXIT_SUCCESS;
  }
  if (g_str_equal (argv[1], "--complete"))
    return complete (argv + 2);

  g_autoptr (GError) error = NULL;
  const int status = run (argv + 1, &error);
  if (!error)
    return status;
  spec_say (PACKAGE ": %s", error->message);
  if (error->domain == SPEC_SIGNAL_ERROR) {
    /* A shell leaves its loop only if the command dies of the signal. */
    signal (error->code, SIG_DFL);
    raise (error->code);
  }
  return error->domain == G_OPTION_ERROR ? SPEC_EXIT_USAGE : status;
}
