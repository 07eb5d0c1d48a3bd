#include "gst/view/columns.h"

#include <float.h>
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

/* The larger of the two, ignoring a NaN `value`. Unlike fmaxf (), it is one vector instruction. */
static inline float
louder (float held, float value)
{
  return value > held ? value : held;
}

/* Each pass takes four frames. With one, loading and storing `loudest` would take most of the time.
 */
static void
hold_real (float *restrict loudest, const UnalignedFloat *restrict values, gsize bins, gsize stride,
    gsize count)
{
  for (; count >= 4; count -= 4, values += 4 * stride) {
    for (gsize i = 0; i < bins; i++) {
      const float after_two = louder (louder (loudest[i], values[i]), values[stride + i]);
      loudest[i] = louder (louder (after_two, values[2 * stride + i]), values[3 * stride + i]);
    }
  }
  for (; count > 0; count--, values += stride)
    for (gsize i = 0; i < bins; i++)
      loudest[i] = louder (loudest[i], values[i]);
}

static void
hold_complex (float *restrict loudest, const UnalignedFloat *restrict pairs, gsize bins,
    gsize stride, gsize count)
{
  for (; count > 0; count--, pairs += stride) {
    for (gsize i = 0; i < bins; i++) {
      const float re = pairs[2 * i];
      const float im = pairs[2 * i + 1];
      loudest[i] = louder (loudest[i], re * re + im * im);
    }
  }
}

/* Within 2e-5 of log2f (), which does not vectorise. Denormals count as zero. */
static inline float
quick_log2 (float value)
{
  union {
    float number;
    gint32 bits;
  } mantissa = {value};
  const float exponent = (mantissa.bits >> 23) - 127;
  mantissa.bits = (mantissa.bits & 0x007fffff) | 0x3f800000;
  const float t = (mantissa.number - 1) / (mantissa.number + 1);
  const float tt = t * t;
  const float atanh_t = t * (1 + tt * (1 / 3.0f + tt * (1 / 5.0f + tt * (1 / 7.0f))));
  float result = exponent + (float) (2 / G_LN2) * atanh_t;
  result = value < FLT_MIN ? -INFINITY : result;
  result = value < 0 ? NAN : result;
  return value > FLT_MAX ? INFINITY : result;
}

static inline SpecLevel
round_level (float level)
{
  float bounded = louder (SPEC_LEVEL_SILENT, level);
  bounded = bounded < SPEC_LEVEL_INFINITE ? bounded : SPEC_LEVEL_INFINITE;
  const gint32 rounded = (gint32) (bounded + copysignf (0.5f, bounded));
  return isnan (level) ? SPEC_LEVEL_NONE : rounded;
}

/* In every unit a larger value is a higher level, so only the maximum is converted to dB. */
static void
reduce_channel (SpecColumns *columns, const UnalignedFloat *values, gsize count, SpecLevel *rows)
{
  const GpuSpectrogramInfo *info = columns->info;
  const gsize bins = info->bins;
  const gsize stride = info->frame_bytes / sizeof (float);
  const float scale = columns->levels_per_unit;
  float *restrict loudest = columns->loudest;
  SpecLevel *restrict levels = columns->levels;
  for (gsize i = 0; i < bins; i++)
    loudest[i] = -INFINITY;
  if (info->output == GPU_SPECTROGRAM_OUTPUT_COMPLEX)
    hold_complex (loudest, values, bins, stride, count);
  else
    hold_real (loudest, values, bins, stride, count);

  /* What is still -inf was NaN throughout, or the logarithm of silence. */
  if (info->log == GPU_SPECTROGRAM_LOG_NONE) {
    for (gsize i = 0; i < bins; i++)
      levels[i] = round_level (quick_log2 (loudest[i]) * scale);
  } else {
    for (gsize i = 0; i < bins; i++) {
      const float first = values[i];
      levels[i] = round_level ((loudest[i] == -INFINITY ? first : loudest[i]) * scale);
    }
  }
  spec_row_map_apply (columns->map, levels, rows);
}

const SpecLevel *
spec_columns_reduce (SpecColumns *columns, const guint8 *frames, gsize count)
{
  const guint channels = columns->info->channels;
  const gsize channel_bytes = columns->info->frame_bytes / channels;
  for (guint c = 0; c < channels; c++)
    reduce_channel (columns, (const UnalignedFloat *) (frames + c * channel_bytes), count,
        columns->column + c * columns->rows);
  return columns->column;
}

const char *
spec_columns_name_unit (const GpuSpectrogramInfo *info)
{
  if (info->scaling == GPU_SPECTROGRAM_SCALING_DENSITY)
    return "dB/Hz";
  return info->scaling == GPU_SPECTROGRAM_SCALING_FULL_SCALE ? "dBFS" : "dB";
}
