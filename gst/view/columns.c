/* Turns spectra into columns of pixel rows. */
#include <string.h>

#include "gst/view/levels.h"

/* A tolerance, in cells, so that rounding cannot push the first or last cell off the axis. */
#define SLACK 1e-6

typedef struct {
  guint first;
  guint last;
  float last_share; /* if above 0, the row is interpolated, and this is the weight of `last` */
} Row;

struct SpecRowMap {
  guint count;
  SpecPooling pooling;
  guint first_filled; /* rows before this one, and from `end_filled` on, have no data */
  guint end_filled;
  Row rows[];
};

static Row
find_row (gdouble from, gdouble to, guint cells, gboolean stepped)
{
  const gdouble first = fmax (ceil (from), 0);
  const gdouble end = fmin (ceil (to), cells);
  if (first < end)
    return (Row){first, end - 1, 0};
  const gdouble place = fmin (fmax ((from + to) / 2, 0), cells - 1);
  if (stepped)
    return (Row){round (place), round (place), 0};
  return (Row){floor (place), ceil (place), place - floor (place)};
}

SpecRowMap *
spec_row_map_new (const SpecPlotAxis *axis, guint rows, SpecPooling pooling, guint cells,
    SpecLocateFunc locate, gconstpointer source)
{
  SpecRowMap *map = g_malloc (sizeof *map + rows * sizeof (Row));
  *map = (SpecRowMap){.count = rows, .pooling = pooling};
  const gboolean stepped = axis->marks != SPEC_MARKS_FREQUENCIES;
  gdouble from = locate (source, axis->low) - SLACK;
  for (guint row = 0; row < rows; row++) {
    const gdouble hz = spec_axis_get_frequency (axis, (row + 1.0) / rows);
    const gdouble to = locate (source, hz) + (row + 1 == rows ? SLACK : -SLACK);
    map->rows[row] = find_row (from, to, cells, stepped);
    /* The outer mel bands reach one cell beyond their centres. */
    if (to <= -1)
      map->first_filled = row + 1;
    if (from < cells)
      map->end_filled = row + 1;
    from = to;
  }
  return map;
}

static gdouble
locate_bin (gconstpointer info, gdouble place)
{
  return gpu_spectrogram_info_has_frequencies (info) ? gpu_spectrogram_info_get_bin (info, place)
                                                     : place;
}

SpecRowMap *
spec_row_map_new_for_bins (
    const SpecPlotAxis *axis, guint rows, SpecPooling pooling, const GpuSpectrogramInfo *info)
{
  return spec_row_map_new (axis, rows, pooling, info->bins, locate_bin, info);
}

static SpecLevel
interpolate (SpecLevel below, SpecLevel above, float share)
{
  if (MIN (below, above) <= SPEC_LEVEL_SILENT || MAX (below, above) == SPEC_LEVEL_INFINITE)
    return share < 0.5f ? below : above;
  return below + (gint) ((above - below) * share);
}

static SpecLevel
read_row (const Row *row, const SpecLevel *cells)
{
  if (row->last_share > 0)
    return interpolate (cells[row->first], cells[row->last], row->last_share);
  /* Most rows hold one or two cells, and need no branch to tell which. */
  SpecLevel loudest = MAX (cells[row->first], cells[row->last]);
  for (guint i = row->first + 1; i < row->last; i++)
    loudest = MAX (loudest, cells[i]);
  return loudest;
}

static SpecLevel
read_row_mean (const Row *row, const SpecLevel *cells, gboolean is_coherence)
{
  if (row->last_share > 0 || row->first == row->last)
    return read_row (row, cells);
  gdouble sum = 0;
  guint count = 0;
  for (guint i = row->first; i <= row->last; i++) {
    if (cells[i] != SPEC_LEVEL_NONE) {
      sum += spec_level_to_linear (cells[i], is_coherence);
      count++;
    }
  }
  return count > 0 ? spec_level_from_linear (sum / count, is_coherence) : SPEC_LEVEL_NONE;
}

void
spec_row_map_apply (const SpecRowMap *map, const SpecLevel *cells, SpecLevel *rows)
{
  for (guint row = 0; row < map->count; row++)
    rows[row] = SPEC_LEVEL_NONE;
  if (map->pooling != SPEC_POOLING_MAX) {
    const gboolean is_coherence = map->pooling == SPEC_POOLING_MEAN_COHERENCE;
    for (guint row = map->first_filled; row < map->end_filled; row++)
      rows[row] = read_row_mean (&map->rows[row], cells, is_coherence);
  } else {
    for (guint row = map->first_filled; row < map->end_filled; row++)
      rows[row] = read_row (&map->rows[row], cells);
  }
}

struct SpecColumns {
  GpuSpectrogramInfo info;
  SpecRowMap *map;
  guint rows;
  float *scratch;     /* [channels][bins] */
  SpecPowerSum *sums; /* [channels][bins]; NULL unless pooling is mean */
  SpecLevel *levels;  /* [channels][bins] */
  SpecLevel *column;  /* [channels][rows] */
};

SpecColumns *
spec_columns_new (
    const GpuSpectrogramInfo *info, const SpecPlotAxis *axis, guint rows, SpecPooling pooling)
{
  const gsize cells = spec_values_count_cells (info);
  SpecColumns *columns = g_new (SpecColumns, 1);
  *columns = (SpecColumns){
      .info = *info,
      .map = spec_row_map_new_for_bins (axis, rows, pooling, info),
      .rows = rows,
      .scratch = g_new (float, cells),
      .sums = pooling != SPEC_POOLING_MAX ? g_new (SpecPowerSum, cells) : NULL,
      .levels = g_new (SpecLevel, cells),
      .column = g_new (SpecLevel, info->channels * rows),
  };
  return columns;
}

void
spec_columns_free (SpecColumns *columns)
{
  g_free (columns->map);
  g_free (columns->scratch);
  g_free (columns->sums);
  g_free (columns->levels);
  g_free (columns->column);
  g_free (columns);
}

const SpecLevel *
spec_columns_reduce (SpecColumns *columns, const guint8 *frames, gsize count)
{
  const GpuSpectrogramInfo *info = &columns->info;
  const gsize cells = spec_values_count_cells (info);
  /* One frame is its own mean, and the maximum is the quicker to find. */
  if (columns->sums && count > 1) {
    memset (columns->sums, 0, cells * sizeof *columns->sums);
    spec_values_add_power (info, frames, count, columns->sums);
    spec_values_find_means (info, columns->sums, columns->levels);
  } else {
    spec_values_find_loudest (info, frames, count, columns->scratch, columns->levels);
  }
  for (gsize c = 0; c < info->channels; c++)
    spec_row_map_apply (
        columns->map, columns->levels + c * info->bins, columns->column + c * columns->rows);
  return columns->column;
}
