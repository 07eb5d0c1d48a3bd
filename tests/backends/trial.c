/* Runs one case. The run is cut into jobs twice: first into the largest, as a stream would be, and
 * then at random, misaligned and in other memory. */
#include <stdlib.h>

#include "engine/backend/gpu.h"
#include "engine/cpu/cpu.h"
#include "tests/backends/cases.h"
#include "tests/backends/guarded-job.h"
#include "tests/support/compare.h"

/* The reference is slow: in a job of more points than this, it checks rows at intervals. */
#define CHECKED_POINTS 400000
#define TIMED_ROUNDS 11

/* The segment of at most `budget` frames that starts `done` frames into the trial. */
static SpecSegment
next_segment (const Trial *trial, guint done, guint budget, gboolean *partial)
{
  const guint average = trial->plan->settings.average;
  SpecSegment segment = {.first_frame = trial->c->first_frame + done};
  segment.frames = MIN (MIN (budget, trial->status.batch_frames), trial->frames - done);
  *partial = TRUE;
  if (average == 0)
    return segment;

  const guint into_group = segment.first_frame % average;
  const gboolean ends_run = !trial->c->endless && done + segment.frames == trial->frames;
  *partial = into_group != 0 || (segment.frames < average && !ends_run);
  if (*partial)
    segment.frames = MIN (segment.frames, average - into_group);
  else if (!ends_run)
    segment.frames -= segment.frames % average;
  return segment;
}

static Placement
choose_placement (const Trial *trial, GRand *random)
{
  const Case *c = trial->c;
  Placement placement = {0};
  if (random)
    placement = (Placement){.tight = TRUE, .misalignment = g_rand_int_range (random, 0, 8)};
  if (trial->status.backend->on_gpu && (random || c->timed)) {
    placement.samples_memory = c->fixed_memory ? c->samples_memory : c->number % 3;
    placement.output_memory = c->fixed_memory ? c->output_memory : c->number / 3 % 3;
  }
  return placement;
}

/* All memory is taken before the first job starts, since taking it can make a GPU wait and so hide
 * a race between jobs in flight. */
static gboolean
cut_jobs (const Trial *trial, GRand *random, GPtrArray *jobs, GError **error)
{
  const gint longest = (gint) MIN (trial->frames, trial->status.batch_frames);
  for (guint done = 0; done < trial->frames;) {
    guint budget = G_MAXUINT;
    if (random)
      budget = done == 0 ? 1 : g_rand_int_range (random, longest / 4 + 1, longest * 3 / 4 + 2);
    gboolean partial;
    const SpecSegment segment = next_segment (trial, done, budget, &partial);
    const Placement placement = choose_placement (trial, random);
    GuardedJob *guarded = guarded_job_new (trial, &segment, partial, &placement, error);
    if (!guarded)
      return FALSE;
    g_ptr_array_add (jobs, guarded);
    done += segment.frames;
  }
  return TRUE;
}

static gboolean
run_jobs (const Trial *trial, GPtrArray *jobs, GError **error)
{
  for (guint started = 0, finished = 0; finished < jobs->len;) {
    if (started < jobs->len && spec_executor_has_room (trial->executor)) {
      const GuardedJob *next = jobs->pdata[started++];
      spec_executor_start_job (trial->executor, &next->job, NULL);
      continue;
    }
    GuardedJob *oldest = jobs->pdata[finished++];
    if (!spec_executor_finish_job (trial->executor, error) || !guarded_job_collect (oldest, error))
      return guarded_job_blame (oldest, error);
    if (trial->digest)
      g_checksum_update (trial->digest, (const guint8 *) oldest->result,
          (gssize) (oldest->output_floats * sizeof (float)));
  }
  return TRUE;
}

/* The output frame of a group that has only this partial job. */
static float *
finish_alone (const SpecPlan *plan, const GuardedJob *guarded)
{
  float *finished = g_malloc (spec_shape_frame_bytes (&plan->output));
  SpecAverager averager;
  spec_averager_init (&averager, plan);
  spec_averager_add (&averager, guarded->result, guarded->segment.frames, guarded->segment.trim);
  spec_averager_finish (&averager, finished);
  spec_averager_clear (&averager);
  return finished;
}

static gboolean
check_job (const Trial *trial, const GuardedJob *guarded, GError **error)
{
  const SpecPlan *plan = trial->plan;
  const SpecSegment *segment = &guarded->segment;
  if (guarded->job.partial) {
    g_autofree float *finished = plan->products ? finish_alone (plan, guarded) : NULL;
    return spec_reference_check_partial (trial->reference, segment->first_frame, segment->frames,
        finished ? finished : guarded->result, error);
  }

  const guint rows = spec_segment_output_frames (plan, segment, FALSE);
  const gsize row_floats = guarded->output_floats / rows;
  const gint64 first_row = segment->first_frame / plan->settings.average;
  const guint64 points = (guint64) segment->frames * plan->settings.fft_size * plan->input.channels;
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
  gint64 times[TIMED_ROUNDS];
  for (guint round = 0; round < TIMED_ROUNDS; round++) {
    const gint64 start = g_get_monotonic_time ();
    spec_executor_start_job (trial->executor, &guarded->job, NULL);
    if (!spec_executor_finish_job (trial->executor, error))
      return guarded_job_blame (guarded, error);
    times[round] = g_get_monotonic_time () - start;
  }
  qsort (times, TIMED_ROUNDS, sizeof *times, compare_times);

  const SpecInput *input = &trial->c->input;
  const gdouble frames = (gdouble) guarded->segment.frames * trial->plan->output.channels;
  const gint64 median = times[TIMED_ROUNDS / 2];
  g_print ("# %-5s %9.2f ns a frame (%.2f to %.2f)  %s %uch %s (%s)\n", trial->status.backend->name,
      1e3 * median / frames, 1e3 * times[0] / frames, 1e3 * times[TIMED_ROUNDS - 1] / frames,
      spec_input_format_name (input), input->channels, trial->c->settings, trial->status.variant);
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
  if (trial->plan->settings.average == 1 && trial->status.backend != &spec_backend_cufft)
    return check_same_bits (first_cut, second_cut, error);
  return check_jobs (trial, second_cut, error);
}

static gboolean
check_grant (const SpecExecutorStatus *status, guint64 memory_limit, GError **error)
{
  const guint64 held = status->backend->on_gpu ? status->device_bytes : status->host_bytes;
  if (held <= memory_limit && status->batch_frames >= 1)
    return TRUE;
  return spec_test_fail (error,
      "granted %u frames with %" G_GUINT64_FORMAT " bytes, under a limit of %" G_GUINT64_FORMAT,
      status->batch_frames, held, memory_limit);
}

/* On the card with the least shared memory, `fused` leaves only such sizes to cuFFT. */
static gboolean
is_large_and_awkward (gint size)
{
  gint rest = size;
  for (gint factor = 2; factor <= 7; factor++)
    while (rest % factor == 0)
      rest /= factor;
  return size > 3800 && rest > 1;
}

static CaseResult
judge_refusal (
    const Case *c, const SpecBackendClass *klass, const SpecSettings *settings, GError **error)
{
  const gboolean may_pass_over =
      klass == &spec_backend_fused && is_large_and_awkward (settings->fft_size);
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
  SpecOptions options = {.batch_frames = c->max_frames ? c->max_frames : MAX (trial->frames, 1),
      .memory_limit = c->memory_limit,
      .threads = c->threads};
  g_assert_true (spec_backend_choice_parse (klass->name, &options.backend));
  const SpecWorkload workload = {
      SPEC_USE_MEMORY, .segments = 1, .jobs_in_flight = c->jobs_in_flight};

  /* The jobs outlive the executor, which after a failure may still be using them. */
  g_autoptr (GPtrArray) first = g_ptr_array_new_with_free_func ((GDestroyNotify) guarded_job_free);
  g_autoptr (GPtrArray) second = g_ptr_array_new_with_free_func ((GDestroyNotify) guarded_job_free);
  g_autoptr (SpecExecutor) executor = trial->executor = spec_executor_new ();
  if (!spec_executor_open (executor, trial->plan, &options, &workload, error))
    return judge_refusal (c, klass, &trial->plan->settings, error);
  trial->status = spec_executor_get_status (executor);

  const gboolean passed = check_grant (&trial->status, c->memory_limit, error) &&
      (trial->frames == 0 || run_cuts (trial, first, second, error));
  if (!passed)
    g_prefix_error (error, "(%s) ", trial->status.variant);
  return passed ? CASE_PASSED : CASE_FAILED;
}

static gboolean
check_shape (const Trial *trial, GError **error)
{
  const SpecReferenceShape shape = spec_reference_shape (trial->reference);
  const gint64 frames = spec_plan_count_frames (trial->plan, trial->signal.length);
  if (frames == shape.frames && spec_shape_values (&trial->plan->output) == shape.values)
    return TRUE;
  return spec_test_fail (error,
      "the plan has %" G_GINT64_FORMAT " frames of %u values, not %" G_GINT64_FORMAT " of %u",
      frames, spec_shape_values (&trial->plan->output), shape.frames, shape.values);
}

CaseResult
case_run (const Case *c, const SpecBackendClass *klass, GChecksum *digest, GError **error)
{
  const SpecSettings settings = spec_test_settings (c->settings);
  g_autoptr (SpecPlan) plan = spec_plan_new (&settings, &c->input, error);
  if (!plan)
    return CASE_FAILED;

  Trial trial = {.c = c, .plan = plan, .digest = digest};
  trial.signal = case_signal (&trial);
  g_autoptr (SpecReference) reference = spec_reference_new (&settings, &c->input, &trial.signal);
  trial.reference = reference;
  if (!check_shape (&trial, error))
    return CASE_FAILED;
  trial.frames = c->endless ? c->frames : spec_reference_shape (reference).frames - c->first_frame;
  return open_and_run (&trial, klass, error);
}
