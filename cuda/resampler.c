/* The resampling stage on the GPU, and the unpacking that may take its place. */
#include "cuda/gpu-backend.h"

/* With fewer periods in a block, most of each warp would idle, and cubics are quicker. */
#define LEAST_BLOCK_PERIODS 4

/* About as many blocks of the polyphase kernel as a large card holds at once. */
#define LEAST_BLOCKS 256

/* Where more frames overlap, mixing F32 stereo once beforehand is quicker than for each frame. */
#define MOST_MIXED_OVERLAP 5

/* Likewise for F64, which each frame would narrow for itself. */
#define MOST_F64_OVERLAP 2

/* Kernels load and store four floats at a time. */
#define QUAD 4

static const SpecPolyphaseRules polyphase_rules = {.alignment = QUAD, .longest_period = 256};

/* Larger numbers would leave the sliding kernel few taps on each plane, and few threads a branch.
 */
#define MOST_SLIDING_UP 4
#define MOST_SLIDING_DOWN 6

static gboolean
try_sliding (SpecGpuBackend *backend, const SpecResampling *resampling)
{
  const guint up = resampling->up, down = resampling->down;
  if (up > MOST_SLIDING_UP || down > MOST_SLIDING_DOWN)
    return FALSE;

  /* Each branch starts a little later in the input than the one before. */
  const gint64 first = spec_resampling_find_taps (resampling, 0).first;
  const guint latest = spec_resampling_find_taps (resampling, up - 1).first - first;
  const guint steps = spec_divide_up (latest + resampling->taps, (gsize) down * SPEC_SLIDING_CHUNK);
  const guint plane_taps = steps * SPEC_SLIDING_CHUNK;
  float *weights = spec_gpu_table_new (
      &backend->tables[SPEC_TABLE_RESAMPLING], (gsize) up * down * plane_taps, sizeof *weights);
  g_autofree gdouble *exact = g_new (gdouble, resampling->taps);
  for (guint branch = 0; branch < up; branch++) {
    const SpecTaps taps = spec_resampling_find_taps (resampling, branch);
    spec_resampling_weigh (resampling, taps.phase, exact);
    for (guint tap = 0, input = taps.first - first; tap < taps.count; tap++, input++)
      weights[(branch * down + input % down) * plane_taps + input / down] = (float) exact[tap];
  }

  /* A plane's size is an odd multiple of 8 floats, so that the first four start on other banks. */
  const guint fitting = (SPEC_LEAST_SHARED_BYTES / sizeof (float) / down - 24) / SPEC_SLIDING_PITCH;
  const guint chunks = MIN (SPEC_SLIDING_THREADS / up, fitting - steps);
  const guint plane_floats = spec_round_up ((gsize) (chunks + steps) * SPEC_SLIDING_PITCH, 16) + 8;
  SpecGpuResampler *self = &backend->resampler;
  self->kernel = SPEC_KERNEL_SLIDING;
  self->period_outputs = up;
  self->block_outputs = chunks * SPEC_SLIDING_CHUNK * up;
  self->shared_bytes = sizeof (float) * MAX (down * plane_floats, self->block_outputs * 33 / 32);
  self->args.sliding =
      (SpecSlidingArgs){up, down, spec_reciprocal (down), steps, chunks, plane_floats};
  return TRUE;
}

/* Enough periods to give each warp a task, if shared memory holds their input. */
static guint
count_block_periods (const SpecPolyphase *shape)
{
  const guint floats = SPEC_LEAST_SHARED_BYTES / sizeof (float);
  const guint fitting = shape->width > floats ? 0 : (floats - shape->width) / shape->pitch + 1;
  const guint wanted = MAX (SPEC_RESAMPLE_THREADS / 32 / shape->groups, 1) * SPEC_WARP_PERIODS;
  return fitting < SPEC_WARP_PERIODS ? fitting
                                     : MIN (wanted, fitting - fitting % SPEC_WARP_PERIODS);
}

static gboolean
try_polyphase (SpecGpuBackend *backend, const SpecResampling *resampling)
{
  SpecGpuResampler *self = &backend->resampler;
  SpecPolyphase shape;
  if (!spec_polyphase_lay_out (resampling, polyphase_rules, &shape))
    return FALSE;
  const guint periods = count_block_periods (&shape);
  if (periods < LEAST_BLOCK_PERIODS)
    return FALSE;

  self->kernel = SPEC_KERNEL_POLYPHASE;
  self->shared_bytes = spec_polyphase_count_inputs (&shape, periods) * sizeof (float);
  self->period_outputs = shape.period_outputs;
  self->block_outputs = periods * shape.period_outputs;
  self->args.polyphase = (SpecPolyphaseArgs){shape, periods, G_MAXUINT32 / shape.pitch + 1, NULL};

  float *weights = spec_gpu_table_new (&backend->tables[SPEC_TABLE_RESAMPLING],
      spec_polyphase_count_weights (&shape), sizeof *weights);
  guint32 *starts =
      spec_gpu_table_new (&backend->tables[SPEC_TABLE_GROUP_STARTS], shape.groups, sizeof *starts);
  spec_polyphase_fill (resampling, polyphase_rules, &shape, weights, starts);
  return TRUE;
}

static void
use_cubics (SpecGpuBackend *backend, const SpecResampling *resampling)
{
  SpecGpuResampler *self = &backend->resampler;
  self->kernel = SPEC_KERNEL_CUBIC;
  self->shared_bytes = SPEC_CUBIC_SHARED_FLOATS * sizeof (float);
  self->block_outputs = SPEC_RESAMPLE_THREADS;
  self->args.cubic = spec_cubics_describe (resampling);
  backend->tables[SPEC_TABLE_RESAMPLING].contents = spec_cubics_new_by_taps (resampling);
}

static void
choose_resampling (SpecGpuBackend *backend)
{
  const SpecPlan *plan = backend->plan;
  SpecResampleArgs *args = &backend->resampler.args;
  args->widens = spec_plan_widens (plan);
  const SpecResampling filter = spec_resampling_weighing (
      plan->resampling, args->widens ? SPEC_WEIGHS_DIFFERENCES : SPEC_WEIGHS_SAMPLES);
  if (!try_sliding (backend, &filter) && !try_polyphase (backend, &filter))
    use_cubics (backend, &filter);
  if (args->widens) {
    args->widening = spec_plan_describe_widening (plan, plan->resampling);
    backend->tables[SPEC_TABLE_REMAINDERS].contents = spec_cubics_new_remainders (plan->resampling);
  }
}

/* For real samples in the machine's byte order. */
static gboolean
loads_quickly (const SpecPlan *plan, const SpecGpuMethod *method)
{
  const SpecInput *input = &plan->input;
  const SpecFormat format = input->format;
  const gboolean is_mixed = input->channels > spec_plan_decoded_channels (plan);
  if (input->has_gaps || (input->channels > 2 && (is_mixed || !input->planar)))
    return FALSE;
  if (!is_mixed && (format == SPEC_FORMAT_F32 || format == SPEC_FORMAT_S16))
    return TRUE;
  if (!method->converts_in_registers)
    return FALSE;

  /* Pre-emphasis has to convert its own loads too. A compiled shape does that for 32-bit words. */
  const SpecFrameStage *frame = &plan->frame->frame;
  const gboolean emphasises = frame->stream_preemphasis != 0 || frame->frame_preemphasis != 0;
  if (is_mixed ? format == SPEC_FORMAT_S16 && !input->planar : spec_format_bytes (format) == 4)
    return !emphasises || spec_kernel_find (plan->settings.fft_size, FALSE, SPEC_FOR_ANY);
  if (emphasises)
    return FALSE;
  const gint64 size = plan->settings.fft_size, hop = plan->settings.hop_size;
  if (is_mixed)
    return format == SPEC_FORMAT_F32 && size <= MOST_MIXED_OVERLAP * hop;
  return format == SPEC_FORMAT_F16 || (format == SPEC_FORMAT_F64 && size <= MOST_F64_OVERLAP * hop);
}

/* A baseline belongs to one window, so it cannot be taken beforehand. */
gboolean
spec_gpu_unpacks (const SpecPlan *plan, const SpecGpuMethod *method)
{
  const SpecInput *input = &plan->input;
  if (plan->frame->frame.subtracts_baseline || (guint) plan->settings.hop_size > 2 * plan->span)
    return FALSE;
  const guint bytes = spec_format_bytes (input->format);
  const gboolean is_swapped = input->big_endian && bytes > 1;
  if (spec_plan_components (plan) == 1)
    return is_swapped || !loads_quickly (plan, method);
  return spec_plan_transformed_channels (plan) == 1 &&
      (input->channels > 2 || is_swapped || input->planar || !spec_format_loads_iq (input->format));
}

gboolean
spec_gpu_resampler_prepare (SpecGpuBackend *backend, SpecSource input, GError **error)
{
  SpecGpuResampler *self = &backend->resampler;
  /* Each further signal brings a frame's span of its own, as each segment does below. */
  backend->parent.overhead_frames += spec_divide_up (
      spec_segment_max_positions (backend->plan, 1) + 2 * QUAD, backend->plan->settings.hop_size);
  self->args.source = input;
  self->args.source.channels = spec_plan_decoded_channels (backend->plan);
  self->args.source.by_channels = spec_divisor (self->args.source.channels);
  self->period_outputs = 1;
  if (!backend->plan->resampling)
    self->kernel = SPEC_KERNEL_UNPACK;
  else
    choose_resampling (backend);

  SpecKernelInfo info = spec_kernel_needs (self->kernel);
  info.shared_bytes = self->shared_bytes;
  const gboolean loaded = spec_gpu_backend_load (backend, self->kernel, &info, error);
  self->function = info.function;
  self->threads = info.threads;
  return loaded && (!self->args.widens || spec_stages_load (backend, SPEC_KERNEL_WIDEN, error));
}

/* Each segment brings a frame's span of its own, and its planes start and end on whole quads. */
void
spec_gpu_resampler_add_scratch (SpecGpuBackend *backend, SpecArena *arena, guint frames)
{
  const SpecPlan *plan = backend->plan;
  const gsize segments = MIN (backend->max_segments, frames);
  const gsize plane_floats = spec_segment_max_positions (plan, frames) +
      (segments - 1) * spec_segment_max_positions (plan, 1) + segments * 2 * QUAD;
  const gsize values = plane_floats * spec_plan_decoded_channels (plan);
  spec_arena_add (arena, &backend->resampler.buffer, values * sizeof (float));
  if (spec_plan_widens (plan))
    spec_arena_add (arena, &backend->resampler.wide_buffer, values * sizeof (gdouble));
}

/* `room` is where the segment's planes start. Positions keep their place within a quad, so that the
 * kernel's stores are aligned. */
static SpecResampleStretch
describe_stretch (const SpecGpuBackend *backend, const SpecSegment *segment,
    const SpecSamples *samples, SpecSampleRange range, float *room)
{
  const SpecGpuResampler *self = &backend->resampler;
  const guint skipped = range.start % self->period_outputs;
  const SpecResampling *resampling = backend->plan->resampling;
  const SpecTaps taps = resampling ? spec_resampling_find_taps (resampling, range.start - skipped)
                                   : (SpecTaps){.first = range.start};
  const guint outputs = range.end - range.start;
  return (SpecResampleStretch){
      .samples = samples->data,
      .channel_stride = samples->channel_stride,
      .sample_count = segment->sample_count,
      .first_input = (gint32) (taps.first - segment->first_sample),
      .skipped = skipped,
      .phase = taps.phase,
      .outputs = outputs,
      .first_position = range.start,
      .output_stride = spec_round_up (range.start % QUAD + MAX (outputs, 1), QUAD),
      .output = room + range.start % QUAD,
  };
}

static gboolean
mixes_quads (const SpecResampleArgs *args, guint stretches)
{
  const SpecSource *source = &args->source;
  guintptr addresses = source->signals.stride | source->sample_stride;
  for (guint i = 0; i < stretches; i++)
    addresses |= (guintptr) args->stretches[i].samples;
  return (source->format == SPEC_FORMAT_F32 || source->format == SPEC_FORMAT_S16) &&
      !source->big_endian && source->sample_stride == source->mixed * source->sample_bytes &&
      addresses % (QUAD * sizeof (float)) == 0;
}

/* Short signals share a block of the polyphase kernel, and so its loads of the weights. */
static guint
count_block_signals (const SpecGpuResampler *self, guint outputs)
{
  if (self->kernel != SPEC_KERNEL_POLYPHASE)
    return 1;
  const SpecPolyphaseArgs *args = &self->args.polyphase;
  const SpecSource *source = &self->args.source;
  const guint periods = spec_divide_up (outputs, self->period_outputs);
  const gsize bytes =
      spec_round_up (spec_polyphase_count_inputs (&args->shape, periods), QUAD) * sizeof (float);
  const guint fitting = MIN (args->block_periods / periods, self->shared_bytes / bytes);
  return MAX (MIN (fitting, source->signals.count * source->channels / LEAST_BLOCKS), 1);
}

/* Completes the arguments, and returns the blocks for stretches of up to `outputs` outputs. */
static guint
describe_blocks (SpecGpuResampler *self, guint stretches, guint outputs)
{
  SpecResampleArgs *args = &self->args;
  const SpecSource *source = &args->source;
  if (self->kernel != SPEC_KERNEL_UNPACK) {
    args->signal_blocks = spec_divide_up (outputs, self->block_outputs) * source->channels;
    args->block_signals = count_block_signals (self, outputs);
    args->signal_sets = spec_divide_up (source->signals.count, args->block_signals);
    return args->signal_blocks * args->signal_sets;
  }

  const guint lines = source->signals.count * source->channels;
  const gboolean interleaves_lines = !source->is_iq && source->mixed == 1 && lines > 1 &&
      source->sample_stride > source->sample_bytes &&
      (source->channels > 1 || ABS (source->signals.stride) < source->sample_stride);
  const guint line_threads =
      spec_round_up (spec_divide_up (outputs, SPEC_TILE_DEPTH), interleaves_lines ? 1 : 32);
  const guint inner = interleaves_lines ? lines : line_threads;
  args->unpack = (SpecUnpackArgs){
      interleaves_lines, mixes_quads (args, stretches), inner, spec_divisor (inner)};
  return spec_divide_up ((gsize) lines * line_threads, SPEC_RESAMPLE_THREADS);
}

/* `resampled` is the launch that has filled the buffer. */
static SpecStatus
widen (const SpecGpuBackend *backend, SpecLaunch resampled, guint outputs, SpecCudaStream *stream)
{
  const SpecGpuResampler *self = &backend->resampler;
  SpecResampleArgs args = self->args;
  args.widening.remainders = backend->tables[SPEC_TABLE_REMAINDERS].on_gpu;
  args.buffers.narrow = self->buffer;
  args.buffers.wide = self->wide_buffer;
  args.block_signals = 1;
  args.signal_sets = args.source.signals.count;
  args.signal_blocks = spec_divide_up (outputs, SPEC_RESAMPLE_THREADS) * args.source.channels;
  const SpecLaunch launch = {.kernel = SPEC_KERNEL_WIDEN,
      .function = backend->stage_functions[SPEC_KERNEL_WIDEN],
      .blocks = args.signal_blocks * args.source.signals.count,
      .segments = resampled.segments,
      .threads = SPEC_RESAMPLE_THREADS,
      .args = &args};
  return spec_cuda->launch (&launch, stream);
}

SpecStatus
spec_gpu_resample (SpecGpuBackend *backend, const SpecJob *job, SpecGpuJob *gpu_job)
{
  const SpecPlan *plan = backend->plan;
  SpecGpuResampler *self = &backend->resampler;
  SpecResampleArgs *args = &self->args;
  args->table = backend->tables[SPEC_TABLE_RESAMPLING].on_gpu;
  if (self->kernel == SPEC_KERNEL_POLYPHASE)
    args->polyphase.starts = backend->tables[SPEC_TABLE_GROUP_STARTS].on_gpu;

  SpecSource *source = &gpu_job->source;
  args->source.signals = source->signals;
  args->source.sample_stride = source->sample_stride;
  /* Unpacked I and Q lie side by side, as the fused kernels read them best. */
  const gboolean unpacks = self->kernel == SPEC_KERNEL_UNPACK, has_pairs = unpacks && source->is_iq;
  const gsize size = source->sample_bytes;
  const guint8 *buffer =
      spec_plan_widens (plan) ? (void *) self->wide_buffer : (void *) self->buffer;
  source->sample_stride = size * (has_pairs ? 2 : 1);

  float *room = self->buffer;
  guint most_outputs = 0;
  for (guint i = 0; i < job->segment_count; i++) {
    const SpecSegment *segment = &job->segments[i];
    SpecSampleRange range = spec_segment_resampled_range (plan, segment, 0, segment->frames);
    range.start -= unpacks ? range.start % QUAD : 0;
    SpecSamples *samples = &gpu_job->segments[i].samples;
    SpecResampleStretch *stretch = &args->stretches[i];
    *stretch = describe_stretch (backend, segment, samples, range, room);
    most_outputs = MAX (most_outputs, stretch->skipped + stretch->outputs);
    const gsize floats = (gsize) stretch->output_stride * args->source.channels;
    source->signals.stride = (gint64) (floats * size);
    room += floats;

    samples->data = buffer + (stretch->output - self->buffer) * size;
    samples->channel_stride = (has_pairs ? 1 : stretch->output_stride) * size;
    samples->first_sample = range.start;
  }
  if (most_outputs == 0)
    return SPEC_STATUS_OK;

  const SpecLaunch launch = {.kernel = self->kernel,
      .function = self->function,
      .blocks = describe_blocks (self, job->segment_count, most_outputs),
      .segments = job->segment_count,
      .threads = self->threads,
      .shared_bytes = self->shared_bytes,
      .args = args};
  const SpecStatus status = spec_cuda->launch (&launch, gpu_job->stream);
  return status == SPEC_STATUS_OK && spec_plan_widens (plan)
      ? widen (backend, launch, most_outputs, gpu_job->stream)
      : status;
}
