/* The man page, which the build makes from the subcommands' own help. */
#include "cli/subcommand.h"

#include <stdio.h>

#include "config.h"

/* Prints lines of plain text. Roff would take a dot or a quote at a line's start for a request. */
static void
print_text (const char *text)
{
  for (const char *c = text; *c; c++) {
    if ((c == text || c[-1] == '\n') && (*c == '.' || *c == '\''))
      fputs ("\\&", stdout);
    if (*c == '\\' || *c == '-')
      putchar ('\\');
    putchar (*c == '\\' ? 'e' : *c);
  }
  putchar ('\n');
}

static void
print_option (const GOptionEntry *entry)
{
  g_autoptr (GString) forms = g_string_new (NULL);
  if (entry->short_name)
    g_string_printf (forms, "-%c, ", entry->short_name);
  g_string_append_printf (forms, "--%s", entry->long_name);
  if (entry->arg_description)
    g_string_append_printf (forms, " %s", entry->arg_description);
  fputs (".TP\n.B\n", stdout);
  print_text (forms->str);
  print_text (entry->description);
}

static void
print_subcommand (const SpecSubcommand *subcommand)
{
  g_autofree char *usage =
      g_strdup_printf ("gpuspectrogram %s [OPTION...] %s", subcommand->name, subcommand->usage);
  g_autofree char *summary = g_strconcat (subcommand->summary, ".", NULL);
  puts (".SS");
  print_text (usage);
  print_text (summary);

  /* The first paragraph is prose. The later ones are examples, whose lines must stay as they are.
   */
  g_auto (GStrv) paragraphs = g_strsplit (subcommand->details, "\n\n", 2);
  print_text (paragraphs[0]);
  for (guint i = 0; i < G_N_ELEMENTS (subcommand->options); i++)
    for (const GOptionEntry *entry = subcommand->options[i]; entry && entry->long_name; entry++)
      print_option (entry);
  if (paragraphs[1]) {
    puts (".PP\n.nf");
    print_text (paragraphs[1]);
    puts (".fi");
  }
}

void
spec_print_manual (const SpecSubcommand *const *subcommands)
{
  puts (".TH GPUSPECTROGRAM 1 \"\" \"gpuspectrogram " VERSION "\"\n"
        ".SH NAME\n"
        "gpuspectrogram \\- turn audio into spectra, on an NVIDIA GPU or on the CPU\n"
        ".SH SYNOPSIS\n"
        ".B gpuspectrogram\n"
        "COMMAND [OPTION...] [ARGUMENT...]\n"
        ".br\n"
        ".B gpuspectrogram\n"
        "\\-\\-help | \\-\\-version\n"
        ".SH COMMANDS");
  for (const SpecSubcommand *const *each = subcommands; *each; each++)
    print_subcommand (*each);
  puts (
      ".SH EXIT STATUS\n"
      "0 on success, also after a warning; 1 on a failure; 2 for a command line that makes no\n"
      "sense. After SIGINT or SIGTERM, the output is marked as not complete and the command dies\n"
      "of that signal, except that a signal is how\n"
      ".B live\n"
      "ends.\n"
      ".SH SEE ALSO\n"
      ".B gst\\-inspect\\-1.0 gpuspectrogram\n"
      "lists every setting. The manual is in the project's docs folder.");
}
