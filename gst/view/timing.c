#include "gst/view/timing.h"

SpecViewTiming
spec_timing_for_spectra (const GpuSpectrogramInfo *info, const GstCaps *caps)
{
  /* Such a frame stands for an interval of the clock, or for a whole run, and has no one window. */
  if (info->average_time || info->average == 0)
    return (SpecViewTiming){.period = (gdouble) info->average_time / GST_SECOND};

  gint window = 0;
  gst_structure_get_int (gst_caps_get_structure (caps, 0), "window-size", &window);
  if (window <= 0 || window > (gint) info->fft_size)
    window = info->fft_size;
  return (SpecViewTiming){
      .period = (gdouble) info->hop_size * info->average / info->rate,
      .lead = (info->center_offset - info->hop_size / 2.0) * GST_SECOND / info->rate,
      .overhang = (window - (gdouble) info->hop_size) / 2 * GST_SECOND / info->rate,
  };
}
