#include "cuda/tables.h"

#include <math.h>

typedef struct {
  float re, im;
} Point;

/* Zeroed, and owned by the table. */
static void *
new_table (SpecGpuTable *table, gsize count, gsize size)
{
  void *contents = g_malloc0_n (count, size);
  table->contents = g_bytes_new_take (contents, count * size);
  return contents;
}

static Point
twiddle (guint step, guint period)
{
  const double angle = 2 * G_PI * step / period;
  return (Point){(float) cos (angle), (float) -sin (angle)};
}

/* The factor that split_real () takes for `bin`. */
static Point
split_twiddle (guint bin, guint fft_size)
{
  const Point turned = twiddle (bin, fft_size);
  return (Point){turned.im, -turned.re};
}

/* The window among its zeros. For packed frames it is halved, since split_real () doubles. */
static float
window_at (const SpecPlan *plan, guint sample)
{
  const guint n = sample - plan->window_offset;
  const float factor = spec_tables_pack_frames (plan) ? 0.5F : 1;
  return n < (guint) plan->settings.window_size ? factor * plan->frame->frame.window[n] : 0;
}

/* Where a thread's point `i` lies: two to a 16-byte load, and the threads' loads side by side. */
static guint
rank_place (guint i, guint rank, guint ranks)
{
  return (i / 2 * ranks + rank) * 2 + i % 2;
}

static void
build_rank_tables (const SpecPlan *plan, const SpecFusedShape *shape, SpecGpuTable *tables)
{
  const guint points = shape->points, team = shape->team, last = shape->last;
  Point *window = new_table (&tables[SPEC_TABLE_WINDOW], points, sizeof (Point));
  Point *twiddles = new_table (&tables[SPEC_TABLE_LAST_TWIDDLES], points / 2, sizeof (Point));
  Point *splits = new_table (&tables[SPEC_TABLE_SPLIT_TWIDDLES], points / 2, sizeof (Point));

  for (guint rank = 0; rank < team; rank++) {
    for (guint i = 0; i < 2 * last; i++) {
      const guint point = rank + i / shape->first * team + i % shape->first * shape->middle * last;
      window[rank_place (i, rank, team)] = shape->is_iq
          ? (Point){window_at (plan, point), window_at (plan, point)}
          : (Point){window_at (plan, 2 * point), window_at (plan, 2 * point + 1)};
    }
    /* Rank 0's second column is number `team`: see last_pass (). */
    const guint upper_rank = rank ? rank : team;
    for (guint q = 0; q < last; q++) {
      twiddles[rank_place (q, rank, team)] = twiddle (q * upper_rank, points);
      splits[rank_place (q, rank, team)] =
          split_twiddle ((q < last / 2 ? rank : upper_rank) + q * 2 * team, shape->size);
    }
  }
}

static void
build_middle_twiddles (const SpecFusedShape *shape, SpecGpuTable *table)
{
  const guint columns = shape->first * shape->middle;
  Point *twiddles = new_table (table, columns, sizeof (Point));
  for (guint row = 0; row < shape->first; row++)
    for (guint j = 0; j < shape->middle; j++)
      twiddles[rank_place (j, row, shape->first)] = twiddle (j * row, columns);
}

static void
build_filter_quads (const SpecStage *stage, guint first_kept_bin, SpecGpuTable *tables)
{
  const guint count = stage->output.bins;
  SpecFilterQuads *bands = new_table (&tables[SPEC_TABLE_FILTERS], count, sizeof *bands);
  guint warp_start = 0, end = 0;
  for (guint i = 0; i < count; i++) {
    const SpecFilter *band = &stage->filterbank.filters[i];
    if (i % SPEC_FILTER_RANKS == 0)
      warp_start = end;
    bands[i].first_quad = (first_kept_bin + band->first_bin) / 4;
    bands[i].quads = (first_kept_bin + band->first_bin + band->count + 3) / 4 - bands[i].first_quad;
    bands[i].first_weight = warp_start + i % SPEC_FILTER_RANKS;
    end = MAX (end, warp_start + bands[i].quads * SPEC_FILTER_RANKS);
  }

  float (*weights)[4] = new_table (&tables[SPEC_TABLE_WEIGHTS], end, sizeof *weights);
  for (guint i = 0; i < count; i++) {
    const SpecFilter *band = &stage->filterbank.filters[i];
    for (guint k = 0; k < band->count; k++) {
      const guint place = (first_kept_bin + band->first_bin) % 4 + k;
      weights[bands[i].first_weight + place / 4 * SPEC_FILTER_RANKS][place % 4] =
          stage->filterbank.weights[band->first_weight + k];
    }
  }
}

void
spec_tables_for_fused (const SpecPlan *plan, const SpecFusedShape *shape, SpecGpuTable *tables)
{
  build_rank_tables (plan, shape, tables);
  if (shape->middle > 1)
    build_middle_twiddles (shape, &tables[SPEC_TABLE_MIDDLE_TWIDDLES]);
  if (spec_plan_leading_filterbank (plan))
    build_filter_quads (
        spec_plan_leading_filterbank (plan), spec_plan_first_kept_bin (plan), tables);
}

void
spec_tables_for_cufft (const SpecPlan *plan, SpecGpuTable *tables)
{
  const guint size = plan->settings.fft_size;
  float *window = new_table (&tables[SPEC_TABLE_WINDOW], size, sizeof *window);
  for (guint n = 0; n < size; n++)
    window[n] = window_at (plan, n);

  if (spec_tables_pack_frames (plan)) {
    Point *splits = new_table (&tables[SPEC_TABLE_SPLIT_TWIDDLES], size / 4 + 1, sizeof *splits);
    for (guint bin = 0; bin <= size / 4; bin++)
      splits[bin] = split_twiddle (bin, size);
  }
}
