#include "cli/batch/workers.h"

#include <sys/resource.h>

#include "cli/batch/manifest.h"
#include "cli/terminal.h"
#include "engine/backend/gpu.h"
#include "engine/base/workers.h"

/* The length of an archive is estimated from this many of its files. */
#define SAMPLED_FILES 8
#define REDRAW_PERIOD (100 * G_TIME_SPAN_MILLISECOND)

typedef struct {
  const SpecBatch *batch;
  const GPtrArray *sources;
  SpecChoices choices; /* with each worker's share of the cores */
  gint64 start;        /* in monotonic time */
  SpecCudaState cuda;  /* before the batch, so that every worker chooses the same back end */
  gint next_source;    /* atomic */

  GMutex lock;      /* guards the rest */
  guint64 duration; /* of all the sources, or 0 */
  gboolean needs_estimate;
  GHashTable *manifest;
  guint done;
  guint counts[SPEC_OUTCOME_FAILED + 1];
  GPtrArray *backends; /* the names of those that have run */
  gint64 last_drawn;
} Run;

/* One file on its way through an extractor. */
typedef struct {
  Run *run;
  SpecBatchOutput output;
} Job;

/* The same sources always give the same estimate, and so the same back end. */
static guint64
estimate_duration (const GPtrArray *sources, const GpuSpectrogramExtractor *extractor)
{
  const guint tries = MIN (sources->len, SAMPLED_FILES);
  gdouble sum = 0;
  guint measured = 0;
  for (guint i = 0; i < tries; i++) {
    const SpecBatchInput *source = sources->pdata[(guint64) i * sources->len / tries];
    const gdouble seconds = spec_extractor_measure (extractor, source->path);
    sum += MAX (seconds, 0);
    measured += seconds >= 0;
  }
  return measured ? (guint64) MIN (sum / measured * sources->len * SPEC_SECOND, 0x1p62) : 0;
}

static GpuSpectrogramExtractor *
make_extractor (Run *run)
{
  GpuSpectrogramExtractor *extractor = spec_extractor_new (&run->choices, NULL);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&run->lock);
  if (run->needs_estimate)
    run->duration = estimate_duration (run->sources, extractor);
  run->needs_estimate = FALSE;
  spec_extractor_join_archive (extractor, run->duration, run->cuda);
  return extractor;
}

static char *
describe_counts (const Run *run)
{
  return g_strdup_printf ("%u written, %u skipped, %u failed in %.1f s",
      run->counts[SPEC_OUTCOME_WRITTEN], run->counts[SPEC_OUTCOME_SKIPPED],
      run->counts[SPEC_OUTCOME_FAILED],
      (gdouble) (g_get_monotonic_time () - run->start) / G_USEC_PER_SEC);
}

static void
say_of_file (const Run *run, const char *kind, const SpecBatchInput *source, const char *text)
{
  g_autofree char *line = source->line ? g_strdup_printf (" (line %u)", source->line) : NULL;
  spec_say ("[%u/%u] %s %s%s: %s", run->done, run->sources->len, kind, source->name,
      line ? line : "", text);
}

static void
report_locked (Run *run, const SpecBatchOutput *output, char *manifest_line)
{
  const gboolean is_written = output->outcome == SPEC_OUTCOME_WRITTEN;
  spec_manifest_add (run->manifest, output, manifest_line);
  run->done++;
  run->counts[output->outcome]++;
  if (output->error)
    say_of_file (run, "FAILED", output->source, output->error->message);
  for (guint i = 0; is_written && i < output->warnings->len; i++)
    if (!spec_has_warned (output->warnings->pdata[i]))
      say_of_file (run, "warning for", output->source, output->warnings->pdata[i]);

  /* A terminal has one line that is redrawn, and a log gets a line for each file. */
  if (!spec_progress_redraws ()) {
    if (is_written)
      spec_show_progress (
          "[%u/%u] analysed %s", run->done, run->sources->len, output->source->name);
  } else if (g_get_monotonic_time () - run->last_drawn >= REDRAW_PERIOD) {
    g_autofree char *counts = describe_counts (run);
    spec_show_progress ("[%u/%u] %s", run->done, run->sources->len, counts);
    run->last_drawn = g_get_monotonic_time ();
  }
}

static void
print_totals (const Run *run)
{
  g_autofree char *counts = describe_counts (run);
  g_autoptr (GString) line = g_string_new (counts);
  for (guint i = 0; i < run->backends->len; i++)
    g_string_append_printf (
        line, "%s%s", i ? " and " : "; back end: ", (const char *) run->backends->pdata[i]);
  spec_print_result ("%s", line->str);
}

/* Reports the job's output, and frees the job. `backend` is a static name, or NULL. */
static void
end_job (Job *job, const char *backend)
{
  Run *run = job->run;
  g_autofree char *line = spec_manifest_make_line (&job->output);
  g_mutex_lock (&run->lock);
  if (backend && !g_ptr_array_find_with_equal_func (run->backends, backend, g_str_equal, NULL))
    g_ptr_array_add (run->backends, (gpointer) backend);
  if (!g_error_matches (job->output.error, SPEC_ERROR, SPEC_ERROR_STOPPED))
    report_locked (run, &job->output, g_steal_pointer (&line));
  g_mutex_unlock (&run->lock);
  spec_batch_output_clear (&job->output);
  g_free (job);
}

/* What holds for every file is printed once. The manifest has all that bears on the numbers. */
static void
warn (void *data, GpuSpectrogramWarning kind, const char *text)
{
  Job *job = data;
  if (kind != GPU_SPECTROGRAM_WARNING_RECORDING)
    spec_warn_once (text);
  if (kind != GPU_SPECTROGRAM_WARNING_FALL_BACK)
    g_ptr_array_add (job->output.warnings, g_strdup (text));
}

static gboolean
goes_on (void *data, double seconds, double all_seconds)
{
  return spec_get_caught_signal () == 0;
}

static void
finish_job (gpointer data, const GpuSpectrogramSummary *summary, const GError *error)
{
  Job *job = data;
  spec_batch_output_finish (&job->output, summary, error);
  end_job (job, job->output.error ? NULL : summary->backend);
}

static gpointer
work (gpointer data)
{
  Run *run = data;
  g_autoptr (GpuSpectrogramExtractor) extractor = NULL;
  for (guint index; !spec_get_caught_signal () &&
       (index = g_atomic_int_add (&run->next_source, 1)) < run->sources->len;) {
    const SpecBatchInput *source = run->sources->pdata[index];
    Job *job = g_new (Job, 1);
    job->run = run;
    spec_batch_output_open (&job->output, run->batch, source);
    if (job->output.outcome != SPEC_OUTCOME_WRITTEN) {
      end_job (job, NULL);
      continue;
    }
    extractor = extractor ? extractor : make_extractor (run);
    const GpuSpectrogramRequest request = {
        .location = source->path, .warn = warn, .goes_on = goes_on, .data = job};
    spec_extractor_add (extractor, &request, job->output.result, finish_job, job);
  }
  if (extractor)
    spec_extractor_flush (extractor);
  return NULL;
}

/* Each worker may hold the drafts of a whole launch open. */
static void
allow_more_open_files (void)
{
  struct rlimit limit;
  if (getrlimit (RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit (RLIMIT_NOFILE, &limit);
  }
}

gboolean
spec_batch_run (const SpecBatch *batch, const GPtrArray *sources, guint jobs, GError **error)
{
  const guint workers = CLAMP (sources->len, 1, jobs);
  SpecAllSettings settings;
  spec_choices_resolve_all (batch->choices, &settings);
  g_autoptr (GHashTable) manifest = spec_manifest_new ();
  g_autoptr (GPtrArray) backends = g_ptr_array_new ();
  Run run = {.batch = batch,
      .sources = sources,
      .start = g_get_monotonic_time (),
      .cuda = spec_gpu_has_started (settings.options.device) ? SPEC_CUDA_STARTED
                                                             : SPEC_CUDA_NOT_STARTED,
      .needs_estimate = settings.options.backend == SPEC_CHOOSE_AUTO,
      .manifest = manifest,
      .backends = backends};
  spec_choices_copy (&run.choices, batch->choices);
  if (settings.options.threads == 0)
    spec_choices_set_number (
        &run.choices, spec_setting_find ("threads"), MAX (spec_usable_cores () / workers, 1));
  g_mutex_init (&run.lock);
  allow_more_open_files ();

  g_autoptr (GPtrArray) threads = g_ptr_array_new ();
  for (guint i = 1; i < workers; i++) {
    GThread *thread = g_thread_try_new ("batch", work, &run, NULL);
    if (thread)
      g_ptr_array_add (threads, thread);
  }
  work (&run);
  for (guint i = 0; i < threads->len; i++)
    g_thread_join (threads->pdata[i]);
  print_totals (&run);
  g_mutex_clear (&run.lock);
  spec_choices_clear (&run.choices);
  return spec_manifest_save (manifest, batch->folder, error) &&
      run.counts[SPEC_OUTCOME_FAILED] == 0;
}
