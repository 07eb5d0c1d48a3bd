/* The stage that multiplies pairs of channels, and averages the products as it makes them. */
#include "cuda/gpu-backend.h"

/* A thread adds up at most twice the second of these many frames, which float32 does to 4e-6. */
#define LEAST_PART_FRAMES 16
#define MOST_PART_FRAMES 128

/* Storing a part and merging it takes at most as long as multiplying so many frames. */
#define MOST_PART_COST 24

/* Larger tiles load less for each product, but waste more at the matrix's edge and diagonal. */
static guint
choose_side (const SpecPlan *plan)
{
  const guint channels = spec_plan_transformed_channels (plan);
  if (channels <= 2 || plan->settings.reference_channel >= 0)
    return 2;
  return channels <= 20 ? 4 : 8;
}

static SpecGpuKernel
choose_kernel (const SpecPlan *plan)
{
  return SPEC_KERNEL_PRODUCTS_2 + g_bit_storage (choose_side (plan)) - 2;
}

/* `rows` is the whole matrix. A pair is taken out of it, so that no second tile writes that. */
static void
add_tile (GArray *tiles, const SpecPlan *plan, const guint *down_and_across, guint32 *rows)
{
  const SpecShape *spectra = &plan->spectrum->output;
  const guint side = choose_side (plan);
  for (guint i = 0; i < 2 * side; i++) {
    const guint32 place = down_and_across[i] * spectra->bins;
    g_array_append_val (tiles, place);
  }
  for (guint cell = 0; cell < side * side; cell++) {
    guint32 *row = &rows[down_and_across[cell / side] * spectra->channels +
        down_and_across[side + cell % side]];
    g_array_append_vals (tiles, row, 1);
    *row = SPEC_UNWANTED_PAIR;
  }
}

static GBytes *
new_tiles (const SpecPlan *plan)
{
  const guint channels = spec_plan_transformed_channels (plan), side = choose_side (plan);
  const gsize matrix_bytes = sizeof (guint32) * channels * channels;
  g_autofree guint32 *rows = memset (g_malloc (matrix_bytes), 0xff, matrix_bytes);
  const SpecPair *pairs = plan->products->products.pairs;
  for (guint row = 0; row < plan->products->output.channels; row++)
    rows[pairs[row].first * channels + pairs[row].second] = row;

  GArray *tiles = g_array_new (FALSE, FALSE, sizeof (guint32));
  const gint reference = plan->settings.reference_channel;
  for (guint j = 0; reference >= 0 && j < channels; j++)
    add_tile (tiles, plan, (const guint[]){reference, j, j, j}, rows);
  for (guint down = 0; reference < 0 && down < channels; down += side) {
    for (guint across = down; across < channels; across += side) {
      guint both[16];
      for (guint i = 0; i < 2 * side; i++)
        both[i] = MIN ((i < side ? down : across) + i % side, channels - 1);
      add_tile (tiles, plan, both, rows);
    }
  }
  const gsize bytes = tiles->len * sizeof (guint32);
  return g_bytes_new_take (g_array_free (tiles, FALSE), bytes);
}

/* The scratch has room for one part for every so many frames. Where the parts are shorter than a
 * group, they then take about a quarter of the memory that the spectra do. */
static guint
count_frames_a_part (const SpecPlan *plan)
{
  if (spec_framing_shares (&plan->framing))
    return 1;
  const SpecStage *stage = plan->products;
  const guint frames = CLAMP (
      4 * stage->output.channels / stage->input.channels, LEAST_PART_FRAMES, MOST_PART_FRAMES);
  const gint64 group = plan->settings.average_time
      ? spec_framing_count_most_row_frames (&plan->framing)
      : spec_plan_group_frames (plan);
  return group ? MIN (group, frames) : frames;
}

gboolean
spec_products_prepare (SpecGpuBackend *backend, SpecGpuTable *table, GError **error)
{
  const SpecPlan *plan = backend->plan;
  table->contents = new_tiles (plan);
  backend->product_tiles =
      g_bytes_get_size (table->contents) / sizeof (guint32) / SPEC_TILE_WORDS (choose_side (plan));
  /* Each signal may end with a short part. */
  if (plan->average)
    backend->parent.overhead_frames += count_frames_a_part (plan);

  const SpecGpuKernel kernel = choose_kernel (plan);
  SpecKernelInfo info = spec_kernel_needs (kernel);
  SpecGpuInfo card;
  if (!spec_gpu_backend_load (backend, kernel, &info, error) ||
      !spec_gpu_describe (backend->device, &card, error))
    return FALSE;
  backend->stage_functions[kernel] = info.function;
  backend->product_threads = info.resident_blocks * card.multiprocessors * SPEC_PRODUCT_THREADS;
  return TRUE;
}

void
spec_products_add_scratch (SpecGpuBackend *backend, SpecArena *arena, guint frames)
{
  const SpecPlan *plan = backend->plan;
  const SpecStage *stage = plan->products, *end = spec_plan_stages_end (plan);
  const gsize parts = spec_divide_up (frames, count_frames_a_part (plan));
  const gsize part_bytes =
      sizeof (float) * stage->output.channels * spec_plan_widest_row (plan, stage);
  spec_arena_add (arena, &backend->pair_scratch[0], stage + 1 < end ? parts * part_bytes : 0);

  /* With no stage behind the average, the second buffer holds only the upper levels of its tree. */
  const SpecStage *after = plan->average ? plan->average + 1 : stage + 1;
  const gsize merged = plan->average ? parts / (SPEC_MERGED_PARTS / 2) : 0;
  spec_arena_add (arena, &backend->pair_scratch[1], (after < end ? parts : merged) * part_bytes);
}

/* Groups are cut into the parts that the card should finish soonest. It takes their threads in
 * waves, so more parts help only while they fill its last wave. */
static guint
choose_span (const SpecProgress *progress)
{
  const SpecGpuBackend *backend = progress->backend;
  /* The kernel weighs all frames alike, so shared ones are left to the average's kernel. */
  if (spec_framing_shares (&backend->plan->framing))
    return 1;
  const SpecStage *stage = backend->plan->products;
  const guint group = progress->segment->group;
  const guint64 threads = (guint64) spec_parts (progress->segment, group).count *
      progress->job->source.signals.count * stage->output.bins * backend->product_tiles;
  const guint part_cost =
      MIN (2 * stage->output.channels / stage->input.channels + 2, MOST_PART_COST);
  const guint most = MAX (group / MAX (count_frames_a_part (backend->plan), 2), 1);

  guint best = group;
  guint64 least_time = G_MAXUINT64;
  for (guint parts = spec_divide_up (group, 2 * MOST_PART_FRAMES); parts <= most;
       parts += parts / 32 + 1) {
    const guint span = spec_divide_up (group, parts);
    const guint64 time =
        spec_divide_up (parts * threads, backend->product_threads) * (span + part_cost);
    if (time < least_time) {
      least_time = time;
      best = span;
    }
  }
  return best;
}

void
spec_products_run (SpecProgress *progress, const SpecGpuTable *table)
{
  const SpecPlan *plan = progress->backend->plan;
  const SpecStage *stage = progress->next++;
  progress->span = choose_span (progress);
  progress->turn = 0;
  SpecProductArgs args = {
      .spectra = progress->rows,
      .tiles = table->on_gpu,
      .tile_count = progress->backend->product_tiles,
      .channels = stage->input.channels,
      .pairs = stage->output.channels,
      .bins = stage->output.bins,
      .halved_bins = {stage->products.halved_bins[0], stage->products.halved_bins[1]},
      .signals = progress->job->source.signals,
      .parts = spec_parts (progress->segment, progress->span),
  };
  /* Parts of one frame are numbered as the frames are, whatever their groups. */
  if (progress->span == 1)
    args.signals.groups = NULL;
  SpecLogArgs no_log;
  args.output = spec_stages_advance (progress, spec_shape_values (&stage->output), &no_log);

  args.items = args.signals.count * args.parts.count * args.bins;
  spec_stages_launch_blocks (progress,
      (SpecLaunch){.kernel = choose_kernel (plan),
          .blocks = spec_divide_up (
              spec_round_up (args.items, 32) * args.tile_count, SPEC_PRODUCT_THREADS),
          .threads = SPEC_PRODUCT_THREADS,
          .args = &args});
}
