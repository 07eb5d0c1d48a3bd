#include "gst/view/timing.h"

SpecTiming
spec_timing_for_spectra (const GpuSpectrogramInfo *info)
{
  return (SpecTiming){
      .period = (gdouble) info->hop_size * info->average / info->rate,
      .lead = (info->center_offset - info->hop_size / 2.0) * GST_SECOND / info->rate,
  };
}
