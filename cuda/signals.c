/* Launches the kernels for signals and intervals of different lengths. */
#include "cuda/gpu-backend.h"

/* About as many threads as a large card holds at once. */
#define TAIL_THREADS (1 << 18)

SpecStatus
spec_gpu_measure (void *function, SpecMeasureArgs *args, const SpecSignals *signals,
    guint intervals, SpecCudaStream *stream)
{
  /* Signals without lengths are all like the first. */
  const gint64 *lengths = signals->lengths ? signals->lengths : &args->padded_samples;
  const gsize count = signals->lengths ? spec_signals_count (signals) : 1;
  const gboolean on_device = signals->lengths && signals->lengths_on_device;
  const SpecGpuKernel kernel = SPEC_KERNEL_MEASURE_SIGNALS;

  SpecStatus status = SPEC_STATUS_OK;
  for (gsize done = 0; done < count && status == SPEC_STATUS_OK;) {
    const guint taken = MIN (count - done, on_device ? 1 << 24 : SPEC_LISTED_LENGTHS);
    if (on_device)
      args->lengths = lengths + done;
    else
      memcpy (args->listed, lengths + done, taken * sizeof *lengths);
    args->tiling = spec_shallow_tiling (taken, intervals);
    const SpecLaunch launch = spec_tiled_launch (kernel, function, args);
    status = spec_cuda->launch (&launch, stream);

    done += taken;
    args->ends = args->ends ? args->ends + taken : NULL;
    args->groups = args->groups ? args->groups + (gsize) taken * intervals : NULL;
    args->trims = args->trims ? args->trims + (gsize) taken * intervals : NULL;
    args->extents = args->extents ? args->extents + taken : NULL;
    args->counts = args->counts ? args->counts + taken : NULL;
  }
  return status;
}

SpecStatus
spec_gpu_measure_signals (
    SpecGpuBackend *backend, const SpecSegment *segment, gboolean partial, SpecGpuJob *job)
{
  const guint average = spec_plan_group_frames (backend->plan);
  SpecMeasureArgs args = {.framing = backend->plan->framing,
      .padded_samples = segment->padded_samples,
      .first_sample = segment->first_sample,
      .sample_count = segment->sample_count,
      .first_frame = segment->first_frame,
      .frames = segment->frames,
      .first_row = average ? segment->first_frame / average : segment->first_interval,
      .rows = spec_segment_output_frames (backend->plan, segment, partial),
      .ends = segment->signals.lengths ? backend->signal_ends : NULL,
      .groups = segment->intervals ? backend->groups : NULL,
      .trims = segment->intervals ? backend->trims : NULL};
  SpecGpuSignals *signals = &job->source.signals;
  signals->ends = args.ends;
  signals->groups = args.groups;
  signals->group_stride = args.ends ? segment->intervals : 0;
  return spec_gpu_measure (backend->stage_functions[SPEC_KERNEL_MEASURE_SIGNALS], &args,
      &segment->signals, MAX (segment->intervals, 1), job->stream);
}

gboolean
spec_gpu_backend_count_frames (SpecBackend *backend, const SpecSignals *signals,
    gint64 padded_samples, gint64 *counts, const SpecCallerStream *caller, GError **error)
{
  SpecGpuBackend *self = (SpecGpuBackend *) backend;
  SpecMeasureArgs args = {
      .framing = self->plan->framing, .padded_samples = padded_samples, .counts = counts};
  g_auto (SpecDeviceScope) scope = {0};
  return spec_device_enter (&scope, self->device, error) &&
      spec_device_check (spec_gpu_measure (self->stage_functions[SPEC_KERNEL_MEASURE_SIGNALS],
                             &args, signals, 1, spec_caller_stream (caller)),
          "counting frames", error);
}

SpecStatus
spec_gpu_fill_tails (SpecGpuBackend *backend, const SpecGpuJob *job, float *output, guint frames)
{
  const SpecGpuSignals *signals = &job->source.signals;
  if (!signals->ends)
    return SPEC_STATUS_OK;
  const SpecShape *shape = &backend->plan->output;
  SpecTailArgs args = {.ends = signals->ends,
      .output = output,
      .frames = frames,
      .frame_bytes = spec_shape_frame_bytes (shape)};
  const guint64 quads = spec_divide_up ((guint64) frames * args.frame_bytes, 4 * sizeof (float));
  const guint64 threads = MIN (quads, MAX (TAIL_THREADS / signals->count, 1));
  args.tiling = spec_shallow_tiling (signals->count, spec_round_up (threads, 32));
  const SpecGpuKernel kernel = SPEC_KERNEL_FILL_TAILS;
  const SpecLaunch launch = spec_tiled_launch (kernel, backend->stage_functions[kernel], &args);
  return spec_cuda->launch (&launch, job->stream);
}

/* A back end on the caller's stream has no other use for its first flight's stream and event. */
gboolean
spec_gpu_backend_mark (SpecBackend *backend, const SpecCallerStream *caller, GError **error)
{
  const SpecGpuBackend *self = (SpecGpuBackend *) backend;
  g_auto (SpecDeviceScope) scope = {0};
  return spec_device_enter (&scope, self->device, error) &&
      spec_device_check (spec_cuda->event_record (self->flights->done, spec_caller_stream (caller)),
          "starting a batch", error);
}

gboolean
spec_gpu_backend_download_marked (
    SpecBackend *backend, void *to, const void *from, gsize size, GError **error)
{
  const SpecGpuBackend *self = (SpecGpuBackend *) backend;
  SpecCudaStream *stream = self->flights->stream;
  const SpecCopy copy = {.to = to, .from = from, .width = size, .rows = 1};
  g_auto (SpecDeviceScope) scope = {0};
  return spec_device_enter (&scope, self->device, error) &&
      spec_device_check (spec_cuda->stream_wait (stream, self->flights->done), "waiting", error) &&
      spec_device_check (spec_cuda->copy (&copy, stream), "downloading", error) &&
      spec_device_check (spec_cuda->stream_sync (stream), "downloading", error);
}
