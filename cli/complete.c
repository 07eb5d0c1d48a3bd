#include "cli/complete.h"

#include <stdio.h>

#include "cli/arguments.h"
#include "cli/options.h"

static void
print_matches (const GPtrArray *candidates, const char *start, const char *suffix)
{
  for (guint i = 0; i < candidates->len; i++)
    if (g_str_has_prefix (candidates->pdata[i], start))
      printf ("%s%s\n", (const char *) candidates->pdata[i], suffix);
}

void
spec_complete (const SpecSubcommand *subcommand, const char *word)
{
  g_auto (GStrv) parts = g_strsplit (word, "=", 2);
  g_autoptr (GPtrArray) candidates =
      word[0] == '-' ? spec_options_list (subcommand) : g_ptr_array_new_with_free_func (g_free);
  if (word[0] == '-') {
    print_matches (candidates, word, "");
  } else if (parts[0] && parts[1]) {
    spec_arguments_list_words (parts[0], candidates);
    print_matches (candidates, parts[1], "");
  } else {
    for (guint i = 0; i < G_N_ELEMENTS (subcommand->elements) && subcommand->elements[i]; i++)
      spec_arguments_list_names (subcommand->elements[i], candidates);
    print_matches (candidates, word, "=");
  }
}
