#include "cli/terminal.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

#define REDRAW_PERIOD (500 * G_TIME_SPAN_MILLISECOND)
#define LOG_LINE_PERIOD (10 * G_TIME_SPAN_SECOND)

static gboolean quiet;
static gint caught_signal; /* atomic */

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

/* Warnings are few, so they may stay as quarks for good. */
void
spec_warn_once (const char *text)
{
  static GMutex lock;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  if (!spec_has_warned (text))
    spec_say ("WARNING: %s", g_intern_string (text));
}

gboolean
spec_has_warned (const char *text)
{
  return g_quark_try_string (text) != 0;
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

static char *
format_time (gdouble time)
{
  const guint seconds = (guint) time;
  return g_strdup_printf ("%u:%02u:%02u", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

void
spec_show_position (gdouble seconds, gdouble all_seconds)
{
  static gint64 due;
  const gint64 now = g_get_monotonic_time ();
  if (now < due)
    return;
  const gboolean is_first = due == 0;
  due = now + (spec_progress_redraws () ? REDRAW_PERIOD : LOG_LINE_PERIOD);
  g_autofree char *done = format_time (seconds);
  g_autofree char *all = format_time (MAX (all_seconds, 0));
  if (!is_first && all_seconds > seconds)
    spec_show_progress ("analysed %s of %s (%.0f%%)", done, all, 100 * seconds / all_seconds);
  else if (!is_first)
    spec_show_progress ("analysed %s", done);
}

G_DEFINE_QUARK (spec - signal - error, spec_signal_error)

static void
note_signal (int number)
{
  g_atomic_int_set (&caught_signal, number);
}

void
spec_catch_signals (void)
{
  const struct sigaction action = {
      .sa_handler = note_signal, .sa_flags = SA_RESETHAND | SA_RESTART};
  sigaction (SIGINT, &action, NULL);
  sigaction (SIGTERM, &action, NULL);

  /* A terminal that closes may send this twice, and under nohup it must stay ignored. */
  struct sigaction before;
  if (sigaction (SIGHUP, NULL, &before) == 0 && before.sa_handler != SIG_IGN)
    sigaction (
        SIGHUP, &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART}, NULL);

  /* A closed pipe then only makes the write fail. */
  signal (SIGPIPE, SIG_IGN);
}

int
spec_get_caught_signal (void)
{
  return g_atomic_int_get (&caught_signal);
}
