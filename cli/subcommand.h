/* A subcommand of `gpuspectrogram`. The help, the option parser and the shell's completion all work
 * from this description. */
#pragma once

#include <glib.h>

/* The exit status for a command line that makes no sense. Other failures give EXIT_FAILURE. */
#define SPEC_EXIT_USAGE 2

typedef struct {
  const char *name;
  const char *usage;   /* what follows the name, such as "INPUT OUT.npy [NAME=VALUE...]" */
  const char *summary; /* one line, for the list of subcommands */
  const char *details; /* the end of its --help: what else there is to know, and examples */
  guint fewest_arguments;
  const GOptionEntry *options[4]; /* tables; the unused ones are NULL */
  const char *elements[3];        /* those whose settings it takes: "analysis", "clip" or "view" */
  enum {
    SPEC_NEEDS_NO_GSTREAMER,
    SPEC_PLAYS_PIPELINES,
    SPEC_INSPECTS_PLUGINS, /* the elements that are built into the command stay unregistered */
  } gstreamer;

  /* `arguments` are the words that are not options, and end with NULL.
   * Returns the exit status. An error is printed by the caller, and if its domain is
   * G_OPTION_ERROR, the status becomes SPEC_EXIT_USAGE. */
  int (*run) (char **arguments, GError **error);
} SpecSubcommand;

extern const SpecSubcommand spec_features_subcommand;
extern const SpecSubcommand spec_picture_subcommand;
extern const SpecSubcommand spec_levels_subcommand;
extern const SpecSubcommand spec_live_subcommand;
extern const SpecSubcommand spec_batch_subcommand;
extern const SpecSubcommand spec_check_subcommand;

/* Prints the man page in roff. `subcommands` end with NULL. */
void spec_print_manual (const SpecSubcommand *const *subcommands);
