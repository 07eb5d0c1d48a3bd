/* The `fused` back end: one kernel from samples to output. A long average or MFCC adds a small
 * second one, on values that are already reduced. */
#include "cuda/steps.h"
#include "cuda/tables.h"

/* Blocks take several sets each only while the grid still fills the card this many times. */
#define LEAST_WAVES 8

typedef struct {
  SpecGpuBackend parent;
  guint kernel;
  void *function;
  const SpecFusedShape *shape;
  gsize shared_bytes;
  guint resident_blocks; /* on the whole card */
} Fused;

/* 0 where no kernel has that size. */
static guint
find_kernel (guint fft_size)
{
  for (guint kernel = SPEC_KERNEL_FIRST_FUSED; kernel < spec_gpu_kernel_count (); kernel++)
    if (spec_kernel_shape (kernel)->size == fft_size)
      return kernel;
  return 0;
}

static gboolean
prepare (SpecGpuBackend *backend, const SpecBackendConfig *config, GError **error)
{
  Fused *self = (Fused *) backend;
  const SpecPlan *plan = backend->plan;
  self->kernel = find_kernel (plan->settings.fft_size);
  self->shape = spec_kernel_shape (self->kernel);
  backend->parent.variant = self->shape->name;

  SpecKernelInfo kernel = spec_kernel_needs (self->kernel);
  if (plan->settings.average != 1)
    kernel.shared_bytes += sizeof (float) * self->shape->teams * (1 + plan->linear_values);
  SpecGpuInfo card;
  if (!spec_gpu_backend_load (backend, self->kernel, &kernel, error) ||
      !spec_steps_prepare (backend, error) || !spec_gpu_describe (backend->device, &card, error))
    return FALSE;

  self->function = kernel.function;
  self->shared_bytes = kernel.shared_bytes;
  self->resident_blocks = kernel.resident_blocks * card.multiprocessors;
  spec_tables_for_fused (plan, self->shape, backend->tables);
  return TRUE;
}

static void
add_scratch (SpecGpuBackend *backend, guint frames)
{
  const SpecPlan *plan = backend->plan;
  const guint average = plan->settings.average;
  const gboolean has_parts = average == 0 || average > SPEC_PART_FRAMES;
  /* Each group ends with a short part, and is itself longer than a part. */
  const gsize rows =
      has_parts ? 2 * spec_divide_up (frames, SPEC_PART_FRAMES) : spec_divide_up (frames, average);
  const gsize bytes = rows * plan->output_channels * plan->linear_values * sizeof (float);
  const guint later_steps = has_parts + (plan->dct != NULL);
  for (guint i = 0; i < later_steps; i++)
    spec_arena_add (&backend->arena, &backend->scratch[i], bytes);
}

static gboolean
is_s16_stereo (const SpecSource *source)
{
  return source->format == SPEC_FORMAT_S16 && source->sample_stride == 4 &&
      (guintptr) source->samples % 4 == 0;
}

static SpecLoad
choose_load (const SpecSource *source, const SpecPlan *plan)
{
  if (!spec_source_is_plain (source, plan))
    return SPEC_LOAD_BUFFERED;
  if (!is_s16_stereo (source)) {
    if (source->mixed > 1 || (source->sample_bytes != 2 && source->sample_bytes != 4))
      return SPEC_LOAD_BUFFERED;
    if (source->sample_bytes == 2)
      return source->sample_stride == 2 ? SPEC_LOAD_S16 : SPEC_LOAD_STRIDED_S16;
    if (source->sample_stride != 4)
      return SPEC_LOAD_STRIDED_WORDS;
  }

  const guintptr first_word = (guintptr) source->samples / 4;
  const gboolean planes_pair_up = !plan->input.planar || source->channel_stride % 8 == 0;
  const gboolean pairs_up = (first_word + source->window_start - source->first_sample) % 2 == 0 &&
      source->hop % 2 == 0 && planes_pair_up;
  return pairs_up ? SPEC_LOAD_WORD_PAIRS : SPEC_LOAD_WORDS;
}

/* The sets whose frames are all inner ones. */
static void
find_direct_sets (SpecFusedArgs *args, guint teams)
{
  const SpecSource *source = &args->source;
  if (args->load == SPEC_LOAD_BUFFERED || source->first_inner_frame >= source->end_inner_frame)
    return;
  const guint first_part = source->first_inner_frame
      ? spec_part_of (&args->parts, source->first_inner_frame - 1) + 1
      : 0;
  const guint end_item = source->end_inner_frame == args->parts.frames
      ? args->items
      : spec_part_of (&args->parts, source->end_inner_frame) * source->channels / teams * teams;
  args->first_direct_item = first_part * source->channels;
  args->direct_items = end_item - MIN (args->first_direct_item, end_item);
}

static SpecStatus
enqueue (SpecGpuBackend *backend, const SpecGpuJob *job)
{
  const Fused *self = (const Fused *) backend;
  const SpecPlan *plan = backend->plan;
  const SpecGpuTable *tables = backend->tables;
  const guint span = MIN (job->group, SPEC_PART_FRAMES);
  SpecFusedArgs args = {.source = job->source,
      .load = choose_load (&job->source, plan),
      .s16_stereo = is_s16_stereo (&job->source),
      .parts = spec_parts (job, span),
      .window = tables[SPEC_TABLE_WINDOW].on_gpu,
      .middle_twiddles = tables[SPEC_TABLE_MIDDLE_TWIDDLES].on_gpu,
      .last_twiddles = tables[SPEC_TABLE_LAST_TWIDDLES].on_gpu,
      .split_twiddles = tables[SPEC_TABLE_SPLIT_TWIDDLES].on_gpu,
      .bins = spec_bins (plan),
      .mel_bands = tables[SPEC_TABLE_MEL_BANDS].on_gpu,
      .mel_weights = tables[SPEC_TABLE_MEL_WEIGHTS].on_gpu,
      .values = plan->linear_values,
      .maximum = plan->settings.average_mode == SPEC_AVERAGE_MAX};

  args.items = spec_part_count (&args.parts) * plan->output_channels;
  const guint waves = args.items / self->shape->teams / self->resident_blocks;
  const guint sets = span > 1 ? 1 : CLAMP (waves / LEAST_WAVES, 1, self->shape->most_sets);
  args.rounds = sets * span;
  args.items_per_block = sets * self->shape->teams;
  const SpecLaunch launch = {.kernel = self->kernel,
      .function = self->function,
      .blocks = spec_divide_up (args.items, args.items_per_block),
      .threads = self->shape->threads,
      .shared_bytes = self->shared_bytes,
      .args = &args};
  find_direct_sets (&args, self->shape->teams);

  SpecSteps steps = {.backend = backend, .job = job};
  args.output = spec_steps_advance (&steps, args.values, span == job->group, &args.log);
  args.is_plain_power = args.bins.value == SPEC_VALUE_POWER && !args.mel_bands &&
      plan->settings.average == 1 && !args.log.enabled &&
      args.values == self->shape->size / 2 + 1 && self->shape->team >= SPEC_LEAST_STORING_TEAM;
  if (sets > 1 && plan->output_channels == 1)
    args.prefetch_bytes = MIN (args.source.hop, self->shape->size - 1) * args.source.sample_stride;
  steps.status = spec_cuda->launch (&launch, job->stream);
  return spec_steps_finish (&steps, span);
}

static const SpecGpuMethod method = {
    .instance_size = sizeof (Fused),
    .prepare = prepare,
    .add_scratch = add_scratch,
    .enqueue = enqueue,
};

static SpecBackend *
open_fused (SpecPlan *plan, const SpecBackendConfig *config, GError **error)
{
  if (find_kernel (plan->settings.fft_size))
    return spec_gpu_backend_open (&spec_backend_fused, &method, plan, config, error);

  g_autoptr (GString) sizes = g_string_new (NULL);
  for (guint kernel = SPEC_KERNEL_FIRST_FUSED; kernel < spec_gpu_kernel_count (); kernel++)
    g_string_append_printf (
        sizes, "%s%u", sizes->len ? ", " : "", spec_kernel_shape (kernel)->size);
  g_set_error (error, SPEC_ERROR, SPEC_ERROR_UNSUPPORTED,
      "fft-size=%d has no fused kernel. Use one of %s, or backend=cufft.", plan->settings.fft_size,
      sizes->str);
  return NULL;
}

const SpecBackendClass spec_backend_fused = {
    .name = "fused",
    .on_gpu = TRUE,
    .open = open_fused,
    .submit = spec_gpu_backend_submit,
    .wait = spec_gpu_backend_wait,
    .close = spec_gpu_backend_close,
};
