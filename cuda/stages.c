/* Launches the kernels of the row stages, one after another. */
#include "cuda/gpu-backend.h"

#define MOST_RANK_BITS 5

/* With fewer values than this for each column of a thread, a large card would be part idle. */
#define VALUES_OF_A_WAVE (1 << 20)

typedef struct {
  SpecGpuKernel kernel;

  /* Optional. Gives contents to the stage's tables, of which there are SPEC_TABLES_OF_A_STAGE. */
  void (*make_tables) (SpecGpuBackend *backend, const SpecStage *stage, SpecGpuTable *tables);

  /* Optional. Fills in the arguments that are particular to the kind, and returns whether this
   * launch completes the stage. The first table is in `args->table` already. */
  gboolean (*describe) (SpecProgress *progress, const SpecGpuTable *tables, SpecRowArgs *args);
} StageKind;

static gboolean
describe_filterbank (SpecProgress *progress, const SpecGpuTable *tables, SpecRowArgs *args)
{
  args->bands.tasks = tables[1].on_gpu;
  args->bands.count = progress->backend->band_tasks;
  return TRUE;
}

static gboolean
describe_average (SpecProgress *progress, const SpecGpuTable *tables, SpecRowArgs *args)
{
  const SpecGpuSegment *segment = progress->segment;
  args->average.signals = progress->job->source.signals;
  args->average.from = spec_parts (segment, progress->span);
  const gboolean completes = args->average.from.per_group <= 2 * SPEC_MERGED_PARTS;
  progress->span = completes ? segment->group : progress->span * SPEC_MERGED_PARTS;
  args->average.to = spec_parts (segment, progress->span);
  args->average.trim = segment->trim;
  args->average.trims = spec_gpu_find_trims (progress->backend, progress->job);
  args->average.channels = progress->next->input.channels;
  args->average.maximum = progress->next->average.takes_maximum;
  return completes;
}

static void
make_coherence_table (SpecGpuBackend *backend, const SpecStage *stage, SpecGpuTable *tables)
{
  tables[0].contents = g_bytes_new_static (
      stage->coherence.rows, stage->output.channels * sizeof (SpecCoherenceRows));
}

static gboolean
describe_coherence (SpecProgress *progress, const SpecGpuTable *tables, SpecRowArgs *args)
{
  args->coherence.input_rows = progress->next->input.channels;
  args->coherence.output_rows = progress->next->output.channels;
  return TRUE;
}

/* The log has no row here: the kernel before it takes it, in spec_stages_advance (). The DCT is
 * always a matrix, and the products are pairs.c's. */
static const StageKind kinds[SPEC_STAGE_KIND_COUNT] = {
    [SPEC_STAGE_FILTERBANK] = {SPEC_KERNEL_FILTERBANK, spec_bands_prepare, describe_filterbank},
    [SPEC_STAGE_AVERAGE] = {SPEC_KERNEL_AVERAGE, NULL, describe_average},
    [SPEC_STAGE_FLOAT16] = {SPEC_KERNEL_FLOAT16, NULL, NULL},
    [SPEC_STAGE_COHERENCE] = {SPEC_KERNEL_COHERENCE, make_coherence_table, describe_coherence},
};

static SpecGpuTable *
get_tables (SpecGpuBackend *backend, const SpecStage *stage)
{
  return backend->tables + SPEC_TABLE_FIRST_OF_STAGES +
      (stage - backend->plan->stages) * SPEC_TABLES_OF_A_STAGE;
}

gboolean
spec_stages_load (SpecGpuBackend *backend, SpecGpuKernel kernel, GError **error)
{
  SpecKernelInfo info = spec_kernel_needs (kernel);
  const gboolean loaded = spec_gpu_backend_load (backend, kernel, &info, error);
  backend->stage_functions[kernel] = info.function;
  return loaded;
}

gboolean
spec_stages_prepare (SpecGpuBackend *backend, const SpecStage *first, GError **error)
{
  for (const SpecStage *stage = first; stage < spec_plan_stages_end (backend->plan); stage++) {
    const StageKind *kind = &kinds[stage->kind];
    if (spec_matrix_takes (stage)) {
      if (!spec_matrix_prepare (backend, stage, get_tables (backend, stage), error))
        return FALSE;
      continue;
    }
    if (stage->kind == SPEC_STAGE_PRODUCTS) {
      if (!spec_products_prepare (backend, get_tables (backend, stage), error))
        return FALSE;
      continue;
    }
    if (stage->kind != SPEC_STAGE_LOG && !spec_stages_load (backend, kind->kernel, error))
      return FALSE;
    if (kind->make_tables)
      kind->make_tables (backend, stage, get_tables (backend, stage));
  }
  return TRUE;
}

guint
spec_stages_count_launches (const SpecPlan *plan, const SpecStage *first, guint span)
{
  /* From the products on, the stages have scratch of their own. */
  if (plan->products)
    return 1;
  guint launches = 0;
  for (const SpecStage *stage = first; stage < spec_plan_stages_end (plan); stage++) {
    if (spec_matrix_takes (stage))
      launches += MIN (spec_matrix_count_chunks (stage), 2);
    else if (stage->kind != SPEC_STAGE_AVERAGE)
      launches += stage->kind != SPEC_STAGE_LOG;
    else if (stage->average.frames == 0 || stage->average.frames > span)
      launches +=
          stage->average.frames == 0 || stage->average.frames > 2 * SPEC_MERGED_PARTS ? 2 : 1;
  }
  return launches;
}

static SpecTiling
make_tiling (guint rows, guint columns, guint depth)
{
  const guint rank_bits = MIN (g_bit_storage (columns - 1), MOST_RANK_BITS);
  return (SpecTiling){
      rows, columns, rank_bits, spec_divide_up (columns, depth << rank_bits), depth};
}

SpecTiling
spec_tiling (guint rows, guint columns)
{
  return make_tiling (rows, columns, SPEC_TILE_DEPTH);
}

SpecTiling
spec_shallow_tiling (guint rows, guint columns)
{
  const guint64 waves = (guint64) rows * columns / VALUES_OF_A_WAVE;
  return make_tiling (rows, columns, CLAMP (waves, 1, SPEC_TILE_DEPTH));
}

SpecBins
spec_bins (const SpecPlan *plan)
{
  static const SpecBinValue values[] = {[SPEC_OUTPUT_POWER] = SPEC_BIN_POWER,
      [SPEC_OUTPUT_MAGNITUDE] = SPEC_BIN_MAGNITUDE,
      [SPEC_OUTPUT_COMPLEX] = SPEC_BIN_COMPLEX};
  const SpecStage *stage = plan->spectrum;
  return (SpecBins){values[stage->spectrum.output], stage->spectrum.halves_edge_bins ? 0.5F : 1,
      spec_plan_first_kept_bin (plan), stage->output.bins, stage->spectrum.floor};
}

gboolean
spec_source_is_plain (const SpecSource *source, const SpecPlan *plan)
{
  return source->window_size == (guint) plan->settings.fft_size && !source->big_endian &&
      !source->remove_dc && source->stream_preemphasis == 0 && source->frame_preemphasis == 0;
}

static gboolean
comes_next (const SpecProgress *progress, SpecStageKind kind)
{
  return progress->next < progress->job->stages_end && progress->next->kind == kind;
}

float *
spec_stages_advance (SpecProgress *progress, guint width, SpecLogArgs *log)
{
  if (comes_next (progress, SPEC_STAGE_AVERAGE) && progress->span == progress->segment->group)
    progress->next++;
  *log = (SpecLogArgs){0};
  if (comes_next (progress, SPEC_STAGE_LOG)) {
    const SpecLogStage *stage = &progress->next++->log;
    *log = (SpecLogArgs){TRUE, stage->floor, stage->of_floor, stage->addend, stage->factor};
  }

  const SpecGpuBackend *backend = progress->backend;
  float *output;
  if (progress->next == progress->job->stages_end)
    output = progress->segment->output;
  else if (backend->plan->products && progress->next > backend->plan->products)
    output = backend->pair_scratch[progress->turn];
  else
    output = backend->scratch[progress->turn] + progress->scratch_offset;
  progress->turn ^= 1;
  progress->rows = output;
  progress->width = width;
  return output;
}

SpecLaunch
spec_tiled_launch (SpecGpuKernel kernel, void *function, void *args)
{
  const SpecTiling *tiling = args;
  SpecLaunch launch = {.kernel = kernel,
      .function = function,
      .segments = 1,
      .threads = SPEC_STAGE_THREADS,
      .args = args};
  if (kernel == SPEC_KERNEL_SMALL_TILES || kernel == SPEC_KERNEL_LARGE_TILES) {
    spec_matrix_describe_launch (&launch);
    return launch;
  }
  if (kernel == SPEC_KERNEL_FILTERBANK) {
    spec_bands_describe_launch (&launch);
    return launch;
  }
  const gsize threads = kernel == SPEC_KERNEL_FLOAT16
      ? 32 * spec_divide_up ((gsize) tiling->rows * tiling->columns, 32 * SPEC_TILE_DEPTH)
      : (gsize) tiling->rows * tiling->tiles << tiling->rank_bits;
  launch.blocks = spec_divide_up (threads, SPEC_STAGE_THREADS);
  return launch;
}

void
spec_stages_launch_blocks (SpecProgress *progress, SpecLaunch launch)
{
  launch.function = progress->backend->stage_functions[launch.kernel];
  launch.segments = 1;
  if (progress->status == SPEC_STATUS_OK)
    progress->status = spec_cuda->launch (&launch, progress->job->stream);
}

void
spec_stages_launch (SpecProgress *progress, SpecGpuKernel kernel, void *args)
{
  spec_stages_launch_blocks (progress, spec_tiled_launch (kernel, NULL, args));
}

void
spec_stages_run (SpecProgress *progress, SpecGpuKernel kernel, SpecRowArgs *args, guint width)
{
  args->input = progress->rows;
  args->input_width = progress->width;
  args->output = spec_stages_advance (progress, width, &args->log);
  spec_stages_launch (progress, kernel, args);
}

static guint
count_rows (const SpecProgress *progress, const SpecStage *stage)
{
  return progress->job->source.signals.count * stage->output.channels *
      spec_parts (progress->segment, progress->span).count;
}

SpecStatus
spec_stages_finish (SpecProgress *progress)
{
  while (progress->next < progress->job->stages_end) {
    const SpecStage *stage = progress->next;
    const StageKind *kind = &kinds[stage->kind];
    const SpecGpuTable *tables = get_tables (progress->backend, stage);
    if (spec_matrix_takes (stage)) {
      spec_matrix_run (progress, tables, count_rows (progress, stage));
      continue;
    }
    if (stage->kind == SPEC_STAGE_PRODUCTS) {
      spec_products_run (progress, tables);
      continue;
    }
    SpecRowArgs args = {.table = tables[0].on_gpu};
    if (!kind->describe || kind->describe (progress, tables, &args))
      progress->next++;
    const guint width = spec_shape_values (&stage->output);
    args.tiling = spec_shallow_tiling (count_rows (progress, stage), width);
    spec_stages_run (progress, kind->kernel, &args, width);
  }
  return progress->status;
}
