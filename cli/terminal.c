#include "cli/terminal.h"

#include <stdio.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

static gboolean quiet;

const GOptionEntry spec_quiet_options[] = {
    {"quiet", 'q', 0, G_OPTION_ARG_NONE, &quiet, "Show no progress", NULL},
    {0},
};

gboolean
spec_is_quiet (void)
{
  return quiet;
}

gboolean
spec_progress_redraws (void)
{
  return !quiet && isatty (STDERR_FILENO);
}

static void
print_line (FILE *stream, gboolean will_be_redrawn, const char *format, va_list values)
{
  static GMutex lock;
  static gboolean needs_erasing;

  g_autofree char *text = g_strdup_vprintf (format, values);
  g_autofree char *valid = g_utf8_make_valid (text, -1);
  g_autoptr (GString) line = g_string_new (NULL);
  for (const char *c = valid; *c; c = g_utf8_next_char (c)) {
    const gunichar letter = g_utf8_get_char (c);
    g_string_append_unichar (line, g_unichar_iscntrl (letter) ? '?' : letter);
  }

  g_mutex_lock (&lock);
  if (needs_erasing)
    fputs (ERASE_LINE, stderr);
  fprintf (stream, "%s%s", line->str, will_be_redrawn ? "" : "\n");
  fflush (stream);
  needs_erasing = will_be_redrawn;
  g_mutex_unlock (&lock);
}

void
spec_say (const char *format, ...)
{
  va_list values;
  va_start (values, format);
  print_line (stderr, FALSE, format, values);
  va_end (values);
}

void
spec_warn_once (const char *text)
{
  static GMutex lock;
  static GHashTable *printed;
  g_mutex_lock (&lock);
  if (!printed)
    printed = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  if (g_hash_table_add (printed, g_strdup (text)))
    spec_say ("WARNING: %s", text);
  g_mutex_unlock (&lock);
}

void
spec_print_result (const char *format, ...)
{
  va_list values;
  va_start (values, format);
  print_line (stdout, FALSE, format, values);
  va_end (values);
}

void
spec_show_progress (const char *format, ...)
{
  va_list values;
  va_start (values, format);
  if (!quiet)
    print_line (stderr, spec_progress_redraws (), format, values);
  va_end (values);
}
