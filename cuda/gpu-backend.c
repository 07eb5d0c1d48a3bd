/* Opens `fused` or `cufft`, with the largest batch that fits both the limit and the card. */
#include "cuda/gpu-backend.h"

/* With less than this free, cuFFT's "internal error" is how it says that memory ran out. */
#define NEARLY_FULL_BYTES ((gsize) 128 << 20)

#define SHRINK_FACTOR 4

/* Of a segment. A few frames of each of these fill any card. */
#define MOST_SIGNALS (1 << 17)

/* A sample from each of so many interleaved signals fills what the GPU reads from memory at once.
 * Each needs totals for a long average, which together take at most so many bytes. */
#define UNPACKED_SIGNALS 16
#define MOST_TOTAL_BYTES (8 << 20)

gboolean
spec_gpu_backend_load (SpecGpuBackend *self, guint kernel, SpecKernelInfo *info, GError **error)
{
  const SpecStatus status = spec_cuda->load_kernel (self->device, kernel, info);
  if (!spec_device_check (status, "loading its kernels", error))
    return FALSE;
  return info->resident_blocks > 0 ||
      spec_fail (error, SPEC_ERROR_UNSUPPORTED,
          "This GPU cannot launch the kernel %s, which needs %d threads of %d registers and "
          "%" G_GSIZE_FORMAT " bytes of shared memory.",
          info->name, info->threads, info->registers, info->shared_bytes);
}

/* Kernels count a job's samples and their own threads in 32 bits. */
static guint
most_countable_frames (const SpecPlan *plan)
{
  const guint threads_per_item =
      MAX ((guint) plan->settings.fft_size, spec_plan_widest_row (plan, plan->spectrum + 1)) / 8 +
      64;
  /* The kernel of the products has up to a thread for each of their bins. */
  const guint items = plan->products ? 8 * plan->products->output.channels : plan->output.channels;
  const guint by_threads = MAX (G_MAXINT32 / threads_per_item / items, 1);
  const guint64 hop = plan->settings.hop_size;
  const guint64 first =
      MAX (spec_segment_max_samples (plan, 1), spec_segment_max_positions (plan, 1));
  const guint by_samples = (G_MAXINT32 - first) / MAX (spec_plan_to_input_samples (plan, hop), hop);
  return MIN (by_threads, MAX (by_samples, 1));
}

/* Each further segment brings a frame's span of its own, and its planes start afresh. */
static gsize
count_input_bytes (const SpecPlan *plan, guint frames, guint segments)
{
  const gsize bytes = spec_format_bytes (plan->input.format);
  const gsize first = spec_segment_max_samples (plan, frames) * bytes;
  const gsize further = (spec_segment_max_samples (plan, 1) + 1) * bytes + SPEC_PLANE_ALIGNMENT;
  return spec_round_up (first + (MIN (segments, frames) - 1) * further, SPEC_PLANE_ALIGNMENT) *
      plan->input.channels;
}

static gsize
count_bytes (const SpecGpuBackend *self)
{
  return spec_arena_bytes (&self->arena) +
      (self->workspace.region_count ? spec_arena_bytes (&self->workspace) : 0);
}

gsize
spec_gpu_count_end_bytes (guint frames)
{
  return MIN (frames, MOST_SIGNALS) * sizeof (SpecSignalEnd);
}

/* Of one signal's long average. */
static gsize
count_total_bytes (const SpecPlan *plan)
{
  return spec_shape_frame_bytes (&plan->average->output) / sizeof (float) * sizeof (SpecTotal);
}

static guint
count_unpacked_signals (const SpecPlan *plan, const SpecGpuMethod *method)
{
  if (!plan->input.has_gaps || plan->resampling || !spec_gpu_unpacks (plan, method))
    return 1;
  return plan->average ? CLAMP (MOST_TOTAL_BYTES / count_total_bytes (plan), 1, UNPACKED_SIGNALS)
                       : UNPACKED_SIGNALS;
}

/* Lists the regions for jobs of up to `frames` frames, and returns all that they would take. */
static gsize
list_regions (SpecGpuBackend *self, guint frames)
{
  const SpecPlan *plan = self->plan;
  SpecArena *arena = &self->arena;
  spec_arena_clear (arena);
  spec_arena_clear (&self->workspace);

  for (guint i = 0; i < SPEC_TABLE_COUNT; i++)
    spec_arena_add_table (arena, &self->tables[i].on_gpu, self->tables[i].contents);
  for (guint i = 0; i < self->flight_count; i++) {
    SpecGpuFlight *flight = &self->flights[i];
    spec_arena_add (arena, &flight->input, count_input_bytes (plan, frames, self->max_segments));
    spec_arena_add (
        arena, &flight->output, spec_job_max_output_bytes (plan, frames, self->max_segments));
  }
  SpecArena *scratch = self->flight_count ? arena : &self->workspace;
  if (self->resampler.function)
    spec_gpu_resampler_add_scratch (self, scratch, frames);
  if (self->detrender.function)
    spec_gpu_detrender_add_scratch (self, scratch, frames);
  self->method->add_scratch (self, scratch, frames);
  if (plan->products)
    spec_products_add_scratch (self, scratch, frames);
  if (self->flight_count)
    return count_bytes (self) + self->library_bytes;

  if (plan->average) {
    const gsize bytes = spec_shape_frame_bytes (&plan->average->output);
    spec_arena_add (&self->workspace, &self->batch_average, bytes);
    spec_arena_add (&self->workspace, &self->average_totals,
        count_total_bytes (plan) * self->parent.max_unpacked_signals);
  }
  const gsize groups = frames / (self->parent.overhead_frames + 1) + 1;
  if (plan->settings.average_time)
    spec_arena_add (&self->workspace, &self->groups, groups * sizeof (SpecGroup));
  if (spec_framing_shares (&plan->framing))
    spec_arena_add (&self->workspace, &self->trims, groups * sizeof (SpecTrim));
  return count_bytes (self) + self->library_bytes + spec_gpu_count_end_bytes (frames);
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
  spec_arena_clear (&self->workspace);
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
  SpecCudaStream *stream = self->flights[0].stream;
  SpecStatus status = spec_arena_take (&self->arena, limit - self->library_bytes, stream);
  if (status != SPEC_STATUS_OK || !self->method->warm_up)
    return status;

  /* The warm-up needs scratch before any caller has brought some. */
  if (self->workspace.region_count)
    status = spec_arena_take (&self->workspace, limit, stream);
  if (status == SPEC_STATUS_OK)
    status = self->method->warm_up (self);
  spec_arena_give_back (&self->workspace);
  return status;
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
open_flights (SpecGpuBackend *self)
{
  SpecStatus status =
      forget_if_failed (spec_cuda->event_new (FALSE, &self->scratch_free), &self->scratch_free);
  for (guint i = 0; i < MAX (self->flight_count, 1) && status == SPEC_STATUS_OK; i++) {
    SpecGpuFlight *flight = &self->flights[i];
    status = forget_if_failed (spec_cuda->stream_new (&flight->stream), &flight->stream);
    if (status == SPEC_STATUS_OK)
      status = forget_if_failed (spec_cuda->event_new (TRUE, &flight->done), &flight->done);
  }
  return status;
}

static gboolean
refuse_limit (SpecGpuBackend *self, const SpecBackendConfig *config, GError **error)
{
  list_regions (self, 1);
  const gsize regions = spec_gpu_footprint (count_bytes (self) + self->unplanned_bytes);
  /* cuFFT's code is allowed a quarter of whatever the limit is. */
  const gsize enough = (regions + self->library_bytes) / 3 * 4 + 4;
  if (config->needed_limit)
    *config->needed_limit = enough;
  if (self->plan->products)
    return spec_plan_refuse_pairs (self->plan, config->memory_limit, enough, error);
  return spec_fail (error, SPEC_ERROR_SETTINGS,
      "{memory-limit}=%zu is too small for one frame of {fft-size}=%d and %u channels on the GPU; "
      "it needs {memory-limit}=%zu.",
      config->memory_limit, self->plan->settings.fft_size, self->plan->input.channels, enough);
}

static gboolean
refuse_full_card (SpecGpuBackend *self, GError **error)
{
  g_autofree char *size = spec_device_format_size (list_regions (self, 1) + SPEC_CUDA_OWN_BYTES);
  g_autofree char *need = g_strdup_printf ("about %s", size);
  return spec_device_report_full (error, need);
}

static gboolean
reserve (SpecGpuBackend *self, const SpecBackendConfig *config, GError **error)
{
  const gsize limit = config->memory_limit;
  if (list_regions (self, 1) > limit)
    return refuse_limit (self, config, error);
  const SpecStatus streams_status = open_flights (self);
  if (streams_status == SPEC_STATUS_NO_MEMORY)
    return refuse_full_card (self, error);
  if (!spec_device_check (streams_status, "creating its streams", error))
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
      self->parent.workspace_bytes = spec_arena_length (&self->workspace);
      self->parent.max_signals = MIN (frames, MOST_SIGNALS);
      self->parent.ragged_workspace_bytes =
          self->parent.workspace_bytes + spec_gpu_count_end_bytes (frames);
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

static SpecSource
describe_source (const SpecPlan *plan, const SpecInput *input)
{
  const SpecFrameStage *frame = &plan->frame->frame;
  const guint bytes = spec_format_bytes (input->format);
  const guint mixed = input->channels / spec_plan_decoded_channels (plan);
  const gdouble scale = input->format == SPEC_FORMAT_F64 ? spec_plan_decode_scale (plan) : 1;
  /* A sum of two floats is the same whether it is rounded to float32 at once or through float64. */
  const gboolean is_float32_enough = input->format == SPEC_FORMAT_S32
      ? mixed == 1 && !frame->subtracts_baseline
      : mixed <= 2 && input->format != SPEC_FORMAT_U16 &&
          (bytes == 2 || input->format == SPEC_FORMAT_F32);
  return (SpecSource){
      .sample_stride = spec_input_sample_stride (input),
      .sample_bytes = bytes,
      .hop = plan->settings.hop_size,
      .window_size = plan->settings.window_size,
      .window_offset = plan->window_offset,
      .channels = spec_plan_transformed_channels (plan),
      .by_channels = spec_divisor (spec_plan_transformed_channels (plan)),
      .mixed = mixed,
      .format = input->format,
      .padding = plan->settings.padding,
      .stream_preemphasis = (float) frame->stream_preemphasis,
      .frame_preemphasis = (float) frame->frame_preemphasis,
      .is_planar = input->planar,
      .big_endian = input->big_endian && bytes > 1,
      .remove_dc = frame->removes_dc,
      .is_iq = plan->settings.input == SPEC_INPUT_IQ,
      .subtracts_baseline = frame->subtracts_baseline,
      .needs_float64 = mixed > 1 || frame->subtracts_baseline || scale != 1,
      .is_simple = is_float32_enough && !input->big_endian,
      .is_wide = (input->format == SPEC_FORMAT_F64 || input->format == SPEC_FORMAT_S32) &&
          mixed == 1 && !input->big_endian && frame->stream_preemphasis == 0,
      .scale = scale,
  };
}

/* These kernels serve only jobs on the caller's stream. */
static gboolean
load_callers_kernels (SpecGpuBackend *self, GError **error)
{
  return (!self->plan->average || spec_stages_load (self, SPEC_KERNEL_MERGE, error)) &&
      spec_stages_load (self, SPEC_KERNEL_MEASURE_SIGNALS, error) &&
      spec_stages_load (self, SPEC_KERNEL_FILL_TAILS, error);
}

/* Only staging takes several signals from the host. Each brings a frame's span of its own. */
static gboolean
prepare_staging (SpecGpuBackend *self, const SpecBackendConfig *config, GError **error)
{
  const SpecPlan *plan = self->plan;
  const guint frames = self->parent.max_frames, segments = self->max_segments;
  if (!config->stages_copies) {
    self->parent.max_signals = 1;
    return TRUE;
  }
  const gdouble hop = (gdouble) plan->settings.hop_size * plan->input.rate / plan->settings.rate;
  const gint64 samples = spec_segment_max_samples (plan, 1) + SPEC_PLANE_ALIGNMENT + 2;
  self->parent.overhead_frames =
      MAX (self->parent.overhead_frames, (guint) MIN ((gdouble) samples / hop + 1, frames));
  return spec_staging_take (self, count_input_bytes (plan, frames, segments),
      spec_job_max_output_bytes (plan, frames, segments), error);
}

SpecBackend *
spec_gpu_backend_open (const SpecBackendClass *klass, const SpecGpuMethod *method,
    const SpecPlan *plan, const SpecBackendConfig *config, GError **error)
{
  g_auto (SpecDeviceScope) scope = {0};
  if (!spec_device_enter (&scope, config->device, error))
    return NULL;

  SpecGpuBackend *self = g_malloc0 (method->instance_size);
  self->parent.klass = klass;
  self->parent.max_frames = MIN (config->max_frames, most_countable_frames (plan));
  self->parent.max_unpacked_signals = count_unpacked_signals (plan, method);
  self->method = method;
  self->plan = plan;
  self->device = config->device;
  self->timeout = config->timeout;
  const gboolean has_buffer = plan->resampling || spec_gpu_unpacks (plan, method);
  self->source = describe_source (plan, &plan->input);
  if (has_buffer)
    self->source = describe_source (plan,
        &(SpecInput){.format = spec_plan_widens (plan) ? SPEC_FORMAT_F64 : SPEC_FORMAT_F32,
            .planar = TRUE,
            .channels = spec_plan_decoded_channels (plan)});
  self->max_segments = config->max_segments;
  self->flight_count = config->jobs_in_flight;
  self->threads = config->threads;

  if ((has_buffer &&
          !spec_gpu_resampler_prepare (self, describe_source (plan, &plan->input), error)) ||
      (plan->frame->frame.removes_trend && !spec_gpu_detrender_prepare (self, error)) ||
      !method->prepare (self, config, error) ||
      (self->flight_count == 0 && !load_callers_kernels (self, error)) ||
      !reserve (self, config, error) ||
      (self->flight_count && !prepare_staging (self, config, error))) {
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
  for (guint i = 0; i < SPEC_MAX_JOBS_IN_FLIGHT; i++) {
    if (self->flights[i].stream) {
      spec_cuda->stream_sync (self->flights[i].stream);
      spec_cuda->stream_free (self->flights[i].stream);
    }
    g_clear_pointer (&self->flights[i].done, spec_cuda->event_free);
  }
  g_clear_pointer (&self->scratch_free, spec_cuda->event_free);
  spec_staging_give_back (self);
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
  g_free (self);
}
