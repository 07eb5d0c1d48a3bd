/* A job's way to the GPU and back. */
#include "cuda/gpu-backend.h"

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

static SpecSource
describe_source (const SpecPlan *plan, const SpecJob *job)
{
  const SpecSettings *settings = &plan->settings;
  const guint bytes = spec_format_bytes (plan->input.format);
  const gboolean by_stream = settings->preemphasis_mode == SPEC_PREEMPHASIS_STREAM;
  SpecSource source = {
      .samples = job->samples,
      .channel_stride = plan->input.planar ? job->plane_stride : bytes,
      .sample_stride = plan->input.planar ? bytes : bytes * plan->input.channels,
      .sample_bytes = bytes,
      .first_sample = job->first_sample,
      .window_start = spec_job_window_start (plan, job),
      .run_samples = job->run_samples,
      .run_length = job->run_length,
      .hop = settings->hop_size,
      .window_size = settings->window_size,
      .window_offset = plan->window_offset,
      .channels = plan->output_channels,
      .mixed = plan->input.channels / plan->output_channels,
      .format = plan->input.format,
      .padding = settings->padding,
      .stream_preemphasis = by_stream ? (float) settings->preemphasis : 0,
      .frame_preemphasis = by_stream ? 0 : (float) settings->preemphasis,
      .big_endian = plan->input.big_endian && bytes > 1,
      .remove_dc = settings->remove_dc,
  };
  source.first_inner_frame = frames_starting_before (
      source.stream_preemphasis != 0, source.window_start, source.hop, job->frames);
  source.end_inner_frame = frames_starting_before (
      job->run_samples - source.window_size + 1, source.window_start, source.hop, job->frames);
  return source;
}

/* Points `source` at samples that kernels can read. */
static SpecStatus
bring_samples (
    const SpecPlan *plan, const SpecGpuLane *lane, const SpecJob *job, SpecSource *source)
{
  if (job->sample_count == 0) {
    source->samples = lane->input;
    source->channel_stride = source->sample_bytes;
    return SPEC_STATUS_OK;
  }
  if (job->samples_memory == SPEC_MEMORY_DEVICE)
    return SPEC_STATUS_OK;

  SpecCopy copy = {.to = lane->input,
      .from = job->samples,
      .from_pitch = job->plane_stride,
      .width = job->sample_count * source->sample_stride,
      .rows = plan->input.planar ? plan->input.channels : 1};
  const gsize read_bytes =
      (gsize) job->frames * source->window_size * source->sample_bytes * plan->input.channels;
  if (job->samples_memory == SPEC_MEMORY_PINNED && read_bytes <= MAPPED_READ_BYTES) {
    source->samples =
        spec_cuda->map_pinned (job->samples, (copy.rows - 1) * copy.from_pitch + copy.width);
    if (source->samples)
      return SPEC_STATUS_OK;
  }

  copy.to_pitch = spec_gpu_plane_pitch (copy.width);
  source->samples = lane->input;
  if (plan->input.planar)
    source->channel_stride = copy.to_pitch;
  return spec_cuda->copy (&copy, lane->stream);
}

/* NULL where kernels should not write the job's own memory. */
static float *
reach_output (const SpecJob *job, gsize bytes)
{
  if (job->output_memory == SPEC_MEMORY_DEVICE)
    return job->output;
  if (job->output_memory == SPEC_MEMORY_PINNED && bytes <= MAPPED_WRITE_BYTES)
    return spec_cuda->map_pinned (job->output, bytes);
  return NULL;
}

static SpecStatus
compute (SpecGpuBackend *self, const SpecGpuJob *job)
{
  if (!self->scratch[0] || self->lane_count == 1)
    return self->method->enqueue (self, job);
  SpecStatus status = spec_cuda->stream_wait (job->stream, self->scratch_free);
  if (status == SPEC_STATUS_OK)
    status = self->method->enqueue (self, job);
  return status == SPEC_STATUS_OK ? spec_cuda->event_record (self->scratch_free, job->stream)
                                  : status;
}

gboolean
spec_gpu_backend_submit (SpecBackend *backend, guint lane_index, const SpecJob *job, GError **error)
{
  SpecGpuBackend *self = (SpecGpuBackend *) backend;
  const SpecGpuLane *lane = &self->lanes[lane_index];
  g_auto (SpecDeviceScope) scope = {0};
  if (!spec_device_enter (&scope, self->device, error))
    return FALSE;

  const gsize output_bytes = spec_job_output_bytes (self->plan, job);
  float *output = reach_output (job, output_bytes);
  SpecGpuJob gpu_job = {.stream = lane->stream,
      .source = describe_source (self->plan, job),
      .frames = job->frames,
      .group = spec_job_group (self->plan, job),
      .partial = job->partial,
      .output = output ? output : lane->output};
  const SpecCopy download = {
      .to = job->output, .from = lane->output, .width = output_bytes, .rows = 1};

  return spec_device_check (
             bring_samples (self->plan, lane, job, &gpu_job.source), "uploading samples", error) &&
      spec_device_check (compute (self, &gpu_job), "starting a batch", error) &&
      (output ||
          spec_device_check (spec_cuda->copy (&download, lane->stream), "downloading", error));
}

static SpecStatus
spin_briefly (SpecCudaStream *stream)
{
  static gint spinners;
  const gint64 patience = g_atomic_int_add (&spinners, 1) < MOST_SPINNERS ? SPIN_MICROSECONDS : 0;
  const gint64 deadline = g_get_monotonic_time () + patience;
  SpecStatus status;
  do
    status = spec_cuda->stream_query (stream);
  while (status == SPEC_STATUS_NOT_READY && g_get_monotonic_time () < deadline);
  g_atomic_int_add (&spinners, -1);
  return status;
}

gboolean
spec_gpu_backend_wait (SpecBackend *backend, guint lane_index, GError **error)
{
  SpecGpuBackend *self = (SpecGpuBackend *) backend;
  const SpecGpuLane *lane = &self->lanes[lane_index];
  g_auto (SpecDeviceScope) scope = {0};
  if (!spec_device_enter (&scope, self->device, error))
    return FALSE;

  SpecStatus status = spin_briefly (lane->stream);
  if (status == SPEC_STATUS_NOT_READY) {
    status = spec_cuda->event_record (lane->done, lane->stream);
    if (status == SPEC_STATUS_OK)
      status = spec_cuda->event_sync (lane->done);
  }
  return spec_device_check (status, "computing a batch", error);
}
