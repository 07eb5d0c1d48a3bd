/* A job's way to the GPU and back, for `fused` and `cufft` alike. */
#include "cuda/gpu-backend.h"

/* Up to these sizes, kernels work on pinned host memory directly, which saves a copy's latency. */
#define MAPPED_READ_BYTES ((gsize) 64 << 10)
#define MAPPED_WRITE_BYTES ((gsize) 128 << 10)

/* Waking from sleep costs more than a small job takes, so a few threads at a time spin first. */
#define SPIN_MICROSECONDS 100
#define MOST_SPINNERS 2

/* A staged job's caller has nothing else to do, and its waking would hold up the next job. */
#define STAGED_SPIN_MICROSECONDS 2000

G_STATIC_ASSERT (sizeof (SpecTotal) == SPEC_GPU_TOTAL_BYTES);

static SpecGpuSegment
describe_segment (const SpecGpuBackend *self, const SpecSegment *segment, gboolean partial)
{
  const SpecPlan *plan = self->plan;
  const gboolean reads_previous = plan->frame->frame.stream_preemphasis != 0;
  const gint64 first_inner =
      spec_framing_first_frame_from (&plan->framing, reads_previous, 0) - segment->first_frame;
  const gint64 end_inner = spec_framing_count_frames_within (&plan->framing, segment->run_samples) -
      segment->first_frame;
  SpecSamples samples = {
      .data = segment->samples,
      .channel_stride =
          plan->input.planar ? segment->plane_stride : spec_format_bytes (plan->input.format),
      .first_sample = segment->first_sample,
      .window_start = spec_segment_window_start (plan, segment),
      .run_samples = segment->run_samples,
      .run_length = segment->run_length,
      .first_inner_frame = CLAMP (first_inner, 0, segment->frames),
      .end_inner_frame = CLAMP (end_inner, 0, segment->frames),
  };
  if (segment->sample_count == 0) {
    /* Kernels load a sample even where they then use a zero, so any readable memory will do. */
    samples.data = self->tables[SPEC_TABLE_WINDOW].on_gpu;
    samples.channel_stride = 0;
  }
  /* Kernels take groups of one frame for no average at all, and would not look the intervals up. */
  const guint group = MAX (spec_segment_group (plan, segment, partial), segment->intervals ? 2 : 1);
  return (SpecGpuSegment){
      samples, segment->frames, group, segment->intervals, segment->output, segment->trim};
}

static void
describe_job (
    const SpecGpuBackend *self, const SpecJob *job, SpecCudaStream *stream, SpecGpuJob *gpu_job)
{
  gpu_job->stream = stream;
  gpu_job->stages_end = spec_job_stages_end (self->plan, job->partial);
  const SpecSegment *first = job->segments;
  gpu_job->source = self->detrender.function ? self->detrender.input : self->source;
  gpu_job->source.sample_stride = spec_segment_sample_stride (&self->plan->input, first);
  gpu_job->source.signals = (SpecGpuSignals){.count = spec_signals_count (&first->signals),
      .stride = first->sample_count && first->signals.count > 1 ? first->signals.stride : 0};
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
  const gsize read_bytes = self->resampler.function
      ? copy.rows * copy.width
      : (gsize) segment->frames * self->source.window_size * spec_input_sample_bytes (input);
  if (kind == SPEC_MEMORY_PINNED && read_bytes <= MAPPED_READ_BYTES) {
    samples->data =
        spec_cuda->map_pinned (segment->samples, (copy.rows - 1) * copy.from_pitch + copy.width);
    if (samples->data)
      return SPEC_STATUS_OK;
  }

  copy.to_pitch = spec_round_up (copy.width, SPEC_PLANE_ALIGNMENT);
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

/* Fills any buffers that stand between the samples and the method. */
static SpecStatus
prepare_samples (SpecGpuBackend *self, const SpecJob *job, SpecGpuJob *gpu_job)
{
  const SpecStatus status =
      self->resampler.function ? spec_gpu_resample (self, job, gpu_job) : SPEC_STATUS_OK;
  return status == SPEC_STATUS_OK && self->detrender.function ? spec_gpu_detrend (self, gpu_job)
                                                              : status;
}

static SpecStatus
launch_kernels (SpecGpuBackend *self, const SpecJob *job, SpecGpuJob *gpu_job)
{
  const SpecStatus status = prepare_samples (self, job, gpu_job);
  return status == SPEC_STATUS_OK ? self->method->enqueue (self, gpu_job) : status;
}

static SpecStatus
compute (SpecGpuBackend *self, const SpecJob *job, SpecGpuJob *gpu_job)
{
  const gboolean has_buffer = self->resampler.function || self->detrender.function;
  if ((!self->scratch[0] && !self->scratch[1] && !has_buffer) || self->flight_count == 1)
    return launch_kernels (self, job, gpu_job);
  SpecStatus status = spec_cuda->stream_wait (gpu_job->stream, self->scratch_free);
  if (status == SPEC_STATUS_OK)
    status = launch_kernels (self, job, gpu_job);
  return status == SPEC_STATUS_OK ? spec_cuda->event_record (self->scratch_free, gpu_job->stream)
                                  : status;
}

/* Pinned samples that need no packing are quicker without staging. */
static gboolean
stages_samples (const SpecGpuBackend *self, const SpecJob *job)
{
  const SpecSegment *first = job->segments;
  return self->staging && job->samples_memory == SPEC_MEMORY_PLAIN &&
      (first->signals.count > 1 || first->signals.sample_stride || first->sample_count == 0 ||
          !spec_cuda->map_pinned (first->samples, 1));
}

/* Where kernels reach so many staged bytes in place, or NULL if a copy is quicker. */
static guint8 *
map_staged (const SpecGpuBackend *self, const guint8 *staged, gsize bytes, gsize most_bytes)
{
  return self->is_staging_pinned && bytes <= most_bytes ? spec_cuda->map_pinned (staged, bytes)
                                                        : NULL;
}

static SpecStatus
upload_staged (const SpecGpuBackend *self, const SpecJob *job, const SpecGpuFlight *flight,
    SpecGpuJob *gpu_job)
{
  const SpecSettings *settings = &self->plan->settings;
  const gsize bytes = spec_staging_gather (self, job, flight->staged_input, gpu_job);
  const gsize readings = spec_divide_up (settings->window_size, settings->hop_size);
  const guint8 *mapped =
      map_staged (self, flight->staged_input, bytes, MAPPED_READ_BYTES / readings);
  for (guint i = 0; i < job->segment_count; i++) {
    const guint8 **data = &gpu_job->segments[i].samples.data;
    if (job->segments[i].sample_count > 0)
      *data = (mapped ? mapped : flight->input) + (*data - flight->staged_input);
  }
  const SpecCopy copy = {
      .to = flight->input, .from = flight->staged_input, .width = bytes, .rows = 1};
  return mapped || bytes == 0 ? SPEC_STATUS_OK : spec_cuda->copy (&copy, flight->stream);
}

static SpecStatus
upload (const SpecGpuBackend *self, const SpecJob *job, const SpecGpuFlight *flight,
    SpecGpuJob *gpu_job)
{
  if (stages_samples (self, job))
    return upload_staged (self, job, flight, gpu_job);
  guint8 *room = flight->input;
  SpecStatus status = SPEC_STATUS_OK;
  for (guint i = 0; i < job->segment_count && status == SPEC_STATUS_OK; i++)
    status = bring_samples (self, &job->segments[i], job->samples_memory, flight->stream, &room,
        &gpu_job->segments[i].samples);
  return status;
}

/* Both of these say where kernels write each segment, and return how many downloads must follow. */

static guint
place_staged_outputs (const SpecGpuBackend *self, const SpecJob *job, SpecGpuFlight *flight,
    SpecGpuJob *gpu_job, SpecCopy *download)
{
  gsize bytes = 0;
  for (const SpecSegment *s = job->segments; s < job->segments + job->segment_count; s++) {
    const gssize width = (gssize) spec_segment_signal_bytes (self->plan, s, job->partial);
    const gssize stride = (gssize) spec_segment_output_stride (self->plan, s, job->partial);
    flight->deliveries.list[flight->deliveries.count++] =
        (SpecMove){(guint8 *) s->output, flight->staged_output + bytes, width,
            {spec_signals_count (&s->signals), stride, width}, .outer.count = 1};
    bytes += spec_segment_output_bytes (self->plan, s, job->partial);
  }
  guint8 *mapped = map_staged (self, flight->staged_output, bytes, MAPPED_WRITE_BYTES);
  for (guint i = 0; i < job->segment_count; i++)
    gpu_job->segments[i].output = (float *) ((mapped ? mapped : flight->output) +
        (flight->deliveries.list[i].from - flight->staged_output));
  *download =
      (SpecCopy){.to = flight->staged_output, .from = flight->output, .width = bytes, .rows = 1};
  return !mapped;
}

static guint
place_outputs (const SpecGpuBackend *self, const SpecJob *job, const SpecGpuFlight *flight,
    SpecGpuJob *gpu_job, SpecCopy *downloads)
{
  guint count = 0;
  guint8 *room = flight->output;
  for (guint i = 0; i < job->segment_count; i++) {
    const SpecSegment *segment = &job->segments[i];
    const gsize bytes = spec_segment_output_bytes (self->plan, segment, job->partial);
    float **output = &gpu_job->segments[i].output;
    *output = reach_output (segment->output, job->output_memory, bytes);
    if (!*output) {
      *output = (float *) room;
      downloads[count++] =
          (SpecCopy){.to = segment->output, .from = room, .width = bytes, .rows = 1};
      room += bytes;
    }
  }
  return count;
}

gboolean
spec_gpu_backend_submit (SpecBackend *backend, const SpecJob *job, GError **error)
{
  SpecGpuBackend *self = (SpecGpuBackend *) backend;
  SpecGpuFlight *flight = &self->flights[self->jobs_submitted++ % self->flight_count];
  g_auto (SpecDeviceScope) scope = {0};
  if (!spec_device_enter (&scope, self->device, error))
    return FALSE;

  SpecGpuJob gpu_job;
  describe_job (self, job, flight->stream, &gpu_job);
  if (!spec_device_check (upload (self, job, flight, &gpu_job), "uploading samples", error))
    return FALSE;
  SpecCopy downloads[SPEC_MAX_SEGMENTS];
  const gboolean is_plain = job->output_memory == SPEC_MEMORY_PLAIN;
  const guint download_count = is_plain && self->staging
      ? place_staged_outputs (self, job, flight, &gpu_job, downloads)
      : place_outputs (self, job, flight, &gpu_job, downloads);

  if (!spec_device_check (compute (self, job, &gpu_job), "starting a batch", error))
    return FALSE;
  /* A download to memory that is not pinned waits for the kernels, and has no timeout. */
  if (self->timeout && is_plain && !self->is_staging_pinned &&
      !spec_device_check (spec_device_wait_within (self->device, flight->stream, self->timeout),
          "computing a batch", error))
    return FALSE;
  for (guint i = 0; i < download_count; i++)
    if (!spec_device_check (spec_cuda->copy (&downloads[i], flight->stream), "downloading", error))
      return FALSE;
  return TRUE;
}

/* What comes before the transforms of a job on the caller's stream. */
static SpecStatus
start_on_callers_stream (
    SpecGpuBackend *self, const SpecJob *job, const SpecCallerStream *caller, SpecGpuJob *gpu_job)
{
  describe_job (self, job, spec_caller_stream (caller), gpu_job);
  spec_arena_place (&self->workspace, caller->workspace);
  if (job->segments->signals.lengths)
    self->signal_ends = (void *) ((guint8 *) caller->workspace + self->parent.workspace_bytes);
  const SpecStatus status = spec_segment_is_ragged (job->segments)
      ? spec_gpu_measure_signals (self, job->segments, job->partial, gpu_job)
      : SPEC_STATUS_OK;
  return status == SPEC_STATUS_OK ? prepare_samples (self, job, gpu_job) : status;
}

/* A launch writes its signals' output without gaps. So signals whose outputs lie apart are only
 * unpacked together, and then take turns. Turns `job` into the first one's, and counts the turns.
 */
static guint
start_turns (SpecGpuJob *job, const SpecSignals *signals)
{
  if (!signals->output_stride)
    return 1;
  job->source.signals.count = 1;
  return signals->count;
}

static void
pass_turn (SpecGpuJob *job, const SpecSignals *signals)
{
  SpecGpuSignals *own = &job->source.signals;
  job->segments->samples.data += own->stride;
  job->segments->output = (float *) ((guint8 *) job->segments->output + signals->output_stride);
  own->ends = own->ends ? own->ends + 1 : NULL;
  own->groups = own->groups ? own->groups + own->group_stride : NULL;
}

/* On the caller's stream, nobody waits to merge the batches of a long average on the host. So each
 * batch's frame goes to `batch_average`, and a kernel adds it to the totals. */
static SpecStatus
merge_batch (SpecGpuBackend *self, SpecGpuJob *job, SpecGroupPlace place, guint turn, float *output)
{
  const SpecStage *average = self->plan->average;
  const guint width = spec_shape_values (&average->output);
  SpecRowArgs args = {.tiling = spec_shallow_tiling (average->output.channels, width),
      .average = {.signals = job->source.signals,
          .from = spec_parts (job->segments, job->segments->group),
          .trim = job->segments->trim,
          .trims = spec_gpu_find_trims (self, job),
          .maximum = average->average.takes_maximum,
          .is_first = place.starts_group,
          .totals = place.totals
              ? place.totals
              : self->average_totals + (gsize) turn * average->output.channels * width}};

  job->stages_end = spec_job_stages_end (self->plan, !place.ends_group);
  const SpecGpuSegment row = {
      .frames = 1, .group = 1, .output = place.ends_group ? output : self->batch_average};
  SpecProgress progress = {
      self, job, &row, .next = average + 1, .rows = self->batch_average, .width = width, .span = 1};
  spec_stages_run (&progress, SPEC_KERNEL_MERGE, &args, width);
  return spec_stages_finish (&progress);
}

static SpecStatus
add_to_average (SpecGpuBackend *self, SpecGpuJob job, SpecGroupPlace place, guint turn)
{
  float *output = job.segments->output;
  job.segments->output = self->batch_average;
  SpecStatus status = self->method->enqueue (self, &job);
  if (status == SPEC_STATUS_OK)
    status = merge_batch (self, &job, place, turn, output);
  return status == SPEC_STATUS_OK && place.ends_group ? spec_gpu_fill_tails (self, &job, output, 1)
                                                      : status;
}

static SpecStatus
compute_whole (SpecGpuBackend *self, const SpecGpuJob *job, guint output_frames)
{
  const SpecStatus status = self->method->enqueue (self, job);
  return status == SPEC_STATUS_OK
      ? spec_gpu_fill_tails (self, job, job->segments->output, output_frames)
      : status;
}

/* `place` counts only for a partial job. */
static gboolean
enqueue (SpecGpuBackend *self, const SpecJob *job, SpecGroupPlace place,
    const SpecCallerStream *caller, GError **error)
{
  g_auto (SpecDeviceScope) scope = {0};
  if (!spec_device_enter (&scope, self->device, error))
    return FALSE;

  SpecGpuJob gpu_job;
  SpecStatus status = start_on_callers_stream (self, job, caller, &gpu_job);
  const SpecSegment *first = job->segments;
  const guint turns = start_turns (&gpu_job, &first->signals);
  for (guint turn = 0; turn < turns && status == SPEC_STATUS_OK; turn++) {
    if (turn > 0)
      pass_turn (&gpu_job, &first->signals);
    status = job->partial
        ? add_to_average (self, gpu_job, place, turn)
        : compute_whole (self, &gpu_job, spec_segment_output_frames (self->plan, first, FALSE));
  }
  return spec_device_check (status, job->partial ? "averaging" : "starting a batch", error);
}

gboolean
spec_gpu_backend_enqueue (
    SpecBackend *backend, const SpecJob *job, const SpecCallerStream *caller, GError **error)
{
  return enqueue ((SpecGpuBackend *) backend, job, (SpecGroupPlace){0}, caller, error);
}

gboolean
spec_gpu_backend_enqueue_partial (SpecBackend *backend, const SpecSegment *segment,
    SpecGroupPlace place, const SpecCallerStream *caller, GError **error)
{
  const SpecJob job = {segment, 1, SPEC_MEMORY_DEVICE, SPEC_MEMORY_DEVICE, .partial = TRUE};
  return enqueue ((SpecGpuBackend *) backend, &job, place, caller, error);
}

/* Each frame is a group of its own, so the average's kernel only passes it on, with any log. The
 * scratch has room for as many of them as a job may have signals of one frame. */
gboolean
spec_gpu_backend_finish_averages (SpecBackend *backend, const float *means, gsize count,
    void *output, const SpecCallerStream *caller, GError **error)
{
  SpecGpuBackend *self = (SpecGpuBackend *) backend;
  g_auto (SpecDeviceScope) scope = {0};
  if (!spec_device_enter (&scope, self->device, error))
    return FALSE;

  const SpecPlan *plan = self->plan;
  const guint width = spec_shape_values (&plan->average->input);
  const gsize most = MAX (backend->max_frames / (backend->overhead_frames + 1), 1);
  const SpecGpuJob job = {
      spec_caller_stream (caller), spec_plan_stages_end (plan), .source.signals.count = 1};
  spec_arena_place (&self->workspace, caller->workspace);
  SpecStatus status = SPEC_STATUS_OK;
  for (gsize done = 0; done < count && status == SPEC_STATUS_OK; done += most) {
    const SpecGpuSegment segment = {.frames = MIN (count - done, most),
        .group = 1,
        .output = (float *) ((guint8 *) output + done * spec_shape_frame_bytes (&plan->output))};
    status = spec_stages_finish (&(SpecProgress){self, &job, &segment, .next = plan->average,
        .rows = means + done * plan->average->input.channels * width, .width = width, .span = 1});
  }
  return spec_device_check (status, "averaging", error);
}

static SpecStatus
spin_briefly (SpecCudaStream *stream, gint64 microseconds)
{
  static gint spinners;
  const gint64 spin_time = g_atomic_int_add (&spinners, 1) < MOST_SPINNERS ? microseconds : 0;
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
  SpecGpuFlight *flight = &self->flights[self->jobs_finished++ % self->flight_count];
  g_auto (SpecDeviceScope) scope = {0};
  if (!spec_device_enter (&scope, self->device, error))
    return FALSE;

  SpecStatus status =
      spin_briefly (flight->stream, self->staging ? STAGED_SPIN_MICROSECONDS : SPIN_MICROSECONDS);
  if (status == SPEC_STATUS_NOT_READY && self->timeout) {
    status = spec_device_wait_within (self->device, flight->stream, self->timeout);
  } else if (status == SPEC_STATUS_NOT_READY) {
    status = spec_cuda->event_record (flight->done, flight->stream);
    if (status == SPEC_STATUS_OK)
      status = spec_cuda->event_sync (flight->done);
  }
  if (status == SPEC_STATUS_OK)
    spec_staging_move (self, &flight->deliveries);
  return spec_device_check (status, "computing a batch", error);
}
