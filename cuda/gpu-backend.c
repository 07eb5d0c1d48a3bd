/* What `fused` and `cufft` share: opening, and a job's way to the GPU and back. */
#include "cuda/gpu-backend.h"

/* The batches of a long average are merged on the caller's CUDA stream, where nobody waits to merge
 * them on the host. Each batch's frame goes to `batch_average`, and is added to totals in float64.
 */

static gboolean
merges_averages (const SpecGpuBackend *self)
{
  return self->flight_count == 0 && self->plan->average;
}

gboolean
spec_gpu_backend_merge (SpecBackend *backend, const SpecSegment *segment, SpecGroupPlace place,
    const SpecCallerStream *caller, GError **error)
{
  SpecGpuBackend *self = (SpecGpuBackend *) backend;
  g_auto (SpecDeviceScope) scope = {0};
  if (!spec_device_enter (&scope, self->device, error))
    return FALSE;

  const SpecStage *average = self->plan->average;
  const guint width = spec_shape_values (&average->output), frames = segment->frames;
  const SpecGpuJob rest = {.stream = spec_caller_stream (caller),
      .stages_end = spec_job_stages_end (self->plan, !place.ends_group)};
  const SpecGpuSegment row = {
      .frames = 1, .group = 1, .output = place.ends_group ? segment->output : self->batch_average};
  SpecProgress progress = {self, &rest, &row, .next = average + 1, .rows = self->batch_average,
      .width = width, .span = 1};

  SpecRowArgs args = {.tiling = spec_tiling (average->output.channels, width),
      .merge = {.totals = self->average_totals,
          .frames = frames,
          .share = 1 / (double) (place.frames_before + frames),
          .is_first = place.frames_before == 0,
          .maximum = average->average.takes_maximum}};
  spec_stages_run (&progress, SPEC_KERNEL_MERGE, &args, width);
  return spec_device_check (spec_stages_finish (&progress), "averaging", error);
}

/* Opening a GPU back end: the largest batch that fits both the limit and the card. */

/* With less than this free, cuFFT's "internal error" is how it says that memory ran out. */
#define NEARLY_FULL_BYTES ((gsize) 128 << 20)

#define SHRINK_FACTOR 4

/* In a flight's input buffer, each plane of each segment starts on a multiple of this. */
#define PLANE_ALIGNMENT 16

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
  const guint by_threads = G_MAXINT32 / threads_per_item / plan->output.channels;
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
  const gsize further = (spec_segment_max_samples (plan, 1) + 1) * bytes + PLANE_ALIGNMENT;
  return spec_round_up (first + (MIN (segments, frames) - 1) * further, PLANE_ALIGNMENT) *
      plan->input.channels;
}

static gsize
count_bytes (const SpecGpuBackend *self)
{
  return spec_arena_bytes (&self->arena) +
      (self->workspace.region_count ? spec_arena_bytes (&self->workspace) : 0);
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
  if (plan->resampling)
    spec_gpu_resampler_add_scratch (self, scratch, frames);
  self->method->add_scratch (self, scratch, frames);
  if (merges_averages (self)) {
    const gsize bytes = spec_shape_frame_bytes (&plan->average->output);
    spec_arena_add (&self->workspace, &self->batch_average, bytes);
    spec_arena_add (
        &self->workspace, &self->average_totals, bytes / sizeof (float) * sizeof (double));
  }
  return count_bytes (self) + self->library_bytes;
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
  return (SpecSource){
      .sample_stride = spec_input_sample_stride (input),
      .sample_bytes = bytes,
      .hop = plan->settings.hop_size,
      .window_size = plan->settings.window_size,
      .window_offset = plan->window_offset,
      .channels = plan->output.channels,
      .mixed = mixed,
      .format = input->format,
      .padding = plan->settings.padding,
      .stream_preemphasis = (float) frame->stream_preemphasis,
      .frame_preemphasis = (float) frame->frame_preemphasis,
      .big_endian = input->big_endian && bytes > 1,
      .remove_dc = frame->removes_dc,
      .is_iq = plan->settings.input == SPEC_INPUT_IQ,
      .subtracts_baseline = frame->subtracts_baseline,
      .needs_float64 = mixed > 1 || frame->subtracts_baseline || scale != 1,
      .scale = scale,
  };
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
  self->method = method;
  self->plan = plan;
  self->device = config->device;
  self->timeout = config->timeout;
  self->source = describe_source (plan, &plan->frame_input);
  self->max_segments = config->max_segments;
  self->flight_count = config->jobs_in_flight;

  if ((plan->resampling &&
          !spec_gpu_resampler_prepare (self, describe_source (plan, &plan->input), error)) ||
      !method->prepare (self, config, error) ||
      (merges_averages (self) && !spec_stages_load (self, SPEC_KERNEL_MERGE, error)) ||
      !reserve (self, config, error)) {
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

/* A job's way to the GPU and back. */

/* Up to these sizes, kernels work on pinned host memory directly, which saves a copy's latency. */
#define MAPPED_READ_BYTES ((gsize) 64 << 10)
#define MAPPED_WRITE_BYTES ((gsize) 128 << 10)

/* Waking from sleep costs more than a small job takes, so a few threads at a time spin first. */
#define SPIN_MICROSECONDS 100
#define MOST_SPINNERS 2

static gint64
frames_starting_before (gint64 position, gint64 window_start, guint hop, guint frames)
{
  return position <= window_start ? 0 : MIN ((position - window_start - 1) / hop + 1, frames);
}

static SpecGpuSegment
describe_segment (const SpecGpuBackend *self, const SpecSegment *segment, gboolean partial)
{
  const SpecPlan *plan = self->plan;
  const SpecSource *source = &self->source;
  const gint64 start = spec_segment_window_start (plan, segment);
  SpecSamples samples = {
      .data = segment->samples,
      .channel_stride =
          plan->input.planar ? segment->plane_stride : spec_format_bytes (plan->input.format),
      .first_sample = segment->first_sample,
      .window_start = start,
      .run_samples = segment->run_samples,
      .run_length = segment->run_length,
      .first_inner_frame = frames_starting_before (
          source->stream_preemphasis != 0, start, source->hop, segment->frames),
      .end_inner_frame = frames_starting_before (
          segment->run_samples - source->window_size + 1, start, source->hop, segment->frames),
  };
  if (segment->sample_count == 0) {
    /* Kernels load a sample even where they then use a zero, so any readable memory will do. */
    samples.data = self->tables[SPEC_TABLE_WINDOW].on_gpu;
    samples.channel_stride = 0;
  }
  return (SpecGpuSegment){
      samples, segment->frames, spec_segment_group (plan, segment, partial), segment->output};
}

static void
describe_job (
    const SpecGpuBackend *self, const SpecJob *job, SpecCudaStream *stream, SpecGpuJob *gpu_job)
{
  gpu_job->stream = stream;
  gpu_job->stages_end = spec_job_stages_end (self->plan, job->partial);
  gpu_job->segment_count = job->segment_count;
  for (guint i = 0; i < job->segment_count; i++)
    gpu_job->segments[i] = describe_segment (self, &job->segments[i], job->partial);
}

/* Points `samples` at memory that kernels can read. An upload goes to `*room`, and moves it on. */
static SpecStatus
bring_samples (const SpecGpuBackend *self, const SpecSegment *segment, SpecMemoryKind kind,
    SpecCudaStream *stream, guint8 **room, SpecSamples *samples)
{
  const SpecInput *input = &self->plan->input;
  if (segment->sample_count == 0 || kind == SPEC_MEMORY_DEVICE)
    return SPEC_STATUS_OK;

  SpecCopy copy = {.to = *room,
      .from = segment->samples,
      .from_pitch = segment->plane_stride,
      .width = segment->sample_count * spec_input_sample_stride (input),
      .rows = input->planar ? input->channels : 1};
  const gsize read_bytes = self->plan->resampling
      ? copy.rows * copy.width
      : (gsize) segment->frames * self->source.window_size * spec_input_sample_bytes (input);
  if (kind == SPEC_MEMORY_PINNED && read_bytes <= MAPPED_READ_BYTES) {
    samples->data =
        spec_cuda->map_pinned (segment->samples, (copy.rows - 1) * copy.from_pitch + copy.width);
    if (samples->data)
      return SPEC_STATUS_OK;
  }

  copy.to_pitch = spec_round_up (copy.width, PLANE_ALIGNMENT);
  samples->data = *room;
  *room += copy.rows * copy.to_pitch;
  if (input->planar)
    samples->channel_stride = copy.to_pitch;
  return spec_cuda->copy (&copy, stream);
}

/* NULL where kernels should not write the segment's own memory. */
static float *
reach_output (float *output, SpecMemoryKind kind, gsize bytes)
{
  if (kind == SPEC_MEMORY_DEVICE)
    return output;
  if (kind == SPEC_MEMORY_PINNED && bytes <= MAPPED_WRITE_BYTES)
    return spec_cuda->map_pinned (output, bytes);
  return NULL;
}

static SpecStatus
launch_kernels (SpecGpuBackend *self, const SpecJob *job, SpecGpuJob *gpu_job)
{
  const SpecStatus status =
      self->plan->resampling ? spec_gpu_resample (self, job, gpu_job) : SPEC_STATUS_OK;
  return status == SPEC_STATUS_OK ? self->method->enqueue (self, gpu_job) : status;
}

static SpecStatus
compute (SpecGpuBackend *self, const SpecJob *job, SpecGpuJob *gpu_job)
{
  if ((!self->scratch[0] && !self->plan->resampling) || self->flight_count == 1)
    return launch_kernels (self, job, gpu_job);
  SpecStatus status = spec_cuda->stream_wait (gpu_job->stream, self->scratch_free);
  if (status == SPEC_STATUS_OK)
    status = launch_kernels (self, job, gpu_job);
  return status == SPEC_STATUS_OK ? spec_cuda->event_record (self->scratch_free, gpu_job->stream)
                                  : status;
}

gboolean
spec_gpu_backend_submit (SpecBackend *backend, const SpecJob *job, GError **error)
{
  SpecGpuBackend *self = (SpecGpuBackend *) backend;
  const SpecGpuFlight *flight = &self->flights[self->jobs_submitted++ % self->flight_count];
  g_auto (SpecDeviceScope) scope = {0};
  if (!spec_device_enter (&scope, self->device, error))
    return FALSE;

  SpecGpuJob gpu_job;
  describe_job (self, job, flight->stream, &gpu_job);
  SpecCopy downloads[SPEC_MAX_SEGMENTS];
  guint download_count = 0;
  guint8 *input_room = flight->input, *output_room = flight->output;
  for (guint i = 0; i < job->segment_count; i++) {
    const SpecSegment *segment = &job->segments[i];
    SpecGpuSegment *on_gpu = &gpu_job.segments[i];
    const SpecStatus status = bring_samples (
        self, segment, job->samples_memory, flight->stream, &input_room, &on_gpu->samples);
    if (!spec_device_check (status, "uploading samples", error))
      return FALSE;

    const gsize bytes = spec_segment_output_bytes (self->plan, segment, job->partial);
    on_gpu->output = reach_output (segment->output, job->output_memory, bytes);
    if (!on_gpu->output) {
      on_gpu->output = (float *) output_room;
      downloads[download_count++] =
          (SpecCopy){.to = segment->output, .from = output_room, .width = bytes, .rows = 1};
      output_room += bytes;
    }
  }

  if (!spec_device_check (compute (self, job, &gpu_job), "starting a batch", error))
    return FALSE;
  /* A download to memory that is not pinned waits for the kernels, and has no timeout. */
  if (self->timeout && job->output_memory == SPEC_MEMORY_PLAIN &&
      !spec_device_check (spec_device_wait_within (self->device, flight->stream, self->timeout),
          "computing a batch", error))
    return FALSE;
  for (guint i = 0; i < download_count; i++)
    if (!spec_device_check (spec_cuda->copy (&downloads[i], flight->stream), "downloading", error))
      return FALSE;
  return TRUE;
}

gboolean
spec_gpu_backend_enqueue (
    SpecBackend *backend, const SpecJob *job, const SpecCallerStream *caller, GError **error)
{
  SpecGpuBackend *self = (SpecGpuBackend *) backend;
  g_auto (SpecDeviceScope) scope = {0};
  if (!spec_device_enter (&scope, self->device, error))
    return FALSE;

  SpecGpuJob gpu_job;
  describe_job (self, job, spec_caller_stream (caller), &gpu_job);
  spec_arena_place (&self->workspace, caller->workspace);
  if (job->partial)
    gpu_job.segments[0].output = self->batch_average;
  return spec_device_check (launch_kernels (self, job, &gpu_job), "starting a batch", error);
}

static SpecStatus
spin_briefly (SpecCudaStream *stream)
{
  static gint spinners;
  const gint64 spin_time = g_atomic_int_add (&spinners, 1) < MOST_SPINNERS ? SPIN_MICROSECONDS : 0;
  const gint64 deadline = g_get_monotonic_time () + spin_time;
  SpecStatus status;
  do
    status = spec_cuda->stream_query (stream);
  while (status == SPEC_STATUS_NOT_READY && g_get_monotonic_time () < deadline);
  g_atomic_int_add (&spinners, -1);
  return status;
}

gboolean
spec_gpu_backend_wait (SpecBackend *backend, GError **error)
{
  SpecGpuBackend *self = (SpecGpuBackend *) backend;
  const SpecGpuFlight *flight = &self->flights[self->jobs_finished++ % self->flight_count];
  g_auto (SpecDeviceScope) scope = {0};
  if (!spec_device_enter (&scope, self->device, error))
    return FALSE;

  SpecStatus status = spin_briefly (flight->stream);
  if (status == SPEC_STATUS_NOT_READY && self->timeout) {
    status = spec_device_wait_within (self->device, flight->stream, self->timeout);
  } else if (status == SPEC_STATUS_NOT_READY) {
    status = spec_cuda->event_record (flight->done, flight->stream);
    if (status == SPEC_STATUS_OK)
      status = spec_cuda->event_sync (flight->done);
  }
  return spec_device_check (status, "computing a batch", error);
}
