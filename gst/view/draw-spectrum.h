/* Draws levels as lines, against frequency. */
#pragma once

#include "gst/view/annotate.h"

/* One line in each panel, and its entry in the legend. */
typedef struct {
  char name[32];
  char short_name[16];
  guint32 color;
  gdouble width;           /* in units of a frame's line */
  const SpecLevel *levels; /* [channels][the plot's width] */
} SpecTrace;

/* The whole picture. The first trace is first in the legend, and lies on top. */
void spec_draw_spectrum (
    SpecPen *pen, const SpecScene *scene, SpecRange range, const SpecTrace *traces, guint count);
