/* Where a frame lies on the time axis. A frame is drawn around its window's centre, one hop wide.
 * An averaged frame is drawn over the hops of all its windows. */
#pragma once

#include "gst/lib/gpuspectrogram.h"

typedef struct {
  gdouble period; /* from one frame to the next, in seconds */
  gint64 lead;    /* from a frame's timestamp to where its drawing starts, in ns; may be negative */
} SpecTiming;

SpecTiming spec_timing_for_spectra (const GpuSpectrogramInfo *info);
