/* The method for large sizes with no prime factor above 7. See kernels/four-step.cuh. */
#include <math.h>

#include "cuda/transforms.h"

#define WARP 32

/* Fewer points than this are quicker by chirp. */
#define LEAST_POINTS 4096

/* The second kernel needs two passes, so its lines are longer than any radix. */
#define LEAST_LENGTH 21

#define BLOCK_POINTS 5600
#define THREAD_POINTS 32

/* What a run of neighbours in memory costs, in instructions, however short it is. */
#define RUN_COST 64.0

/* The two kernels take turns on this many points, which then stay in the L2 cache. */
#define TURN_POINTS 8000000

typedef struct {
  SpecTransformer parent;
  SpecLines columns;
  SpecLines rows;
} FourStep;

/* Returns the cost for a point. The second half of `mirrored` lines are no neighbours of the first.
 */
static gdouble
choose_lines (SpecLines *lines, guint length, gboolean mirrored)
{
  const guint bits = g_bit_storage (MIN (BLOCK_POINTS / length, WARP)) - 1, count = 1U << bits;
  /* The pitch spreads the 16 threads that shared memory serves at a time over all its banks. */
  *lines =
      (SpecLines){.threads = spec_round_up (spec_divide_up (count * length, THREAD_POINTS), WARP),
          .count = count,
          .count_bits = bits,
          .length = length,
          .pitch = spec_round_up (length, 16) + MAX (16 / count, 1)};
  return spec_lines_choose_passes (lines, 1) + RUN_COST / (count >> mirrored);
}

static gboolean
choose_matrix (const SpecSettings *settings, SpecLines *columns, SpecLines *rows)
{
  const guint points = spec_transform_points (settings);
  const gboolean packed = points < (guint) settings->fft_size;
  gdouble least_cost = INFINITY;
  for (guint height = LEAST_LENGTH; height <= BLOCK_POINTS / 2; height++) {
    const guint width = points / height;
    if (points % height || width < LEAST_LENGTH || width > BLOCK_POINTS / 2)
      continue;
    SpecLines down, across;
    const gdouble column_cost = choose_lines (&down, height, FALSE);
    const gdouble cost = column_cost * (gdouble) spec_round_up (width, down.count) / width +
        choose_lines (&across, width, packed);
    if (cost < least_cost) {
      least_cost = cost;
      *columns = down;
      *rows = across;
    }
  }
  return isfinite (least_cost);
}

gboolean
spec_four_step_takes (const SpecSettings *settings)
{
  SpecLines columns, rows;
  return spec_transform_points (settings) >= LEAST_POINTS &&
      choose_matrix (settings, &columns, &rows);
}

static guint
count_item_points (const SpecTransformArgs *args)
{
  return args->four_step.height * args->four_step.pitch;
}

static void
launch (SpecProgress *progress, SpecGpuKernel kernel, const SpecLines *lines, guint shares,
    guint block_shares, SpecTransformArgs *args)
{
  const SpecGpuTable *tables = progress->backend->tables;
  const gboolean is_first = kernel == SPEC_KERNEL_COLUMNS;
  args->lines = *lines;
  args->twiddles = tables[is_first ? SPEC_TABLE_MIDDLE_TWIDDLES : SPEC_TABLE_LAST_TWIDDLES].on_gpu;
  args->four_step.places =
      tables[is_first ? SPEC_TABLE_COLUMN_PLACES : SPEC_TABLE_ROW_PLACES].on_gpu;
  args->four_step.shares = shares;
  args->four_step.by_shares = spec_divisor (shares);
  const gsize items = args->end_item - args->first_item;
  spec_lines_launch (progress, kernel, spec_divide_up (items * shares, block_shares), args);
}

static void
transform (SpecTransformer *transformer, SpecProgress *progress, SpecTransformArgs *args)
{
  const FourStep *self = (FourStep *) transformer;
  const guint height = args->four_step.height, width = args->four_step.width,
              items = args->end_item;
  const guint turns =
      spec_divide_up (items, transformer->scratch_points / count_item_points (args));
  for (guint turn = 0; turn < turns; turn++) {
    args->first_item = (guint64) items * turn / turns;
    args->end_item = (guint64) items * (turn + 1) / turns;
    launch (progress, SPEC_KERNEL_COLUMNS, &self->columns,
        spec_divide_up (width, self->columns.count), 1, args);
    launch (progress, SPEC_KERNEL_ROWS, &self->rows, args->packed ? height / 2 + 1 : height,
        self->rows.count >> args->packed, args);
  }
}

static gboolean
prepare (SpecGpuBackend *backend, const SpecBackendConfig *config, GError **error)
{
  FourStep *self = (FourStep *) backend;
  SpecTransformArgs *args = &self->parent.args;
  choose_matrix (&backend->plan->settings, &self->columns, &self->rows);
  if (!spec_lines_load (&self->parent, SPEC_KERNEL_COLUMNS, &self->columns, error) ||
      !spec_lines_load (&self->parent, SPEC_KERNEL_ROWS, &self->rows, error) ||
      !spec_transformer_prepare (&self->parent, error))
    return FALSE;

  const guint height = args->four_step.height = self->columns.length;
  const guint width = args->four_step.width = self->rows.length;
  args->four_step.pitch = spec_round_up (width, 4);
  self->parent.transform = transform;
  g_autofree char *name = g_strdup_printf ("four-step-%ux%u", height, width);
  backend->parent.variant = g_intern_string (name);

  SpecGpuTable *tables = backend->tables;
  spec_tables_for_frames (backend->plan, args->points, tables);
  spec_tables_for_passes (&self->columns, width, &tables[SPEC_TABLE_MIDDLE_TWIDDLES]);
  spec_tables_for_passes (&self->rows, 1, &tables[SPEC_TABLE_LAST_TWIDDLES]);
  spec_tables_for_places (&self->columns, &tables[SPEC_TABLE_COLUMN_PLACES]);
  spec_tables_for_places (&self->rows, &tables[SPEC_TABLE_ROW_PLACES]);
  return TRUE;
}

static void
add_scratch (SpecGpuBackend *backend, SpecArena *arena, guint frames)
{
  SpecTransformer *self = (SpecTransformer *) backend;
  const gsize points = count_item_points (&self->args);
  const gsize items = MIN ((gsize) frames * backend->plan->output.channels, TURN_POINTS / points);
  spec_transformer_add_scratch (self, arena, frames, items * points);
}

const SpecGpuMethod spec_four_step_method = {
    .instance_size = sizeof (FourStep),
    .prepare = prepare,
    .add_scratch = add_scratch,
    .enqueue = spec_transformer_enqueue,
};
