/* Keeps an analyzer's runners. */
#include <pthread.h>

#include "api/analyzer.h"

/* Runners come in sizes, so that a short call needs little workspace and few sizes are made. */
#define SMALLEST_FRAMES 1024
#define DEVICE_SIZE_RATIO 8

/* A finer step, since backend=auto chooses by the size. */
#define HOST_SIZE_RATIO 2

/* Larger batches on the caller's stream are no faster, and the caller's card may be nearly full. */
#define USUAL_WORKSPACE_LIMIT ((guint64) 64 << 20)

/* Each stride and each number of channels needs a runner of its own. Once so many for host memory
 * are idle, a new one takes the place of the one that has been idle longest. */
#define MOST_IDLE_ON_HOST 8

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
  spec_executor_free (runner->executor);
  g_clear_pointer (&runner->clipper, spec_gpu_clipper_free);
  g_free (runner);
}

static gboolean
open_on_host (
    SpecRunner *runner, SpecPlan *plan, SpecOptions options, SpecWorkload workload, GError **error)
{
  workload.use = SPEC_USE_MEMORY;
  /* Only packed samples can be uploaded. */
  if (runner->input.sample_stride)
    options.backend = SPEC_CHOOSE_CPU;
  return spec_executor_open (runner->executor, plan, &options, &workload, error);
}

static gboolean
open_on_device (
    SpecRunner *runner, SpecPlan *plan, SpecOptions options, SpecWorkload workload, GError **error)
{
  if (options.backend == SPEC_CHOOSE_CPU)
    return spec_refuse_settings (error,
        "backend=cpu cannot read samples that are on the GPU. Copy them to the host, or use "
        "backend=auto.");
  workload.use = SPEC_USE_CALLER_STREAM;
  options.device = runner->device;
  if (options.memory_limit == spec_default_options.memory_limit) {
    SpecOptions modest = options;
    modest.memory_limit = USUAL_WORKSPACE_LIMIT;
    if (spec_executor_open (runner->executor, plan, &modest, &workload, NULL))
      return TRUE;
  }
  return spec_executor_open (runner->executor, plan, &options, &workload, error);
}

static gboolean
open_runner (SpecRunner *runner, const GpuSpectrogramAnalyzer *analyzer, GError **error)
{
  g_autoptr (SpecPlan) plan = spec_analyzer_make_plan (analyzer, runner->input, error);
  if (!plan)
    return FALSE;
  const gdouble seconds = (gdouble) runner->frames * plan->settings.hop_size / plan->settings.rate;
  const SpecWorkload workload = {.duration = (guint64) MIN (seconds * SPEC_SECOND, 1e18),
      .goes_on = analyzer->goes_on,
      .data = analyzer->goes_on_data};
  if (runner->device == SPEC_HOST)
    return open_on_host (runner, plan, analyzer->settings.options, workload, error);

  if (!open_on_device (runner, plan, analyzer->settings.options, workload, error))
    return FALSE;
  return !spec_analyzer_get_clips (analyzer) ||
      (runner->clipper = spec_gpu_clipper_new (
           runner->device, &analyzer->settings.clip, &plan->output, error));
}

static gboolean
takes_same_input (const SpecRunner *a, const SpecRunner *b)
{
  return a->device == b->device && a->input.format == b->input.format &&
      a->input.channels == b->input.channels && a->input.planar == b->input.planar &&
      a->input.sample_stride == b->input.sample_stride;
}

/* Returns a runner that takes the wanted input, or else one to be replaced, or NULL.
 * On the host one runner grows to serve every size, since each may hold batches on a GPU. Runners
 * for device memory stay as they are, since a CUDA graph may refer to their tables. */
static SpecRunner *
take_idle (GpuSpectrogramAnalyzer *analyzer, const SpecRunner *wanted)
{
  SpecRunner *found = NULL, *oldest = NULL;
  guint on_host = 0;
  lock ();
  for (GSList *link = analyzer->idle; link && !found; link = link->next) {
    SpecRunner *runner = link->data;
    if (takes_same_input (runner, wanted) &&
        (runner->device == SPEC_HOST || runner->frames == wanted->frames))
      found = runner;
    if (runner->device == SPEC_HOST) {
      oldest = runner;
      on_host++;
    }
  }
  if (!found && wanted->device == SPEC_HOST && on_host >= MOST_IDLE_ON_HOST)
    found = oldest;
  analyzer->idle = g_slist_remove (analyzer->idle, found);
  unlock ();
  return found;
}

SpecRunner *
spec_runner_take (GpuSpectrogramAnalyzer *analyzer, const SpecInput *input, gint device,
    gint64 frames, GError **error)
{
  SpecRunner wanted = {.input = *input, .device = device, .frames = SMALLEST_FRAMES};
  const gint64 ratio = device == SPEC_HOST ? HOST_SIZE_RATIO : DEVICE_SIZE_RATIO;
  while (wanted.frames < frames && wanted.frames < G_MAXINT64 / ratio)
    wanted.frames *= ratio;

  SpecRunner *runner = take_idle (analyzer, &wanted);
  if (runner && takes_same_input (runner, &wanted) && runner->frames >= wanted.frames)
    return runner;
  g_clear_pointer (&runner, spec_runner_free);

  wanted.executor = spec_executor_new ();
  runner = g_memdup2 (&wanted, sizeof wanted);
  if (!open_runner (runner, analyzer, error))
    g_clear_pointer (&runner, spec_runner_free);
  return runner;
}

gboolean
spec_runner_give_back (GpuSpectrogramAnalyzer *analyzer, SpecRunner *runner, gboolean succeeded)
{
  /* A back end that has failed on its own streams can only be closed. */
  if (!succeeded && runner->device == SPEC_HOST) {
    spec_runner_free (runner);
    return FALSE;
  }
  const SpecExecutorStatus status = spec_executor_get_status (runner->executor);
  analyzer->backend = status.backend->name;
  lock ();
  if (status.fall_back_cause && !analyzer->fall_back)
    analyzer->fall_back = g_strdup (status.fall_back_cause->message);
  analyzer->idle = g_slist_prepend (analyzer->idle, runner);
  unlock ();
  return succeeded;
}
