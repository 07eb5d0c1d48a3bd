/* The method for large sizes with no prime factor above 7. See kernels/four-step.cuh. */
#include <math.h>

#include "cuda/transforms.h"

#define WARP 32

/* Fewer points than this are quicker by chirp. */
#define LEAST_POINTS 4096

/* The second kernel needs two passes, so its lines are longer than any radix. */
#define LEAST_LENGTH 21

/* A block has the larger number of points only for the sake of a few neighbours, and only on a card
 * that holds them. Every card holds the usual number. */
#define USUAL_BLOCK_POINTS 5600
#define MOST_BLOCK_POINTS 8192
#define FEW_NEIGHBOURS 8U
#define ENOUGH_NEIGHBOURS 16

/* The most points of a thread in each kernel, unless the block has the most threads. */
#define COLUMN_POINTS 44
#define ROW_POINTS 22

/* What a run of neighbours in memory costs, in instructions, however short it is. */
#define RUN_COST 300.0

typedef struct {
  SpecTransformer parent;
  SpecLines columns;
  SpecLines rows;
} FourStep;

/* Completes lines that have a length, and returns their cost for a point. Of `mirrored` lines, only
 * half are neighbours. */
static gdouble
choose_lines (SpecLines *lines, guint block_points, guint thread_points, gboolean mirrored)
{
  const guint length = lines->length;
  const guint wanted = CLAMP (USUAL_BLOCK_POINTS / length, FEW_NEIGHBOURS << mirrored, WARP);
  lines->count_bits = g_bit_storage (MIN (block_points / length, wanted)) - 1;
  lines->count = 1U << lines->count_bits;
  /* The threads are a power of two, so that whole blocks fill a multiprocessor. */
  lines->threads = WARP;
  while (lines->threads < SPEC_FOUR_STEP_THREADS &&
      lines->threads * thread_points < lines->count * length)
    lines->threads *= 2;
  /* The pitch spreads the 16 threads that shared memory serves at a time over all its banks. */
  lines->pitch = spec_round_up (length, 16) + MAX (16 / lines->count, 1);
  return spec_lines_choose_passes (lines, spec_pass_radices, 1) +
      RUN_COST / MIN (lines->count >> mirrored, ENOUGH_NEIGHBOURS);
}

static gboolean
choose_matrix (const SpecSettings *settings, guint block_points, FourStep *matrix)
{
  const guint points = spec_transform_points (settings);
  const gboolean packed = points < (guint) settings->fft_size;
  gdouble least_cost = INFINITY;
  for (guint height = LEAST_LENGTH; height <= block_points / 2; height++) {
    const guint width = points / height;
    if (points % height || width < LEAST_LENGTH || width > block_points / 2)
      continue;
    SpecLines columns = {.length = height}, rows = {.length = width};
    const gdouble column_cost = choose_lines (&columns, block_points, COLUMN_POINTS, FALSE);
    const gdouble cost = column_cost * (gdouble) spec_round_up (width, columns.count) / width +
        choose_lines (&rows, block_points, ROW_POINTS, packed);
    if (cost < least_cost) {
      least_cost = cost;
      matrix->columns = columns;
      matrix->rows = rows;
    }
  }
  return isfinite (least_cost);
}

gboolean
spec_four_step_takes (const SpecSettings *settings)
{
  FourStep trial;
  return spec_transform_points (settings) >= LEAST_POINTS &&
      choose_matrix (settings, USUAL_BLOCK_POINTS, &trial);
}

static gboolean
load_kernels (FourStep *self, guint block_points, GError **error)
{
  choose_matrix (&self->parent.parent.plan->settings, block_points, self);
  return spec_lines_load (&self->parent, SPEC_KERNEL_COLUMNS, &self->columns, error) &&
      spec_lines_load (&self->parent, SPEC_KERNEL_ROWS, &self->rows, error);
}

static void
transform (SpecTransformer *transformer, SpecProgress *progress, SpecTransformArgs *args)
{
  const FourStep *self = (FourStep *) transformer;
  const SpecGpuTable *tables = progress->backend->tables;
  args->lines = self->columns;
  args->twiddles = tables[SPEC_TABLE_MIDDLE_TWIDDLES].on_gpu;
  args->four_step.places = tables[SPEC_TABLE_COLUMN_PLACES].on_gpu;
  guint shares = args->four_step.shares = spec_divide_up (self->rows.length, self->columns.count);
  args->four_step.by_shares = spec_divisor (shares);
  spec_lines_launch (progress, SPEC_KERNEL_COLUMNS, args->items * shares, args);

  args->lines = self->rows;
  args->twiddles = tables[SPEC_TABLE_LAST_TWIDDLES].on_gpu;
  args->four_step.places = tables[SPEC_TABLE_ROW_PLACES].on_gpu;
  shares = args->four_step.shares = (self->columns.length >> args->packed) + args->packed;
  args->four_step.by_shares = spec_divisor (shares);
  spec_lines_launch (progress, SPEC_KERNEL_ROWS,
      spec_divide_up ((gsize) args->items * shares, self->rows.count >> args->packed), args);
}

static gboolean
prepare (SpecGpuBackend *backend, const SpecBackendConfig *config, GError **error)
{
  FourStep *self = (FourStep *) backend;
  SpecTransformArgs *args = &self->parent.args;
  if (!(load_kernels (self, MOST_BLOCK_POINTS, NULL) ||
          load_kernels (self, USUAL_BLOCK_POINTS, error)) ||
      !spec_transformer_prepare (&self->parent, error))
    return FALSE;

  const guint height = args->four_step.height = self->columns.length;
  const guint width = args->four_step.width = self->rows.length;
  args->four_step.pitch = spec_round_up (width, 8);
  self->parent.transform = transform;
  g_autofree char *name = g_strdup_printf ("four-step-%ux%u", height, width);
  backend->parent.variant = g_intern_string (name);

  SpecGpuTable *tables = backend->tables;
  spec_tables_for_frames (backend->plan, args->points, tables);
  spec_tables_for_passes (&self->columns, width, &tables[SPEC_TABLE_MIDDLE_TWIDDLES]);
  spec_tables_for_passes (&self->rows, 1, &tables[SPEC_TABLE_LAST_TWIDDLES]);
  spec_tables_for_places (&self->columns, 0, G_MAXUINT, &tables[SPEC_TABLE_COLUMN_PLACES]);
  spec_tables_for_places (&self->rows, 0, G_MAXUINT, &tables[SPEC_TABLE_ROW_PLACES]);
  return TRUE;
}

static void
add_scratch (SpecGpuBackend *backend, SpecArena *arena, guint frames)
{
  SpecTransformer *self = (SpecTransformer *) backend;
  const gsize items = (gsize) frames * spec_plan_transformed_channels (backend->plan);
  spec_transformer_add_scratch (
      self, arena, frames, items * self->args.four_step.height * self->args.four_step.pitch);
}

const SpecGpuMethod spec_four_step_method = {
    .instance_size = sizeof (FourStep),
    .prepare = prepare,
    .add_scratch = add_scratch,
    .enqueue = spec_transformer_enqueue,
};
