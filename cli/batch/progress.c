#include "cli/batch/progress.h"

#include "cli/terminal.h"

#define REDRAW_PERIOD (100 * G_TIME_SPAN_MILLISECOND)

static guint
count_done (const SpecBatchProgress *self)
{
  return self->counts[SPEC_OUTCOME_WRITTEN] + self->counts[SPEC_OUTCOME_SKIPPED] +
      self->counts[SPEC_OUTCOME_FAILED];
}

static char *
describe_counts (const SpecBatchProgress *self)
{
  return g_strdup_printf ("%u written, %u skipped, %u failed in %.1f s",
      self->counts[SPEC_OUTCOME_WRITTEN], self->counts[SPEC_OUTCOME_SKIPPED],
      self->counts[SPEC_OUTCOME_FAILED],
      (gdouble) (g_get_monotonic_time () - self->start) / G_USEC_PER_SEC);
}

static void
say_of_file (
    const SpecBatchProgress *self, const char *kind, const SpecBatchInput *source, const char *text)
{
  g_autofree char *line = source->line ? g_strdup_printf (" (line %u)", source->line) : NULL;
  spec_say ("[%u/%u] %s %s%s: %s", count_done (self), self->files, kind, source->name,
      line ? line : "", text);
}

static void
note_backend (SpecBatchProgress *self, const char *backend)
{
  for (guint i = 0; i < G_N_ELEMENTS (self->backends); i++) {
    if (!self->backends[i] || g_str_equal (self->backends[i], backend)) {
      self->backends[i] = backend;
      return;
    }
  }
}

/* A terminal has one line that is redrawn, and a log gets a line for each file. */
static void
show_progress (SpecBatchProgress *self, const SpecBatchOutput *output)
{
  if (!spec_progress_redraws ()) {
    if (output->outcome.kind == SPEC_OUTCOME_WRITTEN)
      spec_show_progress (
          "[%u/%u] analysed %s", count_done (self), self->files, output->source->name);
  } else if (g_get_monotonic_time () - self->last_drawn >= REDRAW_PERIOD) {
    g_autofree char *counts = describe_counts (self);
    spec_show_progress ("[%u/%u] %s", count_done (self), self->files, counts);
    self->last_drawn = g_get_monotonic_time ();
  }
}

void
spec_progress_report (SpecBatchProgress *self, const SpecBatchOutput *output)
{
  const SpecOutcome *outcome = &output->outcome;
  self->counts[outcome->kind]++;
  if (outcome->kind == SPEC_OUTCOME_FAILED) {
    say_of_file (self, "FAILED", output->source, outcome->error->message);
  } else if (outcome->kind == SPEC_OUTCOME_WRITTEN) {
    note_backend (self, outcome->backend);
    for (guint i = 0; i < outcome->warnings->len; i++)
      if (!spec_has_warned (outcome->warnings->pdata[i]))
        say_of_file (self, "warning for", output->source, outcome->warnings->pdata[i]);
  }
  show_progress (self, output);
}

void
spec_progress_finish (const SpecBatchProgress *self)
{
  g_autofree char *counts = describe_counts (self);
  g_autoptr (GString) line = g_string_new (counts);
  for (guint i = 0; i < G_N_ELEMENTS (self->backends) && self->backends[i]; i++)
    g_string_append_printf (line, "%s%s", i ? " and " : "; back end: ", self->backends[i]);
  spec_print_result ("%s", line->str);
}
