#include "engine/run/reservation.h"

#include "cuda/gpu.h"
#include "engine/base/log.h"
#include "engine/cpu/cpu.h"
#include "engine/run/framer.h"

/* What starting CUDA and leaving it add to a process. It was 0.3 to 0.5 s on H100 and H200 hosts.
 */
#define CUDA_START_SECONDS 0.4

/* Best first. */
static const SpecBackendClass *const candidates[][4] = {
    [SPEC_CHOOSE_AUTO] = {&spec_backend_fused, &spec_backend_cufft, &spec_backend_cpu},
    [SPEC_CHOOSE_GPU] = {&spec_backend_fused, &spec_backend_cufft},
    [SPEC_CHOOSE_FUSED] = {&spec_backend_fused},
    [SPEC_CHOOSE_CUFFT] = {&spec_backend_cufft},
    [SPEC_CHOOSE_CPU] = {&spec_backend_cpu},
};

static gsize
output_block_bytes (const SpecReservation *self)
{
  return spec_job_max_output_bytes (self->plan, self->sizes.frames, 1);
}

/* Averages that the host merges are never on the GPU. */
static gboolean
wants_device_outputs (const SpecReservation *self)
{
  const guint average = spec_plan_group_frames (self->plan);
  return self->sizes.device_outputs > 0 && self->options.output_memory == SPEC_OUTPUT_ON_DEVICE &&
      average != 0 && average <= self->sizes.frames;
}

static gboolean
open_within (SpecReservation *self, const SpecBackendClass *klass, guint64 limit,
    gsize *needed_limit, GError **error)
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
      .needed_limit = needed_limit,
  };
  self->backend = klass->open (self->plan, &config, error);
  return self->backend != NULL;
}

static gboolean
open_cpu (SpecReservation *self, GError **error)
{
  const guint64 taken = spec_sizes_host_bytes (&self->sizes, self->plan);
  return open_within (self, &spec_backend_cpu, self->options.memory_limit - taken, NULL, error);
}

/* If the limit is too small, this first gives up the room for device outputs. Then it tries with
 * one job in flight, of one segment. */
static gboolean
open_gpu (SpecReservation *self, const SpecBackendClass *klass, GError **error)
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
refuse_limit (SpecReservation *self, const SpecBackendClass *klass, guint64 needed, GError **error)
{
  if (klass->on_gpu && self->options.backend != SPEC_CHOOSE_AUTO) {
    g_autoptr (GError) refusal = NULL;
    gsize needed_limit = 0;
    self->sizes = spec_sizes_smallest (&self->workload);
    open_within (self, klass, 0, &needed_limit, &refusal);
    if (needed_limit == 0) {
      g_propagate_error (error, g_steal_pointer (&refusal));
      return FALSE;
    }
    needed = MAX (needed, needed_limit);
  }
  return spec_refuse_settings (error,
      "memory-limit=%" G_GUINT64_FORMAT " is too small for one frame of fft-size=%d with "
      "channels=%u; it needs memory-limit=%" G_GUINT64_FORMAT ".",
      self->options.memory_limit, self->plan->settings.fft_size, self->plan->input.channels,
      needed);
}

static gboolean
open_backend (SpecReservation *self, const SpecBackendClass *klass, GError **error)
{
  const gboolean may_use_cpu = !klass->on_gpu || self->options.backend == SPEC_CHOOSE_AUTO;
  const guint64 reserved = may_use_cpu ? spec_cpu_least_memory (self->plan) : 0;
  const SpecSizes smallest = spec_sizes_smallest (&self->workload);
  const guint64 needed = spec_sizes_host_bytes (&smallest, self->plan) + reserved;
  if (needed > self->options.memory_limit)
    return refuse_limit (self, klass, needed, error);

  spec_sizes_choose (
      &self->sizes, self->plan, &self->options, &self->workload, klass->on_gpu, reserved);
  if (!(klass->on_gpu ? open_gpu (self, klass, error) : open_cpu (self, error)))
    return FALSE;

  self->sizes.frames = MIN (self->sizes.frames, self->backend->max_frames);
  if (self->workload.use == SPEC_USE_STREAM)
    self->sizes.frames = spec_framer_round_batch (self->plan, self->sizes.frames);
  return TRUE;
}

static gboolean
cpu_finishes_before_cuda_starts (const SpecReservation *self)
{
  const SpecWorkload *workload = &self->workload;
  const SpecOptions *options = &self->options;
  if (workload->live || workload->duration == 0 || options->output_memory == SPEC_OUTPUT_ON_DEVICE)
    return FALSE;
  if (workload->cuda == SPEC_CUDA_UNKNOWN ? spec_gpu_has_started (options->device)
                                          : workload->cuda == SPEC_CUDA_STARTED)
    return FALSE;

  const gdouble duration = (gdouble) workload->duration / SPEC_SECOND;
  const gdouble seconds = spec_cpu_estimate_seconds (self->plan, duration, options->threads);
  spec_log ("the CPU needs about %.2g s for %g s of input, and CUDA %g s to start", seconds,
      duration, CUDA_START_SECONDS);
  return seconds < CUDA_START_SECONDS;
}

static gboolean
choose_backend (SpecReservation *self, GError **error)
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
release_host_memory (SpecReservation *self)
{
  for (guint i = 0; i < SPEC_MAX_SLOTS; i++)
    g_clear_pointer (&self->slots[i], spec_block_release);
  g_clear_pointer (&self->outputs, spec_pool_close);
}

static gboolean
take_host_memory (SpecReservation *self, SpecMemoryKind kind)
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
take_device_outputs (SpecReservation *self)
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
  const gboolean may_use_cpu =
      options->backend == SPEC_CHOOSE_AUTO || options->backend == SPEC_CHOOSE_CPU;
  const guint64 least =
      sizeof (float) * (settings->window_size + (may_use_cpu ? 3 * settings->fft_size : 0));
  return options->memory_limit >= least ||
      spec_refuse_settings (error,
          "memory-limit=%" G_GUINT64_FORMAT " is too small for any input: fft-size=%d alone takes "
          "more than %" G_GUINT64_FORMAT ". The limit counts bytes, and its default is "
          "%" G_GUINT64_FORMAT ".",
          options->memory_limit, settings->fft_size, least, spec_default_options.memory_limit);
}

gboolean
spec_reservation_check (const SpecSettings *settings, const SpecOptions *options, GError **error)
{
  if (!check_least_memory (settings, options, error))
    return FALSE;
  /* With `auto`, the CPU is always there. */
  if (options->backend == SPEC_CHOOSE_AUTO)
    return TRUE;
  g_autoptr (GError) refusal = NULL;
  for (const SpecBackendClass *const *klass = candidates[options->backend]; *klass; klass++) {
    g_clear_error (&refusal);
    if (!(*klass)->check || (*klass)->check (settings, options->device, &refusal))
      return TRUE;
  }
  g_propagate_error (error, g_steal_pointer (&refusal));
  return FALSE;
}

gboolean
spec_reservation_make (SpecReservation *self, SpecPlan *plan, const SpecOptions *options,
    const SpecWorkload *workload, GError **error)
{
  self->plan = spec_plan_ref (plan);
  self->options = *options;
  self->workload = *workload;
  /* The CPU cannot read device memory. */
  if (workload->use == SPEC_USE_CALLER_STREAM && options->backend == SPEC_CHOOSE_AUTO)
    self->options.backend = SPEC_CHOOSE_GPU;
  if (!choose_backend (self, error))
    return FALSE;
  if (workload->use != SPEC_USE_STREAM)
    return TRUE;

  const gboolean on_gpu = self->backend->klass->on_gpu;
  if (on_gpu && wants_device_outputs (self))
    take_device_outputs (self);
  if ((on_gpu && take_host_memory (self, SPEC_MEMORY_PINNED)) ||
      take_host_memory (self, SPEC_MEMORY_PLAIN))
    return TRUE;

  g_set_error (error, SPEC_ERROR, SPEC_ERROR_NO_MEMORY,
      "The system has no %" G_GUINT64_FORMAT " bytes of memory left for batches of %u frames. "
      "Lower memory-limit or batch-frames.",
      spec_sizes_host_bytes (&self->sizes, plan), self->sizes.frames);
  return FALSE;
}

static void
close_backend (SpecReservation *self)
{
  if (self->backend)
    self->backend->klass->close (self->backend);
  self->backend = NULL;
  g_clear_pointer (&self->device_outputs, spec_pool_close);
}

void
spec_reservation_clear (SpecReservation *self)
{
  close_backend (self);
  release_host_memory (self);
  g_clear_error (&self->passed_over);
  g_clear_pointer (&self->plan, spec_plan_unref);
}

gboolean
spec_reservation_fall_back (SpecReservation *self, const GError *cause, GError **error)
{
  close_backend (self);
  if (self->options.backend != SPEC_CHOOSE_AUTO) {
    g_propagate_error (error, g_error_copy (cause));
    return FALSE;
  }
  g_clear_error (&self->passed_over);
  self->passed_over = g_error_copy (cause);
  return open_cpu (self, error);
}

guint64
spec_reservation_host_bytes (const SpecReservation *self)
{
  return spec_sizes_host_bytes (&self->sizes, self->plan) +
      (self->backend ? self->backend->host_bytes : 0);
}

guint64
spec_reservation_device_bytes (const SpecReservation *self)
{
  return spec_pool_bytes (self->device_outputs) + (self->backend ? self->backend->device_bytes : 0);
}
