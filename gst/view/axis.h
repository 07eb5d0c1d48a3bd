/* The frequency axis of one channel's panel. */
#pragma once

#include "gst/lib/gpuspectrogram.h"
#include "gst/view/style.h"

/* What an axis shows and labels. */
typedef enum {
  SPEC_MARKS_FREQUENCIES,
  SPEC_MARKS_MILLIDECADES,
  SPEC_MARKS_THIRD_OCTAVES,
  SPEC_MARKS_OCTAVES,
  SPEC_MARKS_ROWS, /* of a user's filterbank; their numbers stand in for Hz */
} SpecMarks;

typedef struct {
  SpecScale scale; /* never auto */
  gboolean slaney; /* which mel scale */
  gdouble low;     /* Hz at the bottom edge */
  gdouble high;    /* Hz at the top edge, above `low` */
  SpecMarks marks;
} SpecPlotAxis;

/* The axis that shows these spectra. One that reaches below 0 Hz is linear, whatever `scale`. */
SpecPlotAxis spec_axis_for_spectra (const GpuSpectrogramInfo *info, SpecScale scale);

/* Widens `axis` to show what `other` shows too, as far as its scale can. */
void spec_axis_include (SpecPlotAxis *axis, const SpecPlotAxis *other);

/* A position is 0 at the bottom edge and 1 at the top. */
gdouble spec_axis_get_position (const SpecPlotAxis *axis, gdouble hz);
gdouble spec_axis_get_frequency (const SpecPlotAxis *axis, gdouble position);
