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
