/* Where a frame lies on the time axis. A frame is drawn around its window's centre, one hop wide,
 * but never beyond its window. An averaged frame is drawn over the hops of all its windows. */
#pragma once

#include "gst/lib/gpuspectrogram.h"

typedef struct {
  gdouble period; /* from one frame to the next, in seconds */

  /* In ns. Both may be negative. */
  gint64 lead;     /* from a frame's timestamp to where its hop starts */
  gint64 overhang; /* how far the window reaches beyond each end of that hop */
} SpecViewTiming;

SpecViewTiming spec_timing_for_spectra (const GpuSpectrogramInfo *info, const GstCaps *caps);
