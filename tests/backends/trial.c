/* Runs one case. The run is cut into jobs twice: first into the largest, as a stream would be, and
 * then at random, misaligned and in other memory. */
#include <stdlib.h>

#include "cuda/gpu.h"
#include "tests/backends/cases.h"
#include "tests/backends/guarded-job.h"
#include "tests/support/compare.h"

/* The reference is slow: in a job of more points than this, it checks rows at intervals. */
#define CHECKED_POINTS 400000
#define TIMED_ROUNDS 11

/* The job of at most `budget` frames that starts `done` frames into the trial. */
static SpecJob
next_job (const Trial *trial, guint done, guint budget)
{
  const guint average = trial->plan->settings.average;
  SpecJob job = {.first_frame = trial->c->first_frame + done};
  job.frames = MIN (MIN (budget, trial->backend->max_frames), trial->frames - done);
  if (average == 0) {
    job.partial = TRUE;
    return job;
  }

  const guint into_group = job.first_frame % average;
  const gboolean ends_run = !trial->c->endless && done + job.frames == trial->frames;
  job.partial = into_group != 0 || (job.frames < average && !ends_run);
  if (job.partial)
    job.frames = MIN (job.frames, average - into_group);
  else if (!ends_run)
    job.frames -= job.frames % average;
  return job;
}

static Placement
choose_placement (const Trial *trial, GRand *random)
{
  const Case *c = trial->c;
  Placement placement = {0};
  if (random)
    placement = (Placement){.tight = TRUE, .misalignment = g_rand_int_range (random, 0, 8)};
  if (trial->backend->klass->on_gpu && (random || c->timed)) {
    placement.samples_memory = c->fixed_memory ? c->samples_memory : c->number % 3;
    placement.output_memory = c->fixed_memory ? c->output_memory : c->number / 3 % 3;
  }
  return placement;
}

/* All memory is taken before the first job starts, since taking it can make a GPU wait and so hide
 * a race between lanes. */
static gboolean
cut_jobs (const Trial *trial, GRand *random, GPtrArray *jobs, GError **error)
{
  const gint longest = (gint) MIN (trial->frames, trial->backend->max_frames);
  for (guint done = 0; done < trial->frames;) {
    guint budget = G_MAXUINT;
    if (random)
      budget = done == 0 ? 1 : g_rand_int_range (random, longest / 4 + 1, longest * 3 / 4 + 2);
    const SpecJob job = next_job (trial, done, budget);
    const Placement placement = choose_placement (trial, random);
    GuardedJob *guarded = guarded_job_new (trial, &job, &placement, error);
    if (!guarded)
      return FALSE;
    g_ptr_array_add (jobs, guarded);
    done += job.frames;
  }
  return TRUE;
}

static gboolean
run_jobs (const Trial *trial, GPtrArray *jobs, GError **error)
{
  SpecBackend *backend = trial->backend;
  const guint lanes = trial->c->lanes;
  for (guint i = 0; i < jobs->len + lanes; i++) {
    GuardedJob *oldest = i >= lanes ? jobs->pdata[i - lanes] : NULL;
    if (oldest &&
        (!backend->klass->wait (backend, i % lanes, error) || !guarded_job_collect (oldest, error)))
      return guarded_job_blame (oldest, error);
    if (i >= jobs->len)
      continue;

    /* A copy, since the back end may not keep the struct. */
    const GuardedJob *next = jobs->pdata[i];
    g_autofree SpecJob *job = g_memdup2 (&next->job, sizeof *job);
    if (!backend->klass->submit (backend, i % lanes, job, error))
      return guarded_job_blame (next, error);
  }
  return TRUE;
}

static gboolean
check_job (const Trial *trial, const GuardedJob *guarded, GError **error)
{
  const SpecPlan *plan = trial->plan;
  const SpecJob *job = &guarded->job;
  if (job->partial)
    return spec_reference_check_partial (
        trial->reference, job->first_frame, job->frames, guarded->result, error);

  const guint rows = spec_job_rows (plan, job);
  const gsize row_floats = guarded->output_floats / rows;
  const gint64 first_row = job->first_frame / plan->settings.average;
  const guint64 points = (guint64) job->frames * plan->settings.fft_size * plan->input.channels;
  const guint64 interval = points / CHECKED_POINTS | 1;
  for (guint row = 0; row < rows; row++) {
    if ((row < 2 || row + 2 >= rows || row % interval == 0) &&
        !spec_reference_check (
            trial->reference, first_row + row, 1, guarded->result + row * row_floats, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean
check_jobs (const Trial *trial, GPtrArray *jobs, GError **error)
{
  for (guint i = 0; i < jobs->len; i++) {
    if (!check_job (trial, jobs->pdata[i], error))
      return guarded_job_blame (jobs->pdata[i], error);
  }
  return TRUE;
}

static gboolean
check_same_bits (GPtrArray *first_cut, GPtrArray *second_cut, GError **error)
{
  g_autoptr (GArray) expected = g_array_new (FALSE, FALSE, sizeof (float));
  for (guint i = 0; i < first_cut->len; i++) {
    const GuardedJob *guarded = first_cut->pdata[i];
    g_array_append_vals (expected, guarded->result, guarded->output_floats);
  }

  const float *next = &g_array_index (expected, float, 0);
  for (guint i = 0; i < second_cut->len; i++) {
    const GuardedJob *guarded = second_cut->pdata[i];
    if (!spec_same_bits (guarded->result, next, guarded->output_floats, error)) {
      g_prefix_error (error, "differs from the first cut: ");
      return guarded_job_blame (guarded, error);
    }
    next += guarded->output_floats;
  }
  return TRUE;
}

static gint
compare_times (gconstpointer a, gconstpointer b)
{
  return (*(const gint64 *) a > *(const gint64 *) b) - (*(const gint64 *) a < *(const gint64 *) b);
}

static gboolean
time_job (const Trial *trial, const GuardedJob *guarded, GError **error)
{
  SpecBackend *backend = trial->backend;
  gint64 times[TIMED_ROUNDS];
  for (guint round = 0; round < TIMED_ROUNDS; round++) {
    const gint64 start = g_get_monotonic_time ();
    if (!backend->klass->submit (backend, 0, &guarded->job, error) ||
        !backend->klass->wait (backend, 0, error))
      return guarded_job_blame (guarded, error);
    times[round] = g_get_monotonic_time () - start;
  }
  qsort (times, TIMED_ROUNDS, sizeof *times, compare_times);

  const SpecInput *input = &trial->c->input;
  const gdouble frames = (gdouble) guarded->job.frames * trial->plan->output_channels;
  const gint64 median = times[TIMED_ROUNDS / 2];
  g_print ("# %-5s %9.2f ns a frame (%.2f to %.2f)  %s %uch %s (%s)\n", backend->klass->name,
      1e3 * median / frames, 1e3 * times[0] / frames, 1e3 * times[TIMED_ROUNDS - 1] / frames,
      spec_input_format_name (input), input->channels, trial->c->settings, backend->variant);
  return TRUE;
}

static gboolean
run_cuts (const Trial *trial, GPtrArray *first_cut, GPtrArray *second_cut, GError **error)
{
  if (!cut_jobs (trial, NULL, first_cut, error) || !run_jobs (trial, first_cut, error) ||
      !check_jobs (trial, first_cut, error))
    return FALSE;
  if (trial->c->timed)
    return time_job (trial, first_cut->pdata[0], error);

  g_autoptr (GRand) random = g_rand_new_with_seed (trial->c->number);
  if (!cut_jobs (trial, random, second_cut, error) || !run_jobs (trial, second_cut, error))
    return FALSE;
  if (trial->plan->settings.average == 1 && trial->backend->klass != &spec_backend_cufft)
    return check_same_bits (first_cut, second_cut, error);
  return check_jobs (trial, second_cut, error);
}

static gboolean
check_grant (const SpecBackend *backend, const SpecBackendConfig *config, GError **error)
{
  const gsize held = backend->klass->on_gpu ? backend->device_bytes : backend->host_bytes;
  if (held <= config->memory_limit && backend->max_frames >= 1)
    return TRUE;
  return spec_test_fail (error,
      "granted %u frames with %" G_GSIZE_FORMAT " bytes, under a limit of %" G_GSIZE_FORMAT,
      backend->max_frames, held, config->memory_limit);
}

static CaseResult
judge_refusal (const Case *c, const SpecBackendClass *klass, gint fft_size, GError **error)
{
  const gboolean may_pass_over = klass == &spec_backend_fused && !cases_size_is_fused (fft_size);
  if (may_pass_over && g_error_matches (*error, SPEC_ERROR, SPEC_ERROR_UNSUPPORTED))
    return CASE_UNSUPPORTED;
  if (c->refused && g_error_matches (*error, SPEC_ERROR, SPEC_ERROR_SETTINGS) &&
      strstr ((*error)->message, "memory-limit"))
    return CASE_PASSED;
  g_prefix_error (error, "cannot open: ");
  return CASE_FAILED;
}

static CaseResult
open_and_run (Trial *trial, const SpecBackendClass *klass, GError **error)
{
  const Case *c = trial->c;
  const SpecBackendConfig config = {
      .max_frames = c->max_frames ? c->max_frames : MAX (trial->frames, 1),
      .lanes = c->lanes,
      .memory_limit = c->memory_limit,
      .threads = c->threads,
  };
  trial->backend = klass->open (trial->plan, &config, error);
  if (!trial->backend)
    return judge_refusal (c, klass, trial->plan->settings.fft_size, error);

  /* The jobs outlive the back end, which after a failure may still be using them. */
  g_autoptr (GPtrArray) first = g_ptr_array_new_with_free_func ((GDestroyNotify) guarded_job_free);
  g_autoptr (GPtrArray) second = g_ptr_array_new_with_free_func ((GDestroyNotify) guarded_job_free);
  const gboolean passed = check_grant (trial->backend, &config, error) &&
      (trial->frames == 0 || run_cuts (trial, first, second, error));
  if (!passed)
    g_prefix_error (error, "(%s) ", trial->backend->variant);
  klass->close (trial->backend);
  return passed ? CASE_PASSED : CASE_FAILED;
}

static gboolean
check_shape (const Trial *trial, GError **error)
{
  const SpecReferenceShape shape = spec_reference_shape (trial->reference);
  const gint64 frames = spec_plan_count_frames (trial->plan, trial->signal.length);
  if (frames == shape.frames && trial->plan->output_values == shape.values)
    return TRUE;
  return spec_test_fail (error,
      "the plan has %" G_GINT64_FORMAT " frames of %u values, not %" G_GINT64_FORMAT " of %u",
      frames, trial->plan->output_values, shape.frames, shape.values);
}

CaseResult
case_run (const Case *c, const SpecBackendClass *klass, GError **error)
{
  const SpecSettings settings = spec_test_settings (c->settings);
  g_autoptr (SpecPlan) plan = spec_plan_new (&settings, &c->input, error);
  if (!plan)
    return CASE_FAILED;

  Trial trial = {.c = c, .plan = plan};
  trial.signal = case_signal (&trial);
  g_autoptr (SpecReference) reference = spec_reference_new (&settings, &c->input, &trial.signal);
  trial.reference = reference;
  if (!check_shape (&trial, error))
    return CASE_FAILED;
  trial.frames = c->endless ? c->frames : spec_reference_shape (reference).frames - c->first_frame;
  return open_and_run (&trial, klass, error);
}
