#include "gst/tools/batch/progress.h"

#include <stdio.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

struct SpecProgress {
  GMutex lock;
  guint files;
  gboolean quiet;
  gboolean on_terminal; /* one line is redrawn there; a log gets a line a file */
  gint64 start;
  guint counts[SPEC_OUTCOME_FAILED + 1];
  GPtrArray *backends;
};

static guint
count_done (const SpecProgress *progress)
{
  return progress->counts[SPEC_OUTCOME_WRITTEN] + progress->counts[SPEC_OUTCOME_SKIPPED] +
      progress->counts[SPEC_OUTCOME_FAILED];
}

static void
print_counts (const SpecProgress *progress, FILE *stream)
{
  fprintf (stream, "%u written, %u skipped, %u failed in %.1f s",
      progress->counts[SPEC_OUTCOME_WRITTEN], progress->counts[SPEC_OUTCOME_SKIPPED],
      progress->counts[SPEC_OUTCOME_FAILED],
      (gdouble) (g_get_monotonic_time () - progress->start) / G_USEC_PER_SEC);
}

static void
redraw (const SpecProgress *progress)
{
  if (!progress->on_terminal)
    return;
  fprintf (stderr, ERASE_LINE "[%u/%u] ", count_done (progress), progress->files);
  print_counts (progress, stderr);
}

SpecProgress *
spec_progress_new (guint files, gboolean quiet)
{
  SpecProgress *progress = g_new0 (SpecProgress, 1);
  g_mutex_init (&progress->lock);
  progress->files = files;
  progress->quiet = quiet;
  progress->on_terminal = !quiet && isatty (STDERR_FILENO);
  progress->start = g_get_monotonic_time ();
  progress->backends = g_ptr_array_new ();
  redraw (progress);
  return progress;
}

/* A file's name may hold control codes, which a terminal would obey. */
static void
print_line (
    const SpecProgress *progress, const char *kind, const SpecSource *source, const char *why)
{
  g_autoptr (GString) line = g_string_new (NULL);
  g_string_printf (
      line, "[%u/%u] %s %s", count_done (progress), progress->files, kind, source->name);
  if (why && source->line)
    g_string_append_printf (line, " (line %u)", source->line);
  if (why)
    g_string_append_printf (line, ": %s", why);
  g_autofree char *shown = g_utf8_make_valid (line->str, -1);
  for (char *c = shown; *c; c++)
    if (g_ascii_iscntrl (*c))
      *c = '?';
  fprintf (stderr, "%s%s\n", progress->on_terminal ? ERASE_LINE : "", shown);
}

void
spec_progress_report (SpecProgress *progress, const SpecSource *source, SpecOutcome outcome,
    const SpecRunNotes *notes, const GError *error)
{
  g_mutex_lock (&progress->lock);
  progress->counts[outcome]++;
  const char *backend = outcome == SPEC_OUTCOME_WRITTEN ? g_intern_string (notes->backend) : NULL;
  if (backend && !g_ptr_array_find (progress->backends, backend, NULL))
    g_ptr_array_add (progress->backends, (gpointer) backend);

  if (error)
    print_line (progress, "FAILED", source, error->message);
  else if (notes->warning)
    print_line (progress, "warning for", source, notes->warning);
  else if (outcome == SPEC_OUTCOME_WRITTEN && !progress->quiet && !progress->on_terminal)
    print_line (progress, "analysed", source, NULL);
  redraw (progress);
  g_mutex_unlock (&progress->lock);
}

guint
spec_progress_finish (SpecProgress *progress)
{
  if (progress->on_terminal)
    fputs (ERASE_LINE, stderr);
  print_counts (progress, stdout);
  for (guint i = 0; i < progress->backends->len; i++)
    printf ("%s%s", i ? " and " : "; back end: ", (const char *) progress->backends->pdata[i]);
  putchar ('\n');

  const guint failed = progress->counts[SPEC_OUTCOME_FAILED];
  g_ptr_array_unref (progress->backends);
  g_mutex_clear (&progress->lock);
  g_free (progress);
  return failed;
}
