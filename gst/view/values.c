/* Reads the values of spectra as levels and as power. */
#include "engine/plan/settings.h"
#include "gst/lib/quick-math.h"
#include "gst/view/levels.h"

typedef float UnalignedFloat __attribute__ ((aligned (1), may_alias));

gboolean
spec_values_are_comparable (const GpuSpectrogramInfo *a, const GpuSpectrogramInfo *b)
{
  if (a->scaling != b->scaling || a->weighting != b->weighting)
    return FALSE;
  if (!spec_output_has_pairs ((SpecOutput) a->output))
    return !spec_output_has_pairs ((SpecOutput) b->output);
  return a->output == b->output && a->channels == b->channels &&
      a->reference_channel == b->reference_channel;
}

/* The dB in one unit of a logarithmic value, or in a doubling of a linear one. */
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

/* The parts of a cross-spectrum are powers already, so their squares need a double. */
static inline gdouble
get_cross_magnitude (const UnalignedFloat *parts)
{
  const gdouble re = parts[0], im = parts[1];
  return sqrt (re * re + im * im);
}

static void
hold_cross (float *restrict loudest, const UnalignedFloat *restrict parts, gsize bins, gsize stride,
    gsize count)
{
  for (; count > 0; count--, parts += stride)
    for (gsize i = 0; i < bins; i++)
      loudest[i] = louder (loudest[i], (float) get_cross_magnitude (parts + 2 * i));
}

/* In every unit a larger value is a higher level, so only the maximum is converted to dB. */
void
spec_values_find_loudest (const GpuSpectrogramInfo *info, const guint8 *frames, gsize count,
    float *restrict scratch, SpecLevel *restrict levels)
{
  const UnalignedFloat *values = (const UnalignedFloat *) frames;
  const gsize cells = spec_values_count_cells (info);
  const gsize stride = info->frame_bytes / sizeof (float);
  const float scale = get_db_per_unit (info) * SPEC_LEVELS_PER_DB;
  for (gsize i = 0; i < cells; i++)
    scratch[i] = -INFINITY;
  if (info->output == GPU_SPECTROGRAM_OUTPUT_COMPLEX)
    hold_complex (scratch, values, cells, stride, count);
  else if (info->output == GPU_SPECTROGRAM_OUTPUT_CROSS)
    hold_cross (scratch, values, cells, stride, count);
  else
    hold_real (scratch, values, cells, stride, count);

  /* What is still -inf was NaN throughout, or the logarithm of silence. */
  if (info->output == GPU_SPECTROGRAM_OUTPUT_COHERENCE) {
    for (gsize i = 0; i < cells; i++)
      levels[i] = spec_level_from_linear (scratch[i] == -INFINITY ? NAN : scratch[i], TRUE);
  } else if (info->log == GPU_SPECTROGRAM_LOG_NONE) {
    for (gsize i = 0; i < cells; i++)
      levels[i] = spec_level_round (spec_quick_log2 (scratch[i]) * scale);
  } else {
    for (gsize i = 0; i < cells; i++) {
      const float first = values[i];
      levels[i] = spec_level_round ((scratch[i] == -INFINITY ? first : scratch[i]) * scale);
    }
  }
}

static inline void
add_to_sum (SpecPowerSum *sum, gdouble power)
{
  sum->power += isnan (power) ? 0 : power;
  sum->frames += isnan (power) ? 0 : 1;
}

static void
add_frame (
    const GpuSpectrogramInfo *info, const UnalignedFloat *values, SpecPowerSum *restrict sums)
{
  const gsize cells = spec_values_count_cells (info);
  if (info->log != GPU_SPECTROGRAM_LOG_NONE) {
    const gdouble doublings =
        get_db_per_unit (info) * SPEC_LEVELS_PER_DB / SPEC_LEVELS_PER_DOUBLING;
    for (gsize i = 0; i < cells; i++)
      add_to_sum (&sums[i], exp2 (values[i] * doublings));
  } else if (info->output == GPU_SPECTROGRAM_OUTPUT_COMPLEX) {
    for (gsize i = 0; i < cells; i++)
      add_to_sum (&sums[i], pow (values[2 * i], 2) + pow (values[2 * i + 1], 2));
  } else if (info->output == GPU_SPECTROGRAM_OUTPUT_CROSS) {
    for (gsize i = 0; i < cells; i++)
      add_to_sum (&sums[i], get_cross_magnitude (values + 2 * i));
  } else if (info->output == GPU_SPECTROGRAM_OUTPUT_MAGNITUDE) {
    for (gsize i = 0; i < cells; i++)
      add_to_sum (&sums[i], pow (values[i], 2));
  } else {
    for (gsize i = 0; i < cells; i++)
      add_to_sum (&sums[i], values[i]);
  }
}

void
spec_values_add_power (
    const GpuSpectrogramInfo *info, const guint8 *frames, gsize count, SpecPowerSum *sums)
{
  for (gsize i = 0; i < count; i++)
    add_frame (info, (const UnalignedFloat *) (frames + i * info->frame_bytes), sums);
}

void
spec_values_find_means (const GpuSpectrogramInfo *info, const SpecPowerSum *sums, SpecLevel *levels)
{
  const gsize cells = spec_values_count_cells (info);
  const gboolean is_coherence = info->output == GPU_SPECTROGRAM_OUTPUT_COHERENCE;
  for (gsize i = 0; i < cells; i++)
    levels[i] = sums[i].frames > 0
        ? spec_level_from_linear (sums[i].power / sums[i].frames, is_coherence)
        : SPEC_LEVEL_NONE;
}

char *
spec_values_dup_unit (const GpuSpectrogramInfo *info, const char *reference)
{
  if (info->output == GPU_SPECTROGRAM_OUTPUT_COHERENCE)
    return g_strdup ("");

  /* By weighting. */
  static const char *const plain[] = {"dB", "dB(A)", "dB(C)"};
  static const char *const density[] = {"dB/Hz", "dB(A)/Hz", "dB(C)/Hz"};
  static const char *const full_scale[] = {"dBFS", "dBFS(A)", "dBFS(C)"};
  const gboolean is_density = info->scaling == GPU_SPECTROGRAM_SCALING_DENSITY;
  const char *level =
      (info->scaling == GPU_SPECTROGRAM_SCALING_FULL_SCALE ? full_scale : plain)[info->weighting];
  if (!reference || !*reference)
    return g_strdup (is_density ? density[info->weighting] : level);
  if (!is_density)
    return g_strconcat (level, " re ", reference, NULL);
  /* Only a single unit with a factor of 1 can be squared without brackets. */
  const gboolean is_simple = g_regex_match_simple ("^1 ?\\pL+$", reference, 0, 0);
  return g_strdup_printf (is_simple ? "%s re %s²/Hz" : "%s re (%s)²/Hz", level, reference);
}
