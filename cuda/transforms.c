/* What the methods in transforms.h share. */
#include "cuda/transforms.h"

#include <math.h>

/* For remove-dc, a thread adds up about so many samples, unless a window has the most pieces. */
#define SUMMED_SAMPLES 64
#define MOST_PIECES 32

#define WARP 32

/* More points a thread would leave too little of the shared memory to the L1 cache. */
#define THREAD_POINTS 48

/* In instructions: what each thread costs; each point that it reads and each output that it stores,
 * in whole batches; a run of outputs in memory; and a halving of the FFT's length, for a point. */
#define THREAD_COST 500
#define READ_COST 20
#define STORE_COST 30
#define RUN_COST 24.0
#define HALVING_COST 2.4

#define RADIX(value) value,
const guint spec_pass_radices[] = {SPEC_PASS_RADICES (RADIX) 0};

guint
spec_transform_points (const SpecSettings *settings)
{
  const guint size = settings->fft_size;
  return settings->input == SPEC_INPUT_REAL && size % 2 == 0 ? size / 2 : size;
}

guint
spec_transform_outputs (const SpecSettings *settings)
{
  const guint points = spec_transform_points (settings);
  return settings->input == SPEC_INPUT_IQ ? points : points / 2 + 1;
}

gboolean
spec_transformer_prepare (SpecTransformer *self, GError **error)
{
  SpecGpuBackend *backend = &self->parent;
  const SpecPlan *plan = backend->plan;
  SpecTransformArgs *args = &self->args;
  args->points = spec_transform_points (&plan->settings);
  args->outputs = spec_transform_outputs (&plan->settings);
  args->packed = spec_plan_packs_frames (plan);
  args->spectrum.bins = spec_bins (plan);
  args->spectrum.negative_bins = backend->source.is_iq ? args->points / 2 : 0;
  if (backend->source.remove_dc) {
    const guint threads = spec_divide_up (plan->settings.window_size, SUMMED_SAMPLES);
    args->frame.team_bits = g_bit_storage (CLAMP (threads, 2, SPEC_STAGE_THREADS) - 1);
    args->frame.pieces = MIN (spec_divide_up (threads, SPEC_STAGE_THREADS), MOST_PIECES);
  }
  return spec_stages_load (backend, SPEC_KERNEL_SUMS, error) &&
      spec_stages_prepare (backend, plan->spectrum + 1, error);
}

/* The first scratch buffer holds the sums and the points, and the second one the bins. */
void
spec_transformer_add_scratch (SpecTransformer *self, SpecArena *arena, guint frames, gsize points)
{
  SpecGpuBackend *backend = &self->parent;
  const SpecPlan *plan = backend->plan;
  const gsize items = (gsize) frames * spec_plan_transformed_channels (plan);
  const gsize sums = items * spec_plan_components (plan) * self->args.frame.pieces;
  const guint launches = spec_stages_count_launches (plan, plan->spectrum + 1, 1);
  const gsize row_floats = items * spec_plan_widest_row (plan, plan->spectrum);
  spec_arena_add (arena, &backend->scratch[0],
      sizeof (float) * MAX (2 * points + sums, launches > 1 ? row_floats : 0));
  spec_arena_add (arena, &backend->scratch[1], launches > 0 ? sizeof (float) * row_floats : 0);
  self->scratch_points = points;
}

void
spec_transformer_add_row_scratch (SpecGpuBackend *backend, SpecArena *arena, guint frames)
{
  spec_transformer_add_scratch ((SpecTransformer *) backend, arena, frames, 0);
}

static void
describe_frames (const SpecTransformer *self, const SpecProgress *progress, SpecFrameArgs *frame)
{
  const SpecPlan *plan = self->parent.plan;
  SpecSource *source = &frame->source;
  *source = progress->job->source;
  source->channels *= spec_plan_components (plan);
  source->by_channels = spec_divisor (source->channels);
  frame->samples = progress->segment->samples;
  frame->frames = progress->segment->frames;
  frame->by_frames = spec_divisor (frame->frames);
  frame->window = self->parent.tables[SPEC_TABLE_WINDOW].on_gpu;
  frame->sums = self->parent.scratch[0] + 2 * self->scratch_points;

  const gboolean packed = self->args.packed, is_float = source->format == SPEC_FORMAT_F32;
  frame->second_bytes =
      source->is_iq ? frame->samples.channel_stride : packed * source->sample_stride;
  frame->is_direct = (is_float || source->format == SPEC_FORMAT_S16) && !source->big_endian &&
      !source->needs_float64 && source->stream_preemphasis == 0 && source->frame_preemphasis == 0;
  frame->point_bytes = source->sample_stride << packed;
  /* With an odd hop, the threads of a warp would go different ways. */
  frame->has_pairs = is_float && frame->second_bytes == sizeof (float) &&
      frame->point_bytes == 2 * sizeof (float) && (!packed || source->hop % 2 == 0) &&
      plan->settings.window_size == plan->settings.fft_size;
}

static SpecStatus
enqueue_segment (SpecTransformer *self, const SpecGpuJob *job, const SpecGpuSegment *segment)
{
  SpecGpuBackend *backend = &self->parent;
  const SpecStage *spectrum = backend->plan->spectrum;
  SpecProgress progress = {backend, job, segment, .next = spectrum + 1, .turn = 1, .span = 1};
  SpecTransformArgs args = self->args;
  args.items = job->source.signals.count * segment->frames * job->source.channels;
  args.scratch = backend->scratch[0];
  describe_frames (self, &progress, &args.frame);
  args.spectrum.split_twiddles = backend->tables[SPEC_TABLE_SPLIT_TWIDDLES].on_gpu;
  args.spectrum.output =
      spec_stages_advance (&progress, spec_shape_values (&spectrum->output), &args.spectrum.log);

  if (job->source.remove_dc) {
    const gsize pieces = (gsize) (args.items << job->source.is_iq) * args.frame.pieces;
    spec_stages_launch_blocks (&progress,
        (SpecLaunch){.kernel = SPEC_KERNEL_SUMS,
            .blocks = spec_divide_up (pieces << args.frame.team_bits, SPEC_STAGE_THREADS),
            .threads = SPEC_STAGE_THREADS,
            .shared_bytes = SPEC_STAGE_THREADS * sizeof (float),
            .args = &args});
  }
  self->transform (self, &progress, &args);
  return spec_stages_finish (&progress);
}

SpecStatus
spec_transformer_enqueue (SpecGpuBackend *backend, const SpecGpuJob *job)
{
  SpecStatus status = SPEC_STATUS_OK;
  for (guint i = 0; i < job->segment_count && status == SPEC_STATUS_OK; i++)
    status = enqueue_segment ((SpecTransformer *) backend, job, &job->segments[i]);
  return status;
}

/* Adds passes whose radices multiply to `product`, in the order of the list. */
static gdouble
add_passes (SpecLines *lines, guint product, const guint *radices, guint rest)
{
  const SpecLines before = *lines;
  gdouble least_cost = product == 1 ? 0 : INFINITY;
  for (; *radices && before.pass_count < SPEC_MAX_PASSES; radices++) {
    const guint radix = *radices, stride = product / radix * rest;
    if (product % radix)
      continue;
    SpecLines trial = before;
    trial.passes[trial.pass_count++] =
        (SpecPass){radix, stride, spec_reciprocal (stride), lines->length / radix, 0};
    const gdouble cost = SPEC_POINT_COST + SPEC_BUTTERFLY_COST / radix +
        add_passes (&trial, product / radix, radices, rest);
    if (cost < least_cost) {
      least_cost = cost;
      *lines = trial;
    }
  }
  return least_cost;
}

gdouble
spec_lines_choose_passes (SpecLines *lines, const guint *radices, guint rest)
{
  return add_passes (lines, lines->length / rest, radices, rest);
}

/* Threads that idle in a busy warp cost in full, and those of idle warps less. */
static gdouble
estimate_pass_cost (const SpecLines *lines, guint radix, guint butterflies)
{
  const guint tasks = lines->count * butterflies;
  return (0.6 * spec_round_up (tasks, WARP) + 0.4 * spec_round_up (tasks, lines->threads)) *
      (SPEC_BUTTERFLY_COST + radix * (SPEC_POINT_COST + HALVING_COST * log2 (radix)));
}

/* For a frame. A multiprocessor that holds few blocks costs extra. */
static gdouble
estimate_cost (const SpecLines *lines, const SpecTransformArgs *args, gboolean is_chirp)
{
  const guint threads = lines->threads, team = lines->team;
  const guint reads = spec_round_up (spec_divide_up (args->points, team), 8);
  const guint stores = spec_round_up (spec_divide_up (args->outputs, team), 4) << args->packed;
  gdouble passes =
      is_chirp ? estimate_pass_cost (lines, SPEC_CHIRP_RADIX, lines->length / SPEC_CHIRP_RADIX) : 0;
  for (guint i = 0; i < lines->pass_count; i++)
    passes += estimate_pass_cost (lines, lines->passes[i].radix, lines->passes[i].butterflies);
  const gdouble cost = (is_chirp ? 2 : 1) * passes +
      threads * (THREAD_COST + reads * READ_COST + stores * (STORE_COST + RUN_COST / team));
  return cost / lines->count * (1 + 0.2 * threads / SPEC_FRAME_LINE_THREADS);
}

/* A block's threads are a power of two, so that whole blocks fill a multiprocessor. */
gdouble
spec_lines_choose_block (SpecLines *lines, const SpecTransformArgs *args, gboolean is_chirp)
{
  SpecLines trial = *lines;
  gdouble least_cost = INFINITY;
  for (trial.threads = WARP; trial.threads <= SPEC_FRAME_LINE_THREADS; trial.threads *= 2) {
    /* Only a line that fills a block by itself may be too long for some card. */
    const guint most_points = trial.threads * THREAD_POINTS;
    if (trial.length > most_points && trial.threads < SPEC_FRAME_LINE_THREADS)
      continue;
    const guint fitting = MIN (
        most_points / trial.length, SPEC_LEAST_SHARED_BYTES / (2 * sizeof (float)) / trial.pitch);
    for (trial.count = 1; trial.count <= CLAMP (fitting, 1, trial.threads); trial.count++) {
      trial.team = trial.threads / trial.count;
      const gdouble cost = estimate_cost (&trial, args, is_chirp);
      if (cost < least_cost) {
        least_cost = cost;
        *lines = trial;
      }
    }
  }
  lines->team_reciprocal = spec_reciprocal (lines->team);
  return least_cost;
}

static gsize
count_shared_bytes (const SpecLines *lines)
{
  return 2 * sizeof (float) * lines->count * lines->pitch;
}

gboolean
spec_lines_load (
    SpecTransformer *self, SpecGpuKernel kernel, const SpecLines *lines, GError **error)
{
  SpecKernelInfo info = spec_kernel_needs (kernel);
  info.threads = (gint) lines->threads;
  info.shared_bytes = count_shared_bytes (lines);
  const gboolean loaded = spec_gpu_backend_load (&self->parent, kernel, &info, error);
  self->parent.stage_functions[kernel] = info.function;
  return loaded;
}

void
spec_lines_launch (
    SpecProgress *progress, SpecGpuKernel kernel, guint blocks, SpecTransformArgs *args)
{
  spec_stages_launch_blocks (progress,
      (SpecLaunch){.kernel = kernel,
          .blocks = blocks,
          .threads = args->lines.threads,
          .shared_bytes = count_shared_bytes (&args->lines),
          .args = args});
}

void
spec_lines_launch_frames (SpecProgress *progress, SpecGpuKernel kernel, SpecTransformArgs *args)
{
  args->twiddles = progress->backend->tables[SPEC_TABLE_MIDDLE_TWIDDLES].on_gpu;
  /* Among many padded frames, most warps would go both ways. */
  const SpecSamples *samples = &args->frame.samples;
  const guint padded = samples->first_inner_frame + args->frame.frames - samples->end_inner_frame;
  if (args->lines.count > 1 && padded > args->frame.frames / 8)
    args->frame.is_direct = FALSE;
  spec_lines_launch (progress, kernel, spec_divide_up (args->items, args->lines.count), args);
}
