/* Answers the shell's completion script. */
#pragma once

#include "cli/subcommand.h"

/* Prints the options, settings or values that start with `word`, one on each line. */
void spec_complete (const SpecSubcommand *subcommand, const char *word);
