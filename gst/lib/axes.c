/* Where a bin lies in frequency, and a frame in time. */
#include "engine/plan/mel-scale.h"
#include "gst/lib/gpuspectrogram.h"

/* Bins are evenly spaced on their axis's own scale: bin b lies at origin + b * step. */
typedef struct {
  gdouble origin;
  gdouble step;
} Grid;

static gboolean
is_slaney (const GpuSpectrogramInfo *info)
{
  return info->mel_scale == GPU_SPECTROGRAM_MEL_SLANEY;
}

static Grid
get_grid (const GpuSpectrogramInfo *info)
{
  if (info->axis == GPU_SPECTROGRAM_AXIS_MFCC)
    return (Grid){NAN, NAN};
  if (info->axis == GPU_SPECTROGRAM_AXIS_MEL) {
    const gdouble low = spec_hz_to_mel (is_slaney (info), info->first_frequency);
    const gdouble high = spec_hz_to_mel (is_slaney (info), info->last_frequency);
    const gdouble step = (high - low) / (info->bins + 1);
    return (Grid){low + step, step};
  }
  const gdouble width = info->last_frequency - info->first_frequency;
  return (Grid){info->first_frequency,
      info->bins > 1 ? width / (info->bins - 1) : (gdouble) info->rate / info->fft_size};
}

gdouble
gpu_spectrogram_info_get_frequency (const GpuSpectrogramInfo *info, gdouble bin)
{
  const Grid grid = get_grid (info);
  const gdouble place = grid.origin + bin * grid.step;
  return info->axis == GPU_SPECTROGRAM_AXIS_MEL ? spec_mel_to_hz (is_slaney (info), place) : place;
}

gdouble
gpu_spectrogram_info_get_bin (const GpuSpectrogramInfo *info, gdouble frequency)
{
  const Grid grid = get_grid (info);
  const gdouble place = info->axis == GPU_SPECTROGRAM_AXIS_MEL
      ? spec_hz_to_mel (is_slaney (info), frequency)
      : frequency;
  return (place - grid.origin) / grid.step;
}

GstClockTime
gpu_spectrogram_info_get_frame_time (
    const GpuSpectrogramInfo *info, GstClockTime pts, guint64 frame)
{
  guint64 samples = 0;
  guint64 time = 0;
  if (!g_uint64_checked_mul (&samples, frame, (guint64) info->hop_size * info->average))
    return GST_CLOCK_TIME_NONE;
  /* An overflow here gives G_MAXUINT64, which is GST_CLOCK_TIME_NONE. */
  const guint64 offset = gst_util_uint64_scale_round (samples, GST_SECOND, info->rate);
  return g_uint64_checked_add (&time, pts, offset) ? time : GST_CLOCK_TIME_NONE;
}
