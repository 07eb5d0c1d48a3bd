/* Where a bin lies in frequency, and a frame in time. */
#include "engine/plan/band-scale.h"
#include "gst/lib/gpuspectrogram.h"

G_STATIC_ASSERT ((gint) GPU_SPECTROGRAM_BANDS_MILLIDECADE == (gint) SPEC_BANDS_MILLIDECADE);

/* Bins are evenly spaced on their axis's own scale: bin b lies at the place origin + b * step. */
typedef struct {
  gdouble origin;
  gdouble step;
} Grid;

static gdouble
hz_to_place (const GpuSpectrogramInfo *info, gdouble hz)
{
  if (info->axis == GPU_SPECTROGRAM_AXIS_MEL)
    return spec_hz_to_mel (info->mel_scale == GPU_SPECTROGRAM_MEL_SLANEY, hz);
  if (info->axis == GPU_SPECTROGRAM_AXIS_BANDS)
    return spec_band_hz_to_place ((SpecBands) info->bands, hz);
  return hz;
}

static gdouble
place_to_hz (const GpuSpectrogramInfo *info, gdouble place)
{
  if (info->axis == GPU_SPECTROGRAM_AXIS_MEL)
    return spec_mel_to_hz (info->mel_scale == GPU_SPECTROGRAM_MEL_SLANEY, place);
  if (info->axis == GPU_SPECTROGRAM_AXIS_BANDS)
    return spec_band_place_to_hz ((SpecBands) info->bands, place);
  return place;
}

static Grid
get_grid (const GpuSpectrogramInfo *info)
{
  const gdouble first = hz_to_place (info, info->first_frequency);
  const gdouble width = hz_to_place (info, info->last_frequency) - first;
  switch (info->axis) {
    case GPU_SPECTROGRAM_AXIS_LINEAR:
      return (Grid){
          first, info->bins > 1 ? width / (info->bins - 1) : (gdouble) info->rate / info->fft_size};
    case GPU_SPECTROGRAM_AXIS_MEL:
      return (Grid){first + width / (info->bins + 1), width / (info->bins + 1)};
    case GPU_SPECTROGRAM_AXIS_BANDS:
      return (Grid){round (first), 1};
    default:
      return (Grid){NAN, NAN};
  }
}

gboolean
gpu_spectrogram_info_has_frequencies (const GpuSpectrogramInfo *info)
{
  return info->axis != GPU_SPECTROGRAM_AXIS_MFCC && info->axis != GPU_SPECTROGRAM_AXIS_FILTERBANK;
}

gdouble
gpu_spectrogram_info_get_frequency (const GpuSpectrogramInfo *info, gdouble bin)
{
  const Grid grid = get_grid (info);
  return place_to_hz (info, grid.origin + bin * grid.step);
}

gdouble
gpu_spectrogram_info_get_bin (const GpuSpectrogramInfo *info, gdouble frequency)
{
  const Grid grid = get_grid (info);
  return (hz_to_place (info, frequency) - grid.origin) / grid.step;
}

void
gpu_spectrogram_info_get_edges (
    const GpuSpectrogramInfo *info, guint bin, gdouble *lower, gdouble *upper)
{
  const gdouble reach = info->axis == GPU_SPECTROGRAM_AXIS_MEL ? 1 : 0.5;
  *lower = gpu_spectrogram_info_get_frequency (info, bin - reach);
  *upper = gpu_spectrogram_info_get_frequency (info, bin + reach);
}

GstClockTime
gpu_spectrogram_info_get_frame_time (
    const GpuSpectrogramInfo *info, GstClockTime pts, guint64 frame)
{
  /* Frames are a whole number of ticks apart, which are nanoseconds or samples. */
  const guint64 period =
      info->average_time ? info->average_time : (guint64) info->hop_size * info->average;
  const guint64 tick_rate = info->average_time ? GST_SECOND : info->rate;
  guint64 ticks = 0;
  guint64 time = 0;
  if (!g_uint64_checked_mul (&ticks, frame, period))
    return GST_CLOCK_TIME_NONE;
  /* An overflow here gives G_MAXUINT64, which is GST_CLOCK_TIME_NONE. */
  const guint64 offset = gst_util_uint64_scale_round (ticks, GST_SECOND, tick_rate);
  return g_uint64_checked_add (&time, pts, offset) ? time : GST_CLOCK_TIME_NONE;
}
