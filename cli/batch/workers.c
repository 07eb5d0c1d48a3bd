#include "cli/batch/workers.h"

#include <sys/resource.h>

#include "cli/batch/progress.h"
#include "cli/terminal.h"
#include "engine/backend/gpu.h"
#include "engine/base/workers.h"

/* The length of an archive is estimated from this many of its files. */
#define SAMPLED_FILES 8

typedef struct {
  const SpecBatch *batch;
  SpecChoices choices; /* with each worker's share of the cores */
  SpecOptions options;
  SpecSignature *signature;
  SpecCudaState cuda; /* before the batch, so that every worker chooses the same back end */
  gint next_source;   /* atomic */

  GMutex lock;      /* guards the rest */
  guint64 duration; /* of all the sources, or 0 */
  gboolean has_estimated;
  SpecBatchProgress progress;
  SpecManifest *manifest;
} Run;

/* One file on its way through an extractor. */
typedef struct {
  Run *run;
  SpecBatchOutput *output;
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
  if (run->options.backend == SPEC_CHOOSE_AUTO && !run->has_estimated)
    run->duration = estimate_duration (run->batch->sources, extractor);
  run->has_estimated = TRUE;
  spec_extractor_join_archive (extractor, run->duration, run->cuda);
  return extractor;
}

/* Frees the output. */
static void
report (Run *run, SpecBatchOutput *output)
{
  if (!g_error_matches (output->outcome.error, SPEC_ERROR, SPEC_ERROR_STOPPED)) {
    g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&run->lock);
    spec_progress_report (&run->progress, output);
    spec_manifest_add (run->manifest, output);
  }
  spec_batch_output_free (output);
}

/* What holds for every file is printed once. The manifest has all that bears on the numbers. */
static void
warn (void *data, GpuSpectrogramWarning kind, const char *text)
{
  SpecOutcome *outcome = &((Job *) data)->output->outcome;
  if (kind != GPU_SPECTROGRAM_WARNING_RECORDING)
    spec_warn_once (text);
  if (kind != GPU_SPECTROGRAM_WARNING_FALL_BACK)
    g_ptr_array_add (outcome->warnings, g_strdup (text));
}

static gboolean
goes_on (void *data, double seconds, double all_seconds)
{
  return spec_get_caught_signal () == 0;
}

static void
finish_job (gpointer data, const GpuSpectrogramSummary *summary, const GError *error)
{
  g_autofree Job *job = data;
  spec_batch_output_finish (job->output, summary, error);
  report (job->run, job->output);
}

static gpointer
work (gpointer data)
{
  Run *run = data;
  const SpecBatch *batch = run->batch;
  g_autoptr (GpuSpectrogramExtractor) extractor = NULL;
  for (guint index; !spec_get_caught_signal () &&
       (index = g_atomic_int_add (&run->next_source, 1)) < batch->sources->len;) {
    const SpecBatchInput *source = batch->sources->pdata[index];
    SpecBatchOutput *output =
        spec_batch_output_new (source, batch->folder, run->signature, batch->force);
    if (output->outcome.kind != SPEC_OUTCOME_WRITTEN) {
      report (run, output);
      continue;
    }
    extractor = extractor ? extractor : make_extractor (run);
    Job *job = g_memdup2 (&(Job){run, output}, sizeof (Job));
    const GpuSpectrogramRequest request = {
        .location = source->path, .warn = warn, .goes_on = goes_on, .data = job};
    spec_extractor_add (extractor, &request, output->result, finish_job, job);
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

guint
spec_batch_run (const SpecBatch *batch, SpecManifest *manifest)
{
  const guint workers = CLAMP (batch->sources->len, 1, batch->jobs);
  SpecAllSettings settings;
  spec_choices_resolve_all (batch->choices, &settings);
  Run run = {.batch = batch,
      .options = settings.options,
      .signature = spec_signature_new (batch->choices),
      .cuda = spec_gpu_has_started (settings.options.device) ? SPEC_CUDA_STARTED
                                                             : SPEC_CUDA_NOT_STARTED,
      .progress = {.files = batch->sources->len, .start = g_get_monotonic_time ()},
      .manifest = manifest};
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
  spec_progress_finish (&run.progress);
  g_mutex_clear (&run.lock);
  spec_signature_free (run.signature);
  spec_choices_clear (&run.choices);
  return run.progress.counts[SPEC_OUTCOME_FAILED];
}
