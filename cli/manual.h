/* The man page, which the build makes from the subcommands' own help. */
#pragma once

#include "cli/subcommand.h"

/* Prints it in roff. `subcommands` end with NULL. */
void spec_print_manual (const SpecSubcommand *const *subcommands);
