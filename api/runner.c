/* Keeps an analyzer's runners. */
#include <pthread.h>

#include "api/analyzer.h"
#include "engine/cpu/cpu.h"
#include "engine/run/estimate.h"

/* Runners come in sizes, so that a short call needs little workspace and few sizes are made. */
#define SMALLEST_FRAMES 1024
#define DEVICE_SIZE_RATIO 8

/* A finer step, since pinning a batch's memory takes time. */
#define HOST_SIZE_RATIO 2

/* The manual promises a workspace of under 100 MiB, since the caller's card may be nearly full.
 * Long lists of lengths take up to 4 MiB of that, and clips another 32. */
#define USUAL_WORKSPACE_LIMIT(has_clips) ((guint64) ((has_clips) ? 62 : 94) << 20)

/* Each batch adds to the totals of a whole matrix of pairs, which only a long batch makes up for.
 */
#define PAIRS_WORKSPACE_LIMIT(has_clips) (USUAL_WORKSPACE_LIMIT (has_clips) + (144 << 20))

/* Above this size, the usual workspace would hold too few frames to keep a card busy. */
#define MOST_USUAL_FFT_SIZE 48000
#define SMALLEST_LARGE_FRAMES 16

/* Each type and each number of channels needs a runner of its own. Once so many are idle for the
 * host or for one GPU, a new one takes the place of the one that has been idle longest. */
#define MOST_IDLE_ON_HOST 8
#define MOST_IDLE_ON_DEVICE 16

/* Guards every analyzer's list of idle runners. It is held across fork (), so that no child finds
 * it taken by a thread that is gone. */
static pthread_mutex_t idle_lock = PTHREAD_MUTEX_INITIALIZER;

static void
lock (void)
{
  pthread_mutex_lock (&idle_lock);
}

static void
unlock (void)
{
  pthread_mutex_unlock (&idle_lock);
}

__attribute__ ((constructor)) static void
hold_lock_across_fork (void)
{
  pthread_atfork (lock, unlock, unlock);
}

void
spec_runner_free (SpecRunner *runner)
{
  g_clear_pointer (&runner->executor, spec_executor_free);
  g_clear_pointer (&runner->inverter, spec_inverter_free);
  g_clear_pointer (&runner->synthesizer, spec_synthesizer_free);
  g_clear_pointer (&runner->clipper, spec_gpu_clipper_free);
  g_clear_pointer (&runner->clip_room, spec_block_release);
  g_free (runner);
}

static gboolean
open_on_host (
    SpecRunner *runner, SpecPlan *plan, SpecOptions options, SpecWorkload workload, GError **error)
{
  workload.use = SPEC_USE_MEMORY;
  workload.stages_copies = TRUE;
  /* The kind has taken CUDA's start into account. */
  workload.cuda = SPEC_CUDA_STARTED;
  if (runner->kind.uses_cpu)
    options.backend = SPEC_CHOOSE_CPU;
  return spec_executor_open (runner->executor, plan, &options, &workload, error);
}

static gboolean
open_on_device (SpecRunner *runner, SpecPlan *plan, SpecOptions options, SpecWorkload workload,
    gboolean has_clips, GError **error)
{
  workload.use = SPEC_USE_CALLER_STREAM;
  options.device = runner->kind.device;
  if (options.memory_limit == spec_default_options.memory_limit &&
      plan->settings.fft_size <= MOST_USUAL_FFT_SIZE) {
    SpecOptions modest = options;
    modest.memory_limit =
        plan->products ? PAIRS_WORKSPACE_LIMIT (has_clips) : USUAL_WORKSPACE_LIMIT (has_clips);
    if (spec_executor_open (runner->executor, plan, &modest, &workload, NULL))
      return TRUE;
  }
  return spec_executor_open (runner->executor, plan, &options, &workload, error);
}

/* A gradient needs the plan of its samples, and the inverse only the frames that all plans have. */
static gboolean
open_synthesis (SpecRunner *runner, const GpuSpectrogramAnalyzer *analyzer, SpecWorkload workload,
    GError **error)
{
  const SpecRunnerKind *kind = &runner->kind;
  g_autoptr (SpecPlan) plan = kind->task == SPEC_TASK_GRADIENT
      ? spec_analyzer_make_plan (analyzer, kind->input, error)
      : spec_plan_ref (analyzer->plan);
  if (!plan)
    return FALSE;
  SpecOptions options = analyzer->settings.options;
  const guint channels = kind->input.channels;
  workload.use = kind->device == SPEC_HOST ? SPEC_USE_MEMORY : SPEC_USE_CALLER_STREAM;
  if (kind->device != SPEC_HOST)
    options.device = kind->device;
  else if (kind->task == SPEC_TASK_INVERSE)
    return (runner->inverter = spec_inverter_new (plan, channels, &options, 0, &workload, error)) !=
        NULL;
  runner->synthesizer =
      spec_synthesizer_new (kind->task, plan, channels, &options, &workload, error);
  return runner->synthesizer != NULL;
}

gboolean
spec_check_backend (const SpecOptions *options, gint device, GError **error)
{
  return device == SPEC_HOST || options->backend != SPEC_CHOOSE_CPU ||
      spec_refuse_settings (error,
          "backend=cpu cannot read samples that are on the GPU. Copy them to the host, or use "
          "backend=auto.");
}

static gboolean
open_runner (SpecRunner *runner, const GpuSpectrogramAnalyzer *analyzer, SpecWorkload workload,
    GError **error)
{
  const SpecSettings *settings = &analyzer->plan->settings;
  const gdouble seconds = (gdouble) runner->kind.frames * settings->hop_size / settings->rate;
  workload.duration = seconds * SPEC_SECOND;
  if (!spec_check_backend (&analyzer->settings.options, runner->kind.device, error))
    return FALSE;
  if (runner->kind.task != SPEC_TASK_ANALYSIS)
    return open_synthesis (runner, analyzer, workload, error);

  g_autoptr (SpecPlan) plan = spec_analyzer_make_plan (analyzer, runner->kind.input, error);
  if (!plan)
    return FALSE;
  runner->executor = spec_executor_new ();
  if (runner->kind.device == SPEC_HOST)
    return open_on_host (runner, plan, analyzer->settings.options, workload, error);

  const gboolean has_clips = spec_analyzer_get_clips (analyzer) != NULL;
  if (!open_on_device (runner, plan, analyzer->settings.options, workload, has_clips, error))
    return FALSE;
  return !has_clips ||
      (runner->clipper = spec_gpu_clipper_new (
           runner->kind.device, &analyzer->settings.clip, &plan->output, error));
}

static gboolean
takes_same_input (const SpecRunnerKind *a, const SpecRunnerKind *b)
{
  return a->device == b->device && a->input.format == b->input.format &&
      a->input.channels == b->input.channels && a->input.planar == b->input.planar &&
      a->input.has_gaps == b->input.has_gaps && a->uses_cpu == b->uses_cpu && a->task == b->task;
}

/* Returns a runner that takes the wanted input, or else one to be replaced, or NULL. On the host
 * one runner grows to serve every size, since each may hold batches on a GPU. Freeing one waits for
 * the GPU, so none is replaced while a graph is being captured. */
static SpecRunner *
take_idle (GpuSpectrogramAnalyzer *analyzer, const SpecRunnerKind *wanted, gboolean is_captured)
{
  const gboolean on_host = wanted->device == SPEC_HOST;
  SpecRunner *found = NULL, *oldest = NULL;
  guint replaceable = 0;
  lock ();
  for (GSList *link = analyzer->idle; link && !found; link = link->next) {
    SpecRunner *runner = link->data;
    if (takes_same_input (&runner->kind, wanted) &&
        (on_host || runner->kind.frames == wanted->frames))
      found = runner;
    if (runner->kind.device == wanted->device && !runner->is_captured) {
      oldest = runner;
      replaceable++;
    }
  }
  if (!found && !is_captured && replaceable >= (on_host ? MOST_IDLE_ON_HOST : MOST_IDLE_ON_DEVICE))
    found = oldest;
  analyzer->idle = g_slist_remove (analyzer->idle, found);
  unlock ();
  return found;
}

static SpecRunner *
make_runner (const GpuSpectrogramAnalyzer *analyzer, SpecRunnerKind kind, SpecWorkload workload,
    GError **error)
{
  SpecRunner *runner = g_new0 (SpecRunner, 1);
  *runner = (SpecRunner){.kind = kind};
  if (!open_runner (runner, analyzer, workload, error))
    g_clear_pointer (&runner, spec_runner_free);
  return runner;
}

static SpecHostWork
measure_work (const GpuSpectrogramAnalyzer *analyzer, const SpecInput *input, const SpecRun *runs,
    gsize count)
{
  const SpecPlan *plan = analyzer->plan;
  const guint channels = input->channels / spec_plan_components (plan);
  const guint rows = spec_settings_count_rows (&plan->settings, channels);
  SpecHostWork work = {0};
  for (const SpecRun *run = runs; run < runs + count; run++) {
    const gdouble signals = (gdouble) spec_signals_count (&run->signals);
    work.core_seconds += signals * (gdouble) spec_plan_count_frames (plan, run->sample_count);
    work.input_bytes += signals * (gdouble) run->sample_count;
    work.output_bytes +=
        signals * (gdouble) spec_plan_count_output_frames (plan, run->sample_count);
  }
  work.core_seconds *= plan->products
      ? channels * analyzer->frame_seconds + rows * spec_cpu_estimate_pair_seconds (plan)
      : rows * analyzer->frame_seconds;
  work.input_bytes *= (gdouble) spec_input_sample_bytes (input);
  work.output_bytes *= rows * (gdouble) spec_shape_channel_bytes (&plan->output);
  return work;
}

gint64
spec_runner_round_frames (const GpuSpectrogramAnalyzer *analyzer, gint device, gint64 frames)
{
  const gboolean is_large = analyzer->plan->settings.fft_size > MOST_USUAL_FFT_SIZE;
  const gint64 ratio = device == SPEC_HOST ? HOST_SIZE_RATIO : DEVICE_SIZE_RATIO;
  gint64 size = is_large && device != SPEC_HOST ? SMALLEST_LARGE_FRAMES : SMALLEST_FRAMES;
  while (size < frames && size < G_MAXINT64 / ratio)
    size *= ratio;
  return size;
}

SpecRunnerKind
spec_runner_choose (const GpuSpectrogramAnalyzer *analyzer, SpecInput input, gint device,
    const SpecRun *runs, gsize count)
{
  const SpecOptions *options = &analyzer->settings.options;
  gint64 frames = 0;
  for (const SpecRun *run = runs; run < runs + count; run++)
    frames += spec_run_count_batch_frames (analyzer->plan, run);
  return (SpecRunnerKind){input, device, spec_runner_round_frames (analyzer, device, frames),
      .uses_cpu = device == SPEC_HOST && options->backend == SPEC_CHOOSE_AUTO &&
          spec_cpu_is_quicker (measure_work (analyzer, &input, runs, count), options)};
}

SpecRunner *
spec_runner_new_for_stream (
    const GpuSpectrogramAnalyzer *analyzer, SpecRunnerKind kind, GError **error)
{
  return make_runner (analyzer, kind, (SpecWorkload){.takes_timeout = TRUE}, error);
}

SpecRunner *
spec_runner_take (
    GpuSpectrogramAnalyzer *analyzer, SpecRunnerKind kind, gboolean is_captured, GError **error)
{
  SpecRunner *runner = take_idle (analyzer, &kind, is_captured);
  if (runner && takes_same_input (&runner->kind, &kind) && runner->kind.frames >= kind.frames) {
    runner->is_captured |= is_captured;
    return runner;
  }
  g_clear_pointer (&runner, spec_runner_free);

  const SpecWorkload workload = {.goes_on = analyzer->goes_on, .data = analyzer->goes_on_data};
  runner = make_runner (analyzer, kind, workload, error);
  if (runner)
    runner->is_captured = is_captured;
  return runner;
}

/* Only the back end and the cause of a fall-back count. */
static SpecExecutorStatus
get_status (const SpecRunner *runner)
{
  if (runner->inverter)
    return spec_inverter_get_status (runner->inverter);
  if (runner->synthesizer)
    return (SpecExecutorStatus){.backend = spec_synthesizer_get_backend (runner->synthesizer)};
  return spec_executor_get_status (runner->executor);
}

gboolean
spec_runner_give_back (GpuSpectrogramAnalyzer *analyzer, SpecRunner *runner, gboolean succeeded)
{
  /* A back end that has failed on its own streams can only be closed. */
  if (!succeeded && runner->kind.device == SPEC_HOST) {
    spec_runner_free (runner);
    return FALSE;
  }
  const SpecExecutorStatus status = get_status (runner);
  analyzer->backend = status.backend->name;
  lock ();
  if (status.fall_back_cause && !analyzer->fall_back)
    analyzer->fall_back = g_strdup (status.fall_back_cause->message);
  analyzer->idle = g_slist_prepend (analyzer->idle, runner);
  unlock ();
  return succeeded;
}
