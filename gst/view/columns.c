#include "gst/view/columns.h"

#include <string.h>

#include "gst/view/values.h"

struct SpecColumns {
  GpuSpectrogramInfo *info;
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
      .info = gpu_spectrogram_info_copy (info),
      .map = spec_row_map_new_for_bins (axis, rows, pooling, info),
      .rows = rows,
      .scratch = g_new (float, cells),
      .sums = pooling == SPEC_POOLING_MEAN ? g_new (SpecPowerSum, cells) : NULL,
      .levels = g_new (SpecLevel, cells),
      .column = g_new (SpecLevel, info->channels * rows),
  };
  return columns;
}

void
spec_columns_free (SpecColumns *columns)
{
  gpu_spectrogram_info_free (columns->info);
  spec_row_map_free (columns->map);
  g_free (columns->scratch);
  g_free (columns->sums);
  g_free (columns->levels);
  g_free (columns->column);
  g_free (columns);
}

const SpecLevel *
spec_columns_reduce (SpecColumns *columns, const guint8 *frames, gsize count)
{
  const GpuSpectrogramInfo *info = columns->info;
  const gsize cells = spec_values_count_cells (info);
  /* One frame is its own mean, and the maximum is the quicker to find. */
  if (columns->sums && count > 1) {
    memset (columns->sums, 0, cells * sizeof *columns->sums);
    spec_values_add_power (info, frames, count, columns->sums);
    spec_values_find_means (columns->sums, cells, columns->levels);
  } else {
    spec_values_find_loudest (info, frames, count, columns->scratch, columns->levels);
  }
  for (gsize c = 0; c < info->channels; c++)
    spec_row_map_apply (
        columns->map, columns->levels + c * info->bins, columns->column + c * columns->rows);
  return columns->column;
}
