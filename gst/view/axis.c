/* The frequency axis of one channel's panel. */
#include "engine/plan/band-scale.h"
#include "gst/view/levels.h"

/* A log axis cannot start at 0 Hz. It spans at most this ratio: 20 Hz to 24 kHz. */
#define LOG_MAX_RATIO 1200.0
/* Bands are shown from this frequency at least, as is usual in underwater acoustics. */
#define LOG_BANDS_FROM_HZ 10.0
/* Keeps the two ends apart on every scale, whatever the caps say. It shrinks with a rate under
 * 1 Hz, down to SLOWEST_RATE. */
#define MIN_WIDTH_HZ 1e-3
#define SLOWEST_RATE 1e-8
#define MIN_RELATIVE_WIDTH 1e-10

static SpecScale
choose_scale (const GpuSpectrogramInfo *info)
{
  if (info->axis == GPU_SPECTROGRAM_AXIS_BANDS)
    return SPEC_SCALE_LOG;
  return info->axis == GPU_SPECTROGRAM_AXIS_MEL ? SPEC_SCALE_MEL : SPEC_SCALE_LINEAR;
}

static SpecMarks
choose_marks (const GpuSpectrogramInfo *info)
{
  if (info->axis != GPU_SPECTROGRAM_AXIS_BANDS)
    return SPEC_MARKS_FREQUENCIES;
  if (info->bands == GPU_SPECTROGRAM_BANDS_MILLIDECADE)
    return SPEC_MARKS_MILLIDECADES;
  return info->bands == GPU_SPECTROGRAM_BANDS_OCTAVE ? SPEC_MARKS_OCTAVES
                                                     : SPEC_MARKS_THIRD_OCTAVES;
}

SpecPlotAxis
spec_axis_for_spectra (const GpuSpectrogramInfo *info, SpecScale scale)
{
  if (!gpu_spectrogram_info_has_frequencies (info))
    return (SpecPlotAxis){SPEC_SCALE_LINEAR, FALSE, -0.5, info->bins - 0.5, SPEC_MARKS_ROWS};

  const gboolean mel_input = info->axis == GPU_SPECTROGRAM_AXIS_MEL;
  const gboolean bands = info->axis == GPU_SPECTROGRAM_AXIS_BANDS;
  SpecPlotAxis axis = {scale == SPEC_SCALE_AUTO ? choose_scale (info) : scale,
      info->mel_scale == GPU_SPECTROGRAM_MEL_SLANEY, info->first_frequency, info->last_frequency,
      choose_marks (info)};

  if (bands || (!mel_input && info->bins == 1)) {
    axis.low = gpu_spectrogram_info_get_frequency (info, -0.5);
    axis.high = gpu_spectrogram_info_get_frequency (info, info->bins - 0.5);
    if (info->input == GPU_SPECTROGRAM_INPUT_REAL)
      axis.low = fmax (axis.low, 0);
  }
  const gdouble min_width = MIN_WIDTH_HZ * CLAMP (info->exact_rate, SLOWEST_RATE, 1);
  axis.high = fmax (axis.high, axis.low + fabs (axis.low) * MIN_RELATIVE_WIDTH + min_width);
  if (axis.low < 0)
    axis.scale = SPEC_SCALE_LINEAR;
  if (axis.scale == SPEC_SCALE_LOG && axis.low < min_width / LOG_MAX_RATIO) {
    const gdouble lowest_bin = gpu_spectrogram_info_get_frequency (info, mel_input ? 0 : 1);
    const gdouble least = fmin (axis.high / LOG_MAX_RATIO, bands ? LOG_BANDS_FROM_HZ : INFINITY);
    axis.low = CLAMP (lowest_bin, least, axis.high / 2);
  }
  return axis;
}

void
spec_axis_include (SpecPlotAxis *axis, const SpecPlotAxis *other)
{
  axis->high = fmax (axis->high, other->high);
  if (axis->scale != SPEC_SCALE_LOG || other->scale == SPEC_SCALE_LOG)
    axis->low = fmin (axis->low, other->low);
  if (axis->low < 0)
    axis->scale = SPEC_SCALE_LINEAR;
}

static gdouble
warp (const SpecPlotAxis *axis, gdouble hz)
{
  if (axis->scale == SPEC_SCALE_MEL)
    return spec_hz_to_mel (axis->slaney, hz);
  return axis->scale == SPEC_SCALE_LOG ? log (fmax (hz, G_MINDOUBLE)) : hz;
}

gdouble
spec_axis_get_position (const SpecPlotAxis *axis, gdouble hz)
{
  const gdouble low = warp (axis, axis->low);
  return (warp (axis, hz) - low) / (warp (axis, axis->high) - low);
}

gdouble
spec_axis_get_frequency (const SpecPlotAxis *axis, gdouble position)
{
  const gdouble low = warp (axis, axis->low);
  const gdouble place = low + position * (warp (axis, axis->high) - low);
  if (axis->scale == SPEC_SCALE_MEL)
    return spec_mel_to_hz (axis->slaney, place);
  return axis->scale == SPEC_SCALE_LOG ? exp (place) : place;
}
