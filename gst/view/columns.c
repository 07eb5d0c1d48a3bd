#include "gst/view/columns.h"

#include <math.h>

typedef float UnalignedFloat __attribute__ ((aligned (1), may_alias));

struct SpecColumns {
  GpuSpectrogramInfo *info;
  SpecRowMap *map;
  guint rows;
  float levels_per_unit; /* of a logarithmic value, or of a linear one's log2 */
  float *loudest;        /* [bins] */
  SpecLevel *levels;     /* [bins] */
  SpecLevel *column;     /* [channels][rows] */
};

static gdouble
get_db_per_unit (const GpuSpectrogramInfo *info)
{
  const gdouble per_decade = info->output == GPU_SPECTROGRAM_OUTPUT_MAGNITUDE ? 20 : 10;
  switch (info->log) {
    case GPU_SPECTROGRAM_LOG_DB:
      return 1;
    case GPU_SPECTROGRAM_LOG_LOG10:
      return per_decade;
    case GPU_SPECTROGRAM_LOG_LN:
      return per_decade / G_LN10;
    default:
      return per_decade * G_LN2 / G_LN10;
  }
}

static gdouble
locate_bin (gconstpointer info, gdouble hz)
{
  return gpu_spectrogram_info_get_bin (info, hz);
}

SpecColumns *
spec_columns_new (const GpuSpectrogramInfo *info, const SpecAxis *axis, guint rows)
{
  SpecColumns *columns = g_new (SpecColumns, 1);
  *columns = (SpecColumns){
      .info = gpu_spectrogram_info_copy (info),
      .map = spec_row_map_new (axis, rows, info->bins, locate_bin, info),
      .rows = rows,
      .levels_per_unit = get_db_per_unit (info) * SPEC_LEVELS_PER_DB,
      .loudest = g_new (float, info->bins),
      .levels = g_new (SpecLevel, info->bins),
      .column = g_new (SpecLevel, info->channels * rows),
  };
  return columns;
}

void
spec_columns_free (SpecColumns *columns)
{
  gpu_spectrogram_info_free (columns->info);
  spec_row_map_free (columns->map);
  g_free (columns->loudest);
  g_free (columns->levels);
  g_free (columns->column);
  g_free (columns);
}

/* NaN only if both are. Unlike fmaxf (), this vectorises. */
static inline float
louder (float held, float value)
{
  return value > held || isnan (held) ? value : held;
}

static void
hold_real (float *restrict loudest, const UnalignedFloat *restrict values, gsize bins)
{
  for (gsize i = 0; i < bins; i++)
    loudest[i] = louder (loudest[i], values[i]);
}

static void
hold_complex (float *restrict loudest, const UnalignedFloat *restrict pairs, gsize bins)
{
  for (gsize i = 0; i < bins; i++) {
    const float re = pairs[2 * i];
    const float im = pairs[2 * i + 1];
    loudest[i] = louder (loudest[i], re * re + im * im);
  }
}

static SpecLevel
round_level (float level)
{
  if (isnan (level))
    return SPEC_LEVEL_NONE;
  level = CLAMP (level, SPEC_LEVEL_SILENT, SPEC_LEVEL_INFINITE);
  return (SpecLevel) (level + copysignf (0.5f, level));
}

/* Every unit rises with the level, so the maximum comes first and only it needs a logarithm. */
static void
reduce_channel (SpecColumns *columns, const guint8 *spectrum, gsize count, SpecLevel *rows)
{
  const GpuSpectrogramInfo *info = columns->info;
  float *loudest = columns->loudest;
  for (guint i = 0; i < info->bins; i++)
    loudest[i] = NAN;
  for (; count > 0; count--, spectrum += info->frame_bytes) {
    if (info->output == GPU_SPECTROGRAM_OUTPUT_COMPLEX)
      hold_complex (loudest, (const UnalignedFloat *) spectrum, info->bins);
    else
      hold_real (loudest, (const UnalignedFloat *) spectrum, info->bins);
  }

  const gboolean linear = info->log == GPU_SPECTROGRAM_LOG_NONE;
  for (guint i = 0; i < info->bins; i++)
    columns->levels[i] =
        round_level ((linear ? log2f (loudest[i]) : loudest[i]) * columns->levels_per_unit);
  spec_row_map_apply (columns->map, columns->levels, rows);
}

const SpecLevel *
spec_columns_reduce (SpecColumns *columns, const guint8 *frames, gsize count)
{
  const guint channels = columns->info->channels;
  const gsize channel_bytes = columns->info->frame_bytes / channels;
  for (guint c = 0; c < channels; c++)
    reduce_channel (
        columns, frames + c * channel_bytes, count, columns->column + c * columns->rows);
  return columns->column;
}

const char *
spec_columns_name_unit (const GpuSpectrogramInfo *info)
{
  if (info->scaling == GPU_SPECTROGRAM_SCALING_DENSITY)
    return "dB/Hz";
  return info->scaling == GPU_SPECTROGRAM_SCALING_FULL_SCALE ? "dBFS" : "dB";
}
