/* Chooses a back end and the sizes of its batches, takes all the memory for them, and runs jobs. */
#include "engine/backend/gpu.h"
#include "engine/base/workers.h"
#include "engine/cpu/cpu.h"
#include "engine/run/estimate.h"
#include "engine/run/executor-state.h"
#include "engine/run/framer.h"

#define KIB ((guint64) 1 << 10)
#define MIB ((guint64) 1 << 20)

/* A batch ends at the first of three limits. The CPU's are for each thread. */
typedef struct {
  guint64 input_bytes;
  guint64 output_bytes;
  guint64 points; /* of all its transforms, which bounds the wait for a flush */
  SpecSizes counts;
} Tuning;

/* clang-format off */
static const Tuning tunings[2][2] = {
  /*                input      output     points             jobs slots outputs: host, device */
  {/* CPU, file */ {512 * KIB, 512 * KIB,   4 * MIB, {0, 1,  1,   3,             4,     0}},
   /* CPU, live */ {512 * KIB, 512 * KIB,   4 * MIB, {0, 1,  1,   3,             4,     0}}},
  {/* GPU, file */ {  8 * MIB,  12 * MIB, 256 * MIB, {0, 1,  3,   5,             5,    16}},
   /* GPU, live */ {  4 * MIB,   4 * MIB, 256 * MIB, {0, 1,  2,   3,             5,    32}}},
};
/* clang-format on */

/* A live batch holds this much audio, or max-latency's if that is more. */
#define LIVE_BATCH_TIME (250 * SPEC_MILLISECOND)
/* No batch is cut below this for the stream's sake, in case its workload is described wrongly. */
#define SMALL_BATCH_FRAMES 32
/* The CPU computes up to this many frames side by side. */
#define VECTOR_FRAMES 16
#define MAX_BATCH_FRAMES (1 << 22)
/* Signals with gaps are mostly a matrix's columns, which are copied quickest all in one job. */
#define INTERLEAVED_BATCH_FACTOR 2
/* A core transforms this many points in about a tenth of a second. */
#define POINTS_BETWEEN_STOPS (64 * MIB)
/* More threads than this gain nothing from a larger batch. */
#define MAX_SCALED_THREADS 16

static SpecSizes
find_smallest_sizes (const SpecWorkload *workload)
{
  SpecSizes sizes = {.frames = 1, .segments = 1};
  sizes.jobs_in_flight = workload->use != SPEC_USE_CALLER_STREAM;
  if (workload->use == SPEC_USE_STREAM) {
    sizes.slots = sizes.device_outputs = 2;
    sizes.host_outputs = 1;
  }
  return sizes;
}

/* The host memory that these sizes take, without the back end's own. */
static guint64
count_host_bytes (const SpecSizes *sizes, const SpecPlan *plan)
{
  /* Without slots, the samples and the output are in the caller's memory. */
  if (sizes->slots == 0)
    return 0;
  const guint64 totals = plan->average ? 2 * spec_shape_frame_bytes (&plan->average->output) : 0;
  return sizes->slots * spec_framer_slot_bytes (plan, sizes->frames) +
      (guint64) sizes->host_outputs * spec_job_max_output_bytes (plan, sizes->frames, 1) + totals;
}

static guint64
frames_for_speed (const SpecPlan *plan, const Tuning *tuning, guint threads)
{
  const SpecSettings *s = &plan->settings;
  const guint64 hop_bytes =
      spec_plan_to_input_samples (plan, s->hop_size) * spec_input_sample_bytes (&plan->input);
  const guint64 row_bytes = spec_shape_frame_bytes (&plan->output);

  guint64 frames =
      threads * tuning->points / ((guint64) s->fft_size * spec_plan_transformed_channels (plan));
  if (spec_plan_group_frames (plan) != 0)
    frames = MIN (frames, MAX (threads * tuning->output_bytes / row_bytes, 1) * s->average);
  frames = MIN (frames, threads * tuning->input_bytes / hop_bytes);

  /* Frames that lie far apart are not worth the samples between them. */
  const guint64 least = (guint) s->hop_size <= plan->span ? threads * VECTOR_FRAMES : 1;
  return frames < least ? least : frames - frames % MIN (least, frames);
}

static guint64
frames_in_time (const SpecPlan *plan, gdouble time)
{
  const gdouble samples = time * plan->input.rate / SPEC_SECOND;
  const gint64 most = SPEC_RUN_OPEN / SPEC_MAX_RESAMPLING_RATIO;
  const gint64 length = spec_plan_run_length (plan, (gint64) MIN (samples, (gdouble) most));
  return MAX (length / plan->settings.hop_size + 2, SMALL_BATCH_FRAMES);
}

/* The CPU reads whole runs in place, so its batches need only end soon enough for Ctrl-C. */
static guint64
count_frames_between_stops (const SpecPlan *plan, guint threads)
{
  const guint64 points = (guint64) plan->settings.fft_size *
      MAX (spec_plan_transformed_channels (plan), plan->output.channels);
  return threads * spec_round_up (POINTS_BETWEEN_STOPS / points + 1, VECTOR_FRAMES);
}

static guint
frames_wanted (const SpecPlan *plan, const SpecOptions *options, const SpecWorkload *workload,
    const Tuning *tuning, gboolean on_gpu)
{
  const guint threads = options->threads ? options->threads : spec_usable_cores ();
  guint64 frames = options->batch_frames;
  const gboolean copies_samples =
      workload->use == SPEC_USE_STREAM || (workload->use == SPEC_USE_MEMORY && on_gpu);
  if (frames == 0 && !copies_samples)
    frames = on_gpu ? MAX_BATCH_FRAMES : count_frames_between_stops (plan, threads);
  else if (frames == 0)
    frames = frames_for_speed (plan, tuning, on_gpu ? 1 : MIN (threads, MAX_SCALED_THREADS)) *
        (plan->input.has_gaps ? INTERLEAVED_BATCH_FACTOR : 1);

  /* Pinning takes time, so a short file takes no more than it can fill. */
  if (workload->live && options->batch_frames == 0)
    frames = MIN (frames, frames_in_time (plan, MAX (LIVE_BATCH_TIME, options->max_latency)));
  else if (!workload->live && workload->duration != 0)
    frames = MIN (frames, frames_in_time (plan, workload->duration));
  return MIN (frames, MAX_BATCH_FRAMES);
}

/* Leaves `reserved` bytes of the memory limit for the CPU back end. The smallest sizes must fit
 * beside them. */
static void
choose_sizes (SpecExecutor *self, gboolean on_gpu, guint64 reserved)
{
  const SpecPlan *plan = self->plan;
  const SpecWorkload *workload = &self->workload;
  SpecSizes *sizes = &self->sizes;
  const Tuning *tuning = &tunings[on_gpu != FALSE][workload->live != FALSE];
  *sizes = tuning->counts;
  sizes->frames = frames_wanted (plan, &self->options, workload, tuning, on_gpu);
  if (workload->use != SPEC_USE_STREAM) {
    const guint jobs = workload->jobs_in_flight ? workload->jobs_in_flight : sizes->jobs_in_flight;
    *sizes = (SpecSizes){.frames = sizes->frames,
        .segments = workload->segments ? workload->segments : SPEC_MAX_SEGMENTS,
        .jobs_in_flight = workload->use == SPEC_USE_MEMORY ? jobs : 0};
    return;
  }

  /* The other half lets the CPU back end use wide vectors and many threads. */
  const guint64 budget = (self->options.memory_limit - reserved) / 2;
  while (sizes->frames > 1 && count_host_bytes (sizes, plan) > budget)
    sizes->frames -= (sizes->frames + 7) / 8;
  if (count_host_bytes (sizes, plan) > budget)
    *sizes = find_smallest_sizes (workload);
  sizes->frames = spec_framer_round_batch (plan, sizes->frames);
}

/* Best first. */
static const SpecBackendClass *const candidates[][4] = {
    [SPEC_CHOOSE_AUTO] = {&spec_backend_fused, &spec_backend_cufft, &spec_backend_cpu},
    [SPEC_CHOOSE_GPU] = {&spec_backend_fused, &spec_backend_cufft},
    [SPEC_CHOOSE_FUSED] = {&spec_backend_fused},
    [SPEC_CHOOSE_CUFFT] = {&spec_backend_cufft},
    [SPEC_CHOOSE_CPU] = {&spec_backend_cpu},
};

static gboolean
may_use_cpu (const SpecOptions *options)
{
  return options->backend == SPEC_CHOOSE_AUTO || options->backend == SPEC_CHOOSE_CPU;
}

static gsize
output_block_bytes (const SpecExecutor *self)
{
  return spec_job_max_output_bytes (self->plan, self->sizes.frames, 1);
}

/* Averages that the host merges are never on the GPU. */
static gboolean
wants_device_outputs (const SpecExecutor *self)
{
  const guint average = spec_plan_group_frames (self->plan);
  return self->sizes.device_outputs > 0 && self->options.output_memory == SPEC_OUTPUT_ON_DEVICE &&
      average != 0 && average <= self->sizes.frames;
}

static gboolean
open_within (SpecExecutor *self, const SpecBackendClass *klass, guint64 limit, gsize *needed_limit,
    GError **error)
{
  const gboolean has_timeout =
      self->workload.use == SPEC_USE_STREAM || self->workload.takes_timeout;
  const SpecBackendConfig config = {
      .max_frames = self->sizes.frames,
      .max_segments = self->sizes.segments,
      .jobs_in_flight = self->sizes.jobs_in_flight,
      .memory_limit = MIN (limit, G_MAXSIZE),
      .device = self->options.device,
      .threads = self->options.threads,
      .instruction_set = self->options.instruction_set,
      .timeout = has_timeout ? self->options.gpu_timeout : 0,
      .stages_copies = self->workload.stages_copies,
      .needed_limit = needed_limit,
  };
  self->backend = klass->open (self->plan, &config, error);
  return self->backend != NULL;
}

static gboolean
open_cpu (SpecExecutor *self, GError **error)
{
  const guint64 taken = count_host_bytes (&self->sizes, self->plan);
  return open_within (self, &spec_backend_cpu, self->options.memory_limit - taken, NULL, error);
}

/* If the limit is too small, this first gives up the room for device outputs. Then it tries with
 * one job in flight, of one segment. */
static gboolean
open_gpu (SpecExecutor *self, const SpecBackendClass *klass, GError **error)
{
  const guint64 limit = self->options.memory_limit;
  SpecSizes *sizes = &self->sizes;
  guint64 for_outputs = 0;
  if (wants_device_outputs (self))
    for_outputs =
        MIN ((guint64) self->sizes.device_outputs * spec_gpu_footprint (output_block_bytes (self)),
            limit / 2);

  for (;;) {
    g_autoptr (GError) refusal = NULL;
    gsize needed_limit = 0;
    if (open_within (self, klass, limit - for_outputs, &needed_limit, &refusal))
      return TRUE;
    if (needed_limit == 0 ||
        (for_outputs == 0 && sizes->jobs_in_flight <= 1 && sizes->segments == 1)) {
      g_propagate_error (error, g_steal_pointer (&refusal));
      return FALSE;
    }
    if (for_outputs == 0) {
      sizes->host_outputs -= sizes->slots ? sizes->jobs_in_flight - 1 : 0;
      sizes->jobs_in_flight = MIN (sizes->jobs_in_flight, 1);
      sizes->segments = 1;
    }
    for_outputs = 0;
  }
}

/* The host is short of memory. A GPU that is forced may need more still, and says how much when it
 * is offered nothing. */
static gboolean
refuse_limit (SpecExecutor *self, const SpecBackendClass *klass, guint64 needed, GError **error)
{
  if (!may_use_cpu (&self->options)) {
    g_autoptr (GError) refusal = NULL;
    gsize needed_limit = 0;
    self->sizes = find_smallest_sizes (&self->workload);
    open_within (self, klass, 0, &needed_limit, &refusal);
    if (needed_limit == 0) {
      g_propagate_error (error, g_steal_pointer (&refusal));
      return FALSE;
    }
    needed = MAX (needed, needed_limit);
  }
  if (self->plan->products)
    return spec_plan_refuse_pairs (self->plan, self->options.memory_limit, needed, error);
  return spec_refuse_settings (error,
      "{memory-limit}=%" G_GUINT64_FORMAT " is too small for one frame of {fft-size}=%d with "
      "channels=%u; it needs {memory-limit}=%" G_GUINT64_FORMAT ".",
      self->options.memory_limit, self->plan->settings.fft_size, self->plan->input.channels,
      needed);
}

static gboolean
open_backend (SpecExecutor *self, const SpecBackendClass *klass, GError **error)
{
  const guint64 reserved = may_use_cpu (&self->options) ? spec_cpu_least_memory (self->plan) : 0;
  const SpecSizes smallest = find_smallest_sizes (&self->workload);
  const guint64 needed = count_host_bytes (&smallest, self->plan) + reserved;
  if (needed > self->options.memory_limit)
    return refuse_limit (self, klass, needed, error);

  choose_sizes (self, klass->on_gpu, reserved);
  if (!(klass->on_gpu ? open_gpu (self, klass, error) : open_cpu (self, error)))
    return FALSE;

  self->sizes.frames = MIN (self->sizes.frames, self->backend->max_frames);
  if (self->workload.use == SPEC_USE_STREAM)
    self->sizes.frames = spec_framer_round_batch (self->plan, self->sizes.frames);
  return TRUE;
}

static gboolean
cpu_finishes_before_cuda_starts (const SpecExecutor *self)
{
  const SpecWorkload *workload = &self->workload;
  const SpecOptions *options = &self->options;
  if (workload->live || workload->duration == 0 || options->output_memory == SPEC_OUTPUT_ON_DEVICE)
    return FALSE;
  if (workload->cuda == SPEC_CUDA_UNKNOWN ? spec_gpu_has_started (options->device)
                                          : workload->cuda == SPEC_CUDA_STARTED)
    return FALSE;

  const gdouble duration = workload->duration / SPEC_SECOND;
  const gdouble seconds = spec_cpu_estimate_seconds (self->plan, duration, options->threads);
  spec_log ("the CPU needs about %.2g s for %g s of input, and CUDA %g s to start", seconds,
      duration, SPEC_CUDA_START_SECONDS);
  return seconds < SPEC_CUDA_START_SECONDS;
}

static gboolean
choose_backend (SpecExecutor *self, GError **error)
{
  self->too_short_for_gpu =
      self->options.backend == SPEC_CHOOSE_AUTO && cpu_finishes_before_cuda_starts (self);
  if (self->too_short_for_gpu)
    return open_backend (self, &spec_backend_cpu, error);

  for (const SpecBackendClass *const *klass = candidates[self->options.backend]; *klass; klass++) {
    /* A GPU that is full or has failed is no better for the next back end. */
    const GError *last = self->passed_over;
    if ((*klass)->on_gpu && last && last->code != SPEC_ERROR_UNSUPPORTED &&
        last->code != SPEC_ERROR_NO_GPU)
      continue;

    GError *refusal = NULL;
    if (open_backend (self, *klass, &refusal))
      return TRUE;
    spec_log ("passing over %s: %s", (*klass)->name, refusal->message);
    g_clear_error (&self->passed_over);
    self->passed_over = refusal;
  }
  g_propagate_error (error, g_steal_pointer (&self->passed_over));
  return FALSE;
}

static void
release_host_memory (SpecExecutor *self)
{
  for (guint i = 0; i < SPEC_MAX_SLOTS; i++)
    g_clear_pointer (&self->slots[i], spec_block_release);
  g_clear_pointer (&self->outputs, spec_pool_close);
}

static gboolean
take_host_memory (SpecExecutor *self, SpecMemoryKind kind)
{
  const SpecSizes *sizes = &self->sizes;
  const gint device = self->options.device;
  const guint outputs = sizes->host_outputs;
  self->outputs = spec_pool_new (kind, device, output_block_bytes (self), outputs, outputs);

  gboolean taken = self->outputs != NULL;
  for (guint i = 0; taken && i < sizes->slots; i++) {
    self->slots[i] =
        spec_block_new (kind, device, spec_framer_slot_bytes (self->plan, sizes->frames));
    taken = self->slots[i] != NULL;
  }
  if (!taken)
    release_host_memory (self);
  return taken;
}

static void
take_device_outputs (SpecExecutor *self)
{
  const gsize size = output_block_bytes (self);
  g_assert (size > 0);
  const guint64 room = self->options.memory_limit - self->backend->device_bytes;
  self->device_outputs = spec_pool_new (SPEC_MEMORY_DEVICE, self->options.device, size, 1,
      MIN (self->sizes.device_outputs, room / spec_gpu_footprint (size)));
}

/* Whatever the input, every back end holds the window. The CPU also holds a frame's transform, and
 * twiddle factors that are twice as large. The exact need is known only with the input's format. */
static gboolean
check_least_memory (const SpecSettings *settings, const SpecOptions *options, GError **error)
{
  const guint64 least = sizeof (float) *
      (settings->window_size + (may_use_cpu (options) ? 3 * settings->fft_size : 0));
  return options->memory_limit >= least ||
      spec_refuse_settings (error,
          "{memory-limit}=%" G_GUINT64_FORMAT
          " is too small for any input: {fft-size}=%d alone takes more than %" G_GUINT64_FORMAT
          ". The limit counts bytes, and its default is "
          "%" G_GUINT64_FORMAT ".",
          options->memory_limit, settings->fft_size, least, spec_default_options.memory_limit);
}

gboolean
spec_executor_check (const SpecSettings *settings, const SpecOptions *options, GError **error)
{
  if (!spec_plan_check_settings (settings, error) || !check_least_memory (settings, options, error))
    return FALSE;
  /* The CPU takes any settings. */
  if (may_use_cpu (options))
    return TRUE;
  g_autoptr (GError) refusal = NULL;
  for (const SpecBackendClass *const *klass = candidates[options->backend]; *klass; klass++) {
    g_clear_error (&refusal);
    if (!(*klass)->check || (*klass)->check (settings, &refusal))
      return spec_gpu_start (options->device, error);
  }
  g_propagate_error (error, g_steal_pointer (&refusal));
  return FALSE;
}

static gboolean
take_stream_memory (SpecExecutor *self, GError **error)
{
  const gboolean on_gpu = self->backend->klass->on_gpu;
  if (on_gpu && wants_device_outputs (self))
    take_device_outputs (self);
  if ((on_gpu && take_host_memory (self, SPEC_MEMORY_PINNED)) ||
      take_host_memory (self, SPEC_MEMORY_PLAIN))
    return TRUE;
  return spec_fail (error, SPEC_ERROR_NO_MEMORY,
      "The system has no %" G_GUINT64_FORMAT " bytes of memory left for batches of %u frames. "
      "Lower {memory-limit} or {batch-frames}.",
      count_host_bytes (&self->sizes, self->plan), self->sizes.frames);
}

gboolean
spec_executor_open (SpecExecutor *self, SpecPlan *plan, const SpecOptions *options,
    const SpecWorkload *workload, GError **error)
{
  g_return_val_if_fail (!self->plan, FALSE);
  self->plan = spec_plan_ref (plan);
  self->options = *options;
  self->workload = *workload;
  /* The CPU cannot read device memory. */
  if (workload->use == SPEC_USE_CALLER_STREAM && options->backend == SPEC_CHOOSE_AUTO)
    self->options.backend = SPEC_CHOOSE_GPU;
  if (!choose_backend (self, error) ||
      (workload->use == SPEC_USE_STREAM && !take_stream_memory (self, error))) {
    spec_executor_close (self);
    return FALSE;
  }
  spec_log ("%s (%s) runs batches of up to %u frames, %u at a time", self->backend->klass->name,
      self->backend->variant, self->sizes.frames, self->sizes.jobs_in_flight);
  return TRUE;
}

static void
close_backend (SpecExecutor *self)
{
  if (self->backend)
    self->backend->klass->close (self->backend);
  self->backend = NULL;
  g_clear_pointer (&self->device_outputs, spec_pool_close);
}

void
spec_executor_close (SpecExecutor *self)
{
  close_backend (self);
  release_host_memory (self);
  g_clear_error (&self->passed_over);
  g_clear_error (&self->failure);
  g_clear_pointer (&self->plan, spec_plan_unref);
  self->jobs_started = self->jobs_finished = 0;
}

SpecExecutor *
spec_executor_new (void)
{
  return g_new0 (SpecExecutor, 1);
}

void
spec_executor_free (SpecExecutor *self)
{
  spec_executor_close (self);
  g_free (self);
}

const SpecPlan *
spec_executor_get_plan (const SpecExecutor *self)
{
  return self->plan;
}

SpecBackend *
spec_executor_get_backend (const SpecExecutor *self)
{
  return self->backend;
}

static const char *
explain_backend (const SpecExecutor *self)
{
  if (self->too_short_for_gpu)
    return "The input is short, so the CPU should finish before CUDA would have started. Set "
           "backend=gpu to use the GPU anyway.";
  if (self->passed_over)
    return self->passed_over->message;
  if (self->options.backend <= SPEC_CHOOSE_GPU)
    return "It is the fastest for these settings.";
  return "The backend property asks for it.";
}

SpecExecutorStatus
spec_executor_get_status (const SpecExecutor *self)
{
  const SpecBackend *backend = self->backend;
  const GError *cause = self->passed_over;
  if (!self->plan)
    return (SpecExecutorStatus){0};

  SpecExecutorStatus status = {
      .batch_frames = self->sizes.frames,
      .segments = self->sizes.segments,
      .jobs_in_flight = self->sizes.jobs_in_flight,
      .host_bytes = count_host_bytes (&self->sizes, self->plan),
      .device_bytes = spec_pool_bytes (self->device_outputs),
  };
  if (!backend)
    return status;
  status.backend = backend->klass;
  status.variant = backend->variant;
  status.reason = explain_backend (self);
  status.host_bytes += backend->host_bytes;
  status.device_bytes += backend->device_bytes;
  /* A machine without a GPU is no cause for alarm; one whose GPU goes unused is. */
  if (cause && !backend->klass->on_gpu &&
      (cause->code != SPEC_ERROR_NO_GPU || spec_gpu_is_installed ()))
    status.fall_back_cause = cause;
  return status;
}

/* Keeps jobs in flight on the back end. If the GPU fails and the CPU may take over, every
 * unfinished job is redone there. */

guint
spec_executor_count_jobs (const SpecExecutor *self)
{
  return self->jobs_started - self->jobs_finished;
}

gboolean
spec_executor_has_room (const SpecExecutor *self)
{
  return spec_executor_count_jobs (self) < self->sizes.jobs_in_flight;
}

/* With backend=auto the CPU takes over, on the same slots. Otherwise the executor has failed. */
static void
leave_gpu (SpecExecutor *self, const GError *cause)
{
  spec_log ("the GPU failed with %u jobs unfinished: %s", spec_executor_count_jobs (self),
      cause->message);
  close_backend (self);
  if (!may_use_cpu (&self->options)) {
    self->failure = g_error_copy (cause);
    return;
  }
  g_clear_error (&self->passed_over);
  self->passed_over = g_error_copy (cause);
  open_cpu (self, &self->failure);
}

void
spec_executor_start_job (SpecExecutor *self, const SpecJob *job, float *host_output)
{
  SpecJobInFlight *kept = &self->jobs[self->jobs_started++ % SPEC_MAX_JOBS_IN_FLIGHT];
  kept->job = *job;
  kept->job.segments =
      memcpy (kept->segments, job->segments, job->segment_count * sizeof (SpecSegment));
  kept->host_output = host_output;

  /* The CPU starts a job only when its result is wanted, so none holds up an earlier one. */
  SpecBackend *gpu = spec_executor_get_gpu (self);
  g_autoptr (GError) error = NULL;
  if (gpu && !spec_gpu_backend_submit (gpu, job, &error))
    leave_gpu (self, error);
}

static SpecJobInFlight *
wait_for_oldest (SpecExecutor *self)
{
  SpecBackend *gpu = spec_executor_get_gpu (self);
  g_autoptr (GError) error = NULL;
  if (gpu && !spec_gpu_backend_wait (gpu, &error))
    leave_gpu (self, error);
  return &self->jobs[self->jobs_finished++ % SPEC_MAX_JOBS_IN_FLIGHT];
}

static gboolean
run_on_cpu (const SpecExecutor *self, SpecJobInFlight *kept, GError **error)
{
  SpecJob *job = &kept->job;
  if (kept->host_output) {
    kept->segments[0].output = kept->host_output;
    job->output_memory = SPEC_MEMORY_PLAIN;
  }
  if (job->samples_memory == SPEC_MEMORY_DEVICE || job->output_memory == SPEC_MEMORY_DEVICE) {
    const GError *cause = self->passed_over;
    spec_fail (error, cause ? cause->code : SPEC_ERROR_UNSUPPORTED,
        "%s%sThe CPU cannot work on memory that is on the GPU.", cause ? cause->message : "",
        cause ? " " : "");
    return FALSE;
  }
  spec_cpu_run_job (self->backend, job);
  return TRUE;
}

gboolean
spec_executor_finish_job (SpecExecutor *self, GError **error)
{
  SpecJobInFlight *kept = wait_for_oldest (self);
  if (!self->failure && (spec_executor_get_gpu (self) || run_on_cpu (self, kept, &self->failure)))
    return TRUE;
  g_propagate_error (error, g_error_copy (self->failure));
  return FALSE;
}

void
spec_executor_abandon_jobs (SpecExecutor *self)
{
  while (spec_executor_count_jobs (self) > 0)
    wait_for_oldest (self);
}
