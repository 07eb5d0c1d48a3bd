/* Opening a GPU back end: the largest batch that fits both the limit and the card. */
#include "cuda/gpu-backend.h"

/* With less than this free, cuFFT's "internal error" is how it says that memory ran out. */
#define NEARLY_FULL_BYTES ((gsize) 128 << 20)

#define SHRINK_FACTOR 4

gboolean
spec_gpu_backend_load (SpecGpuBackend *self, guint kernel, SpecKernelInfo *info, GError **error)
{
  const SpecStatus status = spec_cuda->load_kernel (self->device, kernel, info);
  if (!spec_device_check (status, "loading its kernels", error))
    return FALSE;
  if (info->resident_blocks == 0)
    g_set_error (error, SPEC_ERROR, SPEC_ERROR_UNSUPPORTED,
        "This GPU cannot launch the kernel %s, which needs %d threads of %d registers and "
        "%" G_GSIZE_FORMAT " bytes of shared memory.",
        info->name, info->threads, info->registers, info->shared_bytes);
  return info->resident_blocks > 0;
}

/* Kernels count a job's samples and their own threads in 32 bits. */
static guint
most_countable_frames (const SpecPlan *plan)
{
  const guint threads_per_item = MAX (plan->settings.fft_size, plan->settings.mel_bands) / 8 + 64;
  const guint by_threads = G_MAXINT32 / threads_per_item / plan->output_channels;
  const guint by_samples = (G_MAXINT32 - spec_job_max_samples (plan, 1)) / plan->settings.hop_size;
  return MIN (by_threads, by_samples);
}

/* Lists the regions for jobs of up to `frames` frames, and returns all that they would take. */
static gsize
list_regions (SpecGpuBackend *self, guint frames)
{
  const SpecPlan *plan = self->plan;
  const gsize plane_bytes =
      spec_job_max_samples (plan, frames) * spec_format_bytes (plan->input.format);
  SpecArena *arena = &self->arena;

  spec_arena_clear (arena);
  for (guint i = 0; i < SPEC_TABLE_COUNT; i++)
    spec_arena_add_table (arena, &self->tables[i].on_gpu, self->tables[i].contents);
  for (guint i = 0; i < self->lane_count; i++) {
    spec_arena_add (
        arena, &self->lanes[i].input, spec_gpu_plane_pitch (plane_bytes) * plan->input.channels);
    spec_arena_add (arena, &self->lanes[i].output, spec_job_max_output_bytes (plan, frames));
  }
  self->method->add_scratch (self, frames);
  return spec_arena_bytes (arena) + self->library_bytes;
}

/* 0 where not even one frame fits. */
static guint
most_frames_within (SpecGpuBackend *self, guint frames, gsize limit)
{
  guint fits = 0;
  while (fits < frames) {
    const guint middle = frames - (frames - fits) / 2;
    if (list_regions (self, middle) <= limit)
      fits = middle;
    else
      frames = middle - 1;
  }
  return fits;
}

static void
release_batch (SpecGpuBackend *self)
{
  if (self->method->unplan)
    self->method->unplan (self);
  spec_arena_clear (&self->arena);
}

static gboolean
ran_out_of_memory (SpecStatus status)
{
  return status == SPEC_STATUS_NO_MEMORY || status == SPEC_CUFFT_NO_MEMORY ||
      (status > SPEC_CUFFT_BASE && spec_device_free_bytes () < NEARLY_FULL_BYTES);
}

static SpecStatus
take_batch (SpecGpuBackend *self, gsize limit)
{
  const SpecStatus status =
      spec_arena_take (&self->arena, limit - self->library_bytes, self->lanes[0].stream);
  return status == SPEC_STATUS_OK && self->method->warm_up ? self->method->warm_up (self) : status;
}

/* CUDA may leave rubbish in the handle that it fails to make. */
static SpecStatus
forget_if_failed (SpecStatus status, void *handle)
{
  if (status != SPEC_STATUS_OK)
    *(void **) handle = NULL;
  return status;
}

static SpecStatus
open_lanes (SpecGpuBackend *self)
{
  SpecStatus status =
      forget_if_failed (spec_cuda->event_new (FALSE, &self->scratch_free), &self->scratch_free);
  for (guint i = 0; i < self->lane_count && status == SPEC_STATUS_OK; i++) {
    SpecGpuLane *lane = &self->lanes[i];
    status = forget_if_failed (spec_cuda->stream_new (&lane->stream), &lane->stream);
    if (status == SPEC_STATUS_OK)
      status = forget_if_failed (spec_cuda->event_new (TRUE, &lane->done), &lane->done);
  }
  return status;
}

static gboolean
refuse_limit (SpecGpuBackend *self, const SpecBackendConfig *config, GError **error)
{
  list_regions (self, 1);
  const gsize regions =
      spec_gpu_footprint (spec_arena_bytes (&self->arena) + self->unplanned_bytes);
  /* cuFFT's code is allowed a quarter of whatever the limit is. */
  const gsize enough = (regions + self->library_bytes) / 3 * 4 + 4;
  if (config->enough)
    *config->enough = enough;
  g_set_error (error, SPEC_ERROR, SPEC_ERROR_SETTINGS,
      "memory-limit=%" G_GSIZE_FORMAT " is too small for one frame of fft-size=%d and %u channels "
      "on the GPU; it needs memory-limit=%" G_GSIZE_FORMAT ".",
      config->memory_limit, self->plan->settings.fft_size, self->plan->input.channels, enough);
  return FALSE;
}

static gboolean
refuse_full_card (SpecGpuBackend *self, GError **error)
{
  g_autofree char *size = spec_device_format_size (list_regions (self, 1) + SPEC_CUDA_OWN_BYTES);
  g_autofree char *need = g_strdup_printf ("about %s", size);
  spec_device_set_full (error, need);
  return FALSE;
}

static gboolean
reserve (SpecGpuBackend *self, const SpecBackendConfig *config, GError **error)
{
  const gsize limit = config->memory_limit;
  if (list_regions (self, 1) > limit)
    return refuse_limit (self, config, error);
  const SpecStatus lanes_status = open_lanes (self);
  if (lanes_status == SPEC_STATUS_NO_MEMORY)
    return refuse_full_card (self, error);
  if (!spec_device_check (lanes_status, "creating its streams", error))
    return FALSE;

  guint frames = self->parent.max_frames;
  while ((frames = most_frames_within (self, frames, limit)) > 0) {
    SpecStatus status = self->method->plan ? self->method->plan (self, frames) : SPEC_STATUS_OK;
    const gsize bytes = list_regions (self, frames);
    if (status == SPEC_STATUS_OK && bytes > limit) {
      release_batch (self);
      frames--;
      continue;
    }
    if (status == SPEC_STATUS_OK)
      status = take_batch (self, limit);
    if (!ran_out_of_memory (status)) {
      self->parent.max_frames = frames;
      self->parent.device_bytes = self->arena.taken_bytes + self->library_bytes;
      return spec_device_check (status, "setting up", error);
    }

    release_batch (self);
    if (frames == 1)
      return refuse_full_card (self, error);
    frames = MAX (frames / SHRINK_FACTOR, 1);
  }
  return refuse_limit (self, config, error);
}

static void
drop_host_tables (SpecGpuBackend *self)
{
  for (guint i = 0; i < SPEC_TABLE_COUNT; i++)
    g_clear_pointer (&self->tables[i].contents, g_bytes_unref);
}

SpecBackend *
spec_gpu_backend_open (const SpecBackendClass *klass, const SpecGpuMethod *method, SpecPlan *plan,
    const SpecBackendConfig *config, GError **error)
{
  g_auto (SpecDeviceScope) scope = {0};
  if (!spec_device_enter (&scope, config->device, error))
    return NULL;

  SpecGpuBackend *self = g_malloc0 (method->instance_size);
  self->parent.klass = klass;
  self->parent.max_frames = MIN (config->max_frames, most_countable_frames (plan));
  self->method = method;
  self->plan = spec_plan_ref (plan);
  self->device = config->device;
  self->lane_count = config->lanes;

  if (!method->prepare (self, config, error) || !reserve (self, config, error)) {
    spec_gpu_backend_close (&self->parent);
    return NULL;
  }
  drop_host_tables (self);
  return &self->parent;
}

static void
release_gpu (SpecGpuBackend *self)
{
  /* A sync fails only on a broken context, which runs nothing further. */
  for (guint i = 0; i < self->lane_count; i++) {
    if (self->lanes[i].stream) {
      spec_cuda->stream_sync (self->lanes[i].stream);
      spec_cuda->stream_free (self->lanes[i].stream);
    }
    g_clear_pointer (&self->lanes[i].done, spec_cuda->event_free);
  }
  g_clear_pointer (&self->scratch_free, spec_cuda->event_free);
  release_batch (self);
}

void
spec_gpu_backend_close (SpecBackend *backend)
{
  SpecGpuBackend *self = (SpecGpuBackend *) backend;
  g_auto (SpecDeviceScope) scope = {0};
  if (spec_device_enter_to_free (&scope, self->device))
    release_gpu (self);
  drop_host_tables (self);
  spec_plan_unref (self->plan);
  g_free (self);
}
