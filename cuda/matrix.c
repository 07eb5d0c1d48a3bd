/* The row stages that multiply by a whole matrix: the DCT, and dense filterbanks. */
#include "cuda/gpu-backend.h"

/* With fewer weights than this for each bin, a fused kernel applies a filterbank more quickly. */
#define LEAST_WEIGHTS_A_BIN 8

/* Longer sums are cut into chunks of about so many terms, so that a few rows still fill the card.
 */
#define CHUNK_TERMS 512

/* Large tiles pay once there are enough to fill a large card. */
#define LEAST_LARGE_TILES 200

gboolean
spec_matrix_takes (const SpecStage *stage)
{
  if (stage->kind != SPEC_STAGE_FILTERBANK)
    return stage->kind == SPEC_STAGE_DCT;
  const gsize bins = spec_shape_values (&stage->input), weights = stage->filterbank.weight_count;
  return weights >= LEAST_WEIGHTS_A_BIN * bins &&
      4 * weights >= bins * spec_shape_values (&stage->output);
}

/* The sums of all chunks must fit the room of the input's row. */
guint
spec_matrix_count_chunks (const SpecStage *stage)
{
  return MAX (
      spec_shape_values (&stage->input) / MAX (spec_shape_values (&stage->output), CHUNK_TERMS), 1);
}

static guint
count_pitch (guint columns)
{
  return spec_round_up (columns, 2 * SPEC_MATRIX_COLUMNS);
}

void
spec_matrix_build (const SpecStage *stage, gboolean is_transposed, SpecGpuTable *table)
{
  const guint bins = spec_shape_values (&stage->input), bands = spec_shape_values (&stage->output);
  const guint pitch = count_pitch (is_transposed ? bins : bands);
  const gsize terms = spec_round_up (is_transposed ? bands : bins, SPEC_MATRIX_TERMS);
  float *matrix = spec_gpu_table_new (table, terms * pitch, sizeof *matrix);
  for (gsize band = 0; band < bands; band++) {
    const gboolean is_dct = stage->kind == SPEC_STAGE_DCT;
    const SpecFilter filter =
        is_dct ? (SpecFilter){0, bins, band * bins} : stage->filterbank.filters[band];
    const float *weights =
        (is_dct ? stage->dct.matrix : stage->filterbank.weights) + filter.first_weight;
    for (gsize i = 0; i < filter.count; i++) {
      const gsize bin = filter.first_bin + i, column = is_transposed ? bin : band;
      const gsize place = column / 32 * 32 + column % 8 * 4 + column % 32 / 8;
      matrix[(is_transposed ? band : bin) * pitch + place] = weights[i];
    }
  }
}

gboolean
spec_matrix_prepare (
    SpecGpuBackend *backend, const SpecStage *stage, SpecGpuTable *table, GError **error)
{
  spec_matrix_build (stage, FALSE, table);
  return spec_stages_load (backend, SPEC_KERNEL_SMALL_TILES, error) &&
      spec_stages_load (backend, SPEC_KERNEL_LARGE_TILES, error) &&
      spec_stages_load (backend, SPEC_KERNEL_ADD_CHUNKS, error);
}

SpecGpuKernel
spec_matrix_choose (SpecRowArgs *args, guint terms, guint chunks)
{
  SpecTiling *tiling = &args->tiling;
  args->matrix.pitch = count_pitch (tiling->columns);
  args->matrix.chunk_terms = spec_round_up (spec_divide_up (terms, chunks), SPEC_MATRIX_TERMS);
  args->matrix.chunks = spec_divide_up (terms, args->matrix.chunk_terms);
  const guint large_tiles = args->matrix.pitch / (2 * SPEC_MATRIX_COLUMNS);
  const gboolean are_large = tiling->columns > SPEC_MATRIX_COLUMNS &&
      (gsize) tiling->rows / (2 * SPEC_MATRIX_ROWS) * large_tiles * chunks >= LEAST_LARGE_TILES;
  tiling->tiles = are_large ? large_tiles : spec_divide_up (tiling->columns, SPEC_MATRIX_COLUMNS);
  return are_large ? SPEC_KERNEL_LARGE_TILES : SPEC_KERNEL_SMALL_TILES;
}

void
spec_matrix_describe_launch (SpecLaunch *launch)
{
  const SpecRowArgs *args = launch->args;
  const guint scale = launch->kernel == SPEC_KERNEL_LARGE_TILES ? 2 : 1;
  launch->blocks = spec_divide_up (args->tiling.rows, scale * SPEC_MATRIX_ROWS) *
      args->tiling.tiles * args->matrix.chunks;
  launch->shared_bytes = sizeof (float) * SPEC_MATRIX_TERMS *
      (SPEC_MATRIX_PITCH (scale) + scale * SPEC_MATRIX_COLUMNS);
}

void
spec_matrix_run (SpecProgress *progress, const SpecGpuTable *table, guint rows)
{
  const SpecStage *stage = progress->next;
  const guint columns = spec_shape_values (&stage->output);
  SpecRowArgs args = {.tiling = {rows, columns}, .table = table->on_gpu};
  SpecGpuKernel kernel = spec_matrix_choose (
      &args, spec_shape_values (&stage->input), spec_matrix_count_chunks (stage));
  if (args.matrix.chunks > 1) {
    spec_stages_run (progress, kernel, &args, args.matrix.chunks * columns);
    args.tiling = spec_shallow_tiling (rows, columns);
    kernel = SPEC_KERNEL_ADD_CHUNKS;
  }
  progress->next++;
  spec_stages_run (progress, kernel, &args, columns);
}
